//! The kernels of `peers/kernels.cl`, step for step, in safe Rust with bounds checks.
//!
//! `mul_add` stands where OpenCL and nvcc fuse a product with a sum.

pub const GROUP: usize = 256;
pub const TILE: usize = 16;
pub const VALUES_PER_ITEM: usize = 16;

macro_rules! kernels {
    ($kernel:meta) => {
        use isokern::prelude::*;

        use super::*;

        #[$kernel]
        pub fn triad(a: &mut [f32], b: &[f32], c: &[f32], s: f32) {
            let i = global_id().x;
            a[i] = s.mul_add(c[i], b[i]);
        }

        #[func]
        fn cnd(d: f32) -> f32 {
            let k = 1.0 / d.abs().mul_add(0.231_641_9, 1.0);
            let poly = k.mul_add(1.330_274_5, -1.821_255_9);
            let poly = k.mul_add(poly, 1.781_477_9);
            let poly = k.mul_add(poly, -0.356_563_78);
            let poly = k * k.mul_add(poly, 0.319_381_53);
            let tail = 0.398_942_3 * (-0.5 * d * d).exp() * poly;
            if d > 0.0 { 1.0 - tail } else { tail }
        }

        #[$kernel]
        pub fn black_scholes(call: &mut [f32], spot: &[f32], strike: &[f32], years: &[f32]) {
            let i = global_id().x;
            let (s, k, t) = (spot[i], strike[i], years[i]);
            let spread = 0.3 * t.sqrt();
            let d1 = t.mul_add(0.065, (s / k).ln()) / spread;
            call[i] = s.mul_add(cnd(d1), -(k * (-0.02 * t).exp() * cnd(d1 - spread)));
        }

        #[$kernel]
        pub fn mandelbrot(out: &mut [i32], n: u32) {
            let (column, row) = (global_id().x as i32, global_id().y as i32);
            let step = 3.0 / n as f32;
            let (cx, cy) = ((column as f32).mul_add(step, -2.0), (row as f32).mul_add(step, -1.5));
            let (mut x, mut y, mut count) = (0.0f32, 0.0f32, 0);
            while count < 256 && x.mul_add(x, y * y) <= 4.0 {
                let next = x.mul_add(x, -(y * y)) + cx;
                y = (2.0 * x).mul_add(y, cy);
                x = next;
                count += 1;
            }
            out[global_id().y * n as usize + global_id().x] = count;
        }

        #[$kernel]
        pub fn nbody(out: &mut [f32], bodies: &[f32], n: u32) {
            let mut tile = shared::<[f32; GROUP], 4>();
            let (i, lane, n) = (global_id().x, local_id().x, n as usize);
            let (x, y, z) = (bodies[i], bodies[n + i], bodies[2 * n + i]);
            let (mut ax, mut ay, mut az) = (0.0f32, 0.0f32, 0.0f32);
            for base in (0..n).step_by(GROUP) {
                for field in 0..4 {
                    tile[field][lane] = bodies[field * n + base + lane];
                }
                barrier();
                for j in 0..GROUP {
                    let (dx, dy, dz) = (tile[0][j] - x, tile[1][j] - y, tile[2][j] - z);
                    let inverse = 1.0 / (dz.mul_add(dz, dx.mul_add(dx, dy * dy)) + 0.01).sqrt();
                    let pull = tile[3][j] * inverse * inverse * inverse;
                    ax = dx.mul_add(pull, ax);
                    ay = dy.mul_add(pull, ay);
                    az = dz.mul_add(pull, az);
                }
                barrier();
            }
            out[i] = ax;
            out[n + i] = ay;
            out[2 * n + i] = az;
        }

        #[$kernel]
        pub fn matmul(c: &mut [f32], a: &[f32], b: &[f32], n: u32) {
            let mut a_tile = shared::<[f32; TILE], TILE>();
            let mut b_tile = shared::<[f32; TILE], TILE>();
            let (x, y, n) = (local_id().x, local_id().y, n as usize);
            let (column, row) = (global_id().x, global_id().y);
            let mut sum = 0.0f32;
            for base in (0..n).step_by(TILE) {
                a_tile[y][x] = a[row * n + base + x];
                b_tile[y][x] = b[(base + y) * n + column];
                barrier();
                for k in 0..TILE {
                    sum = a_tile[y][k].mul_add(b_tile[k][x], sum);
                }
                barrier();
            }
            c[row * n + column] = sum;
        }

        #[$kernel]
        pub fn reduction(sums: &mut [f32], values: &[f32]) {
            let mut partial = shared::<f32, GROUP>();
            let lane = local_id().x;
            partial[lane] = values[global_id().x];
            barrier();
            let mut stride = GROUP / 2;
            while stride > 0 {
                if lane < stride {
                    partial[lane] += partial[lane + stride];
                }
                barrier();
                stride /= 2;
            }
            if lane == 0 {
                sums[group_id().x] = partial[0];
            }
        }

        #[$kernel]
        pub fn histogram(counts: &[Atomic<i32>], values: &[u32]) {
            let bins = shared::<Atomic<i32>, GROUP>();
            let lane = local_id().x;
            let first = group_id().x * VALUES_PER_ITEM * GROUP + lane;
            bins[lane].store(0, Ordering::Relaxed, Scope::Group);
            barrier();
            for k in 0..VALUES_PER_ITEM {
                let bin = (values[first + k * GROUP] & 255) as usize;
                bins[bin].fetch_add(1, Ordering::Relaxed, Scope::Group);
            }
            barrier();
            let count = bins[lane].load(Ordering::Relaxed, Scope::Group);
            counts[lane].fetch_add(count, Ordering::Relaxed, Scope::Device);
        }

        #[$kernel]
        pub fn stencil(out: &mut [f32], a: &[f32], n: u32) {
            let (x, y, n) = (global_id().x, global_id().y, n as usize);
            let i = y * n + x;
            if x > 0 && y > 0 && x < n - 1 && y < n - 1 {
                out[i] = 0.2 * (a[i] + a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
            } else {
                out[i] = a[i];
            }
        }

        #[$kernel]
        pub fn transpose(out: &mut [f32], a: &[f32], n: u32) {
            let mut tile = shared::<[f32; TILE + 1], TILE>();
            let (x, y, n) = (local_id().x, local_id().y, n as usize);
            let (left, top) = (group_id().x * TILE, group_id().y * TILE);
            tile[y][x] = a[(top + y) * n + left + x];
            barrier();
            out[(left + y) * n + top + x] = tile[x][y];
        }

        #[$kernel]
        pub fn spmv(y: &mut [f32], starts: &[u32], columns: &[u32], values: &[f32], x: &[f32]) {
            let row = global_id().x;
            let mut sum = 0.0f32;
            for k in starts[row]..starts[row + 1] {
                sum = values[k as usize].mul_add(x[columns[k as usize] as usize], sum);
            }
            y[row] = sum;
        }

        #[$kernel]
        pub fn empty(_unused: &mut [i32]) {}
    };
}

pub mod exact {
    kernels!(kernel);
}

pub mod fast {
    kernels!(kernel(fast_math));
}
