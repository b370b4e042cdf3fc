//! Running sums of integers.

use std::ops::Range;

use isokern_runtime::library::Threads;

use super::machine::{Pointer, Word, vectorized};
use super::one_pass;

const BLOCK_BYTES: usize = 128 << 10;

struct Sums<W> {
    input: Pointer<W>,
    output: Pointer<W>,
    is_exclusive: bool,
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "only AVX2 streams"))]
    streams: bool,
}

/// # Safety
///
/// The two have as many `W`s, and are the same memory or else apart.
pub(super) unsafe fn prefix_sums<W: Word>(
    threads: &Threads<'_>,
    input: *mut [u8],
    output: *mut [u8],
    start: Option<u64>,
) {
    let (len, size) = (output.len() / size_of::<W>(), BLOCK_BYTES / size_of::<W>());
    let streams = one_pass::streams(input, output);
    let (input, output) = (Pointer::<W>::new(input), Pointer::new(output));
    let sums = Sums { input, output, is_exclusive: start.is_some(), streams };
    let mut sum = W::from_low_bits(start.unwrap_or(0));
    let carry = |total: W| {
        let before = sum;
        sum = before.plus(total);
        before
    };
    // SAFETY: a block is its claimer's alone.
    let total = |block| unsafe { sums.total(block) };
    // SAFETY: as above.
    let write = |block, before, next| unsafe { sums.write(block, before, next) };
    one_pass::run(threads, [len, size], total, carry, write);
}

impl<W: Word> Sums<W> {
    unsafe fn total(&self, range: Range<usize>) -> W {
        // SAFETY: the caller's range.
        let values = unsafe { std::slice::from_raw_parts(self.input.at(range.start), range.len()) };
        vectorized(|| values.iter().fold(W::from_low_bits(0), |sum, &it| sum.plus(it)))
    }

    /// Gives the total of `next`, which it reads meanwhile, so that memory is never idle.
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_mut, reason = "only AVX2 writes lines"))]
    unsafe fn write(&self, mut range: Range<usize>, mut sum: W, mut next: Range<usize>) -> W {
        let mut total = W::from_low_bits(0);
        #[cfg(target_arch = "x86_64")]
        if size_of::<W>() >= 4 && is_x86_feature_detected!("avx2") {
            use super::machine::LINE;

            let head = self.output.at(range.start).align_offset(LINE).min(range.len());
            let (first, per_line) = (range.start + head, LINE / size_of::<W>());
            let count = (range.end - first) / per_line * per_line;
            // Without enough to read next, it reads its own again, to no purpose.
            let reads_next = next.len() >= count;
            // SAFETY: these are parts of the caller's ranges, and the processor has AVX2.
            unsafe {
                sum = self.write_singly(range.start..first, sum);
                let other = if reads_next { next.start } else { first };
                [sum, total] = self.write_lines(first..first + count, sum, other);
            }
            range.start = first + count;
            match reads_next {
                true => next.start += count,
                false => total = W::from_low_bits(0),
            }
        }
        // SAFETY: the rest of the caller's ranges.
        unsafe {
            self.write_singly(range, sum);
            total.plus(self.total(next))
        }
    }

    unsafe fn write_singly(&self, range: Range<usize>, start: W) -> W {
        let (input, output, is_exclusive) =
            (self.input.at(0), self.output.at(0), self.is_exclusive);
        // SAFETY: the caller's range.
        range.fold(start, |before, at| unsafe {
            let after = before.plus(*input.add(at));
            *output.add(at) = if is_exclusive { before } else { after };
            after
        })
    }

    /// The range is whole lines of the output, and a `W` has 4 or 8 bytes. Gives the sum at its end, and
    /// the total of as many elements from `other` on.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    unsafe fn write_lines(&self, range: Range<usize>, start: W, other: usize) -> [W; 2] {
        use std::arch::x86_64::*;

        use super::machine::{end_streaming, prefetch};

        const BYTES_AHEAD: usize = 3072;

        let (is_wide, start, streams) = (size_of::<W>() == 8, start.into(), self.streams);
        let add = |a, b| if is_wide { _mm256_add_epi64(a, b) } else { _mm256_add_epi32(a, b) };
        let sub = |a, b| if is_wide { _mm256_sub_epi64(a, b) } else { _mm256_sub_epi32(a, b) };
        let last_of_each_half = |it| {
            if is_wide {
                _mm256_shuffle_epi32::<0xee>(it)
            } else {
                _mm256_shuffle_epi32::<0xff>(it)
            }
        };
        let mut sum = if is_wide {
            _mm256_set1_epi64x(start as i64)
        } else {
            _mm256_set1_epi32(start as i32)
        };
        let (left_out, mut totals) =
            (_mm256_set1_epi8(-i8::from(self.is_exclusive)), _mm256_setzero_si256());
        let [from, to, other] =
            [self.input.at(range.start), self.output.at(range.start), self.input.at(other)]
                .map(|it| it.cast::<__m256i>());
        for at in 0..range.len() * size_of::<W>() / 32 {
            // SAFETY: both are within their ranges.
            let (own, later) =
                unsafe { (from.add(at).read_unaligned(), other.add(at).read_unaligned()) };
            totals = add(totals, later);
            prefetch(other.wrapping_add(at).wrapping_byte_add(BYTES_AHEAD));
            let mut within = add(own, _mm256_slli_si256::<8>(own));
            if !is_wide {
                within = add(within, _mm256_slli_si256::<4>(within));
            }
            let halves = last_of_each_half(within);
            let swapped = _mm256_permute4x64_epi64::<0x4e>(halves);
            within = add(within, _mm256_blend_epi32::<0x0f>(swapped, _mm256_setzero_si256()));
            let sums = add(sum, sub(within, _mm256_and_si256(own, left_out)));
            sum = add(sum, add(halves, swapped));
            // SAFETY: it is within the range, and aligned.
            unsafe {
                if streams { _mm256_stream_si256(to.add(at), sums) } else { to.add(at).write(sums) }
            }
        }
        end_streaming();
        let fold = |total: W, &word: &u64| {
            total.plus(W::from_low_bits(word)).plus(W::from_low_bits(if is_wide {
                0
            } else {
                word >> 32
            }))
        };
        // SAFETY: any bits are words.
        let [sum, totals] =
            unsafe { std::mem::transmute::<[__m256i; 2], [[u64; 4]; 2]>([sum, totals]) };
        [W::from_low_bits(sum[0]), totals.iter().fold(W::from_low_bits(0), fold)]
    }
}
