//! The twin of one function, and the hidden sibling through which calls find it.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Block, Expr, FnArg, Pat, ReturnType, Signature, Type, parse_quote};

use crate::body::Body;
use crate::normalise::normalise;
use crate::operator::require_overloads;
use crate::refuse::check_signature;
use crate::syntax::{
    bare_type, conditions, free_sibling, has_intrinsics, hidden, is_slice_reference, private,
    sibling, take_attribute, unsupported,
};

/// Silences what the original already reports, and what only the copy would.
pub fn quiet() -> TokenStream {
    quote! {
        #[allow(
            warnings, unused, nonstandard_style, overflowing_literals, arithmetic_overflow,
            unconditional_panic, unfulfilled_lint_expectations,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}

enum Source {
    /// A trait's method without a default.
    Declared,
    Block(Block),
    /// `#[op(..)]`: one operation of the IR.
    Op(Expr),
    /// `#[intrinsic(..)]`: a function that drives the lowering itself.
    Intrinsic(Expr),
}

pub struct Twin {
    signature: Signature,
    source: Source,
    conditions: TokenStream,
    name: String,
    /// It belongs to no type, so calling its bare name is recursion.
    pub is_free: bool,
    pub track_caller: bool,
    inline: bool,
    uses_up: bool,
}

impl Twin {
    /// Takes isokern's attributes off the function, and leaves it the body that the host runs.
    pub fn new(
        attributes: &mut Vec<Attribute>,
        signature: &Signature,
        block: Option<&mut Block>,
    ) -> syn::Result<Self> {
        check_signature(signature)?;
        take_attribute(attributes, "func");
        let mut internal =
            |name| has_intrinsics().then(|| take_attribute(attributes, name)).flatten();
        let uses_up = internal("uses_up").is_some();
        let mut argument =
            |name| internal(name).map(|found| found.parse_args::<Expr>()).transpose();
        let source = match (argument("op")?, argument("intrinsic")?, argument("host")?, block) {
            (Some(op), ..) => Source::Op(op),
            (_, Some(intrinsic), ..) => Source::Intrinsic(intrinsic),
            (.., Some(host), Some(block)) => {
                normalise(block)?;
                Source::Block(std::mem::replace(block, parse_quote!({ #host })))
            }
            (.., Some(block)) => {
                normalise(block)?;
                Source::Block(block.clone())
            }
            (.., None) => Source::Declared,
        };
        let has = |text: &str| {
            let spelt =
                |found: &Attribute| found.meta.to_token_stream().to_string().replace(' ', "");
            attributes.iter().any(|found| !found.path().is_ident("doc") && spelt(found) == text)
        };
        Ok(Self {
            signature: signature.clone(),
            source,
            conditions: conditions(attributes),
            name: signature.ident.unraw().to_string(),
            is_free: false,
            track_caller: has("track_caller"),
            inline: has("inline(always)"),
            uses_up,
        })
    }

    /// Says that this is a method of the type.
    pub fn within(&mut self, owner: &Type) {
        if let Type::Path(path) = bare_type(owner)
            && let Some(last) = path.path.segments.last()
        {
            self.name = format!("{}::{}", last.ident, self.name);
        }
    }

    pub fn rewrite(&mut self, visitor: &mut impl VisitMut) {
        visitor.visit_signature_mut(&mut self.signature);
        if let Source::Block(block) = &mut self.source {
            visitor.visit_block_mut(block);
        }
    }

    /// The sibling as a trait declares it.
    pub fn declaration(&self) -> TokenStream {
        let (conditions, signature, quiet) = (&self.conditions, self.sibling_signature(), quiet());
        quote!(#conditions #[doc(hidden)] #quiet #signature;)
    }

    /// A function that takes the same arguments, and whose return type names the twin.
    pub fn sibling(&self, visibility: &impl ToTokens) -> syn::Result<TokenStream> {
        if let Source::Declared = self.source {
            return Ok(self.declaration());
        }
        let (private, quiet) = (private(), quiet());
        let (conditions, signature) = (&self.conditions, self.sibling_signature());
        let slots = signature.inputs.iter().enumerate().map(|(index, input)| {
            let slot = hidden(&format!("parameter{index}"));
            match input {
                FnArg::Receiver(receiver) => {
                    let this = receiver.self_token;
                    quote!(let #slot = #private::probe::Slot::of(&#this);)
                }
                FnArg::Typed(_) => quote!(let #slot = #private::probe::Slot::of(&#slot);),
            }
        });
        let body = self.describe()?;
        Ok(quote! {
            #conditions #[doc(hidden)] #[inline] #quiet
            #visibility #signature {
                #(#slots)*
                #private::Call::new(move || { #body })
            }
        })
    }

    /// An expression that gives the twin's `Description`, for a signature whose types have names.
    pub fn description(&self) -> syn::Result<TokenStream> {
        let private = private();
        let slots = self.signature.inputs.iter().enumerate().map(|(index, input)| {
            let slot = hidden(&format!("parameter{index}"));
            let ty = match input {
                FnArg::Receiver(receiver) => &receiver.ty,
                FnArg::Typed(typed) => &typed.ty,
            };
            quote!(let #slot = #private::probe::Slot::<#ty>::new();)
        });
        let body = self.describe()?;
        Ok(quote!({ #(#slots)* #body }))
    }

    fn result(&self) -> Type {
        match &self.signature.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) => (**ty).clone(),
        }
    }

    fn sibling_signature(&self) -> Signature {
        let (private, result) = (private(), self.result());
        let mut signature = self.signature.clone();
        let name = &self.signature.ident;
        signature.ident = if self.is_free { free_sibling(name.span()) } else { sibling(name) };
        signature.constness = None;
        signature.output = parse_quote!(-> #private::Call<#result, impl #private::Twin>);
        require_overloads(&mut signature.generics);
        for (index, input) in signature.inputs.iter_mut().enumerate() {
            match input {
                FnArg::Receiver(receiver) if receiver.reference.is_none() => {
                    receiver.mutability = None;
                }
                FnArg::Receiver(_) => {}
                FnArg::Typed(typed) => {
                    let name = hidden(&format!("parameter{index}"));
                    typed.attrs.clear();
                    *typed.pat = parse_quote!(#name);
                }
            }
        }
        signature
    }

    fn describe(&self) -> syn::Result<TokenStream> {
        let (private, result) = (private(), self.result());
        let first = hidden("parameter0");
        let receiver = match self.signature.receiver() {
            Some(_) => quote!(#private::Declared::of(#first)),
            None => quote!(::core::default::Default::default()),
        };
        let block = match &self.source {
            Source::Block(block) => block,
            Source::Op(op) => {
                return Ok(quote!(#private::Description::op::<#result>(#receiver, #op)));
            }
            Source::Intrinsic(lower) => {
                return Ok(quote!(#private::Description::intrinsic(#receiver, #lower)));
            }
            Source::Declared => return Err(unsupported(&self.signature, "this needs a body")),
        };

        let mut body = Body::new(self.is_free.then(|| self.signature.ident.clone()));
        let (mut bindings, mut parameters) = (Vec::new(), Vec::new());
        for (index, input) in self.signature.inputs.iter().enumerate() {
            let mut pattern = match input {
                FnArg::Receiver(receiver) => {
                    let mutable = receiver.mutability.filter(|_| receiver.reference.is_none());
                    let this = hidden(crate::body::SELF);
                    parse_quote!(#mutable #this)
                }
                FnArg::Typed(typed) => Pat::Type(syn::PatType { attrs: vec![], ..typed.clone() }),
            };
            parameters.push(body.irrefutable(&mut pattern)?);
            let pattern = if let Pat::Type(typed) = pattern { *typed.pat } else { pattern };
            let slot = hidden(&format!("parameter{index}"));
            bindings.push(quote!(let #pattern = #slot.value();));
        }
        let mut block = block.clone();
        let tree = body.block(&mut block)?;
        let (slots, probes, variables) = body.finish();

        let Self { name, track_caller, inline, uses_up, .. } = self;
        let start = block.brace_token.span.open().unwrap();
        let (file, line, column) = (start.file(), start.line() as u32, start.column() as u32);
        let declared = (0..parameters.len()).map(|index| hidden(&format!("parameter{index}")));
        let signature = hidden("signature");
        let returns_slice = is_slice_reference(&result);
        // Nothing after `loop {}` is borrow-checked or compiled, but all of it is type-checked.
        let copy = quote_spanned!(block.brace_token.span.open()=> loop {} #(#bindings)* #block);
        Ok(quote! {
            use #private::{methods::*, probe as __probe, tree as __tree};
            static __CODE: __tree::Code = {
                use __tree::{Condition as C, Expr as E, Operator as O, Pattern as P};
                __tree::Code {
                    name: #name,
                    module: ::core::module_path!(),
                    file: #file,
                    line: #line,
                    column: #column,
                    track_caller: #track_caller,
                    inline: #inline,
                    uses_up: #uses_up,
                    variables: &[#variables],
                    lambda: __tree::Lambda {
                        parameters: &[#(#parameters),*],
                        body: #tree,
                        returns_slice: #returns_slice,
                    },
                }
            };
            #slots
            let _ = || -> #result { #copy };
            let #signature = (
                [#(#private::Declared::of(#declared)),*],
                #private::Declared::of(__probe::Slot::<#result>::new()),
            );
            #private::Description::code(#receiver, &__CODE, &[#probes], &#signature.0, #signature.1)
        })
    }
}
