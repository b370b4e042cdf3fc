//! Reads one function. Open regions are kept in a list, so deep text cannot exhaust the stack.

use rustc_hash::FxHashMap;

use super::lex::{Result, Tokens};
use super::names::{AXIS_BUILTINS, Named, PLAIN_OPS};
use super::parse::{FunctionNames, function_id};
use crate::field::Access;
use crate::{
    Atomic, Axis, Binary, Cast, Compare, Constant, DataId, Exit, ExitKind, Function, GlobalId,
    Inst, Label, Layout, LocationId, MAX_DEPTH, MessageId, Op, Region, Type, Unary, Value, Values,
};

pub(super) fn parse_function<'a>(
    tokens: &mut Tokens<'a>,
    functions: &FunctionNames<'a>,
) -> Result<Function> {
    let mut function = Function::new(tokens.string()?);
    function.track_caller = tokens.eat("track_caller");
    let (values, labels) = Default::default();
    let region = empty_region(Values::new());
    Parser { tokens, functions, function, values, labels, region, outer: Vec::new() }.function()
}

struct Parser<'a, 'b> {
    tokens: &'b mut Tokens<'a>,
    functions: &'b FunctionNames<'a>,
    function: Function,
    values: FxHashMap<&'a str, Value>,
    labels: FxHashMap<&'a str, Label>,
    region: Region,
    /// The enclosing regions, each with its unfinished instruction and that one's results.
    outer: Vec<(Region, Inst, Names<'a>)>,
}

type Names<'a> = Vec<(&'a str, Value)>;

fn values(names: &Names) -> Values {
    names.iter().map(|&(_, value)| value).collect()
}

fn empty_region(params: Values) -> Region {
    Region { params, ..Region::exiting(ExitKind::Yield, &[]) }
}

impl<'a> Parser<'a, '_> {
    fn function(mut self) -> Result<Function> {
        self.tokens.expect("(")?;
        while self.tokens.list_continues(self.region.params.len())? {
            let (name, param) = self.definition()?;
            self.values.insert(name, param);
            self.region.params.push(param);
        }
        if self.tokens.eat("->") {
            self.function.results = self.tokens.list(Tokens::named)?;
        }
        self.tokens.expect("{")?;
        loop {
            self.tokens.skip_blank_lines();
            if let Some(kind) = self.exit_kind()? {
                self.region.exit = Exit { kind, args: self.arguments()? };
                self.tokens.skip_blank_lines();
                self.tokens.expect("}")?;
            } else if !self.tokens.eat("}") {
                self.instruction()?;
                continue;
            }
            let Some((outer, mut inst, results)) = self.outer.pop() else {
                return Ok(Function { body: self.region, ..self.function });
            };
            inst.regions.push(std::mem::replace(&mut self.region, outer));
            if inst.op == Op::If && inst.regions.len() == 1 {
                if self.tokens.eat("else") {
                    self.open(inst, results, Vec::new())?;
                    continue;
                }
                inst.regions.push(empty_region(Values::new()));
            }
            self.values.extend(results);
            self.region.insts.push(inst);
        }
    }

    fn open(&mut self, inst: Inst, results: Names<'a>, params: Names<'a>) -> Result<()> {
        if self.outer.len() == MAX_DEPTH {
            return Err(self
                .tokens
                .error(format!("regions are nested more than {MAX_DEPTH} deep")));
        }
        let outer = std::mem::replace(&mut self.region, empty_region(values(&params)));
        self.outer.push((outer, inst, results));
        self.values.extend(params);
        self.tokens.expect("{")
    }

    fn exit_kind(&mut self) -> Result<Option<ExitKind>> {
        let words = ["yield", "break", "continue", "return", "stop"];
        Ok(Some(match self.tokens.take(|token| words.contains(&token).then_some(token)) {
            None => return Ok(None),
            Some("yield") => ExitKind::Yield,
            Some("break") => ExitKind::Break(self.label()?),
            Some("continue") => ExitKind::Continue(self.label()?),
            Some("return") => ExitKind::Return,
            Some(_) => ExitKind::Stop,
        }))
    }

    fn instruction(&mut self) -> Result<()> {
        let mut results = Vec::new();
        if self.tokens.peek().starts_with('%') {
            while results.is_empty() || self.tokens.eat(",") {
                results.push(self.definition()?);
            }
            self.tokens.expect("=")?;
        }
        let op = self.op()?;
        let (mut args, mut params) = (Values::new(), Vec::new());
        if let Op::Loop(_) = op {
            self.tokens.expect("(")?;
            while self.tokens.list_continues(params.len())? {
                params.push(self.definition()?);
                self.tokens.expect("=")?;
                args.push(self.argument()?);
            }
        } else {
            args = self.arguments()?;
        }
        let location = LocationId(if self.tokens.eat("at") { self.tokens.index()? } else { 0 });
        let inst = Inst::new(op, &args, &values(&results), location);
        if let Op::If | Op::Block(_) | Op::Loop(_) = op {
            return self.open(inst, results, params);
        }
        self.values.extend(results);
        self.region.insts.push(inst);
        self.tokens.end_line()
    }

    fn op(&mut self) -> Result<Op> {
        let tokens = &mut *self.tokens;
        Ok(if let Some(op) = tokens.take(one_word_op) {
            op
        } else if tokens.eat("private") {
            Op::Private(layout(tokens)?)
        } else if tokens.eat("shared") {
            Op::Shared(layout(tokens)?)
        } else if tokens.eat("data") {
            Op::Data(DataId(tokens.index()?))
        } else if tokens.eat("global") {
            Op::Global { id: GlobalId(tokens.index()?), writable: tokens.eat("writable") }
        } else if tokens.eat("atomic") {
            let (op, order, scope) = (tokens.named()?, tokens.named()?, tokens.named()?);
            Op::Atomic(Atomic { op, order, scope, internal: tokens.eat("internal") })
        } else if tokens.eat("field") {
            let action = tokens.named()?;
            tokens.expect("axes")?;
            let axes = tokens.number()?;
            tokens.expect("bytes")?;
            Op::Field(Access { action, axes, bytes: tokens.number()? })
        } else if tokens.eat("touch") {
            Op::Touch(tokens.named()?, MessageId(tokens.index()?))
        } else if tokens.eat("fence") {
            Op::Fence(tokens.named()?, tokens.named()?)
        } else if tokens.eat("check") {
            Op::Check(MessageId(tokens.index()?))
        } else if tokens.eat("print") {
            Op::Print(MessageId(tokens.index()?))
        } else if tokens.eat("call") {
            Op::Call(function_id(tokens, self.functions)?)
        } else if tokens.eat("block") {
            Op::Block(self.new_label()?)
        } else if tokens.eat("loop") {
            Op::Loop(self.new_label()?)
        } else {
            return Err(tokens.expected("an operation, an exit or `}`"));
        })
    }

    /// A name may be defined again, and means the new value after its instruction.
    fn definition(&mut self) -> Result<(&'a str, Value)> {
        let name = self.tokens.read("a value such as `%x`", |token| token.strip_prefix('%'))?;
        self.tokens.expect(":")?;
        Ok((name, self.function.new_value(self.tokens.named()?)))
    }

    fn arguments(&mut self) -> Result<Values> {
        let mut args = Values::new();
        if !self.tokens.at_line_end() && !matches!(self.tokens.peek(), "at" | "{" | "}") {
            while args.is_empty() || self.tokens.eat(",") {
                args.push(self.argument()?);
            }
        }
        Ok(args)
    }

    fn argument(&mut self) -> Result<Value> {
        if let Some(constant) = self.tokens.take(constant) {
            let value = self.function.new_value(constant.ty());
            let inst = Inst::new(Op::Const(constant), &[], &[value], LocationId::UNKNOWN);
            self.region.insts.push(inst);
            return Ok(value);
        }
        self.tokens.read("a value defined above or a constant such as `1i32`", |token| {
            self.values.get(token.strip_prefix('%')?).copied()
        })
    }

    fn new_label(&mut self) -> Result<Label> {
        let name = self.tokens.read("a label such as `'a`", |token| token.strip_prefix('\''))?;
        let label = self.function.new_label();
        self.labels.insert(name, label);
        Ok(label)
    }

    fn label(&mut self) -> Result<Label> {
        self.tokens.read("the label of a block or loop above", |token| {
            self.labels.get(token.strip_prefix('\'')?).copied()
        })
    }
}

