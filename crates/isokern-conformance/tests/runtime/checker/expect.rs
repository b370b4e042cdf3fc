//! Running a program on a new `check` device, and saying what its findings must hold.

use std::path::Path;

use isokern::check::{Frame, Report};

use super::prelude::*;

/// A corrected twin runs with this many seeds.
const SEEDS: u64 = 4;

/// Lines are named by their text. It is built in, since the tests also run where the files are not.
const SOURCES: &[(&str, &str)] = &[
    ("devices.rs", include_str!("devices.rs")),
    ("fields.rs", include_str!("fields.rs")),
    ("freeing.rs", include_str!("freeing.rs")),
    ("ordering.rs", include_str!("ordering.rs")),
    ("queues.rs", include_str!("queues.rs")),
    ("races.rs", include_str!("races.rs")),
    ("stalls.rs", include_str!("stalls.rs")),
    ("strays.rs", include_str!("strays.rs")),
    ("unwritten.rs", include_str!("unwritten.rs")),
];

/// The report, and the first error from the program or from a wait after it.
pub fn run<T>(
    seed: u64,
    program: impl FnOnce(&Queue) -> isokern::Result<T>,
) -> (Report, Option<isokern::Error>) {
    let device = Device::check(seed);
    let queue = device.queue().expect("a `check` device has queues");
    let mut error = program(&queue).err();
    while let Err(later) = queue.wait() {
        error.get_or_insert(later);
    }
    (device.report().expect("a `check` device has a report"), error)
}

/// Not even a warning.
#[track_caller]
pub fn assert_clean<T>(program: impl Fn(&Queue) -> isokern::Result<T>) {
    for seed in 0..SEEDS {
        let (report, error) = run(seed, &program);
        assert!(error.is_none(), "with seed {seed}: {error:?}");
        assert!(report.is_clean() && report.findings.is_empty(), "{report}");
    }
}

/// The only finding of a first run. The program sees an `Err` unless it is a warning.
#[track_caller]
pub fn only<T>(code: Code, program: impl FnOnce(&Queue) -> isokern::Result<T>) -> Found {
    let (report, error) = run(0, program);
    let [finding] = &report.findings[..] else {
        panic!("expected one finding: {report} {error:?}")
    };
    assert_eq!(finding.code, code, "{finding}");
    assert_eq!(error.is_some(), finding.severity == Severity::Error, "{finding}\n{error:?}");
    Found(finding.clone())
}

/// The only finding of a program that is given `true`. Given `false`, it must be clean.
#[track_caller]
pub fn twins<T>(code: Code, program: impl Fn(&Queue, bool) -> isokern::Result<T>) -> Found {
    assert_clean(|queue| program(queue, false));
    only(code, |queue| program(queue, true))
}

fn text_of(frame: &Frame) -> &'static str {
    let source = SOURCES.iter().find(|(name, _)| Path::new(&frame.file).ends_with(name));
    source.and_then(|(_, text)| text.lines().nth(frame.line as usize - 1)).unwrap_or_default()
}

pub struct Found(pub Finding);

impl Found {
    #[track_caller]
    fn expect(&self, holds: bool, what: impl std::fmt::Debug) -> &Self {
        assert!(holds, "expected {what:?} in:\n{}", self.0);
        self
    }

