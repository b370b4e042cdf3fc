//! Vectors, matrices and complex numbers, in kernels and in buffers.

use super::prelude::*;
use crate::agree::float_pairs;
use crate::seeded::{Choices, Choose};

type Vec3 = Vector<f32, 3>;

#[kernel]
fn vector_results(input: &[Vec3], scale: f32, vectors: &mut [Vec3], numbers: &mut [f32]) {
    let (a, b) = (input[0], input[1]);
    vectors[0] = a + b * scale - scale * -a / 4.0;
    vectors[1] = a.cross(b);
    vectors[2] = a.min(b) * a.max(b).abs() / b;
    vectors[3] = vec3(0.0, a.z(), 0.0).normalize();
    vectors[4] = (a * 1.25).cast::<i32>().map(|c| c % 2).cast();
    vectors[5] += a;
    vectors[5] *= scale;
    vectors[5][scale as usize] -= 1.0;
    numbers[0] = a.dot(b);
    numbers[1] = a.length();
    numbers[2] = b[scale as usize];
    numbers[3] = (a == input[0] && a != b && Vec3::default() == Vec3::ZERO) as u32 as f32;
}

fn vectors_have_operators(queue: &Queue) -> Result<()> {
    let input = queue.upload(&[vec3(2.0, 3.0, 6.0), vec3(1.0, -4.0, 8.0)])?;
    let (mut vectors, mut numbers) = (queue.zeros(6)?, queue.zeros(4)?);
    vector_results::launch(queue, Grid::items(1), &input, 2.0, &mut vectors, &mut numbers)?;
    let expected = [
        [5.0, -3.5, 25.0],
        [48.0, -10.0, -11.0],
        [2.0, 3.0, 6.0],
        [0.0, 1.0, 0.0],
        [0.0, 1.0, 1.0],
        [4.0, 6.0, 11.0],
    ];
    assert_same(&queue.download(&vectors)?, expected.map(Vector::new));
    assert_eq!(queue.download(&numbers)?, [38.0, 7.0, 8.0, 1.0]);
    Ok(())
}

#[kernel]
fn component(vector: Vector<i32, 2>, index: usize, result: &mut [i32]) {
    result[0] = vector[index];
}

fn a_component_out_of_range_faults(queue: &Queue) -> Result<()> {
    let mut result = queue.zeros(1)?;
    component::launch(queue, Grid::items(1), vec2(5, 6), 1, &mut result)?;
    assert_eq!(queue.download(&result)?, [6]);
    component::launch(queue, Grid::items(1), vec2(5, 6), 2, &mut result)?;
    let fault = fault_of(queue.download(&result));
    assert_eq!((fault.kind(), fault.file()), (FaultKind::OutOfBounds, file!()));
    Ok(())
}

#[kernel]
fn products(input: &[Matrix<i32, 2, 3>], squares: &mut [Matrix<i32, 2, 2>]) {
    let (a, b) = (input[0], input[1]);
    squares[0] = a * b.transpose();
    squares[1] = Matrix::outer(a * vec3(1, 0, -1), b.column(2));
    squares[2] = 3 * Matrix::<i32, 2, 2>::identity() - -squares[0] / 2;
    squares[2][[1, 0]] = squares[0].trace();
    squares[3] = squares[0];
    squares[3] *= squares[1];
}

fn matrices_multiply(queue: &Queue) -> Result<()> {
    let input = queue.upload(&[[[1, 2, 3], [4, 5, 7]], [[7, 8, 9], [0, 1, 2]]].map(Matrix::new))?;
    let mut squares = queue.zeros(4)?;
    products::launch(queue, Grid::items(1), &input, &mut squares)?;
    let expected = [
        [[50, 8], [131, 19]],
        [[-18, -4], [-27, -6]],
        [[28, 4], [69, 12]],
        [[-1116, -248], [-2871, -638]],
    ];
    assert_same(&queue.download(&squares)?, expected.map(Matrix::new));
    Ok(())
}

fn matrices_invert(queue: &Queue) -> Result<()> {
    macro_rules! check {
        ($($n:literal)*) => {$({
            #[kernel]
            fn invert(matrices: &mut [Matrix<f64, $n, $n>], determinant: &mut [f64]) {
                determinant[0] = matrices[0].determinant();
                matrices[0] = matrices[0].inverse();
            }

            // Triangles with powers of two on their diagonals keep everything exact.
            type Square = Matrix<f64, $n, $n>;
            let lower = Square::from_fn(|r, c| if r < c { 0.0 } else { (1 + 3 * (r - c)) as f64 });
            let upper = Square::from_fn(|r, c| if r > c { 0.0 } else { (2 + r * c - r * r + c - r) as f64 });
            let (mut matrices, mut determinant) = (queue.upload(&[lower * upper])?, queue.zeros(1)?);
            invert::launch(queue, Grid::items(1), &mut matrices, &mut determinant)?;
            assert_eq!(queue.download(&determinant)?, [f64::from(1 << $n)]);
            assert_eq!(queue.download(&matrices)?[0] * (lower * upper), Square::identity());
        })*};
    }
    check!(2 3 4);
    Ok(())
}

