//! What a context refuses, and how its faults show.

use isokern::algorithms::{
    Ascending, Equal, Sum, argsort, bincount, lower_bound, partition, reduce_by_key, sort,
};
use isokern::fft::Fft;
use isokern::sparse::SparseMatrix;
use isokern::stencil::{Border, Window};
use isokern::{ErrorKind, FaultKind};

use super::cpu;
use crate::prelude::*;

#[track_caller]
pub fn assert_refused<T>(result: isokern::Result<T>, kind: ErrorKind, words: &str) {
    let Err(why) = result else { panic!("it was accepted") };
    assert!(why.kind() == kind && why.to_string().contains(words), "{:?}: {why}", why.kind());
}

fn partitions_that_differ_do_not_mix() -> Result {
    let (even, queue) = (Context::new(vec![cpu()?; 2])?, cpu()?.queue()?);
    let uneven = even.with_weights(&[1.0, 2.0])?;
    let [mut a, b, mut plain] =
        [&*even, &uneven, &queue].map(|on| Array::<f32>::ones(on, 9000).unwrap());
    let (kind, mut buffer) = (ErrorKind::InvalidArgument, queue.zeros::<f32>(9000)?);
    assert_refused((&a + &b).sum(), kind, "its own partition");
    assert_refused(a.assign(&b), kind, "its own partition");
    assert_refused(a.view_mut().accumulate(&b), kind, "its own partition");
    assert_refused(sort(&uneven, &mut a, Ascending), kind, "its own partition");
    assert_refused(
        (&SparseMatrix::<f32>::from_triplets(&even, [9000; 2], [(0, 0, 1.0)])? * &b).sum(),
        kind,
        "its own partition",
    );
    assert_refused((&a + &plain).sum(), kind, "a context");
    assert_refused(a.assign(&plain), kind, "a context");
    assert_refused(plain.assign(&a), kind, "a context");
    assert_refused(assign(&mut buffer, &a), kind, "to_queue");
    assert_refused(sort(&even, &mut buffer, Ascending), kind, "to_queue");
    assert_eq!((a.sum()?, plain.sum()?), (9000.0, 9000.0));
    Ok(())
}

fn weights_must_make_sense() -> Result {
    let context = Context::new(vec![cpu()?; 2])?;
    assert_refused(Context::new([]), ErrorKind::InvalidArgument, "at least one");
    assert_refused(context.with_weights(&[1.0]), ErrorKind::InvalidArgument, "2 parts");
    for weights in [[0.0; 2], [-1.0, 2.0], [f64::NAN, 1.0], [f64::MAX; 2]] {
        assert_refused(context.with_weights(&weights), ErrorKind::InvalidArgument, "finite");
    }
    Ok(())
}

#[kernel]
fn clear(values: &mut [f32]) {
    values[global_id().x] = 0.0;
}

fn what_needs_one_device_says_so() -> Result {
    let (context, queue) = (Context::new(vec![cpu()?; 2])?, cpu()?.queue()?);
    let (mut a, square) =
        (Array::<f32>::ones(&context, 9000)?, Array::<f32>::ones(&context, [16, 16])?);
    let mut buffer = queue.zeros::<f32>(9000)?;
    assert_refused(
        clear::launch(&queue, Grid::items(9000), &mut a),
        ErrorKind::InvalidArgument,
        "parts",
    );
    assert_refused(queue.download(&a), ErrorKind::InvalidArgument, "parts");
    assert_refused(queue.copy(&a, &mut buffer), ErrorKind::InvalidArgument, "parts");
    assert_refused(queue.map(&a), ErrorKind::InvalidArgument, "parts");
    assert_refused(a.eval()?.into_buffer(), ErrorKind::Unsupported, "parts");
    assert_refused(
        clear::launch(&context, Grid::items(9000), &mut buffer),
        ErrorKind::Unsupported,
        "parts",
    );
    assert_refused(context.zeros::<f32>(1), ErrorKind::Unsupported, "parts");
    assert_refused(square.matmul(&square), ErrorKind::Unsupported, "to_queue");
    assert_refused(lower_bound(&context, &a, &a, Ascending), ErrorKind::Unsupported, "to_queue");
    assert_refused(Fft::last_axis().real(&a), ErrorKind::Unsupported, "to_queue");
    assert_eq!(a.sum()?, 9000.0);
    Ok(())
}

fn a_stencil_keeps_within_its_reach_wherever_the_parts_end() -> Result {
    let far = function!(|w: Window<f32, 1>| -> f32 { w.at([3]) });
    let (context, queue) = (Context::new([cpu()?])?, cpu()?.queue()?);
    let [spread, plain] = [&*context, &queue].map(|on| Array::<f32>::ones(on, 9000).unwrap());
    assert_refused(
        spread.stencil(Border::Clamp, far).sum(),
        ErrorKind::Fault,
        "reads 3 rows away, but its reach is 2",
    );
    assert_refused(
        plain.stencil_within(1, Border::Clamp, far).sum(),
        ErrorKind::Fault,
        "`stencil_within`",
    );
    assert_refused(plain.stencil_within(1, Border::Clamp, far).sum(), ErrorKind::Fault, file!());
    assert_eq!(spread.stencil_within(3, Border::Clamp, far).sum()?, 9000.0);
    Ok(())
}

