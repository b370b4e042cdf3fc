//! Spread columns from and to the host, and other queues.

use bytemuck::Pod;
use isokern_lang::__private::Form;
use isokern_lang::Element;
use isokern_runtime::library::{Untyped, repeatable};
use isokern_runtime::{Queue, Result};

use super::{Column, Local, Team};
use crate::tree::Stored;
use crate::{assign, room};

/// All the values, on every rank.
pub(crate) fn collect<E: Element>(team: &Team, column: &Column) -> Result<Vec<E>> {
    let download = |part| team.queue_of(part).download::<E>(column.memory(part)?.as_slice());
    match column.bounds {
        Some(_) if size_of::<E>() > 0 => {
            team.in_order(column, team.own().map(download).collect(), 1)
        }
        Some(_) => team.agree(Ok(vec![E::zeroed(); column.len])),
        None => team.agree(download(team.own().start)),
    }
}

/// From and to a context or the queue of one device.
pub(crate) fn copy(from: &Stored, queue: &Queue, form: &Form) -> Result<Stored> {
    let teams = [&from.queue, queue].map(Team::of);
    let agree = |outcome| teams.iter().flatten().fold(outcome, |outcome, team| team.agree(outcome));
    let to = agree(Stored::allocate(queue, &from.shape, form))?;
    if let [Some(old), Some(new)] = &teams
        && old.has_the_members_of(new)
    {
        let source = Stored::of_columns(new, &from.shape, from.spread.clone());
        return assign::store(queue, &to.tree(form)?, &source.tree(form)?).map(|()| to);
    }
    let mut outcome = Ok(());
    for index in 0..from.columns.len() {
        let sources = match &teams[0] {
            Some(team) if team.is_linked() => holdings_of_all(team, &from.spread[index])?,
            _ => from.holdings(index),
        };
        for (first, queue, target) in to.holdings(index) {
            outcome = outcome.and_then(|()| {
                let target = target?;
                sources.iter().try_for_each(|(start, _, source)| {
                    copy_common(&queue, (*start, &source.clone()?), (first, &target))
                })
            });
        }
    }
    agree(outcome.map(|()| to))
}

/// The positions that both have. Each is given with its first.
fn copy_common(
    queue: &Queue,
    (start, source): (usize, &Untyped),
    (first, target): (usize, &Untyped),
) -> Local<()> {
    let [low, high] = [first.max(start), (first + target.len()).min(start + source.len())];
    if low < high {
        source
            .part(low - start..high - start)
            .copy_to(queue, &target.part(low - first..high - first))?;
    }
    Ok(())
}

fn holdings_of_all(team: &Team, column: &Column) -> Result<Vec<(usize, Queue, Local<Untyped>)>> {
    let (whole, part) = (team.replicate(column)?, team.own().start);
    Ok(vec![(0, team.queue_of(part).clone(), whole.memory(part))])
}

impl Team {
    /// Joins what the parts hold of a column, which is `units` for each element.
    fn in_order<E: Pod>(
        &self,
        column: &Column,
        own: Local<Vec<Vec<E>>>,
        units: usize,
    ) -> Result<Vec<E>> {
        self.all_gather_long(column.len * units, own, |mut parts| {
            let odd =
                (0..parts.len()).find(|&part| parts[part].len() != column.held(part).len() * units);
            match (odd, self.post()) {
                (Some(other), Some(post)) => Err(post.out_of_step(other)),
                _ if parts.len() == 1 => Ok(parts.remove(0)),
                _ => room::concat(&parts),
            }
        })
    }

    /// A column of which every part holds all. Any rank's failure is everyone's.
    pub fn replicate(&self, column: &Column) -> Result<Column> {
        let whole = Column::allocate(self, column.len, None, [column.size, column.align])?;
        if self.is_linked() && column.bounds.is_some() {
            let (team, column, part) = (self.clone(), column.clone(), self.own().start);
            let target = whole.memory(part);
            repeatable(move || {
                let queue = team.queue_of(part);
                let own =
                    column.memory(part).and_then(|it| queue.download::<u8>(it.bytes().as_slice()));
                let all = team.in_order(&column, own.map(|own| vec![own]), column.size)?;
                team.note(
                    &target.clone().and_then(|it| queue.write(it.bytes().as_slice_mut(), &all)),
                )
            })?;
            return Ok(whole);
        }
        for to in self.own() {
            for from in if column.bounds.is_some() { self.own() } else { to..to + 1 } {
                let target = whole.memory_at(to, column.held(from));
                self.copy(self.queue_of(to), column.memory(from), (to, target))?;
            }
        }
        Ok(whole)
    }
}
