//! The coercions that rustc applies without a trace in the syntax.

use super::{Flow, Kind, Lowering, Place, Ty, Val};
use crate::twin::Declared;

impl Lowering {
    /// Removes the references that rustc did, as from `&&T` to `&T`.
    pub(super) fn conform(&mut self, mut place: Place, to: Declared) -> Flow<Place> {
        let ty = self.place_type(&place);
        // The lowering follows types beside rustc, and where they part it must not go on.
        let is_shallow = ty.reference_depth() < to.depth && !matches!(place, Place::Elements(_));
        if is_shallow || to.depth == 0 && matches!(ty, Ty::Ref(_)) {
            return self.error(format!(
                "a `{ty}` stands for a `{}{}` here, through a coercion that kernel code cannot \
                 see: write it out, as in `&x[..]` or `&**x`",
                "&".repeat(to.depth),
                to.target
            ));
        }
        self.check_target(&ty, to)?;
        // A handle of shared memory and a slice's iterator are references only to the lowering.
        let is_handle = matches!(target(&ty), Ty::Slice { .. }) && !to.is_slice_or_array();
        for _ in to.depth + usize::from(is_handle)..ty.reference_depth() {
            place = self.deref(place)?;
        }
        Ok(place)
    }

    /// Refuses a struct that rustc turned into something else through its `Deref`.
    pub(super) fn check_target(&self, ty: &Ty, to: Declared) -> Flow<()> {
        match target(ty).kind() {
            Some(Kind::Struct(shape)) if shape.is_derived() && !to.mentions(shape.name) => {
                self.error(format!("kernel code cannot use the `Deref` of a `{}`", shape.name))
            }
            _ => Ok(()),
        }
    }

    /// Applies the coercions that rustc must have, for the value to have this type.
    pub(super) fn coerce(&mut self, value: Val, to: &Ty) -> Flow<Val> {
        if value.ty.agrees_with(to) {
            return Ok(Val { ty: to.clone(), ..value });
        }
        if matches!(&value.ty, Ty::Ref(target) if target.is_reference()) && to.is_reference() {
            let inner = self.deref(Place::Value(value))?;
            let inner = self.read(&inner)?;
            return self.coerce(inner, to);
        }
        let count = to.part_count();
        if count > 0 && count == value.ty.part_count() && value.ty.kind() == to.kind() {
            let mut parts = Vec::new();
            for (part, (ty, _)) in
                self.parts(value)?.into_iter().zip((0..).map_while(|i| to.part(i)))
            {
                parts.push(self.coerce(part, ty)?);
            }
            return self.assemble(to.clone(), parts);
        }
        self.error(format!(
            "a `{}` meets a `{to}` here, through a coercion that kernel code cannot see: \
             write it out, as in `&x[..]` or `&**x`",
            value.ty
        ))
    }
}

fn target(ty: &Ty) -> &Ty {
    if let Ty::Ref(inner) = ty { target(inner) } else { ty }
}
