//! Writing a function from top to bottom.

use crate::{
    Binary, Builtin, Cast, Compare, Constant, Exit, ExitKind, Function, Inst, Label, LocationId,
    Op, Region, Type, Unary, Value, Values,
};

/// Appends instructions to the innermost open region of a function.
///
/// ```
/// use isokern_ir::{Builder, Compare, ExitKind, Function, Op, Type};
///
/// let mut function = Function::new("smaller");
/// function.results.push(Type::I32);
/// let mut b = Builder::new(&mut function);
/// let params = b.open(&[Type::I32, Type::I32]);
/// let less = b.compare(Compare::ULt, params[0], params[1]);
/// let arms = params.iter().map(|&param| {
///     b.open(&[]);
///     b.close(ExitKind::Yield, &[param])
/// });
/// let arms = arms.collect();
/// let smaller = b.nest(Op::If, &[less], arms, &[Type::I32]);
/// function.body = b.close(ExitKind::Return, &smaller);
/// assert_eq!(function.body.insts.len(), 2);
/// ```
pub struct Builder<F> {
    function: F,
    open: Vec<Region>,
    /// Given to each new instruction.
    pub location: LocationId,
}

impl<F: std::borrow::BorrowMut<Function>> Builder<F> {
    /// Takes a function or a borrow of one, for its values and labels. No region is open yet.
    pub fn new(function: F) -> Self {
        Self { function, open: Vec::new(), location: LocationId::UNKNOWN }
    }

    pub fn function(&mut self) -> &mut Function {
        self.function.borrow_mut()
    }

    pub fn into_function(self) -> F {
        self.function
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.borrow().ty(value)
    }

    pub fn new_label(&mut self) -> Label {
        self.function().new_label()
    }

    /// Opens a region inside the current one, and gives its parameters.
    pub fn open(&mut self, params: &[Type]) -> Values {
        let params = self.new_values(params);
        self.open.push(Region { params: params.clone(), ..Region::exiting(ExitKind::Stop, &[]) });
        params
    }

    /// Ends the innermost region. The caller nests it or makes it the function's body.
    pub fn close(&mut self, kind: ExitKind, args: &[Value]) -> Region {
        let region = self.open.pop().expect("a region is open");
        Region { exit: Exit { kind, args: args.into() }, ..region }
    }

    /// Appends an instruction whose results exist already.
    pub fn push(&mut self, inst: Inst) {
        self.open.last_mut().expect("a region is open").insts.push(inst);
    }

    /// Appends any instruction, with new results of the given types.
    pub fn nest(&mut self, op: Op, args: &[Value], regions: Vec<Region>, types: &[Type]) -> Values {
        let results = self.new_values(types);
        self.push(Inst { regions, ..Inst::new(op, args, &results, self.location) });
        results
    }

    /// Appends an instruction with one result.
    pub fn value(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.nest(op, args, Vec::new(), &[ty])[0]
    }

    /// Appends an instruction with no result.
    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.nest(op, args, Vec::new(), &[]);
    }

    /// Appends an `If` that takes the exit when the condition holds.
    pub fn exit_if(&mut self, condition: Value, kind: ExitKind, args: &[Value]) {
        let arms = vec![Region::exiting(kind, args), Region::exiting(ExitKind::Yield, &[])];
        self.nest(Op::If, &[condition], arms, &[]);
    }

    pub fn constant(&mut self, constant: impl Into<Constant>) -> Value {
        let constant = constant.into();
        self.value(Op::Const(constant), &[], constant.ty())
    }

    pub fn builtin(&mut self, builtin: Builtin) -> Value {
        self.value(Op::Builtin(builtin), &[], Type::I64)
    }

    pub fn unary(&mut self, op: Unary, operand: Value) -> Value {
        self.value(Op::Unary(op), &[operand], self.ty(operand))
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.value(Op::Binary(op), &[left, right], self.ty(left))
    }

    pub fn compare(&mut self, op: Compare, left: Value, right: Value) -> Value {
        self.value(Op::Compare(op), &[left, right], Type::Bool)
    }

    pub fn cast(&mut self, op: Cast, operand: Value, to: Type) -> Value {
        self.value(Op::Cast(op), &[operand], to)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(Op::Select, &[condition, if_true, if_false], self.ty(if_true))
    }

    pub fn offset(&mut self, pointer: Value, bytes: Value) -> Value {
        self.value(Op::Offset, &[pointer, bytes], Type::Ptr)
    }

    pub fn load(&mut self, pointer: Value, ty: Type) -> Value {
        self.value(Op::Load { volatile: false }, &[pointer], ty)
    }

    pub fn store(&mut self, pointer: Value, value: Value) {
        self.effect(Op::Store { volatile: false }, &[pointer, value]);
    }

    fn new_values(&mut self, types: &[Type]) -> Values {
        types.iter().map(|&ty| self.function().new_value(ty)).collect()
    }
}
