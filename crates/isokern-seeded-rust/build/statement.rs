//! Statements, blocks and functions.

use crate::scope::{Target, Variable, Writer};
use crate::types::{Ty, USIZE};

impl Writer {
    pub fn function(
        &mut self,
        name: &str,
        list: &str,
        parameters: &[Variable],
        result: &Ty,
        budget: u32,
    ) -> String {
        self.scoped(|this| {
            (this.scope.variables, this.scope.result) = (parameters.to_vec(), result.clone());
            this.budget = budget;
            let mut body = String::new();
            while this.budget > 0 {
                body += &this.statement(3);
            }
            body += &this.notes(0);
            body += &this.expression(result, true, 2);
            format!("#[func]\nfn {name}({list}, t: &mut u64) -> {result} {{\n{body}\n}}\n\n")
        })
    }

    /// With a value if its type is given, and whether that is inferred.
    pub fn block(&mut self, value: Option<(&Ty, bool)>, depth: u32) -> String {
        self.scoped(|this| {
            let first_local = this.scope.variables.len();
            let mut text = String::new();
            for _ in 0..1 + this.below(3) {
                if this.budget > 0 {
                    text += &this.statement(depth);
                }
            }
            text += &this.notes(first_local);
            if let Some((ty, inferred)) = value {
                text += &(this.expression(ty, inferred, depth) + "\n");
            }
            format!("{{\n{text}}}")
        })
    }

    /// Adds the variables from this index on to the trace, so that their values matter.
    pub fn notes(&mut self, first: usize) -> String {
        let noted = self.visible(|_| self.scope.traced).into_iter().filter(|&index| index >= first);
        let note = |index: usize| {
            let Variable { name, is_reference, .. } = &self.scope.variables[index];
            format!("note({}{name}, t);\n", if *is_reference { "*" } else { "" })
        };
        noted.map(note).collect()
    }

    pub fn statement(&mut self, depth: u32) -> String {
        self.budget = self.budget.saturating_sub(1);
        let (inner, nests) = (depth.saturating_sub(1), depth > 0);
        let text = match self.below(32) {
            0..=4 => self.update(depth.max(1)),
            5 | 6 => self
                .any_place(false, inner)
                .map(|(place, _, ty)| format!("{place} = {};", self.expression(&ty, true, depth))),
            7 => self.exchange(inner),
            8..=10 if nests => Some(self.branch(inner)),
            11..=13 if nests => Some(self.repeat(inner)),
            14 if nests => self.borrow(inner),
            15 | 16 => Some(format!("if {} {{\n{};\n}}", self.test(1), self.exit(inner))),
            17 if self.faults => Some(self.assertion()),
            18..=20 if nests => self.copy_and_change(inner),
            21..=23 if nests => self.destructure(inner),
            24 if nests && self.scope.traced => Some(self.reassigned_capture()),
            25 if nests && self.scope.traced => Some(self.slicing()),
            _ => None,
        };
        text.unwrap_or_else(|| self.declaration(depth.min(2))) + "\n"
    }

    /// It has a message, since rustc lays out the default one in its own way.
    fn assertion(&mut self) -> String {
        let (tests, ty) = ([(); 2].map(|()| self.test(1)).join(" || "), self.scalar());
        let format = self.pick(&["{}", "{:?}", "{:>6}"]);
        format!("assert!({tests}, \"found {format}\", {});", self.expression(&ty, false, 0))
    }

