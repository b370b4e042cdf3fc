//! Cutting an operation into pieces, and running them.

use std::ops::Range;
use std::rc::Rc;

use isokern_runtime::library::OneFault;
use isokern_runtime::{Queue, Result};

use super::{Bounds, Interiors, Local, Localiser, Region, Team};
use crate::tree::{Kind, Tree};

/// Some elements of a tree, and the part that wants them.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Piece {
    pub part: usize,
    pub region: Region,
}

/// Those of all the parts, so that each process also knows what the others want of it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Pieces(Rc<[Piece]>);

impl std::ops::Deref for Pieces {
    type Target = [Piece];

    fn deref(&self) -> &[Piece] {
        &self.0
    }
}

impl FromIterator<Piece> for Pieces {
    fn from_iter<I: IntoIterator<Item = Piece>>(pieces: I) -> Self {
        Self(pieces.into_iter().collect())
    }
}

impl Pieces {
    /// For each part that has any, its rows of the first axis.
    pub fn of_rows(shape: &[usize], rows: &Bounds) -> Self {
        let own = rows.ranges().enumerate().filter(|(_, rows)| !rows.is_empty());
        own.map(|(part, rows)| Piece { part, region: Region::slab(shape, 0, rows) }).collect()
    }

    /// The same parts, with other regions.
    pub fn map(&self, region: impl Fn(&Region) -> Region) -> Self {
        self.iter().map(|piece| Piece { part: piece.part, region: region(&piece.region) }).collect()
    }

    pub fn own<'a>(&'a self, team: &Team) -> impl Iterator<Item = &'a Piece> + use<'a> {
        let own = team.own();
        self.iter().filter(move |piece| own.contains(&piece.part))
    }

    /// Cuts off the rows for which `value` needs other parts, at multiples of `unit`, and puts them
    /// last. The others then need no copy, and are computed while those arrive.
    pub fn with_edges_last(&self, value: &Tree, unit: usize) -> Self {
        let Some(interiors) = Interiors::default().of(value) else { return self.clone() };
        let (mut inner, mut edges) = (Vec::new(), Vec::new());
        for Piece { part, region } in self.iter() {
            let (rows, interior) = (region.0[0].hull(), &interiors[*part]);
            let cut = |rows: Range<usize>| Piece {
                part: *part,
                region: region.clone().with(0, rows.into()),
            };
            let start = rows.start.max(interior.start.next_multiple_of(unit));
            let end = if rows.end <= interior.end { rows.end } else { interior.end / unit * unit };
            if start < end {
                inner.push(cut(start..end));
                edges.extend(
                    [rows.start..start, end..rows.end]
                        .into_iter()
                        .filter(|it| !it.is_empty())
                        .map(cut),
                );
            } else {
                edges.push(cut(rows));
            }
        }
        inner.into_iter().chain(edges).collect()
    }
}

impl Team {
    /// Calls `work` for each own piece, with that piece of the target and of each source. The lists
    /// have the same parts, and each piece of the target is within what its part holds.
    pub fn compute<const N: usize>(
        &self,
        target: Option<(&Tree, &Pieces)>,
        sources: [(&Tree, &Pieces); N],
        work: impl Fn(&Queue, &Piece, Option<&Tree>, [Tree; N]) -> Local<()>,
    ) -> Result<()> {
        let _once = OneFault::begin();
        let pieces = target.unwrap_or(sources[0]).1;
        let targets = target.map(|(tree, pieces)| self.locals(tree, pieces)).transpose()?;
        let is_overwritten =
            |source: &(&Tree, _)| target.is_some_and(|it| source.0.shares_a_column_with(it.0));
        let mut localiser = Localiser::new(self, pieces, sources.iter().any(is_overwritten));
        let sources = sources.iter().map(|(tree, pieces)| localiser.localise(tree, pieces));
        let sources = sources.collect::<Result<Vec<_>>>()?;
        localiser.exchange.start()?;
        let mut failure = Ok(());
        for (index, piece) in pieces.own(self).enumerate() {
            if localiser.waits[index] {
                localiser.exchange.finish()?;
            }
            let (queue, target) =
                (self.queue_of(piece.part), targets.as_ref().map(|it| it[index].clone()));
            let outcome = target.transpose().and_then(|target| {
                let own =
                    sources.iter().map(|source| source[index].clone()).collect::<Local<Vec<_>>>();
                own.and_then(|own| {
                    work(queue, piece, target.as_ref(), std::array::from_fn(|at| own[at].clone()))
                })
                .inspect_err(|why| {
                    // One that all parts are refused alike has changed nothing.
                    if self.is_linked() || index > 0 {
                        target.inspect(|target| spoil(queue, target, why));
                    }
                })
            });
            failure = failure.and(self.note(&outcome));
            if index == 0 {
                failure.clone()?;
            }
        }
        localiser.exchange.finish().and(failure)
    }

    /// Each own piece of a tree, ready to be read.
    pub fn locals(&self, tree: &Tree, pieces: &Pieces) -> Result<Vec<Local<Tree>>> {
        let mut localiser = Localiser::new(self, pieces, false);
        let locals = localiser.localise(tree, pieces)?;
        localiser.exchange.finish().map(|()| locals.to_vec())
    }
}

/// Marks a target that was not written, as a fault would have.
pub(super) fn spoil(queue: &Queue, target: &Tree, why: &isokern_runtime::Error) {
    match &target.kind {
        Kind::Column(_, memory) => memory.spoil(queue, why),
        Kind::Zip(_, parts) => parts.iter().for_each(|part| spoil(queue, part, why)),
        Kind::Reindex(source, _) | Kind::Reshape(source) => spoil(queue, source, why),
        _ => {}
    }
}
