"""Time one peer on the workloads in README.md; print one JSON line per workload."""

import argparse
import ctypes
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

# Compile from cold every time.
os.environ.update(
    CUDA_CACHE_DISABLE="1",
    POCL_KERNEL_CACHE="0",
    PYOPENCL_NO_CACHE="1",
    OPENBLAS_NUM_THREADS="1",
)

import numpy as np
from suites import SUITES, WORKLOADS, load
from workloads import Array, Job, Workload

HERE = Path(__file__).parent
Prepare = Callable[[str, int, Workload], Job]
Peer = tuple[str, float, Prepare]  # Version, ms to build the whole source file, job maker.


def elapsed_ms(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1e3


def repeated(action: Callable[[], object], times: int) -> None:
    for _ in range(times):
        action()


def c_scalar(value: np.generic) -> Any:
    return np.ctypeslib.as_ctypes(np.array(value))


def opencl_peer(title: str, suite: str, fast_math: bool) -> Peer:
    import pyopencl as cl

    platform = next((p for p in cl.get_platforms() if title in p.version), None)
    if platform is None:
        sys.exit(f"No {title} platform found; see README.md.")
    context = cl.Context(platform.get_devices(cl.device_type.CPU)[:1])
    queue = cl.CommandQueue(context)
    program = cl.Program(context, (HERE / f"{suite}.cl").read_text())
    build_ms = elapsed_ms(lambda: program.build(["-cl-fast-relaxed-math"] if fast_math else []))

    def prepare(name: str, size: int, w: Workload) -> Job:
        kernel = cl.Kernel(program, "empty" if name.startswith("launch") else name)
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
        buffers = [cl.Buffer(context, flags, hostbuf=a) if a.ndim else a for a in w.arguments]
        kernel.set_args(*buffers)

        def enqueue() -> None:
            cl.enqueue_nd_range_kernel(queue, kernel, w.grid, w.group)

        def run() -> None:
            repeated(enqueue, size if name == "launch_queued" else 1)
            queue.finish()

        def reset() -> None:
            if name == "histogram":
                cl.enqueue_fill_buffer(queue, buffers[0], np.int32(0), 0, w.out.nbytes).wait()

        def collect() -> None:
            cl.enqueue_copy(queue, w.out, buffers[0])

        return Job((lambda: repeated(run, size)) if name == "launch_wait" else run, reset, collect)

    return " ".join(platform.version.split()[2:4]).strip("()"), build_ms, prepare


def cuda_peer(compiler: list[str], suite: str, fast_math: bool) -> Peer:
    flags = ["-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC"]
    flags += ["--use_fast_math"] if fast_math else []
    with tempfile.TemporaryDirectory() as folder:
        shared = f"{folder}/kernels.so"
        command = [*compiler, *flags, str(HERE / f"{suite}.cu"), "-o", shared]
        build_ms = elapsed_ms(lambda: subprocess.check_call(command))
        library = ctypes.CDLL(shared)

    def call(name: str, *arguments: object) -> None:
        function = getattr(library, name)
        function.restype = ctypes.c_char_p
        if error := function(*arguments):
            sys.exit(f"CUDA could not {name}: {error.decode()}")

    def dim3(sizes: Iterable[int]) -> object:
        return (ctypes.c_uint * 3)(*[*sizes, 1, 1][:3])

    allocated: list[ctypes.c_void_p] = []

    def upload(array: Array) -> ctypes.c_void_p:
        allocated.append(memory := ctypes.c_void_p())
        call("allocate", ctypes.byref(memory), ctypes.c_size_t(array.nbytes))
        call("copy", memory, array.ctypes, ctypes.c_size_t(array.nbytes))
        return memory

    def prepare(name: str, size: int, w: Workload) -> Job:
        while allocated:
            call("release", allocated.pop())
        kernel = library["empty" if name.startswith("launch") else name]
        values = [upload(a) if isinstance(a, np.ndarray) else c_scalar(a) for a in w.arguments]
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        groups = dim3(items // group for items, group in zip(w.grid, w.group, strict=True))
        repeats = {"launch_queued": (size, 1), "launch_wait": (1, size)}.get(name, (1, 1))
        arguments = (kernel, groups, dim3(w.group), pointers, *repeats)
        out_bytes = ctypes.c_size_t(w.out.nbytes)

        def reset() -> None:
            if name == "histogram":
                call("copy", values[0], np.zeros_like(w.out).ctypes, out_bytes)

        def collect() -> None:
            call("copy", w.out.ctypes, values[0], out_bytes)

        return Job(lambda: call("launch", *arguments), reset, collect)

    version = subprocess.check_output([*compiler, "--version"], text=True).strip()
    if "release " in version:
        version = f"nvcc {version.split('release ')[1].split(',')[0]}"
    return version, build_ms, prepare


def ispc_peer(target: str, fast_math: bool) -> Peer:
    flags = ["-O3", "--pic", "--woff", f"--target={target}"]
    flags += ["--opt=fast-math"] if fast_math else []
    with tempfile.TemporaryDirectory() as folder:
        obj, shared = f"{folder}/kernels.o", f"{folder}/kernels.so"
        command = ["ispc", *flags, str(HERE / "kernels.ispc"), "-o", obj]
        build_ms = elapsed_ms(lambda: subprocess.check_call(command))
        subprocess.check_call(
            ["cc", "-O2", "-fopenmp", "-fPIC", "-shared", HERE / "ispc_tasks.c", obj, "-o", shared]
        )
        library = ctypes.CDLL(shared)

    def prepare(name: str, size: int, w: Workload) -> Job:
        if name.startswith("launch"):
            return Job(lambda: library.empty(size))
        arguments = [a.ctypes if isinstance(a, np.ndarray) else c_scalar(a) for a in w.arguments]
        kernel = library[name]
        return Job(
            lambda: kernel(*arguments), lambda: w.out.fill(0) if name == "histogram" else None
        )

    version = subprocess.check_output(["ispc", "--version"], text=True).split("), ")[1].split()[0]
    return f"ISPC {version} {target}", build_ms, prepare


def measure(job: Job, runs: int) -> list[float]:
    times = []
    for _ in range(runs):
        job.reset()
        times.append(elapsed_ms(job.run))
    job.collect()
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", required=True, choices=["pocl", "oclgrind", "cuda", "ispc", "cc"])
    parser.add_argument("--suite", default="kernels", choices=SUITES)
    parser.add_argument("--isokern", default=str(HERE.parent / "target/release/isokern"))
    parser.add_argument("--only", metavar="NAME", action="append", choices=WORKLOADS)
    parser.add_argument("--runs", type=int, default=9, help="timed runs after the first call")
    for scale, use in ("small", "for a quick look"), ("large", "for a GPU"):
        parser.add_argument(
            f"--{scale}", dest="scale", action="store_const", const=scale, help=f"sizes {use}"
        )
    parser.add_argument("--size", dest="scale", type=int, help="n itself, in whole groups")
    parser.add_argument("--keep", metavar="FOLDER", type=Path, help="reuse inputs and references")
    parser.add_argument("--fast-math", action="store_true")
    parser.add_argument("--ispc-target", default="host")
    options = parser.parse_args()

    peers: dict[str, Callable[[], Peer]] = {
        "pocl": lambda: opencl_peer("PoCL", options.suite, options.fast_math),
        "oclgrind": lambda: opencl_peer("Oclgrind", options.suite, options.fast_math),
        "cuda": lambda: cuda_peer(["nvcc"], options.suite, options.fast_math),
        "cc": lambda: cuda_peer([options.isokern, "cc"], options.suite, options.fast_math),
        "ispc": lambda: ispc_peer(options.ispc_target, options.fast_math),
    }
    version, build_ms, prepare = peers[options.peer]()

    all_ok = True
    for name in options.only or SUITES[options.suite]:
        size, w = load(name, options.scale or "full", options.keep)
        first, *times = measure(prepare(name, size, w), 1 + options.runs)
        median, error = statistics.median(times), w.error()
        all_ok &= error <= w.tolerance
        line = {
            "name": name,
            "peer": options.peer,
            "version": version,
            "fast_math": options.fast_math,
            "size": size,
            "items": math.prod(w.grid),
            "min_ms": round(min(times), 4),
            "median_ms": round(median, 4),
            "compile_ms": round(max(first - median, 0.0), 1),
            "build_ms": round(build_ms, 1),
            "error": float(f"{error:.2g}") if math.isfinite(error) else None,
            "ok": error <= w.tolerance,
        }
        print(json.dumps(line), flush=True)
    return 0 if all_ok else 1


if __name__ == "__main__":
    sys.exit(main())
