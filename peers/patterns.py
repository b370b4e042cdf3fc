"""Inputs and NumPy reference results of the `patterns` suite. README.md defines each in words."""

import numpy as np
import scipy.ndimage
from workloads import TILE, Array, Table, Workload, f32, f64, hashed, i32, square, uniform, workload

COLUMNS = 1024


def length(x: Array, y: Array, z: Array | float) -> Array:
    return np.asarray(np.sqrt(x * x + y * y + z * z))


def scene(x: Array, y: Array, z: Array) -> Array:
    sphere = length(x - 2 * np.floor(x / 2) - 1, y - 0.5, z - 2 * np.floor(z / 2) - 1) - 0.6
    blend = np.maximum(0.3 - np.abs(sphere - y), 0)
    return np.asarray(np.minimum(sphere, y) - blend * blend / 1.2)


def march(u: Array, v: Array) -> tuple[Array, int]:
    """The rays' shades, and how often they sampled the scene."""
    rays = np.stack([u, v, np.full_like(u, 1.5)]) / length(u, v, 1.5)
    found, live, travelled = np.zeros(u.size, i32), np.arange(u.size), np.zeros_like(u)
    samples = 0
    for _ in range(96):
        points = rays[:, live] * travelled + np.array([[0.2], [2], [0]], f32)
        distance = scene(*points)
        hits = distance < 0.002
        samples += live.size + 6 * int(hits.sum())
        nudges = 0.01 * np.eye(3, dtype=f32)[:, :, None]
        nx, ny, nz = (scene(*points[:, hits] + by) - scene(*points[:, hits] - by) for by in nudges)
        lit = (0.48 * nx + 0.8 * ny - 0.36 * nz) / length(nx, ny, nz)
        found[live[hits]] = 1 + (15.5 * np.maximum(lit, 0)).astype(i32)
        goes_on = ~hits & (travelled + distance <= 40)
        live, travelled = live[goes_on], (travelled + distance)[goes_on]
    return found, samples


def raymarch(n: int) -> Workload:
    steps = np.arange(n, dtype=f32) * f32(2 / n)
    # A band at a time stays in the cache.
    bands = (np.meshgrid(steps - 1, 0.5 - steps[top : top + 16]) for top in range(0, n, 16))
    image = np.concatenate([march(u.ravel(), v.ravel())[0] for u, v in bands])
    return workload(image, (i32(n),), (n, n), TILE, 1e-2)


def blur(n: int) -> Workload:
    image, taps = square(n, 1), np.array([1, 8, 28, 56, 70, 56, 28, 8, 1]) / 256
    rows = scipy.ndimage.correlate1d(image.astype(f64), taps, 1, mode="nearest")
    blurred = scipy.ndimage.correlate1d(rows, taps, 0, mode="nearest")
    return workload(blurred, (image, i32(n)), (n, n), TILE, 1e-6)


def group_scan(n: int) -> Workload:
    values = (hashed(n, 1) & 255).astype(i32).reshape(-1, 512)
    return workload(values.cumsum(1, i32) - values, (values, i32(n)), (n // 2,))


def softmax(n: int) -> Workload:
    logits = uniform(n * COLUMNS, 1, -5, 5).reshape(n, COLUMNS)
    powers = np.exp(logits.astype(f64))
    shares = powers / powers.sum(1, keepdims=True)
    return workload(shares, (logits, i32(COLUMNS)), (n * 256,), tolerance=1e-5)


def lattice_boltzmann(n: int) -> Workload:
    now = uniform(9 * n * n, 1, 0.05, 0.15).reshape(9, n, n)
    along_x, along_y = [0, 1, 0, -1, 0, 1, -1, -1, 1], [0, 0, 1, 0, -1, 1, 1, -1, -1]
    f = np.stack([np.roll(now[q], (along_y[q], along_x[q]), (0, 1)) for q in range(9)]).astype(f64)
    density = f.sum(0)
    ux, uy = (np.tensordot(along, f, 1) / density for along in (along_x, along_y))
    rest = 1 - 1.5 * (ux * ux + uy * uy)
    for q, weight in enumerate([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4):
        along = along_x[q] * ux + along_y[q] * uy
        f[q] += 1.7 * (weight * density * (rest + 3 * along + 4.5 * along * along) - f[q])
    return workload(f, (now, i32(n)), (n, n), (256, 1), 1e-5)


PATTERNS: Table = {
    "raymarch": (raymarch, 1024, 32, 4096),
    "blur": (blur, 4096, 64, 8192),
    "group_scan": (group_scan, 2**24, 2**13, 2**26),
    "softmax": (softmax, 2**14, 8, 2**16),
    "lattice_boltzmann": (lattice_boltzmann, 2048, 256, 4096),
}
