//! Questions about a function that passes and back ends ask. None changes anything.

mod aliasing;
mod counter;
mod definitions;
mod flow;
mod groups;
mod origins;
pub(crate) mod ranges;
pub mod uniformity;
mod waiting;

pub use aliasing::Aliasing;
pub use counter::{Counter, step_of};
pub(crate) use definitions::negate;
pub use definitions::{Definitions, Expression};
pub use flow::{for_each_flow, is_meeting, use_counts};
pub use groups::uses_groups;
pub use origins::{Allocation, Origins, origins};
pub use ranges::{Range, Ranges, ranges};
pub use waiting::{spin_loops, waiting_loops};
