//! Plans and their tables, kept for the next transform of the same length.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

use isokern_runtime::{Device, Result};

/// Past either, the plans that were used longest ago go. The latest always stays.
const MOST_BYTES: usize = 64 << 20;
const MOST_PLANS: usize = 256;

struct Kept {
    device: Device,
    key: [usize; 3],
    bytes: usize,
    plan: Arc<dyn Any + Send + Sync>,
}

/// The latest is last.
static KEPT: Mutex<Vec<Kept>> = Mutex::new(Vec::new());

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
    let mut total = 0;
    let fits = |it: &&Kept| {
        total += it.bytes;
        total <= MOST_BYTES
    };
    let surplus = kept.len() - kept.iter().rev().take(MOST_PLANS).take_while(fits).count().max(1);
    // Freeing takes the runtime's locks.
    let dropped = Vec::from_iter(kept.drain(..surplus));
    drop((kept, dropped));
    Ok(plan)
}
