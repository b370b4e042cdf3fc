//! What ranks compute when all goes well.

use std::path::Path;

use isokern::algorithms::{Ascending, sort};
use isokern::fft::Fft;
use isokern::prelude::*;
use isokern::random::Philox;
use isokern::sparse::Solver;
use isokern_mpi::mpi::topology::{Color, SimpleCommunicator};
use isokern_mpi::mpi::traits::*;

use crate::operations::{OPERATIONS, Record, assert_transforms_agree};
use crate::{Result, cube};

pub fn operations_agree_with_one_device(world: &SimpleCommunicator, _: &Path) -> Result {
    let (context, alone) = (isokern_mpi::context(world)?, Device::select("cpu")?.queue()?);
    assert_eq!(context.own_parts(), world.rank() as usize..world.rank() as usize + 1);
    // Each rank checks a share, so that they do not all compile the same kernel at once.
    let mine = |index: usize| index % world.size() as usize == world.rank() as usize;
    // Every variation runs with one number of ranks, and with any for a soak.
    let is_thorough = world.size() == 3 || std::env::var_os("ISOKERN_TEST_SOAK").is_some();
    for (index, (name, operation)) in OPERATIONS.into_iter().enumerate() {
        let found =
            Record::of(operation, &context, is_thorough).map_err(|why| format!("{name}: {why}"))?;
        if mine(index) {
            Record::of(operation, &alone, is_thorough)?.assert_agrees_with(&found, name);
        }
    }
    Ok(assert_transforms_agree(&context, &alone)?)
}

pub fn ranks_share_a_file(world: &SimpleCommunicator, folder: &Path) -> Result {
    let (context, alone) = (isokern_mpi::context(world)?, Device::select("cpu")?.queue()?);
    let (shared, own) = (folder.join("shared.npy"), folder.join(format!("{}.npy", world.rank())));
    let uneven = context.with_weights(&[0.0, 1.0, 4.0])?;
    for shape in [&[301, 97][..], &[2], &[0, 3], &[]] {
        let [spread, plain] =
            [&*context, &alone].map(|on| Expr::arange(on, shape).cast::<f64>().sqrt());
        spread.save_npy(&shared)?;
        plain.save_npy(&own)?;
        assert_eq!(std::fs::read(&shared)?, std::fs::read(&own)?);
        let loaded = Array::<f64>::load_npy(&uneven, &shared)?;
        assert_eq!(loaded.to_queue(&alone)?.to_vec()?, plain.to_vec()?);
        assert_eq!(plain.eval()?.to_queue(&context)?.to_vec()?, plain.to_vec()?);
    }
    Ok(())
}

/// The last rank has a small share, so that it would show if it were sent everything.
pub fn no_rank_holds_a_whole_array(world: &SimpleCommunicator, folder: &Path) -> Result {
    const SIDE: usize = 72;
    let (len, context) =
        (SIDE.pow(3), isokern_mpi::context(world)?.with_weights(&[31.0, 32.0, 32.0, 1.0])?);
    let mut noise = Expr::<f64>::uniform(&context, len, Philox::new(1)).eval()?;
    noise.cumsum()?.sum()?;
    noise.gather(Expr::<u32>::integers(&context, len, Philox::new(2), 0..len as u32)).sum()?;
    for (shape, axis) in [([SIDE, len / SIDE], 1), ([len / 1728, 1728], 0), ([48, len / 48], 0)] {
        noise.reshape(shape).eval()?.sum_axis(axis)?;
    }
    let few = Expr::arange(&context, len / 9) * 7;
    zip::<(f64, f64)>((&noise, &noise * 2.0)).gather(&few).eval()?;
    noise.reshape([len / 2, 2]).t().take(1, &few / 2).sum()?;
    let others = context.with_weights(&[1.0, 1.0, 1.0, 0.0])?;
    noise.to_queue(&others)?;
    sort(&context, &mut noise, Ascending)?;
    noise.save_npy(folder.join("sorted.npy"))?;
    noise = Array::load_npy(&context, folder.join("sorted.npy"))?;
    assert!(noise.slice(s![..-1]).le(noise.slice(s![1..])).all()?);
    Fft::all_axes().real(noise.reshape([SIDE; 3]))?.norm_l2()?;
    noise.fill(0.0)?;
    let a =
        cube::laplacian(&context, SIDE, context.partition(len)?[world.rank() as usize].clone())?
            .transpose()?;
    assert_eq!(
        Solver::new()
            .max_iterations(3)
            .cg(&a, cube::charges(&context, SIDE)?, &mut noise)?
            .iterations,
        3
    );
    let (table, before) = (noise.reshape([SIDE, len / SIDE]).eval()?, context.traffic().bytes);
    table.sum_axis(1)?;
    assert!(context.traffic().bytes - before < 1000);
    if world.rank() == 3 {
        let peak = context.device().memory_usage(MemoryKind::Device).peak_in_use as usize;
        assert!(peak < len * size_of::<f64>() / 2, "{peak}");
    }
    Ok(())
}

pub fn a_context_keeps_to_its_communicator(world: &SimpleCommunicator, _: &Path) -> Result {
    let half =
        world.split_by_color(Color::with_value(world.rank() % 2)).ok_or("it has a colour")?;
    let (context, other) = (
        isokern_mpi::context_on(&half, Device::select("cpu")?)?,
        half.process_at_rank(1 - half.rank()),
    );
    // A message of the user's own, which is under way throughout.
    other.send(&(100 + half.rank()));
    let len = 9000 + world.rank() as usize % 2;
    assert_eq!(Expr::arange(&context, len).eval()?.flip(0).sum()?, len * (len - 1) / 2);
    assert_eq!(other.receive::<i32>().0, 101 - half.rank());
    assert_eq!(context.with_bandwidth_weights()?.weights().len(), 2);
    Ok(())
}

pub fn a_message_may_have_more_bytes_than_an_int_counts(
    world: &SimpleCommunicator,
    _: &Path,
) -> Result {
    let (row, context) = ((1 << 28) + 1001, isokern_mpi::context(world)?);
    let before = context.traffic();
    let mut rows = Expr::arange(&context, [2, row]).eval()?;
    let first = rows.index_axis(0, 0);
    rows.view_mut().index_axis(0, 1).assign(first)?;
    let sent = context.traffic();
    assert!(
        world.rank() == 1
            || sent.messages == before.messages + 1 && sent.bytes - before.bytes > 1 << 31
    );
    assert!(rows.eq(rows.indices(1)).all()?);
    Ok(())
}
