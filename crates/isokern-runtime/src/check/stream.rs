//! Runs a queue's commands on the calling thread, and checks each.

use std::cell::Cell;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use isokern_check::{Checking, Footprint, Program, RawAllocation, Surroundings};
use isokern_findings::{Code as FindingCode, Finding, Severity, Site};
use isokern_ir::Geometry;

use super::memory::{CheckedMemory, unwritten};
use super::{Checker, raw};
use crate::driver::{
    Arg, Code, Launched, Occasion, Outcome, Place, Progress, Side, Span, Stream, Transfer,
};
use crate::host::{HostStream, StandardFloats};
use crate::interpreter::{self, OnCallingThread};
use crate::sync::lock;
use crate::{Error, Result, call};

pub(super) struct CheckStream {
    checker: &'static Checker,
    budget: u64,
    /// That of the command that is running.
    occasion: Mutex<Option<Arc<Occasion>>>,
}

const PLAIN: HostStream<OnCallingThread> = HostStream(OnCallingThread);

impl CheckStream {
    pub fn new(checker: &'static Checker, budget: u64) -> Self {
        Self { checker, budget, occasion: Mutex::default() }
    }

    fn occasion(&self) -> Arc<Occasion> {
        lock(&self.occasion).clone().expect("each command is introduced")
    }

    /// Records what was found in a copy or a fill, with its races. Each side says whether it writes.
    fn conclude<'a>(
        &self,
        what: &str,
        sides: impl Iterator<Item = (Side<'a>, bool)>,
        extent: [u64; 3],
        found: Option<Finding>,
    ) -> Result<()> {
        let occasion = self.occasion();
        let footprint = |(side, writes): (Side<'a>, bool)| {
            let span = own(&side).filter(|&span| CheckedMemory::of(span).traces.get().is_some())?;
            let label = format!("{what} {}", if writes { "writes" } else { "reads" });
            let start = span.address();
            let rows =
                rows(&side, extent).map(|row| start + row.start as u64..start + row.end as u64);
            let site = occasion.call.site(label);
            Some((CheckedMemory::of(span), Footprint::of_transfer(site, writes, rows)))
        };
        let races =
            self.checker.races_between_queues(&occasion, sides.filter_map(footprint).collect());
        let errors = self.checker.record(found.into_iter().chain(races));
        if errors.is_empty() { Ok(()) } else { Err(Error::of_findings(errors, None)) }
    }

    /// Makes the target's bits unwritten where the source's are. Gives a warning if it cannot.
    ///
    /// # Safety
    ///
    /// It is the copy's turn.
    unsafe fn copy_unwritten(
        &self,
        &Transfer { from, to, extent }: &Transfer<'_>,
    ) -> Option<Finding> {
        // SAFETY: the caller's promise.
        let bits = |side| own(side).and_then(|span| unsafe { unwritten(span) });
        let has_any = |bits: &&[Cell<u8>]| {
            rows(&from, extent).flat_map(|row| &bits[row]).any(|it| it.get() != 0)
        };
        let Some(source) = bits(&from).filter(has_any) else {
            if let Some(target) = bits(&to) {
                rows(&to, extent).flat_map(|row| &target[row]).for_each(|bits| bits.set(0));
            }
            return None;
        };
        let origin = own(&from).and_then(|span| lock(&CheckedMemory::of(span).source).clone());
        own(&to).map(|span| CheckedMemory::of(span).admit_unwritten(origin.clone()));
        if let Some(target) = bits(&to) {
            let bytes = rows(&to, extent).flatten().zip(rows(&from, extent).flatten());
            bytes.for_each(|(to, from)| target[to].set(source[from].get()));
            return None;
        }
        let unwritten = || rows(&from, extent).flatten().filter(|&at| source[at].get() != 0);
        let (count, first) = (unwritten().count(), unwritten().next()?);
        let message = match count {
            1 => "a byte that was never written is copied to the host".into(),
            _ => format!("{count} bytes that were never written are copied to the host"),
        };
        let here = self.occasion().call.site("a copy reads them");
        let mut finding = Finding::new(
            FindingCode::Uninitialized,
            message,
            [here].into_iter().chain(origin).collect(),
        );
        finding.severity = Severity::Warning;
        finding.notes.push(format!("the first is at offset {first} of what is copied"));
        if call::FIND_FOREIGN.get().is_some() {
            finding.notes.push("if they are the padding of a struct, that is harmless".into());
        }
        finding.help = Some("write them first, or copy only the part that was written".into());
        Some(finding)
    }
}

