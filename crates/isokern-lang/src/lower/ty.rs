//! The types of values while they are lowered, and their layouts.
//!
//! A record is laid out as C would. That matches every `Element` and all that a raw pointer may
//! point to, and no other type's layout is ever seen by the host.

use std::fmt;
use std::rc::Rc;

use isokern_ir::{Layout, Shown, Type};

use super::{Shape, shapes};
use crate::twin::Instance;
use crate::twin::tree::Closure;

/// A value with more scalars than this is kept in memory.
const MAX_SCALARS_IN_REGISTERS: u64 = 64;

#[derive(Clone, PartialEq)]
pub enum Ty {
    Scalar(Shown),
    Enum(Rc<Enumeration>),
    Record(Rc<Record>),
    Array(Rc<Ty>, u64),
    /// A reference, which is never to an array.
    Ref(Rc<Ty>),
    /// A pointer and a length: a slice, a reference to an array, or a handle of shared memory.
    /// Treating them alike is what makes Rust's unsizing coercion free.
    Slice {
        element: Rc<Ty>,
        /// The length of the array that it came from, for when `*` makes it that array again.
        array: Option<u64>,
        /// Whether a kernel with this parameter may write through it.
        writable: bool,
    },
    /// A raw pointer, to anything.
    Pointer {
        /// As for a slice.
        writable: bool,
    },
}

#[derive(PartialEq)]
pub struct Enumeration {
    pub(crate) name: &'static str,
    pub(crate) variants: Vec<(&'static str, i64)>,
    /// Whether its `==` tells exactly the variants apart.
    pub(crate) has_plain_equality: bool,
    /// Whether its `<` compares the variants' numbers.
    pub(crate) has_plain_order: bool,
    pub(crate) repr: Type,
}

#[derive(PartialEq)]
pub struct Record {
    pub(crate) kind: Kind,
    pub(crate) fields: Vec<Ty>,
    pub(crate) offsets: Vec<u64>,
    layout: Layout,
    scalar_count: u64,
    pub(crate) handled: Remark<Handled>,
}

/// What the handle of a field or a level stands for.
pub(crate) struct Handled {
    /// A level has none.
    pub element: Option<Ty>,
    pub axes: u8,
    pub is_written: bool,
}

/// What only a kernel's signature cares about, so that types which differ in it are equal.
pub(crate) struct Remark<T>(pub Option<T>);

impl<T> PartialEq for Remark<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, PartialEq)]
pub(crate) enum Kind {
    Tuple,
    Struct(&'static Shape),
    /// A `bool` and the payload.
    Option,
    /// Its fields are its captures.
    Closure(ClosureTy),
}

#[derive(Clone)]
pub(crate) struct ClosureTy {
    pub instance: Rc<Instance>,
    pub tree: &'static Closure,
    /// For each capture, whether the field is a pointer to the variable.
    pub by_pointer: Vec<bool>,
}

impl PartialEq for ClosureTy {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.instance, &other.instance)
            && std::ptr::eq(self.tree, other.tree)
            && self.by_pointer == other.by_pointer
    }
}

impl Ty {
    pub(crate) const BOOL: Ty = Ty::Scalar(Shown::Bool);
    pub(crate) const USIZE: Ty = Ty::Scalar(Shown::Unsigned(Type::I64));
    pub(crate) const POINTER: Ty = Ty::Pointer { writable: false };

    pub fn structure(shape: &'static Shape, fields: Vec<Ty>) -> Ty {
        Ty::record(Kind::Struct(shape), fields)
    }

    /// A struct of a `u32` and a marker, which stands for a field or a level.
    pub fn handle(shape: &'static Shape, element: Option<Ty>, axes: usize, is_written: bool) -> Ty {
        let mut ty = Ty::structure(shape, vec![Ty::Scalar(Shown::Unsigned(Type::I32)), Ty::unit()]);
        if let Ty::Record(record) = &mut ty {
            let handled = Handled { element, axes: axes as u8, is_written };
            Rc::get_mut(record).expect("it is new").handled = Remark(Some(handled));
        }
        ty
    }

