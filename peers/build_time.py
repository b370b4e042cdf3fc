"""Time the clean build of a crate with many kernels, and its build after one of them has changed."""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

KERNEL = """
#[kernel(group = 256)]
fn kernel_NUMBER(sums: &mut [f32], values: &[f32], scale: f32) {
    let mut partial = shared::<f32, 256>();
    let (i, lane) = (global_id().x, local_id().x);
    let mut own = 0.0f32;
    for step in 0..NUMBER + 2 {
        if i + step < values.len() {
            own += (values[i + step] * scale).exp() - own.sqrt();
        }
    }
    partial[lane] = own;
    let mut stride = 128;
    while stride > 0 {
        barrier();
        if lane < stride {
            partial[lane] += partial[lane + stride];
        }
        stride /= 2;
    }
    if lane == 0 {
        sums[group_id().x] = partial[0] + EDITS.0;
    }
}
"""
LAUNCH = "kernel_NUMBER::launch(&queue, Grid::groups(1, 256), &mut sums, &values, 0.5)?;\n"
MAIN = """
use isokern::prelude::*;

fn main() -> isokern::Result<()> {
    let queue = Device::from_env()?.queue()?;
    let (values, mut sums) = (queue.upload(&[1.0f32; 256])?, queue.zeros::<f32>(1)?);
    LAUNCHES
    println!("{:?}", queue.download(&sums)?);
    Ok(())
}
"""


def source(kernels: int, edits: int) -> str:
    """An edit changes a constant of the first kernel."""
    numbers = [str(number) for number in range(kernels)]
    launches = "".join(LAUNCH.replace("NUMBER", number) for number in numbers)
    bodies = "".join(KERNEL.replace("NUMBER", number) for number in numbers)
    bodies = bodies.replace("EDITS", str(edits), 1).replace("EDITS", "0")
    return MAIN.replace("LAUNCHES", launches) + bodies


def seconds(crate: Path, *arguments: str) -> float:
    start, settings = time.perf_counter(), os.environ | {"CARGO_TARGET_DIR": str(crate / "target")}
    subprocess.run(["cargo", *arguments, "--quiet"], cwd=crate, env=settings, check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=50)
    parser.add_argument("--profiles", nargs="+", default=["dev", "release"])
    options = parser.parse_args()
    print(
        "| Profile | Clean, s | Of that, the crate itself, s | After an edit, s | With one kernel, s |"
    )
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        crate = Path(scratch)
        library = (ROOT / "crates/isokern").as_posix()
        package = '[package]\nname = "user"\nedition = "2024"\n[workspace]\n'
        (crate / "Cargo.toml").write_text(package)
        shutil.copy(ROOT / "Cargo.lock", crate)
        (crate / "src").mkdir()
        (program := crate / "src/main.rs").write_text("")
        seconds(crate, "add", "isokern", "--path", library)
        seconds(crate, "fetch")

        def build(profile: str, kernels: int, edits: int) -> float:
            program.write_text(source(kernels, edits))
            return seconds(crate, "build", "--profile", profile)

        for profile in options.profiles:
            shared = seconds(crate, "build", "--profile", profile, "--package", "isokern")
            own = build(profile, options.kernels, 0)
            edited = min(build(profile, options.kernels, edits) for edits in (1, 2, 3))
            alone = min(build(profile, 1, edits) for edits in (1, 2, 3))
            print(f"| {profile} | {shared + own:.0f} | {own:.1f} | {edited:.1f} | {alone:.1f} |")


if __name__ == "__main__":
    main()
