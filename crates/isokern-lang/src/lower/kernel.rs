//! A kernel and its parameters.

use std::rc::Rc;

use isokern_ir::{Kernel, Location, Module, Parameter, Type, Value};

use super::{BuildError, Flow, Frame, Kind, Lowering, Output, Stop, Ty, Val};
use crate::global::Declaration;
use crate::recipe::Recipe;
use crate::twin::{Body, Declared, Description};

/// What fits in the 4 KiB that CUDA gives to parameters, with room for the back end's own.
const MAX_PARAMETERS: u64 = 480;

/// What `#[kernel]` leaves of a function.
pub struct KernelDescription {
    pub parameters: Vec<(&'static str, Ty)>,
    pub group_size: Option<[u64; 3]>,
    pub fast_math: bool,
    pub needs_progress: bool,
    pub body: Description,
}

impl KernelDescription {
    /// A module with this one kernel. Its parameters are the scalars of the Rust ones, in order,
    /// with a byte for each `bool`.
    pub fn build(&self) -> Result<Module, BuildError> {
        self.build_with(&Recipe::default()).map(|(module, _)| module)
    }

    /// Splices a recipe in, and also gives the static behind each of the module's globals.
    pub fn build_with(
        &self,
        recipe: &Recipe,
    ) -> Result<(Module, Vec<&'static Declaration>), BuildError> {
        let mut lowering = self.lower(recipe, false)?;
        if lowering.pointers.sees_addresses {
            lowering = self.lower(recipe, true)?;
        }
        Ok((lowering.module, lowering.globals.iter().map(|used| used.declaration).collect()))
    }

    fn lower(&self, recipe: &Recipe, keeps_addresses: bool) -> Result<Lowering, BuildError> {
        let failure = |message: &str| BuildError {
            message: message.into(),
            location: Location::clone(&Module::default().locations[0]),
        };
        let Body::Code(instance) = &self.body.body else {
            return Err(failure("a kernel needs a body"));
        };
        let code = instance.code;
        let mut lowering = Lowering {
            recipe: Rc::new(recipe.clone()),
            module: Module::default(),
            locations: Default::default(),
            messages: Default::default(),
            data: Default::default(),
            globals: Vec::new(),
            written_types: Vec::new(),
            pointers: Default::default(),
            keeps_addresses,
            descriptions: Default::default(),
            functions: Vec::new(),
            calls: Vec::new(),
            outdated: Vec::new(),
            closure_uses: Vec::new(),
            depth: 0,
            output: Output::new(code.name),
            frame: Frame::new(instance.clone(), &code.lambda),
        };
        match lowering.at(code.line, code.column, |lowering| lowering.kernel(self)) {
            Ok(kernel) => {
                lowering.module.kernels.push(kernel);
                Ok(lowering)
            }
            Err(Stop::Error(error)) => Err(*error),
            Err(Stop::Exit(..)) => Err(failure("control left the kernel")),
        }
    }
}

impl Lowering {
    fn kernel(&mut self, description: &KernelDescription) -> Flow<Kernel> {
        if !Declared::is_reliable() {
            return self.error(
                "isokern cannot read the type names of this version of Rust: update isokern",
            );
        }
        let &KernelDescription { fast_math, needs_progress, .. } = description;
        let operands = self.recipe.parameters.iter().map(|operand| ("operand", operand.ty()));
        let declared: Vec<_> = description.parameters.iter().cloned().chain(operands).collect();
        let rust_types = || declared.iter().map(|(_, ty)| ty);
        let count = rust_types().fold(0u64, |count, ty| count.saturating_add(ty.scalar_count()));
        if count > MAX_PARAMETERS {
            return self.error(format!(
                "the arguments hold {count} numbers, and a launch can pass at most \
                 {MAX_PARAMETERS}: put the large ones in buffers"
            ));
        }
        let group_size = match description.group_size {
            Some(size) if size.iter().any(|&axis| axis == 0 || axis > u32::MAX.into()) => {
                return self.error(format!("a group cannot have the size {size:?}"));
            }
            size => size.map(|size| size.map(|axis| axis as u32)),
        };

        let scalars = rust_types().flat_map(Ty::scalars);
        let types: Vec<_> =
            scalars.map(|(_, ty)| if ty == Type::Bool { Type::I8 } else { ty }).collect();
        let instance = self.frame.instance.clone();
        let (function, _) = self.function(&instance, &types, |lowering, mut values| {
            let arguments = rust_types().map(|ty| lowering.argument(ty, &mut values));
            let mut arguments = arguments.collect::<Flow<Vec<_>>>()?;
            lowering.output.operands =
                Some(arguments.split_off(description.parameters.len()).into());
            Ok(arguments)
        })?;
        self.mark_written_globals();
        let globals = self.globals.len() as u64;
        if count + globals > MAX_PARAMETERS {
            return self.error(format!(
                "the kernel uses {globals} globals and its arguments hold {count} numbers, and a \
                 launch can pass at most {MAX_PARAMETERS} of both: join some in a struct or an array"
            ));
        }

        let mut parameters = Vec::new();
        for (name, ty) in &declared {
            name_scalars(ty, name, self.pointers.ignores_const, &mut parameters);
        }
        let (name, indirect) = (instance.code.name.into(), self.pointers.indirect);
        let cxx = false;
        Ok(Kernel {
            name,
            function,
            parameters,
            group_size,
            fast_math,
            needs_progress,
            indirect,
            cxx,
        })
    }

    /// Makes an argument from the first of the parameters.
    pub(super) fn argument(&mut self, ty: &Ty, parameters: &mut &[Value]) -> Flow<Val> {
        if let Ty::Record(_) | Ty::Array(..) = ty {
            let parts =
                ty.parts().map(|(part, _)| self.argument(part, parameters)).collect::<Flow<_>>()?;
            return self.assemble(ty.clone(), parts);
        }
        match parameters.split_off(..ty.scalar_count() as usize) {
            Some(&[byte]) if *ty == Ty::BOOL => Ok(Val::bool(self.byte_to_bool(byte))),
            Some(parts) => Ok(Val::new(ty.clone(), parts)),
            None => self.malformed(),
        }
    }
}

fn name_scalars(ty: &Ty, name: &str, ignores_const: bool, parameters: &mut Vec<Parameter>) {
    let mut add = |name: String, read_only| parameters.push(Parameter { name, read_only });
    match ty {
        Ty::Slice { writable, .. } => {
            add(name.into(), !writable);
            add(format!("{name}.len"), false);
        }
        Ty::Pointer { writable } => add(name.into(), !writable && !ignores_const),
        Ty::Record(_) | Ty::Array(..) => {
            for (index, (part, _)) in ty.parts().enumerate() {
                let name = match ty.kind() {
                    Some(Kind::Struct(shape)) => format!("{name}.{}", shape.fields[index].name),
                    _ => format!("{name}.{index}"),
                };
                name_scalars(part, &name, ignores_const, parameters);
            }
        }
        _ => add(name.into(), false),
    }
}
