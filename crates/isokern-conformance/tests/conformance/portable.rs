//! The portable form keeps a kernel's meaning, whatever a device lacks.

use isokern_check::Argument;
use isokern_conformance::seeded::{Random, Sample, Subject, Verdict, run_portable};
use isokern_ir::eval;
use isokern_ir::lower::portable::{Features, FloatFeatures, Input, Interface, lower};
use isokern_ir::passes::{Prepared, Tuning, prepare};
use isokern_ir::{Geometry, Specialization};
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let tests: [(&str, fn()); _] = [
        ("generated_kernels_keep_their_meaning", generated_kernels_keep_their_meaning),
        ("division_roots_and_fma_are_exact", division_roots_and_fma_are_exact),
        ("halves_convert_exactly", halves_convert_exactly),
        ("rounding_to_whole_numbers_is_exact", rounding_to_whole_numbers_is_exact),
        ("a_compared_shift_hides_its_count", a_compared_shift_hides_its_count),
        ("an_endless_count_ends_when_all_have_left", an_endless_count_ends_when_all_have_left),
        ("polling_around_a_shuffle_is_refused", polling_around_a_shuffle_is_refused),
        ("an_interface_survives_the_cache", an_interface_survives_the_cache),
    ];
    tests.map(|test| crate::plain_trial("portable", test)).into()
}

fn generated_kernels_keep_their_meaning() {
    for seed in 4000..4100 {
        let verdict = Sample::new(seed).compare(Subject::Portable);
        assert_eq!(verdict, Verdict::Same, "seed {seed}, which the `soak` example can shrink");
    }
}

fn prepared(parameters: &str, body: &str, items: u32) -> Prepared {
    let names = vec!["\"p\""; parameters.split(',').count()].join(", ");
    let text = format!(
        "message #0 assertion \"no\"\nkernel \"k\" @k ({names})\nfunc @k \"k\" ({parameters}) {{\n{body}\n}}"
    );
    let module = isokern_ir::parse(&text).unwrap_or_else(|error| panic!("{error}"));
    isokern_ir::verify(&module).unwrap_or_else(|error| panic!("{error}"));
    let shape = Specialization { group_size: [items, 1, 1], ragged: [false; 3], disjoint: true };
    prepare(&module, 0, &shape, &Tuning::gpu())
}

fn run(kernel: &Prepared, features: &Features, items: usize, arguments: &[Argument]) {
    let group_size = kernel.specialization().group_size;
    let geometry = Geometry { group_size, items: [items as u64, 1, 1], shared_bytes: 0 };
    let outcome = run_portable(kernel, features, &geometry, arguments);
    assert_eq!(outcome.unwrap_or_else(|error| panic!("{error}")).fault, None);
}

/// Each item reads three words as `%a`, `%b` and `%c`, and writes `%r` over the first.
fn each_row(rows: &[[u64; 3]], features: &Features, from: &str, to: &str, op: &str) -> Vec<u64> {
    let body = format!(
        "%i: i64 = global_id.x\n%at: i64 = mul %i, 24i64\n%x: ptr = offset %p, %at\n\
         %y: ptr = offset %x, 8i64\n%z: ptr = offset %x, 16i64\n%a: {from} = load %x\n\
         %b: {from} = load %y\n%c: {from} = load %z\n%r: {to} = {op}\nstore %x, 0i64\n\
         store %x, %r\nreturn"
    );
    let (mut rows, items) = (rows.to_vec(), rows.len());
    run(&prepared("%p: ptr", &body, 1024), features, items, &[Argument::buffer(&mut rows)]);
    rows.iter().map(|row| row[0]).collect()
}

/// The bits of a float near the ends of the range or near 1, often with a long run of equal digits.
fn awkward(random: &mut Random, fraction: u32, width: u32) -> u64 {
    let (top, ones) = ((1 << (width - 1 - fraction)) - 1, (1 << fraction) - 1);
    let [choice, near, digits] = [(); 3].map(|()| random.word());
    let exponents = [0, top, near % 60, top - near % 60, near % top, top / 2 + near % 3];
    let run = ones >> ((near >> 32) as u32 % fraction);
    let all = [0, digits & run, digits | run, digits & !run, digits, digits];
    let exponent = exponents[(choice as usize % 10).min(5)];
    (choice >> 63) << (width - 1) | exponent << fraction | all[(choice >> 8) as usize % 6] & ones
}

