//! Each test starts this program under `mpirun`, as the ranks of a job.

#[path = "../../examples/cube/mod.rs"]
mod cube;
mod failures;
#[path = "../../../isokern-conformance/tests/runtime/contexts/operations.rs"]
mod operations;
mod results;
mod scarcity;

use std::io::Read;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use isokern_mpi::mpi::topology::SimpleCommunicator;
use isokern_mpi::mpi::{self, Threading};
use libtest_mimic::{Arguments, Trial};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// What each rank runs, with a folder that all share.
type Body = fn(&SimpleCommunicator, &Path) -> Result;

/// After this many seconds a job counts as hung.
const TIME_LIMIT: &str = "600";

const BODIES: &[(&str, Body)] = &[
    ("operations", results::operations_agree_with_one_device),
    ("files", results::ranks_share_a_file),
    ("memory", results::no_rank_holds_a_whole_array),
    ("communicators", results::a_context_keeps_to_its_communicator),
    ("long_message", results::a_message_may_have_more_bytes_than_an_int_counts),
    ("errors", failures::an_error_on_one_rank_is_an_error_on_all),
    ("scarcity", scarcity::a_host_with_no_room_is_an_error_on_all),
    ("disagreements", failures::ranks_that_disagree_are_told),
    ("leaving", failures::a_rank_that_leaves_hangs_nobody),
    ("killed", failures::a_rank_is_killed_while_all_save),
];

struct Job {
    status: ExitStatus,
    output: String,
}

impl Job {
    fn run(ranks: usize, program: &Path, arguments: &[&std::ffi::OsStr]) -> Result<Self> {
        let (mut reader, writer) = std::io::pipe()?;
        let mut command = Command::new("mpirun");
        // Open MPI's settings, which others ignore: tests may run as root, in a container, on few cores.
        for (name, value) in [
            ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
            ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
            ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
            ("OMPI_MCA_hwloc_base_binding_policy", "none"),
            ("OMPI_MCA_btl", "self,vader"),
            ("OMPI_MCA_btl_vader_single_copy_mechanism", "none"),
            ("OMPI_MCA_pml", "ob1"),
            ("MPIEXEC_TIMEOUT", TIME_LIMIT),
        ] {
            command.env(name, value);
        }
        // The ranks share their compilations, which other tests test.
        command
            .env("ISOKERN_CACHE", cache())
            .env("ISOKERN_THREADS", "1")
            .env("RUST_BACKTRACE", "0");
        command.args(["-n", &ranks.to_string()]).arg(program).args(arguments);
        let mut child = command
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()
            .map_err(|why| format!("cannot run mpirun: {why}"))?;
        drop(command);
        let mut output = String::new();
        reader.read_to_string(&mut output)?;
        Ok(Self { status: child.wait()?, output })
    }

    fn of_body(ranks: usize, name: &str, folder: &Path) -> Result<Self> {
        Self::run(
            ranks,
            &std::env::current_exe()?,
            &["--body".as_ref(), name.as_ref(), folder.as_ref()],
        )
    }

    fn succeed(self) -> Result<String> {
        if self.status.success() {
            Ok(self.output)
        } else {
            Err(format!("{}\n{}", self.status, self.output).into())
        }
    }
}

fn cache() -> std::path::PathBuf {
    std::env::temp_dir().join(format!("isokern-ranks-{}", std::process::id()))
}

fn passes(ranks: usize, name: &str) -> Result {
    let output = Job::of_body(ranks, name, tempfile::tempdir()?.path())?.succeed()?;
    assert_eq!(output.matches("has finished").count(), ranks, "{output}");
    Ok(())
}

fn killing_a_rank_fails_the_job_and_leaves_no_file_that_loads() -> Result {
    let folder = tempfile::tempdir()?;
    let job = Job::of_body(3, "killed", folder.path())?;
    assert!(
        !job.status.success() && job.output.contains(&format!("signal {}", libc::SIGXFSZ)),
        "{}",
        job.output
    );
    let (queue, mut drafts) = (isokern::Device::select("cpu")?.queue()?, 0);
    for entry in std::fs::read_dir(folder.path())? {
        let (path, is_old) = entry.map(|it| (it.path(), it.file_name() == failures::SAVED))?;
        let loaded = isokern::Array::<u8>::load_npy(&queue, &path).and_then(|it| it.to_vec());
        assert_eq!(loaded.ok(), is_old.then(|| vec![1; 3]), "{path:?}");
        drafts += usize::from(!is_old);
    }
    assert_eq!(drafts, 1);
    Ok(())
}

fn the_example_ends_with_one_line_for_any_number_of_ranks() -> Result {
    let example = std::env::current_exe()?.with_file_name("../examples/poisson");
    if !example.exists() {
        return Err(
            format!("{example:?} has not been built; run `cargo test` with no `--test`").into()
        );
    }
    let last_line = |ranks| {
        Ok(Job::run(ranks, &example, &[])?.succeed()?.lines().last().unwrap_or_default().to_owned())
    };
    let lines = (1..=4).map(last_line).collect::<Result<Vec<_>>>()?;
    assert!(
        lines[0].starts_with("iterations ") && lines.iter().all(|line| *line == lines[0]),
        "{lines:#?}"
    );
    Ok(())
}

fn main() -> Result<ExitCode> {
    if let [_, flag, name, folder] = &Vec::from_iter(std::env::args())[..]
        && flag == "--body"
    {
        let (universe, _) =
            mpi::initialize_with_threading(Threading::Funneled).ok_or("MPI was running")?;
        let (_, body) = BODIES.iter().find(|it| it.0 == name).ok_or("there is no such body")?;
        body(&universe.world(), folder.as_ref())?;
        println!("a rank has finished");
        return Ok(ExitCode::SUCCESS);
    }
    let trial = |name: String, test: Box<dyn FnOnce() -> Result + Send>| {
        Trial::test(name, || Ok(test().map_err(|why| why.to_string())?))
    };
    let jobs = (1..=4).map(|ranks| (ranks, "operations")).chain([
        (3, "files"),
        (4, "memory"),
        (4, "communicators"),
    ]);
    let jobs = jobs.chain([
        (2, "long_message"),
        (2, "errors"),
        (4, "errors"),
        (3, "scarcity"),
        (3, "disagreements"),
        (4, "leaving"),
    ]);
    let mut trials = Vec::from_iter(jobs.map(|(ranks, name)| {
        // It takes half a minute to touch its gigabytes.
        let is_left_out = name == "long_message" && std::env::var_os("ISOKERN_TEST_SOAK").is_none();
        trial(format!("{name}_on_{ranks}"), Box::new(move || passes(ranks, name)))
            .with_ignored_flag(is_left_out)
    }));
    trials.push(trial(
        "killing_a_rank".into(),
        Box::new(killing_a_rank_fails_the_job_and_leaves_no_file_that_loads),
    ));
    trials.push(trial(
        "poisson".into(),
        Box::new(the_example_ends_with_one_line_for_any_number_of_ranks),
    ));
    let mut arguments = Arguments::from_args();
    // Each job takes all the cores as it is.
    arguments.test_threads.get_or_insert(1);
    let conclusion = libtest_mimic::run(&arguments, trials);
    _ = std::fs::remove_dir_all(cache());
    Ok(conclusion.exit_code())
}
