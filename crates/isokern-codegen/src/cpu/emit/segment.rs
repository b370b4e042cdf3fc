//! The loop over a group's vectors that runs one segment.

use isokern_ir::Region;

use super::{Emitter, Version};
use crate::cpu::guesses::{self, Guesses};
use crate::cpu::llvm::{Block, Operand, Ty, Variable, Writer};
use crate::cpu::plan::Segment;
use crate::cpu::{tile, width};

/// Which items of the group have returned or faulted.
#[derive(Clone, Copy)]
pub struct Ended {
    count: Variable,
    /// A byte for each item, with room for a whole last vector.
    flags: Operand,
    bytes: u32,
}

impl Ended {
    pub fn new(w: &mut Writer, items: u32) -> Self {
        let bytes = items.next_multiple_of(64);
        let ended =
            Self { count: w.variable(Ty::I64), flags: w.stack(Ty::int(8).times(bytes)), bytes };
        ended.clear(w);
        ended
    }

    fn clear(self, w: &mut Writer) {
        w.clear(self.count);
        w.store(self.flags, Ty::int(8).times(self.bytes).constant(0));
    }

    fn count_is(self, w: &mut Writer, relation: &str, items: u32) -> Operand {
        let count = w.get(self.count);
        w.icmp(relation, count, Ty::I64.constant(items.into()))
    }

    /// Makes ready for the next group.
    pub fn reset(self, w: &mut Writer) {
        let clean = self.count_is(w, "eq", 0);
        w.either(clean, None, |w, clean| {
            if !clean {
                self.clear(w);
            }
            None
        });
    }
}

impl Emitter<'_> {
    pub(super) fn end_items(&mut self, lanes: Operand) {
        let Some(ended) = self.ended else { return };
        let w = &mut *self.w;
        let address = w.offset(ended.flags, self.first);
        let old = w.load(address, lanes.ty.of_ints(8));
        let new = w.select(lanes, old.ty.constant(1), old);
        w.store(address, new);
        let bits = w.mask_bits(lanes);
        let bits = w.word_of(bits);
        let (before, more) = (w.get(ended.count), w.call("ctpop", &[bits]));
        let count = w.op("add", before, more);
        w.set(ended.count, count);
    }

    /// Runs whole vectors through the fast version. The general one takes those for which a guess
    /// fails, what is left over, and all of a group in which some item has ended.
    pub(super) fn segment(&mut self, segment: &Segment) {
        if segment.items == 0 || segment.region.insts.is_empty() {
            return;
        }
        let cx = self.cx;
        let hoisted = guesses::hoist(&segment.region, cx.table);
        let guesses = Guesses::new(&hoisted, cx.table);
        let native = tile::lanes(cx.group_size, self.w.target.lanes());
        let native = cx.analyse(&hoisted, native, &guesses);
        let widths = width::choose(segment, &hoisted, &native, cx.table, self.w.target);
        let whole = if widths.fast == 1 { 0 } else { segment.items / widths.fast * widths.fast };
        let number = |items: u32| Ty::I64.constant(items.into());

        let next = self.w.variable(Ty::I64);
        self.w.clear(next);
        let clean = cx.ended.map(|ended| ended.count_is(self.w, "eq", 0));
        let [choose, fast, general, step, end] = [(); 5].map(|()| self.w.block());
        self.w.fall_into(choose);
        if whole > 0 {
            let first = self.w.get(next);
            let fits = self.w.icmp("ult", first, number(whole));
            let usual = clean.map_or(fits, |clean| self.w.and(fits, clean));
            self.w.branch_likely(usual, fast, general);

            self.w.start(fast);
            let first = if whole == widths.fast { number(0) } else { self.w.get(next) };
            let run = Run { segment, region: &hoisted, width: widths.fast, first };
            self.vector_of(run, &guesses, Some(general));
            let more = self.advance(next, first, widths.fast, number(whole));
            self.w.branch(more, fast, if whole == segment.items { end } else { general });
        } else {
            self.w.jump(general);
        }

        self.w.start(general);
        let mut until = number(segment.items);
        if whole > 0 {
            let first = self.w.get(next);
            let past = self.w.plus(first, widths.fast.into());
            until = self.w.call("umin", &[past, until]);
        }
        self.w.fall_into(step);
        let first = self.w.get(next);
        let run = Run { segment, region: &segment.region, width: widths.general, first };
        self.vector_of(run, &Guesses::default(), None);
        let more = self.advance(next, first, widths.general, until);
        let back = self.w.block();
        self.w.branch(more, step, back);
        self.w.start(back);
        let more = self.w.icmp("ult", until, number(segment.items));
        self.w.branch(more, choose, end);

        self.w.start(end);
        // The spine may load what the items' checks were guarding.
        if let Some(ended) = cx.ended.filter(|_| !segment.is_last) {
            let some_live = ended.count_is(self.w, "ult", cx.group_size.iter().product());
            self.w.expect(some_live, self.done);
        }
    }

    /// Moves on by one vector, and says whether items are left.
    fn advance(&mut self, next: Variable, first: Operand, width: u32, until: Operand) -> Operand {
        let past = self.w.plus(first, width.into());
        self.w.set(next, past);
        self.w.icmp("ult", past, until)
    }

    /// Writes a segment's fast version if there is a way to `bail` out, and else its general one.
    fn vector_of(&mut self, run: Run<'_>, guesses: &Guesses, bail: Option<Block>) {
        let (cx, done) = (self.cx, self.w.block());
        let lanes = tile::lanes(cx.group_size, run.width);
        let uniformity = cx.analyse(run.region, lanes, guesses);
        let version = Version { lanes, uniformity: &uniformity, guesses, bail };
        let mut emitter = Emitter::new(self.w, cx, self.values, version, run.first, done);
        emitter.ended = cx.ended.filter(|_| !run.segment.is_last);
        let item = emitter.consecutive(run.first, 1);
        emitter.define(run.region.params[0], item);
        if bail.is_none() {
            emitter.mask_absent(run.segment.items);
        }
        emitter.region(run.region);
        self.w.start(done);
    }

    /// Leaves out the lanes past the last item, and those whose items have ended.
    fn mask_absent(&mut self, items: u32) {
        let (width, mut live) = (self.width(), self.mask);
        if !items.is_multiple_of(width) {
            let first = self.w.convert("trunc", self.first, Ty::I32);
            let left = self.w.op("sub", Ty::I32.constant(items.into()), first);
            let left = self.w.splat(left, width);
            live = self.w.icmp("slt", left.ty.ramp(0, 1), left);
        }
        if let Some(ended) = self.cx.ended {
            let address = self.w.offset(ended.flags, self.first);
            let flags = self.w.load(address, Ty::int(8).times(width));
            let running = self.w.icmp("eq", flags, flags.ty.constant(0));
            live = self.w.and(live, running);
            let any = self.w.any(live);
            self.w.unless_jump(any, self.done);
        }
        if width > 1 {
            self.mask = live;
        }
    }
}

/// One vector of a segment.
#[derive(Clone, Copy)]
struct Run<'a> {
    segment: &'a Segment,
    region: &'a Region,
    width: u32,
    first: Operand,
}
