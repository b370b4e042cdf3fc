//! Allocations, addresses, loads and stores.
//!
//! A pointer whose space is known is held as an address in that space, which makes accesses
//! cheaper. Any other is held as a generic address, as are pointers in memory.

use std::fmt::Write;

use isokern_ir::analysis::{Origins, origins};
use isokern_ir::{Function, Inst, Module, Op, Space, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Refusal;
use super::writer::{Register, Writer, emit};

/// The most private memory that CUDA gives a thread.
pub const MAX_PRIVATE_BYTES: u64 = 512 << 10;

/// Where a kernel's allocations are, and what its pointers may point to.
pub(super) struct Pointers {
    origins: Origins,
    /// Static shared memory ends at 48 KiB, so each array is a part of the dynamic block.
    shared_offsets: FxHashMap<Value, u64>,
    /// Also where the memory that is sized at launch begins.
    pub fixed_shared_bytes: u64,
    /// What goes before the entry.
    pub globals: String,
    /// What goes at the top of its body.
    pub locals: String,
}

impl Pointers {
    pub fn new(module: &Module, function: &Function) -> Result<Self, Refusal> {
        let (mut globals, mut locals) = (String::new(), String::new());
        let (mut shared, mut private_bytes, mut declared) =
            (Vec::new(), 0u64, FxHashSet::default());
        function.body.walk(&mut |inst| match inst.op {
            Op::Shared(layout) => shared.push((inst.results[0], layout)),
            Op::Private(layout) => {
                private_bytes = private_bytes.saturating_add(layout.size);
                let (id, align, size) = (inst.results[0].0, layout.align, layout.size.max(1));
                _ = writeln!(locals, "\t.local .align {align} .b8 private{id}[{size}];");
            }
            Op::Data(id) if declared.insert(id) => {
                let data = &module[id];
                let bytes = if data.bytes.is_empty() { &[0][..] } else { &data.bytes };
                let (id, align, size) = (id.0, data.align, bytes.len());
                let bytes = bytes.iter().map(u8::to_string).collect::<Vec<_>>().join(",");
                _ = writeln!(globals, ".global .align {align} .b8 data{id}[{size}] = {{{bytes}}};");
            }
            _ => {}
        });
        if private_bytes > MAX_PRIVATE_BYTES {
            return Err(Refusal::PrivateMemory(private_bytes));
        }

        // The most aligned come first, so that arrays of whole elements need no padding.
        shared.sort_by_key(|(_, layout)| std::cmp::Reverse(layout.align));
        let (mut shared_offsets, mut end) = (FxHashMap::default(), 0u64);
        let round_up = |at: u64, to: u64| at.checked_next_multiple_of(to).unwrap_or(u64::MAX);
        for (array, layout) in &shared {
            let start = round_up(end, layout.align);
            shared_offsets.insert(*array, start);
            end = start.saturating_add(layout.size);
        }
        let align = shared.first().map_or(16, |(_, layout)| layout.align.max(16));
        _ = writeln!(globals, ".extern .shared .align {align} .b8 shared[];");

        Ok(Self {
            origins: origins(function),
            shared_offsets,
            fixed_shared_bytes: round_up(end, 16),
            globals,
            locals,
        })
    }

    /// The space whose address the pointer's register holds, or `None` for a generic address.
    pub fn space(&self, pointer: Value) -> Option<Space> {
        // Tables are global: CUDA's constant memory is small, and slow where items' indices differ.
        let space = self.origins.space(pointer)?;
        Some(if space == Space::Constant { Space::Global } else { space })
    }
}

/// What names the space in an instruction.
pub(super) fn suffix(space: Option<Space>) -> &'static str {
    match space {
        Some(Space::Global | Space::Constant) => ".global",
        Some(Space::Shared) => ".shared",
        Some(Space::Private) => ".local",
        None => "",
    }
}

impl Writer<'_> {
    pub fn allocation(&mut self, inst: &Inst) {
        let (pointer, to) = (inst.results[0], self.register(inst.results[0]));
        let (name, offset) = match inst.op {
            Op::Data(id) => (format!("data{}", id.0), 0),
            Op::Private(_) => (format!("private{}", pointer.0), 0),
            Op::Shared(_) => ("shared".into(), self.pointers.shared_offsets[&pointer]),
            _ => ("shared".into(), self.pointers.fixed_shared_bytes),
        };
        emit!(self, "mov.u64 {to}, {name}");
        if offset > 0 {
            emit!(self, "add.u64 {to}, {to}, {offset}");
        }
    }

    pub fn offset(&mut self, result: Value, pointer: Value, bytes: Value) {
        let base = self.address_in(pointer, self.pointers.space(result));
        let (to, bytes) = (self.register(result), self.register(bytes));
        emit!(self, "add.u64 {to}, {base}, {bytes}");
    }

    pub fn load(&mut self, result: Value, pointer: Value, volatile: bool) {
        let space = self.pointers.space(pointer);
        // Only `ld.global` has that form, and a pointer to a table or to a buffer is generic.
        let is_fixed = space == Some(Space::Global) && self.aliasing.is_immutable(pointer);
        let cached = if is_fixed && !volatile { ".nc" } else { "" };
        let how = format!("ld{}{cached}.u{}", access(space, volatile), self.ty(result).bits());
        let (to, address) = (self.register(result), self.register(pointer));
        emit!(self, "{how} {to}, [{address}]");
    }

    pub fn store(&mut self, pointer: Value, value: Value, volatile: bool) {
        let (how, address) =
            (access(self.pointers.space(pointer), volatile), self.register(pointer));
        let from = match self.ty(value) {
            Type::Ptr => self.address_in(value, None),
            _ => self.register(value),
        };
        emit!(self, "st{how}.u{} [{address}], {from}", self.ty(value).bits());
    }

    /// The pointer as an address in `space`.
    pub fn address_in(&mut self, pointer: Value, space: Option<Space>) -> Register {
        let address = self.register(pointer);
        self.convert(address, self.pointers.space(pointer), space)
    }

    /// Defines a pointer by its generic address.
    pub fn set_pointer(&mut self, pointer: Value, address: Register) {
        let address = self.convert(address, None, self.pointers.space(pointer));
        let to = self.register(pointer);
        self.copy(to, address);
    }

    fn convert(&mut self, address: Register, from: Option<Space>, to: Option<Space>) -> Register {
        match (from, to) {
            (Some(_), None) => self.compute(64, &format!("cvta{}.u64", suffix(from)), &[&address]),
            (None, Some(_)) => self.compute(64, &format!("cvta.to{}.u64", suffix(to)), &[&address]),
            // Only an undefined pointer passes from one space to another.
            _ => address,
        }
    }
}

fn access(space: Option<Space>, volatile: bool) -> String {
    // PTX has no volatile access to private memory, which nothing else could observe.
    let volatile = volatile && space != Some(Space::Private);
    format!("{}{}", if volatile { ".volatile" } else { "" }, suffix(space))
}
