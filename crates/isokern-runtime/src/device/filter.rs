//! Choosing devices by terms, capabilities and the caller's own tests.

use std::fmt;

use super::selection::{Selection, Wanted};
use super::{Backend, Capabilities, Capability, Device};
use crate::system::nodes::may_have_gpu;
use crate::{Error, Result, settings};

/// Chooses devices as `ISOKERN_DEVICE` does, and passes over those that do not suit.
///
/// If none is left, the error says why each was passed over.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::{Capability, DeviceFilter};
///
/// let filter = DeviceFilter::new("cpu,check")
///     .require(Capability::F64)
///     .require_that("groups of 512", |device| device.limits().group_items >= 512);
/// assert_eq!((filter.first()?, filter.all()?.len()), (Device::select("cpu")?, 2));
///
/// let error = DeviceFilter::from_env().require_that("a miracle", |_| false).first().unwrap_err();
/// assert!(error.to_string().contains("a miracle"));
/// # Ok::<(), isokern::Error>(())
/// ```
#[must_use]
pub struct DeviceFilter<'a> {
    /// `None` stands for those of `ISOKERN_DEVICE`.
    terms: Option<String>,
    required: Capabilities,
    tests: Vec<(String, Test<'a>)>,
}

type Test<'a> = Box<dyn Fn(&Device) -> bool + Send + Sync + 'a>;

impl<'a> DeviceFilter<'a> {
    /// Starts from the devices that these terms match: see [`Device::select`].
    pub fn new(terms: &str) -> Self {
        Self { terms: Some(terms.into()), ..Self::from_env() }
    }

    /// Starts from the devices that `ISOKERN_DEVICE` matches, or from `gpu,cpu` if it is unset.
    pub fn from_env() -> Self {
        Self { terms: None, required: Capabilities::default(), tests: Vec::new() }
    }

    /// Passes over the devices that lack this.
    pub fn require(self, capability: impl Into<Capability>) -> Self {
        Self { required: self.required.with(capability.into()), ..self }
    }

    /// Passes over the devices that fail a test. `requirement` names it in the error.
    pub fn require_that(
        mut self,
        requirement: &str,
        test: impl Fn(&Device) -> bool + Send + Sync + 'a,
    ) -> Self {
        self.tests.push((requirement.into(), Box::new(test)));
        self
    }

    /// The most preferred device. The drivers of later terms are not loaded.
    pub fn first(&self) -> Result<Device> {
        self.find(Wanted::First).map(|mut devices| devices.swap_remove(0))
    }

    /// Every device, each once, in order of preference. It is an error if there is none.
    pub fn all(&self) -> Result<Vec<Device>> {
        self.find(Wanted::All)
    }

    /// For a context: all, but each GPU once, and with no terms the CPU only if there is no GPU.
    #[doc(hidden)]
    pub fn __distinct(&self) -> Result<Vec<Device>> {
        self.find(Wanted::Distinct)
    }

    /// For the ranks of a node to share out: the most preferred, and the others of its back end.
    #[doc(hidden)]
    pub fn __alike(&self) -> Result<Vec<Device>> {
        self.find(Wanted::FirstBackend)
    }

    fn find(&self, wanted: Wanted) -> Result<Vec<Device>> {
        let (source, terms) = match &self.terms {
            Some(terms) => (format!("the selection {terms:?}"), terms.clone()),
            None => match settings::text("ISOKERN_DEVICE")? {
                Some(terms) => (format!("ISOKERN_DEVICE={terms:?}"), terms),
                None => ("the default selection".into(), String::new()),
            },
        };
        let _span = tracing::debug_span!(target: "isokern", "select", terms).entered();
        let objection = |device: &Device| self.objection(device);
        let devices = Selection::parse(&terms)
            .and_then(|selection| {
                selection.find(&Backend::listing, may_have_gpu, &objection, wanted)
            })
            .map_err(|error| Error::new(error.kind(), format!("{source} {error}")))?;
        for device in &devices {
            tracing::info!(target: "isokern", %device, "selected a device");
        }
        Ok(devices)
    }

    /// Why a device does not suit, as the rest of a sentence about it.
    pub(super) fn objection(&self, device: &Device) -> Option<String> {
        let missing = self.required.without(device.limits().capabilities);
        if !missing.is_empty() {
            let names: Vec<_> = missing.iter().map(|name| format!("`{name}`")).collect();
            return Some(format!("lacks {}", names.join(", ")));
        }
        let (requirement, _) = self.tests.iter().find(|(_, test)| !test(device))?;
        Some(format!("does not meet the requirement {requirement:?}"))
    }
}

impl fmt::Debug for DeviceFilter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceFilter")
            .field("terms", &self.terms)
            .field("required", &self.required)
            .field("tests", &self.tests.iter().map(|(name, _)| name).collect::<Vec<_>>())
            .finish()
    }
}
