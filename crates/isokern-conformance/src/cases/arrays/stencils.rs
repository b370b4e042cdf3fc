//! Stencils, convolutions and splines.

use isokern::spline::{Fit, Spline};
use isokern::stencil::{Border, Window};

use super::prelude::*;

fn each_border_continues_an_axis_for_any_distance(queue: &Queue) -> Result<()> {
    let (row, one) = (Array::from_slice(queue, &[1, 2, 3])?, Array::from_slice(queue, &[7])?);
    let shifted = |array: &Array<i32>, border, by: isize| {
        array
            .stencil(
                border,
                function!([by: isize] |window: Window<i32, 1>| -> i32 { window.at([by]) }),
            )
            .to_vec()
    };
    for (border, expected, furthest) in [
        (Border::Clamp, [1, 1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3, 3], 7),
        (Border::Wrap, [1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3], 7),
        (Border::Mirror, [3, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1], 7),
        (Border::Reflect, [1, 2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1, 2, 3], 7),
        (Border::Constant(9), [9, 9, 9, 9, 9, 9, 1, 2, 3, 9, 9, 9, 9, 9, 9], 9),
    ] {
        let parts = [-6, -3, 0, 3, 6].map(|by| shifted(&row, border, by));
        assert_eq!(parts.into_iter().collect::<Result<Vec<_>>>()?.concat(), expected, "{border:?}");
        assert_eq!(
            [shifted(&one, border, isize::MIN)?, shifted(&one, border, isize::MAX)?],
            [[furthest]; 2]
        );
    }
    Ok(())
}

fn weights_of_three_axes_wrap_within_each_of_a_batch(queue: &Queue) -> Result<()> {
    let (shape, sizes) = ([2, 3, 5, 40], [2, 3, 4]);
    let (values, weights) =
        (drawn(1200, 1, |bits| i32::from(bits as i8)), drawn(24, 2, |bits| i32::from(bits as i8)));
    let expected = |sign: isize| {
        let neighbour = move |at: usize, k: usize| {
            let (index, tap) = ([at / 200 % 3, at / 40 % 5, at % 40], [k / 12, k / 4 % 3, k % 4]);
            let moved = |axis: usize| {
                index[axis] as isize + sign * (tap[axis] as isize - sizes[axis] as isize / 2)
            };
            (0..3).fold(at / 600, |place, axis| {
                place * shape[axis + 1] + moved(axis).rem_euclid(shape[axis + 1] as isize) as usize
            })
        };
        Vec::from_iter(
            (0..1200).map(|at| (0..24).map(|k| weights[k] * values[neighbour(at, k)]).sum::<i32>()),
        )
    };
    let (mut array, kernel) = (
        Array::from_shape_slice(queue, shape, &values)?,
        Array::from_shape_slice(queue, sizes, &weights)?,
    );
    assert_same(&((&array + 0).correlate(&kernel, Border::Wrap)).to_vec()?, expected(1));
    array.assign(array.convolve(&kernel, Border::Wrap))?;
    assert_same(&array.to_vec()?, expected(-1));
    let error =
        kernel.flatten().convolve(&kernel, Border::Clamp).run().expect_err("it has too few axes");
    assert!(error.to_string().contains("3 axes does not fit the shape [24]"), "{error}");
    Ok(())
}

fn a_function_sees_its_neighbours_and_its_place(queue: &Queue) -> Result<()> {
    let grid = Expr::arange(queue, [2, 3]).cast::<u8>();
    let look = function!(|window: Window<u8, 2>| -> (u8, usize) {
        (window.at([1, -1]).max(window.at([0, 0])), window.index()[1])
    });
    assert_eq!(
        grid.stencil(Border::Clamp, look).to_vec()?,
        [(3, 0), (3, 1), (4, 2), (3, 0), (4, 1), (5, 2)]
    );
    Ok(())
}

fn a_spline_meets_its_points_and_follows_a_smooth_function(queue: &Queue) -> Result<()> {
    let height = |[x, y]: [f32; 2]| (3.0 * x).sin() * y * y;
    let points = drawn(400, 1, |bits| {
        [f32::from(bits as u16) / 65535.0, f32::from((bits >> 16) as i16) / 32768.0]
    });
    let values = Vec::from_iter(points.iter().copied().map(height));
    let fit = |fit| Spline::fit(queue, [0.0..=1.0, -1.0..=1.0], &points, &values, fit);
    let (spline, coarse) = (fit(Fit::new().tolerance(1e-5))?, fit(Fit::new().max_levels(2))?);
    assert!(spline.residual() <= 1e-5 && coarse.levels() == 2 && coarse.residual() > 0.01);
    let places = Array::from_shape_slice(queue, [400, 2], points.as_flattened())?;
    let found = spline.at([places.index_axis(1, 0), places.index_axis(1, 1)]).to_vec()?;
    assert!(found.iter().zip(&values).all(|(a, b)| (a - b).abs() < 2e-5));

    let (x, y) = (
        Expr::linspace(queue, 0.1f32, 0.9, 9).insert_axis(1),
        Expr::linspace(queue, -0.8f32, 0.8, 9),
    );
    assert!((spline.at([&x, &y]) - (3.0f32 * &x).sin() * &y * &y).norm_max()? < 0.02);
    let edge = spline
        .at([Array::from_slice(queue, &[1.0, 5.0, f32::NAN])?.view(), Expr::scalar(0.5)])
        .to_vec()?;
    assert!(edge[0] == edge[1] && edge[2].is_nan(), "{edge:?}");

    let line = |point: f32, value: f32, fit| {
        Spline::fit(queue, [0.0..=1.0], &[[point]], &[value], fit).map(drop)
    };
    for (result, phrase) in [
        (line(1.5, 0.0, Fit::new()), "point 0, [1.5], is outside"),
        (line(0.5, f32::NAN, Fit::new()), "value 0 is NaN"),
        (line(0.5, 0.0, Fit::new().max_levels(99)), "1 to 22 levels, not 99"),
        (
            Spline::fit(queue, [1.0f32..=1.0], &[[1.0]], &[0.0], Fit::new()).map(drop),
            "no finite width",
        ),
    ] {
        let error = result.expect_err(phrase).to_string();
        assert!(error.contains(phrase), "{error}");
    }
    Ok(())
}

cases![
    each_border_continues_an_axis_for_any_distance,
    weights_of_three_axes_wrap_within_each_of_a_batch,
    a_function_sees_its_neighbours_and_its_place,
    a_spline_meets_its_points_and_follows_a_smooth_function,
];
