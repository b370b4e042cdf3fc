//! What a back end that makes machine code implements.

use std::path::Path;

use isokern_ir::Module;
use isokern_ir::passes::{Prepared, Tuning};

use super::Dump;
use crate::driver::Code;
use crate::{Error, ErrorKind, Result};

/// Turns kernels into *images*: bytes that another process can load without a compiler.
///
/// Any thread may call any method. The runtime keeps the process from exiting during
/// [`start`](Self::start), [`translate`](Self::translate) and [`load`](Self::load), adds the
/// kernel's name to an error, and turns a panic into one.
pub trait Compiler: Send + Sync {
    /// The hardware that its images run on, such as `x86-64-v4` or `sm_90`.
    fn target(&self) -> &str;

    /// The targets of a saved module's [images](super::ready) that it can load, best first.
    fn ready_targets(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// Tells the outside compiler from every other version and build of it, without loading it.
    /// An error says why there is none: then cached images still run, and the rest is interpreted.
    fn toolchain(&self) -> Result<&str, &str>;

    /// Loads the outside compiler. The answer of [`toolchain`](Self::toolchain) is then final.
    fn start(&self) -> Result<()> {
        Ok(())
    }

    fn tuning(&self) -> Tuning;

    /// Makes an image, and shows `dump` the forms on the way. There is a toolchain, and it has
    /// been started.
    fn translate(&self, prepared: &Prepared, dump: &Dump) -> Result<Vec<u8>>;

    /// # Safety
    ///
    /// This build of isokern translated a kernel of `module` into the image, for this target.
    unsafe fn load(&self, image: &[u8], module: &Module) -> Result<Box<dyn Code>>;
}

/// An image of a file of machine code, and the numbers that are needed to launch it.
///
/// The file comes first, so that it is as well aligned as the image.
pub(crate) fn join_image(mut file: Vec<u8>, words: &[u64]) -> Vec<u8> {
    file.extend(words.iter().chain([&(words.len() as u64)]).flat_map(|word| word.to_le_bytes()));
    file
}

/// Undoes [`join_image`]. `read` makes sense of the numbers.
pub(crate) fn split_image<T>(
    image: &[u8],
    read: impl FnOnce(&[u64]) -> Option<T>,
) -> Result<(&[u8], T)> {
    let parts = || {
        let (rest, count) = image.split_last_chunk()?;
        let bytes = usize::try_from(u64::from_le_bytes(*count)).ok()?.checked_mul(8)?;
        let (file, words) = rest.split_at(rest.len().checked_sub(bytes)?);
        let words: Vec<_> = words.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        Some((file, read(&words)?))
    };
    parts().ok_or_else(|| Error::new(ErrorKind::Compile, "its compiled form is malformed"))
}

/// Changes whenever another file is installed as this library, or a link to it is moved.
pub(crate) fn library_identity(path: &Path) -> std::io::Result<String> {
    let path = path.canonicalize()?;
    let metadata = path.metadata()?;
    let name = path.file_name().unwrap_or_default();
    Ok(format!("{name:?} of {} bytes, {:?}", metadata.len(), metadata.modified()?))
}
