//! A rank whose host runs out of memory, at each large allocation of an operation in turn.

use std::alloc::{GlobalAlloc, Layout, System};
use std::path::Path;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use isokern::ErrorKind;
use isokern::algorithms::{Ascending, sort};
use isokern::prelude::*;
use isokern::sparse::SparseMatrix;
use isokern_mpi::mpi::collective::SystemOperation;
use isokern_mpi::mpi::topology::SimpleCommunicator;
use isokern_mpi::mpi::traits::*;

use crate::Result;

const LEN: usize = 150_000;
/// Above the tables and buffers whose size does not depend on the data.
const LARGE_BYTES: usize = 300_000;

/// How many more large allocations succeed. It is negative once one has failed.
static ALLOWED: AtomicIsize = AtomicIsize::new(isize::MAX);

struct Rationed;

#[global_allocator]
static ALLOCATOR: Rationed = Rationed;

fn is_refused(bytes: usize) -> bool {
    bytes >= LARGE_BYTES && ALLOWED.fetch_sub(1, Relaxed) <= 0
}

// SAFETY: each call is the system's, or fails.
unsafe impl GlobalAlloc for Rationed {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if is_refused(layout.size()) {
            std::ptr::null_mut()
        } else {
            // SAFETY: the caller's promise.
            unsafe { System.alloc(layout) }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if is_refused(layout.size()) {
            std::ptr::null_mut()
        } else {
            // SAFETY: the caller's promise.
            unsafe { System.alloc_zeroed(layout) }
        }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if size > layout.size() && is_refused(size) {
            std::ptr::null_mut()
        } else {
            // SAFETY: the caller's promise.
            unsafe { System.realloc(old, layout, size) }
        }
    }

    unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(old, layout) }
    }
}

/// Allows the last rank one more allocation each time, until the operation needs no more.
fn starve(
    (world, context): (&SimpleCommunicator, &Context),
    name: &str,
    operation: &dyn Fn() -> isokern::Result<()>,
) -> Result {
    // That compiles its kernels, and fills the device's pool.
    operation()?;
    for allowed in 0.. {
        if world.rank() == world.size() - 1 {
            ALLOWED.store(allowed, Relaxed);
        }
        let outcome = operation().and_then(|()| context.wait());
        let (was_refused, mut refusals) = (ALLOWED.swap(isize::MAX, Relaxed) < 0, 0);
        world.all_reduce_into(&i32::from(was_refused), &mut refusals, SystemOperation::sum());
        if refusals == 0 {
            assert!(allowed > 0, "{name} made no large allocation");
            return Ok(outcome?);
        }
        let why = outcome.expect_err(name);
        assert_eq!(why.kind(), ErrorKind::OutOfMemory, "{name}, after {allowed}: {why}");
    }
    Ok(())
}

pub fn a_host_with_no_room_is_an_error_on_all(world: &SimpleCommunicator, folder: &Path) -> Result {
    let context = isokern_mpi::context(world)?;
    let values = Expr::arange(&context, LEN).cast::<f64>().eval()?;
    let scrambled = (Expr::arange(&context, LEN) * 7919 % LEN).eval()?;
    let pairs = Vec::from_iter((0..LEN).map(|at| (at, at % 3 == 0)));
    let long_row = (0..LEN / 3).map(|at| (LEN - 1, LEN - 1 - 2 * at, 2.0));
    let triplets = (0..LEN).map(|row| (row, row * 7919 % LEN, 1.0)).chain(long_row);
    let matrix = SparseMatrix::<f64>::from_triplets(&context, [LEN; 2], triplets.clone())?;
    let (offsets, columns, entries) = matrix.to_csr()?;
    let (alone, npy) = (Device::select("cpu")?.queue()?, folder.join("values.npy"));
    let (mtx, side) = (folder.join(format!("symmetric-{}.mtx", world.rank())), 30_000);
    let above = String::from_iter((1..side).map(|row| format!("{row} {side}\n")));
    let banner = "%%MatrixMarket matrix coordinate pattern symmetric";
    std::fs::write(&mtx, format!("{banner}\n{side} {side} {}\n{above}", side - 1))?;
    let operations: [(_, &dyn Fn() -> _); _] = [
        ("to_vec", &|| values.to_vec().map(drop)),
        ("pairs", &|| Array::from_slice(&context, &pairs)?.to_vec().map(drop)),
        ("to_queue", &|| values.to_queue(&alone).map(drop)),
        ("flip", &|| values.flip(0).eval().map(drop)),
        ("gather", &|| values.gather(&scrambled).eval().map(drop)),
        ("scatter", &|| values.eval()?.scatter(&scrambled).assign(&values)),
        ("sort", &|| sort(&context, &mut values.flip(0).eval()?, Ascending)),
        ("save_npy", &|| values.save_npy(&npy)),
        ("load_npy", &|| Array::<f64>::load_npy(&context, &npy).map(drop)),
        ("from_triplets", &|| {
            SparseMatrix::<f64>::from_triplets(&context, [LEN; 2], triplets.clone()).map(drop)
        }),
        ("from_csr", &|| {
            SparseMatrix::from_csr(&context, [LEN; 2], &offsets, &columns, &entries).map(drop)
        }),
        ("to_csr", &|| matrix.to_csr().map(drop)),
        ("transpose", &|| matrix.transpose().map(drop)),
        ("diagonal", &|| matrix.diagonal().map(drop)),
        ("load_mtx", &|| SparseMatrix::<f64>::load_mtx(&context, &mtx).map(drop)),
        ("save_mtx", &|| matrix.save_mtx(folder.join("matrix.mtx"))),
    ];
    for (name, operation) in operations {
        starve((world, &context), name, operation)?;
    }
    assert_eq!(values.gather(&scrambled).get(1)?, 7919.0);
    Ok(())
}
