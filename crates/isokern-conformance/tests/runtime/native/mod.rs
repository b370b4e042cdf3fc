//! Users' own PTX, SPIR-V and OpenCL C. Each language has the same kernel, `scale`.

use std::io::Write;
use std::process::{Command, Stdio};

use isokern::native::{Argument, Kernel, Source};
use isokern::{Backend, ErrorKind};
use isokern_codegen::spirv::Shader;

use crate::opencl::opencl;
use crate::prelude::*;

const PTX: &str = include_str!("scale.ptx");
const OPENCL_C: &str = include_str!("scale.cl");
const SPIRV_TEXT: &str = include_str!("scale.spvasm");

fn assemble(text: &str) -> Result<Vec<u8>> {
    let mut command = Command::new("spirv-as");
    command.args(["--target-env", "vulkan1.2", "-o", "-", "-"]);
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut assembler = spawned.unwrap_or_else(|_| {
        assert!(std::env::var_os("CI").is_none(), "CI must have spirv-as");
        cannot_run("spirv-as was not found; install spirv-tools")
    });
    let written = assembler.stdin.take().expect("it is piped").write_all(text.as_bytes());
    let output = assembler.wait_with_output()?;
    assert!(written.is_ok() && output.status.success());
    Ok(output.stdout)
}

/// The kernel in the device's own language, after `change` has been made to its text.
fn changed(
    device: &Device,
    entry: &str,
    change: impl Fn(&str) -> String,
) -> Result<isokern::Result<Kernel>> {
    // SAFETY: each change leaves the SPIR-V valid, or is refused before the driver sees it.
    let new = |source: Source<'_>| Ok(unsafe { Kernel::new(device, source, entry) });
    match device.backend() {
        Backend::Cuda => new(Source::Ptx(&change(PTX))),
        Backend::Vulkan => new(Source::SpirV(&assemble(&change(SPIRV_TEXT))?)),
        _ => new(Source::OpenClC(&change(OPENCL_C))),
    }
}

fn load(device: &Device, entry: &str) -> Result<Kernel> {
    Ok(changed(device, entry, str::to_owned)??)
}

/// Runs a test on each device that has a language of its own.
fn on_each(test: impl Fn(&Device) -> Result) -> Result {
    let mut devices = crate::suite::devices();
    devices.retain(|device| !matches!(device.backend(), Backend::Cpu | Backend::Check));
    if devices.is_empty() {
        cannot_run("there is no `cuda`, `vulkan` or `opencl` device");
    }
    devices.iter().try_for_each(|on| test(on).map_err(|error| format!("{on}: {error}").into()))
}

fn scale(kernel: &Kernel, queue: &Queue, y: &mut BufferSlice<f32>, x: &BufferSlice<f32>) -> Result {
    assert!(x.len() == 128 && y.len() == 128);
    let arguments =
        [Argument::write(y), Argument::value(2f32), Argument::read(x), Argument::value(16u32)];
    // SAFETY: there is an element for each item.
    unsafe { kernel.launch(queue, Grid::covering([16, 8]), &arguments) }?;
    Ok(())
}

#[kernel]
fn count(values: &mut [f32], limit: usize) {
    let i = global_id().x;
    assert!(i < limit);
    values[i] = i as f32;
}

fn it_is_ordered_between_other_queues_launches() -> Result {
    on_each(|device| {
        let (kernel, first, second) = (load(device, "scale")?, device.queue()?, device.queue()?);
        for kind in [MemoryKind::Device, MemoryKind::Host] {
            let (mut x, mut y) = (first.zeros_in(kind, 131)?, first.zeros_in(kind, 130)?);
            count::launch(&first, Grid::items(131), &mut x, 131)?;
            scale(&kernel, &second, &mut y.slice_mut(1..129)?, &x.slice(3..)?)?;
            count::launch(&first, Grid::items(1), &mut x.slice_mut(130..)?, 1)?;
            let expected = [0].into_iter().chain(3..131).chain([0]).map(|i| 2.0 * i as f32);
            assert_eq!(first.download(&y)?, Vec::from_iter(expected));
        }
        Ok(())
    })
}

fn it_passes_on_the_mark_of_a_fault() -> Result {
    on_each(|device| {
        let (kernel, queue) = (load(device, "scale")?, device.queue()?);
        let (mut x, mut y) = (queue.zeros(128)?, queue.zeros(128)?);
        count::launch(&queue, Grid::items(128), &mut x, 100)?;
        scale(&kernel, &queue, &mut y, &x)?;
        assert_eq!(queue.download(&y).map_err(|error| error.kind()), Err(ErrorKind::Fault));
        Ok(())
    })
}

