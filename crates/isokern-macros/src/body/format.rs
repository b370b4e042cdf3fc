//! Format strings, as `std::fmt` reads them.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Expr, Lit, LitStr};

use super::Body;
use crate::syntax::{bare_expr, optional, unsupported};

enum Piece {
    Text(String),
    /// An index into the arguments, and the tokens of a `Format`.
    Argument(usize, TokenStream),
    /// An operand of `assert_eq!`, of which only the type is named if it cannot be shown.
    Operand(usize),
}

#[derive(Default)]
pub struct Text {
    pieces: Vec<Piece>,
    arguments: Vec<Expr>,
}

impl Text {
    /// Reads the arguments of a formatting macro, of which there may be none.
    pub fn parse(arguments: &[Expr]) -> syn::Result<Self> {
        let mut text = Self::default();
        let [template, arguments @ ..] = arguments else { return Ok(text) };
        let Some(template) = string(template) else {
            return Err(unsupported(template, "expected a string literal"));
        };
        let mut names = Vec::new();
        for argument in arguments {
            let (name, value) = match argument {
                Expr::Assign(named) => (named.left.to_token_stream().to_string(), &*named.right),
                _ => (String::new(), argument),
            };
            names.push(name);
            text.arguments.push(value.clone());
        }

        let invalid = |message: &str| unsupported(template, message);
        let (source, mut next) = (template.value(), 0);
        let mut rest = &*source;
        while let Some(brace) = rest.find(['{', '}']) {
            text.push(&rest[..brace]);
            rest = &rest[brace..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                text.push(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let (inside, after) =
                rest[1..].split_once('}').ok_or_else(|| invalid("unmatched brace"))?;
            rest = after;
            let (name, specification) = inside.split_once(':').unwrap_or((inside, ""));
            let (name, specification) = (name.trim(), specification.trim_end());
            let index = if name.is_empty() {
                next += 1;
                next - 1
            } else if let Ok(index) = name.parse() {
                index
            } else if let Some(index) = names.iter().position(|known| known == name) {
                index
            } else {
                let mut captured: Ident = syn::parse_str(name).or_else(|_| match name {
                    "self" => Ok(Ident::new("self", Span::call_site())),
                    _ => Err(invalid("invalid name in a format string")),
                })?;
                captured.set_span(template.span());
                names.push(name.into());
                text.arguments.push(syn::parse_quote!(#captured));
                names.len() - 1
            };
            match text.arguments.get(index).map(string) {
                None => return Err(invalid("this format string needs more arguments")),
                Some(Some(literal)) if specification.is_empty() => text.push(&literal.value()),
                Some(_) => {
                    let message =
                        "kernel code needs a literal width and precision, and has no `x?` or `p`";
                    let format = format(specification).ok_or_else(|| invalid(message))?;
                    text.pieces.push(Piece::Argument(index, format));
                }
            }
        }
        text.push(rest);
        Ok(text)
    }

    pub fn push(&mut self, text: &str) {
        self.pieces.push(Piece::Text(text.into()));
    }

    pub fn prepend(&mut self, text: &str) {
        self.pieces.insert(0, Piece::Text(text.into()));
    }

    pub fn push_debug(&mut self, operand: Expr) {
        self.pieces.push(Piece::Operand(self.arguments.len()));
        self.arguments.push(operand);
    }
}

impl Body {
    /// What stands for the text in the copy, and its tree.
    pub(super) fn text(&mut self, mut text: Text) -> syn::Result<(TokenStream, TokenStream)> {
        let shown = |index| {
            text.pieces.iter().any(|piece| matches!(piece, Piece::Argument(i, _) if *i == index))
        };
        for (index, argument) in text.arguments.iter_mut().enumerate() {
            if string(argument).is_some() && !shown(index) {
                *argument = syn::parse_quote!(());
            }
        }
        let arguments = self.each(&mut text.arguments)?;
        let pieces = text.pieces.iter().map(|piece| match piece {
            Piece::Text(text) => quote!(__tree::Piece::Text(#text)),
            Piece::Argument(index, format) => quote!(__tree::Piece::Argument(#index, #format)),
            Piece::Operand(index) => quote!(__tree::Piece::Operand(#index)),
        });
        let copies = &text.arguments;
        Ok((
            quote!({ #(let _ = &(#copies);)* }),
            quote!(__tree::Text { pieces: &[#(#pieces),*], arguments: #arguments }),
        ))
    }
}

fn string(expr: &Expr) -> Option<&LitStr> {
    match bare_expr(expr) {
        Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text),
        _ => None,
    }
}

/// Reads `[[fill]align][+][#][0][width][.precision][style]`.
fn format(specification: &str) -> Option<TokenStream> {
    let alignment = |symbol| match symbol {
        Some('<') => Some(quote!(__tree::Align::Left)),
        Some('^') => Some(quote!(__tree::Align::Center)),
        Some('>') => Some(quote!(__tree::Align::Right)),
        _ => None,
    };
    let mut symbols = specification.chars();
    let (first, after_first) = (symbols.next(), symbols.as_str());
    let (fill, align, mut rest) = match (alignment(symbols.next()), alignment(first)) {
        (Some(align), _) => (first, Some(align), symbols.as_str()),
        (None, Some(align)) => (None, Some(align), after_first),
        (None, None) => (None, None, specification),
    };
    let [plus, _, alternate, zero] = ['+', '-', '#', '0'].map(|symbol| take(&mut rest, symbol));
    let width = digits(&mut rest).unwrap_or(0);
    let precision = if take(&mut rest, '.') { Some(digits(&mut rest)?) } else { None };
    let style = match rest {
        "" => quote!(Display),
        "?" => quote!(Debug),
        "x" => quote!(LowerHex),
        "X" => quote!(UpperHex),
        "o" => quote!(Octal),
        "b" => quote!(Binary),
        "e" => quote!(LowerExp),
        "E" => quote!(UpperExp),
        _ => return None,
    };
    let fill = optional(fill.map(|fill| quote!(#fill)));
    let (align, precision) = (optional(align), optional(precision.map(|digits| quote!(#digits))));
    Some(quote! {
        __tree::Format {
            style: __tree::Style::#style,
            fill: #fill,
            align: #align,
            plus: #plus,
            alternate: #alternate,
            zero: #zero,
            width: #width,
            precision: #precision,
        }
    })
}

fn take(rest: &mut &str, symbol: char) -> bool {
    rest.strip_prefix(symbol).map(|after| *rest = after).is_some()
}

fn digits(rest: &mut &str) -> Option<u16> {
    let end = rest.find(|symbol: char| !symbol.is_ascii_digit()).unwrap_or(rest.len());
    let number = rest[..end].parse().ok()?;
    *rest = &rest[end..];
    Some(number)
}
