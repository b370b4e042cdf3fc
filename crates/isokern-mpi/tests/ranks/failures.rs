//! What goes wrong on one rank. A job that hangs fails by its time limit.

use std::path::Path;

use isokern::algorithms::{Ascending, sort};
use isokern::prelude::*;
use isokern::sparse::SparseMatrix;
use isokern::{DeviceFilter, ErrorKind};
use isokern_mpi::mpi::topology::SimpleCommunicator;
use isokern_mpi::mpi::traits::*;

use crate::Result;

const LEN: usize = 40_000;
pub const SAVED: &str = "saved.npy";

#[track_caller]
fn assert_fails<T>(result: isokern::Result<T>, kind: ErrorKind, words: &str) {
    let Err(why) = result else { panic!("it succeeded") };
    assert!(why.kind() == kind && why.to_string().contains(words), "{:?}: {why}", why.kind());
}

fn set_limit(resource: libc::__rlimit_resource_t, bytes: u64) {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the call only reads the limit.
    assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
}

/// If `is_short`, the process may map only 100 MiB more during `work`.
fn with_little_memory<T>(is_short: bool, work: impl FnOnce() -> T) -> T {
    let mapped = std::fs::read_to_string("/proc/self/statm").unwrap();
    let pages: u64 = mapped.split(' ').next().unwrap().parse().unwrap();
    set_limit(
        libc::RLIMIT_AS,
        if is_short { pages * 4096 + (100 << 20) } else { libc::RLIM_INFINITY },
    );
    let result = work();
    set_limit(libc::RLIMIT_AS, libc::RLIM_INFINITY);
    result
}

pub fn an_error_on_one_rank_is_an_error_on_all(
    world: &SimpleCommunicator,
    folder: &Path,
) -> Result {
    let (context, last) = (isokern_mpi::context(world)?, world.size() - 1);
    let (blamed, is_last) = (&format!("rank {last}: "), world.rank() == last);
    let sound = Expr::arange(&context, LEN).cast::<i32>().eval()?;
    let spoil = || (1 / (&sound - (LEN as i32 - 1))).eval();

    let mut spoilt = spoil()?;
    assert_fails(sound.sum(), ErrorKind::Fault, blamed);
    assert_eq!(sound.max()?, LEN as i32 - 1);
    let flipped = spoilt.flip(0).eval()?;
    assert_fails(context.wait(), ErrorKind::Fault, "zero");
    assert_fails(flipped.slice(s![..5]).to_vec(), ErrorKind::Fault, blamed);
    assert_fails(spoilt.cumsum().and_then(|it| it.to_vec()), ErrorKind::Fault, blamed);
    assert_fails(sort(&context, &mut spoil()?, Ascending), ErrorKind::Fault, blamed);
    assert_fails(spoilt.filter(sound.gt(5)).and_then(|it| it.to_vec()), ErrorKind::Fault, blamed);
    assert_fails(sound.gather(&sound + 1).sum(), ErrorKind::Fault, blamed);
    let mut target = sound.eval()?;
    assert_fails(target.scatter(&sound + 1).assign(1), ErrorKind::Fault, blamed);
    assert!(target.eq(&sound).all()?);
    assert_fails(spoilt.save_npy(folder.join(SAVED)), ErrorKind::Fault, blamed);
    assert!(spoilt.clear_fault()?.is_some() && spoilt.get(0)? == 0);

    let mut weights = vec![0.0; world.size() as usize];
    weights[last as usize] = 1.0;
    let lopsided = context.with_weights(&weights)?;
    assert_fails(Array::<u8>::zeros(&lopsided, 1 << 50), ErrorKind::OutOfMemory, blamed);
    let unborn = Expr::arange(&lopsided, 1 << 50).eval()?;
    assert_fails(unborn.slice(s![..9]).sum(), ErrorKind::OutOfMemory, blamed);

    let (alone, large) = (Device::select("cpu")?.queue()?, Array::<u8>::zeros(&context, 1 << 27)?);
    let refused = with_little_memory(is_last, || large.to_queue(&alone));
    assert_fails(refused, ErrorKind::OutOfMemory, blamed);

    let outside = [(if is_last { LEN } else { 0 }, 0, 1.0)];
    assert_fails(
        SparseMatrix::<f32>::from_triplets(&context, [LEN; 2], outside),
        ErrorKind::InvalidArgument,
        blamed,
    );
    let filter = DeviceFilter::new("cpu").require_that("not the last", |_| !is_last);
    assert_fails(isokern_mpi::context_from_filter(world, &filter), ErrorKind::NoDevice, blamed);
    let elsewhere = folder.join(if is_last { "missing/saved.npy" } else { SAVED });
    assert_fails(sound.save_npy(&elsewhere), ErrorKind::Io, "the same folder");
    assert_eq!(std::fs::read_dir(folder)?.filter(|_| world.rank() == 0).count(), 0);
    sound.save_npy(folder.join(SAVED))?;
    assert_fails(Array::<i32>::load_npy(&context, &elsewhere), ErrorKind::Io, blamed);
    assert_eq!(sound.get(LEN - 1)?, LEN as i32 - 1);
    Ok(())
}