fn own<'a>(side: &Side<'a>) -> Option<Span<'a>> {
    if let Place::Own(span) = side.place { Some(span) } else { None }
}

fn rows(side: &Side<'_>, extent: [u64; 3]) -> impl Iterator<Item = Range<usize>> + use<> {
    crate::driver::rows(side.pitch, extent).map(|row| row.start as usize..row.end as usize)
}

impl Stream for CheckStream {
    fn introduce(&self, occasion: &Arc<Occasion>) {
        *lock(&self.occasion) = Some(occasion.clone());
    }

    unsafe fn copy(&self, transfer: &Transfer<'_>) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        let found = unsafe { PLAIN.copy(transfer).map(|()| self.copy_unwritten(transfer)) }?;
        let sides = [(transfer.from, false), (transfer.to, true)];
        self.conclude("a copy", sides.into_iter(), transfer.extent, found)
    }

    unsafe fn fill(&self, to: Span<'_>, pattern: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise is passed on.
        let bits = unsafe { PLAIN.fill(to, pattern).map(|()| unwritten(to)) }?;
        bits.into_iter().flatten().for_each(|bits| bits.set(0));
        let side = Side { place: Place::Own(to), pitch: [0; 2] };
        self.conclude("a fill", [(side, true)].into_iter(), [to.bytes, 1, 1], None)
    }

    unsafe fn launch(
        &self,
        number: u64,
        code: &dyn Code,
        geometry: &Geometry,
        args: &[Arg<'_>],
    ) -> Result<Launched> {
        let (program, checker) = (code.downcast::<Program>(), self.checker);
        // SAFETY: the caller's promise is passed on.
        let (arguments, others) = unsafe { interpreter::arguments(program, args) };
        let around = Around { checker, args };
        let checking = Checking {
            seed: checker.ledger.seed(),
            number,
            budget: self.budget,
            surroundings: &around,
        };
        checker.ledger.count(1, 0, 0);
        let floats = StandardFloats::enter();
        let checked =
            program.check(geometry, &arguments, &others, checking).map_err(interpreter::convert)?;
        drop(floats);

        let in_memory =
            |(argument, footprint)| Some((CheckedMemory::of(around.span(argument)?), footprint));
        let footprints = checked.footprints.into_iter().filter_map(in_memory).collect();
        let races = checker.races_between_queues(&self.occasion(), footprints);
        let mut findings = checker.record(checked.findings.into_iter().chain(races));
        // A fault is told in the same words on every device, unless there is more to say.
        let faults = checker.record(checked.faults);
        if !findings.is_empty() || faults.iter().any(|fault| fault.sites.len() > 1) {
            findings.extend(faults);
        }
        match checked.end {
            // The launch did not finish, so it fails even if this is suppressed.
            Some(isokern_check::Error::Wrong(finding)) => {
                findings.push(checker.record([(*finding).clone()]).pop().unwrap_or(*finding));
            }
            Some(refusal) => return Err(interpreter::convert(refusal)),
            None => {}
        }
        Ok(Launched::Finished(Outcome { findings, ..interpreter::outcome(checked.outcome) }))
    }

    fn progress(&self) -> Option<&dyn Progress> {
        None
    }
}

/// It exists only during a launch that has these arguments.
struct Around<'a> {
    checker: &'static Checker,
    args: &'a [Arg<'a>],
}

impl<'a> Around<'a> {
    fn span(&self, argument: usize) -> Option<Span<'a>> {
        match self.args[argument] {
            Arg::Pointer(span) | Arg::Within(span, _) => Some(span),
            Arg::Scalar(_) => None,
        }
    }
}

impl Surroundings for Around<'_> {
    fn unwritten(&self, argument: usize) -> Option<&[Cell<u8>]> {
        // SAFETY: the interpreter uses a byte's bits only where it uses the byte.
        unsafe { unwritten(self.span(argument)?) }
    }

    fn admit_unwritten(&self, argument: usize, store: &Site) -> bool {
        self.span(argument)
            .is_some_and(|span| CheckedMemory::of(span).admit_unwritten(Some(store.clone())))
    }

    fn wants_footprint(&self, argument: usize) -> bool {
        self.span(argument).is_some_and(|span| CheckedMemory::of(span).traces.get().is_some())
    }

    fn raw_allocation(&self, address: u64) -> Option<RawAllocation> {
        raw::holding(address).map(|(_, raw)| raw)
    }

    fn progress(&self, items: u64, accesses: u64) {
        self.checker.ledger.count(0, items, accesses);
    }
}
