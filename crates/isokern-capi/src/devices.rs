//! Choosing a device, and asking about it.

use std::ffi::{c_int, c_uint};
use std::sync::atomic::Ordering::Relaxed;

use isokern_runtime::{Backend, Capability, Device, MemoryKind};

use crate::context::Context;
use crate::graphs::capture;
use crate::status::{Out, Status, call};

/// Programs size their grids by this, and one block could not race with another.
const CHECKED_MULTIPROCESSORS: u64 = 4;

/// The most that CUDA allows, so that a launch which works here works on a GPU too.
pub struct Shapes {
    pub block_threads: usize,
    pub block: [usize; 3],
    pub grid: [usize; 3],
}

impl Shapes {
    pub fn of(device: &Device) -> Self {
        let limits = device.limits();
        let least = |a: [usize; 3], b: [usize; 3]| std::array::from_fn(|axis| a[axis].min(b[axis]));
        Self {
            block_threads: limits.group_items.min(1024),
            block: least(limits.group_size, [1024, 1024, 64]),
            grid: least(limits.group_count, [(1 << 31) - 1, 65_535, 65_535]),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtDeviceCount(count: Out<c_int>) -> c_int {
    call(|| {
        let all = Context::all();
        count.set(|| Ok(all.map_or(0, <[_]>::len) as c_int)).and(all.map(drop))
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtGetDevice(device: Out<c_int>) -> c_int {
    call(|| device.set(|| Ok(Context::current()?.number as c_int)))
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtSetDevice(device: c_int) -> c_int {
    call(|| Context::numbered(device).map(Context::make_current))
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtSetDeviceFlags(flags: c_uint) -> c_int {
    call(|| Context::current().map(|context| context.flags.store(flags, Relaxed)))
}

/// `fact` is numbered as in `enum isokernRtDeviceFact`.
#[unsafe(no_mangle)]
extern "C" fn isokernRtDeviceFact(device: c_int, fact: c_int, value: Out<u64>) -> c_int {
    call(|| {
        value.set(|| {
            let Context { device, flags, .. } = Context::numbered(device)?;
            let (limits, shapes) = (device.limits(), Shapes::of(device));
            let used = [MemoryKind::Device, MemoryKind::Shared]
                .map(|kind| device.memory_usage(kind).in_use);
            Ok(match fact as usize {
                0 => limits.memory_bytes,
                1 => limits.memory_bytes.saturating_sub(used.iter().sum()),
                2 if device.backend() == Backend::Check => CHECKED_MULTIPROCESSORS,
                2 => limits.compute_units as u64,
                3 => shapes.block_threads as u64,
                fact @ 4..7 => shapes.block[fact - 4] as u64,
                fact @ 7..10 => shapes.grid[fact - 7] as u64,
                10 => limits.shared_bytes as u64,
                11 => device.supports(Capability::HostPointers).into(),
                12 => device.supports(Capability::Progress).into(),
                13 => device.supports(Capability::F64).into(),
                14 => device.supports(Capability::AtomicI64).into(),
                15 => device.supports(Capability::StoredPointers).into(),
                16 => (device.backend() == Backend::Cpu || device.is_software()).into(),
                17 => flags.load(Relaxed).into(),
                18 => device.supports(Capability::SubnormalsF32).into(),
                19 => device.supports(Capability::SubnormalsF64).into(),
                _ => return Err(Status::INVALID_VALUE),
            })
        })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtDeviceName(device: c_int, name: *mut u8, room: usize) -> c_int {
    call(|| {
        let text = Context::numbered(device)?.device.name();
        let room = room.checked_sub(1).filter(|_| !name.is_null()).ok_or(Status::INVALID_VALUE)?;
        let length = text.floor_char_boundary(room);
        // SAFETY: the caller has room for these bytes and one more.
        unsafe {
            name.copy_from(text.as_ptr(), length);
            name.add(length).write(0);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtDeviceSynchronize() -> c_int {
    call(|| {
        let context = Context::current()?;
        capture::forbid_on_device(context)?;
        context.streams.synchronize(context)
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtDeviceReset() -> c_int {
    call(|| Context::current().map(Context::reset))
}
