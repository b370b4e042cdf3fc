//! Calls of functions and methods.

use std::mem;
use std::rc::Rc;

use isokern_ir::{ExitKind, FunctionId, Op, Type, Value, Values};

use super::coerce::lowered_depth;
use super::{Flow, Frame, Join, Lowering, Output, Place, Ty, Val};
use crate::twin::probe::Answer;
use crate::twin::tree::{Expr, Lambda, Probe};
use crate::twin::{Body, Callee, Declared, Description, Instance};

/// How often a function may be open at once before that counts as recursion.
const MAX_REENTRIES: usize = 8;

/// An IR function, and what it was lowered for.
pub(super) struct Lowered {
    instance: Rc<Instance>,
    arguments: Vec<Ty>,
    id: FunctionId,
    /// `None` if it never returns.
    result: Option<Ty>,
}

impl Frame {
    pub(super) fn new(instance: Rc<Instance>, lambda: &Lambda) -> Self {
        Self {
            variables: vec![None; instance.code.variables.len()],
            returns: std::ptr::eq(lambda, &instance.code.lambda).then_some(instance.result),
            instance,
            borrowers: Vec::new(),
            targets: Vec::new(),
            inlined: None,
            result: Join::default(),
            returns_slice: lambda.returns_slice,
            tracks_caller: false,
        }
    }
}

impl Lowering {
    pub(super) fn describe(&mut self, callee: Callee) -> Rc<Description> {
        self.descriptions.entry(callee as usize).or_insert_with(|| callee().into()).clone()
    }

    pub(super) fn callee(&self, probe: Probe) -> Flow<Callee> {
        self.answer(probe, |answer| match answer {
            Answer::Callee(callee) => Some(*callee),
            _ => None,
        })
    }

    pub(super) fn call_function(&mut self, probe: Probe, arguments: &[Expr]) -> Flow<Val> {
        let arguments = self.values(arguments)?;
        self.call(self.callee(probe)?, arguments)
    }

    pub(super) fn call_method(
        &mut self,
        probe: Probe,
        receiver: &Expr,
        arguments: &[Expr],
    ) -> Flow<Val> {
        let description = self.describe(self.callee(probe)?);
        if matches!(&description.body, Body::Code(called) if called.code.uses_up)
            && receiver.is_place()
        {
            return self.error(
                "in kernel code this uses up its iterator, which therefore cannot be a variable or \
                 a field: call it on the expression that makes the iterator",
            );
        }
        let Declared { depth, mutable, .. } = description.receiver;
        let mut place = self.place(receiver, mutable)?;
        if description.receiver.is_pointer() {
            place = self.pointer_receiver(place, description.receiver)?;
        }
        self.check_target(&self.place_type(&place), description.receiver)?;
        let is_direct = self.place_type(&place).reference_depth() < depth;
        let wanted = lowered_depth(&self.place_type(&place), description.receiver);
        while self.place_type(&place).reference_depth() > depth.saturating_sub(1) {
            place = self.deref(place)?;
        }
        if mutable && is_direct && matches!(place, Place::Memory(..)) {
            self.note_assignment(receiver, &self.place_type(&place));
        }
        let receiver = match (depth, &description.body) {
            // An intrinsic knows whether these stand for an array or for a slice's iterator.
            (0, Body::Intrinsic(_)) if matches!(place, Place::Elements(_)) => place,
            (0, _) => Place::Value(self.read(&place)?),
            (_, Body::Intrinsic(_) | Body::Op(..)) => place,
            (_, Body::Code(_)) => {
                while self.place_type(&place).reference_depth() < wanted {
                    place = Place::Value(self.borrow(&place, mutable)?);
                }
                place
            }
        };
        let arguments = self.values(arguments)?.into_iter().map(Place::Value);
        self.enter(&description, [receiver].into_iter().chain(arguments).collect())
    }

    pub(crate) fn call(&mut self, callee: Callee, arguments: Vec<Val>) -> Flow<Val> {
        let description = self.describe(callee);
        self.enter(&description, arguments.into_iter().map(Place::Value).collect())
    }

