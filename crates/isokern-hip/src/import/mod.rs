//! Turns the LLVM IR of kernels into modules of ours.

mod active_lanes;
mod arithmetic;
mod atomics;
mod calls;
mod control;
mod copies;
mod function;
mod globals;
mod graph;
mod intrinsics;
mod maths;
mod meetings;
mod memory;
mod parameters;
mod print;
mod seeds;
mod survey;
mod variables;

use isokern_ir::{
    DataId, FunctionId, GlobalId, Kernel, Location, LocationId, Message, MessageId, Module, Op,
};
use rustc_hash::FxHashMap;

use self::globals::Home;
use self::maths::Maths;
use self::variables::Variables;
use crate::container::{self, Binding, Program};
use crate::link::{Linked, Symbol, is_clangs};
use crate::saved::{self, Declared};
use crate::{Error, Result, Source, demangle};

/// The deepest that recursion is followed, to prove that it ends.
const MOST_RECURSION: u32 = 64;

/// Links the device code of some source files. It gives an error for each kernel that has one.
///
/// It recurses as branches and calls nest, so it needs a deep stack.
pub fn import(sources: &[Source]) -> std::result::Result<Program, Vec<Error>> {
    import_with_arguments(sources).map(|(program, _)| program)
}

/// Also gives what each kernel takes.
pub(crate) fn import_with_arguments(
    sources: &[Source],
) -> std::result::Result<(Program, Vec<Vec<isokern_ir::signature::Parameter>>), Vec<Error>> {
    let linked = &Linked::new(sources).map_err(|error| vec![error])?;
    let (mut variables, mut maths) = (Variables::default(), Maths::default());
    let (mut kernels, mut errors) = (Vec::new(), Vec::<Error>::new());
    for symbol in linked.symbols() {
        let done = if linked.function(symbol).is_some_and(|function| function.is_kernel) {
            kernel(linked, symbol, &mut variables, &mut maths).map(|kernel| kernels.push(kernel))
        } else if linked.variable(symbol).is_some_and(|variable| variable.is_visible())
            && !is_local(symbol)
            && !is_clangs(symbol.name)
        {
            variables.index(linked, symbol).map(drop)
        } else {
            Ok(())
        };
        // Each instance of a template would say the same.
        let is_new = |error: &Error| {
            !errors
                .iter()
                .any(|it| it.message == error.message && it.places.first() == error.places.first())
        };
        let new = done.err().filter(is_new);
        errors.extend(new);
    }
    let (kernels, arguments) = kernels.into_iter().unzip();
    let program = Program { kernels, variables: variables.all };
    if errors.is_empty() { Ok((program, arguments)) } else { Err(errors) }
}

