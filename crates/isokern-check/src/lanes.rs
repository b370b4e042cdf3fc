//! Sets of a group's items. An item's *lane* here is its number in the group.

use std::ops::{BitOr, Range, Sub};

use isokern_ir::SUB_GROUP_SIZE;

/// The most items in a group.
pub const MAX_GROUP_ITEMS: u32 = 1024;

pub(crate) const WORD: usize = SUB_GROUP_SIZE as usize;

/// One bit for each item, and so one word for each sub-group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Lanes(pub [u32; MAX_GROUP_ITEMS as usize / WORD]);

impl Lanes {
    /// The lanes below `count`.
    pub fn below(count: usize) -> Self {
        let ones = |word: usize| count.saturating_sub(word * WORD).min(WORD);
        Self(std::array::from_fn(|word| ((1u64 << ones(word)) - 1) as u32))
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(word, &bits)| {
            let rest = |bits: u32| (bits != 0).then_some(bits);
            std::iter::successors(rest(bits), move |bits| rest(bits & (bits - 1)))
                .map(move |bits| word * WORD + bits.trailing_zeros() as usize)
        })
    }

    pub fn first(&self) -> usize {
        self.iter().next().expect("the set is not empty")
    }

    #[inline(always)]
    pub fn insert_if(&mut self, lane: usize, condition: bool) {
        self.0[lane / WORD] |= u32::from(condition) << (lane % WORD);
    }
}

impl BitOr for Lanes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl Sub for Lanes {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }
}

/// The lanes that run a step, in the form that loops over them want. There is at least one.
pub(crate) struct Active {
    /// From the first lane to just past the last.
    pub span: Range<usize>,
    /// Each lane, if the span has gaps. Otherwise empty.
    pub scattered: Vec<u16>,
    /// No other item is live, so the other lanes of a register may be overwritten.
    pub whole: bool,
}

impl Active {
    pub const FIRST_LANE: Active = Active { span: 0..1, scattered: Vec::new(), whole: true };

    pub fn new(lanes: &Lanes, whole: bool) -> Self {
        let first = lanes.first();
        let last_word = lanes.0.iter().rposition(|&bits| bits != 0).unwrap_or(0);
        let end = (last_word + 1) * WORD - lanes.0[last_word].leading_zeros() as usize;
        let count = lanes.0[..=last_word].iter().map(|bits| bits.count_ones() as usize).sum();
        let mut scattered = Vec::new();
        if count != end - first {
            scattered.reserve(count);
            lanes.iter().for_each(|lane| scattered.push(lane as u16));
        }
        Self { span: first..end, scattered, whole }
    }

    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize)) {
        if self.scattered.is_empty() {
            self.span.clone().for_each(visit);
        } else {
            self.scattered.iter().for_each(|&lane| visit(lane.into()));
        }
    }

    #[inline(always)]
    pub fn filter(&self, mut test: impl FnMut(usize) -> bool) -> Lanes {
        let mut lanes = Lanes::default();
        self.for_each(|lane| lanes.insert_if(lane, test(lane)));
        lanes
    }

    /// Those of `lanes`, the same set as this, whose word is 0 rather than 1, if there are any.
    pub fn zeros(&self, lanes: &Lanes, words: &[u64]) -> Option<Lanes> {
        // Most checks pass in every lane, and this finds that out with vector instructions.
        if words[self.span.clone()].iter().fold(1, |all, word| all & word) == 1 {
            return None;
        }
        let mut ones = Lanes::default();
        let (first, end) = (self.span.start / WORD, self.span.end);
        for (bits, words) in ones.0[first..].iter_mut().zip(words[first * WORD..end].chunks(WORD)) {
            *bits = words.iter().rev().fold(0, |bits, &word| bits << 1 | (word & 1) as u32);
        }
        Some(*lanes - ones).filter(|zeros| !zeros.is_empty())
    }

    #[inline(always)]
    pub fn find(&self, mut test: impl FnMut(usize) -> bool) -> Option<usize> {
        if self.scattered.is_empty() {
            self.span.clone().find(|&lane| test(lane))
        } else {
            self.scattered.iter().map(|&lane| usize::from(lane)).find(|&lane| test(lane))
        }
    }
}
