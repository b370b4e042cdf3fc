//! The passes as a whole.

use isokern_ir::passes::{Tuning, prepare_observed};
use isokern_ir::{MAX_DEPTH, verify};

use crate::run::{Pair, kernel, line, specialization};

/// Loops of 16 turns each, one inside the other, that add to the output.
fn nest(depth: usize) -> String {
    let open = |at| {
        format!(
            "loop 'l{at} (%i{at}: i32 = 0i32) {{
            %done: bool = ule 16i32, %i{at}
            if %done {{ break 'l{at} }}\n"
        )
    };
    let close = |at| format!("%next: i32 = add %i{at}, 1i32\ncontinue 'l{at} %next\n}}\n");
    let opened: String = (0..depth).map(open).collect();
    let closed: String = (0..depth).rev().map(close).collect();
    format!("{opened}%old: i32 = atomic add relaxed device %out, %i0\n{closed}")
}

#[test]
fn nested_loops_do_not_multiply_the_code() {
    let pair = Pair::new(&kernel("", &nest(4)), line(1, 1), &Tuning::gpu());
    pair.assert_same(&[]);
    assert!(pair.prepared.function().to_string().lines().count() < 1000);
}

#[test]
fn the_deepest_valid_kernel_is_prepared_and_each_pass_is_named() {
    let work = || {
        let module = kernel("", &nest(MAX_DEPTH - 1));
        let (specialization, mut names) = (specialization(&line(1, 1)), Vec::new());
        let observer = &mut |name, _: &_| names.push(name);
        let prepared = prepare_observed(&module, 0, &specialization, &Tuning::gpu(), observer);
        verify(prepared.module()).unwrap();
        names
    };
    // The runtime, too, compiles on a thread with a large stack.
    let names =
        std::thread::Builder::new().stack_size(16 << 20).spawn(work).unwrap().join().unwrap();
    assert_eq!(names[..2], ["inline", "specialize"]);
    assert!(names.contains(&"unroll") && names.ends_with(&["poll_faults"]));
}
