//! Images, against a model that shares no code with them.
//!
//! Some drivers take a second to compile a kernel, so each of these does many things at once.

use isokern::image::{Address, Bgra8, Filter, Image, Sampler, Snorm, Srgba8, Texel, Unorm};

use super::prelude::*;

const FILTERS: [Filter; 2] = [Filter::Nearest, Filter::Linear];
const ADDRESSES: [Address; 4] = [Address::Clamp, Address::Wrap, Address::Reflect, Address::Border];
const BORDER: [f32; 4] = [7.5, -3.0, 0.25, 99.0];

#[derive(Clone, Copy, Debug)]
struct Model {
    filter: Filter,
    addresses: [Address; 3],
    normalized: bool,
}

impl Model {
    /// Every filter and kind of coordinate, with every addressing on every axis.
    fn all() -> impl Iterator<Item = Self> {
        (0..32).map(|n: usize| Self {
            filter: FILTERS[n & 1],
            normalized: n & 2 != 0,
            addresses: [0, 1, 2].map(|axis| ADDRESSES[(n / 4 + axis * (n / 16)) % 4]),
        })
    }

    fn sampler(self) -> Sampler {
        let [x, y, z] = self.addresses;
        let sampler = Sampler::new(self.filter, x).border(BORDER);
        let sampler = if (x, x) == (y, z) { sampler } else { sampler.address_each(x, y, z) };
        if self.normalized { sampler.normalized() } else { sampler }
    }

    /// The Vulkan specification's "wrapping operation". `None` is the border.
    fn wrap(address: Address, i: i64, size: i64) -> Option<i64> {
        let mirror = |n: i64| if n >= 0 { n } else { -(1 + n) };
        match address {
            Address::Wrap => Some(i.rem_euclid(size)),
            Address::Reflect => Some((size - 1) - mirror(i.rem_euclid(2 * size) - size)),
            Address::Clamp => Some(i.clamp(0, size - 1)),
            _ => (0..size).contains(&i).then_some(i),
        }
    }

    /// The places and weights of the texels that count. `sizes` and `point` begin with `x`.
    fn taps(self, sizes: &[usize], point: &[f32]) -> Vec<(Option<usize>, f32)> {
        let (mut taps, mut stride) = (vec![(Some(0), 1.0f32)], 1);
        for ((&size, &s), address) in sizes.iter().zip(point).zip(self.addresses) {
            let u = s * if self.normalized { size as f32 } else { 1.0 };
            let u = if u.is_nan() { 0.0 } else { u.clamp(-1073741824.0, 1073741824.0) };
            let (i0, alpha) = ((u - 0.5).floor() as i64, (u - 0.5) - (u - 0.5).floor());
            let along = match self.filter {
                Filter::Nearest => vec![(u.floor() as i64, 1.0)],
                _ => vec![(i0, 1.0 - alpha), (i0 + 1, alpha)],
            };
            let inner = std::mem::take(&mut taps);
            for (i, weight) in along {
                let offset = Self::wrap(address, i, size as i64).map(|i| i as usize * stride);
                let join = |at: Option<usize>| Some(at? + offset?);
                taps.extend(inner.iter().map(|&(at, so_far)| (join(at), so_far * weight)));
            }
            stride *= size;
        }
        taps.retain(|tap| tap.1 != 0.0);
        taps
    }

    fn sample(self, texels: &[[f32; 4]], sizes: &[usize], point: &[f32]) -> [f32; 4] {
        let taps = self.taps(sizes, point);
        [0, 1, 2, 3].map(|channel| {
            let terms = taps.iter().map(|&(at, w)| at.map_or(BORDER, |at| texels[at])[channel] * w);
            terms.reduce(|sum, term| sum + term).expect("the weights add up to 1")
        })
    }
}

fn scramble(n: usize) -> u32 {
    ((n as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23).wrapping_mul(0x2545_f491)
        >> 24) as u32
}

/// Edges, centres and what lies between, in and around a small image, and then the worst.
fn points() -> Vec<[f32; 3]> {
    let mut all: Vec<f32> = (-24..48).map(|quarters| quarters as f32 / 4.0).collect();
    all.extend((0..40).map(|n| scramble(n) as i32 as f32 / 1e9));
    all.extend([-0.0, -1e-30, 0.5f32.next_down(), 1f32.next_down(), 16777216.0, -8388607.5]);
    all.extend([3e9, -3e9, 1e20, f32::MAX, f32::MIN, f32::INFINITY, f32::NEG_INFINITY, f32::NAN]);
    let any = |n: usize| all[scramble(n) as usize % all.len()];
    let with =
        |(n, &c): (usize, &f32)| [[c, any(n), any(n + 500)], [0.7, c, 0.6], [any(n + 900), 0.4, c]];
    all.iter().enumerate().flat_map(with).collect()
}

