//! `print!` and `println!` in kernels.

use isokern_runtime::testing::capture;

use super::prelude::*;

fn printed_by(queue: &Queue, launch: impl FnOnce() -> Result<Event>) -> Result<String> {
    let (launched, text) = capture(queue, launch);
    launched.map(|_| text)
}

fn text_is_ordered_by_item_whatever_ran_first(queue: &Queue) -> Result<()> {
    #[kernel]
    fn count_up() {
        let i = global_id().x;
        for step in 0..i % 3 {
            print!("{i}.{step} ");
        }
        barrier();
        println!("end");
    }
    let text = printed_by(queue, || count_up::launch(queue, Grid::groups(9, 45)))?;
    let steps = |i| (0..i % 3).map(|step| format!("{i}.{step} ")).collect::<String>();
    assert_same(
        &Vec::from_iter(text.lines().map(String::from)),
        (0..405).map(|i| steps(i) + "end"),
    );
    Ok(())
}

fn values_look_as_they_do_on_the_host(queue: &Queue) -> Result<()> {
    #[kernel]
    fn show(a: i8, b: u64, c: f32, d: f64) {
        println!(
            "{a} {a:#06x} {b} {b:>22} {c} {c:+.2} {d:?} {d:e} {} {:<4}|",
            a < 0,
            a as u16 >> 9
        );
    }
    for (a, b, c, d) in [(-7i8, u64::MAX, 0.1f32, 1e300f64), (127, 0, f32::NAN, -0.0)] {
        assert_eq!(
            printed_by(queue, || show::launch(queue, Grid::items(1), a, b, c, d))?,
            format!(
                "{a} {a:#06x} {b} {b:>22} {c} {c:+.2} {d:?} {d:e} {} {:<4}|\n",
                a < 0,
                a as u16 >> 9
            )
        );
    }
    Ok(())
}

fn text_that_looks_like_code_stays_text(queue: &Queue) -> Result<()> {
    #[kernel]
    fn größe() {
        println!("%s %n \"; }} ret; /* \\00 \0 {{}} é");
    }
    let text = printed_by(queue, || größe::launch(queue, Grid::items(1)))?;
    assert_eq!(text, "%s %n \"; } ret; /* \\00 \0 {} é\n");
    Ok(())
}

fn an_item_prints_up_to_its_fault(queue: &Queue) -> Result<()> {
    #[kernel]
    fn inverse() {
        print!("<{}", global_id().x);
        print!(" {}>", 6 / (global_id().x as i32 - 1));
    }
    let text = printed_by(queue, || inverse::launch(queue, Grid::items(3)))?;
    assert_eq!(text, "<0 -6><1<2 6>");
    assert_eq!(fault_of(queue.wait()).item(), [1, 0, 0]);
    Ok(())
}

fn launches_print_in_their_own_order(queue: &Queue) -> Result<()> {
    #[kernel]
    fn say(launch: usize, item: usize) {
        if global_id().x == item {
            print!("{launch} ");
        }
    }
    let all =
        || (0..50).try_for_each(|n| say::launch(queue, Grid::items(999), n, 900 - n).map(drop));
    let (launched, text) = capture(queue, all);
    assert_eq!(text, (0..50).map(|n| format!("{n} ")).collect::<String>());
    launched
}

cases![
    text_is_ordered_by_item_whatever_ran_first,
    values_look_as_they_do_on_the_host,
    text_that_looks_like_code_stays_text,
    an_item_prints_up_to_its_fault,
    launches_print_in_their_own_order,
];
