//! Small vectors.

use std::array;
use std::ops::{Add, Div, Index, IndexMut, Mul, Neg, Sub};

use crate::{Element, Float, Number, f16, func};

/// `N` numbers, laid out as `[T; N]`, for the host, kernels and buffers.
///
/// `+`, `-`, `*` and `/` work on each component, and `*` and `/` also take a number. A vector
/// belongs to one item and is meant to fit in registers; it is not a SIMD type.
///
/// ```
/// # use isokern::prelude::*;
/// let v = Vector::new([3.0f32, 0.0, -4.0]);
/// assert_eq!((v.x(), v.y(), v.z(), v.sum()), (3.0, 0.0, -4.0, -1.0));
/// assert_eq!((v.length(), v.length_squared(), v.dot(Vector::splat(2.0))), (5.0, 25.0, -2.0));
/// assert_eq!(v.max(Vector::ZERO) - v.min(Vector::ZERO), v.abs());
/// assert_eq!(v.cross(vec3(0.0, 2.0, 0.0).normalize()), vec3(4.0, 0.0, 3.0));
/// assert_eq!(v.map(|it| it / 2.0).cast::<i32>().to_array(), [1, 0, -2]);
/// assert_eq!(Vector::<usize, 4>::from_fn(|i| i * i).w(), 9);
/// ```
#[derive(Clone, Copy, Debug, Element)]
#[repr(transparent)]
pub struct Vector<T: Number, const N: usize> {
    components: [T; N],
}

/// A vector of two components.
///
/// ```
/// # use isokern::prelude::*;
/// assert_eq!(vec2(3.0f32, 4.0).length(), 5.0);
/// ```
#[func]
#[inline(always)]
pub const fn vec2<T: Number>(x: T, y: T) -> Vector<T, 2> {
    Vector::new([x, y])
}

/// A vector of three components.
///
/// ```
/// # use isokern::prelude::*;
/// assert_eq!(vec3(1, 0, 0).cross(vec3(0, 1, 0)), vec3(0, 0, 1));
/// ```
#[func]
#[inline(always)]
pub const fn vec3<T: Number>(x: T, y: T, z: T) -> Vector<T, 3> {
    Vector::new([x, y, z])
}

/// A vector of four components.
///
/// ```
/// # use isokern::prelude::*;
/// assert_eq!(vec4(1, 2, 3, 4) * 2, Vector::new([2, 4, 6, 8]));
/// ```
#[func]
#[inline(always)]
pub const fn vec4<T: Number>(x: T, y: T, z: T, w: T) -> Vector<T, 4> {
    Vector::new([x, y, z, w])
}

#[func]
impl<T: Number, const N: usize> Vector<T, N> {
    /// The vector of zeros.
    pub const ZERO: Self = Self::splat(T::ZERO);

    /// The vector with these components.
    #[inline(always)]
    pub const fn new(components: [T; N]) -> Self {
        Self { components }
    }

    /// The vector with `value` in every component.
    #[inline(always)]
    pub const fn splat(value: T) -> Self {
        Self { components: [value; N] }
    }

    /// The vector whose component `i` is `component(i)`.
    #[inline(always)]
    pub fn from_fn(component: impl FnMut(usize) -> T) -> Self {
        Self { components: array::from_fn(component) }
    }

    /// The components.
    #[inline(always)]
    pub const fn to_array(self) -> [T; N] {
        self.components
    }

    /// Applies `function` to each component.
    #[inline(always)]
    pub fn map<U: Number>(self, function: impl FnMut(T) -> U) -> Vector<U, N> {
        Vector::new(self.components.map(function))
    }

    /// Converts each component as by `as`.
    pub fn cast<U: Number>(self) -> Vector<U, N> {
        self.map(|component| component.cast::<U>())
    }

    /// The components, added from first to last.
    pub fn sum(self) -> T {
        let mut total = if N == 0 { T::ZERO } else { self[0] };
        for i in 1..N {
            total += self[i];
        }
        total
    }

    /// The dot product. Like `a * b + c`, it rounds each product.
    pub fn dot(self, other: Self) -> T {
        (self * other).sum()
    }

    /// The dot product with itself.
    pub fn length_squared(self) -> T {
        self.dot(self)
    }

    /// The lesser of each pair of components.
    pub fn min(self, other: Self) -> Self {
        Self::from_fn(|i| T::__lesser_of(self[i], other[i]))
    }

