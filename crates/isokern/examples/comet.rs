//! A comet sheds dust, and sunlight pushes it away. The grains come and go in a ring of bitmasked slots.
//!
//!     cargo run --release --example comet [FILE.png]

mod animation;

use animation::Animation;
use isokern::Result;
use isokern::field::{Field, FieldMut, Layout, Tree, TreeField};
use isokern::prelude::*;
use isokern::random::{Generator, Philox};

const SUB_STEPS: u32 = 7;
const FRAME_TIME: f32 = 0.016;
/// When the ring comes round, a new grain replaces any that is this old.
const MOST_FRAMES: usize = 64;

/// The sun is at the origin, and the view reaches 1 from it along each axis.
#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Body {
    position: Vector<f32, 2>,
    velocity: Vector<f32, 2>,
    /// The sun's pull less the push of its light.
    attraction: f32,
}

#[func]
impl Body {
    fn a_frame_later(self) -> Self {
        let Self { mut position, mut velocity, attraction } = self;
        let step = FRAME_TIME / SUB_STEPS as f32;
        for _ in 0..SUB_STEPS {
            // The sun has a size, which keeps the force finite.
            let square = position.length_squared() + 1e-4;
            velocity -= position * (step * attraction / (square * square.sqrt()));
            position += velocity * step;
        }
        Self { position, velocity, attraction }
    }

    fn is_in_view(self) -> bool {
        self.position[0].abs() < 1.0 && self.position[1].abs() < 1.0
    }

    fn grain(self, number: u32) -> Self {
        let random = |which: u64| Philox::new(1).uniform::<f32>(8 * number as u64 + which);
        let spray = vec2(random(0) - random(1), random(2) - random(3)) * 0.12;
        Self {
            // Each leaves at its own moment of the frame, or the tail would have ribs.
            position: self.position - self.velocity * (FRAME_TIME * random(4)),
            velocity: self.velocity + spray,
            attraction: 1.0 - 3.0 * random(5) * random(6),
        }
    }
}

#[kernel]
fn spawn(mut dust: FieldMut<Body, 1>, spawned: &[Atomic<u32>], head: Body) {
    let number = spawned[0].fetch_add(1, Ordering::Relaxed, Scope::Device);
    let slot = (number % dust.extent()[0] as u32) as i32;
    dust[slot] = head.grain(number);
}

#[kernel]
fn fly(mut dust: FieldMut<Body, 1>) {
    let slot = dust.cell();
    let grain = dust[slot].a_frame_later();
    if grain.is_in_view() {
        dust[slot] = grain;
    } else {
        dust.deactivate(slot);
    }
}

#[kernel]
fn shine(light: &[Atomic<u32>], dust: Field<Body, 1>, side: usize) {
    let place = (dust[dust.cell()].position + Vector::splat(1.0)) * (side as f32 / 2.0);
    let [x, y] = place.cast::<usize>().to_array();
    for row in y.saturating_sub(1)..side.min(y + 2) {
        for column in x.saturating_sub(1)..side.min(x + 2) {
            let share = 4u32 >> (row.abs_diff(y) + column.abs_diff(x));
            light[row * side + column].fetch_add(share, Ordering::Relaxed, Scope::Device);
        }
    }
}

#[kernel]
fn expose(pixels: &mut [u8], light: &[u32]) {
    let (id, side) = (global_id(), global_size().x);
    let from_sun = vec2(id.x as f32, id.y as f32) * (2.0 / side as f32) - Vector::splat(1.0);
    let total = light[id.y * side + id.x] as f32 + 0.02 / (from_sun.length_squared() + 1e-6);
    pixels[id.y * side + id.x] = (255.0 * total / (total + 8.0)) as u8;
}

struct Comet {
    queue: Queue,
    head: Body,
    dust: TreeField<Body, 1>,
    spawned: Buffer<u32>,
}

impl Comet {
    fn new(queue: Queue, slots: usize) -> Result<Self> {
        let tree = Tree::new(&queue, &Layout::new().bitmasked([slots]).field::<Body>("dust"))?;
        let head = Body { position: vec2(0.7, 0.0), velocity: vec2(0.0, -0.85), attraction: 1.0 };
        Ok(Self { head, dust: tree.field("dust")?, spawned: queue.zeros(1)?, queue })
    }

    fn advance(&mut self) -> Result<()> {
        let births = Grid::items(self.dust.level().extent()[0] / MOST_FRAMES);
        spawn::launch(&self.queue, births, &mut self.dust, &mut self.spawned, self.head)?;
        fly::launch(&self.queue, Grid::active(), &mut self.dust)?;
        self.head = self.head.a_frame_later();
        Ok(())
    }

    fn draw(&self, side: usize) -> Result<Vec<u8>> {
        let queue = &self.queue;
        let (mut light, mut pixels) = (queue.zeros(side * side)?, queue.zeros(side * side)?);
        shine::launch(queue, Grid::active(), &mut light, &self.dust, side)?;
        expose::launch(queue, Grid::items([side, side]), &mut pixels, &light)?;
        queue.download(&pixels)
    }
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let (mut comet, side) = (Comet::new(Device::from_env()?.queue()?, 8192)?, 512);
    let colours = &[[2, 3, 14], [40, 80, 170], [130, 200, 240], [255, 250, 225]];
    Animation { name: "comet.png", size: [side; 2], frames: 250, colours }.record(|_| {
        comet.advance()?;
        comet.draw(side)
    })
}

#[test]
fn the_grains_in_view_are_those_that_a_loop_on_the_host_keeps() -> Result<()> {
    let (checker, slots) = (Device::check(0), 4 * MOST_FRAMES);
    // The items of a launch take their slots in any order.
    let places = |grains: Vec<Body>| {
        let bits = grains.iter().map(|grain| grain.position.to_array().map(f32::to_bits));
        std::collections::BTreeSet::from_iter(bits)
    };
    for queue in [Device::from_env()?.queue()?, checker.queue()?] {
        let (mut comet, mut ring) = (Comet::new(queue, slots)?, vec![None; slots]);
        for frame in 0..MOST_FRAMES + 16 {
            for number in 4 * frame..4 * frame + 4 {
                ring[number % slots] = Some(comet.head.grain(number as u32));
            }
            for slot in &mut ring {
                *slot = slot.map(Body::a_frame_later).filter(|grain| grain.is_in_view());
            }
            comet.advance()?;
        }
        let kept = Vec::from_iter(ring.into_iter().flatten());
        assert!((slots / 2..slots).contains(&kept.len()), "some grains must have left");
        assert_eq!(places(comet.dust.values()?.to_vec()?), places(kept));

        let [x, y] = comet.head.position.to_array().map(|along| (16.0 * (along + 1.0)) as usize);
        let pixels = comet.draw(32)?;
        assert!(pixels[32 * y + x] > 128 && pixels[32 * 31] == 0);
    }
    assert_eq!(checker.report()?.findings, []);
    Ok(())
}
