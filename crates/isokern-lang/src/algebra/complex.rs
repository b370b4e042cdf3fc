//! Complex numbers.

use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::{Element, Float, f16, func, math};

/// A complex number, laid out as in C and in `num-complex`, for the host, kernels and buffers.
///
/// The operators take a complex or a real number on either side. Everything here gives the same bits
/// on the host and on every device.
///
/// ```
/// # use isokern::prelude::*;
/// let z = Complex::new(3.0f32, 4.0);
/// assert_eq!((z.re, z.im, z.norm(), z.norm_sqr()), (3.0, 4.0, 5.0, 25.0));
/// assert_eq!(z * z.conj(), Complex::ONE * 25.0);
/// assert_eq!(Complex::<f32>::I.powi(2) + 1.0, Complex::ZERO);
///
/// let is_near = |a: Complex<f32>, b: Complex<f32>| (a - b).norm() < 1e-5;
/// assert!(is_near(z.sqrt(), Complex::new(2.0, 1.0)) && is_near(z.ln().exp(), z));
/// assert!(is_near(Complex::from_polar(5.0, z.arg()), z));
/// assert!(is_near(Complex::cis(-z.arg()) / 5.0, z.recip()));
/// ```
#[derive(Clone, Copy, Debug, Element)]
#[repr(C)]
pub struct Complex<T: Float> {
    /// The real part.
    pub re: T,
    /// The imaginary part.
    pub im: T,
}

/// As `3-4i`. The width and the precision apply to each part.
impl<T: Float + fmt::Display> fmt::Display for Complex<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.re, f)?;
        f.write_str(if self.im.is_sign_negative() && !self.im.is_nan() { "-" } else { "+" })?;
        let width = f.width().unwrap_or(0);
        match f.precision() {
            Some(precision) => write!(f, "{:width$.precision$}i", self.im.abs()),
            None => write!(f, "{:width$}i", self.im.abs()),
        }
    }
}

#[func]
impl<T: Float> Complex<T> {
    /// Zero.
    pub const ZERO: Self = Self::new(T::ZERO, T::ZERO);
    /// One.
    pub const ONE: Self = Self::new(T::ONE, T::ZERO);
    /// The imaginary unit.
    pub const I: Self = Self::new(T::ZERO, T::ONE);

    /// `re + im·i`
    #[inline(always)]
    pub const fn new(re: T, im: T) -> Self {
        Self { re, im }
    }

    /// The point of the unit circle at `angle`.
    pub fn cis(angle: T) -> Self {
        let (im, re) = math::sin_cos(angle);
        Self { re, im }
    }

    /// The number with this [`norm`](Self::norm) and [`arg`](Self::arg).
    pub fn from_polar(norm: T, angle: T) -> Self {
        Self::cis(angle) * norm
    }

    /// The conjugate.
    pub fn conj(self) -> Self {
        Self::new(self.re, -self.im)
    }

    /// `re² + im²`
    pub fn norm_sqr(self) -> T {
        self.re * self.re + self.im * self.im
    }

    /// The distance from zero, without overflow or underflow on the way.
    pub fn norm(self) -> T {
        math::hypot(self.re, self.im)
    }

    /// The angle, from -π to π.
    pub fn arg(self) -> T {
        math::atan2(self.im, self.re)
    }

    /// `1 / self`
    pub fn recip(self) -> Self {
        Self::ONE / self
    }

    /// The exponential.
    pub fn exp(self) -> Self {
        let result = Self::from_polar(math::exp(self.re), self.im);
        // A real number stays real even if its exponential overflows.
        Self::new(result.re, if self.im == T::ZERO { self.im } else { result.im })
    }

    /// The principal logarithm.
    pub fn ln(self) -> Self {
        Self::new(math::ln(self.norm()), self.arg())
    }

