//! Turns pointers to private and shared memory into numbers, and that memory into arrays.
//!
//! A pointer into one such allocation becomes its offset there. One that may point into several, or
//! that is kept in memory, becomes an address: a real one for global memory, and otherwise one that
//! no hardware has, with the allocation's number in its high half. An access through that branches.

use rustc_hash::FxHashMap;

use super::Features;
use super::words::{Usage, Words, accessed_type};
use crate::analysis::{Allocation, Origins, for_each_flow, origins};
use crate::code::{Code, V, exit, rebuild};
use crate::{
    Binary, Cast, ExitKind, Function, Inst, Label, Layout, Op, Region, Space, Type, Value,
};

/// The high half of the first array's addresses. It is canonical on no processor.
const FIRST_TAG: u64 = 0x7ff0_0000;
/// Offsets start in the middle of the low half, so that those before an array stay in order.
const MIDDLE: u64 = 1 << 31;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// Not a pointer, or one into global memory.
    Unchanged,
    /// An `I32` offset in the array with this number.
    Within(usize),
    /// An `I64`.
    Address,
}

struct Survey {
    types: Vec<Type>,
    origins: Origins,
    arrays: Vec<(Op, Usage)>,
    numbers: FxHashMap<Allocation, usize>,
    /// The arrays whose addresses are stored, cast, or merged with one that could be any.
    exposed: Vec<usize>,
}

impl Survey {
    fn new(function: &Function) -> Self {
        let (types, origins) = (function.types.clone(), origins(function));
        let (arrays, numbers, exposed) = Default::default();
        let mut survey = Self { types, origins, arrays, numbers, exposed };
        function.body.walk(&mut |inst| {
            let allocation = match inst.op {
                Op::Private(_) => Allocation::Private(inst.results[0]),
                Op::Shared(_) => Allocation::Shared(inst.results[0]),
                Op::LaunchShared => Allocation::LaunchShared,
                _ => return,
            };
            survey.numbers.entry(allocation).or_insert_with(|| {
                survey.arrays.push((inst.op, Usage::default()));
                survey.arrays.len() - 1
            });
        });
        let mut exposed = Vec::new();
        let is_unknown = |pointer| survey.origins.allocations(pointer).is_none();
        let mut expose = |pointer| exposed.extend(survey.reach(pointer).0);
        function.body.walk(&mut |inst| match (inst.op, &inst.args[..]) {
            (Op::Store { .. }, &[_, pointer]) | (Op::Cast(Cast::PtrToInt), &[pointer]) => {
                expose(pointer);
            }
            (Op::Select, &[_, one, other]) if is_unknown(inst.results[0]) => {
                [one, other].into_iter().for_each(&mut expose);
            }
            _ => {}
        });
        for_each_flow(function, &mut |from, to| {
            if is_unknown(to) {
                expose(from);
            }
        });
        exposed.sort_unstable();
        exposed.dedup();
        survey.exposed = exposed;
        function.body.walk(&mut |inst| {
            if let Some(value) = accessed_type(inst, |value| function.ty(value)) {
                for array in survey.reach(inst.args[0]).0 {
                    survey.arrays[array].1.add(inst.op, value);
                }
            }
        });
        survey
    }

    /// The arrays that a pointer may lead into, and whether it may lead into global memory.
    fn reach(&self, pointer: Value) -> (Vec<usize>, bool) {
        let Some(all) = self.origins.allocations(pointer) else {
            return (self.exposed.clone(), true);
        };
        let arrays = all.iter().filter_map(|allocation| self.numbers.get(allocation).copied());
        (arrays.collect(), all.iter().any(|it| matches!(it, Allocation::Parameter(_))))
    }

    fn form(&self, value: Value) -> Form {
        match self.origins.allocations(value) {
            Some(all) if all.iter().all(|it| it.space() == Space::Global) => Form::Unchanged,
            Some([only]) => Form::Within(self.numbers[only]),
            _ => Form::Address,
        }
    }
}

pub(super) fn lower_pointers(function: &mut Function, features: &Features) {
    let survey = Survey::new(function);
    for (index, ty) in function.types.iter_mut().enumerate() {
        match survey.form(Value(index as u32)) {
            Form::Unchanged => {}
            Form::Within(_) => *ty = Type::I32,
            Form::Address => *ty = Type::I64,
        }
    }
    rebuild(function, |code, mut body| {
        let params = std::mem::take(&mut body.params);
        let body = code.region(|| {
            let declare = |(op, usage): &(Op, Usage)| {
                let element = usage.element(features);
                let whole = |layout: Layout| Layout {
                    size: layout.size.max(1).next_multiple_of(element.bytes()),
                    align: element.bytes(),
                };
                let (op, space) = match *op {
                    Op::Private(layout) => (Op::Private(whole(layout)), Space::Private),
                    Op::Shared(layout) => (Op::Shared(whole(layout)), Space::Shared),
                    op => (op, Space::Shared),
                };
                (code.value(op, &[], Type::Ptr), element, space)
            };
            let arrays = survey.arrays.iter().map(declare).collect();
            let (displaced, labelled) = Default::default();
            let survey = &survey;
            Lowering { code, survey, features, arrays, displaced, labelled }.region(body, &[])
        });
        Region { params, ..body }
    });
}

