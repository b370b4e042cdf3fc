//! `#[derive(Value)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Fields, LitInt, Visibility, parse_quote};

use super::{bounded, implement};
use crate::syntax::{is_pointer, is_slice_reference, member_name, mentions, private, unsupported};

pub fn value(input: &DeriveInput) -> syn::Result<TokenStream> {
    match &input.data {
        Data::Struct(data) => {
            let (value, private) = (record(input, &data.fields)?, private());
            let mut generics = bounded(&input.generics, &data.fields, &quote!(#private::Plain));
            let conditions = &mut generics.make_where_clause().predicates;
            conditions.push(parse_quote!(for<'__any> Self: ::core::marker::Copy + 'static));
            let plain = implement(input, &generics, quote!(#private::Plain), quote!());
            Ok(quote!(#value unsafe #plain))
        }
        Data::Enum(data) => enumeration(input, data),
        Data::Union(data) => Err(unsupported(data.union_token, "kernel code cannot use unions")),
    }
}

/// The `repr` attributes that matter to a layout.
#[derive(Default)]
pub struct Repr {
    pub is_c: bool,
    pub align: Option<u64>,
}

impl Repr {
    pub fn of(input: &DeriveInput) -> syn::Result<Self> {
        let mut repr = Self::default();
        for attribute in input.attrs.iter().filter(|found| found.path().is_ident("repr")) {
            attribute.parse_nested_meta(|option| {
                if option.path.is_ident("align") {
                    let bytes;
                    syn::parenthesized!(bytes in option.input);
                    repr.align = repr.align.max(Some(bytes.parse::<LitInt>()?.base10_parse()?));
                } else if option.path.is_ident("packed") {
                    return Err(option.error("devices need aligned fields: remove `packed`"));
                }
                repr.is_c |= option.path.is_ident("C") || option.path.is_ident("transparent");
                Ok(())
            })?;
        }
        Ok(repr)
    }
}

/// `Struct`, which lets kernel code build it, and `Value`.
pub fn record(input: &DeriveInput, fields: &Fields) -> syn::Result<TokenStream> {
    let (private, name) = (private(), input.ident.unraw().to_string());
    let Repr { is_c, align } = Repr::of(input)?;
    let align = align.unwrap_or(1);
    let members: Vec<_> = fields.members().collect();
    let described = fields.iter().zip(&members).map(|(field, member)| {
        let (name, is_slice) = (member_name(member), is_slice_reference(&field.ty));
        let is_pointer = is_pointer(&field.ty);
        let visible_in = visible_in(&field.vis);
        quote! {
            #private::Field {
                name: #name,
                is_slice: #is_slice,
                is_pointer: #is_pointer,
                visible_in: #visible_in,
            }
        }
    });
    let shape = quote! {
        const SHAPE: &'static #private::Shape = &#private::Shape {
            name: #name,
            align: #align,
            is_c: #is_c,
            fields: &[#(#described),*],
        };
    };
    let shape = implement(input, &input.generics, quote!(#private::Struct), shape);

    // Only generic fields get a bound, so that any other mistake is reported at its field.
    let mut generics = input.generics.clone();
    for field in fields {
        let ty = &field.ty;
        let uses =
            |found: &syn::TypeParam| mentions(ty.to_token_stream(), &found.ident.to_string());
        if input.generics.type_params().any(uses) {
            generics.make_where_clause().predicates.push(parse_quote!(#ty: #private::Value));
        }
    }
    let types = fields.iter().map(|field| {
        let ty = &field.ty;
        quote_spanned!(ty.span()=> <#ty as #private::Value>::__ty())
    });
    let flattened = fields.iter().zip(&members).map(|(field, member)| {
        let ty = &field.ty;
        quote_spanned!(ty.span()=> <#ty as #private::Value>::__flatten(&self.#member, _leaves);)
    });
    let items = quote! {
        fn __ty() -> #private::Ty {
            #private::Ty::structure(<Self as #private::Struct>::SHAPE, ::std::vec![#(#types),*])
        }

        fn __flatten(&self, _leaves: &mut #private::Leaves) {
            #(#flattened)*
        }
    };
    let value = implement(input, &generics, quote!(#private::Value), items);
    Ok(quote!(#shape #value))
}

/// See `Field::visible_in`.
fn visible_in(visibility: &Visibility) -> TokenStream {
    let levels = match visibility {
        Visibility::Public(_) => return quote!(::core::option::Option::None),
        Visibility::Inherited => 0,
        Visibility::Restricted(to) => {
            let names: Vec<_> = to.path.segments.iter().map(|segment| &segment.ident).collect();
            match names[..] {
                [only] if only == "self" => 0,
                _ if names.iter().all(|&name| name == "super") => names.len(),
                // The whole crate, which for `pub(in path)` is more than enough.
                _ => u16::MAX.into(),
            }
        }
    };
    quote!(::core::option::Option::Some((::core::module_path!(), #levels)))
}

fn enumeration(input: &DeriveInput, data: &DataEnum) -> syn::Result<TokenStream> {
    if let Some(variant) = data.variants.iter().find(|found| !matches!(found.fields, Fields::Unit))
    {
        let message =
            "an enum in kernel code cannot have fields: use a struct with a tag, or `Option`";
        return Err(unsupported(&variant.fields, message));
    }
    let (private, name) = (private(), input.ident.unraw().to_string());
    let variants: Vec<_> = data.variants.iter().map(|variant| &variant.ident).collect();
    let all = quote!(#private::probe::Variants(&[#(Self::#variants),*]));
    let names = variants.iter().map(|variant| variant.unraw().to_string());
    let items = quote! {
        fn __ty() -> #private::Ty {
            use #private::probe::{HasEquality as _, HasOrder as _};
            use #private::probe::{LacksEquality as _, LacksOrder as _};
            #private::Ty::enumeration(
                #name,
                &[#((#names, Self::#variants as i64)),*],
                (&#all).is_by_variant(),
                (&#all).is_by_number(&[#(Self::#variants as i64),*]),
            )
        }

        fn __flatten(&self, leaves: &mut #private::Leaves) {
            leaves.bits(match *self { #(Self::#variants => Self::#variants as u64,)* });
        }
    };
    let value = implement(input, &input.generics, quote!(#private::Value), items);
    let mut generics = input.generics.clone();
    let conditions = &mut generics.make_where_clause().predicates;
    conditions.push(parse_quote!(for<'__any> Self: ::core::marker::Copy));
    let plain = implement(input, &generics, quote!(#private::Plain), quote!());
    Ok(quote!(#value unsafe #plain))
}