    /// The greater of each pair of components.
    pub fn max(self, other: Self) -> Self {
        Self::from_fn(|i| T::__greater_of(self[i], other[i]))
    }
}

#[func]
impl<T: Float, const N: usize> Vector<T, N> {
    /// The square root of [`length_squared`](Self::length_squared).
    pub fn length(self) -> T {
        self.length_squared().sqrt()
    }

    /// The vector times the reciprocal of its length. The zero vector gives NaNs.
    pub fn normalize(self) -> Self {
        self * self.length().recip()
    }

    /// The absolute value of each component.
    pub fn abs(self) -> Self {
        self.map(|component| component.abs())
    }
}

#[func]
impl<T: Number> Vector<T, 3> {
    /// The cross product.
    pub fn cross(self, other: Self) -> Self {
        vec3(
            self.y() * other.z() - self.z() * other.y(),
            self.z() * other.x() - self.x() * other.z(),
            self.x() * other.y() - self.y() * other.x(),
        )
    }
}

macro_rules! named_components {
    ($n:literal: $($name:ident $index:literal),*) => {
        #[func]
        impl<T: Number> Vector<T, $n> {
            $(
                #[doc = concat!("Component ", $index, ".")]
                #[inline(always)]
                pub const fn $name(self) -> T {
                    self.components[$index]
                }
            )*
        }
    };
}

named_components!(2: x 0, y 1);
named_components!(3: x 0, y 1, z 2);
named_components!(4: x 0, y 1, z 2, w 3);

#[func]
impl<T: Number, const N: usize> Index<usize> for Vector<T, N> {
    type Output = T;

    #[track_caller]
    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        &self.components[index]
    }
}

#[func]
impl<T: Number, const N: usize> IndexMut<usize> for Vector<T, N> {
    #[track_caller]
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.components[index]
    }
}

macro_rules! with_vector {
    ($($operator:ident $method:ident $sign:tt),*) => {$(
        #[func]
        impl<T: Number, const N: usize> $operator for Vector<T, N> {
            type Output = Self;

            #[track_caller]
            fn $method(self, other: Self) -> Self {
                Self::from_fn(|i| self[i] $sign other[i])
            }
        }
    )*};
}

macro_rules! with_number {
    ($($operator:ident $method:ident $sign:tt),*) => {$(
        #[func]
        impl<T: Number, const N: usize> $operator<T> for Vector<T, N> {
            type Output = Self;

            #[track_caller]
            fn $method(self, number: T) -> Self {
                self $sign Self::splat(number)
            }
        }
    )*};
}

macro_rules! number_first {
    ($($t:ident)*) => {$(
        #[func]
        impl<const N: usize> Mul<Vector<$t, N>> for $t {
            type Output = Vector<$t, N>;

            #[inline(always)]
            fn mul(self, vector: Vector<$t, N>) -> Vector<$t, N> {
                vector * self
            }
        }
    )*};
}

with_vector!(Add add +, Sub sub -, Mul mul *, Div div /);
with_number!(Mul mul *, Div div /);
number_first!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize f16 f32 f64);

assignments! {
    [T: Number, const N: usize] Vector<T, N>:
    AddAssign<Self> add_assign +, SubAssign<Self> sub_assign -,
    MulAssign<Self> mul_assign *, DivAssign<Self> div_assign /,
    MulAssign<T> mul_assign *, DivAssign<T> div_assign /,
}

#[func]
impl<T: Number + Neg<Output = T>, const N: usize> Neg for Vector<T, N> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(|component| -component)
    }
}

#[func]
impl<T: Number, const N: usize> PartialEq for Vector<T, N> {
    fn eq(&self, other: &Self) -> bool {
        let mut is_equal = true;
        for i in 0..N {
            is_equal &= self[i] == other[i];
        }
        is_equal
    }
}

#[func]
impl<T: Number, const N: usize> Default for Vector<T, N> {
    fn default() -> Self {
        Self::ZERO
    }
}

#[func]
impl<T: Number, const N: usize> From<[T; N]> for Vector<T, N> {
    fn from(components: [T; N]) -> Self {
        Self { components }
    }
}

#[func]
impl<T: Number, const N: usize> From<Vector<T, N>> for [T; N] {
    fn from(vector: Vector<T, N>) -> Self {
        vector.components
    }
}
