//! The product of a sparse matrix and vectors, as a part of an expression.

use std::sync::Arc;

use isokern_lang::recipe::{self, Described};
use isokern_lang::{Int, func, group_id, group_size, kernel, local_id, sub_group};
use isokern_runtime::library::Untyped;
use isokern_runtime::{Grid, Queue, Result};

use super::Scalar;
use super::layout::{Entries, HEAD, Layout};
use crate::plan::is_like_a_cpu;
use crate::tree::Tree;
use crate::{Array, Expr, invalid};

const LANES: usize = 32;
/// The entries whose loads an item of a GPU has in flight, in a chunk and in a row.
const CHUNK_BATCH: usize = 4;
const ROW_BATCH: usize = 2;

type Slices<'a, T, I> = (&'a [I], &'a [T]);
/// The vectors, side by side, and how many they are.
type Vectors<'a, T> = (&'a [T], usize);

/// The entry is the matrix's, so its column was checked when that was made.
#[func]
#[inline(always)]
unsafe fn product_at<T: Scalar, I: Int>(
    ((columns, values), (x, count)): (Slices<'_, T, I>, Vectors<'_, T>),
    vector: usize,
    at: usize,
) -> T {
    // SAFETY: the caller's promise.
    unsafe {
        *values.get_unchecked(at)
            * *x.get_unchecked(columns.get_unchecked(at).cast::<usize>() * count + vector)
    }
}

/// Adds the products of the entries from `start` to `end`, `step` apart, in their order.
#[func]
#[inline(always)]
unsafe fn add_entries<T: Scalar, I: Int>(
    mut sum: T,
    operands: (Slices<'_, T, I>, Vectors<'_, T>),
    vector: usize,
    (start, end, step): (usize, usize, usize),
    batch: usize,
) -> T {
    let mut next = start;
    while next < end {
        for k in 0..batch {
            // Loading the first again spares a branch, behind which the loads would wait for each other.
            let is_there = (k == 0) | (next + k * step < end);
            let at = if is_there { next + k * step } else { next };
            // SAFETY: the caller's entries are the matrix's.
            let product = unsafe { product_at::<T, I>(operands, vector, at) };
            sum = if is_there { sum + product } else { sum };
        }
        next += batch * step;
    }
    sum
}

/// Each row of the group is a sub-group, and sums one chunk for one vector.
#[kernel]
unsafe fn sum_chunks<T: Scalar, I: Int>(
    sums: &mut [T],
    starts: &[I],
    columns: &[I],
    values: &[T],
    x: &[T],
    count: usize,
) {
    let (lane, own) = (local_id().x, group_id().x * group_size().y + local_id().y);
    if own >= sums.len() {
        return;
    }
    let (chunk, vector) = if count == 1 { (own, 0) } else { (own / count, own % count) };
    let entries = (starts[chunk].cast::<usize>() + lane, starts[chunk + 1].cast::<usize>(), LANES);
    // SAFETY: these are the chunk's entries.
    let mut sum = unsafe {
        add_entries::<T, I>(
            T::default(),
            ((columns, values), (x, count)),
            vector,
            entries,
            CHUNK_BATCH,
        )
    };
    for level in 0..5 {
        sum = sum + sub_group().shuffle_xor(sum, 1 << level);
    }
    if lane == 0 {
        sums[own] = sum;
    }
}

/// The same sums in a processor's form: an item does what a sub-group would.
#[kernel(group = 1)]
unsafe fn sum_chunks_serially<T: Scalar, I: Int>(
    sums: &mut [T],
    starts: &[I],
    columns: &[I],
    values: &[T],
    x: &[T],
    count: usize,
) {
    let (own, mut lanes) = (group_id().x, [T::default(); LANES]);
    let (chunk, vector) = if count == 1 { (own, 0) } else { (own / count, own % count) };
    let start = starts[chunk].cast::<usize>();
    for at in start..starts[chunk + 1].cast::<usize>() {
        // SAFETY: it is one of the chunk's entries.
        let product = unsafe { product_at::<T, I>(((columns, values), (x, count)), vector, at) };
        lanes[(at - start) % LANES] = lanes[(at - start) % LANES] + product;
    }
    for level in 0..5 {
        for pair in 0..LANES >> (level + 1) {
            lanes[pair] = lanes[2 * pair] + lanes[2 * pair + 1];
        }
    }
    sums[own] = lanes[0];
}

