//! Turns checks and prints into writes to memory, in the format of [`super::record`].
//!
//! A trap would lose the context on CUDA and hang the group elsewhere. Instead, a failed check
//! breaks out of the kernel's body into one shared tail, which records the fault and ends the item.
//! A check that holds costs one branch that is not taken.

use std::cmp::Ordering;

use super::record::{LOG_HEADER_WORDS, LOG_WORDS, RECORD_WORDS, Site, Sites};
use super::rewrite;
use crate::{
    Atomic, AtomicOp, Axis, Binary, Builder, Builtin, Cast, Compare, Constant, ExitKind, Function,
    Inst, Kernel, LocationId, Op, Order, Parameter, Region, Scope, Type, Value,
};

/// How many pointers [`lower_reports`] adds to the parameters.
pub const REPORT_PARAMETERS: usize = 3;

type Code<'a> = Builder<&'a mut Function>;

/// Removes every [`Op::Check`], [`Op::Faulted`] and [`Op::Print`].
///
/// The kernel gains three parameters, which point to the launch's record, to an `I32` alarm and
/// to the log. A fault sets the alarm to 1: kept where the host can see it, it saves reading the
/// records of launches that went well. The log may be null unless [`Sites::prints`].
///
/// `atomics` is the widest integer that the device has atomics for. If the kernel can fault, its
/// body begins with the block that failed checks leave.
pub fn lower_reports(
    function: &mut Function,
    kernel: &mut Kernel,
    group_size: [u32; 3],
    atomics: Type,
) -> Sites {
    let mut body = function.body.take();
    let mut params = std::mem::take(&mut body.params);
    let names: [_; REPORT_PARAMETERS] = ["record", "alarm", "log"];
    let [record, alarm, log] = names.map(|name| {
        kernel.parameters.push(Parameter { name: name.into(), read_only: false });
        function.new_value(Type::Ptr)
    });
    params.extend([record, alarm, log]);

    let mut most_values = None;
    body.walk(&mut |inst| {
        if let Op::Check(_) = inst.op {
            most_values = most_values.max(Some(inst.args.len() - 1));
        }
    });
    let fault_words = 1 + most_values.unwrap_or(0);
    let is_polled = body.contains(&|op| op == Op::Faulted);

    let mut b = Builder::new(function);
    let faulted = b.new_label();
    let bits_per_half = (64 * fault_words).div_ceil(2 * RECORD_WORDS).next_power_of_two() as u32;
    let bits_per_half = (atomics == Type::I32).then_some(bits_per_half);
    let mut sites = Sites { bits_per_half, ..Sites::default() };
    body = rewrite(&mut b, body, &mut |b, inst| match inst.op {
        Op::Check(message) => {
            b.open(&[]);
            let mut words = vec![b.constant(sites.checks.len() as u64)];
            words.extend(inst.args[1..].iter().map(|&value| to_word(b, value)));
            words.resize_with(fault_words, || b.constant(0u64));
            if is_polled {
                // Under a mask, the item reaches the tail only once those that wait for it have stopped.
                // They see this, which is below every rank.
                let one = b.constant(Constant::new(atomics, 1));
                atomic(b, AtomicOp::UMax, &[record, one], atomics);
            }
            let failed = b.close(ExitKind::Break(faulted), &words);
            let arms = vec![Region::exiting(ExitKind::Yield, &[]), failed];
            b.nest(Op::If, &inst.args[..1], arms, &[]);
            let values = inst.args.len() - 1;
            sites.checks.push(Site { message, location: inst.location, values });
        }
        Op::Faulted => {
            let first = atomic(b, AtomicOp::Load, &[record], atomics);
            let zero = b.constant(Constant::new(atomics, 0));
            let op = Op::Compare(Compare::Ne);
            b.push(Inst::new(op, &[first, zero], &inst.results, inst.location));
        }
        Op::Print(message) => {
            sites.prints.push(Site { message, location: inst.location, values: inst.args.len() });
            let mut words = vec![b.constant(sites.prints.len() as u64), item_number(b, group_size)];
            words.extend(inst.args.iter().map(|&value| to_word(b, value)));
            append_to_log(b, log, &words, atomics);
        }
        _ => b.push(inst),
    });

    if most_values.is_some() {
        b.location = LocationId::UNKNOWN;
        b.open(&[]);
        let words = b.nest(Op::Block(faulted), &[], vec![body], &vec![Type::I64; fault_words]);
        let item = item_number(&mut b, group_size);
        record_fault(&mut b, record, alarm, item, &words, sites.cells());
        body = b.close(ExitKind::Stop, &[]);
    }
    b.function().body = Region { params, ..body };
    sites
}

