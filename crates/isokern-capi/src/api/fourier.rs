//! Fourier transforms of buffers.

use isokern_array::Array;
use isokern_array::fft::{Fft, FftFloat, Norm};
use isokern_lang::{Complex, Element};

use super::buffers::Buffer;
use super::handles::get;
use super::host::{self, Growable, MOST_AXES};
use super::queues::Queue;
use super::status::{Result, Status, call, invalid};
use super::types::Type;

/// A complex number is two floats, the real part first. The signs are NumPy's.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct FftKind(u32);

impl FftKind {
    pub const FORWARD: Self = Self(0);
    pub const INVERSE: Self = Self(1);
    /// From real numbers to the first n / 2 + 1 coefficients along the last axis.
    pub const REAL: Self = Self(2);
    /// From those coefficients to real numbers.
    pub const REAL_INVERSE: Self = Self(3);
}

/// Which direction is divided by the number of points.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct FftNorm(u32);

impl FftNorm {
    pub const BACKWARD: Self = Self(0);
    pub const FORWARD: Self = Self(1);
    /// Both, by its root.
    pub const ORTHO: Self = Self(2);
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct FftOptions {
    size: usize,
    kind: FftKind,
    norm: FftNorm,
    /// The signal's shape, outermost axis first, in either direction.
    axes: usize,
    shape: [usize; 8],
    /// How many of the outermost axes are a batch, and are not transformed.
    batch_axes: usize,
}

// SAFETY: it starts with its size, ends in a word, and holds only numbers.
unsafe impl Growable for FftOptions {
    const NAME: &str = "isokern_fft_options";
}

fn shaped<T: Element>(
    queue: &Queue,
    buffer: &Buffer,
    shape: &[usize],
    side: &str,
) -> Result<Array<T>> {
    let (has, size) = (buffer.memory.len(), size_of::<T>());
    if shape.iter().try_fold(size, |all, &length| all.checked_mul(length)) != Some(has) {
        return Err(invalid(format!(
            "the {side} must be {shape:?} elements of {size} bytes, but has {has} bytes"
        )));
    }
    Ok(Array::__in_memory(&queue.0, buffer.memory_of::<T>()?)?.into_shape(shape)?)
}

fn transform<T: FftFloat + Element>(
    queue: &Queue,
    from: &Buffer,
    to: &Buffer,
    FftOptions { kind, norm, axes, shape, batch_axes, .. }: FftOptions,
) -> Result
where
    Complex<T>: Element,
{
    if axes > MOST_AXES || batch_axes >= axes {
        return Err(invalid(format!(
            "a signal has 1 to {MOST_AXES} axes, and fewer of a batch, not {axes} and {batch_axes}"
        )));
    }
    let fft = Fft::along(Vec::from_iter(batch_axes..axes)).norm(match norm {
        FftNorm::BACKWARD => Norm::Backward,
        FftNorm::FORWARD => Norm::Forward,
        FftNorm::ORTHO => Norm::Ortho,
        FftNorm(other) => return Err(invalid(format!("{other} is no isokern_fft_norm"))),
    });
    let (whole, half) =
        (&shape[..axes], &[&shape[..axes - 1], &[shape[axes - 1] / 2 + 1]].concat());
    let complex = |buffer, shape, side| shaped::<Complex<T>>(queue, buffer, shape, side);
    let real = |buffer, side| shaped::<T>(queue, buffer, whole, side);
    Ok(match kind {
        FftKind::FORWARD => fft
            .forward_into::<T>(&complex(from, whole, "input")?, &mut complex(to, whole, "output")?),
        FftKind::INVERSE => fft
            .inverse_into::<T>(&complex(from, whole, "input")?, &mut complex(to, whole, "output")?),
        FftKind::REAL => {
            fft.real_into::<T>(&real(from, "input")?, &mut complex(to, half, "output")?)
        }
        FftKind::REAL_INVERSE => {
            fft.real_inverse_into::<T>(&complex(from, half, "input")?, &mut real(to, "output")?)
        }
        FftKind(other) => return Err(invalid(format!("{other} is no isokern_fft_kind"))),
    }?)
}

/// Queues a transform of any length, between buffers of `ISOKERN_TYPE_F32` or `ISOKERN_TYPE_F64`, which may overlap.
#[unsafe(no_mangle)]
unsafe extern "C" fn isokern_fft(
    queue: *const Queue,
    from: *const Buffer,
    to: *const Buffer,
    options: *const FftOptions,
) -> Status {
    call(|| {
        let (queue, from, to) = (get(queue)?, get(from)?, get(to)?);
        // SAFETY: the caller's promise.
        let options = unsafe { host::read(options) }?;
        from.ty.check_like(to.ty)?;
        match from.ty {
            Type::F32 => transform::<f32>(&queue, &from, &to, options),
            Type::F64 => transform::<f64>(&queue, &from, &to, options),
            other => Err(Status::UNSUPPORTED
                .because(format!("it takes `f32` and `f64`, not `{}`", other.name()))),
        }
    })
}
