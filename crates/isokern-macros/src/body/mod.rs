//! One walk over a function's body, which gives its syntax tree and turns it into the probed copy.
//!
//! Each method takes a node, returns the tokens of that node in `isokern_lang::twin::tree`, and
//! leaves probes in it. Names are resolved here: the tree numbers its variables and its loops.

mod call;
mod control;
mod expr;
mod format;
mod macros;
mod pattern;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Block, Expr, Item, Local, Pat, Stmt, Type, UnOp};

use crate::syntax::{bare_expr, bare_type, mentions, optional, position, unsupported};

/// What the copy calls `self`, which it could not mention without capturing it.
pub const SELF: &str = "__self";

struct Variable {
    mutable: bool,
    /// It is assigned or mutably borrowed as a whole.
    replaced: bool,
    borrowed: bool,
    /// A `&` pattern binds it, so its first use asks for its type.
    is_dereferenced: bool,
    declared: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Whole,
    /// A field or an element, or what it refers to.
    Part,
    /// The method with this probe is called on it, or if the flag is set, on a part of it.
    Method(usize, bool),
}

/// A loop or a labelled block.
struct Target {
    id: usize,
    label: Option<Ident>,
    is_loop: bool,
}

/// What a probe finds out. Each is a method of `Slot`.
#[derive(Clone, Copy)]
enum Question {
    Primitive,
    Constant,
    Callee,
    Declared,
    Pointee,
    Shape,
    Length,
    Overload,
    IndexOverload,
    Update,
}

pub struct Body {
    /// The function's own name, if it is a free one.
    name: Option<Ident>,
    variables: Vec<Variable>,
    /// The variables in scope, innermost last.
    scope: Vec<(String, usize)>,
    /// Each use of a variable so far, from which closures learn their captures.
    uses: Vec<usize>,
    /// Each place so far where one may change, which decides how it is captured.
    changes: Vec<(usize, Change)>,
    targets: Vec<Target>,
    target_count: usize,
    probes: Vec<(Ident, Question)>,
    /// Probes for the constants of patterns, which wait for a place where an expression can stand.
    pending: Vec<TokenStream>,
}

impl Body {
    pub fn new(name: Option<Ident>) -> Self {
        Self {
            name,
            variables: Vec::new(),
            scope: Vec::new(),
            uses: Vec::new(),
            changes: Vec::new(),
            targets: Vec::new(),
            target_count: 0,
            probes: Vec::new(),
            pending: Vec::new(),
        }
    }

