//! Votes and sub-group operations, at a place where all the items are together.

use super::variable;
use crate::code::{Code, V};
use crate::lower::portable::entry::local_index;
use crate::{
    Atomic, AtomicOp, Binary, Function, Inst, Layout, Op, Order, SUB_GROUP_SIZE, Scope, Type,
};

const LANES: u64 = SUB_GROUP_SIZE as u64;

/// The most words that an item passes at one meeting, counting the one that says it is there.
pub(super) fn widest(function: &Function) -> u64 {
    let mut words = 1;
    function.body.walk(&mut |inst| {
        if inst.op == Op::Shuffle {
            words = words.max(1 + function.ty(inst.args[1]).bytes().div_ceil(4));
        }
    });
    words
}

pub(super) struct Exchange<'c> {
    code: &'c Code,
    items: u64,
    native: bool,
    /// Shared rows with a word for each item.
    rows: V<'c>,
    /// Two shared words, which votes use in turn.
    tallies: V<'c>,
    /// A variable that counts the votes.
    votes: V<'c>,
}

impl<'c> Exchange<'c> {
    pub fn new(code: &'c Code, items: u32, rows: u64, native: bool) -> Self {
        let words = |count: u64| {
            code.value(Op::Shared(Layout { size: 4 * count, align: 4 }), &[], Type::Ptr)
        };
        let (items, votes) = (u64::from(items), variable(code, Some(code.constant(Type::I32, 0))));
        Self { code, items, native, rows: words(rows * items), tallies: words(2), votes }
    }

    /// Whether any item of the group, or of the sub-group, passes true.
    ///
    /// Those that do write the vote's number. No word is ever cleared, which saves two barriers: one
    /// that holds the number by chance gives all items the same needless iteration.
    pub fn any(&self, vote: V<'c>, in_sub_group: bool) -> V<'c> {
        if in_sub_group {
            return self.native_ballot(vote).ne(0);
        }
        let number = self.votes.load(Type::I32) + 1;
        self.votes.store(number);
        let tally = self.tallies.offset(((number & 1) * 4).to(Type::I64));
        let atomic = |op| Op::Atomic(Atomic::new(op, Order::Relaxed, Scope::Group));
        vote.then(|| self.code.effect(atomic(AtomicOp::Store), &[tally, number]));
        self.barrier();
        self.code.value(atomic(AtomicOp::Load), &[tally], Type::I32).eq(number)
    }

    /// Appends what stands for a barrier or a sub-group operation of the active items.
    pub fn meet(&self, inst: Inst, active: V<'c>) {
        let args = self.code.all(&inst.args);
        let result = match inst.op {
            Op::Ballot if self.native => self.native_ballot(active & args[1]) & args[0],
            Op::Ballot => self.ballot(active & args[1]) & args[0],
            Op::Shuffle => self.shuffle(active, args[0], args[1], args[2]),
            Op::SubGroupBarrier if self.native => {
                return self.code.effect(inst.op, &[self.everyone()]);
            }
            _ => return self.barrier(),
        };
        self.code.replace(inst.results[0], result);
    }

    fn barrier(&self) {
        self.code.effect(Op::Barrier, &[]);
    }

    fn everyone(&self) -> V<'c> {
        self.code.constant(Type::I32, u32::MAX.into())
    }

    fn native_ballot(&self, vote: V<'c>) -> V<'c> {
        self.code.value(Op::Ballot, &[self.everyone(), vote], Type::I32)
    }

    fn word(&self, row: usize, item: V<'c>) -> V<'c> {
        self.rows.offset(((item + row as u64 * self.items) * 4).to(Type::I64))
    }

    fn ballot(&self, vote: V<'c>) -> V<'c> {
        let item = local_index(self.code);
        let first = item & !(LANES - 1);
        self.word(0, item).store(vote.to(Type::I32) << (item & (LANES - 1)));
        self.barrier();
        let end = (first + LANES).binary(Binary::UMin, self.items);
        let [_, votes] = self.code.repeat([first, item.like(0)], |[other, votes]| {
            let next = other + 1;
            (next.eq(end), [next, votes | self.word(0, other).load(Type::I32)])
        });
        self.barrier();
        votes
    }

    fn shuffle(&self, active: V<'c>, members: V<'c>, value: V<'c>, lane: V<'c>) -> V<'c> {
        let mut words = vec![value.to(Type::I32)];
        words.extend((value.ty().bits() == 64).then(|| (value.bits() >> 32).to(Type::I32)));
        let source = lane & (LANES - 1);
        let has = |mask: V<'c>| ((mask >> source) & 1).ne(0);
        let is_there;
        if self.native {
            is_there = has(self.native_ballot(active));
            let shuffle =
                |word| self.code.value(Op::Shuffle, &[self.everyone(), word, source], Type::I32);
            words = words.into_iter().map(shuffle).collect();
        } else {
            let item = local_index(self.code);
            let source = (item & !(LANES - 1)) | source;
            // A lane past the end of the group is not there, so the item reads its own words.
            let source = source.unless(source.ge(self.items), item);
            words.push(active.to(Type::I32));
            words.iter().enumerate().for_each(|(row, &word)| self.word(row, item).store(word));
            self.barrier();
            words = (0..words.len()).map(|row| self.word(row, source).load(Type::I32)).collect();
            self.barrier();
            is_there = words.remove(words.len() - 1).ne(0);
        }
        let theirs = match words[..] {
            [low, high] => low.to(Type::I64) | (high.to(Type::I64) << 32),
            _ => words[0],
        };
        (is_there & has(members) & lane.lt(LANES)).select(theirs.to(value.ty()), value)
    }
}
