//! Plans and their tables, kept for the next transform of the same length.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

use isokern_runtime::{Device, Result};

/// Past either, the plans that were used longest ago go.
const MOST_BYTES: usize = 64 << 20;
const MOST_PLANS: usize = 256;
/// So many more stay whatever their size, since one call may take a real transform's table, a
/// convolution's and that of its passes.
const MOST_LARGE: usize = 3;

struct Kept {
    device: Device,
    key: [usize; 3],
    bytes: usize,
    plan: Arc<dyn Any + Send + Sync>,
}

/// The latest is last.
static KEPT: Mutex<Vec<Kept>> = Mutex::new(Vec::new());

/// Frees the plans of all devices. Transforms make them again when they need them.
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::fft::{Fft, clear_plans};
///
/// let ones = Array::<Complex<f32>>::ones(&queue, 4)?;
/// let before = Fft::last_axis().forward(&ones)?.to_vec()?;
/// clear_plans();
/// assert_eq!(Fft::last_axis().forward(&ones)?.to_vec()?, before);
/// # Ok::<(), isokern::Error>(())
/// ```
pub fn clear_plans() {
    let plans = std::mem::take(&mut *KEPT.lock().unwrap_or_else(PoisonError::into_inner));
    drop(plans);
}

/// The plan of this type and key. `make` also gives the bytes that it holds.
pub(super) fn cached<P: Any + Send + Sync>(
    device: &Device,
    key: [usize; 3],
    make: impl FnOnce() -> Result<(P, usize)>,
) -> Result<Arc<P>> {
    let lock = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let is_it = |it: &Kept| it.key == key && it.device == *device && it.plan.is::<P>();
    let mut kept = lock();
    if let Some(at) = kept.iter().rposition(is_it) {
        let plan = kept[at].plan.clone();
        kept[at..].rotate_left(1);
        return Ok(plan.downcast().expect("its type was tested"));
    }
    drop(kept);

    let (plan, bytes) = make()?;
    let (plan, mut kept) = (Arc::new(plan), lock());
    kept.push(Kept { device: device.clone(), key, bytes, plan: plan.clone() });
    let (mut total, mut large, oldest) = (0, 0, kept.len().saturating_sub(MOST_PLANS));
    let mut dropped = Vec::new();
    for at in (0..kept.len()).rev() {
        match total + kept[at].bytes {
            sum @ ..=MOST_BYTES if at >= oldest => total = sum,
            _ if at >= oldest && large < MOST_LARGE => large += 1,
            _ => dropped.push(kept.remove(at)),
        }
    }
    // Freeing takes the runtime's locks.
    drop((kept, dropped));
    Ok(plan)
}
