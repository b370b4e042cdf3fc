//! All that C++ lets any function name. Each is a global at first, and is then passed down from the
//! kernel, which declares it or is given it.

use isokern_ir::{
    Axis, Builder, Builtin, Cast, Data, ExitKind, Global, GlobalId, Inst, Layout, LocationId, Op,
    Type, Value, globals,
};

use super::Importer;
use super::function::Translator;
use super::parameters::MOST_PARAMETERS;
use super::variables::{Contents, contents, managed};
use crate::container::Binding;
use crate::link::Symbol;
use crate::llvm::{Linkage, Operand, Ty, Typed};
use crate::{Result, demangle};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home<'a> {
    Device(Symbol<'a>),
    Shared(Symbol<'a>),
    /// All `extern __shared__` arrays start at one place.
    LaunchShared,
    /// `threadIdx` or one of its kin, by its place in [`IDS`], where its address is taken.
    Ids(usize),
    Clock,
    ActiveLanes,
    GridBarrier,
}

type Id = fn(Axis) -> Builtin;

const IDS: [(&str, Id); 4] = [
    ("threadIdx", Builtin::LocalId),
    ("blockIdx", Builtin::GroupId),
    ("blockDim", Builtin::GroupSize),
    ("gridDim", Builtin::GroupCount),
];

impl<'a> Translator<'_, '_, 'a> {
    pub(super) fn global(&mut self, home: Home<'a>) -> Value {
        let Importer { homes, module, .. } = &mut *self.importer;
        let index = homes.iter().position(|known| *known == home).unwrap_or_else(|| {
            homes.push(home);
            let layout = Layout { size: 0, align: 1 };
            module
                .add_global(Global {
                    name: String::new(),
                    layout,
                    constant: false,
                    initial: Vec::new(),
                })
                .0 as usize
        });
        self.builder.value(
            Op::Global { id: GlobalId(index as u32), writable: true },
            &[],
            Type::Ptr,
        )
    }

    /// A load of an id, or of the pointer to a managed variable.
    pub(super) fn special_load(&mut self, address: &Typed<'a>, ty: &Ty) -> Result<Option<Value>> {
        let Operand::Address(name, offset) = address.operand else { return Ok(None) };
        let (linked, symbol) = (self.importer.linked, self.resolve(name));
        Ok(match (ty, self.ids(symbol), Axis::ALL.get(offset as usize / 4)) {
            (Ty::Int(32), Some(ids), Some(&axis)) => Some(id(&mut self.builder, ids, axis)),
            (Ty::Ptr, ..) => managed(linked, symbol).map(|it| self.global(Home::Device(it))),
            _ => None,
        })
    }

    fn ids(&self, symbol: Symbol<'a>) -> Option<usize> {
        self.importer.linked.variable(symbol).filter(|it| it.linkage == Linkage::Declared)?;
        IDS.iter().position(|(name, _)| *name == symbol.name)
    }

    pub(super) fn address(&mut self, name: &'a str, offset: u64) -> Result<Value> {
        let (linked, symbol) = (self.importer.linked, self.resolve(name));
        let Some(variable) = linked.variable(symbol) else {
            return Ok(self.constant(Type::Ptr, linked.function_number(symbol)));
        };
        let start = if let Some(ids) = self.ids(symbol) {
            self.global(Home::Ids(ids))
        } else if variable.is_shared() {
            let is_sized_at_launch = variable.linkage == Linkage::Declared;
            self.global(if is_sized_at_launch { Home::LaunchShared } else { Home::Shared(symbol) })
        } else if let Some(data) =
            variable.is_fixed().then(|| self.data(symbol)).transpose()?.flatten()
        {
            self.builder.value(Op::Data(data), &[], Type::Ptr)
        } else {
            self.importer.variables.index(linked, symbol)?;
            self.global(Home::Device(symbol))
        };
        Ok(self.offset(start, offset))
    }

    /// `None` if it holds pointers.
    fn data(&mut self, symbol: Symbol<'a>) -> Result<Option<isokern_ir::DataId>> {
        let Importer { data, module, linked, .. } = &mut *self.importer;
        if let Some(&id) = data.get(&symbol) {
            return Ok(Some(id));
        }
        let Contents { layout, mut bytes, pointers } = contents(linked, symbol)?;
        bytes.resize(layout.size as usize, 0);
        let id = pointers.is_empty().then(|| module.add_data(Data { bytes, align: layout.align }));
        data.extend(id.map(|id| (symbol, id)));
        Ok(id)
    }
}

fn id<F: std::borrow::BorrowMut<isokern_ir::Function>>(
    builder: &mut Builder<F>,
    ids: usize,
    axis: Axis,
) -> Value {
    let wide = builder.builtin(IDS[ids].1(axis));
    builder.cast(Cast::Truncate, wide, Type::I32)
}

impl<'a> Importer<'_, 'a> {
    /// Leaves the module with no globals, and gives the bindings of the parameters that this adds.
    pub(super) fn settle_globals(&mut self) -> Result<Vec<Binding>> {
        let used = globals::used_by(&self.module, 0);
        self.module = globals::to_parameters(&self.module).into_owned();
        let (own, id) = (self.parameters.len(), self.module.kernels[0].function);
        self.module.kernels[0].parameters.truncate(own);
        let mut builder =
            Builder::new(std::mem::replace(&mut self.module[id], isokern_ir::Function::new("")));
        let pointers: Vec<_> = builder.function().body.params.drain(own..).collect();
        let mut bindings = Vec::new();
        builder.open(&[]);
        for (global, pointer) in used.into_iter().zip(pointers) {
            let (name, read_only, value, binding) = match self.homes[global.0 as usize] {
                Home::Device(symbol) => {
                    let variable = self.linked.variable(symbol).expect("it was found");
                    let described = self.linked.units[symbol.unit].describe_variable(variable);
                    let name = described.map_or_else(|| demangle(symbol.name), |(name, _)| name);
                    let binding = Binding::Variable(self.variables.index(self.linked, symbol)?);
                    (name, variable.is_constant(), pointer, binding)
                }
                Home::Clock => {
                    let start = builder.function().new_value(Type::I64);
                    self.declare(&mut builder, Home::Clock, pointer)?;
                    builder.store(pointer, start);
                    ("the clock".into(), false, start, Binding::Clock)
                }
                Home::GridBarrier => {
                    ("the grid's barrier".into(), false, pointer, Binding::GridBarrier)
                }
                home => {
                    self.declare(&mut builder, home, pointer)?;
                    continue;
                }
            };
            self.module.kernels[0].parameters.push(isokern_ir::Parameter { name, read_only });
            builder.function().body.params.push(value);
            bindings.push(binding);
        }
        let declarations = builder.close(ExitKind::Stop, &[]).insts;
        builder.function().body.insts.splice(..0, declarations);
        self.module[id] = builder.into_function();
        if own + bindings.len() > MOST_PARAMETERS {
            let (name, count) = (&self.module.kernels[0].name, own + bindings.len());
            Err(format!(
                "the arguments and variables of `{name}` come to {count} numbers, and a launch can \
                 pass {MOST_PARAMETERS}; put the large arguments in device memory"
            ))?;
        }
        Ok(bindings)
    }

    /// Defines `pointer` in the kernel, for a global that no launch passes.
    fn declare(
        &mut self,
        builder: &mut Builder<isokern_ir::Function>,
        home: Home<'a>,
        pointer: Value,
    ) -> Result<()> {
        let mut location = LocationId::UNKNOWN;
        let op = match home {
            Home::Shared(symbol) => {
                let variable = self.linked.variable(symbol).expect("it was found");
                if let Some((_, Some(place))) =
                    self.linked.units[symbol.unit].describe_variable(variable)
                {
                    location = self.location(place);
                }
                Op::Shared(contents(self.linked, symbol)?.layout)
            }
            Home::LaunchShared => Op::LaunchShared,
            // The largest of the rest is three ids, and the clock needs the alignment.
            _ => Op::Private(Layout { size: 12, align: 8 }),
        };
        builder.push(Inst::new(op, &[], &[pointer], location));
        let values = match home {
            Home::Ids(ids) => Axis::ALL.map(|axis| id(builder, ids, axis)).to_vec(),
            Home::ActiveLanes => vec![builder.constant(u32::MAX)],
            _ => Vec::new(),
        };
        for (index, value) in values.into_iter().enumerate() {
            let offset = builder.constant(4 * index as u64);
            let place = if index == 0 { pointer } else { builder.offset(pointer, offset) };
            builder.store(place, value);
        }
        Ok(())
    }
}
