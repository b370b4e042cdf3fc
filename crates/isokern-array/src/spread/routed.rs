//! Gathers and scatters whose positions may be in any part. The host sorts them by their owners.

use isokern_lang::recipe::{self, Described};
use isokern_runtime::library::Untyped;
use isokern_runtime::{Queue, Result};

use super::pieces::spoil;
use super::{Column, Exchange, Lists, Local, Locals, Pieces, Team};
use crate::plan::Job;
use crate::room::{self, Room};
use crate::tree::Tree;
use crate::{Array, Expr, assign};

/// The position of an element that is not wanted.
pub(super) const NOWHERE: usize = usize::MAX;

fn row(queue: &Queue, ty: Described, memory: Untyped) -> Tree {
    Tree::column([memory.len()][..].into(), Some(queue), ty, memory)
}

/// The elements of one axis at positions that are within it.
fn at(queue: &Queue, elements: &Tree, positions: &[usize]) -> Local<Tree> {
    // A list from a rank that is out of step could hold anything.
    let positions = Array::from_slice(queue, positions)?;
    Expr::<()>::new(Ok(elements.clone())).take(0, &positions).tree()
}

fn packed(queue: &Queue, ty: Described, elements: &Tree, positions: &[usize]) -> Local<Untyped> {
    let [size, align] = ty.layout();
    let packed = Untyped::allocate(queue, positions.len(), size, align)?;
    assign::store(queue, &row(queue, ty, packed.clone()), &at(queue, elements, positions)?)?;
    Ok(packed)
}

/// Each own piece's positions, on the host. One that is out of range is an error on every rank.
pub(super) fn download(team: &Team, positions: &Tree, pieces: &Pieces) -> Result<Vec<Vec<usize>>> {
    let locals = team.locals(positions, pieces)?.into_iter();
    let lists = Vec::from_iter(locals.map(|local| Expr::new(local).to_vec()));
    team.agree(lists.into_iter().collect())
}

/// Moves a list of elements for each pair of parts that has one. Gives each own part those for it, one
/// sender after another. `sent` and `received` have the lists' lengths.
fn deliver(
    team: &Team,
    ty: Described,
    [sent, received]: [&Lists<usize>; 2],
    source: impl Fn(usize, &[usize]) -> Local<Untyped>,
) -> Result<Vec<Local<Untyped>>> {
    let ([size, align], mut exchange, first) = (ty.layout(), Exchange::new(team), team.own().start);
    let allocate = |(part, lists): (usize, &Vec<Vec<usize>>)| {
        Untyped::allocate(team.queue_of(part), lists.iter().map(Vec::len).sum(), size, align)
    };
    let targets = Vec::from_iter(team.own().zip(received).map(allocate));
    for to in 0..team.parts() {
        let mut end = 0;
        for from in if team.owns(to) { 0..team.parts() } else { team.own() } {
            let len =
                if team.owns(to) { &received[to - first][from] } else { &sent[from - first][to] }
                    .len();
            end += len;
            if len > 0 {
                let target = || Ok(targets[to - first].clone()?.part(end - len..end));
                exchange.carry([from, to], || source(from, &sent[from - first][to]), target)?;
            }
        }
    }
    exchange.finish().map(|()| targets)
}

/// The source's element at each of the row-major positions, for each own piece of those.
pub(super) fn gather(
    team: &Team,
    (ty, source): (Described, &Tree),
    positions: &Tree,
    pieces: &Pieces,
) -> Result<Locals> {
    let (bounds, first, flat) = (team.natural_bounds(source), team.own().start, source.flatten()?);
    let (mut lists, mut asked) = (download(team, positions, pieces)?, team.empty_lists());
    // Each position gives way to its place among what the piece's part asks of its owner, and that owner.
    let sorted = pieces.own(team).zip(&mut lists).try_for_each(|(piece, list)| {
        list.iter_mut().filter(|it| **it != NOWHERE).try_for_each(|position| {
            let owner = bounds.owner(*position);
            let (list, within) =
                (&mut asked[piece.part - first][owner], *position - bounds.range(owner).start);
            *position = list.len() * team.parts() + owner;
            list.try_push(within)
        })
    });
    let copy = |lists: &Vec<Vec<usize>>| lists.iter().map(|list| room::copy(list)).collect();
    let wanted = team.all_to_all(sorted.and_then(|()| asked.iter().map(copy).collect()))?;
    let held = team.own_rows(&flat, &bounds)?;
    let arrived = deliver(team, ty, [&wanted, &asked], |owner, list| {
        let elements = held[owner - first]
            .clone()
            .ok_or_else(|| crate::invalid("the ranks are out of step".into()))?;
        packed(team.queue_of(owner), ty, &elements?, list)
    })?;
    let locals = pieces.own(team).zip(lists).map(|(piece, mut places)| {
        let (queue, own) = (team.queue_of(piece.part), piece.part - first);
        let starts = super::Bounds::of_lengths(asked[own].iter().map(Vec::len));
        let mut memory = arrived[own].clone()?;
        if memory.is_empty() {
            memory = Untyped::allocate(queue, 1, memory.size(), ty.layout()[1])?;
            memory.fill(queue, &[0])?;
        }
        for place in &mut places {
            let (at, owner) = (*place / team.parts(), *place % team.parts());
            *place = if *place == NOWHERE { 0 } else { starts.range(owner).start + at };
        }
        at(queue, &row(queue, ty, memory), &places)?.reshape(&piece.region.shape())
    });
    Ok(locals.collect())
}

/// Stores the values, which have one axis, at each own piece's positions of the target.
pub(super) fn scatter(
    team: &Team,
    (ty, target): (Described, &Column),
    (pieces, positions): (&Pieces, Vec<Vec<usize>>),
    values: &Column,
    through: Option<recipe::Function>,
) -> Result<()> {
    let first = team.own().start;
    let (mut places, mut taken) = (team.empty_lists(), team.empty_lists());
    let sorted = pieces.own(team).zip(positions).try_for_each(|(piece, positions)| {
        for (index, position) in positions.into_iter().enumerate() {
            let owner = target.bounds.as_ref().map(|bounds| bounds.owner(position));
            for owner in owner.map_or(0..team.parts(), |owner| owner..owner + 1) {
                places[piece.part - first][owner].try_push(position - target.held(owner).start)?;
                taken[piece.part - first][owner].try_push(index)?;
            }
        }
        Ok(())
    });
    let places = team.all_to_all(sorted.map(|()| places))?;
    let arrived = deliver(team, ty, [&taken, &places], |part, list| {
        let queue = team.queue_of(part);
        packed(queue, ty, &row(queue, ty, values.memory(part)?), list)
    })?;
    for ((part, places), values) in team.own().zip(places).zip(arrived) {
        let queue = team.queue_of(part);
        let outcome = target.memory(part).and_then(|memory| {
            let held = row(queue, ty, memory);
            let store = || {
                let (target, values) =
                    (at(queue, &held, &room::concat(&places)?)?, row(queue, ty, values?));
                assign::launch(queue, Job { through, ..Job::store(&target, &values) })
            };
            store().inspect_err(|why| spoil(queue, &held, why))
        });
        team.note(&outcome)?;
    }
    Ok(())
}
