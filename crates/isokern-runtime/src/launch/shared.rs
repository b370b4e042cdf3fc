//! How much shared memory a kernel declares.

use isokern_ir::{FunctionId, Module, Op};

/// Counts the kernel as written, so that what is refused does not depend on the optimiser.
pub(super) fn fixed_bytes(module: &Module, function: FunctionId) -> u64 {
    count(module, function, &mut vec![None; module.functions.len()])
}

/// A function's memory counts once for each call, but is worked out only once.
fn count(module: &Module, function: FunctionId, known: &mut [Option<u64>]) -> u64 {
    if let Some(bytes) = known[function.0 as usize] {
        return bytes;
    }
    let mut bytes = 0u64;
    module[function].body.walk(&mut |inst| {
        bytes = bytes.saturating_add(match inst.op {
            Op::Shared(layout) => layout.size,
            Op::Call(callee) => count(module, callee, known),
            _ => 0,
        });
    });
    known[function.0 as usize] = Some(bytes);
    bytes
}
