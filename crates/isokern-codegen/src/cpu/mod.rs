//! The CPU back end: items become the lanes of vectors, and LLVM only selects instructions.
//!
//! `plan` cuts a kernel at its barriers. For each piece, `width` chooses how many items run at
//! once, `tile` arranges them, `guesses` says what a fast version may suppose, and `emit` writes
//! that version and a general one, through `llvm`. A kernel whose items may wait for one another
//! in ways that lockstep cannot follow runs them one at a time instead, pausing where they wait.

pub mod abi;
mod buffers;
mod emit;
mod guesses;
mod llvm;
mod plan;
mod rewrite;
mod scratch;
mod tally;
mod target;
#[cfg(test)]
mod tests;
mod tile;
mod width;

use isokern_ir::passes::Prepared;
use isokern_ir::{Function, Layout, Module, Type, analysis};

use abi::{Frame, Frames, Pause};
use buffers::Buffers;
use emit::{Context, Ended, Pauses};
use llvm::{Operand, Ty, Writer, effect};
use scratch::Scratch;
use tally::Tally;
pub use target::{Architecture, Target};

/// The passes that LLVM is to run on a program's text. They tidy up after our simple emitter.
pub const LLVM_PASSES: &str =
    "function(sroa,early-cse<memssa>,simplifycfg,adce,loop-mssa(licm),early-cse,simplifycfg)";

pub struct Program {
    /// An LLVM module that defines [`abi::ENTRY`].
    pub text: String,
    /// What each thread needs, before the shared memory that is sized at launch.
    pub scratch_bytes: u64,
    /// Present if the items are resumable.
    pub frames: Option<Frames>,
}

/// Fails with the reason why the kernel cannot run on a CPU.
pub fn compile(prepared: &Prepared, target: Target) -> Result<Program, String> {
    let mut w = Writer::new(target, prepared.kernel().fast_math);
    let buffers = Buffers::new(prepared.function());
    let kernel = Kernel::begin(&mut w, prepared, &buffers);
    let mut function = prepared.function().clone();
    rewrite::narrow_scopes(&mut function);
    let yielding = analysis::spin_loops(&function);
    let plan = yielding.is_empty().then(|| {
        let mut function = function.clone();
        rewrite::share_steps(&mut function);
        rewrite::interleave_private_arrays(&mut function, kernel.group_size);
        plan::lockstep(&function, kernel.group_size)
    });
    let (scratch, frames) = match plan.flatten() {
        Some(plan) => (kernel.run_groups(&mut w, &function, &plan)?, None),
        None => kernel.resume_item(&mut w, &plan::resumable(&function, yielding))?,
    };
    effect!(w, "ret i32 {}", Pause::Ended as u32);
    Ok(Program {
        text: w.finish(abi::ENTRY, target.features(has_small_integers(&function))),
        scratch_bytes: scratch.bytes,
        frames,
    })
}

fn has_small_integers(function: &Function) -> bool {
    let mut found = false;
    function
        .body
        .for_each_use(&mut |value| found |= matches!(function.ty(value), Type::I8 | Type::I16));
    found
}

/// The function being written, and its parameters: see [`abi::Entry`].
struct Kernel<'a> {
    module: &'a Module,
    buffers: &'a Buffers,
    group_size: [u32; 3],
    disjoint: bool,
    pointers: [Operand; 3],
    group: [Operand; 3],
    end: Operand,
}

impl<'a> Kernel<'a> {
    fn begin(w: &mut Writer, prepared: &'a Prepared, buffers: &'a Buffers) -> Self {
        let launch =
            format!("noalias readonly align 8 dereferenceable({})", size_of::<abi::Launch>());
        Self {
            module: prepared.module(),
            buffers,
            group_size: prepared.specialization().group_size,
            disjoint: prepared.specialization().disjoint && !prepared.kernel().indirect,
            pointers: [&*launch, "noalias align 64", ""].map(|facts| w.param(Ty::PTR, facts)),
            group: [(); 3].map(|()| w.param(Ty::I64, "")),
            end: w.param(Ty::I64, ""),
        }
    }

    fn items(&self) -> u32 {
        self.group_size.iter().product()
    }

    fn context(&self, w: &mut Writer, table: &'a plan::Table, layout: &'a Scratch) -> Context<'a> {
        let Self { module, group_size, group, pointers: [launch, scratch, worker], .. } = *self;
        let dummy = w.stack(Ty::I64);
        w.store(dummy, Ty::I64.constant(0));
        let (segments, tallies, ended) = (&[], &[], None);
        Context {
            buffers: self.buffers,
            module,
            table,
            segments,
            tallies,
            group_size,
            layout,
            launch,
            scratch,
            worker,
            group,
            dummy,
            ended,
        }
    }

    fn run_groups(
        &self,
        w: &mut Writer,
        function: &Function,
        plan: &plan::Plan,
    ) -> Result<Scratch, String> {
        let regions = plan.segments.iter().map(|segment| &segment.region).chain([&plan.spine]);
        let interleaves = plan.segments.iter().any(|segment| !segment.is_last);
        let mut layout = Scratch::new(regions.flat_map(|r| &r.insts), self.items(), interleaves)?;
        let tallies =
            if self.disjoint { Tally::find_all(function, &mut layout) } else { Vec::new() };
        let mut cx = self.context(w, &plan.table, &layout);
        cx.segments = &plan.segments;
        cx.tallies = &tallies;
        tallies.iter().for_each(|tally| tally.begin(w, cx.scratch));
        cx.ended = plan.outlives_items().then(|| Ended::new(w, self.items()));
        let params = cx.params(w, &plan.spine);

        let (x, next, done, end) = (w.variable(Ty::I64), w.block(), w.block(), w.block());
        w.set(x, self.group[0]);
        w.fall_into(next);
        cx.group[0] = w.get(x);
        emit::scalar(w, &cx, &plan.spine, &params, Ty::I64.constant(0), None, done);
        w.start(done);
        if let Some(ended) = cx.ended {
            ended.reset(w);
        }
        let following = w.plus(cx.group[0], 1);
        w.set(x, following);
        let more = w.icmp("ult", following, self.end);
        w.branch(more, next, end);
        w.start(end);
        tallies.iter().for_each(|tally| tally.flush(w, cx.scratch));
        Ok(layout)
    }

    fn resume_item(
        &self,
        w: &mut Writer,
        plan: &plan::Resumable,
    ) -> Result<(Scratch, Option<Frames>), String> {
        let mut layout = Scratch::new(&plan.prologue, self.items(), true)?;
        let stride = (size_of::<Frame>() + 8 * plan.kept.len()) as u64;
        let offset = layout.reserve(Layout { size: stride * u64::from(self.items()), align: 8 });
        let cx = self.context(w, &plan.table, &layout);
        let params = cx.params(w, &plan.body);
        let frames = w.advance(cx.scratch, offset as i64);
        let skipped = w.op_by("mul", self.end, stride as i64);
        let (pauses, done) = (Pauses { plan, frame: w.offset(frames, skipped) }, w.block());
        emit::scalar(w, &cx, &plan.body, &params, self.end, Some(&pauses), done);
        w.start(done);
        Ok((layout, Some(Frames { offset, stride })))
    }
}
