//! Kernels that are written in a device's own language.

mod signature;

use std::fmt;
use std::sync::Arc;

use isokern_ir::{Constant, Type};
use isokern_lang::Element;

pub use self::signature::{Signature, Slot};
use crate::compile::{exit, on_a_deep_stack};
use crate::launch::{self, Bound, Compiled};
use crate::schedule::{Launch, Work};
use crate::{BufferSlice, Device, Error, ErrorKind, Event, Grid, Queue, Result};

/// The code of a [`Kernel`].
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::native::{Kernel, Source};
///
/// let cpu = Device::select("cpu")?;
/// for (source, backend) in
///     [(Source::Ptx(""), "cuda"), (Source::SpirV(&[]), "vulkan"), (Source::OpenClC(""), "opencl")]
/// {
///     // SAFETY: `cpu` reads none of them.
///     let error = unsafe { Kernel::new(&cpu, source, "main") }.unwrap_err();
///     assert!(error.to_string().contains(backend));
/// }
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Source<'a> {
    /// For `cuda`.
    Ptx(&'a str),
    /// For `vulkan`: the bytes of a compute shader, which takes its arguments as push constants.
    SpirV(&'a [u8]),
    /// For `opencl`.
    OpenClC(&'a str),
}

impl Source<'_> {
    /// What a driver answers for a language that is not its own.
    pub(crate) fn refusal(self) -> Error {
        let (language, backend) = match self {
            Source::Ptx(_) => ("PTX", "cuda"),
            Source::SpirV(_) => ("SPIR-V", "vulkan"),
            Source::OpenClC(_) => ("OpenCL C", "opencl"),
        };
        Error::new(ErrorKind::Unsupported, format!("{language} runs only on `{backend}` devices"))
    }
}

/// A kernel in PTX, SPIR-V or OpenCL C, compiled for one device.
///
/// Its launches are ordered by their buffers and carry fault marks, as any others do. Nothing checks
/// what it does.
///
/// ```
/// # use isokern::prelude::*;
/// use isokern::native::{Argument, Kernel, Source};
///
/// let text = "kernel void seven(global int *out) { out[get_global_id(0)] = 7; }";
/// let device = Device::from_env()?;
/// // SAFETY: each item stays within the buffer.
/// match unsafe { Kernel::new(&device, Source::OpenClC(text), "seven") } {
///     Ok(seven) => {
///         let queue = device.queue()?;
///         let mut out = queue.zeros::<i32>(4)?;
///         unsafe { seven.launch(&queue, Grid::groups(1, 4), &[Argument::write(&mut out)]) }?;
///         assert_eq!(queue.download(&out)?, [7; 4]);
///     }
///     Err(error) => assert!(error.to_string().contains("runs only on `opencl`")),
/// }
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone)]
pub struct Kernel {
    device: Device,
    compiled: Arc<Compiled>,
}

impl Kernel {
    /// Compiles the entry point of this name. An error holds the driver's log.
    ///
    /// # Safety
    ///
    /// SPIR-V is valid for the device, since Vulkan's drivers do not check it.
    pub unsafe fn new(device: &Device, source: Source<'_>, entry: &str) -> Result<Self> {
        device.usable()?;
        // SAFETY: the caller's promise.
        let import = || unsafe { device.driver().import(source, entry) };
        let code = on_a_deep_stack(&|| exit::keep_out(import)).map_err(|error| {
            Error::new(error.kind(), format!("cannot load kernel {entry:?} on {device}: {error}"))
        })?;
        Ok(Self { device: device.clone(), compiled: Compiled::imported(code, entry) })
    }