fn sampling_follows_the_formulas_at_any_point(queue: &Queue) -> Result<()> {
    #[kernel]
    fn sample_each(
        out: &mut [[[f32; 4]; 3]],
        (line, picture): (usize, usize),
        volume: View<[f32; 4], 3>,
        texels: &[[f32; 4]],
        points: &[[f32; 3]],
        sampler: Sampler,
    ) {
        let [x, y, z] = points[global_id().x];
        out[global_id().x] = [
            View::new(texels, [line]).sample(sampler, Vector::new([x])).to_array(),
            View::new(texels, [picture, line]).sample(sampler, vec2(x, y)).to_array(),
            volume.sample(sampler, vec3(x, y, z)).to_array(),
        ];
    }
    let points = points();
    let (uploaded, mut out) = (queue.upload(&points)?, queue.zeros(points.len())?);
    for sizes @ [width, height, depth] in [[5, 3, 2], [1, 4, 1]] {
        let texel = |n| [0, 1, 2, 3].map(|c| scramble(4 * n + c) as i32 as f32 / 3e7);
        let mut texels: Vec<_> = (0..width * height * depth).map(texel).collect();
        (texels[1][0], texels[2][1]) = (f32::INFINITY, -0.0);
        let image = queue.upload_image([depth, height, width], &texels)?;
        for model in Model::all() {
            let (grid, flat, sampler) =
                (Grid::items(points.len()), (width, height), model.sampler());
            sample_each::launch(
                queue,
                grid,
                &mut out,
                flat,
                image.view(),
                &image,
                &uploaded,
                sampler,
            )?;
            for (point, found) in points.iter().zip(queue.download(&out)?) {
                let expected = [1, 2, 3].map(|axes| model.sample(&texels, &sizes[..axes], point));
                let bits = |all: [[f32; 4]; 3]| all.map(|one| one.map(f32::to_bits));
                assert!(
                    bits(found) == bits(expected),
                    "{model:?} at {point:?} of {sizes:?} gives {found:?}, not {expected:?}"
                );
            }
        }
    }
    Ok(())
}

/// Declares a case that reads an image of each format into `$number`s, and writes each from them.
/// A channel's model is its width in bytes and its two conversions.
macro_rules! formats {
    ($case:ident, $number:ty, $values:expr, $($name:ident: $format:ty = $channels:expr,)*) => {
        fn $case(queue: &Queue) -> Result<()> {
            #[kernel]
            #[allow(clippy::too_many_arguments)]
            fn convert(
                mut seen: ViewMut<[$number; 4], 2>,
                values: &[[$number; 4]],
                $(mut $name: ViewMut<$format, 1>,)*
            ) {
                let (i, mut row) = (global_id().x, 0usize);
                $(
                    row += 1;
                    seen[[row - 1, i]] = $name.read([i]).to_array();
                    $name.write([i], Vector::new(values[i]));
                )*
            }
            let all: Vec<$number> = $values;
            let count = all.len();
            let values: Vec<_> =
                (0..count).map(|i| [0, 1, 2, 3].map(|c| all[(i + 37 * c) % count])).collect();
            let models: &[Vec<(usize, Channel<$number>)>] = &[$($channels),*];
            let mut seen = queue.zeros(models.len() * count)?;
            $(let mut $name: Image<$format, 1> =
                queue.upload_image_bytes([count], &stored(count, size_of::<$format>()))?;)*
            let (view, given) = (seen.view_mut([models.len(), count])?, queue.upload(&values)?);
            convert::launch(queue, Grid::items(count), view, &given, $($name.view_mut()),*)?;
            let written = [$((stringify!($format), queue.download(&$name.reinterpret::<u8>()?)?)),*];
            let seen = queue.download(&seen)?;
            for ((model, (format, written)), seen) in models.iter().zip(written).zip(seen.chunks(count)) {
                check_format(format, model, &values, seen, &written);
            }
            Ok(())
        }
    };
}

#[derive(Clone, Copy)]
struct Channel<N> {
    bytes: usize,
    decode: fn(u32) -> N,
    encode: fn(N) -> u32,
}

fn first<N: Copy>(count: usize, channel: Channel<N>) -> Vec<(usize, Channel<N>)> {
    (0..count).map(|index| (index, channel)).collect()
}

/// Every byte in every place, and the ends of the wider channels' ranges.
fn stored(count: usize, size: usize) -> Vec<u8> {
    let edges = [[0, 0x80], [1, 0x80], [0xff, 0x7f], [0xff, 0xff], [0, 0]];
    let byte = |texel: usize, at: usize| match texel.checked_sub(256) {
        None => (texel + 59 * at) as u8,
        Some(n @ 0..5) => edges[n][at % 2],
        Some(n) => scramble(n * size + at) as u8,
    };
    (0..count * size).map(|at| byte(at / size, at % size)).collect()
}

