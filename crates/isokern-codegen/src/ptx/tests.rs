//! The shape of the text. The conformance suite tests what it computes.

use isokern_ir::Specialization;
use isokern_ir::passes::{Tuning, prepare};

use super::*;

fn compile(text: &str, disjoint: bool) -> Result<Ptx, Refusal> {
    let module = isokern_ir::parse(text).unwrap_or_else(|error| panic!("{error}"));
    isokern_ir::verify(&module).unwrap_or_else(|error| panic!("{error}"));
    let specialization = Specialization { group_size: [64, 1, 1], ragged: [false; 3], disjoint };
    emit(&prepare(&module, 0, &specialization, &Tuning::unoptimized()))
}

const SCALE: &str = r#"
message #0 assertion "}; trap; /*"
location #1 "\"\n.entry intruder" 1 1
kernel "a(); trap" @k ("out", read_only "in\0", "x")
func @k "a(); trap" (%out: ptr, %in: ptr, %x: f32) {
  %positive: bool = flt 0.0f32, %x
  check #0 %positive at #1
  %a: f32 = load %in
  %product: f32 = fmul %a, %x
  %sum: f32 = fadd %product, %x
  %root: f32 = sqrt %sum
  %scaled: f32 = fdiv %a, %root
  store %out, %scaled
  return
}
"#;

fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in\n{text}"));
}

#[test]
fn floats_are_rounded_one_by_one_unless_the_kernel_opts_out() {
    let exact = compile(SCALE, true).unwrap().text;
    assert_has(&exact, &["mul.rn.f32", "add.rn.f32", "sqrt.rn.f32", "div.rn.f32"]);
    let fast = compile(&SCALE.replace(r#""x")"#, r#""x") fast_math"#), true).unwrap().text;
    assert_has(&fast, &["rsqrt.approx.ftz.f32"]);
    assert!(!fast.contains(".rn."), "{fast}");
}

#[test]
fn a_load_skips_coherence_only_if_nothing_can_write_its_buffer() {
    assert_has(&compile(SCALE, true).unwrap().text, &["ld.global.nc.u32"]);
    assert_has(&compile(SCALE, false).unwrap().text, &["ld.global.u32"]);
    assert_has(&compile(&SCALE.replace("read_only", ""), true).unwrap().text, &["ld.global.u32"]);
}

#[test]
fn there_is_no_trap_and_none_of_the_users_text() {
    let text = compile(SCALE, true).unwrap().text;
    assert!(!["trap", "intruder", "\0"].iter().any(|part| text.contains(part)), "{text}");
}

#[test]
fn shared_arrays_are_packed_before_the_launchs_own() {
    let text = r#"
        kernel "k" @k ()
        func @k "k" () {
          %bytes: ptr = shared 3 align 1
          %words: ptr = shared 65536 align 8
          %rest: ptr = launch_shared
          store %bytes, 1i8
          store %words, 2i64
          store %rest, 3i32
          return
        }"#;
    let ptx = compile(text, true).unwrap();
    assert_eq!(ptx.fixed_shared_bytes, 65536 + 16);
    assert_has(&ptx.text, &[", 65536;", ", 65552;", "st.shared.u8"]);
}

#[test]
fn what_cuda_cannot_take_is_refused() {
    let with_parameters = |count: usize| {
        let values: Vec<_> = (0..count).map(|index| format!("%p{index}: i8")).collect();
        let (names, values) = (vec![r#""p""#; count].join(", "), values.join(", "));
        compile(
            &format!("kernel \"k\" @k ({names})\nfunc @k \"k\" ({values}) {{\nreturn\n}}"),
            true,
        )
    };
    assert_has(&with_parameters(499).unwrap().text, &["words[4096]"]);
    assert_eq!(with_parameters(500).unwrap_err(), Refusal::Parameters(500));

    let text = r#"
        kernel "k" @k ()
        func @k "k" () {
          %array: ptr = private 524289 align 1
          volatile_store %array, 1i8
          return
        }"#;
    assert_eq!(compile(text, true).unwrap_err(), Refusal::PrivateMemory(524_289));
}

#[test]
fn a_kernel_that_follows_stored_pointers_caches_no_argument() {
    let indirect = SCALE.replacen("\"x\")", "\"x\") indirect", 1);
    assert!(compile(SCALE, true).unwrap().text.contains(".nc"));
    assert!(!compile(&indirect, true).unwrap().text.contains(".nc"));
}

#[test]
fn a_pointer_that_may_be_null_is_no_shared_address() {
    let text = r#"
kernel "k" @k ("out", "chosen")
func @k "" (%out: ptr, %chosen: bool) {
  %tile: ptr = shared 16 align 4
  %maybe: ptr = select %chosen, %tile, null
  %address: i64 = ptr_to_int %maybe
  store %out, %address
  return
}
"#;
    let ptx = compile(text, true).unwrap().text;
    let place = |word| ptx.find(word).unwrap_or_else(|| panic!("no `{word}` in {ptx}"));
    assert!(place("cvta.shared") < place("selp"), "{ptx}");
}

#[test]
fn members_that_may_differ_by_lane_meet_before_they_vote() {
    let votes_among = |members: &str| {
        let text = format!(
            r#"kernel "k" @k ("members")
            func @k "k" (%members: i32) {{
              %first: i32 = ballot {members}, true
              barrier
              %second: i32 = shuffle {members}, 1i32, 0i32
              return
            }}"#
        );
        compile(&text, true).unwrap().text.matches("bar.warp.sync").count()
    };
    assert_eq!([votes_among("%members"), votes_among("-1i32")], [2, 0]);
}

#[test]
fn a_run_of_shuffles_has_a_way_with_one_vote() {
    let text = |members: &str| {
        let source = format!(
            "kernel \"k\" @k (\"out\")
            func @k \"k\" (%out: ptr) {{
              %a: i32 = load %out
              %b: i32 = shuffle {members}, %a, %a
              %c: i32 = add %a, %b
              %d: i32 = shuffle {members}, %c, %a
              store %out, %d
              return
            }}"
        );
        compile(&source, true).unwrap().text
    };
    let whole = text("-1i32");
    let usual = &whole[..whole.find("bra $shuffled").unwrap()];
    assert_eq!([usual.matches("vote").count(), usual.matches("shfl").count()], [1, 2], "{whole}");
    assert!(!text("65535i32").contains("$shuffled"));
}
