//! Reading, writing and borrowing places.

use isokern_ir::{Binary, Cast, Compare, FaultKind, Layout, Op, Type, Value, Values};

use super::{Flow, Lowering, Place, Ty, Val};

/// The most private memory for one variable: all that CUDA gives an item.
const MAX_VARIABLE_BYTES: u64 = 512 << 10;

impl Lowering {
    pub(super) fn private_layout(&self, ty: &Ty) -> Flow<Layout> {
        let layout = ty.layout();
        if layout.size > MAX_VARIABLE_BYTES {
            return self.error(format!(
                "a `{ty}` takes {} bytes, and a variable can have at most {MAX_VARIABLE_BYTES}: \
                 keep it in a buffer",
                layout.size
            ));
        }
        Ok(layout)
    }

    pub(crate) fn allocate(&mut self, ty: &Ty) -> Flow<Value> {
        let layout = self.private_layout(ty)?;
        Ok(self.builder().value(Op::Private(layout), &[], Type::Ptr))
    }

    pub(super) fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.constant(bytes);
        self.builder().offset(pointer, bytes)
    }

    /// The address of an element, which nothing here checks.
    pub(crate) fn element_address(&mut self, first: Value, element: &Ty, index: Value) -> Value {
        let size = self.constant(element.layout().size);
        let bytes = self.binary(Binary::Mul, index, size);
        if self.known(bytes) == Some(0) { first } else { self.builder().offset(first, bytes) }
    }

    pub(super) fn byte_to_bool(&mut self, byte: Value) -> Value {
        let zero = self.bits(Type::I8, 0);
        self.compare(Compare::Ne, byte, zero)
    }

    fn load(&mut self, ty: &Ty, pointer: Value) -> Flow<Val> {
        if ty.is_large() {
            let copy = self.allocate(ty)?;
            self.copy(ty, pointer, copy)?;
            return Ok(Val::new(ty.clone(), &[copy]));
        }
        let mut parts = Values::new();
        for (offset, scalar) in ty.scalars() {
            let address = self.offset(pointer, offset);
            parts.push(if scalar == Type::Bool {
                let byte = self.builder().load(address, Type::I8);
                self.byte_to_bool(byte)
            } else {
                self.builder().load(address, scalar)
            });
        }
        Ok(Val { ty: ty.clone(), parts })
    }

    pub(crate) fn store(&mut self, pointer: Value, value: &Val) -> Flow<()> {
        if value.ty.is_large() {
            return self.copy(&value.ty, value.parts[0], pointer);
        }
        for ((offset, scalar), &part) in value.ty.scalars().into_iter().zip(&value.parts) {
            let address = self.offset(pointer, offset);
            let is_bool = scalar == Type::Bool;
            let part = if is_bool { self.cast(Cast::ZeroExtend, part, Type::I8) } else { part };
            self.builder().store(address, part);
        }
        Ok(())
    }

    fn copy(&mut self, ty: &Ty, from: Value, to: Value) -> Flow<()> {
        match ty {
            _ if !ty.is_large() => {
                let value = self.load(ty, from)?;
                self.store(to, &value)
            }
            Ty::Array(element, length) => {
                let length = self.constant(*length);
                self.counted(length, |lowering, index| {
                    let [from, to] =
                        [from, to].map(|p| lowering.element_address(p, element, index));
                    lowering.copy(element, from, to)
                })
            }
            _ => ty.parts().try_for_each(|(field, offset)| {
                let [from, to] = [from, to].map(|pointer| self.offset(pointer, offset));
                self.copy(field, from, to)
            }),
        }
    }

    /// The address of a copy of the value.
    pub(super) fn spill(&mut self, value: &Val, mutable: bool) -> Flow<Value> {
        if !mutable && value.ty.is_large() {
            return Ok(value.parts[0]);
        }
        let known: Option<Vec<_>> = value.parts.iter().map(|&part| self.known(part)).collect();
        // Rust lets a borrowed constant outlive the call, so it cannot be in private memory.
        if let (false, Some(bits)) = (mutable, known) {
            return Ok(self.data(&value.ty, &bits));
        }
        let pointer = self.allocate(&value.ty)?;
        self.store(pointer, value)?;
        Ok(pointer)
    }

    pub(crate) fn read(&mut self, place: &Place) -> Flow<Val> {
        match place {
            Place::Value(value) => Ok(value.clone()),
            Place::Memory(ty, pointer) => self.load(ty, *pointer),
            Place::Elements(Val { ty: Ty::Slice { element, array: Some(length), .. }, parts }) => {
                // What a slice remembers can be stale, so memory safety must not rest on it.
                let expected = self.constant(*length);
                let is_whole = self.compare(Compare::Eq, parts[1], expected);
                let text = "a slice of length {} was read as an array of {}";
                self.check(is_whole, FaultKind::OutOfBounds, text, &[parts[1], expected]);
                self.load(&Ty::Array(element.clone(), *length), parts[0])
            }
            // A handle of shared memory or a slice's iterator, as a receiver.
            Place::Elements(slice) => Ok(slice.clone()),
        }
    }

    pub(crate) fn write(&mut self, place: &Place, value: Val) -> Flow<()> {
        match (place, &value.ty) {
            (Place::Elements(slice), Ty::Array(..)) => self.store(slice.parts[0], &value),
            (_, ty) if ty.is_pointer() && self.place_type(place).is_reference() => self.error(
                "a raw pointer is assigned to what kernel code took for a reference: cast the \
                 reference where it becomes a pointer, as in `&x as *const _`",
            ),
            // A `&mut &mut T` was coerced to `&mut T` on its way here.
            (_, ty) if self.place_type(place).is_reference() && !ty.is_reference() => {
                let target = self.deref(place.clone())?;
                self.write(&target, value)
            }
            (Place::Memory(ty, pointer), _) => {
                let value = self.coerce(value, ty)?;
                self.store(*pointer, &value)
            }
            _ => self.malformed(),
        }
    }

    /// For elements, `()`.
    pub(crate) fn place_type(&self, place: &Place) -> Ty {
        match place {
            Place::Value(Val { ty, .. }) | Place::Memory(ty, _) => ty.clone(),
            Place::Elements(_) => Ty::unit(),
        }
    }

    pub(crate) fn borrow(&mut self, place: &Place, mutable: bool) -> Flow<Val> {
        let (ty, pointer) = match place {
            Place::Elements(slice) => return Ok(slice.clone()),
            Place::Memory(ty, pointer) => (ty, *pointer),
            Place::Value(value) => (&value.ty, self.spill(value, mutable)?),
        };
        let mut reference = Val::new(Ty::reference(ty.clone()), &[pointer]);
        if let Ty::Array(_, length) = ty {
            reference.parts.push(self.constant(*length));
        }
        Ok(reference)
    }

    /// What a reference refers to. Anything else was dereferenced already, and stays as it is.
    pub(crate) fn deref(&mut self, place: Place) -> Flow<Place> {
        Ok(match self.place_type(&place) {
            Ty::Ref(target) => Place::Memory((*target).clone(), self.read(&place)?.parts[0]),
            Ty::Slice { .. } => Place::Elements(self.read(&place)?),
            _ => place,
        })
    }

    /// Looks through every reference.
    pub(crate) fn peel(&mut self, mut place: Place) -> Flow<Place> {
        while self.place_type(&place).is_reference() {
            place = self.deref(place)?;
        }
        Ok(place)
    }

    /// The value behind any references. A slice stays one, unless its length is a constant.
    pub(crate) fn plain(&mut self, value: Val) -> Flow<Val> {
        match self.peel(Place::Value(value))? {
            Place::Elements(slice) => match (&slice.ty, self.known(slice.parts[1])) {
                (Ty::Slice { element, .. }, Some(length))
                    if !Ty::Array(element.clone(), length).is_large() =>
                {
                    self.load(&Ty::Array(element.clone(), length), slice.parts[0])
                }
                _ => Ok(slice),
            },
            place => self.read(&place),
        }
    }

    /// An array or a slice, behind any references, as a slice.
    pub(crate) fn elements(&mut self, place: Place, mutable: bool) -> Flow<Val> {
        let place = self.peel(place)?;
        let slice = self.borrow(&place, mutable)?;
        match slice.ty {
            Ty::Slice { element, .. } => {
                Ok(Val { ty: Ty::Slice { element, array: None, writable: false }, ..slice })
            }
            _ => self.error(format!(
                "kernel code cannot use a `{}` as a slice; to index it, put `#[func]` on its \
                 `Index` impl",
                self.place_type(&place)
            )),
        }
    }
}
