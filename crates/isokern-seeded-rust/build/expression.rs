//! Expressions. Each can stand as an operand with no more parentheses.
//!
//! An expression whose type is `inferred` from its surroundings may consist of bare literals.
//! Any other fixes its own type, as a method's receiver must.

use crate::scope::{Target, Variable, Writer};
use crate::types::{Ty, U8, U32};

impl Writer {
    pub fn expression(&mut self, ty: &Ty, inferred: bool, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty, inferred, 0) };
        let special = match self.below(30) {
            0..=4 => Some(self.leaf(ty, inferred, depth + 1)),
            5 => Some(self.choice(ty, inferred, depth)),
            6 => Some(self.matching(ty, inferred, depth)),
            7 | 8 if self.budget > 0 => {
                Some(format!("({})", self.block(Some((ty, inferred)), depth)))
            }
            9 if self.budget > 0 => Some(self.breakable(ty, depth)),
            10 | 11 => self.helper_call(ty, depth),
            12 | 13 if self.scope.traced && ty.is_scalar() => {
                Some(format!("note({}, t)", self.expression(ty, inferred, depth)))
            }
            14 if ty.is_scalar() => Some(self.unwrapping(ty, depth)),
            15 => self.overtaken_read(ty, depth),
            16 if ty.is_scalar() && self.budget > 0 => Some(self.closure(ty, depth)),
            _ => None,
        };
        special.unwrap_or_else(|| match ty {
            Ty::Bool => self.test(depth),
            Ty::Int(..) | Ty::Float(_) => self.arithmetic(ty, inferred, depth),
            _ => self.construction(ty, inferred, depth),
        })
    }

    fn leaf(&mut self, ty: &Ty, inferred: bool, depth: u32) -> String {
        if !self.one_in(4) {
            if let Some((place, _)) = self.place(ty, false, depth) {
                return place;
            }
            let other = self.number();
            if let (Ty::Int(..) | Ty::Float(_), Some((place, _))) =
                (ty, self.place(&other, false, 0))
            {
                return format!("({place} as {ty})");
            }
        }
        if ty.is_scalar() { self.literal(ty, inferred) } else { self.construction(ty, inferred, 0) }
    }

    /// Two operands of one type, either of which fixes it.
    fn operands(&mut self, ty: &Ty, inferred: bool, depth: u32) -> [String; 2] {
        let first_is_bare = self.one_in(4);
        [first_is_bare, !first_is_bare].map(|bare| self.expression(ty, inferred || bare, depth))
    }

    pub fn divisor(&mut self, ty: &Ty, depth: u32) -> String {
        let divisor = self.expression(ty, true, depth);
        if self.faults && self.one_in(3) { divisor } else { format!("(({divisor} & 62) | 1)") }
    }

    pub fn shift_count(&mut self, depth: u32) -> String {
        let ty = self.int();
        if self.one_in(2) { self.below(70).to_string() } else { self.expression(&ty, false, depth) }
    }

    fn arithmetic(&mut self, ty: &Ty, inferred: bool, depth: u32) -> String {
        let (is_int, negates) = (matches!(ty, Ty::Int(..)), !matches!(ty, Ty::Int(false, _)));
        match self.below(16) {
            0..=2 => {
                let from = match self.below(8) {
                    0 if is_int => self.pick(&[Ty::Bool, Ty::Mode]),
                    _ => self.number(),
                };
                format!("({} as {ty})", self.expression(&from, false, depth))
            }
            3 => {
                let float = self.one_in(3);
                format!("({} as {ty})", self.untyped(float, 2))
            }
            4 if negates => format!("(-{})", self.expression(ty, inferred, depth)),
            5 if is_int => format!("(!{})", self.expression(ty, inferred, depth)),
            6 if is_int => {
                let (value, op) = (self.expression(ty, inferred, depth), self.pick(&["<<", ">>"]));
                format!("({value} {op} {})", self.shift_count(depth))
            }
            7 if is_int => {
                let (value, op) = (self.expression(ty, inferred, depth), self.pick(&["/", "%"]));
                format!("({} {op} {})", crate::on_one_line(&value), self.divisor(ty, depth))
            }
            8 | 9 => self.method(ty, depth),
            _ => {
                let ops: &[_] = if is_int {
                    &["+", "+", "-", "*", "&", "|", "^"]
                } else {
                    &["+", "-", "*", "/", "%"]
                };
                let ([left, right], op) = (self.operands(ty, inferred, depth), self.pick(ops));
                format!("({left} {op} {right})")
            }
        }
    }

    /// Only bare literals. Their type is the default one, unless a cast around them reaches it.
    fn untyped(&mut self, float: bool, depth: u32) -> String {
        let literals: &[_] = match float {
            true => &["0.1", "2.5", "16777217.0", "1e10", "1.00000005960464477539062501"],
            false => &["1", "7", "31", "200", "300", "70000", "2147483647", "3000000000"],
        };
        let Some(depth) = depth.checked_sub(1) else { return self.pick(literals).into() };
        let [first, second] = [(); 2].map(|()| self.untyped(float, depth));
        match self.below(8) {
            0 | 1 => self.pick(literals).into(),
            2 => format!("({{ {first} }})"),
            3 if !float => format!("(!{first})"),
            4 if !float => format!("({first} {} {second})", self.pick(&["<<", ">>"])),
            5 => format!("(if {} {{ {first} }} else {{ {second} }})", self.test(0)),
            _ => format!("({first} {} {second})", self.pick(&["+", "-", "*"])),
        }
    }

    fn method(&mut self, ty: &Ty, depth: u32) -> String {
        let value = self.expression(ty, false, depth);
        if let Ty::Float(_) = ty {
            return match self.pick(&["abs", "sqrt", "floor", "round", "trunc", "mul_add"]) {
                "mul_add" => {
                    format!("{value}.mul_add({})", self.operands(ty, true, depth).join(", "))
                }
                name => format!("{value}.{name}()"),
            };
        }
        match self.below(8) {
            0 => format!("({value}.{}() as {ty})", self.pick(&["count_ones", "leading_zeros"])),
            1 => format!("{value}.rotate_left({})", self.expression(&U32, true, depth)),
            2 => format!("{value}.rem_euclid({})", self.divisor(ty, depth)),
            way => {
                let name =
                    self.pick(&["min", "max", "wrapping_mul", "saturating_add", "saturating_sub"]);
                let other = self.expression(ty, true, depth);
                if way == 3 {
                    format!("{ty}::{name}({value}, {other})")
                } else {
                    format!("{value}.{name}({other})")
                }
            }
        }
    }

    pub fn test(&mut self, depth: u32) -> String {
        match self.below(10) {
            0..=2 if depth > 0 => {
                let ([left, right], op) = (
                    self.operands(&Ty::Bool, true, depth),
                    self.pick(&["&&", "||", "&&", "||", "&", "^", "<"]),
                );
                format!("({left} {op} {right})")
            }
            3 if depth > 0 => format!("(!{})", self.test(depth - 1)),
            4 => {
                let ty = self.int();
                format!("({} & {} == 0)", self.expression(&ty, false, depth), 1 + self.below(3))
            }
            5 if depth > 0 => {
                let ty = self.int();
                format!("matches!({}, 0 | 2..=40)", self.expression(&ty, false, depth - 1))
            }
            _ => {
                let ty = self.number();
                let [left, right] = self.operands(&ty, false, depth);
                format!("({left} {} {right})", self.pick(&["<", "<=", ">", ">=", "==", "!="]))
            }
        }
    }

    fn construction(&mut self, ty: &Ty, inferred: bool, depth: u32) -> String {
        match ty {
            Ty::Array(element, length) if *length > 6 || self.one_in(4) => {
                format!("[{}; {length}]", self.expression(element, inferred, depth))
            }
            Ty::Array(element, length) => {
                let typed = self.below(*length);
                let each = (0..*length)
                    .map(|at| self.expression(element, inferred || at != typed, depth.min(1)));
                format!("[{}]", each.collect::<Vec<_>>().join(", "))
            }
            Ty::Pair(first, second) => {
                let [first, second] =
                    [first, second].map(|ty| self.expression(ty, inferred, depth));
                format!("({first}, {second})")
            }
            Ty::Option(inner) => match (self.below(6), &**inner) {
                (0, _) => format!("None::<{inner}>"),
                (1 | 2, Ty::Int(..)) => {
                    let name =
                        self.pick(&["checked_add", "checked_mul", "checked_div", "checked_sub"]);
                    let value = self.expression(inner, false, depth);
                    format!("{value}.{name}({})", self.expression(inner, true, depth))
                }
                (3, _) => {
                    let test = self.test(depth);
                    format!(
                        "(if {test} {{ Some({}) }} else {{ None }})",
                        self.expression(inner, inferred, depth)
                    )
                }
                _ => format!("Some({})", self.expression(inner, inferred, depth)),
            },
            Ty::Record => {
                // Fields are evaluated as they are written, not as they were declared.
                let mut fields = ty.fields();
                self.random.shuffle(&mut fields);
                let rest = self.place(ty, false, 0).filter(|_| self.one_in(2));
                fields.truncate(if rest.is_some() { 1 + self.below(2) } else { 3 });
                let each = fields
                    .iter()
                    .map(|(name, ty)| format!("{name}: {}, ", self.expression(ty, true, depth)));
                let fields: String = each.collect();
                format!(
                    "(Record {{ {fields}{} }})",
                    rest.map_or(String::new(), |(rest, _)| format!("..{rest}"))
                )
            }
            _ => format!("Mode::{}", self.pick(&["Low", "Middle", "High"])),
        }
    }

    /// An arm after the first, which may leave in place of giving a value.
    fn later_arm(&mut self, ty: &Ty, depth: u32) -> String {
        if self.one_in(6) { self.exit(depth) } else { self.expression(ty, true, depth) }
    }

    fn choice(&mut self, ty: &Ty, inferred: bool, depth: u32) -> String {
        let (test, first) =
            self.scoped(|this| (this.condition(depth), this.expression(ty, inferred, depth)));
        format!("(if {test} {{\n{first}\n}} else {{\n{}\n}})", self.later_arm(ty, depth))
    }

    /// What follows an `if` or a `while`. It may declare a variable.
    pub fn condition(&mut self, depth: u32) -> String {
        if !self.one_in(5) {
            return self.test(depth);
        }
        let (ty, name) = (self.scalar(), self.common_name());
        let option = self.expression(&Ty::Option(ty.clone().into()), false, depth);
        self.declare(Variable::constant(&name, &ty));
        let chained =
            if self.one_in(3) { format!(" && {}", self.test(depth)) } else { String::new() };
        format!("let Some({name}) = {option}{chained}")
    }

    fn matching(&mut self, ty: &Ty, inferred: bool, depth: u32) -> String {
        let (int, name) = (self.int(), self.common_name());
        // `$` stands for a variable of the type `int`.
        let (subject, patterns): (Ty, &[&str]) = match self.below(5) {
            0 => (Ty::Mode, &["Mode::High", "Mode::Low | Mode::Middle"]),
            1 => (
                Ty::Option(int.clone().into()),
                &["Some(0 | 1)", "Some($) if $ & 1 == 0", "None", "Some($)"],
            ),
            2 => (
                Ty::Pair(int.clone().into(), Ty::Bool.into()),
                &["($ @ 0..=9, true)", "(_, false)", "($, ..)"],
            ),
            3 => (
                Ty::Array(int.clone().into(), 2),
                &["[0, $] | [$, 1]", "[.., $] if $ > 5", "[$, _]"],
            ),
            _ => (int.clone(), &["0", "1 | 3..5", "$ @ 5..=100 if $ & 2 == 0", "..=50", "$"]),
        };
        let subject = self.expression(&subject, false, depth);
        let arms = patterns.iter().enumerate().map(|(at, pattern)| {
            self.scoped(|this| {
                if pattern.contains('$') {
                    this.declare(Variable::constant(&name, &int));
                }
                let depth = depth.min(1);
                let value = if at == 0 {
                    this.expression(ty, inferred, depth)
                } else {
                    this.later_arm(ty, depth)
                };
                format!("{} => {value},\n", pattern.replace('$', &name))
            })
        });
        format!("(match {subject} {{\n{}}})", arms.collect::<String>())
    }

    /// A labelled block or a loop, which breaks with its value.
    fn breakable(&mut self, ty: &Ty, depth: u32) -> String {
        let (label, is_loop) = (self.unique_name("'l"), self.one_in(2));
        self.scoped(|this| {
            this.enter(Target { label: label.clone(), is_loop, value: Some(ty.clone()) });
            // The first break fixes the type for the others.
            let (test, value) = this.scoped(|this| {
                this.scope.targets.pop();
                this.scope.directly_in_loop = false;
                (this.test(1), this.expression(ty, false, depth.min(1)))
            });
            if !is_loop {
                let rest = this.block(Some((ty, true)), depth);
                return format!(
                    "({label}: {{\nif {test} {{\nbreak {label} {value};\n}}\n{rest}\n}})"
                );
            }
            let (laps, body) = (this.unique_name("n"), this.block(None, depth));
            format!(
                "({{\nlet mut {laps} = 0;\n{label}: loop {{\n{laps} += 1;\n\
                 if {laps} > 3 || {test} {{\nbreak {value};\n}}\n{body}\n}}\n}})"
            )
        })
    }

    fn helper_call(&mut self, ty: &Ty, depth: u32) -> Option<String> {
        let helper = (!self.helpers.is_empty() && self.scope.traced)
            .then(|| self.pick(&self.helpers.clone()))?;
        let call = self.scoped(|this| {
            let borrowed = match this.place(&helper.borrowed, true, depth) {
                Some((place, holder)) => {
                    this.scope.variables[holder].hidden = true;
                    place
                }
                None => format!("{{ {} }}", this.expression(&helper.borrowed, false, depth)),
            };
            format!(
                "{}({}{borrowed}, {}, t)",
                helper.name,
                this.pick(&["&mut ", "&mut ", "&mut &mut "]),
                this.expression(&helper.passed, true, depth)
            )
        });
        match (&helper.result, ty) {
            _ if helper.result == *ty => Some(call),
            (Ty::Int(..) | Ty::Float(_), Ty::Int(..) | Ty::Float(_)) => {
                Some(format!("({call} as {ty})"))
            }
            _ => Some(format!("({{\n{call};\n{}\n}})", self.expression(ty, false, depth))),
        }
    }

    fn unwrapping(&mut self, ty: &Ty, depth: u32) -> String {
        let option = self.expression(&Ty::Option(ty.clone().into()), false, depth);
        match self.below(4) {
            0 | 1 if matches!(self.scope.result, Ty::Option(_)) => format!("{option}?"),
            2 if self.faults => format!("{option}.unwrap()"),
            _ => format!("{option}.unwrap_or({})", self.expression(ty, true, depth)),
        }
    }

    /// Reads a place, and then changes it before the value that was read is used.
    fn overtaken_read(&mut self, ty: &Ty, depth: u32) -> Option<String> {
        let (place, _) = self.place(ty, true, 0)?;
        let change = format!("{place} = {};", self.expression(ty, true, depth));
        Some(match (self.below(4), ty) {
            (0 | 1, Ty::Int(..) | Ty::Float(_)) => format!("({place} - {{\n{change}\n{place}\n}})"),
            (2, _) => format!("({place}, {{\n{change}\n}}).0"),
            (_, _) => {
                let which = self.expression(&U8, false, 0);
                format!("[{place}, {{\n{change}\n{place}\n}}][({which} & 1) as usize]")
            }
        })
    }
}
