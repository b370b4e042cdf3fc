//! The `isokern` command.

mod cache;
mod cc;
mod check;
mod child;
mod devices;
mod inspect;
mod logs;
mod replay;
mod selftest;
mod signals;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Arg, ArgAction, Command, value_parser};
use clap_complete::Shell;

/// For a command that could not be carried out, as against 1 for a test that failed.
const CANNOT_RUN: u8 = 2;

const AFTER_HELP: &str = "\
Examples:
  isokern devices                  See what this machine has
  isokern cc app.cu -o app         Build a HIP or CUDA program for every device
  isokern check -- cargo test      Find races and memory faults, with no GPU
  isokern verify -- ./app          Find a driver's wrong result

Environment:
  ISOKERN_DEVICE   cpu, check, gpu, cuda, vulkan or opencl; `:N` or `:text` picks one
  ISOKERN_CACHE    The folder for compiled kernels, or `off`
  ISOKERN_THREADS  How many threads `cpu` has
  ISOKERN_LLVM     The LLVM library for `cpu`
  NO_COLOR         Print no colours

It exits with 0 on success, 1 if a case or a check failed, and 2 if it could not run.";

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn command() -> Command {
    let flag = |name, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    let devices = Command::new("devices")
        .about("List the devices and what they can do, and say why each absent back end is absent")
        .arg(flag("json", "Print one JSON object"));
    let cache = Command::new("cache")
        .about("Show the disk cache of compiled kernels, which ISOKERN_CACHE names")
        .arg(flag("json", "Print one JSON object"))
        .args_conflicts_with_subcommands(true)
        .subcommand(Command::new("clear").about("Remove its entries, and nothing else"));
    let completions = Command::new("completions")
        .about("Print a script that completes this command in a shell")
        .after_help("For bash, add this to ~/.bashrc:\n  source <(isokern completions bash)")
        .arg(
            Arg::new("shell").value_name("SHELL").required(true).value_parser(value_parser!(Shell)),
        );
    Command::new("isokern")
        .about("Kernels written in Rust, HIP or CUDA, on the CPU and the GPU")
        .after_help(AFTER_HELP)
        .version(env!("CARGO_PKG_VERSION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([
            cc::command(),
            check::command(),
            verify::command(),
            replay::command(),
            inspect::command(),
            devices,
            selftest::command(),
            cache,
            completions,
        ])
}

fn run(out: &mut dyn Write) -> Result<ExitCode> {
    match command().get_matches().subcommand() {
        Some(("cc", options)) => cc::run(out, options),
        Some(("check", options)) => check::run(options),
        Some(("verify", options)) => verify::run(options),
        Some(("replay", options)) => replay::run(out, options),
        Some(("inspect", options)) => inspect::run(out, options),
        Some(("devices", options)) => devices::list(out, options.get_flag("json")),
        Some(("cache", options)) => match options.subcommand() {
            Some(_) => cache::clear(out),
            None => cache::show(out, options.get_flag("json")),
        },
        Some(("selftest", options)) => selftest::run(out, options),
        Some(("completions", options)) => {
            // It would panic if it could not write.
            let (shell, mut script) = (options.get_one::<Shell>("shell"), Vec::new());
            clap_complete::generate(
                *shell.expect("it is required"),
                &mut command(),
                "isokern",
                &mut script,
            );
            Ok(out.write_all(&script).map(|()| ExitCode::SUCCESS)?)
        }
        _ => unreachable!("clap accepts only the commands above"),
    }
}

fn in_units(bytes: u64) -> String {
    let (unit, shift) = match bytes.checked_ilog2() {
        Some(30..) => ("GiB", 30),
        Some(20..) => ("MiB", 20),
        _ => ("KiB", 10),
    };
    format!("{} {unit}", (bytes as f64 / f64::from(1 << shift) * 10.0).floor() / 10.0)
}

fn main() -> ExitCode {
    run(&mut io::stdout()).unwrap_or_else(|error| {
        let io_kind = error.downcast_ref::<io::Error>().map(io::Error::kind);
        // A reader such as `head` has seen enough, and needs no message.
        if io_kind != Some(io::ErrorKind::BrokenPipe) {
            _ = writeln!(io::stderr(), "isokern: {error}");
        }
        ExitCode::from(CANNOT_RUN)
    })
}
