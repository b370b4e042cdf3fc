//! A hash of a crate's sources, for its build script.
//!
//! This crate is internal to isokern and may change in any release. Cached code must not outlive
//! the passes and emitters that made it, and a version number does not change with every edit.
//! Each crate hashes only its own files, so an edit rebuilds nothing that it would not have anyway.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

/// Gives the crate `env!("ISOKERN_FINGERPRINT")`: its version, and a hash of these files and folders.
pub fn export(paths: &[&str]) -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for path in paths {
        println!("cargo::rerun-if-changed={path}");
        add(Path::new(path), &mut hasher)?;
    }
    let version = std::env::var("CARGO_PKG_VERSION").map_err(io::Error::other)?;
    println!("cargo::rustc-env=ISOKERN_FINGERPRINT={version}+{:016x}", hasher.finish());
    Ok(())
}

fn add(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        let entries = path.read_dir()?.map(|entry| Ok(entry?.path()));
        let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        return entries.iter().try_for_each(|entry| add(entry, hasher));
    }
    // An editor's lock may be a link that leads nowhere, and its backups are not compiled.
    if path.is_file() && path.extension().is_some_and(|ending| ending == "rs" || ending == "cl") {
        (path.file_name(), std::fs::read(path)?).hash(hasher);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_edit_to_a_source_changes_the_hash() -> io::Result<()> {
        let root = std::env::temp_dir().join(format!("isokern-fingerprint-{}", std::process::id()));
        std::fs::create_dir_all(root.join("passes/deep"))?;
        let after = |file, text| {
            let mut hasher = DefaultHasher::new();
            std::fs::write(root.join(file), text)?;
            add(&root, &mut hasher).map(|()| hasher.finish())
        };
        let first = after("passes/deep/fold.rs", "a + b")?;
        assert_ne!(after("passes/deep/fold.rs", "a - b")?, first);
        assert_eq!(after("passes/deep/fold.rs", "a + b")?, first);
        assert_eq!(after("passes/fold.rs~", "a backup")?, first);
        assert_ne!(after("passes/builtins.cl", "a header")?, first);
        std::fs::remove_dir_all(root)
    }
}
