//! Which items of a group share a vector.

use isokern_ir::SUB_GROUP_SIZE;
use isokern_ir::analysis::uniformity::{Lanes, Shape};

/// Shorter rows are not worth loading one by one.
const LEAST_COLUMNS: u32 = 4;

/// Arranges `width` consecutive items, a power of two, into rows that each lie within one row of
/// the group. Then `base + x` is a plain vector access in each, whatever the group's shape.
pub fn lanes(group_size: [u32; 3], width: u32) -> Lanes {
    let mut long_axes = (0..3).filter(|&axis| group_size[axis] > 1);
    let fastest = long_axes.next().unwrap_or(0);
    let columns = match long_axes.next() {
        Some(_) => width.min(1 << group_size[fastest].trailing_zeros()),
        None => width,
    };
    let irregular = columns < width.min(LEAST_COLUMNS);
    let columns = if irregular { width } else { columns };
    let ids = std::array::from_fn(|axis| match axis {
        _ if width == 1 || group_size[axis] == 1 => Shape::Uniform,
        _ if irregular => Shape::Varying,
        _ if axis == fastest => Shape::Linear(1),
        _ if columns == width => Shape::Uniform,
        _ => Shape::Linear(0),
    });
    Lanes { rows: width / columns, columns, ids, sub_group: width == SUB_GROUP_SIZE }
}
