//! A program that the driver has built, and the launching of its one kernel.

use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use isokern_codegen::opencl::ENTRY;
use smallvec::SmallVec;

use super::api::{self, Handle};
use super::commands::{Address, Commands};
use super::context::{Context, Object};
use super::event::Event;
use crate::compile::exit;
use crate::sync::lock;
use crate::system::signals::keeping_handlers;
use crate::{Error, ErrorKind, Result};

const BUILD_LOG: u32 = 0x1183;
const BINARY_SIZES: u32 = 0x1165;
const BINARIES: u32 = 0x1166;
const KERNEL_NAMES: u32 = 0x1168;
const KERNEL_GROUP_ITEMS: u32 = 0x11b0;
const KERNEL_REACH: u32 = 0x11b6;

/// PoCL has one version of a kernel for grids with fewer items along each axis, and one for others.
pub const POCL_WIDE_GRID: usize = 65535;

/// Which of a kernel's parameters have been given shared virtual memory. NVIDIA's driver refuses a
/// launch once one of those has been given a `cl_mem` too.
type SvmParameters = SmallVec<[u32; 8]>;

pub struct Program {
    context: &'static Context,
    /// Kernels that no thread is using. Two threads may not set the arguments of one at once.
    kernels: Mutex<Vec<(SvmParameters, Object)>>,
    object: Object,
    /// The name of the kernel, if the source is a user's.
    users_entry: Option<CString>,
    /// Whether it has been launched on a narrow grid, and on a wide one.
    was_launched: [AtomicBool; 2],
}

#[derive(Clone, Copy)]
pub enum Parameter {
    /// The start of the allocation that holds this address.
    Buffer(Address),
    /// The first so many of these bytes.
    Value([u8; 8], usize),
    /// This many bytes of a group's memory.
    Shared(u64),
}

impl Parameter {
    pub fn word(word: u64) -> Self {
        Self::Value(word.to_le_bytes(), 8)
    }
}

/// One dispatch.
pub struct Call<'a> {
    pub parameters: &'a [Parameter],
    /// The shared virtual memory that the kernel may reach without a parameter.
    pub reach: &'a [*mut u8],
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
}

impl Program {
    pub fn from_source(context: &'static Context, text: &[u8]) -> Result<Self> {
        // PoCL spends half a second of each build on a header, which a guard of this name skips.
        let (declarations, skip): (&[u8], _) = match context.facts.is_pocl_3 {
            true => (include_bytes!("builtins.cl"), " -D_OPENCL_H_"),
            false => (b"", ""),
        };
        let advice = "; set ISOKERN_DUMP to a folder to keep the source";
        Self::compile(context, &[declarations, b"#line 1\n", text].concat(), skip, advice)
    }

    pub fn from_users_source(
        context: &'static Context,
        text: &str,
        entry: CString,
    ) -> Result<Self> {
        let program = Self::compile(context, text.as_bytes(), " -cl-kernel-arg-info", "")?;
        Ok(Self { users_entry: Some(entry), ..program })
    }

    /// Takes another kernel of a user's source.
    pub fn choose(&mut self, entry: CString) {
        (self.users_entry, self.kernels) = (Some(entry), Mutex::default());
    }

    fn compile(
        context: &'static Context,
        text: &[u8],
        more_options: &str,
        advice: &str,
    ) -> Result<Self> {
        let (api, start) = (context.api, text.as_ptr());
        // SAFETY: it is a list of one text, with its length.
        let object = unsafe {
            context.create("read the kernel", api.release_program, |status| {
                (api.program_from_source)(context.object.handle, 1, &start, &text.len(), status)
            })
        }?;
        Self::build(context, object, more_options, advice)
    }

    /// # Safety
    ///
    /// This driver made the binary, for this device.
    pub unsafe fn from_binary(context: &'static Context, binary: &[u8]) -> Result<Self> {
        let (api, device, start) = (context.api, &context.hardware.device, &binary.as_ptr());
        // SAFETY: it is a list of one binary, with its length, and the caller vouches for that.
        let object = unsafe {
            context.create("load the kernel", api.release_program, |status| {
                let (handle, len) = (context.object.handle, &binary.len());
                (api.program_from_binary)(handle, 1, device, len, start, null_mut(), status)
            })
        }?;
        Self::build(context, object, "", "")
    }

    /// `advice` goes into an error.
    fn build(
        context: &'static Context,
        object: Object,
        more_options: &str,
        advice: &str,
    ) -> Result<Self> {
        let (api, device, program) = (context.api, context.hardware.device, object.handle);
        let options = format!("{}{more_options}\0", context.facts.options);
        let options = options.as_ptr().cast();
        // SAFETY: the options end with a zero. With no callback, the call waits for the build.
        let build = || unsafe { (api.build)(program, 1, &device, options, null(), null()) };
        if let Err(status) = keeping_handlers(build).ok() {
            context.health()?;
            // SAFETY: the call writes no more than the room.
            let log = api::bytes(|room, to, len| unsafe {
                (api.build_info)(program, device, BUILD_LOG, room, to, len)
            });
            let message = format!(
                "the OpenCL driver ({}) refused the code: {status}{advice}\n{}",
                context.facts.toolchain,
                api::text_in(&log.unwrap_or_default())
            );
            return Err(Error::new(ErrorKind::Compile, message.trim_end()));
        }
        Ok(Self {
            context,
            kernels: Mutex::default(),
            object,
            users_entry: None,
            was_launched: Default::default(),
        })
    }

