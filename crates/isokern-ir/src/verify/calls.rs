//! Checks the call graph: no cycle, and nothing too deep or too large to inline.

use super::{MAX_DEPTH, MAX_INSTRUCTIONS};
use crate::{Function, Module, Op, Region};

/// What a function comes to with its calls inlined.
#[derive(Clone, Copy, Default)]
struct Extent {
    depth: usize,
    instructions: u64,
}

pub(super) fn too_deep() -> String {
    format!("branches, loops and calls are nested more than {MAX_DEPTH} deep; flatten some")
}

pub(super) fn check(module: &Module) -> Result<(), (&Function, String)> {
    let count = module.functions.len();
    let (mut extents, mut entered) = (vec![None; count], vec![false; count]);
    // A function is on the list twice: to list its callees, and to be measured after them.
    let mut pending: Vec<_> = (0..count).map(|index| (index, false)).collect();
    while let Some((index, callees_done)) = pending.pop() {
        let function = &module.functions[index];
        if callees_done {
            let extent = measure(&function.body, &extents);
            if extent.depth > MAX_DEPTH {
                return Err((function, too_deep()));
            }
            if extent.instructions > MAX_INSTRUCTIONS {
                let problem = format!(
                    "with its calls inlined it has {} instructions, and the most is \
                     {MAX_INSTRUCTIONS}; turn repeated calls into loops",
                    extent.instructions
                );
                return Err((function, problem));
            }
            extents[index] = Some(extent);
        } else if extents[index].is_none() {
            if std::mem::replace(&mut entered[index], true) {
                return Err((function, "it calls itself; turn the recursion into a loop".into()));
            }
            pending.push((index, true));
            function.body.walk(&mut |inst| {
                if let Op::Call(callee) = inst.op {
                    pending.push((callee.0 as usize, false));
                }
            });
        }
    }
    Ok(())
}

fn measure(region: &Region, extents: &[Option<Extent>]) -> Extent {
    let mut total = Extent { depth: 0, instructions: region.insts.len() as u64 };
    for inst in &region.insts {
        let callee = if let Op::Call(id) = inst.op { extents[id.0 as usize] } else { None };
        for inner in inst.regions.iter().map(|nested| measure(nested, extents)).chain(callee) {
            total.depth = total.depth.max(inner.depth + 1);
            total.instructions += inner.instructions;
        }
    }
    total
}
