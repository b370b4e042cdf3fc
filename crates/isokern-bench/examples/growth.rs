//! Times the first launch of a kernel of some size, and gives the memory that it took.
//!
//! ```sh
//! cargo run --release -p isokern-bench --example growth maths|stencil|barriers|loops 1|10|100
//! ```

use std::time::Instant;

use isokern::prelude::*;

const GROUP: usize = 256;
const LEN: usize = 4 * GROUP;

/// About as much as `black_scholes` has.
#[func]
fn maths_step(x: f32, _: &[f32], _: &mut [f32]) -> f32 {
    (x.abs() + 1.5).ln() * (-x * x).exp() / (x * x + 1.0).sqrt() + (0.1 * x).exp()
}

/// Loads at checked indices that no other call shares.
#[func]
fn stencil_step(x: f32, values: &[f32], _: &mut [f32]) -> f32 {
    let at = global_id().x + (x as usize & 7);
    0.1 * (values[at] + values[at + 1] + values[at + 2] + values[at + 3] + values[at + 4])
}

/// As `reduction`.
#[func]
fn barriers_step(x: f32, _: &[f32], partial: &mut [f32]) -> f32 {
    let (lane, mut stride) = (local_id().x, GROUP / 2);
    barrier();
    partial[lane] = x;
    while stride > 0 {
        barrier();
        if lane < stride {
            partial[lane] += partial[lane + stride];
        }
        stride /= 2;
    }
    barrier();
    partial[0] / 256.0
}

/// A loop whose length depends on the data, as in `spmv`.
#[func]
fn loops_step(x: f32, values: &[f32], _: &mut [f32]) -> f32 {
    let mut sum = 0.0f32;
    for k in 0..(x as usize & 15) {
        sum = values[global_id().x + k].mul_add(x, sum);
    }
    sum
}

macro_rules! kernels {
    ($($module:ident: $step:ident),*) => {$(
        mod $module {
            use super::*;

            #[func]
            fn ten(x: f32, v: &[f32], s: &mut [f32]) -> f32 {
                let x = $step($step($step($step($step(x, v, s), v, s), v, s), v, s), v, s);
                $step($step($step($step($step(x, v, s), v, s), v, s), v, s), v, s)
            }

            #[kernel]
            pub fn repeated<const TIMES: usize>(out: &mut [f32], v: &[f32]) {
                let (mut partial, mut x) = (shared::<f32, GROUP>(), v[global_id().x]);
                let s = &mut *partial;
                if TIMES == 1 {
                    x = $step(x, v, s);
                } else if TIMES == 10 {
                    x = ten(x, v, s);
                } else {
                    x = ten(ten(ten(ten(ten(x, v, s), v, s), v, s), v, s), v, s);
                    x = ten(ten(ten(ten(ten(x, v, s), v, s), v, s), v, s), v, s);
                }
                out[global_id().x] = x;
            }
        }
    )*};
}

kernels!(maths: maths_step, stencil: stencil_step, barriers: barriers_step, loops: loops_step);

/// On Linux.
fn peak_kib() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

#[kernel]
fn first(out: &mut [f32]) {
    out[global_id().x] = 0.0;
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let (queue, grid) = (Device::from_env()?.queue()?, Grid::groups(LEN / GROUP, GROUP));
    let (mut out, values) = (queue.zeros::<f32>(LEN)?, queue.upload(&[0.5f32; 2 * LEN])?);
    // It loads the compiler.
    first::launch(&queue, grid, &mut out)?.wait()?;
    let (before, start) = (peak_kib(), Instant::now());
    macro_rules! launch {
        ($($module:ident)*) => {
            match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
                $(
                    [stringify!($module), "1"] => $module::repeated::launch::<1>(&queue, grid, &mut out, &values),
                    [stringify!($module), "10"] => $module::repeated::launch::<10>(&queue, grid, &mut out, &values),
                    [stringify!($module), "100"] => $module::repeated::launch::<100>(&queue, grid, &mut out, &values),
                )*
                _ => return Err("usage: growth maths|stencil|barriers|loops 1|10|100".into()),
            }
        };
    }
    launch!(maths stencil barriers loops)?.wait()?;
    let grown = peak_kib().zip(before).map_or(0, |(after, before)| after - before);
    println!(
        "{}: {:.0} ms, {} MiB",
        arguments.join(" "),
        start.elapsed().as_secs_f64() * 1e3,
        grown >> 10
    );
    Ok(())
}
