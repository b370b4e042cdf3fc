//! The tests of arrays that are no cases: they need files, other crates or gibibytes, or only `check`.

use isokern::algorithms::{Ascending, Sum, inclusive_scan, reduce, sort};
use isokern::prelude::*;
use isokern::{Backend, Device, FaultKind, Result};
use isokern_array::with_swapped_forms;
use isokern_conformance::{Verdict, cannot_run};
use libtest_mimic::Trial;

use crate::views::views_agree_with_ndarray;

pub fn trials() -> Vec<Trial> {
    type Test = fn(&Queue) -> Result<()>;
    let tests: [(&str, Test, bool); _] = [
        ("views_agree_with_ndarray", views_agree_with_ndarray, false),
        ("a_view_survives_a_file", a_view_survives_a_file, false),
        ("elements_too_large_for_a_tile_scan", elements_too_large_for_a_tile_scan, false),
        ("more_than_four_gibibytes", more_than_four_gibibytes, true),
    ];
    let on_device = |(label, device): (String, Device)| {
        tests.map(|(name, test, is_soak)| {
            let device = device.clone();
            let run = move || Verdict::of(|| test(&device.queue()?));
            crate::common::trial(format!("{label}::arrays::{name}"), run).with_ignored_flag(is_soak)
        })
    };
    // These are about what all devices share, and each kernel would cost a driver seconds.
    let shared: [(&str, Test); _] = [
        (
            "an_index_is_checked_where_no_position_needs_it",
            an_index_is_checked_where_no_position_needs_it,
        ),
        (
            "a_huge_expression_prints_its_edges_or_an_error",
            a_huge_expression_prints_its_edges_or_an_error,
        ),
        ("complex_numbers_print", complex_numbers_print),
        ("a_fault_in_a_function_names_its_file", a_fault_in_a_function_names_its_file),
        ("floats_have_their_classes_and_neighbours", floats_have_their_classes_and_neighbours),
        ("a_view_updates_itself", a_view_updates_itself),
        ("even_spacing_does_not_overflow", even_spacing_does_not_overflow),
        ("a_refusal_names_its_cure", a_refusal_names_its_cure),
    ];
    let check = shared.map(|(name, test)| {
        let run = move || Verdict::of(|| test(&Device::check(0).queue()?));
        crate::common::trial(format!("check::arrays::{name}"), run)
    });
    crate::present().flat_map(on_device).chain(check).collect()
}

fn a_view_survives_a_file(queue: &Queue) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("grid.npy");
    let grid = Array::from_shape_vec(queue, [2, 3], (0..6).collect::<Vec<i16>>())?;
    grid.t().save_npy(&path)?;
    let loaded = Array::<i16>::load_npy(queue, &path)?;
    assert_eq!((loaded.shape(), loaded.to_vec()?), (&[3, 2][..], vec![0, 3, 1, 4, 2, 5]));
    let refusal = Array::<f32>::load_npy(queue, &path).unwrap_err().to_string();
    assert!(refusal.contains("int16") && refusal.contains("float32"), "{refusal}");

    let saved = std::fs::read(&path).unwrap();
    assert!((&grid + grid.t()).save_npy(&path).is_err());
    assert_eq!(std::fs::read(&path).unwrap(), saved);
    let at = saved.windows(5).position(|word| word == b"False").unwrap();
    std::fs::write(&path, [&saved[..at], b"True ", &saved[at + 5..]].concat()).unwrap();
    assert_eq!(Array::<i16>::load_npy(queue, &path)?.to_vec()?, [0, 4, 3, 2, 1, 5]);
    Ok(())
}

