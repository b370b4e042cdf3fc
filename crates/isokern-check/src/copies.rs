//! Removes most of the copies that reading and writing variables make, and jumps to the next step.
//!
//! No access, check or arithmetic is touched, so the checker still sees the kernel as it was written.

use crate::Program;
use crate::program::{Action, Reg};
use crate::renumber::last_needs;

pub(crate) fn remove_copies(program: &mut Program) {
    let ends = last_needs(program);
    let mut writes = vec![Vec::new(); program.register_count];
    for (at, step) in program.steps.iter().enumerate() {
        step.results.iter().for_each(|&reg| writes[reg].push(at));
    }
    let mut same_as: Vec<Reg> = (0..program.register_count).collect();
    let mut is_needed = vec![true; program.steps.len()];
    for (at, step) in program.steps.iter_mut().enumerate() {
        step.args.iter_mut().for_each(|arg| *arg = same_as[*arg]);
        match (step.action, &step.args[..], &step.results[..]) {
            (Action::Jump(target), ..) => is_needed[at] = target != at + 1,
            // A register that only this step writes may be its source, while that stays as it is.
            (Action::Copy, &[from], &[to]) if writes[to].len() == 1 => {
                let next_write = writes[from].get(writes[from].partition_point(|&it| it <= at));
                if next_write.is_none_or(|&next| next > ends[to]) {
                    (same_as[to], is_needed[at]) = (from, false);
                }
            }
            _ => {}
        }
    }
    remove_steps(program, &is_needed);

    let ends = last_needs(program);
    for (at, step) in program.steps.iter_mut().enumerate() {
        if let (Action::Copy, &[from]) = (step.action, &step.args[..])
            && writes[from].len() == 1
            && ends[from] == at
        {
            step.action = Action::Move;
        }
    }
}

fn remove_steps(program: &mut Program, is_needed: &[bool]) {
    let kept_before = is_needed
        .iter()
        .scan(0, |kept, &is_needed| Some(std::mem::replace(kept, *kept + usize::from(is_needed))));
    let places: Vec<usize> = kept_before.collect();
    let mut is_needed = is_needed.iter();
    program.steps.retain(|_| is_needed.next() == Some(&true));
    for step in &mut program.steps {
        if let Action::Jump(target) | Action::JumpUnless(target) | Action::Repeat(target, _) =
            &mut step.action
        {
            *target = places[*target];
        }
    }
}
