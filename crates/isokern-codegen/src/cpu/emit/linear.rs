//! Values that are evenly spaced along each row, of which only the first column is computed.

use isokern_ir::analysis::uniformity::{Lanes, Shape};
use isokern_ir::{Binary, Cast, Compare, Inst, Op, Value};

use super::Emitter;
use crate::cpu::llvm::{Element, Operand, Ty, Writer};

/// A value in all the lanes, in the form that its [`Shape`] allows.
#[derive(Clone)]
pub enum Val {
    Uniform(Operand),
    Linear(Rows),
    /// The vector is always right, and the rows are if `holds` is true.
    Likely {
        rows: Rows,
        holds: Operand,
        vector: Operand,
    },
    Varying(Operand),
}

#[derive(Clone)]
pub struct Rows {
    pub firsts: Vec<Operand>,
    pub stride: i64,
}

impl Rows {
    pub fn vector(&self, w: &mut Writer, columns: u32) -> Operand {
        let row = |&first: &Operand| match self.stride {
            0 => w.splat(first, columns),
            stride if first.ty.element == Element::Ptr => {
                w.offset(first, Ty::I64.times(columns).ramp(0, stride))
            }
            stride => {
                let first = w.splat(first, columns);
                w.op("add", first, first.ty.ramp(0, stride))
            }
        };
        let rows: Vec<_> = self.firsts.iter().map(row).collect();
        w.concat(&rows)
    }
}

impl Val {
    /// A scalar if it is uniform, and otherwise a vector.
    pub fn operand(&self, w: &mut Writer, lanes: &Lanes) -> Operand {
        match self {
            Val::Uniform(operand) | Val::Varying(operand) => *operand,
            Val::Likely { vector, .. } => *vector,
            Val::Linear(rows) => rows.vector(w, lanes.columns),
        }
    }

    /// Its rows, and the condition under which they are right.
    pub fn rows(&self, lanes: &Lanes) -> Option<(Rows, Operand)> {
        let always = Ty::BOOL.constant(1);
        match self {
            Val::Uniform(scalar) => {
                Some((Rows { firsts: vec![*scalar; lanes.rows as usize], stride: 0 }, always))
            }
            Val::Linear(rows) => Some((rows.clone(), always)),
            Val::Likely { rows, holds, .. } => Some((rows.clone(), *holds)),
            Val::Varying(_) => None,
        }
    }
}

/// The operands of one operation, at both ends of one row.
struct Ends {
    first: Vec<Operand>,
    last: Vec<Operand>,
}

fn is_signed(op: Op) -> bool {
    use Binary::{SDiv, SMax, SMin, SRem, SShr};
    matches!(op, Op::Compare(Compare::SLt | Compare::SLe) | Op::Cast(Cast::SignExtend))
        || matches!(op, Op::Binary(SDiv | SRem | SShr | SMin | SMax))
}

