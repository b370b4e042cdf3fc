"""Compares the public API with its listing in api/, and checks each Rust item's doc and example.

Exits with 1 if the check fails, and with 2 if it cannot run.
"""

import argparse
import os
import sys
from pathlib import Path

import c_entries
import command_entries
import rules
import runtime_entries
import rust_entries

from crates import FORMAT, CannotRun, describe

ROOT = Path(__file__).resolve().parents[2]


def read_rust(has_mpi: bool) -> tuple[dict[str, set[str]], list[str]]:
    try:
        api = describe(ROOT, has_mpi)
        lines, breaches = rust_entries.entries(api), rules.breaches(ROOT, api)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise CannotRun(
            f"rustdoc's JSON was not understood ({error!r}); "
            f"scripts/api was written for its format {FORMAT}, that of Rust 1.95"
        ) from error
    if (version := api.crates[0].json["format_version"]) != FORMAT:
        print(f"rustdoc's JSON has format {version}, not {FORMAT}, which may explain a difference")
    mpi = {line for line in lines if line.startswith("isokern_mpi")}
    return {"rust.txt": lines - mpi} | ({"mpi.txt": mpi} if has_mpi else {}), breaches


def differences(file: Path, found: set[str]) -> list[str]:
    listed = set(file.read_text().splitlines()) if file.exists() else set()
    gone = [f"api/{file.name}: gone or changed: {line}" for line in sorted(listed - found)]
    return gone + [f"api/{file.name}: not listed: {line}" for line in sorted(found - listed)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 scripts/api", description=__doc__)
    parser.add_argument("--update", action="store_true", help="write the listing anew")
    parser.add_argument("--without-mpi", action="store_true", help="leave out isokern-mpi")
    options = parser.parse_args()

    program = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/isokern"
    try:
        command = command_entries.entries(ROOT, program)
        runtime = runtime_entries.entries(ROOT)
        listings, problems = read_rust(not options.without_mpi)
    except CannotRun as why:
        print(f"The API cannot be checked: {why}", file=sys.stderr)
        return 2
    listings |= {"c.txt": c_entries.entries(ROOT), "command.txt": command, "runtime.txt": runtime}

    changes = []
    for name, found in listings.items():
        changes += differences(ROOT / "api" / name, found)
        if options.update:
            (ROOT / "api" / name).write_text("".join(f"{line}\n" for line in sorted(found)))
    for line in changes + problems:
        print(line)
    if changes and not options.update:
        print("An entry that is gone or changed breaks users' programs, and must be put back.")
        print("To list new entries, run `python3 scripts/api --update`.")
        return 1
    if problems:
        return 1
    print(f"api/ lists all {sum(map(len, listings.values()))} entries")
    return 0


if __name__ == "__main__":
    sys.exit(main())