fn division_roots_and_fma_are_exact() {
    let fused = FloatFeatures { fused: true, ..FloatFeatures::LEAST };
    let devices = [
        Features::LEAST,
        Features { double: None, ..Features::LEAST },
        Features { single: fused, double: Some(fused), ..Features::LEAST },
    ];
    macro_rules! compare {
        ($float:ident, $seed:expr) => {
            let (name, mut random) = (stringify!($float), Random($seed));
            let (fraction, width) = ($float::MANTISSA_DIGITS - 1, 8 * size_of::<$float>() as u32);
            let float = |bits: u64| $float::from_bits(bits as _);
            let row = |index: usize| {
                let [a, b, c] = [(); 3].map(|()| awkward(&mut random, fraction, width));
                let cancelling = u64::from((-float(a) * float(b)).to_bits()) ^ c % 4;
                [a, b, if index % 3 == 0 { cancelling } else { c }]
            };
            let rows: Vec<_> = (0..1 << 15).map(row).collect();
            let ops: [(&str, fn([$float; 3]) -> $float); 3] = [
                ("fdiv %a, %b", |[a, b, _]| a / b),
                ("sqrt %a", |[a, ..]| a.sqrt()),
                ("fma %a, %b, %c", |[a, b, c]| a.mul_add(b, c)),
            ];
            for ((op, exact), features) in ops.iter().flat_map(|op| devices.map(|it| (op, it))) {
                for (row, bits) in rows.iter().zip(each_row(&rows, &features, name, name, op)) {
                    let (found, expected) = (float(bits), exact(row.map(float)));
                    assert!(
                        found.to_bits() == expected.to_bits()
                            || found.is_nan() && expected.is_nan(),
                        "{op} of {row:x?} is {found:e}, not {expected:e}, with {features:?}"
                    );
                }
            }
        };
    }
    for seed in 0..crate::soak_rounds() {
        compare!(f32, seed);
        compare!(f64, seed);
    }
}

fn rounding_to_whole_numbers_is_exact() {
    use isokern_ir::{Constant, Type, Unary};
    let near_powers = (-2..55).flat_map(|power| {
        [-1.5, -1.0, -0.5, -0.25, 0.0, 0.5, 0.75].map(|by| 2f64.powi(power) + by)
    });
    let numbers = near_powers.chain([0.49999999999999994, 1e-310, 1e300, f64::INFINITY, f64::NAN]);
    let mut numbers = Vec::from_iter(numbers.flat_map(|x| [x, -x]));
    // A whole group.
    numbers.resize(numbers.len().next_multiple_of(1024), 0.0);
    let ops = [
        ("floor", Unary::Floor),
        ("ceil", Unary::Ceil),
        ("trunc", Unary::Trunc),
        ("round_even", Unary::RoundEven),
    ];
    for (ty, name) in [(Type::F32, "f32"), (Type::F64, "f64")] {
        let bits =
            |&x: &f64| if ty == Type::F32 { Constant::from(x as f32) } else { x.into() }.bits();
        let rows = Vec::from_iter(numbers.iter().map(|x| [bits(x); 3]));
        for (text, op) in ops {
            let found = each_row(&rows, &Features::LEAST, name, name, &format!("{text} %a"));
            for ((x, row), found) in numbers.iter().zip(&rows).zip(found) {
                let is_nan = eval::compare(isokern_ir::Compare::FNe, ty, found, found);
                assert!(
                    found == eval::unary(op, ty, row[0]) || is_nan && x.is_nan(),
                    "{text} of {x} as {name}"
                );
            }
        }
    }
}

fn halves_convert_exactly() {
    use isokern_ir::{Cast, Type};
    let halves: Vec<_> = (0..1 << 16).map(|bits| [bits; 3]).collect();
    let floats = each_row(&halves, &Features::LEAST, "i16", "f32", "half_to_float %a");
    for (&[half, ..], &float) in halves.iter().zip(&floats) {
        assert_eq!(float, eval::cast(Cast::HalfToFloat, Type::I16, Type::F32, half), "{half:x}");
    }
    // Around every tie between normal halves, and every 2^-12 of each binade, subnormal ones too.
    let near =
        |step: u64| [0, 1, u64::MAX].map(|off| [(step << 12).wrapping_add(off) & 0xffff_ffff; 3]);
    let steps = (96 << 11..145 << 11).chain((0..1 << 20).step_by(1 << 10));
    let floats: Vec<_> = steps.flat_map(near).collect();
    let halves = each_row(&floats, &Features::LEAST, "f32", "i16", "float_to_half %a");
    for (&[float, ..], half) in floats.iter().zip(halves) {
        assert_eq!(half, eval::cast(Cast::FloatToHalf, Type::F32, Type::I16, float), "{float:x}");
    }
}

