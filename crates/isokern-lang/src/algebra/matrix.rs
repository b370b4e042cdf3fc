//! Small matrices.

use std::array;
use std::ops::{Add, Div, Index, IndexMut, Mul, Neg, Sub};

use super::Vector;
use crate::{Element, Float, Number, f16, func};

/// `R` rows of `C` numbers, laid out as `[[T; C]; R]`, for the host, kernels and buffers.
///
/// It is indexed as `[row, column]`. `*` is the matrix product with a matrix or a [`Vector`], and
/// scales with a number.
///
/// ```
/// # use isokern::prelude::*;
/// let m = Matrix::new([[2.0f32, 1.0], [0.0, 4.0]]);
/// assert_eq!(m * vec2(1.0, 1.0), vec2(3.0, 4.0));
/// assert_eq!((m[[0, 1]], m.trace(), m.determinant()), (1.0, 6.0, 8.0));
/// assert_eq!(m.row(0), m.transpose().column(0));
/// assert_eq!(m * m.inverse() - Matrix::identity(), Matrix::ZERO);
/// assert_eq!(m.map(|entry| entry as u8).to_array(), [[2, 1], [0, 4]]);
/// assert_eq!(Matrix::outer(vec2(0, 1), vec3(0, 1, 2)), Matrix::from_fn(|row, column| row * column));
///
/// let stretch = Matrix::new([[3.0f32, 0.0], [0.0, 2.0]]);
/// let (_, sigma, _) = stretch.svd();
/// let (rotation, _) = stretch.polar();
/// assert!((sigma - vec2(3.0, 2.0)).length() < 1e-5 && (rotation.trace() - 2.0).abs() < 1e-5);
/// ```
#[derive(Clone, Copy, Debug, Element)]
#[repr(transparent)]
pub struct Matrix<T: Number, const R: usize, const C: usize> {
    rows: [[T; C]; R],
}

#[func]
impl<T: Number, const R: usize, const C: usize> Matrix<T, R, C> {
    /// The matrix of zeros.
    pub const ZERO: Self = Self::new([[T::ZERO; C]; R]);

    /// The matrix with these rows.
    #[inline(always)]
    pub const fn new(rows: [[T; C]; R]) -> Self {
        Self { rows }
    }

    /// The matrix with `entry(row, column)` in each place.
    #[inline(always)]
    pub fn from_fn(mut entry: impl FnMut(usize, usize) -> T) -> Self {
        Self { rows: array::from_fn(|row| array::from_fn(|column| entry(row, column))) }
    }

    /// The outer product: `column` times the transpose of `row`.
    pub fn outer(column: Vector<T, R>, row: Vector<T, C>) -> Self {
        Self::from_fn(|r, c| column[r] * row[c])
    }

    /// The rows.
    #[inline(always)]
    pub const fn to_array(self) -> [[T; C]; R] {
        self.rows
    }

    /// One row.
    #[track_caller]
    pub fn row(self, row: usize) -> Vector<T, C> {
        Vector::new(self.rows[row])
    }

    /// One column.
    #[track_caller]
    pub fn column(self, column: usize) -> Vector<T, R> {
        Vector::from_fn(|row| self.rows[row][column])
    }

    /// The matrix with rows and columns exchanged.
    pub fn transpose(self) -> Matrix<T, C, R> {
        Matrix::from_fn(|r, c| self.rows[c][r])
    }

    /// Applies `function` to each entry.
    #[inline(always)]
    pub fn map<U: Number>(self, mut function: impl FnMut(T) -> U) -> Matrix<U, R, C> {
        Matrix::from_fn(|r, c| function(self.rows[r][c]))
    }
}

#[func]
impl<T: Number, const N: usize> Matrix<T, N, N> {
    /// Ones on the diagonal, and zeros elsewhere.
    pub fn identity() -> Self {
        Self::from_fn(|r, c| if r == c { T::ONE } else { T::ZERO })
    }

    /// The sum of the diagonal.
    pub fn trace(self) -> T {
        Vector::<T, N>::from_fn(|i| self.rows[i][i]).sum()
    }
}

#[func]
impl<T: Float> Matrix<T, 1, 1> {
    /// The one entry.
    #[inline(always)]
    pub fn determinant(self) -> T {
        self.rows[0][0]
    }
}

