//! Small questions about syntax.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Expr, Member, Path, Type};

const PRIMITIVES: [&str; 14] = [
    "bool", "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize", "f16", "f32",
    "f64",
];

/// The path of everything that generated code uses.
pub fn private() -> TokenStream {
    quote!(::isokern::__private)
}

/// The same path, for code whose errors should point at the span.
pub fn private_at(span: Span) -> TokenStream {
    let span = Span::call_site().located_at(span);
    quote::quote_spanned!(span=> ::isokern::__private)
}

/// Whether isokern's own library is being compiled. Only it may use the forms that write IR
/// unchecked, or that give the host and kernels different bodies.
pub fn is_internal() -> bool {
    std::env::var_os("CARGO_PKG_NAME").is_some_and(|name| name == "isokern-lang")
}

/// Whether functions here may be single operations of the IR.
pub fn has_intrinsics() -> bool {
    is_internal() || std::env::var_os("CARGO_PKG_NAME").is_some_and(|name| name == "isokern-field")
}

pub fn unsupported(what: impl ToTokens, message: &str) -> syn::Error {
    syn::Error::new_spanned(what, message)
}

/// The hidden sibling of a function. Its name is what rustc shows when there is none.
pub fn sibling(name: &Ident) -> Ident {
    Ident::new(&format!("__kernel_version_of_{}", name.unraw()), name.span())
}

/// The same for a free function, which can be imported under any name.
pub fn free_sibling(span: Span) -> Ident {
    Ident::new("__kernel_version", span)
}

/// A variable of the generated code, which the user's code cannot name.
pub fn hidden(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Types, variants and constants begin with a capital, and nothing else tells them apart here.
pub fn is_capitalised(name: &Ident) -> bool {
    name.unraw().to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

pub fn ends_capitalised(path: &Path) -> bool {
    path.segments.last().is_some_and(|last| is_capitalised(&last.ident))
}

pub fn is_primitive(name: &Ident) -> bool {
    PRIMITIVES.iter().any(|primitive| name == primitive)
}

pub fn is_primitive_type(ty: &Type) -> bool {
    matches!(bare_type(ty), Type::Path(path) if path.path.get_ident().is_some_and(is_primitive))
}

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

/// Looks through parentheses, the invisible ones of `macro_rules!` included.
pub fn bare_type(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare_type(&group.elem),
        Type::Paren(paren) => bare_type(&paren.elem),
        _ => ty,
    }
}

pub fn bare_expr(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => bare_expr(&group.expr),
        Expr::Paren(paren) => bare_expr(&paren.expr),
        _ => expr,
    }
}

pub fn is_slice_reference(ty: &Type) -> bool {
    matches!(bare_type(ty), Type::Reference(to) if matches!(bare_type(&to.elem), Type::Slice(_)))
}

pub fn is_pointer(ty: &Type) -> bool {
    matches!(bare_type(ty), Type::Ptr(_))
}

pub fn mentions(tokens: TokenStream, name: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}

/// Removes an attribute, and gives it if it was there.
pub fn take_attribute(attributes: &mut Vec<Attribute>, name: &str) -> Option<Attribute> {
    let named = |attribute: &Attribute| {
        attribute.path().segments.last().is_some_and(|last| last.ident == name)
    };
    attributes.iter().position(named).map(|index| attributes.remove(index))
}

/// The `cfg` attributes, which whatever is generated for an item must repeat.
pub fn conditions(attributes: &[Attribute]) -> TokenStream {
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    quote!(#(#conditions)*)
}

/// The line and the column, as two arguments.
pub fn position(span: Span) -> TokenStream {
    let (line, column) = (span.unwrap().line() as u32, span.unwrap().column() as u32);
    quote!(#line, #column)
}

pub fn optional(tokens: Option<TokenStream>) -> TokenStream {
    tokens.map_or(quote!(__tree::None), |tokens| quote!(__tree::Some(#tokens)))
}