fn an_index_is_checked_where_no_position_needs_it(queue: &Queue) -> Result<()> {
    let (row, index) = (Array::from_slice(queue, &[5, 6, 7])?, Array::from_slice(queue, &[9])?);
    let (mut empty, mut grid) = (Array::<i32>::zeros(queue, 0)?, Array::zeros(queue, [2, 4])?);
    let fault = |result: Result<Vec<i32>>| result.unwrap_err().fault().map(|it| it.kind());
    let sources = [
        (&row + 1).slice(s![1..2]),
        (&row + 1).slice(s![3..]),
        row.slice(s![0]).broadcast(3),
        (&empty + 1).flip(0),
        empty.view(),
    ];
    for source in sources {
        assert_eq!(fault(source.gather(&index).to_vec()), Some(FaultKind::OutOfBounds));
        assert_eq!(select(index.lt(9), source.gather(&index), 4).to_vec()?, [4]);
        assert_eq!(source.gather(&empty).to_vec()?, []);
    }

    grid.slice_mut(s![..1, ..;2]).take(0, &index).assign(1)?;
    assert_eq!(fault(grid.to_vec()), Some(FaultKind::OutOfBounds));
    grid.clear_fault()?;
    assert_eq!(grid.to_vec()?, [0; 8]);
    let refusal = empty.scatter(&index).assign(1).unwrap_err().to_string();
    assert_eq!(refusal, "the shape [0] has no element to scatter to");
    empty.scatter(row.slice(s![..0])).assign(1)
}

/// A group's tile of these would take 64 KiB of shared memory.
fn elements_too_large_for_a_tile_scan(queue: &Queue) -> Result<()> {
    type Wide = [u32; 32];
    let count = function!(|a: Wide, b: Wide| -> Wide {
        let mut later = b;
        later[31] += a[31];
        later
    });
    let row = |at: u32, last: u32| std::array::from_fn(|k| if k == 31 { last } else { at });
    let rows = Array::<Wide>::from_vec(queue, (0..100).map(|at| row(at, 1)).collect())?;
    let scan = || -> Result<_> {
        let mut counted = Array::from_elem(queue, 100, [0; 32])?;
        inclusive_scan(queue, &rows, &mut counted, count)?;
        counted.to_vec()
    };
    // Only a GPU's form has such tiles, and a processor gets that by a swap.
    for counted in [scan()?, with_swapped_forms(scan)?] {
        assert_eq!(counted, Vec::from_iter((0..100).map(|at| row(at, at + 1))));
    }
    Ok(())
}

fn a_huge_expression_prints_its_edges_or_an_error(queue: &Queue) -> Result<()> {
    let huge = Expr::arange(queue, 1 << 50) % 8;
    assert_eq!(huge.to_string(), "[0, 1, 2, 3, 4, ..., 3, 4, 5, 6, 7]");
    assert!(format!("{huge:#}").starts_with('<'));
    assert_eq!(format!("{:#}", Expr::arange(queue, [1 << 50, 0])), "[[]]");
    Ok(())
}

fn complex_numbers_print(queue: &Queue) -> Result<()> {
    let numbers = Array::from_slice(queue, &[Complex::new(3.0f32, -4.0), Complex::new(-0.5, 0.0)])?;
    assert_eq!(format!("{numbers} {numbers:+.1}"), "[3-4i, -0.5+0i] [+3.0-4.0i, -0.5+0.0i]");
    Ok(())
}

fn a_fault_in_a_function_names_its_file(queue: &Queue) -> Result<()> {
    let whole = 6;
    let (share, line) = (function!([whole: usize] |by: usize| -> usize { whole / by }), line!());
    let error = Expr::arange(queue, 3).map(share).to_vec().unwrap_err();
    assert_eq!(error.fault().map(|fault| (fault.file(), fault.line())), Some((file!(), line)));
    Ok(())
}

fn floats_have_their_classes_and_neighbours(queue: &Queue) -> Result<()> {
    let values = [-0.0f32, 1e-40, 3.0];
    let x = Array::from_slice(queue, &values)?;
    let classes = zip((x.is_normal(), x.is_subnormal(), x.is_sign_positive()));
    let expected = values.map(|x| (x.is_normal(), x.is_subnormal(), x.is_sign_positive()));
    assert_eq!(classes.to_vec()?, expected);
    let near = zip((x.next_up(), x.next_down(), x.midpoint(1.0), x.to_bits()));
    let expected = values.map(|x| (x.next_up(), x.next_down(), x.midpoint(1.0), x.to_bits()));
    assert_eq!(near.to_vec()?, expected);
    Ok(())
}

