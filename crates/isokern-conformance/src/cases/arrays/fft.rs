//! Fourier transforms, against the sums that define them.

use std::f64::consts::TAU;

use isokern::fft::*;

use super::prelude::*;

type Exact = Complex<f64>;

fn signal<T: FftFloat>(len: usize, seed: u64) -> Vec<Complex<T>> {
    let part = |bits: u64| (bits as i16 as f64 / 32768.0).cast();
    drawn(len, seed, |bits| Complex::new(part(bits), part(bits >> 16)))
}

fn widened<T: FftFloat>(values: &[Complex<T>]) -> Vec<Exact> {
    values.iter().map(|z| Complex::new(z.re.cast(), z.im.cast())).collect()
}

fn roots(len: usize) -> Vec<Exact> {
    let root = |k: usize| (-TAU * k as f64 / len as f64).sin_cos();
    (0..len).map(root).map(|(im, re)| Complex::new(re, im)).collect()
}

fn coefficient(values: &[Exact], roots: &[Exact], stride: usize, k: usize) -> Exact {
    let (mut re, mut im, mut j) = (0.0, 0.0, 0);
    while j < roots.len() {
        let (z, root) = (values[j * stride], roots[j * k % roots.len()]);
        (re, im, j) =
            (re + (z.re * root.re - z.im * root.im), im + (z.re * root.im + z.im * root.re), j + 1);
    }
    Complex::new(re, im)
}

fn direct(mut values: Vec<Exact>, shape: &[usize], axes: &[usize]) -> Vec<Exact> {
    for &axis in axes {
        let (roots, stride) = (roots(shape[axis]), shape[axis + 1..].iter().product::<usize>());
        let one = |at: usize| {
            let k = at / stride % shape[axis];
            coefficient(&values[at - k * stride..], &roots, stride, k)
        };
        values = (0..values.len()).map(one).collect();
    }
    values
}

/// The root of the mean squared error is small beside that of the values, and no one error is large.
#[track_caller]
fn assert_near<T: FftFloat>(found: &[Complex<T>], expected: &[Exact], what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    let mean = |squares: &[f64]| (squares.iter().sum::<f64>() / squares.len() as f64).sqrt();
    let size = mean(&Vec::from_iter(expected.iter().map(|z| z.norm_sqr())));
    let errors =
        Vec::from_iter(widened(found).iter().zip(expected).map(|(&a, &b)| (a - b).norm_sqr()));
    // In `f64`, most of the error is the direct sum's own.
    let bound = size * if size_of::<T>() == 4 { 4e-7 } else { 1e-13 };
    let worst = errors.iter().copied().fold(0.0, f64::max).sqrt();
    assert!(
        mean(&errors) <= bound && worst <= 10.0 * bound,
        "{what}: {:e} of {size}",
        mean(&errors)
    );
}

#[track_caller]
fn compare<T: FftFloat>(queue: &Queue, shape: &[usize], axes: &[usize]) -> Result<()> {
    let (values, what) =
        (signal::<T>(shape.iter().product(), 1), format!("{shape:?} along {axes:?}"));
    let mut spectrum = Fft::along(axes).forward(Array::from_shape_slice(queue, shape, &values)?)?;
    assert_near(&spectrum.to_vec()?, &direct(widened(&values), shape, axes), &what);
    Fft::along(axes).inverse_into(spectrum.view(), &mut spectrum)?;
    assert_near(&spectrum.to_vec()?, &widened(&values), &format!("{what}, and back"));
    Ok(())
}

#[track_caller]
fn compare_batch<T: FftFloat>(queue: &Queue, batch: usize, shape: &[usize]) -> Result<()> {
    compare::<T>(queue, &[&[batch], shape].concat(), &Vec::from_iter(1..=shape.len()))
}

fn awkward_shapes_agree_with_the_definition(queue: &Queue) -> Result<()> {
    for len in [343, 686, 1750, 2520, 3360, 559] {
        compare_batch::<f64>(queue, 1, &[len])?;
    }
    let others: [(usize, &[usize]); _] = [
        (1, &[39, 11]),
        (29, &[56]),
        (12, &[314]),
        (1, &[2, 6, 2]),
        (1, &[8, 6, 7, 5]),
        (62, &[1]),
    ];
    others.into_iter().try_for_each(|(batch, shape)| compare_batch::<f64>(queue, batch, shape))
}

