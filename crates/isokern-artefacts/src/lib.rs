//! Finds the files that Cargo has built of a dependency.
//!
//! This crate is internal to isokern and may change in any release. Those files have a hash in their
//! names, which stable Cargo tells only to rustc. A macro runs inside rustc, and so can read it from
//! the command line. An editor expands macros with no such line, so finding nothing is no error.

use std::env::consts::DLL_EXTENSION;
use std::path::Path;

use proc_macro::TokenStream;

/// The bytes of the named dependency's `cdylib`, as an `Option<&[u8]>`.
///
/// It is `None` under `cargo check`, and for a target that has no shared libraries.
#[proc_macro]
pub fn shared_library(name: TokenStream) -> TokenStream {
    let name = name.to_string();
    let mut files = values_of("--extern").into_iter().filter_map(|value| {
        let rlib = value.strip_prefix(&name)?.strip_prefix('=')?.strip_suffix(".rlib")?;
        Some(format!("{rlib}.{DLL_EXTENSION}"))
    });
    expression(&match files.find(|file| Path::new(file).is_file()) {
        Some(file) => format!("Some(include_bytes!({file:?}).as_slice())"),
        None => "None".into(),
    })
}

/// The flags that give another run of rustc the named dependency and no other, as a `&[&str]`.
#[proc_macro]
pub fn rustc_flags(name: TokenStream) -> TokenStream {
    let start = format!("{name}=");
    let named = values_of("--extern").into_iter().filter(|value| value.starts_with(&start));
    let flags: Vec<_> = named
        .map(|value| format!("--extern={value}"))
        .chain(values_of("-L").iter().map(|folder| format!("-L{folder}")))
        .collect();
    expression(&format!("&{flags:?}"))
}

fn values_of(flag: &str) -> Vec<String> {
    let words: Vec<_> = std::env::args_os().collect();
    let pairs = words.windows(2).filter(|pair| pair[0] == flag);
    pairs.filter_map(|pair| Some(pair[1].to_str()?.to_owned())).collect()
}

fn expression(text: &str) -> TokenStream {
    text.parse().expect("its strings are escaped")
}
