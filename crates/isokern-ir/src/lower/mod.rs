//! Passes that replace what a GPU cannot do with what it can.
//!
//! An emitter runs them on a copy of a prepared kernel's function, which has no calls.

mod float_atomics;
pub mod portable;
mod record;
mod reports;

pub use float_atomics::{Support, expand_float_atomics};
pub use record::{LOG_WORDS, MAX_ITEMS, RECORD_WORDS, Sites};
pub use reports::{REPORT_PARAMETERS, lower_reports};

use crate::{Builder, Function, Inst, Region};

/// Rebuilds a region, nested ones first. `replace` appends what stands for each instruction.
fn rewrite(
    b: &mut Builder<&mut Function>,
    region: Region,
    replace: &mut impl FnMut(&mut Builder<&mut Function>, Inst),
) -> Region {
    b.open(&[]);
    for mut inst in region.insts {
        inst.regions = inst.regions.into_iter().map(|inner| rewrite(b, inner, replace)).collect();
        b.location = inst.location;
        replace(b, inst);
    }
    Region { params: region.params, ..b.close(region.exit.kind, &region.exit.args) }
}
