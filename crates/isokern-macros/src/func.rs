//! `#[func]` on a function, an `impl` block or a trait.
//!
//! Inside isokern it has two more forms, which give methods of `std` their siblings. `#[func(std)]`
//! on a trait and its impls keeps the siblings alone. `#[func(extend)]` on an impl does the same
//! and declares the trait.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{
    GenericParam, ImplItem, Item, ItemFn, ItemImpl, ItemTrait, TraitItem, Type, Visibility,
    parse_quote,
};

use crate::operator::{
    add_overload_bounds, derived_equality, is_overload, overload, require_overloads,
};
use crate::shadow;
use crate::syntax::{bare_type, is_internal, mentions, unsupported};
use crate::twin::Twin;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    Std,
    Extend,
}

pub fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let form = match &*options.to_string() {
        "" => Form::Plain,
        "std" if is_internal() => Form::Std,
        "extend" if is_internal() => Form::Extend,
        _ => return Err(unsupported(options, "`#[func]` takes no options")),
    };
    match syn::parse2(item)? {
        Item::Fn(function) => expand_function(function),
        Item::Impl(block) => expand_impl(block, form),
        Item::Trait(declaration) => expand_trait(declaration, form),
        Item::Struct(record) => derived_equality(&record).map(|twin| quote!(#record #twin)),
        Item::Verbatim(item) => Err(unsupported(item, "put `#[func]` on the whole trait")),
        item => Err(unsupported(item, "`#[func]` goes on a function, an `impl` block or a trait")),
    }
}

fn expand_function(mut function: ItemFn) -> syn::Result<TokenStream> {
    let mut twin = Twin::new(&mut function.attrs, &function.sig, Some(&mut function.block))?;
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let is_method =
        function.sig.receiver().is_some() || mentions(function.sig.to_token_stream(), "Self");
    if is_method {
        let sibling = twin.sibling(visibility)?;
        let marker = shadow::marker(name, visibility, &function.attrs);
        return Ok(quote!(#[allow(dead_code)] #function #sibling #marker));
    }
    twin.is_free = true;
    let sibling = twin.sibling(&quote!(pub))?;
    Ok(quote! {
        #[allow(dead_code)]
        #function
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code, missing_debug_implementations)]
        #visibility struct #name {}
        impl #name { #sibling }
    })
}

fn expand_impl(mut block: ItemImpl, form: Form) -> syn::Result<TokenStream> {
    if form == Form::Plain && is_overload(&block) {
        let overload = overload(&mut block)?;
        return Ok(quote!(#block #overload));
    }
    let trait_name = block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last());
    match trait_name.map(|last| last.ident.to_string()).as_deref() {
        // The host works out a default.
        Some("Default") => return Ok(block.into_token_stream()),
        Some("Clone") => return check_clone(&block).map(|()| block.into_token_stream()),
        Some(name @ ("Deref" | "DerefMut" | "Drop" | "Iterator" | "IntoIterator" | "Ord")) => {
            let message = format!("kernel code cannot implement `{name}`");
            return Err(unsupported(trait_name, &message));
        }
        _ => {}
    }

    let (mut siblings, mut declarations) = (Vec::new(), Vec::new());
    for item in &mut block.items {
        let ImplItem::Fn(function) = item else { continue };
        let mut twin = Twin::new(&mut function.attrs, &function.sig, Some(&mut function.block))?;
        twin.within(&block.self_ty);
        twin.track_caller |= form != Form::Plain;
        function.attrs.push(parse_quote!(#[allow(dead_code)]));
        siblings.push(ImplItem::Verbatim(twin.sibling(&function.vis)?));
        declarations.push(twin.declaration());
        if block.trait_.is_none() {
            siblings.push(shadow::marker(&function.sig.ident, &function.vis, &function.attrs));
        }
    }
    if form != Form::Plain {
        block.items.retain(|item| !matches!(item, ImplItem::Fn(_)));
    }
    if block.trait_.is_none() {
        let mut generics = block.generics.clone();
        require_overloads(&mut generics);
        let twins = ItemImpl { items: siblings, generics, ..block.clone() };
        return Ok(quote!(#block #twins));
    }
    require_overloads(&mut block.generics);
    block.items.extend(siblings);
    match form {
        Form::Plain => {
            block.items.push(parse_quote!(
                const __IMPL_NEEDS_FUNC_ATTRIBUTE: () = ();
            ));
            let check = shadow::check(&block);
            Ok(quote!(#block #check))
        }
        Form::Std => Ok(block.into_token_stream()),
        Form::Extend => Ok(with_its_trait(&block, &declarations)),
    }
}

/// A kernel clones only `Copy` types, and does so by copying.
fn check_clone(block: &ItemImpl) -> syn::Result<()> {
    let copy: syn::Block = parse_quote!({ *self });
    block.items.iter().try_for_each(|item| match item {
        ImplItem::Fn(function)
            if function.sig.ident == "clone"
                && function.block.to_token_stream().to_string()
                    != copy.to_token_stream().to_string() =>
        {
            let message = "in kernel code a clone is a copy: write `*self`, or name a method of \
                           your own";
            Err(unsupported(&function.sig.ident, message))
        }
        _ => Ok(()),
    })
}

/// The trait takes those of the impl's generic parameters that its path mentions.
fn with_its_trait(block: &ItemImpl, declarations: &[TokenStream]) -> TokenStream {
    let last = block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last());
    let name = last.map(|last| &last.ident);
    let parameters = block.generics.params.iter().filter(|parameter| {
        let name = match parameter {
            GenericParam::Type(parameter) => &parameter.ident,
            GenericParam::Const(parameter) => &parameter.ident,
            GenericParam::Lifetime(parameter) => &parameter.lifetime.ident,
        };
        mentions(last.to_token_stream(), &name.to_string())
    });
    let sized = (!matches!(bare_type(&block.self_ty), Type::Slice(_))).then(|| quote!(: Sized));
    quote! {
        #[doc(hidden)]
        pub trait #name<#(#parameters),*> #sized { #(#declarations)* }
        #block
    }
}

fn expand_trait(mut declaration: ItemTrait, form: Form) -> syn::Result<TokenStream> {
    let mut siblings = Vec::new();
    for item in &mut declaration.items {
        let TraitItem::Fn(function) = item else { continue };
        let mut twin = Twin::new(&mut function.attrs, &function.sig, function.default.as_mut())?;
        twin.track_caller |= form != Form::Plain;
        function.attrs.push(parse_quote!(#[allow(dead_code)]));
        siblings.push(TraitItem::Verbatim(twin.sibling(&Visibility::Inherited)?));
    }
    if form == Form::Plain {
        // Without it, an impl could override a default for the host and not for kernels.
        siblings.push(parse_quote!(
            #[doc(hidden)]
            const __IMPL_NEEDS_FUNC_ATTRIBUTE: ();
        ));
    } else {
        declaration.items.retain(|item| !matches!(item, TraitItem::Fn(_)));
    }
    declaration.items.extend(siblings);
    add_overload_bounds(&mut declaration.supertraits, &parse_quote!(Self));
    require_overloads(&mut declaration.generics);
    Ok(declaration.into_token_stream())
}
