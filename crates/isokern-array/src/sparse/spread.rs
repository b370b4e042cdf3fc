//! A matrix whose rows are spread over devices.
//!
//! A part keeps its rows in three blocks. The middle one has only columns whose elements of a vector
//! the part holds. The others index a short vector that is made for each product, of what they read.

use std::ops::Range;
use std::sync::Arc;

use isokern_lang::Int;
use isokern_lang::recipe::Described;
use isokern_runtime::library::Untyped;
use isokern_runtime::{Queue, Result};
use smallvec::SmallVec;

use super::Scalar;
use super::csr::Csr;
use super::layout::Layout;
use super::product::product_shape;
use crate::spread::{
    Bounds, Interiors, Local, Localiser, Locals, Operation, Pieces, Region, Rows, Team,
};
use crate::tree::Tree;
use crate::{Array, Expr, assign, room};

const INTERIOR: usize = 1;

pub(super) struct Spread<T, I> {
    pub team: Team,
    pub shape: [usize; 2],
    pub stored: usize,
    pub rows: Bounds,
    columns: Bounds,
    /// The rows of every part's blocks.
    blocks: Vec<[Range<usize>; 3]>,
    own: Vec<Share<T, I>>,
}

struct Share<T, I> {
    blocks: [Arc<Layout<T, I>>; 3],
    /// The columns of the outer blocks, rising, and which of those each part holds.
    read: Vec<usize>,
    read_from: Bounds,
    /// For each part that reads any of this one's elements, their places here.
    read_by: Vec<(usize, Array<usize>)>,
}

/// The longest run of rows that have only these columns.
fn interior<T: Scalar, I: Int>(csr: &Csr<T, I>, own: &Range<usize>) -> Range<usize> {
    let (mut longest, mut start) = (0..0, 0);
    for row in 0..csr.shape[0] {
        if !csr.columns[csr.row(row)].iter().all(|it| own.contains(&it.cast())) {
            start = row + 1;
        } else if row + 1 - start > longest.len() {
            longest = start..row + 1;
        }
    }
    longest
}

impl<T: Scalar, I: Int> Share<T, I> {
    /// Also gives the rows of the middle block.
    fn upload(
        queue: &Queue,
        csr: &Csr<T, I>,
        columns: &Bounds,
        part: usize,
    ) -> Local<(Self, Range<usize>)> {
        let (own, inner) = (columns.range(part), interior(csr, &columns.range(part)));
        let outer = [0..inner.start, inner.end..csr.shape[0]];
        let mut read = room::collect(
            outer
                .iter()
                .flat_map(|rows| &csr.columns[csr.entries(rows)])
                .map(|it| it.cast::<usize>()),
        )?;
        read.sort_unstable();
        read.dedup();
        let upload = |rows: &Range<usize>, width, place: &dyn Fn(usize) -> usize| {
            Layout::upload(queue, &csr.block(rows, width, place)?).map(Arc::new)
        };
        let compact =
            |rows| upload(rows, read.len(), &|column| read.partition_point(|&it| it < column));
        let blocks = [
            compact(&outer[0])?,
            upload(&inner, own.len(), &|column| column - own.start)?,
            compact(&outer[1])?,
        ];
        let read_from = columns.map(|bound| read.partition_point(|&it| it < bound));
        Ok((Self { blocks, read, read_from, read_by: Vec::new() }, inner))
    }
}

impl<T: Scalar, I: Int> Spread<T, I> {
    /// `own` has each own part's rows. Any rank's failure is everyone's.
    pub fn upload(team: Team, shape: [usize; 2], own: Local<Vec<Csr<T, I>>>) -> Result<Self> {
        let own = team.agree_on("shape", &shape, own)?;
        let [rows, columns] = shape.map(|len| team.bounds(&[len]));
        let shares = team.own().zip(&own).map(|(part, csr)| {
            let (share, inner) = Share::upload(team.queue_of(part), csr, &columns, part)?;
            Ok((share, vec![inner.start, inner.end, csr.values.len()]))
        });
        let shares = shares.collect::<Local<(Vec<_>, Vec<_>)>>();
        let facts =
            team.all_gather(shares.as_ref().map(|it| it.1.clone()).map_err(Clone::clone))?;
        let mut own = shares?.0;

        let asked = own.iter().map(|share| {
            let places = |(read, held): (Range<usize>, Range<usize>)| {
                room::collect(share.read[read].iter().map(|it| it - held.start))
            };
            share.read_from.ranges().zip(columns.ranges()).map(places).collect()
        });
        let wanted = team.all_to_all(asked.collect())?;
        team.agree(team.own().zip(&mut own).zip(wanted).try_for_each(
            |((part, share), wanted)| {
                for (reader, places) in
                    wanted.into_iter().enumerate().filter(|(_, it)| !it.is_empty())
                {
                    share.read_by.push((reader, Array::from_vec(team.queue_of(part), places)?));
                }
                Ok(())
            },
        ))?;
        let blocks = rows.ranges().zip(&facts).map(|(rows, facts)| {
            let [start, end] = [facts[0], facts[1]].map(|row| rows.start + row);
            [rows.start..start, start..end, end..rows.end]
        });
        let (blocks, stored) = (blocks.collect(), facts.iter().map(|it| it[2]).sum());
        Ok(Self { team, shape, stored, rows, columns, blocks, own })
    }

