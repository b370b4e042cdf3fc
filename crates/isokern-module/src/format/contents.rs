//! What a module holds, and the order in which each type's parts are stored.

use isokern_ir::field::{Description, Kind, Node, Placed};
use isokern_ir::signature::{Element, Parameter, Run, Source, Takes};
use isokern_ir::{Shown, Specialization, Type};
use isokern_runtime::Grid;
use isokern_runtime::library::ready::Image;
use isokern_runtime::library::{grid_from_words, grid_to_words};

use super::stored::{Read, Stored, stored_variants};
use crate::stored_fields;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Contents {
    pub kernels: Vec<SavedKernel>,
    pub variables: Vec<Variable>,
    pub layouts: Vec<SavedLayout>,
    pub graphs: Vec<SavedGraph>,
    /// That of the build that made the images.
    pub abi: [u8; 32],
    pub images: Vec<Image>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SavedKernel {
    pub signature: Signature,
    /// An unoptimised module with this one kernel and no globals, in the IR's text form.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    /// No other kernel of the module has this name, or this symbol.
    pub name: String,
    /// A C++ kernel's mangled name. It is found by either.
    pub symbol: String,
    pub parameters: Vec<Parameter>,
    /// One for each parameter of its function.
    pub sources: Vec<Source>,
    /// The most items in a group, from `__launch_bounds__`.
    pub most_items: u64,
    pub is_cxx: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variable {
    pub symbol: String,
    pub bytes: u64,
    pub is_managed: bool,
    /// No kernel may write it.
    pub is_constant: bool,
    /// The rest is zeros.
    pub initial: Vec<u8>,
    pub pointers: Vec<Pointer>,
}

/// A place in a variable that starts with an address in another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pointer {
    pub at: u64,
    pub variable: u64,
    pub offset: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SavedLayout {
    pub name: String,
    pub description: Description,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SavedGraph {
    pub name: String,
    pub steps: Vec<SavedStep>,
}

/// A text is the name of one of the graph's parameters.
#[derive(Clone, Debug, PartialEq)]
pub enum SavedStep {
    Launch { kernel: u64, grid: Span, operands: Vec<SavedOperand> },
    Copy { from: String, to: String },
    Fill { to: String, element: Element, pattern: Vec<u8> },
    DeactivateAll(String),
    Clear(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Span {
    Fixed(Grid),
    Items(String),
    Covering(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum SavedOperand {
    Named(String),
    Value(Element, Vec<u8>),
}

stored_fields! {
    Contents { kernels, variables, layouts, graphs, abi, images }
    SavedKernel { signature, text }
    Parameter { name, takes, is_written }
    Signature { name, symbol, parameters, sources, most_items, is_cxx }
    Element { bytes, runs, over_aligned, spelling }
    Run { offset, number, count }
    Variable { symbol, bytes, is_managed, is_constant, initial, pointers }
    Pointer { at, variable, offset }
    SavedLayout { name, description }
    Description { axes, origin, nodes, fields }
    Node { name, kind, shape, parent, capacity, limit }
    Placed { name, node, numbers, interleaved }
    SavedGraph { name, steps }
    Image { kernel, target, source, specialization, bytes }
    Specialization { group_size, ragged, disjoint }
}

stored_variants! {
    Takes { 0: Value(element), 1: Buffer { element, axes }, 2: Pointer, 3: Field { element, axes }, 4: Level { axes }, }
    Source {
        0: Bytes { index, offset }, 1: Start(index), 2: Length(index), 3: Extent { index, axis },
        4: Handle(index), 5: Variable(index), 6: Clock, 7: GridBarrier,
    }
    Kind { 0: Dense, 1: Bitmasked, 2: Pointer, 3: Hash, 4: Dynamic { chunk }, }
    SavedStep {
        0: Launch { kernel, grid, operands }, 1: Copy { from, to }, 2: Fill { to, element, pattern },
        3: DeactivateAll(name), 4: Clear(name),
    }
    Span { 0: Fixed(grid), 1: Items(name), 2: Covering(name), }
    SavedOperand { 0: Named(name), 1: Value(element, bytes), }
}

/// A number's type is its place here, as one byte.
const NUMBERS: [Shown; 12] = {
    use Shown::{Bool, Float, Signed, Unsigned};
    use Type::{F32, F64, I8, I16, I32, I64};
    [
        Bool,
        Unsigned(I8),
        Unsigned(I16),
        Unsigned(I32),
        Unsigned(I64),
        Signed(I8),
        Signed(I16),
        Signed(I32),
        Signed(I64),
        Float(I16),
        Float(F32),
        Float(F64),
    ]
};

impl Stored for Shown {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(NUMBERS.iter().position(|it| it == self).map_or(u8::MAX, |place| place as u8));
    }

    fn read(rest: &mut &[u8]) -> Read<Self> {
        let place = usize::from(u8::read(rest)?);
        NUMBERS.get(place).copied().ok_or_else(|| format!("there is no type {place} of number"))
    }
}

impl Stored for Grid {
    fn write(&self, out: &mut Vec<u8>) {
        grid_to_words(*self).write(out);
    }

    fn read(rest: &mut &[u8]) -> Read<Self> {
        grid_from_words(Stored::read(rest)?).ok_or_else(|| "a grid is of no known kind".into())
    }
}
