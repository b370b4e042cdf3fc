//! Launches the example `sum_of_squares`, and those of the `kernels` benchmarks that order anything.
//! Only the histogram's result is looked at, since it alone can be wrong without a race.

use isokern::prelude::*;
use isokern::{Queue, Result};

#[allow(dead_code)]
#[path = "../../../../isokern-bench/src/kernels/device.rs"]
mod bench;

#[allow(dead_code)]
mod example {
    include!("../../../../isokern/examples/sum_of_squares.rs");

    pub fn launch(queue: &isokern::Queue) -> isokern::Result<()> {
        let (values, mut sums, mut count) = (queue.zeros(500)?, queue.zeros(2)?, queue.zeros(1)?);
        sum_of_squares::launch(queue, Grid::groups(2, 256), &values, &mut sums, &mut count)?;
        queue.wait()
    }
}

pub fn launch(queue: &Queue) -> Result<()> {
    use bench::{GROUP, TILE, VALUES_PER_ITEM, exact};
    let (input, mut out) = (queue.zeros::<f32>(8 * GROUP)?, queue.zeros::<f32>(8 * GROUP)?);
    let (line, tiles) = (Grid::groups(2, GROUP), Grid::groups([2, 2], [TILE, TILE]));
    exact::nbody::launch(queue, line, &mut out, &input, 2 * GROUP as u32)?;
    exact::matmul::launch(queue, tiles, &mut out, &input, &input, 2 * TILE as u32)?;
    exact::transpose::launch(queue, tiles, &mut out, &input, 2 * TILE as u32)?;
    exact::reduction::launch(queue, line, &mut out, &input)?;
    let values = (0..(2 * GROUP * VALUES_PER_ITEM) as u32).map(|index| index / 3);
    let values = queue.upload(&Vec::from_iter(values))?;
    let mut counts = queue.zeros(GROUP)?;
    exact::histogram::launch(queue, line, &mut counts, &values)?;
    assert_eq!(queue.download(&counts)?.iter().sum::<i32>() as usize, values.len());
    example::launch(queue)
}
