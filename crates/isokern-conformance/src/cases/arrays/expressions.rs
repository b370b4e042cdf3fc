//! Elementwise expressions, and the kernels that they become.

use isokern::math;
use isokern::random::{Generator, Philox, Threefry};
use isokern_ir::Op;
use isokern_runtime::testing::{Launched, record_kernels};

use super::prelude::*;

fn operators_mean_what_they_do_in_rust(queue: &Queue) -> Result<()> {
    for len in around(&[64, 1024]) {
        let (xs, ys) =
            (drawn(len, 1, |bits| bits as i32), drawn(len, 2, |bits| bits as i8 as i32 | 1));
        let (x, y) = (Array::from_slice(queue, &xs)?, Array::from_slice(queue, &ys)?);
        let arithmetic = (&x + &y) * 3 - &x / &y + (7 - &x) % &y;
        let bits = (!&x & &y | 8) ^ (&x << 3) ^ (-&y >> (y.count_ones() % 8));
        let order = zip((x.lt(&y), x.le(0), x.gt(&y) | y.eq(1), x.ge(5) & y.ne(-1)));
        let others =
            (x.minimum(&y), x.clamp(-9, 9).pow(3), y.abs(), x.rem_euclid(&y), x.cast::<u8>());
        let found = zip((arithmetic, bits, order, zip(others), x.positions())).to_vec()?;
        let expected = xs.iter().zip(&ys).enumerate().map(|(at, (&x, &y))| {
            let sum = x.wrapping_add(y).wrapping_mul(3).wrapping_sub(x / y);
            (
                sum.wrapping_add(7i32.wrapping_sub(x) % y),
                (!x & y | 8) ^ (x << 3) ^ (-y >> (y.count_ones() % 8)),
                (x < y, x <= 0, x > y || y == 1, x >= 5 && y != -1),
                (x.min(y), x.clamp(-9, 9).pow(3), y.abs(), x.rem_euclid(y), x as u8),
                at,
            )
        });
        assert_same(&found, expected);
    }
    Ok(())
}

fn maths_gives_the_bits_of_the_host(queue: &Queue) -> Result<()> {
    #[func]
    fn bell(x: f32, width: f32) -> f32 {
        math::exp(-x * x / width)
    }
    let (xs, width) = (drawn(300, 1, |bits| bits as i16 as f32 / 4096.0), 2.5);
    let x = Array::from_slice(queue, &xs)?;
    let own = x.map(function!([width: f32] |x: f32| -> f32 { bell(x, width) }));
    let all =
        zip((x.sin() * 2.0, x.abs().sqrt().floor(), x.atan2(1.0 - &x), x.mul_add(&x, 0.1), own));
    let expected = xs.iter().map(|&x| {
        let (sine, angle) = (math::sin(x) * 2.0, math::atan2(x, 1.0 - x));
        (sine, x.abs().sqrt().floor(), angle, x.mul_add(x, 0.1), bell(x, width))
    });
    assert_same(&all.to_vec()?, expected);
    assert_eq!(Expr::linspace(queue, 1.0f32, 2.0, 5).to_vec()?, [1.0, 1.25, 1.5, 1.75, 2.0]);
    Ok(())
}

fn count(launched: &Launched, is_wanted: impl Fn(&Op) -> bool) -> usize {
    let mut count = 0;
    for function in &launched.module.functions {
        function.body.walk(&mut |it| count += usize::from(is_wanted(&it.op)));
    }
    count
}

fn an_assignment_is_one_kernel_whatever_its_scalars_and_sizes(queue: &Queue) -> Result<()> {
    let work = |len: usize, factor: i32| -> Result<()> {
        let xs = drawn(len, 1, |bits| bits as i16 as i32);
        let (x, mut y) = (Array::from_slice(queue, &xs)?, Array::ones(queue, len)?);
        y.assign((&x / (&y + 2) + &x) * factor - &x / (&y + 2) + &y)?;
        assert_same(&y.to_vec()?, xs.iter().map(|x| (x / 3 + x) * factor - x / 3 + 1));
        Ok(())
    };
    let mut result = Ok(());
    let kernels = record_kernels(|| result = work(1024, 3).and(work(1024, -8)).and(work(4096, 0)));
    result?;
    let mut modules = kernels.iter().map(|it| std::sync::Arc::as_ptr(&it.module));
    assert!(modules.all(|module| module == std::sync::Arc::as_ptr(&kernels[0].module)));
    assert_eq!(count(&kernels[0], |op| matches!(op, Op::Load { .. })), 2);
    assert_eq!(count(&kernels[0], |op| matches!(op, Op::Store { .. })), 1);
    Ok(())
}

