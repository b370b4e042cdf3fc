//! Patterns that bind the parts of a place, by value and by reference.

use crate::scope::{Variable, Writer};
use crate::types::Ty;

/// What a bare name binds.
#[derive(Clone, Copy, PartialEq)]
enum Binding {
    /// A copy. Only here may a name have `mut`, `ref` or `ref mut`.
    Value,
    Shared,
    Mutable,
}

impl Writer {
    /// A `match` on a place or on a reference to it, whose arms use what they bind.
    pub fn destructure(&mut self, depth: u32) -> Option<String> {
        let has_parts = |ty: &Ty| !ty.is_scalar() && *ty != Ty::Mode;
        let holders = self.visible(|variable| variable.mutable && has_parts(&variable.ty));
        let holder = (!holders.is_empty()).then(|| self.pick(&holders))?;
        let ty = self.scope.variables[holder].ty.clone();
        let (place, holder) = self.place(&ty, true, 0)?;
        let (borrow, prefix, binding) = self.pick(&[
            ("", "", Binding::Value),
            ("&mut ", "&mut ", Binding::Value),
            ("&", "", Binding::Shared),
            ("&&mut ", "", Binding::Shared),
            ("&mut ", "", Binding::Mutable),
            ("&mut &mut ", "", Binding::Mutable),
        ]);
        let arms = (0..1 + self.below(2)).map(|_| {
            self.scoped(|this| {
                this.scope.variables[holder].hidden = true;
                this.arm(&ty, prefix, binding, depth)
            })
        });
        Some(format!("match {borrow}{place} {{\n{}_ => {{}}\n}}", arms.collect::<String>()))
    }

    fn arm(&mut self, ty: &Ty, prefix: &str, binding: Binding, depth: u32) -> String {
        let first = self.scope.variables.len();
        let pattern = match ty {
            Ty::Array(element, _) if self.one_in(2) => {
                let name = self.binder(element, binding);
                format!("{prefix}[{name}, {}, ..] | {prefix}[.., {name}]", self.filter(element))
            }
            _ => format!("{prefix}{}", self.parts(ty, binding)),
        };
        let guard = self.scoped(|this| {
            this.scope.variables[first..].iter_mut().for_each(|bound| bound.mutable = false);
            if this.one_in(2) { format!(" if {}", this.test(1)) } else { String::new() }
        });
        let mut writes = String::new();
        for Variable { name, ty, is_reference, mutable, .. } in
            self.scope.variables.clone().split_off(first)
        {
            if mutable && self.one_in(2) {
                let star = if is_reference { "*" } else { "" };
                writes += &format!("{star}{name} = {};\n", self.expression(&ty, true, 1));
            }
        }
        format!(
            "{pattern}{guard} => {{\n{writes}{}{}}}\n",
            self.statement(depth),
            self.notes(first)
        )
    }

    fn pattern(&mut self, ty: &Ty, binding: Binding) -> String {
        match self.below(6) {
            0 => self.filter(ty),
            1..=3 => self.parts(ty, binding),
            _ => self.binder(ty, binding),
        }
    }

    fn parts(&mut self, ty: &Ty, binding: Binding) -> String {
        match ty {
            Ty::Array(element, length) => {
                let one = self.pattern(element, binding);
                let rest = Ty::Array(element.clone(), length - 1);
                match self.below(3) {
                    0 if *length > 2 => format!("[{one}, {} @ ..]", self.binder(&rest, binding)),
                    1 => format!("[.., {one}]"),
                    _ => format!("[{one}, .., {}]", self.pattern(element, binding)),
                }
            }
            Ty::Pair(first, second) => {
                format!("({}, {})", self.pattern(first, binding), self.pattern(second, binding))
            }
            Ty::Option(inner) => format!("Some({})", self.pattern(inner, binding)),
            Ty::Record => {
                let (name, field) = self.pick(&ty.fields());
                format!("Record {{ {name}: {}, .. }}", self.pattern(&field, binding))
            }
            _ if self.one_in(4) => format!("{} @ {}", self.binder(ty, binding), self.filter(ty)),
            _ => self.binder(ty, binding),
        }
    }

    /// A pattern that binds nothing.
    fn filter(&mut self, ty: &Ty) -> String {
        let patterns: &[_] = match ty {
            Ty::Bool => &["true", "false"],
            Ty::Int(..) => &["(0..=3)", "(1 | 4..)", "(..100)"],
            Ty::Float(_) => &["(0.0..=2.5)", "(..1.0)"],
            Ty::Mode => &["(Mode::Low | Mode::High)"],
            _ => &["_"],
        };
        self.pick(patterns).into()
    }

    /// Declares a variable.
    fn binder(&mut self, ty: &Ty, binding: Binding) -> String {
        let name = self.unique_name("v");
        let (keyword, variable) = match (binding, self.below(5)) {
            (Binding::Shared, _) => ("", Variable::borrowed(&name, ty, false)),
            (Binding::Mutable, _) => ("", Variable::borrowed(&name, ty, true)),
            (_, 0) => ("", Variable::constant(&name, ty)),
            (_, 1) => ("mut ", Variable::owned(&name, ty)),
            (_, 2) => ("ref ", Variable::borrowed(&name, ty, false)),
            _ => ("ref mut ", Variable::borrowed(&name, ty, true)),
        };
        self.declare(variable);
        format!("{keyword}{name}")
    }
}
