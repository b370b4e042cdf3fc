//! `#[derive(Element)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Fields, Type, parse_quote};

use super::implement;
use super::value::{Repr, record};
use crate::syntax::{bare_type, private, private_at, unsupported};

pub fn element(input: &DeriveInput) -> syn::Result<TokenStream> {
    let (private, name) = (private(), &input.ident);
    let Data::Struct(data) = &input.data else {
        let message = "only a struct can be an `Element`, since any bits must be a valid one";
        return Err(unsupported(name, message));
    };
    let repr = Repr::of(input)?;
    if !repr.is_c {
        return Err(unsupported(name, "an `Element` needs a fixed layout: add `#[repr(C)]`"));
    }
    let no_padding = check_no_padding(input, &data.fields, &repr)?;

    let mut generics = input.generics.clone();
    for field in &data.fields {
        let (ty, private) = (&field.ty, private_at(field.ty.span()));
        let bound = syn::parse2(quote_spanned!(ty.span()=> #ty: #private::Element))?;
        generics.make_where_clause().predicates.push(bound);
    }
    generics
        .make_where_clause()
        .predicates
        .push(parse_quote!(Self: ::core::marker::Copy + 'static));
    let marker = |name| implement(input, &generics, quote!(#private::#name), quote!());
    let [zeroable, pod, plain, element] =
        [quote!(Zeroable), quote!(Pod), quote!(Plain), quote!(Element)].map(marker);
    let value = record(input, &data.fields)?;
    // The unsafe impls hold because the layout is C's, has no padding, and holds only elements.
    Ok(quote!(#value #no_padding unsafe #zeroable unsafe #pod unsafe #plain #element))
}

fn check_no_padding(input: &DeriveInput, fields: &Fields, repr: &Repr) -> syn::Result<TokenStream> {
    let (name, types) = (&input.ident, fields.iter().map(|field| &field.ty));
    if input.generics.params.is_empty() {
        let message = format!("`{name}` has padding: reorder its fields, or add some that fill it");
        let span = proc_macro2::Span::call_site().located_at(name.span());
        return Ok(quote_spanned! {span=>
            #[allow(clippy::identity_op)]
            const _: () = ::core::assert!(
                ::core::mem::size_of::<#name>() == 0 #(+ ::core::mem::size_of::<#types>())*,
                #message
            );
        });
    }
    // Sizes cannot be checked for every instance, but fields of one type never need padding.
    let items: Vec<_> = types.map(|ty| innermost(ty).to_token_stream().to_string()).collect();
    if repr.align.is_some() || items.windows(2).any(|pair| pair[0] != pair[1]) {
        let message = "a generic `Element` could have padding, unless it has no `align` and \
                       all its fields are of one type or arrays of it";
        return Err(unsupported(&input.generics, message));
    }
    Ok(quote!())
}

fn innermost(ty: &Type) -> &Type {
    match bare_type(ty) {
        Type::Array(array) => innermost(&array.elem),
        ty => ty,
    }
}
