//! The algorithms for which `cpu` runs Rust in place of kernels.
//!
//! A core sorts and sums best in ways that a group of items cannot express. The results have
//! the bits of the kernels, which every other device runs and the checker checks. Fourier
//! transforms promise only a bound on the error.

pub(crate) mod fft;
mod float_sums;
pub(crate) mod machine;
mod one_pass;
mod sort;
pub(crate) mod stockham;
mod sums;
#[cfg(target_arch = "x86_64")]
mod transposed;

use isokern_lang::Storable;
use isokern_lang::recipe::Described;
use isokern_runtime::library::{
    Argument, HostFunction, Threads, Untyped, run_on_host, runs_host_functions,
};
use isokern_runtime::{Queue, Result};

use crate::function::Radix;
use crate::plan::is_like_a_cpu;
use crate::tree::Tree;

pub(crate) fn is_for_the_host(queue: &Queue) -> bool {
    runs_host_functions(queue.device()) && is_like_a_cpu(queue)
}

/// `false` if it is for kernels to do. The sums are exclusive if they have a start.
pub(crate) fn prefix_sums<T: Storable>(
    queue: &Queue,
    input: &Tree,
    output: &Tree,
    start: Option<T>,
) -> Result<bool> {
    let element = Described::of::<T>();
    let sums: Sums = match size_of::<T>() {
        4 if element.is_float() => float_sums::prefix_sums::<f32>,
        8 if element.is_float() => float_sums::prefix_sums::<f64>,
        _ if !element.is_integer() => return Ok(false),
        1 => sums::prefix_sums::<u8>,
        2 => sums::prefix_sums::<u16>,
        4 => sums::prefix_sums::<u32>,
        _ => sums::prefix_sums::<u64>,
    };
    let mut bytes = [0; 8];
    if let Some(start) = &start {
        assert!(size_of::<T>() <= bytes.len());
        // SAFETY: a number has no padding, and fits.
        unsafe { bytes.as_mut_ptr().cast::<T>().write_unaligned(*start) };
    }
    run_sums(queue, [input, output], sums, start.map(|_| u64::from_le_bytes(bytes)))
}

type Sums = unsafe fn(&Threads<'_>, *mut [u8], *mut [u8], Option<u64>);

fn run_sums(
    queue: &Queue,
    [input, output]: [&Tree; 2],
    sums: Sums,
    start: Option<u64>,
) -> Result<bool> {
    let (Some(input), Some(output)) = (input.memory(), output.memory()) else { return Ok(false) };
    if !is_for_the_host(queue) || input.overlaps(output) && !input.is_at(output) {
        return Ok(false);
    }
    let mut arguments = vec![Argument::untyped(output, true)];
    arguments.extend((!input.is_at(output)).then(|| Argument::untyped(input, false)));
    let body = move |memory: &[*mut [u8]], threads: &Threads<'_>| {
        // SAFETY: the two are as long as each other, and are one or else apart.
        unsafe { sums(threads, memory[memory.len() - 1], memory[0], start) }
    };
    // SAFETY: it writes only the output.
    unsafe { run_on_host(queue, "prefix_sums", &arguments, HostFunction(Box::new(body))) }?;
    Ok(true)
}

/// `false` if it is for kernels to do. The trees are the keys and the values, each before its spare.
pub(crate) fn sort(queue: &Queue, trees: [&Tree; 4], radix: Radix) -> Result<bool> {
    let [Some(keys), Some(spare_keys), Some(values), Some(spare_values)] = trees.map(Tree::columns)
    else {
        return Ok(false);
    };
    if !is_for_the_host(queue) {
        return Ok(false);
    }
    let pairs = keys.iter().zip(&spare_keys).chain(values.iter().zip(&spare_values));
    let columns: Vec<&Untyped> = pairs.flat_map(|(&home, &spare)| [home, spare]).collect();
    let arguments = Vec::from_iter(columns.iter().map(|column| Argument::untyped(column, true)));
    let flips = radix.flips(keys[0].size());
    let sort = match keys[0].size() {
        1 => sort::sort::<u8>,
        2 => sort::sort::<u16>,
        4 => sort::sort::<u32>,
        _ => sort::sort::<u64>,
    };
    // SAFETY: the columns have one length, and each target was borrowed exclusively.
    let body =
        move |memory: &[*mut [u8]], threads: &Threads<'_>| unsafe { sort(threads, memory, flips) };
    // SAFETY: all the arguments may be written.
    unsafe { run_on_host(queue, "radix_sort", &arguments, HostFunction(Box::new(body))) }?;
    Ok(true)
}
