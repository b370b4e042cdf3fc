//! `isokern cc`: stands in for `nvcc` and `hipcc`.

mod carried;
mod compile;
mod dependencies;
mod files;
mod link;
mod module;
mod notes;
mod options;
mod toolchain;

use std::ffi::OsString;
use std::fmt;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, value_parser};

use self::options::{Goal, Input, Options};
use self::toolchain::Toolchain;
use crate::{Result, child};

const HELP: &str = "\
Compiles HIP or CUDA C++ for any of isokern's devices, in place of nvcc or hipcc

Usage: isokern cc [FLAG]... FILE... [-o OUT]

Files are .cu, .hip, .cpp and .c sources, objects and archives.

  -c, -shared, -lib    Make objects, a shared library or an archive, and not a program
  -rdc=true, -dc       Let device code use that of other files
  --genco              Save only the device code, as a module
  --ready=TARGETS      Add ready code to it, for cpu, avx512, avx2, baseline, neon or cuda
  --ready-block=SIZES  The blocks that this is for, such as 64,16x16; otherwise 256
  --use_fast_math      Let kernels approximate, so that devices may differ
  -fmad=false          Never fuse a * b + c
  --call-unmarked      Let device code call functions that lack __device__
  -Xcompiler FLAGS     Flags for the host's code, between commas
  -v                   Print each command

Flags that choose a GPU are ignored, and all others go to clang. ISOKERN_CLANG names the clang.
";

/// The user's code is wrong, and a compiler has said how.
#[derive(Debug)]
struct Reported;

impl fmt::Display for Reported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("compiling failed")
    }
}

impl std::error::Error for Reported {}

pub fn command() -> Command {
    let words = Arg::new("WORDS").value_parser(value_parser!(OsString)).num_args(0..);
    Command::new("cc")
        .about("Compile HIP or CUDA C++, in place of nvcc or hipcc")
        .override_help(HELP)
        .disable_help_flag(true)
        .arg(words.allow_hyphen_values(true).trailing_var_arg(true))
}

pub fn run(out: &mut dyn Write, matches: &ArgMatches) -> Result<ExitCode> {
    let options = Options::parse(matches.get_many("WORDS").into_iter().flatten().cloned())?;
    match options.goal {
        Goal::Help => write!(out, "{HELP}")?,
        Goal::Version => writeln!(out, "isokern cc {}", env!("CARGO_PKG_VERSION"))?,
        _ if options.inputs.iter().all(|input| matches!(input, Input::Flag(_))) => {
            Err("no file was given; see `isokern cc --help`")?;
        }
        _ => match build(&options) {
            Err(error) if error.is::<Reported>() => return Ok(ExitCode::FAILURE),
            other => other?,
        },
    }
    Ok(ExitCode::SUCCESS)
}

fn build(options: &Options) -> Result<()> {
    let (toolchain, scratch) =
        (Toolchain::find(options.is_verbose)?, child::folder("isokern-cc-")?);
    if options.goal == Goal::Module {
        return module::save(&toolchain, options, scratch.path());
    }
    let is_source = |input: &&Input| matches!(input, Input::Source(..));
    let stops_early = matches!(options.goal, Goal::Objects | Goal::Preprocessed);
    if stops_early
        && options.output.is_some()
        && options.inputs.iter().filter(is_source).count() > 1
    {
        Err("`-o` names one file, but there is one for each source")?;
    }
    let mut linked = Vec::new();
    for (index, input) in options.inputs.iter().enumerate() {
        linked.push(match input {
            Input::Source(path, language) => {
                let stem = scratch.path().join(index.to_string());
                let source =
                    compile::Source { toolchain: &toolchain, options, path, scratch: &stem };
                source.compile(*language)?.into()
            }
            Input::File(path) => path.into(),
            Input::Flag(flag) => flag.clone(),
        });
    }
    if stops_early {
        return Ok(());
    }
    let default = if options.goal == Goal::LinkedDeviceCode { "a_dlink.o" } else { "a.out" };
    let output = options.output.clone().unwrap_or(PathBuf::from(default));
    link::Link { toolchain: &toolchain, options, inputs: linked, scratch: scratch.path() }
        .run(&output)
}

/// Imports device code, as a container.
fn import(sources: &[isokern_hip::Source]) -> Result<Vec<u8>> {
    let program = run_importer(|| isokern_hip::import(sources))?;
    Ok(isokern_hip::container::Container::Program(program).to_bytes())
}

/// Prints what is wrong with the device code.
fn run_importer<T: Send>(
    import: impl FnOnce() -> std::result::Result<T, Vec<isokern_hip::Error>> + Send,
) -> Result<T> {
    const STACK_BYTES: usize = 512 << 20;
    let imported = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        thread.spawn_scoped(scope, import).map(|thread| thread.join())
    })?;
    match imported.map_err(|_| "a bug in isokern stopped the import of the device code")? {
        Ok(imported) => Ok(imported),
        Err(errors) => {
            errors.iter().try_for_each(|error| writeln!(std::io::stderr(), "{error}"))?;
            Err(Reported.into())
        }
    }
}
