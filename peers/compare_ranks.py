"""Times conjugate gradients on two ranks beside one process, and counts what more ranks send.

Build it first: `cargo build --release -p isokern-mpi --example scaling`.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MIB = 1 << 20


def run(command: list[str], threads: int) -> dict[str, float]:
    """The greatest value that any rank printed for each figure."""
    settings = os.environ | {"ISOKERN_DEVICE": "cpu", "ISOKERN_THREADS": str(threads)}
    printed = subprocess.run(command, env=settings, check=True, stdout=subprocess.PIPE, text=True)
    ranks = [json.loads(line) for line in printed.stdout.splitlines()]
    return {name: max(rank[name] for rank in ranks) for name in ranks[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=str(ROOT / "target/release/examples/scaling"))
    parser.add_argument("--mpirun", default="mpirun", help="with any flags that it needs")
    parser.add_argument("--sides", type=int, nargs="+", default=[32, 64, 128])
    parser.add_argument("--ranks", type=int, nargs="*", default=[2, 4, 8, 16])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    def on_ranks(ranks: int, side: int) -> dict[str, float]:
        return run([*options.mpirun.split(), "-n", str(ranks), options.program, str(side)], 1)

    print("| Unknowns | Two ranks, ms | Two threads, ms | Time over the threads' | By round |")
    print("|---|---|---|---|---|")
    for side in options.sides:
        alone = [options.program, str(side), "--one-queue"]
        rounds = [(on_ranks(2, side), run(alone, 2)) for _ in range(options.rounds)]
        if len({each["residual"] for both in rounds for each in both}) != 1:
            raise SystemExit(f"the residuals differ at side {side}: {rounds}")
        ours, theirs = (min(both[which]["ms"] for both in rounds) for which in (0, 1))
        ratios = [ranks["ms"] / threads["ms"] for ranks, threads in rounds]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"| {side}³ | {ours:.3g} | {theirs:.3g} | {ours / theirs:.2f} | {spread} |")

    print(f"\nThe busiest rank, at {options.sides[-1]}³:\n")
    print("| Ranks | ms | Messages | Bytes | Arrays, MiB | Process, MiB |")
    print("|---|---|---|---|---|---|")
    for ranks in options.ranks:
        most = on_ranks(ranks, options.sides[-1])
        traffic = f"{most['ms']:.3g} | {most['messages']:.0f} | {most['bytes']:,.0f}"
        memory = f"{most['array_bytes'] / MIB:.1f} | {most['resident_bytes'] / MIB:.0f}"
        print(f"| {ranks} | {traffic} | {memory} |")


if __name__ == "__main__":
    main()
