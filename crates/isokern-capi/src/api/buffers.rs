//! Buffers, and the views and images that are buffers with a shape.

use std::ffi::c_void;

use isokern_ir::signature::Element;
use isokern_lang::image::MAX_EXTENT;
use isokern_module::given::{Claim, Given};
use isokern_runtime::library::Untyped;
use smallvec::SmallVec;

use super::handles::{Kind, Object, create, destroy, get};
use super::host::{self, Growable};
use super::queues::Queue;
use super::status::{Result, Status, call, invalid};
use super::types::Type;

/// A longer pattern is more likely a mistake than an element.
const MOST_PATTERN_BYTES: usize = 1 << 16;

/// Numbers in a device's memory. A view or an image is a buffer with a shape.
pub struct Buffer {
    /// Its elements are bytes.
    pub(super) memory: Untyped,
    pub(super) ty: Type,
    claim: Claim,
    shape: SmallVec<[usize; 4]>,
}

impl Object for Buffer {
    const KIND: Kind = Kind::Buffer;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct BufferInfo {
    size: usize,
    r#type: Type,
    /// How many numbers it has.
    count: usize,
    bytes: usize,
    /// 0 unless it is a view or an image.
    axes: usize,
    shape: [usize; 8],
}

// SAFETY: it starts with its size, and ends in a word.
unsafe impl Growable for BufferInfo {
    const NAME: &str = "isokern_buffer_info";
}

impl Buffer {
    pub(super) fn new(memory: Untyped, ty: Type) -> Result<Self> {
        Ok(Self { memory, ty, claim: ty.claim()?, shape: SmallVec::new() })
    }

    pub(super) fn given(&self) -> Given {
        let (claim, shape) = (self.claim.clone(), self.shape.clone());
        Given::Buffer { claim, buffer: self.memory.clone(), shape, is_writable: true }
    }

    pub(super) fn count(&self) -> Result<usize> {
        Ok(self.memory.len() / self.ty.size()?)
    }

    /// The same memory, whose elements have the size of a `T`.
    pub(super) fn memory_of<T: isokern_lang::Element>(&self) -> Result<Untyped> {
        Ok(self.memory.reinterpret::<u8, T>()?)
    }

