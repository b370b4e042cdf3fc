//! One step of a fluid by the material point method, on a field.

use isokern::field::{Field, FieldMut, Layout, Tree};
use isokern::prelude::*;

use crate::Result;
use crate::inputs::uniform;
use crate::measure::{Bench, Measurement};

const SIDE: usize = 256;
const DT: f64 = 1e-4;
const DX: f64 = 1.0 / SIDE as f64;
const STIFFNESS: f64 = 4.0 * DT * 400.0 / (DX * DX);
const FALL: f64 = 9.8 * DT;

/// Position, velocity, affine matrix and volume ratio.
type Particle<T> = [T; 9];

/// The three by three nodes around a particle.
#[derive(Clone, Copy, Value)]
struct Support<T: Float> {
    base: Vector<i32, 2>,
    offset: Vector<T, 2>,
    spline: [Vector<T, 2>; 3],
}

#[func]
impl<T: Float> Support<T> {
    fn of(particle: Particle<T>) -> Self {
        let (place, half) =
            (vec2(particle[0], particle[1]) * (SIDE as f64).cast::<T>(), 0.5.cast());
        let base = place.map(|along| (along - half).cast::<i32>());
        let offset = place - base.cast();
        let squared = |from: f64| offset.map(|f| (f - from.cast()) * (f - from.cast()));
        let middle = Vector::splat(0.75.cast::<T>()) - squared(1.0);
        Self { base, offset, spline: [squared(1.5) * half, middle, squared(0.5) * half] }
    }

    /// The node, its weight, and how many cells it is from the particle.
    fn tap(self, a: usize, b: usize) -> (Vector<i32, 2>, T, Vector<T, 2>) {
        let step = vec2(a as i32, b as i32);
        (self.base + step, self.spline[a][0] * self.spline[b][1], step.cast() - self.offset)
    }
}

/// Gives each node its share of momentum and mass.
#[func]
fn spread<T: Float>(s: Particle<T>, mut add: impl FnMut(Vector<i32, 2>, Vector<T, 3>)) {
    let (support, stress) = (Support::of(s), STIFFNESS.cast::<T>() * (s[8] - T::ONE));
    let affine = Matrix::new([[s[4] - stress, s[5]], [s[6], s[7] - stress]]);
    for a in 0..3 {
        for b in 0..3 {
            let (node, weight, distance) = support.tap(a, b);
            let velocity = vec2(s[2], s[3]) + affine * (distance * DX.cast::<T>());
            add(node, vec3(velocity[0], velocity[1], T::ONE) * weight);
        }
    }
}

#[func]
fn velocity_of<T: Float>(node: Vector<T, 3>) -> Vector<T, 3> {
    node / node[2].max(1e-30.cast()) - vec3(T::ZERO, FALL.cast(), T::ZERO)
}

#[func]
fn advanced<T: Float>(s: Particle<T>, at: impl Fn(Vector<i32, 2>) -> Vector<T, 3>) -> Particle<T> {
    let (support, mut v, mut c) = (Support::of(s), Vector::ZERO, Matrix::<T, 2, 2>::ZERO);
    for a in 0..3 {
        for b in 0..3 {
            let (node, weight, distance) = support.tap(a, b);
            let node = at(node);
            let share = vec2(node[0], node[1]) * weight;
            v += share;
            c += Matrix::outer(share, distance) * 4.0.cast::<T>();
        }
    }
    let x = vec2(s[0], s[1]) + v * DT.cast::<T>();
    let volume = s[8] * (T::ONE + (DT / DX).cast::<T>() * c.trace());
    [x[0], x[1], v[0], v[1], c[[0, 0]], c[[0, 1]], c[[1, 0]], c[[1, 1]], volume]
}

#[kernel]
fn to_grid(particles: &[Particle<f32>], grid: FieldMut<Vector<f32, 3>, 2>) {
    spread(particles[global_id().x], |node, share| grid.add(node, share));
}

#[kernel]
fn update_grid(mut grid: FieldMut<Vector<f32, 3>, 2>) {
    let node = grid.cell();
    grid[node] = velocity_of(grid[node]);
}

#[kernel]
fn from_grid(
    particles: &[Particle<f32>],
    grid: Field<Vector<f32, 3>, 2>,
    out: &mut [Particle<f32>],
) {
    out[global_id().x] = advanced(particles[global_id().x], |node| grid[node]);
}

/// The same step in `f64`, on the host.
fn reference(particles: &[Particle<f32>]) -> Vec<f64> {
    let place = |node: Vector<i32, 2>| node[0] as usize * SIDE + node[1] as usize;
    let (widened, mut grid) =
        (particles.iter().map(|s| s.map(f64::from)), vec![Vector::ZERO; SIDE * SIDE]);
    widened.clone().for_each(|s| spread(s, |node, share| grid[place(node)] += share));
    widened.flat_map(|s| advanced(s, |node| velocity_of(grid[place(node)]))).collect()
}

pub fn step(bench: &Bench, count: usize) -> Result<Measurement> {
    let [x, y, volume] = [(1, 0.25, 0.75), (2, 0.25, 0.75), (3, 0.99, 1.01)]
        .map(|(seed, low, high)| uniform(count, seed, low, high));
    let particle = |p: usize| [x[p], y[p], y[p] - 0.5, 0.5 - x[p], 0.0, 1.0, -1.0, 0.0, volume[p]];
    let (particles, queue) = (Vec::from_iter((0..count).map(particle)), &bench.queue);
    let tree = Tree::new(queue, &Layout::new().dense([SIDE; 2]).field::<Vector<f32, 3>>("grid"))?;
    let (mut grid, before) = (tree.field("grid")?, queue.upload(&particles)?);
    bench.measure::<f32, _>(count, &reference(&particles), |out| {
        tree.clear()?;
        to_grid::launch(queue, Grid::items(count), &before, &mut grid)?;
        update_grid::launch(queue, Grid::active(), &mut grid)?;
        from_grid::launch(queue, Grid::items(count), &before, &grid, &mut out.reinterpret_mut()?)
    })
}
