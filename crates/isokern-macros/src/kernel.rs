//! `#[kernel]`: a type of the function's name, with a typed `launch`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{
    Expr, FnArg, GenericArgument, GenericParam, Generics, Ident, ItemFn, Lifetime, Pat,
    PathArguments, ReturnType, Type, TypeParam, parse_quote,
};

use crate::operator::require_overloads;
use crate::syntax::{
    bare_expr, bare_type, hidden, is_pointer, is_primitive_type, mentions, private, unsupported,
};
use crate::twin::{Twin, quiet};

#[derive(Default)]
struct Options {
    group: Option<Vec<Expr>>,
    fast_math: bool,
    needs_progress: bool,
}

impl Options {
    fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|option| {
            if option.path.is_ident("fast_math") {
                options.fast_math = true;
            } else if option.path.is_ident("needs_progress") {
                options.needs_progress = true;
            } else if option.path.is_ident("group") {
                let size: Expr = option.value()?.parse()?;
                options.group = Some(match bare_expr(&size) {
                    Expr::Array(axes) if (1..=3).contains(&axes.elems.len()) => {
                        axes.elems.iter().cloned().collect()
                    }
                    Expr::Array(_) => return Err(unsupported(size, "a group has 1 to 3 axes")),
                    _ => vec![size],
                });
            } else {
                return Err(option.error("expected `group = ..`, `fast_math` or `needs_progress`"));
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}

pub fn expand(options: TokenStream, item: TokenStream) -> syn::Result<TokenStream> {
    let Options { group, fast_math, needs_progress } = Options::parse(options)?;
    let mut function: ItemFn = syn::parse2(item)?;
    if let ReturnType::Type(_, result) = &function.sig.output {
        return Err(unsupported(result, "a kernel returns nothing: write to a `&mut` slice"));
    }
    let mut twin = Twin::new(&mut function.attrs, &function.sig, Some(&mut function.block))?;
    twin.is_free = true;
    let description = twin.description()?;

    let (private, quiet) = (private(), quiet());
    let [queue, grid, arguments] = ["queue", "grid", "arguments"].map(hidden);
    let mut generics = function.sig.generics.clone();
    require_overloads(&mut generics);
    let is_raw = |input: &FnArg| matches!(input, FnArg::Typed(typed) if is_pointer(&typed.ty));
    let takes_pointers = function.sig.inputs.iter().any(is_raw);
    let unsafety = function.sig.unsafety.or(takes_pointers.then(Default::default));
    let (mut inputs, mut binds, mut parameters) = (Vec::new(), Vec::new(), Vec::new());
    for (index, input) in function.sig.inputs.iter().enumerate() {
        let FnArg::Typed(input) = input else {
            return Err(unsupported(input, "a kernel is a free function, and takes no `self`"));
        };
        let ty = &*input.ty;
        if mentions(ty.to_token_stream(), "impl") {
            return Err(unsupported(ty, "give this type a name: `fn kernel<T: Trait>(x: T)`"));
        }
        let name = match &*input.pat {
            Pat::Ident(binding) => binding.ident.clone(),
            _ => hidden(&format!("argument{index}")),
        };
        let host = host_type(ty, &mut generics, &parse_quote!('_))?;
        inputs.push(quote!(#name: #host));
        binds.push(bind(ty, quote!(#name), quote!(&mut #arguments)));
        if unsafety.is_none() && matches!(&host, Type::Path(path) if path.qself.is_some()) {
            binds.push(quote_spanned!(ty.span()=> #private::without_pointers::<#ty>();));
        }
        let name = name.unraw().to_string();
        parameters.push(quote_spanned!(ty.span()=> (#name, <#ty as #private::Value>::__ty())));
    }
    // A kernel's compiled code is kept for each instance, by its `TypeId`.
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!('static)));
    let group = match group {
        Some(axes) => {
            let ones = std::iter::repeat_n(quote!(1), 3 - axes.len());
            quote!(::core::option::Option::Some([#((#axes) as u64,)* #(#ones,)*]))
        }
        None => quote!(::core::option::Option::None),
    };

    let (docs, attributes) =
        function.attrs.drain(..).partition::<Vec<_>, _>(|found| found.path().is_ident("doc"));
    let visibility = std::mem::replace(&mut function.vis, syn::Visibility::Inherited);
    let name = &function.sig.ident;
    let text = name.unraw().to_string();
    let mut launch_doc = format!("Queues `{text}` for each item of the grid.");
    let mut export_doc = format!("Gives `{text}` as a value, for a graph or a saved module.");
    if unsafety.is_some() {
        export_doc += "\n\n# Safety\n\nAs for `launch`, in every launch that is made through it.";
        launch_doc += "\n\n# Safety\n\nThe arguments are valid for all that the kernel's `unsafe` code \
                       does with them, until the launch is over.";
    }
    let compile_doc = format!("Starts to compile `{text}` for launches with this grid.");
    let device = hidden("device");
    let (declared, _, conditions) = generics.split_for_impl();
    let passed = generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        GenericParam::Const(parameter) => Some(&parameter.ident),
        GenericParam::Lifetime(_) => None,
    });
    let passed: Vec<_> = passed.collect();
    let [declared, conditions] = [declared.to_token_stream(), conditions.to_token_stream()];
    let describe = quote!(Self::__describe::<#(#passed),*>);
    let instance = quote!(#private::Instance::new(#describe, #describe));
    Ok(quote! {
        #(#docs)*
        #[allow(non_camel_case_types, dead_code, missing_debug_implementations)]
        #visibility struct #name {}

        const _: () = {
            #(#attributes)* #[allow(dead_code)] #function
        };

        impl #name {
            #[doc = #launch_doc]
            #[allow(clippy::too_many_arguments, clippy::multiple_bound_locations)]
            #[allow(private_interfaces, private_bounds, dead_code)]
            #[track_caller]
            pub #unsafety fn launch #declared (
                #queue: &#private::Queue,
                #grid: #private::Grid,
                #(#inputs),*
            ) -> #private::Result<#private::Event> #conditions {
                #[allow(unused_mut)]
                let mut #arguments = #private::ArgumentList::new();
                #(#binds)*
                // The arguments were bound just above, from the same list of parameters.
                unsafe { #arguments.launch(Self::__kernel(), #instance, #queue, #grid) }
            }

            #[doc = #compile_doc]
            #[allow(clippy::multiple_bound_locations, clippy::must_use_candidate)]
            #[allow(private_interfaces, private_bounds, dead_code)]
            #[inline]
            pub fn compile #declared (
                #device: &#private::Device,
                #grid: #private::Grid,
            ) -> #private::Compilation #conditions {
                Self::__kernel().compile_ahead(#instance, #device, #grid)
            }

            #[doc = #export_doc]
            #[allow(clippy::multiple_bound_locations, private_interfaces, private_bounds, dead_code)]
            #[inline] #[must_use]
            pub #unsafety fn export #declared () -> #private::Export #conditions {
                let #arguments = || Self::__kernel().described(#instance);
                // A kernel that is not safe with all arguments has made this function unsafe.
                unsafe { #private::Export::__new(#text, #describe, #arguments) }
            }

            #[doc(hidden)] #[inline] #quiet
            fn __kernel() -> &'static #private::LazyKernel {
                static KERNEL: #private::LazyKernel = #private::LazyKernel::new();
                &KERNEL
            }

            #[doc(hidden)] #quiet
            pub fn __describe #declared () -> #private::KernelDescription #conditions {
                #private::KernelDescription {
                    parameters: ::std::vec![#(#parameters),*],
                    group_size: #group,
                    fast_math: #fast_math,
                    needs_progress: #needs_progress,
                    body: #description,
                }
            }
        }
    })
}

/// The statement that adds an argument to a list.
pub fn bind(ty: &Type, argument: TokenStream, list: TokenStream) -> TokenStream {
    let private = private();
    if is_pointer(ty) {
        return quote!(#private::bind_pointer(#argument, #list););
    }
    quote_spanned!(ty.span()=> #private::bind::<#ty, _>(#argument, #list);)
}

/// What `launch` takes for a kernel's parameter. Slices and views are recognised by how they are
/// spelt, because only then can rustc reborrow the buffers and infer their elements.
pub fn host_type(ty: &Type, generics: &mut Generics, lifetime: &Lifetime) -> syn::Result<Type> {
    let private = private();
    let named = |ty: &Type, name: &str| match bare_type(ty) {
        Type::Path(path) => path.path.segments.last().filter(|last| last.ident == name).cloned(),
        _ => None,
    };
    let arguments = |segment: syn::PathSegment| match segment.arguments {
        PathArguments::AngleBracketed(list) => {
            let kept = |argument: &_| !matches!(argument, GenericArgument::Lifetime(_));
            list.args.into_iter().filter(kept).collect()
        }
        _ => Vec::new(),
    };
    if let Type::Reference(reference) = bare_type(ty) {
        let Type::Slice(slice) = bare_type(&reference.elem) else {
            let message =
                "a kernel takes references only to slices: pass this by value, or in a slice";
            return Err(unsupported(ty, message));
        };
        let (element, mutable) = (&slice.elem, reference.mutability);
        return Ok(match named(element, "Atomic").map(arguments) {
            Some(inner) => parse_quote!(&#lifetime mut #private::BufferSlice<#(#inner),*>),
            None => parse_quote!(&#lifetime #mutable #private::BufferSlice<#element>),
        });
    }
    for (view, host) in [("View", "BufferView"), ("ViewMut", "BufferViewMut")] {
        // One without an element's type is the user's own.
        if let Some(inner) = named(ty, view).map(arguments).filter(|inner| !inner.is_empty()) {
            let host = Ident::new(host, proc_macro2::Span::call_site());
            return Ok(parse_quote!(#private::#host<#lifetime, #(#inner),*>));
        }
    }
    let is_this = |found: &&mut TypeParam| named(ty, &found.ident.to_string()).is_some();
    let is_spelt_plain = matches!(bare_type(ty), Type::Array(_) | Type::Tuple(_));
    if let Some(parameter) = generics.type_params_mut().find(is_this) {
        parameter.bounds.push(parse_quote!(#private::Plain));
        Ok(ty.clone())
    } else if is_spelt_plain || is_pointer(ty) || is_primitive_type(ty) {
        Ok(ty.clone())
    } else {
        let mut owner = ty.clone();
        if lifetime.ident == "_" {
            syn::visit_mut::VisitMut::visit_type_mut(&mut Elide, &mut owner);
        }
        syn::parse2(
            quote_spanned!(ty.span()=> <#owner as #private::Parameter>::Argument<#lifetime>),
        )
    }
}

/// A lifetime that only a projection mentions could not be inferred.
struct Elide;

impl syn::visit_mut::VisitMut for Elide {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = parse_quote!('_);
    }
}
