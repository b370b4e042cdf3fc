//! Turns a spread tree into an ordinary one for each piece, by passing the pieces down to its leaves.

use std::rc::Rc;

use isokern_lang::recipe::Described;
use isokern_runtime::{Queue, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::interior::Rows;
use super::{Bounds, Exchange, Interiors, Line, Local, Piece, Pieces, Region, Team, routed};
use crate::function::elementwise::Complement;
use crate::plan::check_visits;
use crate::reduce::RUN;
use crate::tree::{Along, Kind, Tree};
use crate::{Expr, invalid, select};

/// One for each own piece.
pub(crate) type Locals = Rc<[Local<Tree>]>;

/// A function of whole arrays that knows what a piece of its result reads.
pub(crate) trait Operation: Send + Sync {
    fn operands(&self) -> SmallVec<[&Tree; 4]>;

    fn interiors(&self, of_operands: &mut Interiors) -> Rows;

    /// `this` is its own node.
    fn localise(
        &self,
        this: &Tree,
        localiser: &mut Localiser<'_>,
        pieces: &Pieces,
    ) -> Result<Locals>;
}

pub(crate) struct Localiser<'a> {
    pub team: &'a Team,
    pub exchange: Exchange<'a>,
    /// For each own piece, whether it must not run before the exchange is finished.
    pub waits: Vec<bool>,
    /// For each piece, whether an earlier one may have overwritten the memory that it reads.
    pub copies: Vec<bool>,
    /// By the addresses of a tree, its pieces and its guard, which it holds so that none is reused.
    known: FxHashMap<[usize; 3], (Locals, Tree, Pieces, Option<Tree>)>,
    interned: FxHashSet<Pieces>,
    /// The pieces of what has no axes.
    points: Pieces,
    /// Where the arm of a `select` that is being visited is chosen.
    guard: Option<Tree>,
}

impl<'a> Localiser<'a> {
    pub fn new(team: &'a Team, pieces: &Pieces, is_overwritten: bool) -> Self {
        let mut has_begun = vec![false; team.parts()];
        let copies = |piece: &Piece| std::mem::replace(&mut has_begun[piece.part], is_overwritten);
        Self {
            team,
            exchange: Exchange::new(team),
            waits: vec![false; pieces.own(team).count()],
            copies: pieces.iter().map(copies).collect(),
            known: FxHashMap::default(),
            interned: FxHashSet::default(),
            points: pieces.map(|_| Region::default()),
            guard: None,
        }
    }

    pub fn localise(&mut self, tree: &Tree, pieces: &Pieces) -> Result<Locals> {
        self.guarded(tree, pieces, None)
    }

    fn guarded(&mut self, tree: &Tree, pieces: &Pieces, guard: Option<&Tree>) -> Result<Locals> {
        let pieces = &if tree.shape.is_empty() { self.points.clone() } else { self.intern(pieces) };
        let guard = guard.filter(|guard| {
            tree.has_choices && (guard.shape.is_empty() || guard.shape == tree.shape)
        });
        let key = [tree.address(), pieces.as_ptr().addr(), guard.map_or(0, Tree::address)];
        if let Some((locals, ..)) = self.known.get(&key) {
            return Ok(locals.clone());
        }
        check_visits(self.known.len())?;
        let outer = std::mem::replace(&mut self.guard, guard.cloned());
        let locals = self.visit(tree, pieces)?;
        let guard = std::mem::replace(&mut self.guard, outer);
        self.known.insert(key, (locals.clone(), tree.clone(), pieces.clone(), guard));
        Ok(locals)
    }

    /// Views that reach the same elements by different ways then share them.
    fn intern(&mut self, pieces: &Pieces) -> Pieces {
        let known = self.interned.get(pieces).cloned();
        known.unwrap_or_else(|| {
            self.interned.insert(pieces.clone());
            pieces.clone()
        })
    }

    fn operand(&mut self, tree: &Tree, pieces: &Pieces) -> Result<Locals> {
        self.guarded(tree, pieces, self.guard.clone().as_ref())
    }

    /// Makes each own piece's tree from its place among them, its queue and its region.
    pub fn each(
        &self,
        pieces: &Pieces,
        make: impl Fn(usize, &Queue, &Region) -> Local<Tree>,
    ) -> Result<Locals> {
        let own = pieces.own(self.team).enumerate();
        Ok(own.map(|(at, piece)| make(at, self.team.queue_of(piece.part), &piece.region)).collect())
    }

