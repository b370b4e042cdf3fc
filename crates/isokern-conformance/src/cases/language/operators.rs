//! Literals, casts, the order of evaluation, and overloads.

use std::cmp::Ordering;
use std::ops::{AddAssign, Index, IndexMut, Mul, Neg};

use super::mix;
use super::prelude::*;

#[derive(Clone, Copy, Value)]
struct Pair {
    a: i64,
    b: i64,
}

#[func]
impl AddAssign for Pair {
    fn add_assign(&mut self, other: Pair) {
        self.a += other.a;
        self.b += other.b;
    }
}

#[func]
impl Mul<Pair> for i64 {
    type Output = Pair;

    fn mul(self, pair: Pair) -> Self::Output {
        Self::Output { a: self * pair.a, b: self * pair.b }
    }
}

#[func]
impl Neg for &Pair {
    type Output = Pair;

    fn neg(self) -> Pair {
        Pair { a: self.b, b: self.a }
    }
}

#[func]
impl Index<bool> for Pair {
    type Output = i64;

    fn index(&self, second: bool) -> &i64 {
        if second { &self.b } else { &self.a }
    }
}

#[func]
impl IndexMut<bool> for Pair {
    fn index_mut(&mut self, second: bool) -> &mut Self::Output {
        self.a += 1000;
        if second { &mut self.b } else { &mut self.a }
    }
}

#[func]
impl PartialEq for Pair {
    fn eq(&self, other: &Pair) -> bool {
        self.a == other.a
    }
}

#[func]
impl PartialOrd for Pair {
    fn partial_cmp(&self, other: &Pair) -> Option<Ordering> {
        (self.b != 5).then(|| self.a.cmp(&other.a))
    }
}

#[func]
impl From<u32> for Pair {
    fn from(n: u32) -> Pair {
        Pair { a: (n / 8).into(), b: i64::from(n % 8) }
    }
}

#[func]
fn next(counter: &mut usize) -> usize {
    *counter += 1;
    *counter - 1
}

#[func]
#[derive(Clone, Copy, PartialEq, Value)]
struct Point {
    x: f32,
    y: f32,
}

#[func]
#[derive(Clone, Copy, PartialEq, Value)]
struct Labelled<T>(Point, T);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Value)]
enum Level {
    High = 9,
    Low = -1,
    Middle = 4,
}

