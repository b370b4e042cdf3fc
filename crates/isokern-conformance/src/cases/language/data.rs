//! Arrays, slices, structs, options, constants and references.

use super::mix;
use super::prelude::*;

#[derive(Clone, Copy, Default, Value)]
struct Body {
    alive: bool,
    position: [i16; 3],
    mass: f64,
    target: Option<u8>,
}

#[derive(Clone, Copy, Value)]
struct Meters(u32, u8);

#[derive(Value)]
struct Cursor<'a> {
    items: &'a mut [u32],
    next: usize,
}

#[func]
impl Cursor<'_> {
    fn push(&mut self, value: u32) {
        self.items[self.next] = value;
        self.next += 1;
    }
}

const SQUARES: [u16; 300] = {
    let (mut table, mut index) = ([0; 300], 0);
    while index < 300 {
        table[index] = (index * index % 60_000) as u16;
        index += 1;
    }
    table
};
const PRIMES: &[u8] = &[2, 3, 5, 7, 11];
const HEAVY: Body = Body { alive: true, position: [1, -2, 3], mass: 9.5, target: Some(4) };
static BODIES: [Body; 2] = [HEAVY, Body { alive: false, target: None, ..HEAVY }];

#[func]
fn total(values: &[u32]) -> i64 {
    let mut digest = 0;
    for &value in values {
        mix(&mut digest, value as i64);
    }
    digest
}

#[func]
fn larger<'a>(a: &'a mut u32, b: &'a mut u32) -> &'a mut u32 {
    if *a > *b { a } else { b }
}

#[func]
fn shifted(mut values: [u32; 100], by: u32) -> (u32, [u32; 100]) {
    values[by as usize] += by;
    if by > 50 {
        return (0, [7; 100]);
    }
    (by, values)
}

#[func]
fn promoted() -> &'static [u32] {
    &[4, 5, 6]
}