    fn visit(&mut self, tree: &Tree, pieces: &Pieces) -> Result<Locals> {
        let node =
            |queue: &Queue, region: &Region, kind| Tree::branch(region.shape(), kind)?.on(queue);
        match &tree.kind {
            Kind::Scalar(..) | Kind::Fixed(_) | Kind::Given => {
                self.each(pieces, |_, _, _| Ok(tree.unqueued()))
            }
            Kind::Column(_, memory) => Err(invalid(format!(
                "an expression cannot mix a context's arrays with data of {} alone; copy that with `to_queue`",
                memory.device()
            ))),
            Kind::Position => self.each(pieces, |_, queue, region| {
                region.of(&Tree::position(tree.shape.clone(), Some(queue))?)
            }),
            Kind::Spread(ty, column) => {
                let mut locals = Vec::new();
                for (piece, &copies) in pieces.iter().zip(&self.copies) {
                    let awaited = self.exchange.awaited();
                    if let Some(local) =
                        self.exchange.fetch((*ty, column, &tree.shape), piece, copies)?
                    {
                        self.waits[locals.len()] |= self.exchange.awaited() > awaited;
                        locals.push(local);
                    }
                }
                Ok(locals.into())
            }
            Kind::Spanning(operation) => operation.localise(tree, self, pieces),
            Kind::Call(function, [state, argument], place) => {
                let (states, arguments) =
                    (self.operand(state, pieces)?, self.operand(argument, pieces)?);
                self.each(pieces, |at, queue, region| {
                    node(
                        queue,
                        region,
                        Kind::Call(*function, [states[at].clone()?, arguments[at].clone()?], place),
                    )
                })
            }
            Kind::Zip(ty, parts) => {
                let parts = parts
                    .iter()
                    .map(|part| self.operand(part, pieces))
                    .collect::<Result<Vec<_>>>()?;
                self.each(pieces, |at, queue, region| {
                    node(
                        queue,
                        region,
                        Kind::Zip(
                            *ty,
                            parts.iter().map(|it| it[at].clone()).collect::<Local<_>>()?,
                        ),
                    )
                })
            }
            Kind::Part(whole, index) => {
                let wholes = self.operand(whole, pieces)?;
                self.each(pieces, |at, queue, region| {
                    node(queue, region, Kind::Part(wholes[at].clone()?, *index))
                })
            }
            Kind::Select([condition, then, otherwise]) => {
                let holds = Expr::<bool>::new(Ok(condition.clone()));
                let conditions = self.operand(condition, pieces)?;
                let thens = self.arm(then, pieces, holds.clone())?;
                let others = self.arm(otherwise, pieces, holds.map(Complement))?;
                self.each(pieces, |at, queue, region| {
                    node(
                        queue,
                        region,
                        Kind::Select([
                            conditions[at].clone()?,
                            thens[at].clone()?,
                            others[at].clone()?,
                        ]),
                    )
                })
            }
            Kind::Slice(ty, source, fetch) => {
                let sources = self.whole(source, pieces)?;
                self.each(pieces, |at, queue, region| {
                    node(queue, region, Kind::Slice(*ty, sources[at].clone()?, fetch.clone()))
                })
            }
            Kind::Reindex(source, walks) => self.reindex(tree, source, walks, pieces),
            Kind::Reshape(source) => self.reshape(tree, source, pieces),
        }
    }

    fn arm(&mut self, arm: &Tree, pieces: &Pieces, is_chosen: Expr<bool>) -> Result<Locals> {
        let guard = match self.guard.clone() {
            _ if !arm.has_choices => return self.localise(arm, pieces),
            Some(outer) => select::<bool>(Expr::new(Ok(outer)), is_chosen, false),
            None => is_chosen,
        };
        self.guarded(arm, pieces, Some(&guard.tree()?))
    }

    /// A copy of all of a tree, which has arrived already, and which the pieces of a part share.
    fn whole(&mut self, tree: &Tree, pieces: &Pieces) -> Result<Locals> {
        let mut parts = Vec::from_iter(pieces.iter().map(|piece| piece.part));
        parts.sort_unstable();
        parts.dedup();
        let wholes: Pieces =
            parts.iter().map(|&part| Piece { part, region: Region::whole(&tree.shape) }).collect();
        let mut inner = Localiser::new(self.team, &wholes, false);
        inner.copies.fill(true);
        let locals = inner.localise(tree, &wholes)?;
        inner.exchange.finish()?;
        parts.retain(|&part| self.team.owns(part));
        Ok(pieces
            .own(self.team)
            .map(|piece| locals[parts.partition_point(|&it| it < piece.part)].clone())
            .collect())
    }

