//! Turns one source file into an object, with its device code inside.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use isokern_hip::HEADERS;
use isokern_hip::container::Container;

use super::dependencies::DeviceRule;
use super::options::{Goal, Language, Options};
use super::toolchain::Toolchain;
use super::{Reported, notes};
use crate::Result;

/// Clang parses both dialects as HIP, for a GPU whose code is never made.
const AS_HIP: &str = "-x hip -nogpulib -nogpuinc --offload-arch=gfx1030 -fdeclspec \
    -D__ISOKERN_GPU_SOURCE__ -Wno-unknown-pragmas -Wno-c++11-narrowing -Wno-register \
    -Wno-unused-command-line-argument -Wno-pass-failed";

/// Optimising gives the types of fields that are copied, but no pass may run: the checker must see
/// each access as it is written. `-fmath-errno` keeps maths functions as calls. A `long double` gets
/// the host's size, so that structs agree and the importer can refuse it.
const FOR_DEVICE: &str = "--cuda-device-only -emit-llvm -S -O1 -Xclang -disable-llvm-passes \
    -Xclang -disable-lifetime-markers -g -fno-discard-value-names -fmath-errno -fno-builtin-printf \
    -fno-strict-return -Xclang -mlong-double-128 -w \
    -D__ISOKERN_DEVICE__ -U__AMDGCN__ -U__AMDGPU__ -U__AMD__ -U__gfx1030__ \
    -U__GFX10__";

const AS_CUDA: &str = "-U__HIP__ -U__HIPCC__ -U__HIP_DEVICE_COMPILE__ -D__CUDACC__ \
    -D__CUDACC_VER_MAJOR__=12 -D__CUDACC_VER_MINOR__=0 -D__CUDACC_VER_BUILD__=0 -D__CUDA_ARCH_LIST__=700";

/// Clang's mode for offloading the standard algorithms makes device code of every function, and
/// leaves it to us to refuse those that a kernel reaches and that cannot run.
const CALLING_UNMARKED: &str = "-Xclang --hipstdpar -U__HIPSTDPAR__";

fn declares_kernel(line: &str) -> bool {
    let before = line.split_once("__global__").map(|(before, _)| before.trim_start());
    before.is_some_and(|before| {
        !before.starts_with('*') && !["//", "/*", "\""].iter().any(|it| before.contains(it))
    })
}

pub struct Source<'a> {
    pub toolchain: &'a Toolchain,
    pub options: &'a Options,
    pub path: &'a Path,
    /// The start of the names of its temporary files.
    pub scratch: &'a Path,
}

