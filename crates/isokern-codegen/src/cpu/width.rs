//! Chooses how many items of a segment run at once.

use isokern_ir::analysis::uniformity::{Shape, Uniformity};
use isokern_ir::{Binary, Inst, Op, Region, SUB_GROUP_SIZE};

use super::Target;
use super::plan::{Segment, Table};

/// Several registers a value hide the latency of dependent steps, and share the scalar work.
const REGISTERS: u32 = 4;
/// The most instructions times registers. Longer code gains little, and compiles slowly.
const CODE_BUDGET: u32 = 1600;
/// How often a loop is supposed to repeat.
const TRIPS: f32 = 8.0;
/// How much longer a loop runs when every lane waits for the slowest.
const DIVERGENCE: f32 = 2.5;
/// In cycles, for a core that issues three scalar or two vector instructions in each.
const SCALAR_COST: f32 = 0.33;
const VECTOR_COST: f32 = 0.6;
const LANE_COST: f32 = 1.0;

/// The widths of a segment's two versions.
pub struct Widths {
    pub fast: u32,
    pub general: u32,
}

/// `uniformity` is of `region`, the segment's fast version, at the target's own width.
pub fn choose(
    segment: &Segment,
    region: &Region,
    uniformity: &Uniformity<'_>,
    table: &Table,
    target: Target,
) -> Widths {
    if region.contains(&Op::is_sub_group) {
        return Widths { fast: SUB_GROUP_SIZE, general: SUB_GROUP_SIZE };
    }
    let lanes = target.lanes().min(segment.items.next_power_of_two());
    let mut estimate =
        Estimate { uniformity, table, lanes: lanes as f32, scalar: 0.0, vector: 0.0 };
    estimate.region(region, 1.0, 1.0);
    if estimate.scalar * (lanes as f32) < estimate.vector {
        return Widths { fast: 1, general: 1 };
    }
    let mut length = 0;
    region.walk(&mut |inst| length += u32::from(!inst.args.is_empty()));
    let registers = 1 << (CODE_BUDGET / length.max(1)).clamp(1, REGISTERS).ilog2();
    let mut fast = (registers * target.lanes()).min(1 << segment.items.ilog2());
    while fast > lanes && segment.items % fast > segment.items / 8 {
        fast /= 2;
    }
    Widths { fast, general: lanes.min(fast) }
}

struct Estimate<'a> {
    uniformity: &'a Uniformity<'a>,
    table: &'a Table,
    lanes: f32,
    /// Cycles for one item, and for one vector.
    scalar: f32,
    vector: f32,
}

impl Estimate<'_> {
    fn region(&mut self, region: &Region, trips: f32, waste: f32) {
        for inst in
            region.insts.iter().filter(|inst| !inst.args.is_empty() || inst.op.label().is_some())
        {
            let (scalar, vector) = self.cost(inst);
            self.scalar += trips * scalar;
            self.vector += trips * waste * vector;
            let (trips, waste) = match inst.op {
                Op::Loop(_) if self.uniformity.flow(inst).split_exit => (trips * TRIPS, DIVERGENCE),
                Op::Loop(_) => (trips * TRIPS, waste),
                _ => (trips, waste),
            };
            inst.regions.iter().for_each(|region| self.region(region, trips, waste));
        }
    }

    fn cost(&self, inst: &Inst) -> (f32, f32) {
        let shape = |value| self.uniformity.shape(value);
        let by_lane = LANE_COST * self.lanes;
        let size = || self.table.ty(*inst.results.first().unwrap_or_else(|| &inst.args[1])).bytes();
        let vector = match inst.op {
            Op::Atomic(_) | Op::Print(_) => by_lane,
            Op::Load { volatile: true } | Op::Store { volatile: true } => by_lane,
            _ if inst.args.iter().all(|&arg| shape(arg) == Shape::Uniform) => SCALAR_COST,
            Op::Load { .. } | Op::Store { .. } => match shape(inst.args[0]).stride() {
                Some(stride) if stride == 0 || stride.unsigned_abs() == size() => VECTOR_COST,
                _ => by_lane,
            },
            _ if inst.results.iter().any(|&result| shape(result) != Shape::Varying) => SCALAR_COST,
            Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem)
            | Op::Binary(Binary::SMulHigh | Binary::UMulHigh)
                if size() == 8 =>
            {
                by_lane
            }
            _ => {
                VECTOR_COST
                    * self.table.ty(inst.args[inst.args.len() - 1]).bytes().div_ceil(4) as f32
            }
        };
        let is_float = inst.results.iter().any(|&result| self.table.ty(result).is_float());
        (if is_float { VECTOR_COST } else { SCALAR_COST }, vector)
    }
}
