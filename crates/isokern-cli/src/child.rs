//! One run of the user's command.

use std::ffi::{OsStr, OsString};
use std::process::{Command, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use clap::{Arg, value_parser};
use isokern_findings::text::is_control;
use tempfile::TempDir;

use crate::{Result, signals};

const POLL: [Duration; 2] = [Duration::from_millis(1), Duration::from_millis(50)];
/// A terminal signals the child as well, and many programs take a second Ctrl-C as "at once".
const PASS_ON_AFTER: Duration = Duration::from_millis(500);
const KILL_AFTER: Duration = Duration::from_secs(5);

pub fn argument() -> Arg {
    Arg::new("COMMAND")
        .help("The program and its arguments. No shell is used")
        .value_parser(value_parser!(OsString))
        .num_args(1..)
        .trailing_var_arg(true)
        .required(true)
}

/// For what other processes write, such as their logs or objects.
pub fn folder(prefix: &str) -> Result<TempDir> {
    let folder = tempfile::Builder::new().prefix(prefix).tempdir();
    Ok(folder.map_err(|error| format!("cannot make a temporary folder: {error}"))?)
}

/// Calls `meanwhile` many times a second until the command has ended.
pub fn run(command: &mut Command, mut meanwhile: impl FnMut()) -> Result<ExitStatus> {
    let program = command.get_program().to_owned();
    let mut child = command.spawn().map_err(|error| format!("cannot run {program:?}: {error}"))?;

    let started = Instant::now();
    let (mut interrupted, mut is_passed_on) = (None, false);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if let Some(signal) = signals::caught() {
            let waited = interrupted.get_or_insert_with(Instant::now).elapsed();
            if waited > KILL_AFTER {
                child.kill()?;
            } else if waited > PASS_ON_AFTER && !is_passed_on {
                signals::pass_on(signal, &mut child);
                is_passed_on = true;
            }
        }
        meanwhile();
        // Often at first, so that a thousand seeds of a short program do not wait for this loop.
        thread::sleep((started.elapsed() / 20).clamp(POLL[0], POLL[1]));
    }
}

/// A word for a shell. Unlike the `shlex` crate's, it spells out control characters and what
/// is not UTF-8.
pub fn quoted(word: &OsStr) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+=:,./@%".contains(c);
    match word.to_str().filter(|text| !text.contains(is_control)) {
        Some("") => "''".into(),
        Some(text) if text.chars().all(is_plain) && !text.starts_with('=') => text.into(),
        Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
        None => {
            let spelt = word.as_encoded_bytes().iter().map(|&byte| match char::from(byte) {
                c if is_plain(c) || c == ' ' => c.to_string(),
                _ => format!("\\{byte:03o}"),
            });
            format!("$'{}'", spelt.collect::<String>())
        }
    }
}
