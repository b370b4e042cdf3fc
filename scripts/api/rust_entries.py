"""Lists the Rust API, one line for each thing that a program can rely on."""

from collections.abc import Iterator

from signatures import Writer

from crates import Api, Item

# The compiler's other automatic traits come and go between releases.
AUTOMATIC = ("Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe")
# Traits of `std` that derives implement and that stable Rust cannot name.
UNSTABLE = ("StructuralPartialEq", "TrivialClone")


def shape(item: Item, writer: Writer) -> str:
    """All of an item's entry but its path."""
    it = item.inner
    grows = " #[non_exhaustive]" * item.can_grow
    if item.kind in ("struct", "enum", "trait", "type_alias"):
        generics, conditions = writer.generics(it["generics"]), writer.conditions(it["generics"])
    match item.kind:
        case "module":
            return "mod"
        case "macro":
            return "macro"
        case "proc_macro":
            return f"{it['kind']} macro"
        case "function":
            return writer.function(it)
        case "type_alias":
            return f"type{generics} = {writer.type(it['type'])}"
        case "constant" | "assoc_const":
            return f"const {writer.type(it['type'])}"
        case "assoc_type":
            return writer.bounded("type", it["bounds"])
        case "struct_field":
            return f"field {writer.type(it)}"
        case "trait":
            head = writer.bounded(f"{'unsafe ' * it['is_unsafe']}trait{generics}", it["bounds"])
            return head + conditions + (" (dyn)" if it["is_dyn_compatible"] else "")
        case "enum":
            # With the names in this line, a new variant counts as a change.
            names = [variant.name for variant in item.crate.items(it["variants"])]
            return f"enum{generics}{conditions}{grows or ' { ' + ', '.join(names) + ' }'}"
        case "struct":
            fields, has_others = item.fields()
            names = [".."] if has_others else [field.name for field in fields]
            return f"struct{generics}{conditions}{grows or ' { ' + ', '.join(names) + ' }'}"
        case "variant":
            names = [f"{field.name}: {writer.type(field.inner)}" for field in item.fields()[0]]
            return "variant" + (f" {{ {', '.join(names)} }}" if names else "") + grows
    raise KeyError(item.kind)


def is_required(member: Item) -> bool:
    it = member.inner
    return not (it.get("has_body") or it.get("value") or member.kind == "assoc_type" and it["type"])


def declarations(api: Api) -> Iterator[tuple[str, Item, Writer]]:
    """Each item and member: its line, and the writer that knows what the line mentions."""
    for path, item in api.items.values():
        writer = Writer(api, item.crate)
        yield f"{path}: {shape(item, writer)}", item, writer
        for member, block in item.members():
            writer = Writer(api, item.crate)
            line = f"{path}::{member.name}: {shape(member, writer)}"
            if block:
                owner = writer.impl(block.inner)
                line += f" in {owner}" if "<" in owner else ""
            elif item.kind == "trait" and is_required(member):
                line += " (required)"
            yield line, member, writer


def implementations(api: Api) -> Iterator[tuple[str, Item, Writer]]:
    """Each `impl` of a trait that users can name, for a type that they can name."""
    for crate in api.crates:
        for block in crate.impls():
            it = block.inner
            if it["trait"] is None or it["is_synthetic"] or it["blanket_impl"]:
                continue
            head = Writer(api, crate)
            trait, _ = head.path(it["trait"]), head.type(it["for"])
            if head.has_internal or not head.exported or trait in UNSTABLE:
                continue
            writer = Writer(api, crate)
            line = writer.impl(it)
            for member in crate.items(it["items"]):
                if member.kind == "assoc_type" and not member.name.startswith("__"):
                    line += f"; {member.name} = {writer.type(member.inner['type'])}"
            yield line, block, writer


def automatic_traits(api: Api) -> Iterator[str]:
    for path, item in api.items.values():
        if item.kind in ("struct", "enum"):
            blocks = [block.inner for block in item.crate.items(item.inner["impls"])]
            held = {
                block["trait"]["path"].split("::")[-1]
                for block in blocks
                if block["trait"] and not block["is_negative"]
            }
            # A line for each, so that gaining one is not a change.
            yield from (f"{path}: is {trait}" for trait in AUTOMATIC if trait in held)


def entries(api: Api) -> set[str]:
    lines = {line for line, _, _ in [*declarations(api), *implementations(api)]}
    for path, key in api.aliases:
        parts = key[0].split("::")
        outside = parts[0] if len(parts) == 1 else f"{parts[1]}::{parts[-1]}"
        lines.add(f"{path}: use {api.items[key][0] if key in api.items else outside} ({key[1]})")
    return lines | set(automatic_traits(api))
