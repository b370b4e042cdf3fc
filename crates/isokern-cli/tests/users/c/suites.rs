//! The programs that test themselves.

use super::{Program, SANITIZE, basics, device_for};

#[test]
fn each_call_works_and_leaks_nothing() {
    let program = Program::named("calls.c", SANITIZE);
    let ran = program.passes(program.on("cpu", basics::module()).env("ISOKERN_LLVM", "off"));
    assert_eq!(ran.err, "", "all the code must be ready, or the interpreter warns");
    assert_eq!(ran.out, "before\nfrom a kernel\nafter\npassed\n");
    program.passes(&mut program.on("check", basics::module()));
}

#[test]
fn each_call_works_on_gpus() {
    // Their drivers are not clean under the sanitizers.
    let program = Program::named("calls.c", &[]);
    for back_end in ["cuda", "vulkan", "opencl"] {
        if device_for("the C calls", back_end).is_some() {
            program.passes(&mut program.on(back_end, basics::module()));
        }
    }
}

#[test]
fn bad_input_gives_a_code_and_a_message() {
    let program = Program::named("bad_input.c", SANITIZE);
    assert_eq!(program.passes(&mut program.on("cpu", basics::module())).err, "");
}

#[test]
fn the_algorithms_match_loops_on_the_host() {
    let program = Program::named("algorithms.c", SANITIZE);
    program.passes(&mut program.on("cpu", basics::module()));
}

#[test]
fn threads_share_handles_and_keep_their_own_errors() {
    let program = Program::named("threads.c", SANITIZE);
    program.passes(&mut program.on("cpu", basics::module()));
}

#[test]
fn the_cxx_header_owns_handles_and_throws() {
    let program = Program::named("wrapper.cpp", SANITIZE);
    for back_end in ["cpu", "check"] {
        program.passes(&mut program.on(back_end, basics::module()));
    }
}

#[test]
fn cuda_pointers_and_streams_are_borrowed_and_lent() {
    let program = Program::named("borrowing.c", &[]);
    if device_for("borrowing from C", "cuda").is_some() {
        program.passes(&mut program.on("cuda", basics::module()));
    }
}

#[test]
fn a_race_in_a_module_is_found_at_its_line_even_if_nobody_waits() {
    let (program, (file, line)) = (Program::named("race.c", &[]), basics::BUMP_PLACE);
    let place = format!("--> {file}:{line}:");
    let ran = program.0.finish(&mut program.on("check", basics::module()));
    ran.assert(1, &["error[data-race]", &place, "bytes[0] += 1;", "0 warnings"]);

    let mut alone = program.on("cpu", basics::module());
    program.0.finish(alone.env("ISOKERN_DEVICE", "check")).assert(0, &["data-race", file]);
}
