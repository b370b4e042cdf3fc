//! Writes each form of a kernel into the folder that `ISOKERN_DUMP` names.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Once;

use isokern_ir::Specialization;

use super::{Request, on_a_deep_stack};
use crate::system::files;
use crate::{cache, console};

/// The files of one compilation, if any are wanted.
pub struct Dump(Option<Files>);

struct Files {
    folder: PathBuf,
    /// The start of each name.
    stem: String,
}

impl Dump {
    pub(crate) const OFF: Self = Self(None);

    /// Writes the IR as the front end gave it.
    pub(super) fn begin(folder: Option<&Path>, request: &Request<'_>) -> Self {
        let Some(folder) = folder else { return Self(None) };
        // The instances of a generic kernel share a name, as may kernels of different modules.
        let digest = cache::digest(&(request.module, request.kernel));
        let number = u32::from_be_bytes(digest.as_chunks().0[0]);
        let stem = format!("{}-{number:08x}", plain(request.name()));
        let mut files = Files { folder: folder.into(), stem };
        files.write("ir", on_a_deep_stack(&|| request.module.to_string()).as_bytes());
        if let Some(compiler) = request.device.driver().compiler() {
            _ = write!(
                files.stem,
                ".{}.{}",
                plain(compiler.target()),
                shape(request.specialization)
            );
        }
        Self(Some(files))
    }

    /// Whether it is worth making a form that only people read.
    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    pub fn write(&self, extension: &str, contents: &[u8]) {
        if let Some(files) = &self.0 {
            files.write(extension, contents);
        }
    }
}

impl Files {
    fn write(&self, extension: &str, contents: &[u8]) {
        static WARNED: Once = Once::new();
        let path = self.folder.join(format!("{}.{extension}", self.stem));
        let written =
            files::create_folder(&self.folder).and_then(|()| cache::replace(&path, contents));
        if let Err(error) = written {
            let advice = "set ISOKERN_DUMP to a folder that can be written";
            WARNED
                .call_once(|| console::warn(&format!("cannot write {path:?}: {error}; {advice}")));
        }
    }
}

/// Any text as a short part of a file's name, which means nothing to a file system or a shell.
fn plain(text: &str) -> String {
    let keep = |(place, c): (usize, char)| {
        if c.is_alphanumeric() || (c == '-' && place > 0) { c } else { '_' }
    };
    let mut plain: String = text.char_indices().map(keep).collect();
    plain.truncate(plain.floor_char_boundary(100));
    if plain.is_empty() { "_".into() } else { plain }
}

fn shape(Specialization { group_size: [x, y, z], ragged, disjoint }: Specialization) -> String {
    let axes = "xyz".chars().zip(ragged).filter_map(|(axis, ragged)| ragged.then_some(axis));
    let axes: String = axes.collect();
    let ragged = if axes.is_empty() { "" } else { "-ragged-" };
    let overlapping = if disjoint { "" } else { "-overlapping" };
    format!("{x}x{y}x{z}{ragged}{axes}{overlapping}")
}

#[cfg(test)]
mod tests {
    use super::plain;

    #[test]
    fn a_name_stays_text() {
        assert_eq!(plain("größe_2"), "größe_2");
        assert_eq!(plain("../../a b\\c\n\0$(x)"), "______a_b_c____x_");
        assert_eq!([plain(""), plain("-rf")], ["_", "_rf"]);
        assert_eq!(plain(&"語".repeat(200)), "語".repeat(33));
    }
}