    fn declaration(&mut self, depth: u32) -> String {
        let (name, mut ty) = (self.common_name(), self.any_type());
        let text = match (self.below(10), ty.clone()) {
            // The second statement decides the type of the first one's literals.
            (0 | 1, Ty::Int(..) | Ty::Float(_)) => {
                let [first, second] = [(); 2].map(|()| self.literal(&ty, true));
                let start =
                    format!("let mut {name} = {first} {} {second};", self.pick(&["+", "*", "-"]));
                self.declare(Variable { hidden: true, ..Variable::owned(&name, &ty) });
                format!("{start}\n{name} = {name} + {};", self.expression(&ty, false, depth))
            }
            (2, _) => {
                self.declare(Variable { hidden: true, ..Variable::owned(&name, &ty) });
                let (test, first) = (self.test(1), self.expression(&ty, false, depth));
                let second = self.expression(&ty, true, depth);
                format!(
                    "let mut {name};\nif {test} {{\n{name} = {first};\n}} else {{\n{name} = {second};\n}}"
                )
            }
            (3..=6, Ty::Pair(first, second)) => {
                let (value, other) = (self.expression(&ty, false, depth), self.unique_name("v"));
                self.declare(Variable::constant(&other, &second));
                ty = *first;
                format!("let (mut {name}, {other}) = {value};")
            }
            (3..=6, Ty::Option(inner)) => {
                let (value, exit) = (self.expression(&ty, false, depth), self.exit(1));
                ty = *inner;
                format!("let Some(mut {name}) = {value} else {{\n{exit};\n}};")
            }
            (3..=5, Ty::Record) => {
                let (value, (field, field_ty)) =
                    (self.expression(&ty, false, depth), self.pick(&ty.fields()));
                ty = field_ty;
                format!("let Record {{ {field}: mut {name}, .. }} = {value};")
            }
            (7 | 8, _) => format!("let mut {name} = {};", self.expression(&ty, false, depth)),
            _ => format!("let mut {name}: {ty} = {};", self.expression(&ty, true, depth)),
        };
        self.declare(Variable::owned(&name, &ty));
        text
    }

    /// A compound assignment, whose right side runs before its place is found.
    fn update(&mut self, depth: u32) -> Option<String> {
        let (place, _, ty) = self.any_place(true, depth - 1)?;
        let op = self.pick(match ty {
            Ty::Bool => &["&=", "|=", "^="][..],
            Ty::Int(..) => &["+=", "+=", "-=", "*=", "^=", "|=", "&=", "<<=", ">>=", "/=", "%="],
            Ty::Float(_) => &["+=", "-=", "*=", "/="],
            _ => &["="],
        });
        let value = match (op, &ty) {
            ("<<=" | ">>=", _) => self.shift_count(depth - 1),
            ("/=" | "%=", Ty::Int(..)) => self.divisor(&ty, depth - 1),
            _ => self.expression(&ty, true, depth),
        };
        Some(format!("{} {op} {value};", crate::on_one_line(&place)))
    }

    /// Changes two places at once.
    fn exchange(&mut self, depth: u32) -> Option<String> {
        let (first, holder, ty) = self.any_place(false, depth)?;
        if self.one_in(2) {
            let (second, _) = self.place(&ty, true, depth)?;
            let (read, _) = self.place(&ty, false, 0)?;
            return Some(format!(
                "({first}, {second}) = ({}, {read});",
                self.expression(&ty, true, depth)
            ));
        }
        self.scoped(|this| {
            this.scope.variables[holder].hidden = true;
            let (second, _) = this.place(&ty, true, depth)?;
            Some(format!("std::mem::swap(&mut {first}, &mut {second});"))
        })
    }

    fn branch(&mut self, depth: u32) -> String {
        let first = self.scoped(|this| {
            format!("if {} {}", this.condition(depth.max(1)), this.block(None, depth))
        });
        match self.below(5) {
            0 => format!("{first} else {}", self.branch(depth)),
            1 | 2 => format!("{first} else {}", self.block(None, depth)),
            _ => first,
        }
    }

    /// A block that uses a place through a reference, which may be to either of two.
    fn borrow(&mut self, depth: u32) -> Option<String> {
        let (name, test) = (self.unique_name("r"), self.test(1));
        let (place, holder, ty) = self.any_place(false, depth)?;
        self.scoped(|this| {
            let other = this.place(&ty, true, 0).filter(|_| this.one_in(2));
            let value = match &other {
                Some((other, _)) => format!("if {test} {{ &mut {place} }} else {{ &mut {other} }}"),
                None => format!("&mut {place}"),
            };
            for holder in other.map(|(_, holder)| holder).into_iter().chain([holder]) {
                this.scope.variables[holder].hidden = true;
            }
            this.declare(Variable::borrowed(&name, &ty, true));
            let body = this.block(None, depth);
            Some(format!(
                "{{\nlet {name} = {value};\n{body}\n*{name} = {};\n}}",
                this.expression(&ty, true, 1)
            ))
        })
    }

