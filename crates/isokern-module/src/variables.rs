//! Each device's copy of a loaded module's variables.

use std::sync::{Mutex, PoisonError};

use isokern_runtime::{Device, MemoryKind, Result, cxx};
use rustc_hash::FxHashMap;

use crate::during;
use crate::format::Variable;

/// They are raw allocations, since C++ may keep their addresses.
pub(crate) struct Variables {
    pub all: Vec<Variable>,
    made: Mutex<FxHashMap<(Device, usize), usize>>,
}

impl Variables {
    pub fn new(all: Vec<Variable>) -> Self {
        Self { all, made: Mutex::default() }
    }

    /// A variable's address, after it and all that it points to have been made.
    pub fn on(&self, device: &Device, index: usize) -> Result<*mut u8> {
        let mut made = self.made.lock().unwrap_or_else(PoisonError::into_inner);
        let key = |index| (device.clone(), index);
        if !made.contains_key(&key(index)) {
            let mut new = FxHashMap::default();
            let known = |index| made.get(&key(index)).copied();
            if let Err(error) = self.make(device, index, known, &mut new) {
                new.into_values().for_each(|address| free(device, address));
                return Err(
                    during(format!("cannot make the global `{}`", self.all[index].symbol))(error),
                );
            }
            made.extend(new.into_iter().map(|(index, address)| (key(index), address)));
        }
        Ok(std::ptr::with_exposed_provenance_mut(made[&key(index)]))
    }

    fn make(
        &self,
        device: &Device,
        first: usize,
        known: impl Fn(usize) -> Option<usize>,
        new: &mut FxHashMap<usize, usize>,
    ) -> Result<()> {
        let mut pending = vec![first];
        while let Some(index) = pending.pop() {
            let Variable { bytes, is_managed, pointers, .. } = &self.all[index];
            if known(index).is_none() && !new.contains_key(&index) {
                let kind = if *is_managed { MemoryKind::Shared } else { MemoryKind::Device };
                new.insert(
                    index,
                    device.allocate::<u8>(kind, (*bytes as usize).max(1))?.expose_provenance(),
                );
                pending.extend(pointers.iter().map(|pointer| pointer.variable as usize));
            }
        }
        // On the caller's queue, all other users would wait for whatever is ahead in that one.
        let queue = device.queue()?;
        for (&index, &address) in &*new {
            let (variable, start) =
                (&self.all[index], std::ptr::with_exposed_provenance_mut::<u8>(address));
            let mut initial = variable.initial.clone();
            for pointer in &variable.pointers {
                let other = pointer.variable as usize;
                let other =
                    std::ptr::without_provenance(known(other).unwrap_or_else(|| new[&other]));
                let target = cxx::kernels_address(other).unwrap_or(0).wrapping_add(pointer.offset);
                initial[pointer.at as usize..][..8].copy_from_slice(&target.to_le_bytes());
            }
            // SAFETY: the allocation has these bytes, and nothing else knows of it yet.
            unsafe {
                queue.fill_raw(start, 0, (variable.bytes as usize).max(1))?;
                queue.copy_raw(initial.as_ptr(), start, initial.len())?;
            }
        }
        queue.wait()
    }
}

fn free(device: &Device, address: usize) {
    // SAFETY: it is ours. Work that was given it keeps the memory until it ends.
    _ = unsafe { device.free(std::ptr::without_provenance_mut::<u8>(address)) };
}

impl Drop for Variables {
    fn drop(&mut self) {
        let made = self.made.get_mut().unwrap_or_else(PoisonError::into_inner).drain();
        made.for_each(|((device, _), address)| free(&device, address));
    }
}
