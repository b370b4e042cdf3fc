//! The iterative solvers, and each way in which they stop.

use std::ops::ControlFlow;

use isokern::sparse::*;

use super::prelude::*;

const LEN: usize = 24;

fn tridiagonal<T: Scalar>(queue: &Queue, row: impl Fn(usize) -> [T; 3]) -> Result<SparseMatrix<T>> {
    let entries = (0..LEN).flat_map(|at| (0..3).map(move |k| (at, (at + k).wrapping_sub(1), k)));
    let triplets = entries.filter(|it| it.1 < LEN).map(|(at, column, k)| (at, column, row(at)[k]));
    SparseMatrix::from_triplets(queue, [LEN; 2], triplets)
}

/// Its diagonal spans four powers of ten.
fn stiff(queue: &Queue) -> Result<SparseMatrix<f32>> {
    tridiagonal(queue, |at| [-1.0, 2.0 + 1.5f32.powi(at as i32), -1.0])
}

fn conjugate_gradients_converge_at_any_scale(queue: &Queue) -> Result<()> {
    let (a, mut counts) = (stiff(queue)?, Vec::new());
    for (scale, is_preconditioned) in [(1.0, false), (1e-25, true), (1e25, true)] {
        let wanted = Array::from_elem(queue, LEN, scale)?;
        let (mut x, mut seen) = (Array::zeros(queue, LEN)?, Vec::new());
        let mut solver = Solver::new().tolerance(1e-6).on_progress(|number, _| {
            seen.push(number);
            ControlFlow::Continue(())
        });
        if is_preconditioned {
            solver = solver.jacobi(a.diagonal()?);
        }
        let solution = solver.cg(&a, &a * &wanted, &mut x)?;
        drop(solver);
        assert!(solution.converged() && solution.residual <= 1e-6, "{solution}");
        assert_same(&seen, 1..=solution.iterations);
        assert!(x.to_vec()?.iter().all(|it| (it / scale - 1.0).abs() < 0.02));
        counts.push(solution.iterations);
    }
    assert!(2 * counts[1] < counts[0] && counts[1] == counts[2], "{counts:?}");
    Ok(())
}

fn complex_systems_are_solved(queue: &Queue) -> Result<()> {
    let z = Complex::<f32>::new;
    let hermitian = tridiagonal(queue, |_| [z(1.0, -1.0), z(4.0, 0.0), z(1.0, 1.0)])?;
    let lopsided = tridiagonal(queue, |_| [z(-2.0, 0.5), z(3.0, 2.0), z(0.3, 0.0)])?;
    let wanted = Array::from_vec(queue, drawn(LEN, 1, |bits| z(f32::from(bits as i8), 9.0)))?;
    let (mut x, mut y) = (Array::zeros(queue, LEN)?, Array::zeros(queue, LEN)?);
    assert!(Solver::new().cg(&hermitian, &hermitian * &wanted, &mut x)?.converged());
    let solution = Solver::new().bicgstab(&lopsided, &lopsided * &wanted, &mut y)?;
    assert!(solution.converged() && solution.iterations < LEN, "{solution}");
    assert!((x - &wanted).norm_max()? < 0.02 && (y - &wanted).norm_max()? < 0.02);
    Ok(())
}

fn a_closure_is_an_operator_on_any_shape(queue: &Queue) -> Result<()> {
    let weights = Array::from_shape_slice(
        queue,
        [3, 3],
        &[0.0f32, -1.5, 0.0, -1.0, 4.0, -1.0, 0.0, -0.5, 0.0],
    )?;
    let drift = |u: &Array<f32>| Ok(u.correlate(&weights, isokern::stencil::Border::Constant(0.0)));
    let (b, mut u) = (Array::ones(queue, [6, 7])?, Array::zeros(queue, [6, 7])?);
    assert!(Solver::new().jacobi(4.0).bicgstab(&drift, &b, &mut u)?.converged());
    assert!((drift(&u)? - &b).norm_max()? < 1e-4);
    assert_eq!(Solver::new().bicgstab(&drift, &b, &mut u)?.iterations, 0);
    Ok(())
}

