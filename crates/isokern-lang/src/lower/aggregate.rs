//! Building tuples, arrays and structs, and taking them apart.

use isokern_ir::Value;

use super::{Flow, Kind, Lowering, Place, Shape, Ty, Val, shapes};
use crate::twin::tree::Expr;

impl Lowering {
    /// A record or an array from its parts, which have the right types.
    pub(crate) fn assemble(&mut self, ty: Ty, parts: Vec<Val>) -> Flow<Val> {
        if !ty.is_large() {
            return Ok(Val { ty, parts: parts.into_iter().flat_map(|part| part.parts).collect() });
        }
        let pointer = self.allocate(&ty)?;
        for (part, (_, offset)) in parts.iter().zip(ty.parts()) {
            let address = self.offset(pointer, offset);
            self.store(address, part)?;
        }
        Ok(Val::new(ty, &[pointer]))
    }

    pub(crate) fn record(&mut self, kind: Kind, fields: Vec<Val>) -> Flow<Val> {
        let ty = Ty::record(kind, fields.iter().map(|field| field.ty.clone()).collect());
        self.assemble(ty, fields)
    }

    pub(crate) fn structure(&mut self, shape: &'static Shape, mut fields: Vec<Val>) -> Flow<Val> {
        for (field, _) in fields.iter_mut().zip(shape.fields).filter(|(_, f)| f.is_slice) {
            *field = self.elements(Place::Value(field.clone()), false)?;
        }
        for (field, _) in fields.iter_mut().zip(shape.fields).filter(|(_, f)| f.is_pointer) {
            *field = self.as_pointer(field.clone())?;
        }
        self.record(Kind::Struct(shape), fields)
    }

    /// The fields are evaluated as written, and then what follows `..`.
    pub(super) fn struct_literal(
        &mut self,
        shape: &'static Shape,
        written: &[(&str, Expr)],
        rest: Option<&Expr>,
    ) -> Flow<Val> {
        let values = self.values(written.iter().map(|(_, value)| value))?;
        let rest = rest.map(|rest| self.place(rest, false)).transpose()?;
        let mut fields = Vec::new();
        for field in shape.fields {
            fields.push(match (written.iter().position(|(name, _)| *name == field.name), &rest) {
                (Some(index), _) => values[index].clone(),
                (None, Some(rest)) => self.read_field(rest, field.name)?,
                (None, None) => return self.malformed(),
            });
        }
        self.structure(shape, fields)
    }

    pub(crate) fn array(&mut self, elements: Vec<Val>) -> Flow<Val> {
        let Some(element) = elements.first().map(|first| first.ty.clone()) else {
            return self.malformed();
        };
        let ty = Ty::array(element.clone(), elements.len() as u64);
        let elements = elements.into_iter().map(|value| self.coerce(value, &element));
        let elements = elements.collect::<Flow<_>>()?;
        self.assemble(ty, elements)
    }

    /// An array whose elements `make` gives, from their indices and in their order.
    pub(crate) fn generate(
        &mut self,
        element: Ty,
        length: u64,
        mut make: impl FnMut(&mut Self, Value) -> Flow<Val>,
    ) -> Flow<Val> {
        let ty = Ty::array(element.clone(), length);
        if ty.scalar_count() == 0 && length > 64 || ty.is_large() {
            let (pointer, length) = (self.allocate(&ty)?, self.constant(length));
            self.counted(length, |lowering, index| {
                let value = make(lowering, index)?;
                let address = lowering.element_address(pointer, &element, index);
                lowering.write(&Place::Memory(element, address), value)
            })?;
            let parts = if ty.is_large() { &[pointer][..] } else { &[] };
            return Ok(Val::new(ty, parts));
        }
        let elements = (0..length).map(|index| {
            let index = self.constant(index);
            let value = make(self, index)?;
            self.coerce(value, &element)
        });
        let elements = elements.collect::<Flow<_>>()?;
        self.assemble(ty, elements)
    }

    pub(super) fn range(
        &mut self,
        start: Option<&Expr>,
        end: Option<&Expr>,
        inclusive: bool,
    ) -> Flow<Val> {
        let shape = match (start, end, inclusive) {
            (Some(_), Some(_), false) => &shapes::RANGE,
            (Some(_), Some(_), true) => &shapes::RANGE_INCLUSIVE,
            (Some(_), None, _) => &shapes::RANGE_FROM,
            (None, Some(_), false) => &shapes::RANGE_TO,
            (None, Some(_), true) => &shapes::RANGE_TO_INCLUSIVE,
            (None, None, _) => &shapes::RANGE_FULL,
        };
        let bounds = self.values(start.into_iter().chain(end))?;
        self.structure(shape, bounds)
    }

    /// A field or an element of a record or an array, by its position.
    pub(crate) fn part(&mut self, whole: &Place, index: u64) -> Flow<Place> {
        let ty = self.place_type(whole);
        let Some((part, offset)) = ty.part(index) else { return self.malformed() };
        Ok(match whole {
            Place::Memory(_, pointer) => Place::Memory(part.clone(), self.offset(*pointer, offset)),
            Place::Value(value) if ty.is_large() => {
                let address = self.offset(value.parts[0], offset);
                Place::Value(match part.is_large() {
                    true => Val::new(part.clone(), &[address]),
                    false => self.read(&Place::Memory(part.clone(), address))?,
                })
            }
            Place::Value(value) => {
                let earlier = ty.parts().take(index as usize);
                let start = earlier.map(|(ty, _)| ty.scalar_count() as usize).sum::<usize>();
                let parts = &value.parts[start..][..part.scalar_count() as usize];
                Place::Value(Val::new(part.clone(), parts))
            }
            Place::Elements(_) => return self.malformed(),
        })
    }

    pub(crate) fn read_part(&mut self, whole: &Place, index: u64) -> Flow<Val> {
        let part = self.part(whole, index)?;
        self.read(&part)
    }

    pub(crate) fn parts(&mut self, whole: Val) -> Flow<Vec<Val>> {
        let (count, whole) = (whole.ty.part_count(), Place::Value(whole));
        (0..count).map(|index| self.read_part(&whole, index)).collect()
    }

    pub(crate) fn field(&mut self, base: Place, name: &str) -> Flow<Place> {
        let base = self.peel(base)?;
        let ty = self.place_type(&base);
        match ty.field_index(name) {
            Some(index) => self.part(&base, index as u64),
            None => self.error(format!(
                "`{ty}` has no field `{name}` of its own, and kernel code cannot use `Deref`"
            )),
        }
    }

    pub(crate) fn read_field(&mut self, base: &Place, name: &str) -> Flow<Val> {
        let field = self.field(base.clone(), name)?;
        self.read(&field)
    }
}
