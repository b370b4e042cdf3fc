//! Taking blocks from a [pool](crate::field::pool), and finding keys in a [hash table](hashing).
//!
//! Every loop here ends after a bounded count of steps, whatever other items do.

use super::walk::{Cell, Purpose};
use super::{On, internal};
use crate::code::V;
use crate::field::pool::{CHANGED, DEAD, EXHAUSTED, STATE_WORDS, USED};
use crate::field::{Part, hashing};
use crate::{AtomicOp, Type, Unary};

impl<'c> On<'_, 'c> {
    pub fn capacity(self, pool: usize) -> V<'c> {
        self.fixed(Part::Sizes, self.word(pool as u64))
    }

    /// One less than the first power of two that is no less than the capacity or 2.
    fn wrapping_mask(self, pool: usize) -> V<'c> {
        self.word(u64::MAX) >> ((self.capacity(pool) - 1) | 1).unary(Unary::LeadingZeros)
    }

    fn state(self, pool: usize, word: usize) -> V<'c> {
        self.word((pool * STATE_WORDS + word) as u64)
    }

    fn latest(self, part: Part, index: V<'c>) -> V<'c> {
        self.code.value(internal(AtomicOp::Load), &[self.element(part, false, index, 4)], Type::I32)
    }

    fn is_exhausted(self, pool: usize) -> V<'c> {
        self.latest(Part::State, self.state(pool, EXHAUSTED)).ne(0)
    }

    /// Ends the item unless it found room.
    fn require_room(self, found: V<'c>, pool: usize, purpose: Purpose<'_, 'c>) {
        (!found).then(|| self.set(Part::State, self.state(pool, EXHAUSTED), self.word(1)));
        self.check_pool(found, pool, purpose);
    }

    /// What a slot holds. Activation gives it a block if it has none.
    pub fn block(self, pool: usize, slot: V<'c>, activation: Option<Purpose<'_, 'c>>) -> V<'c> {
        let block = self.read(Part::Slots(pool), slot, Type::I32);
        let Some(purpose) = activation else { return block };
        let allocate = || {
            let block = self.claim(pool, slot);
            self.require_room(block.ne(0), pool, purpose);
            self.set(Part::Slots(pool), slot, block);
            block
        };
        block.eq(0).branch(allocate, || block)
    }

    /// The block that the slot owns from now on, or 0.
    fn claim(self, pool: usize, slot: V<'c>) -> V<'c> {
        let (capacity, mask, key) = (self.capacity(pool), self.wrapping_mask(pool), slot + 1);
        // Odd, so that it comes to every place.
        let (step, zero) = (spread(key) | 1, self.word(0));
        let take = |place| {
            let owner =
                self.update(AtomicOp::CompareExchange, Part::Owners(pool), place, &[zero, key]);
            owner.eq(0).then(|| {
                self.update(AtomicOp::Add, Part::State, self.state(pool, USED), &[self.word(1)]);
                self.set(Part::State, self.state(pool, CHANGED), self.word(1));
            });
            owner.unless(owner.eq(0), key)
        };
        let [_, _, block] = self.code.repeat([slot & mask, zero, zero], |[place, tries, _]| {
            let visit = || {
                let owner = self.latest(Part::Owners(pool), place);
                owner.eq(0).branch(|| take(place), || owner)
            };
            let is_mine = place.lt(capacity).branch(visit, || self.word(DEAD.into())).eq(key);
            // All items would fight over the flag, so only a long search looks at it.
            let is_long = !is_mine & (tries & 15).eq(15);
            let is_over = is_long.branch(|| self.is_exhausted(pool), || is_mine) | tries.eq(mask);
            (is_over, [(place + step) & mask, tries + 1, zero.unless(is_mine, place + 1)])
        });
        block
    }

    /// Empties a slot. Its block is freed after the launch.
    pub fn release(self, pool: usize, slot: V<'c>) {
        self.read(Part::Slots(pool), slot, Type::I32).ne(0).then(|| {
            let block = self.update(AtomicOp::Swap, Part::Slots(pool), slot, &[self.word(0)]);
            block.ne(0).then(|| {
                self.update(AtomicOp::Or, Part::Owners(pool), block - 1, &[self.word(DEAD.into())]);
            });
        });
    }

    /// A place in the table, and whether it is the cell's. Activation enters the cell if it is new.
    pub fn look_up(
        self,
        node: usize,
        cell: &Cell<'c>,
        activation: Option<Purpose<'_, 'c>>,
    ) -> (V<'c>, V<'c>) {
        let ty = if self.tree.has_wide_keys(node) { Type::I64 } else { Type::I32 };
        let (keys, free) = (Part::Keys(node), self.code.constant(ty, 0));
        let key = self.number(node, free, cell) + 1;
        let high = (key.to(Type::I64) >> 32).to(Type::I32);
        let hash = spread(key.to(Type::I32) ^ (high * u64::from(hashing::MIXER)));
        let mask = self.wrapping_mask(node) * 2 + 1;
        let first = [(hash - 1) & mask, self.word(0), self.code.truth(false)];
        let [place, _, is_found] = self.code.repeat(first, |[previous, tries, _]| {
            let place = (previous + 1) & mask;
            let mut held = self.read(keys, place, ty);
            if activation.is_some() {
                let enter = || {
                    let old = self.update(AtomicOp::CompareExchange, keys, place, &[free, key]);
                    old.unless(old.eq(0), key)
                };
                // Keys that can get no block would only fill the table.
                let unless_full = || self.is_exhausted(node).branch(|| free, enter);
                held = held.eq(0).branch(unless_full, || held);
            }
            let is_found = held.eq(key);
            (is_found | held.eq(0) | tries.eq(mask), [place, tries + 1, is_found])
        });
        if let Some(purpose) = activation {
            self.require_room(is_found, node, purpose);
        }
        (place, is_found)
    }
}

fn spread(word: V<'_>) -> V<'_> {
    let product = word * u64::from(hashing::SPREADER);
    product ^ (product >> 16)
}