fn record_fault(
    b: &mut Code,
    record: Value,
    alarm: Value,
    item: Value,
    words: &[Value],
    (cell, bits): (Type, u32),
) {
    let bits = u64::from(bits);
    let [zero, step, mask, ones] = [0, bits, (1 << bits) - 1, u64::MAX].map(|n| b.constant(n));
    let rank = b.binary(Binary::Xor, item, ones);
    let rank = b.binary(Binary::Shl, rank, step);
    let rank = resize(b, rank, cell);

    // When a whole grid faults, most items find that a lower one has been here and write nothing.
    let best = atomic(b, AtomicOp::Load, &[record], cell);
    let beaten = b.compare(Compare::ULt, rank, best);
    b.exit_if(beaten, ExitKind::Stop, &[]);
    let one = b.constant(Constant::new(Type::I32, 1));
    let store = Atomic::new(AtomicOp::Store, Order::Relaxed, Scope::System);
    b.effect(Op::Atomic(store), &[alarm, one]);

    // A loop keeps this path short. It counts the bits of the fault.
    let again = b.new_label();
    let position = b.open(&[Type::I64])[0];
    let mut word = words[0];
    for (index, &candidate) in words.iter().enumerate().skip(1) {
        let start = b.constant(64 * index as u64);
        let reached = b.compare(Compare::ULe, start, position);
        word = b.select(reached, candidate, word);
    }
    let shifted = b.binary(Binary::UShr, word, position);
    let piece = b.binary(Binary::And, shifted, mask);
    let piece = resize(b, piece, cell);
    let ranked = b.binary(Binary::Or, rank, piece);
    let scale = b.constant(u64::from((cell.bytes() / bits).ilog2()));
    let bytes = b.binary(Binary::Shl, position, scale);
    let place = b.offset(record, bytes);
    atomic(b, AtomicOp::UMax, &[place, ranked], cell);
    let next = b.binary(Binary::Add, position, step);
    let end = b.constant(64 * words.len() as u64);
    let done = b.compare(Compare::Eq, next, end);
    b.exit_if(done, ExitKind::Break(again), &[]);
    let body = b.close(ExitKind::Continue(again), &[next]);
    b.nest(Op::Loop(again), &[zero], vec![body], &[]);
}

fn append_to_log(b: &mut Code, log: Value, words: &[Value], counter: Type) {
    let length = b.constant(Constant::new(counter, words.len() as u64));
    let start = atomic(b, AtomicOp::Add, &[log, length], counter);
    let end = b.binary(Binary::Add, start, length);
    let [start, end] = [start, end].map(|count| resize(b, count, Type::I64));
    let room = b.constant((LOG_WORDS - LOG_HEADER_WORDS) as u64);
    let fits = b.compare(Compare::ULe, end, room);
    let eight = b.constant(8u64);

    b.open(&[]);
    let bytes = b.binary(Binary::Mul, start, eight);
    let entry = b.offset(log, bytes);
    for (index, &word) in words.iter().enumerate() {
        let bytes = b.constant(8 * (LOG_HEADER_WORDS + index) as u64);
        let place = b.offset(entry, bytes);
        b.store(place, word);
    }
    let written = b.close(ExitKind::Yield, &[]);

    b.open(&[]);
    let (unprinted, one) = (b.offset(log, eight), b.constant(Constant::new(counter, 1)));
    atomic(b, AtomicOp::Add, &[unprinted, one], counter);
    if counter == Type::I32 {
        // It would otherwise wrap, and the log be written over.
        let full = b.constant(LOG_WORDS as u32);
        atomic(b, AtomicOp::UMin, &[log, full], counter);
    }
    let counted = b.close(ExitKind::Yield, &[]);
    b.nest(Op::If, &[fits], vec![written, counted], &[]);
}

/// The item's place in the order of [`Item`](crate::Item).
fn item_number(b: &mut Code, group_size: [u32; 3]) -> Value {
    let mut number = b.constant(0u64);
    let mut append_digit = |b: &mut Code, base: Value, digit: Builtin| {
        let (shifted, digit) = (b.binary(Binary::Mul, number, base), b.builtin(digit));
        number = b.binary(Binary::Add, shifted, digit);
    };
    for axis in Axis::ALL.into_iter().rev() {
        let count = b.builtin(Builtin::GroupCount(axis));
        append_digit(b, count, Builtin::GroupId(axis));
    }
    for axis in Axis::ALL.into_iter().rev().filter(|&axis| group_size[axis as usize] > 1) {
        let size = b.constant(u64::from(group_size[axis as usize]));
        append_digit(b, size, Builtin::LocalId(axis));
    }
    number
}

/// The value's bits, zero-extended.
fn to_word(b: &mut Code, value: Value) -> Value {
    match b.ty(value) {
        Type::I64 => value,
        Type::Ptr => b.cast(Cast::PtrToInt, value, Type::I64),
        ty if ty.is_float() => {
            let bits = b.cast(Cast::Bits, value, ty.as_int());
            to_word(b, bits)
        }
        _ => b.cast(Cast::ZeroExtend, value, Type::I64),
    }
}

fn resize(b: &mut Code, value: Value, to: Type) -> Value {
    match b.ty(value).cmp(&to) {
        Ordering::Less => b.cast(Cast::ZeroExtend, value, to),
        Ordering::Equal => value,
        Ordering::Greater => b.cast(Cast::Truncate, value, to),
    }
}

fn atomic(b: &mut Code, op: AtomicOp, args: &[Value], ty: Type) -> Value {
    b.value(Op::Atomic(Atomic::new(op, Order::Relaxed, Scope::Device)), args, ty)
}