/// Expands by cofactors, which needs no branch and so suits only these sizes.
macro_rules! cofactors {
    ($($n:literal from $smaller:literal),*) => {$(
        #[func]
        impl<T: Float> Matrix<T, $n, $n> {
            #[inline(always)]
            fn cofactor(self, row: usize, column: usize) -> T {
                let minor = Matrix::<T, $smaller, $smaller>::from_fn(|r, c| {
                    self.rows[r + (r >= row) as usize][c + (c >= column) as usize]
                });
                let unsigned = minor.determinant();
                if (row ^ column) & 1 == 0 { unsigned } else { -unsigned }
            }

            /// The determinant.
            pub fn determinant(self) -> T {
                self.row(0).dot(Vector::from_fn(|column| self.cofactor(0, column)))
            }

            /// The inverse, by Cramer's rule. A determinant of zero gives infinities or NaNs.
            pub fn inverse(self) -> Self {
                let adjugate = Self::from_fn(|r, c| self.cofactor(c, r));
                adjugate * self.row(0).dot(adjugate.column(0)).recip()
            }
        }
    )*};
}

cofactors!(2 from 1, 3 from 2, 4 from 3);

#[func]
impl<T: Number, const R: usize, const C: usize> Index<[usize; 2]> for Matrix<T, R, C> {
    type Output = T;

    #[track_caller]
    #[inline(always)]
    fn index(&self, place: [usize; 2]) -> &T {
        &self.rows[place[0]][place[1]]
    }
}

#[func]
impl<T: Number, const R: usize, const C: usize> IndexMut<[usize; 2]> for Matrix<T, R, C> {
    #[track_caller]
    #[inline(always)]
    fn index_mut(&mut self, place: [usize; 2]) -> &mut T {
        &mut self.rows[place[0]][place[1]]
    }
}

macro_rules! with_matrix {
    ($($operator:ident $method:ident $sign:tt),*) => {$(
        #[func]
        impl<T: Number, const R: usize, const C: usize> $operator for Matrix<T, R, C> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self::from_fn(|r, c| self.rows[r][c] $sign other.rows[r][c])
            }
        }
    )*};
}

macro_rules! with_number {
    ($($operator:ident $method:ident $sign:tt),*) => {$(
        #[func]
        impl<T: Number, const R: usize, const C: usize> $operator<T> for Matrix<T, R, C> {
            type Output = Self;

            #[track_caller]
            fn $method(self, number: T) -> Self {
                self.map(|entry| entry $sign number)
            }
        }
    )*};
}

macro_rules! number_first {
    ($($t:ident)*) => {$(
        #[func]
        impl<const R: usize, const C: usize> Mul<Matrix<$t, R, C>> for $t {
            type Output = Matrix<$t, R, C>;

            #[inline(always)]
            fn mul(self, matrix: Matrix<$t, R, C>) -> Matrix<$t, R, C> {
                matrix * self
            }
        }
    )*};
}

with_matrix!(Add add +, Sub sub -);
with_number!(Mul mul *, Div div /);
number_first!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize f16 f32 f64);

#[func]
impl<T: Number, const R: usize, const C: usize> Mul<Vector<T, C>> for Matrix<T, R, C> {
    type Output = Vector<T, R>;

    fn mul(self, vector: Vector<T, C>) -> Vector<T, R> {
        Vector::from_fn(|r| self.row(r).dot(vector))
    }
}

#[func]
impl<T: Number, const R: usize, const C: usize, const K: usize> Mul<Matrix<T, C, K>>
    for Matrix<T, R, C>
{
    type Output = Matrix<T, R, K>;

    fn mul(self, other: Matrix<T, C, K>) -> Matrix<T, R, K> {
        Matrix::from_fn(|r, k| self.row(r).dot(other.column(k)))
    }
}

assignments! {
    [T: Number, const R: usize, const C: usize] Matrix<T, R, C>:
    AddAssign<Self> add_assign +, SubAssign<Self> sub_assign -,
    MulAssign<Matrix<T, C, C>> mul_assign *, MulAssign<T> mul_assign *, DivAssign<T> div_assign /,
}

#[func]
impl<T: Number + Neg<Output = T>, const R: usize, const C: usize> Neg for Matrix<T, R, C> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(|entry| -entry)
    }
}

#[func]
impl<T: Number, const R: usize, const C: usize> PartialEq for Matrix<T, R, C> {
    fn eq(&self, other: &Self) -> bool {
        let mut is_equal = true;
        for r in 0..R {
            is_equal &= self.row(r) == other.row(r);
        }
        is_equal
    }
}

#[func]
impl<T: Number, const R: usize, const C: usize> Default for Matrix<T, R, C> {
    fn default() -> Self {
        Self::ZERO
    }
}
