//! What an iteration of conjugate gradients costs. `peers/compare_ranks.py` runs it.
//!
//!     mpirun -n 4 target/release/examples/scaling SIDE
//!     target/release/examples/scaling SIDE --one-queue
//!
//! Each rank prints one line of JSON.

mod cube;

use std::ops::ControlFlow;
use std::time::Instant;

use isokern::prelude::*;
use isokern::sparse::Solver;
use isokern_mpi::mpi::traits::Communicator;
use isokern_mpi::mpi::{self, Threading};

/// Those before it compile the kernels.
const FIRST_TIMED: usize = 5;
const TIMED: usize = 100;
/// A problem with fewer unknowns is solved several times, and the fastest counts.
const WORK: usize = 1 << 20;
const MOST_SOLVES: usize = 20;

/// The most that the process has had in memory, on Linux.
fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(1024 * line.split_whitespace().next()?.parse::<u64>().ok()?)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let (side, has_one_queue): (usize, _) = match &arguments[..] {
        [side] => (side.parse()?, false),
        [side, flag] if flag == "--one-queue" => (side.parse()?, true),
        _ => return Err("usage: scaling SIDE [--one-queue]".into()),
    };
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Funneled).ok_or("MPI was running already")?;
    let (world, unknowns) = (universe.world(), side.pow(3));
    let (context, rank) = (isokern_mpi::context(&world)?, world.rank() as usize);
    let (queue, rows) = match has_one_queue {
        true => (context.device().queue()?, 0..unknowns),
        false => (Queue::clone(&context), context.partition(unknowns)?[rank].clone()),
    };

    let (a, mut x) = (cube::laplacian(&queue, side, rows)?, Array::zeros(&queue, unknowns)?);
    let b = cube::charges(&queue, side)?;
    let mut solve = || -> Result<_, Box<dyn std::error::Error>> {
        let mut marks = Vec::new();
        let solver = Solver::new().tolerance(0.0).max_iterations(FIRST_TIMED + TIMED);
        let mut solver = solver.on_progress(|_, _| {
            marks.push((Instant::now(), context.traffic()));
            ControlFlow::Continue(())
        });
        x.fill(0.0)?;
        let residual = solver.cg(&a, &b, &mut x)?.residual;
        drop(solver);
        match marks.get(FIRST_TIMED - 1..FIRST_TIMED + TIMED) {
            Some(&[(start, before), .., (end, after)]) => {
                Ok((end - start, before, after, residual))
            }
            _ => Err("the solver ended early; take a longer side".into()),
        }
    };
    let solves = (0..WORK.div_ceil(unknowns).min(MOST_SOLVES)).map(|_| solve());
    let solves = solves.collect::<Result<Vec<_>, _>>()?;
    let (time, before, after, residual) =
        solves.into_iter().min_by_key(|it| it.0).ok_or("no solve")?;
    let each = |total: f64| total / TIMED as f64;
    println!(
        r#"{{"rank": {rank}, "ms": {}, "messages": {}, "bytes": {}, "array_bytes": {}, "resident_bytes": {}, "residual": {residual:e}}}"#,
        each(time.as_secs_f64() * 1e3),
        each((after.messages - before.messages) as f64),
        each((after.bytes - before.bytes) as f64),
        queue.device().memory_usage(MemoryKind::Device).peak_in_use,
        resident_bytes().map_or("null".into(), |bytes| bytes.to_string()),
    );
    Ok(())
}