fn it_takes_raw_pointers_and_shared_memory() -> Result {
    on_each(|device| {
        let queue = device.queue()?;
        let bytes = device.limits().shared_bytes / 4 * 4;
        let grid = Grid::groups(1, 2).shared_bytes(bytes);
        if device.backend() == Backend::Vulkan {
            let null = || Argument::pointer(std::ptr::null_mut::<f32>());
            let arguments = [null(), Argument::value(0f32), null(), Argument::value(0u32)];
            let grid = Grid::covering(0).shared_bytes(4);
            // SAFETY: the grid is empty.
            let refused = unsafe { load(device, "scale")?.launch(&queue, grid, &arguments) };
            assert!(refused.is_err_and(|error| error.to_string().contains("no way to take any")));
            return Ok(());
        }
        let words = device.allocate::<u32>(MemoryKind::Device, 3)?;
        let last = (bytes / 4 - 1) as u32;
        // SAFETY: the allocation has three words, of which the kernel uses the last two.
        unsafe {
            let mut all = BufferSlice::from_raw_parts_mut(words, 3)?;
            queue.write(&mut all, &[1, 2, 3])?;
            let arguments = [Argument::pointer(words.wrapping_add(1)), Argument::value(last)];
            load(device, "exchange")?.launch(&queue, grid, &arguments)?;
            assert_eq!(queue.download(&all)?, [1, 3, 2]);
        }
        Ok(())
    })
}

fn a_launch_that_does_not_fit_is_refused() -> Result {
    on_each(|device| {
        let (kernel, queue) = (load(device, "scale")?, device.queue()?);
        let (x, elsewhere) = (queue.zeros::<f32>(32)?, Device::select("cpu")?.queue()?);
        let foreign = elsewhere.zeros::<f32>(32)?;
        let with = |second, third| [Argument::read(&x), second, third, Argument::value(8u32)];
        let fitting = || with(Argument::value(1f32), Argument::read(&x));
        let refuses = |queue, grid, arguments: &[_], why: &str| {
            // SAFETY: it is refused.
            let error = unsafe { kernel.launch(queue, grid, arguments) }.map(drop).unwrap_err();
            assert!(error.to_string().contains(why), "{error}");
        };
        let one = Grid::covering(1);
        refuses(&queue, one, &fitting()[..3], "takes 4 arguments, not 3");
        refuses(&queue, one, &with(Argument::value(1f64), Argument::read(&x)), "parameter 1");
        refuses(&queue, one, &with(Argument::read(&x), Argument::read(&x)), "parameter 1");
        refuses(&queue, one, &with(Argument::value(1f32), Argument::value(1u32)), "parameter 2");
        refuses(&queue, one, &with(Argument::value(1f32), Argument::read(&foreign)), "argument 2");
        refuses(&elsewhere, one, &fitting(), "the queue is on cpu");
        refuses(&queue, Grid::groups(1, 32), &fitting(), "fixes them at [8, 4]");
        refuses(&queue, Grid::items(32), &fitting(), "whole groups");
        refuses(&queue, Grid::groups([1, 1 << 20], [8, 4]), &fitting(), "at once");
        Ok(queue.wait()?)
    })
}

fn bad_code_is_an_error() -> Result {
    on_each(|device| {
        let error = |entry, from: &str, to: &str| -> Result<String> {
            let loaded = changed(device, entry, |text| text.replace(from, to))?;
            Ok(loaded.err().ok_or("it was loaded")?.to_string())
        };
        for entry in ["scal", "scale\0", ""] {
            let error = error(entry, "", "")?;
            assert!(error.contains("\"scale\"") || error.contains("zero byte"), "{error}");
        }
        let (error, expected) = match device.backend() {
            Backend::Cuda => (
                error("scale", "%value, %factor;\n    st", "%value, %nowhere;\n    st")?,
                "nowhere",
            ),
            Backend::Vulkan => {
                assert!(
                    error("scale", "Offset 28", "Offset 4096")?.contains("push constants take")
                );
                assert!(error("scale", "Size 8 4 1", "Size 65536 65536 1")?.contains("its groups"));
                (error("scale", "%ToInputs PushConstant", "%ToInputs Uniform")?, "descriptors")
            }
            _ => (error("scale", "a * x", "nowhere * x")?, "nowhere"),
        };
        assert!(error.contains(expected) && !error.contains("ISOKERN_DUMP"), "{error}");
        Ok(())
    })
}