fn one_word_op(word: &str) -> Option<Op> {
    if let Some((name, axis)) = word.split_once('.') {
        let (_, builtin) = AXIS_BUILTINS.iter().find(|(known, _)| *known == name)?;
        return Some(Op::Builtin(builtin(Axis::from_name(axis)?)));
    }
    let plain = PLAIN_OPS.iter().find(|(name, _)| *name == word).map(|&(_, op)| op);
    plain
        .or_else(|| Unary::from_name(word).map(Op::Unary))
        .or_else(|| Binary::from_name(word).map(Op::Binary))
        .or_else(|| Compare::from_name(word).map(Op::Compare))
        .or_else(|| Cast::from_name(word).map(Op::Cast))
}

pub(super) fn layout(tokens: &mut Tokens) -> Result<Layout> {
    let size = tokens.number()?;
    tokens.expect("align")?;
    Ok(Layout { size, align: tokens.number()? })
}

fn constant(token: &str) -> Option<Constant> {
    match token {
        "true" | "false" => return Some((token == "true").into()),
        "null" => return Some(Constant::new(Type::Ptr, 0)),
        _ => {}
    }
    let (digits, ty) = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64]
        .into_iter()
        .find_map(|ty| Some((token.strip_suffix(ty.name())?.trim_end_matches('_'), ty)))?;
    let number = match (digits.strip_prefix("0x"), ty) {
        (Some(hex), _) => u64::from_str_radix(hex, 16).ok()?.into(),
        (None, Type::F32) => return digits.parse::<f32>().ok().map(Constant::from),
        (None, Type::F64) => return digits.parse::<f64>().ok().map(Constant::from),
        (None, _) => digits.parse::<i128>().ok()?,
    };
    let fits = (-(1 << (ty.bits() - 1))..=ty.mask().into()).contains(&number);
    fits.then(|| Constant::new(ty, number as u64))
}