    pub fn enumeration(
        name: &'static str,
        variants: &[(&'static str, i64)],
        has_plain_equality: bool,
        has_plain_order: bool,
    ) -> Ty {
        let is_narrow = variants.iter().all(|&(_, number)| i32::try_from(number).is_ok());
        let repr = if is_narrow { Type::I32 } else { Type::I64 };
        Ty::Enum(
            Enumeration {
                name,
                variants: variants.into(),
                has_plain_equality,
                has_plain_order,
                repr,
            }
            .into(),
        )
    }

    pub(crate) fn unit() -> Ty {
        Ty::tuple(Vec::new())
    }

    pub(crate) fn tuple(fields: Vec<Ty>) -> Ty {
        Ty::record(Kind::Tuple, fields)
    }

    pub(crate) fn option(payload: Ty) -> Ty {
        Ty::record(Kind::Option, vec![Ty::BOOL, payload])
    }

    pub(crate) fn array(element: Ty, length: u64) -> Ty {
        Ty::Array(element.into(), length)
    }

    pub(crate) fn slice(element: Ty, mutable: bool) -> Ty {
        let writable = mutable || element.is(&shapes::ATOMIC);
        Ty::Slice { element: element.into(), array: None, writable }
    }

    pub(crate) fn reference(target: Ty) -> Ty {
        match target {
            Ty::Array(element, length) => {
                Ty::Slice { element, array: Some(length), writable: false }
            }
            target => Ty::Ref(target.into()),
        }
    }

    pub(crate) fn record(kind: Kind, fields: Vec<Ty>) -> Ty {
        let mut align = if let Kind::Struct(shape) = kind { shape.align } else { 1 };
        let round_up = |size: u64, to| size.checked_next_multiple_of(to).unwrap_or(u64::MAX);
        let (mut offsets, mut size, mut scalar_count) = (Vec::new(), 0, 0u64);
        for field in &fields {
            let layout = field.layout();
            let offset = round_up(size, layout.align);
            offsets.push(offset);
            size = offset.saturating_add(layout.size);
            align = align.max(layout.align);
            scalar_count = scalar_count.saturating_add(field.scalar_count());
        }
        let layout = Layout { size: round_up(size, align), align };
        Ty::Record(
            Record { kind, fields, offsets, layout, scalar_count, handled: Remark(None) }.into(),
        )
    }

    /// Sizes saturate, so that what is far too large is refused as too large.
    pub(crate) fn layout(&self) -> Layout {
        let aligned = |size| Layout { size, align: size };
        match self {
            Ty::Scalar(shown) => aligned(shown.ty().bytes()),
            Ty::Enum(enumeration) => aligned(enumeration.repr.bytes()),
            Ty::Record(record) => record.layout,
            Ty::Array(element, length) => {
                let Layout { size, align } = element.layout();
                Layout { size: size.saturating_mul(*length), align }
            }
            Ty::Ref(_) | Ty::Pointer { .. } => aligned(8),
            Ty::Slice { .. } => Layout { size: 16, align: 8 },
        }
    }

    pub(crate) fn scalar_count(&self) -> u64 {
        match self {
            Ty::Record(record) => record.scalar_count,
            Ty::Array(element, length) => element.scalar_count().saturating_mul(*length),
            Ty::Slice { .. } => 2,
            _ => 1,
        }
    }

    /// Whether a value of this type is a pointer to a copy that nobody writes.
    pub(crate) fn is_large(&self) -> bool {
        self.scalar_count() > MAX_SCALARS_IN_REGISTERS
    }

    /// The offset and type of each scalar.
    pub(crate) fn scalars(&self) -> Vec<(u64, Type)> {
        let mut scalars = Vec::new();
        self.collect_scalars(0, &mut scalars);
        scalars
    }

    fn collect_scalars(&self, offset: u64, scalars: &mut Vec<(u64, Type)>) {
        match self {
            Ty::Scalar(shown) => scalars.push((offset, shown.ty())),
            Ty::Enum(enumeration) => scalars.push((offset, enumeration.repr)),
            Ty::Ref(_) | Ty::Pointer { .. } => scalars.push((offset, Type::Ptr)),
            Ty::Slice { .. } => scalars.extend([(offset, Type::Ptr), (offset + 8, Type::I64)]),
            _ if self.scalar_count() == 0 => {}
            _ => {
                self.parts().for_each(|(part, start)| part.collect_scalars(offset + start, scalars))
            }
        }
    }

    /// The types of the IR values that hold one.
    pub(crate) fn registers(&self) -> Vec<Type> {
        if self.is_large() {
            return vec![Type::Ptr];
        }
        self.scalars().into_iter().map(|(_, ty)| ty).collect()
    }

    /// How many fields or elements it has.
    pub(crate) fn part_count(&self) -> u64 {
        match self {
            Ty::Record(record) => record.fields.len() as u64,
            Ty::Array(_, length) => *length,
            _ => 0,
        }
    }

    /// A field or an element, and its offset.
    pub(crate) fn part(&self, index: u64) -> Option<(&Ty, u64)> {
        match self {
            _ if index >= self.part_count() => None,
            Ty::Record(record) => {
                Some((&record.fields[index as usize], record.offsets[index as usize]))
            }
            Ty::Array(element, _) => Some((element, index * element.layout().size)),
            _ => None,
        }
    }

    /// Each field or element, and its offset.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (&Ty, u64)> {
        (0..).map_while(|index| self.part(index))
    }

    /// The position of a struct's or a tuple's field.
    pub(crate) fn field_index(&self, name: &str) -> Option<usize> {
        match self.kind()? {
            Kind::Struct(shape) => shape.fields.iter().position(|field| field.name == name),
            Kind::Tuple => name.parse().ok(),
            _ => None,
        }
    }

    pub(crate) fn kind(&self) -> Option<&Kind> {
        if let Ty::Record(record) = self { Some(&record.kind) } else { None }
    }

    pub(crate) fn is(&self, shape: &Shape) -> bool {
        matches!(self.kind(), Some(Kind::Struct(own)) if own.name == shape.name)
    }

    /// The name of an enum, or of a struct that is none of [`shapes`].
    pub(crate) fn derived_name(&self) -> Option<&'static str> {
        let name = match (self, self.kind()) {
            (Ty::Enum(enumeration), _) => enumeration.name,
            (_, Some(Kind::Struct(shape))) => shape.name,
            _ => return None,
        };
        name.chars().all(|c| c.is_alphanumeric() || c == '_').then_some(name)
    }

