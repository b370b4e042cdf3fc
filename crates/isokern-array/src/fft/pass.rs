//! A transform along an axis, as passes of Stockham's algorithm over memory.
//!
//! The data is blocks of `len` rows by `columns`. A pass transforms each column, and writes it with a
//! stride of `span`, so that the last leaves the result in order.

use isokern_lang::{Complex, Float, Value, func};

use super::roots::{root, root_less_one};

/// Past this, more of a twiddle factor comes from the second table.
const MOST_COARSE: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Value)]
pub(crate) struct Pass {
    pub len: usize,
    pub columns: usize,
    /// `inner` times the lengths of the earlier passes.
    pub span: usize,
    /// The stride of the axis.
    pub inner: usize,
    /// How many neighbouring turns share their coarse factors.
    pub fine: usize,
}

#[func]
impl Pass {
    /// Where a column begins, counted through all the blocks.
    #[inline(always)]
    pub fn source(self, column: usize) -> usize {
        column / self.columns * self.columns * self.len + column % self.columns
    }

    #[inline(always)]
    pub fn target(self, column: usize) -> usize {
        column / self.span * self.span * self.len + column % self.span
    }

    /// Row `r` of the column is first multiplied by the root `turn * r` of `turns() * len`.
    #[inline(always)]
    pub fn turn(self, column: usize) -> usize {
        column % self.span / self.inner
    }

    /// Where the two parts of that root are in [`twiddles`](Self::twiddles).
    #[inline(always)]
    pub fn twiddle_places(self, turn: usize, row: usize) -> (usize, usize) {
        ((self.fine + turn / self.fine) * self.len + row, row * self.fine + turn % self.fine)
    }
}

impl Pass {
    /// For an axis whose length is the product of these.
    pub fn all(lengths: &[usize], inner: usize) -> Vec<Self> {
        let (whole, mut turns) = (lengths.iter().product::<usize>(), 1);
        let pass = |&len: &usize| {
            let fine = (turns / 8).clamp(1, 16).max(turns * len / MOST_COARSE).min(turns);
            let (span, fine) = (turns * inner, 1 << fine.ilog2());
            turns *= len;
            Self { len, columns: whole / len * inner, span, inner, fine }
        };
        lengths.iter().map(pass).collect()
    }

    pub fn turns(self) -> usize {
        self.span / self.inner
    }

    /// The fine factors less one, and then the coarse ones. A first pass has none.
    pub fn twiddles<T: Float>(self) -> Vec<Complex<T>> {
        let Self { len, fine, .. } = self;
        let whole = self.turns() * len;
        if whole == len {
            return Vec::new();
        }
        let fine_factors = (0..len * fine).map(|at| root_less_one(at / fine * (at % fine), whole));
        let coarse = 0..self.turns().div_ceil(fine) * len;
        fine_factors.chain(coarse.map(|at| root(at / len * fine * (at % len), whole))).collect()
    }
}

/// In increasing order.
pub(crate) fn prime_factors(mut number: usize) -> Vec<usize> {
    let (mut factors, mut trial) = (Vec::new(), 2);
    while trial * trial <= number {
        match number.is_multiple_of(trial) {
            true => {
                factors.push(trial);
                number /= trial;
            }
            false => trial += 1,
        }
    }
    factors.extend((number > 1).then_some(number));
    factors
}

/// Its prime factors, with the twos paired into fours.
pub(crate) fn small_radices(len: usize) -> Vec<usize> {
    let twos = len.trailing_zeros() as usize;
    [vec![4; twos / 2], vec![2; twos % 2], prime_factors(len >> twos)].concat()
}

/// Few and even factors of `len`, the largest first. None is over `most`, unless it is prime.
pub(crate) fn split(len: usize, most: usize) -> Vec<usize> {
    let primes = prime_factors(len);
    let in_parts = |count: usize| {
        let mut parts = vec![1; count];
        for prime in primes.iter().rev() {
            *parts.last_mut()? *= prime;
            parts.sort_by(|a, b| b.cmp(a));
        }
        parts.iter().all(|part| *part <= most || primes.contains(part)).then_some(parts)
    };
    (1..).find_map(in_parts).expect("a part for each prime will do")
}

#[test]
fn lengths_split_evenly() {
    assert_eq!(split(1 << 24, 1024), [256; 3]);
    assert_eq!(split(2520, 512), [60, 42]);
    assert_eq!(split(2 * 1009, 512), [1009, 2]);
    assert_eq!(split(1, 512), [1]);
}
