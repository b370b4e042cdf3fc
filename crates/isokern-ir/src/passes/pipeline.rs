//! The passes by name, and the order in which they run.

use super::Context;
use super::branches_to_selects::branches_to_selects;
use super::carry_loads::carry_loads;
use super::expand_division::expand_division;
use super::flatten::flatten;
use super::forward_loads::forward_loads;
use super::fuse::fuse;
use super::group_checks::group_checks;
use super::hoist_allocations::hoist_allocations;
use super::hoist_invariants::hoist_invariants;
use super::index_pointers::index_pointers;
use super::narrow::{narrow, narrow_flags};
use super::poll_faults::poll_faults;
use super::promote::{promote, promote_indexed};
use super::reduce_strength::reduce_strength;
use super::remove_dead_code::remove_dead_code;
use super::simplify::simplify;
use super::specialize::specialize;
use super::split_addresses::split_addresses;
use super::split_choices::split_choices;
use super::thread_jumps::thread_jumps;
use super::unroll::{unroll, unroll_short};
use super::unroll_partially::unroll_partially;
use super::version_loops::version_loops;
use crate::{Function, Op, verify_function};

type Run = fn(&mut Function, &mut Context);

/// Told each pass's name and what it left, for dumps and timings.
pub type Observer<'a> = &'a mut dyn FnMut(&'static str, &Function);

/// A function with its name.
struct Pass(&'static str, Run);

macro_rules! passes {
    ($($pass:ident),*) => {
        &[$(Pass(stringify!($pass), $pass)),*]
    };
}

/// Stopping early only leaves code less tidy, so these bound the time that compiling takes.
const MAX_TIDY_ROUNDS: usize = 8;
const MAX_UNROLLED_NEST: usize = 4;

pub(super) struct Pipeline<'a> {
    pub function: Function,
    pub context: Context<'a>,
    pub observer: Observer<'a>,
}

impl Pipeline<'_> {
    pub fn prepare(&mut self) {
        self.finished("inline");
        self.run(passes![specialize]);
        if self.context.tuning.optimize {
            self.optimize();
        } else {
            self.run(passes![hoist_allocations]);
        }
        self.run(passes![poll_faults]);
    }

    /// Takes variables out of memory, and unrolls short loops.
    pub fn expose(&mut self) {
        // Memory is promoted where it is declared, so that outer loops need not carry it.
        self.run(passes![promote, remove_dead_code, flatten]);
        self.tidy();
        self.run(passes![hoist_allocations]);
        self.improve(passes![index_pointers]);
        self.improve(passes![narrow_flags]);
        self.improve_loops(passes![unroll_short], false);
        self.improve_loops(passes![unroll], self.context.tuning.version_loops);
        self.improve(passes![split_choices]);
        self.improve(passes![promote_indexed]);
    }

    fn optimize(&mut self) {
        let tuning = *self.context.tuning;
        self.expose();
        let loops = self.has_loops();
        if loops {
            self.improve(passes![carry_loads]);
        }
        if loops && tuning.reduce_strength {
            self.run(passes![split_addresses, simplify, remove_dead_code, hoist_invariants]);
            self.improve(passes![reduce_strength]);
        }
        if loops && tuning.unroll_factor > 1 {
            self.improve(passes![unroll_partially]);
        }
        self.run(passes![split_addresses]);
        if tuning.expand_division {
            self.run(passes![expand_division, simplify, remove_dead_code]);
        }
        if tuning.narrow {
            self.run(passes![narrow]);
        }
        self.tidy();
        if loops {
            self.improve(passes![hoist_invariants]);
        }
        if tuning.fuse && self.context.kernel.fast_math {
            self.run(passes![fuse, simplify, remove_dead_code]);
        }
        if tuning.group_checks {
            self.run(passes![group_checks, remove_dead_code]);
        }
    }

    /// Works outward through nested loops.
    fn improve_loops(&mut self, unrolling: &[Pass], versions: bool) {
        for _ in 0..MAX_UNROLLED_NEST {
            if !self.has_loops() {
                break;
            }
            if versions {
                self.improve(passes![hoist_invariants]);
                self.improve(passes![version_loops]);
            }
            if !self.improve(unrolling) {
                break;
            }
        }
    }

    fn has_loops(&self) -> bool {
        let is_loop = |op| matches!(op, Op::Loop(_));
        self.function.body.contains(&is_loop)
    }

    /// Runs passes, and tidies up if they changed anything. Says whether they did.
    fn improve(&mut self, passes: &[Pass]) -> bool {
        let changed = self.run(passes);
        if changed {
            self.run(passes![flatten]);
            self.tidy();
        }
        changed
    }

    fn tidy(&mut self) {
        self.run(passes![simplify, remove_dead_code]);
        for _ in 0..MAX_TIDY_ROUNDS {
            let passes =
                passes![promote, flatten, branches_to_selects, thread_jumps, forward_loads];
            if !self.run(passes) {
                break;
            }
            self.run(passes![simplify, remove_dead_code]);
        }
    }

    /// Whether any of the passes reported a change.
    fn run(&mut self, passes: &[Pass]) -> bool {
        self.context.changed = false;
        for Pass(name, pass) in passes {
            pass(&mut self.function, &mut self.context);
            self.finished(name);
        }
        self.context.changed
    }

    fn finished(&mut self, name: &'static str) {
        (self.observer)(name, &self.function);
        if cfg!(debug_assertions)
            && let Err(error) = verify_function(self.context.module, &self.function)
        {
            panic!("the pass `{name}` broke the IR: {error}");
        }
    }
}
