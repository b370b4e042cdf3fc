//! Expressions other than calls and control flow.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    BinOp, Expr, ExprBinary, ExprCast, ExprIndex, ExprReference, ExprStruct, ExprUnary, Lit,
    PointerMutability, RangeLimits, Stmt, UnOp,
};

use super::{Body, Change, Question, SELF, rename, wrap};
use crate::operator::{Operator, tag};
use crate::refuse::check_type;
use crate::syntax::{
    bare_expr, ends_capitalised, hidden, is_pointer, member_name, optional, position, unsupported,
};

impl Body {
    pub(super) fn expr(&mut self, expr: &mut Expr) -> syn::Result<TokenStream> {
        let (span, tree) = match expr {
            Expr::Lit(syn::ExprLit { lit: Lit::ByteStr(_), .. }) => {
                return Ok(self.evaluated_on_host(expr));
            }
            Expr::Lit(literal) => {
                let (value, span) = (number(&literal.lit)?, literal.lit.span());
                if let Lit::Bool(value) = &literal.lit {
                    return Ok(quote!(E::Bool(#value)));
                }
                let probe = self.see(expr, Question::Primitive, span);
                return Ok(quote!(E::Number(#value, #probe)));
            }
            Expr::Path(_) => return Ok(self.path(expr)),
            Expr::Const(_) => return Ok(self.evaluated_on_host(expr)),
            Expr::Array(array) if array.elems.is_empty() => return Ok(self.evaluated_on_host(expr)),
            Expr::Paren(paren) => return self.expr(&mut paren.expr),
            Expr::Group(group) => return self.expr(&mut group.expr),
            Expr::Infer(_) => return Ok(quote!(E::Ignore)),
            Expr::Tuple(tuple) => {
                let parts = self.each(&mut tuple.elems)?;
                return Ok(quote!(E::Tuple(#parts)));
            }
            Expr::Array(array) => {
                let elements = self.each(&mut array.elems)?;
                (array.bracket_token.span.open(), quote!(E::Array(#elements)))
            }
            Expr::Repeat(repeat) => {
                let (span, element) = (repeat.semi_token.span, self.expr(&mut repeat.expr)?);
                let probe = self.see(expr, Question::Length, span);
                (span, quote!(E::Repeat(&#element, #probe)))
            }
            Expr::Struct(literal) => {
                let (span, (fields, rest)) = (literal.path.span(), self.fields(literal)?);
                let probe = self.see(expr, Question::Shape, span);
                (span, quote!(E::Struct(#probe, #fields, #rest)))
            }
            Expr::Range(range) => {
                let start = self.maybe(range.start.as_deref_mut())?;
                let end = self.maybe(range.end.as_deref_mut())?;
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                return Ok(quote!(E::Range(#start, #end, #inclusive)));
            }
            Expr::Field(field) => {
                let (base, name) = (self.expr(&mut field.base)?, member_name(&field.member));
                (field.member.span(), quote!(E::Field(&#base, #name)))
            }
            Expr::Index(index) => {
                let span = index.bracket_token.span.open();
                let (base, position) = self.indexing(index)?;
                let (slot, probe) = self.probe(Question::IndexOverload, span);
                wrap(&mut index.expr, "indexed", |base| quote!(#slot, &(#base)));
                wrap(&mut index.index, "right", |position| quote!(#slot, #position));
                (span, quote!(E::Index(&#base, &#position, #probe)))
            }
            Expr::Reference(reference) => {
                // Only what is a reference already can lose this one.
                let may_coerce = self.root(&reference.expr).is_some();
                let (span, tree) = (reference.and_token.span, self.borrow(reference)?);
                (span, if may_coerce { self.coerced(expr, tree, span) } else { tree })
            }
            Expr::RawAddr(address) => {
                let mutable = matches!(address.mutability, PointerMutability::Mut(_));
                if mutable {
                    self.check_writable(&address.expr)?;
                }
                self.mark_reference(&address.expr, mutable);
                let place = self.expr(&mut address.expr)?;
                (address.and_token.span, quote!(E::RawBorrow(&#place, #mutable)))
            }
            Expr::Assign(assign) => {
                self.mark_assigned(&assign.left)?;
                let (place, value) = (self.expr(&mut assign.left)?, self.expr(&mut assign.right)?);
                (assign.eq_token.span, quote!(E::Assign(&#place, &#value)))
            }
            Expr::Unary(unary) => (unary.op.span(), self.unary(unary)?),
            Expr::Binary(binary) => (binary.op.span(), self.binary(binary)?),
            Expr::Cast(cast) => {
                let span = cast.as_token.span;
                let (slot, tree) = self.cast(cast)?;
                wrap(expr, "see", |cast| quote!(#slot, #cast));
                (span, tree)
            }
            Expr::Call(call) => (call.func.span(), self.call(expr)?),
            Expr::MethodCall(call) => (call.method.span(), self.method_call(expr)?),
            Expr::Closure(closure) => (closure.or1_token.span, self.closure(closure)?),
            Expr::Macro(call) => (call.mac.path.span(), self.macro_call(expr)?),
            _ => self.control(expr)?,
        };
        let at = position(span);
        Ok(quote!(E::At(#at, &#tree)))
    }

    /// The lowering has already followed the references of an earlier index when it comes to this
    /// one, where Rust would follow them after it.
    fn indexing(&mut self, index: &mut ExprIndex) -> syn::Result<(TokenStream, TokenStream)> {
        let root = self.root(&index.expr).filter(|_| is_indexed(&index.expr));
        let (base, written) = (self.expr(&mut index.expr)?, index.index.clone());
        let earlier = self.changes.len();
        let position = self.expr(&mut index.index)?;
        if root.is_some_and(|id| self.changes[earlier..].contains(&(id, Change::Whole))) {
            let message = "in kernel code a second index cannot change the variable that it \
                           indexes: work it out first, with `let`";
            return Err(unsupported(written, message));
        }
        Ok((base, position))
    }

    fn borrow(&mut self, reference: &mut ExprReference) -> syn::Result<TokenStream> {
        let mutable = reference.mutability.is_some();
        self.mark_reference(&reference.expr, mutable);
        let mut place = &mut *reference.expr;
        while let Expr::Paren(paren) = place {
            place = &mut paren.expr;
        }
        let place = match place {
            // What rustc expects here is only a hint, which a probe would make binding.
            Expr::Reference(inner) => self.borrow(inner)?,
            place => self.expr(place)?,
        };
        Ok(quote!(E::Borrow(&#place, #mutable)))
    }

    fn mark_reference(&mut self, place: &Expr, mutable: bool) {
        self.mark_borrowed(place);
        if mutable {
            self.mark_replaced(place);
        }
    }

    fn path(&mut self, expr: &mut Expr) -> TokenStream {
        let Some(id) = self.variable(expr) else { return self.evaluated_on_host(expr) };
        self.uses.push(id);
        if let Expr::Path(path) = expr {
            rename(id, &mut path.path.segments[0].ident);
        }
        if matches!(expr, Expr::Path(path) if path.path.is_ident("self")) {
            let this = Ident::new(SELF, hidden(SELF).span().located_at(expr.span()));
            *expr = Expr::Verbatim(this.into_token_stream());
        }
        if self.variables[id].is_dereferenced && self.variables[id].declared.is_none() {
            let span = expr.span();
            let (slot, probe) = self.probe(Question::Declared, span);
            self.variables[id].declared = Some(probe);
            *expr = Expr::Verbatim(quote_spanned!(span=> (*__probe::see_place(#slot, &#expr))));
        }
        quote!(E::Local(#id))
    }

    /// A constant, a static, a const generic, a variant or `None`.
    pub(super) fn evaluated_on_host(&mut self, expr: &mut Expr) -> TokenStream {
        let (copy, probe) = self.constant(expr, expr.span());
        *expr = Expr::Verbatim(copy);
        quote!(E::Constant(#probe))
    }

    fn fields(&mut self, literal: &mut ExprStruct) -> syn::Result<(TokenStream, TokenStream)> {
        let mut fields = Vec::new();
        for field in &mut literal.fields {
            let (name, value) = (member_name(&field.member), self.expr(&mut field.expr)?);
            field.colon_token.get_or_insert_default();
            fields.push(quote!((#name, #value)));
        }
        Ok((quote!(&[#(#fields),*]), self.maybe(literal.rest.as_deref_mut())?))
    }

    fn mark_assigned(&mut self, left: &Expr) -> syn::Result<()> {
        match bare_expr(left) {
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter().try_for_each(|part| self.mark_assigned(part))
            }
            Expr::Struct(_) | Expr::Call(_) | Expr::Range(_) => {
                let message = "kernel code destructures an assignment only into a whole tuple or \
                               array: use `let` here";
                Err(unsupported(left, message))
            }
            place => {
                self.mark_replaced(place);
                self.check_writable(place)
            }
        }
    }

    /// A kernel has only a copy of a `static mut`, so a write to it would be lost.
    fn check_writable(&self, place: &Expr) -> syn::Result<()> {
        match bare_expr(place) {
            Expr::Index(index) => self.check_writable(&index.expr),
            Expr::Field(field) => self.check_writable(&field.base),
            Expr::Path(path) if self.variable(place).is_none() && ends_capitalised(&path.path) => {
                let message = "kernel code cannot write to a `static` like this: make it a \
                               `#[global]`, and write through `NAME.write()`";
                Err(unsupported(path, message))
            }
            _ => Ok(()),
        }
    }

    fn unary(&mut self, unary: &mut ExprUnary) -> syn::Result<TokenStream> {
        let (span, operand) = (unary.op.span(), self.expr(&mut unary.expr)?);
        let name = match unary.op {
            UnOp::Neg(_) => "Neg",
            UnOp::Not(_) => "Not",
            _ => {
                let probe = self.see_place(&mut unary.expr, Question::Pointee, span);
                return Ok(quote!(E::Deref(&#operand, #probe)));
            }
        };
        let ((slot, probe), tag) = (self.probe(Question::Overload, span), tag(name));
        wrap(&mut unary.expr, "only", |operand| quote!(#slot, #tag, #operand));
        let name = Ident::new(name, Span::call_site());
        Ok(quote!(E::Unary(O::#name, &#operand, __tree::Some(#probe))))
    }

    fn binary(&mut self, binary: &mut ExprBinary) -> syn::Result<TokenStream> {
        if Operator::of(&binary.op).is_some_and(|(_, assigns)| assigns) {
            self.check_writable(&binary.left)?;
            self.mark_part(&binary.left);
        }
        let (left, right) = (self.expr(&mut binary.left)?, self.expr(&mut binary.right)?);
        let Some((operator, assigns)) = Operator::of(&binary.op) else {
            return Ok(match binary.op {
                BinOp::And(_) => quote!(E::And(&#left, &#right)),
                _ => quote!(E::Or(&#left, &#right)),
            });
        };
        let (span, name) = (binary.op.span(), Ident::new(operator.0, Span::call_site()));
        let question = if assigns { Question::Update } else { Question::Overload };
        let (slot, probe) = self.probe(question, span);
        let tag = tag(&operator.trait_name(assigns));
        if assigns {
            let place = &binary.left;
            let place = quote_spanned!(span=> (*__probe::place(#slot, #tag, &mut (#place))));
            *binary.left = Expr::Verbatim(place);
        } else {
            wrap(&mut binary.left, "left", |operand| quote!(#slot, #tag, #operand));
        }
        wrap(&mut binary.right, "right", |operand| quote!(#slot, #operand));
        Ok(if assigns {
            quote!(E::Update(O::#name, &#left, &#right, #probe))
        } else {
            quote!(E::Binary(O::#name, &#left, &#right, #probe))
        })
    }

    fn cast(&mut self, cast: &mut ExprCast) -> syn::Result<(Ident, TokenStream)> {
        check_type(&cast.ty)?;
        let (slot, probe) = self.probe(Question::Primitive, cast.ty.span());
        let asks = is_pointer(&cast.ty) && !ends_in_untyped_literal(&cast.expr);
        let operand = self.cast_operand(&mut cast.expr, probe)?;
        let from = asks.then(|| self.see_place(&mut cast.expr, Question::Declared, cast.ty.span()));
        let from = optional(from.map(|probe| quote!(#probe)));
        Ok((slot, quote!(E::Cast(&#operand, #probe, #from))))
    }

    /// In `3_000_000_000 as u64` the literal takes the cast's type, and a probe between them
    /// would make it an `i32`. So it gets none, and shares the cast's.
    fn cast_operand(&mut self, expr: &mut Expr, cast: usize) -> syn::Result<TokenStream> {
        if !ends_in_untyped_literal(expr) {
            return self.expr(expr);
        }
        match expr {
            Expr::Lit(literal) => {
                let value = number(&literal.lit)?;
                Ok(quote!(E::Number(#value, #cast)))
            }
            Expr::Paren(paren) => self.cast_operand(&mut paren.expr, cast),
            Expr::Unary(unary) => {
                let operand = self.cast_operand(&mut unary.expr, cast)?;
                let name = if let UnOp::Neg(_) = unary.op { quote!(Neg) } else { quote!(Not) };
                let no_overload = optional(None);
                Ok(quote!(E::Unary(O::#name, &#operand, #no_overload)))
            }
            Expr::Block(syn::ExprBlock { block, .. })
            | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
                self.block_ending(block, |body, tail| body.cast_operand(tail, cast))
            }
            _ => self.expr(expr),
        }
    }
}

fn is_indexed(place: &Expr) -> bool {
    match bare_expr(place) {
        Expr::Field(field) => is_indexed(&field.base),
        Expr::Unary(unary) => is_indexed(&unary.expr),
        place => matches!(place, Expr::Index(_)),
    }
}

fn ends_in_untyped_literal(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(literal) => {
            matches!(literal.lit, Lit::Int(_) | Lit::Float(_)) && literal.lit.suffix().is_empty()
        }
        Expr::Paren(paren) => ends_in_untyped_literal(&paren.expr),
        Expr::Unary(unary) => {
            !matches!(unary.op, UnOp::Deref(_)) && ends_in_untyped_literal(&unary.expr)
        }
        Expr::Block(syn::ExprBlock { block, label: None, .. })
        | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => match block.stmts.last() {
            Some(Stmt::Expr(tail, None)) => ends_in_untyped_literal(tail),
            _ => false,
        },
        _ => false,
    }
}

/// The tree's `Number`. A float is read at both widths, since rounding twice could differ.
pub(super) fn number(literal: &Lit) -> syn::Result<TokenStream> {
    let float = |single: f32, double: f64| {
        let (single, double) = (single.to_bits(), double.to_bits());
        quote!(__tree::Number::Float(#single, #double))
    };
    let int = |value: u64| quote!(__tree::Number::Int(#value));
    Ok(match literal {
        Lit::Int(number) if number.suffix().starts_with('f') => {
            float(number.base10_parse()?, number.base10_parse()?)
        }
        Lit::Int(number) => match number.base10_parse::<i128>() {
            Ok(value) if value.unsigned_abs() <= u64::MAX.into() => int(value as u64),
            _ => return Err(unsupported(literal, "integers in kernel code have at most 64 bits")),
        },
        Lit::Float(number) => float(number.base10_parse()?, number.base10_parse()?),
        Lit::Byte(byte) => int(byte.value().into()),
        Lit::Bool(value) => int(value.value.into()),
        _ => {
            let message = "kernel code has no strings or characters outside `println!` and \
                           `assert!`: use bytes, such as `b'a'` or `b\"abc\"`";
            return Err(unsupported(literal, message));
        }
    })
}
