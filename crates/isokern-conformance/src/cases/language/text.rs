//! Compound values in messages, and the faults of `std`'s methods.

use isokern_runtime::testing::capture;

use super::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Value)]
enum Colour {
    Red,
    Green,
}

#[derive(Clone, Copy, Debug, Value)]
struct Pixel {
    colour: Colour,
    depth: Option<f32>,
    id: Id,
}

#[derive(Clone, Copy, Debug, Value)]
struct Id(u8, [i16; 2]);

fn compound_values_print_as_debug_does(queue: &Queue) -> Result<()> {
    #[kernel]
    #[expect(clippy::print_literal, reason = "that is tested")]
    fn show(pixel: Pixel, half: f16) {
        println!("{pixel:.1?} {{{1:?}}} {0} {name:?} {half}", "text", (1,), name = &pixel.id.1);
    }
    for (colour, depth) in [(Colour::Red, Some(0.25)), (Colour::Green, None)] {
        let (pixel, half) = (Pixel { colour, depth, id: Id(3, [-1, 2]) }, f16::from_f32(1.5));
        let launch = || show::launch(queue, Grid::items(1), pixel, half)?.wait();
        let (result, printed) = capture(queue, launch);
        result?;
        assert_eq!(printed, format!("{pixel:.1?} {{(1,)}} text [-1, 2] 1.5\n"));
    }
    Ok(())
}

fn failures_say_what_std_does_at_the_callers_line(queue: &Queue) -> Result<()> {
    const FIRST_ARM: u32 = line!() + 4;
    #[kernel]
    fn fail(which: usize, colour: Colour, out: &mut [u32]) {
        match which {
            0 => assert_eq!(Some(colour), None, "at {}", out[0]),
            1 => assert!(out.len() > 2 && !out.is_empty()),
            2 => out[0] = *out.get(5).unwrap(),
            3 => out[0] = *out.get(5).expect("no {fifth}"),
            4 => out.swap(0, which),
            5 => out.copy_from_slice(&[1, 2, 3]),
            6 => out[..=which].fill(1),
            7 => (0..4).step_by(which - 7).for_each(|_| ()),
            _ => unreachable!("{which}"),
        }
    }
    let messages = [
        "assertion `left == right` failed: at 0\n  left: Some(Green)\n right: None",
        "assertion failed: out.len() > 2 && !out.is_empty()",
        "called `Option::unwrap()` on a `None` value",
        "no {fifth}",
        "index out of bounds: the len is 2 but the index is 4",
        "source slice length (3) does not match destination slice length (2)",
        "range end index 6 out of range for slice of length 2",
        "assertion failed: step != 0",
        "internal error: entered unreachable code: 8",
    ];
    for (which, message) in messages.into_iter().enumerate() {
        let mut out = queue.zeros(2)?;
        fail::launch(queue, Grid::items(1), which, Colour::Green, &mut out)?;
        let fault = fault_of(queue.download(&out));
        assert_eq!(fault.message(), message);
        assert_eq!((fault.file(), fault.line()), (file!(), FIRST_ARM + which as u32), "{message}");
    }
    Ok(())
}

fn a_message_is_evaluated_only_on_failure(queue: &Queue) -> Result<()> {
    #[kernel]
    fn pass(out: &mut [u32]) {
        assert!(out[0] == 0, "{}", out[9]);
        debug_assert!(out[0] == 1);
        out[0] = 2;
    }
    let mut out = queue.zeros(1)?;
    pass::launch(queue, Grid::items(1), &mut out)?;
    assert_eq!(queue.download(&out)?, [2]);
    Ok(())
}

cases![
    compound_values_print_as_debug_does,
    failures_say_what_std_does_at_the_callers_line,
    a_message_is_evaluated_only_on_failure,
];
