//! Device code as the contents of a saved module.

use cpp_demangle::DemangleOptions;
use isokern_ir::signature::{self, Element, Parameter, Run, Takes};
use isokern_ir::{Layout, Module, Shown, Type};
use isokern_module::format::{Contents, SavedKernel, Signature};
use rustc_hash::FxHashMap;

use crate::container::{Binding, Kernel};
use crate::import::import_with_arguments;
use crate::{Error, Source, demangle, demangle_with};

/// A kernel's parameter, as C++ has it.
pub(crate) struct Declared {
    pub name: Option<String>,
    pub layout: Layout,
    pub is_pointer: bool,
}

/// Like [`import`](crate::import), for a module.
pub fn import_module(sources: &[Source]) -> Result<Contents, Vec<Error>> {
    let (mut program, arguments) = import_with_arguments(sources)?;
    let plain = names(program.variables.iter().map(|it| &*it.symbol), |it| vec![demangle(it)]);
    program.variables.iter_mut().zip(plain).for_each(|(variable, name)| variable.symbol = name);
    let spell =
        |it: &str| vec![demangle_with(it, DemangleOptions::new().no_params()), demangle(it)];
    let names = names(program.kernels.iter().map(|it| &*it.symbol), spell);
    let save = |((kernel, parameters), name): ((Kernel, Vec<Parameter>), String)| {
        let Kernel { symbol, module: text, bindings, most_items } = kernel;
        let sources = bindings.into_iter().map(|binding| source(binding, &parameters)).collect();
        let signature = Signature { name, symbol, parameters, sources, most_items, is_cxx: true };
        SavedKernel { signature, text }
    };
    let kernels = program.kernels.into_iter().zip(arguments).zip(names).map(save).collect();
    Ok(Contents { kernels, variables: program.variables, ..Contents::default() })
}

/// For each symbol, the first of its spellings that no other has, or else itself.
fn names<'a>(
    symbols: impl Iterator<Item = &'a str>,
    spell: impl Fn(&str) -> Vec<String>,
) -> Vec<String> {
    let all = Vec::from_iter(symbols.map(|symbol| (symbol, spell(symbol))));
    let mut users = FxHashMap::<&str, usize>::default();
    all.iter().flat_map(|it| &it.1).for_each(|name| *users.entry(name).or_default() += 1);
    let choose = |(symbol, own): &(&str, Vec<String>)| {
        own.iter().map(String::as_str).find(|name| users[name] == 1).unwrap_or(symbol).to_owned()
    };
    all.iter().map(choose).collect()
}

fn source(binding: Binding, parameters: &[Parameter]) -> signature::Source {
    use signature::Source::{Bytes, Clock, GridBarrier, Start, Variable};
    match binding {
        Binding::Argument { index, offset } => match parameters[index as usize].takes {
            Takes::Pointer => Start(index),
            _ => Bytes { index, offset },
        },
        Binding::Variable(index) => Variable(index),
        Binding::Clock => Clock,
        Binding::GridBarrier => GridBarrier,
    }
}

/// `bindings` are those of the module's one kernel.
pub(crate) fn arguments(
    declared: &[Declared],
    module: &Module,
    bindings: &[Binding],
) -> Vec<Parameter> {
    let kernel = &module.kernels[0];
    let function = &module[kernel.function];
    let describe = |(place, own): (usize, &Declared)| {
        let mut element = Element { bytes: own.layout.size, ..Element::default() };
        let mut is_written = false;
        for (at, &binding) in bindings.iter().enumerate() {
            if let Binding::Argument { index, offset } = binding
                && index == place as u64
            {
                let number = shown(function.ty(function.body.params[at]));
                element.push(Run { offset, number, count: 1 });
                is_written = own.is_pointer && !kernel.parameters[at].read_only;
            }
        }
        // The members of a parameter pack have one name.
        let is_shared = declared.iter().filter(|other| other.name == own.name).count() > 1;
        let name = match &own.name {
            Some(name) if is_shared => format!("{name}.{place}"),
            Some(name) => name.clone(),
            None => place.to_string(),
        };
        element.align_to(own.layout.align);
        let takes = if own.is_pointer { Takes::Pointer } else { Takes::Value(element) };
        Parameter { name, takes, is_written }
    };
    declared.iter().enumerate().map(describe).collect()
}

/// LLVM's integers do not say whether they have a sign.
fn shown(ty: Type) -> Shown {
    match ty {
        Type::Bool => Shown::Bool,
        Type::F32 | Type::F64 => Shown::Float(ty),
        Type::Ptr => Shown::Unsigned(Type::I64),
        Type::I8 | Type::I16 | Type::I32 | Type::I64 => Shown::Signed(ty),
    }
}
