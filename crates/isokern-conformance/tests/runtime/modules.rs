//! What saved modules promise about their files and their ready code.

use isokern::graph::Bindings;
use isokern::module::{Module, Target};
use isokern::{Activity, ErrorKind, Profiler};
use isokern_conformance::fuzz::{self, Corpus};
use isokern_conformance::{run_sample_module, sample_module};
use isokern_module::format::{Contents, HEADER_BYTES, seal};

use crate::folder::Folder;
use crate::prelude::*;

const PATH: &str = "ISOKERN_TEST_MODULE";

fn refusal(bytes: &[u8]) -> String {
    // SAFETY: nothing of it is run.
    let error = unsafe { Module::from_bytes(bytes) }.expect_err("it is no module");
    assert_eq!(error.kind(), ErrorKind::InvalidModule);
    error.to_string()
}

fn a_file_that_is_cut_altered_or_newer_is_refused_with_the_reason() -> Result {
    let file = sample_module()?.to_bytes()?;
    for length in (0..HEADER_BYTES + 9).chain([file.len() / 2, file.len() - 1]) {
        assert!(refusal(&file[..length]).contains("it is cut short"), "at {length}");
    }
    for at in (32..HEADER_BYTES).chain((HEADER_BYTES..file.len()).step_by(997)) {
        let mut altered = file.clone();
        altered[at] ^= 0x10;
        assert!(refusal(&altered).contains("checksum"), "at {at}");
    }
    let with =
        |at: usize, number: u64| [&file[..at], &number.to_le_bytes(), &file[at + 8..]].concat();
    let counted = seal(&with(HEADER_BYTES, u64::MAX)[HEADER_BYTES..]);
    let reasons = [
        (with(16, 2), "it has format 2, and this release reads up to 1; update isokern"),
        (with(24, 1 << 40), "the most is 1073741824"),
        (with(0, 0), "it is no isokern module"),
        ([&file[..], b"\n"].concat(), "it goes on after"),
        (counted, "it is malformed"),
    ];
    for (bytes, reason) in reasons {
        assert!(refusal(&bytes).contains(reason), "{}", refusal(&bytes));
    }
    if cfg!(unix) {
        // SAFETY: it is no module.
        let endless = unsafe { Module::load("/dev/zero") }.expect_err("it is no module");
        assert!(
            endless.to_string().contains("\"/dev/zero\": it is no isokern module"),
            "{endless}"
        );
    }
    Ok(())
}

/// A level that this architecture has, and one that it must never run.
const LEVELS: [Target; 2] = match cfg!(target_arch = "aarch64") {
    true => [Target::Neon, Target::Baseline],
    false => [Target::Avx2, Target::Neon],
};

fn saves_the_sample() -> Result {
    Ok(sample_module()?.ready_for(&[LEVELS[0], Target::Cuda]).save(std::env::var(PATH)?)?)
}

fn runs_the_sample_and_counts_compilations() -> Result {
    let (queue, profiler) = (Device::select("cpu")?.queue()?, Profiler::start()?);
    // SAFETY: the parent has made it, of safe kernels.
    let module = unsafe { Module::load(std::env::var(PATH)?) }?;
    run_sample_module(&queue, &module)?;
    // Its code is for groups of 256, which the device would not choose for this grid.
    let mut bytes = queue.upload(&[8u8; 6])?;
    module.kernel("weigh_bytes")?.launch(
        &queue,
        Grid::items([3, 1]),
        Bindings::new().buffer_mut("values", &mut bytes),
    )?;
    assert_eq!(queue.download(&bytes)?, [4, 32, 4, 8, 8, 8]);
    let profile = profiler.finish()?;
    println!("{}", profile.rows().filter(|row| row.activity() == Activity::Compile).count());
    Ok(())
}

fn need_the_first_level() {
    let levels = isokern_runtime::testing::cpu_levels();
    if !levels.iter().any(|(name, it)| ["avx2", "neon"].contains(name) && it.is_ok()) {
        cannot_run("it needs LLVM and a processor with AVX2 or NEON");
    }
}

fn ready_code_for_another_architecture_is_passed_over() -> Result {
    need_the_first_level();
    let folder = Folder::new()?;
    let path = folder.join("foreign.ikm");
    let run = || {
        let child = Child::new(runs_the_sample_and_counts_compilations).env(PATH, &path);
        child.env("ISOKERN_LLVM", "off").env("ISOKERN_CACHE", "off").run()
    };
    sample_module()?.ready_for(&LEVELS[1..]).save(&path)?;
    let output = run()?;
    assert!(output.status.success() && output.stderr.contains("will interpret"), "{output}");

    // Even under this architecture's name, it is not run.
    let mut contents = Contents::from_bytes(&std::fs::read(&path)?)?;
    contents.images.iter_mut().for_each(|image| image.target = LEVELS[0].name().into());
    std::fs::write(&path, contents.to_bytes()?)?;
    let output = run()?;
    assert!(output.stderr.contains("it is for another architecture"), "{output}");
    Ok(())
}

fn ready_code_needs_no_llvm_and_is_dropped_by_another_build() -> Result {
    need_the_first_level();
    let folder = Folder::new()?;
    let [path, again] = ["a.ikm", "b.ikm"].map(|name| folder.join(name));
    for path in [&path, &again, &again] {
        Child::new(saves_the_sample).env(PATH, path).succeed()?;
    }
    let file = std::fs::read(&path)?;
    assert!(file == std::fs::read(&again)?, "the same input gave other bytes");
    assert_eq!(folder.names()?, ["a.ikm", "b.ikm"]);

    let run = |llvm: Option<&str>| {
        let child = Child::new(runs_the_sample_and_counts_compilations)
            .env(PATH, &path)
            .env("ISOKERN_CACHE", "off");
        llvm.into_iter().fold(child, |child, llvm| child.env("ISOKERN_LLVM", llvm)).succeed()
    };
    for output in [run(Some("off"))?, run(None)?] {
        assert_eq!((&*output.stdout, &*output.stderr), ("0\n", ""));
    }
    let mut contents = Contents::from_bytes(&file)?;
    contents.abi[0] ^= 1;
    contents.images.iter_mut().for_each(|image| image.bytes.fill(0xcc));
    std::fs::write(&path, contents.to_bytes()?)?;
    assert!(run(Some("off"))?.stderr.contains("a module's ready code was dropped"));
    assert_ne!(run(None)?.stdout, "0\n");
    Ok(())
}

fn mutated_modules_are_refused_or_taken_without_a_panic() -> Result {
    let corpus = Corpus::gather(false);
    for target in fuzz::Target::ALL {
        let accepted = (0..200).filter(|&seed| target.run(&corpus, seed)).count();
        assert!((1..200).contains(&accepted), "{target:?} accepted {accepted}");
    }
    Ok(())
}

suite! {
    Once: a_file_that_is_cut_altered_or_newer_is_refused_with_the_reason,
        ready_code_for_another_architecture_is_passed_over,
        ready_code_needs_no_llvm_and_is_dropped_by_another_build,
        mutated_modules_are_refused_or_taken_without_a_panic;
    Body: saves_the_sample, runs_the_sample_and_counts_compilations;
}
