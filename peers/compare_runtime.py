"""Run isokern-bench's runtime suite and its peers in turn, and print Markdown tables."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from compare import HERE, Side, print_table, spread


def build(command: list[str], program: Path) -> str:
    try:
        subprocess.run([*command, "-o", program], check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Could not build a peer: {error}\nREADME.md says what it needs.")
    return str(program)


def opencl_peer(prefix: Path, program: Path) -> Side:
    libraries = prefix.resolve() / "lib"
    flags = [f"-I{prefix}/include", f"-L{libraries}", "-Xlinker", f"-rpath={libraries}", "-lOpenCL"]
    command = ["cc", "-O2", str(HERE / "opencl_launch.c"), *flags]
    return Side([build(command, program)], {"POCL_AFFINITY": "1"})


def cuda_peer(built: str | None, program: Path) -> Side:
    command = ["nvcc", "-O3", "-arch=native", str(HERE / "cuda_libraries.cu")]
    return Side([built or build(command, program), "runtime"])


def names(side: Side, start: str) -> list[str]:
    return [name for name in side.lines if name.startswith(start)]


def field(side: Side, name: str, key: str) -> list[float]:
    return [line[key] for line in side.lines[name]]


def ratios(tops: list[float], bottoms: list[float]) -> list[str]:
    """The ratio between the minima, and its spread over single rounds."""
    rounds = [top / bottom for top, bottom in zip(tops, bottoms, strict=True)]
    return [f"{min(tops) / min(bottoms):.2f}", spread(rounds)]


def print_launches(ours: Side, peers: list[Side], as_speed: bool) -> None:
    rows = []
    for name in names(ours, "launch"):
        # A peer that has no such workload stands in with the nearest that asks less of it.
        nearest = [name.replace("second_queue", "buffers"), "_".join(name.split("_")[:2])]
        like = next((other for other in nearest if other in peers[0].lines), None)
        times = [ours.times(name), *(peer.times(like) for peer in peers if like)]
        cells = [f"{1e3 * min(side) / field(ours, name, 'size')[0]:.2f}" for side in times]
        if like:
            best = [min(round_) for round_ in zip(*times[1:], strict=True)]
            cells += ratios(best, times[0]) if as_speed else ratios(times[0], best)
        rows.append([name, *cells, *[""] * (len(peers) + 3 - len(cells))])
    heading = ["Launches", "isokern, µs", *(f"{peer.version()}, µs" for peer in peers)]
    print_table([*heading, "Times as fast" if as_speed else "Time over peer's", "By round"], rows)


def print_graphs(ours: Side) -> None:
    rows = []
    for name in names(ours, "graph"):
        sides = [field(ours, name, "one_by_one_ms"), ours.times(name)]
        replays = field(ours, name, "size")[0] / 10
        cells = [f"{1e3 * min(times) / replays:.2f}" for times in sides]
        rows.append([name, *cells, *ratios(*sides)])
    print_table(["Ten launches", "One by one, µs", "Graph, µs", "Times as fast", "By round"], rows)


def print_copies(ours: Side, peer: Side | None) -> None:
    rows = []
    for name in names(ours, "copy"):
        size, times = 4 * field(ours, name, "size")[0], ours.times(name)
        theirs = peer.times(name) if peer else field(ours, name, "memcpy_ms")
        speeds = [f"{size / min(side) / 1e6:.1f}" for side in (times, theirs)]
        rows.append([name, f"{size / 2**20:.0f}", *speeds, *ratios(theirs, times)])
    title = "cudaMemcpyAsync" if peer else "memcpy"
    heading = ["Copies", "MiB", "isokern, GB/s", f"{title}, GB/s", "Times as fast", "By round"]
    print_table(heading, rows)


def print_first_launches(ours: Side) -> None:
    rows = []
    for name in names(ours, "first_launch"):
        opening, cold, warm = (field(ours, name, key) for key in ("open_ms", "cold_ms", "min_ms"))
        cells = [f"{min(times):.2f}" for times in (opening, cold, warm)]
        rows.append([name, *cells, *ratios(warm, cold)])
    heading = ["First launch", "Opening, ms", "Cold, ms", "Warm, ms", "Warm over cold", "By round"]
    print_table(heading, rows)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--bench", default=str(HERE.parent / "target/release/isokern-bench"))
    parser.add_argument(
        "--opencl", metavar="PREFIX", type=Path, action="append", help="one for each PoCL"
    )
    parser.add_argument("--cuda-libraries", metavar="PROGRAM", help="the peer, built already")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--log", metavar="FILE", default=os.devnull, help="append every JSON line")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not Path(options.bench).is_file():
        parser.error(f"{options.bench} is missing; run `cargo build --release`, or give --bench")
    if options.cuda_libraries and not Path(options.cuda_libraries).is_file():
        parser.error(f"{options.cuda_libraries} is missing; leave the option out to have it built")
    return options


def main() -> None:
    options = parse_options()
    on_cpu = options.device == "cpu"
    command = [options.bench, "runtime", *([] if on_cpu else ["--large"])]
    ours = Side(command, {"ISOKERN_DEVICE": options.device})

    with tempfile.TemporaryDirectory() as scratch, open(options.log, "a") as log:
        if on_cpu:
            prefixes = enumerate(options.opencl or [Path("/usr")])
            peers = [opencl_peer(prefix, Path(scratch, str(index))) for index, prefix in prefixes]
        else:
            peers = [cuda_peer(options.cuda_libraries, Path(scratch, "cuda_libraries"))]
        for number in range(1, options.rounds + 1):
            print(f"Round {number} of {options.rounds}", file=sys.stderr)
            for side in *peers, ours:
                print(*side.run([]), sep="\n", file=log, flush=True)

    print(f"{ours.version()}\n")
    print_launches(ours, peers, as_speed=on_cpu)
    print_copies(ours, None if on_cpu else peers[0])
    print_graphs(ours)
    print_first_launches(ours)
    used, rested = max(field(ours, "idle", "median_ms")), field(ours, "idle", "size")[0]
    print(f"Idle for {rested} ms after a launch, the process ran for {used:.2f} ms.")


if __name__ == "__main__":
    main()
