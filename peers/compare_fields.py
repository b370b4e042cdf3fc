"""Run isokern-bench's fields suite and Taichi in turn, and print a Markdown table."""

import argparse
import os
from pathlib import Path

import numpy as np
from compare import HERE, Side, print_table, spread
from field_workloads import WORKLOADS
from run import measure
from workloads import Workload

RUNS = 9


def time_taichi(name: str, size: int, w: Workload, options: argparse.Namespace) -> float:
    import taichi as ti
    import taichi_fields

    ti.init(
        getattr(ti, options.device),
        enable_fallback=False,
        fast_math=False,
        offline_cache=False,
        log_level=ti.ERROR,
        device_memory_GB=8,
        cpu_max_num_threads=int(os.environ.get("ISOKERN_THREADS", len(os.sched_getaffinity(0)))),
    )
    job = taichi_fields.mpm_job(w) if name == "mpm" else taichi_fields.sparse_job(name, size, w)
    times = measure(job, 1 + RUNS)[1:]
    # Its threads and memory must not be about while the other side runs.
    ti.reset()
    if not w.error() <= w.tolerance:
        wrong = np.sum(np.abs(w.out - w.expected) > w.tolerance * np.abs(w.expected).max())
        print(f"Taichi's {name} has {wrong} wrong values among {w.out.size}.")
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--only", metavar="NAME", action="append", choices=WORKLOADS)
    parser.add_argument("--bench", type=Path, default=HERE.parent / "target/release/isokern-bench")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    command = [str(options.bench), "fields", *["--large"] * (options.device == "cuda")]
    ours, rows = Side(command, {"ISOKERN_DEVICE": options.device}), []
    for name in options.only or WORKLOADS:
        theirs, w = [], None
        for _ in range(options.rounds):
            ours.run([name])
            size = ours.lines[name][0]["size"]
            w = w or WORKLOADS[name](size)
            theirs.append(time_taichi(name, size, w, options))
        own = ours.times(name)
        by_round = spread([other / ms for ms, other in zip(own, theirs, strict=True)])
        ratio = f"{min(theirs) / min(own):.2f}"
        rows.append([name, f"{min(own):.4g}", f"{min(theirs):.4g}", ratio, by_round])
    print_table(["Workload", "isokern, ms", "Taichi, ms", "Times as fast", "By round"], rows)
    print(ours.version())


if __name__ == "__main__":
    main()
