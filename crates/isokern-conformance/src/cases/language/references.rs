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

#[derive(Value)]
struct Ticket(u32);

#[func]
impl Ticket {
    fn punch(&mut self) {
        self.0 += 1;
    }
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

    fn closures_capture_no_more_than_rust_does(x) {
        let (values, mut first, mut second) = ([x, 2, 3], [0, 0], [0, 0]);
        let (mut rest, mut out, mut ticket) = (&values[..], &mut first[..], Ticket(x));
        let at = |index: usize| rest[index] + rest.len() as u32;
        let mut put = |value| out[0] += value;
        let redeem = || {
            let taken = ticket;
            taken.0
        };
        (rest, out, ticket) = (&rest[1..], &mut second[..], Ticket(1000));
        put(at(0));
        out[1] = rest[0];
        (first[0] * 10_000 + second[0] + second[1] + redeem() * 100 + ticket.0) as i64
    }

    fn closures_change_what_they_borrow(x) {
        let (mut sum, mut pair, mut ticket, mut count) = (0, (Ticket(x), 1), Ticket(x), x);
        let (mut option, mut rest) = (Some(x), &[1, 2, 3][..]);
        let mut next = move || {
            count += 1;
            count
        };
        let mut step = || {
            sum += next();
            pair.0.punch();
            ticket.punch();
            if let Some(ref mut value) = option {
                *value += 5;
            }
            rest = &rest[1..];
        };
        step();
        step();
        (sum + pair.0.0 * 3 + ticket.0 * 5 + option.unwrap_or(0) * 7 + rest[0] * 11 + next()) as i64
    }

    #[expect(clippy::into_iter_on_ref, reason = "that is what is tested")]
    fn into_iter_keeps_a_reference(x) {
        let mut tickets = [Ticket(x), Ticket(2)];
        (&mut tickets).into_iter().for_each(|ticket| ticket.punch());
        (&mut tickets[1..]).into_iter().for_each(|ticket| ticket.punch());
        let last = (&tickets[1..]).into_iter().fold(0, |_, ticket| ticket.0);
        let first = std::mem::take(&mut tickets[0].0);
        ((&tickets).into_iter().map(|ticket| ticket.0).sum::<u32>() + last * 10 + first * 100) as i64
    }

    fn a_pattern_copies_from_a_coerced_reference(x) {
        let (source, mut a, mut b) = (&[x, 2], x, 7);
        let outer = &source;
        let pair: (&[u32; 2], u32) = (outer, 1);
        let (&(mut copy), step) = pair;
        copy[x as usize % 2] += step;
        let (mut first, mut second) = (&mut a, &mut b);
        let (left, right) = (&mut first, &mut second);
        std::mem::swap::<u32>(left, right);
        (copy[0] + copy[1] * 3 + source[0] * 5 + source[1] * 7 + a * 11 + b * 13) as i64
    }

    fn a_closure_that_matches_keeps_what_it_saw(x) {
        let (old, new) = ((x, 2), (3, 4));
        let mut pair = &old;
        let head = || {
            let (first, _) = pair;
            *first
        };
        pair = &new;
        (head() * 10 + pair.0) as i64
    }

    fn a_named_closure_writes_through_a_reference(x) {
        let mut total = x;
        let place = &mut total;
        let add = |step: u32| *place += step;
        (0..4).for_each(add);
        total as i64
    }

    fn the_rest_of_a_constant_array_is_a_copy(x) {
        let bump = |[head, ref mut rest @ ..]: [u32; 3]| {
            rest[x as usize % 2] += x;
            rest[0] + rest[1] * 2 + head
        };
        // With two calls in a row, an optimising rustc 1.95 gives both the same array.
        let mut digits = 0;
        for _ in 0..2 {
            digits = digits * 1000 + bump([1, 2, 3]);
        }
        digits as i64
    }

    fn a_method_on_a_field_changes_no_capture(x) {
        let values = [x, 2, 3];
        let (mut state, mut total) = ((&values[..], 0), 0);
        let length = || state.0.len();
        for _ in 0..2 {
            total += length();
            state.0 = &values[x as usize % 3..];
        }
        (total * 10 + state.0.len() + state.1) as i64
    }
}

fn shared_memory_coerces_to_a_slice(queue: &Queue) -> Result<()> {
    #[func]
    fn fill(handle: &mut isokern::Shared<u32>, value: u32) {
        (**handle)[local_id().x] = value;
    }

    #[kernel]
    fn choose(out: &mut [u32], values: &[u32]) {
        let (mut own, lane) = (shared::<u32, 2>(), local_id().x);
        fill(&mut own, 7);
        let chosen: &[u32] = if lane == 0 { &own } else { values };
        out[lane] = chosen[lane];
    }
    let mut out = queue.zeros(2)?;
    choose::launch(queue, Grid::groups(1, 2), &mut out, &queue.upload(&[1, 2])?)?;
    assert_eq!(queue.download(&out)?, [7, 2]);
    Ok(())
}

cases![
    shared_memory_coerces_to_a_slice,
    a_needless_borrow_changes_nothing,
    a_coerced_reference_outlives_its_source,
    closures_capture_no_more_than_rust_does,
    closures_change_what_they_borrow,
    into_iter_keeps_a_reference,
    a_pattern_copies_from_a_coerced_reference,
    a_closure_that_matches_keeps_what_it_saw,
    a_named_closure_writes_through_a_reference,
    the_rest_of_a_constant_array_is_a_copy,
    a_method_on_a_field_changes_no_capture,
];