/// `model` has each stored channel in order, and which of red, green, blue and alpha it is.
fn check_format<N: Number>(
    format: &str,
    model: &[(usize, Channel<N>)],
    values: &[[N; 4]],
    seen: &[[N; 4]],
    written: &[u8],
) {
    let (count, width) = (values.len(), model[0].1.bytes);
    let words = |bytes: &[u8]| -> Vec<u32> {
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |high, &low| high << 8 | low as u32);
        bytes.chunks(width).map(word).collect()
    };
    let (before, after) = (words(&stored(count, written.len() / count)), words(written));
    for i in 0..count {
        let mut expected = [N::ZERO, N::ZERO, N::ZERO, N::ONE];
        for (place, &(index, channel)) in model.iter().enumerate() {
            let (at, value) = (i * model.len() + place, values[i][index]);
            expected[index] = (channel.decode)(before[at]);
            let (found, wanted) = (after[at], (channel.encode)(value) & (!0 >> (32 - 8 * width)));
            let is_nan = |bits| (channel.decode)(bits).cast::<f64>().is_nan();
            let is_right = found == wanted || is_nan(found) && is_nan(wanted);
            assert!(is_right, "{format} stores {value} as {found:#x}, not {wanted:#x}");
        }
        // The text tells the zeros apart, and not the NaNs.
        assert_eq!(format!("{:?}", seen[i]), format!("{expected:?}"), "texel {i} of {format}");
    }
}

fn quantise(value: f32, least: f32, most: f32) -> u32 {
    if value.is_nan() {
        0
    } else {
        (value.clamp(least, 1.0) * most).round_ties_even() as i32 as u32
    }
}

fn srgb_to_light(code: u32) -> f32 {
    let c = f64::from(code) / 255.0;
    (if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) }) as f32
}

fn light_to_srgb(light: f32) -> u32 {
    let l = f64::from(light);
    let c = if l <= 0.0031308 { l * 12.92 } else { 1.055 * l.powf(1.0 / 2.4) - 0.055 };
    (c * 255.0).round().clamp(0.0, 255.0) as u32
}

const fn channel<N>(bytes: usize, decode: fn(u32) -> N, encode: fn(N) -> u32) -> Channel<N> {
    Channel { bytes, decode, encode }
}

const UNORM8: Channel<f32> = channel(1, |c| c as f32 / 255.0, |v| quantise(v, 0.0, 255.0));
const UNORM16: Channel<f32> = channel(2, |c| c as f32 / 65535.0, |v| quantise(v, 0.0, 65535.0));
const SNORM8: Channel<f32> =
    channel(1, |c| (c as i8 as f32 / 127.0).max(-1.0), |v| quantise(v, -1.0, 127.0));
const SNORM16: Channel<f32> =
    channel(2, |c| (c as i16 as f32 / 32767.0).max(-1.0), |v| quantise(v, -1.0, 32767.0));
const HALF: Channel<f32> =
    channel(2, |c| f16::from_bits(c as u16).to_f32(), |v| f16::from_f32(v).to_bits().into());
const SRGB: Channel<f32> = channel(1, srgb_to_light, light_to_srgb);

fn float_values() -> Vec<f32> {
    let mut all =
        vec![f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0, 1e30, -1e30, 65520.0, 1e-7];
    all.extend((-520..=520).map(|n| n as f32 / 510.0));
    all.extend((0..256).map(srgb_to_light));
    // The neighbours on either side of each step from one sRGB code to the next.
    for code in 1..256 {
        let (mut below, mut above) = (0, 1f32.to_bits());
        while above - below > 1 {
            let middle = below.midpoint(above);
            let reaches = light_to_srgb(f32::from_bits(middle)) >= code;
            *(if reaches { &mut above } else { &mut below }) = middle;
        }
        all.extend([below, above].map(f32::from_bits));
    }
    all
}

fn integer_values() -> impl Iterator<Item = u32> {
    let edges =
        (0..32).flat_map(|bit| [-1, 0, 1].map(|step| (1u32 << bit).wrapping_add_signed(step)));
    edges.flat_map(|edge| [edge, edge.wrapping_neg()]).chain((0..100).map(scramble))
}

