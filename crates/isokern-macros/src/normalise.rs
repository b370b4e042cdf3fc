//! Rewrites that apply to the original function and to its twin alike.

use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, ExprBinary, ExprParen, Item};

use crate::operator::Operator;
use crate::syntax::{bare_expr, hidden, mentions, unsupported};

pub fn normalise(block: &mut Block) -> syn::Result<()> {
    let mut pass = Normalise { error: None };
    pass.visit_block_mut(block);
    pass.error.map_or(Ok(()), Err)
}

pub fn normalise_expr(expr: &mut Expr) -> syn::Result<()> {
    let mut pass = Normalise { error: None };
    pass.visit_expr_mut(expr);
    pass.error.map_or(Ok(()), Err)
}

struct Normalise {
    error: Option<syn::Error>,
}

impl VisitMut for Normalise {
    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
        if attribute.path().is_ident("cfg") {
            let message = "`#[cfg]` is not supported inside kernel code: use `if cfg!(..)`";
            self.error.get_or_insert(unsupported(attribute, message));
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        match expr {
            // rustc forgets the grouping of a `macro_rules!` argument that an attribute hands back.
            Expr::Group(group) => {
                let inner = (*group.expr).clone();
                *expr = match inner {
                    Expr::Lit(_) | Expr::Path(_) | Expr::Block(_) => inner,
                    _ => Expr::Paren(ExprParen {
                        attrs: Vec::new(),
                        paren_token: Default::default(),
                        expr: inner.into(),
                    }),
                };
            }
            Expr::Binary(binary) if updates_from_same_array(binary) => {
                let ExprBinary { left, op, right, .. } = &*binary;
                let operand = hidden("operand");
                let block =
                    quote_spanned!(op.span()=> { let #operand = #right; #left #op #operand });
                if let Ok(block) = syn::parse2(block) {
                    *expr = block;
                }
            }
            _ => {}
        }
    }
}

/// Whether this is `a[i] += f(a[j])`. Rust takes that on a shared array or a view only for
/// primitive elements, whose right side it evaluates first; this spells out the same order.
fn updates_from_same_array(binary: &ExprBinary) -> bool {
    if !Operator::of(&binary.op).is_some_and(|(_, assigns)| assigns) {
        return false;
    }
    let (mut place, mut indexed) = (bare_expr(&binary.left), false);
    loop {
        place = bare_expr(match place {
            Expr::Index(index) => {
                indexed = true;
                &index.expr
            }
            Expr::Field(field) => &field.base,
            Expr::Path(path) => {
                let root = path.path.get_ident().map(ToString::to_string);
                let right = binary.right.to_token_stream();
                return indexed && root.is_some_and(|root| mentions(right, &root));
            }
            _ => return false,
        });
    }
}
