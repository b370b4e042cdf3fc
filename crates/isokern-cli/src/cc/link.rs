//! Links objects with isokern's library, and their relocatable device code with one another.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use isokern_hip::Source;
use isokern_hip::container::{Container, MAGIC};

use super::options::{Goal, Options};
use super::toolchain::Toolchain;
use crate::Result;

/// Holds the container that `linked.container` is, and registers it before any other constructor.
const REGISTRATION: &str = r#"
__asm__(".section .rodata\n.local linked\nlinked: .incbin \"linked.container\"\n.previous");
extern const char linked[] __attribute__((visibility("hidden")));
void isokernRtRegisterLinked(const char *);
__attribute__((constructor(101))) static void announce(void) { isokernRtRegisterLinked(linked); }
"#;

pub struct Link<'a> {
    pub toolchain: &'a Toolchain,
    pub options: &'a Options,
    pub inputs: Vec<OsString>,
    pub scratch: &'a Path,
}

impl Link<'_> {
    pub fn run(mut self, output: &Path) -> Result<()> {
        let is_file = |input: &&OsString| Path::new(input).is_file();
        match self.options.goal {
            Goal::Archive => {
                let archive = self.scratch.join("new.a");
                self.toolchain.run(
                    Command::new("ar")
                        .arg("rcs")
                        .arg(&archive)
                        .args(self.inputs.iter().filter(is_file)),
                )?;
                std::fs::copy(archive, output)
                    .map_err(|error| format!("cannot write {output:?}: {error}"))?;
                Ok(())
            }
            Goal::LinkedDeviceCode => {
                let files = self.files().into_iter().map(|file| relocatable(&file));
                self.registration(&files.collect::<Result<Vec<_>>>()?.concat(), output)
            }
            _ => {
                // Only the linker knows which members of an archive are used.
                self.link(output)?;
                let sources = if output.is_file() { relocatable(output)? } else { Vec::new() };
                if sources.is_empty() {
                    return Ok(());
                }
                std::fs::remove_file(output)?;
                let object = self.scratch.join("linked.o");
                self.registration(&sources, &object)?;
                self.inputs.push(object.into());
                self.link(output)
            }
        }
    }

    /// The inputs, with the archive that each `-l` names.
    fn files(&self) -> Vec<PathBuf> {
        let folders = || {
            self.inputs.windows(2).filter(|pair| pair[0] == "-L").map(|pair| Path::new(&pair[1]))
        };
        let file = |input: &OsString| match input.to_str().and_then(|flag| flag.strip_prefix("-l"))
        {
            Some(name) => {
                folders().map(|it| it.join(format!("lib{name}.a"))).find(|it| it.is_file())
            }
            None => Some(PathBuf::from(input)).filter(|path| path.is_file()),
        };
        self.inputs.iter().filter_map(file).collect()
    }

    fn link(&self, output: &Path) -> Result<()> {
        let libraries = self.toolchain.files.libraries()?;
        let mut command = self.toolchain.clang();
        command
            .arg("-Wno-unused-command-line-argument")
            .args(&self.options.link)
            .args(&self.inputs);
        command.arg("-L").arg(&libraries).args([
            "-lisokern_c",
            "-pthread",
            "-Xlinker",
            "-rpath",
            "-Xlinker",
        ]);
        self.toolchain.run(command.arg(libraries).arg("-o").arg(output))
    }

    fn registration(&self, sources: &[Source], object: &Path) -> Result<()> {
        std::fs::write(self.scratch.join("linked.container"), super::import(sources)?)?;
        std::fs::write(self.scratch.join("linked.c"), REGISTRATION)?;
        let mut command = self.toolchain.clang();
        command
            .args(["-x", "c", "-fPIC", "-c", "-I"])
            .arg(self.scratch)
            .arg(self.scratch.join("linked.c"));
        self.toolchain.run(command.arg("-o").arg(object))
    }
}

/// The relocatable device code in an object, an archive or a program.
fn relocatable(path: &Path) -> Result<Vec<Source>> {
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read {path:?}: {error}"))?;
    let starts = memchr::memmem::find_iter(&bytes, MAGIC).map(|start| &bytes[start..]);
    let source = |bytes| match Container::from_bytes(bytes)
        .map_err(|why| format!("cannot link {path:?}: {why}"))?
    {
        Container::Relocatable(source) => Ok(source),
        Container::Program(_) => unreachable!("it is relocatable"),
    };
    starts.filter(|bytes| Container::is_relocatable(bytes)).map(source).collect()
}
