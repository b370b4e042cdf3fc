//! Loads from memory that nothing writes, at indices that are masked, guarded or checked.

use isokern_ir::{Binary, Compare, Data, ExitKind, FaultKind, Op, Type, Value};

use super::{Generator, MAX_ITEMS, edge};
use crate::seeded::choices::Choose;

impl Generator {
    fn element(&mut self, base: Value, index: Value, ty: Type) -> Value {
        let bytes = self.with(Binary::Mul, index, ty.bytes());
        self.b.offset(base, bytes)
    }

    /// The input's element at the item's number plus a little, which needs no guard.
    pub(super) fn own_input(&mut self, ty: Type, uniform: bool) -> Value {
        let stored = if ty == Type::Bool { Type::I8 } else { ty };
        let number = if uniform { self.id(true) } else { self.global_number() };
        let number = if uniform { self.with(Binary::And, number, 0xff) } else { number };
        let skipped = self.below(MAX_ITEMS / 2);
        let index = self.with(Binary::Add, number, skipped);
        let place = self.element(self.scope.input, index, stored);
        let value = self.b.load(place, stored);
        self.convert(value, ty)
    }

    pub(super) fn guarded_input(&mut self, ty: Type, uniform: bool, depth: u32) -> Value {
        let (input, count) = (self.scope.input, MAX_ITEMS * 8 / ty.bytes());
        if self.features.regular && !uniform && self.one_in(2) {
            let (number, skipped) = (self.global_number(), self.below(4));
            let index = self.with(Binary::Add, number, skipped);
            return self.checked_input(index, ty);
        }
        let gathered = self.one_in(if self.features.regular { 16 } else { 4 });
        let index = match gathered {
            true => self.expression(Type::I64, uniform, depth),
            false => self.index(Type::I64, uniform, 2),
        };
        let way = self.below(6);
        let index = match way {
            0 => self.with(Binary::And, index, count - 1),
            1 => self.with(Binary::URem, index, count - 3),
            2 => self.with(Binary::UMin, index, count - 1),
            _ => {
                let length = self.with(Binary::UDiv, self.scope.input_bytes, ty.bytes());
                let safe = way > 3 && (gathered || !self.features.faults);
                let index = if safe { self.with(Binary::And, index, count - 1) } else { index };
                let inside = self.b.compare(Compare::ULt, index, length);
                if way == 3 {
                    return self.load_if(inside, index, ty);
                }
                self.require(FaultKind::OutOfBounds, inside, &[index, length]);
                index
            }
        };
        let place = self.element(input, index, ty);
        self.b.load(place, ty)
    }

    /// The input's element at an index that is in bounds unless the kernel may fault.
    pub(super) fn checked_input(&mut self, index: Value, ty: Type) -> Value {
        let mut length = self.with(Binary::UDiv, self.scope.input_bytes, ty.bytes());
        if self.features.faults {
            let most = self.item_count() / 2 + self.below(self.item_count() + 48);
            length = self.with(Binary::UMin, length, most);
        }
        let inside = self.b.compare(Compare::ULt, index, length);
        self.require(FaultKind::OutOfBounds, inside, &[index, length]);
        let place = self.element(self.scope.input, index, ty);
        self.b.load(place, ty)
    }

    fn load_if(&mut self, inside: Value, index: Value, ty: Type) -> Value {
        let arms = [true, false].map(|loads| {
            self.b.open(&[]);
            let value = if loads {
                let place = self.element(self.scope.input, index, ty);
                self.b.load(place, ty)
            } else {
                self.edge(ty)
            };
            self.b.close(ExitKind::Yield, &[value])
        });
        self.b.nest(Op::If, &[inside], arms.into(), &[ty])[0]
    }

    pub(super) fn table_entry(&mut self, ty: Type, uniform: bool) -> Value {
        let (seed, words) = (self.below(4), 1 + self.below(5));
        let bytes = edge::words(seed, words as usize).into_iter().flat_map(u64::to_le_bytes);
        let table = self.module.add_data(Data { bytes: bytes.collect(), align: 8 });
        let table = self.b.value(Op::Data(table), &[], Type::Ptr);
        let index = self.position(words * 8 / ty.bytes(), uniform);
        self.element(table, index, ty)
    }
}
