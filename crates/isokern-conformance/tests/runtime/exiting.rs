//! A process may end at any point of a compilation.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use isokern::Backend;

use crate::compiling::KERNELS;
use crate::prelude::*;

/// The compilers of software GPUs take up to seconds to start.
fn runs_on(device: &Device) -> u32 {
    if device.is_software() { 12 } else { 100 }
}

/// Runs one child for each number, a few at a time. Each must exit with 0 and say nothing.
fn all_end_quietly(runs: u32, child: impl Fn(u32) -> Child + Sync) -> Result {
    let lanes = thread::available_parallelism()?.get().min(8);
    let lane = |first| {
        (first..runs).step_by(lanes).try_for_each(|run| {
            let output = child(run).env("ISOKERN_CACHE", "off").succeed()?;
            let is_quiet = output.stderr.lines().all(|line| line.contains("will interpret"));
            if is_quiet { Ok(()) } else { Result::Err(output.to_string().into()) }
        })
    };
    thread::scope(|scope| {
        let lanes: Vec<_> =
            (0..lanes as u32).map(|first| scope.spawn(move || lane(first))).collect();
        lanes.into_iter().try_for_each(|lane| lane.join().expect("it does not panic"))
    })
}

fn queue_a_new_kernel() -> Result {
    #[kernel]
    fn count(values: &mut [u32]) {
        values[global_id().x] += 1;
    }
    let queue = Device::from_env()?.queue()?;
    count::launch(&queue, Grid::items(1 << 12), &mut queue.zeros(1 << 12)?)?;
    Ok(())
}

fn returning_from_main_after_a_first_launch_is_clean(device: &Device) -> Result {
    all_end_quietly(runs_on(device), |_| Child::new(queue_a_new_kernel).on(device))
}

fn time_a_first_compilation() -> Result {
    let device = Device::from_env()?;
    device.queue()?;
    let start = Instant::now();
    (KERNELS[0].compile)(&device).wait()?;
    print!("{}", start.elapsed().as_micros());
    Ok(())
}

fn end_while_compiling() -> Result {
    let device = Device::from_env()?;
    device.queue()?;
    let delay = Duration::from_micros(std::env::var("MICROSECONDS")?.parse()?);
    let start = move || {
        KERNELS.iter().for_each(|kernel| _ = (kernel.compile)(&device));
        thread::sleep(delay);
    };
    let (started, has_started) = mpsc::channel();
    match &*std::env::var("ENDING")? {
        "return" => start(),
        "exit" => {
            start();
            std::process::exit(0);
        }
        "exit from the thread that asked" => {
            _ = thread::spawn(move || {
                start();
                std::process::exit(0);
            })
            .join();
        }
        "return while another thread has asked" => {
            thread::spawn(move || {
                start();
                _ = started.send(());
                loop {
                    thread::park();
                }
            });
            has_started.recv()?;
        }
        "exit from a thread that has not asked" => {
            // Nothing protects a library's constructors from such a thread, so LLVM is loaded first.
            isokern_runtime::testing::cpu_levels();
            start();
            _ = thread::spawn(|| std::process::exit(0)).join();
        }
        other => return Err(format!("no ending is called {other:?}").into()),
    }
    Ok(())
}

/// The first compilation is the hard one, since the compiler is loaded and makes its statics then.
fn ending_during_a_background_compilation_is_clean(device: &Device) -> Result {
    const ENDINGS: [&str; 5] = [
        "return",
        "exit",
        "exit from the thread that asked",
        "return while another thread has asked",
        "exit from a thread that has not asked",
    ];
    // Drivers load more libraries and make more statics as they compile, so the last is not
    // promised there.
    let has_a_driver = !matches!(device.backend(), Backend::Cpu | Backend::Check);
    let endings = if has_a_driver { &ENDINGS[..4] } else { &ENDINGS };
    let mut timing = Child::new(time_a_first_compilation).on(device).env("ISOKERN_CACHE", "off");
    let microseconds: u32 = timing.succeed()?.stdout.parse()?;
    let runs = runs_on(device);
    all_end_quietly(runs, |run| {
        Child::new(end_while_compiling)
            .on(device)
            .env("ENDING", endings[run as usize % endings.len()])
            .env("MICROSECONDS", (2 * microseconds / runs * run).to_string())
    })
}

fn compiling_goes_on_after_the_thread_that_asked_has_ended(device: &Device) -> Result {
    let ask = || KERNELS[..3].iter().map(|kernel| (kernel.compile)(device)).collect::<Vec<_>>();
    let compilations = thread::scope(|scope| scope.spawn(ask).join()).expect("it does not panic");
    compilations.iter().try_for_each(isokern::Compilation::wait)?;
    (KERNELS[3].run)(&device.queue()?)
}

#[cfg(unix)]
fn a_child_forked_during_a_compilation_is_refused_at_once(device: &Device) -> Result {
    let compilations: Vec<_> = KERNELS[..4].iter().map(|kernel| (kernel.compile)(device)).collect();
    // SAFETY: the child only makes calls that are meant to be safe there, and leaves by `_exit`.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let results = [
            compilations[0].wait(),
            (KERNELS[4].compile)(device).wait(),
            Device::select("check").map(drop),
        ];
        let is_refusal = |result: isokern::Result<()>| {
            result.is_err_and(|error| error.to_string().contains("forked"))
        };
        // SAFETY: it takes any code.
        unsafe { libc::_exit(i32::from(!results.into_iter().all(is_refusal))) };
    }
    let mut status = 0;
    // SAFETY: the call only writes the status.
    assert_eq!((unsafe { libc::waitpid(child, &mut status, 0) }, status), (child, 0));
    Ok(compilations.iter().try_for_each(isokern::Compilation::wait)?)
}

#[cfg(not(unix))]
fn a_child_forked_during_a_compilation_is_refused_at_once(_: &Device) -> Result {
    cannot_run("there is no `fork` here")
}

suite! {
    OnEachDevice:
        returning_from_main_after_a_first_launch_is_clean,
        ending_during_a_background_compilation_is_clean;
    AloneOnEachDevice:
        compiling_goes_on_after_the_thread_that_asked_has_ended,
        a_child_forked_during_a_compilation_is_refused_at_once;
    Body: queue_a_new_kernel, time_a_first_compilation, end_while_compiling;
}
