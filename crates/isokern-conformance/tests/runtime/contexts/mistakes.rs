//! What a context refuses, and how its faults show.

use isokern::algorithms::{Ascending, lower_bound, sort};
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

suite! {
    Once: partitions_that_differ_do_not_mix, weights_must_make_sense, what_needs_one_device_says_so,
        a_stencil_keeps_within_its_reach_wherever_the_parts_end, a_fault_in_one_part_marks_what_is_computed_from_it;
}
