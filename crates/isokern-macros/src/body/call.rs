//! Calls and closures. The copy calls each function's hidden sibling, so rustc resolves it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Expr, ExprClosure, ExprMethodCall, ExprPath, Lit, Path, PathArguments, PathSegment, ReturnType,
};

use super::{Body, Change, Question};
use crate::refuse::{NO_ALLOCATION, allocates};
use crate::syntax::{
    bare_expr, ends_capitalised, free_sibling, hidden, is_capitalised, is_internal, is_primitive,
    is_slice_reference, private_at, sibling, unsupported,
};

/// The module of a function of `std` that has a twin in `__private::std_functions`, and some
/// generic arguments that it takes.
fn std_function(name: &Ident) -> Option<(TokenStream, TokenStream)> {
    Some(match &*name.to_string() {
        "swap" | "replace" | "take" | "size_of" | "align_of" => (quote!(mem), quote!(u8)),
        "min" | "max" => (quote!(cmp), quote!(u8)),
        "from_fn" => (quote!(array), quote!(u8, 1, fn(usize) -> u8)),
        "null" | "null_mut" | "from_ref" | "from_mut" | "eq" | "read" | "read_volatile"
        | "write" | "write_volatile" => (quote!(ptr), quote!(u8)),
        "from_raw_parts" | "from_raw_parts_mut" => (quote!(slice), quote!(u8)),
        "spin_loop" => (quote!(hint), quote!()),
        _ => return None,
    })
}

pub fn is_option_variant(path: &Path, variant: &str) -> bool {
    let mut names = path.segments.iter().rev().map(|segment| &segment.ident);
    names.next().is_some_and(|last| last == variant)
        && names.next().is_none_or(|owner| owner == "Option")
}

