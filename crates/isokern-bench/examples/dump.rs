//! Writes the IR of each benchmark kernel, before and after the passes, and its PTX.
//!
//! ```sh
//! cargo run -p isokern-bench --example dump FOLDER
//! ```

#[path = "../src/kernels/device.rs"]
pub mod device;
#[path = "../src/patterns/device.rs"]
pub mod patterns;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use isokern_ir::passes::{Tuning, prepare};
use isokern_ir::{Module, Specialization};

fn main() -> Result<(), Box<dyn Error>> {
    let folder: PathBuf = std::env::args_os().nth(1).ok_or("usage: dump FOLDER")?.into();
    fs::create_dir_all(&folder)?;
    macro_rules! dump {
        ($size:expr => $($kernel:ident),*) => {$(
            let name = stringify!($kernel);
            dump(&folder.join(name), &device::exact::$kernel::__describe().build()?, $size)?;
            let path = folder.join(format!("{name}-fast"));
            dump(&path, &device::fast::$kernel::__describe().build()?, $size)?;
        )*};
    }
    let (line, tile) = (device::GROUP as u32, device::TILE as u32);
    dump!([line, 1, 1] => triad, black_scholes, nbody, reduction, histogram, stencil, spmv);
    dump!([tile, tile, 1] => mandelbrot, matmul, transpose);
    for (name, module, size) in [
        ("raymarch", patterns::raymarch::__describe().build()?, [tile, tile, 1]),
        ("blur", patterns::blur::__describe().build()?, [tile, tile, 1]),
        ("group_scan", patterns::group_scan::__describe().build()?, [line, 1, 1]),
        ("softmax", patterns::softmax::__describe().build()?, [line, 1, 1]),
        ("lattice_boltzmann", patterns::lattice_boltzmann::__describe().build()?, [line, 1, 1]),
    ] {
        dump(&folder.join(name), &module, size)?;
    }
    Ok(())
}

fn dump(path: &Path, module: &Module, group_size: [u32; 3]) -> Result<(), Box<dyn Error>> {
    let specialization = Specialization { group_size, ragged: [false; 3], disjoint: true };
    let [cpu, gpu] =
        [Tuning::cpu(), Tuning::gpu()].map(|tuning| prepare(module, 0, &specialization, &tuning));
    fs::write(path.with_extension("ir"), module.to_string())?;
    fs::write(path.with_extension("cpu.ir"), cpu.module().to_string())?;
    fs::write(path.with_extension("gpu.ir"), gpu.module().to_string())?;
    Ok(fs::write(path.with_extension("ptx"), isokern_codegen::ptx::emit(&gpu)?.text)?)
}
