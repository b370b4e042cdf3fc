//! Many launches of a kernel that does next to nothing.

use isokern::Event;
use isokern::graph::{Bindings, Graph};
use isokern::prelude::*;

use crate::Result;
use crate::measure::{Bench, Measurement, share_that_differ};

const GROUP: usize = 256;
const GRAPH_STEPS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    ForEach,
    AtTheEnd,
}

#[kernel]
fn nothing() {}

#[kernel]
fn add(sum: &mut [u32], a: &[u32], b: &[u32]) {
    let i = global_id().x;
    sum[i] += a[i] + b[i];
}

fn one_group() -> Grid {
    Grid::groups(1, GROUP)
}

pub fn bare(bench: &Bench, count: usize, wait: Wait) -> Result<Measurement> {
    repeat(bench, count, wait, |_| nothing::launch(&bench.queue, one_group()))
}

pub fn with_buffers(bench: &Bench, count: usize, wait: Wait) -> Result<Measurement> {
    sums(bench, count, wait, &[&bench.queue])
}

/// The other queue has done some work, and is idle.
pub fn beside_another_queue(bench: &Bench, count: usize, wait: Wait) -> Result<Measurement> {
    let other = bench.queue.device().queue()?;
    nothing::launch(&other, one_group())?.wait()?;
    with_buffers(bench, count, wait)
}

/// Each launch must wait for the one before it, which is on the other queue.
pub fn alternating(bench: &Bench, count: usize) -> Result<Measurement> {
    sums(bench, count, Wait::AtTheEnd, &[&bench.queue.device().queue()?, &bench.queue])
}

/// Ten launches make a replay. The same ten are also made one by one, with the same waits.
pub fn as_graphs(bench: &Bench, count: usize, wait: Wait) -> Result<Measurement> {
    let (queue, replays) = (&bench.queue, count / GRAPH_STEPS);
    let (a, b, mut sum) =
        (queue.upload(&[1u32; GROUP])?, queue.upload(&[2u32; GROUP])?, queue.zeros(GROUP)?);
    let one_by_one = repeat(bench, replays, wait, |_| {
        for _ in 1..GRAPH_STEPS {
            add::launch(queue, one_group(), &mut sum, &a, &b)?;
        }
        add::launch(queue, one_group(), &mut sum, &a, &b)
    })?;
    let steps = (0..GRAPH_STEPS).fold(Graph::builder("sums"), |graph, _| {
        graph.launch(add::export(), one_group(), ["sum", "a", "b"])
    });
    let (graph, mut bindings) = (steps.build()?, Bindings::new());
    bindings.buffer_mut("sum", &mut sum).buffer("a", &a).buffer("b", &b);
    let measured = repeat(bench, replays, wait, |_| graph.launch(queue, &bindings))?;
    let expected = (6 * count as u32).wrapping_mul(bench.runs + 1);
    let error = share_that_differ(&queue.download(&sum)?, &[expected; GROUP]);
    Ok(Measurement { error, others: vec![("one_by_one_ms", one_by_one.min_ms)], ..measured })
}

/// The launches take turns among the queues, and end on the bench's.
fn sums(bench: &Bench, count: usize, wait: Wait, queues: &[&Queue]) -> Result<Measurement> {
    let (a, b) = (bench.queue.upload(&[1; GROUP])?, bench.queue.upload(&[2; GROUP])?);
    let mut sum = bench.queue.zeros(GROUP)?;
    let measured = repeat(bench, count, wait, |index| {
        add::launch(queues[index % queues.len()], one_group(), &mut sum, &a, &b)
    })?;
    let expected = (3 * count as u32).wrapping_mul(bench.runs + 1);
    let error = share_that_differ(&bench.queue.download(&sum)?, &[expected; GROUP]);
    Ok(Measurement { error, ..measured })
}

fn repeat(
    bench: &Bench,
    count: usize,
    wait: Wait,
    mut launch: impl FnMut(usize) -> isokern::Result<Event>,
) -> Result<Measurement> {
    bench.time(GROUP, || {
        for index in 0..count {
            launch(index)?;
            if wait == Wait::ForEach {
                bench.queue.wait()?;
            }
        }
        bench.queue.wait()
    })
}
