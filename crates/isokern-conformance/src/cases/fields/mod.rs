//! Sparse fields, against hash maps and plain loops.

pub mod activity;
pub mod copies;
pub mod layouts;
pub mod lists;
pub mod mistakes;
mod model;
pub mod scenes;
pub mod seeded;

mod prelude {
    pub use isokern::field::*;

    pub use crate::cases::prelude::*;

    /// 16 by 16 cells of `x`, in 16 `blocks`.
    pub fn small_blocks() -> Layout<2> {
        Layout::new().pointer([4, 4]).named("blocks").dense([4, 4]).field::<i32>("x")
    }

    pub fn sorted_cells<const D: usize>(level: &TreeLevel<D>) -> Result<Vec<[i32; D]>> {
        let mut cells = level.coordinates()?.to_vec()?;
        cells.sort_unstable();
        Ok(cells)
    }

    /// In row-major order.
    pub fn cells_of<const D: usize>(shape: [usize; D]) -> impl Iterator<Item = [i32; D]> {
        (0..shape.iter().product()).map(move |number: usize| {
            let stride = |axis: usize| shape[axis + 1..].iter().product::<usize>();
            std::array::from_fn(|axis| (number / stride(axis) % shape[axis]) as i32)
        })
    }
}