    pub fn enter(&mut self, target: Target) {
        self.scope.directly_in_loop = target.is_loop;
        self.scope.targets.push(target);
    }

    fn repeat(&mut self, depth: u32) -> String {
        let label = self.unique_name("'l");
        self.scoped(|this| {
            this.scope.directly_in_loop = false;
            let (before, head, step) = match this.below(3) {
                0 => {
                    let laps = this.unique_name("n");
                    let head = format!("while {laps} < 3 && {}", this.condition(1));
                    (format!("let mut {laps} = 0;\n"), head, format!("{laps} += 1;\n"))
                }
                way => {
                    let head = if way == 1 { this.over_elements() } else { None };
                    (String::new(), head.unwrap_or_else(|| this.over_range()), String::new())
                }
            };
            this.enter(Target { label: label.clone(), is_loop: true, value: None });
            format!("{before}{label}: {head} {{\n{step}{}", &this.block(None, depth)["{\n".len()..])
        })
    }

    fn over_range(&mut self) -> String {
        let (ty, name) = (self.int(), self.common_name());
        let few = format!("({} & 3)", self.expression(&ty, false, 1));
        let range = match self.below(6) {
            0 => format!("{ty}::MAX - {few}..={ty}::MAX"),
            1 => format!("{ty}::MIN..={ty}::MIN + {few}"),
            2 => format!("{few}..{}", self.pick(&["4", "=3", "2"])),
            _ => format!("{}..{}{few}", self.below(2), self.pick(&["", "="])),
        };
        let adapters = self.pick(&["", "", "", ".rev()", ".step_by(2)", ".rev().step_by(3)"]);
        self.declare(Variable::owned(&name, &ty));
        format!("for mut {name} in ({range}){adapters}")
    }

    fn over_elements(&mut self) -> Option<String> {
        let arrays = self.visible(|variable| matches!(variable.ty, Ty::Array(..)));
        let holder = (!arrays.is_empty()).then(|| self.pick(&arrays))?;
        let Variable { name: array, ty, is_reference, mutable, .. } =
            self.scope.variables[holder].clone();
        let Ty::Array(element, length) = ty else { return None };
        let (name, way) = (self.common_name(), self.below(5));
        // A loop over a copy leaves the array free to change.
        self.scope.variables[holder].hidden = way != 0;
        let start = self.index(length + 1, 1);
        let (head, variable) = match way {
            0 => {
                let star = if is_reference { "*" } else { "" };
                (format!("{name} in {star}{array}"), Variable::constant(&name, &element))
            }
            1 if mutable => {
                (format!("{name} in {array}.iter_mut()"), Variable::borrowed(&name, &element, true))
            }
            2 if mutable => (
                format!("{name} in &mut {array}[{start}..]"),
                Variable::borrowed(&name, &element, true),
            ),
            3 => (
                format!("{name} in {array}[..{start}].iter().rev()"),
                Variable::borrowed(&name, &element, false),
            ),
            _ => {
                let count = self.unique_name("i");
                self.declare(Variable::constant(&count, &USIZE));
                (
                    format!("({count}, &{name}) in {array}.iter().enumerate()"),
                    Variable::constant(&name, &element),
                )
            }
        };
        self.declare(variable);
        Some(format!("for {head}"))
    }

    /// A `return`, a `break` or a `continue`.
    pub fn exit(&mut self, depth: u32) -> String {
        let count = self.scope.targets.len();
        if count == 0 || self.one_in(5) {
            return format!(
                "return {}",
                self.expression(&self.scope.result.clone(), true, depth.min(1))
            );
        }
        let index = self.below(count);
        let Target { label, is_loop, value } = self.scope.targets[index].clone();
        let bare = index + 1 == count && self.scope.directly_in_loop && self.one_in(2);
        let label = if bare { String::new() } else { format!(" {label}") };
        match value {
            _ if is_loop && self.one_in(2) => format!("continue{label}"),
            Some(ty) => format!("break{label} {}", self.expression(&ty, true, depth.min(1))),
            None => format!("break{label}"),
        }
    }
}
