//! Copies and mappings where the host cannot reach the memory, as on a GPU.

use std::sync::atomic::Ordering::SeqCst;

use super::*;
use crate::{Device, MemoryKind, Region};

fn gpu() -> Result<Queue> {
    Deferred::device(|_| ()).0.queue()
}

#[test]
fn a_copy_takes_any_route_and_keeps_its_order() -> Result<()> {
    let queues = [gpu()?, gpu()?, Device::select("check")?.queue()?];
    let places = queues.each_ref().map(|on| [(on, MemoryKind::Device), (on, MemoryKind::Host)]);
    let values: Vec<u32> = (0..901).collect();
    for &(source, from_kind) in places.as_flattened() {
        for &(target, to_kind) in places.as_flattened() {
            for copier in &queues {
                let mut from = source.upload_in(from_kind, &values)?;
                let mut to = target.zeros_in(to_kind, 901)?;
                copier.copy(&from.slice(1..)?, &mut to.slice_mut(..900)?)?;
                source.fill(&mut from, 7)?;
                assert_eq!(target.download(&to)?, [&values[1..], &[0]].concat());
            }
        }
    }
    Ok(())
}

#[test]
fn a_block_crosses_the_host_in_pieces_of_bounded_size() -> Result<()> {
    let (source, target) = (gpu()?, gpu()?);
    let values: Vec<u32> = (0..6 * 20 * 300).collect();
    let from = source.upload(&values)?;
    for extent in [[2, 3, 290], [3, 18, 31], [5, 9, 10]] {
        let region = Region::new(extent).source([6, 20, 300], [1, 2, 3]);
        let mut expected = vec![0; extent.iter().product()];
        source.read_region(&from, &mut expected, region)?;
        let mut to = target.zeros(expected.len())?;
        target.copy_region(&from, &mut to, region)?;
        assert_eq!(target.download(&to)?, expected);
    }
    assert_eq!(source.device().memory_usage(MemoryKind::Host).peak_in_use, 2000);
    Ok(())
}

#[test]
fn a_copy_between_peers_stays_off_the_host_and_keeps_its_order_and_marks() -> Result<()> {
    let (device, controls) = Deferred::device(|_| ());
    controls.has_peers.store(true, SeqCst);
    let queues = [device.queue()?, gpu()?];
    for (source, target, copier) in [(0, 1, 0), (0, 1, 1), (1, 0, 0), (1, 0, 1)] {
        let [source, target, copier] = [source, target, copier].map(|at| &queues[at]);
        let (mut from, mut to) = (source.zeros::<u32>(1000)?, target.zeros(1000)?);
        source.fill(&mut from, 5)?;
        copier.copy(&from, &mut to)?;
        source.fill(&mut from, BAD)?;
        assert_eq!(target.download(&to)?, [5; 1000]);
        let mut spoilt = source.zeros(1000)?;
        increment(source, &from, &mut spoilt)?;
        copier.copy(&spoilt, &mut to)?;
        assert_error(target.download(&to), ErrorKind::Fault, &["found 666666"]);
    }
    let staged = queues.map(|queue| queue.device().memory_usage(MemoryKind::Host).peak_in_use);
    assert_eq!(staged, [0; 2]);
    Ok(())
}

#[test]
fn a_copy_in_pieces_gives_the_fault_of_any_of_them() -> Result<()> {
    let (source, target) = (gpu()?, gpu()?);
    let (mut from, mut to) = (source.zeros(1000)?, target.zeros(1000)?);
    increment(&source, &source.upload(&[BAD])?, &mut from.slice_mut(..1)?)?;
    assert_error(source.copy(&from, &mut to)?.wait(), ErrorKind::Fault, &["found 666666"]);
    assert_error(target.download(&to), ErrorKind::Fault, &["found 666666"]);
    Ok(())
}

#[test]
fn a_copy_from_a_device_that_is_lost_marks_its_target() -> Result<()> {
    let (device, controls) = Deferred::device(|_| ());
    let (source, target) = (device.queue()?, gpu()?);
    let (from, mut to) = (source.upload(&[1u32; 600])?, target.zeros(600)?);
    source.wait()?;
    controls.paused.store(true, SeqCst);
    let copy = target.copy(&from, &mut to)?;
    controls.lost.store(true, SeqCst);
    assert_error(target.wait(), ErrorKind::Driver, &["lost"]);
    assert_error(copy.wait(), ErrorKind::Driver, &["lost"]);
    assert_error(target.download(&to), ErrorKind::Driver, &["lost"]);
    Ok(())
}

#[test]
fn a_mapping_that_was_downloaded_goes_back_when_it_ends() -> Result<()> {
    let queue = gpu()?;
    let mut buffer = queue.upload(&[3, 1, 2, 0])?;
    queue.map_mut(&mut buffer.slice_mut(..3)?)?.sort();
    let mut leaked = queue.map_mut(&mut buffer)?;
    leaked[0] = 9;
    std::mem::forget(leaked);
    assert_eq!(*queue.map(&buffer)?, [1, 2, 3, 0]);
    Ok(())
}

#[test]
fn a_callback_that_waits_for_its_own_queues_download_does_not_get_the_vector() -> Result<()> {
    let queue = std::sync::Arc::new(gpu()?);
    let (own, buffer) = (queue.clone(), queue.upload(&[1u8])?);
    let callback = move || {
        let failure = own.read_async(&buffer, vec![0]).unwrap().wait().unwrap_err();
        assert_eq!(failure.error().kind(), ErrorKind::Deadlock);
        assert_eq!(failure.into_values(), None);
    };
    queue.callback(callback)?.wait()
}

#[test]
fn an_image_whose_rows_are_replaced_keeps_a_mark_for_each_gap() -> Result<()> {
    let (queue, rows) = (gpu()?, 20_000);
    let mut image = queue.zeros::<u32>(2 * rows)?;
    let mut input = vec![0; image.len()];
    input[0] = BAD;
    increment(&queue, &queue.upload(&input)?, &mut image)?;
    let column = |x| Region::new([rows, 1]).target([rows, 2], [0, x]);
    queue.write_region(&mut image, &vec![1; rows], column(0))?;
    assert_error(queue.download(&image.slice(2 * rows - 1..)?), ErrorKind::Fault, &[]);
    queue.write_region(&mut image, &vec![2; rows], column(1))?;
    assert!(queue.download(&image)? == [1, 2].repeat(rows));
    Ok(())
}
