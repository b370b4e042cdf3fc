//! Stencils of spread arrays. A piece reads its own rows and those within reach of them.

use std::ops::Range;
use std::sync::Arc;

use isokern_lang::Element;
use isokern_runtime::Result;
use smallvec::SmallVec;

use super::{Held, Stencil, WRAP};
use crate::spread::{
    Interiors, Localiser, Locals, Operation, Piece, Pieces, Region, Rows, is_wasteful,
};
use crate::tree::Tree;
use crate::{Array, Expr};

impl<T: Element, const D: usize> Stencil<T, D> {
    /// How many rows before and after its own an element may read.
    fn halo(&self) -> usize {
        if self.source.shape.len() == D { self.reach.min(self.source.shape[0]) } else { 0 }
    }

    fn wraps(&self) -> bool {
        self.border == WRAP
    }

    /// The rows that these read. If that goes round the end, the second range follows the first.
    fn rows_for(&self, own: Range<usize>) -> [Range<usize>; 2] {
        let (len, halo) = (self.source.shape[0], self.halo());
        match (own.start.checked_sub(halo), own.end + halo) {
            (start, end) if !self.wraps() => [start.unwrap_or(0)..end.min(len), 0..0],
            _ if own.len() + 2 * halo >= len => [0..len, 0..0],
            (None, end) => [len + own.start - halo..len, 0..end],
            (Some(start), end) => [start..end.min(len), 0..end.saturating_sub(len)],
        }
    }
}

impl<T: Element, const D: usize> Operation for Stencil<T, D> {
    fn operands(&self) -> SmallVec<[&Tree; 4]> {
        [&self.source, &self.state].into_iter().collect()
    }

    fn interiors(&self, of_operands: &mut Interiors) -> Rows {
        let (len, halo) = (self.source.shape[0], self.halo());
        let margin = |is_at_the_end: bool| if is_at_the_end && !self.wraps() { 0 } else { halo };
        let shrunk = |rows: &Range<usize>| {
            rows.start + margin(rows.start == 0)..rows.end.saturating_sub(margin(rows.end >= len))
        };
        Some(of_operands.of(&self.source)?.iter().map(shrunk).collect())
    }

    fn localise(
        &self,
        this: &Tree,
        localiser: &mut Localiser<'_>,
        pieces: &Pieces,
    ) -> Result<Locals> {
        let shape = &this.shape;
        let slab = |rows| Region::slab(shape, 0, rows);
        if let Some(ty) =
            this.element.filter(|_| is_wasteful(pieces, |region| slab(region.0[0].hull())))
        {
            return localiser.at_its_owners((ty, this), shape, pieces);
        }
        let [firsts, seconds] = [0, 1].map(|which| {
            pieces.map(|region| slab(self.rows_for(region.0[0].hull())[which].clone()))
        });
        let states = localiser.localise(&self.state, pieces)?;
        let held = localiser.localise(&self.source, &firsts)?;
        // A piece with nothing there is given a row that it has anyway.
        let padded =
            pieces.iter().zip(&*seconds).map(|(piece, second)| match second.region.len() {
                0 => Piece {
                    part: piece.part,
                    region: slab(piece.region.0[0].start..piece.region.0[0].start + 1),
                },
                _ => second.clone(),
            });
        let goes_round = seconds.iter().any(|piece| piece.region.len() > 0);
        let beyond = if goes_round {
            localiser.localise(&self.source, &padded.collect())?
        } else {
            held.clone()
        };
        localiser.each(pieces, |at, queue, region| {
            let own = region.0[0].hull();
            let [first, second] = self.rows_for(own.clone());
            let (mut elements, len) =
                (held[at].clone()?.on(queue)?.slice::<T>()?, first.len() + second.len());
            if !second.is_empty() {
                let (before, after) = (held[at].clone()?, beyond[at].clone()?);
                elements = before.derived_slice::<T>(Arc::new(move |queue, before| {
                    let parts = [before, &after].map(|part| Expr::<T>::new(part.on(queue)));
                    Array::concatenate(0, &parts)?.tree()?.in_memory::<T>(queue)
                }))?;
            }
            let skipped = (own.start + shape[0] - first.start) % shape[0];
            let held_shape = [&[len], &shape[1..]].concat();
            let windows = self.apply(Held {
                elements,
                positions: Region::slab(&held_shape, 0, skipped..skipped + own.len())
                    .of(&Tree::position(held_shape[..].into(), Some(queue))?)?,
                rows: slab(own.clone()),
                is_unwound: self.wraps() && shape.len() == D && len < shape[0],
                state: states[at].clone()?,
            })?;
            region.within(&slab(own)).of(&windows)
        })
    }
}