/// With the number of rows, and the width.
type Ell<T, I> = (Slices<'static, T, I>, usize, usize);
/// With the starts of the rows, and the batch, which is 0 if there is no such part.
type Rest<T, I> = (Slices<'static, T, I>, &'static [I], usize);
/// The third is the sums of the chunks, and 1 if there are any.
type Parts<T, I> = (Ell<T, I>, Rest<T, I>, (&'static [T], usize), Vectors<'static, T>);

#[func]
#[inline(always)]
unsafe fn sum_row<T: Scalar, I: Int>(parts: Parts<T, I>, (row, vector): (usize, usize)) -> T {
    let (((columns, values), rows, width), (rest, starts, batch), (sums, has_chunks), (x, count)) =
        parts;
    let mut sum = T::default();
    // SAFETY: the row is the matrix's, and its layout is sound.
    unsafe {
        for k in 0..width {
            let column = *columns.get_unchecked(k * rows + row);
            let at = if column == I::MAX { 0 } else { column.cast::<usize>() };
            let product =
                *values.get_unchecked(k * rows + row) * *x.get_unchecked(at * count + vector);
            sum = if column == I::MAX { sum } else { sum + product };
        }
        if batch > 0 {
            let (start, end) = (
                starts.get_unchecked(row).cast::<usize>(),
                starts.get_unchecked(row + 1).cast::<usize>(),
            );
            let head_end = if has_chunks == 1 { end.min(start + HEAD - width) } else { end };
            sum = add_entries::<T, I>(sum, (rest, (x, count)), vector, (start, head_end, 1), batch);
            if head_end < end {
                let first = rest.0.get_unchecked(head_end).cast::<usize>();
                for chunk in first..first + (end - head_end) {
                    sum = sum + *sums.get_unchecked(chunk * count + vector);
                }
            }
        }
    }
    sum
}

/// How many vectors `x` holds, and the shape of their product with a matrix.
pub(super) fn product_shape(
    matrix @ [rows, columns]: [usize; 2],
    x: &[usize],
) -> Result<(usize, Vec<usize>)> {
    match *x {
        [len] if len == columns => Ok((1, vec![rows])),
        [len, count] if len == columns => Ok((count, vec![rows, count])),
        _ => Err(invalid(format!(
            "a matrix of the shape {matrix:?} multiplies the shape [{columns}] or [{columns}, _], not {x:?}"
        ))),
    }
}

impl<T: Scalar, I: Int> Entries<T, I> {
    fn slices(&self) -> Result<Tree> {
        let parts = vec![self.columns.tree()?.slice::<I>()?, self.values.tree()?.slice::<T>()?];
        Tree::zip(Described::of::<Slices<'static, T, I>>(), parts)
    }
}

impl<T: Scalar, I: Int> Layout<T, I> {
    fn chunk_sums(&self, queue: &Queue, x: &Tree, count: usize) -> Result<Untyped> {
        let mut sums = Array::<T>::allocate(queue, &[self.chunk_starts.len() - 1, count])?;
        if !sums.is_empty() {
            let (x, Entries { columns, values }) = (x.in_memory::<T>(queue)?, &self.chunks);
            let (launch, grid): (unsafe fn(_, _, _, _, _, _, _, _) -> _, _) =
                match is_like_a_cpu(queue) {
                    true => (sum_chunks_serially::launch::<T, I>, Grid::groups(sums.len(), 1)),
                    false => (
                        sum_chunks::launch::<T, I>,
                        Grid::groups(sums.len().div_ceil(4), [LANES, 4]),
                    ),
                };
            // SAFETY: the vectors have a row for each column of the matrix.
            unsafe {
                launch(
                    queue,
                    grid,
                    &mut sums,
                    &self.chunk_starts,
                    columns,
                    values,
                    x.as_slice(),
                    count,
                )
            }?;
        }
        sums.tree()?.in_memory::<T>(queue)
    }

    #[track_caller]
    pub fn product(self: &Arc<Self>, x: &Tree) -> Result<Tree> {
        let (rows, own) = (self.shape[0], self.starts.queue());
        let (count, shape) = product_shape(self.shape, &x.shape)?;
        let (places, layout) =
            (Expr::arange(x.queue.as_ref().unwrap_or(own), &shape), self.clone());
        let (vectors, vector) = match count {
            1 => (Tree::fixed(1), Tree::fixed(0)),
            _ => (Tree::scalar(&count), places.indices(1).tree()?),
        };
        let batch = match self.starts.is_empty() {
            true => 0,
            false if is_like_a_cpu(own) => 1,
            false => ROW_BATCH,
        };
        let sums =
            x.derived_slice::<T>(Arc::new(move |queue, x| layout.chunk_sums(queue, x, count)))?;
        let has_chunks = Tree::fixed(usize::from(!self.chunks.values.is_empty()));
        let parts = vec![
            Tree::zip(
                Described::of::<Ell<T, I>>(),
                vec![self.ell.slices()?, Tree::scalar(&rows), Tree::fixed(self.width)],
            )?,
            Tree::zip(
                Described::of::<Rest<T, I>>(),
                vec![self.rest.slices()?, self.starts.tree()?.slice::<I>()?, Tree::fixed(batch)],
            )?,
            Tree::zip(Described::of::<Vectors<'static, T>>(), vec![sums, has_chunks])?,
            Tree::zip(Described::of::<Vectors<'static, T>>(), vec![x.slice::<T>()?, vectors])?,
        ];
        let place =
            Tree::zip(Described::of::<(usize, usize)>(), vec![places.indices(0).tree()?, vector])?;
        let function = recipe::Function::of(sum_row::__kernel_version::<T, I>);
        place.call(function, Tree::zip(Described::of::<Parts<T, I>>(), parts)?)
    }
}
