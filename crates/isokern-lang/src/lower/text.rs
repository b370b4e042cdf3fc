//! `println!`, `assert!` and `panic!`.

use isokern_ir::{
    Binary, Compare, ExitKind, FaultKind, Format, MAX_FAULT_VALUES, Op, Piece, Style, Unary, Value,
    Values,
};

use super::{Flow, Kind, Lowering, Place, Stop, Ty, Val};
use crate::twin::tree::{self, Expr, Text};

/// A message that is being put together.
#[derive(Clone, Default)]
struct Draft {
    pieces: Vec<Piece>,
    values: Vec<Value>,
}

impl Draft {
    fn push(&mut self, text: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Text(last)) => *last += text,
            _ if text.is_empty() => {}
            _ => self.pieces.push(Piece::Text(text.into())),
        }
    }
}

/// What is still to be added to a draft.
#[derive(Clone)]
enum Part {
    Text(String),
    Value(Val, Format),
}

/// Whether a value is a variant, and how that is shown.
type Variant = (Value, Vec<Part>);

/// A message is fixed text, so each combination of variants that it shows is a message of its own.
const MAX_VARIANT_COMBINATIONS: u64 = 256;

impl Lowering {
    pub(super) fn print(&mut self, text: &Text) -> Flow<Val> {
        let parts = self.text_parts(text)?;
        self.say(None, Draft::default(), parts)?;
        Ok(Val::unit())
    }

    pub(super) fn assert(&mut self, condition: &Expr, text: &Text) -> Flow<Val> {
        let holds = self.condition(condition)?;
        // Rust evaluates the message only on failure, which matters unless it is this simple.
        let is_simple = |argument: &Expr| match *argument {
            Expr::Local(id) => self.frame.variables[id]
                .as_ref()
                .is_some_and(|place| matches!(self.place_type(place), Ty::Scalar(_))),
            _ => false,
        };
        if text.arguments.iter().all(is_simple) {
            let parts = self.text_parts(text)?;
            self.say(Some(holds), Draft::default(), parts)?;
        } else {
            let fails = self.unary(Unary::Not, holds);
            self.when(fails, |lowering| lowering.panic(text).map(drop))?;
        }
        Ok(Val::unit())
    }

    pub(super) fn panic(&mut self, text: &Text) -> Flow<Val> {
        let (parts, never) = (self.text_parts(text)?, self.constant(false));
        self.say(Some(never), Draft::default(), parts)?;
        Err(Stop::Exit(ExitKind::Stop, Values::new()))
    }

    /// The parts, last first.
    fn text_parts(&mut self, text: &Text) -> Flow<Vec<Part>> {
        let arguments = self.values(text.arguments)?;
        let (mut parts, mut combinations) = (Vec::new(), 1u64);
        for piece in text.pieces.iter().rev() {
            let (index, format) = match *piece {
                tree::Piece::Text(text) => {
                    parts.push(Part::Text(text.into()));
                    continue;
                }
                tree::Piece::Argument(index, format) => (index, format),
                tree::Piece::Operand(index) => {
                    (index, Format { style: Style::Debug, ..Format::default() })
                }
            };
            let value = self.shown(arguments[index].clone())?;
            let is_debug = format.style == Style::Debug && !format.alternate;
            let count = variant_combinations(&value.ty)
                .filter(|_| is_debug || matches!(value.ty, Ty::Scalar(_)))
                .map(|count| combinations.saturating_mul(count))
                .filter(|&count| count <= MAX_VARIANT_COMBINATIONS);
            let is_short = value.ty.scalar_count() <= MAX_FAULT_VALUES as u64 / 4;
            match (count, piece) {
                (Some(count), _) if is_short || matches!(piece, tree::Piece::Argument(..)) => {
                    combinations = count;
                    parts.push(Part::Value(value, format));
                }
                (_, tree::Piece::Operand(_)) => parts.push(Part::Text(format!("a `{}`", value.ty))),
                _ => {
                    return self.error(format!(
                        "kernel code cannot show a `{}` in this way: it shows numbers, and with \
                         `{{:?}}` small tuples, arrays, structs, enums and options of them",
                        value.ty
                    ));
                }
            }
        }
        Ok(parts)
    }

    /// Looks through references, and shows a half as the `f32` that it is.
    fn shown(&mut self, value: Val) -> Flow<Val> {
        let value = self.plain(value)?;
        Ok(self.widen_half(value))
    }

