//! Choosing a device, and asking what it can do.

use std::ffi::{CString, c_char};
use std::sync::Mutex;

use isokern_runtime::Capability;

use super::handles::{self, Kind, Object, get};
use super::host::{self, Growable, c_string, out};
use super::status::{Result, Status, call, invalid};
use crate::{embedding, lock};

/// Something that runs kernels. Each has one handle, which lasts as long as the process.
pub struct Device {
    pub(super) inner: isokern_runtime::Device,
    backend: CString,
    name: CString,
    target: CString,
}

impl Object for Device {
    const KIND: Kind = Kind::Device;
}

/// What a device is, and the most that it takes. The strings last as long as the process.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct DeviceInfo {
    size: usize,
    /// "cpu", "check", "cuda", "vulkan" or "opencl".
    backend: *const c_char,
    /// Its place in its back end: the 1 of "cuda:1".
    index: usize,
    name: *const c_char,
    /// What kernels are compiled for, for people to read.
    target: *const c_char,
    /// Whether it is a Vulkan or OpenCL driver that runs on the CPU.
    is_software: bool,
    /// Items in a group, in all and along each axis.
    group_items: usize,
    group_size: [usize; 3],
    /// Groups along each axis of a grid.
    group_count: [usize; 3],
    /// Shared memory for a group.
    shared_bytes: usize,
    memory_bytes: u64,
    /// Threads on a CPU, multiprocessors on a GPU.
    compute_units: usize,
}

// SAFETY: it starts with its size, ends in a word, and is never read.
unsafe impl Growable for DeviceInfo {
    const NAME: &str = "isokern_device_info";
}

/// The body of a function that gives a device.
fn give(
    result: Option<&mut *mut Device>,
    find: impl FnOnce() -> Result<isokern_runtime::Device>,
) -> Status {
    static KNOWN: Mutex<Vec<(isokern_runtime::Device, usize)>> = Mutex::new(Vec::new());
    let result = handles::cleared(result);
    call(|| {
        embedding::join();
        let (result, inner) = (out(result)?, find()?);
        let mut known = lock(&KNOWN);
        let number = known.iter().find(|it| it.0 == inner).map(|it| it.1).unwrap_or_else(|| {
            let [backend, name, target] =
                [inner.backend().name(), inner.name(), inner.target()].map(c_string);
            let number = handles::issue(Device { inner: inner.clone(), backend, name, target });
            known.push((inner, number.addr()));
            number.addr()
        });
        *result = std::ptr::without_provenance_mut(number);
        Ok(())
    })
}

/// The first device that matches one of the terms, such as "cuda:1,gpu,cpu". If they are null,
/// `ISOKERN_DEVICE` gives them; if that is unset too, it is the best GPU, or else the CPU.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_device_select(
    terms: *const c_char,
    device: Option<&mut *mut Device>,
) -> Status {
    give(device, || {
        Ok(match terms.is_null() {
            true => isokern_runtime::Device::from_env(),
            // SAFETY: the caller's promise.
            false => isokern_runtime::Device::select(unsafe { host::text(terms, "selection") }?),
        }?)
    })
}

/// How many devices all the back ends have. It loads each one's driver.
#[unsafe(no_mangle)]
extern "C" fn isokern_device_count(count: Option<&mut usize>) -> Status {
    call(|| {
        embedding::join();
        out(count).map(|count| *count = isokern_runtime::Device::all().len())
    })
}

/// One of those that `isokern_device_count` counts.
#[unsafe(no_mangle)]
extern "C" fn isokern_device_at(index: usize, device: Option<&mut *mut Device>) -> Status {
    give(device, || {
        let all = isokern_runtime::Device::all();
        let absent = || format!("there is no device {index} among the {}", all.len());
        all.get(index).cloned().ok_or_else(|| Status::NO_DEVICE.because(absent()))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_device_describe(
    device: *const Device,
    info: *mut DeviceInfo,
) -> Status {
    call(|| {
        let device = get(device)?;
        let limits = device.inner.limits();
        let filled = DeviceInfo {
            size: 0,
            backend: device.backend.as_ptr(),
            index: device.inner.index(),
            name: device.name.as_ptr(),
            target: device.target.as_ptr(),
            is_software: device.inner.is_software(),
            group_items: limits.group_items,
            group_size: limits.group_size,
            group_count: limits.group_count,
            shared_bytes: limits.shared_bytes,
            memory_bytes: limits.memory_bytes,
            compute_units: limits.compute_units,
        };
        // SAFETY: the caller's promise.
        unsafe { host::write(info, filled) }
    })
}

/// Whether it has a capability that `isokern devices` names, such as "f64" or "atomic-i64".
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_device_supports(
    device: *const Device,
    capability: *const c_char,
    is_supported: Option<&mut bool>,
) -> Status {
    call(|| {
        // SAFETY: the caller's promise.
        let (device, name) = (get(device)?, unsafe { host::text(capability, "capability") }?);
        let found = Capability::ALL.iter().find(|known| known.name() == name).ok_or_else(|| {
            let all = Vec::from_iter(Capability::ALL.iter().map(|known| known.name()));
            invalid(format!("there is no capability named {name:?}; they are {all:?}"))
        })?;
        out(is_supported).map(|place| *place = device.inner.supports(*found))
    })
}
