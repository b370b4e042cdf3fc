//! What arrays promise about threads and memory, which takes a process of its own to see.

use std::hash::{DefaultHasher, Hash, Hasher};

use isokern::algorithms::{
    Ascending, Reversed, Sum, exclusive_scan, inclusive_scan, sort, sort_by_key,
};
use isokern::fft::{Fft, clear_plans};
use isokern::random::Philox;

use isokern::sparse::{Solver, SparseMatrix};
use isokern::{Activity, Profiler};

use crate::prelude::*;

fn prints_a_digest_of_sums_and_sorts() -> Result {
    let queue = Device::select("cpu")?.queue()?;
    let mut floats = Expr::<f32>::normal(&queue, 1_000_003, Philox::new(1)).eval()?;
    let mut digest = DefaultHasher::new();
    floats.sum()?.to_bits().hash(&mut digest);
    floats.cumsum()?.reinterpret::<u32>().to_vec()?.hash(&mut digest);
    floats.reinterpret::<u32>().cumsum()?.to_vec()?.hash(&mut digest);
    sort(&queue, &mut floats, Ascending)?;
    floats.reinterpret::<u32>().to_vec()?.hash(&mut digest);
    println!("{:x}", digest.finish());
    Ok(())
}

fn results_do_not_depend_on_the_number_of_threads() -> Result {
    let digest = |threads| {
        let mut child =
            Child::new(prints_a_digest_of_sums_and_sorts).env("ISOKERN_THREADS", threads);
        child.succeed().map(|output| output.stdout)
    };
    let alone = digest("1")?;
    assert!(!alone.is_empty());
    assert_eq!([digest("2")?, digest("7")?], [alone.clone(), alone]);
    Ok(())
}

/// Only an array in memory takes the host's path. The lengths end in a lane, on and after a tile,
/// and after a share of the tiles' totals or a tile of those.
fn the_hosts_float_sums_have_the_kernels_bits() -> Result {
    let queue = Device::select("cpu")?.queue()?;
    macro_rules! compare {
        ($float:ty, $bits:ty, $tile:expr, $longest:expr) => {
            for len in [1, 37, $tile, 9 * $tile + 1, $tile * $longest + 500] {
                let values = Expr::<$float>::uniform(&queue, len, Philox::new(2)) - 0.4;
                let (mut ours, mut theirs) = (values.eval()?, Array::zeros(&queue, len)?);
                let differs = |a: &Array<$float>, b: &Array<$float>| {
                    a.reinterpret::<$bits>().ne(b.reinterpret::<$bits>()).any()
                };
                inclusive_scan(&queue, &values, &mut theirs, Sum)?;
                assert!(!differs(&ours.cumsum()?, &theirs)?, "{len}");
                exclusive_scan(&queue, &values, &mut theirs, 0.3, Sum)?;
                exclusive_scan(&queue, ours.view(), &mut ours, 0.3, Sum)?;
                assert!(!differs(&ours, &theirs)?, "{len}");
            }
            let zeros = Array::<$float>::from_elem(&queue, $tile + 1, -0.0)?.cumsum()?;
            assert!(zeros.to_vec()?.iter().all(|it| it.is_sign_negative()));
        };
    }
    compare!(f32, u32, 3840, 3840 / 3 + 9);
    compare!(f64, u64, 2816, 2816 + 9);
    Ok(())
}

fn a_sort_takes_one_copy_and_some_counters(device: &Device) -> Result {
    const LEN: usize = 200_000;
    let queue = device.queue()?;
    let (mut keys, mut values) = (queue.zeros::<u8>(LEN)?, queue.zeros::<u64>(LEN)?);
    sort_by_key(&queue, &mut keys, &mut values, Ascending)?;
    sort_by_key(&queue, &mut keys, &mut values, Reversed(Ascending))?;
    let copies = device.memory_usage(MemoryKind::Device).peak_in_use as f64 / (9 * LEN) as f64;
    assert!((2.0..2.2).contains(&copies), "{copies}");
    Ok(())
}

fn counts_a_solvers_downloads() -> Result {
    let queue = Device::check(0).queue()?;
    let a = SparseMatrix::<f32>::from_triplets(
        &queue,
        [50; 2],
        (0..50).map(|at| (at, at, 1.0 + at as f32)),
    )?;
    let b = Array::ones(&queue, 50)?;
    for is_symmetric in [true, false] {
        let (mut solver, mut x) = (Solver::new().max_iterations(7), Array::zeros(&queue, 50)?);
        let profiler = Profiler::start()?;
        let solution =
            if is_symmetric { solver.cg(&a, &b, &mut x) } else { solver.bicgstab(&a, &b, &mut x) }?;
        let profile = profiler.finish()?;
        let downloads =
            profile.rows().filter(|row| row.activity() == Activity::Copy).map(|row| row.calls());
        assert_eq!((solution.iterations, downloads.sum()), (7, 3 + 7 + 1), "{profile}");
    }
    Ok(())
}

fn a_solver_waits_once_an_iteration() -> Result {
    Child::new(counts_a_solvers_downloads).succeed().map(drop)
}

fn counts_the_memory_of_plans() -> Result {
    let queue = Device::check(0).queue()?;
    let in_use = || queue.device().memory_usage(MemoryKind::Device).in_use;
    let transform = || Fft::last_axis().real(Array::<f32>::ones(&queue, 60)?).map(drop);
    transform()?;
    let with_plans = in_use();
    transform()?;
    assert!(with_plans > 0 && in_use() == with_plans);
    clear_plans();
    assert_eq!(in_use(), 0);
    Ok(())
}

fn plans_are_kept_until_they_are_cleared() -> Result {
    Child::new(counts_the_memory_of_plans).succeed().map(drop)
}

suite! {
    Once: the_hosts_float_sums_have_the_kernels_bits, plans_are_kept_until_they_are_cleared,
        a_solver_waits_once_an_iteration, results_do_not_depend_on_the_number_of_threads;
    AloneOnEachDevice: a_sort_takes_one_copy_and_some_counters;
    Body: counts_the_memory_of_plans,
        prints_a_digest_of_sums_and_sorts, counts_a_solvers_downloads;
}
