//! Poisson's equation in an earthed cube.

use std::ops::Range;

use isokern::Result;
use isokern::prelude::*;
use isokern::sparse::SparseMatrix;

/// The negative Laplacian of the inner points. A rank lists only its own rows.
pub fn laplacian(queue: &Queue, side: usize, own_rows: Range<usize>) -> Result<SparseMatrix<f64>> {
    let scale = ((side + 1) as f64).powi(2);
    let triplets = own_rows.flat_map(|at| {
        let neighbours = [1, side, side * side].into_iter().flat_map(move |stride| {
            let index = at / stride % side;
            [(index > 0).then(|| at - stride), (index + 1 < side).then(|| at + stride)]
        });
        neighbours.flatten().map(move |other| (at, other, -scale)).chain([(at, at, 6.0 * scale)])
    });
    SparseMatrix::from_triplets(queue, [side.pow(3); 2], triplets)
}

/// The density of two opposite charges, on one axis.
pub fn charges(queue: &Queue, side: usize) -> Result<Array<f64>> {
    let density = function!([side: usize] |at: usize| -> f64 {
        let place = |stride: usize| (at / stride % side + 1) as f64 / (side + 1) as f64;
        let (x, y, z) = (place(1), place(side), place(side * side));
        let charge = |a: f64, b: f64, c: f64| (-200.0 * ((x - a).powi(2) + (y - b).powi(2) + (z - c).powi(2))).exp();
        charge(0.3, 0.4, 0.35) - 0.5 * charge(0.7, 0.55, 0.6)
    });
    Expr::arange(queue, side.pow(3)).map(density).eval()
}
