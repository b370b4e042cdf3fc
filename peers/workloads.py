"""Inputs and NumPy reference results. README.md defines each workload in words."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Argument: TypeAlias = Array | np.generic
f32, f64, i32, u32 = np.float32, np.float64, np.int32, np.uint32

GROUP, TILE = (256,), (16, 16)
QUEUED_LAUNCHES = 10_000


@dataclass(frozen=True)
class Workload:
    """A kernel takes `out` first, then `inputs`."""

    expected: Array
    out: Array
    inputs: tuple[Argument, ...]
    grid: tuple[int, ...]
    group: tuple[int, ...]
    tolerance: float

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return (self.out, *self.inputs)

    def error(self) -> float:
        """Floats: largest error over largest magnitude. Integers: share that differ."""
        if self.out.dtype.kind == "f":
            return float(np.abs(self.out - self.expected).max() / np.abs(self.expected).max())
        return float(np.mean(self.out != self.expected))


def nothing() -> None:
    pass


@dataclass(frozen=True)
class Job:
    """Only `run` is timed. `collect` leaves the last result in the workload's `out`."""

    run: Callable[[], object]
    reset: Callable[[], object] = nothing
    collect: Callable[[], object] = nothing


def aligned(values: Array) -> Array:
    """A page-aligned copy, so that every peer can work on the same memory in place."""
    raw = np.empty(values.nbytes + 4096, np.uint8)
    start = -raw.ctypes.data % 4096
    copy = raw[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def workload(
    expected: Array,
    inputs: tuple[Argument, ...],
    grid: tuple[int, ...],
    group: tuple[int, ...] = GROUP,
    tolerance: float = 0.0,
) -> Workload:
    dtype = f32 if expected.dtype.kind == "f" else expected.dtype
    out = aligned(np.full(expected.shape, 77, dtype))
    inputs = tuple(aligned(a) if isinstance(a, np.ndarray) else a for a in inputs)
    return Workload(expected, out, inputs, grid, group, tolerance)


def hashed(n: int, seed: int) -> Array:
    h = np.arange(n, dtype=u32) + u32(seed * 0x9E3779B9 % 2**32)
    h = (h ^ (h >> 16)) * u32(0x85EBCA6B)
    h = (h ^ (h >> 13)) * u32(0xC2B2AE35)
    return h ^ (h >> 16)


def uniform(n: int, seed: int, low: float = 0.0, high: float = 1.0) -> Array:
    return (low + (high - low) * ((hashed(n, seed) >> 8) / 2**24)).astype(f32)


def square(n: int, seed: int) -> Array:
    return uniform(n * n, seed, -1, 1).reshape(n, n)


def triad(n: int) -> Workload:
    b, c = uniform(n, 1), uniform(n, 2)
    return workload(b + 3 * c, (b, c, f32(3), i32(n)), (n,), tolerance=1e-6)


def black_scholes(n: int) -> Workload:
    def cnd(d: Array) -> Array:
        k = 1 / (1 + 0.2316419 * np.abs(d))
        poly = np.polyval([1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153, 0], k)
        tail = 0.39894228 * np.exp(-0.5 * d * d) * poly
        return np.where(d > 0, 1 - tail, tail)

    inputs = uniform(n, 1, 5, 30), uniform(n, 2, 1, 100), uniform(n, 3, 0.25, 10)
    spot, strike, years = (a.astype(f64) for a in inputs)
    spread = 0.3 * np.sqrt(years)
    d1 = (np.log(spot / strike) + 0.065 * years) / spread
    call = spot * cnd(d1) - strike * np.exp(-0.02 * years) * cnd(d1 - spread)
    return workload(call, (*inputs, i32(n)), (n,), tolerance=1e-5)


def mandelbrot(n: int) -> Workload:
    steps = np.arange(n, dtype=f32) * f32(3 / n)
    count = np.zeros((n, n), i32)
    for top in range(0, n, 16):  # A band at a time stays in the cache.
        cx, cy = np.meshgrid(steps - 2, steps[top : top + 16] - 1.5)
        x, y = np.zeros_like(cx), np.zeros_like(cx)
        live = np.ones(cx.shape, bool)
        with np.errstate(over="ignore", invalid="ignore"):
            for _ in range(256):
                live &= x * x + y * y <= 4
                x, y = x * x - y * y + cx, 2 * x * y + cy
                count[top : top + 16] += live
    return workload(count, (i32(n),), (n, n), TILE, 5e-3)


def nbody(n: int) -> Workload:
    bodies = np.stack([*(uniform(n, seed, -1, 1) for seed in (1, 2, 3)), uniform(n, 4)])
    position, mass = bodies[:3].astype(f64), bodies[3]
    acceleration = np.empty((3, n))
    for i in range(n):
        d = position - position[:, i, None]
        squared = np.einsum("ij,ij->j", d, d) + 0.01
        acceleration[:, i] = d @ (mass / (squared * np.sqrt(squared)))
    return workload(acceleration, (bodies, i32(n)), (n,), tolerance=1e-4)


def matmul(n: int) -> Workload:
    a, b = square(n, 1), square(n, 2)
    return workload(a.astype(f64) @ b.astype(f64), (a, b, i32(n)), (n, n), TILE, 1e-5)


def reduction(n: int) -> Workload:
    values = uniform(n, 1)
    sums = values.reshape(-1, 256).sum(1, dtype=f64)
    return workload(sums, (values, i32(n)), (n,), tolerance=1e-5)


def histogram(n: int) -> Workload:
    values = hashed(n, 1)
    counts = np.bincount(values & 255, minlength=256).astype(i32)
    return workload(counts, (values, i32(n)), (n // 16,))


def stencil(n: int) -> Workload:
    a = square(n, 1)
    out = a.copy()
    out[1:-1, 1:-1] = 0.2 * (
        a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1]
    )
    return workload(out, (a, i32(n)), (n, n), (256, 1), 1e-6)


def transpose(n: int) -> Workload:
    a = square(n, 1)
    return workload(a.T, (a, i32(n)), (n, n), TILE)


def spmv(n: int) -> Workload:
    h = hashed(n, 1)
    lengths = 1 + (h & 15) + 128 * (h >> 26 == 0)
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(i32)
    count = int(starts[-1])
    columns, values, x = (hashed(count, 2) % n).astype(i32), uniform(count, 3), uniform(n, 4)
    y = scipy.sparse.csr_array((values.astype(f64), columns, starts), (n, n)) @ x
    return workload(y, (starts, columns, values, x, i32(n)), (n,), tolerance=1e-5)


def launch(_: int) -> Workload:
    return workload(np.full(1, 77, i32), (), (256,))


# name: (builder, full size, scaled-down size, one that takes a data-centre GPU at least 0.1 ms)
Table = dict[str, tuple[Callable[[int], Workload], int, int, int]]
KERNELS: Table = {
    "triad": (triad, 2**25, 2**16, 2**26),
    "black_scholes": (black_scholes, 2**22, 2**15, 2**25),
    "mandelbrot": (mandelbrot, 1024, 64, 4096),
    "nbody": (nbody, 8192, 512, 32768),
    "matmul": (matmul, 1024, 64, 2048),
    "reduction": (reduction, 2**24, 2**14, 2**26),
    "histogram": (histogram, 2**24, 2**16, 2**27),
    "stencil": (stencil, 4096, 256, 8192),
    "transpose": (transpose, 4096, 256, 8192),
    "spmv": (spmv, 2**20, 2**13, 2**22),
    "launch_wait": (launch, QUEUED_LAUNCHES, 100, QUEUED_LAUNCHES),
    "launch_queued": (launch, QUEUED_LAUNCHES, 100, QUEUED_LAUNCHES),
}