    /// The square root whose real part is not negative.
    pub fn sqrt(self) -> Self {
        // Adding magnitudes never cancels; the other part follows from `im = 2·larger·smaller`.
        let larger = self.norm().midpoint(self.re.abs()).sqrt();
        let smaller = if larger == T::ZERO { larger } else { self.im.abs() / (larger + larger) };
        let (re, im) = if self.re < T::ZERO { (smaller, larger) } else { (larger, smaller) };
        Self::new(re, im.copysign(self.im))
    }

    /// `selfⁿ`, by repeated squaring.
    pub fn powi(self, n: i32) -> Self {
        let (mut square, mut rest) = (if n < 0 { self.recip() } else { self }, n.unsigned_abs());
        let mut power = if rest & 1 == 1 { square } else { Self::ONE };
        while rest > 1 {
            rest >>= 1;
            square *= square;
            if rest & 1 == 1 {
                power *= square;
            }
        }
        power
    }
}

/// Smith's method: it divides through by the divisor's larger part, and so squares nothing.
#[func]
fn divide<T: Float>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    // A quarter turn of both leaves the quotient, and makes the real part the larger.
    let turned = (Complex::new(a.im, -a.re), Complex::new(b.im, -b.re));
    let (a, b) = if b.re.abs() < b.im.abs() { turned } else { (a, b) };
    let ratio = b.im / b.re;
    Complex::new(a.re + a.im * ratio, a.im - a.re * ratio) / (b.re + b.im * ratio)
}

macro_rules! operators {
    ($($operator:ident<$other:ty> $method:ident |$a:ident, $b:ident| $result:expr;)*) => {$(
        #[func]
        impl<T: Float> $operator<$other> for Complex<T> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: $other) -> Self {
                let $a = self;
                $result
            }
        }
    )*};
}

operators! {
    Add<Self> add |a, b| Self::new(a.re + b.re, a.im + b.im);
    Sub<Self> sub |a, b| Self::new(a.re - b.re, a.im - b.im);
    Mul<Self> mul |a, b| Self::new(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
    Div<Self> div |a, b| divide(a, b);
    Add<T> add |a, b| Self::new(a.re + b, a.im);
    Sub<T> sub |a, b| Self::new(a.re - b, a.im);
    Mul<T> mul |a, b| Self::new(a.re * b, a.im * b);
    Div<T> div |a, b| Self::new(a.re / b, a.im / b);
}

macro_rules! real_first {
    ($($t:ident)*) => {$(
        real_first! {
            @ $t:
            Add add |a, b| b + a;
            Sub sub |a, b| -b + a;
            Mul mul |a, b| b * a;
            Div div |a, b| Complex::<$t>::from(a) / b;
        }
    )*};
    (@ $t:ident: $($operator:ident $method:ident |$a:ident, $b:ident| $result:expr;)*) => {$(
        #[func]
        impl $operator<Complex<$t>> for $t {
            type Output = Complex<$t>;

            #[inline(always)]
            fn $method(self, $b: Complex<$t>) -> Complex<$t> {
                let $a = self;
                $result
            }
        }
    )*};
}

real_first!(f16 f32 f64);

assignments! {
    [T: Float] Complex<T>:
    AddAssign<Self> add_assign +, SubAssign<Self> sub_assign -,
    MulAssign<Self> mul_assign *, DivAssign<Self> div_assign /,
    AddAssign<T> add_assign +, SubAssign<T> sub_assign -,
    MulAssign<T> mul_assign *, DivAssign<T> div_assign /,
}

#[func]
impl<T: Float> Neg for Complex<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.re, -self.im)
    }
}

#[func]
impl<T: Float> PartialEq for Complex<T> {
    fn eq(&self, other: &Self) -> bool {
        (self.re == other.re) & (self.im == other.im)
    }
}

#[func]
impl<T: Float> Default for Complex<T> {
    fn default() -> Self {
        Self::ZERO
    }
}

#[func]
impl<T: Float> From<T> for Complex<T> {
    fn from(re: T) -> Self {
        Self::new(re, T::ZERO)
    }
}
