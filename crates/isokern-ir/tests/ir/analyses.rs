//! The analyses that back ends ask for.

use isokern_ir::analysis::{origins, ranges, spin_loops, uses_groups, waiting_loops};
use isokern_ir::{Function, Op, Space, Value};

use crate::run::{kernel, line, module, specialization};

/// The argument at `index` of each store.
fn stored(function: &Function, index: usize) -> Vec<Value> {
    let mut values = Vec::new();
    function.body.walk(&mut |inst| {
        values.extend(matches!(inst.op, Op::Store { .. }).then(|| inst.args[index]));
    });
    values
}

#[test]
fn origins_follow_offsets_selects_and_loops() {
    let body = "%tile: ptr = shared 64 align 4
        %either: ptr = select %c, %out, %in
        %mixed: ptr = loop 'swap (%p: ptr = %tile, %q: ptr = %tile) {
            store %q, 1i8
            if %c {
                break 'swap %p
            }
            %next: ptr = offset %q, 1i64
            continue 'swap %either, %next
        }
        %loaded: ptr = load %out
        store %either, 1i8
        store %mixed, 1i8
        store %loaded, 1i8";
    let function = &kernel("%c: bool", body).functions[0];
    let origins = origins(function);
    let found = stored(function, 0).into_iter();
    let found: Vec<_> =
        found.map(|p| (origins.space(p), origins.allocations(p).map(<[_]>::len))).collect();
    let (shared, global) = (Some(Space::Shared), Some(Space::Global));
    assert_eq!(found, [(shared, Some(1)), (global, Some(2)), (None, Some(3)), (None, None)]);
}

#[test]
fn ranges_know_ids_masks_and_counters() {
    let body = "%lane: i64 = local_id.x
        %bytes: i64 = mul %lane, 4i64
        store %out, %bytes
        %masked: i64 = and %n, 240i64
        store %out, %masked
        loop 'each (%i: i64 = 16i64) {
            %done: bool = ule 100i64, %i
            if %done {
                break 'each
            }
            store %out, %i
            %next: i64 = add %i, 8i64
            continue 'each %next
        }";
    let function = &kernel("%n: i64", body).functions[0];
    let ranges = ranges(function, &specialization(&line(64, 64)));
    let found = stored(function, 1).into_iter().map(|value| ranges.of(value));
    let found: Vec<_> = found.map(|range| (range.min, range.max, range.trailing_zeros)).collect();
    assert_eq!(found, [(0, 252, 2), (0, 240, 4), (16, 104, 3)]);
}

#[test]
fn a_loop_waits_only_if_another_item_can_decide_its_end() {
    let read = "%heard: i32 = atomic load relaxed device %out\n%set: bool = ne %heard, 0i32";
    let kinds = |lines: &str| {
        let body = format!(
            "%cell: ptr = private 4 align 4
            loop 'l (%i: i32 = 0i32) {{
                %next: i32 = add %i, 1i32
                {lines}
                %done: bool = eq %key, 9i32
                if %done {{
                    break 'l
                }}
                continue 'l %next
            }}"
        );
        let function = &kernel("", &body).functions[0];
        (spin_loops(function).len(), waiting_loops(function).len())
    };
    let counted = "%key: i32 = add %i, 0i32";
    for (lines, expected) in [
        ("%key: i32 = volatile_load %out".into(), (1, 1)),
        ("%key: i32 = load %out".into(), (0, 0)),
        ("barrier\n%key: i32 = load %out".into(), (0, 1)),
        ("%key: i32 = ballot -1i32, true".into(), (0, 1)),
        (format!("barrier\n{counted}"), (0, 0)),
        (format!("{read}\nif %set {{\nstore %out, %i\n}}\n{counted}"), (0, 0)),
        (format!("{read}\nif %set {{\nreturn\n}}\n{counted}"), (1, 1)),
        (format!("{read}\nif %set {{\ncontinue 'l %i\n}}\n{counted}"), (1, 1)),
        (format!("{read}\nif %set {{\nstore %cell, 9i32\n}}\n%key: i32 = load %cell"), (1, 1)),
        (format!("{read}\n%key: i32 = if %set {{\nyield 9i32\n}} else {{\nyield 0i32\n}}"), (1, 1)),
    ] {
        assert_eq!(kinds(&lines), expected, "{lines}");
    }
}

#[test]
fn a_fault_ends_a_wait_only_in_a_loop_with_no_other_end() {
    let count = "%done: bool = eq %next, 9i32\nif %done {\nbreak 'l\n}";
    for fault in ["check #1 %set", "if %set {\ncheck #1 false\nstop\n}"] {
        for (end, waiting) in [(count, 0), ("", 1)] {
            let body = format!(
                "loop 'l (%i: i32 = 0i32) {{
                    %heard: i32 = atomic load relaxed device %out
                    %set: bool = ne %heard, 0i32
                    {fault}
                    %next: i32 = add %i, 1i32
                    {end}
                    continue 'l %next
                }}"
            );
            assert_eq!(waiting_loops(&kernel("", &body).functions[0]).len(), waiting, "{body}");
        }
    }
}

#[test]
fn groups_are_used_through_calls() {
    let uses = |line: &str| {
        let callee = format!("func @f \"\" () {{\n{line}\nreturn\n}}");
        let caller = "kernel \"k\" @k ()\nfunc @k \"\" () {\ncall @f\nreturn\n}";
        uses_groups(&module(&format!("{caller}\n{callee}")), 0)
    };
    assert!(!uses("%x: i64 = global_id.x") && !uses("%x: i64 = global_size.y"));
    assert!(uses("%x: i64 = local_id.x") && uses("barrier") && uses("%p: ptr = launch_shared"));
}
