//! The blocks and instructions of a function.

use isokern_ir::{Order, Scope};

use super::lex::{Tokens, name};
use super::operand::{Operand, Typed};
use super::types::starts_type;
use super::{Definition, Ty, Unit};
use crate::{Error, Result};

pub struct Body<'a> {
    pub result: Ty,
    pub parameters: Vec<Typed<'a>>,
    pub blocks: Vec<Block<'a>>,
}

pub struct Block<'a> {
    pub name: &'a str,
    /// The last one leaves the block.
    pub instructions: Vec<Instruction<'a>>,
}

#[derive(Clone, Debug)]
pub struct Instruction<'a> {
    /// Empty if it has none.
    pub result: &'a str,
    pub op: Opcode<'a>,
    pub ty: Ty,
    pub operands: Vec<Typed<'a>>,
    /// For its alignment and its metadata.
    pub line: &'a str,
}

pub type Synchronisation = (Order, Scope);

#[derive(Clone, Debug)]
pub enum Opcode<'a> {
    Alloca(Ty),
    /// The operands are a pointer, and then for a store the value.
    Access {
        volatile: bool,
        atomic: Option<Synchronisation>,
    },
    /// `getelementptr`
    Element(Ty),
    Binary(&'a str),
    Compare(&'a str),
    /// Also `fneg` and `freeze`.
    Cast(&'a str),
    Select,
    /// With the block that each operand comes from.
    Phi(Vec<&'a str>),
    /// The callee is the first operand.
    Call,
    Extract(Vec<u64>),
    Insert(Vec<u64>),
    /// `atomicrmw` with its operation, or `cmpxchg`.
    Update(&'a str, Synchronisation),
    Fence(Synchronisation),
    /// Says where its operand's variable is declared. With no operand it does nothing, as for an
    /// empty `asm`.
    Declare,
    /// With one target, goes there. Otherwise goes to the target at the place of the operand that
    /// equals the first, or else to the first target.
    Branch(Vec<&'a str>),
    Return,
    Unreachable,
    /// An error if a kernel reaches it.
    Refused(Error),
}

impl Instruction<'_> {
    pub fn align(&self) -> u64 {
        let digits = self.line.rsplit_once(", align ").map(|(_, rest)| Tokens(rest).next());
        digits.and_then(|digits| digits.parse().ok()).unwrap_or(1)
    }

    /// The number of the node that is attached as `key`, such as `!dbg`.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        if let Opcode::Declare = self.op {
            return Some(self.line.rsplit_once('!')?.1.trim_end_matches(')'));
        }
        self.line.rfind(key).and_then(|at| Tokens(&self.line[at..]).after(key)).map(name)
    }
}

const BINARY: &str =
    "add sub mul sdiv udiv srem urem and or xor shl lshr ashr fadd fsub fmul fdiv frem";
const CASTS: &str = "trunc zext sext fptrunc fpext fptosi fptoui sitofp uitofp ptrtoint ptrtoaddr \
                     inttoptr bitcast addrspacecast fneg freeze";

impl<'a> Unit<'a> {
    pub(super) fn parse_body(&self, definition: &Definition<'a>) -> Result<Body<'a>> {
        let tokens = &mut Tokens(definition.header);
        let result = self.next_ty(tokens)?;
        tokens.next();
        tokens.expect("(")?;
        let parameters = tokens.list(")", |tokens| match tokens.peek() {
            "..." => Err("device functions cannot take `...`; use a variadic template".into()),
            _ => self.typed(tokens),
        })?;
        let (mut blocks, mut rest) = (Vec::<Block>::new(), definition.body);
        while !rest.is_empty() {
            let end = if rest.starts_with("  switch ") {
                rest.find("\n  ]").map_or(0, |at| at + 1)
            } else {
                0
            };
            let end = rest[end..].find('\n').map_or(rest.len(), |at| end + at);
            let line = &rest[..end];
            rest = rest.get(end + 1..).unwrap_or_default();
            match (Tokens(line).next(), blocks.last_mut()) {
                ("", _) => {}
                (label, _) if !line.starts_with(' ') => {
                    blocks.push(Block { name: name(label), instructions: Vec::new() });
                }
                (first, _) if first.starts_with("#dbg_") && first != "#dbg_declare" => {}
                (_, Some(block)) => block.instructions.push(self.instruction(line)),
                (_, None) => return Tokens(line).unexpected(),
            }
        }
        if blocks.is_empty() || blocks.iter().any(|block| block.instructions.is_empty()) {
            return Tokens(definition.header).unexpected();
        }
        Ok(Body { result, parameters, blocks })
    }

    fn instruction(&self, line: &'a str) -> Instruction<'a> {
        let tokens = &mut Tokens(line);
        let result = if tokens.peek().starts_with('%') { name(tokens.next()) } else { "" };
        tokens.eat("=");
        tokens.skip_while(|word| word.ends_with("tail"));
        let (op, ty, operands) = self
            .operation(tokens)
            .unwrap_or_else(|error| (Opcode::Refused(error), Ty::Void, Vec::new()));
        Instruction { result, op, ty, operands, line }
    }

    fn operation(&self, tokens: &mut Tokens<'a>) -> Result<(Opcode<'a>, Ty, Vec<Typed<'a>>)> {
        let word = tokens.next();
        let is_among = |words: &str| words.split(' ').any(|known| known == word);
        Ok(match word {
            "alloca" => {
                let ty = self.ty(tokens)?;
                if tokens.eat(",") && starts_type(tokens.peek()) {
                    Err(
                        "arrays of a variable length and `alloca` are not supported in device code",
                    )?;
                }
                (Opcode::Alloca(ty), Ty::Ptr, Vec::new())
            }
            "load" | "store" => {
                let (is_atomic, volatile) = (tokens.eat("atomic"), tokens.eat("volatile"));
                let ty = if word == "load" { self.ty(tokens)? } else { Ty::Void };
                tokens.eat(",");
                let mut operands = self.operands(tokens)?;
                operands.reverse();
                let atomic = is_atomic.then(|| synchronisation(tokens)).transpose()?;
                (Opcode::Access { volatile, atomic }, ty, operands)
            }
            "getelementptr" => {
                let ty = self.next_ty(tokens)?;
                (Opcode::Element(ty), Ty::Ptr, self.operands(tokens)?)
            }
            "icmp" | "fcmp" => {
                let mut predicate = tokens.next();
                while !starts_type(tokens.peek()) && !tokens.peek().is_empty() {
                    predicate = tokens.next();
                }
                (Opcode::Compare(predicate), Ty::Int(1), self.pair(tokens)?)
            }
            _ if is_among(BINARY) => {
                let operands = self.pair(tokens)?;
                (Opcode::Binary(word), operands[0].ty.clone(), operands)
            }
            _ if is_among(CASTS) => {
                let operands = self.operands(tokens)?;
                let ty = if tokens.eat("to") { self.ty(tokens)? } else { operands[0].ty.clone() };
                (Opcode::Cast(word), ty, operands)
            }
            "select" => {
                let operands = self.operands(tokens)?;
                (Opcode::Select, operands[operands.len() - 1].ty.clone(), operands)
            }
            "phi" => {
                let (ty, mut blocks, mut operands) = (self.next_ty(tokens)?, vec![], vec![]);
                while tokens.eat("[") {
                    operands.push(Typed::new(ty.clone(), self.operand(tokens, &ty)?));
                    tokens.expect(",")?;
                    blocks.push(name(tokens.next()));
                    tokens.expect("]")?;
                    tokens.eat(",");
                }
                (Opcode::Phi(blocks), ty, operands)
            }
            "call" | "callbr" => self.call(tokens)?,
            "extractvalue" | "insertvalue" => {
                let (operands, mut path) = (self.operands(tokens)?, Vec::new());
                while tokens.eat(",") && !tokens.peek().starts_with('!') {
                    path.push(tokens.number()?);
                }
                if word == "insertvalue" {
                    return Ok((Opcode::Insert(path), operands[0].ty.clone(), operands));
                }
                let ty = operands[0].ty.at_path(&path)?.1.clone();
                (Opcode::Extract(path), ty, operands)
            }
            "atomicrmw" | "cmpxchg" => {
                tokens.skip_while(|word| ["weak", "volatile"].contains(&word));
                let operation = if word == "cmpxchg" { word } else { tokens.next() };
                let operands = self.operands(tokens)?;
                let ty = operands[operands.len() - 1].ty.clone();
                let ty =
                    if word == "cmpxchg" { Ty::structure(vec![ty, Ty::Int(1)], false) } else { ty };
                (Opcode::Update(operation, synchronisation(tokens)?), ty, operands)
            }
            "fence" => (Opcode::Fence(synchronisation(tokens)?), Ty::Void, Vec::new()),
            "#dbg_declare" => {
                tokens.expect("(")?;
                (Opcode::Declare, Ty::Void, self.typed(tokens).into_iter().collect())
            }
            "br" | "switch" => self.branch(word, tokens)?,
            "ret" if tokens.eat("void") => (Opcode::Return, Ty::Void, Vec::new()),
            "ret" => (Opcode::Return, Ty::Void, self.operands(tokens)?),
            "unreachable" => (Opcode::Unreachable, Ty::Void, Vec::new()),
            "extractelement" | "insertelement" | "shufflevector" => {
                return self.ty(tokens)?.scalar().and_then(|_| tokens.unexpected());
            }
            "indirectbr" => Err("a computed `goto` is not supported in device code")?,
            _ => Err(format!("LLVM's `{word}` is not supported in device code"))?,
        })
    }

    /// At least one, each with its type.
    fn operands(&self, tokens: &mut Tokens<'a>) -> Result<Vec<Typed<'a>>> {
        tokens.skip_while(|word| !starts_type(word));
        let mut operands = vec![self.typed(tokens)?];
        let mut ahead = *tokens;
        while ahead.eat(",") && starts_type(ahead.peek()) {
            operands.push(self.typed(&mut ahead)?);
            *tokens = ahead;
        }
        Ok(operands)
    }

    /// Two that share a type.
    fn pair(&self, tokens: &mut Tokens<'a>) -> Result<Vec<Typed<'a>>> {
        tokens.skip_while(|word| !starts_type(word));
        let left = self.typed(tokens)?;
        tokens.expect(",")?;
        let right = Typed::new(left.ty.clone(), self.operand(tokens, &left.ty)?);
        Ok(vec![left, right])
    }

    fn call(&self, tokens: &mut Tokens<'a>) -> Result<(Opcode<'a>, Ty, Vec<Typed<'a>>)> {
        let ty = self.next_ty(tokens)?;
        tokens.skip_brackets();
        if tokens.eat("asm") {
            // An empty statement only restrains an optimiser, as in `asm volatile("" ::: "memory")`.
            tokens.skip_while(|word| !word.starts_with('"'));
            return match tokens.next() == "\"\"" && ty == Ty::Void {
                true => Ok((Opcode::Declare, ty, Vec::new())),
                false => Err("inline assembly is not supported in device code".into()),
            };
        }
        let mut operands = vec![Typed::new(Ty::Ptr, self.operand(tokens, &Ty::Ptr)?)];
        if !matches!(operands[0].operand, Operand::Address(name, _) if name.contains("noalias.scope"))
        {
            tokens.expect("(")?;
            operands.extend(tokens.list(")", |tokens| self.typed(tokens))?);
        }
        Ok((Opcode::Call, ty, operands))
    }

    fn branch(
        &self,
        word: &str,
        tokens: &mut Tokens<'a>,
    ) -> Result<(Opcode<'a>, Ty, Vec<Typed<'a>>)> {
        let (mut operands, mut targets) = (Vec::new(), Vec::new());
        loop {
            match tokens.peek() {
                "label" => targets.extend(tokens.eat("label").then(|| name(tokens.next()))),
                "," | "[" => _ = tokens.next(),
                token if starts_type(token) => operands.push(self.typed(tokens)?),
                _ => break,
            }
        }
        if word == "br" && targets.len() == 2 {
            targets.reverse();
            operands.push(Typed::new(Ty::Int(1), Operand::Bits(1)));
        }
        Ok((Opcode::Branch(targets), Ty::Void, operands))
    }
}

fn synchronisation(tokens: &mut Tokens<'_>) -> Result<Synchronisation> {
    let mut scope = Scope::System;
    if tokens.eat("syncscope") {
        scope = match name(tokens.after("(").unwrap_or_default()).trim_end_matches("-one-as") {
            "singlethread" | "wavefront" => Scope::SubGroup,
            "workgroup" => Scope::Group,
            "agent" => Scope::Device,
            _ => Scope::System,
        };
        tokens.skip_brackets();
    }
    let mut orders = std::iter::from_fn(|| {
        Some(match tokens.next() {
            "unordered" | "monotonic" => Order::Relaxed,
            "acquire" => Order::Acquire,
            "release" => Order::Release,
            "acq_rel" => Order::AcqRel,
            "seq_cst" => Order::SeqCst,
            _ => return None,
        })
    });
    // A comparison that fails may have an order of its own, and ours has one for both.
    let order = match (orders.next().ok_or("an atomic has no order")?, orders.next()) {
        (_, Some(Order::SeqCst)) => Order::SeqCst,
        (Order::Relaxed, Some(Order::Acquire)) => Order::Acquire,
        (Order::Release, Some(Order::Acquire)) => Order::AcqRel,
        (order, _) => order,
    };
    Ok((order, scope))
}
