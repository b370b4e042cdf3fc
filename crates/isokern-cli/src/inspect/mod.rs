//! `isokern inspect`: lists what a saved module holds. It runs none of it.

mod describe;
mod text;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use isokern_findings::text::printable;
use isokern_module::format;

use crate::Result;
use crate::check::output::escape_controls;

pub fn command() -> Command {
    let file = Arg::new("FILE").value_parser(value_parser!(PathBuf)).required(true);
    let json = Arg::new("json").long("json").action(ArgAction::SetTrue);
    Command::new("inspect")
        .about("List what a saved module holds, and what a device needs to run it")
        .args([file.help("The module"), json.help("Print one JSON object")])
}

pub fn run(out: &mut dyn Write, options: &ArgMatches) -> Result<ExitCode> {
    let path: &Path = options.get_one::<PathBuf>("FILE").expect("it is required");
    let module = format::read_file(path).and_then(|bytes| describe::module(&bytes));
    let module = module.map_err(|why| printable(&format!("cannot inspect {path:?}: {why}")))?;
    if options.get_flag("json") {
        writeln!(out, "{}", escape_controls(&format!("{module:#}")))?;
    } else {
        text::lines(&module).iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
    }
    let mut kernels = text::items(&module["kernels"]);
    let is_sound = kernels.all(|kernel| kernel["error"].is_null());
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