    fn check_bytes(&self, bytes: usize) -> Result {
        match self.memory.len() {
            own if own == bytes => Ok(()),
            own => Err(invalid(format!(
                "the buffer has {own} bytes, but the other side {bytes}; `isokern_buffer_slice` \
                 gives part of a buffer"
            ))),
        }
    }
}

/// The bytes that so many numbers take.
pub(super) fn bytes_for(ty: Type, factors: &[usize]) -> Result<usize> {
    let bytes = factors.iter().try_fold(ty.size()?, |all, &factor| all.checked_mul(factor));
    bytes.filter(|&bytes| isize::try_from(bytes).is_ok()).ok_or_else(|| {
        Status::OUT_OF_MEMORY.because(format!("the size of {factors:?} `{}` overflows", ty.name()))
    })
}

/// # Safety
///
/// `data` is null, or has this many bytes.
unsafe fn allocate(queue: *const Queue, data: *const c_void, bytes: usize) -> Result<Untyped> {
    let queue = &get(queue)?.0;
    Ok(Untyped::of(match data.is_null() {
        true => queue.zeros::<u8>(bytes),
        // SAFETY: the caller's promise.
        false => queue.upload(unsafe { host::array(data.cast::<u8>(), bytes, "data") }?),
    }?))
}

/// A buffer of `count` numbers, which are copied from `data`, or are zero if that is null. For
/// `ISOKERN_TYPE_BYTES`, the count is of bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_buffer_create(
    queue: *const Queue,
    r#type: Type,
    count: usize,
    data: *const c_void,
    buffer: Option<&mut *mut Buffer>,
) -> Status {
    create(buffer, || {
        // SAFETY: the caller's promise.
        Buffer::new(unsafe { allocate(queue, data, bytes_for(r#type, &[count])?) }?, r#type)
    })
}

/// Like `isokern_buffer_create`, for texels of 1 to 4 channels along 1 to 3 axes, outermost first, with
/// no gaps. The type is what a channel stores: `Rgba8` is four of `ISOKERN_TYPE_U8`.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_image_create(
    queue: *const Queue,
    r#type: Type,
    channels: usize,
    shape: *const usize,
    axes: usize,
    data: *const c_void,
    image: Option<&mut *mut Buffer>,
) -> Status {
    create(image, || {
        let number = r#type.number()?.ok_or_else(|| invalid("an image's channels need a type"))?;
        if !(1..=4).contains(&channels) || !(1..=3).contains(&axes) {
            return Err(invalid(format!(
                "an image has 1 to 4 channels and 1 to 3 axes, not {channels} and {axes}"
            )));
        }
        // SAFETY: the caller's promise.
        let shape = unsafe { host::shape(shape, axes) }?;
        if !shape.iter().all(|extent| (1..=MAX_EXTENT).contains(extent)) {
            return Err(invalid(format!(
                "each axis of an image has 1 to {MAX_EXTENT} texels, unlike {shape:?}"
            )));
        }
        let bytes = bytes_for(r#type, &[shape, &[channels]].concat())?;
        // SAFETY: the caller's promise.
        let memory = unsafe { allocate(queue, data, bytes) }?;
        let claim = Claim::Exactly(Element::packed(vec![number; channels]).into());
        Ok(Buffer { memory, ty: r#type, claim, shape: shape.into() })
    })
}

/// Another handle, with no shape, for `count` of a buffer's numbers. The memory lasts as long as any.
#[unsafe(no_mangle)]
extern "C" fn isokern_buffer_slice(
    buffer: *const Buffer,
    first: usize,
    count: usize,
    slice: Option<&mut *mut Buffer>,
) -> Status {
    create(slice, || {
        let buffer = get(buffer)?;
        let (size, all) = (buffer.ty.size()?, buffer.count()?);
        let end = first.checked_add(count).filter(|&end| end <= all).ok_or_else(|| {
            invalid(format!("{count} numbers from {first} on are not all among the buffer's {all}"))
        })?;
        Buffer::new(buffer.memory.part(first * size..end * size), buffer.ty)
    })
}

/// Another handle for all of a buffer, for a kernel's `View`. The shape counts that view's elements,
/// outermost axis first, and a launch checks that they fit.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_buffer_view(
    buffer: *const Buffer,
    shape: *const usize,
    axes: usize,
    view: Option<&mut *mut Buffer>,
) -> Status {
    create(view, || {
        // SAFETY: the caller's promise.
        let (buffer, shape) = (get(buffer)?, unsafe { host::shape(shape, axes) }?.into());
        Ok(Buffer { shape, ..Buffer::new(buffer.memory.clone(), buffer.ty)? })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_buffer_describe(
    buffer: *const Buffer,
    info: *mut BufferInfo,
) -> Status {
    call(|| {
        let buffer = get(buffer)?;
        let filled = BufferInfo {
            size: 0,
            r#type: buffer.ty,
            count: buffer.count()?,
            bytes: buffer.memory.len(),
            axes: buffer.shape.len(),
            shape: std::array::from_fn(|axis| buffer.shape.get(axis).copied().unwrap_or(0)),
        };
        // SAFETY: the caller's promise.
        unsafe { host::write(info, filled) }
    })
}

/// Waits for the work that writes it, and copies all of it to the host, or gives the fault that marks it.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_buffer_read(
    queue: *const Queue,
    buffer: *const Buffer,
    data: *mut c_void,
    bytes: usize,
) -> Status {
    call(|| {
        let (queue, buffer) = (get(queue)?, get(buffer)?);
        buffer.check_bytes(bytes)?;
        // SAFETY: the caller's promise.
        Ok(queue.0.read(buffer.memory.as_slice(), unsafe { host::room(data.cast(), bytes) }?)?)
    })
}

/// Replaces all of it, and has finished reading `data` when it returns.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_buffer_write(
    queue: *const Queue,
    buffer: *const Buffer,
    data: *const c_void,
    bytes: usize,
) -> Status {
    call(|| {
        let (queue, buffer) = (get(queue)?, get(buffer)?);
        buffer.check_bytes(bytes)?;
        // SAFETY: the caller's promise.
        let data = unsafe { host::array(data.cast::<u8>(), bytes, "data") }?;
        Ok(queue.0.write(buffer.memory.clone().as_slice_mut(), data)?)
    })
}

/// Queues filling it with a pattern of whole numbers, whose size divides its own.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_buffer_fill(
    queue: *const Queue,
    buffer: *const Buffer,
    pattern: *const c_void,
    bytes: usize,
) -> Status {
    call(|| {
        let (queue, buffer) = (get(queue)?, get(buffer)?);
        let (all, size) = (buffer.memory.len(), buffer.ty.size()?);
        let is_whole = all.is_multiple_of(bytes) && bytes.is_multiple_of(size);
        if !is_whole || !(1..=MOST_PATTERN_BYTES).contains(&bytes) {
            return Err(invalid(format!(
                "a pattern has 1 to {MOST_PATTERN_BYTES} bytes, which are whole `{}` and divide the \
                 buffer's {all}, unlike {bytes}",
                buffer.ty.name()
            )));
        }
        // SAFETY: the caller's promise.
        let pattern = unsafe { host::array(pattern.cast(), bytes, "pattern") }?;
        Ok(buffer.memory.fill(&queue.0, pattern).map(drop)?)
    })
}

/// Queues a copy between buffers of one type and size, on any devices. They may overlap.
#[unsafe(no_mangle)]
extern "C" fn isokern_buffer_copy(
    queue: *const Queue,
    from: *const Buffer,
    to: *const Buffer,
) -> Status {
    call(|| {
        let (queue, from, to) = (get(queue)?, get(from)?, get(to)?);
        from.ty.check_like(to.ty)?;
        from.check_bytes(to.memory.len())?;
        Ok(from.memory.copy_to(&queue.0, &to.memory).map(drop)?)
    })
}

/// Waits for the work on it, and removes the marks of faults, so that what it holds can be read.
#[unsafe(no_mangle)]
extern "C" fn isokern_buffer_clear_fault(buffer: *const Buffer) -> Status {
    call(|| Ok(get(buffer)?.memory.clear_fault().map(drop)?))
}

/// It does not wait: work that was given the buffer keeps the memory until it ends.
#[unsafe(no_mangle)]
extern "C" fn isokern_buffer_destroy(buffer: *mut Buffer) -> Status {
    destroy(buffer)
}
