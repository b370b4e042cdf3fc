//! What a device can do, and another may not.

use std::fmt;

use isokern_lang::{Ordering, Scope};

use super::Device;

macro_rules! capabilities {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// Something that a kernel may need and a device may lack.
        ///
        /// A launch is refused if its kernel needs one that the device does not
        /// [support](Device::supports). An [`Ordering`] or a [`Scope`] converts into one.
        ///
        /// ```
        /// # use isokern::prelude::*;
        /// use isokern::Capability::{self, *};
        ///
        /// let types = [I8, I16, I32, I64, F16, F32, F64, AtomicI32, AtomicI64, AtomicF32, AtomicF64];
        /// let orders = [OrderRelaxed, OrderAcquire, OrderRelease, OrderAcqRel, OrderSeqCst];
        /// let scopes = [ScopeSubGroup, ScopeGroup, ScopeDevice, ScopeSystem];
        /// let rest = [Progress, SubnormalsF32, SubnormalsF64, StoredPointers, HostPointers];
        ///
        /// let cpu = Device::select("cpu")?;
        /// for capability in [&types[..], &orders, &scopes, &rest].concat() {
        ///     assert!(Capability::ALL.contains(&capability));
        ///     assert!(cpu.supports(capability), "{cpu} lacks {}", capability.name());
        /// }
        /// assert_eq!(Capability::from(Scope::System), ScopeSystem);
        /// # Ok::<(), isokern::Error>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Capability {
            $($(#[$doc])* $variant,)*
        }

        impl Capability {
            /// Every capability: types, then atomic types, orders and scopes, then the rest.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in errors and in `isokern devices`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

capabilities! {
    /// `i8` and `u8`, and a `bool` in memory.
    I8 = "i8",
    /// `i16` and `u16`.
    I16 = "i16",
    /// `i32` and `u32`.
    I32 = "i32",
    /// `i64`, `u64`, `isize` and `usize`.
    I64 = "i64",
    /// Conversions to and from `f16`.
    F16 = "f16",
    /// `f32`.
    F32 = "f32",
    /// `f64`.
    F64 = "f64",
    /// Atomic operations on integers of 32 bits.
    AtomicI32 = "atomic-i32",
    /// Atomic operations on integers of 64 bits.
    AtomicI64 = "atomic-i64",
    /// Atomic operations on `f32`.
    AtomicF32 = "atomic-f32",
    /// Atomic operations on `f64`.
    AtomicF64 = "atomic-f64",
    /// [`Ordering::Relaxed`].
    OrderRelaxed = "order-relaxed",
    /// [`Ordering::Acquire`].
    OrderAcquire = "order-acquire",
    /// [`Ordering::Release`].
    OrderRelease = "order-release",
    /// [`Ordering::AcqRel`].
    OrderAcqRel = "order-acq-rel",
    /// [`Ordering::SeqCst`].
    OrderSeqCst = "order-seq-cst",
    /// [`Scope::SubGroup`].
    ScopeSubGroup = "scope-sub-group",
    /// [`Scope::Group`].
    ScopeGroup = "scope-group",
    /// [`Scope::Device`].
    ScopeDevice = "scope-device",
    /// [`Scope::System`].
    ScopeSystem = "scope-system",
    /// An item that spins lets the other items of every started group run. A kernel asks for this
    /// with `#[kernel(needs_progress)]`.
    Progress = "progress",
    /// Arithmetic on `f32` keeps subnormal numbers. Without this they may count as zero, and no
    /// kernel is refused for it.
    SubnormalsF32 = "subnormals-f32",
    /// The same for `f64`.
    SubnormalsF64 = "subnormals-f64",
    /// Kernels may follow raw pointers that they load from memory or make from integers.
    StoredPointers = "stored-pointers",
    /// Such pointers may lead into [`Host`](crate::MemoryKind::Host) and
    /// [`Shared`](crate::MemoryKind::Shared) memory too. Without this, kernels know that memory by
    /// other addresses than the host does, and must be given it as an argument. No kernel is refused
    /// for it.
    HostPointers = "host-pointers",
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl From<Ordering> for Capability {
    fn from(order: Ordering) -> Self {
        match order {
            Ordering::Relaxed => Self::OrderRelaxed,
            Ordering::Acquire => Self::OrderAcquire,
            Ordering::Release => Self::OrderRelease,
            Ordering::AcqRel => Self::OrderAcqRel,
            _ => Self::OrderSeqCst,
        }
    }
}

impl From<Scope> for Capability {
    fn from(scope: Scope) -> Self {
        match scope {
            Scope::SubGroup => Self::ScopeSubGroup,
            Scope::Group => Self::ScopeGroup,
            Scope::Device => Self::ScopeDevice,
            _ => Self::ScopeSystem,
        }
    }
}

/// A set of capabilities, as one bit for each.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Capabilities(u64);

impl Capabilities {
    pub const ALL: Self = Self((1 << Capability::ALL.len()) - 1);

    pub fn contains(self, capability: Capability) -> bool {
        self.0 & (1 << capability as u32) != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn with(self, capability: Capability) -> Self {
        Self(self.0 | (1 << capability as u32))
    }

    pub fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    pub fn iter(self) -> impl Iterator<Item = Capability> {
        Capability::ALL.iter().copied().filter(move |&capability| self.contains(capability))
    }
}

impl FromIterator<Capability> for Capabilities {
    fn from_iter<I: IntoIterator<Item = Capability>>(all: I) -> Self {
        all.into_iter().fold(Self::default(), Self::with)
    }
}

impl fmt::Debug for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl Device {
    /// Whether kernels that need this can run here.
    ///
    /// ```
    /// # use isokern::{Capability, Device};
    /// # use std::sync::atomic::Ordering;
    /// let device = Device::select("cpu")?;
    /// assert!(device.supports(Capability::F64) && device.supports(Ordering::SeqCst));
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn supports(&self, capability: impl Into<Capability>) -> bool {
        self.limits().capabilities.contains(capability.into())
    }

    /// All that it supports, in the order of [`Capability::ALL`].
    pub fn capabilities(&self) -> impl Iterator<Item = Capability> + use<> {
        self.limits().capabilities.iter()
    }
}
