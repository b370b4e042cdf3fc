//! Sorting a byte at a time, from the lowest.

use isokern_lang::{Plain, Storable};
use isokern_runtime::{Buffer, Grid, Queue, Result};

use super::Side;
use super::chunk_kernels::{GROUP, count_chunks, place_chunks};
use super::radix_kernels::{count_digits, place_by_digit};
use super::radix_tile::{DIGITS, FIXED_BYTES, MOST_PER_ITEM};
use super::sweep_kernels::{MOST_KEYS, count_all_digits, sweep};
use crate::function::Radix;
use crate::plan::{Job, Plan, fills_a_gpu, is_like_a_cpu, looks_back, shared_bytes};
use crate::tree::Tree;
use crate::{Array, Sum, exclusive_scan};

/// Each has a counter for each digit, so this keeps those within 8 MiB.
const MOST_SPANS: usize = 4096;
/// Larger values do not pass through shared memory; their positions do.
const LARGEST_PAYLOAD: usize = 16;

/// Gives the number of times that it changed sides.
pub(super) fn sort<K: Storable, V: Storable>(
    queue: &Queue,
    sides: [&Side; 2],
    radix: Radix,
) -> Result<usize> {
    let carries_values = size_of::<V>() <= LARGEST_PAYLOAD;
    let payload = if carries_values { size_of::<V>() } else { size_of::<usize>() };
    let room = shared_bytes(queue).saturating_sub(FIXED_BYTES) / DIGITS;
    let len = sides[0].keys.len();
    let sweeps = looks_back(queue) && len <= MOST_KEYS;
    // Large tiles write long runs and look back less often, but take many registers.
    let most = match fills_a_gpu(queue, len) {
        true if sweeps && payload == 0 => MOST_PER_ITEM,
        true if sweeps => 24,
        false if !is_like_a_cpu(queue) => 8,
        _ => 16,
    };
    let mut passes = Passes {
        queue,
        len,
        per_item: (room / (size_of::<K>() + payload)).clamp(1, most),
        flips: radix.flips(size_of::<K>()),
        counts: None,
    };
    if sweeps {
        passes.counts = Some(passes.count_all::<K>(&sides[0].keys)?);
    }
    for byte in 0..size_of::<K>() {
        let (from, to) = (sides[byte % 2], sides[1 - byte % 2].pairs::<K, V>()?);
        if carries_values {
            passes.run::<K, V>(byte, [&from.keys, &from.values, &to, &Tree::given()])?;
        } else {
            let positions = Tree::position(to.shape.clone(), None)?;
            passes
                .run::<K, usize>(byte, [&from.keys, &positions, &to, &from.fetched::<K, V>()?])?;
        }
    }
    Ok(size_of::<K>())
}

struct Passes<'a> {
    queue: &'a Queue,
    len: usize,
    per_item: usize,
    flips: [u64; 2],
    /// Of each digit in each byte, if tiles are to look back. Otherwise each pass counts.
    counts: Option<Buffer<u32>>,
}

impl Passes<'_> {
    fn plan(&self, keys: &Tree) -> Result<Plan> {
        let settings = [self.per_item, self.flips[0] as usize, self.flips[1] as usize];
        Plan::new(self.queue, &settings).flat(Job::load(keys))
    }

    /// How many keys a group counts, or on a processor an item.
    fn span(&self) -> usize {
        self.len.div_ceil(MOST_SPANS).next_multiple_of(self.per_item * DIGITS)
    }

    fn count_all<K: Plain>(&self, keys: &Tree) -> Result<Buffer<u32>> {
        let (&Self { queue, len, .. }, span) = (self, self.span());
        let (mut counts, mut plan) = (queue.zeros(size_of::<K>() * DIGITS)?, self.plan(keys)?);
        let (grid, operands) = (Grid::groups(len.div_ceil(span), DIGITS), plan.operands(queue)?);
        // SAFETY: the entry gives each of `len` keys.
        unsafe { count_all_digits::launch::<K>(queue, grid, operands, &mut counts, len, span) }?;
        Ok(counts)
    }

    /// `value` is made from a given key and payload.
    fn run<K: Plain, P: Plain>(
        &self,
        byte: usize,
        [keys, payloads, target, value]: [&Tree; 4],
    ) -> Result<()> {
        let (&Self { queue, len, .. }, shift) = (self, 8 * byte as u32);
        let mut plan =
            self.plan(keys)?.flat(Job::load(payloads))?.flat(Job::store(target, value))?;
        let Some(counts) = &self.counts else {
            return self.count_and_place::<K, P>(keys, plan, shift);
        };
        let tiles = len.div_ceil(self.per_item * DIGITS);
        let (counts, mut states) =
            (counts.slice(byte * DIGITS..)?, queue.zeros(tiles * DIGITS + 1)?);
        let (grid, operands) = (Grid::groups(tiles, DIGITS), plan.operands(queue)?);
        // SAFETY: the entries are those that the kernel names, for `len` elements.
        unsafe { sweep::launch::<K, P>(queue, grid, operands, &counts, &mut states, len, shift) }
            .map(drop)
    }

    fn count_and_place<K: Plain, P: Plain>(
        &self,
        keys: &Tree,
        mut plan: Plan,
        shift: u32,
    ) -> Result<()> {
        let (&Self { queue, len, .. }, span) = (self, self.span());
        let (spans, by_chunks) = (len.div_ceil(span), is_like_a_cpu(queue));
        let (spans, grid) = match by_chunks {
            true => (spans.next_multiple_of(GROUP), Grid::groups(spans.div_ceil(GROUP), GROUP)),
            false => (spans, Grid::groups(spans, DIGITS)),
        };
        let (mut starts, mut counting) =
            (Array::<usize>::allocate(queue, &[DIGITS * spans])?, self.plan(keys)?);
        let count = if by_chunks { count_chunks::launch::<K> } else { count_digits::launch::<K> };
        // SAFETY: the entry gives each of `len` keys.
        unsafe { count(queue, grid, counting.operands(queue)?, &mut starts, len, span, shift) }?;
        exclusive_scan(queue, starts.view(), &mut starts, 0, Sum)?;
        let place =
            if by_chunks { place_chunks::launch::<K, P> } else { place_by_digit::launch::<K, P> };
        // SAFETY: the entries are those that the kernels name, for `len` elements.
        unsafe { place(queue, grid, plan.operands(queue)?, &starts, len, span, shift) }.map(drop)
    }
}
