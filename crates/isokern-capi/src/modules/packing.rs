//! How C passes the arguments of a module's kernel.

use isokern_hip::container::Binding;
use isokern_ir::signature::{Source, Takes};
use isokern_module::format::Signature;

use crate::status::{Result, Status, valid};

/// Where each argument lies in one buffer. A slice is two, a pointer and a length, and a view has one
/// more for each axis.
#[derive(Clone, Default)]
pub struct Packing {
    offsets: Vec<usize>,
    bytes: usize,
}

impl Packing {
    /// With the kernel's bindings, or `None` if it takes a field or a level.
    pub fn of(signature: &Signature) -> Option<(Self, Vec<Binding>)> {
        let (mut packing, mut firsts) = (Self::default(), Vec::new());
        for parameter in &signature.parameters {
            firsts.push(packing.offsets.len() as u64);
            let (count, bytes, align) = match &parameter.takes {
                Takes::Value(element) => (1, element.bytes, element.align()),
                Takes::Pointer => (1, 8, 8),
                Takes::Buffer { axes, .. } => (2 + axes, 8, 8),
                Takes::Field { .. } | Takes::Level { .. } => return None,
            };
            for _ in 0..count {
                let offset = packing.bytes.next_multiple_of(align as usize);
                packing.offsets.push(offset);
                packing.bytes = offset + bytes as usize;
            }
        }
        let argument = |index: u64, further, offset| {
            Some(Binding::Argument { index: firsts[index as usize] + further, offset })
        };
        let binding = |&source: &Source| match source {
            Source::Bytes { index, offset } => argument(index, 0, offset),
            Source::Start(index) => argument(index, 0, 0),
            Source::Length(index) => argument(index, 1, 0),
            Source::Extent { index, axis } => argument(index, 2 + axis, 0),
            Source::Variable(index) => Some(Binding::Variable(index)),
            Source::Clock => Some(Binding::Clock),
            Source::GridBarrier => Some(Binding::GridBarrier),
            Source::Handle(_) => None,
        };
        Some((packing, signature.sources.iter().map(binding).collect::<Option<_>>()?))
    }

    /// Gives a pointer to each argument.
    ///
    /// # Safety
    ///
    /// `extra` is a list of keys and values with an end, as `hipModuleLaunchKernel` takes.
    pub unsafe fn unpack(&self, mut extra: *const usize) -> Result<Vec<*const u8>> {
        const CUDAS_END: usize = 0;
        const BUFFER: usize = 1;
        const SIZE: usize = 2;
        const HIPS_END: usize = 3;
        let (mut buffer, mut size) = (std::ptr::null::<u8>(), std::ptr::null::<usize>());
        // SAFETY: the caller's promise.
        unsafe {
            loop {
                match extra.read() {
                    CUDAS_END | HIPS_END => break,
                    BUFFER => buffer = extra.add(1).cast::<*const u8>().read(),
                    SIZE => size = extra.add(1).cast::<*const usize>().read(),
                    _ => return Err(Status::INVALID_VALUE),
                }
                extra = extra.add(2);
            }
            valid(self.bytes == 0 || !buffer.is_null() && !size.is_null() && *size >= self.bytes)?;
        }
        Ok(self.offsets.iter().map(|&offset| buffer.wrapping_add(offset)).collect())
    }
}
