//! Reading and writing some of a file's elements, so that several processes can share the work.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use super::dtype::ByteOrder;
use super::{Dtype, Source, byte_count, describe, header};
use crate::problem::Problem;

/// A file whose header has been read, and which has all its elements.
pub struct Opened {
    pub shape: Vec<usize>,
    pub fortran_order: bool,
    file: File,
    start: u64,
    dtype: Dtype,
    order: ByteOrder,
}

impl Opened {
    pub fn new(path: &Path, dtype: Dtype) -> Result<Self, Problem> {
        // Opening a pipe would wait for its writer.
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(Problem::Invalid("a context reads only regular files".into()));
        }
        let mut source = Source { reader: File::open(path)?, left: Some(metadata.len()) };
        let header::Header { descr, fortran_order, shape } = header::read(&mut source)?;
        let order = dtype.match_descr(&descr)?;
        source.require(byte_count(dtype, &shape)?, &describe(dtype, &shape))?;
        let mut file = source.reader;
        Ok(Self { shape, fortran_order, start: file.stream_position()?, file, dtype, order })
    }

    /// Fills `data` with the elements from this position on, in the host's byte order.
    pub fn read(&mut self, position: usize, data: &mut [u8]) -> Result<(), Problem> {
        self.file.seek(SeekFrom::Start(self.start + (position * self.dtype.bytes) as u64))?;
        self.file.read_exact(data)?;
        self.dtype.make_native(data, self.order);
        Ok(())
    }
}

/// What comes before the elements.
pub fn header_for(dtype: Dtype, shape: &[usize]) -> Result<Vec<u8>, Problem> {
    byte_count(dtype, shape).map(|_| header::encode(dtype, shape))
}

pub fn write_at(file: &mut File, offset: usize, data: &[u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset as u64))?;
    file.write_all(data)
}
