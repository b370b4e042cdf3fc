//! A kernel's parameters as a caller without its Rust types sees them.

use isokern_ir::signature::{Element, Parameter, Run, Source, Takes};
use isokern_ir::{Shown, Type};

use super::ty::{Handled, Kind};
use super::{KernelDescription, Ty, shapes};
use crate::Value;

impl Ty {
    /// Of a type that holds no reference.
    pub fn element(&self) -> Element {
        let mut element = Element { bytes: self.layout().size, ..Element::default() };
        self.add_runs(0, &crate::f16::__ty(), &mut element);
        element
    }

    /// The same, for a value that is passed to a kernel.
    pub fn passed(&self) -> Element {
        let mut element = self.element();
        element.align_to(self.layout().align);
        let is_named = |ty: &Ty| {
            let has_name = matches!(ty.kind(), Some(Kind::Struct(_) | Kind::Option));
            matches!(ty, Ty::Enum(_)) || has_name && *ty != crate::f16::__ty()
        };
        if self.holds(is_named) {
            element.spelling = self.spelling();
        }
        element
    }

    fn spelling(&self) -> String {
        let list = |items: &mut dyn Iterator<Item = String>| Vec::from_iter(items).join(", ");
        let mut parts = self.parts().map(|it| it.0.spelling());
        match (self, self.kind()) {
            _ if *self == crate::f16::__ty() => "f16".into(),
            (Ty::Enum(it), _) => {
                let variants =
                    &mut it.variants.iter().map(|(name, number)| format!("{name} = {number}"));
                format!("{} {{ {} }}", it.name, list(variants))
            }
            (Ty::Array(element, length), _) => format!("[{}; {length}]", element.spelling()),
            (_, Some(Kind::Struct(shape))) => {
                let fields = &mut shape
                    .fields
                    .iter()
                    .zip(parts)
                    .map(|(it, ty)| format!("{}: {ty}", it.name));
                format!("{} {{ {} }}", shape.name, list(fields))
            }
            (_, Some(Kind::Option)) => format!("Option<{}>", parts.nth(1).unwrap_or_default()),
            (_, Some(_)) => format!("({})", list(&mut parts)),
            _ => self.to_string(),
        }
    }

    fn add_runs(&self, offset: u64, half: &Ty, to: &mut Element) {
        let mut add = |number, count| to.push(Run { offset, number, count });
        match self {
            Ty::Scalar(number) => add(*number, 1),
            Ty::Enum(enumeration) => add(Shown::Signed(enumeration.repr), 1),
            _ if self == half => add(Shown::Float(Type::I16), 1),
            // An element may be an array of millions.
            Ty::Array(inner, _) if inner.element().uniform().is_some() => {
                let number = inner.element().runs[0].number;
                add(number, self.layout().size / number.ty().bytes());
            }
            _ => {
                for (part, start) in self.parts() {
                    part.add_runs(offset + start, half, to);
                }
            }
        }
    }

    fn handled(&self) -> Option<&Handled> {
        if let Ty::Record(record) = self { record.handled.0.as_ref() } else { None }
    }
}

impl KernelDescription {
    /// The parameters, and a source for each of the scalars that they become.
    ///
    /// A bundle gives a parameter for each member, as `bundle.member`. A value of no size gives none.
    pub fn signature(&self) -> (Vec<Parameter>, Vec<Source>) {
        let mut signature = Default::default();
        self.parameters.iter().for_each(|(name, ty)| describe((*name).into(), ty, &mut signature));
        signature
    }
}

fn describe(name: String, ty: &Ty, signature: &mut (Vec<Parameter>, Vec<Source>)) {
    let (index, sources) = (signature.0.len() as u64, &mut signature.1);
    let view = ty.part(0).zip(ty.part(1)).filter(|_| ty.is(&shapes::VIEW));
    let (plain, axes) = view.map_or((ty, 0), |(slice, shape)| (slice.0, shape.0.part_count()));
    let (takes, is_written) = match (plain, ty.handled()) {
        (_, Some(&Handled { ref element, axes, is_written })) => {
            sources.push(Source::Handle(index));
            let field = |element: &Ty| Takes::Field { element: element.element(), axes };
            (element.as_ref().map_or(Takes::Level { axes }, field), is_written)
        }
        (Ty::Slice { element, writable, .. }, _) => {
            sources.extend([Source::Start(index), Source::Length(index)]);
            sources.extend((0..axes).map(|axis| Source::Extent { index, axis }));
            (Takes::Buffer { element: Some(element.element()), axes: axes as u8 }, *writable)
        }
        (Ty::Pointer { writable }, _) => {
            sources.push(Source::Start(index));
            (Takes::Pointer, *writable)
        }
        _ if ty.holds(|it| it.is_reference() || it.is_pointer() || it.handled().is_some()) => {
            for (at, (part, _)) in ty.parts().enumerate() {
                let member = match ty.kind() {
                    Some(Kind::Struct(shape)) => shape.fields[at].name.into(),
                    _ => at.to_string(),
                };
                describe(format!("{name}.{member}"), part, signature);
            }
            return;
        }
        _ if ty.scalar_count() == 0 => return,
        _ => {
            let scalars = ty.scalars().into_iter();
            sources.extend(scalars.map(|(offset, _)| Source::Bytes { index, offset }));
            (Takes::Value(ty.passed()), false)
        }
    };
    signature.0.push(Parameter { name, takes, is_written });
}
