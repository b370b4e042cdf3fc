//! Shows what the passes make of a module in text form.

use std::process::ExitCode;
use std::time::Instant;

use isokern_ir::passes::{Tuning, prepare_observed};
use isokern_ir::{Specialization, parse, verify};

const USAGE: &str = "\
usage: prepare FILE cpu|gpu|unoptimized [--each]

Prints the file's first kernel as prepared for its own group size, or else for groups of 256, and
the time that each pass took. With --each, prints it after every pass that changed it.";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let result = match &args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [file, tuning] => show(file, tuning, false),
        [file, tuning, "--each"] => show(file, tuning, true),
        _ => Err(USAGE.into()),
    };
    result.map_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn show(file: &str, tuning: &str, each: bool) -> Result<(), Box<dyn std::error::Error>> {
    let tuning = match tuning {
        "cpu" => Tuning::cpu(),
        "gpu" => Tuning::gpu(),
        "unoptimized" => Tuning::unoptimized(),
        _ => return Err(USAGE.into()),
    };
    let module =
        parse(&std::fs::read_to_string(file).map_err(|error| format!("{file}: {error}"))?)?;
    verify(&module)?;
    let group_size = module.kernels.first().ok_or("the module has no kernel")?.group_size;
    let group_size = group_size.unwrap_or([256, 1, 1]);
    let specialization = Specialization { group_size, ragged: [false; 3], disjoint: true };
    let mut times = std::collections::BTreeMap::new();
    let (mut started, mut last) = (Instant::now(), String::new());
    let prepared = prepare_observed(&module, 0, &specialization, &tuning, &mut |pass, function| {
        let (runs, time) = times.entry(pass).or_insert((0, 0.0));
        (*runs, *time) = (*runs + 1, *time + started.elapsed().as_secs_f64());
        if let Some(text) = each.then(|| function.to_string()).filter(|text| *text != last) {
            println!("// after {pass}\n{text}");
            last = text;
        }
        started = Instant::now();
    });
    println!("{}", prepared.module());
    for (pass, (runs, time)) in times {
        eprintln!("{pass:>20} {runs:3} runs {:9.3} ms", time * 1e3);
    }
    Ok(())
}
