//! `#[derive(Storable)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Index, parse_quote};

use super::{bounded, implement};
use crate::syntax::{private, unsupported};

pub fn storable(input: &DeriveInput) -> syn::Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        return Err(unsupported(&input.ident, "`Storable` goes on a struct"));
    };
    let private = private();
    let mut generics = bounded(&input.generics, &data.fields, &quote!(#private::Storable));
    generics.make_where_clause().predicates.push(parse_quote!(for<'__any> Self: #private::Plain));
    let members: Vec<_> = data.fields.members().collect();
    let places = (0..members.len()).map(Index::from);
    let types = data.fields.iter().map(|field| &field.ty);
    let types: Vec<_> = types.map(|ty| quote!(<#ty as #private::Storable>)).collect();
    let items = quote! {
        fn __form() -> #private::Form {
            let parts = ::std::vec![#(#types::__form()),*];
            #private::Form::Parts(#private::Described::of::<Self>(), parts)
        }

        fn __split(__values: &[Self], __columns: &mut impl #private::ColumnWriter) {
            #(
                let __part = __values.iter().map(|__value| __value.#members);
                let __part = #private::Host::collect(__columns, __values.len(), __part);
                #types::__split(&__part, __columns);
            )*
        }

        fn __join(__len: usize, __columns: &mut impl #private::ColumnReader) -> ::std::vec::Vec<Self> {
            let __parts = (#(#types::__join(__len, __columns),)*);
            let __value = |__at: usize| {
                ::core::option::Option::Some(Self { #(#members: *__parts.#places.get(__at)?,)* })
            };
            #private::Host::collect(__columns, __len, (0..__len).map_while(__value))
        }
    };
    let implementation = implement(input, &generics, quote!(#private::Storable), items);
    // It holds because the columns are those of the fields, in order.
    Ok(quote!(unsafe #implementation))
}
