//! The potential of three charges in an earthed box, by conjugate gradients on a sparse matrix.
//!
//!     cargo run --release --example poisson [FILE.png]

mod picture;

use std::ops::ControlFlow;

use isokern::Result;
use isokern::prelude::*;
use isokern::sparse::{Solution, Solver, SparseMatrix};

/// The negative Laplacian of the inner points of a unit square.
fn laplacian(queue: &Queue, side: usize) -> Result<SparseMatrix<f64>> {
    let (scale, mut triplets) = (((side + 1) as f64).powi(2), Vec::new());
    for at in 0..side * side {
        triplets.push((at, at, 4.0 * scale));
        let before = [(at % side > 0).then(|| at - 1), at.checked_sub(side)];
        triplets.extend(
            before
                .into_iter()
                .flatten()
                .flat_map(|other| [(at, other, -scale), (other, at, -scale)]),
        );
    }
    SparseMatrix::from_triplets(queue, [side * side; 2], triplets)
}

fn solve(
    queue: &Queue,
    side: usize,
    density: impl Function<(f64, f64), Output = f64>,
) -> Result<(Array<f64>, Solution)> {
    let along = Expr::linspace(queue, 0.0, 1.0, side + 2).slice(s![1..-1]);
    let (a, mut potential) = (laplacian(queue, side)?, Array::zeros(queue, side * side)?);
    let solution = Solver::new()
        .tolerance(1e-8)
        .jacobi(a.diagonal()?)
        .on_progress(|iteration, residual| {
            if iteration % 250 == 0 {
                println!("{iteration:5}: {residual:.1e}");
            }
            ControlFlow::Continue(())
        })
        .cg(&a, zip((along.insert_axis(1), &along)).map(density).flatten(), &mut potential)?;
    Ok((potential.into_shape([side, side])?, solution))
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let charges = function!(|y: f64, x: f64| -> f64 {
        let charge =
            |down: f64, across: f64| (-900.0 * ((y - down).powi(2) + (x - across).powi(2))).exp();
        charge(0.3, 0.3) + 0.6 * charge(0.75, 0.4) - 1.4 * charge(0.5, 0.7)
    });
    let (potential, solution) = solve(&Device::from_env()?.queue()?, 512, charges)?;
    if !solution.converged() {
        return Err(format!("the solver {solution}").into());
    }
    println!("The solver {solution}");
    picture::save(&potential.cast::<f32>().eval()?, "poisson.png")
}

#[test]
fn a_known_potential_is_found() -> Result<()> {
    // The five points are exact for x (1 - x) y (1 - y).
    let density = function!(|y: f64, x: f64| -> f64 { 2.0 * (x * (1.0 - x) + y * (1.0 - y)) });
    let checker = Device::check(0);
    let (potential, solution) = solve(&Device::from_env()?.queue()?, 7, density)?;
    assert!(
        solution.converged() && (potential.get([3, 1])? - 0.25 * 0.1875).abs() < 1e-9,
        "{solution}"
    );
    assert_eq!(potential.to_vec()?, solve(&checker.queue()?, 7, density)?.0.to_vec()?);
    assert_eq!(checker.report()?.findings, []);
    Ok(())
}
