//! What transforms and sparse matrices do alike on every device.

use isokern::fft::Fft;
use isokern::prelude::*;
use isokern::sparse::SparseMatrix;
use isokern::{Device, Result};
use isokern_conformance::Verdict;
use isokern_runtime::testing::record_kernels;
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    type Test = fn(&Queue) -> Result<()>;
    let tests: [(&str, Test); _] = [
        ("small_transforms_share_their_kernels", small_transforms_share_their_kernels),
        ("matrices_go_to_sprs_and_back", matrices_go_to_sprs_and_back),
    ];
    let trial = |(name, test): (&str, Test)| {
        let run = move || Verdict::of(|| test(&Device::check(0).queue()?));
        crate::common::trial(format!("check::numerics::{name}"), run)
    };
    tests.map(trial).into()
}

fn small_transforms_share_their_kernels(queue: &Queue) -> Result<()> {
    let transform = |len| Fft::all_axes().forward(Array::<Complex<f32>>::ones(queue, [3, len, 2])?);
    let kernels =
        record_kernels(|| (2..60).chain([600]).for_each(|len| drop(transform(len).unwrap())));
    // One writes where it read, and one elsewhere.
    assert_eq!(kernels.len(), 2);
    Ok(())
}

fn matrices_go_to_sprs_and_back(queue: &Queue) -> Result<()> {
    let by_columns =
        sprs::CsMat::new_csc((2, 3), vec![0, 1, 1, 3], vec![1, 0, 1], vec![5.0, 6.0, 7.0]);
    let matrix = SparseMatrix::<f64>::from_sprs(queue, by_columns.view())?;
    assert_eq!(matrix.to_dense()?.to_vec()?, [0.0, 0.0, 6.0, 5.0, 0.0, 7.0]);
    assert_eq!(matrix.to_sprs()?, by_columns.to_csr());
    let unsorted =
        SparseMatrix::from_csr(queue, [1, 2], &[0u32, 3], &[1, 0, 1], &[1.0f32, 2.0, 4.0])?;
    assert_eq!(unsorted.to_sprs()?.data(), [2.0, 5.0]);
    Ok(())
}
