//! Which bytes of an allocation a failed launch may have spoilt.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::{Error, ErrorKind};

/// A fault, or a device's failure, with whether anyone has been told of it.
#[derive(Clone)]
pub(crate) struct Failure(Arc<(Error, Arc<Told>)>);

/// Failures that share one are one piece of news.
#[derive(Default)]
pub(crate) struct Told {
    seen: AtomicBool,
    counted_in: OnceLock<Arc<AtomicU64>>,
}

impl Failure {
    pub fn new(error: Error) -> Self {
        Self::sharing(error, Arc::default())
    }

    pub fn sharing(error: Error, told: Arc<Told>) -> Self {
        Self(Arc::new((error, told)))
    }

    fn error(&self) -> &Error {
        &self.0.0
    }

    fn told(&self) -> &Told {
        &self.0.1
    }

    pub fn is_told_with(&self, other: &Self) -> bool {
        std::ptr::eq(self.told(), other.told())
    }

    pub fn kind(&self) -> ErrorKind {
        self.error().kind()
    }

    pub fn is_seen(&self) -> bool {
        self.told().seen.load(Relaxed)
    }

    /// The error, for a caller that hands it to the user.
    pub fn report(&self) -> Error {
        if !self.told().seen.swap(true, Relaxed) {
            self.told().counted_in.get().inspect(|count| _ = count.fetch_sub(1, Relaxed));
        }
        self.error().clone()
    }

    /// Adds one to the count, for as long as nobody has been told.
    pub fn count_until_seen(&self, count: &Arc<AtomicU64>) {
        count.fetch_add(1, Relaxed);
        if self.is_seen() || self.told().counted_in.set(count.clone()).is_err() {
            count.fetch_sub(1, Relaxed);
        }
    }

    /// Which of two to tell of. The earlier may have caused the later, so it comes first, unless it
    /// is old news.
    pub fn more_telling(earlier: Self, later: Self) -> Self {
        if earlier.is_seen() { later } else { earlier }
    }
}

/// Ranges that don't overlap. A pitched copy may leave one for each of its rows.
#[derive(Default)]
pub(crate) struct Marks {
    by_start: BTreeMap<u64, Mark>,
    made: u64,
}

#[derive(Clone)]
struct Mark {
    end: u64,
    /// Later marks have higher numbers.
    number: u64,
    failure: Failure,
}

impl Marks {
    pub fn is_empty(&self) -> bool {
        self.by_start.is_empty()
    }

    /// The oldest that nobody has seen, or else the newest, as [`Failure::more_telling`] has it.
    pub fn find(&self, range: &Range<u64>) -> Option<Failure> {
        let rank = |mark: &&Mark| match mark.failure.is_seen() {
            false => mark.number,
            true => u64::MAX - mark.number,
        };
        self.touching(range).map(|(_, mark)| mark).min_by_key(rank).map(|mark| mark.failure.clone())
    }

    /// Gives the whole range this mark, or none.
    pub fn set(&mut self, range: &Range<u64>, failure: Option<&Failure>) {
        let touching: Vec<_> = self.touching(range).map(|(&at, mark)| (at, mark.clone())).collect();
        for (start, mark) in touching {
            self.by_start.remove(&start);
            if start < range.start {
                self.by_start.insert(start, Mark { end: range.start, ..mark.clone() });
            }
            if mark.end > range.end {
                self.by_start.insert(range.end, mark);
            }
        }
        if let Some(failure) = failure {
            self.made += 1;
            let mark = Mark { end: range.end, number: self.made, failure: failure.clone() };
            self.by_start.insert(range.start, mark);
        }
    }

    fn touching(&self, range: &Range<u64>) -> impl Iterator<Item = (&u64, &Mark)> {
        self.by_start.range(..range.end).rev().take_while(|(_, mark)| mark.end > range.start)
    }
}

pub(crate) fn overlap<N: Copy + Ord>(a: &Range<N>, b: &Range<N>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}
