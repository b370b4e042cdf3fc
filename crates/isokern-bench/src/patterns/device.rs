//! The kernels of `peers/patterns.cu`, step for step, in safe Rust with bounds checks.
//!
//! `mul_add` stands where OpenCL and nvcc fuse a product with a sum.

#![allow(clippy::needless_range_loop, reason = "the peers' loops are over indices")]

use isokern::prelude::*;

pub const GROUP: usize = 256;
pub const TILE: usize = 16;
pub const RADIUS: usize = 4;
const SPAN: usize = TILE + 2 * RADIUS;
pub const COLUMNS: usize = 1024;

pub const TAPS: [f32; 2 * RADIUS + 1] =
    [0.00390625, 0.03125, 0.109375, 0.21875, 0.2734375, 0.21875, 0.109375, 0.03125, 0.00390625];

pub const ALONG_X: [i32; 9] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
pub const ALONG_Y: [i32; 9] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
pub const WEIGHTS: [f32; 9] = [
    4.0 / 9.0,
    1.0 / 9.0,
    1.0 / 9.0,
    1.0 / 9.0,
    1.0 / 9.0,
    1.0 / 36.0,
    1.0 / 36.0,
    1.0 / 36.0,
    1.0 / 36.0,
];
pub const RELAXATION: f32 = 1.7;

#[func]
fn length(x: f32, y: f32, z: f32) -> f32 {
    z.mul_add(z, x.mul_add(x, y * y)).sqrt()
}

/// The distance to a field of spheres that melt into a floor.
#[func]
fn scene(x: f32, y: f32, z: f32) -> f32 {
    let (across, along) =
        ((0.5 * x).floor().mul_add(-2.0, x) - 1.0, (0.5 * z).floor().mul_add(-2.0, z) - 1.0);
    let sphere = length(across, y - 0.5, along) - 0.6;
    let blend = (0.3 - (sphere - y).abs()).max(0.0);
    (blend * blend).mul_add(-1.0 / 1.2, sphere.min(y))
}

/// From 0 for the sky to 16. The host calls it too.
#[func]
pub fn shade(column: i32, row: i32, n: i32) -> i32 {
    let step = 2.0 / n as f32;
    let (u, v) = ((column as f32).mul_add(step, -1.0), (row as f32).mul_add(-step, 0.5));
    let inverse = 1.0 / length(u, v, 1.5);
    let (dx, dy, dz) = (u * inverse, v * inverse, 1.5 * inverse);
    let mut travelled = 0.0f32;
    for _ in 0..96 {
        let (x, y, z) = (dx.mul_add(travelled, 0.2), dy.mul_add(travelled, 2.0), dz * travelled);
        let distance = scene(x, y, z);
        if distance < 0.002 {
            let nx = scene(x + 0.01, y, z) - scene(x - 0.01, y, z);
            let ny = scene(x, y + 0.01, z) - scene(x, y - 0.01, z);
            let nz = scene(x, y, z + 0.01) - scene(x, y, z - 0.01);
            let lit = nz.mul_add(-0.36, nx.mul_add(0.48, 0.8 * ny)) / length(nx, ny, nz);
            return 1 + (15.5 * lit.max(0.0)) as i32;
        }
        travelled += distance;
        if travelled > 40.0 {
            break;
        }
    }
    0
}

#[kernel]
pub fn raymarch(out: &mut [i32], n: i32) {
    let (column, row) = (global_id().x as i32, global_id().y as i32);
    out[(row * n + column) as usize] = shade(column, row, n);
}

#[kernel]
pub fn blur(out: &mut [f32], image: &[f32], n: i32) {
    let mut tile = shared::<[f32; SPAN], SPAN>();
    let mut rows = shared::<[f32; TILE], SPAN>();
    let (x, y) = (local_id().x, local_id().y);
    let (left, top) = ((group_id().x * TILE) as i32, (group_id().y * TILE) as i32);
    for j in (y..SPAN).step_by(TILE) {
        for i in (x..SPAN).step_by(TILE) {
            let column = (left + i as i32 - RADIUS as i32).max(0).min(n - 1);
            let row = (top + j as i32 - RADIUS as i32).max(0).min(n - 1);
            tile[j][i] = image[(row * n + column) as usize];
        }
    }
    barrier();
    for j in (y..SPAN).step_by(TILE) {
        let mut sum = 0.0f32;
        for k in 0..=2 * RADIUS {
            sum = TAPS[k].mul_add(tile[j][x + k], sum);
        }
        rows[j][x] = sum;
    }
    barrier();
    let mut sum = 0.0f32;
    for k in 0..=2 * RADIUS {
        sum = TAPS[k].mul_add(rows[y + k][x], sum);
    }
    out[((top + y as i32) * n + left + x as i32) as usize] = sum;
}

