//! The variables that a program keeps in a device's memory, and what they start with.

use isokern_ir::Layout;
use rustc_hash::FxHashMap;

use crate::container::{Pointer, Variable};
use crate::link::{Linked, Symbol};
use crate::llvm::{Linkage, Operand, Ty};
use crate::{Result, demangle};

/// Clang keeps a managed variable under this ending, and a pointer to it under its own name.
const MANAGED: &str = ".managed";

#[derive(Default)]
pub(super) struct Variables<'a> {
    pub all: Vec<Variable>,
    indices: FxHashMap<Symbol<'a>, u64>,
}

pub(super) struct Contents<'a> {
    pub layout: Layout,
    /// The rest is zeros.
    pub bytes: Vec<u8>,
    /// Where each is, and where it points.
    pub pointers: Vec<(u64, Symbol<'a>, u64)>,
}

impl<'a> Variables<'a> {
    pub fn index(&mut self, linked: &Linked<'a>, symbol: Symbol<'a>) -> Result<u64> {
        let symbol = managed(linked, symbol).unwrap_or(symbol);
        if let Some(&index) = self.indices.get(&symbol) {
            return Ok(index);
        }
        if linked
            .variable(symbol)
            .is_none_or(|it| it.linkage == Linkage::Declared || it.is_shared())
        {
            Err(format!(
                "device code uses the variable `{}`, which has no definition there; if another file \
                 has one, compile both with `-rdc=true`",
                demangle(symbol.name)
            ))?;
        }
        let (Contents { layout, bytes, pointers }, index) =
            (contents(linked, symbol)?, self.all.len());
        self.indices.insert(symbol, index as u64);
        let name = linked.unique_name(symbol);
        self.all.push(Variable {
            is_managed: symbol.name.ends_with(MANAGED),
            is_constant: linked.variable(symbol).is_some_and(|it| it.is_constant()),
            symbol: name.replace(MANAGED, ""),
            bytes: layout.size,
            initial: bytes,
            pointers: Vec::new(),
        });
        for (at, target, offset) in pointers {
            let variable = self.index(linked, target)?;
            self.all[index].pointers.push(Pointer { at, variable, offset });
        }
        Ok(index as u64)
    }
}

/// The managed variable that a symbol points to, if it is such a pointer.
pub(super) fn managed<'a>(linked: &Linked<'a>, symbol: Symbol<'a>) -> Option<Symbol<'a>> {
    let name = format!("{}{MANAGED}", symbol.name);
    let (name, _) = linked.units[symbol.unit].variables.get_key_value(&*name)?;
    Some(linked.resolve(symbol.unit, name))
}

pub(super) fn contents<'a>(linked: &Linked<'a>, symbol: Symbol<'a>) -> Result<Contents<'a>> {
    let variable = linked.variable(symbol).ok_or("a variable does not exist")?;
    let (ty, value) = linked.units[symbol.unit].initial(variable)?;
    let layout = Layout { size: ty.size(), align: variable.align().unwrap_or(ty.layout().align) };
    let mut contents = Contents { layout, bytes: Vec::new(), pointers: Vec::new() };
    contents.add(linked, symbol.unit, 0, &ty, &value)?;
    Ok(contents)
}

impl<'a> Contents<'a> {
    fn add(
        &mut self,
        linked: &Linked<'a>,
        unit: usize,
        at: u64,
        ty: &Ty,
        value: &Operand<'a>,
    ) -> Result<()> {
        match value {
            Operand::Zeros | Operand::Undefined => {}
            Operand::Bits(bits) => self.put(at, &bits.to_le_bytes()[..ty.size() as usize]),
            Operand::Bytes(bytes) => self.put(at, bytes),
            &Operand::Address(name, offset) => {
                let target = linked.resolve(unit, name);
                let is_function = linked.variable(target).is_none();
                self.pointers.extend((!is_function).then_some((at, target, offset)));
                self.put(
                    at,
                    &if is_function { linked.function_number(target) } else { 0 }.to_le_bytes(),
                );
            }
            Operand::Parts(parts) => {
                for (index, part) in parts.iter().enumerate() {
                    let (offset, _) =
                        ty.part(index as u64).ok_or("a constant has too many parts")?;
                    self.add(linked, unit, at + offset, &part.ty, &part.operand)?;
                }
            }
            Operand::Local(_) | Operand::Computed(_) => {
                Err("a variable of the device cannot start with arithmetic on addresses")?;
            }
        }
        Ok(())
    }

    /// Parts come in order.
    fn put(&mut self, at: u64, bytes: &[u8]) {
        self.bytes.resize(at as usize, 0);
        self.bytes.extend(bytes);
    }
}
