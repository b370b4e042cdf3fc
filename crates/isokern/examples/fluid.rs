//! A dam breaks: the moving least squares material point method, on a grid that has blocks only where
//! there is water. Lengths are in cells, times in steps and masses in particles, and y runs down.
//!
//!     cargo run --release --example fluid [FILE.png]

mod animation;

use animation::Animation;
use isokern::Result;
use isokern::field::{Field, FieldMut, Layout, Tree, TreeField};
use isokern::prelude::*;

type Vec2 = Vector<f32, 2>;

const GRAVITY: f32 = 2e-4;
/// The square of the speed of sound, which must stay well under a cell in a step.
const STIFFNESS: f32 = 0.2;
const BLOCK: usize = 8;
/// How thick the tank's walls are, so that a particle's nodes are all inside the grid.
const WALL: i32 = 3;
const PIXELS_A_CELL: usize = 4;

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Particle {
    position: Vec2,
    velocity: Vec2,
    /// Of the velocity around it.
    gradient: Matrix<f32, 2, 2>,
    /// As a share of its volume at rest.
    volume: f32,
}

/// One of the 3 by 3 nodes around a place: its cell, the way to it, and its quadratic B-spline weight.
#[func]
#[inline(always)]
fn node_near(place: Vec2, step: [i32; 2]) -> (Vector<i32, 2>, Vec2, f32) {
    let cell = place.map(|along| along.round()).cast::<i32>() + Vector::new(step);
    let way = cell.cast::<f32>() - place;
    let weight = |axis: usize| match step[axis] {
        0 => 0.75 - way[axis] * way[axis],
        _ => 0.5 * (1.5 - way[axis].abs()) * (1.5 - way[axis].abs()),
    };
    (cell, way, weight(0) * weight(1))
}

#[kernel]
fn particles_to_grid(momentum: FieldMut<Vec2, 2>, mass: FieldMut<f32, 2>, particles: &[Particle]) {
    let Particle { position, velocity, gradient, volume } = particles[global_id().x];
    let affine = gradient + Matrix::<f32, 2, 2>::identity() * (4.0 * STIFFNESS * (1.0 - volume));
    for across in -1..2 {
        for down in -1..2 {
            let (cell, way, weight) = node_near(position, [across, down]);
            momentum.add(cell, (velocity + affine * way) * weight);
            mass.add(cell, weight);
        }
    }
}

#[kernel]
fn move_nodes(mut velocity: FieldMut<Vec2, 2>, momentum: Field<Vec2, 2>, mass: Field<f32, 2>) {
    let cell = mass.cell();
    if mass[cell] > 0.0 {
        let free = momentum[cell] / mass[cell] + vec2(0.0, GRAVITY);
        velocity[cell] = Vector::from_fn(|axis| {
            let to_wall =
                if free[axis] < 0.0 { cell[axis] } else { mass.extent()[axis] - cell[axis] };
            if to_wall <= WALL { 0.0 } else { free[axis] }
        });
    }
}

#[kernel]
fn grid_to_particles(particles: &mut [Particle], node_velocity: Field<Vec2, 2>) {
    let Particle { position, volume, .. } = particles[global_id().x];
    let (mut velocity, mut gradient) = (Vec2::default(), Matrix::<f32, 2, 2>::default());
    for across in -1..2 {
        for down in -1..2 {
            let (cell, way, weight) = node_near(position, [across, down]);
            let share = node_velocity[cell] * weight;
            velocity += share;
            gradient += Matrix::outer(share, way * 4.0);
        }
    }
    // Water that is pulled apart breaks into drops, and does not spring back.
    let volume = (volume * (1.0 + gradient.trace())).min(1.01);
    particles[global_id().x] =
        Particle { position: position + velocity, velocity, gradient, volume };
}

/// Active blocks are faint, and water is brighter where it is fast.
#[kernel]
fn paint(mut pixels: ViewMut<u8, 2>, velocity: Field<Vec2, 2>, mass: Field<f32, 2>) {
    let id = global_id();
    let place = vec2(id.x as f32, id.y as f32) / PIXELS_A_CELL as f32;
    let (mut density, mut speed) = (0.0f32, 0.0f32);
    for across in -1..2 {
        for down in -1..2 {
            let (cell, _, weight) = node_near(place, [across, down]);
            if mass.contains(cell) {
                density += mass[cell] * weight;
                speed += velocity[cell].length() * weight;
            }
        }
    }
    pixels[[id.y, id.x]] = match density > 0.3 {
        true => (128.0 + 600.0 * speed) as u8,
        false => 64 * u8::from(mass.is_active(place.cast::<i32>())),
    };
}