    fn is_at<'a>(frames: impl ExactSizeIterator<Item = &'a Frame>, lines: &[&str]) -> bool {
        frames.len() == lines.len()
            && frames.zip(lines).all(|(frame, line)| text_of(frame).contains(line))
    }

    fn places(&self) -> impl ExactSizeIterator<Item = &Frame> {
        self.0.sites.iter().map(|site| &site.stack[0])
    }

    /// Its sites are on lines with these texts.
    #[track_caller]
    pub fn at(&self, lines: &[&str]) -> &Self {
        self.expect(Self::is_at(self.places(), lines), lines)
    }

    /// The same for two sites, of which either may come first.
    #[track_caller]
    pub fn between(&self, a: &str, b: &str) -> &Self {
        let holds = [[a, b], [b, a]].iter().any(|lines| Self::is_at(self.places(), lines));
        self.expect(holds, [a, b])
    }

    /// A site's call stack, as each frame's function and line.
    #[track_caller]
    pub fn through(&self, site: usize, frames: &[(&str, &str)]) -> &Self {
        let (stack, lines) =
            (&self.0.sites[site].stack, Vec::from_iter(frames.iter().map(|it| it.1)));
        let functions = stack.iter().map(|frame| frame.function.as_deref());
        let holds = functions.eq(frames.iter().map(|it| Some(it.0)));
        self.expect(holds && Self::is_at(stack.iter(), &lines), frames)
    }

    /// The `x` of each site's item, in rising order.
    pub fn items(&self) -> Vec<u64> {
        let mut items = Vec::from_iter(self.0.sites.iter().filter_map(|site| Some(site.item?[0])));
        items.sort();
        items
    }

    #[track_caller]
    pub fn by(&self, items: &[u64]) -> &Self {
        self.expect(self.items() == items, items)
    }

    /// It names two items, both below `end`.
    #[track_caller]
    pub fn by_two_below(&self, end: u64) -> &Self {
        self.expect(
            matches!(self.items()[..], [a, b] if a < b && b < end),
            ("two items below", end),
        )
    }

    #[track_caller]
    pub fn in_argument(&self, name: &str, offset: i64) -> &Self {
        let place = self.0.place.as_ref().map(|place| (place.allocation.clone(), place.offset));
        self.expect(place == Some((format!("`{name}`"), offset)), (name, offset))
    }

    /// Its memory is named by the line that declares or allocates it.
    #[track_caller]
    pub fn in_memory_from(&self, line: &str, offset: i64) -> &Self {
        let holds = self.0.place.as_ref().is_some_and(|place| {
            let from = |(name, text): &(&str, &str)| {
                let mut lines = text.lines().zip(1..).filter(|(text, _)| text.contains(line));
                lines.any(|(_, number)| place.allocation.contains(&format!("{name}:{number}:")))
            };
            place.offset == offset && SOURCES.iter().any(from)
        });
        self.expect(holds, (line, offset))
    }

    #[track_caller]
    pub fn says(&self, phrase: &str) -> &Self {
        self.expect(self.0.to_string().contains(phrase), phrase)
    }

    #[track_caller]
    pub fn times(&self, count: u64) -> &Self {
        self.expect(self.0.count == count, ("the count", count))
    }

    #[track_caller]
    pub fn warns(&self) -> &Self {
        self.expect(self.0.severity == Severity::Warning, "a warning")
    }
}

/// A raw allocation that is freed when this drops, so that it is no leak.
pub struct Raw<T>(pub *mut T, Device);

impl<T> Raw<T> {
    #[track_caller]
    pub fn unwritten(queue: &Queue, kind: MemoryKind, len: usize) -> isokern::Result<Self> {
        Ok(Self(queue.device().allocate(kind, len)?, queue.device().clone()))
    }

    /// In device memory, with no work on it left.
    #[track_caller]
    pub fn zeros(queue: &Queue, len: usize) -> isokern::Result<Self> {
        let raw = Self::unwritten(queue, MemoryKind::Device, len)?;
        unsafe { queue.fill_raw(raw.0.cast::<u8>(), 0, len * size_of::<T>()) }?;
        queue.wait().map(|()| raw)
    }
}

impl<T> Drop for Raw<T> {
    fn drop(&mut self) {
        // A refusal would be among the findings.
        _ = unsafe { self.1.free(self.0) };
    }
}

/// A buffer through which a kernel can find a pointer.
pub fn table<T>(queue: &Queue, pointer: *mut T) -> isokern::Result<Buffer<usize>> {
    let table = queue.upload(&[pointer.expose_provenance()])?;
    queue.wait().map(|()| table)
}
