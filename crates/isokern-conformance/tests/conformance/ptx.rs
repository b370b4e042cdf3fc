//! NVIDIA's assembler takes the PTX of every kernel in the suite. That needs no GPU. The cases
//! outside the sample are a soak.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use isokern_codegen::ptx;
use isokern_conformance::Verdict;
use isokern_ir::passes::{Tuning, prepare};
use isokern_runtime::testing::Launched;
use libtest_mimic::{Completion, Trial};

pub fn trials() -> Vec<Trial> {
    let Some(ptxas) = find_ptxas() else {
        let reason = "no ptxas was found; set ISOKERN_PTXAS, as scripts/test does";
        // Not `eprintln!`, which the test harness hides.
        _ = writeln!(std::io::stderr(), "PTX is not assembled: {reason}");
        return vec![
            Trial::test("ptx::assembles", move || Err(reason.into())).with_ignored_flag(true),
        ];
    };
    let trial = |case: &'static isokern_conformance::Case| {
        let ptxas = ptxas.clone();
        Trial::ignorable_test(format!("ptx::{}", case.name()), move || {
            let kernels = match case.kernels(&crate::recorder_for(case)?) {
                (Verdict::Passed, kernels) => kernels,
                (Verdict::NotRun(reason), _) => return Ok(Completion::ignored_with(reason)),
                (failure, _) => return Err(format!("{failure:?}").into()),
            };
            if kernels.is_empty() {
                return Ok(Completion::ignored_with("it launches no kernel"));
            }
            assemble(&ptxas, case.name(), &kernels)?;
            Ok(Completion::Completed)
        })
        .with_ignored_flag(!crate::is_in_the_sample(case))
    };
    // It takes long, and has only the kernels of the case with fewer rounds.
    let is_repeat = |case: &&isokern_conformance::Case| case.name().contains("ten_thousand_rounds");
    isokern_conformance::cases().filter(|case| !is_repeat(case)).map(trial).collect()
}

fn find_ptxas() -> Option<OsString> {
    let on_path = || Command::new("ptxas").arg("--version").output().ok().map(|_| "ptxas".into());
    std::env::var_os("ISOKERN_PTXAS").or_else(on_path)
}

fn assemble(ptxas: &OsStr, name: &str, kernels: &[Launched]) -> Result<(), String> {
    let emit = |Launched { module, kernel, specialization }: &Launched| {
        let prepared = prepare(module, *kernel, specialization, &Tuning::gpu());
        let name = &prepared.kernel().name;
        ptx::emit(&prepared).map(|ptx| ptx.text).map_err(|refusal| format!("{name}: {refusal}"))
    };
    let texts: BTreeSet<String> = kernels.iter().map(emit).collect::<Result<_, _>>()?;
    for (index, text) in texts.iter().enumerate() {
        let file = format!("{}-{index}.ptx", name.replace("::", "-"));
        let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join(file);
        let object = source.with_extension("cubin");
        std::fs::write(&source, text).map_err(|error| format!("{}: {error}", source.display()))?;
        // Version 13 no longer assembles for sm_70, but still holds the text to its `.target`.
        let mut command = Command::new(ptxas);
        command.args(["-arch=sm_75", "-O1", "--warning-as-error", "-o"]).arg(&object).arg(&source);
        let output = command.output().map_err(|error| format!("{}: {error}", ptxas.display()))?;
        if !output.status.success() {
            return Err(format!("{command:?}:\n{}", String::from_utf8_lossy(&output.stderr)));
        }
        _ = [source, object].map(std::fs::remove_file);
    }
    Ok(())
}
