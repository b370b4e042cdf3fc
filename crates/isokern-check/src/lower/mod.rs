//! Lays a kernel out as steps, with a register of its own for each value.
//!
//! Each call is expanded where it stands and only constants are folded, so there is one step for each
//! access, barrier and allocation that a chain of calls reaches, and it knows that chain. Regions
//! keep their order and a loop has one backward jump, at its end: so the items at the earliest
//! step are those that the others will meet again.

mod control;
mod simple;
mod variables;

use isokern_ir::{
    DataId, ExitKind, Function, FunctionId, Inst, Kernel, LocationId, Module, Op, Region, Type,
    Value,
};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::program::{Action, Allocation, Input, Reg, Site, Step, Waits};
use crate::{Error, ErrorKind, Program};

/// Bounds the expansion of calls, which can be exponential in their depth.
const MAX_INSTRUCTIONS: usize = 1 << 22;

type Regs = SmallVec<[Reg; 4]>;

/// Also gives the registers that count iterations for barriers and sub-group operations.
pub(crate) fn lower(
    module: &Module,
    kernel: &Kernel,
    marks_floats: bool,
) -> Result<(Program, Vec<Reg>), Error> {
    let function = &module[kernel.function];
    let types = function.body.params.iter().map(|&param| function.ty(param));
    let unknown = Site {
        location: LocationId::UNKNOWN,
        reported: LocationId::UNKNOWN,
        function: kernel.function.0,
        caller: None,
        float: None,
    };
    let program = Program {
        name: kernel.name.clone(),
        parameters: kernel.parameters.iter().cloned().zip(types.clone()).collect(),
        steps: Vec::new(),
        inputs: Vec::new(),
        first_temporary: 0,
        register_count: 0,
        allocations: vec![Allocation::Nowhere, Allocation::LaunchShared, Allocation::Nowhere],
        sites: vec![unknown],
        locations: module.locations.clone(),
        function_names: module.functions.iter().map(|function| function.name.clone()).collect(),
        messages: module.messages.clone(),
        accesses: Vec::new(),
        habits: Default::default(),
        written_ahead: Vec::new(),
    };
    let mut lowering = Lowering {
        module,
        program,
        site: 0,
        marks_floats,
        cxx: kernel.cxx,
        inputs: FxHashMap::default(),
        constants: FxHashMap::default(),
        data: FxHashMap::default(),
        open_counters: Vec::new(),
        counters: Vec::new(),
        waits: Waits::Never,
    };
    let mut args = Regs::new();
    for (index, ty) in types.enumerate() {
        if ty == Type::Ptr {
            args.push(lowering.allocate(Allocation::Argument(index))[0]);
        }
        args.push(lowering.input(Input::Argument(index)));
    }
    lowering.call(kernel.function, &args, None)?;
    lowering.emit(Action::Stop, &[], &[]);
    Ok((lowering.program, lowering.counters))
}

/// The index of [`Allocation::LaunchShared`].
const LAUNCH_SHARED: u64 = 1;

struct Lowering<'a> {
    module: &'a Module,
    program: Program,
    /// Given to each new step.
    site: u32,
    marks_floats: bool,
    cxx: bool,
    inputs: FxHashMap<Input, Reg>,
    /// The inputs that are constants, and their bits.
    constants: FxHashMap<Reg, u64>,
    data: FxHashMap<DataId, Regs>,
    /// For each enclosing loop in which items meet, the register that counts its iterations.
    open_counters: Vec<Reg>,
    counters: Vec<Reg>,
    /// What the innermost loop holds so far.
    waits: Waits,
}

/// One expansion of a function.
struct Frame<'a> {
    id: FunctionId,
    function: &'a Function,
    caller: Option<u32>,
    values: Vec<Regs>,
    /// The pointers that stand for a register, and what it holds.
    variables: FxHashMap<Value, Type>,
    /// Where exits lead, innermost last.
    targets: Vec<Target>,
}

struct Target {
    /// `Yield` for an `If`. A block is also left by a yield.
    exit: ExitKind,
    regs: Regs,
    /// The steps that jump here, once it is known where that is.
    jumps: Vec<usize>,
}

impl Frame<'_> {
    fn regs(&self, values: &[Value]) -> Regs {
        values.iter().flat_map(|value| self.values[value.index()].iter().copied()).collect()
    }

    fn types(&self, values: &[Value]) -> SmallVec<[Type; 4]> {
        values.iter().map(|&value| self.function.ty(value)).collect()
    }

    fn define(&mut self, values: &[Value], regs: &[Reg]) {
        let mut regs = regs.iter().copied();
        for &value in values {
            let count = width(self.function.ty(value));
            self.values[value.index()] = regs.by_ref().take(count).collect();
        }
    }

    fn open(&mut self, exit: ExitKind, regs: &[Reg]) {
        self.targets.push(Target { exit, regs: regs.into(), jumps: Vec::new() });
    }
}

fn width(ty: Type) -> usize {
    if ty == Type::Ptr { 2 } else { 1 }
}

impl<'a> Lowering<'a> {
    fn call(&mut self, id: FunctionId, args: &[Reg], caller: Option<u32>) -> Result<Regs, Error> {
        let function = &self.module[id];
        let values = vec![Regs::new(); function.types.len()];
        let variables = variables::variables(function);
        let mut frame = Frame { id, function, caller, values, variables, targets: Vec::new() };
        frame.define(&function.body.params, args);
        let results = self.fresh(&function.results);
        frame.open(ExitKind::Return, &results);
        self.insts(&mut frame, &function.body.insts)?;
        let exit = &function.body.exit;
        if exit.kind == ExitKind::Return && frame.targets[0].jumps.is_empty() {
            return Ok(frame.regs(&exit.args));
        }
        self.exit(&mut frame, exit);
        self.close(&mut frame);
        Ok(results)
    }

