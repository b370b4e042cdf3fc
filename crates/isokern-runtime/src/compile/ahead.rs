//! Compiling in the background, ahead of the first launch.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use super::{exit, stack};
use crate::sync::lock;
use crate::{Result, process};

/// A kernel that is being compiled in the background, as `my_kernel::compile` gives it.
///
/// It may be ignored. A launch that comes meanwhile waits for the same compilation, and one that
/// comes after a failure gives the error again.
///
/// ```
/// # use isokern::prelude::*;
/// #[kernel]
/// fn clear(values: &mut [u32]) {
///     values[global_id().x] = 0;
/// }
///
/// let compilation: isokern::Compilation = clear::compile(&Device::from_env()?, Grid::items(100));
/// compilation.wait()?;
/// assert!(compilation.is_finished());
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone)]
pub struct Compilation(Arc<Job>);

struct Job {
    work: Box<dyn Fn() -> Result<()> + Send + Sync>,
    result: OnceLock<Result<()>>,
}

/// A thread is started for a job if there are fewer than one a core, and ends when it finds none.
struct Backlog {
    jobs: VecDeque<Compilation>,
    threads: usize,
}

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { jobs: VecDeque::new(), threads: 0 });

impl Compilation {
    pub(crate) fn start(work: Box<dyn Fn() -> Result<()> + Send + Sync>) -> Self {
        static CORES: OnceLock<usize> = OnceLock::new();
        let compilation = Self(Arc::new(Job { work, result: OnceLock::new() }));
        if process::is_forked() {
            return compilation;
        }
        exit::watch_this_thread();
        let cores =
            *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from));
        let mut backlog = lock(&BACKLOG);
        if backlog.threads < cores && stack::spawn_deep(serve).is_ok() {
            backlog.threads += 1;
        }
        if backlog.threads > 0 {
            backlog.jobs.push_back(compilation.clone());
        } else {
            drop(backlog);
            _ = compilation.wait();
        }
        compilation
    }

    /// Waits until the kernel is ready, and gives the error that a launch with this grid would.
    ///
    /// If its turn has not come yet, this thread compiles it.
    pub fn wait(&self) -> Result<()> {
        process::refuse_if_forked()?;
        self.0.result.get_or_init(&self.0.work).clone()
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_finished(&self) -> bool {
        process::is_forked() || self.0.result.get().is_some()
    }
}

fn serve() {
    let next = || {
        let mut backlog = lock(&BACKLOG);
        let job = backlog.jobs.pop_front();
        backlog.threads -= usize::from(job.is_none());
        job
    };
    while let Some(compilation) = next() {
        _ = compilation.wait();
    }
}

impl fmt::Debug for Compilation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compilation").field("result", &self.0.result.get()).finish()
    }
}
