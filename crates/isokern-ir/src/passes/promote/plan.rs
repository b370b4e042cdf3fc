//! Finds the private memory that can be cut into slots, each always accessed whole.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::Range;
use crate::{Binary, Function, Inst, Layout, Op, Type, Value};

/// An array with more stays in memory: every loop that writes it would carry them all.
const MAX_SLOTS: usize = 256;

/// Where a pointer points: an allocation, by its own pointer, and the possible offsets.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub allocation: Value,
    pub offsets: Range,
}

pub(super) struct Allocation {
    layout: Layout,
    /// The type of the slot at each offset.
    pub slots: BTreeMap<u64, Type>,
}

pub(super) struct Plan {
    pub allocations: FxHashMap<Value, Allocation>,
    pub places: FxHashMap<Value, Place>,
    /// The most slots that one access may choose among.
    choices: u64,
}

impl Plan {
    pub fn new(function: &Function, choices: u64, range: impl Fn(Value) -> Range) -> Self {
        let mut plan =
            Self { allocations: FxHashMap::default(), places: FxHashMap::default(), choices };
        let mut refused = FxHashSet::default();
        function.body.walk(&mut |inst| {
            let understood = usize::from(plan.visit(function, inst, &range).is_some());
            let escaping = inst.args.iter().skip(understood);
            refused.extend(escaping.filter_map(|arg| Some(plan.places.get(arg)?.allocation)));
        });
        function.body.for_each_exit(&mut |exit| {
            let places = exit.args.iter().filter_map(|arg| plan.places.get(arg));
            refused.extend(places.map(|place| place.allocation));
        });
        plan.allocations.retain(|pointer, allocation| {
            !refused.contains(pointer) && allocation.slots.len() <= MAX_SLOTS
        });
        plan.places.retain(|_, place| plan.allocations.contains_key(&place.allocation));
        plan
    }

    /// Gives `Some` if the instruction's use of its first argument suits promotion.
    fn visit(
        &mut self,
        function: &Function,
        inst: &Inst,
        range: &impl Fn(Value) -> Range,
    ) -> Option<()> {
        if let Op::Private(layout) = inst.op {
            let allocation = inst.results[0];
            self.allocations.insert(allocation, Allocation { layout, slots: BTreeMap::new() });
            self.places
                .insert(allocation, Place { allocation, offsets: Range::between(Type::I64, 0, 0) });
        }
        let place = *self.places.get(inst.args.first()?)?;
        let ty = function.ty(match inst.op {
            Op::Offset => {
                let offsets = place.offsets.binary(Binary::Add, range(inst.args[1]));
                self.places.insert(inst.results[0], Place { offsets, ..place });
                return Some(());
            }
            Op::Load { volatile: false } => inst.results[0],
            Op::Store { volatile: false } => inst.args[1],
            _ => return None,
        });
        let reached = self.reached(place, ty)?;
        let slots = &mut self.allocations.get_mut(&place.allocation)?.slots;
        reached.into_iter().try_for_each(|offset| {
            let before = slots.range(..offset + ty.bytes()).next_back();
            match before.filter(|(start, slot)| *start + slot.bytes() > offset) {
                Some((&start, &slot)) => {
                    (start == offset && interchangeable(slot, ty)).then_some(())
                }
                None => slots.insert(offset, ty).is_none().then_some(()),
            }
        })
    }

    /// The offsets at which an access may be, unless they are too many. Those outside the
    /// allocation are left out: a check keeps them from happening.
    pub fn reached(&self, place: Place, ty: Type) -> Option<SmallVec<[u64; 2]>> {
        let (layout, offsets) = (self.allocations[&place.allocation].layout, place.offsets);
        let Some(last) = layout.size.checked_sub(ty.bytes()) else { return Some(SmallVec::new()) };
        if offsets.constant().is_some() {
            return Some((offsets.min <= last).then_some(offsets.min).into_iter().collect());
        }
        let step = ty.bytes().max(1 << offsets.trailing_zeros.min(32));
        let first = offsets.min.checked_next_multiple_of(step)?;
        let all = (first..=last.min(offsets.max)).step_by(step as usize);
        let reached: SmallVec<_> = all.take(self.choices as usize + 1).collect();
        (layout.align >= ty.bytes() && reached.len() as u64 <= self.choices).then_some(reached)
    }
}

/// Whether a cast of the bits turns one into the other.
fn interchangeable(a: Type, b: Type) -> bool {
    a == b || (a.bits() == b.bits() && a != Type::Ptr && b != Type::Ptr)
}
