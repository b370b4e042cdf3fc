//! The `runtime` suite: what launches, copies and starting up cost, as `peers/README.md` defines it.

mod copies;
pub mod first_launch;
mod idle;
mod launches;

use isokern::MemoryKind::{Device, Host, Shared};

use self::launches::Wait::{AtTheEnd, ForEach};
use crate::Workload;

const LAUNCHES: [usize; 3] = [100, 10_000, 10_000];
/// Of `u32`s.
const COPY: [usize; 3] = [1 << 16, 1 << 26, 1 << 28];
const SHARED_COPY: [usize; 3] = [1 << 16, 1 << 26, 1 << 26];

pub const WORKLOADS: &[Workload] = &[
    Workload::new("launch_wait", LAUNCHES, 0.0, |bench, n| launches::bare(bench, n, ForEach)),
    Workload::new("launch_queued", LAUNCHES, 0.0, |bench, n| launches::bare(bench, n, AtTheEnd)),
    Workload::new("launch_wait_buffers", LAUNCHES, 0.0, |bench, n| {
        launches::with_buffers(bench, n, ForEach)
    }),
    Workload::new("launch_queued_buffers", LAUNCHES, 0.0, |bench, n| {
        launches::with_buffers(bench, n, AtTheEnd)
    }),
    Workload::new("launch_wait_second_queue", LAUNCHES, 0.0, |bench, n| {
        launches::beside_another_queue(bench, n, ForEach)
    }),
    Workload::new("launch_queued_second_queue", LAUNCHES, 0.0, |bench, n| {
        launches::beside_another_queue(bench, n, AtTheEnd)
    }),
    Workload::new("launch_alternating", LAUNCHES, 0.0, launches::alternating),
    Workload::new("graph_wait", LAUNCHES, 0.0, |bench, n| launches::as_graphs(bench, n, ForEach)),
    Workload::new("graph_queued", LAUNCHES, 0.0, |bench, n| {
        launches::as_graphs(bench, n, AtTheEnd)
    }),
    Workload::new("copy_device", COPY, 0.0, |bench, n| copies::between(bench, n, Device, Device)),
    Workload::new("copy_from_pinned", COPY, 0.0, |bench, n| {
        copies::between(bench, n, Host, Device)
    }),
    Workload::new("copy_to_pinned", COPY, 0.0, |bench, n| copies::between(bench, n, Device, Host)),
    Workload::new("copy_from_pageable", COPY, 0.0, copies::write),
    Workload::new("copy_to_pageable", COPY, 0.0, copies::read),
    Workload::new("copy_shared", SHARED_COPY, 0.0, |bench, n| {
        copies::between(bench, n, Shared, Shared)
    }),
    Workload::new("first_launch_triad", [1; 3], 0.0, |bench, _| first_launch::of(bench, "triad")),
    Workload::new("first_launch_matmul", [1; 3], 0.0, |bench, _| first_launch::of(bench, "matmul")),
    Workload::new("idle", [20, 1000, 1000], 0.0, idle::processor_time),
];
