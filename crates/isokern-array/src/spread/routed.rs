//! Gathers and scatters whose positions may be in any part. The host sorts them by their owners.

use isokern_lang::recipe::{self, Described};
use isokern_runtime::library::Untyped;
use isokern_runtime::{Queue, Result};

use super::pieces::spoil;
use super::{Column, Exchange, Local, Locals, Pieces, Team};
use crate::plan::Job;
use crate::tree::Tree;
use crate::{Array, Expr, assign};

/// The position of an element that is not wanted.
pub(super) const NOWHERE: usize = usize::MAX;

/// For each own part, a list for every part.
type Lists = Vec<Vec<Vec<usize>>>;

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
    [sent, received]: [&Lists; 2],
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
    let lists = download(team, positions, pieces)?;
    let mut asked: Lists = vec![vec![Vec::new(); team.parts()]; team.own().len()];
    // The owner of each element, and its place among what the piece's part asks of that.
    let places = Vec::from_iter(pieces.own(team).zip(lists).map(|(piece, list)| {
        let place = |position: usize| {
            let owner = (position != NOWHERE).then(|| bounds.owner(position))?;
            let list = &mut asked[piece.part - first][owner];
            list.push(position - bounds.range(owner).start);
            Some((owner, list.len() - 1))
        };
        Vec::from_iter(list.into_iter().map(place))
    }));
    let wanted = team.all_to_all(asked.clone())?;
    let held = team.own_rows(&flat, &bounds)?;
    let arrived = deliver(team, ty, [&wanted, &asked], |owner, list| {
        let elements = held[owner - first]
            .clone()
            .ok_or_else(|| crate::invalid("the ranks are out of step".into()))?;
        packed(team.queue_of(owner), ty, &elements?, list)
    })?;
    let locals = pieces.own(team).zip(places).map(|(piece, places)| {
        let (queue, own) = (team.queue_of(piece.part), piece.part - first);
        let starts = super::Bounds::of_lengths(asked[own].iter().map(Vec::len));
        let mut memory = arrived[own].clone()?;
        if memory.is_empty() {
            memory = Untyped::allocate(queue, 1, memory.size(), ty.layout()[1])?;
            memory.fill(queue, &[0])?;
        }
        let place =
            |it: Option<(usize, usize)>| it.map_or(0, |(owner, at)| starts.range(owner).start + at);
        at(queue, &row(queue, ty, memory), &Vec::from_iter(places.into_iter().map(place)))?
            .reshape(&piece.region.shape())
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
    let mut places: Lists = vec![vec![Vec::new(); team.parts()]; team.own().len()];
    let mut taken = places.clone();
    for (piece, positions) in pieces.own(team).zip(&positions) {
        for (index, &position) in positions.iter().enumerate() {
            let owner = target.bounds.as_ref().map(|bounds| bounds.owner(position));
            for owner in owner.map_or(0..team.parts(), |owner| owner..owner + 1) {
                places[piece.part - first][owner].push(position - target.held(owner).start);
                taken[piece.part - first][owner].push(index);
            }
        }
    }
    let places = team.all_to_all(places)?;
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
                    (at(queue, &held, &places.concat())?, row(queue, ty, values?));
                assign::launch(queue, Job { through, ..Job::store(&target, &values) })
            };
            store().inspect_err(|why| spoil(queue, &held, why))
        });
        team.note(&outcome)?;
    }
    Ok(())
}
