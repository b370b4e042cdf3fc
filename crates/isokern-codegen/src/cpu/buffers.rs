//! How a kernel uses its buffers, as far as the caches care.

use isokern_ir::analysis::uniformity::{Lanes, Question, Shape, Uniformity};
use isokern_ir::analysis::{self, Allocation, Definitions, Origins, step_of};
use isokern_ir::{Function, Inst, Op, Value};
use rustc_hash::FxHashSet;

pub struct Buffers {
    origins: Origins,
    /// What it reads. `None` if that may be anything, or if it orders its accesses.
    read: Option<Vec<Allocation>>,
    walking: FxHashSet<Value>,
}

impl Buffers {
    pub fn new(function: &Function) -> Self {
        let origins = analysis::origins(function);
        let mut buffers = Self { origins, read: Some(Vec::new()), walking: FxHashSet::default() };
        let definitions = Definitions::of(function);
        function.body.walk(&mut |inst| match (inst.op, &mut buffers.read) {
            (Op::Load { .. }, Some(all)) => match buffers.origins.allocations(inst.args[0]) {
                Some(allocations) => all.extend(allocations),
                None => buffers.read = None,
            },
            (Op::Atomic(_) | Op::Fence(..), read) => *read = None,
            (Op::Loop(_), _) => buffers.find_walks(inst, function, &definitions),
            _ => {}
        });
        buffers
    }

    /// Whether a pointer is sure to point into a buffer.
    pub fn holds(&self, pointer: Value) -> bool {
        let is_buffer = |allocation: &Allocation| matches!(allocation, Allocation::Parameter(_));
        self.origins
            .allocations(pointer)
            .is_some_and(|all| !all.is_empty() && all.iter().all(is_buffer))
    }

    pub fn is_only_written(&self, pointer: Value) -> bool {
        let both = self.read.as_ref().zip(self.origins.allocations(pointer));
        both.is_some_and(|(read, written)| !written.iter().any(|one| read.contains(one)))
    }

    /// Whether a pointer moves forward in small steps, in a loop that also loads from a buffer at
    /// irregular addresses.
    pub fn walks_beside_gather(&self, pointer: Value) -> bool {
        self.walking.contains(&pointer)
    }

    /// Finds the strides of addresses by taking a loop's iterations for lanes.
    fn find_walks(&mut self, repeat: &Inst, function: &Function, definitions: &Definitions) {
        let body = &repeat.regions[0];
        let loads = body.insts.iter().filter(|inst| matches!(inst.op, Op::Load { .. }));
        let addresses = Vec::from_iter(loads.map(|inst| inst.args[0]).filter(|&at| self.holds(at)));
        if addresses.len() < 2 {
            return;
        }
        let inner = repeat.inner_values();
        let constant = |value| definitions.constant(value);
        let shape = |index| match step_of(repeat, index, &inner, definitions).and_then(constant) {
            Some(step) => Shape::Linear(step.signed()),
            None => Shape::Varying,
        };
        let question = Question {
            lanes: Lanes { rows: 1, columns: 2, ids: [Shape::Uniform; 3], sub_group: false },
            types: &function.types,
            constant: &constant,
            params: &Vec::from_iter((0..body.params.len()).map(shape)),
            may_guess: &|_| false,
        };
        let iterations = Uniformity::new(body, &question);
        let stride = |&address: &Value| iterations.shape(address).stride();
        if addresses.iter().any(|address| stride(address).is_none()) {
            self.walking.extend(addresses.iter().filter(|at| matches!(stride(at), Some(1..=32))));
        }
    }
}
