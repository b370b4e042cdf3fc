//! The inputs that `peers/README.md` defines, and a way to compute long arrays quickly.

pub fn hash(index: usize, seed: u32) -> u32 {
    let h = (index as u32).wrapping_add(seed.wrapping_mul(0x9E37_79B9));
    let h = (h ^ (h >> 16)).wrapping_mul(0x85EB_CA6B);
    let h = (h ^ (h >> 13)).wrapping_mul(0xC2B2_AE35);
    h ^ (h >> 16)
}

pub fn uniform(count: usize, seed: u32, low: f64, high: f64) -> Vec<f32> {
    let unit = |index| f64::from(hash(index, seed) >> 8) / f64::from(1 << 24);
    tabulate(count, |index| (low + (high - low) * unit(index)) as f32)
}

/// `element(0)` to `element(count - 1)`, computed on all cores.
pub fn tabulate<T: Clone + Default + Send>(
    count: usize,
    element: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let (share, element) = (count.div_ceil(threads).max(1), &element);
    let mut elements = vec![T::default(); count];
    std::thread::scope(|scope| {
        for (part, slots) in elements.chunks_mut(share).enumerate() {
            scope.spawn(move || {
                (part * share..).zip(slots).for_each(|(index, slot)| *slot = element(index));
            });
        }
    });
    elements
}