fn a_hundred_shapes_agree_with_the_definition(queue: &Queue) -> Result<()> {
    for seed in 0..100 {
        let (axes, draws) = (seed as usize % 5 + 1, drawn(6, seed, |bits| bits as usize));
        let shape = Vec::from_iter(
            draws[..axes].iter().map(|draw| 1 + draw % [700, 70, 17, 8, 6][axes - 1]),
        );
        let work = shape.iter().product::<usize>() * shape.iter().sum::<usize>();
        compare_batch::<f64>(queue, 1 + draws[5] % (1_000_000 / work).clamp(1, 100), &shape)?;
    }
    Ok(())
}

fn an_impulse_becomes_the_roots_and_comes_back(queue: &Queue) -> Result<()> {
    for len in [17, 510] {
        let impulse = Vec::from_iter((0..len).map(|at| f32::from(at == 1)));
        let spectrum = Fft::last_axis().real(Array::from_slice(queue, &impulse)?)?;
        assert_near(&spectrum.to_vec()?, &roots(len)[..=len / 2], "an impulse");
        let back = Fft::last_axis().real_inverse(&spectrum, len)?.to_vec()?;
        assert!(
            back.len() == len && back.iter().zip(impulse).all(|(a, b)| (a - b).abs() < 3e-7),
            "{back:?}"
        );
    }
    Ok(())
}

fn real_transforms_take_any_axes(queue: &Queue) -> Result<()> {
    for (shape, axes) in [([3, 6, 5], [2, 1]), ([4, 2, 9], [0, 2]), ([2, 3, 1], [1, 2])] {
        let values = Vec::from_iter(signal::<f32>(shape.iter().product(), 2).iter().map(|z| z.re));
        let as_complex =
            |values: &[f32]| Vec::from_iter(values.iter().map(|&re| Complex::from(re)));
        let (len, stride) = (shape[axes[1]], shape[axes[1] + 1..].iter().product::<usize>());
        let whole = direct(widened(&as_complex(&values)), &shape, &axes).into_iter().enumerate();
        let half = Vec::from_iter(whole.filter(|it| it.0 / stride % len <= len / 2).map(|it| it.1));
        let spectrum = Fft::along(axes).real(Array::from_shape_slice(queue, shape, &values)?)?;
        assert_near(&spectrum.to_vec()?, &half, "a real spectrum");
        let back = Fft::along(axes).real_inverse(&spectrum, len)?;
        assert_near(&as_complex(&back.to_vec()?), &widened(&as_complex(&values)), "a real signal");
    }
    // As in NumPy, what no real signal could have given is ignored.
    let odd = Array::from_slice(
        queue,
        &[Complex::new(4.0f32, 9.0), Complex::ZERO, Complex::new(4.0, -7.0)],
    )?;
    assert_eq!(Fft::last_axis().real_inverse(&odd, 4)?.to_vec()?, [2.0, 0.0, 2.0, 0.0]);
    Ok(())
}

fn views_expressions_and_norms_are_taken(queue: &Queue) -> Result<()> {
    let (values, two) = (signal::<f32>(24, 3), Complex::from(2.0f32));
    let expected = direct(widened(&values), &[4, 6], &[0]);
    let scaled = |by: f64| Vec::from_iter(expected.iter().map(|&z| z * by));
    let array = Array::from_shape_slice(queue, [4, 6], &values)?;
    let mut wide = Array::from_elem(queue, [6, 8], two)?;
    for (norm, divisor) in [(Norm::Backward, 1.0), (Norm::Ortho, 2.0), (Norm::Forward, 4.0)] {
        let fft = Fft::last_axis().norm(norm);
        fft.forward_into(array.t() * two, wide.slice_mut(s![.., ..;2]))?;
        assert_near(&wide.slice(s![.., ..;2]).t().to_vec()?, &scaled(2.0 / divisor), "a view");
        assert_near(
            &fft.inverse(wide.slice(s![.., ..;2]) / two)?.t().to_vec()?,
            &widened(&values),
            "back",
        );
    }
    assert_eq!(wide.slice(s![.., 1..;2]).to_vec()?, [two; 24]);

    // The target overlaps the source, and then lies at an odd float.
    let mut row = Array::from_slice(queue, &values)?;
    Fft::last_axis().forward_into(row.slice(s![..20]), row.slice_mut(s![4..]))?;
    let expected = direct(widened(&values[..20]), &[20], &[0]);
    assert_near(&row.slice(s![4..]).to_vec()?, &expected, "an overlap");
    let mut floats = Array::<f32>::zeros(queue, 41)?;
    Fft::last_axis()
        .forward_into(array.flatten().slice(s![..20]), floats.slice_mut(s![1..]).reinterpret())?;
    assert_near(
        &floats.slice(s![1..]).reinterpret::<Complex<f32>>().to_vec()?,
        &expected,
        "an odd address",
    );
    Ok(())
}

