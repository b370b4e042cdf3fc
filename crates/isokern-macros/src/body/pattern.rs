//! Patterns.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Pat, PatIdent, Path, RangeLimits, UnOp};

use super::call::is_option_variant;
use super::expr::number;
use super::{Body, rename};
use crate::refuse::check_type;
use crate::syntax::{
    bare_expr, is_capitalised, is_pointer, is_slice_reference, member_name, optional, unsupported,
};

#[derive(Clone, Copy)]
struct Context {
    /// A capitalised name is a constant here.
    refutable: bool,
    /// In a later alternative, where the variables of the first one begin in the scope.
    shared: Option<usize>,
}

impl Body {
    pub fn irrefutable(&mut self, pattern: &mut Pat) -> syn::Result<TokenStream> {
        let waiting = self.pending.len();
        let tree = self.pattern(pattern, Context { refutable: false, shared: None })?;
        if self.pending.len() > waiting {
            return Err(unsupported(
                pattern,
                "kernel code matches constants only in `match` and `if let`",
            ));
        }
        Ok(tree)
    }

    pub(super) fn refutable(&mut self, pattern: &mut Pat) -> syn::Result<TokenStream> {
        self.pattern(pattern, Context { refutable: true, shared: None })
    }

    fn pattern(&mut self, pattern: &mut Pat, context: Context) -> syn::Result<TokenStream> {
        Ok(match pattern {
            Pat::Wild(_) => quote!(P::Any),
            Pat::Rest(_) => quote!(P::Rest),
            Pat::Paren(paren) => self.pattern(&mut paren.pat, context)?,
            Pat::Type(typed) => {
                check_type(&typed.ty)?;
                let inner = self.pattern(&mut typed.pat, context)?;
                match &*typed.ty {
                    ty if is_slice_reference(ty) => quote!(P::AsSlice(&#inner)),
                    ty if is_pointer(ty) => quote!(P::AsPointer(&#inner)),
                    _ => inner,
                }
            }
            Pat::Ident(name) => self.name(name, context)?,
            Pat::Path(path) if is_option_variant(&path.path, "None") => quote!(P::None),
            Pat::Path(path) => self.equal(&path.clone().into())?,
            Pat::Lit(literal) => self.equal(&literal.clone().into())?,
            Pat::Range(range) => {
                let mut bound = |bound: &Option<Box<Expr>>| {
                    bound.as_deref().map(|bound| self.bound(bound)).transpose().map(optional)
                };
                let (start, end) = (bound(&range.start)?, bound(&range.end)?);
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                quote!(P::Range(#start, #end, #inclusive))
            }
            Pat::Reference(reference) => {
                let first = context.shared.map_or(self.variables.len(), |first| {
                    self.scope.get(first).map_or(self.variables.len(), |&(_, id)| id)
                });
                let inner = self.pattern(&mut reference.pat, context)?;
                self.variables[first..].iter_mut().for_each(|bound| bound.is_dereferenced = true);
                quote!(P::Deref(&#inner))
            }
            Pat::Or(choice) => {
                let later =
                    Context { shared: context.shared.or(Some(self.scope.len())), ..context };
                let alternatives = choice.cases.iter_mut().enumerate().map(|(index, case)| {
                    self.pattern(case, if index == 0 { context } else { later })
                });
                let alternatives = alternatives.collect::<syn::Result<Vec<_>>>()?;
                quote!(P::Or(&[#(#alternatives),*]))
            }
            Pat::TupleStruct(some) if is_option_variant(&some.path, "Some") => {
                let parts = self.patterns(&mut some.elems, context)?;
                quote!(P::Some(#parts))
            }
            Pat::Tuple(syn::PatTuple { elems, .. })
            | Pat::TupleStruct(syn::PatTupleStruct { elems, .. }) => {
                let parts = self.patterns(elems, context)?;
                quote!(P::Tuple(#parts))
            }
            Pat::Slice(slice) => {
                let parts = self.patterns(&mut slice.elems, context)?;
                quote!(P::Slice(#parts))
            }
            Pat::Struct(record) => {
                let mut fields = Vec::new();
                for field in &mut record.fields {
                    let refutable = context.refutable && field.colon_token.is_some();
                    let inner = self.pattern(&mut field.pat, Context { refutable, ..context })?;
                    field.colon_token.get_or_insert_default();
                    let name = member_name(&field.member);
                    fields.push(quote!((#name, #inner)));
                }
                quote!(P::Struct(&[#(#fields),*]))
            }
            _ => return Err(unsupported(pattern, "kernel code does not support this pattern")),
        })
    }

    fn patterns<'a>(
        &mut self,
        patterns: impl IntoIterator<Item = &'a mut Pat>,
        context: Context,
    ) -> syn::Result<TokenStream> {
        let trees = patterns.into_iter().map(|pattern| self.pattern(pattern, context));
        let trees = trees.collect::<syn::Result<Vec<_>>>()?;
        Ok(quote!(&[#(#trees),*]))
    }

    fn name(&mut self, name: &mut PatIdent, context: Context) -> syn::Result<TokenStream> {
        let is_bare = name.by_ref.is_none() && name.mutability.is_none() && name.subpat.is_none();
        if is_bare && name.ident == "None" {
            return Ok(quote!(P::None));
        }
        if is_bare && context.refutable {
            if is_capitalised(&name.ident) {
                let path = Path::from(name.ident.clone());
                return self.equal(&syn::ExprPath { attrs: vec![], qself: None, path }.into());
            }
            // If the name is a constant's after all, rustc refuses this.
            let name = &name.ident;
            self.pending.push(quote!({ let #name @ _ = (); }));
        }
        let text = name.ident.unraw().to_string();
        let shared = context.shared.map_or(&[][..], |first| &self.scope[first..]);
        let earlier = shared.iter().find(|(declared, _)| *declared == text);
        let mutable = name.mutability.is_some() && name.by_ref.is_none();
        let id = match earlier {
            Some(&(_, id)) => id,
            None => self.declare(&name.ident, mutable),
        };
        rename(id, &mut name.ident);
        let mode = match (name.by_ref, name.mutability) {
            (None, _) => quote!(Move),
            (Some(_), None) => quote!(Ref),
            (Some(_), Some(_)) => quote!(RefMut),
        };
        let inner = match &mut name.subpat {
            Some((_, inner)) => self.pattern(inner, context)?,
            None => quote!(P::Any),
        };
        Ok(quote!(P::Bind(#id, __tree::Mode::#mode, &#inner)))
    }

    fn equal(&mut self, value: &Expr) -> syn::Result<TokenStream> {
        let bound = self.bound(value)?;
        Ok(quote!(P::Equal(#bound)))
    }

    fn bound(&mut self, value: &Expr) -> syn::Result<TokenStream> {
        let literal = |value: &Expr, negated: bool| match bare_expr(value) {
            Expr::Lit(literal) => {
                let number = number(&literal.lit)?;
                Ok(quote!(__tree::Bound::Number(#number, #negated)))
            }
            _ => Err(unsupported(value, "kernel code does not support this pattern")),
        };
        match bare_expr(value) {
            Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => literal(&unary.expr, true),
            Expr::Path(path) => {
                let (copy, probe) = self.constant(path, path.span());
                self.pending.push(copy);
                Ok(quote!(__tree::Bound::Constant(#probe)))
            }
            value => literal(value, false),
        }
    }
}
