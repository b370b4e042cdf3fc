//! What transforms and sparse matrices do alike on every device.

use isokern::fft::Fft;
use isokern::prelude::*;
use isokern::sparse::{Operator, Solver, SparseMatrix};
use isokern::spline::{Fit, Spline};
use isokern::stencil::{Border, Window};
use isokern::{Device, Result};
use isokern_conformance::Verdict;
use isokern_runtime::testing::{capture, record_kernels};
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    type Test = fn(&Queue) -> Result<()>;
    let tests: [(&str, Test); _] = [
        ("small_transforms_share_their_kernels", small_transforms_share_their_kernels),
        ("a_chain_of_products_computes_each_once", a_chain_of_products_computes_each_once),
        ("a_solver_reaches_what_rounding_allows", a_solver_reaches_what_rounding_allows),
        ("complex_numbers_part_and_weigh_as_in_scipy", complex_numbers_part_and_weigh_as_in_scipy),
        ("a_spline_stays_within_its_type", a_spline_stays_within_its_type),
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

fn a_chain_of_products_computes_each_once(queue: &Queue) -> Result<()> {
    let a = SparseMatrix::<f32>::from_triplets(queue, [1, 1], [(0, 0, 1.0)])?;
    let say = function!(|x: f32| -> f32 {
        println!("computed");
        x
    });
    let first = &a * Array::<f32>::ones(queue, 1)?.map(say);
    let last = (0..10).fold(first, |x, _| &x + &a * &x);
    let (found, printed) = capture(queue, || last.to_vec());
    assert_eq!((found?, &*printed), (vec![1024.0], "computed\n"));
    Ok(())
}

fn a_solver_reaches_what_rounding_allows(queue: &Queue) -> Result<()> {
    let weights = Array::from_shape_slice(
        queue,
        [3, 3],
        &[0.0f32, -1.0, 0.0, -1.0, 4.0, -1.0, 0.0, -1.0, 0.0],
    )?;
    let poisson: &dyn Operator<f32> =
        &|u: &Array<f32>| Ok(u.correlate(&weights, Border::Constant(0.0)));
    let (b, mut u) = (Array::ones(queue, [36, 36])?, Array::zeros(queue, [36, 36])?);
    let solution = Solver::new().bicgstab(poisson, &b, &mut u)?;
    assert!(solution.converged(), "{solution}");
    let error = Solver::new().jacobi(b.index_axis(0, 0)).cg(poisson, &b, &mut u).unwrap_err();
    assert!(error.to_string().contains("insert_axis(1)"), "{error}");

    let (tiny, mut x) = (|x: &Array<f32>| Ok(x * 1e-20), Array::zeros(queue, 1)?);
    assert!(!Solver::new().cg(&tiny, Array::from_elem(queue, 1, 1e20)?, &mut x)?.converged());
    assert_eq!(x.to_vec()?, [0.0]);
    Ok(())
}

fn complex_numbers_part_and_weigh_as_in_scipy(queue: &Queue) -> Result<()> {
    let (row, i) = (
        Array::from_slice(queue, &[1.0f32, 2.0])?.to_complex(0.0),
        Array::from_elem(queue, 1, Complex::I)?,
    );
    assert_eq!(row.correlate(&i, Border::Clamp).im().to_vec()?, [-1.0, -2.0]);
    assert_eq!(row.convolve(&i, Border::Clamp).arg().to_vec()?, [std::f32::consts::FRAC_PI_2; 2]);
    let far = function!(|window: Window<f32, 1>| -> f32 { window.at([isize::MAX]) });
    assert_eq!(row.re().stencil(Border::Clamp, far).to_vec()?, [2.0; 2]);
    Ok(())
}

fn a_spline_stays_within_its_type(queue: &Queue) -> Result<()> {
    let [zero, half, one] = [0.0, 0.5, 1.0].map(f16::from_f32);
    let spline =
        Spline::fit(queue, [zero..=one], &[[half], [half], [one]], &[zero, one, one], Fit::new())?;
    assert!((spline.at([Array::from_elem(queue, 1, half)?]).item()?.to_f32() - 0.5).abs() < 0.01);
    assert!(
        Spline::fit(queue, [0.0..=1e-38f32], &[[0.0], [0.0]], &[0.0, 1.0], Fit::new()).is_err()
    );
    Ok(())
}

fn matrices_go_to_sprs_and_back(queue: &Queue) -> Result<()> {
    let by_columns =
        sprs::CsMat::new_csc((2, 3), vec![0, 1, 1, 3], vec![1, 0, 1], vec![5.0, 6.0, 7.0]);
    let matrix = SparseMatrix::<f64>::from_sprs(queue, by_columns.view())?;
    assert_eq!(matrix.to_dense()?.to_vec()?, [0.0, 0.0, 6.0, 5.0, 0.0, 7.0]);
    assert_eq!(matrix.to_sprs()?, by_columns.to_csr());
    let complex = SparseMatrix::<Complex<f32>>::from_triplets(queue, [1, 1], [(0, 0, Complex::I)])?;
    let theirs = complex.to_sprs()?;
    assert_eq!(
        (theirs.data()[0].im, SparseMatrix::from_sprs(queue, theirs.view())?.to_csr()?),
        (1.0, complex.to_csr()?)
    );
    let unsorted =
        SparseMatrix::from_csr(queue, [1, 2], &[0u32, 3], &[1, 0, 1], &[1.0f32, 2.0, 4.0])?;
    assert_eq!(unsorted.to_sprs()?.data(), [2.0, 5.0]);
    Ok(())
}
