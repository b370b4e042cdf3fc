//! Every kind of counted loop with every kind of index, on bytes, so that everything wraps often.

use isokern_ir::passes::Tuning;

use crate::run::{Pair, kernel, line};

/// The test on which a loop goes on, and its steps.
const HEADS: [(&str, &[&str]); 8] = [
    ("ult %i, %end", &["1i8", "3i8", "4i8", "%step"]),
    ("ule %i, %end", &["1i8", "100i8"]),
    ("slt %i, %end", &["1i8", "5i8", "%step"]),
    ("sle %i, %end", &["2i8"]),
    ("ult %end, %i", &["-1i8", "-4i8"]),
    ("ule %end, %i", &["-3i8"]),
    ("slt %end, %i", &["-1i8", "-128i8"]),
    ("sle %end, %i", &["-2i8"]),
];

const INDICES: [&str; 13] = [
    "%a: i8 = mul %i, -3i8\n%index: i64 = sign_extend %a",
    "%a: i8 = mul %i, %i\n%index: i64 = zero_extend %a",
    "%a: i8 = smax %i, 2i8\n%b: i8 = umin %a, %end\n%index: i64 = zero_extend %b",
    "%a: i64 = zero_extend %i\n%b: i64 = add %a, 250i64\n%c: i8 = truncate %b\n%index: i64 = zero_extend %c",
    "%index: i64 = zero_extend %i",
    "%index: i64 = sign_extend %i",
    "%a: i8 = add %i, -1i8\n%index: i64 = zero_extend %a",
    "%a: i8 = add %i, %step\n%index: i64 = sign_extend %a",
    "%a: i8 = sub %end, %i\n%index: i64 = zero_extend %a",
    "%a: i8 = mul %i, %step\n%b: i8 = add %a, %i\n%index: i64 = zero_extend %b",
    "%a: i8 = ushr %i, 1i8\n%b: i8 = sub %i, %a\n%index: i64 = zero_extend %b",
    "%a: i64 = zero_extend %i\n%b: i64 = shl %a, 1i64\n%index: i64 = add %b, 3i64",
    "%a: i64 = sign_extend %i\n%b: i64 = sign_extend %step\n%index: i64 = mul %a, %b",
];

/// A loop that marks each index with its turn. One that goes on for long faults.
fn body(start: &str, test: &str, step: &str, index: &str) -> String {
    format!(
        "%last: i8 = loop 'each (%i: i8 = {start}, %turns: i8 = 0i8) {{
            %more: bool = {test}
            %done: bool = not %more
            if %done {{
                break 'each %i
            }}
            {index}
            %inside: bool = ult %index, %len
            check #0 %inside, %index
            %bytes: i64 = mul %index, 4i64
            %at: ptr = offset %out, %bytes
            store %at, %turns
            %patient: bool = ult %turns, 40i8
            check #1 %patient
            %later: i8 = add %turns, 1i8
            %next: i8 = add %i, {step}
            continue 'each %next, %later
        }}
        %at: ptr = offset %out, 4096i64
        store %at, %last"
    )
}

const PARAMS: &str = "%start: i8, %end: i8, %step: i8, %len: i64";

#[test]
fn loops_keep_their_effects_and_faults() {
    let edges = [0u8, 1, 6, 9, 120, 127, 128, 134, 249, 255];
    let (mut faults, mut clean, mut versioned) = (0, 0, 0);
    let heads = HEADS.iter().flat_map(|(test, steps)| steps.iter().map(move |step| (test, step)));
    for ((test, step), index) in heads.flat_map(|head| INDICES.map(|index| (head, index))) {
        let module = kernel(PARAMS, &body("%start", test, step, index));
        let pair = Pair::new(&module, line(1, 1), &Tuning::gpu());
        versioned += usize::from(pair.prepared.function().to_string().contains("else"));
        let ends = edges.into_iter().flat_map(|start| edges.map(|end| (start, end)));
        for (turn, (start, end)) in ends.enumerate() {
            let len = [end.into(), 1000, start.into(), 9, 128, 255, 1000][turn % 7];
            let effects = pair.assert_same(&[start.into(), end.into(), [1, 2, 255][turn % 3], len]);
            *(if effects.fault.is_some() { &mut faults } else { &mut clean }) += 1;
        }
    }
    assert!(faults > 1000 && clean > 1000 && versioned > 100, "{faults} {clean} {versioned}");
}

#[test]
fn loops_with_constant_ends_keep_their_effects_and_faults() {
    let ends = [(0, 0), (0, 3), (0, 32), (32, 0), (120, 127), (127, 120), (-8, -1), (-120, -128)];
    // Too small to unroll in full, so that the other ways get their turn.
    let rolled = Tuning { unrolled_size: 0, ..Tuning::gpu() };
    for (test, steps) in HEADS {
        for (step, (start, end)) in steps.iter().flat_map(|step| ends.map(|ends| (step, ends))) {
            let test = test.replace("%end", &format!("{end}i8"));
            let module = kernel(
                PARAMS,
                &body(&format!("{start}i8"), &test, step, "%index: i64 = zero_extend %i"),
            );
            for tuning in [Tuning::cpu(), rolled] {
                let pair = Pair::new(&module, line(1, 1), &tuning);
                for len in [2, 31, 126, 256] {
                    pair.assert_same(&[0, 0, 2, len]);
                }
            }
        }
    }
}
