"""Run isokern-bench's numerics suite and its peers in turn, and print Markdown tables."""

import argparse
import ctypes
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from compare import HERE, Side, print_table, spread
from compare_runtime import field, ratios
from workloads import Array, hashed, uniform

# Work that waits for itself.
Work = Callable[[], object]

# The batch, and then the axes, for a workload's size.
SHAPES: dict[str, Callable[[int], tuple[int, ...]]] = {
    "fft_1024": lambda n: (n, 1024),
    "fft_2520": lambda n: (n, 2520),
    "fft_1009": lambda n: (n, 1009),
    "fft_long": lambda n: (4, n),
    "fft_2d": lambda n: (4, n, n),
    "fft_3d": lambda n: (4, n, n, n),
}
ERROR_LENGTHS = [17, 56, 61, 314, 343, 510, 559, 1009, 1024, 1750, 2520, 3360, 65537, 1 << 20]
FFTW_FORWARD, FFTW_MEASURE, FFTW_ESTIMATE = -1, 0, 64


def matrix_of(name: str, n: int) -> Any:
    if name == "spmv_diagonals":
        values, offsets = [-1, -1, 4, -1, -1], [-n, -1, 0, 1, n]
        return scipy.sparse.diags(values, offsets, (n * n, n * n), "csr", np.float32)
    root = np.sqrt(2.0**24 / (1 + (hashed(n, 1) >> 8)))
    starts = np.cumsum(np.append(0, (2 * root * np.sqrt(root)).astype(np.int64))).astype(np.int32)
    count = int(starts[-1])
    columns = (hashed(count, 2) % n).astype(np.int32)
    return scipy.sparse.csr_matrix((uniform(count, 3, -1, 1), columns, starts), (n, n))


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = np.zeros(size + 64, np.uint8)
    return np.ndarray(shape, dtype, room, -room.ctypes.data % 64)


class Fftw:
    """The library of one precision, with as many threads as `cpu` has."""

    def __init__(self, folder: str, dtype: Any) -> None:
        letter = "f" if dtype == np.complex64 else ""
        self.prefix, self.dtype = f"fftw{letter}_", dtype
        self.library = ctypes.CDLL(os.path.join(folder, f"libfftw3{letter}_threads.so.3"))
        self.library[self.prefix + "init_threads"]()
        threads = int(os.environ.get("ISOKERN_THREADS", len(os.sched_getaffinity(0))))
        self.library[self.prefix + "plan_with_nthreads"](threads)

    def version(self) -> str:
        return ctypes.string_at(self.library[self.prefix + "version"]).decode()

    def plan(self, signal: Array, effort: int) -> tuple[Work, Array]:
        """For each of the first axis, and with the array that it writes."""
        source, target = aligned(signal.shape, self.dtype), aligned(signal.shape, self.dtype)
        batch, *axes = signal.shape
        make = self.library[self.prefix + "plan_many_dft"]
        make.restype = ctypes.c_void_p
        sides = [it for side in (source, target) for it in (side.ctypes, None, 1, side[0].size)]
        lengths = (ctypes.c_int * len(axes))(*axes)
        plan = ctypes.c_void_p(make(len(axes), lengths, batch, *sides, FFTW_FORWARD, effort))
        source[...] = signal
        execute = self.library[self.prefix + "execute"]
        # The plan holds only the addresses, so the work keeps the arrays alive.
        return lambda: (execute(plan), source, target), target


def on_cpu(name: str, n: int, fftw: Fftw) -> Work:
    if name in SHAPES:
        shape = SHAPES[name](n)
        signal = uniform(2 * int(np.prod(shape)), 1, -1, 1).view(np.complex64).reshape(shape)
        return fftw.plan(signal, FFTW_MEASURE)[0]
    matrix = matrix_of(name, n)
    x = uniform(matrix.shape[1], 4)
    return lambda: matrix @ x


def on_cuda(name: str, n: int) -> Callable[[], float]:
    """Gives the device's own time for one of ten calls in a row, which leaves out Python's."""
    import cupy
    import cupyx.cusparse
    import cupyx.scipy.fft
    import cupyx.scipy.sparse

    if name in SHAPES:
        shape = SHAPES[name](n)
        signal = cupy.random.rand(*shape, 2, dtype=np.float32).view(np.complex64).reshape(shape)
        plan = cupyx.scipy.fft.get_fft_plan(signal, axes=tuple(range(1, len(shape))))
        call, arguments = plan.fft, [signal, cupy.empty_like(signal), FFTW_FORWARD]
    else:
        matrix = cupyx.scipy.sparse.csr_matrix(matrix_of(name, n))
        matrix.sum_duplicates()
        x = cupy.asarray(uniform(matrix.shape[1], 4))
        call, arguments = cupyx.cusparse.spmv, [matrix, x, cupy.zeros_like(x)]

    def measure() -> float:
        start, stop = cupy.cuda.Event(), cupy.cuda.Event()
        call(*arguments)
        start.record()
        for _ in range(10):
            call(*arguments)
        stop.record()
        stop.synchronize()
        return float(cupy.cuda.get_elapsed_time(start, stop)) / 10

    return measure