    /// The declarations of the slots, the list that reads them, and the tree's variables.
    pub fn finish(self) -> (TokenStream, TokenStream, TokenStream) {
        let slots = self
            .probes
            .iter()
            .map(|(slot, _)| quote_spanned!(slot.span()=> let #slot = __probe::Slot::new();));
        let probes = self.probes.iter().map(|(slot, question)| {
            let span = slot.span();
            match question {
                Question::Primitive => quote_spanned!(span=> __probe::primitive(#slot)),
                Question::Constant => quote_spanned!(span=> __probe::evaluate(#slot)),
                Question::Callee => quote_spanned!(span=> __probe::callee(#slot)),
                Question::Declared => quote_spanned!(span=> __probe::declared(#slot)),
                Question::Pointee => quote_spanned!(span=> (&#slot).pointee()),
                Question::Shape => quote_spanned!(span=> __probe::shape(#slot)),
                Question::Length => quote_spanned!(span=> __probe::length(#slot)),
                Question::Overload => quote_spanned!(span=> (&#slot).overload()),
                Question::Update => quote_spanned! {span=>
                    __probe::update((&#slot).overload(), (&#slot).is_built_in())
                },
                Question::IndexOverload => quote_spanned! {span=>
                    __probe::index((&#slot).overload(), (&__probe::mutably(#slot)).overload())
                },
            }
        });
        let variables = self.variables.iter().map(|variable| {
            let Variable { mutable, replaced, borrowed, declared, .. } = variable;
            let declared = optional(declared.map(|probe| quote!(#probe)));
            quote! {
                __tree::Variable {
                    mutable: #mutable,
                    replaced: #replaced,
                    borrowed: #borrowed,
                    declared: #declared,
                }
            }
        });
        (quote!(#(#slots)*), quote!(#(#probes),*), quote!(#(#variables),*))
    }

    /// A new slot and its number. Errors about what it finds point at the span.
    fn probe(&mut self, question: Question, span: Span) -> (Ident, usize) {
        let index = self.probes.len();
        let slot = Ident::new(&format!("slot{index}"), Span::mixed_site().located_at(span));
        self.probes.push((slot.clone(), question));
        (slot, index)
    }

    /// Asks about the type of the expression.
    fn see(&mut self, expr: &mut Expr, question: Question, span: Span) -> usize {
        let (slot, index) = self.probe(question, span);
        wrap(expr, "see", |expr| quote!(#slot, #expr));
        index
    }

    /// The same, without moving it. By value, a probe would move a `&mut` into a closure and make
    /// that `FnOnce`.
    fn see_place(&mut self, expr: &mut Expr, question: Question, span: Span) -> usize {
        let (slot, index) = self.probe(question, span);
        wrap(expr, "see_place", |place| quote!(#slot, &(#place)));
        *expr = Expr::Verbatim(quote_spanned!(span=> (*#expr)));
        index
    }

    /// Asks for the type of a reference where it is used. rustc coerces it inside the probe.
    fn coerced(&mut self, expr: &mut Expr, tree: TokenStream, span: Span) -> TokenStream {
        let probe = self.see(expr, Question::Declared, span);
        quote!(E::Coerce(&#tree, #probe))
    }

    /// The expression that stands for a constant in the copy, and its probe.
    fn constant(&mut self, value: &impl ToTokens, span: Span) -> (TokenStream, usize) {
        let (slot, index) = self.probe(Question::Constant, span);
        let out = crate::syntax::hidden("out");
        (quote_spanned!(span=> __probe::constant(#slot, |#out| #out.put(&#value))), index)
    }

    fn declare(&mut self, name: &Ident, mutable: bool) -> usize {
        let (id, name) = (self.variables.len(), name.unraw().to_string());
        self.variables.push(Variable {
            mutable,
            replaced: false,
            borrowed: false,
            is_dereferenced: false,
            declared: None,
        });
        self.scope.push((name, id));
        id
    }

    /// The variable that the expression is, if it is one.
    fn variable(&self, expr: &Expr) -> Option<usize> {
        let Expr::Path(path) = bare_expr(expr) else { return None };
        let name = path.path.get_ident().filter(|_| path.qself.is_none())?.unraw().to_string();
        let name = if name == "self" { SELF } else { &name };
        self.scope.iter().rev().find(|(declared, _)| declared == name).map(|&(_, id)| id)
    }

    /// The variable that a place begins with.
    fn root(&self, place: &Expr) -> Option<usize> {
        match bare_expr(place) {
            Expr::Field(field) => self.root(&field.base),
            Expr::Index(index) => self.root(&index.expr),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => self.root(&unary.expr),
            place => self.variable(place),
        }
    }

    /// Notes that a place may be written or mutably borrowed.
    fn mark_replaced(&mut self, place: &Expr) {
        if let Some(id) = self.variable(place) {
            self.variables[id].replaced = true;
            self.changes.push((id, Change::Whole));
        } else {
            self.mark_part(place);
        }
    }

    fn mark_borrowed(&mut self, place: &Expr) {
        if let Some(id) = self.root(place) {
            self.variables[id].borrowed = true;
        }
    }

    /// Notes that patterns look at a place. Only `ref mut` lets a closure change it that way.
    fn mark_matched(&mut self, place: &Expr, patterns: impl ToTokens) {
        if mentions(patterns.to_token_stream(), "ref") {
            self.mark_replaced(place);
            self.mark_borrowed(place);
        } else if let Some(id) = self.variable(place) {
            self.variables[id].replaced = true;
        }
    }

    fn mark_part(&mut self, place: &Expr) {
        self.changes.extend(self.root(place).map(|id| (id, Change::Part)));
    }

    /// Forgets the variables that `walk` declares.
    fn scoped<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.len();
        let result = walk(self);
        self.scope.truncate(outer);
        result
    }

    pub fn block(&mut self, block: &mut Block) -> syn::Result<TokenStream> {
        self.block_ending(block, Self::expr)
    }

    /// `tail` walks the expression that gives the block's value.
    fn block_ending(
        &mut self,
        block: &mut Block,
        tail: impl Fn(&mut Self, &mut Expr) -> syn::Result<TokenStream>,
    ) -> syn::Result<TokenStream> {
        block.stmts.iter().try_for_each(|statement| self.check_item(statement))?;
        self.scoped(|body| {
            let (count, mut trees, mut has_value) = (block.stmts.len(), Vec::new(), false);
            for (index, statement) in block.stmts.iter_mut().enumerate() {
                if let Stmt::Macro(call) = statement {
                    let expr = syn::ExprMacro { attrs: Vec::new(), mac: call.mac.clone() };
                    *statement = Stmt::Expr(expr.into(), call.semi_token);
                }
                match statement {
                    Stmt::Local(local) => trees.push(body.local(local)?),
                    Stmt::Expr(expr, None) if index + 1 == count => {
                        trees.push(tail(body, expr)?);
                        has_value = true;
                    }
                    Stmt::Expr(expr, _) => trees.push(body.expr(expr)?),
                    Stmt::Item(_) | Stmt::Macro(_) => {}
                }
            }
            Ok(quote!(E::Block(&[#(#trees),*], #has_value)))
        })
    }

    /// An item hides a variable of its name throughout its block, which the scope cannot say.
    fn check_item(&self, statement: &Stmt) -> syn::Result<()> {
        let name = match statement {
            Stmt::Item(Item::Const(item)) => &item.ident,
            Stmt::Item(Item::Static(item)) => &item.ident,
            Stmt::Item(Item::Fn(item)) => &item.sig.ident,
            _ => return Ok(()),
        };
        if self.scope.iter().any(|(declared, _)| name.unraw() == declared) {
            return Err(unsupported(
                name,
                "in kernel code an item cannot hide a variable: rename it",
            ));
        }
        Ok(())
    }

    fn local(&mut self, local: &mut Local) -> syn::Result<TokenStream> {
        let at = position(local.let_token.span);
        let Some(init) = &mut local.init else {
            let first = self.variables.len();
            self.irrefutable(&mut local.pat)?;
            let declared = first..self.variables.len();
            return Ok(quote!(E::Declare(&[#(#declared),*])));
        };
        if !matches!(local.pat, Pat::Ident(syn::PatIdent { by_ref: None, .. })) {
            self.mark_matched(&init.expr, &local.pat);
        }
        let mut value = self.expr(&mut init.expr)?;
        if matches!(&local.pat, Pat::Type(typed) if matches!(bare_type(&typed.ty), Type::Reference(_)))
        {
            value = self.coerced(&mut init.expr, value, local.let_token.span);
        }
        let (pattern, otherwise) = match &mut init.diverge {
            Some((_, otherwise)) => {
                let tree = self.expr(otherwise)?;
                let pattern = self.refutable(&mut local.pat)?;
                let pending = std::mem::take(&mut self.pending);
                **otherwise = Expr::Verbatim(quote!({ #(#pending;)* #otherwise }));
                (pattern, Some(quote!(&#tree)))
            }
            None => (self.irrefutable(&mut local.pat)?, None),
        };
        let otherwise = optional(otherwise);
        Ok(quote!(E::At(#at, &E::Let(&#pattern, &#value, #otherwise))))
    }

    fn each<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a mut Expr>,
    ) -> syn::Result<TokenStream> {
        let trees = exprs.into_iter().map(|expr| self.expr(expr));
        let trees = trees.collect::<syn::Result<Vec<_>>>()?;
        Ok(quote!(&[#(#trees),*]))
    }

    fn maybe(&mut self, expr: Option<&mut Expr>) -> syn::Result<TokenStream> {
        let tree = expr.map(|expr| self.expr(expr)).transpose()?;
        Ok(optional(tree.map(|tree| quote!(&#tree))))
    }
}

/// Gives a variable or a label a name of its own in the copy.
///
/// Names are resolved here by their text, but `macro_rules!` can make two of one spelling that do
/// not shadow each other. With a number in each, rustc refuses a wrong guess.
fn rename(id: usize, name: &mut Ident) {
    if name != "self" && name != SELF {
        *name = Ident::new(&format!("{}_{id}_", name.unraw()), name.span());
    }
}

/// Replaces the expression by a call of a probe. The call covers the same source, so an error in
/// the copy is usually identical to the original's, and rustc shows it once.
fn wrap(expr: &mut Expr, probe: &str, arguments: impl FnOnce(&Expr) -> TokenStream) {
    let mut spans = expr.to_token_stream().into_iter().map(|token| token.span());
    let first = spans.next().unwrap_or_else(Span::call_site);
    let (probe, last) = (Ident::new(probe, first), spans.last().unwrap_or(first));
    let arguments = arguments(expr);
    let arguments = quote_spanned!(last=> (#arguments));
    *expr = Expr::Verbatim(quote_spanned!(first=> __probe::#probe #arguments));
}
