//! Moves values between the host and an array's columns, one for each component.

use isokern_lang::__private::{ColumnReader, ColumnWriter, Form, Host};
use isokern_lang::{Element, Storable};
use isokern_runtime::library::Untyped;
use isokern_runtime::{Queue, Result};

use crate::room;
use crate::spread::{self, Team};
use crate::tree::Stored;

/// Hands out the columns of an array in turn, until an operation on one fails.
struct Columns<'a> {
    stored: &'a Stored,
    next: usize,
    /// Whether one value stands for all.
    fills: bool,
    result: Result<()>,
    /// A lack of room is one rank's alone, so it must not end the reading that ranks do together.
    had_room: Result<()>,
}

impl<'a> Columns<'a> {
    fn of(stored: &'a Stored, fills: bool) -> Self {
        Self { stored, next: 0, fills, result: Ok(()), had_room: Ok(()) }
    }

    fn with_next<R>(&mut self, work: impl FnOnce(usize) -> Result<R>) -> Option<R> {
        self.result.as_ref().ok()?;
        self.next += 1;
        work(self.next - 1).map_err(|error| self.result = Err(error)).ok()
    }

    fn outcome(self) -> Result<()> {
        self.result.and(self.had_room)
    }
}

impl Host for Columns<'_> {
    fn collect<V>(&mut self, len: usize, values: impl Iterator<Item = V>) -> Vec<V> {
        let all = room::empty(len).map(|mut all| {
            all.extend(values);
            all
        });
        all.map_err(|why| self.had_room = Err(why)).unwrap_or_default()
    }
}

impl ColumnWriter for Columns<'_> {
    fn write<E: Element>(&mut self, values: &[E]) {
        let Self { stored, fills, had_room: Ok(()), .. } = *self else { return };
        let write = |(first, queue, memory): (usize, Queue, Result<Untyped>)| {
            let mut memory = memory?;
            let own = first..first + memory.len();
            match fills {
                true => queue.fill(memory.as_slice_mut(), values[0]).map(drop),
                false => queue.write(memory.as_slice_mut(), &values[own]),
            }
        };
        self.with_next(|index| {
            let written = stored.holdings(index).into_iter().try_for_each(write);
            Team::of(&stored.queue).map_or(written.clone(), |team| team.note(&written))
        });
    }
}

impl ColumnReader for Columns<'_> {
    fn read<E: Element>(&mut self) -> Vec<E> {
        let Stored { queue, columns, spread, .. } = self.stored;
        let read = |index: usize| match Team::of(queue) {
            Some(team) => spread::collect(&team, &spread[index]),
            None => queue.download(columns[index].as_slice()),
        };
        self.with_next(read).unwrap_or_default()
    }
}

pub(super) fn fill<T: Storable>(stored: &Stored, value: T) -> Result<()> {
    let mut columns = Columns::of(stored, true);
    T::__split(&[value], &mut columns);
    columns.outcome()
}

/// There is a value for each element.
pub(super) fn write<T: Storable>(stored: &Stored, values: &[T]) -> Result<()> {
    let mut columns = Columns::of(stored, false);
    T::__split(values, &mut columns);
    columns.outcome()
}

pub(super) fn read<T: Storable>(stored: &Stored) -> Result<Vec<T>> {
    let (mut columns, len) = (Columns::of(stored, false), stored.shape.iter().product());
    let values = T::__join(len, &mut columns);
    let outcome = columns.outcome().map(|()| values);
    match (Team::of(&stored.queue), T::__form()) {
        (Some(team), Form::Parts(..)) => team.agree_on_room::<T, _>(len, outcome),
        _ => outcome,
    }
}
