//! References that rustc coerces, and what closures capture.

use super::prelude::*;

#[derive(Clone, Copy, Value)]
struct Pair(u32, u32);

#[derive(Value)]
struct Holder<'a> {
    number: &'a u32,
}

#[func]
fn read(number: &u32) -> u32 {
    *number
}

#[func]
fn bumped(pair: &Pair) -> Pair {
    let mut copy = *pair;
    copy.0 += 1;
    copy
}

#[func]
fn exchange<T: Copy>(a: &mut T, b: &mut T) {
    let (first, second) = (*a, *b);
    (*a, *b) = (second, first);
}

#[func]
fn inner<'a>(outer: &&'a u32) -> &'a u32 {
    outer
}

agreeing! {
    #[expect(clippy::needless_borrow, reason = "that is what is tested")]
    fn a_needless_borrow_changes_nothing(x) {
        let (mut number, pair, mut rows) = (x, &Pair(x, 2), ([x, 1], [2, 3]));
        let place = &mut number;
        let old = read(&place);
        *place += 1;
        let (mut first, mut second) = (&mut rows.0, &mut rows.1);
        exchange::<[u32; 2]>(&mut first, &mut second);
        let moved = bumped(&&pair).0 * 3 + pair.0;
        (old + number * 100 + moved * 1000 + rows.0[0] * 7 + rows.1[0] * 11) as i64
    }

    #[expect(clippy::needless_borrow, reason = "that is what is tested")]
    fn a_coerced_reference_outlives_its_source(x) {
        let (a, b) = (x, 1000);
        let mut source = &a;
        let outer = &source;
        let named: &u32 = outer;
        let (returned, held) = (inner(outer), Holder { number: &source });
        let optional: Option<&u32> = Some(&source);
        let passed = read(outer);
        source = &b;
        let Some(&optional) = optional else { return -1 };
        (*named + *returned * 2 + *held.number * 4 + optional * 8 + passed * 16 + *source) as i64
    }
}

cases![a_needless_borrow_changes_nothing, a_coerced_reference_outlives_its_source];
