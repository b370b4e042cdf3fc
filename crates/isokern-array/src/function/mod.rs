//! Functions as values, which can cross a launch.

pub(crate) mod elementwise;
mod operators;
mod order;

use isokern_lang::{Plain, func, recipe};

pub use operators::{Equal, Max, Min, Product, Sum};
pub(crate) use order::Radix;
pub use order::{Ascending, Descending, Reversed, SortKey};

/// A function of kernel code, with whatever it captured. Several arguments come as a tuple.
///
/// [`function!`](crate::function) makes one from a closure's syntax. To name one or make it generic,
/// implement this with `#[func]` for a `Copy` struct that derives `Value`.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// #[derive(Clone, Copy, Value)]
/// struct Or;
///
/// #[func]
/// impl Function<(u32, u32)> for Or {
///     type Output = u32;
///     const COMMUTES: bool = true;
///
///     fn call(self, (a, b): (u32, u32)) -> u32 {
///         a | b
///     }
/// }
///
/// assert_eq!(Array::from_slice(&queue, &[1, 4, 5])?.reduce(0, Or)?, 5);
/// # Ok::<(), isokern::Error>(())
/// ```
#[func]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a function of `{Arguments}` that arrays can call",
    note = "wrap a closure or a `#[func]` in `function!(|x: T| -> U {{ .. }})`",
    note = "both sides of an operator have one type of element: use `cast`"
)]
pub trait Function<Arguments>: Plain {
    /// What it gives.
    type Output: Plain;

    /// Whether its two arguments may be swapped, which makes reductions by it several times faster.
    const COMMUTES: bool = false;

    #[doc(hidden)]
    const __RADIX: Option<Radix> = None;

    #[doc(hidden)]
    const __IS_SUM: bool = false;

    /// Calls it.
    #[track_caller]
    fn call(self, arguments: Arguments) -> Self::Output;
}

/// Makes a [`Function`] from a closure whose types are all written out.
///
/// `function!(|a: f32, b: f32| -> f32 { a.hypot(b) })` takes a pair. To use variables of the host, list
/// them first, with their types: `function!([gain: f32] |x: f32| -> f32 { gain * x })`. Changing their
/// values compiles nothing.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// let step = 10;
/// let scale = function!([step: usize] |i: usize| -> usize { step * i });
/// assert_eq!(Expr::arange(&queue, 3).map(scale).to_vec()?, [0, 10, 20]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[macro_export]
macro_rules! function {
    (|$($rest:tt)*) => {
        $crate::function!([] |$($rest)*)
    };
    (
        [$($captured:ident: $captured_type:ty),* $(,)?]
        |$($argument:tt: $argument_type:ty),+ $(,)?| -> $output:ty $body:block
    ) => {{
        #[derive(Clone, Copy, $crate::__private::DeriveValue)]
        struct Closure {
            $($captured: $captured_type,)*
        }

        // A fault names the file of its function's braces, so those must be the caller's.
        #[$crate::__private::func]
        #[allow(unused_parens, clippy::double_parens, clippy::too_many_arguments, clippy::unused_unit)]
        impl Closure {
            fn closure(
                $($captured: $captured_type,)*
                ($($argument),+): ($($argument_type),+),
            ) -> $output $body
        }

        #[$crate::__private::func]
        #[allow(unused_parens, clippy::double_parens)]
        impl $crate::Function<($($argument_type),+)> for Closure {
            type Output = $output;

            #[inline(always)]
            fn call(self, arguments: ($($argument_type),+)) -> $output {
                Self::closure($(self.$captured,)* arguments)
            }
        }

        Closure { $($captured),* }
    }};
}

/// Declares functions without state, of which faults name the line that built the expression.
macro_rules! stateless {
    ($(
        $(#[$doc:meta])*
        $name:ident[$($generics:tt)*] |$pattern:tt: $input:ty| -> $output:ty { $($body:tt)* }
        $(+ $constant:ident)*
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, isokern_lang::Value)]
        pub struct $name;

        #[isokern_lang::func]
        impl<$($generics)*> $crate::Function<$input> for $name {
            type Output = $output;

            $(const $constant: bool = true;)*

            #[inline(always)]
            #[track_caller]
            fn call(self, $pattern: $input) -> $output {
                $($body)*
            }
        }
    )*};
}
pub(crate) use stateless;

#[func]
#[inline(always)]
#[track_caller]
fn apply<A: Plain, F: Function<A>>(function: F, arguments: A) -> F::Output {
    function.call(arguments)
}

pub(crate) fn code_of<A: Plain, F: Function<A>>() -> recipe::Function {
    recipe::Function::of(apply::__kernel_version::<A, F>)
}
