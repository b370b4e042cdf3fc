//! Running sums of floats, by the same additions as the kernels make.
//!
//! Adding -0 changes nothing, so it stands for a missing carry and fills up the last tile.

use std::ops::{Add, Neg, Range};

use isokern_runtime::library::Threads;

use super::machine::{LINE, Pointer, end_streaming, prefetch, stream, vectorized};
use super::one_pass;
use crate::scan::{GROUP, LANES, per_item};

const TILES_IN_A_BLOCK: usize = 8;
/// An item's elements fit in this many, which are added to at once.
const WIDE: usize = 16;
const BYTES_AHEAD: usize = 4096;

pub(super) trait Real:
    bytemuck::Pod + Add<Output = Self> + Neg<Output = Self> + Send + Sync
{
    const PER_ITEM: usize = per_item(size_of::<Self>());
    /// What a sub-group takes of a tile.
    const SHARE: usize = Self::PER_ITEM * LANES;
    const LINES: usize = Self::SHARE * size_of::<Self>() / LINE;
    const TILE: usize = Self::PER_ITEM * GROUP;

    #[inline(always)]
    fn nothing() -> Self {
        -Self::zeroed()
    }
}

impl Real for f32 {}
impl Real for f64 {}

/// Room for a share, and for the last item's wide access.
#[repr(align(64))]
struct Room<F>([F; WIDE * (LANES + 1)]);

impl<F: Real> Room<F> {
    fn new() -> Self {
        Self([F::nothing(); _])
    }

    /// Copies some lines to their place in a share, if there is one, which must be whole lines.
    #[inline(always)]
    unsafe fn stream_lines(&self, lines: Range<usize>, to: Option<*mut F>) {
        let (Some(to), skipped) = (to, lines.start * LINE) else { return };
        // SAFETY: the caller's promise.
        unsafe {
            let from = self.0.as_ptr().byte_add(skipped);
            stream(from.cast(), to.byte_add(skipped).cast(), lines.len() * LINE);
        }
    }
}

/// A reduction's total of one tile: lane by lane, then as a tree.
struct Total<F>([F; LANES]);

impl<F: Real> Total<F> {
    #[inline(always)]
    fn new() -> Self {
        Self([F::nothing(); _])
    }

    /// Only the last values may be no multiple of the lanes.
    #[inline(always)]
    fn add(&mut self, values: &[F]) {
        let ((rows, rest), mut lanes) = (values.as_chunks::<LANES>(), self.0);
        for row in rows {
            lanes = std::array::from_fn(|lane| lanes[lane] + row[lane]);
        }
        self.0 = lanes;
        self.0.iter_mut().zip(rest).for_each(|(total, &value)| *total = *total + value);
    }

    #[inline(always)]
    fn finish(mut self) -> F {
        for count in (0..LANES.ilog2()).rev().map(|level| 1 << level) {
            (0..count).for_each(|at| self.0[at] = self.0[2 * at] + self.0[2 * at + 1]);
        }
        self.0[0]
    }

    #[inline(always)]
    fn of(tile: &[F]) -> F {
        let mut total = Self::new();
        total.add(tile);
        total.finish()
    }
}

/// Scans one share after `carry`, and gives its total. `meanwhile` is given each lane once, a few at a time.
#[inline(always)]
fn scan_share<F: Real>(
    values: &[F],
    (carry, is_exclusive): (F, bool),
    [Room(staged), Room(results)]: [&mut Room<F>; 2],
    mut meanwhile: impl FnMut(Range<usize>),
) -> F {
    #[cfg(target_arch = "x86_64")]
    if let (4, Ok(values)) = (size_of::<F>(), bytemuck::cast_slice(values).try_into())
        && is_x86_feature_detected!("avx2")
    {
        let results = bytemuck::cast_slice_mut(results).first_chunk_mut().expect("it has room");
        let carry = (bytemuck::cast(carry), is_exclusive);
        // SAFETY: the processor has it.
        return bytemuck::cast(unsafe {
            super::transposed::scan_share(values, carry, results, meanwhile)
        });
    }
    let values = if values.len() == F::SHARE {
        values
    } else {
        results.fill(F::nothing());
        results[..values.len()].copy_from_slice(values);
        &results[..F::SHARE]
    };
    // Each lane's total is in the upper half.
    let mut prefixes = [F::nothing(); 2 * LANES];
    for lane in 0..LANES {
        let (own, staged) = (&values[lane * F::PER_ITEM..], &mut staged[lane * WIDE..]);
        let mut prefix = own[0];
        (staged[0], staged[1]) = (F::nothing(), prefix);
        for k in 1..F::PER_ITEM {
            prefix = prefix + own[k];
            // SAFETY: it is a reference. Left alone, the compiler packs these into vectors one by one.
            unsafe { std::ptr::write_volatile(&mut staged[k + 1], prefix) };
        }
        prefixes[LANES + lane] = prefix;
        meanwhile(lane..lane + 1);
    }
    for level in 0..LANES.ilog2() {
        let sums: [F; LANES] =
            std::array::from_fn(|at| prefixes[LANES + at - (1 << level)] + prefixes[LANES + at]);
        prefixes[LANES..].copy_from_slice(&sums);
    }
    for lane in 0..LANES {
        let before = carry + prefixes[LANES + lane - 1];
        let own = staged[lane * WIDE + usize::from(!is_exclusive)..][..WIDE].as_ref();
        let sums: [F; WIDE] = std::array::from_fn(|k| before + own[k]);
        results[lane * F::PER_ITEM..][..WIDE].copy_from_slice(&sums);
    }
    prefixes[2 * LANES - 1]
}

