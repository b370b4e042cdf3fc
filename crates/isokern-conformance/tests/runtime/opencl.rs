//! What only the OpenCL back end has: a loader, drivers that install signal handlers, and other
//! ways for devices that have less.

use isokern::Backend;
use isokern_conformance::Verdict;

use crate::compiling::KERNELS;
use crate::folder::Folder;
use crate::prelude::*;

pub fn opencl() -> Device {
    Device::select("opencl").unwrap_or_else(|error| cannot_run(error))
}

fn explain_and_use_the_cpu() -> Result {
    eprint!("{}", Device::select("opencl").err().ok_or("there is a device")?);
    (KERNELS[0].run)(&Device::select("opencl,cpu")?.queue()?)
}

fn a_loader_with_no_driver_says_so() -> Result {
    let (_, empty) = (opencl(), Folder::new()?);
    let child = Child::new(explain_and_use_the_cpu).env("OCL_ICD_VENDORS", &*empty);
    let error = child.env("OCL_ICD_FILENAMES", "").succeed()?.stderr;
    assert!(error.contains("finds no driver") && error.contains("clinfo"), "{error}");
    Ok(())
}

#[cfg(target_os = "linux")]
fn launch_and_compare_handlers() -> Result {
    extern "C" fn own(_: libc::c_int) {}
    // SAFETY: zeros are a valid action, and the call only writes it.
    let handler = |signal| unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction
    };
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGINT, own as *const () as libc::sighandler_t) };
    let before = Vec::from_iter((1..32).map(handler));
    (KERNELS[0].run)(&Device::from_env()?.queue()?)?;
    assert_eq!(Vec::from_iter((1..32).map(handler)), before);
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn launch_and_compare_handlers() -> Result {
    cannot_run("handlers are put back only on Linux")
}

/// PoCL installs them as it starts, or with that setting in its first build.
fn the_programs_signal_handlers_stay() -> Result {
    for setting in ["1", "0"] {
        let (child, cache) = (Child::new(launch_and_compare_handlers), Folder::new()?);
        let child = child.on(&opencl()).env("POCL_SIGFPE_HANDLER", setting);
        child.env("POCL_CACHE_DIR", &*cache).succeed()?;
    }
    Ok(())
}

#[kernel]
fn count(values: &mut [u32]) {
    values[global_id().x] += 1;
}

fn exit_just_after_a_first_launch() -> Result {
    let queue = Device::from_env()?.queue()?;
    let mut values = queue.zeros(100)?;
    count::launch(&queue, Grid::items(100), &mut values)?;
    std::thread::sleep(std::time::Duration::from_millis(30));
    std::process::exit(0)
}

/// PoCL is then compiling on a thread of its own, and leaves the kernel's library last of all.
fn an_exit_waits_for_the_drivers_own_compilation() -> Result {
    fn has_a_library(path: &std::path::Path) -> bool {
        let mut inside = std::fs::read_dir(path).into_iter().flatten().flatten();
        path.ends_with("isokern.so") || inside.any(|entry| has_a_library(&entry.path()))
    }
    let (device, cache) = (opencl(), Folder::new()?);
    if !device.is_software() {
        cannot_run("the first OpenCL device is not PoCL's");
    }
    let child = Child::new(exit_just_after_a_first_launch).on(&device).env("ISOKERN_CACHE", "off");
    assert_eq!(child.env("POCL_CACHE_DIR", &*cache).succeed()?.stderr, "");
    assert!(has_a_library(&cache));
    Ok(())
}

fn launch_on_each_in_turn() -> Result {
    for name in std::env::var("ORDER")?.split(',') {
        let device = Device::select(name).unwrap_or_else(|error| cannot_run(error));
        assert!(device.is_native());
        (KERNELS[0].run)(&device.queue()?)?;
    }
    Ok(())
}

fn back_ends_that_each_bring_an_llvm_share_a_process() -> Result {
    for order in ["cpu,vulkan,opencl,cpu", "opencl,cpu,vulkan,opencl"] {
        Child::new(launch_on_each_in_turn).env("ORDER", order).succeed()?;
    }
    Ok(())
}

/// Prints the name of each case that passed.
fn run_some_cases() -> Result {
    let (device, names) = (Device::from_env()?, std::env::var("CASES")?);
    for name in names.split(',') {
        let mut cases = isokern_conformance::cases().filter(|case| case.name().contains(name));
        let first = cases.next().ok_or(format!("no case matches {name}"))?;
        for case in std::iter::once(first).chain(cases) {
            match case.run(&device) {
                Verdict::Passed => println!("{}", case.name()),
                Verdict::NotRun(reason) => eprintln!("{}: {reason}", case.name()),
                failure => return Err(format!("{}: {failure:?}", case.name()).into()),
            }
        }
    }
    Ok(())
}

/// Runs cases on the device as if it lacked these, and gives why any were not wholly run.
fn pass_without(lacking: &str, cases: &[&str]) -> Result<String> {
    let child = Child::new(run_some_cases).on(&opencl()).env("CASES", cases.join(","));
    let output = child.env("ISOKERN_TEST_OPENCL_WITHOUT", lacking).succeed()?;
    assert!(!output.stdout.is_empty(), "{output}");
    Ok(output.stderr)
}

const OF_MEMORY: [&str; 7] = [
    "memory::",
    "a_pointer_may_be_anywhere",
    "a_list_that_the_host_built",
    "a_fault_before_a_barrier",
    "limits::",
    "a_fault_is_never_reported_again",
    "launches_print_in_their_own_order",
];

fn a_device_with_only_coarse_grained_memory_passes() -> Result {
    let left_out = pass_without("fine-svm", &OF_MEMORY)?;
    assert!(left_out.contains("`host-pointers`"), "{left_out}");
    Ok(())
}

fn a_device_of_the_first_version_passes() -> Result {
    let of_atomics = ["no_integer_update_is_lost", "items_of_one_vector_collide", "each_item_gets"];
    let left_out = pass_without("svm,orders,turns", &[&OF_MEMORY[..], &of_atomics].concat())?;
    assert!(left_out.contains("`stored-pointers`") && left_out.contains("`order-"), "{left_out}");
    Ok(())
}

fn a_device_with_poor_floats_and_atomics_passes() -> Result {
    let cases = ["float_operations_are_exact", "a_fault_before_a_barrier", "a_product_and_a_sum"];
    let left_out = pass_without("exact-floats,subnormals,f64,wide-atomics", &cases)?;
    assert!(left_out.contains("`f64`"), "{left_out}");
    Ok(())
}

fn a_cpu_behind_opencl_is_not_chosen_by_default() -> Result {
    if !opencl().is_software() {
        cannot_run("the first OpenCL device is a GPU");
    }
    assert_ne!(Device::select("gpu,cpu")?.backend(), Backend::OpenCl);
    Ok(())
}

suite! {
    Once:
        a_loader_with_no_driver_says_so,
        the_programs_signal_handlers_stay,
        an_exit_waits_for_the_drivers_own_compilation,
        back_ends_that_each_bring_an_llvm_share_a_process,
        a_device_with_only_coarse_grained_memory_passes,
        a_device_of_the_first_version_passes,
        a_device_with_poor_floats_and_atomics_passes,
        a_cpu_behind_opencl_is_not_chosen_by_default;
    Body: explain_and_use_the_cpu, launch_and_compare_handlers, launch_on_each_in_turn,
        run_some_cases, exit_just_after_a_first_launch;
}
