//! What a program can learn of a parameter.

use std::fmt;

use isokern_ir::signature;

/// A parameter of a [`Kernel`](crate::Kernel) or a [`Graph`](crate::Graph). It is shown as `name: type`.
///
/// ```
/// use isokern::graph::Graph;
///
/// let reset = Graph::builder("reset").fill("counts", 1u32).build()?;
/// let counts = reset.parameters().next().unwrap();
/// assert_eq!((counts.name(), counts.type_name().as_str()), ("counts", "&mut [u32]"));
/// assert_eq!(counts.to_string(), "counts: &mut [u32]");
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Parameter<'a>(pub(crate) &'a signature::Parameter);

impl<'a> Parameter<'a> {
    /// The name by which [`Bindings`](crate::Bindings) give its argument.
    pub fn name(&self) -> &'a str {
        &self.0.name
    }

    /// Its type, for people to read. The wording may change between releases.
    pub fn type_name(&self) -> String {
        self.0.type_name()
    }
}

impl fmt::Display for Parameter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name(), self.type_name())
    }
}

impl fmt::Debug for Parameter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Parameter({self})")
    }
}