    /// Queues it, with one argument for each of its parameters.
    ///
    /// The grid is a [`Grid::groups`], or a [`Grid::covering`] if the code fixes its group size.
    ///
    /// # Safety
    ///
    /// With these arguments it ends, touches no memory outside them, and writes none that was given
    /// by [`Argument::read`]. On a CPU behind OpenCL, no integer division is by zero or overflows,
    /// which would end the process.
    #[track_caller]
    pub unsafe fn launch(
        &self,
        queue: &Queue,
        grid: Grid,
        arguments: &[Argument<'_>],
    ) -> Result<Event> {
        let (device, compiled) = (&self.device, self.compiled.clone());
        let refused = |error: Error| {
            let name = self.compiled.name();
            Error::new(error.kind(), format!("cannot launch kernel {name:?}: {error}"))
        };
        if queue.device() != device {
            let message = format!("it is for {device}, but the queue is on {}", queue.device());
            return Err(refused(Error::new(ErrorKind::InvalidArgument, message)));
        }
        let imported = self.compiled.code().imported().expect("a driver imported it");
        let signature = imported.signature();
        let given = signature.check(arguments).map_err(refused)?;
        let bound = Bound::untyped(device, &given).map_err(refused)?;
        let mut args = Default::default();
        bound.add_own_args(&mut args);
        imported.takes(&args).map_err(refused)?;
        drop(args);
        let Some(geometry) = signature.geometry(device, grid).map_err(refused)? else {
            return queue.event();
        };
        compiled.code().admits(&geometry).map_err(refused)?;
        // SAFETY: the code and the arguments are this device's, and the caller answers for the rest.
        unsafe { queue.submit(Work::Launch(Launch { compiled, geometry, bound })) }.map_err(refused)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel {:?} on {}", self.compiled.name(), self.device)
    }
}

/// What is passed for one parameter of a [`Kernel`].
///
/// ```
/// # use isokern::prelude::*;
/// # let queue = Device::from_env()?.queue()?;
/// use isokern::native::{Argument, Kernel, Source};
///
/// let text = "kernel void scale(global float *y, global const float *x, float a, global int *log) {
///     y[0] = a * x[0];
/// }";
/// let (x, mut y) = (queue.upload(&[1.5f32])?, queue.zeros::<f32>(1)?);
/// let no_log = Argument::pointer(std::ptr::null_mut::<i32>());
/// let arguments = [Argument::write(&mut y), Argument::read(&x), Argument::value(2.0f32), no_log];
/// // SAFETY: the one item stays within the buffers, and writes only `y`.
/// let launched = unsafe {
///     Kernel::new(queue.device(), Source::OpenClC(text), "scale")
///         .and_then(|scale| scale.launch(&queue, Grid::groups(1, 1), &arguments))
/// };
/// assert_eq!(launched.is_ok(), queue.device().backend() == isokern::Backend::OpenCl);
/// # Ok::<(), isokern::Error>(())
/// ```
pub struct Argument<'a>(Given<'a>);

enum Given<'a> {
    Pointer(launch::Argument<'a>),
    /// Its bytes and how many there are.
    Value(u64, usize),
}

impl<'a> Argument<'a> {
    /// A pointer to a buffer that the kernel only reads. It is null for an empty one.
    pub fn read<T: Element>(buffer: &'a BufferSlice<T>) -> Self {
        Self(Given::Pointer(launch::Argument::buffer(buffer)))
    }

    /// A pointer to a buffer that the kernel may write too.
    pub fn write<T: Element>(buffer: &'a mut BufferSlice<T>) -> Self {
        Self(Given::Pointer(launch::Argument::buffer_mut(buffer)))
    }

    /// Null, or a pointer into memory from [`Device::allocate`], which the kernel may write.
    pub fn pointer<T>(pointer: *mut T) -> Self {
        Self(Given::Pointer(launch::Argument::pointer(pointer)))
    }

    /// A number, or anything else of 1, 2, 4 or 8 bytes. A launch refuses any other size.
    pub fn value<T: Element>(value: T) -> Self {
        let bytes = bytemuck::bytes_of(&value);
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Self(Given::Value(bits, bytes.len()))
    }

    fn untyped(&self) -> Option<launch::Argument<'a>> {
        match self.0 {
            Given::Pointer(pointer) => Some(pointer),
            Given::Value(bits, bytes) => {
                let types = [Type::I8, Type::I16, Type::I32, Type::I64];
                let ty = types.into_iter().find(|ty| ty.bytes() == bytes as u64)?;
                Some(launch::Argument::scalar(Constant::new(ty, bits)))
            }
        }
    }
}

impl fmt::Debug for Argument<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Given::Pointer(_) => f.write_str("a pointer"),
            Given::Value(_, bytes) => write!(f, "a value of {bytes} bytes"),
        }
    }
}
