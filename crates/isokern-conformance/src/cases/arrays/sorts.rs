//! Sorts by digits and by merging, against the standard library's stable sort.

use std::cmp::Ordering as Order;
use std::fmt::Debug;

use super::prelude::*;

#[track_caller]
fn compare<K, V>(
    queue: &Queue,
    (keys, value): (&[K], fn(usize) -> V),
    order: impl Function<(K, K), Output = bool>,
    host: impl Fn(&K, &K) -> Order,
) -> Result<()>
where
    K: Storable + PartialEq + Debug,
    V: Storable + PartialEq + Debug,
{
    let mut pairs = Vec::from_iter(keys.iter().copied().zip((0..).map(value)));
    let (mut keys, mut values) = Array::from_slice(queue, &pairs)?.unzip();
    sort_by_key(queue, &mut keys, &mut values, order)?;
    pairs.sort_by(|a, b| host(&a.0, &b.0));
    assert_same(&keys.to_vec()?, pairs.iter().map(|pair| pair.0));
    assert_same(&values.to_vec()?, pairs.iter().map(|pair| pair.1));
    Ok(())
}

fn evens_first() -> impl Function<(i32, i32), Output = bool> {
    function!(|a: i32, b: i32| -> bool { if a % 2 == b % 2 { a < b } else { a % 2 == 0 } })
}

fn digits_sort_at_every_boundary(queue: &Queue) -> Result<()> {
    for len in around(&[25, 256, 2048, 4096, 8192]) {
        compare(
            queue,
            (&drawn(len, 1, |bits| bits as i16 & !0x70), |at| at as u32),
            Ascending,
            Ord::cmp,
        )?;
    }
    Ok(())
}

fn digits_sort_on_a_device_without_progress(queue: &Queue) -> Result<()> {
    let queue =
        isokern_runtime::testing::restricted(queue.device(), &[Capability::Progress]).queue()?;
    compare(&queue, (&drawn(5000, 1, |bits| bits as i16), |at| at as u32), Ascending, Ord::cmp)
}

fn a_descending_sort_keeps_equal_keys_in_order(queue: &Queue) -> Result<()> {
    assert_eq!(argsort(queue, &queue.upload(&[2, 1, 2, 1])?, Descending)?.to_vec()?, [0, 2, 1, 3]);
    assert_eq!(
        argsort(queue, &queue.upload(&[2, 1, 2, 1])?, Reversed(Ascending))?.to_vec()?,
        [0, 2, 1, 3]
    );
    Ok(())
}

fn floats_take_the_order_of_total_cmp(queue: &Queue) -> Result<()> {
    let specials = [f32::NAN, 0.0, -f32::NAN, f32::INFINITY, -0.0, -1e-45, f32::NEG_INFINITY, 0.0];
    let mut values = [&specials[..], &drawn(500, 1, |bits| f32::from_bits(bits as u32))].concat();
    let (mut by_digits, mut by_merging) = (queue.upload(&values)?, queue.upload(&values)?);
    sort(queue, &mut by_digits, Ascending)?;
    sort(queue, &mut by_merging, Reversed(Descending))?;
    values.sort_by(f32::total_cmp);
    for sorted in [by_digits, by_merging] {
        assert_same(
            &queue.download(&sorted.reinterpret::<u32>()?)?,
            values.iter().map(|it| it.to_bits()),
        );
    }
    Ok(())
}

fn narrow_and_wide_keys_carry_any_values(queue: &Queue) -> Result<()> {
    compare(
        queue,
        (&drawn(1500, 1, |bits| bits % 2 == 0), |at| [at as u32; 5]),
        Descending,
        |a, b| b.cmp(a),
    )?;
    let wide = drawn(700, 1, |bits| bits as i64 >> (bits % 64));
    compare(queue, (&wide, |at| (at as i64, at as i16)), Ascending, Ord::cmp)
}

fn a_strided_view_sorts_where_it_is(queue: &Queue) -> Result<()> {
    let mut grid = Array::from_shape_slice(queue, [4, 2], &[9u8, 8, 7, 1, 5, 4, 3, 2])?;
    sort(queue, grid.slice_mut(s![.., 1]), Ascending)?;
    assert_eq!(grid.to_vec()?, [9, 1, 7, 2, 5, 4, 3, 8]);
    Ok(())
}