formats! {
    normalised_and_float_formats_convert, f32, float_values(),
    r8: Unorm<u8> = first(1, UNORM8),
    rgba8: [Unorm<u8>; 4] = first(4, UNORM8),
    rg16: [Unorm<u16>; 2] = first(2, UNORM16),
    signed8: [Snorm<i8>; 2] = first(2, SNORM8),
    signed16: [Snorm<i16>; 1] = first(1, SNORM16),
    halves: [f16; 4] = first(4, HALF),
    floats: [f32; 3] = first(3, channel(4, f32::from_bits, f32::to_bits)),
    bgra: Bgra8 = [2, 1, 0, 3].map(|index| (index, UNORM8)).into(),
    srgb: Srgba8 = vec![(0, SRGB), (1, SRGB), (2, SRGB), (3, UNORM8)],
}

formats! {
    unsigned_formats_saturate, u32, integer_values().collect(),
    bytes: [u8; 4] = first(4, channel(1, |c| c, |v| u8::try_from(v).map_or(!0, u32::from))),
    shorts: u16 = first(1, channel(2, |c| c, |v| u16::try_from(v).map_or(!0, u32::from))),
    words: [u32; 2] = first(2, channel(4, |c| c, |v| v)),
}

formats! {
    signed_formats_saturate, i32, integer_values().map(u32::cast_signed).collect(),
    bytes: i8 = first(1, channel(1, |c| (c as i8).into(), |v| v as f64 as i8 as u32)),
    shorts: [i16; 2] = first(2, channel(2, |c| (c as i16).into(), |v| v as f64 as i16 as u32)),
    words: [i32; 4] = first(4, channel(4, u32::cast_signed, i32::cast_unsigned)),
}

fn integers_are_sampled_and_a_bad_index_or_shape_faults(queue: &Queue) -> Result<()> {
    const FRAMED: Sampler = Sampler::new(Filter::Linear, Address::Border).border([-7.0; 4]);
    const LINE: u32 = line!();
    #[kernel]
    fn shift(mut target: ViewMut<i8, 2>, source: View<[i16; 2], 2>) {
        let id = global_id();
        let texel = source.sample_nearest(FRAMED, vec2(id.x as f32 - 0.25, id.y as f32));
        target.write([id.y, id.x], Vector::splat(texel.y()));
    }
    let source = queue.upload_image([2, 2], &[[0, 1], [0, 300], [0, -2], [0, -300]])?;
    let mut target = queue.zeros_image([2, 4])?;
    shift::launch(queue, target.grid(), target.view_mut(), source.view())?;
    assert_eq!(queue.download(&target)?, [-7, 1, 127, -7, -7, -2, -128, -7]);

    shift::launch(queue, Grid::items([5, 1]), target.view_mut(), source.view())?;
    let fault = fault_of(queue.wait());
    assert_eq!((fault.kind(), fault.item()), (FaultKind::OutOfBounds, [4, 0, 0]));
    assert_eq!((fault.file(), fault.line()), (file!(), LINE + 5));

    let (mut target, texels) = (queue.zeros_image([2, 4])?, source.into_buffer());
    shift::launch(queue, target.grid(), target.view_mut(), texels.view([0, 2])?)?;
    let fault = fault_of(queue.wait());
    assert_eq!((fault.file(), fault.line()), (file!(), LINE + 4));
    assert!(fault.message().starts_with("cannot sample [0, 2]"), "{fault}");
    Ok(())
}

fn a_wrong_size_is_refused(queue: &Queue) -> Result<()> {
    fn refusal<T: Texel, const D: usize>(made: Result<Image<T, D>>) -> (ErrorKind, String) {
        let error = made.expect_err("it should be refused");
        (error.kind(), error.to_string())
    }
    let (invalid, most) = (ErrorKind::InvalidArgument, 1 << 24);
    for ((kind, message), expected, phrase) in [
        (refusal(queue.upload_image([2, 3], &[0u8; 7])), invalid, "[2, 3] has 6 texels, but 7"),
        (refusal::<f32, 1>(queue.upload_image_bytes([2], &[0; 2])), invalid, "8 bytes, but 2"),
        (refusal(Image::from_buffer([5], queue.zeros::<u8>(4)?)), invalid, "5 texels, but 4"),
        (refusal::<u8, 2>(queue.zeros_image([3, 0])), invalid, "1 to 16777216 texels"),
        (refusal::<u8, 1>(queue.zeros_image([most + 1])), invalid, "1 to 16777216 texels"),
        (refusal::<u8, 3>(queue.zeros_image([most; 3])), ErrorKind::OutOfMemory, "overflows"),
    ] {
        assert!(kind == expected && message.contains(phrase), "{kind:?}: {message}");
    }
    Ok(())
}

cases![
    sampling_follows_the_formulas_at_any_point,
    normalised_and_float_formats_convert,
    unsigned_formats_saturate,
    signed_formats_saturate,
    integers_are_sampled_and_a_bad_index_or_shape_faults,
    a_wrong_size_is_refused,
];
