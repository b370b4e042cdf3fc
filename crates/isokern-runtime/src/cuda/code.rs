//! A kernel that the driver has loaded.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use isokern_ir::lower::Sites;

use super::api::Handle;
use super::context::Context;
use crate::Result;
use crate::driver::Code;

pub struct CudaCode {
    context: Context,
    module: Handle,
    /// Unlike a handle, it is never used again.
    pub id: u64,
    pub function: Handle,
    pub sites: Arc<Sites>,
    /// What comes before the shared memory that is sized at launch.
    pub fixed_shared_bytes: u64,
}

impl Code for CudaCode {
    fn admits(&self, geometry: &isokern_ir::Geometry) -> Result<()> {
        super::launch::admit(self.context, self.fixed_shared_bytes, geometry)
    }
}

impl CudaCode {
    /// # Safety
    ///
    /// The cubin is a whole one, from the PTX that gave the sites and the size, or is that PTX and a zero.
    pub unsafe fn load(
        context: Context,
        cubin: &[u8],
        entry: &CStr,
        sites: Sites,
        fixed_shared_bytes: u64,
    ) -> Result<Self> {
        let mut module = Handle::default();
        // SAFETY: a cubin gives its own length.
        context.call("load the kernel", |api| unsafe {
            (api.load_module)(&mut module, cubin.as_ptr().cast(), 0, null_mut(), null_mut())
        })?;
        static LOADED: AtomicU64 = AtomicU64::new(0);
        let (id, sites) = (LOADED.fetch_add(1, Ordering::Relaxed), Arc::new(sites));
        let mut code =
            Self { context, module, id, function: Handle::default(), sites, fixed_shared_bytes };
        // SAFETY: the module is loaded, and the name ends with a zero.
        context.call("load the kernel", |api| unsafe {
            (api.module_function)(&mut code.function, module, entry.as_ptr())
        })?;
        Ok(code)
    }
}

impl Drop for CudaCode {
    fn drop(&mut self) {
        // SAFETY: the module is ours, and outlives the launches that run it.
        self.context.release(|api| unsafe { (api.unload_module)(self.module) });
    }
}