/// Blelloch's exclusive scan, of two elements an item.
#[kernel]
pub fn group_scan(out: &mut [i32], values: &[i32]) {
    let mut tree = shared::<i32, { 2 * GROUP }>();
    let (lane, first) = (local_id().x, group_id().x * 2 * GROUP);
    tree[lane] = values[first + lane];
    tree[lane + GROUP] = values[first + lane + GROUP];
    let mut stride = 1;
    while stride < 2 * GROUP {
        barrier();
        let right = (lane + 1) * 2 * stride - 1;
        if right < 2 * GROUP {
            tree[right] += tree[right - stride];
        }
        stride *= 2;
    }
    if lane == 0 {
        tree[2 * GROUP - 1] = 0;
    }
    stride = GROUP;
    while stride > 0 {
        barrier();
        let right = (lane + 1) * 2 * stride - 1;
        if right < 2 * GROUP {
            let earlier = tree[right - stride];
            tree[right - stride] = tree[right];
            tree[right] += earlier;
        }
        stride /= 2;
    }
    barrier();
    out[first + lane] = tree[lane];
    out[first + lane + GROUP] = tree[lane + GROUP];
}

/// Gives every item the combination of all the group's values.
#[func]
fn across_the_group(mut value: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let mut totals = shared::<f32, { GROUP / 32 }>();
    let lane = local_id().x;
    for level in 0..5 {
        value = combine(value, sub_group().shuffle_xor(value, 16 >> level));
    }
    if lane.is_multiple_of(32) {
        totals[lane / 32] = value;
    }
    barrier();
    value = totals[0];
    for other in 1..GROUP / 32 {
        value = combine(value, totals[other]);
    }
    value
}

#[kernel]
pub fn softmax(out: &mut [f32], logits: &[f32], columns: u32) {
    let (lane, columns) = (local_id().x, columns as usize);
    let first = group_id().x * columns;
    let mut most = f32::NEG_INFINITY;
    for column in (lane..columns).step_by(GROUP) {
        most = most.max(logits[first + column]);
    }
    most = across_the_group(most, |a: f32, b: f32| a.max(b));
    let mut sum = 0.0f32;
    for column in (lane..columns).step_by(GROUP) {
        sum += (logits[first + column] - most).exp();
    }
    let scale = 1.0 / across_the_group(sum, |a: f32, b: f32| a + b);
    for column in (lane..columns).step_by(GROUP) {
        out[first + column] = (logits[first + column] - most).exp() * scale;
    }
}

/// Streams and collides on a periodic D2Q9 lattice.
#[kernel]
pub fn lattice_boltzmann(next: &mut [f32], now: &[f32], n: i32) {
    let (x, y) = (global_id().x as i32, global_id().y as i32);
    let mut f = [0.0f32; 9];
    let (mut density, mut ux, mut uy) = (0.0f32, 0.0f32, 0.0f32);
    for q in 0..9 {
        let (column, row) = ((x - ALONG_X[q] + n) % n, (y - ALONG_Y[q] + n) % n);
        f[q] = now[((q as i32 * n + row) * n + column) as usize];
        density += f[q];
        ux = (ALONG_X[q] as f32).mul_add(f[q], ux);
        uy = (ALONG_Y[q] as f32).mul_add(f[q], uy);
    }
    ux /= density;
    uy /= density;
    let rest = ux.mul_add(ux, uy * uy).mul_add(-1.5, 1.0);
    for q in 0..9 {
        let along = (ALONG_X[q] as f32).mul_add(ux, ALONG_Y[q] as f32 * uy);
        let balance = WEIGHTS[q] * density * along.mul_add(along.mul_add(4.5, 3.0), rest);
        next[((q as i32 * n + y) * n + x) as usize] = RELAXATION.mul_add(balance - f[q], f[q]);
    }
}
