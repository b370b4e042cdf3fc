//! How a kernel uses its memory, as far as the caches care.

use isokern_ir::analysis::uniformity::{Lanes, Question, Shape, Uniformity};
use isokern_ir::analysis::{self, Allocation, Definitions, Origins, step_of};
use isokern_ir::{Function, Inst, Op, Space, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The bytes of a cache line.
pub const LINE: i64 = 64;

pub struct Buffers {
    origins: Origins,
    /// What it reads. `None` if that may be anything, or if it orders its accesses.
    read: Option<Vec<Allocation>>,
    walking: FxHashSet<Value>,
    /// Addresses that are loaded within a line of one that was loaded before.
    trailing: FxHashSet<Value>,
}

fn is_buffer(allocation: &Allocation) -> bool {
    matches!(allocation, Allocation::Parameter(_))
}

impl Buffers {
    pub fn new(function: &Function) -> Self {
        let origins = analysis::origins(function);
        let (walking, trailing) = Default::default();
        let mut buffers = Self { origins, read: Some(Vec::new()), walking, trailing };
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
        let mut leaders = FxHashMap::default();
        function.body.walk(&mut |inst| {
            if let Op::Load { .. } = inst.op {
                let (base, bytes) = definitions.displaced(inst.args[0]);
                let leader = *leaders.entry(base).or_insert(bytes);
                if (1..LINE).contains(&(bytes.wrapping_sub(leader) as i64).saturating_abs()) {
                    buffers.trailing.insert(inst.args[0]);
                }
            }
        });
        buffers
    }

    /// Whether a pointer is sure to point into a buffer.
    pub fn holds(&self, pointer: Value) -> bool {
        self.origins
            .allocations(pointer)
            .is_some_and(|all| !all.is_empty() && all.iter().all(is_buffer))
    }

    pub fn is_only_written(&self, pointer: Value) -> bool {
        let both = self.read.as_ref().zip(self.origins.allocations(pointer));
        both.is_some_and(|(read, written)| !written.iter().any(|one| read.contains(one)))
    }

    /// Whether the kernel reads one buffer, and fetching ahead for no other load would serve this one.
    pub fn leads_only_input(&self, pointer: Value) -> bool {
        let mut inputs = self.read.iter().flatten().filter(|read| is_buffer(read));
        let is_one = inputs.next().is_some_and(|first| inputs.all(|other| other == first));
        is_one && !self.trailing.contains(&pointer)
    }

    pub fn is_in_shared_memory(&self, pointer: Value) -> bool {
        self.origins.space(pointer) == Some(Space::Shared)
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