    fn region(&mut self, frame: &mut Frame<'a>, region: &Region) -> Result<(), Error> {
        self.insts(frame, &region.insts)?;
        self.exit(frame, &region.exit);
        Ok(())
    }

    fn insts(&mut self, frame: &mut Frame<'a>, insts: &[Inst]) -> Result<(), Error> {
        for inst in insts {
            let sites = &mut self.program.sites;
            if sites.len() > MAX_INSTRUCTIONS {
                let detail = format!(
                    "it has over {MAX_INSTRUCTIONS} instructions once its calls are expanded; \
                     replace repeated calls with a loop"
                );
                return Err(Error::refusal(ErrorKind::TooLarge, &self.program.name, detail));
            }
            let reported = match frame.caller {
                Some(caller) if frame.function.track_caller => sites[caller as usize].reported,
                _ => inst.location,
            };
            let types = frame.types(&inst.results);
            let from = inst.args.first().map(|&arg| frame.function.ty(arg));
            let has_float = |from: &Type| from.is_float() || types.iter().any(|ty| ty.is_float());
            self.site = sites.len() as u32;
            sites.push(Site {
                location: inst.location,
                reported,
                function: frame.id.0,
                caller: frame.caller,
                float: from.filter(|it| self.marks_floats && has_float(it)).map(|it| (inst.op, it)),
            });
            let args = frame.regs(&inst.args);
            let results = match inst.op {
                Op::Call(callee) => self.call(callee, &args, Some(self.site))?,
                Op::Field(_) => {
                    let detail = "it uses a field, and has not been given a layout".into();
                    return Err(Error::refusal(ErrorKind::Arguments, &self.program.name, detail));
                }
                Op::If => self.branch(frame, inst, args[0])?,
                Op::Block(label) => {
                    let results = self.fresh(&types);
                    frame.open(ExitKind::Break(label), &results);
                    self.region(frame, &inst.regions[0])?;
                    self.close(frame);
                    results
                }
                Op::Loop(label) => self.repeat(frame, inst, label, &args)?,
                Op::Private(_) if frame.variables.contains_key(&inst.results[0]) => {
                    let ty = frame.variables[&inst.results[0]];
                    let unwritten = self.simple(Op::Undefined, &[], &[], &[ty]);
                    self.copy_of(&unwritten)
                }
                Op::Load { .. } if frame.variables.contains_key(&inst.args[0]) => {
                    self.copy_of(&args)
                }
                Op::Store { .. } if frame.variables.contains_key(&inst.args[0]) => {
                    let (variable, value) = args.split_at(args.len() / 2);
                    self.copy(value, variable);
                    Regs::new()
                }
                op => self.simple(op, &args, &frame.types(&inst.args), &types),
            };
            frame.define(&inst.results, &results);
        }
        Ok(())
    }

    /// Copies all the registers as if at once: a continue may permute its loop's parameters.
    fn copy(&mut self, from: &[Reg], to: &[Reg]) {
        let mut copies = SmallVec::<[(Reg, Reg); 8]>::new();
        for (index, (&source, &target)) in from.iter().zip(to).enumerate() {
            if to[..index].contains(&source) {
                copies.push((self.step(Action::Copy, &[source], &[Type::I64])[0], target));
            } else if source != target {
                copies.push((source, target));
            }
        }
        for (source, target) in copies {
            self.emit(Action::Copy, &[source], &[target]);
        }
    }

    fn copy_of(&mut self, regs: &[Reg]) -> Regs {
        regs.iter().map(|&reg| self.step(Action::Copy, &[reg], &[Type::I64])[0]).collect()
    }

    fn step(&mut self, action: Action, args: &[Reg], types: &[Type]) -> Regs {
        let results = self.fresh(types);
        self.emit(action, args, &results);
        results
    }

    fn emit(&mut self, action: Action, args: &[Reg], results: &[Reg]) -> usize {
        let step = Step {
            action,
            args: args.into(),
            results: results.into(),
            site: self.site,
            is_fleeting: false,
            access: 0,
        };
        self.program.steps.push(step);
        self.program.steps.len() - 1
    }

    fn fresh(&mut self, types: &[Type]) -> Regs {
        let first = self.program.register_count;
        self.program.register_count += types.iter().map(|&ty| width(ty)).sum::<usize>();
        (first..self.program.register_count).collect()
    }

    fn input(&mut self, input: Input) -> Reg {
        *self.inputs.entry(input).or_insert_with(|| {
            self.program.inputs.push((self.program.register_count, input));
            if let Input::Constant(bits) = input {
                self.constants.insert(self.program.register_count, bits);
            }
            self.program.register_count += 1;
            self.program.register_count - 1
        })
    }

    fn allocate(&mut self, allocation: Allocation) -> Regs {
        self.program.allocations.push(allocation);
        self.start_of(self.program.allocations.len() as u64 - 1)
    }

    fn start_of(&mut self, allocation: u64) -> Regs {
        smallvec![self.input(Input::Constant(allocation)), self.input(Input::Constant(0))]
    }
}
