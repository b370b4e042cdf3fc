//! Replaces each `.npy` file of complex numbers by its transform along the last axis, so that
//! `peers/compare_numerics.py` can measure the error.

use isokern::fft::{Fft, FftFloat};
use isokern::prelude::*;

fn transform<T: FftFloat>(queue: &Queue, path: &str) -> isokern::Result<()>
where
    Complex<T>: isokern::array::NpyElement,
{
    Fft::last_axis().forward(Array::<Complex<T>>::load_npy(queue, path)?)?.save_npy(path)
}

fn main() -> isokern::Result<()> {
    let queue = Device::from_env()?.queue()?;
    std::env::args().skip(1).try_for_each(|path| match path.ends_with("complex64.npy") {
        true => transform::<f32>(&queue, &path),
        false => transform::<f64>(&queue, &path),
    })
}
