//! Declaring and running cases.

use std::panic::{AssertUnwindSafe, catch_unwind};

use isokern_runtime::testing::{Launched, record_kernels};
use isokern_runtime::{Device, Queue, Result};

/// Lists a file's cases, each a `fn(&Queue) -> Result<()>`, as its `CASES`.
///
/// Those after `; native only:` would take the interpreter too long for a routine run.
macro_rules! cases {
    ($($case:ident),* $(,)? $(; native only: $($slow:ident),* $(,)?)?) => {
        pub(crate) const CASES: &[$crate::Case] = &[
            $(cases!(@one $case, false),)*
            $($(cases!(@one $slow, true),)*)?
        ];
    };
    (@one $case:ident, $slow:literal) => {
        $crate::Case::new(concat!(module_path!(), "::", stringify!($case)), $case, $slow)
    };
}

/// One behaviour, with the code that launches its kernels and compares their results.
pub struct Case {
    path: &'static str,
    body: fn(&Queue) -> Result<()>,
    slow_to_interpret: bool,
}

impl Case {
    pub(crate) const fn new(
        path: &'static str,
        body: fn(&Queue) -> Result<()>,
        slow_to_interpret: bool,
    ) -> Self {
        Self { path, body, slow_to_interpret }
    }

    /// `topic::behaviour`.
    pub fn name(&self) -> &'static str {
        self.path.split_once("::cases::").map_or(self.path, |(_, name)| name)
    }

    /// Whether it takes so long on this device that it should run only when asked for.
    pub fn is_soak_on(&self, device: &Device) -> bool {
        self.slow_to_interpret && !device.is_native()
    }

    /// Runs it on a new queue. It fails on an error, a panic, or a fault that it did not look at.
    pub fn run(&self, device: &Device) -> Result<(), String> {
        let run = || {
            let queue = device.queue()?;
            (self.body)(&queue)?;
            queue.wait()
        };
        match catch_unwind(AssertUnwindSafe(run)) {
            Ok(result) => result.map_err(|error| error.to_string()),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                Err(text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("it panicked").into())
            }
        }
    }

    /// Runs it, and gives every kernel that it launched, for back ends that have no device here.
    pub fn kernels(&self, device: &Device) -> Result<Vec<Launched>, String> {
        let mut result = Ok(());
        let kernels = record_kernels(|| result = self.run(device));
        result.map(|()| kernels)
    }
}
