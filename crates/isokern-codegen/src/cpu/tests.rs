//! The kind of code that common kernels get. The conformance suite checks what it computes.

use isokern_ir::Specialization;
use isokern_ir::passes::{Tuning, prepare};

use super::{Program, Target, compile};

fn try_program(group_size: [u32; 3], body: &str) -> Result<Program, String> {
    let text = format!(
        "message #0 out_of_bounds \"past the end\"\n\
         kernel \"k\" @k (\"out\", read_only \"in\", \"n\")\n\
         func @k \"k\" (%out: ptr, %in: ptr, %n: i64) {{\n\
         %i: i64 = global_id.x\n%bytes: i64 = mul %i, 4i64\n%to: ptr = offset %out, %bytes\n\
         {}\nreturn\n}}",
        body.replace(';', "\n")
    );
    let module = isokern_ir::parse(&text).unwrap();
    isokern_ir::verify(&module).unwrap();
    let specialization = Specialization { group_size, ragged: [false; 3], disjoint: true };
    compile(&prepare(&module, 0, &specialization, &Tuning::cpu()), Target::Avx512)
}

#[track_caller]
fn assert_plain_vectors(group_size: [u32; 3], body: &str) {
    let Program { text, frames, .. } = try_program(group_size, body).unwrap();
    assert_eq!(frames, None);
    assert!(text.contains("x float>"), "{text}");
    assert!(!text.contains("gather") && !text.contains("scatter"), "{text}");
}

#[test]
fn rows_of_a_tile_are_plain_loads() {
    let body = "%y: i64 = global_id.y; %row: i64 = mul %y, %n; %cell: i64 = add %row, %i
        %inside: bool = ult %cell, %n; check #0 %inside
        %skip: i64 = mul %cell, 4i64; %from: ptr = offset %in, %skip; %v: f32 = load %from
        store %to, %v";
    for group_size in [[256, 1, 1], [100, 1, 1], [16, 16, 1], [8, 8, 4], [24, 3, 1]] {
        assert_plain_vectors(group_size, body);
    }
}

#[test]
fn an_index_keeps_its_stride_through_a_loop_of_barriers() {
    let body = "%first: i64 = load %in; %start: i64 = add %first, %bytes
        loop 'l (%k: i64 = 0i64, %at: i64 = %start) {
          %done: bool = ule %n, %k; if %done {; break 'l; }
          barrier
          %from: ptr = offset %in, %at; %v: f32 = load %from; store %to, %v
          %next: i64 = add %k, 1i64; %further: i64 = add %at, %n; continue 'l %next, %further
        }";
    assert_plain_vectors([128, 1, 1], body);
}

#[test]
fn a_private_array_with_uniform_indices_is_interleaved() {
    let body = "%array: ptr = private 400 align 4; %from: ptr = offset %in, %bytes
        loop 'l (%k: i64 = 0i64) {
          %done: bool = ule %n, %k; if %done {; break 'l; }
          %slot: ptr = offset %array, %k; %v: f32 = load %from; store %slot, %v
          %next: i64 = add %k, 4i64; continue 'l %next
        }
        %pick: i64 = load %in; %picked: ptr = offset %array, %pick; %w: f32 = load %picked
        store %to, %w";
    assert_plain_vectors([64, 1, 1], body);
}

#[test]
fn only_kernels_that_need_it_are_resumable() {
    let resumable = |body| try_program([64, 1, 1], body).unwrap().frames.is_some();
    let spins = "loop 'l () {
          %flag: i32 = atomic load acquire device %out
          %set: bool = ne %flag, 0i32; if %set {; break 'l; }
          continue 'l
        }";
    assert!(resumable(spins));
    assert!(!resumable("%old: i32 = atomic add relaxed device %out, 1i32"));
    assert!(!resumable(
        "%past: bool = ule %n, %i; if %past {; return; }; barrier; store %to, 1i32"
    ));
}

#[test]
fn too_much_private_memory_is_refused() {
    let body = "%array: ptr = private 600000 align 4; %slot: ptr = offset %array, %bytes
        store %slot, 1i32; %other: ptr = offset %array, %n; %v: i32 = load %other; store %to, %v";
    let reason = try_program([64, 1, 1], body).err().unwrap();
    assert!(reason.contains("600000") && reason.contains("524288"), "{reason}");
}

#[test]
fn a_shuffle_by_a_fixed_mask_is_a_fixed_permutation() {
    let text = |source: &str| {
        let body = format!(
            "%x: i64 = local_id.x; %low: i32 = truncate %x; %lane: i32 = and %low, 31i32; {source}
            %v: f32 = load %to; %w: f32 = shuffle -1i32, %v, %source; store %to, %w"
        );
        try_program([64, 1, 1], &body).unwrap().text
    };
    assert!(!text("%source: i32 = xor %lane, 4i32").contains("vpermi2var"));
    assert!(text("%source: i32 = ushr %low, 1i32").contains("vpermi2var"));
}

#[test]
fn a_level_of_a_tree_runs_only_for_the_items_that_it_has() {
    let body = "%x: i64 = local_id.x; %left: i64 = mul %x, 64i64; %right: i64 = add %left, 63i64
        %has: bool = ult %right, 256i64; if %has {; store %to, 1.0f32; }";
    let text = try_program([256, 1, 1], body).unwrap().text;
    assert!(text.contains("<4 x float>") && !text.contains("<16 x float>"), "{text}");
}

#[test]
fn updates_are_gathered_only_where_nothing_can_tell() {
    let is_gathered = |more: &str| {
        let body = format!("%old: i32 = atomic add relaxed device %to, 1i32; {more}");
        // That is how a table finds an address's slot.
        try_program([64, 1, 1], &body).unwrap().text.contains(", 8184")
    };
    assert!(is_gathered("%v: i32 = load %in; %again: i32 = atomic add relaxed device %out, %v"));
    for observer in [
        "%again: i32 = atomic add relaxed device %out, %old",
        "%v: i32 = atomic load relaxed device %out; %again: i32 = atomic add relaxed device %to, %v",
        "%other: i32 = atomic or relaxed device %out, 1i32",
        "%wider: i64 = atomic add relaxed device %out, 1i64",
        "store %to, 0i32",
        "fence release device",
    ] {
        assert!(!is_gathered(observer), "{observer}");
    }
}