fn a_part_that_is_used_twice_is_computed_once(queue: &Queue) -> Result<()> {
    let mut x = Expr::arange(queue, 100).cast::<u32>();
    // Written out, this would have 2^60 terms.
    for _ in 0..60 {
        x = &x * &x + 1;
    }
    let host = |start: u32| (0..60).fold(start, |x, _| x.wrapping_mul(x).wrapping_add(1));
    assert_same(&x.to_vec()?, (0..100).map(host));
    Ok(())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Value, Storable)]
struct Particle {
    place: Vector<f32, 2>,
    mass: f32,
    is_alive: bool,
}

fn structs_are_stored_by_component(queue: &Queue) -> Result<()> {
    #[kernel]
    fn double(masses: &mut [f32]) {
        masses[global_id().x] *= 2.0;
    }
    let particle = |i: u8| Particle {
        place: vec2(i.into(), 1.0),
        mass: i.into(),
        is_alive: i.is_multiple_of(3),
    };
    let mut particles = Array::from_vec(queue, (0..70).map(particle).collect())?;
    double::launch(queue, Grid::items(70), particles.component_mut("mass")?)?;
    let step = function!(|p: Particle| -> Particle { Particle { place: p.place * p.mass, ..p } });
    particles.assign(particles.map(step))?;
    let is_heavy = particles.field::<f32>("mass").gt(50.0);
    particles.view_mut().field("is_alive").assign(is_heavy)?;
    let expected = (0..70).map(particle).map(|Particle { place, mass, .. }| Particle {
        place: place * (2.0 * mass),
        mass: 2.0 * mass,
        is_alive: mass > 25.0,
    });
    assert_same(&particles.to_vec()?, expected);
    Ok(())
}

fn several_outputs_are_written_after_all_are_computed(queue: &Queue) -> Result<()> {
    let (mut x, mut y) =
        (Array::from_slice(queue, &[1, 2, 3])?, Array::from_slice(queue, &[10, 20, 30])?);
    let turned = zip((&x + &y, &x - &y));
    assign((&mut x, &mut y), turned)?;
    assert_eq!((x.to_vec()?, y.to_vec()?), (vec![11, 22, 33], vec![-9, -18, -27]));
    assert_eq!(format!("{x:3}"), "[ 11,  22,  33]");
    Ok(())
}

fn an_expression_can_run_for_its_effects_alone(queue: &Queue) -> Result<()> {
    let say = function!(|at: usize| -> () {
        if at == 3 {
            println!("at {}", at);
        }
    });
    let run = || Expr::arange(queue, 5).map(say).run().and_then(|()| queue.wait());
    let (result, printed) = isokern_runtime::testing::capture(queue, run);
    assert_eq!(printed, "at 3\n");
    result
}

fn random_numbers_are_those_of_the_host(queue: &Queue) -> Result<()> {
    fn compare(queue: &Queue, generator: impl Generator) -> Result<()> {
        let found = zip((
            Expr::<f32>::uniform(queue, 200, generator),
            Expr::<f32>::normal(queue, 200, generator),
            Expr::integers(queue, 200, generator, -100i8..100),
            Expr::integers(queue, 200, generator, i64::MIN..i64::MAX),
        ));
        let expected = (0..200).map(|at| {
            let integers =
                (generator.integer(at, -100, 100), generator.integer(at, i64::MIN, i64::MAX));
            (generator.uniform(at), generator.normal(at), integers.0, integers.1)
        });
        assert_same(&found.to_vec()?, expected);
        Ok(())
    }
    compare(queue, Philox::new(0x1234_5678_9abc_def0).stream(u64::MAX - 7))?;
    compare(queue, Threefry::new(0x1234_5678_9abc_def0).stream(u64::MAX - 7))?;
    if has(queue, Capability::F64) {
        let found = Expr::<f64>::normal(queue, 200, Philox::new(1)).to_vec()?;
        assert_same(&found, (0..200).map(|at| Philox::new(1).normal::<f64>(at)));
    }
    Ok(())
}

/// A GPU's items take several of these each.
fn a_long_array_updates_each_element_once(queue: &Queue) -> Result<()> {
    for len in [1 << 21, (1 << 21) + 1, (1 << 21) + 1023] {
        let mut array = Array::from_elem(queue, len + 1, 7u32)?;
        let updated = array.slice(s![..-1]) + Expr::arange(queue, len).cast::<u32>();
        array.slice_mut(s![..-1]).assign(updated)?;
        assert_same(&array.to_vec()?, (7..len as u32 + 7).chain([7]));
    }
    Ok(())
}

cases![
    operators_mean_what_they_do_in_rust,
    maths_gives_the_bits_of_the_host,
    an_assignment_is_one_kernel_whatever_its_scalars_and_sizes,
    a_part_that_is_used_twice_is_computed_once,
    structs_are_stored_by_component,
    several_outputs_are_written_after_all_are_computed,
    an_expression_can_run_for_its_effects_alone,
    random_numbers_are_those_of_the_host;
    native only: a_long_array_updates_each_element_once,
];