fn complex_numbers_give_the_hosts_bits(queue: &Queue) -> Result<()> {
    let parts = float_pairs::<f32>(200);
    let numbers = parts.iter().map(|&[re, im]| Complex::new(re, im));
    let pairs: Vec<_> = numbers.clone().zip(numbers.cycle().skip(100)).map(Into::into).collect();
    agree!(
        queue,
        pairs,
        |a, b: Complex<f32>| a + b,
        a - b,
        a * b,
        a / b,
        -a,
        a.conj(),
        a.recip(),
        a == b,
        a * b.re + b.im,
        b.re - a / b.im,
        b.re / a,
        a.norm_sqr(),
        a.norm(),
        a.arg(),
        a.exp(),
        a.ln(),
        a.sqrt(),
        a.powi(-3),
        Complex::from_polar(a.re, a.im),
    );
    Ok(())
}

/// Each has `u`, `v`, `r`, `s`, and then `sigma` in every row.
#[kernel]
fn decompose(
    twos: &[Matrix<f32, 2, 2>],
    threes: &[Matrix<f32, 3, 3>],
    of_twos: &mut [[Matrix<f32, 2, 2>; 5]],
    of_threes: &mut [[Matrix<f32, 3, 3>; 5]],
) {
    let at = global_id().x;
    let ((u, sigma, v), (r, s)) = (twos[at].svd(), twos[at].polar());
    of_twos[at] = [u, v, r, s, Matrix::outer(Vector::splat(1.0), sigma)];
    let ((u, sigma, v), (r, s)) = (threes[at].svd(), threes[at].polar());
    of_threes[at] = [u, v, r, s, Matrix::outer(Vector::splat(1.0), sigma)];
}

/// Small whole numbers give every rank, reflections and equal singular values.
fn awkward_matrix<const N: usize>(seed: u64) -> Matrix<f32, N, N> {
    let mut dice = Choices::seeded(seed);
    let (scale, noise) = (dice.pick(&[1.0, 1e-20, 3e25]), dice.pick(&[0.0, 0.0, 1e-6, 1e-3, 1.0]));
    let mut entry = || dice.pick(&[-1.0, 0.0, 0.0, 1.0]) + noise * dice.below(999) as f32 / 999.0;
    Matrix::from_fn(|_, _| scale * entry())
}

fn assert_decomposes<const N: usize>(matrix: Matrix<f32, N, N>, parts: [Matrix<f32, N, N>; 5]) {
    let [matrix, u, v, r, s, sigma] = [matrix, parts[0], parts[1], parts[2], parts[3], parts[4]]
        .map(|matrix| matrix.map(f64::from));
    let entries = |matrix: Matrix<f64, N, N>| matrix.to_array().concat().into_iter().map(f64::abs);
    let (largest, epsilon) = (entries(matrix).fold(0.0, f64::max), f64::from(f32::EPSILON));
    let is_near = |a, b, scale: f64| entries(a - b).all(|error| error <= 16.0 * epsilon * scale);
    let diagonal = Matrix::from_fn(|r, c| if r == c { sigma[[0, c]] } else { 0.0 });
    assert!(is_near(u * diagonal * v.transpose(), matrix, largest), "{matrix:?} {parts:?}");
    assert!(is_near(r * s, matrix, largest) && s == s.transpose(), "{matrix:?} {parts:?}");
    for rotation in [u, v, r] {
        let whole = Matrix::<f64, 3, 3>::from_fn(|r, c| match r.max(c) < N {
            true => rotation[[r, c]],
            false => f64::from(r == c),
        });
        let is_orthogonal = is_near(rotation * rotation.transpose(), Matrix::identity(), 1.0);
        assert!(is_orthogonal && whole.determinant() > 0.0, "{matrix:?} {parts:?}");
    }
    let descends = |c| sigma[[0, c - 1]] + 16.0 * epsilon * largest >= sigma[[0, c]].abs();
    assert!((1..N).all(descends), "{matrix:?} {parts:?}");
}

fn matrices_decompose(queue: &Queue) -> Result<()> {
    let (twos, threes): (Vec<_>, Vec<_>) =
        (0..1000).map(|seed| (awkward_matrix::<2>(seed), awkward_matrix::<3>(seed))).unzip();
    let (mut of_twos, mut of_threes) = (queue.zeros(1000)?, queue.zeros(1000)?);
    let inputs = (queue.upload(&twos)?, queue.upload(&threes)?);
    decompose::launch(
        queue,
        Grid::items(1000),
        &inputs.0,
        &inputs.1,
        &mut of_twos,
        &mut of_threes,
    )?;
    for (matrix, parts) in twos.into_iter().zip(queue.download(&of_twos)?) {
        assert_decomposes(matrix, parts);
    }
    for (matrix, parts) in threes.into_iter().zip(queue.download(&of_threes)?) {
        assert_decomposes(matrix, parts);
        assert_eq!([parts[0], parts[1]], [matrix.svd().0, matrix.svd().2], "the host's differ");
    }
    Ok(())
}

cases![
    vectors_have_operators,
    a_component_out_of_range_faults,
    matrices_multiply,
    matrices_invert,
    matrices_decompose,
    complex_numbers_give_the_hosts_bits,
];
