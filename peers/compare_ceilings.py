"""Print each kernel's share of the machine's measured bandwidth or arithmetic rate."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import patterns
import workloads
from compare import HERE, Side, print_table
from compare_runtime import build, field

SAMPLE = 256


def mandelbrot_steps() -> float:
    return float(workloads.mandelbrot(SAMPLE).expected.mean())


def ray_steps() -> float:
    along = np.arange(SAMPLE, dtype=np.float32) * np.float32(2 / SAMPLE)
    u, v = np.meshgrid(along - 1, 0.5 - along)
    return patterns.march(u.ravel(), v.ravel())[1] / SAMPLE**2


def least_work(name: str, n: float) -> tuple[float, str, float]:
    """The bytes that it must move, the ceiling with the nearest mix of them, and its operations.

    Those are counted in the source. A fused one is two; a quotient, root or `exp` is only one.
    """
    if name == "mandelbrot":
        return 4 * n**2, "copy", 8 * mandelbrot_steps() * n**2
    if name == "raymarch":
        return 4 * n**2, "copy", 33 * ray_steps() * n**2
    entries = (8.5 + 128 / 64) * n
    return {
        "triad": (12 * n, "triad", 2 * n),
        "black_scholes": (16 * n, "triad", 52 * n),
        "nbody": (28 * n, "copy", 20 * n**2),
        "matmul": (12 * n**2, "triad", 2 * n**3),
        "reduction": (4 * n, "read", n),
        "histogram": (4 * n, "read", 0),
        "stencil": (8 * n**2, "copy", 5 * n**2),
        "transpose": (8 * n**2, "copy", 0),
        "spmv": (8 * entries + 12 * n, "read", 2 * entries),
        "blur": (8 * n**2, "copy", 36 * n**2),
        "group_scan": (8 * n, "copy", 0),
        "softmax": (8 * patterns.COLUMNS * n, "copy", 7 * patterns.COLUMNS * n),
        "lattice_boltzmann": (72 * n**2, "copy", 168 * n**2),
    }[name]


def print_shares(sides: list[Side], ceilings: Side) -> None:
    def bandwidth(kind: str) -> float:
        forms = (form for form in ceilings.lines if form.startswith(kind))
        return max(speed for form in forms for speed in field(ceilings, form, "gb_per_s"))

    rate, rows = max(field(ceilings, "fma", "gflop_per_s")), []
    for side in sides:
        for name in (name for name in side.lines if not name.startswith("launch")):
            size, kind, operations = least_work(name, field(side, name, "size")[0])
            nanoseconds = min(side.times(name)) * 1e6
            share, bound = max(
                (size / nanoseconds / bandwidth(kind), kind),
                (operations / nanoseconds / rate, "fma"),
            )
            rows.append([name, bound, f"{share:.2f}"])
    speeds = ", ".join(f"{kind} {bandwidth(kind):.1f}" for kind in ("read", "copy", "triad"))
    print(f"{sides[0].version()}: {speeds} GB/s; fma {rate:.0f} GFLOP/s\n")
    print_table(["Workload", "Nearest ceiling", "Share of it"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--bench", default=str(HERE.parent / "target/release/isokern-bench"))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    on_cpu = options.device == "cpu"
    cc = ["cc", "-O3", "-march=native", "-fopenmp", str(HERE / "ceilings.c")]
    nvcc = ["nvcc", "-O3", "-arch=native", str(HERE / "ceilings.cu")]
    flags, device = ["--large"] * (not on_cpu), {"ISOKERN_DEVICE": options.device}
    sides = [Side([options.bench, suite, *flags], device) for suite in ("kernels", "patterns")]
    with tempfile.TemporaryDirectory() as scratch:
        ceilings = Side([build(cc if on_cpu else nvcc, Path(scratch) / "ceilings")])
        for _ in range(options.rounds):
            for side in *sides, ceilings:
                side.run([])
    print_shares(sides, ceilings)


if __name__ == "__main__":
    main()