/// One kernel's module, while it is written.
struct Importer<'i, 'a> {
    linked: &'a Linked<'a>,
    variables: &'i mut Variables<'a>,
    maths: &'i mut Maths,
    module: Module,
    /// By how many recursive calls lead to each. `None` while it is written.
    functions: FxHashMap<(Symbol<'a>, u32), Option<FunctionId>>,
    most_recursion: u32,
    /// That of the check which stands for any deeper call.
    too_deep: Option<MessageId>,
    library: FxHashMap<(&'static str, bool), FunctionId>,
    /// By [`GlobalId`].
    homes: Vec<Home<'a>>,
    data: FxHashMap<Symbol<'a>, DataId>,
    locations: FxHashMap<Location, LocationId>,
    messages: FxHashMap<Message, MessageId>,
    parameters: Vec<(String, Binding)>,
    declared: Vec<Declared>,
    /// How many calls through pointers lead to the function that is being written.
    indirect_calls: u32,
}

fn kernel<'a>(
    linked: &'a Linked<'a>,
    symbol: Symbol<'a>,
    variables: &mut Variables<'a>,
    maths: &mut Maths,
) -> Result<(container::Kernel, Vec<isokern_ir::signature::Parameter>)> {
    let (unit, definition) =
        (&linked.units[symbol.unit], linked.function(symbol).expect("it is one"));
    let place = unit.describe_function(definition).and_then(|(_, place)| place);
    let (mut most_recursion, mut recursion) = (0, None);
    loop {
        let mut importer = Importer {
            linked,
            variables,
            maths,
            module: Module::default(),
            functions: FxHashMap::default(),
            most_recursion,
            too_deep: None,
            library: FxHashMap::default(),
            homes: Vec::new(),
            data: FxHashMap::default(),
            locations: FxHashMap::default(),
            messages: FxHashMap::default(),
            parameters: Vec::new(),
            declared: Vec::new(),
            indirect_calls: 0,
        };
        let bindings = importer.kernel(symbol).map_err(|error| error.or_at(&place))?;
        let Importer { mut module, too_deep, declared, .. } = importer;
        if let Err(error) = isokern_ir::verify(&module) {
            let message = format!("`{}` cannot be compiled: {error}", demangle(symbol.name));
            return Err(recursion.unwrap_or(Error { message, places: place.into_iter().collect() }));
        }
        if let Some(error) = recursion.filter(|_| !survey::is_small_enough(&module)) {
            return Err(error);
        }
        let Some(call) = survey::survey(&mut module, too_deep) else {
            let most_items = unit.launch_bound(definition).unwrap_or(1024).into();
            let arguments = saved::arguments(&declared, &module, &bindings);
            let (symbol, module) = (symbol.name.into(), module.to_string());
            return Ok((container::Kernel { symbol, module, bindings, most_items }, arguments));
        };
        let message = format!(
            "unbounded recursion is not supported in device code: this call could not be shown to \
             end within {most_recursion} levels; use a loop, or a small and constant depth"
        );
        let error = Error { message, places: vec![module[call].clone()] };
        if most_recursion == MOST_RECURSION {
            return Err(error);
        }
        (most_recursion, recursion) = ((2 * most_recursion).max(1), Some(error));
    }
}

impl<'a> Importer<'_, 'a> {
    fn kernel(&mut self, symbol: Symbol<'a>) -> Result<Vec<Binding>> {
        let function = self.function(symbol, 0)?;
        let parameter = |(name, _): &(String, _)| isokern_ir::Parameter {
            name: name.clone(),
            read_only: false,
        };
        self.module.kernels.push(Kernel {
            name: self.module[function].name.clone(),
            function,
            parameters: self.parameters.iter().map(parameter).collect(),
            group_size: None,
            fast_math: self.linked.units[symbol.unit].fast_math,
            needs_progress: false,
            indirect: false,
            cxx: true,
        });
        let mask = self.homes.iter().position(|home| *home == Home::ActiveLanes);
        let mask = mask.map(|index| GlobalId(index as u32));
        seeds::make_atomic(&mut self.module);
        meetings::share(&mut self.module, mask);
        mask.into_iter().for_each(|mask| active_lanes::follow(&mut self.module, mask));
        let variables = self.settle_globals()?;
        Ok(self.parameters.iter().map(|&(_, binding)| binding).chain(variables).collect())
    }

    fn location(&mut self, location: Location) -> LocationId {
        let Self { locations, module, .. } = self;
        *locations
            .entry(location)
            .or_insert_with_key(|location| module.add_location(location.clone()))
    }

    fn message(&mut self, message: Message) -> MessageId {
        let Self { messages, module, .. } = self;
        *messages.entry(message).or_insert_with_key(|message| module.add_message(message.clone()))
    }
}

/// Whether it is a static variable of a function, which the host cannot name.
fn is_local(symbol: Symbol<'_>) -> bool {
    symbol.name.starts_with("_ZZ")
}

/// For each function, whether it or any that it calls has an operation that passes the test.
fn reaching(module: &Module, test: &impl Fn(Op) -> bool) -> Vec<bool> {
    let mut found = vec![false; module.functions.len()];
    let reaches = |found: &[bool], index: usize| {
        let is_one = |op| test(op) || matches!(op, Op::Call(callee) if found[callee.0 as usize]);
        module.functions[index].body.insts.iter().any(|inst| inst.contains(&is_one))
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for index in 0..found.len() {
            if !found[index] && reaches(&found, index) {
                (found[index], changed) = (true, true);
            }
        }
    }
    found
}
