//! The profiler that `ISOKERN_PROFILE` starts in a program that does not ask for one.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use super::{Profiler, file};
use crate::sync::lock;
use crate::{Error, ErrorKind, Result, console, settings};

const VARIABLE: &str = "ISOKERN_PROFILE";

/// With where its trace goes.
static PROFILER: Mutex<Option<(Profiler, Option<PathBuf>)>> = Mutex::new(None);

/// Only the first call reads the variable. If it is bad, every call says so.
pub(crate) fn start_from_env() -> Result<()> {
    static STARTED: OnceLock<Result<()>> = OnceLock::new();
    STARTED.get_or_init(start).clone()
}

fn start() -> Result<()> {
    let Some(text) = settings::text(VARIABLE)? else { return Ok(()) };
    let invalid =
        |why: String| Error::new(ErrorKind::InvalidSetting, format!("{VARIABLE}={text:?}: {why}"));
    let started = match text.trim().to_ascii_lowercase().as_str() {
        "0" | "off" => return Ok(()),
        "1" | "on" => (Profiler::with_trace_limit(0)?, None),
        name if name.ends_with(".json") => {
            // The program may change its folder, and should not run for hours in vain.
            let path = std::path::absolute(text.replace("%p", &std::process::id().to_string()));
            let path = path.map_err(|error| invalid(error.to_string()))?;
            file::probe(&path).map_err(|error| invalid(error.to_string()))?;
            (Profiler::start()?, Some(path))
        }
        _ => {
            let choices = "use `on` for a table, or a path that ends in `.json` for a trace too";
            return Err(invalid(choices.into()));
        }
    };
    *lock(&PROFILER) = Some(started);
    Ok(())
}

/// Reports, when the process exits and its queued work has been dealt with.
pub(crate) fn at_exit() {
    let Some((profiler, path)) = lock(&PROFILER).take() else { return };
    let profile = profiler.stop();
    _ = write!(std::io::stderr().lock(), "isokern: profile\n{profile}");
    let Some(path) = path else { return };
    match profile.save_trace(&path) {
        Ok(()) => _ = writeln!(std::io::stderr(), "isokern: the trace is in {path:?}"),
        Err(error) => console::warn(&error.to_string()),
    }
}
