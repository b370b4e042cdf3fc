//! Writes a module of `#[func]`s for each seed, for `tests/compare` to include.
//!
//! The functions always compile and always end. Nothing here knows what they compute: the host's
//! run of the same source is the reference.

mod closure;
mod expression;
mod pattern;
mod reference;
mod scope;
mod slice;
mod statement;
mod types;

use std::ops::Range;
use std::path::PathBuf;

use scope::{Helper, Variable, Writer};
use types::Ty;

const SETTING: &str = "ISOKERN_RUST_SEEDS";
const USUAL_SEEDS: Range<u64> = 0..12;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed={SETTING}");
    println!("cargo::rerun-if-changed=build");
    let seeds = match std::env::var_os(SETTING) {
        None => USUAL_SEEDS,
        Some(text) => (text.to_str().and_then(range))
            .ok_or(format!("{SETTING} is {text:?}, but must be a range such as 100..200"))?,
    };
    let folder = PathBuf::from(std::env::var("OUT_DIR")?);
    Ok(std::fs::write(folder.join("seeds.rs"), seeds.map(module).collect::<String>())?)
}

fn range(text: &str) -> Option<Range<u64>> {
    let (first, end) = text.split_once("..")?;
    Some(first.parse().ok()?..end.parse().ok()?).filter(|seeds| !seeds.is_empty())
}

/// For what comes before an operator that can fault. A kernel names the operator's line, and the host
/// the expression's first.
fn on_one_line(operand: &str) -> String {
    operand.replace('\n', " ")
}

fn module(seed: u64) -> String {
    let mut writer = Writer::new(seed);
    let mut functions = String::new();
    for number in 0..writer.below(3) {
        let borrowed = writer.any_type();
        let helper = Helper {
            name: format!("helper{number}"),
            borrowed,
            passed: writer.scalar(),
            result: writer.scalar(),
        };
        let parameters =
            [Variable::borrowed("p", &helper.borrowed, true), Variable::owned("a", &helper.passed)];
        let list = format!("p: &mut {}, mut a: {}", helper.borrowed, helper.passed);
        functions += &writer.function(&helper.name, &list, &parameters, &helper.result, 8);
        writer.helpers.push(helper);
    }
    let parameters = ["a", "b", "c"].map(|name| Variable::owned(name, &writer.scalar()));
    let list = parameters.each_ref().map(|Variable { name, ty, .. }| format!("mut {name}: {ty}"));
    let result =
        if writer.one_in(4) { Ty::Option(writer.scalar().into()) } else { writer.scalar() };
    functions += &writer.function("entry", &list.join(", "), &parameters, &result, 20);
    indent(&format!(
        "mod seed_{seed} {{
        use crate::references::*;
        use crate::support::*;

        {functions}
        struct This;

        #[func]
        impl Seeded for This {{
        fn run(x: u64, y: u64, z: u64, t: &mut u64) -> u64 {{
        entry(Word::from_word(x), Word::from_word(y), Word::from_word(z), t).word()
        }}
        }}

        #[test]
        fn matches_the_host() {{
        crate::compare::<This>(file!());
        }}
        }}\n"
    ))
}

/// Lays the text out by its braces, for whoever has to read a failure.
fn indent(text: &str) -> String {
    let mut depth = 0;
    let line = |line: &str| {
        let line = line.trim();
        let indentation = "    ".repeat(depth - usize::from(line.starts_with('}')));
        depth = depth + line.matches('{').count() - line.matches('}').count();
        format!("{indentation}{line}\n")
    };
    text.lines().map(line).collect()
}
