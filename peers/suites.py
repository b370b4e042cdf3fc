"""The suites of kernels, each of which has its sources in NAME.cl and NAME.cu."""

import pickle
from pathlib import Path

from patterns import PATTERNS
from workloads import KERNELS, Workload, workload

SUITES = {"kernels": KERNELS, "patterns": PATTERNS}
WORKLOADS = KERNELS | PATTERNS


def load(name: str, scale: str | int, folder: Path | None) -> tuple[int, Workload]:
    """The size and the workload. Computing one takes seconds, so `folder` keeps it for reuse."""
    build, full, small, large = WORKLOADS[name]
    sizes = {"small": small, "full": full, "large": large}
    size = sizes[scale] if isinstance(scale, str) else scale
    if folder is None:
        return size, build(size)
    path = folder / f"{name}-{size}.pickle"
    if not path.exists():
        made = build(size)
        path.write_bytes(
            pickle.dumps((made.expected, made.inputs, made.grid, made.group, made.tolerance))
        )
        return size, made
    return size, workload(*pickle.loads(path.read_bytes()))
