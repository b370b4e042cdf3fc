//! Scans of spread arrays. The tiles and their carries are those of one device.

use isokern_lang::Storable;
use isokern_runtime::Result;

use super::{GROUP, Scan};
use crate::plan::Job;
use crate::spread::{Pieces, Region, Team};
use crate::tree::{Stored, Tree};
use crate::{Expr, Function, reduce, s};

impl<T: Storable, F: Function<(T, T), Output = T>> Scan<'_, T, F> {
    /// The results, in parts of whole tiles.
    pub(super) fn spread(&self, team: &Team) -> Result<Expr<T>> {
        let (tile, len, form) = (Self::PER_ITEM * GROUP, self.source.len(), T::__form());
        let natural = team.natural_bounds(&self.source);
        let carries = match self.tiles() {
            // None is read.
            1 => self.source.clone(),
            _ => {
                let source = reduce::spread_totals(team, (&self.source, &natural), tile, self.op)?;
                Scan { source, is_exclusive: false, ..*self }.spread(team)?.tree()?
            }
        };
        let bounds = natural.in_units(tile).map(|tiles| len.min(tiles * tile));
        let pieces = Pieces::of_rows(&[len], &bounds).with_edges_last(&self.source, tile);
        let carried = pieces.map(|region| {
            let own = region.0[0].hull();
            Region::slab(
                &carries.shape,
                0,
                (own.start / tile).saturating_sub(1)..own.end.div_ceil(tile),
            )
        });
        let results = Stored::spread(team, &[len], Some(bounds), &form)?.tree(&form)?;
        let sources = [(&self.source, &pieces), (&carries, &carried)];
        team.compute(
            Some((&results, &pieces)),
            sources,
            |queue, piece, target, [source, carries]| {
                let (mut carries, mut start) = (Expr::<T>::new(Ok(carries)), self.start);
                if piece.region.0[0].start > 0 {
                    (start, carries) = (Some(carries.get(0)?), carries.slice(s![1..]));
                }
                let given = Tree::given();
                Scan { queue, source, start, ..*self }
                    .finish(&carries.tree()?, vec![Job::store(target.expect("it has one"), &given)])
            },
        )?;
        Ok(Expr::new(Ok(results)))
    }
}
