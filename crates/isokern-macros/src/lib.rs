//! The attributes and derives of isokern.
//!
//! This crate is internal to isokern and may change in any release.
//!
//! An attribute keeps the original function, for rustc's own errors and for the host, and adds its
//! *twin*: the body's syntax tree as static data, beside a copy of the body that is type-checked
//! and never run. Probes in the copy tell the tree what rustc inferred. `isokern_lang::twin`
//! describes both halves, and `isokern_lang::lower` turns them into IR.
//!
//! The examples run among `isokern`'s doctests, since this crate is built for the host alone.

mod body;
mod derive;
mod func;
mod global;
mod kernel;
mod normalise;
mod on_arrays;
mod operator;
mod refuse;
mod shadow;
mod syntax;
mod twin;

use proc_macro::TokenStream;

/// Makes a function a kernel, which `NAME::launch(&queue, grid, arguments...)` runs on a device.
///
/// | Option | Meaning |
/// |---|---|
/// | `group = 256`, `group = [16, 16]` | The only group size with which it may be launched |
/// | `fast_math` | Float operations may be fused and approximated |
/// | `needs_progress` | Refused on devices where an item that spins may block the others |
///
#[cfg_attr(not(doctest), doc = include_str!("examples/kernel.md"))]
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    keeping_item_on_error(item, |item| kernel::expand(options.into(), item))
}

/// Lets kernels call a function, or the methods of an `impl` block or a trait.
///
/// The host can still call it, as ordinary Rust. Above a struct's `#[derive(PartialEq)]`, it lets
/// kernels use that `==`.
///
#[cfg_attr(not(doctest), doc = include_str!("examples/func.md"))]
#[proc_macro_attribute]
pub fn func(options: TokenStream, item: TokenStream) -> TokenStream {
    keeping_item_on_error(item, |item| func::expand(options.into(), item))
}

/// Gives each device its own copy of a `static`, which kernels and the host can read and write.
///
/// `static NAME: T = value;` becomes a `Global<T>`. An atomic's value is given as a number.
///
#[cfg_attr(not(doctest), doc = include_str!("examples/global.md"))]
#[proc_macro_attribute]
pub fn global(options: TokenStream, item: TokenStream) -> TokenStream {
    keeping_item_on_error(item, |item| global::expand(options.into(), item, false))
}

/// Gives each device its own copy of a `static`, which the host can write and kernels only read.
///
/// `static NAME: T = value;` becomes a `Constant<T>`.
///
#[cfg_attr(not(doctest), doc = include_str!("examples/constant.md"))]
#[proc_macro_attribute]
pub fn constant(options: TokenStream, item: TokenStream) -> TokenStream {
    keeping_item_on_error(item, |item| global::expand(options.into(), item, true))
}

/// Gives `Array` the public methods of an `impl` of `Expr`.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn on_arrays(_: TokenStream, item: TokenStream) -> TokenStream {
    keeping_item_on_error(item, on_arrays::expand)
}

/// Lets kernels use a struct or a fieldless enum, and take it as an argument if it is plain data.
///
#[cfg_attr(not(doctest), doc = include_str!("examples/value.md"))]
#[proc_macro_derive(Value)]
pub fn derive_value(item: TokenStream) -> TokenStream {
    derived(item, derive::value)
}

/// Lets buffers hold a `repr(C)` struct of elements without padding. It includes `Value`.
///
#[cfg_attr(not(doctest), doc = include_str!("examples/element.md"))]
#[proc_macro_derive(Element)]
pub fn derive_element(item: TokenStream) -> TokenStream {
    derived(item, derive::element)
}

/// Lets arrays hold a struct by component. It must also be `Copy` and derive `Value`.
///
#[cfg_attr(not(doctest), doc = include_str!("examples/storable.md"))]
#[proc_macro_derive(Storable)]
pub fn derive_storable(item: TokenStream) -> TokenStream {
    derived(item, derive::storable)
}

/// Bundles slices, views, atomics, raw pointers and plain values as one argument of a kernel.
///
/// For a struct `Name` it declares `NameArguments`, with the same fields as `launch` takes them.
///
#[cfg_attr(not(doctest), doc = include_str!("examples/arguments.md"))]
#[proc_macro_derive(Arguments)]
pub fn derive_arguments(item: TokenStream) -> TokenStream {
    derived(item, derive::arguments)
}

/// The item stays, so that one mistake in it does not become an error at each use.
fn keeping_item_on_error(
    item: TokenStream,
    expand: impl FnOnce(proc_macro2::TokenStream) -> syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let item = proc_macro2::TokenStream::from(item);
    let expanded = expand(item.clone()).unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote::quote!(#error #[allow(unused)] #item)
    });
    expanded.into()
}

fn derived(
    item: TokenStream,
    expand: fn(&syn::DeriveInput) -> syn::Result<proc_macro2::TokenStream>,
) -> TokenStream {
    let expanded = syn::parse(item).and_then(|item| expand(&item));
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}