/// Only the matrix's iterations are replayed. The callback takes and fills memory between them.
fn a_matrix_and_its_closure_give_the_same_bits(queue: &Queue) -> Result<()> {
    let (a, b) = (stiff(queue)?, Array::<f32>::ones(queue, LEN)?);
    let closure = |x: &Array<f32>| Ok(&a * x);
    let scribble = |_, _| {
        for len in [1, 2, LEN] {
            Array::from_elem(queue, len, f32::NAN).expect("there is room");
        }
        ControlFlow::Continue(())
    };
    let mut solver = Solver::new().max_iterations(4).on_progress(scribble);
    let mut x =
        [(); 4].map(|()| Array::zeros(queue, LEN)).into_iter().collect::<Result<Vec<_>>>()?;
    assert_eq!(solver.cg(&a, &b, &mut x[0])?, solver.cg(&closure, &b, &mut x[1])?);
    assert_eq!(solver.bicgstab(&a, &b, &mut x[2])?, solver.bicgstab(&closure, &b, &mut x[3])?);
    assert_eq!([x[0].to_vec()?, x[2].to_vec()?], [x[1].to_vec()?, x[3].to_vec()?]);
    Ok(())
}

fn a_failure_is_named_and_keeps_the_last_iterate(queue: &Queue) -> Result<()> {
    let (a, b) = (stiff(queue)?, Array::<f32>::ones(queue, LEN)?);
    let run = |mut solver: Solver<f32>, a: &SparseMatrix<f32>, b: &Array<f32>| {
        let mut x = Array::zeros(queue, LEN)?;
        let solution = solver.cg(a, b, &mut x)?;
        x.to_vec().map(|x| (solution.outcome, solution.iterations, x))
    };
    let (outcome, iterations, third) = run(Solver::new().max_iterations(3), &a, &b)?;
    assert_eq!((outcome, iterations), (Outcome::OutOfIterations, 3));
    let stop =
        |number, _| if number == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    assert_eq!(run(Solver::new().on_progress(stop), &a, &b)?, (Outcome::Stopped, 3, third.clone()));
    assert_eq!(
        run(Solver::new().jacobi(a.diagonal()?).tolerance(0.0), &a, &b)?.0,
        Outcome::Stalled
    );

    let indefinite = tridiagonal(queue, |at| [0.0, [1.0, -1.0][at % 2], 0.0])?;
    assert_eq!(run(Solver::new(), &indefinite, &b)?, (Outcome::Breakdown, 1, vec![0.0; LEN]));
    assert_eq!(
        run(Solver::new(), &a, &Array::from_elem(queue, LEN, f32::NAN)?)?,
        (Outcome::NotFinite, 0, vec![0.0; LEN])
    );
    assert_eq!(
        run(Solver::new(), &a, &Array::zeros(queue, LEN)?)?,
        (Outcome::Converged, 0, vec![0.0; LEN])
    );

    // The first call finds the residual, and the fifth is in the fourth iteration.
    let (calls, mut x) = (std::cell::Cell::new(0), Array::zeros(queue, LEN)?);
    let spoilt = |x: &Array<f32>| {
        Ok(&a * x * if calls.replace(calls.get() + 1) == 4 { f32::NAN } else { 1.0 })
    };
    assert_eq!(Solver::new().cg(&spoilt, &b, &mut x)?.outcome, Outcome::NotFinite);
    assert_eq!(x.to_vec()?, third);

    let shorter = |x: &Array<f32>| Ok(x.slice(s![1..]));
    assert!(
        Solver::new()
            .cg(&shorter, &b, &mut x)
            .is_err_and(|it| it.to_string().contains("not square"))
    );
    assert!(Solver::new().tolerance(f64::NAN).cg(&a, &b, &mut x).is_err());
    assert_eq!(x.to_vec()?, third);
    Ok(())
}

cases![
    conjugate_gradients_converge_at_any_scale,
    complex_systems_are_solved,
    a_closure_is_an_operator_on_any_shape,
    a_matrix_and_its_closure_give_the_same_bits,
    a_failure_is_named_and_keeps_the_last_iterate,
];