impl Source<'_> {
    /// Gives the object's path.
    pub fn compile(&self, language: Language) -> Result<PathBuf> {
        let Self { options, path, .. } = *self;
        let language = if language == Language::Either { self.sniff()? } else { language };
        let beside =
            |ending| Path::new(path.file_name().unwrap_or_default()).with_extension(ending);
        let object = match (options.goal, &options.output) {
            (Goal::Objects | Goal::Preprocessed, Some(output)) => output.clone(),
            (Goal::Objects, None) => options.output_folder.join(beside("o")),
            (Goal::Preprocessed, None) => "-".into(),
            _ => self.scratch.with_extension("o"),
        };
        let mut host = self.clang(language);
        // The checker names the lines of allocations, copies and launches.
        host.arg("-gline-tables-only").args(&options.host);
        let has = |flag: &str| options.host.iter().any(|it| it == flag);
        let is_temporary = object.starts_with(self.scratch.parent().unwrap_or(self.scratch));
        let target = if is_temporary {
            options.output.clone().unwrap_or(beside("o"))
        } else {
            object.clone()
        };
        let mut device_rule = None;
        if is_temporary && (has("-MD") || has("-MMD")) {
            if !has("-MF") {
                host.arg("-MF").arg(target.with_extension("d"));
            }
            if !has("-MT") {
                host.arg("-MQ").arg(&target);
            }
        }
        if matches!(language, Language::Cuda | Language::Hip) {
            // Integers wrap in kernels, and programs compare those with the same code on the host.
            host.args(["--cuda-host-only", "-fwrapv"]);
            if options.goal != Goal::Preprocessed {
                let container = self.scratch.with_extension("container");
                std::fs::write(&container, self.device_code(language)?)?;
                device_rule = DeviceRule::new(options, self.scratch);
                host.args(["-Xclang", "-fcuda-include-gpubinary", "-Xclang"]).arg(container);
            }
        }
        self.toolchain.run(host.arg("-c").arg(path).arg("-o").arg(&object))?;
        device_rule.map_or(Ok(()), |rule| rule.save(&target, false))?;
        Ok(object)
    }

    /// To hipcc a `.cpp` file is HIP, and to nvcc it is only for the host, with none of CUDA's names.
    fn sniff(&self) -> Result<Language> {
        let mut command = self.clang(Language::Cxx);
        self.toolchain.announce(command.args(["-M", "-MG", "-w"]).arg(self.path))?;
        let included = command.stderr(Stdio::null()).output()?.stdout;
        let (included, text) = (String::from_utf8_lossy(&included), std::fs::read(self.path)?);
        let is_hip = included.contains("/hip/hip_")
            || String::from_utf8_lossy(&text).lines().any(declares_kernel);
        Ok(if is_hip { Language::Hip } else { Language::Cxx })
    }

    fn device_code(&self, language: Language) -> Result<Vec<u8>> {
        let source = self.device_source(language)?;
        if self.options.is_relocatable {
            Ok(Container::Relocatable(source).to_bytes())
        } else {
            super::import(&[source])
        }
    }

    pub fn device_source(&self, language: Language) -> Result<isokern_hip::Source> {
        let Options { is_fast_math, is_unfused, .. } = *self.options;
        let mut device = self.clang(language);
        device.args(FOR_DEVICE.split_whitespace());
        device.args(DeviceRule::new(self.options, self.scratch).iter().flat_map(DeviceRule::flags));
        device.arg(if is_unfused { "-ffp-contract=off" } else { "-ffp-contract=on" });
        // These define macros, on which the layout of a struct may depend.
        for flag in self.options.link.iter().filter_map(|flag| flag.to_str()) {
            device.args((flag.starts_with("-m") || flag.starts_with("-fopenmp")).then_some(flag));
        }
        device.args((language == Language::Cuda).then_some("-D__CUDA_ARCH__=700"));
        self.toolchain.announce(device.arg(self.path).args(["-o", "-"]))?;
        let output = device.output()?;
        let printed = String::from_utf8_lossy(&output.stderr);
        let mut errors = std::io::stderr().lock();
        write!(errors, "{}", printed.replace(" when compiling for gfx1030", " in device code"))?;
        if !output.status.success() {
            notes::for_errors(&printed).try_for_each(|note| writeln!(errors, "{note}"))?;
            return Err(Reported.into());
        }
        drop(errors);
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        Ok(isokern_hip::Source { text, fast_math: is_fast_math && !is_unfused })
    }

    fn clang(&self, language: Language) -> Command {
        let Self { toolchain, options, .. } = *self;
        let mut command = toolchain.clang();
        let is_cxx = |standard: &&String| standard.contains("++");
        let standard =
            options.standard.as_ref().filter(|it| is_cxx(it) == (language != Language::C));
        let default = if language == Language::C { "gnu17" } else { "gnu++17" };
        command.arg(format!("-std={}", standard.map_or(default, String::as_str)));
        let mut renamed = OsString::from("-fdebug-prefix-map=");
        renamed.extend([toolchain.files.headers.as_os_str(), "=".as_ref(), HEADERS.as_ref()]);
        // Ours come first, so that a toolkit that is installed and named by `-I` is not used.
        command.arg(renamed).arg("-I").arg(&toolchain.files.headers).arg("-D__ISOKERN__");
        command.args(options.has_own_streams.then_some("-DCUDA_API_PER_THREAD_DEFAULT_STREAM"));
        match language {
            Language::C => command.args(["-x", "c", "-Wno-unused-command-line-argument"]),
            Language::Cxx | Language::Either => {
                command.args(["-x", "c++", "-Wno-unused-command-line-argument"])
            }
            Language::Cuda | Language::Hip => {
                command.args(AS_HIP.split_whitespace());
                command
                    .args(["-fuse-cuid=none", "-Xclang"])
                    .arg(format!("-cuid={:x}", self.identity()));
                command.args(AS_CUDA.split_whitespace().filter(|_| language == Language::Cuda));
                command.args(CALLING_UNMARKED.split(' ').filter(|_| options.calls_unmarked));
                command.args(options.is_relocatable.then_some("-fgpu-rdc"));
                command.args(options.has_own_streams.then_some("-fgpu-default-stream=per-thread"));
                command.arg("-isystem").arg(toolchain.resources.join("include/cuda_wrappers"));
                command.arg("-include").arg(toolchain.files.headers.join("cuda_runtime.h"))
            }
        };
        command.args(&options.common);
        command
    }

    /// Tells its static names from those of another file, and of this one with other flags.
    fn identity(&self) -> u64 {
        use std::hash::{Hash, Hasher};
        let mut hasher = std::hash::DefaultHasher::new();
        // A module is linked with nothing else, and its bytes may not depend on its name.
        let output = self.options.output.as_ref().filter(|_| self.options.goal != Goal::Module);
        (self.path.canonicalize().ok(), &self.options.common, output).hash(&mut hasher);
        hasher.finish()
    }
}