fn a_value_of_a_named_type_must_have_its_size() -> Result {
    let text = "typedef short Count; struct Pair { int a, b; }; typedef struct { long a, b; } Wide;
        kernel void sum(global int *out, Count n, int m, struct Pair p) { *out = n + m + p.b; }
        kernel void wide(Wide w) {} // No line break follows.";
    let (device, source) = (opencl(), Source::OpenClC(text));
    let queue = device.queue()?;
    let mut out = queue.zeros::<i32>(1)?;
    // SAFETY: one item writes one element.
    unsafe {
        let sum = Kernel::new(&device, source, "sum")?;
        let mut launch = |n, pair| {
            let arguments = [Argument::write(&mut out), n, Argument::value(20), pair];
            sum.launch(&queue, Grid::groups(1, 1), &arguments).map_err(|error| error.to_string())
        };
        let (count, pair) = (|| Argument::value(1i16), || Argument::value([0, 300]));
        let error = launch(Argument::value(1u8), pair()).unwrap_err();
        assert!(error.contains("parameter 1 takes a value of 2 bytes"), "{error}");
        let error = launch(count(), Argument::value(1)).unwrap_err();
        assert!(error.contains("parameter 3 takes a value of 8 bytes"), "{error}");
        launch(count(), pair())?;
        let error = Kernel::new(&device, source, "wide").unwrap_err().to_string();
        assert!(error.contains("parameter 0 is \"Wide\", and a value has at most 8"), "{error}");
    }
    assert_eq!(queue.download(&out)?, [321]);
    Ok(())
}

fn launch_on_part_of_a_buffer() -> Result {
    let device = Device::from_env()?;
    let (kernel, queue) = (load(&device, "scale")?, device.queue()?);
    for kind in [MemoryKind::Device, MemoryKind::Host] {
        let (x, mut y) = (queue.upload(&[1.0; 128])?, queue.zeros_in(kind, 129)?);
        let error = scale(&kernel, &queue, &mut y.slice_mut(1..)?, &x).unwrap_err().to_string();
        assert!(error.contains("argument 0 begins inside a buffer"), "{error}");
        scale(&kernel, &queue, &mut y.slice_mut(..128)?, &x)?;
        assert_eq!(queue.download(&y)?[127..], [2.0, 0.0]);
    }
    Ok(())
}

fn without_addresses_part_of_a_buffer_is_refused_at_once() -> Result {
    let child = Child::new(launch_on_part_of_a_buffer).on(&opencl());
    child.env("ISOKERN_TEST_OPENCL_WITHOUT", "svm").succeed().map(drop)
}

fn a_language_runs_only_on_its_own_back_end(device: &Device) -> Result {
    let sources = [
        ("cuda", Source::Ptx("")),
        ("vulkan", Source::SpirV(&[])),
        ("opencl", Source::OpenClC("")),
    ];
    for (backend, source) in sources {
        // SAFETY: there is no module.
        let error = unsafe { Kernel::new(device, source, "scale") }.unwrap_err();
        let is_foreign = device.backend().to_string() != backend;
        assert_eq!(
            error.to_string().contains(&format!("only on `{backend}`")),
            is_foreign,
            "{error}"
        );
    }
    Ok(())
}

fn a_damaged_shader_never_panics_the_reader() -> Result {
    let whole = assemble(SPIRV_TEXT)?;
    let expected = Shader::read(&whole, "scale")?;
    assert_eq!((expected.group_size, expected.members.len()), ([8, 4, 1], 4));
    let swapped: Vec<_> = whole.chunks(4).flat_map(|word| word.iter().rev()).copied().collect();
    assert_eq!(Shader::read(&swapped, "scale")?, expected);
    for at in 0..whole.len() {
        assert!(Shader::read(&whole[..at], "scale").is_err(), "{at} bytes");
        for byte in [0, 1, 0x80, 0xff, whole[at] ^ 1] {
            let mut damaged = whole.clone();
            damaged[at] = byte;
            _ = Shader::read(&damaged, "scale");
        }
    }
    Ok(())
}

suite! {
    Once:
        it_is_ordered_between_other_queues_launches,
        it_passes_on_the_mark_of_a_fault,
        it_takes_raw_pointers_and_shared_memory,
        a_launch_that_does_not_fit_is_refused,
        bad_code_is_an_error,
        a_value_of_a_named_type_must_have_its_size,
        without_addresses_part_of_a_buffer_is_refused_at_once,
        a_damaged_shader_never_panics_the_reader;
    Body: launch_on_part_of_a_buffer;
    OnEachDevice: a_language_runs_only_on_its_own_back_end;
}
