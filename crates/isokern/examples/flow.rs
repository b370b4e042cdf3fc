//! Two shear layers roll up into vortices: a spectral solver of the Navier-Stokes equations on a torus.
//!
//!     cargo run --release --example flow [FILE.png]

mod picture;

use std::f32::consts::{PI, TAU};

use isokern::Result;
use isokern::fft::{Fft, fftfreq, rfftfreq};
use isokern::prelude::*;

type Spectrum = Array<Complex<f32>>;

struct Flow {
    side: usize,
    viscosity: f32,
    /// The wave numbers down and across.
    k: (Expr<f32>, Expr<f32>),
}

impl Flow {
    fn new(queue: &Queue, side: usize, viscosity: f32) -> Self {
        let spacing = 1.0 / side as f32;
        Self {
            side,
            viscosity,
            k: (fftfreq(queue, side, spacing).insert_axis(1), rfftfreq(queue, side, spacing)),
        }
    }

    /// The field whose spectrum is the vorticity's times `i * factor`.
    fn derived(&self, vorticity: &Spectrum, factor: Expr<f32>) -> Result<Array<f32>> {
        let turn = function!(|w: Complex<f32>, factor: f32| -> Complex<f32> {
            w * Complex::new(0.0, factor)
        });
        Fft::all_axes().real_inverse(zip((vorticity, factor)).map(turn), self.side)
    }

    /// How fast the vorticity changes, as the flow carries it and viscosity spreads it.
    fn rate(&self, w: &Spectrum) -> Result<Spectrum> {
        let (ky, kx) = &self.k;
        let square = kx * kx + ky * ky;
        let (u, v) = (
            self.derived(w, ky / square.maximum(1.0))?,
            self.derived(w, -kx / square.maximum(1.0))?,
        );
        let carried = Fft::all_axes()
            .real(u * self.derived(w, kx.clone())? + v * self.derived(w, ky.clone())?)?;
        // A product's shortest waves are aliased, and so are dropped.
        let (viscosity, limit) = (self.viscosity, (self.side as f32 / 3.0).powi(2));
        let total = function!(
            [viscosity: f32, limit: f32] |w: Complex<f32>, carried: Complex<f32>, square: f32| -> Complex<f32> {
                (if square < limit { -carried } else { Complex::ZERO }) - w * (viscosity * square)
            }
        );
        zip((w, &carried, square)).map(total).eval()
    }

    /// By a Runge-Kutta method of three stages.
    fn run(&self, start: Expr<f32>, time: f32, steps: usize) -> Result<Array<f32>> {
        let mut w = Fft::all_axes().real(start)?;
        for _ in 0..steps {
            let mut trial = w.eval()?;
            for share in [3.0, 2.0, 1.0] {
                trial
                    .assign(&w + self.rate(&trial)? * Complex::from(time / steps as f32 / share))?;
            }
            w = trial;
        }
        Fft::all_axes().real_inverse(&w, self.side)
    }
}

/// The coordinates down and across.
fn grid(queue: &Queue, side: usize) -> (Expr<f32>, Expr<f32>) {
    let along = Expr::arange(queue, side).cast::<f32>() * (TAU / side as f32);
    (along.insert_axis(1), along)
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let (queue, side) = (Device::from_env()?.queue()?, 512);
    let layers = function!(|y: f32, x: f32| -> f32 {
        let layer = |middle: f32| 5.0 / (5.0 * (y - middle)).cosh().powi(2);
        layer(1.5 * PI) - layer(0.5 * PI) + 0.05 * x.cos()
    });
    let vorticity =
        Flow::new(&queue, side, 2e-4).run(zip(grid(&queue, side)).map(layers), 8.0, 1600)?;
    picture::save(&vorticity, "flow.png")
}

#[test]
fn vortices_decay_and_waves_interact_as_the_equations_say() -> Result<()> {
    let checker = Device::check(0);
    for queue in [Device::from_env()?.queue()?, checker.queue()?] {
        let (y, x) = grid(&queue, 12);
        let vortices = y.cos() * x.cos();
        let later = Flow::new(&queue, 12, 0.1).run(vortices.clone(), 0.5, 2)?;
        assert!((later - vortices * (-0.1f32).exp()).norm_max()? < 1e-5);

        let waves = x.cos() + (&y * 2.0).cos();
        let change = (Flow::new(&queue, 12, 0.0).run(waves.clone(), 0.001, 1)? - waves) / 0.001;
        assert!((change - 1.5 * x.sin() * (y * 2.0).sin()).norm_max()? < 0.01);
    }
    assert_eq!(checker.report()?.findings, []);
    Ok(())
}