struct Lowering<'c> {
    code: &'c Code,
    survey: &'c Survey,
    features: &'c Features,
    arrays: Vec<(V<'c>, Type, Space)>,
    /// Offsets as a value and a small constant, which hardware adds for nothing.
    displaced: FxHashMap<Value, (V<'c>, i64)>,
    /// The parameters and results of each block and loop.
    labelled: FxHashMap<Label, [Vec<Value>; 2]>,
}

impl<'c> Lowering<'c> {
    fn region(&mut self, region: Region, yielded: &[Value]) -> crate::Exit {
        for inst in region.insts {
            self.code.with(|b| b.location = inst.location);
            self.inst(inst);
        }
        let receivers = match region.exit.kind {
            ExitKind::Yield => yielded,
            ExitKind::Continue(label) => &self.labelled[&label][0],
            ExitKind::Break(label) => &self.labelled[&label][1],
            ExitKind::Return | ExitKind::Stop => &[],
        };
        exit(region.exit.kind, &self.pass(&region.exit.args, receivers))
    }

    fn pass(&self, from: &[Value], to: &[Value]) -> Vec<V<'c>> {
        from.iter().zip(to).map(|(&from, &to)| self.convert(from, self.survey.form(to))).collect()
    }

    fn convert(&self, pointer: Value, to: Form) -> V<'c> {
        let value = self.code.get(pointer);
        match (self.survey.form(pointer), to) {
            (from, to) if from == to => value,
            (Form::Within(array), _) => {
                value.cast(Cast::SignExtend, Type::I64)
                    + ((FIRST_TAG + array as u64) << 32 | MIDDLE)
            }
            // Only a pointer that is always undefined can become an offset.
            (_, Form::Within(_)) => self.code.constant(Type::I32, 0),
            _ => value.cast(Cast::PtrToInt, Type::I64),
        }
    }

    fn inst(&mut self, mut inst: Inst) {
        let (code, survey) = (self.code, self.survey);
        if !inst.regions.is_empty() {
            let (params, results) = (inst.regions[0].params.to_vec(), inst.results.to_vec());
            if let Op::Loop(_) = inst.op {
                inst.args = self.pass(&inst.args, &params).iter().map(|arg| arg.id).collect();
            }
            self.labelled.extend(inst.op.label().map(|label| (label, [params, results])));
            for mut region in std::mem::take(&mut inst.regions) {
                let params = std::mem::take(&mut region.params);
                let region = code.region(|| self.region(region, &inst.results));
                inst.regions.push(Region { params, ..region });
            }
            return code.keep(inst);
        }
        if let Some(ty) = accessed_type(&inst, |value| survey.types[value.index()]) {
            let results = self.access(&inst, ty);
            return inst.results.iter().zip(results).for_each(|(&old, new)| code.replace(old, new));
        }
        let Some(&result) = inst.results.first() else { return code.keep(inst) };
        let (form, args) = (survey.form(result), code.all(&inst.args));
        let value = match (inst.op, form) {
            (Op::Cast(Cast::PtrToInt), _) => self.convert(inst.args[0], Form::Address),
            (_, Form::Unchanged) => return code.keep(inst),
            (Op::Cast(Cast::IntToPtr), _) => args[0],
            (Op::Select, _) => {
                args[0].select(self.convert(inst.args[1], form), self.convert(inst.args[2], form))
            }
            (Op::Offset, Form::Address) => args[0] + args[1],
            (Op::Offset, _) => {
                let (base, constant) = self.displacement(inst.args[0]);
                let sum = args[1].known().map(|bytes| constant.wrapping_add(bytes.signed()));
                let (base, constant) = match sum.filter(|sum| sum.unsigned_abs() < 1 << 30) {
                    Some(sum) => (base, sum),
                    None => (base + args[1].to(Type::I32), constant),
                };
                self.displaced.insert(result, (base, constant));
                base + constant as u64
            }
            _ => code.constant(Type::I32, 0),
        };
        code.replace(result, value);
    }

    fn displacement(&self, pointer: Value) -> (V<'c>, i64) {
        self.displaced.get(&pointer).copied().unwrap_or((self.code.get(pointer), 0))
    }

    fn access(&self, inst: &Inst, ty: Type) -> Vec<V<'c>> {
        let operand = |&value: &Value| match self.survey.types[value.index()] {
            Type::Ptr => self.convert(value, Form::Address),
            _ => self.code.get(value),
        };
        let operands: Vec<_> = inst.args[1..].iter().map(operand).collect();
        let through = |words: Words<'c>| Vec::from_iter(words.access(inst.op, ty, &operands));
        let global = |pointer| through(Words::global(pointer, inst.op, ty, self.features));
        let array = |array: usize, (base, constant)| {
            let (start, element, space) = self.arrays[array];
            through(Words::array(start, element, space, base, constant))
        };
        let pointer = self.code.get(inst.args[0]);
        match self.survey.form(inst.args[0]) {
            Form::Unchanged => global(pointer),
            Form::Within(number) => array(number, self.displacement(inst.args[0])),
            Form::Address => {
                let (mut arrays, is_global) = self.survey.reach(inst.args[0]);
                if let Op::Atomic(_) = inst.op {
                    arrays.retain(|&array| self.arrays[array].2 != Space::Private);
                }
                let last = if is_global { None } else { arrays.pop() };
                let offset = pointer.to(Type::I32).binary(Binary::Xor, MIDDLE);
                choose((pointer >> 32).to(Type::I32), &arrays, &|number| match number.or(last) {
                    Some(number) => array(number, (offset, 0)),
                    None => global(pointer.cast(Cast::IntToPtr, Type::Ptr)),
                })
            }
        }
    }
}

/// Branches on a tag, to `access` with the array that has it, or else with none.
fn choose<'c>(
    tag: V<'c>,
    arrays: &[usize],
    access: &dyn Fn(Option<usize>) -> Vec<V<'c>>,
) -> Vec<V<'c>> {
    let Some((&array, others)) = arrays.split_first() else { return access(None) };
    let is_this = tag.eq(FIRST_TAG + array as u64);
    is_this.branch_all(|| access(Some(array)), || choose(tag, others, access))
}
