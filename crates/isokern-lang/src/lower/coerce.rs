//! The coercions that rustc applies without a trace in the syntax.

use super::{Flow, Lowering, Place, Ty, Val};
use crate::twin::Declared;
use crate::twin::probe::Answer;
use crate::twin::tree::Probe;

impl Lowering {
    /// Removes the references that rustc did, as from `&&T` to `&T`.
    pub(crate) fn conform(&mut self, mut place: Place, to: Declared) -> Flow<Place> {
        if to.is_pointer() {
            place = self.conform_to_pointer(place, to)?;
        }
        let ty = self.place_type(&place);
        // The lowering follows types beside rustc, and where they part it must not go on.
        if ty.reference_depth() < to.depth && !matches!(place, Place::Elements(_)) {
            return self.error(format!(
                "a `{ty}` stands for a `{}{}` here, through a coercion that kernel code cannot \
                 see: write it out, as in `&x[..]` or `&**x`",
                "&".repeat(to.depth),
                to.target
            ));
        }
        self.check_target(&ty, to)?;
        for _ in lowered_depth(&ty, to)..ty.reference_depth() {
            place = self.deref(place)?;
        }
        Ok(place)
    }

    pub(super) fn declared(&self, probe: Probe) -> Flow<Declared> {
        self.answer(probe, |answer| match *answer {
            Answer::Declared(declared) | Answer::Dereferenced(declared, _) => Some(declared),
            _ => None,
        })
    }

    /// Refuses a value that rustc turned into something else through its `Deref`.
    pub(super) fn check_target(&self, ty: &Ty, to: Declared) -> Flow<()> {
        match ty.referent().derived_name() {
            Some(name) if !to.mentions(name) => {
                self.error(format!("kernel code cannot use the `Deref` of a `{name}`"))
            }
            _ => Ok(()),
        }
    }

    /// Applies the coercions that rustc must have, for the value to have this type.
    pub(super) fn coerce(&mut self, value: Val, to: &Ty) -> Flow<Val> {
        if value.ty.agrees_with(to) {
            return Ok(Val { ty: to.clone(), ..value });
        }
        if to.is_pointer() && value.ty.is_reference() {
            return self.as_pointer(value);
        }
        if matches!(&value.ty, Ty::Ref(target) if target.is_reference()) && to.is_reference() {
            let inner = self.deref(Place::Value(value))?;
            let inner = self.read(&inner)?;
            return self.coerce(inner, to);
        }
        let count = to.part_count();
        if count > 0 && count == value.ty.part_count() && value.ty.kind() == to.kind() {
            let mut parts = Vec::new();
            for (part, (ty, _)) in self.parts(value)?.into_iter().zip(to.parts()) {
                parts.push(self.coerce(part, ty)?);
            }
            return self.assemble(to.clone(), parts);
        }
        self.error(format!(
            "a `{}` meets a `{to}` here, through a coercion that kernel code cannot see: \
             write it out, as in `&x[..]`, `&**x` or `x as *const _`",
            value.ty
        ))
    }
}

/// A handle of shared memory and a slice's iterator are references only to the lowering.
pub(super) fn lowered_depth(ty: &Ty, to: Declared) -> usize {
    to.depth + usize::from(matches!(ty.referent(), Ty::Slice { .. }) && !to.is_slice_or_array())
}
