//! How much of the host's memory buffers may take.
//!
//! Systems hand out more than they have and kill the process that then touches it, so buffers are
//! counted against the machine's memory here.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::system::memory::physical;
use crate::{Error, ErrorKind, Result, pool};

static TAKEN: AtomicU64 = AtomicU64::new(0);

/// A claim on part of [`total`], given back on drop.
pub struct Claim(u64);

impl Claim {
    pub fn new(bytes: u64) -> Result<Self> {
        Self::as_things_stand(bytes).or_else(|_| {
            // Several devices draw on the host's memory, and each keeps some for reuse.
            pool::trim_every_device();
            Self::as_things_stand(bytes)
        })
    }

    fn as_things_stand(bytes: u64) -> Result<Self> {
        let total = total();
        let add = |taken: u64| taken.checked_add(bytes).filter(|&sum| sum <= total);
        TAKEN.fetch_update(Relaxed, Relaxed, add).map(|_| Self(bytes)).map_err(|taken| {
            let message = format!(
                "cannot allocate {bytes} bytes: the machine has {total}, and buffers hold {taken}"
            );
            Error::new(ErrorKind::OutOfMemory, message)
        })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        TAKEN.fetch_sub(self.0, Relaxed);
    }
}

/// The machine's memory, or the container's if that is less.
pub fn total() -> u64 {
    static TOTAL: OnceLock<u64> = OnceLock::new();
    *TOTAL.get_or_init(|| {
        let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let limits = limit_files(&groups)
            .into_iter()
            .filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok());
        limits.chain(physical()).fold(isize::MAX as u64, u64::min)
    })
}

/// The files that may limit a process in these control groups: each group's and its ancestors'.
fn limit_files(groups: &str) -> Vec<String> {
    let mut files = Vec::new();
    for line in groups.lines() {
        let (mount, path, name) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", path] => ("", path, "memory.max"),
            [_, "memory", path] => ("/memory", path, "memory.limit_in_bytes"),
            _ => continue,
        };
        for folder in std::path::Path::new(path).ancestors() {
            files.push(format!("/sys/fs/cgroup{mount}{}", folder.join(name).display()));
        }
    }
    files
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_parent_control_group_may_hold_the_limit() {
        assert_eq!(
            limit_files("3:cpu:/x\n0::/a\n2:memory:/\n"),
            [
                "/sys/fs/cgroup/a/memory.max",
                "/sys/fs/cgroup/memory.max",
                "/sys/fs/cgroup/memory/memory.limit_in_bytes"
            ]
        );
    }

    #[test]
    fn claims_add_up_and_are_given_back() {
        let most = total() / 5 * 3;
        let first = Claim::as_things_stand(most).unwrap();
        assert_eq!(Claim::as_things_stand(most).err().unwrap().kind(), ErrorKind::OutOfMemory);
        assert!(Claim::as_things_stand(u64::MAX).is_err());
        drop(first);
        assert!(Claim::as_things_stand(most).is_ok());
    }
}
