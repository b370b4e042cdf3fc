//! Vectors, matrices and complex numbers, in kernels and in buffers.

use super::prelude::*;
use crate::agree::float_pairs;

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

cases![
    vectors_have_operators,
    a_component_out_of_range_faults,
    matrices_multiply,
    matrices_invert,
    complex_numbers_give_the_hosts_bits,
];
