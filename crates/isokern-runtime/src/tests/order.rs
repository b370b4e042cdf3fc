//! The order of work within and between queues, and of what it prints.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::*;

#[test]
fn work_on_one_buffer_is_ordered_across_queues() {
    on_each_device(|first| {
        let second = first.device().queue()?;
        let (mut a, mut b) = (first.upload(&[1, 2])?, first.zeros(2)?);
        increment(&second, &a, &mut b)?;
        // This must wait for the read of `a`, and the next for this.
        first.fill(&mut a, 50)?;
        second.write(&mut a.slice_mut(1..)?, &[60])?;
        assert_eq!(first.download(&a)?, [50, 60]);
        assert_eq!(first.download(&b)?, [2, 3]);
        Ok(())
    });
}

#[test]
fn a_write_waits_for_a_reader_that_came_after_the_last_write() {
    on_each_device(|first| {
        let second = first.device().queue()?;
        let (mut a, mut b) = (first.upload(&[1, 2])?, first.zeros(2)?);
        first.wait()?;
        increment(&second, &a, &mut b)?;
        first.fill(&mut a, 50)?;
        first.wait()?;
        assert_eq!(second.download(&b)?, [2, 3]);
        Ok(())
    });
}

#[test]
fn threads_share_queues_an_input_and_the_parts_of_an_output() {
    on_each_device(|first| {
        let second = first.device().queue()?;
        let (input, mut output) = (first.upload(&[0, 1000])?, first.zeros(4)?);
        let work = |queues: [&Queue; 2], part: &mut BufferSlice<u32>| {
            let mut spare = queues[0].zeros(2)?;
            increment(queues[0], &input, part)?;
            for _ in 0..100 {
                increment(queues[1], part, &mut spare)?;
                increment(queues[0], &spare, part)?;
            }
            Ok::<_, Error>(())
        };
        let (mut front, mut back) = output.split_at_mut(2)?;
        std::thread::scope(|scope| {
            scope.spawn(|| work([first, &second], &mut front).unwrap());
            scope.spawn(|| work([&second, first], &mut back).unwrap());
        });
        assert_eq!(second.download(&output)?, [201, 1201, 201, 1201]);
        Ok(())
    });
}

#[test]
fn more_launches_than_a_stream_holds_need_no_wait() {
    on_each_device(|queue| {
        let (mut a, mut b) = (queue.zeros(1)?, queue.zeros(1)?);
        let launches = crate::driver::MAX_QUEUED as u32 + 50;
        for _ in 0..launches {
            increment(queue, &a, &mut b)?;
            std::mem::swap(&mut a, &mut b);
        }
        assert_eq!(queue.download(&a)?, [launches]);
        Ok(())
    });
}

#[test]
fn anything_may_be_dropped_while_work_is_queued() -> Result<()> {
    let (device, controls) = Deferred::device(|_| ());
    let queue = device.queue()?;
    let mut out = queue.zeros(2)?;
    let event = increment_with(&kernel(INCREMENT), &queue, &queue.upload(&[1, 2])?, &mut out)?;
    drop(queue);
    device.trim_memory();
    assert_eq!(controls.allocated.load(SeqCst), 256);
    event.wait()?;
    assert_eq!(device.queue()?.download(&out)?, [2, 3]);
    drop(out);
    device.trim_memory();
    assert_eq!(controls.allocated.load(SeqCst), 0);
    Ok(())
}

#[test]
fn a_device_orders_its_own_queues_while_the_host_goes_on() -> Result<()> {
    let (device, controls) = Deferred::device(|_| ());
    let (first, second) = (device.queue()?, device.queue()?);
    let (mut a, mut b) = (first.zeros(1)?, first.zeros(1)?);
    controls.paused.store(true, SeqCst);
    for _ in 0..5 {
        increment(&first, &a, &mut b)?;
        increment(&second, &b, &mut a)?;
    }
    assert_eq!(controls.launches_waiting(), 10);
    assert!(!first.wait_timeout(Duration::from_millis(10))?);
    controls.paused.store(false, SeqCst);
    assert_eq!(first.download(&a)?, [10]);
    Ok(())
}

#[test]
fn a_wait_needs_no_later_work_of_the_same_stream() -> Result<()> {
    let (device, controls) = Deferred::device(|_| ());
    let first = device.queue()?;
    let [input, mut a, mut b] = [(); 3].map(|()| first.zeros(1).unwrap());
    let event = increment(&first, &input, &mut a)?;
    increment(&first, &input, &mut a)?;
    event.wait()?;
    assert_eq!(controls.launches_waiting(), 1);

    let second = device.queue()?;
    increment(&first, &input, &mut b)?;
    assert_eq!(second.download(&a)?, [1]);
    assert_eq!(controls.launches_waiting(), 1);
    Ok(())
}

#[test]
fn launches_that_nothing_can_tell_apart_need_no_fences() -> Result<()> {
    let (device, controls) = Deferred::device(|_| ());
    let (queue, _other) = (device.queue()?, device.queue()?);
    let (input, mut output) = (queue.zeros(1)?, queue.zeros(1)?);
    queue.wait()?;
    let before = controls.fences.load(SeqCst);
    for round in 0..100 {
        increment(&queue, &input, &mut output)?;
        if round % 10 == 0 {
            queue.wait()?;
        }
    }
    assert_eq!(controls.fences.load(SeqCst), before);
    Ok(())
}

#[test]
fn a_stream_is_given_a_bounded_backlog() -> Result<()> {
    let (device, controls) = Deferred::device(|_| ());
    let queue = device.queue()?;
    let (input, mut output) = (queue.zeros(1)?, queue.zeros(1)?);
    for _ in 0..3000 {
        increment(&queue, &input, &mut output)?;
    }
    assert!((256..=1024).contains(&controls.launches_waiting()));
    Ok(())
}

#[test]
fn text_comes_launch_by_launch_and_item_by_item() {
    let chatty = kernel(
        r#"
        message #0 print {u64} "a "
        message #1 print {u64} "b "
        kernel "chatty" @chatty ()
        func @chatty "chatty" () {
          %i: i64 = global_id.x
          print #0 %i
          barrier
          print #1 %i
          return
        }"#,
    );
    on_each_device(|queue| {
        // SAFETY: the kernel accesses no memory.
        let launch = |grid| unsafe { chatty.launch(queue, grid, &[]) };
        let both = || launch(Grid::groups(2, 2)).and_then(|_| launch(Grid::groups(1, 1)));
        let (result, text) = testing::capture(queue, both);
        assert_eq!(text, "0a 0b 1a 1b 2a 2b 3a 3b 0a 0b ");
        result?.wait()
    });
}
