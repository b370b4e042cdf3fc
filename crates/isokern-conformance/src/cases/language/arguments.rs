//! What crosses a launch.

use super::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Particle {
    mass: f64,
    cell: [u16; 3],
    kind: u8,
    flags: u8,
}

#[derive(Clone, Copy, PartialEq, Value)]
enum Sign {
    Plus,
    Minus,
}

#[derive(Clone, Copy, Value)]
struct Settings {
    sign: Sign,
    enabled: bool,
    limit: Option<i16>,
}

fn plain_values_are_passed_by_value(queue: &Queue) -> Result<()> {
    #[kernel]
    fn read(out: &mut [i64], settings: Settings, (a, b): (i8, f64), table: [u8; 100], grid: usize) {
        let Settings { sign, enabled, limit } = settings;
        let i = global_id().x;
        let sum = a as i64 + b as i64 + table[i + grid] as i64 + limit.unwrap_or(0) as i64;
        out[i] = if enabled && sign == Sign::Minus { -sum } else { sum };
    }
    let (mut out, table) = (queue.zeros(3)?, std::array::from_fn(|index| index as u8));
    for (sign, limit, first) in [(Sign::Minus, Some(-300), 212), (Sign::Plus, None, 88)] {
        let settings = Settings { sign, enabled: true, limit };
        read::launch(queue, Grid::items(3), &mut out, settings, (-5, 3.5), table, 90)?;
        let step = if sign == Sign::Minus { -1 } else { 1 };
        assert_eq!(queue.download(&out)?, [first, first + step, first + 2 * step]);
    }
    Ok(())
}

fn structs_in_buffers_keep_their_layout(queue: &Queue) -> Result<()> {
    #[func]
    fn advance(particle: &mut Particle, model: Particle) {
        particle.cell[particle.kind as usize] += model.cell[2];
        *particle = Particle { mass: particle.mass * model.mass, flags: 9, ..*particle };
    }

    #[kernel]
    fn advance_all(particles: &mut [Particle], model: Particle) {
        advance(&mut particles[global_id().x], model);
    }
    let particle =
        |n: u8| Particle { mass: n.into(), cell: [1, 2, n.into()], kind: n % 3, flags: 0 };
    let mut expected: Vec<_> = (0..50).map(particle).collect();
    let mut particles = queue.upload(&expected)?;
    advance_all::launch(queue, Grid::items(50), &mut particles, particle(7))?;
    expected.iter_mut().for_each(|each| advance(each, particle(7)));
    assert_same(&queue.download(&particles)?, expected);
    Ok(())
}

fn views_have_up_to_four_axes(queue: &Queue) -> Result<()> {
    #[kernel]
    fn reverse_axes(mut to: ViewMut<u32, 4>, from: View<'_, u32, 4>, scale: View<u32, 1>) {
        let id = global_id();
        for w in 0..from.shape()[0] {
            to[[id.x, id.y, id.z, w]] = from[[w, id.z, id.y, id.x]] * scale[[w]];
        }
    }
    let (from, scale) = (queue.upload(&(0..120).collect::<Vec<_>>())?, queue.upload(&[1, 1000])?);
    let mut to = queue.zeros(120)?;
    let (source, target) = (from.view([2, 3, 4, 5])?, to.view_mut([5, 4, 3, 2])?);
    reverse_axes::launch(queue, Grid::items([5, 4, 3]), target, source, scale.view([2])?)?;
    let source = |i: u32| i % 2 * 60 + i / 2 % 3 * 20 + i / 6 % 4 * 5 + i / 24;
    assert_same(&queue.download(&to)?, (0..120).map(|i| source(i) * [1, 1000][i as usize % 2]));
    Ok(())
}

fn a_view_checks_each_axis_and_its_size(queue: &Queue) -> Result<()> {
    #[kernel]
    fn poke(mut image: ViewMut<u8, 2>, x: usize) {
        image[[0, x]] = 1;
    }

    #[kernel]
    fn reshape(bytes: &mut [u8], rows: usize) {
        ViewMut::new(bytes, [rows, 4])[[0, 0]] = 1;
    }
    let mut bytes = queue.zeros(12)?;
    for shape in [[4, 4], [usize::MAX, 2]] {
        let error = bytes.view(shape).expect_err("the shape is too large");
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert!(error.to_string().ends_with("but the buffer has 12"), "{error}");
    }
    poke::launch(queue, Grid::items(1), bytes.view_mut([3, 4])?, 4)?;
    let message = "index out of bounds: the shape is [3, 4] but the index is [0, 4]";
    assert_eq!(fault_of(queue.download(&bytes)).message(), message);
    for rows in [4, 1 << 62] {
        bytes.clear_fault()?;
        reshape::launch(queue, Grid::items(1), &mut bytes, rows)?;
        let message = format!("the shape [{rows}, 4] does not fit in 12 elements");
        assert_eq!(fault_of(queue.download(&bytes)).message(), message);
    }
    Ok(())
}

