//! The macros of `std` that kernel code can use. No other can be expanded from here.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Macro, Pat, Token};

use super::Body;
use super::format::Text;
use crate::normalise::normalise_expr;
use crate::refuse::NO_ALLOCATION;
use crate::syntax::{hidden, unsupported};

impl Body {
    pub(super) fn macro_call(&mut self, expr: &mut Expr) -> syn::Result<TokenStream> {
        let Expr::Macro(call) = expr else { return Err(unsupported(expr, "expected a macro")) };
        let (call, span) = (call.mac.clone(), call.mac.path.span());
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let (copy, tree) = match &*name {
            "print" | "println" => {
                let mut text = Text::parse(&arguments(&call)?)?;
                text.push(if name == "println" { "\n" } else { "" });
                let (copy, text) = self.text(text)?;
                (copy, quote!(E::Print(&#text)))
            }
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                let (copy, text) = self.text(panic_text(&name, &arguments(&call)?)?)?;
                (quote!({ #copy; loop {} }), quote!(E::Panic(&#text)))
            }
            "assert" => self.assert(&call)?,
            "assert_eq" => self.assert_comparison(&call, quote_spanned!(span=> ==))?,
            "assert_ne" => self.assert_comparison(&call, quote_spanned!(span=> !=))?,
            // A kernel means what a release build means.
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                (quote!({}), quote!(E::Tuple(&[])))
            }
            "matches" => {
                *expr = call.parse_body_with(|input: ParseStream| matches(input, span))?;
                return self.expr(expr);
            }
            "addr_of" | "addr_of_mut" => {
                let kind = if name == "addr_of" { quote!(const) } else { quote!(mut) };
                let place = &call.tokens;
                *expr = syn::parse2(quote_spanned!(span=> (&raw #kind #place)))?;
                normalise_expr(expr)?;
                return self.expr(expr);
            }
            "cfg" | "line" | "column" => return Ok(self.evaluated_on_host(expr)),
            "vec" | "format" => return Err(unsupported(&call.path, NO_ALLOCATION)),
            _ => {
                let message = format!(
                    "kernel code cannot expand `{name}!`: it has `assert!`, `assert_eq!`, \
                     `assert_ne!`, `panic!`, `unreachable!`, `matches!`, `print!` and `println!`"
                );
                return Err(unsupported(&call.path, &message));
            }
        };
        *expr = Expr::Verbatim(copy);
        Ok(tree)
    }

    fn assert(&mut self, call: &Macro) -> syn::Result<(TokenStream, TokenStream)> {
        let arguments = arguments(call)?;
        let [condition, message @ ..] = &arguments[..] else {
            return Err(unsupported(call, "`assert!` needs a condition"));
        };
        let mut text = Text::parse(message)?;
        if message.is_empty() {
            text.push(&format!("assertion failed: {}", source(condition)));
        }
        self.check(condition.clone(), text)
    }

    fn assert_comparison(
        &mut self,
        call: &Macro,
        operator: TokenStream,
    ) -> syn::Result<(TokenStream, TokenStream)> {
        let arguments = arguments(call)?;
        let [left, right, message @ ..] = &arguments[..] else {
            return Err(unsupported(call, "this assertion needs two values"));
        };
        let mut text = Text::parse(message)?;
        let colon = if message.is_empty() { "" } else { ": " };
        text.prepend(&format!("assertion `left {operator} right` failed{colon}"));
        let names = [hidden("__left"), hidden("__right")];
        for (label, name) in ["\n  left: ", "\n right: "].into_iter().zip(&names) {
            text.push(label);
            text.push_debug(syn::parse_quote!(#name));
        }
        let [first, second] = &names;
        let mut operands: syn::Block =
            syn::parse_quote!({ let (#first, #second) = (#left, #right); });
        let Some(syn::Stmt::Local(local)) = operands.stmts.first_mut() else {
            return Err(unsupported(call, "this assertion needs two values"));
        };
        self.scoped(|body| {
            let bind = body.local(local)?;
            let (copy, check) = body.check(syn::parse_quote!(#first #operator #second), text)?;
            Ok((quote!({ #local #copy }), quote!(E::Block(&[#bind, #check], false))))
        })
    }

    fn check(
        &mut self,
        mut condition: Expr,
        text: Text,
    ) -> syn::Result<(TokenStream, TokenStream)> {
        let test = self.expr(&mut condition)?;
        let (copy, text) = self.text(text)?;
        Ok((quote!({ let _: bool = #condition; #copy }), quote!(E::Assert(&#test, &#text))))
    }
}

fn arguments(call: &Macro) -> syn::Result<Vec<Expr>> {
    let mut arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
    arguments.iter_mut().try_for_each(normalise_expr)?;
    Ok(arguments.into_iter().collect())
}

fn panic_text(name: &str, arguments: &[Expr]) -> syn::Result<Text> {
    let mut text = Text::parse(arguments)?;
    let reason = match name {
        "unreachable" => "internal error: entered unreachable code",
        "todo" => "not yet implemented",
        "unimplemented" => "not implemented",
        _ if arguments.is_empty() => "explicit panic",
        _ => return Ok(text),
    };
    text.prepend(&format!("{reason}{}", if arguments.is_empty() { "" } else { ": " }));
    Ok(text)
}

fn matches(input: ParseStream, span: Span) -> syn::Result<Expr> {
    let value: Expr = input.parse()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Expr>()).transpose()?;
    input.parse::<Option<Token![,]>>()?;
    let guard = guard.map(|guard| quote!(if #guard));
    let mut choice = syn::parse2(
        quote_spanned!(span=> (match (#value) { #pattern #guard => true, _ => false })),
    )?;
    normalise_expr(&mut choice)?;
    Ok(choice)
}

/// The expression as it was written, on one line.
fn source(expr: &Expr) -> String {
    let tokens = proc_macro::TokenStream::from(expr.to_token_stream());
    let (mut text, mut end) = (String::new(), None);
    for token in tokens {
        let span = token.span();
        if end.is_some_and(|end| end != (span.line(), span.column())) {
            text.push(' ');
        }
        text += &span.source_text().unwrap_or_else(|| token.to_string());
        end = Some((span.end().line(), span.end().column()));
    }
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
