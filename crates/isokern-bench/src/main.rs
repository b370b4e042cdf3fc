//! `isokern-bench`: times a suite of workloads on the selected device, and checks their results.

mod algorithms;
mod checker;
mod fields;
mod inputs;
mod kernels;
mod measure;
mod mpm;
mod numerics;
mod patterns;
mod runtime;

use std::error::Error;
use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use clap::{Parser, ValueEnum};
use isokern::Device;
use serde_json::json;

use crate::measure::{Bench, Measurement, milliseconds_since};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Times a suite on the device that ISOKERN_DEVICE selects, and prints one JSON line a workload.
#[derive(Parser)]
#[command(name = "isokern-bench", version)]
struct Options {
    suite: Suite,
    /// Run only this workload; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
    /// Use scaled-down sizes
    #[arg(long)]
    small: bool,
    /// Use sizes that take a large GPU at least 0.1 ms
    #[arg(long, conflicts_with = "small")]
    large: bool,
    /// Use the `fast_math` forms, which only the `kernels` suite has
    #[arg(long)]
    fast_math: bool,
    /// Time `cpu` at this level of the instruction set, such as avx2, in place of ISOKERN_DEVICE
    #[arg(long, value_name = "NAME")]
    level: Option<String>,
    /// Timed runs after the first
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Be the new process in which a first launch is timed
    #[arg(long, hide = true, value_name = "NAME")]
    first_launch: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// Ten kernels and two launch measures
    Kernels,
    /// Five more kernels: ray marching, a blur, a scan, a softmax and a fluid
    Patterns,
    /// Launches, copies, first launches and idling
    Runtime,
    /// The time and memory that each kind of access takes on `check`
    Checker,
    /// Expressions, sums, scans and sorts of arrays
    Algorithms,
    /// Fourier transforms and sparse products
    Numerics,
    /// Sparse fields and a fluid step
    Fields,
}

struct Workload {
    name: &'static str,
    /// Small, usual and large.
    sizes: [usize; 3],
    tolerance: f64,
    run: Run,
}

type Run = fn(&Bench, usize) -> Result<Measurement>;

impl Workload {
    const fn new(name: &'static str, sizes: [usize; 3], tolerance: f64, run: Run) -> Self {
        Self { name, sizes, tolerance, run }
    }

    fn accepts(&self, measured: &Measurement) -> bool {
        measured.error <= self.tolerance
    }
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

/// Whether every result was within its tolerance.
fn run(options: &Options) -> Result<bool> {
    if let Some(name) = &options.first_launch {
        return runtime::first_launch::report(name).map(|()| true);
    }
    // SAFETY: there is no other thread yet. With a cache, `compile_ms` would not time compiling.
    unsafe { std::env::set_var("ISOKERN_CACHE", "off") };
    let workloads = select(options)?;
    let began = Instant::now();
    let device = options.level.as_deref().map_or_else(|| Ok(Device::from_env()?), cpu_at)?;
    if !device.is_native() && device.backend() != isokern::Backend::Check {
        let reason = device.warning().unwrap_or_default();
        return Err(format!("only native code is timed on {device}. {reason}").into());
    }
    let bench = Bench { queue: device.queue()?, runs: options.runs, fast_math: options.fast_math };
    let build_ms = milliseconds_since(began);

    let mut all_ok = true;
    for workload in workloads {
        let [small, usual, large] = workload.sizes;
        let size = if options.small {
            small
        } else if options.large {
            large
        } else {
            usual
        };
        let measured = (workload.run)(&bench, size)?;
        let ok = workload.accepts(&measured);
        all_ok &= ok;
        let mut line = json!({
            "name": workload.name,
            "peer": "isokern",
            "version": format!("isokern {} on {device}", env!("CARGO_PKG_VERSION")),
            "fast_math": options.fast_math,
            "size": size,
            "items": measured.items,
            "min_ms": rounded(measured.min_ms, 4),
            "median_ms": rounded(measured.median_ms, 4),
            "compile_ms": rounded(measured.compile_ms, 1),
            "build_ms": rounded(build_ms, 1),
            "error": format!("{:.1e}", measured.error).parse::<f64>()?,
            "ok": ok,
        });
        for (field, figure) in measured.others {
            line[field] = rounded(figure, 4).into();
        }
        writeln!(std::io::stdout(), "{line}")?;
    }
    Ok(all_ok)
}

fn cpu_at(level: &str) -> Result<Device> {
    let found = isokern_runtime::testing::cpu_levels().into_iter().find(|(name, _)| *name == level);
    Ok(found.ok_or_else(|| format!("this architecture has no level `{level}`"))?.1?)
}

fn select(options: &Options) -> Result<Vec<&'static Workload>> {
    if options.fast_math && !matches!(options.suite, Suite::Kernels) {
        return Err("only the `kernels` suite has forms for --fast-math".into());
    }
    let all = match options.suite {
        Suite::Kernels => kernels::WORKLOADS,
        Suite::Patterns => patterns::WORKLOADS,
        Suite::Runtime => runtime::WORKLOADS,
        Suite::Algorithms => algorithms::WORKLOADS,
        Suite::Numerics => numerics::WORKLOADS,
        Suite::Fields => fields::WORKLOADS,
        Suite::Checker => checker::WORKLOADS,
    };
    if options.only.is_empty() {
        return Ok(all.iter().collect());
    }
    options.only.iter().map(|name| find(all, name)).collect()
}

fn find(all: &'static [Workload], name: &str) -> Result<&'static Workload> {
    all.iter().find(|workload| workload.name == name).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|workload| workload.name).collect();
        format!("there is no workload `{name}`; choose from {}", names.join(", ")).into()
    })
}

fn rounded(value: f64, decimals: i32) -> f64 {
    (value * 10f64.powi(decimals)).round() / 10f64.powi(decimals)
}