fn a_fault_in_one_part_marks_what_is_computed_from_it() -> Result {
    let context = Context::new(vec![cpu()?; 3])?;
    let divisors = Expr::arange(&context, 9000).cast::<i32>() - 8999;
    let mut spoilt = (1 / divisors).eval()?;
    let fault = spoilt.flip(0).eval()?.parts()?[0].to_vec().err().ok_or("the mark was lost")?;
    assert_eq!(fault.fault().map(|it| it.kind()), Some(FaultKind::DivisionByZero));
    assert_refused(spoilt.sum(), ErrorKind::Fault, "zero");
    assert!(spoilt.clear_fault()?.is_some() && spoilt.get(0)? == 0);
    assert_refused(spoilt.gather(spoilt.positions() + 1).sum(), ErrorKind::Fault, "9000");
    context.wait()?;
    let everywhere = (1 / (spoilt.positions() - spoilt.positions())).eval()?;
    assert_refused(context.wait(), ErrorKind::Fault, "zero");
    assert_refused(everywhere.sum_axis(0)?.parts_mut(), ErrorKind::InvalidArgument, "no axes");
    assert_refused(Array::<u8>::zeros(&context, 1 << 60), ErrorKind::OutOfMemory, "");
    Ok(context.wait()?)
}

type Use = fn(&Queue, Expr<f32>) -> isokern::Result<()>;

/// Each ends by downloading what it made of a faulty operand.
const USES: [(&str, Use); 14] = [
    ("to_vec", |_, bad| bad.to_vec().map(drop)),
    ("get", |_, bad| bad.eval()?.get(0).map(drop)),
    ("sum", |_, bad| bad.sum().map(drop)),
    ("cumsum", |_, bad| bad.cumsum()?.to_vec().map(drop)),
    ("cumsum_axis", |_, bad| bad.reshape([3, 4096]).cumsum_axis(1)?.to_vec().map(drop)),
    ("filter", |_, bad| bad.filter(bad.gt(-1.0))?.to_vec().map(drop)),
    ("gather", |_, bad| bad.gather(bad.positions().flip(0)).to_vec().map(drop)),
    ("stencil", |_, bad| {
        let next = function!(|w: Window<f32, 1>| -> f32 { w.at([1]) });
        bad.stencil(Border::Clamp, next).to_vec().map(drop)
    }),
    ("fft", |_, bad| Fft::last_axis().real(bad.reshape([768, 16]))?.to_vec().map(drop)),
    ("bincount", |queue, bad| bincount(queue, bad.cast::<u32>(), 9)?.to_vec().map(drop)),
    ("argsort", |queue, bad| argsort(queue, bad, Ascending)?.to_vec().map(drop)),
    ("partition", |queue, bad| {
        partition(queue, bad, function!(|x: f32| -> bool { x > 1.0 }))?.0.to_vec().map(drop)
    }),
    ("reduce_by_key", |queue, bad| {
        reduce_by_key(queue, &bad, &bad, Equal, Sum)?.1.to_vec().map(drop)
    }),
    ("sort", |queue, bad| {
        let mut keys = Array::<u32>::zeros(queue, bad.shape()?)?;
        sort(queue, &mut keys, function!(|a: u32, b: u32| -> bool { 7 / a < b }))?;
        keys.to_vec().map(drop)
    }),
];

fn a_call_tells_of_its_fault_once() -> Result {
    let (context, queue) = (Context::new(vec![cpu()?; 3])?, cpu()?.queue()?);
    let mut repeated = Vec::new();
    for (place, queue) in [("context", &*context), ("queue", &queue)] {
        let zeros = Array::<u32>::zeros(queue, 3 * 4096)?;
        for (name, call) in USES {
            assert_refused(call(queue, (7 / &zeros).cast()), ErrorKind::Fault, "zero");
            while queue.wait().is_err() {
                repeated.push((place, name));
            }
        }
    }
    assert_eq!(repeated, []);
    Ok(())
}

fn faults_of_two_calls_in_two_parts_are_both_told() -> Result {
    let context = Context::new(vec![cpu()?; 2])?;
    let places = Expr::arange(&context, 9000).cast::<i32>();
    let _kept = [(1 / &places).eval()?, (1 / (&places - 8999)).eval()?];
    assert_eq!([(); 3].map(|()| context.wait().is_err()), [true, true, false]);
    Ok(())
}

fn a_constant_is_written_on_each_device() -> Result {
    #[constant]
    static SCALE: u32 = 1;

    let context = Context::new([cpu()?, Device::check(0)])?;
    context.write_global(&SCALE, 3)?;
    let scaled = function!(|x: u32| -> u32 { x * *SCALE });
    assert_eq!(Array::<u32>::ones(&context, 9000)?.map(scaled).sum()?, 27_000);
    assert_refused(context.read_global(&SCALE), ErrorKind::Unsupported, "parts");
    Ok(())
}

suite! {
    Once: partitions_that_differ_do_not_mix, weights_must_make_sense, what_needs_one_device_says_so,
        a_stencil_keeps_within_its_reach_wherever_the_parts_end, a_fault_in_one_part_marks_what_is_computed_from_it,
        a_call_tells_of_its_fault_once, faults_of_two_calls_in_two_parts_are_both_told, a_constant_is_written_on_each_device;
}
