//! `isokern check`

mod options;
mod outcome;
pub mod output;
mod progress;
mod sarif;
mod totals;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::ArgMatches;
use isokern_findings::render;
use isokern_findings::text::counted;

use self::options::Options;
pub use self::options::command;
use self::outcome::{Failure, Outcome};
use self::progress::Progress;
use self::totals::Totals;
use crate::{Result, child, logs, signals};

pub fn run(matches: &ArgMatches) -> Result<ExitCode> {
    let options = Options::new(matches)?;
    signals::catch();
    let outcome = explore(&options)?;
    signals::release();
    // The files are wanted even if nobody reads the standard error any more.
    _ = print(&outcome, &options);
    let json = options.json.as_ref().map(|file| file.write(&outcome.to_json(&options)));
    let sarif = options.sarif.as_ref().map(|file| file.write(&sarif::log(&outcome)));
    json.transpose().and(sarif.transpose())?;
    signals::end_if_caught();
    Ok(if outcome.failure.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Runs the command with each seed, until one fails.
fn explore(options: &Options) -> Result<Outcome> {
    let mut totals = Totals::default();
    let mut progress = Progress::new(options.seeds.clone());
    let mut seeds = options.seeds.clone();
    let (mut last_seed, mut failure) = (*seeds.start(), None);
    while failure.is_none()
        && let Some(seed) = seeds.next()
    {
        let folder = child::folder("isokern-check-")?;
        let earlier = totals.counts;
        let status = child::run(&mut options.child(seed, folder.path()), || {
            progress.show(seed, || logs::counts_so_far(folder.path(), earlier));
        })?;
        let read = logs::read(folder.path(), &mut totals);
        last_seed = seed;
        failure = if signals::caught().is_some() {
            Some(Failure::Interrupted)
        } else if let Err(why) = read {
            Some(Failure::Incomplete(why))
        } else if totals.has_errors() {
            Some(Failure::Findings)
        } else if !status.success() {
            Some(Failure::Command(status))
        } else if totals.counts.launches == earlier.launches {
            Some(Failure::NothingChecked)
        } else {
            None
        };
    }
    Ok(Outcome {
        report: totals.report(&options.suppressions),
        processes: totals.processes,
        seeds: *options.seeds.start()..=last_seed,
        failure,
    })
}

fn print(outcome: &Outcome, options: &Options) -> io::Result<()> {
    // It drops the colours unless a terminal wants them.
    let mut out = anstream::stderr();
    for finding in &outcome.report.findings {
        writeln!(out, "\n{}", render::coloured(finding))?;
    }
    let (first, last) = (*outcome.seeds.start(), *outcome.seeds.end());
    let seeds =
        if first == last { format!("seed {first}") } else { format!("seeds {first} to {last}") };
    let extent = format!(" in {}, with {seeds}", counted(outcome.processes, "process"));
    writeln!(out)?;
    for line in render::summary(&outcome.report, &extent).lines() {
        writeln!(out, "isokern: {line}")?;
    }
    let Some(failure) = &outcome.failure else { return Ok(()) };
    writeln!(out, "isokern: seed {last} failed: {failure}")?;
    match failure {
        Failure::Findings | Failure::Command(_) | Failure::Interrupted => {
            writeln!(out, "isokern: to replay it: {}", options.replay(last))
        }
        Failure::NothingChecked => writeln!(
            out,
            "isokern: the program must launch a kernel on `Device::from_env()`. A device that it \
             names in code is not checked, and `Device::check` is independent and not counted"
        ),
        Failure::Incomplete(_) => Ok(()),
    }
}