/// The inclusive scan of tiles' totals, which come a few at a time. A result needs only those before it.
struct Carries<F> {
    start: F,
    /// Those of the unfinished tile of totals, what came before it, and the total of its whole shares.
    totals: Vec<F>,
    carry: F,
    earlier_shares: F,
    above: Option<Box<Self>>,
    rooms: [Room<F>; 2],
}

impl<F: Real> Carries<F> {
    fn new(start: F) -> Self {
        let (earlier_shares, rooms) = (F::nothing(), [Room::new(), Room::new()]);
        Self { start, totals: Vec::new(), carry: start, earlier_shares, above: None, rooms }
    }

    /// Replaces each with its result. They do not reach into a further share.
    fn scan(&mut self, totals: &mut [F]) {
        let skipped = self.totals.len() % F::SHARE;
        self.totals.extend_from_slice(totals);
        let share = &self.totals[self.totals.len() - totals.len() - skipped..];
        let carry = self.carry + self.earlier_shares;
        let total = vectorized(|| scan_share(share, (carry, false), self.rooms.each_mut(), |_| ()));
        totals.copy_from_slice(&self.rooms[1].0[skipped..share.len()]);
        if share.len() == F::SHARE {
            self.earlier_shares = self.earlier_shares + total;
        }
        if self.totals.len() == F::TILE {
            let mut carry = [Total::of(&self.totals)];
            self.above.get_or_insert_with(|| Self::new(self.start).into()).scan(&mut carry);
            ([self.carry], self.earlier_shares) = (carry, F::nothing());
            self.totals.clear();
        }
    }
}

type OfTiles<F> = [F; TILES_IN_A_BLOCK];

struct Sums<F> {
    input: Pointer<F>,
    output: Pointer<F>,
    is_exclusive: bool,
    streams: bool,
}

/// # Safety
///
/// The two have as many `F`s, and are the same memory or else apart.
pub(super) unsafe fn prefix_sums<F: Real>(
    threads: &Threads<'_>,
    input: *mut [u8],
    output: *mut [u8],
    start: Option<u64>,
) {
    const { assert!(F::SHARE.is_multiple_of(TILES_IN_A_BLOCK) && F::PER_ITEM < WIDE) };
    let sizes = [output.len() / size_of::<F>(), TILES_IN_A_BLOCK * F::TILE];
    let streams = one_pass::streams(input, output) && output.addr().is_multiple_of(LINE);
    let (input, output) = (Pointer::<F>::new(input), Pointer::new(output));
    let sums = Sums { input, output, is_exclusive: start.is_some(), streams };
    let from_bits = |bits: u64| bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<F>()]);
    let mut last = start.map_or(F::nothing(), from_bits);
    let mut carries = Carries::new(last);
    let carry = |mut totals: OfTiles<F>| {
        carries.scan(&mut totals);
        totals.rotate_right(1);
        std::mem::swap(&mut totals[0], &mut last);
        totals
    };
    let write = |block, carries, next| {
        vectorized(
            #[inline(always)]
            || {
                // SAFETY: a block is its claimer's alone.
                unsafe { sums.write(block, carries, next) }
            },
        )
    };
    one_pass::run(threads, sizes, |block| write(0..0, [F::nothing(); _], block), carry, write);
}

impl<F: Real> Sums<F> {
    /// Gives the totals of `next`, which it reads meanwhile, so that memory is never idle.
    #[inline(always)]
    unsafe fn write(
        &self,
        own: Range<usize>,
        carries: OfTiles<F>,
        next: Range<usize>,
    ) -> OfTiles<F> {
        let (mut rooms, mut totals) = ([(); 3].map(|()| Room::new()), [F::nothing(); _]);
        let [staged, mut results, mut waiting] = rooms.each_mut();
        // Where the waiting results belong. Streaming them is spread over the next share.
        let mut unwritten: Option<*mut F> = None;
        let share_of = |block: &Range<usize>, skipped: usize| {
            let start = block.end.min(block.start + skipped);
            // SAFETY: it is part of one of the caller's ranges.
            unsafe {
                std::slice::from_raw_parts(self.input.at(start), F::SHARE.min(block.end - start))
            }
        };
        for tile in 0..own.len().max(next.len()).div_ceil(F::TILE) {
            let (mut total, mut earlier_shares) = (Total::new(), F::nothing());
            for skipped in (tile * F::TILE..).step_by(F::SHARE).take(GROUP / LANES) {
                let (values, later) = (share_of(&own, skipped), share_of(&next, skipped));
                total.add(later);
                if values.is_empty() {
                    continue;
                }
                let ahead = later.as_ptr().wrapping_byte_add(BYTES_AHEAD);
                let (to, carry) =
                    (unwritten.take(), (carries[tile] + earlier_shares, self.is_exclusive));
                let total = scan_share(
                    values,
                    carry,
                    [staged, results],
                    #[inline(always)]
                    |lanes| {
                        let lines = lanes.start * F::LINES / LANES..lanes.end * F::LINES / LANES;
                        for line in lines.clone() {
                            prefetch(ahead.wrapping_byte_add(line * LINE));
                        }
                        // SAFETY: a whole share is whole lines, and the caller's.
                        unsafe { waiting.stream_lines(lines, to) };
                    },
                );
                earlier_shares = earlier_shares + total;
                let (to, count) = (self.output.at(own.start + skipped), values.len());
                match self.streams && count == F::SHARE {
                    true => (unwritten, results, waiting) = (Some(to), waiting, results),
                    // SAFETY: the share is the caller's, and no longer read.
                    false => unsafe { to.copy_from_nonoverlapping(results.0.as_ptr(), count) },
                }
            }
            totals[tile] = total.finish();
        }
        // SAFETY: as above.
        unsafe { waiting.stream_lines(0..F::LINES, unwritten) };
        end_streaming();
        totals
    }
}