def timed(work: Work) -> Callable[[], float]:
    def measure() -> float:
        start = time.perf_counter()
        work()
        return 1e3 * (time.perf_counter() - start)

    return measure


def compare_times(options: argparse.Namespace) -> None:
    is_cpu = options.device == "cpu"
    command = [str(options.build / "isokern-bench"), "numerics", *["--large"] * (not is_cpu)]
    ours = Side(command, {"ISOKERN_DEVICE": options.device})
    fftw = Fftw(options.fftw, np.complex64) if is_cpu else None
    for names in list(SHAPES), ["spmv_diagonals", "spmv_power_law"]:
        peers: dict[str, Callable[[], float]] = {}
        theirs: dict[str, list[float]] = {name: [] for name in names}
        # A shared processor's speed changes within seconds, and a GPU is slow to open.
        for batch in ([[name] for name in names] if is_cpu else [names]) * options.rounds:
            ours.run(batch)
            for name in batch:
                n = int(field(ours, name, "size")[0])
                if name not in peers:
                    peers[name] = timed(on_cpu(name, n, fftw)) if fftw else on_cuda(name, n)
                theirs[name].append(min(peers[name]() for _ in range(9)))
        sides = {name: (ours.times(name), theirs[name]) for name in names}
        rows = [[it, *(f"{min(ms):.4g}" for ms in sides[it]), *ratios(*sides[it])] for it in names]
        mean = statistics.geometric_mean(min(own) / min(other) for own, other in sides.values())
        rounds = zip(*(np.divide(*times) for times in sides.values()), strict=True)
        by_round = spread([statistics.geometric_mean(each) for each in rounds])
        rows.append(["Geometric mean", "", "", f"{mean:.2f}", by_round])
        if names[0] in SHAPES:
            peer = fftw.version() if fftw else "cuFFT"
        else:
            peer = f"SciPy {scipy.__version__}" if is_cpu else "cuSPARSE"
        print_table(["Workload", "ms", f"{peer}, ms", "Time over peer's", "By round"], rows)
    for name in "spmv_diagonals", "spmv_power_law":
        if is_cpu:
            print(f"{name}: sprs takes {min(field(ours, name, 'sprs_ms')):.4g} ms")
    print(ours.version())


def compare_errors(options: argparse.Namespace, scratch: Path) -> None:
    """Small and large batches, since a GPU gives them different kernels."""
    signals = {}
    for dtype in np.complex64, np.complex128:
        for n in ERROR_LENGTHS:
            for elements in 1 << 14, 1 << 18:
                parts = np.random.default_rng(n).uniform(-1, 1, (elements // n + 1, 2 * n))
                path = scratch / f"{n}-{elements}-{dtype.__name__}.npy"
                signals[path] = parts.view(np.complex128).astype(dtype)
                np.save(path, signals[path])
    command = [options.build / "examples/transform", *signals]
    subprocess.run(command, env=os.environ | {"ISOKERN_DEVICE": options.device}, check=True)
    errors: dict[int, dict[Any, list[tuple[float, float]]]] = {n: {} for n in ERROR_LENGTHS}
    for path, signal in signals.items():
        work, theirs = Fftw(options.fftw, signal.dtype).plan(signal, FFTW_ESTIMATE)
        work()
        exact = np.fft.fft(signal.astype(np.clongdouble))
        own, other = (
            float(np.linalg.norm(found - exact) / np.linalg.norm(exact))
            for found in (np.load(path), theirs)
        )
        errors[signal.shape[1]].setdefault(signal.dtype, []).append((own / other, own))

    def worst(found: list[tuple[float, float]]) -> str:
        ratio, error = map(max, zip(*found, strict=True))
        return f"{error:.2e} | {ratio:.2f}"

    rows = [[str(n), *map(worst, by_type.values())] for n, by_type in errors.items()]
    print_table(["Length", "`f32`", "Over FFTW's", "`f64`", "Over FFTW's"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", help="`cpu` or `cuda`, or with --errors any device")
    parser.add_argument("--errors", action="store_true", help="compare errors, and not times")
    parser.add_argument("--build", type=Path, default=HERE.parent / "target/release")
    parser.add_argument("--fftw", metavar="FOLDER", default="", help="of FFTW's shared libraries")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.errors:
        with tempfile.TemporaryDirectory() as scratch:
            compare_errors(options, Path(scratch))
    elif options.device in ("cpu", "cuda"):
        compare_times(options)
    else:
        parser.error("times are compared on `cpu` or `cuda`")


if __name__ == "__main__":
    main()
