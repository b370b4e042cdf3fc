//! The passes for GPUs keep a kernel's meaning: the interpreter runs what they make.

use isokern_check::{Argument, Program};
use isokern_ir::lower::{
    LOG_WORDS, RECORD_WORDS, Sites, Support, expand_float_atomics, lower_reports,
};
use isokern_ir::passes::{Tuning, prepare};
use isokern_ir::{Constant, Geometry, Module, Report, Specialization, Type};
use libtest_mimic::Trial;

pub fn trials() -> Vec<Trial> {
    let tests: [(&str, fn()); 3] = [
        ("reports_are_those_of_the_original", reports_are_those_of_the_original),
        ("a_full_log_counts_what_it_lost", a_full_log_counts_what_it_lost),
        ("float_atomics_keep_their_results", float_atomics_keep_their_results),
    ];
    tests.map(|test| crate::plain_trial("lowering", test)).into()
}

const GEOMETRY: Geometry = Geometry { group_size: [4, 2, 1], items: [8, 4, 2], shared_bytes: 0 };

/// Each item prints. Those at or past `%late` along `y` fault at once, and those at or past
/// `%early` along `x` fault after a barrier, so the lowest item is not the first to fault.
const REPORTING: &str = r#"
message #0 print {u64} " " {f32}
message #1 assertion "late " {u64} " " {bool} " " {i8}
message #2 out_of_bounds "early " {f64}
location #1 "a.rs" 1 1
location #2 "a.rs" 2 1
kernel "k" @k ("late", "early")
func @k "k" (%late: i64, %early: i64) {
  %x: i64 = global_id.x
  %y: i64 = global_id.y
  print #0 %x, -0.5f32
  %low: bool = ult %y, %late
  check #1 %low, %y, true, -3i8 at #1
  barrier
  %left: bool = ult %x, %early
  %number: f64 = unsigned_to_float %x
  check #2 %left, %number at #2
  print #0 %y, 2.0f32
  return
}
"#;

fn parse(text: &str) -> Module {
    isokern_ir::parse(text).unwrap_or_else(|error| panic!("{error}"))
}

fn run(module: &Module, geometry: &Geometry, arguments: &[Argument]) -> isokern_check::Outcome {
    isokern_ir::verify(module).unwrap_or_else(|error| panic!("{error}"));
    let outcome = Program::new(module, 0).and_then(|program| program.run(geometry, arguments));
    outcome.unwrap_or_else(|error| panic!("{error}"))
}

/// The fault, the printed text and the count of what was lost, as a driver would read them.
fn run_lowered(
    module: &Module,
    scalars: &[Argument],
    used: u64,
    atomics: Type,
) -> (Option<Report>, Vec<Report>, u64) {
    let group_size = GEOMETRY.group_size;
    let specialization = Specialization { group_size, ragged: [false; 3], disjoint: true };
    let mut lowered = prepare(module, 0, &specialization, &Tuning::gpu()).module().clone();
    let sites =
        lower_reports(&mut lowered.functions[0], &mut lowered.kernels[0], group_size, atomics);

    let (mut record, mut alarm, mut log) = ([0u64; RECORD_WORDS], [0u32], vec![0u64; LOG_WORDS]);
    log[0] = used;
    let reports =
        [Argument::buffer(&mut record), Argument::buffer(&mut alarm), Argument::buffer(&mut log)];
    let outcome = run(&lowered, &GEOMETRY, &[scalars, &reports].concat());
    assert_eq!((outcome.fault, outcome.printed), (None, Vec::new()));

    let fault = sites.read_fault(&record, &GEOMETRY);
    assert_eq!(alarm, [u32::from(fault.is_some())]);
    log.truncate(Sites::log_words_used(log[0]));
    log.drain(2..2 + used as usize);
    let (mut printed, unprinted) = sites.read_log(&log, &GEOMETRY);
    printed.sort_by_key(|report| report.item);
    (fault, printed, unprinted)
}

fn limits(late: u64, early: u64) -> [Argument<'static>; 2] {
    [late, early].map(|limit| Argument::Scalar(Constant::from(limit)))
}

fn reports_are_those_of_the_original() {
    let module = parse(REPORTING);
    for (late, early) in [(4, 8), (3, 8), (1, 3), (1, 5), (0, 0), (4, 7)] {
        let original = run(&module, &GEOMETRY, &limits(late, early));
        assert_eq!(original.fault.is_some(), (late, early) != (4, 8));
        let expected = (original.fault, original.printed, 0);
        for atomics in [Type::I32, Type::I64] {
            let lowered = run_lowered(&module, &limits(late, early), 0, atomics);
            assert_eq!(lowered, expected, "{late} and {early}, with {atomics:?}");
        }
    }
}

fn a_full_log_counts_what_it_lost() {
    // Each of the 128 entries takes four words, and the header two.
    let room = 4 * 10 + 3;
    for atomics in [Type::I32, Type::I64] {
        let used = (LOG_WORDS - 2 - room) as u64;
        let (_, printed, lost) = run_lowered(&parse(REPORTING), &limits(4, 8), used, atomics);
        assert_eq!((printed.len(), lost), (10, 118));
    }
}

fn float_atomics_keep_their_results() {
    let module = parse(
        r#"
kernel "k" @k ("cells", "operand")
func @k "k" (%cells: ptr, %operand: f32) {
  %least: ptr = offset %cells, 4i64
  %most: ptr = offset %cells, 8i64
  %a: f32 = atomic fadd relaxed device %cells, %operand
  %b: f32 = atomic fmin acq_rel device %least, %operand
  %c: f32 = atomic fmax relaxed device %most, %operand
  return
}
"#,
    );
    for support in [Support::Missing, Support::FlushesSubnormals] {
        let mut expanded = module.clone();
        expand_float_atomics(&mut expanded.functions[0], |_, _, _| support);
        assert_ne!(expanded, module);
        for operand in [1.5, -2.0, 0.0, f32::from_bits(3)] {
            let mut cells = [0.0, 1.0, f32::NAN];
            let arguments = [Argument::buffer(&mut cells), Argument::Scalar(operand.into())];
            run(&expanded, &GEOMETRY, &arguments);
            assert_eq!(cells, [64.0 * operand, operand.min(1.0), operand]);
        }
    }
}
