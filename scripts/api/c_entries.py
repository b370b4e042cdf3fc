"""Lists what the C and C++ headers declare, and what the C library exports."""

import re
from collections.abc import Iterator
from pathlib import Path

OURS = Path("crates/isokern-capi/include")
HIP = Path("crates/isokern-hip/include")


def code(header: Path) -> str:
    return re.sub(r"//.*", "", header.read_text())


def statements(text: str) -> Iterator[tuple[str, str]]:
    """Each declaration at the top level of some code, and what its braces hold."""
    text = re.sub(r"(?ms)^#ifdef __cplusplus$.*?^#endif|^#.*?$", "", text)
    head, body, braces, parentheses = "", "", 0, 0
    for character in text:
        parentheses += (character == "(") - (character == ")")
        is_outermost = parentheses == 0
        braces += is_outermost and character == "{"
        if braces == 0 and character != ";":
            head += character
            continue
        braces -= is_outermost and character == "}"
        body += character
        if braces == 0:
            yield " ".join(head.split()), body[1:-1]
            head, body = "", ""


def c_declarations(header: Path) -> Iterator[str]:
    text = code(header)
    for name, value in re.findall(r"(?m)^#define (\w+) (.+)", text):
        # The version rises with each release.
        yield f"#define {name}" + f" {value.strip()}" * (name != "ISOKERN_VERSION")
    for head, body in statements(text):
        if head.startswith("enum "):
            yield from (f"{head}: {' '.join(value.split())}" for value in body.split(","))
        elif "(" not in head and body:
            fields = [field for field, _ in statements(body)]
            name = head.removeprefix("typedef ")
            if fields[0] == "size_t size":
                # A struct that gives its size may gain fields at its end.
                yield from (f"{name}: field {place}: {it}" for place, it in enumerate(fields))
            else:
                yield f"{name} {{ {'; '.join(fields)} }}"
        elif " " in head:
            yield head


def cxx_declarations(text: str, scope: str) -> Iterator[str]:
    is_public = True
    for head, body in statements(text):
        if access := re.match(r"(public|private): ", head):
            is_public, head = access[1] == "public", head[access.end() :]
        if not head or not is_public or head.startswith("static_assert"):
            continue
        if head.startswith("namespace "):
            yield from cxx_declarations(body, scope + head.split()[1] + "::")
            continue
        # Only the members that the handles inherit from `detail` are for users.
        if scope.endswith("detail::") and not head.endswith("class owner"):
            continue
        yield f"{scope} " + re.sub(r"(\)| noexcept) : .*", r"\1", head)
        if "(" not in head.split("> class")[-1] and body:
            name = re.findall(r"(?:class|struct) (\w+)", head)[-1]
            yield from cxx_declarations(body, f"{scope}{name}::")


def entries(root: Path) -> set[str]:
    headers = [root / OURS / "isokern.h", root / HIP / "isokern/cxx/abi.h"]
    lines = {f"{it.name}: {line}" for it in headers for line in c_declarations(it)}
    wrapper = code(root / OURS / "isokern.hpp")
    lines |= {f"isokern.hpp: {line}" for line in cxx_declarations(wrapper, "")}
    for folder in (root / OURS, root / HIP):
        names = [file.relative_to(folder) for file in folder.rglob("*") if file.is_file()]
        lines |= {f"header {name.as_posix()}" for name in names if name.parts[0] != "isokern"}
    for source in (root / "crates/isokern-capi/src").rglob("*.rs"):
        names = re.findall(
            r'(?s)#\[unsafe\(no_mangle\)\].*?extern "C" fn (\w+)', source.read_text()
        )
        lines |= {f"symbol {name}" for name in names}
    return lines
