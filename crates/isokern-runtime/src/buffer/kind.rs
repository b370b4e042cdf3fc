//! The kinds of memory.

use std::fmt;

/// Where memory lives. The kernels of its device can use every kind.
///
/// On `cpu` and `check` all three are the host's own memory.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// for kind in [MemoryKind::Device, MemoryKind::Host, MemoryKind::Shared] {
///     let buffer = queue.upload_in(kind, &[1, 2])?;
///     assert_eq!((buffer.kind(), queue.download(&buffer)?), (kind, vec![1, 2]));
/// }
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MemoryKind {
    /// The device's own, which is the fastest for kernels. The host reaches it through copies.
    #[default]
    Device,
    /// The host's, pinned, so that copies to and from a GPU run at full speed beside other work.
    /// A GPU's kernels reach it over the bus.
    Host,
    /// Visible to the host and the device, and moved to whichever uses it. It is unrelated to the
    /// shared memory of a group.
    Shared,
}

impl fmt::Display for MemoryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Device => "device",
            Self::Host => "host",
            Self::Shared => "shared",
        })
    }
}
