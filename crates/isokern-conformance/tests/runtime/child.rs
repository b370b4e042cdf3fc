//! Running a function as the `main` of another copy of this program.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::io::Read;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use isokern::Device;
use isokern_conformance::{TIME_LIMIT, Verdict, cannot_run};

use crate::suite::{Entry, Kind, Result, name_of};

const BODY_FLAG: &str = "--body";

/// Names the emulator that runs this program, which the system may not start by itself.
const RUNNER: &str = "ISOKERN_TEST_RUNNER";

/// The exit code of a body that cannot run here, as Automake's tests have it.
const NOT_RUN: u8 = 77;

/// The variable that lists OpenCL's drivers, as it was at the first call. Khronos's loader cuts the
/// list short in place, and a child would then have other devices.
pub fn opencl_drivers() -> Option<(&'static str, &'static OsString)> {
    const NAME: &str = "OCL_ICD_FILENAMES";
    static LIST: OnceLock<Option<OsString>> = OnceLock::new();
    Some((NAME, LIST.get_or_init(|| std::env::var_os(NAME)).as_ref()?))
}

/// A process to run. It inherits the environment, apart from `ISOKERN_PROFILE` and Vulkan's
/// layers, which take long to load and have memory and threads of their own.
pub struct Child {
    name: &'static str,
    command: Command,
    limit: Duration,
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Child {
    /// `body` is a function that its module's `suite!` lists as a `Body`.
    pub fn new(body: impl Fn() -> Result) -> Self {
        Self::named(name_of(&body))
    }

    pub fn named(name: &'static str) -> Self {
        let program = std::env::current_exe().expect("this program has a path");
        let runner = std::env::var_os(RUNNER);
        let mut command = Command::new(runner.as_deref().unwrap_or(program.as_os_str()));
        command.args(runner.is_some().then_some(&program));
        command.args([BODY_FLAG, name]).env_remove("ISOKERN_PROFILE");
        command.env_remove(crate::common::VULKAN_LAYERS).envs(opencl_drivers());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Less than the test's own limit, so that the child is stopped and its output shown.
        Self { name, command, limit: TIME_LIMIT / 2 }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Makes this the device that `Device::from_env` gives.
    pub fn on(self, device: &Device) -> Self {
        self.env("ISOKERN_DEVICE", format!("{}:{}", device.backend(), device.index()))
    }

    pub fn time_limit(self, limit: Duration) -> Self {
        Self { limit, ..self }
    }

    /// Pins it to the core that the caller is on.
    #[cfg(target_os = "linux")]
    pub fn on_one_core(mut self) -> Self {
        use std::os::unix::process::CommandExt;

        // SAFETY: a set of all zeros is empty, and `CPU_SET` checks its index.
        let core = unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu().try_into().expect("the core is known"), &mut set);
            set
        };
        // SAFETY: the size is the set's own.
        let pin = move || match unsafe { libc::sched_setaffinity(0, size_of_val(&core), &core) } {
            0 => Ok(()),
            _ => Err(std::io::Error::last_os_error()),
        };
        // SAFETY: `pin` makes one system call, and neither allocates nor locks.
        unsafe { self.command.pre_exec(pin) };
        self
    }

    #[cfg(not(target_os = "linux"))]
    pub fn on_one_core(self) -> Self {
        cannot_run("pinning a process to a core needs Linux")
    }

    /// Runs it. An exit code other than 0 is an error, which shows all its output.
    pub fn succeed(&mut self) -> Result<Output> {
        let output = self.run()?;
        if !output.status.success() {
            return Err(format!("{:?} failed with {output}", self.command).into());
        }
        Ok(output)
    }

    /// Runs it to its end, whatever its exit code. A hang is an error.
    pub fn run(&mut self) -> Result<Output> {
        let deadline = Instant::now() + self.limit;
        let mut process = self.command.spawn()?;
        let pipes = [collect(process.stdout.take()), collect(process.stderr.take())];
        let mut texts = pipes
            .each_ref()
            .map(|pipe| pipe.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok());
        // A process closes its pipes a moment before it has a status.
        while process.try_wait()?.is_none() && Instant::now() < deadline {
            thread::sleep(Duration::from_micros(200));
        }
        let has_hung = process.try_wait()?.is_none() || texts.contains(&None);
        if has_hung {
            process.kill()?;
        }
        let status = process.wait()?;
        // A process that the child started may still hold the pipes.
        let [stdout, stderr] = [0, 1].map(|index| {
            let late = || pipes[index].recv_timeout(Duration::from_secs(5)).ok();
            texts[index].take().or_else(late).unwrap_or_default()
        });
        let output = Output { status, stdout, stderr };
        if has_hung {
            let (command, limit) = (&self.command, self.limit);
            return Err(format!("{command:?} did not finish in {limit:?}: {output}").into());
        }
        if status.code() == Some(NOT_RUN.into()) {
            cannot_run(output.stderr.lines().last().unwrap_or(self.name));
        }
        Ok(output)
    }
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> mpsc::Receiver<String> {
    let (sender, text) = mpsc::channel();
    let mut pipe = pipe.expect("the output is piped");
    thread::spawn(move || {
        let mut bytes = Vec::new();
        _ = pipe.read_to_end(&mut bytes);
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    });
    text
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n--- stdout\n{}--- stderr\n{}", self.status, self.stdout, self.stderr)
    }
}

/// The body that this process was started to run, if it is a child.
pub fn requested_body() -> Option<String> {
    let mut arguments = std::env::args().skip(1);
    arguments.next().filter(|first| first == BODY_FLAG).and(arguments.next())
}

/// Runs a body on the main thread, before anything else has used isokern.
pub fn run_body(mut entries: impl Iterator<Item = Entry>, name: &str) -> ExitCode {
    let verdict = Verdict::of(|| match entries.find(|entry| entry.name == name) {
        Some(Entry { kind: Kind::Body(body), .. }) => body(),
        Some(Entry { kind: Kind::AloneOnEachDevice(test), .. }) => test(&Device::from_env()?),
        _ => Err(format!("no `suite!` lists `{name}` as a `Body`").into()),
    });
    let (code, reason) = match verdict {
        Verdict::Passed => return ExitCode::SUCCESS,
        Verdict::NotRun(reason) => (NOT_RUN, reason),
        Verdict::Failed(reason) => (1, reason),
        Verdict::Hung(_) => unreachable!("a body has no limit of its own"),
    };
    eprintln!("{reason}");
    code.into()
}
