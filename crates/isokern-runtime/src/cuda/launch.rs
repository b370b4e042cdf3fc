//! Turns a grid into the launches that CUDA takes.

use isokern_codegen::ptx::parameter_words;
use isokern_ir::Geometry;
use isokern_ir::lower::{MAX_ITEMS, REPORT_PARAMETERS};
use smallvec::SmallVec;

use super::api::{self, Handle, Status};
use super::code::CudaCode;
use super::commands::{Commands, Shape};
use super::context::Context;
use super::graph::Step;
use crate::driver::{Arg, Launching};
use crate::{Error, ErrorKind, Result};

/// A launch with more shared memory than this must ask for it first.
const DEFAULT_SHARED_BYTES: u32 = 48 << 10;

/// Refuses a grid with too much shared memory or too many items.
pub fn admit(context: Context, fixed_shared_bytes: u64, geometry: &Geometry) -> Result<()> {
    let bytes = fixed_shared_bytes.saturating_add(geometry.shared_bytes);
    let limit = context.hardware().shared_limit;
    if bytes > limit.into() {
        let message = format!(
            "the launch needs {bytes} bytes of shared memory, with the padding between its \
             arrays, and the GPU has {limit} for a group"
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let factors = geometry.group_count().into_iter().chain(geometry.group_size.map(u64::from));
    if factors.fold(1, u64::saturating_mul) > MAX_ITEMS {
        let items = geometry.items;
        let message = format!("the grid has {items:?} items, and a GPU takes {MAX_ITEMS} in all");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok(())
}

/// # Safety
///
/// As for [`Stream::launch`](crate::driver::Stream::launch), with reports that are clear.
pub unsafe fn launch(
    commands: &Commands,
    code: &CudaCode,
    geometry: &Geometry,
    args: &[Arg<'_>],
    reports: [u64; REPORT_PARAMETERS],
) -> Result<()> {
    let (context, hardware) = (commands.context, commands.context.hardware());
    let shared_bytes = (code.fixed_shared_bytes + geometry.shared_bytes) as u32;
    if shared_bytes > DEFAULT_SHARED_BYTES {
        allow_all_shared_memory(context, code.function)?;
    }
    for (first, groups) in parts(geometry.group_count(), hardware.grid_limit) {
        let mut words = SmallVec::<[u64; 64]>::new();
        parameter_words(geometry, first, args.iter().map(Arg::bits), reports, |word| {
            words.push(word)
        });
        let shape = Shape { groups, group_size: geometry.group_size, shared_bytes };
        // SAFETY: the words are the function's parameter, and the caller vouches for them.
        let status =
            unsafe { commands.launch(code.function, &shape, &mut [words.as_mut_ptr().cast()]) };
        if status == Status::OUT_OF_MEMORY {
            let message = "the GPU has no room for its local arrays, which are reserved for every \
                           item that can be resident at once; keep the large ones in buffers";
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        context.check(status, "launch the kernel")?;
    }
    Ok(())
}

/// Whether it can be a node of a graph: it is one CUDA launch, and needs nothing done before it.
pub fn is_one_step(context: Context, &Launching { code, geometry, .. }: &Launching<'_>) -> bool {
    let code: &CudaCode = code.downcast();
    !code.sites.prints()
        && code.fixed_shared_bytes + geometry.shared_bytes <= DEFAULT_SHARED_BYTES.into()
        && parts(geometry.group_count(), context.hardware().grid_limit).nth(1).is_none()
}

pub fn as_step(
    &Launching { code, geometry, args }: &Launching<'_>,
    reports: [u64; REPORT_PARAMETERS],
) -> Step {
    let (code, mut words): (&CudaCode, _) = (code.downcast(), SmallVec::new());
    parameter_words(geometry, [0; 3], args.iter().map(Arg::bits), reports, |word| words.push(word));
    let shape = Shape {
        groups: geometry.group_count().map(|groups| groups as u32),
        group_size: geometry.group_size,
        shared_bytes: (code.fixed_shared_bytes + geometry.shared_bytes) as u32,
    };
    Step { function: code.function, shape, words }
}

/// Lets launches have all the shared memory that the function's own arrays leave, and gives that
/// much. Always asking for the most keeps launches from other threads valid.
pub fn allow_all_shared_memory(context: Context, function: Handle) -> Result<u64> {
    let mut fixed = 0;
    // SAFETY: the function is loaded.
    context.call("describe the kernel", |api| unsafe {
        (api.function_attribute)(&mut fixed, api::FUNCTION_STATIC_SHARED_BYTES, function)
    })?;
    let rest = context.hardware().shared_limit as i32 - fixed;
    // SAFETY: as above.
    context.call("reserve shared memory", |api| unsafe {
        (api.set_function_attribute)(function, api::FUNCTION_MAX_DYNAMIC_SHARED_BYTES, rest)
    })?;
    Ok(rest as u64)
}

/// Cuts a grid along `y` and `z` into launches that CUDA takes: each one's first group and size.
fn parts(groups: [u64; 3], limit: [u32; 3]) -> impl Iterator<Item = ([u64; 3], [u32; 3])> {
    let following = move |&[_, y, z]: &[u64; 3]| {
        let [next_y, next_z] = [y + u64::from(limit[1]), z + u64::from(limit[2])];
        if next_y < groups[1] {
            Some([0, next_y, z])
        } else {
            (next_z < groups[2]).then_some([0, 0, next_z])
        }
    };
    std::iter::successors(Some([0; 3]), following).map(move |first| {
        let left = |axis: usize| (groups[axis] - first[axis]).min(limit[axis].into()) as u32;
        (first, std::array::from_fn(left))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_grid_is_cut_into_parts_that_cover_it() {
        let cut = |groups| parts(groups, [1000, 10, 10]).collect::<Vec<_>>();
        assert_eq!(cut([1000, 10, 1]), [([0; 3], [1000, 10, 1])]);
        let expected = [
            ([0, 0, 0], [7, 10, 10]),
            ([0, 10, 0], [7, 1, 10]),
            ([0, 0, 10], [7, 10, 10]),
            ([0, 10, 10], [7, 1, 10]),
        ];
        assert_eq!(cut([7, 11, 20]), expected);
    }
}