#[derive(Arguments)]
struct Sparse<'a, T: Element> {
    values: &'a [T],
    image: ViewMut<'a, T, 2>,
    written: &'a [Atomic<u32>],
    row: usize,
}

#[derive(Arguments)]
struct Job<'a> {
    sparse: Sparse<'a, f32>,
    settings: Settings,
}

#[func]
impl<T: Element> Sparse<'_, T> {
    fn copy(&mut self, x: usize, order: Ordering, scope: Scope) {
        self.image[[self.row, x]] = self.values[x];
        self.written[0].fetch_add(1, order, scope);
    }
}

fn bundles_are_one_argument(queue: &Queue) -> Result<()> {
    #[kernel]
    fn run(mut job: Job) {
        if job.settings.enabled {
            job.sparse.copy(global_id().x, Ordering::Relaxed, Scope::Device);
        }
    }
    let (values, mut image) = (queue.upload(&[1.0, 2.0])?, queue.zeros(4)?);
    let mut written = queue.zeros(1)?;
    let sparse = SparseArguments {
        values: &values,
        image: image.view_mut([2, 2])?,
        written: &mut written,
        row: 1,
    };
    let settings = Settings { sign: Sign::Plus, enabled: true, limit: None };
    run::launch(queue, Grid::items(2), JobArguments { sparse, settings })?;
    assert_eq!(queue.download(&image)?, [0.0, 0.0, 1.0, 2.0]);
    assert_eq!(queue.download(&written)?, [2]);
    Ok(())
}

#[func]
trait Operator<T> {
    fn apply(&self, value: T) -> T;
}

#[derive(Clone, Copy, Value)]
struct Negate;

#[derive(Clone, Copy, Value)]
struct Replace<T>(T);

#[func]
impl Operator<i32> for Negate {
    fn apply(&self, value: i32) -> i32 {
        -value
    }
}

#[func]
impl<T: Copy> Operator<T> for Replace<T> {
    fn apply(&self, _: T) -> T {
        self.0
    }
}

fn each_instance_of_a_generic_kernel_is_its_own(queue: &Queue) -> Result<()> {
    #[kernel(group = STRIDE)]
    fn transform<T: Element, O: Operator<T>, const STRIDE: usize>(values: &mut [T], operator: O) {
        if local_id().x == 0 {
            values[global_id().x] = operator.apply(values[global_id().x]);
        }
    }

    fn negate_then_replace(queue: &Queue, ints: &mut Buffer<i32>) -> Result<()> {
        transform::launch::<_, _, 1>(queue, Grid::covering(6), ints, Negate)?;
        transform::launch::<_, _, 2>(queue, Grid::covering(6), ints, Negate)?;
        transform::launch::<_, _, 3>(queue, Grid::covering(6), ints, Replace(9)).map(drop)
    }
    let (mut ints, mut floats) = (queue.upload(&[1, 2, 3, 4, 5, 6])?, queue.zeros(4)?);
    negate_then_replace(queue, &mut ints)?;
    transform::launch::<_, _, 3>(queue, Grid::covering(4), &mut floats, Replace(0.5f64))?;
    assert_eq!(queue.download(&ints)?, [9, -2, 3, 9, 5, -6]);
    assert_eq!(queue.download(&floats)?, [0.5, 0.0, 0.0, 0.5]);
    Ok(())
}

fn shared_handles_are_passed_and_swapped(queue: &Queue) -> Result<()> {
    #[func]
    fn blur(to: &mut [u32], from: &[u32], lane: usize) {
        to[lane] = from[lane] + from[(lane + 1) % from.len()];
        barrier();
    }

    #[kernel]
    fn blur_twice(out: &mut [u32]) {
        let (mut front, mut back) = (shared::<u32, 4>(), shared::<u32, 4>());
        let lane = local_id().x;
        front[lane] = 1 << lane;
        barrier();
        for _ in 0..2 {
            blur(&mut back, &front, lane);
            std::mem::swap(&mut front, &mut back);
        }
        out[lane] = front[lane];
    }
    let mut out = queue.zeros(4)?;
    blur_twice::launch(queue, Grid::groups(1, 4), &mut out)?;
    assert_eq!(queue.download(&out)?, [9, 18, 21, 12]);
    Ok(())
}

cases![
    plain_values_are_passed_by_value,
    structs_in_buffers_keep_their_layout,
    views_have_up_to_four_axes,
    a_view_checks_each_axis_and_its_size,
    bundles_are_one_argument,
    each_instance_of_a_generic_kernel_is_its_own,
    shared_handles_are_passed_and_swapped,
];