    /// Each own part's rows.
    pub fn download(&self) -> Local<Vec<Csr<T, I>>> {
        let download = |(part, share): (usize, &Share<T, I>)| {
            let mut rows = Csr::empty(self.shape[1]);
            for (index, block) in share.blocks.iter().enumerate() {
                let first = self.columns.range(part).start;
                rows.append(&block.download()?, |at| {
                    if index == INTERIOR { first + at } else { share.read[at] }
                })?;
            }
            Ok(rows)
        };
        self.team.own().zip(&self.own).map(download).collect()
    }

    /// The block with the most entries, of the first own part.
    pub fn largest_block(&self) -> &Layout<T, I> {
        self.own[0].blocks.iter().max_by_key(|block| block.stored).expect("there are three")
    }

    pub fn product(self: &Arc<Self>, x: &Tree) -> Result<Tree> {
        let (_, shape) = product_shape(self.shape, &x.shape)?;
        let product = Product { matrix: self.clone(), x: x.on(&self.team.queue)? };
        Tree::spanning::<T>(shape.into(), product)
    }

    /// Starts to fill each own part's short vectors. `held` is what it holds of the long ones.
    fn exchange(
        &self,
        localiser: &mut Localiser<'_>,
        held: &[Local<Tree>],
        count: usize,
    ) -> Result<Vec<Local<Untyped>>> {
        let (team, first) = (&self.team, self.team.own().start);
        let allocate = |part, rows: usize| {
            Untyped::allocate(team.queue_of(part), rows * count, size_of::<T>(), align_of::<T>())
        };
        let short = Vec::from_iter(
            team.own().zip(&self.own).map(|(part, share)| allocate(part, share.read.len())),
        );
        let target = |from: usize, to: usize| {
            let rows = self.own[to - first].read_from.range(from);
            Ok(short[to - first].clone()?.part(rows.start * count..rows.end * count))
        };
        for (from, share) in team.own().zip(&self.own) {
            for (to, places) in &share.read_by {
                let pack = |memory: Local<Untyped>| {
                    let (memory, taken) =
                        (memory?, Expr::<T>::new(held[from - first].clone()).take(0, places));
                    let packed =
                        Expr::<T>::of_memory(team.queue_of(from), &memory).reshape(taken.shape()?);
                    assign::store(team.queue_of(from), packed.borrow_tree()?, taken.borrow_tree()?)
                        .map(|()| memory)
                };
                localiser.exchange.carry(
                    [from, *to],
                    || pack(allocate(from, places.len())),
                    || target(from, *to),
                )?;
            }
        }
        if team.is_linked() {
            let senders = self.own[0]
                .read_from
                .ranges()
                .enumerate()
                .filter(|(from, rows)| *from != first && !rows.is_empty());
            for (from, _) in senders {
                localiser.exchange.carry(
                    [from, first],
                    || unreachable!("it is another rank's"),
                    || target(from, first),
                )?;
            }
        }
        Ok(short)
    }
}

struct Product<T, I> {
    matrix: Arc<Spread<T, I>>,
    x: Tree,
}

impl<T: Scalar, I: Int> Operation for Product<T, I> {
    fn operands(&self) -> SmallVec<[&Tree; 4]> {
        [&self.x].into_iter().collect()
    }

    fn interiors(&self, _: &mut Interiors) -> Rows {
        Some(self.matrix.blocks.iter().map(|blocks| blocks[INTERIOR].clone()).collect())
    }

    fn localise(
        &self,
        this: &Tree,
        localiser: &mut Localiser<'_>,
        pieces: &Pieces,
    ) -> Result<Locals> {
        let (matrix, team, rest) = (&self.matrix, &self.matrix.team, &this.shape[1..]);
        let count: usize = rest.iter().product();
        let block_of = |part: usize, region: &Region| {
            let rows = region.0[0].hull();
            matrix.blocks[part].iter().position(|it| it.start <= rows.start && rows.end <= it.end)
        };
        let Some(blocks) =
            pieces.iter().map(|it| block_of(it.part, &it.region)).collect::<Option<Vec<_>>>()
        else {
            return localiser.by_way_of_memory(
                Described::of::<T>(),
                this,
                matrix.rows.scaled(count),
                pieces,
            );
        };
        let vectors = |rows: usize| [&[rows], rest].concat();
        let is_overwritten = localiser.copies.contains(&true);
        let held =
            team.own().zip(team.own_rows(&self.x, &matrix.columns)?).map(
                |(part, rows)| match rows {
                    Some(Ok(rows)) if rows.memory().is_some() && !is_overwritten => Ok(rows),
                    Some(rows) => Expr::<T>::new(rows).eval()?.tree(),
                    None => Array::<T>::allocate(team.queue_of(part), &vectors(0))?.tree(),
                },
            );
        let (held, awaited) = (Vec::from_iter(held), localiser.exchange.awaited());
        let mut short = Vec::new();
        if blocks.iter().any(|&block| block != INTERIOR) {
            short = matrix.exchange(localiser, &held, count)?;
        }
        let own = pieces.iter().zip(blocks).filter(|(piece, _)| team.owns(piece.part));
        let products = own.enumerate().map(|(at, (piece, block))| {
            let index = piece.part - team.own().start;
            let share = &matrix.own[index];
            localiser.waits[at] |= block != INTERIOR && localiser.exchange.awaited() > awaited;
            let x = match block {
                INTERIOR => held[index].clone()?,
                _ => Expr::<T>::of_memory(team.queue_of(piece.part), &short[index].clone()?)
                    .reshape(vectors(share.read.len()))
                    .tree()?,
            };
            let rows = Region::slab(&this.shape, 0, matrix.blocks[piece.part][block].clone());
            piece.region.within(&rows).of(&share.blocks[block].product(&x)?)
        });
        Ok(products.collect())
    }
}
