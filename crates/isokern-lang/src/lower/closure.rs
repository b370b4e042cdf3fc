//! Closures: what they capture, and their calls, which are always inlined.

use super::ty::ClosureTy;
use super::{Flow, Frame, Kind, Lowering, Place, Ty, Val};
use crate::twin::tree::{Capture, Closure, Expr};

impl Lowering {
    /// A closure is a record of its captures: each a copy of a variable, or a pointer to it.
    pub(super) fn closure(&mut self, tree: &'static Closure) -> Flow<Val> {
        let (mut fields, mut by_pointer) = (Vec::new(), Vec::new());
        for capture in tree.captures {
            let Some(place) = self.frame.variables[capture.id].clone() else {
                return self.malformed();
            };
            let pointer = match &place {
                Place::Memory(ty, _) => !tree.moves && !self.needs_copy(capture, ty)?,
                _ => false,
            };
            fields.push(if pointer { self.borrow(&place, true)? } else { self.read(&place)? });
            by_pointer.push(pointer);
            self.frame.borrowers.extend(pointer.then_some((capture.id, std::ptr::from_ref(tree))));
        }
        self.closure_uses.push((tree, true));
        self.outdated.retain(|&closure| !std::ptr::eq(closure, tree));
        let instance = self.frame.instance.clone();
        self.record(Kind::Closure(ClosureTy { instance, tree, by_pointer }), fields)
    }

    /// Rust may move a variable into a closure or borrow only what it refers to, and then lets it
    /// be assigned while the closure lives. A copy is right for all that the closure leaves alone.
    fn needs_copy(&mut self, capture: &Capture, ty: &Ty) -> Flow<bool> {
        let is_mutable = self.frame.instance.code.variables[capture.id].mutable;
        let mut changes = capture.whole || capture.part && !ty.is_reference();
        for &(probe, on_part) in capture.methods {
            let receiver = self.describe(self.callee(probe)?).receiver;
            let reaches =
                if on_part { !ty.is_reference() } else { receiver.depth > ty.reference_depth() };
            changes |= receiver.mutable && reaches;
        }
        // An array would be dear to copy, and indexing borrows the whole of it.
        Ok(is_mutable && !changes && !matches!(ty, Ty::Array(..)))
    }

    /// Rust allows this assignment before a closure's call only if the closure took the old value,
    /// or what that refers to. One that points to the variable would see the new value instead.
    /// A `&mut` borrow counts too, since `mem::swap` may assign through it.
    pub(super) fn note_assignment(&mut self, place: &Expr, ty: &Ty) {
        let is_whole = matches!(place, Expr::Local(_));
        if ty.holds(Ty::is_reference) || is_whole && ty.holds(|ty| ty.derived_name().is_some()) {
            let borrowers = self.frame.borrowers.iter().filter(|(id, _)| place.root() == Some(*id));
            self.outdated.extend(borrowers.map(|&(_, closure)| closure));
        }
    }

    /// At the end of a loop's body, whose calls the next iteration makes again.
    pub(super) fn check_repeated_calls(&self, earlier: usize) -> Flow<()> {
        let uses = &self.closure_uses[earlier..];
        let is_stale =
            |&closure| uses.contains(&(closure, false)) && !uses.contains(&(closure, true));
        if self.outdated.iter().any(is_stale) {
            return self.outdated_closure("a closure in this loop");
        }
        Ok(())
    }

    fn outdated_closure<T>(&self, which: &str) -> Flow<T> {
        self.error(format!(
            "a variable that {which} uses was assigned after the closure was made: in kernel code, \
             give the new value a variable of its own"
        ))
    }

    pub(super) fn call_closure(&mut self, closure: &Expr, arguments: &[Expr]) -> Flow<Val> {
        let closure = self.place(closure, false)?;
        let arguments = self.values(arguments)?;
        self.invoke(closure, arguments)
    }

    /// Calls a closure. If it is a plain value, what the call does to its own state is lost.
    pub(crate) fn invoke(&mut self, closure: Place, arguments: Vec<Val>) -> Flow<Val> {
        let closure = self.peel(closure)?;
        let ty = self.place_type(&closure);
        let Some(Kind::Closure(ClosureTy { instance, tree, by_pointer })) = ty.kind() else {
            return self.error(format!("kernel code cannot call a `{ty}`"));
        };
        if self.outdated.iter().any(|&closure| std::ptr::eq(closure, *tree)) {
            return self.outdated_closure("this closure");
        }
        self.closure_uses.push((*tree, false));
        let closure = self.stateful(closure)?;
        let mut frame = Frame::new(instance.clone(), &tree.lambda);
        frame.tracks_caller = instance.code.track_caller;
        for (index, (&Capture { id, .. }, &is_pointer)) in
            tree.captures.iter().zip(by_pointer).enumerate()
        {
            let field = self.part(&closure, index as u64)?;
            frame.variables[id] = Some(match if is_pointer { self.deref(field)? } else { field } {
                Place::Elements(Val { ty: Ty::Slice { element, array: Some(n), .. }, parts }) => {
                    Place::Memory(Ty::Array(element, n), parts[0])
                }
                place => place,
            });
        }
        self.inline(frame, &tree.lambda, arguments)
    }

    /// Puts a closure in memory if calls can change the variables that it took.
    pub(crate) fn stateful(&mut self, closure: Place) -> Flow<Place> {
        if let Place::Value(value) = &closure
            && let Some(Kind::Closure(ClosureTy { instance, tree, .. })) = value.ty.kind()
            && tree.moves
            && tree.captures.iter().any(|capture| instance.code.variables[capture.id].mutable)
        {
            return Ok(Place::Memory(value.ty.clone(), self.spill(value, true)?));
        }
        Ok(closure)
    }
}
