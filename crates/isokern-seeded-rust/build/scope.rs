//! What generated code may name at a given point, so that it passes the borrow checker.

use crate::types::{Ty, USIZE, any_number};

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    /// Of what it holds, or refers to.
    pub ty: Ty,
    pub is_reference: bool,
    pub mutable: bool,
    /// It is borrowed, or otherwise not to be named. It still shadows older variables.
    pub hidden: bool,
}

impl Variable {
    pub fn owned(name: &str, ty: &Ty) -> Self {
        Self {
            name: name.into(),
            ty: ty.clone(),
            is_reference: false,
            mutable: true,
            hidden: false,
        }
    }

    pub fn constant(name: &str, ty: &Ty) -> Self {
        Self { mutable: false, ..Self::owned(name, ty) }
    }

    pub fn borrowed(name: &str, ty: &Ty, mutable: bool) -> Self {
        Self { is_reference: true, mutable, ..Self::owned(name, ty) }
    }
}

/// `fn name(p: &mut borrowed, a: passed, t: &mut u64) -> result`
#[derive(Clone)]
pub struct Helper {
    pub name: String,
    pub borrowed: Ty,
    pub passed: Ty,
    pub result: Ty,
}

/// A loop or a labelled block.
#[derive(Clone)]
pub struct Target {
    pub label: String,
    pub is_loop: bool,
    pub value: Option<Ty>,
}

#[derive(Clone)]
pub struct Scope {
    pub variables: Vec<Variable>,
    pub targets: Vec<Target>,
    /// Whether `break` and `continue` need no label to mean the innermost target.
    pub directly_in_loop: bool,
    /// Of the function or closure.
    pub result: Ty,
    /// Whether `t`, the trace of what was evaluated and in which order, may be named.
    pub traced: bool,
}

pub struct Writer {
    pub random: fastrand::Rng,
    /// Two integers and any number.
    pub favourites: [Ty; 3],
    /// Whether indices, divisors and assertions are left to chance.
    pub faults: bool,
    pub helpers: Vec<Helper>,
    pub scope: Scope,
    /// How many more statements the function may have.
    pub budget: u32,
    names: u32,
}

impl Writer {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let favourites = [false, false, true].map(|floats| any_number(&mut random, floats));
        let scope = Scope {
            variables: Vec::new(),
            targets: Vec::new(),
            directly_in_loop: false,
            result: Ty::Bool,
            traced: true,
        };
        let faults = random.u32(..3) == 0;
        Self { random, favourites, faults, helpers: Vec::new(), scope, budget: 0, names: 0 }
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.random.u32(..count as u32) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// One of a few, so that many declarations shadow another.
    pub fn common_name(&mut self) -> String {
        self.pick(&["a", "b", "c", "d", "e", "g", "h"]).into()
    }

    pub fn unique_name(&mut self, start: &str) -> String {
        self.names += 1;
        format!("{start}{}", self.names)
    }

    /// Undoes what `write` does to the scope.
    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = write(self);
        self.scope = outer;
        result
    }

    pub fn declare(&mut self, variable: Variable) {
        self.scope.variables.push(variable);
    }

    /// Hides the variables whose indices pass the test.
    pub fn hide(&mut self, test: impl Fn(usize) -> bool) {
        for (index, variable) in self.scope.variables.iter_mut().enumerate() {
            variable.hidden |= test(index);
        }
    }

    /// The indices of the variables that can be named and pass the test.
    pub fn visible(&self, test: impl Fn(&Variable) -> bool) -> Vec<usize> {
        let all = &self.scope.variables;
        let shadowed =
            |index: usize| all[index + 1..].iter().any(|later| later.name == all[index].name);
        (0..all.len())
            .filter(|&index| !all[index].hidden && !shadowed(index) && test(&all[index]))
            .collect()
    }

    /// A variable, field or element of this type, and the index of the variable that holds it.
    pub fn place(&mut self, ty: &Ty, mutable: bool, depth: u32) -> Option<(String, usize)> {
        let holders =
            self.visible(|variable| variable.ty.holds(ty) && (variable.mutable || !mutable));
        let index = (!holders.is_empty()).then(|| self.pick(&holders))?;
        let Variable { name, ty: mut holder, is_reference, .. } =
            self.scope.variables[index].clone();
        let explicit = is_reference && (holder == *ty || self.one_in(2));
        let mut text = if explicit { format!("(*{name})") } else { name };
        while holder != *ty {
            let mut fields = holder.fields();
            fields.retain(|(_, field)| field.holds(ty));
            (text, holder) = match holder {
                Ty::Array(element, length) => (
                    format!("{}[{}]", crate::on_one_line(&text), self.index(length, depth)),
                    *element,
                ),
                _ => {
                    let (field, ty) = self.pick(&fields);
                    (format!("{text}.{field}"), ty)
                }
            };
        }
        Some((text, index))
    }

    pub fn index(&mut self, length: usize, depth: u32) -> String {
        if depth == 0 || self.one_in(3) {
            return self.below(length).to_string();
        }
        let modulus = length + usize::from(self.faults && self.one_in(6));
        format!("{} % {modulus}", self.expression(&USIZE, false, depth - 1))
    }

    /// A mutable place of whichever type, preferably a scalar's if `scalar`.
    pub fn any_place(&mut self, scalar: bool, depth: u32) -> Option<(String, usize, Ty)> {
        let holders = self.visible(|variable| variable.mutable);
        let holder = (!holders.is_empty()).then(|| self.pick(&holders))?;
        let mut ty = self.scope.variables[holder].ty.clone();
        while scalar || self.one_in(2) {
            ty = match (&ty, ty.fields()) {
                (Ty::Array(element, _), _) => (**element).clone(),
                (_, fields) if !fields.is_empty() => self.pick(&fields).1,
                _ => break,
            };
        }
        let (text, index) = self.place(&ty, true, depth)?;
        Some((text, index, ty))
    }
}