fn frequencies_are_numpys(queue: &Queue) -> Result<()> {
    assert_eq!(fftfreq(queue, 4, 0.5f32).to_vec()?, [0.0, 0.5, -1.0, -0.5]);
    assert_eq!(rfftfreq(queue, 5, 0.2f32).to_vec()?, [0.0, 1.0, 2.0]);
    let centred = fftshift(fftfreq(queue, 5, 0.2f32), 0);
    assert_eq!(centred.to_vec()?, [-2.0, -1.0, 0.0, 1.0, 2.0]);
    assert_eq!(ifftshift(centred, 0).to_vec()?, [0.0, 1.0, 2.0, -2.0, -1.0]);
    assert_eq!(fftshift(Expr::arange(queue, [2, 3]), [0, 1]).to_vec()?, [5, 3, 4, 2, 0, 1]);
    Ok(())
}

fn mistakes_are_refused_and_an_empty_batch_is_not(queue: &Queue) -> Result<()> {
    let mut array = Array::<Complex<f32>>::zeros(queue, [3, 4])?;
    let nothing = Array::<Complex<f32>>::zeros(queue, [0, 4])?;
    for (result, phrase) in [
        (Fft::along(2).forward(&array).map(drop), "has no axis 2"),
        (Fft::along([1, 1]).forward(&array).map(drop), "twice"),
        (Fft::all_axes().forward(&nothing).map(drop), "no points"),
        (Fft::last_axis().real_inverse(&array, 8).map(drop), "[3, 5], not [3, 4]"),
        (Fft::last_axis().real_inverse(&array, usize::MAX).map(drop), "not [3, 4]"),
        (Fft::last_axis().forward_into(array.t(), &mut array), "[4, 3], but the output [3, 4]"),
    ] {
        let error = result.expect_err(phrase);
        assert!(
            error.kind() == ErrorKind::InvalidArgument && error.to_string().contains(phrase),
            "{error}"
        );
    }
    assert_eq!(Fft::last_axis().forward(&nothing)?.shape(), [0, 4]);
    assert_eq!(Fft::last_axis().real_inverse(&nothing, 7)?.shape(), [0, 7]);
    Ok(())
}

fn kernels_in_registers_take_rows_and_columns(queue: &Queue) -> Result<()> {
    __with_tuned_transforms(|| compare::<f32>(queue, &[5, 30, 64], &[1, 2]))
}

/// One stage, three, an odd prime, a convolution, two passes and an expression.
fn kernels_in_registers_take_each_kind_of_length(queue: &Queue) -> Result<()> {
    __with_tuned_transforms(|| {
        compare_batch::<f32>(queue, 70, &[12])?;
        compare_batch::<f32>(queue, 2, &[11 * 8 * 7])?;
        compare::<f64>(queue, &[67, 3], &[0])?;
        compare::<f32>(queue, &[36 * 36, 2], &[0])?;
        an_impulse_becomes_the_roots_and_comes_back(queue)
    })
}

/// Some coefficients by their definition, and all by the way back.
fn long_transforms_take_several_passes(queue: &Queue) -> Result<()> {
    for (len, inner) in
        [(1 << 21, 1), (3 * 5 * 7 * 11 * 13 * 17, 2), (262_147, 1), (1009, 300), (37 * 59 * 128, 1)]
    {
        let values = signal::<f32>(len * inner, 4);
        let spectrum =
            Fft::along(0).forward(Array::from_shape_slice(queue, [len, inner], &values)?)?;
        let (found, values, roots) = (spectrum.to_vec()?, widened(&values), roots(len));
        let places = drawn(12, 5, |bits| bits as usize % (len * inner));
        let expected =
            places.iter().map(|&at| coefficient(&values[at % inner..], &roots, inner, at / inner));
        assert_near(
            &Vec::from_iter(places.iter().map(|&at| found[at])),
            &Vec::from_iter(expected),
            &format!("{len}"),
        );
        let back = widened(&Fft::along(0).inverse(&spectrum)?.to_vec()?);
        assert!(
            back.iter().zip(&values).all(|(&a, &b)| (a - b).norm_sqr() < 1e-11),
            "{len}, and back"
        );
    }
    Ok(())
}

cases![
    awkward_shapes_agree_with_the_definition,
    an_impulse_becomes_the_roots_and_comes_back,
    real_transforms_take_any_axes,
    views_expressions_and_norms_are_taken,
    frequencies_are_numpys,
    mistakes_are_refused_and_an_empty_batch_is_not,
    kernels_in_registers_take_rows_and_columns,
    kernels_in_registers_take_each_kind_of_length;
    native only:
    a_hundred_shapes_agree_with_the_definition,
    long_transforms_take_several_passes,
];
