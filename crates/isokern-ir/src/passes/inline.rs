//! Copies every callee into its caller, so that later passes and back ends see one function.
//!
//! Each copy has its own [`Op::Shared`] allocations, which gives one for each chain of calls.

use crate::{Builder, ExitKind, Function, FunctionId, Inst, Label, LocationId, Module, Op, Region};
use crate::{Value, Values};

pub(super) fn inline(module: &Module, root: FunctionId) -> Function {
    let source = &module[root];
    let mut builder = Builder::new(Function::new(source.name.clone()));
    let mut frame = Frame::new(module, source, &mut builder, None, None);
    let body = frame.region(&mut builder, &source.body);
    Function { body, ..builder.into_function() }
}

/// One call being copied.
struct Frame<'a> {
    module: &'a Module,
    source: &'a Function,
    /// The copy of each value, by the index of the original.
    values: Vec<Value>,
    first_label: u32,
    /// The block that stands for the call.
    returns_to: Option<Label>,
    /// Where the faults of a `track_caller` function are reported.
    blamed: Option<LocationId>,
}

impl<'a> Frame<'a> {
    fn new(
        module: &'a Module,
        source: &'a Function,
        builder: &mut Builder<Function>,
        returns_to: Option<Label>,
        blamed: Option<LocationId>,
    ) -> Self {
        let first_label = builder.function().label_count;
        builder.function().label_count += source.label_count;
        let values = vec![Value(0); source.types.len()];
        Self { module, source, values, first_label, returns_to, blamed }
    }

    fn label(&self, label: Label) -> Label {
        Label(self.first_label + label.0)
    }

    fn uses(&self, values: &[Value]) -> Values {
        values.iter().map(|value| self.values[value.index()]).collect()
    }

    fn define(&mut self, builder: &mut Builder<Function>, values: &[Value]) -> Values {
        for &value in values {
            self.values[value.index()] = builder.function().new_value(self.source.ty(value));
        }
        self.uses(values)
    }

    fn region(&mut self, builder: &mut Builder<Function>, region: &Region) -> Region {
        let params = self.define(builder, &region.params);
        Region { params, ..self.contents(builder, region) }
    }

    fn contents(&mut self, builder: &mut Builder<Function>, region: &Region) -> Region {
        builder.open(&[]);
        for inst in &region.insts {
            let copy = self.inst(builder, inst);
            builder.push(copy);
        }
        let kind = match region.exit.kind {
            ExitKind::Break(label) => ExitKind::Break(self.label(label)),
            ExitKind::Continue(label) => ExitKind::Continue(self.label(label)),
            ExitKind::Return => self.returns_to.map_or(ExitKind::Return, ExitKind::Break),
            kind => kind,
        };
        builder.close(kind, &self.uses(&region.exit.args))
    }

    fn inst(&mut self, builder: &mut Builder<Function>, inst: &Inst) -> Inst {
        let location = self.blamed.unwrap_or(inst.location);
        let (args, results) = (self.uses(&inst.args), self.define(builder, &inst.results));
        let op = match inst.op {
            Op::Block(label) => Op::Block(self.label(label)),
            Op::Loop(label) => Op::Loop(self.label(label)),
            Op::Call(id) => {
                let (callee, label) = (&self.module[id], builder.new_label());
                let blamed = callee.track_caller.then_some(location);
                let mut frame = Frame::new(self.module, callee, builder, Some(label), blamed);
                for (param, arg) in callee.body.params.iter().zip(args) {
                    frame.values[param.index()] = arg;
                }
                let regions = vec![frame.contents(builder, &callee.body)];
                return Inst { regions, ..Inst::new(Op::Block(label), &[], &results, location) };
            }
            op => op,
        };
        let regions = inst.regions.iter().map(|region| self.region(builder, region)).collect();
        Inst { op, args, results, regions, location }
    }
}
