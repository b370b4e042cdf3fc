//! The flags of nvcc and hipcc, and where each goes.
//!
//! `scripts/api` lists the flags by finding them in this file's strings, so those that are only
//! refused belong in `notes`.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::module::Ready;
use crate::Result;

/// Of two that are asked for, the later in this list wins, since it stops earlier.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    #[default]
    Program,
    Archive,
    /// An object with the relocatable device code of the inputs, for another linker.
    LinkedDeviceCode,
    Objects,
    /// A saved module with the device code of the sources.
    Module,
    Preprocessed,
    Version,
    Help,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Cuda,
    Hip,
    /// C++, which is HIP if it turns out to have device code.
    Either,
    Cxx,
    C,
}

/// In the order that the linker is to see them.
pub enum Input {
    Source(PathBuf, Language),
    File(PathBuf),
    Flag(OsString),
}

#[derive(Default)]
pub struct Options {
    pub goal: Goal,
    pub output: Option<PathBuf>,
    /// Where objects go that `output` does not name.
    pub output_folder: PathBuf,
    pub inputs: Vec<Input>,
    /// For every compilation.
    pub common: Vec<OsString>,
    /// For the host's only, in the order given, since a later flag may undo part of an earlier one.
    pub host: Vec<OsString>,
    /// Those of the host's that linking gets too.
    pub link: Vec<OsString>,
    pub standard: Option<String>,
    pub is_relocatable: bool,
    pub is_fast_math: bool,
    pub is_unfused: bool,
    pub has_own_streams: bool,
    /// Device code may call functions that are not marked `__device__`.
    pub calls_unmarked: bool,
    pub is_verbose: bool,
    pub ready: Ready,
    language: Option<Language>,
    files_read: usize,
}

/// These take a value, after `=` or as the next word.
const IGNORED_WITH_VALUE: &str = "-arch --gpu-architecture -code --gpu-code -gencode \
    --generate-code --offload-arch --amdgpu-target --cuda-gpu-arch -ccbin --compiler-bindir \
    -Xptxas --ptxas-options -Xnvlink --nvlink-options -Xcudafe -Xfatbin -maxrregcount \
    --maxrregcount -t --threads -cudart --cudart -cudadevrt --cudadevrt -ftz --ftz -prec-div \
    --prec-div -prec-sqrt --prec-sqrt -diag-suppress --diag-suppress --rocm-path --hip-path \
    --cuda-path -split-compile --split-compile --machine -m -dopt --dopt \
    -keep-dir --keep-dir";
const IGNORED: &str = "-lineinfo --generate-line-info -G --device-debug -m64 -restrict --restrict \
    -expt-relaxed-constexpr --expt-relaxed-constexpr -expt-extended-lambda --expt-extended-lambda \
    -extended-lambda --extended-lambda -res-usage --resource-usage -Wno-deprecated-gpu-targets \
    --Wno-deprecated-gpu-targets -forward-unknown-to-host-compiler -forward-unknown-to-host-linker \
    --forward-unknown-to-host-compiler -allow-unsupported-compiler --allow-unsupported-compiler \
    --hip-link -munsafe-fp-atomics -mno-wavefrontsize64 -fno-gpu-rdc -dlto --display-error-number \
    -extra-device-vectorization --extra-device-vectorization -src-in-ptx --source-in-ptx \
    -keep --keep -link --link";
const WARNING_KINDS: &str = "all-warnings cross-execution-space-call reorder default-stream-launch \
    missing-launch-bounds ext-lambda-captures-this deprecated-declarations";

/// Those that isokern's own library replaces.
const RUNTIMES: &str = "cudart cudart_static cudadevrt cuda culibos amdhip64 hip_hcc";

/// Flags whose value may follow at once, with nvcc's long names for them.
const WITH_VALUE: [(&str, &str); 17] = [
    ("-I", "--include-path"),
    ("-D", "--define-macro"),
    ("-U", "--undefine-macro"),
    ("-include", "--pre-include"),
    ("-isystem", "--system-include"),
    ("-iquote", ""),
    ("-idirafter", ""),
    ("-MF", "--dependency-output"),
    ("-MT", "--dependency-target-name"),
    ("-MQ", ""),
    ("-L", "--library-path"),
    ("-l", "--library"),
    ("-x", "--x"),
    ("-o", "--output-file"),
    ("-Xlinker", "--linker-options"),
    ("-Xcompiler", "--compiler-options"),
    ("-Xclang", ""),
];

