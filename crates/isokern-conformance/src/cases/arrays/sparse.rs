//! Sparse matrices and their products.

use isokern::sparse::*;

use super::prelude::*;

const COLUMNS: usize = 301;

/// The offsets, columns and values of rows of these lengths.
fn rows_of<I: Int>(lengths: &[usize]) -> (Vec<I>, Vec<I>, Vec<f32>) {
    let offsets = (0..=lengths.len()).map(|row| lengths[..row].iter().sum::<usize>().cast());
    let entries = lengths.iter().sum();
    (
        offsets.collect(),
        drawn(entries, 1, |bits| (bits as usize % COLUMNS).cast()),
        uneven_floats(entries),
    )
}

/// In the order that the guide gives.
fn sum_of_row(products: &[f32]) -> f32 {
    let (head, tail) = products.split_at(products.len().min(32));
    let of_chunk = |chunk: &[f32]| {
        let of_lane = |lane| chunk.iter().skip(lane).step_by(32).fold(0.0, |sum, it| sum + it);
        let mut sums = Vec::from_iter((0..32).map(of_lane));
        while sums.len() > 1 {
            sums = sums.chunks(2).map(|pair| pair[0] + pair[1]).collect();
        }
        sums[0]
    };
    head.iter().copied().chain(tail.chunks(4096).map(of_chunk)).fold(0.0, |sum, it| sum + it)
}

#[track_caller]
fn compare<I: Int>(queue: &Queue, lengths: &[usize], format: Format, vectors: usize) -> Result<()> {
    let parts @ (offsets, columns, values) = &rows_of::<I>(lengths);
    let matrix = SparseMatrix::from_csr(queue, [lengths.len(), COLUMNS], offsets, columns, values)?;
    assert_eq!((matrix.format(), matrix.nnz()), (format, values.len()));
    assert!(matrix.to_csr()? == *parts);
    let x = drawn(COLUMNS * vectors, 2, |bits| bits as i16 as f32 / 999.0);
    let found = (&matrix * Array::from_shape_slice(queue, [COLUMNS, vectors], &x)?).to_vec()?;
    let expected = (0..lengths.len() * vectors).map(|at| {
        let entries = offsets[at / vectors].cast()..offsets[at / vectors + 1].cast::<usize>();
        sum_of_row(&Vec::from_iter(
            entries.map(|k| values[k] * x[columns[k].cast::<usize>() * vectors + at % vectors]),
        ))
    });
    assert_same_floats(&found, expected);
    Ok(())
}

fn each_format_gives_the_same_bits(queue: &Queue) -> Result<()> {
    compare::<u32>(queue, &drawn(300, 3, |bits| 5 - usize::from(bits % 7 == 0)), Format::Ell, 1)?;
    compare::<u32>(queue, &[0, 0, 1, 9, 0, 32, 1, 0, 0, 1, 31], Format::Csr, 1)?;
    compare::<u64>(
        queue,
        &[3, 4, 33, 2, 3, 32 + 4096, 3, 33 + 2 * 4096, 3, 64, 0],
        Format::Hybrid,
        3,
    )
}

fn a_product_is_one_kernel_with_its_expression(queue: &Queue) -> Result<()> {
    let triplets = [(1, 2, 1.0f32), (0, 0, 2.0), (2, 1, 4.0), (1, 2, 2.0), (1, 0, -1.0)];
    let matrix = SparseMatrix::<f32>::from_triplets(queue, [3, 3], triplets)?;
    assert_eq!(matrix.to_csr()?, (vec![0, 1, 3, 4], vec![0, 0, 2, 1], vec![2.0, -1.0, 3.0, 4.0]));
    let (mut x, b) =
        (Array::from_slice(queue, &[1.0f32, f32::NAN, 3.0])?, Array::from_elem(queue, 3, 9.0f32)?);
    let (residual, mut r) = (&b - &matrix * &x, Array::zeros(queue, 3)?);
    x.slice_mut(s![1]).assign(2.0)?;
    assert_eq!(isokern_runtime::testing::record_kernels(|| r.assign(&residual).unwrap()).len(), 1);
    assert_eq!(r.to_vec()?, [7.0, 1.0, 1.0]);

    assert_eq!((&matrix * (&matrix * x.flip(0))).dot(&x)?, 12.0 + 2.0 * 18.0);
    x.assign(&matrix * &x)?;
    assert_eq!(x.to_vec()?, [2.0, 8.0, 8.0]);
    Ok(())
}