impl Body {
    pub(super) fn call(&mut self, expr: &mut Expr) -> syn::Result<TokenStream> {
        let Expr::Call(call) = expr else { return Err(unsupported(expr, "expected a call")) };
        let mut path = match bare_expr(&call.func) {
            Expr::Path(path) if self.variable(&call.func).is_none() => path.clone(),
            _ => {
                self.mark_part(&call.func);
                let (closure, arguments) = (self.expr(&mut call.func)?, self.each(&mut call.args)?);
                return Ok(quote!(E::Invoke(&#closure, #arguments)));
            }
        };
        if path.path.segments.iter().any(allocates) {
            return Err(unsupported(&call.func, NO_ALLOCATION));
        }
        if self.name.as_ref().is_some_and(|name| path.path.is_ident(name)) {
            return Err(unsupported(&call.func, "kernel code cannot recurse: use a loop"));
        }
        let (span, arguments) = (call.func.span(), self.each(&mut call.args)?);
        if is_option_variant(&path.path, "Some") {
            return Ok(quote!(E::Some(#arguments)));
        }
        if ends_capitalised(&path.path) {
            let probe = self.see(expr, Question::Shape, span);
            return Ok(quote!(E::TupleStruct(#probe, #arguments)));
        }
        let check = redirect_to_sibling(&mut path)?;
        *call.func = path.into();
        let probe = self.resolve(expr, span);
        if let Some(check) = check {
            *expr = Expr::Verbatim(quote_spanned!(span=> ({ #check; #expr })));
        }
        Ok(quote!(E::Call(#probe, #arguments)))
    }

    pub(super) fn method_call(&mut self, expr: &mut Expr) -> syn::Result<TokenStream> {
        let Expr::MethodCall(call) = expr else { return Err(unsupported(expr, "expected a call")) };
        if ["to_vec", "to_owned", "to_string", "collect"].iter().any(|name| call.method == name) {
            return Err(unsupported(&call.method, NO_ALLOCATION));
        }
        if call.method == "expect"
            && let Some(Expr::Lit(message)) = call.args.first()
            && matches!(message.lit, Lit::Str(_))
        {
            // Its string can only be a message, so it becomes the `panic!` that it stands for.
            let (option, value) = (&call.receiver, hidden("__expected"));
            *expr = syn::parse2(quote_spanned! {call.method.span()=>
                (match (#option) { Some(#value) => #value, None => panic!("{}", #message) })
            })?;
            return self.expr(expr);
        }
        self.wrap_function(call);
        if ["any", "all", "position", "find"].iter().any(|name| call.method == name)
            && matches!(call.args.first(), Some(Expr::Closure(_)))
            && self.variable(&call.receiver).is_some_and(|id| self.variables[id].mutable)
        {
            let message = "in kernel code this uses up its iterator, which therefore cannot be a \
                           variable: call it on the expression that makes the iterator";
            return Err(unsupported(&call.method, message));
        }
        let (variable, root) = (self.variable(&call.receiver), self.root(&call.receiver));
        variable.into_iter().for_each(|id| self.variables[id].replaced = true);
        if !is_internal() {
            self.mark_borrowed(&call.receiver);
        }
        let (receiver, arguments) = (self.expr(&mut call.receiver)?, self.each(&mut call.args)?);
        let span = call.method.span();
        call.method = sibling(&call.method);
        let probe = self.resolve(expr, span);
        self.changes.extend(root.map(|id| (id, Change::Method(probe, variable.is_none()))));
        Ok(quote!(E::Method(#probe, &#receiver, #arguments)))
    }

    /// A function item has no twin, so `map(f)` becomes `map(|x| f(x))` where the arity is known.
    fn wrap_function(&self, call: &mut ExprMethodCall) {
        let arity = match &*call.method.to_string() {
            "unwrap_or_else" | "or_else" | "then_with" => 0,
            "map" | "map_or" | "for_each" | "filter" | "any" | "all" | "position" | "find"
            | "and_then" | "is_some_and" | "is_none_or" => 1,
            "fold" | "reduce" => 2,
            _ => return,
        };
        let Some(function) = call.args.last_mut() else { return };
        let Expr::Path(path) = bare_expr(function) else { return };
        if !ends_capitalised(&path.path) && self.variable(function).is_none() {
            let parameters = &[hidden("__first"), hidden("__second")][..arity];
            *function =
                syn::parse_quote_spanned!(path.span()=> |#(#parameters),*| #path(#(#parameters),*));
        }
    }

    /// Records the twin that a call of a sibling names, and gives the call its usual type back.
    fn resolve(&mut self, call: &mut Expr, span: Span) -> usize {
        let (slot, probe) = self.probe(Question::Callee, span);
        *call = Expr::Verbatim(quote_spanned!(span=> #call.record(#slot)));
        probe
    }

    pub(super) fn closure(&mut self, closure: &mut ExprClosure) -> syn::Result<TokenStream> {
        if let Some(token) = closure.asyncness {
            return Err(unsupported(token, "kernel code cannot be `async`"));
        }
        let (outer_variables, earlier_uses) = (self.variables.len(), self.uses.len());
        let earlier_changes = self.changes.len();
        let outer_targets = std::mem::take(&mut self.targets);
        let walked = self.scoped(|body| {
            let parameters = closure.inputs.iter_mut().map(|input| body.irrefutable(input));
            let parameters = parameters.collect::<syn::Result<Vec<_>>>()?;
            syn::Result::Ok((parameters, body.expr(&mut closure.body)?))
        });
        self.targets = outer_targets;
        let (parameters, tree) = walked?;

        let mut captures = self.uses[earlier_uses..].to_vec();
        captures.retain(|&id| id < outer_variables);
        captures.sort_unstable();
        captures.dedup();
        let captures = captures.into_iter().map(|id| capture(id, &self.changes[earlier_changes..]));
        let (value, moves) = (&closure.body, closure.capture.is_some());
        // A closure is borrow-checked on its own, so it needs its own `loop {}`.
        *closure.body = Expr::Verbatim(quote!({ loop {} (#value) }));
        let returns_slice =
            matches!(&closure.output, ReturnType::Type(_, ty) if is_slice_reference(ty));
        Ok(quote! {
            E::Closure(&__tree::Closure {
                captures: &[#(#captures),*],
                moves: #moves,
                lambda: __tree::Lambda {
                    parameters: &[#(#parameters),*],
                    body: #tree,
                    returns_slice: #returns_slice,
                },
            })
        })
    }
}

fn capture(id: usize, changes: &[(usize, Change)]) -> TokenStream {
    let [whole, part] = [Change::Whole, Change::Part].map(|kind| changes.contains(&(id, kind)));
    let methods = changes.iter().filter_map(|&(changed, change)| match change {
        Change::Method(probe, on_part) if changed == id => Some(quote!((#probe, #on_part))),
        _ => None,
    });
    quote!(__tree::Capture { id: #id, whole: #whole, part: #part, methods: &[#(#methods),*] })
}

/// `f::<T>` becomes `f::sibling::<T>`, on the type that shares its name, and `Type::f` becomes
/// `Type::sibling_of_f`. What only looks like a function of `std` is refused by the check returned.
fn redirect_to_sibling(function: &mut ExprPath) -> syn::Result<Option<TokenStream>> {
    let private = private_at(function.span());
    let segments = &mut function.path.segments;
    let Some(last) = segments.pop().map(|pair| pair.into_value()) else { return Ok(None) };
    let is_type = |owner: &PathSegment| is_capitalised(&owner.ident) || is_primitive(&owner.ident);
    if function.qself.is_some() || segments.last().is_some_and(is_type) {
        if let (None, Some(owner)) = (&function.qself, segments.last())
            && ["Default", "From", "Into", "Clone", "Ord"].iter().any(|name| owner.ident == name)
        {
            // These traits of `std` have their siblings elsewhere, so let inference find them.
            let name = sibling(&last.ident);
            *function = syn::parse_quote_spanned!(name.span()=> <_>::#name);
            return Ok(None);
        }
        segments.push(PathSegment { ident: sibling(&last.ident), ..last });
        return Ok(None);
    }

    let std_modules = ["std", "core", "mem", "cmp", "array", "hint", "ptr", "slice"];
    let in_std = match segments.first() {
        Some(first) => std_modules.iter().any(|name| first.ident == name),
        None => last.ident == "size_of" || last.ident == "align_of",
    };
    let (name, span) = (&last.ident, last.ident.span());
    let mut check = None;
    // Some names are in several of its modules, as `swap` is in `mem` and `ptr`.
    let is_in = |(module, _): &(TokenStream, _)| {
        in_std && segments.last().is_none_or(|written| written.ident == module.to_string())
    };
    if let Some((module, instance)) = std_function(name).filter(is_in) {
        // The path has lost its last segment, and kept the `::` before it.
        let written = &function.path;
        check = Some(quote_spanned! {span=>
            __probe::is_std(::core::#module::#name::<#instance>, #written #name::<#instance>)
        });
        function.path = syn::parse_quote_spanned!(span=> #private::std_functions::#name);
    } else if segments.first().is_some_and(|first| first.ident == "std" || first.ident == "core") {
        return Err(unsupported(name, &format!("kernel code cannot call `{name}` of `std`")));
    } else {
        segments.push(PathSegment { ident: name.clone(), arguments: PathArguments::None });
    }
    function.path.segments.push(PathSegment { ident: free_sibling(span), ..last });
    Ok(check)
}
