//! The shape of the text. The conformance suite tests what it computes.

use isokern_ir::Specialization;
use isokern_ir::lower::portable::{Features, lower};
use isokern_ir::passes::{Tuning, prepare};

use super::*;

const PLAIN: Dialect = Dialect {
    atomics: Atomics::Relaxed,
    parameter_bytes: 1024,
    has_addresses: false,
    takes_turns: false,
    rounds_by_builtins: false,
};

fn compile(text: &str, disjoint: bool, dialect: Dialect) -> Result<Source, TooManyBuffers> {
    let module = isokern_ir::parse(text).unwrap_or_else(|error| panic!("{error}"));
    isokern_ir::verify(&module).unwrap_or_else(|error| panic!("{error}"));
    let specialization = Specialization { group_size: [64, 1, 1], ragged: [false; 3], disjoint };
    let prepared = prepare(&module, 0, &specialization, &Tuning::unoptimized());
    emit(&lower(&prepared, &Features::LEAST).unwrap(), &dialect)
}

const SCALE: &str = r#"
message #0 assertion "*/ intruder"
location #1 "\"\n#include <intruder>" 1 1
kernel "intruder(); " @k ("intruder", read_only "in\0", "x")
func @k "intruder" (%out: ptr, %in: ptr, %x: f32) {
  %positive: bool = flt 0.0f32, %x
  check #0 %positive at #1
  %a: f32 = load %in
  %product: f32 = fmul %a, %x
  %sum: f32 = fadd %product, %x
  store %out, %sum
  return
}
"#;

#[test]
fn none_of_the_users_text_is_there() {
    let text = compile(SCALE, true, PLAIN).unwrap().text;
    assert!(!text.contains("intruder") && !text.contains('\0'), "{text}");
}

#[test]
fn products_do_not_fuse_unless_the_kernel_opts_out() {
    let in_ptx = |text: &str| compile(text, true, Dialect { atomics: Atomics::Ptx, ..PLAIN });
    let exact = in_ptx(SCALE).unwrap().text;
    assert!(exact.contains("FP_CONTRACT OFF") && exact.contains("mul.rn.f32"), "{exact}");
    let fast = in_ptx(&SCALE.replace(r#""x")"#, r#""x") fast_math"#)).unwrap().text;
    assert!(fast.contains("FP_CONTRACT ON") && !fast.contains(".rn."), "{fast}");
}

#[test]
fn a_buffer_is_restricted_only_if_nothing_can_write_it() {
    let count = |text: &str, disjoint| {
        compile(text, disjoint, PLAIN).unwrap().text.matches("restrict").count()
    };
    let written = SCALE.replace("read_only", "");
    assert_eq!([count(SCALE, true), count(SCALE, false), count(&written, true)], [1, 0, 0]);
}

#[test]
fn inputs_move_to_a_table_as_the_parameters_run_out() {
    let passing = |parameters: u64, has_addresses| {
        let dialect = Dialect { parameter_bytes: 8 * parameters, has_addresses, ..PLAIN };
        compile(SCALE, true, dialect).map(|source| source.passing)
    };
    assert_eq!(passing(128, false), Ok(Passing::Words));
    // Two arguments, the record, the alarm and the table.
    assert_eq!(passing(5, true), Ok(Passing::Table));
    assert_eq!(passing(4, true), Ok(Passing::Addresses));
    assert!(passing(4, false).unwrap_err().to_string().contains("5 buffers"));
}

#[test]
fn a_sign_that_is_changed_before_a_turn_ends_is_not_changed_again_after_it() {
    for (op, folded) in [("fabs", "fabs(v"), ("fneg", "(-v")] {
        let text = format!(
            r#"kernel "k" @k ("values")
            func @k "k" (%values: ptr) {{
              %item: i64 = local_id.x
              %bytes: i64 = mul %item, 4i64
              %own: ptr = offset %values, %bytes
              %x: f32 = load %own
              %changed: f32 = {op} %x
              barrier
              %product: f32 = fmul %changed, 3.0f32
              store %own, %product
              return
            }}"#
        );
        // With turns, `%x` is one variable, which holds the last item's number by the product.
        for takes_turns in [false, true] {
            let source = compile(&text, true, Dialect { takes_turns, ..PLAIN }).unwrap().text;
            assert_eq!(source.contains(folded), !takes_turns, "{source}");
        }
    }
}
