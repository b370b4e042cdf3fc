"""Times a C program from its start to its first `cpu` result, beside an empty one.

Both are linked to the shared library. `cargo test --test users c::interface` saves the module.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def build(program: Path, libraries: Path, *flags: str) -> str:
    headers = ROOT / "crates/isokern-capi/include"
    command = ["cc", "-O2", *flags, f"-I{headers}", str(ROOT / "peers/first_result.c")]
    command += [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lisokern_c", "-o", str(program)]
    subprocess.run(command, check=True)
    return str(program)


def run(command: list[str], environment: dict[str, str]) -> tuple[float, float]:
    """Milliseconds to the result and to the exit. `subprocess` would add more to both sides."""
    reading, writing = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, writing, stream) for stream in (1, 2)]
    start = time.perf_counter()
    child = os.posix_spawn(command[0], command, environment, file_actions=streams)
    os.close(writing)
    printed = os.read(reading, 4096)
    result = time.perf_counter()
    _, status = os.waitpid(child, 0)
    end = time.perf_counter()
    os.close(reading)
    # This also refuses the interpreter, which warns first.
    if status != 0 or printed != b"12\n":
        sys.exit(f"{command[0]} ended with {status}, and printed: {printed.decode()}")
    return 1e3 * (result - start), 1e3 * (end - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--libraries", type=Path, default=ROOT / "target/release")
    parser.add_argument("--module", type=Path, default=ROOT / "target/tmp/saxpy.ikm")
    parser.add_argument("--runs", type=int, default=300)
    options = parser.parse_args()
    usual = {name: value for name, value in os.environ.items() if not name.startswith("ISOKERN_")}

    with tempfile.TemporaryDirectory() as folder:
        libraries = options.libraries.resolve()
        empty = [build(Path(folder, "empty"), libraries, "-DEMPTY")]
        first = [build(Path(folder, "first"), libraries), str(options.module)]
        usual["ISOKERN_CACHE"] = str(Path(folder, "cache"))
        sides = {
            "empty": (empty, usual),
            "no LLVM": (first, usual | {"ISOKERN_LLVM": "off"}),
            "default": (first, usual),
        }
        rounds = [{name: run(*side) for name, side in sides.items()} for _ in range(options.runs)]

    print("| Program | To | Least, ms | Median, ms | Ratio of medians |\n|---|---|---|---|---|")
    for place, moment in enumerate(["result", "exit"]):
        times = {name: [each[name][place] for each in rounds] for name in sides}
        for name, own in times.items():
            median = statistics.median(own)
            ratio = median / statistics.median(times["empty"])
            print(f"| {name} | {moment} | {min(own):.2f} | {median:.2f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