fn a_compared_shift_hides_its_count() {
    let is_hidden = |compare: &str, chosen: i64| {
        let body = format!(
            "%a: i64 = load %p\n%b: i64 = shl %a, 2i64\n%c: bool = {compare} %b, 725i64\n\
             %r: i64 = select %c, {chosen}i64, 2i64\nstore %p, %r\nreturn"
        );
        let (kernel, mut word) = (prepared("%p: ptr", &body, 1), [i64::MAX]);
        run(&kernel, &Features::LEAST, 1, &[Argument::buffer(&mut word)]);
        let inputs = lower(&kernel, &Features::LEAST).unwrap().interface.inputs;
        (word[0], inputs.iter().any(|input| input.0 == Input::Zero))
    };
    assert_eq!([is_hidden("slt", 5), is_hidden("ult", 5)], [(5, true), (2, false)]);
    // So does a choice that may be part of a three-way comparison.
    assert_eq!([is_hidden("ult", 1), is_hidden("ult", -1)], [(2, true); 2]);
}

fn an_endless_count_ends_when_all_have_left() {
    let body = "%id: i64 = local_id.x\n%at: i64 = mul %id, 8i64\n%mine: ptr = offset %p, %at\n\
        loop 'rounds (%round: i64 = 0i64) {\n%over: bool = eq %round, %count\n\
        if %over {\nbreak 'rounds\n}\nstore %mine, %round\n%done: bool = eq %round, %id\n\
        if %done {\nreturn\n}\nbarrier\n%next: i64 = add %round, 1i64\n\
        continue 'rounds %next\n}\nstore %mine, -1i64\nreturn";
    let (kernel, mut rounds) = (prepared("%p: ptr, %count: i64", body, 200), [0u64; 200]);
    let arguments = [Argument::buffer(&mut rounds), Argument::Scalar(u64::MAX.into())];
    run(&kernel, &Features::LEAST, 200, &arguments);
    assert!(rounds.into_iter().eq(0..200), "{rounds:?}");
}

fn polling_around_a_shuffle_is_refused() {
    let kernel = |read: &str, items| {
        let body = format!(
            "loop 'again () {{\n%mine: i32 = atomic {read}\n%first: i32 = shuffle -1i32, %mine, 0i32\n\
             %done: bool = ult 9i32, %first\nif %done {{\nreturn\n}}\ncontinue 'again\n}}\nreturn"
        );
        prepared("%p: ptr", &body, items)
    };
    let (poll, draw) = ("load relaxed device %p", "add relaxed device %p, 1i32");
    let refusal = lower(&kernel(poll, 64), &Features::LEAST).unwrap_err().to_string();
    assert!(refusal.contains("in a loop that waits on an atomic"), "{refusal}");
    assert!(lower(&kernel(poll, 32), &Features::LEAST).is_ok());
    assert!(lower(&kernel(poll, 64), &Features { sub_groups: true, ..Features::LEAST }).is_ok());
    let mut tickets = [0u32];
    run(&kernel(draw, 64), &Features::LEAST, 64, &[Argument::buffer(&mut tickets)]);
    assert!(tickets[0] >= 64 && tickets[0].is_multiple_of(32), "{tickets:?}");
}

fn an_interface_survives_the_cache() {
    for seed in 0..20 {
        let sample = Sample::new(seed);
        let group_size = sample.geometry.group_size;
        let shape = Specialization { group_size, ragged: [false; 3], disjoint: false };
        let kernel = prepare(&sample.module, 0, &shape, &Tuning::unoptimized());
        let interface = lower(&kernel, &sample.features()).unwrap().interface;
        assert_eq!(Interface::from_words(&interface.to_words()), Some(interface));
    }
}