fn merging_sorts_at_every_boundary(queue: &Queue) -> Result<()> {
    // A tile has 7 * 256 keys, or 4096 on `cpu`.
    for len in around(&[7, 1792, 4096]).into_iter().chain([5 * 1792 + 1]) {
        let keys = drawn(len, 1, |bits| (bits % 101) as i32);
        compare(queue, (&keys, |at| at as f32), evens_first(), |a, b| (a % 2, a).cmp(&(b % 2, b)))?;
    }
    Ok(())
}

fn an_order_that_contradicts_itself_permutes(queue: &Queue) -> Result<()> {
    let (keys, mut values) = (drawn(9000, 1, |bits| bits as u32), Array::zeros(queue, 9000)?);
    for bias in [0, 1 << 31, u32::MAX] {
        let whim =
            function!([bias: u32] |a: u32, b: u32| -> bool { (a ^ b.rotate_left(9)) <= bias });
        let mut shuffled = Array::from_slice(queue, &keys)?;
        values.assign(values.positions())?;
        sort_by_key(queue, &mut shuffled, &mut values, whim)?;
        let mut origins = values.to_vec()?;
        assert_same(&shuffled.to_vec()?, origins.iter().map(|&at| keys[at]));
        origins.sort_unstable();
        assert_same(&origins, 0..9000);
    }
    Ok(())
}

fn a_million_keys_with_few_values_stay_stable(queue: &Queue) -> Result<()> {
    let keys = drawn(1_000_000, 1, |bits| (bits % 101) as i32);
    compare(queue, (&keys, |at| at as f32), Ascending, Ord::cmp)?;
    compare(queue, (&keys, |at| at as f32), evens_first(), |a, b| (a % 2, a).cmp(&(b % 2, b)))
}

fn a_million_pairs_of_keys_carry_pairs_of_values(queue: &Queue) -> Result<()> {
    let keys = drawn(1_000_000, 1, |bits| ((bits % 101) as i32, f32::from((bits >> 32) as i8)));
    let host = |a: &(i32, f32), b: &(i32, f32)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1));
    compare(queue, (&keys, |at| (at as i64, at as i16)), Ascending, host)
}

/// A GPU gives these its largest tiles.
fn millions_of_keys_sort_alone_and_with_values(queue: &Queue) -> Result<()> {
    let mut keys = drawn((1 << 21) + 77, 1, |bits| bits as u32 & !0xff0);
    compare(queue, (&keys, |at| at as f32), Ascending, Ord::cmp)?;
    let mut buffer = queue.upload(&keys)?;
    sort(queue, &mut buffer, Ascending)?;
    keys.sort_unstable();
    assert_same(&queue.download(&buffer)?, keys);
    Ok(())
}

/// On `cpu`, these split once, again and not at all, and leave ties of each length.
fn keys_of_any_distribution_sort(queue: &Queue) -> Result<()> {
    let shapes: [fn(u64) -> i64; _] = [
        |bits| bits as i64,
        |bits| bits as i64 >> (bits % 64),
        |bits| (bits as i64 & !0 << 52) | bits as i64 & 0xff,
        |bits| if bits % 5000 == 0 { bits as i64 } else { 77 },
        |bits| {
            [i64::MIN, 0, 1 << 20, 1 << 40, i64::MAX - 999][bits as usize % 5] + (bits % 999) as i64
        },
        |_| -1,
    ];
    for (shape, len) in shapes.into_iter().flat_map(|shape| [(shape, 20_000), (shape, 150_000)]) {
        compare(queue, (&drawn(len, 1, shape), |at| at as u32), Ascending, Ord::cmp)?;
    }
    let mut floats = uneven_floats(500_000);
    let mut buffer = queue.upload(&floats)?;
    floats.sort_by(f32::total_cmp);
    for _ in ["at random", "in order already"] {
        sort(queue, &mut buffer, Ascending)?;
        assert_same_floats(&queue.download(&buffer)?, floats.iter().copied());
    }
    Ok(())
}

cases![
    digits_sort_at_every_boundary,
    digits_sort_on_a_device_without_progress,
    a_descending_sort_keeps_equal_keys_in_order,
    floats_take_the_order_of_total_cmp,
    narrow_and_wide_keys_carry_any_values,
    a_strided_view_sorts_where_it_is,
    merging_sorts_at_every_boundary,
    an_order_that_contradicts_itself_permutes;
    native only:
    a_million_keys_with_few_values_stay_stable,
    a_million_pairs_of_keys_carry_pairs_of_values,
    millions_of_keys_sort_alone_and_with_values,
    keys_of_any_distribution_sort,
];
