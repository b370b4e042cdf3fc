"""The workloads of the fields suite in Taichi.

Data lives in fields and sizes are compile-time constants: both are faster than ndarrays. Taichi reads
a kernel's annotations as its own types, so those that mypy would want are left off its kernels.
"""
# mypy: disable-error-code="no-untyped-def"

from collections.abc import Callable
from typing import Any

import numpy as np
import taichi as ti
from field_workloads import MPM_GRID
from workloads import Array, Job, Workload

Field: Any = ti.template()


def to_field(array: Array) -> Any:
    field = ti.field({"f": ti.f32, "i": ti.i32}[array.dtype.kind], array.shape)
    field.from_numpy(array)
    return field


def download(field: Any, w: Workload) -> None:
    w.out[...] = field.to_numpy()


def waited(work: Callable[[], object]) -> Callable[[], object]:
    return lambda: (work(), ti.sync())


def sparse_job(name: str, side: int, w: Workload) -> Job:
    out, cells, values = (to_field(np.asarray(it)) for it in w.arguments)
    source, result = ti.field(ti.f32), ti.field(ti.f32)
    blocks = ti.root.pointer(ti.ijk, side // 8)
    blocks.dense(ti.ijk, 8).place(source)
    blocks.dense(ti.ijk, 8).place(result)

    @ti.kernel
    def activate():
        for p in values:
            source[cells[p, 0], cells[p, 1], cells[p, 2]] = values[p]

    @ti.kernel
    def laplacian():
        for i, j, k in source:
            result[i, j, k] = (
                source[i - 1, j, k] + source[i + 1, j, k] + source[i, j - 1, k]
                + source[i, j + 1, k] + source[i, j, k - 1] + source[i, j, k + 1]
                - 6 * source[i, j, k]
            )  # fmt: skip

    @ti.kernel
    def gather(field: Field):
        for p in out:
            out[p] = field[cells[p, 0], cells[p, 1], cells[p, 2]]

    def read(field: Any) -> None:
        gather(field)
        download(out, w)

    if name == "sparse_activate":
        return Job(waited(activate), waited(blocks.deactivate_all), lambda: read(source))
    if name == "sparse_deactivate":
        return Job(waited(blocks.deactivate_all), waited(activate), lambda: read(source))
    activate()
    return Job(waited(laplacian), collect=lambda: read(result))


def mpm_job(w: Workload) -> Job:
    dx, dt = 1 / MPM_GRID, 1e-4
    grid = ti.Vector.field(3, ti.f32, (MPM_GRID, MPM_GRID))  # Momentum and mass.

    @ti.func
    def support(x):
        base = int(x / dx - 0.5)
        f = x / dx - base
        return (
            base,
            f,
            ti.Matrix.rows([0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2]),
        )

    @ti.kernel
    def step(out: Field, s: Field):
        for i, j in grid:
            grid[i, j] = 0
        for p in range(s.shape[0]):
            base, f, spline = support(ti.Vector([s[p, 0], s[p, 1]]))
            stress = 4 * dt * 400 / dx**2 * (s[p, 8] - 1)
            affine = ti.Matrix([[s[p, 4] - stress, s[p, 5]], [s[p, 6], s[p, 7] - stress]])
            for a, b in ti.static(ti.ndrange(3, 3)):
                v = ti.Vector([s[p, 2], s[p, 3]]) + affine @ ((ti.Vector([a, b]) - f) * dx)
                grid[base + (a, b)] += spline[a, 0] * spline[b, 1] * ti.Vector([v.x, v.y, 1])
        for i, j in grid:
            grid[i, j] = grid[i, j] / max(grid[i, j].z, 1e-30) - ti.Vector([0, 9.8 * dt, 0])
        for p in range(s.shape[0]):
            x = ti.Vector([s[p, 0], s[p, 1]])
            base, f, spline = support(x)
            v, c = ti.Vector.zero(ti.f32, 2), ti.Matrix.zero(ti.f32, 2, 2)
            for a, b in ti.static(ti.ndrange(3, 3)):
                share = spline[a, 0] * spline[b, 1] * grid[base + (a, b)].xy
                v += share
                c += 4 * share.outer_product(ti.Vector([a, b]) - f)
            out[p, 0], out[p, 1] = x + dt * v
            out[p, 2], out[p, 3] = v
            out[p, 4], out[p, 5], out[p, 6], out[p, 7] = c[0, 0], c[0, 1], c[1, 0], c[1, 1]
            out[p, 8] = s[p, 8] * (1 + dt / dx * c.trace())

    out, state = (to_field(np.asarray(it)) for it in w.arguments)
    return Job(waited(lambda: step(out, state)), collect=lambda: download(out, w))
