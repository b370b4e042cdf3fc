//! The signatures and types that no device has and that syntax alone gives away.

use quote::ToTokens;
use syn::visit_mut::VisitMut;
use syn::{FnArg, PathSegment, ReturnType, Signature, Type};

use crate::syntax::{bare_type, mentions, unsupported};

pub const NO_ALLOCATION: &str =
    "kernel code cannot allocate: use a fixed array, shared memory or a buffer";

pub fn allocates(segment: &PathSegment) -> bool {
    ["Box", "Vec", "String", "Rc", "Arc", "HashMap", "BTreeMap", "VecDeque"]
        .iter()
        .any(|name| segment.ident == name)
}

pub fn check_signature(signature: &Signature) -> syn::Result<()> {
    if let Some(token) = signature.asyncness {
        return Err(unsupported(token, "kernel code cannot be `async`"));
    }
    for input in &signature.inputs {
        if let FnArg::Typed(typed) = input {
            check_type(&typed.ty)?;
        }
    }
    let ReturnType::Type(_, result) = &signature.output else { return Ok(()) };
    if mentions(result.to_token_stream(), "impl") || matches!(**result, Type::Never(_)) {
        return Err(unsupported(result, "kernel code must return a type that can be named"));
    }
    check_type(result)
}

pub fn check_type(ty: &Type) -> syn::Result<()> {
    struct Check(Option<syn::Error>);
    impl VisitMut for Check {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            let message = match &*ty {
                Type::TraitObject(_) => {
                    "kernel code cannot use `dyn`: take a generic parameter or `impl Trait` instead"
                }
                Type::BareFn(_) => {
                    "kernel code cannot use function pointers: take `impl Fn` and pass a closure"
                }
                Type::Ptr(to) if matches!(bare_type(&to.elem), Type::Slice(_)) => {
                    "kernel code has no pointers to whole slices: use `as_ptr()` and a length"
                }
                Type::Path(path) if path.path.segments.iter().any(allocates) => NO_ALLOCATION,
                _ => return syn::visit_mut::visit_type_mut(self, ty),
            };
            self.0.get_or_insert(unsupported(ty, message));
        }
    }
    let mut check = Check(None);
    check.visit_type_mut(&mut ty.clone());
    check.0.map_or(Ok(()), Err)
}
