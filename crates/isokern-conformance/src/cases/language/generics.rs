//! Methods, traits, generics and closures.

use std::ops::Add;

use super::mix;
use super::prelude::*;

#[func]
trait Monoid: Value + Copy {
    const IDENTITY: Self;

    fn combine(self, other: Self) -> Self;

    fn twice(self) -> Self {
        self.combine(self)
    }
}

#[func]
impl Monoid for i64 {
    const IDENTITY: Self = 0;

    fn combine(self, other: Self) -> Self {
        self + other
    }
}

#[derive(Clone, Copy, Value)]
struct Largest<T>(T);

#[func]
impl Monoid for Largest<u32> {
    const IDENTITY: Self = Self(7);

    fn combine(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    fn twice(self) -> Self {
        Largest(self.0 + 1000)
    }
}

#[func]
fn reduce<T: Monoid, const N: usize>(items: [T; N]) -> T {
    let mut result = T::IDENTITY;
    for item in items {
        result = T::combine(result, item);
    }
    if N > 2 { result.twice() } else { result }
}

#[derive(Clone, Copy, Value)]
struct Stack<T, const N: usize> {
    items: [T; N],
    len: usize,
}

#[func]
impl<T: Copy + Default + Value, const N: usize> Stack<T, N> {
    fn new() -> Self {
        Self { items: [T::default(); N], len: 0 }
    }

    fn push(&mut self, item: T) -> &mut Self {
        if self.len() < N {
            self.items[self.len] = item;
            self.len += 1;
        }
        self
    }

    fn pop(&mut self) -> Option<T> {
        self.len = self.len.max(1) - 1;
        (self.len > 0).then(|| self.items[self.len])
    }
}

impl<T, const N: usize> Stack<T, N> {
    #[func]
    fn len(&self) -> usize {
        self.len
    }
}

#[derive(Clone, Copy, Value)]
struct Money(i64);

#[func]
impl Add for Money {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Money(self.0 + other.0 + 1)
    }
}

#[func]
fn triple<T: Add<Output = T> + Copy>(value: T) -> T {
    value + value + value
}

#[func]
trait Source: Sized {
    fn pull(&mut self) -> u32;

    fn pull_two(mut self) -> u32 {
        self.pull() * 10 + self.pull()
    }
}

#[func]
impl Source for &[u32] {
    fn pull(&mut self) -> u32 {
        let first = self[0];
        *self = &self[1..];
        first
    }
}

#[func]
impl Source for &mut Money {
    fn pull(&mut self) -> u32 {
        self.0 -= 1;
        let Money(left) = **self;
        left as u32
    }
}

#[derive(Clone, Copy, Value)]
struct Meters(u32);

#[func]
impl Meters {
    fn size<T: Int>(self, extra: T) -> u32 {
        self.0 + extra.cast::<u32>()
    }
}

#[func]
trait Wide {
    fn size(self) -> u32;
}

#[func]
trait Tall {
    fn size(self) -> u32;
}

#[func]
impl Wide for Meters {
    fn size(self) -> u32 {
        self.0 * 2
    }
}

#[func]
impl Tall for Meters {
    fn size(self) -> u32 {
        self.0 * 3
    }
}

mod elsewhere {
    #[isokern::func]
    pub fn repeat(count: u32, mut step: impl FnMut(u32)) {
        for index in 0..count {
            step(index);
        }
    }

    #[isokern::func]
    pub const fn scaled<const BY: i64>(value: i64) -> i64 {
        value * BY
    }
}

use elsewhere::repeat as times;

#[func]
fn compose<A, B, C>(value: A, first: impl Fn(A) -> B, second: &impl Fn(B) -> C) -> C {
    second(first(value))
}

agreeing! {
    fn traits_choose_by_type(x) {
        let sums = reduce([x as i64, 2, 3]) + reduce([x as i64]);
        let largest = reduce::<_, 3>([Largest(x), Largest(20), Largest(1)]);
        sums * 10_000 + largest.0 as i64 + <Largest<u32> as Monoid>::IDENTITY.twice().0 as i64
    }

    fn methods_may_share_a_name(x) {
        let length = Meters(x);
        (length.size(1u8) * 1_000_000 + Wide::size(length) * 1000 + Tall::size(length)) as i64
    }

    fn generic_structs_have_methods(x) {
        let (mut stack, mut log) = (Stack::<(u8, f32), 5>::new(), 0);
        for index in 0..x % 5 {
            stack.push((index as u8, 0.5)).push((x as u8, 2.5));
        }
        while let Some((number, weight)) = stack.pop() {
            mix(&mut log, (number as f32 * weight) as i64);
        }
        log
    }

    fn operator_bounds_serve_numbers_and_structs(x) {
        let (money, float) = (triple(Money(x as i64)), triple(x as f32));
        money.0 * 1000 + float as i64 + elsewhere::scaled::<3>(triple(2))
    }

    fn references_implement_traits(x) {
        let (values, mut money) = ([x, 2, 3, 4], Money(x as i64 + 2));
        let mut rest = &values[..];
        let pulled = rest.pull() + rest.pull_two() + rest.len() as u32 + (&mut money).pull_two();
        pulled as i64 * 100 + money.0
    }

    fn closures_borrow_their_captures(x) {
        let (mut log, mut table) = (0, [1, 2, 3]);
        times(x % 4, |outer| {
            times(3, |inner| {
                if inner == outer {
                    return;
                }
                table[inner as usize] += x;
                mix(&mut log, table[0] as i64);
            });
        });
        let offset = table[2];
        compose(x, |n| (n + offset, n), &|(a, b)| (a * b) as i64) ^ log
    }

    fn moving_closures_keep_their_own_state(x) {
        let mut count = x;
        let mut next = move || {
            count += 2;
            count
        };
        count = 1000;
        let adder = |amount: u32| move |value: u32| value + amount;
        let (first, second) = (next(), next());
        let mut copy = next;
        (adder(first)(second) + copy() * next() + count) as i64
    }

    fn arrays_are_mapped_in_order(x) {
        let mut running = 0;
        let sums = [x, 2, 3].map(|value| {
            running += value;
            running as i64
        });
        sums[0] * 10_000 + sums[1] * 100 + sums[2]
    }
}

cases![
    traits_choose_by_type,
    methods_may_share_a_name,
    generic_structs_have_methods,
    operator_bounds_serve_numbers_and_structs,
    references_implement_traits,
    closures_borrow_their_captures,
    moving_closures_keep_their_own_state,
    arrays_are_mapped_in_order,
];
