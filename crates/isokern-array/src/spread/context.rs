//! Several devices that hold arrays together.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use isokern_runtime::{Device, DeviceFilter, Queue, Result};

use super::team::Members;
use super::{Link, Team};
use crate::invalid;
use crate::shape::{self, IntoShape};

/// What is copied to measure a device's bandwidth: more than most caches hold.
const PROBE_BYTES: usize = 64 << 20;
const PROBES: usize = 4;

/// Several devices that share each array, by rows of its first axis.
///
/// It derefs to a [`Queue`] that stands for all of them, which arrays, algorithms and sparse matrices
/// take as they take any other. Results have the bits that one device would give, except that Fourier
/// transforms agree only within their error bound. Buffers and launches need the queue
/// of one [part](crate::Array::parts).
///
/// ```
/// # use isokern::prelude::*;
/// let devices = [Device::select("cpu")?, Device::select("check")?];
/// let context = Context::new(devices.clone())?.with_weights(&[3.0, 1.0])?;
/// assert_eq!((context.own_parts(), context.own_devices()), (0..2, devices.to_vec()));
/// assert_eq!(context.weights(), [3.0, 1.0]);
/// assert_eq!(context.partition(1 << 16)?, [0..3 << 14, 3 << 14..1 << 16]);
///
/// let values = vec![7u8; 1 << 16];
/// assert_eq!(Array::from_slice(&context, &values)?.to_vec()?, values);
/// assert_eq!(context.traffic().messages, 0);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone)]
pub struct Context {
    team: Team,
}

/// What one rank has sent to the others.
///
/// ```
/// # use isokern::prelude::*;
/// let traffic = Context::select("cpu,check")?.traffic();
/// assert_eq!((traffic.messages, traffic.bytes), (0, 0)); // One process has no other rank.
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The number of messages.
    pub messages: u64,
    /// Their bytes.
    pub bytes: u64,
}

impl Context {
    /// With an equal part on each device. They may be of different kinds, and one may come twice.
    pub fn new(devices: impl IntoIterator<Item = Device>) -> Result<Self> {
        match &Vec::from_iter(devices)[..] {
            [] => Err(invalid("a context needs at least one device".into())),
            devices => Self::of(Members::new(devices, None)?),
        }
    }

    /// Of all the devices that these terms match: see [`Device::select`]. `gpu` takes each GPU once,
    /// though it may have several drivers.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// assert_eq!(Context::select("cpu,check")?.own_parts(), 0..2);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn select(terms: &str) -> Result<Self> {
        Self::from_filter(&DeviceFilter::new(terms))
    }

    /// Of all that `ISOKERN_DEVICE` matches. If that is unset, all the GPUs, or else the CPU.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// assert_eq!(Context::from_env()?.own_devices()[0], Device::from_env()?);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn from_env() -> Result<Self> {
        Self::from_filter(&DeviceFilter::from_env())
    }

    /// Of all that pass a filter.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// let filter = isokern::DeviceFilter::new("cpu,check").require(isokern::Capability::F64);
    /// assert_eq!(Context::from_filter(&filter)?.own_devices(), filter.all()?);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn from_filter(filter: &DeviceFilter<'_>) -> Result<Self> {
        Self::new(filter.__distinct()?)
    }

    /// For `isokern-mpi`. Every rank calls it, even one that has no device.
    #[doc(hidden)]
    pub fn __linked(device: Result<Device>, link: Box<dyn Link>) -> Result<Self> {
        Self::of(match device {
            Ok(device) => Members::new(&[device], Some(link))?,
            Err(why) => return Err(Members::refuse(link, why)),
        })
    }

    fn of(members: Members) -> Result<Self> {
        let weights = vec![1.0; members.parts()];
        Team::new(Arc::new(members), weights).map(|team| Self { team })
    }

    /// The same devices with parts in these proportions. Its arrays do not mix with this one's.
    pub fn with_weights(&self, weights: &[f64]) -> Result<Self> {
        let (parts, total) = (self.team.parts(), weights.iter().sum::<f64>());
        let team = if weights.len() != parts {
            Err(invalid(format!(
                "a context of {parts} parts takes as many weights, not {}",
                weights.len()
            )))
        } else if weights.iter().any(|&it| it < 0.0) || !total.is_finite() || total == 0.0 {
            Err(invalid(format!(
                "the weights {weights:?} must be finite, none below zero and some above"
            )))
        } else {
            Team::new(self.team.members().clone(), weights.into())
        };
        self.team.agree_on("weights", weights, team).map(|team| Self { team })
    }

    /// The same, weighted by how fast each device copies its own memory, which it now measures.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// let context = Context::select("cpu")?.with_bandwidth_weights()?;
    /// assert!(context.weights()[0] > 1e6);
    /// # Ok::<(), isokern::Error>(())
    /// ```
    pub fn with_bandwidth_weights(&self) -> Result<Self> {
        let measure = |part| bandwidth(self.team.queue_of(part)).map(|it| vec![it]);
        self.with_weights(&self.team.all_gather(self.team.own().map(measure).collect())?.concat())
    }

    /// One for each part of the whole context. Measured ones are in bytes a second.
    pub fn weights(&self) -> &[f64] {
        self.team.weights()
    }

    /// The numbers of the parts that this process holds: all, or under MPI that of its rank.
    pub fn own_parts(&self) -> Range<usize> {
        self.team.own()
    }

    /// The device of each of those.
    pub fn own_devices(&self) -> Vec<Device> {
        self.team.own().map(|part| self.team.queue_of(part).device().clone()).collect()
    }

    /// For each part, its rows of an array of this shape. A sparse matrix's are those of a vector.
    pub fn partition(&self, shape: impl IntoShape) -> Result<Vec<Range<usize>>> {
        let shape = shape.__into_shape();
        shape::count(&shape)?;
        shape::check_axis(&shape, 0).map(|_| self.team.rows(&shape).ranges().collect())
    }

    /// What this rank has sent so far. Copies between the devices of one process are not counted.
    pub fn traffic(&self) -> Traffic {
        self.team.post().map_or_else(Traffic::default, |post| Traffic {
            messages: post.messages.load(Relaxed),
            bytes: post.bytes.load(Relaxed),
        })
    }
}

fn bandwidth(queue: &Queue) -> Result<f64> {
    let (mut from, mut to) = (queue.zeros::<u8>(PROBE_BYTES)?, queue.zeros(PROBE_BYTES)?);
    // Pages that were never written would all be one page of zeros.
    queue.fill(&mut from, 1)?.wait()?;
    (0..PROBES).try_fold(0f64, |fastest, _| {
        let start = Instant::now();
        queue.copy(&from, &mut to)?.wait()?;
        Ok(fastest.max(2.0 * PROBE_BYTES as f64 / start.elapsed().as_secs_f64().max(1e-9)))
    })
}

impl Deref for Context {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.team.queue
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Context");
        fields.field("own_devices", &self.own_devices()).field("own_parts", &self.own_parts());
        fields.field("weights", &self.weights()).finish()
    }
}
