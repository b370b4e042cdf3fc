//! The free functions of `std` that kernel code can call. The macros know their names.

#![expect(clippy::missing_safety_doc, reason = "each asks what its namesake in `std` does")]

use super::pointer::raw_slice;
use crate::lower::{Flow, Lowering, Place, Val};
use crate::twin::Declared;
use crate::twin::probe::Slot;
use crate::{Value, func, only_in_kernels};

#[func]
#[intrinsic(exchange::<T>)]
pub fn swap<T>(a: &mut T, b: &mut T) {
    std::mem::swap(a, b);
}

#[func]
#[inline(always)]
#[track_caller]
pub fn replace<T>(place: &mut T, mut value: T) -> T {
    std::mem::swap(place, &mut value);
    value
}

#[func]
#[inline(always)]
#[track_caller]
#[host(std::mem::take(place))]
pub fn take<T: Default + Value>(place: &mut T) -> T {
    std::mem::replace(place, T::default())
}

#[func]
#[inline(always)]
#[track_caller]
pub fn min<T: Ord>(a: T, b: T) -> T {
    a.min(b)
}

#[func]
#[inline(always)]
#[track_caller]
pub fn max<T: Ord>(a: T, b: T) -> T {
    a.max(b)
}

#[func]
#[inline(always)]
pub fn size_of<T>() -> usize {
    const { std::mem::size_of::<T>() }
}

#[func]
#[inline(always)]
pub fn align_of<T>() -> usize {
    const { std::mem::align_of::<T>() }
}

#[func]
#[inline(always)]
pub fn spin_loop() {}

#[func]
#[intrinsic(|lowering, arguments| generate::<T>(lowering, &arguments[0], N as u64))]
pub fn from_fn<T: Value, const N: usize, F: FnMut(usize) -> T>(_: F) -> [T; N] {
    only_in_kernels("from_fn")
}

#[func]
#[inline(always)]
#[track_caller]
pub fn null<T>() -> *const T {
    const { std::ptr::null() }
}

#[func]
#[inline(always)]
#[track_caller]
pub fn null_mut<T>() -> *mut T {
    const { std::ptr::null_mut() }
}

#[func]
#[inline(always)]
#[track_caller]
pub fn from_ref<T>(reference: &T) -> *const T {
    reference
}

#[func]
#[inline(always)]
#[track_caller]
pub fn from_mut<T>(reference: &mut T) -> *mut T {
    reference
}

#[func]
#[inline(always)]
#[track_caller]
pub fn eq<T>(a: *const T, b: *const T) -> bool {
    a.addr() == b.addr()
}

#[func]
#[inline(always)]
#[track_caller]
pub unsafe fn read<T: Value>(from: *const T) -> T {
    // SAFETY: the caller's promise is passed on.
    unsafe { from.read() }
}

#[func]
#[inline(always)]
#[track_caller]
pub unsafe fn read_volatile<T: Value>(from: *const T) -> T {
    // SAFETY: the caller's promise is passed on.
    unsafe { from.read_volatile() }
}

#[func]
#[inline(always)]
#[track_caller]
pub unsafe fn write<T: Value>(to: *mut T, value: T) {
    // SAFETY: the caller's promise is passed on.
    unsafe { to.write(value) }
}

#[func]
#[inline(always)]
#[track_caller]
pub unsafe fn write_volatile<T: Value>(to: *mut T, value: T) {
    // SAFETY: the caller's promise is passed on.
    unsafe { to.write_volatile(value) }
}

#[func]
#[inline(always)]
#[track_caller]
pub unsafe fn from_raw_parts<'a, T: Value>(first: *const T, length: usize) -> &'a [T] {
    raw_slice(first, length)
}

#[func]
#[inline(always)]
#[track_caller]
pub unsafe fn from_raw_parts_mut<'a, T: Value>(first: *mut T, length: usize) -> &'a mut [T] {
    raw_slice(first, length)
}

fn exchange<T>(lowering: &mut Lowering, arguments: &[Place]) -> Flow<Val> {
    let [a, b] = [0, 1].map(|index| {
        let declared = Declared::of(Slot::<&mut T>::new());
        lowering.conform(arguments[index].clone(), declared).and_then(|to| lowering.deref(to))
    });
    let (a, b) = (a?, b?);
    let (first, second) = (lowering.read(&a)?, lowering.read(&b)?);
    lowering.write(&a, second)?;
    lowering.write(&b, first)?;
    Ok(Val::unit())
}

fn generate<T: Value>(lowering: &mut Lowering, make: &Place, length: u64) -> Flow<Val> {
    let make = lowering.stateful(make.clone())?;
    lowering.generate(T::__ty(), length, |lowering, index| {
        lowering.invoke(make.clone(), vec![Val::usize(index)])
    })
}
