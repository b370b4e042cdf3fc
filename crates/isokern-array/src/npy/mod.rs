//! NumPy's `.npy` format: a magic string, a version, a header that is a Python dictionary, and the
//! elements' bytes.

mod dtype;
mod header;
mod ranges;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

pub use dtype::{Dtype, Kind};
use header::Header;
pub use ranges::{Opened, header_for, write_at};

use crate::problem::Problem;
use crate::replace;

/// NumPy's own limit.
const MAX_AXES: usize = 64;

/// The array that a file held.
#[derive(Debug, PartialEq)]
pub struct Loaded {
    pub shape: Vec<usize>,
    /// Whether the first axis is the contiguous one.
    pub fortran_order: bool,
    /// In the host's byte order, and aligned only to a byte.
    pub data: Vec<u8>,
}

/// Reads the first array of a file, whose elements must be exactly `dtype`.
pub fn load(path: &Path, dtype: Dtype) -> Result<Loaded, Problem> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    read(Source { reader: file, left: metadata.is_file().then_some(metadata.len()) }, dtype)
}

/// Writes what `numpy.save` would. `data` is row-major, in the host's byte order.
pub fn save(path: &Path, dtype: Dtype, shape: &[usize], data: &[u8]) -> Result<(), Problem> {
    let bytes = byte_count(dtype, shape)?;
    if bytes != data.len() {
        return Err(Problem::Invalid(format!(
            "shape {shape:?} of {dtype} takes {bytes} bytes, but {} were given",
            data.len()
        )));
    }
    let header = header::encode(dtype, shape);
    Ok(replace::write(path, |file| {
        file.write_all(&header)?;
        file.write_all(data)
    })?)
}

fn read(mut source: Source<impl Read>, dtype: Dtype) -> Result<Loaded, Problem> {
    let Header { descr, fortran_order, shape } = header::read(&mut source)?;
    let order = dtype.match_descr(&descr)?;
    let mut data = source.exactly(byte_count(dtype, &shape)?, &describe(dtype, &shape))?;
    dtype.make_native(&mut data, order);
    Ok(Loaded { shape, fortran_order, data })
}

fn describe(dtype: Dtype, shape: &[usize]) -> String {
    format!("the data of shape {shape:?} and type {dtype}")
}

fn byte_count(dtype: Dtype, shape: &[usize]) -> Result<usize, Problem> {
    if shape.len() > MAX_AXES {
        let axes = shape.len();
        return Err(Problem::Invalid(format!(
            "the array has {axes} axes, but a .npy file has at most {MAX_AXES}"
        )));
    }
    // As in NumPy, an empty array's other axes count too, or its strides would overflow.
    let bytes = shape
        .iter()
        .try_fold(dtype.bytes, |bytes, &length| bytes.checked_mul(length.max(1)))
        .filter(|&bytes| isize::try_from(bytes).is_ok())
        .ok_or_else(|| {
            Problem::Invalid(format!("shape {shape:?} of {dtype} is too large for any memory"))
        })?;
    Ok(if shape.contains(&0) { 0 } else { bytes })
}

/// A reader that allocates only for bytes that are really there.
struct Source<R> {
    reader: R,
    /// Unknown for a pipe or a device.
    left: Option<u64>,
}

impl<R: Read> Source<R> {
    fn at_most(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        // With no length to trust, the vector grows as bytes arrive, which is also fallible.
        if let Some(left) = &mut self.left {
            let present = (*left).min(count as u64);
            *left -= present;
            bytes.try_reserve_exact(present as usize).map_err(|_| {
                let message = format!("there is no memory for its {present} bytes");
                io::Error::new(io::ErrorKind::OutOfMemory, message)
            })?;
        }
        self.reader.by_ref().take(count as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Fails if it is known to have fewer bytes.
    fn require(&self, count: usize, part: &str) -> Result<(), Problem> {
        self.left
            .filter(|&left| left < count as u64)
            .map_or(Ok(()), |left| Err(truncated(part, count, left)))
    }

    fn exactly(&mut self, count: usize, part: &str) -> Result<Vec<u8>, Problem> {
        self.require(count, part)?;
        let bytes = self.at_most(count)?;
        if bytes.len() < count {
            Err(truncated(part, count, bytes.len() as u64))
        } else {
            Ok(bytes)
        }
    }
}

fn truncated(part: &str, count: usize, found: u64) -> Problem {
    Problem::Invalid(format!(
        "the file is truncated: {part} takes {count} bytes, but it has only {found} left"
    ))
}
