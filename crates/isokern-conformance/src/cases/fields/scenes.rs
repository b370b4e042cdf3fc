//! Two whole programs, whose images must be those of plain loops.

use isokern::math;

use super::prelude::*;

const SIDE: usize = 512;

/// A ring with a spoke, which turns with `[cos, sin]`.
#[func]
fn shade([y, x]: [i32; 2], [cos, sin]: [f32; 2]) -> i32 {
    let (y, x) = (y as f32 - 256.0, x as f32 - 256.0);
    let (along, across) = (cos * x + sin * y, cos * y - sin * x);
    let ring = vec2(along - 90.0, across).length();
    let is_on_spoke = (-230.0..20.0).contains(&along) && across.abs() < 3.0;
    (60.0..75.0).contains(&ring) as i32 * 10 + is_on_spoke as i32 * 20
}

#[kernel]
fn activate_figure(mut x: FieldMut<i32, 2>, turn: [f32; 2]) {
    let cell = [global_id().y as i32, global_id().x as i32];
    if shade(cell, turn) != 0 {
        x[cell] = shade(cell, turn);
    }
}

#[kernel]
fn paint_figure(x: Field<i32, 2>, a: Level<2>, b: Level<2>, c: Level<2>, image: &mut [i32]) {
    let cell = [global_id().y as i32, global_id().x as i32];
    let count = |level: Level<2>| level.is_active(x.rescale(cell, level)) as i32;
    image[global_id().y * SIDE + global_id().x] = x[cell] + count(a) + count(b) + count(c);
}

fn a_rotating_figure_matches_a_plain_loop(queue: &Queue) -> Result<()> {
    let upper = Layout::new().pointer([8, 8]).named("a").pointer([4, 4]).named("b");
    let tree = Tree::new(queue, &upper.pointer([4, 4]).named("c").dense([4, 4]).field::<i32>("x"))?;
    let (a, b, c) = (tree.level("a")?, tree.level("b")?, tree.level("c")?);
    let (mut x, mut image, grid) =
        (tree.field("x")?, queue.zeros(SIDE * SIDE)?, Grid::items([SIDE; 2]));
    for turn in [[0.8, 0.6], [-0.28, 0.96]] {
        tree.clear()?;
        activate_figure::launch(queue, grid, &mut x, turn)?;
        paint_figure::launch(queue, grid, &x, &a, &b, &c, &mut image)?;

        let values = Vec::from_iter(cells_of([SIDE; 2]).map(|cell| shade(cell, turn)));
        let mut expected = values.clone();
        for size in [64, 16, 4] {
            let (block, mut is_active) =
                (|at| at / SIDE / size * SIDE + at % SIDE / size, vec![0; SIDE * SIDE]);
            (0..values.len()).for_each(|at| is_active[block(at)] |= i32::from(values[at] != 0));
            (0..values.len()).for_each(|at| expected[at] += is_active[block(at)]);
        }
        assert!([0, 1, 2, 3, 13, 23].iter().all(|shade| expected.contains(shade)));
        assert_same(&queue.download(&image)?, expected);
    }
    Ok(())
}

const SLOTS: u32 = 8192;
const VIEW: usize = 64;
const SPAWNED: usize = 200;

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Grain {
    place: Vector<f32, 2>,
    velocity: Vector<f32, 2>,
}

#[func]
impl Grain {
    /// It depends only on its number, and not on which item draws that.
    fn new(number: u32) -> Self {
        let angle = (number.wrapping_mul(2_654_435_761) >> 20) as f32 / 651.9;
        let velocity = vec2(math::cos(angle), math::sin(angle)) * (1.0 + (number % 5) as f32);
        Self { place: vec2(0.4, 0.55), velocity }
    }

    fn advanced(mut self) -> Self {
        for _ in 0..7 {
            let to_sun = vec2(0.5, 0.5) - self.place;
            self.velocity += to_sun * (0.002 / (to_sun.length_squared() + 0.01));
            self.place += self.velocity * 0.003;
        }
        self
    }

    fn pixel(self) -> Option<usize> {
        let [x, y] = (self.place * VIEW as f32).to_array();
        let is_seen = (0.0..VIEW as f32).contains(&x) && (0.0..VIEW as f32).contains(&y);
        if is_seen { Some(y as usize * VIEW + x as usize) } else { None }
    }
}

#[kernel]
fn spawn(mut grains: FieldMut<Grain, 1>, next: &[Atomic<u32>]) {
    let number = next[0].fetch_add(1, Ordering::Relaxed, Scope::Device);
    grains[(number % SLOTS) as i32] = Grain::new(number);
}

#[kernel]
fn advance(mut grains: FieldMut<Grain, 1>) {
    let slot = grains.cell();
    grains[slot] = grains[slot].advanced();
    if grains[slot].pixel().is_none() {
        grains.deactivate(slot);
    }
}

#[kernel]
fn draw(grains: Field<Grain, 1>, image: &[Atomic<u32>]) {
    if let Some(pixel) = grains[grains.cell()].pixel() {
        image[pixel].fetch_add(1, Ordering::Relaxed, Scope::Device);
    }
}

fn a_comet_matches_a_plain_loop(queue: &Queue) -> Result<()> {
    let layout = Layout::new().bitmasked([SLOTS as usize]).field::<Grain>("grains");
    let mut grains = Tree::new(queue, &layout)?.field("grains")?;
    let (mut next, mut image) = (queue.upload(&[7000u32])?, queue.zeros::<u32>(VIEW * VIEW)?);
    let (mut slots, mut expected) = (vec![None; SLOTS as usize], vec![0; VIEW * VIEW]);
    const FRAMES: usize = 16;
    for frame in 0..FRAMES {
        spawn::launch(queue, Grid::items(SPAWNED), &mut grains, &mut next)?;
        advance::launch(queue, Grid::active(), &mut grains)?;
        draw::launch(queue, Grid::active(), &grains, &mut image)?;

        for number in (7000 + frame * SPAWNED..).take(SPAWNED) {
            slots[number % SLOTS as usize] = Some(Grain::new(number as u32));
        }
        for slot in &mut slots {
            *slot = slot.map(Grain::advanced).filter(|grain| grain.pixel().is_some());
            slot.and_then(Grain::pixel).into_iter().for_each(|pixel| expected[pixel] += 1);
        }
    }
    assert_same(&queue.download(&image)?, expected);
    let left = slots.iter().flatten().count();
    assert!(grains.level().count()? == left && (1..FRAMES * SPAWNED).contains(&left), "{left}");
    Ok(())
}

cases![a_rotating_figure_matches_a_plain_loop, a_comet_matches_a_plain_loop];
