//! Repeats the methods of `Expr` on `Array`, whose one `Deref` leads to its buffer.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{FnArg, GenericParam, ImplItem, ItemImpl, PathArguments, Type, Visibility, parse_quote};

use crate::syntax::unsupported;

pub fn expand(item: TokenStream) -> syn::Result<TokenStream> {
    let original: ItemImpl = syn::parse2(item)?;
    let last = match &*original.self_ty {
        Type::Path(ty) => ty.path.segments.last().map(|last| &last.arguments),
        _ => None,
    };
    let Some(PathArguments::AngleBracketed(element)) = last else {
        return Err(unsupported(&original.self_ty, "expected `Expr<..>`"));
    };
    let (element, mut copy) = (&element.args, original.clone());
    copy.self_ty = parse_quote!(crate::Array<#element>);
    let conditions = &mut copy.generics.make_where_clause().predicates;
    conditions.push(parse_quote!(#element: isokern_lang::Storable));
    copy.items.retain_mut(|item| {
        let ImplItem::Fn(method) = item else { return false };
        let (name, inputs) = (&method.sig.ident, &method.sig.inputs);
        let types = method.sig.generics.params.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(it) => Some(&it.ident),
            GenericParam::Const(it) => Some(&it.ident),
            GenericParam::Lifetime(_) => None,
        });
        let arguments = inputs.iter().filter_map(|input| match input {
            FnArg::Typed(typed) => Some(&typed.pat),
            FnArg::Receiver(_) => None,
        });
        let Some(syn::Receiver { self_token, .. }) = method.sig.receiver() else { return false };
        method.block = parse_quote!({ #self_token.view().#name::<#(#types),*>(#(#arguments),*) });
        matches!(method.vis, Visibility::Public(_))
    });
    Ok(quote!(#original #[allow(clippy::multiple_bound_locations)] #copy))
}
