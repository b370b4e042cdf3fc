//! What `my_kernel::export` gives.

use std::fmt;

use isokern_lang::__private::KernelDescription;

use super::Kernel;
use crate::Result;

/// A `#[kernel]` as a value, for a graph or a saved module. `my_kernel::export()` gives one.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::graph::{Export, Kernel};
///
/// #[kernel]
/// fn clear<T: Number>(values: &mut [T]) {
///     values[global_id().x] = T::ZERO;
/// }
///
/// let export: Export = clear::export::<f32>().named("clear_floats");
/// assert_eq!(Kernel::from(export).name(), "clear_floats");
/// ```
#[derive(Clone)]
pub struct Export {
    name: String,
    describe: fn() -> KernelDescription,
    kernel: fn() -> Result<&'static Kernel>,
}

impl Export {
    /// Gives it another name, as each instance of a generic kernel needs in a module.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    /// # Safety
    ///
    /// The description is the kernel's, which is safe to launch with any arguments of its types.
    #[doc(hidden)]
    pub unsafe fn __new(
        name: &str,
        describe: fn() -> KernelDescription,
        kernel: fn() -> Result<&'static Kernel>,
    ) -> Self {
        Self { name: name.into(), describe, kernel }
    }

    #[doc(hidden)]
    pub fn __parts(self) -> (String, KernelDescription, fn() -> Result<&'static Kernel>) {
        (self.name, (self.describe)(), self.kernel)
    }
}

impl fmt::Debug for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Export(`{}`)", self.name)
    }
}
