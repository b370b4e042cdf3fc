//! Refuses a method without `#[func]` that hides a `#[func]` trait's method of the same name.
//!
//! The host would call the first, and a kernel, which sees only siblings, the second. A call cannot
//! tell which method rustc chose, so the trait's impl asks instead. It asks from a module in which
//! no trait is in scope but one of constants, so whatever else a name finds there is inherent.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{ImplItem, ItemImpl, Lifetime, Type, Visibility, parse_quote};

use crate::syntax::{bare_type, conditions, is_primitive_type, private};
use crate::twin::quiet;

fn marker_name(method: &Ident) -> Ident {
    format_ident!("__has_kernel_version_{}", method)
}

/// The constant that says that an inherent method has `#[func]`.
pub fn marker(method: &Ident, visibility: &Visibility, attributes: &[syn::Attribute]) -> ImplItem {
    let (name, conditions, quiet) = (marker_name(method), conditions(attributes), quiet());
    parse_quote!(#conditions #[doc(hidden)] #quiet #visibility const #name: bool = true;)
}

/// The check of a trait's impl. A generic one gets none, since the module could not name its type.
pub fn check(block: &ItemImpl) -> TokenStream {
    let mut owner = bare_type(&block.self_ty);
    while let Type::Reference(reference) = owner {
        owner = bare_type(&reference.elem);
    }
    let is_generic = block.generics.lifetimes().count() < block.generics.params.len();
    if is_generic || !matches!(owner, Type::Path(_)) || is_primitive_type(owner) {
        return quote!();
    }
    let mut owner = owner.clone();
    Static.visit_type_mut(&mut owner);

    let (private, quiet) = (private(), quiet());
    let methods = block.items.iter().filter_map(|item| {
        let ImplItem::Fn(function) = item else { return None };
        let (name, conditions) = (&function.sig.ident, conditions(&function.attrs));
        let marker = marker_name(name);
        let constants = quote! {
            #conditions const #name: shadow::Absent = shadow::Absent;
            #conditions const #marker: bool = false;
        };
        let check = quote_spanned! {name.span()=>
            #conditions
            shadow::absent(
                <shadow::Unless<{ <Owner>::#marker || <shadow::Of<Owner>>::IS_STD }, Owner>>::#name
            );
        };
        Some((constants, check))
    });
    let (constants, checks): (Vec<_>, Vec<_>) = methods.unzip();
    let conditions = conditions(&block.attrs);
    quote! {
        #conditions #quiet
        const _: () = {
            #[no_implicit_prelude]
            mod __shadows {
                use #private::shadow::{self, NotStd as _};

                pub(super) struct Outside;
                type Owner = <Outside as Names>::Owner;

                pub(super) trait Names {
                    type Owner;
                }

                trait Fallback { #(#constants)* }
                impl<T> Fallback for T {}

                fn check() { #(#checks)* }
            }

            impl __shadows::Names for __shadows::Outside {
                type Owner = #owner;
            }
        };
    }
}

struct Static;

impl VisitMut for Static {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = parse_quote!('static);
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime = Some(parse_quote!('static));
        self.visit_type_mut(&mut reference.elem);
    }
}