fn complex_matrices_transpose(queue: &Queue) -> Result<()> {
    let z = Complex::<f32>::new;
    let triplets = [(0, 2, z(1.0, 2.0)), (1, 1, z(0.0, 3.0)), (1, 0, z(4.0, 0.0))];
    let matrix = SparseMatrix::<_, i64>::from_triplets(queue, [2, 3], triplets)?;
    let x = Array::from_slice(queue, &[z(0.0, 1.0), z(1.0, 0.0)])?;
    assert_eq!((&matrix.transpose()? * &x).to_vec()?, [z(4.0, 0.0), z(0.0, 3.0), z(-2.0, 1.0)]);
    assert_eq!((&matrix.adjoint()? * &x).to_vec()?, [z(4.0, 0.0), z(0.0, -3.0), z(2.0, 1.0)]);
    assert_eq!(matrix.diagonal()?.to_vec()?, [Complex::ZERO, z(0.0, 3.0)]);
    assert_eq!(matrix.to_dense()?.to_vec()?[2..4], [z(1.0, 2.0), z(4.0, 0.0)]);
    Ok(())
}

fn matrices_may_be_empty_but_not_wrong(queue: &Queue) -> Result<()> {
    let empty = |shape| SparseMatrix::<f32>::from_triplets(queue, shape, []);
    assert_eq!((&empty([2, 0])? * Array::<f32>::zeros(queue, 0)?).to_vec()?, [0.0; 2]);
    assert_eq!((&empty([0, 2])? * Array::<f32>::zeros(queue, 2)?).to_vec()?, []);

    let csr = |offsets: &[i32], columns: &[i32]| {
        SparseMatrix::from_csr(queue, [2, 3], offsets, columns, &[1.0f32; 2]).map(drop)
    };
    for (result, phrase) in [
        (csr(&[0, 2], &[0, 1]), "2 rows take 3 offsets, not 2"),
        (csr(&[1, 1, 2], &[0, 1]), "offset 0 is 1"),
        (csr(&[0, 3, 2], &[0, 1]), "offset 2 is 2, which goes back from 3"),
        (csr(&[0, 1, 1], &[0, 1]), "offset 2 is 1, but there are 2 entries"),
        (csr(&[0, 1, 2], &[0]), "1 column indices, but 2 values"),
        (csr(&[0, 1, 2], &[0, 3]), "entry 1, in row 1, has the column 3"),
        (csr(&[0, 2, 2], &[0, -1]), "entry 1, in row 0, has the column -1"),
        (
            SparseMatrix::<f32>::from_triplets(queue, [2, 2], [(0, 0, 1.0), (2, 0, 1.0)]).map(drop),
            "triplet 1 is at (2, 0)",
        ),
        (empty([1, 1 << 32]).map(drop), "too many for indices of `u32`"),
        (
            SparseMatrix::<f32, u64>::from_triplets(queue, [1 << 50, 1], []).map(drop),
            "which is more than",
        ),
        ((&empty([2, 3])? * Array::<f32>::zeros(queue, 2)?).run(), "[3] or [3, _], not [2]"),
    ] {
        let error = result.expect_err(phrase).to_string();
        assert!(error.contains(phrase), "{error}");
    }
    Ok(())
}

cases![
    each_format_gives_the_same_bits,
    a_product_is_one_kernel_with_its_expression,
    complex_matrices_transpose,
    matrices_may_be_empty_but_not_wrong,
];
