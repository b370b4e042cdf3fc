//! Kernels as cubins: we write PTX, and the driver's linker assembles it for this GPU.

use std::ffi::{CString, c_int, c_void};
use std::ptr::null_mut;

use isokern_codegen::ptx;
use isokern_ir::Module;
use isokern_ir::lower::Sites;
use isokern_ir::passes::{Prepared, Tuning};

use super::Gpu;
use super::api::{self, Api, Handle, Status};
use super::code::CudaCode;
use super::context::Context;
use crate::compile::{Compiler, Dump, join_image, split_image};
use crate::driver::Code;
use crate::system::libraries;
use crate::{Error, ErrorKind, Result};

/// What a GPU's cubins are for, and what makes them.
pub struct Identity {
    target: String,
    toolchain: String,
}

impl Identity {
    pub fn new(api: &Api, architecture: u32, version: c_int) -> Self {
        // Many releases of the driver report one version of CUDA.
        let toolchain = format!("CUDA {version}, {}", library(api).unwrap_or_default());
        Self { target: format!("sm_{architecture}"), toolchain }
    }
}

fn library(api: &Api) -> Option<String> {
    let path = libraries::holding(api.init as *const c_void);
    crate::compile::library_identity(&path.or_else(|| libraries::of_windows("nvcuda.dll"))?).ok()
}

/// The PTX, and the words of its image.
fn emit(prepared: &Prepared) -> Result<(CString, Vec<u64>)> {
    let ptx = ptx::emit(prepared)
        .map_err(|refusal| Error::new(ErrorKind::Unsupported, refusal.to_string()))?;
    let text = CString::new(ptx.text).expect("PTX holds none of the user's text");
    Ok((text, [vec![ptx.fixed_shared_bytes], ptx.sites.to_words()].concat()))
}

/// An image for any GPU, whose driver assembles it as it loads.
pub(crate) fn translate_to_ptx(prepare: impl FnOnce(Tuning) -> Prepared) -> Result<Vec<u8>> {
    let (text, words) = emit(&prepare(Tuning::gpu()))?;
    Ok(join_image(text.into_bytes_with_nul(), &words))
}

impl Compiler for Gpu {
    fn target(&self) -> &str {
        &self.identity.target
    }

    fn ready_targets(&self) -> Vec<&'static str> {
        vec![crate::compile::ready::PTX]
    }

    fn toolchain(&self) -> Result<&str, &str> {
        Ok(&self.identity.toolchain)
    }

    fn tuning(&self) -> Tuning {
        Tuning::gpu()
    }

    fn translate(&self, prepared: &Prepared, dump: &Dump) -> Result<Vec<u8>> {
        let (text, words) = emit(prepared)?;
        dump.write("ptx", text.as_bytes());
        let cubin = assemble(self.context()?, text)?;
        dump.write("cubin", &cubin);
        Ok(join_image(cubin, &words))
    }

    unsafe fn load(&self, image: &[u8], _: &Module) -> Result<Box<dyn Code>> {
        let (cubin, (fixed_shared_bytes, sites)) = split_image(image, |words| {
            let (&bytes, sites) = words.split_first()?;
            Some((bytes, Sites::from_words(sites)?))
        })?;
        // SAFETY: the caller vouches for the image.
        Ok(Box::new(unsafe {
            CudaCode::load(self.context()?, cubin, ptx::ENTRY, sites, fixed_shared_bytes)
        }?))
    }
}

/// Loading PTX as a module would compile it too, but only the linker hands the result back.
pub fn assemble(context: Context, text: CString) -> Result<Vec<u8>> {
    let mut log = [0u8; 4096];
    let mut options = [api::JIT_ERROR_LOG_BUFFER, api::JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values: [*mut c_void; 2] =
        [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len())];
    let mut cubin = Vec::new();
    // SAFETY: the text ends with a zero, and the two options give the log and its length. Those
    // outlive the linker, and its output is copied before it is destroyed.
    let status = context.status(|api| unsafe {
        let (mut linker, mut start, mut bytes) = (Handle::default(), std::ptr::null(), 0);
        let mut status =
            (api.create_linker)(2, options.as_mut_ptr(), values.as_mut_ptr(), &mut linker);
        if status != Status::SUCCESS {
            return status;
        }
        let (length, name) = (text.as_bytes_with_nul().len(), c"kernel".as_ptr());
        let (kind, text) = (api::JIT_INPUT_PTX, text.as_ptr());
        status = (api.add_to_linker)(linker, kind, text, length, name, 0, null_mut(), null_mut());
        if status == Status::SUCCESS {
            status = (api.link)(linker, &mut start, &mut bytes);
        }
        if status == Status::SUCCESS {
            cubin = std::slice::from_raw_parts(start, bytes).to_vec();
        }
        let _ = (api.destroy_linker)(linker);
        status
    });
    let log = api::text_in(&log);
    if status != Status::SUCCESS && !log.is_empty() {
        let reason = context.api.explain(status);
        let message = format!("NVIDIA's driver refused the code: {reason}\n{log}");
        return Err(Error::new(ErrorKind::Compile, message));
    }
    context.check(status, "compile the kernel").map(|()| cubin)
}