agreeing! {
    #[expect(clippy::unnecessary_cast, clippy::excessive_precision, reason = "they are tested")]
    fn literals_have_the_types_that_rustc_infers(x) {
        let (byte, wide) = (200, 1 << 40);
        let mut log = wide;
        mix(&mut log, (byte + x as u8 % 50) as i64);
        mix(&mut log, 3_000_000_000 as u64 as i64);
        mix(&mut log, !0 as u16 as i64);
        mix(&mut log, -128 as i8 as i64);
        mix(&mut log, (1 << 31) as i64);
        mix(&mut log, 16_777_217 as f32 as i64);
        mix(&mut log, 16_777_217.0 as i64);
        mix(&mut log, (1.000_000_059_604_644_775_4 as f32 * 1e9) as i64);
        mix(&mut log, b'a' as i64 + 2f32 as i64 + i64::MIN / 4);
        log
    }

    fn casts_wrap_saturate_and_round(x) {
        let (float, int) = ((x as f32 - 35.0) * 1.3e8, (x as i64 - 35) * 0x0123_4567_89ab_cdef);
        let mut log = 0;
        for value in [float as i8 as i32, float as u8 as i32, float as i32, float as u32 as i32] {
            mix(&mut log, value as i64);
        }
        for value in [int as i8 as i64, int as u16 as i64, int as i32 as u64 as i64] {
            mix(&mut log, value);
        }
        mix(&mut log, (int as u64 as f32 / 4.0) as i64);
        mix(&mut log, (int as f64 as f32 as f64) as i64);
        mix(&mut log, (f32::NAN * float) as i64 + (f32::from(x > 3) * 2.0) as i64);
        log
    }

    fn shifts_take_any_type_of_count(x) {
        let (count, mut value) = (x as u8 % 8, x as i64 - 35);
        value <<= count;
        value ^ (value >> count as usize) << 8 ^ ((x as u8) << count as u64) as i64 ^ (&value + 1)
    }

    fn operands_are_evaluated_in_the_order_of_rust(x) {
        let (mut counter, mut numbers) = (x as usize % 2, [0; 16]);
        let mut pairs = [Pair { a: 0, b: 0 }; 16];
        numbers[next(&mut counter)] = next(&mut counter) + 10;
        numbers[next(&mut counter)] += next(&mut counter) + 20;
        pairs[next(&mut counter)] += Pair { b: next(&mut counter) as i64, a: counter as i64 };
        let sum = counter + next(&mut counter) * 100 + counter;
        let mut log = sum as i64;
        for (number, pair) in numbers.iter().zip(pairs) {
            mix(&mut log, *number as i64 + pair.a * 50 + pair.b * 7);
        }
        log
    }

    fn structs_overload_operators(x) {
        let mut pair = Pair::from(x);
        pair += 3 * -&pair;
        pair[x > 30] += 7;
        let other: Pair = (x + 4).into();
        let same: Pair = x.into();
        let mut log = pair[x & 1 == 0] + pair.a;
        let (left, right) = (&same, &other);
        for holds in [same == other, same != other, same < other, left <= right, other > same] {
            mix(&mut log, holds as i64);
        }
        log
    }

    fn tuples_and_arrays_compare_in_order(x) {
        let (a, b) = ((x % 3, x & 1 == 0, x as f32 / 9.0), (1, true, 3.0));
        let mut log = a.partial_cmp(&b).map_or(9, |order| order.reverse() as i64);
        for holds in [a < b, a <= b, a > b, a >= b, [x % 4, x % 3] == [1, 1], (x, 1) != (5, 1)] {
            mix(&mut log, holds as i64);
        }
        let (least, _) = (x % 5, x).min((2, 30));
        log ^ (least + x.clamp(10, 20) + std::cmp::max(x, 33)) as i64
    }

    fn derived_comparisons_agree(x) {
        let point = |n: u32| Point { x: [0.0, -0.0, 1.0, f32::NAN][n as usize % 4], y: 2.0 };
        let level = |n: u32| [Level::High, Level::Low, Level::Middle][n as usize % 3];
        let (a, b) = (Labelled(point(x), level(x)), Labelled(point(x / 4), level(x / 12)));
        let answers = [a == b, a.0 != b.0, a.1 < b.1, a.1 >= b.1, a.1.max(b.1) == Level::Middle];
        answers.iter().fold(0, |bits, &answer| bits * 2 + answer as i64)
    }
}

fn a_shared_element_is_updated_from_another(queue: &Queue) -> Result<()> {
    #[kernel]
    fn fold_in_half(sums: &mut [i64]) {
        let (mut pairs, lane) = (shared::<Pair, 8>(), local_id().x);
        pairs[lane] = Pair { a: lane as i64, b: 10 };
        barrier();
        if lane < 4 {
            pairs[lane] += pairs[lane + 4];
            sums[lane] = pairs[lane].a + pairs[lane].b;
        }
    }
    let mut sums = queue.zeros(4)?;
    fold_in_half::launch(queue, Grid::groups(1, 8), &mut sums)?;
    assert_eq!(queue.download(&sums)?, [24, 26, 28, 30]);
    Ok(())
}

cases![
    literals_have_the_types_that_rustc_infers,
    casts_wrap_saturate_and_round,
    shifts_take_any_type_of_count,
    operands_are_evaluated_in_the_order_of_rust,
    structs_overload_operators,
    tuples_and_arrays_compare_in_order,
    a_shared_element_is_updated_from_another,
    derived_comparisons_agree,
];
