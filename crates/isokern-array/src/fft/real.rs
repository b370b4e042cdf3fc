//! Transforms of real numbers along one axis. An even length takes a complex transform of half as many.

use isokern_lang::Complex;
use isokern_runtime::library::Untyped;
use isokern_runtime::{Queue, Result};

use super::FftFloat;
use super::axis::{self, Data};
use super::cache::cached;
use super::plain_kernel::Ends;
use super::roots::root;
use crate::function::stateless;
use crate::{Expr, s, select, zip};

stateless! {
    /// Of a coefficient, its mirror and their root: parts the spectra of the even and the odd samples, and
    /// joins them again. With a sign of -1 it goes the other way.
    Untangle[T: FftFloat] |(z, mirror, root, sign): (Complex<T>, Complex<T>, Complex<T>, T)| -> Complex<T> {
        (z + mirror.conj()) + (z - mirror.conj()) * Complex::new(root.im, -root.re * sign)
    }

    /// The first and the middle coefficient of real numbers have no imaginary part.
    Mirror[T: FftFloat] |(z, index, len): (Complex<T>, usize, usize)| -> Complex<T> {
        let im = if 2 * index > len { -z.im } else { z.im };
        Complex::new(z.re, if (index == 0) | (2 * index == len) { T::ZERO } else { im })
    }
}

/// The roots of `len` up to its half, along the middle of three axes.
fn half_turn<T: FftFloat>(queue: &Queue, len: usize) -> Result<Expr<Complex<T>>> {
    let make = || {
        let roots = Vec::from_iter((0..=len / 2).map(|k| root::<T>(k, len)));
        Ok((Untyped::of(queue.upload(&roots)?), size_of_val(&roots[..])))
    };
    let roots = cached(queue.device(), [len, size_of::<T>(), 0], make)?;
    Ok(Expr::of_memory(queue, &roots).insert_axis(1))
}

/// The first `len / 2 + 1` coefficients along the middle axis, as an expression of what it has computed.
pub(super) fn forward<T: FftFloat>(
    queue: &Queue,
    source: &Expr<T>,
    [outer, len, inner]: [usize; 3],
    scale: T,
) -> Result<Expr<Complex<T>>> {
    let (source, half) = (source.reshape([outer, len, inner]), len / 2);
    let transformed = |input: Expr<Complex<T>>, len: usize, scale: T| -> Result<Expr<Complex<T>>> {
        let (work, shape) = (Data::allocate(queue, outer * len * inner)?, [outer, len, inner]);
        axis::transform(&input, &work, shape, Ends { sign: T::ONE, scale })?;
        Ok(work.elements().reshape(shape))
    };
    if len % 2 == 1 {
        return Ok(transformed(source.to_complex(T::ZERO), len, scale)?.slice(s![.., ..=half]));
    }
    let is_paired = inner == 1 && source.borrow_tree()?.memory().is_some();
    let pairs = match is_paired {
        true => source.flatten().reinterpret(),
        false => source.slice(s![.., ..;2]).to_complex(source.slice(s![.., 1..;2])),
    };
    let (spectrum, index) =
        (transformed(pairs, half, scale / (T::ONE + T::ONE))?, Expr::arange(queue, half + 1));
    let at = |index: Expr<usize>| spectrum.take(1, select(index.eq(half), 0usize, &index));
    let parts = (at(index.clone()), at(half - index), half_turn(queue, len)?, T::ONE);
    Ok(zip::<(Complex<T>, Complex<T>, Complex<T>, T)>(parts).map(Untangle))
}

/// The `len` numbers whose first coefficients are along the middle axis, likewise.
pub(super) fn inverse<T: FftFloat>(
    queue: &Queue,
    source: &Expr<Complex<T>>,
    [outer, len, inner]: [usize; 3],
    scale: T,
) -> Result<Expr<T>> {
    let half = len / 2;
    let source = source.reshape([outer, half + 1, inner]);
    let coefficient = |index: Expr<usize>| {
        let stored = source.take(1, index.minimum(len - &index));
        zip::<(Complex<T>, usize, usize)>((stored, index.insert_axis(1), len)).map(Mirror)
    };
    let points = if len % 2 == 1 { len } else { half };
    let index = Expr::arange(queue, points);
    let input = if len % 2 == 1 {
        coefficient(index)
    } else {
        let roots = half_turn(queue, len)?.slice(s![..half]);
        let parts = (coefficient(index.clone()), coefficient(half - index), roots, -T::ONE);
        zip::<(Complex<T>, Complex<T>, Complex<T>, T)>(parts).map(Untangle)
    };
    let work = Data::allocate(queue, outer * points * inner)?;
    axis::transform(&input, &work, [outer, points, inner], Ends { sign: -T::ONE, scale })?;
    let parts = work.elements().reinterpret::<T>().reshape([outer, points, inner, 2]);
    Ok(if len % 2 == 1 { parts.index_axis(3, 0) } else { parts.permuted_axes([0, 1, 3, 2]) })
}
