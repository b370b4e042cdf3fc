//! The functions that reductions and scans are most often given.

use std::ops::{Add, Mul};

use isokern_lang::{Number, Plain};

use super::stateless;

stateless! {
    /// `a + b`. A reduction may swap the two, so your own `Add` must commute.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// assert_eq!(isokern::algorithms::Sum.call((vec2(1, 2), vec2(3, 4))), vec2(4, 6));
    /// ```
    Sum[T: Plain + Add<Output = T>] |(a, b): (T, T)| -> T { a + b }
    + COMMUTES + __IS_SUM

    /// `a * b`, in the order of the elements.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// assert_eq!(isokern::algorithms::Product.call((6, 7)), 42);
    /// ```
    Product[T: Plain + Mul<Output = T>] |(a, b): (T, T)| -> T { a * b }

    /// The lesser of two numbers. It skips a NaN, and puts -0 below +0.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// assert_eq!(isokern::algorithms::Min.call((f32::NAN, 2.0)), 2.0);
    /// ```
    Min[T: Number] |(a, b): (T, T)| -> T { T::__lesser_of(a, b) }
    + COMMUTES

    /// The greater of two numbers. It skips a NaN, and puts -0 below +0.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// assert_eq!(isokern::algorithms::Max.call((f32::NAN, 2.0)), 2.0);
    /// ```
    Max[T: Number] |(a, b): (T, T)| -> T { T::__greater_of(a, b) }
    + COMMUTES

    /// `a == b`, for numbers, `bool` and tuples of them.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// use isokern::algorithms::Equal;
    ///
    /// assert!(Equal.call(((1, true), (1, true))) && !Equal.call((f32::NAN, f32::NAN)));
    /// ```
    Equal[T: Plain + PartialEq] |(a, b): (T, T)| -> bool { a == b }
    + COMMUTES
}