impl Emitter<'_> {
    /// The rows of each operand, and the condition under which they are all right.
    fn rows_of(&mut self, args: &[Value]) -> Option<(Vec<Rows>, Operand)> {
        let mut all = (Vec::new(), Ty::BOOL.constant(1));
        for &arg in args {
            let (rows, holds) = self.get(arg).rows(&self.version.lanes)?;
            all.0.push(rows);
            all.1 = self.w.and(all.1, holds);
        }
        Some(all)
    }

    fn span(&self, stride: i64) -> i64 {
        stride.wrapping_mul(i64::from(self.version.lanes.columns) - 1)
    }

    fn ends(&mut self, args: &[Rows], row: usize) -> Ends {
        let first: Vec<_> = args.iter().map(|arg| arg.firsts[row]).collect();
        let last = args.iter().map(|arg| self.w.plus(arg.firsts[row], self.span(arg.stride)));
        Ends { first, last: last.collect() }
    }

    /// Whether no operand wraps between the ends of a row.
    fn is_monotonic(&mut self, args: &[Rows], ends: &Ends, signed: bool) -> Operand {
        let mut holds = Ty::BOOL.constant(1);
        for (index, arg) in args.iter().enumerate().filter(|(_, arg)| arg.stride != 0) {
            let relation = [["ugt", "ult"], ["sgt", "slt"]][usize::from(signed)];
            let relation = relation[usize::from(arg.stride > 0)];
            let ordered = self.w.icmp(relation, ends.first[index], ends.last[index]);
            holds = self.w.and(holds, ordered);
        }
        holds
    }

    /// A pure operation whose result has rows, even if it is uniform: the result's
    /// first column is the operation on the operands' first columns.
    pub(super) fn by_rows(&mut self, inst: &Inst, shape: Shape) -> Val {
        let guessed = self.version.uniformity.is_guess(inst.results[0]);
        let ty = self.ty(inst.results[0]);
        let stride = shape.stride().expect("the result has rows");
        let (args, mut holds) = self.rows_of(&inst.args).expect("its operands have rows");
        let mut firsts: Vec<Operand> = Vec::new();
        for row in 0..self.version.lanes.rows as usize {
            let operands: Vec<_> = args.iter().map(|arg| arg.firsts[row]).collect();
            let first = self.w.pure(inst.op, &operands, ty);
            if guessed {
                let right = self.row_is_right(inst.op, &args, row, first, stride);
                holds = self.w.and(holds, right);
            }
            if let (Shape::Uniform, Some(&top)) = (shape, firsts.first()) {
                let agrees = self.w.icmp("eq", first, top);
                holds = self.w.and(holds, agrees);
            }
            firsts.push(first);
        }
        if guessed && !matches!(shape, Shape::Likely(_)) {
            self.w.expect(holds, self.version.bail.expect("a guess has a way out"));
        }
        let rows = Rows { firsts, stride };
        match shape {
            Shape::Uniform => Val::Uniform(rows.firsts[0]),
            Shape::Linear(_) => Val::Linear(rows),
            _ => Val::Likely { rows, holds, vector: self.by_lanes(inst.op, &inst.args, ty) },
        }
    }

    /// Whether an operation's results along a row are `first` and on by `stride`.
    fn row_is_right(
        &mut self,
        op: Op,
        args: &[Rows],
        row: usize,
        first: Operand,
        stride: i64,
    ) -> Operand {
        let Some(moving) = args.iter().position(|arg| arg.stride != 0) else {
            return Ty::BOOL.constant(1);
        };
        let ends = self.ends(args, row);
        if let Op::Compare(Compare::Eq | Compare::Ne) = op {
            // The other operand lies outside the row.
            let span = self.span(args[moving].stride);
            let least = if span > 0 { ends.first[moving] } else { ends.last[moving] };
            let distance = self.w.op("sub", ends.first[1 - moving], least);
            return self.w.icmp("ugt", distance, distance.ty.constant(span.abs()));
        }
        let monotonic = self.is_monotonic(args, &ends, is_signed(op));
        if let Op::Cast(_) = op {
            return monotonic;
        }
        let last = self.w.pure(op, &ends.last, first.ty);
        let expected = self.w.plus(first, self.span(stride));
        let reaches = self.w.icmp("eq", last, expected);
        self.w.and(monotonic, reaches)
    }

    /// A scalar that is true only if a comparison holds in every lane, active or not.
    pub(super) fn holds_everywhere(&mut self, op: Compare, args: [Value; 2]) -> Option<Operand> {
        let ty = self.cx.table.ty(args[0]);
        let (args, mut holds) = self.rows_of(&args)?;
        let spans = [0, 1].map(|side| self.version.lanes.span(ty, args[side].stride));
        let span = match spans {
            [Some(0), Some(0)] => 0,
            _ if matches!(op, Compare::Eq | Compare::Ne) => return None,
            [Some(span), Some(0)] | [Some(0), Some(span)] => span,
            _ => return None,
        };
        for row in 0..self.version.lanes.rows as usize {
            let [a, b] = [0, 1].map(|side| args[side].firsts[row]);
            let right = if op == Compare::ULt && args[0].stride > 0 {
                // A bounds check: the room that is left seldom changes, and rules out wrapping.
                let room = self.w.call("usub.sat", &[b, b.ty.constant(span)]);
                self.w.icmp("ult", a, room)
            } else {
                let first = self.w.compare(op, a, b);
                let same = self.row_is_right(Op::Compare(op), &args, row, first, 0);
                self.w.and(first, same)
            };
            holds = self.w.and(holds, right);
        }
        Some(holds)
    }

    /// Converts a linear 64-bit integer through 32 bits where it fits, as indices do. Older vector
    /// units convert nothing wider.
    pub(super) fn index_to_float(&mut self, op: Cast, index: Value, to: Ty) -> Option<Operand> {
        let Val::Linear(rows) = self.get(index) else { return None };
        let (columns, span) = (self.version.lanes.columns, self.span(rows.stride));
        if self.ty(index).bits() != 64 || !(0..1 << 16).contains(&rows.stride) {
            return None;
        }
        let mut fits = Ty::BOOL.constant(1);
        for &first in &rows.firsts {
            let small = self.w.icmp("ult", first, Ty::I64.constant((1 << 31) - span));
            fits = self.w.and(fits, small);
        }
        self.w.either(fits, Some(to), |w, fits| {
            let (op, bits) = if fits { (Cast::SignedToFloat, 32) } else { (op, 64) };
            let firsts = rows.firsts.iter().map(|&first| w.convert("trunc", first, Ty::int(bits)));
            let vector = Rows { firsts: firsts.collect(), ..rows }.vector(w, columns);
            Some(w.cast(op, vector, to))
        })
    }
}