    /// What the driver made, which is empty if it keeps that to itself.
    pub fn binary(&self) -> Result<Vec<u8>> {
        let (info, program) = (self.context.api.program_info, self.object.handle);
        let failed = |status| self.context.error(status, "give the compiled kernel");
        // SAFETY: the call writes no more than the room.
        let ask = |room, to, len| unsafe { info(program, BINARY_SIZES, room, to, len) };
        let mut binary = vec![0; api::number::<usize>(ask).map_err(failed)?];
        if !binary.is_empty() {
            let mut list = [binary.as_mut_ptr()];
            let (room, list) = (size_of_val(&list), list.as_mut_ptr().cast());
            // SAFETY: it is a list of one place, with as much room as the driver asked for.
            unsafe { info(program, BINARIES, room, list, null_mut()) }.ok().map_err(failed)?;
        }
        Ok(binary)
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let (info, program) = (self.context.api.program_info, self.object.handle);
        // SAFETY: the call writes no more than the room.
        let list =
            api::bytes(|room, to, len| unsafe { info(program, KERNEL_NAMES, room, to, len) });
        let list =
            api::text_in(&list.map_err(|status| self.context.error(status, "list the kernels"))?);
        Ok(list.split_terminator(';').map(String::from).collect())
    }

    /// The most items in a group, which the kernel's registers may keep below the device's limit.
    pub fn most_items(&self) -> Result<usize> {
        // NVIDIA's driver answers 256 for any kernel, and fits each to the size that it requires.
        if self.context.facts.is_nvidia {
            return Ok(usize::MAX);
        }
        let (info, device) = (self.context.api.kernel_info, self.context.hardware.device);
        self.with_kernel(|kernel| {
            // SAFETY: the call writes no more than the room.
            let ask =
                |room, to, len| unsafe { info(kernel, device, KERNEL_GROUP_ITEMS, room, to, len) };
            api::number(ask).map_err(|status| self.context.error(status, "describe the kernel"))
        })
    }

    /// # Safety
    ///
    /// The parameters are the kernel's, and all that it touches outlives the launch.
    pub unsafe fn launch(&self, commands: Commands, call: &Call<'_>) -> Result<Event> {
        let (context, [x, y, z]) = (self.context, call.groups.map(|groups| groups as usize));
        let group = call.group_size.map(|items| items as usize);
        let items = [x * group[0], y * group[1], z * group[2]];
        // PoCL compiles again, on a thread of its own, just before a first launch runs.
        let is_wide = items.iter().any(|&items| items >= POCL_WIDE_GRID);
        let was_launched = &self.was_launched[usize::from(is_wide)];
        // A user's kernel may have another group size each time.
        let compiles = context.facts.is_pocl
            && (self.users_entry.is_some() || !was_launched.swap(true, Relaxed));
        let compiling = compiles.then(exit::Elsewhere::enter).transpose()?;

        let is_svm = |it: &(u32, &Parameter)| matches!(it.1, Parameter::Buffer(Address::Svm(..)));
        let svm = (0..).zip(call.parameters).filter(is_svm).map(|(index, _)| index).collect();
        let end = self.with_kernel_for(svm, |kernel| {
            // SAFETY: the kernel is this thread's for now, and the caller vouches for the rest.
            unsafe {
                for (index, parameter) in (0..).zip(call.parameters) {
                    self.set(kernel, index, parameter)?;
                }
                if !call.reach.is_empty() {
                    let (bytes, list) = (size_of_val(call.reach), call.reach.as_ptr());
                    let status = (context.svm().set_reach)(kernel, KERNEL_REACH, bytes, list);
                    context.check(status, "name the memory that the kernel may reach")?;
                }
                commands.enqueue("launch the kernel", |api, end| {
                    (api.launch)(commands.queue, kernel, 3, null(), &items, &group, 0, null(), end)
                })
            }
        })?;
        if let Some(compiling) = compiling {
            end.hold_until_running(compiling);
        }
        Ok(end)
    }

    unsafe fn set(&self, kernel: Handle, index: u32, parameter: &Parameter) -> Result<()> {
        let (context, set) = (self.context, self.context.api.set_argument);
        // SAFETY: the driver copies each value at once, and the caller vouches for its kind.
        let status = unsafe {
            match parameter {
                Parameter::Buffer(Address::Buffer(buffer, _)) => {
                    set(kernel, index, size_of_val(buffer), std::ptr::from_ref(buffer).cast())
                }
                Parameter::Buffer(Address::Svm(start, _)) => {
                    (context.svm().set_argument)(kernel, index, *start)
                }
                Parameter::Buffer(Address::Host(_)) => unreachable!("a kernel is given a twin"),
                Parameter::Value(bytes, len) => set(kernel, index, *len, bytes.as_ptr()),
                Parameter::Shared(bytes) => set(kernel, index, *bytes as usize, null()),
            }
        };
        context.check(status, "pass an argument to the kernel")
    }

    pub fn with_kernel<T>(&self, work: impl FnOnce(Handle) -> Result<T>) -> Result<T> {
        self.with_kernel_for(SvmParameters::new(), work)
    }

    fn with_kernel_for<T>(
        &self,
        svm: SvmParameters,
        work: impl FnOnce(Handle) -> Result<T>,
    ) -> Result<T> {
        let api = self.context.api;
        let spare =
            lock(&self.kernels).extract_if(.., |(its, _)| *its == svm).next().map(|it| it.1);
        // SAFETY: the program is built, and the name ends with a zero.
        let create = || unsafe {
            self.context.create("load the kernel", api.release_kernel, |status| {
                (api.create_kernel)(
                    self.object.handle,
                    self.users_entry.as_deref().unwrap_or(ENTRY).as_ptr(),
                    status,
                )
            })
        };
        let kernel = spare.map_or_else(create, Ok)?;
        let result = work(kernel.handle);
        lock(&self.kernels).push((svm, kernel));
        result
    }
}