/// The starts of the flags that decide what the source means, and so go to the device's pass too.
const MEANINGFUL: &str = "-W -w -pedantic -fno-exceptions -fno-rtti -funsigned-char -fsigned-char \
    -fshort-enums -fpermissive -fms-extensions -ftemplate-depth -fconstexpr- -fbracket-depth \
    -ferror-limit -fdiagnostics- -fcolor-diagnostics -nostdinc";
const MEANINGFUL_AND_LINKED: &str = "-pthread -stdlib --sysroot --gcc-toolchain --gcc-install-dir";

/// Given for the host, these must not reach the kernels. Any other is read as if it stood alone.
const ABOUT_FLOATS: &str = "-ffast-math -fno-fast-math -Ofast -ffp-contract";

fn among(table: &str, word: &str) -> bool {
    table.split_whitespace().any(|known| known == word)
}

fn starts_as(table: &str, word: &str) -> bool {
    table.split_whitespace().any(|start| word.starts_with(start))
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// Whether it is one of the lists that nvcc's `-Werror` takes.
fn are_warning_kinds(list: &str) -> bool {
    list.split(',').all(|kind| among(WARNING_KINDS, kind))
}

type Words = VecDeque<OsString>;

impl Options {
    pub fn parse(words: impl Iterator<Item = OsString>) -> Result<Self> {
        let (mut options, mut words) = (Self::default(), words.collect::<Words>());
        while let Some(word) = words.pop_front() {
            match word.to_str().filter(|word| word.starts_with(['-', '@'])) {
                Some(file) if file.starts_with('@') => {
                    options.read_flags(&file[1..], &mut words)?
                }
                Some(flag) => options.flag(flag, &mut words)?,
                None if word.as_encoded_bytes().starts_with(b"-") => {
                    Err(format!("the flag {word:?} is not UTF-8"))?
                }
                None => options.file(word.into())?,
            }
        }
        let is_output =
            |path: &Path| options.output.as_ref().is_some_and(|it| is_same_file(it, path));
        if options
            .inputs
            .iter()
            .any(|it| matches!(it, Input::Source(path, _) | Input::File(path) if is_output(path)))
        {
            Err("the output would overwrite an input")?;
        }
        options.ready.check(options.goal == Goal::Module)?;
        Ok(options)
    }

    fn read_flags(&mut self, path: &str, rest: &mut Words) -> Result<()> {
        const MOST_FILES: usize = 100;
        self.files_read += 1;
        if self.files_read > MOST_FILES {
            Err(format!("there are more than {MOST_FILES} files of flags; does one name itself?"))?;
        }
        let text = std::fs::read_to_string(path)
            .map_err(|error| format!("cannot read {path:?}: {error}"))?;
        let words = shlex::split(&text.replace('\r', "\n"))
            .ok_or(format!("a quote in {path:?} is not closed"))?;
        words.into_iter().rev().for_each(|word| rest.push_front(word.into()));
        Ok(())
    }

    fn file(&mut self, path: PathBuf) -> Result<()> {
        if let Err(error) = path.metadata() {
            Err(format!("cannot read {path:?}: {error}"))?;
        }
        let language = match path.extension().and_then(|ending| ending.to_str()).unwrap_or_default()
        {
            "o" | "a" | "so" | "obj" => None,
            _ if self.language.is_some() => self.language,
            "cu" => Some(Language::Cuda),
            "hip" => Some(Language::Hip),
            "cpp" | "cc" | "cxx" | "C" | "c++" => Some(Language::Either),
            "c" => Some(Language::C),
            _ => None,
        };
        self.inputs.push(match language {
            Some(language) => Input::Source(path, language),
            None => Input::File(path),
        });
        Ok(())
    }

    fn flag(&mut self, flag: &str, rest: &mut Words) -> Result<()> {
        let (name, attached) =
            flag.split_once('=').map_or((flag, None), |(name, it)| (name, Some(it)));
        super::notes::refuse_flag(name)?;
        let precedes_kind = rest.front().is_some_and(|it| are_warning_kinds(&it.to_string_lossy()));
        let precedes_number =
            rest.front().and_then(|it| it.to_str()).is_some_and(|it| it.parse::<u8>().is_ok());
        let mut value = || match attached {
            Some(value) => Ok(value.to_owned()),
            None => rest
                .pop_front()
                .and_then(|it| it.into_string().ok())
                .ok_or(format!("`{name}` needs a value")),
        };
        let truth = |value: String| {
            value.parse::<bool>().map_err(|_| format!("`{name}` takes `true` or `false`"))
        };
        match name {
            "-h" | "--help" => self.aim_at(Goal::Help)?,
            "-V" | "--version" => self.aim_at(Goal::Version)?,
            "-v" | "--verbose" => self.is_verbose = true,
            "-c" | "--compile" | "-dw" | "--device-w" => self.aim_at(Goal::Objects)?,
            "-dc" | "--device-c" => {
                self.is_relocatable = true;
                self.aim_at(Goal::Objects)?;
            }
            "-dlink" | "--device-link" => self.aim_at(Goal::LinkedDeviceCode)?,
            "-lib" | "--lib" => self.aim_at(Goal::Archive)?,
            "--genco" | "-cubin" | "--cubin" | "-fatbin" | "--fatbin" => {
                self.aim_at(Goal::Module)?
            }
            "--ready" => self.ready.add_targets(&value()?)?,
            "--ready-block" => self.ready.add_blocks(&value()?)?,
            "-E" | "-M" | "-MM" => {
                self.aim_at(Goal::Preprocessed)?;
                self.host.push(flag.into());
            }
            "-MD" | "-MMD" | "-MP" => self.host.push(flag.into()),
            "-shared" | "--shared" => {
                self.for_host_and_link("-fPIC");
                self.for_host_and_link("-shared");
            }
            "-fgpu-rdc" => self.is_relocatable = true,
            "-rdc" | "--relocatable-device-code" => self.is_relocatable = truth(value()?)?,
            "-fmad" | "--fmad" => self.is_unfused = !truth(value()?)?,
            "-use_fast_math" | "--use_fast_math" => self.is_fast_math = true,
            "-ffast-math" | "-Ofast" | "-ffp-contract" => {
                self.is_fast_math |= attached.is_none();
                self.is_unfused |= attached == Some("off");
                self.host.push(flag.into());
            }
            "-fno-fast-math" => {
                self.is_fast_math = false;
                self.host.push(flag.into());
            }
            "-default-stream" | "--default-stream" | "-fgpu-default-stream" => {
                self.has_own_streams = match &*value()? {
                    "per-thread" => true,
                    "legacy" | "null" => false,
                    other => Err(format!(
                        "`{name}` takes legacy, null or per-thread, and not {other:?}"
                    ))?,
                };
            }
            "--call-unmarked" => self.calls_unmarked = true,
            "-std" | "--std" => self.standard = Some(value()?),
            "-O" | "--optimize" if attached.is_some() || precedes_number => {
                self.host.push(format!("-O{}", value()?).into())
            }
            "-odir" | "--output-directory" => self.output_folder = value()?.into(),
            "-optf" | "--options-file" => {
                let path = value()?;
                self.read_flags(&path, rest)?;
            }
            "-Xarch_host" => match value()? {
                flag if starts_as(ABOUT_FLOATS, &flag) => self.host.push(flag.into()),
                flag => rest.push_front(flag.into()),
            },
            "-Xarch_device" => self.for_device(&value()?)?,
            "--disable-warnings" => self.common.push("-w".into()),
            "--generate-dependencies" => return self.flag("-M", rest),
            "--generate-dependencies-with-compile" => return self.flag("-MD", rest),
            "--debug" => self.host.push("-g".into()),
            "-Werror" | "--Werror" if attached.is_some_and(are_warning_kinds) => {}
            "-Werror" | "--Werror" if attached.is_none() && precedes_kind => drop(value()?),
            _ if among(IGNORED_WITH_VALUE, name) => drop(value()?),
            _ if among(IGNORED, name) => {}
            _ => return self.other(flag, rest),
        }
        Ok(())
    }

    /// Few flags are let through, since others could change the code that the importer expects.
    fn for_device(&mut self, flag: &str) -> Result<()> {
        match flag {
            "-ffast-math" | "-Ofast" => self.is_fast_math = true,
            "-fno-fast-math" => self.is_fast_math = false,
            "-ffp-contract=off" => self.is_unfused = true,
            "-ffp-contract=on" | "-ffp-contract=fast" => self.is_unfused = false,
            // Kernels are always optimised, and always have their lines.
            _ if starts_as("-O -g", flag) => {}
            // Clang picks the pass, and keeps the order among the other macros.
            _ if starts_as("-D -U", flag) && flag.len() > 2 => {
                self.common.extend(["-Xarch_device", flag].map(OsString::from));
            }
            _ => Err(format!(
                "`-Xarch_device` takes -DNAME, -UNAME, -ffp-contract=off, on or fast, -ffast-math, \
                 -fno-fast-math, -O or -g, and not {flag:?}"
            ))?,
        }
        Ok(())
    }

    fn for_host_and_link(&mut self, flag: &str) {
        self.host.push(flag.into());
        self.link.push(flag.into());
    }

    fn aim_at(&mut self, goal: Goal) -> Result<()> {
        let pair = [self.goal, goal];
        if self.goal != goal && pair.iter().all(|it| (Goal::Archive..=Goal::Objects).contains(it)) {
            Err("only one of `-c`, `-dc`, `-dlink` and `-lib` can say what to make")?;
        }
        self.goal = self.goal.max(goal);
        Ok(())
    }

    fn other(&mut self, flag: &str, rest: &mut Words) -> Result<()> {
        for (short, long) in WITH_VALUE {
            let attached = [long, short].into_iter().filter(|it| !it.is_empty()).find_map(|name| {
                let after = flag.strip_prefix(name)?;
                (name == short || after.is_empty() || after.starts_with('=')).then_some(after)
            });
            let value = match attached {
                None => continue,
                Some("") => rest.pop_front().ok_or(format!("`{flag}` needs a value"))?,
                Some(value) => value.strip_prefix('=').unwrap_or(value).into(),
            };
            return self.with_value(short, value, rest);
        }
        match flag {
            _ if flag.starts_with("-Wl,") => self.inputs.push(Input::Flag(flag.into())),
            _ if starts_as(MEANINGFUL, flag) => self.common.push(flag.into()),
            _ => {
                self.common.extend(starts_as(MEANINGFUL_AND_LINKED, flag).then(|| flag.into()));
                self.for_host_and_link(flag);
            }
        }
        Ok(())
    }

    fn with_value(&mut self, flag: &str, value: OsString, rest: &mut Words) -> Result<()> {
        let text = value.to_string_lossy().into_owned();
        let parts = || text.trim_matches('"').split([',', ' ']).filter(|part| !part.is_empty());
        match flag {
            "-o" => self.output = Some(value.into()),
            "-x" => {
                self.language = match &*text {
                    "cu" | "cuda" => Some(Language::Cuda),
                    "hip" => Some(Language::Hip),
                    "c++" => Some(Language::Cxx),
                    "c" => Some(Language::C),
                    "none" => None,
                    _ => Err(format!("`-x` takes cu, hip, c++, c or none, and not {text:?}"))?,
                };
            }
            "-Xcompiler" if text.starts_with("-Wl,") => self.inputs.push(Input::Flag(value)),
            "-Xcompiler" => {
                for part in parts().rev() {
                    rest.push_front(part.into());
                    if starts_as(ABOUT_FLOATS, part) {
                        rest.push_front("-Xarch_host".into());
                    }
                }
            }
            "-I" if !Path::new(&value).exists() => {
                self.common.extend(text.split(',').flat_map(|folder| [flag.into(), folder.into()]));
            }
            "-Xlinker" => {
                let parts = text.split(',').flat_map(|part| ["-Xlinker", part]);
                self.inputs.extend(parts.map(|word| Input::Flag(word.into())));
            }
            "-l" => {
                for library in parts().filter(|library| !among(RUNTIMES, library)) {
                    super::notes::refuse_library(library)?;
                    self.inputs.push(Input::Flag(format!("-l{library}").into()));
                }
            }
            "-L" => self.inputs.extend([flag.into(), value].map(Input::Flag)),
            "-MF" | "-MT" | "-MQ" | "-Xclang" => self.host.extend([flag.into(), value]),
            _ => self.common.extend([flag.into(), value]),
        }
        Ok(())
    }
}
