"""What every public Rust item must have: a doc, a tested example, and room to grow."""

import re
from collections.abc import Iterator
from pathlib import Path

from rust_entries import declarations, implementations

from crates import INTERNAL, Api, Item

# Crates whose types may appear: those at 1.0 or later, and those whose feature names a version.
FOREIGN = ("bytemuck", "mpi", "ndarray", "sprs")
# Types that are complete by their definition, so that users may build and match them.
COMPLETE = ("Bgra8", "Complex", "Dim3", "Reversed", "Snorm", "Srgba8", "Unorm")


def examples(item: Item) -> list[str]:
    """The code blocks that are run and that assert something, without their comments."""
    blocks = re.findall(r"(?ms)^ *```(\S*)\n(.*?)^ *```$", item.json["docs"] or "")
    run = [re.sub(r"//.*", "", code) for language, code in blocks if language in ("", "rust")]
    return [code for code in run if re.search(r"\bassert(_eq|_ne)?!", code)]


def uses(code: list[str], item: Item) -> bool:
    """It goes by the name, and cannot tell two types' methods of one name apart."""
    before = r"(\.|::)" if item.kind in ("function", "assoc_const") else r"\b"
    return any(re.search(rf"({before}|\bfn |\bconst ){item.name}\b", block) for block in code)


def documentation(api: Api) -> Iterator[tuple[Item, str]]:
    [expr] = [item for path, item in api.items.values() if path == "isokern::Expr"]
    # `Array` repeats these by a macro, so that one example serves for both.
    repeated = {member.name for member, _ in expr.members()}
    for path, item in api.items.values():
        own = examples(item)
        if not item.json["docs"]:
            yield item, f"{path} has no doc"
        elif not own:
            yield item, f"{path} has no example that runs and asserts something"
        elif item.kind == "function" and not any(item.name in code for code in own):
            yield item, f"{path} is not used in its example"
        for member, _ in item.members():
            if member.name.isdigit() or path == "isokern::Array" and member.name in repeated:
                continue
            needs_use = member.kind not in ("struct_field", "assoc_type")
            if not member.json["docs"]:
                yield member, f"{path}::{member.name} has no doc"
            elif needs_use and not uses(own + examples(member), member):
                yield member, f"{path}::{member.name} is in no example of its own or its type's"


def growth(api: Api) -> Iterator[tuple[Item, str]]:
    for path, item in api.items.values():
        if item.can_grow or item.name in COMPLETE:
            continue
        if item.kind == "enum":
            yield item, f"{path} can gain no variant; make it #[non_exhaustive]"
        elif item.kind == "struct" and item.fields()[0] and not item.fields()[1]:
            yield item, f"{path} can gain no field; make it #[non_exhaustive]"
    for line, item, writer in [*declarations(api), *implementations(api)]:
        for crate in sorted(writer.foreign.difference(FOREIGN)):
            yield item, f"`{line}` would tie the API to one version of {crate}"


def untested(root: Path) -> Iterator[str]:
    """Examples that Cargo would not run. Those of the macros are run as `isokern`'s."""
    for name in INTERNAL:
        manifest = f"crates/isokern-{name}/Cargo.toml"
        if "doctest = false" in (root / manifest).read_text():
            yield f"{manifest}: its examples are not tested"
    tested = "".join(file.read_text() for file in root.glob("crates/isokern/src/*.rs"))
    for example in root.glob("crates/isokern-macros/src/examples/*.md"):
        if f"macro-examples/{example.name}" not in tested:
            yield f"{example.relative_to(root)}: `isokern` does not include it in its doctests"


def breaches(root: Path, api: Api) -> list[str]:
    found = {f"{item.place}: {why}" for item, why in [*documentation(api), *growth(api)]}
    return sorted(found) + sorted(untested(root))
