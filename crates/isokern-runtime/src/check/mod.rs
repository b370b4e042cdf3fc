//! The `check` device: the interpreter with every detector on, and what it needs to remember from
//! one operation to the next.

mod between;
mod memory;
mod raw;
mod stream;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use isokern_check::Checking;
use isokern_findings::{Finding, Ledger, Recorded, Report};
use isokern_ir::Module;

use self::memory::CheckedMemory;
pub(crate) use self::raw::{note_misuse, note_use_if_freed, was_freed};
use self::stream::CheckStream;
use crate::driver::{Code, Description, Driver, Memory, Stream};
use crate::{Backend, Device, Error, ErrorKind, MemoryKind, Result};
use crate::{call, console, interpreter, process, schedule, settings};

/// One `check` device's findings.
pub struct Checker {
    ledger: Ledger,
    /// It is from [`Device::check`], of which a program may make thousands.
    pub(crate) is_independent: bool,
    between: Mutex<between::Between>,
}

struct CheckDriver {
    interpreter: Arc<dyn Driver>,
    checker: &'static Checker,
}

impl Device {
    /// A new `check` device, whose schedules and atomics follow this seed.
    ///
    /// It has its own memory and its own [`report`](Self::report), which `isokern check` does not
    /// count. So a test may plant a fault on it.
    ///
    /// ```
    /// # use isokern::Device;
    /// let device = Device::check(7);
    /// device.queue()?.zeros::<u32>(10)?;
    /// let report = device.report()?;
    /// assert!(report.findings.is_empty() && report.launches == 0);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn check(seed: u64) -> Self {
        process::watch_for_forks();
        Self::new(Backend::Check, 0, driver(Ledger::independent(seed), true), None)
    }

    /// Waits for a `check` device's work, and gives all that it has checked and found. Raw
    /// allocations that have not been freed yet are among the findings, as leaks.
    ///
    /// Any other device gives [`ErrorKind::Unsupported`].
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// let device = Device::check(0);
    /// device.allocate::<u32>(MemoryKind::Device, 4)?;
    /// assert_eq!(device.report()?.findings[0].code, isokern::check::Code::Leak);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn report(&self) -> Result<Report> {
        self.usable()?;
        let checker = self.checker().ok_or_else(|| {
            let message =
                format!("{self} checks nothing; `Device::check` makes a device that does");
            Error::new(ErrorKind::Unsupported, message)
        })?;
        schedule::finish_devices(|device| device == self);
        Ok(checker.ledger.report(checker.leaks()))
    }

    pub(crate) fn checker(&self) -> Option<&'static Checker> {
        self.driver().checker()
    }
}

/// The driver of the device that `ISOKERN_DEVICE=check` selects.
pub(crate) fn discover() -> Result<Arc<dyn Driver>> {
    let ledger = Ledger::from_env().map_err(|why| Error::new(ErrorKind::InvalidSetting, why))?;
    if call::FIND_FOREIGN.get().is_none() {
        process::at_exit(report_leaks);
    }
    Ok(driver(ledger, false))
}

pub(crate) extern "C" fn report_leaks() {
    // In a forked child there is none.
    let device = Backend::Check.devices().into_iter().flatten().next();
    if let Some(checker) = device.and_then(|device| device.checker()) {
        // No wait is left to give an error.
        checker.record(checker.leaks()).iter().for_each(console::report);
    }
}

fn driver(ledger: Ledger, is_independent: bool) -> Arc<dyn Driver> {
    let checker =
        Box::leak(Box::new(Checker { ledger, is_independent, between: Mutex::default() }));
    // Errors about another device's memory must be able to tell two apart.
    static INDEPENDENT: AtomicU64 = AtomicU64::new(1);
    let name = match is_independent {
        true => format!("independent interpreter {}", INDEPENDENT.fetch_add(1, Relaxed)),
        false => "interpreter".into(),
    };
    Arc::new(CheckDriver { interpreter: interpreter::driver(&name), checker })
}

impl Checker {
    pub(crate) fn is_collected(&self) -> bool {
        self.ledger.is_collected()
    }

    /// Gives those that are errors.
    fn record(&self, findings: impl IntoIterator<Item = Finding>) -> Vec<Finding> {
        let record = |finding| match self.ledger.record(finding) {
            Recorded::Error(finding) => Some(finding),
            Recorded::Print(finding) => {
                // The test that made the device looks at its report.
                if !self.is_independent {
                    console::report(&finding);
                }
                None
            }
            Recorded::Nothing => None,
        };
        findings.into_iter().filter_map(record).collect()
    }
}

impl Driver for CheckDriver {
    fn description(&self) -> &Description {
        self.interpreter.description()
    }

    fn group_size_for(&self, items: [u64; 3]) -> [u32; 3] {
        self.interpreter.group_size_for(items)
    }

    fn interpret(&self, module: &Arc<Module>, kernel: usize) -> Result<Box<dyn Code>> {
        self.interpreter.interpret(module, kernel)
    }

    fn allocate(&self, kind: MemoryKind, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(CheckedMemory::new(kind, bytes)?))
    }

    fn stream(&self) -> Result<Arc<dyn Stream>> {
        let budget = settings::check_budget()?.unwrap_or(Checking::DEFAULT_BUDGET);
        Ok(Arc::new(CheckStream::new(self.checker, budget)))
    }

    fn checker(&self) -> Option<&'static Checker> {
        Some(self.checker)
    }
}