pub fn ranks_that_disagree_are_told(world: &SimpleCommunicator, _: &Path) -> Result {
    let (context, odd) = (isokern_mpi::context(world)?, world.rank() as usize % 2);
    let kind = ErrorKind::InvalidArgument;
    assert_fails(
        Array::<f32>::zeros(&context, LEN + odd),
        kind,
        "rank 0 has the shape [40000], but rank 1 has [40001]",
    );
    assert_fails(
        Array::from_shape_vec(&context, 2, vec![1.0; 2 + odd]),
        kind,
        "rank 1: the shape [2] takes",
    );
    assert_fails(
        context.with_weights(&[1.0, 1.0, 1.0 + odd as f64]),
        kind,
        "rank 0 has the weights",
    );
    assert_fails(
        SparseMatrix::<f32>::from_triplets(&context, [5, 5 + odd], []),
        kind,
        "rank 0 has the shape",
    );
    assert_fails(Expr::arange(&context, LEN + 9000 * odd).sum(), kind, "out of step");
    let refused = std::thread::scope(|scope| scope.spawn(|| context.wait()).join())
        .map_err(|_| "it panicked")?;
    assert_fails(refused, kind, "only the thread that started MPI");
    Ok(())
}

/// As when `?` takes one rank out of `main`. The others then meet it in a call of their own.
pub fn a_rank_that_leaves_hangs_nobody(world: &SimpleCommunicator, _: &Path) -> Result {
    let context = isokern_mpi::context(world)?;
    let values = Expr::arange(&context, 1 << 20).eval()?;
    if world.rank() != 2 {
        let flipped = values.flip(0).eval()?;
        assert_fails(flipped.sum(), ErrorKind::Driver, "rank 2 has dropped its context");
        assert_fails(context.wait(), ErrorKind::Driver, "rank 2 has dropped its context");
    }
    drop((values, context));
    world.barrier();
    // One that outlives MPI.
    std::mem::forget(isokern_mpi::context(world)?);
    Ok(())
}

/// The system kills the second rank in the middle of its part, which is the middle of the file.
pub fn a_rank_is_killed_while_all_save(world: &SimpleCommunicator, folder: &Path) -> Result {
    let (context, path) = (isokern_mpi::context(world)?, folder.join(SAVED));
    Array::<u8>::ones(&context, 3)?.save_npy(&path)?;
    let new = Array::<u8>::from_elem(&context, 3 << 20, 2)?;
    if world.rank() == 1 {
        set_limit(libc::RLIMIT_CORE, 0);
        set_limit(libc::RLIMIT_FSIZE, 3 << 19);
    }
    Ok(new.save_npy(&path)?)
}
