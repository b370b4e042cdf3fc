//! Bluestein's algorithm: a transform of any length, as a convolution whose length has small factors.

use isokern_lang::Complex;
use isokern_runtime::Result;

use super::FftFloat;
use super::axis::{self, Data};
use super::plain_kernel::Ends;
use super::roots::{exact_root, rounded};
use crate::function::stateless;
use crate::host::fft::Transform;
use crate::host::stockham::Stockham;
use crate::{Array, ArrayViewMut, Expr, s, zip};

/// The length of the convolution.
pub(crate) fn padded_len(len: usize) -> usize {
    let at_least = |odd: usize| odd * (2 * len - 1).div_ceil(odd).next_power_of_two();
    at_least(1).min(at_least(3))
}

/// The factors of the input and the output, and the spectrum to multiply by in between.
pub(crate) fn chirp_and_filter<T: FftFloat>(len: usize, padded: usize) -> [Vec<Complex<T>>; 2] {
    let power = |at: usize| (at as u128 * at as u128 % (2 * len) as u128) as usize;
    let chirp = Vec::from_iter((0..len).map(|at| exact_root(power(at), 2 * len)));
    let mut filter = vec![Complex::ZERO; padded];
    for (at, factor) in chirp.iter().enumerate() {
        (filter[at], filter[(padded - at) % padded]) = (factor.conj(), factor.conj());
    }
    (Stockham::new(padded), false).in_place(&mut filter, &mut Vec::new());
    let filter = filter.into_iter().map(|z| rounded(z / padded as f64));
    [chirp.into_iter().map(rounded).collect(), filter.collect()]
}

stateless! {
    Modulate[T: FftFloat] |(z, factor, sign, scale): (Complex<T>, Complex<T>, T, T)| -> Complex<T> {
        z * Complex::new(factor.re, factor.im * sign) * scale
    }
}

/// For a length too long for one group. `table` is the chirp and the filter, and the shape has three axes.
pub(super) fn in_memory<T: FftFloat>(
    source: &Expr<Complex<T>>,
    target: &Data<T>,
    table: &Expr<Complex<T>>,
    Ends { sign, scale }: Ends<T>,
) -> Result<()> {
    let &[outer, len, inner] = source.shape()? else { unreachable!("the caller reshaped it") };
    let (queue, shape) = (target.queue(), [outer, padded_len(len), inner]);
    let (chirp, filter) =
        (table.slice(s![..len]).insert_axis(1), table.slice(s![len..]).insert_axis(1));
    let modulated = |z: &Expr<Complex<T>>, by: &Expr<Complex<T>>, scale: T| {
        zip::<(Complex<T>, Complex<T>, T, T)>((z, by, sign, scale)).map(Modulate)
    };
    let mut padded = Array::<Complex<T>>::zeros(queue, shape)?;
    padded.slice_mut(s![.., ..len]).assign(modulated(source, &chirp, T::ONE))?;
    let work = Data::of(&padded.view()).expect("a new array is contiguous and aligned");
    let unscaled = |sign| Ends { sign, scale: T::ONE };
    axis::transform(&padded.view(), &work, shape, unscaled(T::ONE))?;
    axis::transform(&modulated(&padded.view(), &filter, T::ONE), &work, shape, unscaled(-T::ONE))?;
    let result = modulated(&padded.slice(s![.., ..len]), &chirp, scale);
    ArrayViewMut::new(target.elements().reshape([outer, len, inner])).assign(result)
}
