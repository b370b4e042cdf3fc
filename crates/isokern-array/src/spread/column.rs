//! One column of a spread array.

use std::ops::Range;
use std::sync::Arc;

use isokern_lang::Element;
use isokern_runtime::Result;
use isokern_runtime::library::Untyped;

use super::{Bounds, Local, Team};
use crate::invalid;

#[derive(Clone)]
pub(crate) struct Column {
    /// `None` if every part holds all of it.
    pub bounds: Option<Bounds>,
    pub len: usize,
    pub size: usize,
    pub align: usize,
    first_own: usize,
    memory: Arc<[Local<Untyped>]>,
    /// Shared with each reinterpretation.
    identity: Arc<()>,
}

impl Column {
    /// Its contents are unspecified.
    pub fn allocate(
        team: &Team,
        len: usize,
        bounds: Option<Bounds>,
        [size, align]: [usize; 2],
    ) -> Result<Self> {
        let held = |part| bounds.as_ref().map_or(len, |bounds| bounds.range(part).len());
        let allocate = |part| Untyped::allocate(team.queue_of(part), held(part), size, align);
        let memory: Arc<[_]> = team.own().map(allocate).collect();
        memory.iter().try_for_each(|part| team.note(part))?;
        Ok(Self {
            bounds,
            len,
            size,
            align,
            first_own: team.own().start,
            memory,
            identity: Arc::new(()),
        })
    }

    /// Of the own parts' memory.
    pub fn of(
        team: &Team,
        bounds: Bounds,
        [size, align]: [usize; 2],
        memory: impl Iterator<Item = Untyped>,
    ) -> Self {
        let (len, first_own) = (bounds.total(), team.own().start);
        Self {
            bounds: Some(bounds),
            len,
            size,
            align,
            first_own,
            memory: memory.map(Ok).collect(),
            identity: Arc::new(()),
        }
    }

    pub fn held(&self, part: usize) -> Range<usize> {
        self.bounds.as_ref().map_or(0..self.len, |bounds| bounds.range(part))
    }

    /// The part is this process's.
    pub fn memory(&self, part: usize) -> Local<Untyped> {
        self.memory[part - self.first_own].clone()
    }

    /// The part holds these positions.
    pub fn memory_at(&self, part: usize, positions: Range<usize>) -> Local<Untyped> {
        let first = self.held(part).start;
        Ok(self.memory(part)?.part(positions.start - first..positions.end - first))
    }

    /// All ranks give the same answer, whatever they hold.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.identity, &other.identity)
    }

    pub fn reinterpret<T: Element, U: Element>(&self) -> Result<Self> {
        let (from, to) = (size_of::<T>(), size_of::<U>());
        let convert = |count: usize| if from == to { count } else { count * from / to };
        if from != to
            && self.bounds.as_ref().is_some_and(|it| !it.scaled(from).are_multiples_of(to))
        {
            return Err(invalid(format!("an element of {to} bytes would lie across two devices")));
        }
        Ok(Self {
            bounds: self.bounds.as_ref().map(|bounds| bounds.map(convert)),
            len: convert(self.len),
            size: to,
            align: align_of::<U>(),
            first_own: self.first_own,
            identity: self.identity.clone(),
            memory: self.memory.iter().map(|it| it.clone()?.reinterpret::<T, U>()).collect(),
        })
    }
}
