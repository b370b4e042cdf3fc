//! Exiting, forking and waiting for long, with work in flight.

use std::sync::mpsc;
use std::time::Duration;

use isokern::ErrorKind;

use crate::prelude::*;

#[kernel]
fn churn(values: &mut [u32]) {
    let value = &mut values[global_id().x];
    for _ in 0..20 {
        *value = *value * 3 + 1;
    }
}

/// Leaves several queues busy, through their workers, for as long as the process lasts.
fn keep_busy() -> Result {
    for _ in 0..3 {
        let queue = Device::from_env()?.queue()?;
        let mut values = queue.zeros(1000)?;
        for _ in 0..100 {
            queue.callback(|| ())?;
            churn::launch(&queue, Grid::items(1000), &mut values)?;
        }
        std::mem::forget(queue);
    }
    Ok(())
}

fn exit_while_busy() -> Result {
    keep_busy()?;
    std::process::exit(0)
}

fn exit_from_a_callback() -> Result {
    keep_busy()?;
    let queue = Device::from_env()?.queue()?;
    queue.callback(|| std::process::exit(0))?.wait()?;
    Err("the callback returned".into())
}

fn exit_while_a_callback_is_stuck() -> Result {
    let queue = Device::from_env()?.queue()?;
    let (arrive, arrived) = mpsc::channel();
    queue.callback(move || {
        arrive.send(()).unwrap();
        loop {
            std::thread::park();
        }
    })?;
    arrived.recv()?;
    std::process::exit(0)
}

fn a_process_exits_cleanly_with_work_in_flight(device: &Device) -> Result {
    let children = [
        Child::new(keep_busy),
        Child::new(exit_while_busy),
        Child::new(exit_from_a_callback),
        Child::new(exit_while_a_callback_is_stuck),
    ];
    for child in children {
        assert_eq!(child.on(device).succeed()?.stderr, "");
    }
    Ok(())
}

fn a_panic_does_not_wait_for_a_callback_that_waits_for_it(device: &Device) -> Result {
    let (release, released) = mpsc::channel::<()>();
    let (finish, finished) = mpsc::channel();
    let unwound = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        let queue = device.queue().unwrap();
        queue.callback(move || _ = released.recv()).unwrap();
        queue.callback(move || finish.send(()).unwrap()).unwrap();
        std::panic::resume_unwind(Box::new(()))
    }));
    drop((unwound.unwrap_err(), release));
    Ok(finished.recv()?)
}

#[cfg(unix)]
fn a_forked_child_is_refused_at_once_and_the_parent_goes_on(device: &Device) -> Result {
    let queue = device.queue()?;
    let mut values = queue.zeros(1 << 12)?;
    let grid = Grid::items(values.len());
    for _ in 0..10 {
        let event = churn::launch(&queue, grid, &mut values)?;
        // SAFETY: the child makes only calls that are refused, and then exits.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let refusals = [
                churn::launch(&queue, grid, &mut values).err(),
                event.wait().err(),
                queue.wait().err(),
                queue.download(&values).err(),
                queue.zeros::<u8>(1).err(),
                device.queue().err(),
            ];
            let says_why = |error: &isokern::Error| {
                error.kind() == ErrorKind::Unsupported && error.to_string().contains("forked")
            };
            drop((event, values, queue));
            let all = refusals.iter().all(|refusal| refusal.as_ref().is_some_and(says_why));
            // SAFETY: it has no conditions. It runs our handlers, as Rust's `exit` would, but that
            // first takes a lock which a starting thread may have held at the fork.
            unsafe { libc::exit(i32::from(!all)) };
        }
        let mut status = -1;
        // SAFETY: the call only writes the status.
        assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
        assert_eq!(status, 0);
    }
    let expected = (0..200).fold(0u32, |value, _| value.wrapping_mul(3).wrapping_add(1));
    assert_eq!(queue.download(&values)?, [expected; 1 << 12]);
    Ok(())
}

#[cfg(not(unix))]
fn a_forked_child_is_refused_at_once_and_the_parent_goes_on(_: &Device) -> Result {
    cannot_run("this system has no `fork`")
}

/// Waits behind a callback that returns once the watchdog has spoken, and prints what it said.
#[cfg(unix)]
fn wait_slowly() -> Result {
    use std::io::BufRead;
    use std::os::fd::AsRawFd;

    let device = Device::from_env()?;
    let (first, second) = (device.queue()?, device.queue()?);
    let mut values = first.upload(&[1; 4])?;
    churn::launch(&first, Grid::items(4), &mut values)?;
    let (arrive, arrived) = mpsc::channel();
    let (reader, writer) = std::io::pipe()?;
    first.callback(move || {
        arrive.send(()).unwrap();
        let mut reader = std::io::BufReader::new(reader);
        for line in (&mut reader).lines().map_while(std::io::Result::ok).take(6) {
            println!("{line}");
        }
        std::mem::forget(reader);
    })?;
    arrived.recv()?;
    // SAFETY: both descriptors are open.
    assert_eq!(unsafe { libc::dup2(writer.as_raw_fd(), 2) }, 2);
    churn::launch(&first, Grid::items(4), &mut values)?;
    second.fill(&mut values, 0)?;
    match std::env::var_os("TIMED") {
        Some(_) => assert!(second.wait_timeout(Duration::from_secs(1000))?),
        None => second.wait()?,
    }
    Ok(())
}

#[cfg(not(unix))]
fn wait_slowly() -> Result {
    cannot_run("the test redirects the standard error as Unix does")
}

fn the_watchdog_lists_what_a_slow_wait_needs(device: &Device) -> Result {
    let child = || Child::new(wait_slowly).on(device).env("ISOKERN_WATCHDOG", "0.01");
    lists_the_operations(device, child())?;
    lists_the_operations(device, child().env("TIMED", "1"))
}

fn lists_the_operations(device: &Device, mut child: Child) -> Result {
    let output = child.succeed()?;
    let (first, rest) = output.stdout.split_once('\n').ok_or("nothing was printed")?;
    assert!(first.starts_with("isokern: warning: a wait has lasted "), "{first}");
    let expected = format!(
        "  on queue 2 of {device}, it needs:\n    \
         1. a fill of 16 bytes, which waits for 4 on queue 1\n  \
         on queue 1 of {device}, it needs:\n    \
         3. a callback, which is running\n    \
         4. kernel `churn`\n"
    );
    assert_eq!(rest, expected);
    Ok(())
}

fn a_bad_watchdog_setting_is_an_error() -> Result {
    for text in ["soon", "0", "-1", "nan", "1e30"] {
        let mut child = Child::new(keep_busy).env("ISOKERN_DEVICE", "check");
        child = child.env("ISOKERN_WATCHDOG", text);
        let error = child.succeed().err().ok_or("it was accepted")?.to_string();
        assert!(error.contains("ISOKERN_WATCHDOG") && error.contains("seconds"), "{error}");
    }
    Ok(())
}

suite! {
    Once: a_bad_watchdog_setting_is_an_error;
    OnEachDevice: a_process_exits_cleanly_with_work_in_flight,
        a_panic_does_not_wait_for_a_callback_that_waits_for_it,
        the_watchdog_lists_what_a_slow_wait_needs;
    AloneOnEachDevice: a_forked_child_is_refused_at_once_and_the_parent_goes_on;
    Body: keep_busy, exit_while_busy, exit_from_a_callback, exit_while_a_callback_is_stuck,
        wait_slowly;
}
