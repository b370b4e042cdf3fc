"""Writes rustdoc's JSON for types and signatures as Rust."""

from collections.abc import Iterable
from typing import Any

from crates import Api, Crate, Json, Key

STANDARD = ("core", "alloc", "std")
# Several modules of `std` have one of these, or isokern does.
AMBIGUOUS = ("Error", "Result", "Ordering", "Write", "Sum", "Product")


def bracketed(parts: Iterable[str]) -> str:
    inside = ", ".join(parts)
    return f"<{inside}>" if inside else ""


class Writer:
    """Writes one entry, and notes what that mentions. Names of parameters are not part of it."""

    def __init__(self, api: Api, crate: Crate) -> None:
        self.api, self.crate = api, crate
        self.exported: set[Key] = set()
        self.has_internal = False
        self.foreign: set[str] = set()

    def path(self, path: Json) -> str:
        key = self.crate.key(path["id"])
        parts = (key[0] if key else f"isokern::{path['path']}").split("::")
        if key in self.api.items:
            self.exported.add(key)
            name = self.api.items[key][0].removeprefix("isokern::")
        elif parts[0] in STANDARD:
            # The toolchain is free to move an item between its private modules.
            name = f"{parts[1]}::{parts[-1]}" if parts[-1] in AMBIGUOUS else parts[-1]
        elif parts[0].startswith("isokern"):
            # Users cannot name it, so its name is free to change.
            self.has_internal = True
            return "(internal)"
        else:
            self.foreign.add(parts[0])
            name = f"{parts[0]}::{parts[-1]}"
        return name + self.arguments(path["args"])

    def arguments(self, arguments: Json | None) -> str:
        if not arguments:
            return ""
        if call := arguments.get("parenthesized"):
            return f"({', '.join(map(self.type, call['inputs']))}){self.result(call['output'])}"
        angled = arguments["angle_bracketed"]
        parts = [self.term(argument) for argument in angled["args"]]
        for constraint in angled["constraints"]:
            name, binding = constraint["name"], constraint["binding"]
            if "equality" in binding:
                parts.append(f"{name} = {self.term(binding['equality'])}")
            else:
                parts.append(f"{name}: {self.bounds(binding['constraint'])}")
        return bracketed(parts)

    def term(self, term: Json) -> str:
        [(kind, it)] = term.items()
        return self.type(it) if kind == "type" else str(it if kind == "lifetime" else it["expr"])

    def result(self, type: Json | None) -> str:
        return f" -> {self.type(type)}" if type else ""

    def type(self, type: Json) -> str:
        [(kind, it)] = type.items()
        match kind:
            case "resolved_path":
                return self.path(it)
            case "generic" | "primitive":
                return str(it)
            case "tuple":
                return f"({', '.join(map(self.type, it))}{',' * (len(it) == 1)})"
            case "slice":
                return f"[{self.type(it)}]"
            case "array":
                return f"[{self.type(it['type'])}; {it['len']}]"
            case "borrowed_ref":
                lifetime = f"{it['lifetime']} " if it["lifetime"] not in (None, "'_") else ""
                return f"&{lifetime}{'mut ' * it['is_mutable']}{self.type(it['type'])}"
            case "raw_pointer":
                return f"*{'mut' if it['is_mutable'] else 'const'} {self.type(it['type'])}"
            case "impl_trait":
                return f"impl {self.bounds(it)}"
            case "dyn_trait":
                parts = [self.path(bound["trait"]) for bound in it["traits"]]
                return "dyn " + " + ".join(filter(None, [*parts, it["lifetime"]]))
            case "function_pointer":
                return f"fn{self.parameters(it['sig'])}"
            case "qualified_path":
                owner, name = self.type(it["self_type"]), it["name"] + self.arguments(it["args"])
                if it["trait"] and it["trait"]["path"]:
                    owner = f"<{owner} as {self.path(it['trait'])}>"
                return f"{owner}::{name}"
        raise KeyError(kind)

    def bounds(self, bounds: list[Json]) -> str:
        return " + ".join(dict.fromkeys(map(self.bound, bounds)))

    def bound(self, bound: Json) -> str:
        [(kind, it)] = bound.items()
        if kind == "trait_bound":
            return ("?" if it["modifier"] == "maybe" else "") + self.path(it["trait"])
        if kind == "use":
            return f"use<{', '.join(name for captured in it for name in captured.values())}>"
        return str(it)

    def bounded(self, name: str, bounds: list[Json]) -> str:
        return f"{name}: {self.bounds(bounds)}" if bounds else name

    def generics(self, generics: Json) -> str:
        parts = []
        for parameter in generics["params"]:
            name, [(kind, it)] = parameter["name"], parameter["kind"].items()
            if kind == "lifetime":
                parts.append(self.bounded(name, [{"outlives": one} for one in it["outlives"]]))
            elif kind == "const":
                default = f" = {it['default']}" if it["default"] else ""
                parts.append(f"const {name}: {self.type(it['type'])}{default}")
            elif not it["is_synthetic"]:
                default = f" = {self.type(it['default'])}" if it["default"] else ""
                parts.append(self.bounded(name, it["bounds"]) + default)
        return bracketed(parts)

    def conditions(self, generics: Json) -> str:
        parts = []
        for predicate in generics["where_predicates"]:
            if it := predicate.get("bound_predicate"):
                parts.append(self.bounded(self.type(it["type"]), it["bounds"]))
            else:
                it = predicate["lifetime_predicate"]
                parts.append(f"{it['lifetime']}: {' + '.join(it['outlives'])}")
        return f" where {', '.join(parts)}" if parts else ""

    def parameters(self, signature: Json) -> str:
        parts = [
            self.type(type).replace("Self", "self") if name == "self" else self.type(type)
            for name, type in signature["inputs"]
        ]
        return f"({', '.join(parts)}){self.result(signature['output'])}"

    def function(self, function: Any) -> str:
        header, generics = function["header"], function["generics"]
        words = [word for word in ("const", "async", "unsafe") if header[f"is_{word}"]]
        signature = self.generics(generics) + self.parameters(function["sig"])
        return " ".join([*words, "fn"]) + signature + self.conditions(generics)

    def impl(self, block: Any) -> str:
        trait = f"{self.path(block['trait'])} for " if block["trait"] else ""
        generics, type = block["generics"], self.type(block["for"])
        return f"impl{self.generics(generics)} {trait}{type}{self.conditions(generics)}"
