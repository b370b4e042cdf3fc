//! Fuzzes the module reader, the IR's parser or its verifier for a time, and names each seed that fails.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use isokern_conformance::fuzz::{Corpus, Target};

const USAGE: &str = "usage: fuzz reader|parser|verifier SECONDS [FIRST_SEED]\nWith 0 seconds, it runs that seed alone.";
const MOST_FAILURES: u64 = 20;
/// No input is large enough to excuse this.
const SLOW: Duration = Duration::from_secs(10);

fn main() -> ExitCode {
    let args = Vec::from_iter(std::env::args().skip(1));
    let is_named = |target: &Target| {
        args.first().is_some_and(|it| it.eq_ignore_ascii_case(&format!("{target:?}")))
    };
    let number = |at: usize| args.get(at).map(|text| text.parse::<u64>());
    let (Some(target), Some(Ok(seconds)), Ok(first)) =
        (Target::ALL.into_iter().find(is_named), number(1), number(2).unwrap_or(Ok(0)))
    else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    // As much as a loaded module's kernels are read with.
    let thread = std::thread::Builder::new()
        .stack_size(64 << 20)
        .spawn(move || fuzz(target, seconds, first));
    match thread.map(std::thread::JoinHandle::join) {
        Ok(Ok(0)) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

/// Gives the number of failures.
fn fuzz(target: Target, seconds: u64, first: u64) -> u64 {
    let (corpus, began, mut accepted, mut failures) = (Corpus::gather(true), Instant::now(), 0, 0);
    for seed in first.. {
        let start = Instant::now();
        match std::panic::catch_unwind(|| target.run(&corpus, seed)) {
            Ok(is_accepted) if start.elapsed() < SLOW => accepted += u64::from(is_accepted),
            outcome => {
                println!("seed {seed} {}", if outcome.is_ok() { "is slow" } else { "panics" });
                failures += 1;
            }
        }
        if began.elapsed().as_secs() >= seconds || failures == MOST_FAILURES {
            println!(
                "{target:?}: {} inputs, {accepted} accepted, {failures} failures",
                seed + 1 - first
            );
            break;
        }
    }
    failures
}
