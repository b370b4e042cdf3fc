//! The file by which a process tells `isokern verify` what it has compared.
//!
//! It is a [`log`](crate::log) whose first total is the launches that were begun. Its entries are
//! `{"NAME": TEXT}` for an [`Entry`], and `{"report": {"text": TEXT, "file": NAME}}`.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use crate::json::{object, string};
use crate::log::{Log, Subject};

/// Where the journals are, within the folder that holds the reproducers.
pub const FOLDER: &str = "logs";
pub const REPORT: &str = "report";

/// What is counted. Each launch that is over has one of the [`ENDS`](Self::ENDS).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Entry {
    Agreed,
    Differed,
    /// It differed only where it may.
    PartlyExcused,
    /// It differed, and all that it did may.
    Excused,
    /// It was interpreted in the first place.
    Interpreted,
    NotCompared,
    /// A launch was compared on this one.
    Device,
    /// A launch that differed did not when it was run again.
    Unrepeatable,
}

impl Entry {
    pub const ENDS: [Self; 6] = [
        Self::Agreed,
        Self::Differed,
        Self::PartlyExcused,
        Self::Excused,
        Self::Interpreted,
        Self::NotCompared,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Agreed => "agreed",
            Self::Differed => "differed",
            Self::PartlyExcused => "partly-excused",
            Self::Excused => "excused",
            Self::Interpreted => "interpreted",
            Self::NotCompared => "not-compared",
            Self::Device => "device",
            Self::Unrepeatable => "unrepeatable",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let mut all = Self::ENDS.into_iter().chain([Self::Device, Self::Unrepeatable]);
        all.find(|entry| entry.name() == name)
    }
}

pub struct Journal(Mutex<State>);

struct State {
    log: Log,
    begun: u64,
    /// Each one's line and count.
    entries: HashMap<(Entry, String), (usize, u64)>,
}

impl Journal {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let log = Log::create(&folder.join(FOLDER))?;
        Ok(Self(Mutex::new(State { log, begun: 0, entries: HashMap::new() })))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts a launch before it runs, so that one which crashes the process shows as unfinished.
    pub fn begin(&self) {
        let state = &mut *self.state();
        state.begun += 1;
        state.log.set_totals([state.begun, 0, 0]);
    }

    /// The text is one line that is safe to print.
    pub fn note(&self, entry: Entry, text: &str) {
        let State { log, entries, .. } = &mut *self.state();
        let next = entries.len() + 1;
        let (line, count) = entries.entry((entry, text.into())).or_insert((next, 0));
        *count += 1;
        log.set(Subject::Entry(*line), *count, || object(&[(entry.name(), string(text))]));
    }

    /// For the process's first difference. Gives a name for its reproducer, which sorts by time.
    pub fn add_report(&self, text: &str) -> String {
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let file = format!("{time:030}-{}.repro", std::process::id());
        let report = object(&[("text", string(text)), ("file", string(&file))]);
        self.state().log.set(Subject::Entry(0), 1, || object(&[(REPORT, report)]));
        file
    }
}
