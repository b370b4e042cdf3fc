//! All that a device or a command has checked, and found.

use std::fmt;

use crate::{Finding, Severity, render};

/// What was checked, and what was found. `Display` gives each finding, and then a summary.
///
/// ```
/// # use isokern::prelude::*;
/// #[kernel]
/// fn clear(values: &mut [u32]) {
///     values[global_id().x] = 0;
/// }
///
/// let device = Device::check(0);
/// let queue = device.queue()?;
/// clear::launch(&queue, Grid::items(3), &mut queue.zeros(3)?)?;
/// let report = device.report()?;
/// assert!(report.is_clean());
/// assert_eq!((report.launches, report.items, report.accesses), (1, 3, 3));
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// One for each code and set of source locations, in the order that they were first met.
    pub findings: Vec<Finding>,
    /// How many launches ran.
    pub launches: u64,
    /// How many items they had.
    pub items: u64,
    /// How many loads, stores and atomic operations those made.
    pub accesses: u64,
    /// What a suppression kept out of `findings`.
    pub suppressed: Vec<Finding>,
    /// The suppressions that matched nothing, as they are written in their file.
    pub unused_suppressions: Vec<String>,
}

impl Report {
    /// Whether something was checked, and no finding is an error.
    pub fn is_clean(&self) -> bool {
        self.launches > 0 && self.findings.iter().all(|it| it.severity != Severity::Error)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for finding in &self.findings {
            writeln!(f, "{finding}\n")?;
        }
        f.write_str(&render::summary(self, ""))
    }
}
