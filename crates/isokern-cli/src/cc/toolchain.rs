//! Finds clang, and runs it and other tools.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use super::Reported;
use super::files::Files;
use crate::Result;

const OLDEST_CLANG: u32 = 19;
const NEWEST_NAMED: u32 = 40;

pub struct Toolchain {
    clang: OsString,
    /// Clang's own headers are here.
    pub resources: PathBuf,
    pub files: Files,
    is_verbose: bool,
}

impl Toolchain {
    pub fn find(is_verbose: bool) -> Result<Self> {
        let (clang, resources) = find_clang()?;
        Ok(Self { clang, resources, files: Files::find()?, is_verbose })
    }

    pub fn clang(&self) -> Command {
        let mut command = Command::new(&self.clang);
        if let Some(folder) = &self.files.api_headers {
            command.arg("-I").arg(folder);
        }
        command
    }

    /// Runs a tool, which says itself why it fails.
    pub fn run(&self, command: &mut Command) -> Result<()> {
        self.announce(command)?;
        let status = command
            .status()
            .map_err(|error| format!("cannot run {:?}: {error}", command.get_program()))?;
        if status.success() { Ok(()) } else { Err(Reported.into()) }
    }

    pub fn announce(&self, command: &Command) -> Result<()> {
        if self.is_verbose {
            writeln!(std::io::stderr(), "{command:?}")?;
        }
        Ok(())
    }
}

fn find_clang() -> Result<(OsString, PathBuf)> {
    let chosen = std::env::var_os("ISOKERN_CLANG").filter(|name| !name.is_empty());
    let numbered = (OLDEST_CLANG..=NEWEST_NAMED).map(|version| format!("clang++-{version}").into());
    let candidates =
        chosen.map_or_else(|| numbered.chain(["clang++".into()]).collect(), |name| vec![name]);
    let mut reasons = String::new();
    for name in &candidates {
        let printed = match Command::new(name).arg("-print-resource-dir").output() {
            Ok(output) => String::from_utf8_lossy(&output.stdout).trim().to_owned(),
            Err(error) if candidates.len() == 1 => {
                Err(format!("cannot run ISOKERN_CLANG={name:?}: {error}"))?
            }
            Err(_) => continue,
        };
        // The folder is named for the version.
        let version =
            printed.rsplit('/').next().and_then(|name| name.split('.').next()?.parse::<u32>().ok());
        match version {
            Some(OLDEST_CLANG..) => return Ok((name.clone(), printed.into())),
            Some(old) => reasons += &format!(" ({name:?} is version {old})"),
            None => reasons += &format!(" ({name:?} is not clang)"),
        }
    }
    Err(format!(
        "`isokern cc` needs clang {OLDEST_CLANG} or later, and found none{reasons}. On Debian and Ubuntu, \
         run `apt install clang-{OLDEST_CLANG}`; or set ISOKERN_CLANG to the path of a `clang++`"
    ))?
}
