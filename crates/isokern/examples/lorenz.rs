//! Integrates an ensemble of Lorenz systems in one kernel, with a generic step that the host runs too.
//!
//!     cargo run --release --example lorenz

use isokern::Result;
use isokern::prelude::*;

/// An ordinary differential equation of `N` unknowns.
#[func]
trait System<T: Float, const N: usize>: Copy {
    fn rate(self, state: Vector<T, N>) -> Vector<T, N>;
}

#[func]
fn runge_kutta<T: Float, const N: usize, S: System<T, N>>(
    system: S,
    x: Vector<T, N>,
    dt: T,
) -> Vector<T, N> {
    let two = T::ONE + T::ONE;
    let k1 = system.rate(x);
    let k2 = system.rate(x + k1 * (dt / two));
    let k3 = system.rate(x + k2 * (dt / two));
    let k4 = system.rate(x + k3 * dt);
    x + (k1 + (k2 + k3) * two + k4) * (dt / 6u8.cast())
}

#[derive(Clone, Copy, Value)]
struct Lorenz<T> {
    rayleigh: T,
}

#[func]
impl<T: Float> System<T, 3> for Lorenz<T> {
    fn rate(self, state: Vector<T, 3>) -> Vector<T, 3> {
        let (x, y, z) = (state[0], state[1], state[2]);
        let (sigma, beta) = (10u8.cast::<T>(), 8u8.cast::<T>() / 3u8.cast());
        vec3(sigma * (y - x), x * (self.rayleigh - z) - y, x * y - beta * z)
    }
}

#[func]
fn integrate<T: Float>(rayleigh: T, steps: u32) -> Vector<T, 3> {
    let mut state = vec3(T::ONE, T::ONE, T::ONE);
    for _ in 0..steps {
        state = runge_kutta(Lorenz { rayleigh }, state, T::ONE / 100u8.cast());
    }
    state
}

/// Each system's Rayleigh number, and where it ends.
fn ensemble(queue: &Queue, count: usize, steps: u32) -> Result<Vec<(f32, Vector<f32, 3>)>> {
    let rayleigh = Expr::linspace(queue, 0.5f32, 50.0, count);
    let run =
        function!([steps: u32] |rayleigh: f32| -> Vector<f32, 3> { integrate(rayleigh, steps) });
    zip((&rayleigh, rayleigh.map(run))).to_vec()
}

fn main() -> Result<()> {
    let (queue, count, steps) = (Device::from_env()?.queue()?, 100_000, 2000);
    let ends = ensemble(&queue, count, steps)?;
    println!("{count} systems took {steps} steps on {}", queue.device());
    for &(rayleigh, end) in ends.iter().step_by(count / 8) {
        let host = integrate(rayleigh, steps);
        println!("R = {rayleigh:5.2}: z = {:10.6}, and on the host {:10.6}", end[2], host[2]);
    }
    Ok(())
}

#[test]
fn even_chaos_has_the_hosts_bits() -> Result<()> {
    let checker = Device::check(0);
    for queue in [Device::from_env()?.queue()?, checker.queue()?] {
        let ends = ensemble(&queue, 12, 2000)?;
        assert!(ends.iter().all(|&(rayleigh, end)| end == integrate(rayleigh, 2000)));
        // Below about 24, a system settles at a height of one less than its Rayleigh number.
        assert!((ends[1].1[2] - (ends[1].0 - 1.0)).abs() < 1e-3, "{:?}", ends[1]);
    }
    assert_eq!(checker.report()?.findings, []);
    Ok(())
}