struct Tank {
    grid: Tree<2>,
    momentum: TreeField<Vec2, 2>,
    mass: TreeField<f32, 2>,
    velocity: TreeField<Vec2, 2>,
    particles: Buffer<Particle>,
}

impl Tank {
    /// Its size is in blocks. The water starts at rest in these cells, with four particles in each.
    fn new(queue: &Queue, size: [usize; 2], water: [std::ops::Range<i32>; 2]) -> Result<Self> {
        let layout = Layout::new().pointer(size).dense([BLOCK; 2]);
        let layout = layout.field::<Vec2>("momentum").interleave::<f32>("mass");
        let grid = Tree::new(queue, &layout.field::<Vec2>("velocity"))?;
        let [across, down] = water
            .map(|cells| (2 * cells.start..2 * cells.end).map(|half| half as f32 / 2.0 + 0.25));
        let at_rest = |position| {
            let (velocity, gradient) = Default::default();
            Particle { position, velocity, gradient, volume: 1.0 }
        };
        let particles = across.flat_map(|x| down.clone().map(move |y| at_rest(vec2(x, y))));
        Ok(Self {
            momentum: grid.field("momentum")?,
            mass: grid.field("mass")?,
            velocity: grid.field("velocity")?,
            particles: queue.upload(&Vec::from_iter(particles))?,
            grid,
        })
    }

    fn run(&mut self, steps: u32) -> Result<()> {
        let Self { grid, momentum, mass, velocity, particles } = self;
        let (queue, each_particle) = (grid.queue(), Grid::items(particles.len()));
        for _ in 0..steps {
            grid.clear()?;
            particles_to_grid::launch(queue, each_particle, momentum, mass, particles)?;
            move_nodes::launch(queue, Grid::active(), velocity, momentum, mass)?;
            grid_to_particles::launch(queue, each_particle, particles, velocity)?;
        }
        Ok(())
    }

    fn picture_size(&self) -> [usize; 2] {
        self.mass.level().extent().map(|cells| cells * PIXELS_A_CELL)
    }

    fn draw(&self) -> Result<Vec<u8>> {
        let (queue, size @ [width, height]) = (self.grid.queue(), self.picture_size());
        let mut pixels = queue.zeros(width * height)?;
        let view = pixels.view_mut([height, width])?;
        paint::launch(queue, Grid::items(size), view, &self.velocity, &self.mass)?;
        queue.download(&pixels)
    }
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let queue = Device::from_env()?.queue()?;
    let mut tank = Tank::new(&queue, [20, 12], [WALL..48, 32..96 - WALL])?;
    let colours = &[[10, 12, 22], [30, 36, 54], [20, 80, 190], [80, 180, 240], [245, 252, 255]];
    Animation { name: "fluid.png", size: tank.picture_size(), frames: 125, colours }.record(|_| {
        tank.run(40)?;
        tank.draw()
    })
}

#[test]
fn a_drop_falls_freely_and_keeps_its_mass_in_two_blocks() -> Result<()> {
    let checker = Device::check(0);
    for queue in [Device::from_env()?.queue()?, checker.queue()?] {
        let mut tank = Tank::new(&queue, [3, 3], [6..10, 10..14])?;
        tank.run(5)?;
        for particle in queue.download(&tank.particles)? {
            assert!((particle.velocity / GRAVITY - vec2(0.0, 5.0)).length() < 0.01);
        }
        assert!((tank.mass.values()?.sum()? - 64.0).abs() < 1e-3);
        assert_eq!(tank.mass.level().count()?, 2 * BLOCK * BLOCK);
        let (pixels, [width, _]) = (tank.draw()?, tank.picture_size());
        let shade = |x: usize, y: usize| pixels[(y * width + x) * PIXELS_A_CELL];
        assert_eq!([shade(8, 12), shade(1, 12), shade(20, 12)], [128, 64, 0]);
    }
    assert_eq!(checker.report()?.findings, []);
    Ok(())
}

#[test]
fn a_column_spreads_over_the_floor() -> Result<()> {
    let queue = Device::from_env()?.queue()?;
    let mut tank = Tank::new(&queue, [4, 3], [WALL..11, 9..24 - WALL])?;
    tank.run(600)?;
    let particles = queue.download(&tank.particles)?;
    let middle = particles.iter().fold(Vec2::default(), |sum, it| sum + it.position);
    let [x, y] = (middle / particles.len() as f32).to_array();
    assert!(x > 12.0 && (18.0..21.0).contains(&y), "its middle is at {x}, {y}");
    Ok(())
}