    fn enter(&mut self, description: &Description, arguments: Vec<Place>) -> Flow<Val> {
        let instance = match &description.body {
            Body::Intrinsic(lower) => return lower(self, &arguments),
            Body::Op(op, result) => return self.op(*op, &arguments, result),
            Body::Code(instance) => instance,
        };
        let code = instance.code;
        // A closure can call the function that it was given to, and that is not recursion.
        if self.calls.iter().filter(|open| Rc::ptr_eq(open, instance)).count() >= MAX_REENTRIES {
            return self.error(format!(
                "`{}` calls itself, and kernel code cannot recurse: use a loop",
                code.name
            ));
        }
        let arguments =
            arguments.into_iter().zip(&instance.parameters).map(|(place, &declared)| {
                self.conform(place, declared).and_then(|place| self.read(&place))
            });
        let arguments = arguments.collect::<Flow<Vec<_>>>()?;
        self.calls.push(instance.clone());
        let result = if code.inline {
            let frame = Frame::new(instance.clone(), &code.lambda);
            self.inline(
                Frame { tracks_caller: code.track_caller, ..frame },
                &code.lambda,
                arguments,
            )
        } else {
            self.emit_call(instance, arguments)
        };
        self.calls.pop();
        result
    }

    fn emit_call(&mut self, instance: &Rc<Instance>, arguments: Vec<Val>) -> Flow<Val> {
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty.clone()).collect();
        let is_same =
            |old: &&Lowered| Rc::ptr_eq(&old.instance, instance) && old.arguments == types;
        let (id, result) = match self.functions.iter().find(is_same) {
            Some(old) => (old.id, old.result.clone()),
            None => {
                let registers: Vec<_> = types.iter().flat_map(Ty::registers).collect();
                let (id, result) = self.function(instance, &registers, |_, mut parameters| {
                    let split = types.iter().map(|ty| {
                        let parts = parameters.split_off(..ty.registers().len());
                        Val::new(ty.clone(), parts.unwrap_or_default())
                    });
                    Ok(split.collect())
                })?;
                let instance = instance.clone();
                self.functions.push(Lowered {
                    instance,
                    arguments: types,
                    id,
                    result: result.clone(),
                });
                (id, result)
            }
        };
        let mut operands: Values = arguments.into_iter().flat_map(|value| value.parts).collect();
        match result {
            Some(ty) if ty.is_large() => {
                let pointer = self.allocate(&ty)?;
                operands.push(pointer);
                self.builder().effect(Op::Call(id), &operands);
                Ok(Val::new(ty, &[pointer]))
            }
            ty => self.nest(Op::Call(id), &operands, Vec::new(), Join { ty }),
        }
    }

    /// Adds a function to the module. `arguments` makes the Rust arguments from its parameters.
    pub(super) fn function(
        &mut self,
        instance: &Rc<Instance>,
        parameters: &[Type],
        arguments: impl FnOnce(&mut Self, &[Value]) -> Flow<Vec<Val>>,
    ) -> Flow<(FunctionId, Option<Ty>)> {
        let (code, location) = (instance.code, self.builder().location);
        let outer_output = mem::replace(&mut self.output, Output::new(code.name));
        let outer_frame = mem::replace(&mut self.frame, Frame::new(instance.clone(), &code.lambda));
        self.builder().location = location;
        let body = self.at(code.line, code.column, |lowering| {
            lowering.region(parameters, ExitKind::Return, |lowering, parameters| {
                let arguments = arguments(lowering, parameters)?;
                lowering.run(&code.lambda, arguments)
            })
        });
        let result = mem::replace(&mut self.frame, outer_frame).result.ty;
        let output = mem::replace(&mut self.output, outer_output);

        let mut function = output.builder.into_function();
        function.track_caller = code.track_caller;
        function.body = body?;
        function.body.insts.splice(..0, output.prologue);
        function.body.params.extend(output.result_pointer);
        function.results =
            result.iter().filter(|ty| !ty.is_large()).flat_map(Ty::registers).collect();
        Ok((self.module.add_function(function), result))
    }

    /// Lowers a body in the current frame. It always ends by leaving.
    fn run(&mut self, lambda: &Lambda, arguments: Vec<Val>) -> Flow<Values> {
        for (pattern, argument) in lambda.parameters.iter().zip(arguments) {
            self.bind(pattern, &Place::Value(argument))?;
        }
        let value = self.value(&lambda.body)?;
        self.finish(value)
    }

    pub(super) fn inline(
        &mut self,
        frame: Frame,
        lambda: &Lambda,
        arguments: Vec<Val>,
    ) -> Flow<Val> {
        let label = self.builder().new_label();
        let outer = mem::replace(&mut self.frame, Frame { inlined: Some(label), ..frame });
        let region =
            self.region(&[], ExitKind::Yield, |lowering, _| lowering.run(lambda, arguments));
        let join = mem::replace(&mut self.frame, outer).result;
        self.block(label, region?, join)
    }
}
