//! Prepares each file in `shapes/` and checks the result against the file's own comments:
//!
//! | Comment | Meaning |
//! |---|---|
//! | `//: cpu`, `//: gpu`, `//: unoptimized` | Only that tuning. Otherwise `cpu` and `gpu` |
//! | `//: grid GROUP ITEMS` | The launch. Otherwise one group of 64 |
//! | `//: overlapping` | Arguments may overlap |
//! | `//: N TEXT` | Exactly so many lines contain the text |
//! | `//: order A < B` | Every line with the one text comes before every line with the other |
//! | `//: run SCALARS...` | The effects equal the original's, without a fault |
//! | `//: fault SCALARS...` | The same, with a fault |

use std::path::Path;

use isokern_ir::passes::{Tuning, prepare};
use isokern_ir::{Specialization, parse};

use crate::run::{Pair, line, module, specialization};

#[test]
fn each_file_has_the_shape_and_effects_that_it_states() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ir/shapes");
    let mut failures = Vec::new();
    let paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let text = std::fs::read_to_string(&path).unwrap();
        if std::panic::catch_unwind(|| check(&text)).is_err() {
            eprintln!("(that was {})\n", path.display());
            failures.push(path);
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

fn numbers(text: &str) -> Vec<u64> {
    text.split_whitespace().map(|word| word.parse::<i128>().unwrap() as u64).collect()
}

fn check(text: &str) {
    let original = module(text);
    let claims = text.lines().filter_map(|line| line.strip_prefix("//: "));
    let claims: Vec<_> = claims.map(|claim| claim.split_once(' ').unwrap_or((claim, ""))).collect();
    let claim = |name| claims.iter().find(|claim| claim.0 == name).map(|claim| claim.1);
    let grid = numbers(claim("grid").unwrap_or("64 64"));
    let geometry = line(grid[0] as u32, grid[1]);
    let disjoint = claim("overlapping").is_none();
    let specialization = Specialization { disjoint, ..specialization(&geometry) };
    let all =
        [("cpu", Tuning::cpu()), ("gpu", Tuning::gpu()), ("unoptimized", Tuning::unoptimized())];
    let named: Vec<_> = all.into_iter().filter(|(name, _)| claim(name).is_some()).collect();
    for (name, tuning) in if named.is_empty() { &all[..2] } else { &named } {
        let pair = Pair::of(&original, prepare(&original, 0, &specialization, tuning), geometry);
        let whole = pair.prepared.module().to_string();
        assert_eq!(parse(&whole).unwrap().to_string(), whole);
        let shape = pair.prepared.function().to_string();
        let places = |text: &str| -> Vec<usize> {
            shape
                .lines()
                .enumerate()
                .filter(|(_, line)| line.contains(text))
                .map(|(at, _)| at)
                .collect()
        };
        for &(word, rest) in &claims {
            let holds = match word {
                "cpu" | "gpu" | "unoptimized" | "grid" | "overlapping" => true,
                "run" | "fault" => {
                    pair.assert_same(&numbers(rest)).fault.is_some() == (word == "fault")
                }
                "order" => {
                    let (first, second) = rest.split_once(" < ").unwrap();
                    places(first).last().zip(places(second).first()).is_some_and(|(a, b)| a < b)
                }
                count => places(rest).len() == count.parse::<usize>().unwrap(),
            };
            assert!(holds, "`{word} {rest}` does not hold for {name}:\n{shape}");
        }
    }
}
