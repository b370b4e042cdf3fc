//! Rust's operators, and the twins of their overloads.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    BinOp, ExprPath, GenericArgument, GenericParam, Generics, ImplItem, ImplItemFn, ItemImpl,
    ItemStruct, Path, PathArguments, QSelf, Token, Type, TypeParamBound, TypePath, WherePredicate,
    parse_quote,
};

use crate::syntax::{hidden, is_internal, mentions, private, unsupported};
use crate::twin::Twin;

const ARITHMETIC: [&str; 8] = ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor"];
const SHIFTS: [&str; 2] = ["Shl", "Shr"];

/// A variant of the tree's `Operator`.
#[derive(Clone, Copy)]
pub struct Operator(pub &'static str);

impl Operator {
    /// With whether it assigns. `&&` and `||` are control flow, and have none.
    pub fn of(op: &BinOp) -> Option<(Self, bool)> {
        use BinOp::*;
        let name = match op {
            Add(_) | AddAssign(_) => "Add",
            Sub(_) | SubAssign(_) => "Sub",
            Mul(_) | MulAssign(_) => "Mul",
            Div(_) | DivAssign(_) => "Div",
            Rem(_) | RemAssign(_) => "Rem",
            BitAnd(_) | BitAndAssign(_) => "BitAnd",
            BitOr(_) | BitOrAssign(_) => "BitOr",
            BitXor(_) | BitXorAssign(_) => "BitXor",
            Shl(_) | ShlAssign(_) => "Shl",
            Shr(_) | ShrAssign(_) => "Shr",
            Eq(_) => "Eq",
            Ne(_) => "Ne",
            Lt(_) => "Lt",
            Le(_) => "Le",
            Gt(_) => "Gt",
            Ge(_) => "Ge",
            _ => return None,
        };
        let operator = Self(name);
        Some((operator, !operator.compares() && quote!(#op).to_string().ends_with('=')))
    }

    pub fn compares(self) -> bool {
        matches!(self.0, "Eq" | "Ne" | "Lt" | "Le" | "Gt" | "Ge")
    }

    /// The name of the trait that overloads it.
    pub fn trait_name(self, assigns: bool) -> String {
        match self.0 {
            "Eq" | "Ne" => "PartialEq".into(),
            _ if self.compares() => "PartialOrd".into(),
            name if assigns => format!("{name}Assign"),
            name => name.into(),
        }
    }
}

/// The type that stands for a trait of `std` in `Overload<Tag, Right>`.
pub fn tag(trait_name: &str) -> TokenStream {
    let (private, name) = (private(), Ident::new(trait_name, Span::call_site()));
    quote!(#private::tag::#name)
}

/// The method whose twin serves the trait, if it is one of `std`'s that kernels can overload.
fn overloaded_method(trait_name: &str) -> Option<String> {
    let base = trait_name.strip_suffix("Assign").unwrap_or(trait_name);
    if ARITHMETIC.contains(&base) || SHIFTS.contains(&base) {
        return Some(base.to_lowercase() + if base == trait_name { "" } else { "_assign" });
    }
    match trait_name {
        "Neg" | "Not" | "Index" | "From" => Some(trait_name.to_lowercase()),
        "IndexMut" => Some("index_mut".into()),
        "PartialEq" => Some("eq".into()),
        "PartialOrd" => Some("partial_cmp".into()),
        _ => None,
    }
}

/// The trait's type argument, or else what it defaults to.
fn right_type(path: &Path, left: &Type) -> Type {
    let Some(last) = path.segments.last() else { return left.clone() };
    match &last.arguments {
        _ if last.ident == "Neg" || last.ident == "Not" => parse_quote!(()),
        PathArguments::AngleBracketed(arguments) => match arguments.args.first() {
            Some(GenericArgument::Type(ty)) => ty.clone(),
            _ => left.clone(),
        },
        _ => left.clone(),
    }
}

/// Whether the block implements a trait of `std`, to which no sibling can be added.
pub fn is_overload(block: &ItemImpl) -> bool {
    let last = block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last());
    last.is_some_and(|last| overloaded_method(&last.ident.to_string()).is_some())
}

/// The `Overload` impl that goes with an operator's. It takes isokern's attributes off the block.
pub fn overload(block: &mut ItemImpl) -> syn::Result<TokenStream> {
    let Some((_, path, _)) = &block.trait_ else { return Ok(quote!()) };
    let name = path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    let method = overloaded_method(&name).unwrap_or_default();
    for item in &block.items {
        if let ImplItem::Fn(ImplItemFn { sig, .. }) = item
            && sig.ident != method
            && !is_internal()
        {
            let message = format!("kernel code would ignore this and use `{method}`: remove it");
            return Err(unsupported(&sig.ident, &message));
        }
    }
    let Some(function) = block.items.iter_mut().find_map(|item| match item {
        ImplItem::Fn(function) if function.sig.ident == method => Some(function),
        _ => None,
    }) else {
        return Ok(quote!());
    };
    let mut twin = Twin::new(&mut function.attrs, &function.sig, Some(&mut function.block))?;
    twin.within(&block.self_ty);
    let (left, right) = (&block.self_ty, right_type(path, &block.self_ty));
    let mut qualify = QualifyOutput(match &*name {
        "IndexMut" => parse_quote!(::core::ops::Index<#right>),
        _ => path.clone(),
    });
    twin.rewrite(&mut qualify);
    let description = twin.description()?;
    let mut generics = block.generics.clone();
    require_overloads(&mut generics);
    let (parameters, _, conditions) = generics.split_for_impl();
    let (private, tag, quiet) = (private(), tag(&name), crate::twin::quiet());
    Ok(quote! {
        #quiet
        impl #parameters #private::Overload<#tag, #right> for #left #conditions {
            fn twin() -> ::core::option::Option<#private::Callee> {
                ::core::option::Option::Some(|| #description)
            }
        }
    })
}

/// The twin of a struct's derived `==`. A derive cannot see its neighbours, but an attribute above
/// them can, and so knows that the impl is not a hand-written one.
pub fn derived_equality(record: &ItemStruct) -> syn::Result<TokenStream> {
    let derives = record.attrs.iter().filter(|attribute| attribute.path().is_ident("derive"));
    let mut lists = derives.map(|attribute| attribute.meta.to_token_stream());
    if !lists.any(|list| mentions(list, "PartialEq")) {
        let message = "on a struct, `#[func]` goes above a `#[derive(PartialEq)]`, for `==`";
        return Err(unsupported(&record.ident, message));
    }
    let (name, mut generics) = (&record.ident, record.generics.clone());
    for parameter in generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::core::cmp::PartialEq));
    }
    let (parameters, passed, conditions) = generics.split_for_impl();
    let other = hidden("other");
    let fields =
        record.fields.iter().zip(record.fields.members()).map(
            |(field, member)| quote_spanned!(field.ty.span()=> self.#member == #other.#member &&),
        );
    overload(&mut syn::parse2(quote_spanned! {name.span()=>
        impl #parameters PartialEq for #name #passed #conditions {
            fn eq(&self, #other: &Self) -> bool {
                #(#fields)* true
            }
        }
    })?)
}

/// Spells out `Self::Output`, which means nothing outside the operator's own impl.
struct QualifyOutput(Path);

impl QualifyOutput {
    fn qualify(&self, qself: &mut Option<QSelf>, path: &mut Path) {
        let mut names = path.segments.iter().map(|segment| segment.ident.to_string());
        if qself.is_none() && names.by_ref().take(2).eq(["Self", "Output"]) {
            let (operator, rest) = (&self.0, path.segments.iter().skip(2));
            let qualified: ExprPath = parse_quote!(<Self as #operator>::Output #(::#rest)*);
            (*qself, *path) = (qualified.qself, qualified.path);
        }
    }
}

impl VisitMut for QualifyOutput {
    fn visit_type_path_mut(&mut self, ty: &mut TypePath) {
        visit_mut::visit_type_path_mut(self, ty);
        self.qualify(&mut ty.qself, &mut ty.path);
    }

    fn visit_expr_path_mut(&mut self, expr: &mut ExprPath) {
        visit_mut::visit_expr_path_mut(self, expr);
        self.qualify(&mut expr.qself, &mut expr.path);
    }

    fn visit_expr_struct_mut(&mut self, expr: &mut syn::ExprStruct) {
        visit_mut::visit_expr_struct_mut(self, expr);
        if expr.path.segments.len() == 2 && expr.path.segments[0].ident == "Self" {
            // A struct literal cannot be qualified, but it can go through an alias.
            let (private, operator) = (private(), &self.0);
            expr.path = parse_quote!(#private::Same::<<Self as #operator>::Output>);
        }
    }
}

/// Makes `T: Add` promise a twin of `+` too, so that `T` can be a struct.
pub fn require_overloads(generics: &mut Generics) {
    for parameter in &mut generics.params {
        if let GenericParam::Type(parameter) = parameter {
            let name = &parameter.ident;
            add_overload_bounds(&mut parameter.bounds, &parse_quote!(#name));
        }
    }
    for predicate in generics.where_clause.iter_mut().flat_map(|clause| &mut clause.predicates) {
        if let WherePredicate::Type(predicate) = predicate
            && predicate.lifetimes.is_none()
        {
            add_overload_bounds(&mut predicate.bounds, &predicate.bounded_ty);
        }
    }
}

pub fn add_overload_bounds(bounds: &mut Punctuated<TypeParamBound, Token![+]>, left: &Type) {
    let private = private();
    let added = bounds.iter().filter_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        let name = bound.path.segments.last()?.ident.to_string();
        let base = name.strip_suffix("Assign").unwrap_or(&name);
        let (tag, right) = (tag(&name), right_type(&bound.path, left));
        let wanted = [&ARITHMETIC[..], &SHIFTS, &["Neg", "Not", "From"]].concat().contains(&base);
        (wanted && bound.lifetimes.is_none())
            .then(|| -> TypeParamBound { parse_quote!(#private::Overload<#tag, #right>) })
    });
    let added: Vec<_> = added.collect();
    bounds.extend(added);
}