    fn reindex(
        &mut self,
        view: &Tree,
        source: &Tree,
        walks: &[Along],
        pieces: &Pieces,
    ) -> Result<Locals> {
        if let Some(ty) = source.element.filter(|_| is_across_parts(source, walks)) {
            let positions = Tree::position(source.shape.clone(), source.queue.as_ref())?;
            return self.gather(
                (ty, source),
                positions.reindex(view.shape.clone(), walks.to_vec()),
                pieces,
            );
        }
        let within = pieces.map(|region| {
            let line = |(walk, &len): (&Along, &usize)| match *walk {
                Along::Chosen(_) => (0..len).into(),
                Along::Line { start, step: 0, .. } => (start..start + 1).into(),
                Along::Line { start, step, axis } => {
                    let own = region.0[axis];
                    let lowest =
                        if step > 0 { own.start } else { own.hull().end.saturating_sub(1) };
                    let start = start.wrapping_add_signed(step as isize * lowest as isize);
                    let step =
                        if own.len > 1 { own.step * step.unsigned_abs() as usize } else { 1 };
                    Line { start, step, len: own.len }
                }
            };
            Region(walks.iter().zip(&source.shape).map(line).collect())
        });
        let sources = self.localise(source, &within)?;
        let chosen =
            walks.iter().map(|walk| walk.chosen().map(|it| self.operand(it, pieces)).transpose());
        let chosen = chosen.collect::<Result<Vec<_>>>()?;
        self.each(pieces, |at, queue, region| {
            let walk = |(walk, chosen): (&Along, &Option<Locals>)| match (walk, chosen) {
                (_, Some(indices)) => indices[at].clone().map(Along::Chosen),
                (&Along::Line { step: ..=-1, axis, .. }, _) => {
                    Ok(Along::Line { start: region.0[axis].len.saturating_sub(1), step: -1, axis })
                }
                (&Along::Line { step: 1.., axis, .. }, _) => Ok(Along::whole(axis)),
                _ => Ok(Along::fixed(0)),
            };
            let walks = walks.iter().zip(&chosen).map(walk).collect::<Local<_>>()?;
            sources[at].clone()?.reindex(region.shape(), walks)?.on(queue)
        })
    }

    fn reshape(&mut self, view: &Tree, source: &Tree, pieces: &Pieces) -> Result<Locals> {
        if view.len() == 0 {
            let sources = self.localise(source, &pieces.map(|_| Region::whole(&source.shape)))?;
            return self.each(pieces, |at, _, region| {
                region.of(&sources[at].clone()?.reshape(&view.shape)?)
            });
        }
        let outer = |region: &Region| Region::around(&view.shape, region.positions(&view.shape));
        let inner =
            |region: &Region| Region::around(&source.shape, outer(region).positions(&view.shape));
        if let Some(ty) = source.element.filter(|_| !is_free(source) && is_wasteful(pieces, outer))
        {
            return self.at_its_owners((ty, source), &view.shape, pieces);
        }
        let sources = self.localise(source, &pieces.map(inner))?;
        self.each(pieces, |at, _, region| {
            let (outer, first) = (outer(region), inner(region).positions(&source.shape).start);
            let wanted = outer.positions(&view.shape);
            let row = Region::slab(&[0], 0, wanted.start - first..wanted.end - first);
            region
                .within(&outer)
                .of(&row.of(&sources[at].clone()?.flatten()?)?.reshape(&outer.shape())?)
        })
    }

    fn gather(
        &mut self,
        source: (Described, &Tree),
        positions: Result<Tree>,
        pieces: &Pieces,
    ) -> Result<Locals> {
        let mut positions = Expr::new(positions);
        if let Some(guard) = self.guard.clone() {
            positions = select::<usize>(Expr::new(Ok(guard)), positions, routed::NOWHERE);
        }
        routed::gather(self.team, source, &positions.tree()?, pieces)
    }

    /// Pieces of a source in another shape, computed where its operands are. What no piece has is not
    /// computed, since it might fault.
    pub fn at_its_owners(
        &mut self,
        (ty, source): (Described, &Tree),
        shape: &[usize],
        pieces: &Pieces,
    ) -> Result<Locals> {
        if pieces.iter().map(|piece| piece.region.len()).sum::<usize>() != source.len() {
            return self.gather(
                (ty, source),
                Tree::position(shape.into(), source.queue.as_ref()),
                pieces,
            );
        }
        let stored = self.team.evaluate(ty, source, self.team.natural_bounds(source))?;
        self.localise(&stored.reshape(shape)?, pieces)
    }

    /// For pieces that an operation cannot give directly.
    pub fn by_way_of_memory(
        &mut self,
        ty: Described,
        tree: &Tree,
        bounds: Bounds,
        pieces: &Pieces,
    ) -> Result<Locals> {
        let stored = self.team.evaluate(ty, tree, bounds)?;
        self.localise(&stored, pieces)
    }
}

/// Whether any part can give any of its elements, with nothing to fetch.
fn is_free(tree: &Tree) -> bool {
    match &tree.kind {
        Kind::Reindex(source, _) | Kind::Reshape(source) => !tree.has_choices && is_free(source),
        kind => matches!(kind, Kind::Position | Kind::Scalar(..)),
    }
}

/// Whether a chosen index may lead to another part, of a source too large for each to have it all.
fn is_across_parts(source: &Tree, walks: &[Along]) -> bool {
    let axis = walks.iter().position(|walk| walk.chosen().is_some());
    axis.filter(|_| source.len() > RUN && !is_free(source))
        .is_some_and(|axis| axis == 0 || Interiors::default().of(source).is_none())
}

/// Whether some piece would have much more fetched for it than it reads.
pub(crate) fn is_wasteful(pieces: &Pieces, fetched: impl Fn(&Region) -> Region) -> bool {
    pieces.iter().any(|piece| fetched(&piece.region).len() / 2 > piece.region.len() + RUN)
}