    /// Finishes the draft, and prints it or makes it the message of a check.
    fn say(&mut self, check: Option<Value>, mut draft: Draft, mut parts: Vec<Part>) -> Flow<()> {
        while let Some(part) = parts.pop() {
            let (value, format) = match part {
                Part::Text(text) => {
                    draft.push(&text);
                    continue;
                }
                Part::Value(value, format) => (self.shown(value)?, format),
            };
            if let Ty::Scalar(shown) = value.ty {
                draft.pieces.push(Piece::Value(shown, format));
                draft.values.push(value.parts[0]);
            } else if let Some(variants) = self.variants(&value, format)? {
                return variants.into_iter().try_for_each(|(is_it, shown)| {
                    let parts = parts.iter().cloned().chain(shown.into_iter().rev()).collect();
                    self.when(is_it, |lowering| lowering.say(check, draft.clone(), parts))
                });
            } else if let Some(&Kind::Struct(shape)) = value.ty.kind()
                && shape.name.contains("..")
            {
                parts.extend(self.range_parts(shape.name, value, format)?.into_iter().rev());
            } else {
                parts.extend(self.debug_parts(value, format)?.into_iter().rev());
            }
        }
        let Some(holds) = check else {
            let message = self.message(None, draft.pieces);
            self.builder().effect(Op::Print(message), &draft.values);
            return Ok(());
        };
        if draft.values.len() > MAX_FAULT_VALUES {
            let count = draft.values.len();
            return self.error(format!(
                "this message shows {count} numbers, and a fault's can show {MAX_FAULT_VALUES}"
            ));
        }
        let message = self.message(Some(FaultKind::Assertion), draft.pieces);
        draft.values.insert(0, holds);
        self.builder().effect(Op::Check(message), &draft.values);
        Ok(())
    }

    /// The variants of an enum or an option.
    fn variants(&mut self, value: &Val, format: Format) -> Flow<Option<Vec<Variant>>> {
        let text = |text: &str| Part::Text(text.into());
        if let Ty::Enum(enumeration) = &value.ty {
            let (mut variants, mut is_other) = (Vec::new(), self.constant(true));
            for &(name, number) in &enumeration.variants {
                let number = self.bits(enumeration.repr, number as u64);
                variants
                    .push((self.compare(Compare::Eq, value.parts[0], number), vec![text(name)]));
                let differs = self.compare(Compare::Ne, value.parts[0], number);
                is_other = self.binary(Binary::And, is_other, differs);
            }
            // Unwritten shared memory can hold no variant, and a failed check must still fault.
            variants.push((is_other, vec![text("?")]));
            return Ok(Some(variants));
        }
        if value.ty.kind() != Some(&Kind::Option) {
            return Ok(None);
        }
        let payload = Part::Value(self.read_part(&Place::Value(value.clone()), 1)?, format);
        let is_none = self.unary(Unary::Not, value.parts[0]);
        let some = vec![text("Some("), payload, text(")")];
        Ok(Some(vec![(value.parts[0], some), (is_none, vec![text("None")])]))
    }

    /// A range, whose shape is named as it is written: `a..=b`.
    fn range_parts(&mut self, name: &str, range: Val, format: Format) -> Flow<Vec<Part>> {
        let bounds = self.parts(range)?.into_iter();
        let mut parts: Vec<_> = bounds.map(|bound| Part::Value(bound, format)).collect();
        let dots = Part::Text(name.trim_matches(['a', 'b']).into());
        parts.insert(usize::from(name.starts_with('a')), dots);
        Ok(parts)
    }

    /// An array, a tuple or a struct, as a derived `Debug` shows it.
    fn debug_parts(&mut self, value: Val, format: Format) -> Flow<Vec<Part>> {
        let (count, mut names) = (value.ty.part_count(), &[][..]);
        let (open, close) = match value.ty.kind() {
            Some(Kind::Struct(shape)) if count == 0 => (shape.name.into(), ""),
            Some(Kind::Struct(shape)) if shape.fields[0].name == "0" => {
                (format!("{}(", shape.name), ")")
            }
            Some(Kind::Struct(shape)) => {
                names = shape.fields;
                (format!("{} {{ ", shape.name), " }")
            }
            Some(_) => ("(".into(), if count == 1 { ",)" } else { ")" }),
            None => ("[".into(), "]"),
        };
        let mut parts = vec![Part::Text(open)];
        for (index, part) in self.parts(value)?.into_iter().enumerate() {
            let name =
                names.get(index).map(|field| format!("{}: ", field.name)).unwrap_or_default();
            parts.push(Part::Text(format!("{}{name}", if index == 0 { "" } else { ", " })));
            parts.push(Part::Value(part, format));
        }
        parts.push(Part::Text(close.into()));
        Ok(parts)
    }
}

/// How many messages it takes to show a value of the type, if it can be shown.
fn variant_combinations(ty: &Ty) -> Option<u64> {
    match ty {
        _ if ty.is_large() => None,
        Ty::Scalar(_) => Some(1),
        Ty::Enum(enumeration) => Some(enumeration.variants.len() as u64),
        Ty::Ref(target) => variant_combinations(target),
        Ty::Slice { .. } | Ty::Pointer { .. } => None,
        Ty::Record(record) if record.kind == Kind::Option => {
            variant_combinations(&record.fields[1]).map(|count| count.saturating_add(1))
        }
        _ => ty.parts().try_fold(1u64, |count, (part, _)| {
            Some(count.saturating_mul(variant_combinations(part)?))
        }),
    }
}
