//! Writes the text form. It accepts any module, so that a broken one can be looked at.

use std::fmt::{self, Display, Formatter, Write};

use rustc_hash::FxHashMap;

use super::names::{AXIS_BUILTINS, Named, PLAIN_OPS, SHOWN};
use crate::field::Access;
use crate::{
    Axis, Constant, ExitKind, Format, Function, Global, Inst, Kernel, Label, LocationId, Message,
    Module, Op, Piece, Region, Style, Type, Value,
};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, data) in self.data.iter().enumerate() {
            write!(f, "data #{index} align {}", data.align)?;
            write_bytes(f, &data.bytes)?;
            writeln!(f)?;
        }
        for (index, Global { name, layout, constant, initial }) in self.globals.iter().enumerate() {
            write!(f, "global #{index} {name:?} {} align {}", layout.size, layout.align)?;
            write_bytes(f, initial)?;
            write_flag(f, *constant, "constant")?;
            writeln!(f)?;
        }
        for (index, message) in self.messages.iter().enumerate() {
            write!(f, "message #{index} ")?;
            write_message(f, message)?;
        }
        for (index, at) in self.locations.iter().enumerate().skip(1) {
            writeln!(f, "location #{index} {:?} {} {}", at.file, at.line, at.column)?;
        }
        self.kernels.iter().try_for_each(|kernel| write_kernel(f, kernel))?;
        let mut functions = self.functions.iter().enumerate();
        functions.try_for_each(|(index, function)| write!(f, "\nfunc @{index} {function}"))
    }
}

fn write_bytes(f: &mut Formatter<'_>, bytes: &[u8]) -> fmt::Result {
    f.write_str(" \"")?;
    bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
    f.write_char('"')
}

fn write_message(f: &mut Formatter<'_>, message: &Message) -> fmt::Result {
    f.write_str(message.fault.map_or("print", Named::name))?;
    for piece in &message.pieces {
        match piece {
            Piece::Text(text) => write!(f, " {text:?}")?,
            Piece::Printf(conversion) => write!(f, " printf \"{conversion}\"")?,
            Piece::Value(shown, format) => {
                let name = SHOWN.iter().find(|(_, known)| known == shown);
                write!(f, " {{{}", name.map_or("invalid", |(name, _)| name))?;
                write_format(f, format)?;
                f.write_char('}')?;
            }
        }
    }
    writeln!(f)
}

fn write_format(f: &mut Formatter<'_>, format: &Format) -> fmt::Result {
    if format.style != Style::Display {
        write!(f, " {}", format.style.name())?;
    }
    if let Some(fill) = format.fill {
        write!(f, " fill {:?}", fill.to_string())?;
    }
    if let Some(align) = format.align {
        write!(f, " {}", align.name())?;
    }
    write_flag(f, format.plus, "plus")?;
    write_flag(f, format.alternate, "alternate")?;
    write_flag(f, format.zero, "zero")?;
    if format.width != 0 {
        write!(f, " width {}", format.width)?;
    }
    format.precision.map_or(Ok(()), |precision| write!(f, " precision {precision}"))
}

fn write_flag(f: &mut Formatter<'_>, set: bool, name: &str) -> fmt::Result {
    if set { write!(f, " {name}") } else { Ok(()) }
}

fn write_kernel(f: &mut Formatter<'_>, kernel: &Kernel) -> fmt::Result {
    let parameters = kernel.parameters.iter().map(|parameter| {
        format!("{}{:?}", if parameter.read_only { "read_only " } else { "" }, parameter.name)
    });
    write!(f, "kernel {:?} @{} ({})", kernel.name, kernel.function.0, list(parameters))?;
    if let Some([x, y, z]) = kernel.group_size {
        write!(f, " group {x} {y} {z}")?;
    }
    write_flag(f, kernel.fast_math, "fast_math")?;
    write_flag(f, kernel.needs_progress, "needs_progress")?;
    write_flag(f, kernel.indirect, "indirect")?;
    write_flag(f, kernel.cxx, "cxx")?;
    writeln!(f)
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (ty, bits) = (self.ty(), self.bits());
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        match ty {
            Type::Bool => write!(f, "{}", bits != 0),
            Type::Ptr if bits == 0 => f.write_str("null"),
            Type::F32 if single.is_finite() => write!(f, "{single:?}f32"),
            Type::F64 if double.is_finite() => write!(f, "{double:?}f64"),
            Type::F32 | Type::F64 | Type::Ptr => write!(f, "{bits:#x}_{ty}"),
            _ => write!(f, "{}{ty}", self.signed()),
        }
    }
}

/// Without its label or its constant's value, which belong to the instruction's text.
impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Op::Const(_) => f.write_str("constant"),
            Op::Unary(op) => f.write_str(op.name()),
            Op::Binary(op) => f.write_str(op.name()),
            Op::Compare(op) => f.write_str(op.name()),
            Op::Cast(op) => f.write_str(op.name()),
            Op::Private(layout) => write!(f, "private {} align {}", layout.size, layout.align),
            Op::Shared(layout) => write!(f, "shared {} align {}", layout.size, layout.align),
            Op::Data(id) => write!(f, "data #{}", id.0),
            Op::Global { id, writable } => {
                write!(f, "global #{}", id.0)?;
                write_flag(f, writable, "writable")
            }
            Op::Atomic(a) => {
                write!(f, "atomic {} {} {}", a.op.name(), a.order.name(), a.scope.name())?;
                write_flag(f, a.internal, "internal")
            }
            Op::Fence(order, scope) => write!(f, "fence {} {}", order.name(), scope.name()),
            Op::Check(id) => write!(f, "check #{}", id.0),
            Op::Print(id) => write!(f, "print #{}", id.0),
            Op::Field(Access { action, axes, bytes }) => {
                write!(f, "field {} axes {axes} bytes {bytes}", action.name())
            }
            Op::Touch(role, id) => write!(f, "touch {} #{}", role.name(), id.0),
            Op::Call(id) => write!(f, "call @{}", id.0),
            Op::Block(_) => f.write_str("block"),
            Op::Loop(_) => f.write_str("loop"),
            op => {
                for (name, builtin) in AXIS_BUILTINS {
                    if let Some(axis) = Axis::ALL.iter().find(|&&a| Op::Builtin(builtin(a)) == op) {
                        return write!(f, "{name}.{}", axis.name());
                    }
                }
                let plain = PLAIN_OPS.iter().find(|(_, plain)| *plain == op);
                f.write_str(plain.expect("every other operation is one word").0)
            }
        }
    }
}