fn a_view_updates_itself(queue: &Queue) -> Result<()> {
    let shape: &[usize; 2] = &[2, 2];
    let mut grid = Array::from_shape_slice(queue, shape, &[1, 2, 3, 4])?;
    let mut column = grid.slice_mut(s![.., 1]);
    column.assign(10 * &column + (-&column + 1))?;
    assert_eq!(grid.to_vec()?, [1, 19, 3, 37]);
    assert_eq!(reduce(queue, grid, 0, Sum)?, 60);
    Ok(())
}

fn even_spacing_does_not_overflow(queue: &Queue) -> Result<()> {
    let spaced = Expr::linspace(queue, f16::from_f32(0.0), f16::ONE, 100_001);
    let quarters = spaced.slice(s![..;25_000]).cast::<f32>();
    assert_eq!(quarters.to_vec()?, [0.0, 0.25, 0.5, 0.75, 1.0]);
    let end = 2.0f32.powi(127);
    let widest = Expr::linspace(queue, -end, end, 5);
    assert_eq!(widest.to_vec()?, [-end, -end / 2.0, 0.0, end / 2.0, end]);
    Ok(())
}

fn a_refusal_names_its_cure(queue: &Queue) -> Result<()> {
    let total = |count: i32| -> Result<i32> {
        let term = |value| Ok(Array::from_elem(queue, 1, value)?.view());
        let terms = (0..count).map(term).collect::<Result<Vec<_>>>()?;
        let add = |terms: &[Expr<i32>]| terms[1..].iter().fold(terms[0].clone(), |a, b| a + b);
        add(&Vec::from_iter(terms.chunks(20).map(add))).item()
    };
    assert_eq!(total(223)?, 223 * 222 / 2);
    let refusal = total(224).unwrap_err().to_string();
    assert!(refusal.contains("450 arguments") && refusal.contains("`eval`"), "{refusal}");

    let refusal = assign(&mut queue.zeros::<i32>(3)?, 1).unwrap_err().to_string();
    assert!(refusal.contains("`Queue::fill`"), "{refusal}");
    let sevens = Expr::scalar(7).broadcast(5);
    assert_eq!(sevens.filter(Expr::arange(queue, 5).lt(2))?.to_vec()?, [7, 7]);
    Ok(())
}

/// Positions and byte offsets both pass 2^32. It takes 8 GiB.
fn more_than_four_gibibytes(queue: &Queue) -> Result<()> {
    const EACH: usize = (1 << 24) + 3;
    let device = queue.device();
    if device.backend() == Backend::Check || device.limits().memory_bytes < 600 * EACH as u64 {
        cannot_run(format!("{device} is too small or too slow for it"));
    }
    let places = Expr::arange(queue, 256 * EACH);
    // A driver may limit one buffer to less than its memory.
    let mut bytes = match places.cast::<u8>().eval() {
        Err(error) if error.kind() == isokern::ErrorKind::OutOfMemory => cannot_run(error),
        bytes => bytes?,
    };
    assert_eq!(bytes.flip(0).cast::<usize>().sum()?, EACH * 255 * 128);
    sort(queue, &mut bytes, Ascending)?;
    assert!(bytes.eq((&places / EACH).cast::<u8>()).all()?);
    assert_eq!(bytes.argmax()?, 255 * EACH);
    let last = places.ge(256 * EACH - 2);
    assert_eq!(places.filter(last)?.to_vec()?, [256 * EACH - 2, 256 * EACH - 1]);
    bytes.fill(1)?;
    inclusive_scan(queue, bytes.view(), &mut bytes, Sum)?;
    assert!(bytes.eq((&places + 1).cast::<u8>()).all()?);
    Ok(())
}
