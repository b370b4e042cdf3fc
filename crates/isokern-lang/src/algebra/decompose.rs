//! Singular value and polar decompositions of 2x2 and 3x3 matrices.
//!
//! Jacobi rotations from the right make the columns orthogonal, and Givens rotations from the left
//! then make the matrix diagonal. Both sides are products of rotations, so they stay orthogonal
//! whatever the rank. There is a fixed number of steps, and no branch on the data.

use super::{Matrix, Vector};
use crate::{Float, func};

/// The matrix times a rotation in the plane of two axes.
#[func]
#[inline(always)]
fn rotate_columns<T: Float, const N: usize>(
    matrix: Matrix<T, N, N>,
    [p, q]: [usize; 2],
    [cos, sin]: [T; 2],
) -> Matrix<T, N, N> {
    Matrix::from_fn(|r, c| {
        let (left, right) = (matrix[[r, p]], matrix[[r, q]]);
        if c == p {
            cos * left + sin * right
        } else if c == q {
            cos * right - sin * left
        } else {
            matrix[[r, c]]
        }
    })
}

/// The cosine and sine of the direction of `(x, y)`, or no rotation for the origin.
#[func]
#[inline(always)]
fn direction<T: Float>(x: T, y: T) -> [T; 2] {
    // Scaling keeps the squares from underflowing.
    let largest = x.abs().max(y.abs());
    let (x, y) = (x / largest, y / largest);
    let length = (x * x + y * y).sqrt();
    if largest >= T::MIN_POSITIVE { [x / length, y / length] } else { [T::ONE, T::ZERO] }
}

/// The smallest rotation that makes two columns orthogonal.
#[func]
#[inline(always)]
fn orthogonalising<T: Float, const N: usize>(left: Vector<T, N>, right: Vector<T, N>) -> [T; 2] {
    let overlap = left.dot(right);
    let gap = left.length_squared() - right.length_squared();
    let [cos_twice, sin_twice] = direction(gap.abs(), (overlap + overlap) * T::ONE.copysign(gap));
    direction(T::ONE + cos_twice, sin_twice)
}

/// `pairs` has each pair of axes once, those of the first axis first.
#[func]
#[inline(always)]
fn decompose<T: Float, const N: usize, const PAIRS: usize>(
    matrix: Matrix<T, N, N>,
    pairs: [[usize; 2]; PAIRS],
    sweeps: u32,
) -> (Matrix<T, N, N>, Vector<T, N>, Matrix<T, N, N>) {
    let mut scale = T::MIN_POSITIVE;
    for r in 0..N {
        for c in 0..N {
            scale = scale.max(matrix[[r, c]].abs());
        }
    }
    let (mut rest, mut u, mut v) = (matrix / scale, Matrix::identity(), Matrix::identity());
    for _ in 0..sweeps {
        for [p, q] in pairs {
            let turn = orthogonalising(rest.column(p), rest.column(q));
            (rest, v) = (rotate_columns(rest, [p, q], turn), rotate_columns(v, [p, q], turn));
        }
    }
    // A quarter turn exchanges two columns, and unlike a swap is a rotation.
    for [p, q] in pairs {
        let is_shorter = rest.column(p).length_squared() < rest.column(q).length_squared();
        let turn = if is_shorter { [T::ZERO, T::ONE] } else { [T::ONE, T::ZERO] };
        (rest, v) = (rotate_columns(rest, [p, q], turn), rotate_columns(v, [p, q], turn));
    }
    let mut rest = rest.transpose();
    for [p, q] in pairs {
        let turn = direction(rest[[p, p]], rest[[p, q]]);
        (rest, u) = (rotate_columns(rest, [p, q], turn), rotate_columns(u, [p, q], turn));
    }
    (u, Vector::from_fn(|i| rest[[i, i]] * scale), v)
}

macro_rules! decompositions {
    ($($n:literal: $pairs:expr, $sweeps:expr;)*) => {$(
        #[func]
        impl<T: Float> Matrix<T, $n, $n> {
            /// Gives `(u, sigma, v)`, where the matrix is `u * diag(sigma) * v.transpose()`.
            ///
            /// `u` and `v` are rotations, as simulations want them, so the last of `sigma` has the
            /// determinant's sign. The others are not negative, and the sizes descend to within
            /// rounding. The product is within 16 epsilon of the largest entry.
            pub fn svd(self) -> (Self, Vector<T, $n>, Self) {
                decompose(self, $pairs, $sweeps)
            }

            /// Gives `(r, s)`, where the matrix is `r * s`, `r` is the nearest rotation and `s` is
            /// symmetric.
            pub fn polar(self) -> (Self, Self) {
                let (u, sigma, v) = self.svd();
                let s = Self::from_fn(|r, c| (v.row(r) * v.row(c)).dot(sigma));
                (u * v.transpose(), s)
            }
        }
    )*};
}

decompositions! {
    2: [[0, 1]], 2;
    3: [[0, 1], [0, 2], [1, 2]], const { if size_of::<T>() > 4 { 6 } else { 5 } };
}
