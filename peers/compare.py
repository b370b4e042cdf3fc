"""Run isokern-bench and its peers in turn, and print how they compare as Markdown tables."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import suites

HERE = Path(__file__).parent
Line = dict[str, Any]
POCL_AVX2 = {"POCL_KERNELLIB_NAME": "avx2", "POCL_LLVM_CPU_NAME": "haswell"}


@dataclass
class Side:
    """One program, and the line that it printed for each workload in each round."""

    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    lines: dict[str, list[Line]] = field(default_factory=lambda: defaultdict(list))

    def run(self, names: list[str]) -> list[str]:
        command = self.command + [f"--only={name}" for name in names]
        environment = os.environ | self.environment
        done = subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, text=True, check=False
        )
        if done.returncode != 0:
            sys.exit(f"{done.stdout}{' '.join(command)} failed with status {done.returncode}.")
        for line in map(json.loads, done.stdout.splitlines()):
            self.lines[line["name"]].append(line)
        return done.stdout.splitlines()

    def times(self, name: str) -> list[float]:
        return [line["min_ms"] for line in self.lines[name]]

    def cold(self, name: str) -> float:
        return float(min(line["build_ms"] + line["compile_ms"] for line in self.lines[name]))

    def cold_all(self, names: list[str]) -> float:
        """One build, and the first call of each kernel."""
        build = min(line["build_ms"] for name in names for line in self.lines[name])
        return float(
            build + sum(min(line["compile_ms"] for line in self.lines[name]) for name in names)
        )

    def version(self) -> str:
        return str(next(iter(self.lines.values()))[0]["version"])


def print_table(heading: list[str], rows: list[list[str]]) -> None:
    for row in heading, ["---"] * len(heading), *rows:
        print(f"| {' | '.join(row)} |")
    print()


def spread(values: list[float]) -> str:
    return f"{min(values):.2f} to {max(values):.2f}"


def print_times(ours: Side, peers: list[Side], names: list[str], as_speed: bool) -> None:
    """Ratios are between minima over all rounds, and their spread is over single rounds."""

    def ratio(our_ms: float, their_ms: float) -> float:
        return their_ms / our_ms if as_speed else our_ms / their_ms

    rows, overall, by_round = [], [], []
    for name in names:
        times = [side.times(name) for side in (ours, *peers)]
        best = ratio(min(times[0]), min(min(peer) for peer in times[1:]))
        rounds = [ratio(our_ms, min(theirs)) for our_ms, *theirs in zip(*times, strict=True)]
        rows.append([name, *(f"{min(side):.4g}" for side in times), f"{best:.2f}", spread(rounds)])
        if not name.startswith("launch"):
            overall.append(best)
            by_round.append(rounds)
    if overall:
        mean = statistics.geometric_mean(overall)
        means = [statistics.geometric_mean(ratios) for ratios in zip(*by_round, strict=True)]
        blanks = [""] * (1 + len(peers))
        rows.append(["Geometric mean of the kernels", *blanks, f"{mean:.2f}", spread(means)])
    heading = ["Workload", "isokern, ms", *(f"{peer.version()}, ms" for peer in peers)]
    print_table([*heading, "Times as fast" if as_speed else "Time over peer's", "By round"], rows)


def print_first_launches(ours: Side, peers: list[Side], names: list[str]) -> None:
    def row(title: str, times: list[float]) -> list[str]:
        return [title, *(f"{ms:.0f}" for ms in times), f"{times[0] / min(times[1:]):.2f}"]

    sides = [ours, *peers]
    rows = [row(name, [side.cold(name) for side in sides]) for name in names]
    rows.append(row("All, in one program", [side.cold_all(names) for side in sides]))
    heading = ["First launch, cold", "isokern, ms", *(f"{peer.version()}, ms" for peer in peers)]
    print_table([*heading, "Time over peer's"], rows)


def compare_back_ends(options: argparse.Namespace, names: list[str]) -> None:
    """`vulkan` and `opencl` against `cuda`, all on the first NVIDIA GPU."""
    names = [name for name in names if options.only or not name.startswith("launch")]
    flags = ["--small" if options.small else "--large"] + ["--fast-math"] * options.fast_math
    # Under Vulkan the GPU's clock drops while the host prepares, and only steady work raises it.
    flags.append("--runs=600")
    cuda, *others = sides = [
        Side([options.bench, options.suite, *flags], {"ISOKERN_DEVICE": device})
        for device in ("cuda", "vulkan:nvidia", "opencl:nvidia")
    ]
    with open(options.log, "a") as log:
        for _ in range(options.rounds):
            for side in sides:
                print(*side.run(names), sep="\n", file=log, flush=True)
    for side in others:
        print(f"{side.version()}\n")
        print_times(side, [cuda], names, as_speed=False)


def save_workload(scale: str, folder: Path, name: str) -> None:
    suites.load(name, scale, folder)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda", "check", "portable"])
    parser.add_argument("--bench", default=str(HERE.parent / "target/release/isokern-bench"))
    parser.add_argument("--python", action="append", help="a Python with a peer; one for each PoCL")
    parser.add_argument("--only", metavar="NAME", action="append", choices=suites.WORKLOADS)
    parser.add_argument("--suite", default="kernels", choices=suites.SUITES)
    parser.add_argument("--cc", metavar="ISOKERN", help="time the C++ forms, built by this command")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--fast-math", action="store_true")
    parser.add_argument("--avx2", action="store_true", help="keep both sides on `cpu` to AVX2")
    parser.add_argument("--keep", metavar="FOLDER", type=Path, help="reuse inputs and references")
    parser.add_argument("--log", metavar="FILE", default=os.devnull, help="append every JSON line")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.avx2 and (options.device != "cpu" or options.cc):
        parser.error("--avx2 is for the Rust forms on `cpu`")
    if not Path(options.bench).is_file():
        parser.error(f"{options.bench} is missing; run `cargo build --release`, or give --bench")
    return options


def main() -> None:
    options = parse_options()
    on_cpu, on_check = options.device == "cpu", options.device == "check"
    names = list(dict.fromkeys(options.only or suites.SUITES[options.suite]))
    if options.device == "portable":
        compare_back_ends(options, names)
        return
    scale = "small" if options.small or on_check else "full" if on_cpu else "large"
    flags = ([] if scale == "full" else [f"--{scale}"]) + ["--fast-math"] * options.fast_math
    cold = {"ISOKERN_DEVICE": options.device, "ISOKERN_CACHE": "off", "CUDA_CACHE_DISABLE": "1"}
    ours = Side([options.bench, options.suite, *flags, *["--level=avx2"] * options.avx2], cold)

    with tempfile.TemporaryDirectory() as scratch, open(options.log, "a") as log:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        with ProcessPoolExecutor() as pool:
            list(pool.map(partial(save_workload, scale, folder), names))
        peer = {"cpu": "pocl", "cuda": "cuda", "check": "oclgrind"}[options.device]
        run = [str(HERE / "run.py"), f"--peer={peer}", f"--keep={folder}", *flags]
        run.append(f"--suite={options.suite}")
        wrapper = ["oclgrind", "--data-races"] * on_check
        level = POCL_AVX2 if options.avx2 else {}
        pythons = options.python or [sys.executable]
        peers = [Side([*wrapper, python, *run], level) for python in pythons]
        if options.cc:
            # On `cpu` they are compared with the Rust forms, and on `cuda` with nvcc.
            peers = peers if options.device == "cuda" else [ours]
            built = [run[0], "--peer=cc", f"--isokern={options.cc}", *run[2:]]
            ours = Side([sys.executable, *built], cold)
        # A process for each workload keeps the sides close in time, and makes each first launch
        # cold. A GPU is steady, and slow to open.
        batches = [[name] for name in names] if on_cpu and not options.cc else [names]
        for number in range(1, options.rounds + 1):
            print(f"Round {number} of {options.rounds}", file=sys.stderr)
            for batch in batches:
                for side in ours, *peers:
                    print(*side.run(batch), sep="\n", file=log, flush=True)

    print(f"{ours.version()}{', fast maths' * options.fast_math}\n")
    print_times(ours, peers, names, as_speed=(on_cpu or on_check) and not options.cc)
    if on_cpu and (kernels := [name for name in names if not name.startswith("launch")]):
        print_first_launches(ours, peers, kernels)


if __name__ == "__main__":
    main()