agreeing! {
    fn arrays_take_run_time_indices(x) {
        let (mut grid, i) = ([[1u32; 4]; 3], x as usize);
        grid[i % 3][i % 4] = x;
        let copy = grid;
        grid[(i + 1) % 3] = copy[i % 3];
        grid[0][i / 20] += 5;
        total(&grid[0]) ^ total(&grid[1]) ^ total(&copy[2]) ^ [10, 20][i & 1]
    }

    fn large_arrays_are_values_too(x) {
        let original: [u32; 100] = std::array::from_fn(|index| index as u32 * x);
        let (by, changed) = shifted(original, x);
        let chosen = if x & 1 == 0 { original } else { changed };
        total(&original) ^ total(&changed[10..]) ^ total(&chosen) ^ by as i64
    }

    fn constants_and_statics_are_tables(x) {
        const LOCAL: [i64; 2] = [-4, 9];
        let (i, body) = (x as usize, &BODIES[x as usize & 1]);
        let mut copy = LOCAL;
        copy[i & 1] = 0;
        SQUARES[i * 4] as i64 * PRIMES[i % PRIMES.len()] as i64
            + LOCAL[i & 1]
            + copy[0]
            + body.position[i % 3] as i64
            + body.target.map_or(100, |byte| i64::from(byte) * 2)
            + (body.alive as i64) * HEAVY.mass as i64
            + promoted()[i % 3] as i64
            + const { size_of::<u64>() as i64 }
    }

    fn structs_are_built_updated_and_copied(x) {
        let mut body = Body { mass: x as f64, ..Default::default() };
        let before = body;
        body.position[x as usize % 3] = -7;
        body.alive = x > 30;
        if body.alive {
            body.target = Some(x as u8);
        }
        let mut bodies = [before, body, HEAVY];
        bodies[x as usize % 3].mass += 0.5;
        let Meters(whole, part) = Meters(x, 3);
        let picked = bodies[x as usize / 24];
        (picked.mass * 2.0) as i64 * 1000
            + picked.position[1] as i64
            + picked.target.unwrap_or_default() as i64
            + (whole * part as u32) as i64
    }

    fn slices_are_cut_and_written(x) {
        let (mut values, i) = ([1, 2, 3, 4, 5, 6, 7, 8], x as usize % 4);
        values[i..i + 2].fill(x);
        values[..=i].reverse();
        values.swap(i, 7);
        let (left, right) = values.split_at_mut(4);
        left[i] += right[3 - i];
        right[..i].copy_from_slice(&left[4 - i..]);
        let mut rest: &[u32] = &values;
        while rest.len() > i + 1 {
            rest = &rest[1..];
        }
        total(&values[..])
            ^ total(rest)
            ^ values.get(x as usize).copied().unwrap_or(99) as i64
            ^ *values[i..].first().unwrap() as i64
            ^ values[..i].last().is_none() as i64
            ^ values.contains(&5) as i64
    }

    fn slices_compare_by_their_elements(x) {
        let (values, long) = ([1, 2, x % 4, 2], [x % 2; 80]);
        let mut part = if x & 1 == 0 { &values } else { &values[2..] };
        if x > 40 {
            part = &part[1..];
        }
        (part == [1, 2]) as i64
            + (part == &values[..2]) as i64 * 2
            + (part != values) as i64 * 4
            + (long == [1; 80]) as i64 * 8
            + (Some(long) == Some([0; 80])) as i64 * 16
            + *part.last().expect("it is never empty") as i64 * 32
    }

    fn references_reach_their_variables(x) {
        let (mut a, mut b, mut items) = (x, 35, [0; 3]);
        *larger(&mut a, &mut b) += 100;
        std::mem::swap(&mut a, &mut b);
        let mut cursor = Cursor { items: &mut items, next: 0 };
        cursor.push(a);
        cursor.push(std::mem::replace(&mut b, 1));
        let nested = &mut &mut b;
        **nested += 2;
        cursor.push(b);
        total(&items)
    }

    fn options_have_their_methods(x) {
        let mut best = None;
        for candidate in [x % 7, x % 5, x % 3] {
            if best.is_none_or(|best| candidate > best) {
                best = Some(candidate);
            }
        }
        let odd = (x & 1 == 1).then(|| x * 3).filter(|&n| n < 150);
        let both = best.zip(odd).map(|(a, b)| a + b).or(best.take());
        if let Some(n) = best.replace(5) {
            return n as i64;
        }
        both.and_then(|n| (n > 3).then_some(n)).unwrap_or_else(|| x + 1000) as i64
            + (odd == Some(9)) as i64
            + (best != both) as i64
    }

    fn views_index_from_the_outermost_axis(x) {
        let (mut storage, i) = ([0; 26], x as usize);
        let mut view = ViewMut::new(&mut storage[1..], [2, 3, 4]);
        view[[i % 2, i % 3, i % 4]] = x;
        view[[1, 0, 2]] += view[[i % 2, i % 3, i % 4]] + view.shape()[1] as u32;
        let corner = view.as_view()[[1, 2, 3]];
        total(&storage) + corner as i64 + View::new(&storage, [13, 2])[[7, 1]] as i64
    }
}

fn a_large_array_takes_its_memory_once(queue: &Queue) -> Result<()> {
    #[kernel]
    fn count(out: &mut [u32]) {
        let mut table = [1u32; 1000];
        table[out[0] as usize] += 6;
        out[0] = table[3];
    }
    let mut out = queue.upload(&[3])?;
    count::launch(queue, Grid::items(1), &mut out)?;
    assert_eq!(queue.download(&out)?, [7]);

    let (module, mut bytes) = (count::__describe().build().expect("it was launched"), 0);
    module.functions[0].body.walk(&mut |inst| {
        if let isokern_ir::Op::Private(layout) = inst.op {
            bytes += layout.size;
        }
    });
    assert_eq!(bytes, 4000);
    Ok(())
}

cases![
    a_large_array_takes_its_memory_once,
    arrays_take_run_time_indices,
    large_arrays_are_values_too,
    constants_and_statics_are_tables,
    structs_are_built_updated_and_copied,
    slices_are_cut_and_written,
    slices_compare_by_their_elements,
    references_reach_their_variables,
    options_have_their_methods,
    views_index_from_the_outermost_axis,
];
