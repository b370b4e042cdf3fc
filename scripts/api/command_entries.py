"""Lists the command's subcommands and flags, and the environment variables."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from crates import CannotRun


def from_help(program: Path, words: list[str]) -> Iterator[str]:
    name = " ".join(["isokern", *words])
    yield name
    command = [str(program), *words, "-h"]
    text = subprocess.check_output(command, text=True, env=os.environ | {"NO_COLOR": "1"})
    for title, section in re.findall(r"(?m)^(Commands|Arguments|Options):\n((?:  .*\n)+)", text):
        for entry, meaning in re.findall(r"(?m)^ {2,6}(\S.*?)(?:  +(.*))?$", section):
            if title != "Commands":
                yield f"{name} {entry}"
                for values in re.findall(r"\[possible values: (.*?)\]", meaning):
                    yield from (f"{name} {entry} = {value}" for value in values.split(", "))
            elif entry != "help":
                yield from from_help(program, [*words, entry])


def cc_flags(root: Path) -> Iterator[str]:
    """`cc` reads its own flags, and its help shows only a few."""
    source = (root / "crates/isokern-cli/src/cc/options.rs").read_text()
    for literal in re.findall(r'(?s)"((?:[^"\\]|\\.)*)"', source.replace("'\"'", "")):
        words = literal.replace("\\", " ").split()
        if all(re.fullmatch(r"--?\w[\w-]*,?", word) for word in words):
            yield from (f"isokern cc {word}" for word in words)


def variables(root: Path) -> set[str]:
    """Those that the code reads and the manual names. The others pass between our processes."""
    sources = "".join(file.read_text() for file in root.glob("crates/*/src/**/*.rs"))
    manual = "".join(file.read_text() for file in root.glob("docs/*.md"))
    names = set(re.findall(r'"(ISOKERN_\w+)"', sources)) & set(re.findall(r"ISOKERN_\w+", manual))
    return {f"variable {name}" for name in names if not name.startswith("ISOKERN_TEST_")}


def entries(root: Path, program: Path) -> set[str]:
    if not program.is_file():
        raise CannotRun(f"{program} is missing; `cargo build` makes it")
    return {*from_help(program, []), *cc_flags(root), *variables(root)}
