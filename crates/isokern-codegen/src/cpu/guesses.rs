//! Decides what the fast version of a segment may guess.
//!
//! The fast version runs with all its lanes active, and supposes that checks pass and that
//! comparisons of evenly spaced values come out the same in every lane. When a guess fails, the
//! general version starts those items again. That is only right before they have had any effect,
//! so later tests that depend on nothing but the ids are moved to the front.

use isokern_ir::{Binary, Builtin, Cast, Inst, Op, Region, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::plan::{Table, is_repeatable};

fn has_effect(op: Op) -> bool {
    op.is_sub_group()
        || matches!(op, Op::Store { .. } | Op::Load { volatile: true } | Op::Atomic(_))
        || matches!(op, Op::Fence(..) | Op::Print(_))
}

fn is_extension(op: Op) -> bool {
    matches!(op, Op::Cast(Cast::ZeroExtend | Cast::SignExtend))
}

/// The region with every guess that can be made at the front moved there.
pub fn hoist(region: &Region, table: &Table) -> Region {
    let mut hoister = Hoister {
        table,
        early: region.params.iter().map(|&item| (item, true)).collect(),
        late: FxHashSet::default(),
        front: Vec::new(),
    };
    let mut region = region.clone();
    let mut effects = false;
    hoister.region(&mut region, &mut effects);
    region.insts.splice(0..0, hoister.front);
    region
}

struct Hoister<'a> {
    table: &'a Table,
    /// The values computed at the front, and whether each depends on the item.
    early: FxHashMap<Value, bool>,
    /// The segment's other values. Those in neither come from the spine.
    late: FxHashSet<Value>,
    front: Vec<Inst>,
}

impl Hoister<'_> {
    fn region(&mut self, region: &mut Region, effects: &mut bool) {
        for mut inst in std::mem::take(&mut region.insts) {
            let ready = !inst.args.iter().any(|arg| self.late.contains(arg));
            let per_item = matches!(inst.op, Op::Builtin(Builtin::LocalId(_)) | Op::Private(_))
                || inst.args.iter().any(|arg| self.early.get(arg) == Some(&true));
            let cheap = |&value: &Value| !self.table.ty(value).is_float() || inst.args.is_empty();
            if ready && is_repeatable(inst.op) && inst.results.iter().all(cheap) {
                self.early.insert(inst.results[0], per_item);
                self.front.push(inst);
            } else if ready && per_item && *effects && matches!(inst.op, Op::Check(_)) {
                self.front.push(Inst { args: inst.args[..1].into(), ..inst });
            } else {
                *effects |= starts_effects(&inst);
                for region in &mut inst.regions {
                    self.late.extend(&region.params);
                    self.region(region, effects);
                }
                self.late.extend(&inst.results);
                region.insts.push(inst);
            }
        }
    }
}

fn starts_effects(inst: &Inst) -> bool {
    has_effect(inst.op) || (matches!(inst.op, Op::Loop(_)) && inst.contains(&has_effect))
}

/// The instructions of a region about which a guess may be made.
#[derive(Default)]
pub struct Guesses(FxHashSet<*const Inst>);

impl Guesses {
    pub fn new(region: &Region, table: &Table) -> Self {
        let mut steering = FxHashSet::default();
        find_steering(region, table, &mut steering);
        // A test such as `lane % 32 == 0` would send every vector to the general version.
        let is_hopeless = |value| {
            table.ty(value) == Type::Bool
                && table.ids.as_ref().is_some_and(|ids| ids.mostly_varies(value))
        };
        steering.retain(|&value| !is_hopeless(value));
        let mut guesses = Self::default();
        guesses.until_effects(region, &steering, false);
        guesses
    }

    pub fn allows(&self, inst: &Inst) -> bool {
        self.0.contains(&std::ptr::from_ref(inst))
    }

    fn until_effects(
        &mut self,
        region: &Region,
        steering: &FxHashSet<Value>,
        in_loop: bool,
    ) -> bool {
        for inst in &region.insts {
            if starts_effects(inst) {
                return false;
            }
            // In a loop, a comparison tends to change sides at some iteration for every vector.
            let worthwhile = match inst.op {
                Op::Check(_) => true,
                Op::Compare(_) => !in_loop && steering.contains(&inst.results[0]),
                op => is_extension(op) || !in_loop,
            };
            if worthwhile {
                self.0.insert(inst);
            }
            let in_loop = in_loop || matches!(inst.op, Op::Loop(_));
            if !inst.regions.iter().all(|region| self.until_effects(region, steering, in_loop)) {
                return false;
            }
        }
        true
    }
}

/// Finds the values that something other than a check uses. A check has a cheaper test of its own.
fn find_steering(region: &Region, table: &Table, steering: &mut FxHashSet<Value>) {
    steering.extend(&region.exit.args);
    for inst in region.insts.iter().rev() {
        inst.regions.iter().for_each(|region| find_steering(region, table, steering));
        let only_checked = |result| table.ty(result) == Type::Bool && !steering.contains(&result);
        match inst.op {
            Op::Check(_) => {}
            Op::Binary(Binary::And) if only_checked(inst.results[0]) => {}
            _ => steering.extend(&inst.args),
        }
    }
}