    pub(crate) fn is_reference(&self) -> bool {
        matches!(self, Ty::Ref(_) | Ty::Slice { .. })
    }

    pub(crate) fn is_pointer(&self) -> bool {
        matches!(self, Ty::Pointer { .. })
    }

    /// What is inside any references, apart from a slice.
    pub(crate) fn referent(&self) -> &Ty {
        if let Ty::Ref(inner) = self { inner.referent() } else { self }
    }

    /// How many references there are around anything else.
    pub(crate) fn reference_depth(&self) -> usize {
        match self {
            Ty::Ref(target) => 1 + target.reference_depth(),
            _ => self.is_reference().into(),
        }
    }

    /// Whether it, or a field or an element at any depth, passes the test.
    pub(crate) fn holds(&self, test: fn(&Ty) -> bool) -> bool {
        test(self)
            || match self {
                Ty::Record(record) => record.fields.iter().any(|field| field.holds(test)),
                Ty::Array(element, _) => element.holds(test),
                _ => false,
            }
    }

    pub(crate) fn holds_array(&self) -> bool {
        self.holds(|ty| matches!(ty, Ty::Array(..)))
    }

    pub(crate) fn holds_reference(&self) -> bool {
        self.holds(Ty::is_reference)
    }

    /// Whether the host is sure to lay it out in the same way.
    pub(crate) fn has_host_layout(&self) -> bool {
        !self.holds(|ty| match ty.kind() {
            Some(Kind::Struct(shape)) => !shape.is_c && !ty.is(&shapes::ATOMIC),
            Some(_) => ty.part_count() > 0,
            None => ty.is_reference() || matches!(ty, Ty::Enum(_)),
        })
    }

    /// Whether the two are the same but for what slices remember.
    pub(crate) fn agrees_with(&self, other: &Ty) -> bool {
        match (self, other) {
            (Ty::Slice { element: a, .. }, Ty::Slice { element: b, .. })
            | (Ty::Ref(a), Ty::Ref(b)) => a.agrees_with(b),
            (Ty::Array(a, n), Ty::Array(b, m)) => n == m && a.agrees_with(b),
            (Ty::Record(a), Ty::Record(b)) => {
                a.kind == b.kind
                    && a.fields.len() == b.fields.len()
                    && a.fields.iter().zip(&b.fields).all(|(a, b)| a.agrees_with(b))
            }
            (Ty::Pointer { .. }, Ty::Pointer { .. }) => true,
            _ => self == other,
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Scalar(Shown::Bool) => write!(f, "bool"),
            Ty::Scalar(Shown::Signed(ty)) => write!(f, "i{}", ty.bits()),
            Ty::Scalar(Shown::Unsigned(ty)) => write!(f, "u{}", ty.bits()),
            Ty::Scalar(Shown::Float(ty)) => write!(f, "f{}", ty.bits()),
            Ty::Enum(enumeration) => write!(f, "{}", enumeration.name),
            Ty::Array(element, length) => write!(f, "[{element}; {length}]"),
            Ty::Ref(target) => write!(f, "&{target}"),
            Ty::Slice { element, .. } => write!(f, "&[{element}]"),
            Ty::Pointer { .. } => write!(f, "*const _"),
            Ty::Record(record) => match &record.kind {
                Kind::Struct(shape) => write!(f, "{}", shape.name),
                Kind::Option => write!(f, "Option<{}>", record.fields[1]),
                Kind::Closure(_) => write!(f, "{{closure}}"),
                Kind::Tuple => {
                    let fields: Vec<_> = record.fields.iter().map(Ty::to_string).collect();
                    write!(f, "({})", fields.join(", "))
                }
            },
        }
    }
}
