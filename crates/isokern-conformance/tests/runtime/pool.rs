//! A device's memory as a whole, which other tests would disturb.

use isokern::ErrorKind;

use crate::prelude::*;

const MIB: u64 = 1 << 20;

#[kernel]
fn count(temporary: &mut [u32], total: &mut [u32]) {
    temporary[temporary.len() - 1] += 1;
    total[0] += temporary[temporary.len() - 1];
}

fn usage_follows_buffers_and_raw_allocations(device: &Device) -> Result {
    let queue = device.queue()?;
    for kind in [MemoryKind::Device, MemoryKind::Host, MemoryKind::Shared] {
        let usage = || device.memory_usage(kind);
        let bytes = || [usage().in_use, usage().cached, usage().reserved];
        assert_eq!(bytes(), [0, 0, 0]);
        let (buffer, raw) = (queue.zeros_in::<u32>(kind, 250)?, device.allocate::<u8>(kind, 10)?);
        assert_eq!(bytes(), [1010, 0, 1280]);
        drop(buffer);
        assert_eq!(bytes(), [10, 1024, 1280]);
        let again = queue.upload_in(kind, &[1u8; 900])?;
        assert_eq!((bytes(), usage().allocations, usage().reuses), ([910, 0, 1280], 2, 1));
        drop(again);
        // SAFETY: nothing uses the allocation.
        unsafe { device.free(raw) }?;
        queue.wait()?;
        device.trim_memory();
        assert_eq!((bytes(), usage().peak_in_use, usage().peak_reserved), ([0; 3], 1010, 1280));
    }
    Ok(())
}

fn a_loop_of_temporaries_uses_one_block_and_does_not_wait(device: &Device) -> Result {
    let queue = device.queue()?;
    let mut total = queue.zeros(1)?;
    let (open, opened) = std::sync::mpsc::channel::<()>();
    queue.callback(move || _ = opened.recv())?;
    for _ in 0..100 {
        count::launch(&queue, Grid::items(1), &mut queue.zeros(4 << 20)?, &mut total)?;
    }
    drop(open);
    assert_eq!(queue.download(&total)?, [100]);
    assert_eq!(device.memory_usage(MemoryKind::Device).peak_reserved, 16 * MIB + 256);
    Ok(())
}

fn temporaries_that_two_queues_use_stay_in_bounded_memory(device: &Device) -> Result {
    let (first, second) = (device.queue()?, device.queue()?);
    let mut total = first.zeros(1)?;
    for _ in 0..40 {
        count::launch(&second, Grid::items(1), &mut first.zeros(8 << 20)?, &mut total)?;
    }
    assert_eq!(first.download(&total)?, [40]);
    let usage = device.memory_usage(MemoryKind::Device);
    assert!(usage.peak_reserved <= (256 + 32) * MIB + 256, "{usage:?}");
    Ok(())
}

/// On the host, these buffers are hardly touched, and so take no real memory.
fn work_goes_on_after_memory_runs_out(device: &Device) -> Result {
    let (queue, len) = (device.queue()?, device.limits().memory_bytes as usize / 4 / 5 * 3);
    let (mut total, mut large) = match (queue.zeros(1)?, queue.zeros(len)) {
        // Such a driver's largest buffer is only a part of its memory.
        (_, Err(error)) if error.to_string().contains("at once") => cannot_run(error),
        (total, large) => (total, large?),
    };
    let error = queue.zeros::<u32>(len).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");
    assert!(error.to_string().contains(&format!("{len} `u32`")), "{error}");
    count::launch(&queue, Grid::items(1), &mut large, &mut total)?;
    // There is room for another only when that launch is over.
    drop(large);
    count::launch(&queue, Grid::items(1), &mut queue.zeros(len + (4 << 20))?, &mut total)?;
    assert_eq!(queue.download(&total)?, [2]);
    assert_eq!(device.memory_usage(MemoryKind::Device).reserved, 256);
    Ok(())
}

fn fill_the_host_from_two_devices() -> Result {
    let (cpu, check) = (Device::select("cpu")?, Device::select("check")?);
    let all = cpu.limits().memory_bytes as usize;
    drop(cpu.queue()?.zeros::<u8>(all / 20)?);
    assert!(cpu.memory_usage(MemoryKind::Device).cached > 0);
    // The system may refuse a single block this large.
    let queue = check.queue()?;
    let _halves = [queue.zeros::<u8>(all / 100 * 49)?, queue.zeros(all / 100 * 49)?];
    assert_eq!(cpu.memory_usage(MemoryKind::Device).reserved, 0);
    Ok(())
}

fn threads_allocate_while_others_free(device: &Device) -> Result {
    let churn = || -> isokern::Result<u32> {
        let queue = device.queue()?;
        let mut total = queue.zeros(1)?;
        for _ in 0..if device.is_software() { 10 } else { 100 } {
            count::launch(&queue, Grid::items(1), &mut queue.zeros(MIB as usize)?, &mut total)?;
            queue.wait()?;
            device.trim_memory();
        }
        Ok(queue.download(&total)?[0])
    };
    let totals =
        std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(churn)).map(|it| it.join()));
    for total in totals {
        assert_eq!(total.expect("it does not panic")?, if device.is_software() { 10 } else { 100 });
    }
    Ok(())
}

fn need_what_another_devices_work_holds() -> Result {
    let (cpu, check) = (Device::select("cpu")?.queue()?, Device::select("check")?.queue()?);
    let len = cpu.device().limits().memory_bytes as usize / 4 / 5 * 3;
    // Longer than a backlog waits for a callback, since giving up here would be an error.
    cpu.callback(|| std::thread::sleep(std::time::Duration::from_millis(400)))?;
    count::launch(&cpu, Grid::items(1), &mut cpu.zeros(len)?, &mut cpu.zeros(1)?)?;
    assert_eq!(check.zeros::<u32>(len)?.len(), len);
    Ok(())
}

fn one_device_gives_up_the_hosts_memory_that_another_needs() -> Result {
    Child::new(need_what_another_devices_work_holds).succeed()?;
    Child::new(fill_the_host_from_two_devices).succeed().map(drop)
}

suite! {
    Once: one_device_gives_up_the_hosts_memory_that_another_needs;
    AloneOnEachDevice:
        usage_follows_buffers_and_raw_allocations,
        a_loop_of_temporaries_uses_one_block_and_does_not_wait,
        temporaries_that_two_queues_use_stay_in_bounded_memory,
        threads_allocate_while_others_free,
        work_goes_on_after_memory_runs_out;
    Body: fill_the_host_from_two_devices, need_what_another_devices_work_holds;
}
