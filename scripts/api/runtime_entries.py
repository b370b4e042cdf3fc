"""Lists the HIP and CUDA calls, which are inline in the headers and so are no symbols."""

import re
import subprocess
from pathlib import Path

from c_entries import HIP

from crates import CannotRun

# Between them, these include all the others that have calls for the host.
HEADERS = ("cuda.h", "hip/hip_ext.h")
PUBLIC = r"(make_)?(cuda|hip|cu)[A-Z]\w*"


def preprocessed(root: Path) -> str:
    """With its `#define`s kept. Macros define some of the calls, so the plain text will not do."""
    command = ["c++", "-E", "-dD", "-D__ISOKERN_GPU_SOURCE__", f"-I{root / HIP}", "-x", "c++", "-"]
    source = "".join(f"#include <{header}>\n" for header in HEADERS)
    try:
        return subprocess.check_output(command, input=source, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise CannotRun(f"`c++` did not preprocess the HIP and CUDA headers: {error}") from error


def entries(root: Path) -> set[str]:
    text = preprocessed(root)
    code = re.sub(r"(?m)^#.*", "", text)
    functions = set(re.findall(r"\b(?:static inline|cudaError_t)\b[\w\s*]*?\b(\w+)\s*\(", code))
    # Most of HIP's names are macros for CUDA's. One for a call that is lacking is left out.
    renames = re.findall(r"(?m)^#define (\w+) (\w+)$", text)
    aliases = {name for name, target in renames if target in functions}
    macros = set(re.findall(r"(?m)^#define (\w+)\(", text))
    return {name for name in functions | aliases | macros if re.fullmatch(PUBLIC, name)}
