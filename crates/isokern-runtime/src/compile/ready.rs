//! Machine code that came with a saved module, and the making of it.
//!
//! An image is found by the IR that it was made from, so the libraries' own kernels can have one too.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use isokern_codegen::cpu::Target;
use isokern_ir::{Module, Specialization};

use super::{Compiler, exit, run_passes};
use crate::cache::{ISOKERN, digest};
use crate::sync::lock;
use crate::{Error, Result};

/// The target of code for every NVIDIA GPU.
pub const PTX: &str = "ptx";

/// The groups of ready code for a grid that leaves them open. They suit any grid.
pub(crate) const OPEN_GROUP: [u32; 3] = [256, 1, 1];

/// One kernel's code for one target and shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// For people.
    pub kernel: String,
    pub target: String,
    /// A hash of the kernel's IR.
    pub source: [u8; 32],
    pub specialization: Specialization,
    pub bytes: Vec<u8>,
}

static OFFERS: Mutex<Vec<Weak<[Image]>>> = Mutex::new(Vec::new());
/// Rises with each offer, and is 0 before the first.
static GENERATION: AtomicU64 = AtomicU64::new(0);

static IS_DROP_UNTOLD: AtomicBool = AtomicBool::new(false);

/// Tells this build's images from those that it cannot run.
pub fn abi() -> [u8; 32] {
    digest(&ISOKERN)
}

/// Launches use these images for as long as the result lasts.
///
/// # Safety
///
/// [`Rehearsed::translate`] made each, in a build with this [`abi`].
pub unsafe fn offer(images: Vec<Image>) -> Arc<[Image]> {
    let images = Arc::<[Image]>::from(images);
    if !images.is_empty() {
        let mut offers = lock(&OFFERS);
        offers.retain(|earlier| earlier.strong_count() > 0);
        offers.push(Arc::downgrade(&images));
        GENERATION.fetch_add(1, Ordering::Release);
    }
    images
}

/// For a module whose images are another build's.
pub fn note_dropped() {
    tracing::warn!(target: "isokern", "dropped a module's ready code, which another release made");
    IS_DROP_UNTOLD.store(true, Ordering::Relaxed);
}

/// For when a kernel has to be interpreted.
pub(crate) fn tell_if_dropped() {
    if IS_DROP_UNTOLD.swap(false, Ordering::Relaxed) {
        crate::console::warn(
            "a module's ready code was dropped, since another release of isokern made it; make the \
             module again with this one",
        );
    }
}

pub(crate) fn generation() -> u64 {
    GENERATION.load(Ordering::Acquire)
}

/// The best image that a launch of this shape can run, as its place in an offer.
pub(crate) fn find(
    compiler: &dyn Compiler,
    (module, kernel): (&Module, usize),
    wanted: Specialization,
) -> Option<(Arc<[Image]>, usize)> {
    let offers = Vec::from_iter(lock(&OFFERS).iter().filter_map(Weak::upgrade));
    let source = (!offers.is_empty()).then(|| digest(&(module, kernel)))?;
    let serves = |Specialization { group_size, ragged, disjoint }| {
        group_size == wanted.group_size
            && (wanted.disjoint || !disjoint)
            && (0..3).all(|axis| ragged[axis] || !wanted.ragged[axis])
    };
    compiler.ready_targets().into_iter().find_map(|target| {
        let is_it =
            |it: &Image| it.source == source && it.target == target && serves(it.specialization);
        offers.iter().find_map(|offer| Some((offer.clone(), offer.iter().position(is_it)?)))
    })
}

/// A kernel that a launch would have compiled.
pub struct Rehearsed {
    pub(crate) module: Arc<Module>,
    pub(crate) kernel: usize,
    pub(crate) specialization: Specialization,
}

thread_local!(static REHEARSAL: RefCell<Option<Vec<Rehearsed>>> = const { RefCell::new(None) });

/// Runs `work`, in which this thread's launches do nothing, and gives each that differs.
pub fn rehearse(work: impl FnOnce()) -> Vec<Rehearsed> {
    struct Ending;
    impl Drop for Ending {
        fn drop(&mut self) {
            REHEARSAL.take();
        }
    }
    let _ending = Ending;
    REHEARSAL.set(Some(Vec::new()));
    work();
    REHEARSAL.take().unwrap_or_default()
}

pub fn is_rehearsing() -> bool {
    REHEARSAL.try_with(|all| all.borrow().is_some()).unwrap_or(false)
}

impl Rehearsed {
    pub(crate) fn note(self) {
        let is_same = |it: &Self| {
            (it.kernel, it.specialization) == (self.kernel, self.specialization)
                && it.module == self.module
        };
        if REHEARSAL.with_borrow(|all| !all.iter().flatten().any(is_same)) {
            REHEARSAL.with_borrow_mut(|all| all.get_or_insert_default().push(self));
        }
    }

    /// For [`PTX`] or a level of `cpu`, by its label. It needs no such device.
    pub fn translate(&self, target: &str) -> Result<Image> {
        let (module, specialization) = (&self.module, self.specialization);
        let kernel = module.kernels[self.kernel].name.clone();
        let prepare =
            |tuning| isokern_ir::passes::prepare(module, self.kernel, &specialization, &tuning);
        let translate = || match Target::ALL.into_iter().find(|level| level.label() == target) {
            Some(level) => exit::keep_out(|| crate::cpu::translate_for(level, prepare)),
            None => crate::cuda::translate_to_ptx(prepare),
        };
        let bytes = run_passes(translate).map_err(|error| {
            Error::new(error.kind(), format!("cannot compile `{kernel}` for {target}: {error}"))
        })?;
        let source = digest(&(&**module, self.kernel));
        Ok(Image { kernel, target: target.into(), source, specialization, bytes })
    }
}
