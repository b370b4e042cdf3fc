"""Has rustdoc describe the crates, and finds what users can name in them."""

import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
# Where an item is defined, and its kind. Unlike an id, it is the same in every crate's JSON.
Key = tuple[str, str]

# The crates that define what the public ones export.
INTERNAL = ["array", "field", "findings", "lang", "macros", "module", "runtime"]
# The version of rustdoc's JSON that this was written for.
FORMAT = 57


class CannotRun(Exception):
    pass


@dataclass(eq=False)
class Crate:
    json: Json

    def item(self, id: int) -> "Item":
        return Item(self, self.json["index"][str(id)])

    def items(self, ids: list[int | None]) -> list["Item"]:
        """Without those that are private or hidden."""
        return [self.item(id) for id in ids if id is not None and str(id) in self.json["index"]]

    def key(self, id: int) -> Key | None:
        path = self.json["paths"].get(str(id))
        if path is None:
            return None
        kind = path["kind"]
        return "::".join(path["path"]), "macro" if kind.startswith("proc_") else kind

    def impls(self) -> Iterator["Item"]:
        for item in self.json["index"].values():
            if "impl" in item["inner"] and item["crate_id"] == 0:
                yield Item(self, item)


@dataclass(eq=False)
class Item:
    crate: Crate
    json: Json

    @property
    def name(self) -> str:
        return str(self.json["name"])

    @property
    def kind(self) -> str:
        return str(next(iter(self.json["inner"])))

    @property
    def inner(self) -> Any:
        return self.json["inner"][self.kind]

    @property
    def key(self) -> Key | None:
        if self.kind == "proc_macro":
            # The table of paths has a derive under another id.
            return f"{self.crate.item(self.crate.json['root']).name}::{self.name}", "macro"
        return self.crate.key(self.json["id"])

    @property
    def place(self) -> str:
        span = self.json["span"]
        return f"{span['filename']}:{span['begin'][0]}" if span else "?"

    @property
    def can_grow(self) -> bool:
        return "non_exhaustive" in self.json["attrs"]

    def fields(self) -> tuple[list["Item"], bool]:
        """The public fields of a struct or a variant, and whether it has others."""
        shape = self.inner["kind"]
        if isinstance(shape, str):
            return [], False
        if "tuple" in shape:
            return self.crate.items(shape["tuple"]), None in shape["tuple"]
        named = shape.get("plain") or shape["struct"]
        return self.crate.items(named["fields"]), named["has_stripped_fields"]

    def members(self) -> list[tuple["Item", "Item | None"]]:
        """Its fields, variants and associated items, each with the `impl` that holds it."""
        if self.kind == "trait":
            return [(member, None) for member in self.crate.items(self.inner["items"])]
        if self.kind not in ("struct", "enum"):
            return []
        own = self.crate.items(self.inner["variants"]) if self.kind == "enum" else self.fields()[0]
        members: list[tuple[Item, Item | None]] = [(member, None) for member in own]
        for block in self.crate.items(self.inner["impls"]):
            if block.inner["trait"] is None:
                members += [(member, block) for member in self.crate.items(block.inner["items"])]
        return members


class Api:
    """Every path that a user can write, and the item that it names."""

    def __init__(self, crates: list[Crate], roots: list[str]) -> None:
        self.crates = crates
        self.defined = {
            key: item
            for crate in crates
            for item in crate.items(list(crate.json["index"]))
            if item.json["crate_id"] == 0 and (key := item.key)
        }
        self.items: dict[Key, tuple[str, Item]] = {}
        # Further paths to those items, and paths to other crates' items.
        self.aliases: list[tuple[str, Key]] = []
        modules = [(root, self.defined[root, "module"]) for root in roots]
        self.items.update({(root, "module"): (root, module) for root, module in modules})
        # Breadth first, so that an item is known by its shortest path.
        for path, module in modules:
            for name, key in self.exports(module):
                if key in self.items or key not in self.defined:
                    self.aliases.append((f"{path}::{name}", key))
                    continue
                self.items[key] = f"{path}::{name}", self.defined[key]
                if key[1] == "module":
                    modules.append(self.items[key])

    def exports(self, module: Item) -> Iterator[tuple[str, Key]]:
        for item in module.crate.items(module.inner["items"]):
            if item.kind == "extern_crate":
                yield item.name, (item.inner["name"], "crate")
            elif item.kind != "use":
                assert item.key
                yield item.name, item.key
            elif key := module.crate.key(item.inner["id"]):
                if key[0].startswith("isokern") and key not in self.defined:
                    raise CannotRun(f"{key[0]} is exported, but its crate is not in INTERNAL")
                if item.inner["is_glob"]:
                    yield from self.exports(self.defined[key])
                else:
                    yield item.inner["name"], key


def describe(root: Path, has_mpi: bool) -> Api:
    """Shares a folder with the lints of scripts/test, so that after those nothing is built."""
    target = root / os.environ.get("CARGO_TARGET_DIR", "target") / "lints"
    command = [str(root / "scripts/api/describe"), "--quiet", "--workspace", "--locked"]
    command += [] if has_mpi else ["--exclude", "isokern-mpi"]
    environment = os.environ | {"CARGO_TARGET_DIR": str(target)}
    ran = subprocess.run(command, check=False, cwd=root, env=environment)

    roots = ["isokern", "isokern_mpi"] if has_mpi else ["isokern"]
    names = roots + [f"isokern_{name}" for name in INTERNAL]
    files = [target / "doc" / f"{name}.json" for name in names]
    if ran.returncode != 0 or not all(file.exists() for file in files):
        raise CannotRun("rustdoc did not describe the crates as JSON")
    return Api([Crate(json.loads(file.read_text())) for file in files], roots)
