"""Inputs and NumPy reference results of the fields suite. README.md defines each in words."""

import numpy as np
from workloads import Array, Workload, f32, f64, i32, uniform, workload

MPM_GRID = 256


def shell(n: int) -> tuple[Array, Array]:
    """Coordinates, in row-major order, and values of the cells of a spherical shell."""
    d2 = (np.arange(n, dtype=i32) - n // 2) ** 2
    across, (inner, outer) = d2[:, None] + d2, ((r * n // 512) ** 2 for r in (204, 209))
    slices = (np.argwhere((across >= inner - d) & (across < outer - d)) for d in d2)
    cells = np.concatenate([np.insert(it.astype(i32), 0, i, 1) for i, it in enumerate(slices)])
    return cells, uniform(len(cells), 1, 1, 2)


def sparse_activate(n: int) -> Workload:
    cells, values = shell(n)
    return workload(values, (cells, values), (len(cells),))


def sparse_stencil(n: int) -> Workload:
    cells, values = shell(n)
    numbers, laplacian = cells @ np.array([n * n, n, 1]), -6 * values.astype(f64)
    for step in 1, -1, n, -n, n * n, -n * n:
        at = np.searchsorted(numbers, numbers + step) % len(numbers)
        laplacian += np.where(numbers[at] == numbers + step, values[at], 0)
    return workload(laplacian, (cells, values), (len(cells),), tolerance=1e-5)


def sparse_deactivate(n: int) -> Workload:
    cells, values = shell(n)
    return workload(np.zeros(len(cells), i32), (cells, values), (len(cells),))


def mpm(n: int) -> Workload:
    """Rows are particles: position (2), velocity (2), affine matrix C (4), volume ratio J."""
    state = np.zeros((n, 9), f32)
    state[:, 0], state[:, 1] = uniform(n, 1, 0.25, 0.75), uniform(n, 2, 0.25, 0.75)
    state[:, 2], state[:, 3] = state[:, 1] - 0.5, 0.5 - state[:, 0]
    state[:, 5], state[:, 6], state[:, 8] = 1, -1, uniform(n, 3, 0.99, 1.01)
    dx, dt, s = 1 / MPM_GRID, 1e-4, state.astype(f64)
    x, v, c, j = s[:, :2], s[:, 2:4], s[:, 4:8].reshape(n, 2, 2), s[:, 8]
    base = (x / dx - 0.5).astype(int)
    f = x / dx - base
    spline = 0.5 * (1.5 - f) ** 2, 0.75 - (f - 1) ** 2, 0.5 * (f - 0.5) ** 2
    taps = [
        (tuple((base + (a, b)).T), spline[a][:, :1] * spline[b][:, 1:], ((a, b) - f) * dx)
        for a, b in np.ndindex(3, 3)
    ]
    affine = c - (4 * dt * 400 / dx**2 * (j - 1))[:, None, None] * np.eye(2)
    momentum, mass = np.zeros((MPM_GRID, MPM_GRID, 2)), np.zeros((MPM_GRID, MPM_GRID, 1))
    for node, w, d in taps:
        np.add.at(momentum, node, w * (v + np.einsum("pij,pj->pi", affine, d)))
        np.add.at(mass, node, w)
    velocity = momentum / np.maximum(mass, 1e-30) - (0, 9.8 * dt)
    v = np.sum([w * velocity[node] for node, w, _ in taps], 0)
    c = np.sum([4 / dx**2 * (w * velocity[at])[:, :, None] * d[:, None] for at, w, d in taps], 0)
    j = j * (1 + dt * (c[:, 0, 0] + c[:, 1, 1]))
    after = np.column_stack([x + dt * v, v, c.reshape(n, 4) * dx, j])
    return workload(after, (state,), (n,), tolerance=1e-5)


WORKLOADS = {it.__name__: it for it in (sparse_activate, sparse_stencil, sparse_deactivate, mpm)}