/// What follows `func @name` in a module's text.
impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let printer = Printer::new(self);
        write!(f, "{:?}", self.name)?;
        write_flag(f, self.track_caller, "track_caller")?;
        write!(f, " ({})", printer.definitions(&self.body.params))?;
        if !self.results.is_empty() {
            write!(f, " -> ({})", list(self.results.iter().map(Type::to_string)))?;
        }
        printer.region(f, &self.body, 0)?;
        writeln!(f)
    }
}

/// The first line of an instruction, as the function's text has it.
pub(crate) fn describe(function: &Function, inst: &Inst) -> String {
    Printer::new(function).head(inst)
}

struct Printer<'a> {
    function: &'a Function,
    numbers: FxHashMap<Value, usize>,
    constants: FxHashMap<Value, Constant>,
    labels: FxHashMap<Label, usize>,
}

impl<'a> Printer<'a> {
    fn new(function: &'a Function) -> Self {
        let (mut constants, mut labels) = (FxHashMap::default(), FxHashMap::default());
        let mut defined = function.body.params.to_vec();
        // Not recursive, since the verifier describes functions that are nested too deeply.
        let mut pending: Vec<&Inst> = function.body.insts.iter().rev().collect();
        while let Some(inst) = pending.pop() {
            if let (Op::Const(constant), &[result]) = (inst.op, &inst.results[..]) {
                constants.insert(result, constant);
                continue;
            }
            if let Some(label) = inst.op.label() {
                labels.insert(label, labels.len());
            }
            defined.extend(&inst.results);
            defined.extend(inst.regions.iter().flat_map(|region| &region.params));
            pending.extend(inst.regions.iter().flat_map(|region| &region.insts).rev());
        }
        Self { function, numbers: defined.into_iter().zip(0..).collect(), constants, labels }
    }

    fn value(&self, value: Value) -> String {
        match (self.constants.get(&value), self.numbers.get(&value)) {
            (Some(constant), _) => constant.to_string(),
            (_, Some(number)) => format!("%{number}"),
            _ => format!("%missing{}", value.0),
        }
    }

    fn label(&self, label: Label) -> String {
        self.labels.get(&label).map_or("'missing".into(), |number| format!("'{number}"))
    }

    fn definition(&self, value: Value) -> String {
        let ty = self.function.types.get(value.index()).map_or("missing", |ty| ty.name());
        format!("{}: {ty}", self.value(value))
    }

    fn definitions(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.definition(value)))
    }

    fn arguments(&self, values: &[Value]) -> String {
        let space = if values.is_empty() { "" } else { " " };
        space.to_owned() + &list(values.iter().map(|&value| self.value(value)))
    }

    fn head(&self, inst: &Inst) -> String {
        let mut text = self.definitions(&inst.results);
        text += &format!("{}{}", if text.is_empty() { "" } else { " = " }, inst.op);
        if let Some(label) = inst.op.label() {
            text += &format!(" {}", self.label(label));
        }
        match (inst.op, &inst.regions[..]) {
            (Op::Loop(_), [body]) if body.params.len() == inst.args.len() => {
                let pairs = body.params.iter().zip(&inst.args);
                let pair = |(&p, &a)| format!("{} = {}", self.definition(p), self.value(a));
                text += &format!(" ({})", list(pairs.map(pair)));
            }
            _ => text += &self.arguments(&inst.args),
        }
        if inst.location != LocationId::UNKNOWN {
            text += &format!(" at #{}", inst.location.0);
        }
        text
    }

    fn region(&self, f: &mut Formatter<'_>, region: &Region, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        writeln!(f, " {{")?;
        for inst in region.insts.iter().filter(|inst| is_written(inst)) {
            write!(f, "{indent}  {}", self.head(inst))?;
            for (index, nested) in inst.regions.iter().enumerate() {
                if index > 0 && !nested.insts.iter().any(is_written) && yields_nothing(nested) {
                    continue;
                }
                write_flag(f, index > 0, "else")?;
                self.region(f, nested, depth + 1)?;
            }
            writeln!(f)?;
        }
        if !yields_nothing(region) {
            writeln!(f, "{indent}  {}{}", self.exit(region), self.arguments(&region.exit.args))?;
        }
        write!(f, "{indent}}}")
    }

    fn exit(&self, region: &Region) -> String {
        match region.exit.kind {
            ExitKind::Yield => "yield".into(),
            ExitKind::Break(label) => format!("break {}", self.label(label)),
            ExitKind::Continue(label) => format!("continue {}", self.label(label)),
            ExitKind::Return => "return".into(),
            ExitKind::Stop => "stop".into(),
        }
    }
}

/// Constants are written where they are used instead.
fn is_written(inst: &Inst) -> bool {
    !matches!(inst.op, Op::Const(_))
}

fn yields_nothing(region: &Region) -> bool {
    region.exit.kind == ExitKind::Yield && region.exit.args.is_empty()
}
