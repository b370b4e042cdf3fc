//! Reading and writing the caller's memory.

use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;

use super::status::{Failure, Result, Status, invalid};

/// More is taken for a `size` that was never set.
const MOST_STRUCT_BYTES: usize = 1024;
pub(super) const MOST_AXES: usize = 8;

fn null(noun: &str) -> Failure {
    invalid(format_args!("the pointer to the {noun} is null"))
}

pub(super) fn out<T>(place: Option<&mut T>) -> Result<&mut T> {
    place.ok_or_else(|| null("result"))
}

pub(super) fn c_string(text: impl Display) -> CString {
    CString::new(text.to_string().replace('\0', "")).unwrap_or_default()
}

/// # Safety
///
/// It is null, or ends in a zero and lasts for `'a`.
pub(super) unsafe fn c_str<'a>(start: *const c_char, noun: &str) -> Result<&'a CStr> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }).ok_or_else(|| null(noun))
}

/// # Safety
///
/// As for [`c_str`].
pub(super) unsafe fn text<'a>(start: *const c_char, noun: &str) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    let text = unsafe { c_str(start, noun) }?;
    text.to_str().map_err(|_| invalid(format_args!("the {noun} {text:?} is not UTF-8")))
}

fn check_array<T>(start: *const T, len: usize, noun: &str) -> Result {
    if start.is_null() {
        return Err(null(noun));
    }
    if !start.is_aligned() || std::alloc::Layout::array::<T>(len).is_err() {
        return Err(invalid(format_args!("the {noun} cannot be {len} elements at {start:p}")));
    }
    Ok(())
}

/// # Safety
///
/// It is null, or has this many elements for `'a`.
pub(super) unsafe fn array<'a, T>(start: *const T, len: usize, noun: &str) -> Result<&'a [T]> {
    if len == 0 {
        return Ok(&[]);
    }
    // SAFETY: the caller's promise, and the rest is checked.
    check_array(start, len, noun).map(|()| unsafe { std::slice::from_raw_parts(start, len) })
}

/// # Safety
///
/// It is null, or this many bytes may be written there for `'a`.
pub(super) unsafe fn room<'a>(start: *mut u8, len: usize) -> Result<&'a mut [u8]> {
    if len == 0 {
        return Ok(&mut []);
    }
    // SAFETY: the caller's promise, and the rest is checked.
    check_array(start, len, "data").map(|()| unsafe { std::slice::from_raw_parts_mut(start, len) })
}

/// # Safety
///
/// As for [`array`].
pub(super) unsafe fn shape<'a>(lengths: *const usize, axes: usize) -> Result<&'a [usize]> {
    if !(1..=MOST_AXES).contains(&axes) {
        return Err(invalid(format_args!("a shape has 1 to {MOST_AXES} axes, not {axes}")));
    }
    // SAFETY: the caller's promise.
    unsafe { array(lengths, axes, "shape") }
}

/// A struct that later releases may add members to.
///
/// # Safety
///
/// It starts with its size as a `usize`, and has no padding at its end. If it is ever [`read`], any
/// bits are valid.
pub(super) unsafe trait Growable: Copy {
    const NAME: &str;
    /// When a member is added, this must keep the size that the struct had at first.
    const FIRST_SIZE: usize = size_of::<Self>();
}

/// The size of the caller's version of a struct.
///
/// # Safety
///
/// It is null, or points to as many bytes as its first member says.
pub(super) unsafe fn size_at<T: Growable>(start: *const T) -> Result<usize> {
    if start.is_null() {
        return Err(null(T::NAME));
    }
    // SAFETY: the caller's promise.
    match unsafe { start.cast::<usize>().read_unaligned() } {
        size if (T::FIRST_SIZE..=MOST_STRUCT_BYTES).contains(&size) => Ok(size),
        size => Err(invalid(format_args!("`size` is {size}; set it to sizeof({})", T::NAME))),
    }
}

/// Members that the caller's version lacks are zero, and those that ours lacks must be.
///
/// # Safety
///
/// As for [`size_at`].
pub(super) unsafe fn read<T: Growable>(start: *const T) -> Result<T> {
    // SAFETY: the caller's promise.
    let size = unsafe { size_at(start) }?;
    let (known, mut value) = (size.min(size_of::<T>()), std::mem::MaybeUninit::<T>::zeroed());
    // SAFETY: these are the rest of its bytes.
    let unknown = unsafe { array(start.cast::<u8>().add(known), size - known, T::NAME) }?;
    if unknown.iter().any(|&byte| byte != 0) {
        let message = format!("the {} sets a member that only a later isokern knows", T::NAME);
        return Err(Status::UNSUPPORTED.because(message));
    }
    // SAFETY: both have this many bytes, and any bits are valid.
    unsafe {
        value.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(start.cast(), known);
        Ok(value.assume_init())
    }
}

/// Fills the members that both versions have, and leaves their size in the first.
///
/// # Safety
///
/// As for [`size_at`], and those bytes may be written.
pub(super) unsafe fn write<T: Growable>(start: *mut T, value: T) -> Result {
    // SAFETY: the caller's promise, and both have this many bytes.
    unsafe {
        let known = size_at(start)?.min(size_of::<T>());
        start.cast::<u8>().copy_from_nonoverlapping((&raw const value).cast(), known);
        start.cast::<usize>().write_unaligned(known);
    }
    Ok(())
}
