#!/usr/bin/env python3
"""Derives the constants and polynomials of `isokern::math`, and prints them as Rust.

    scripts/maths_constants.py single | rustfmt > crates/isokern-lang/src/math/single/constants.rs
    scripts/maths_constants.py double | rustfmt > crates/isokern-lang/src/math/double/constants.rs

Each polynomial is the weighted minimax fit (Remez exchange) of the lowest degree that meets its
error budget. Its coefficients are rounded from the constant term upward, and the higher ones
absorb each rounding. Needs mpmath.
"""

import argparse
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import mpmath as mp

Real = Any  # mpmath has no annotations.
Curve = Callable[[Real], Real]

GRID_POINTS = 400
MAX_DEGREE = 30
MAX_EXCHANGES = 20


@dataclass(frozen=True)
class Format:
    """A binary floating-point format."""

    name: str
    digits: int
    width: int
    max_exponent: int

    def round(self, value: Real) -> Real:
        with mp.workprec(self.digits):
            return +value

    def literal(self, value: Real) -> str:
        """The shortest decimal that reads back as the rounded value."""
        rounded = float(self.round(value))
        code = "f" if self.width == 32 else "d"
        texts = (float(f"{rounded:.{places}e}") for places in range(17))
        return next(repr(t) for t in texts if struct.pack(code, t) == struct.pack(code, rounded))


FORMATS = {"single": Format("f32", 24, 32, 127), "double": Format("f64", 53, 64, 1023)}


@dataclass(frozen=True)
class Fit:
    """A polynomial to find. `weight` turns its error into the result's relative error."""

    name: str
    meaning: str
    low: Real
    high: Real
    target: Curve
    weight: Curve
    budget: float  # In units of 2^-digits.


def odd_fit(name: str, function: Curve, limit: Real, budget: float) -> Fit:
    """P for which function(x) = x + x^3 P(x^2)."""
    return Fit(
        f"{name}_tail",
        f"`({name}(x) - x) / x³`, of `x²`",
        mp.mpf(0),
        mp.mpf(limit) ** 2,
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        budget,
    )


def even_fit(name: str, function: Curve, limit: Real, budget: float) -> Fit:
    """P for which function(x) = 1 + x^2 P(x^2)."""
    return Fit(
        f"{name}_tail",
        f"`({name}(x) - 1) / x²`, of `x²`",
        mp.mpf(0),
        mp.mpf(limit) ** 2,
        lambda z: (function(mp.sqrt(z)) - 1) / z,
        lambda z: z / function(mp.sqrt(z)),
        budget,
    )


def erf_limit(form: Format) -> Real:
    """Where erf has rounded to 1."""
    return mp.ceil(8 * mp.erfinv(1 - mp.ldexp(1, -form.digits - 1))) / 8


def fits(form: Format) -> list[Fit]:
    # The reductions round their quotients, so remainders pass the ideal range by a little.
    half_ln_2 = mp.ln2 / 2 + 0.0001
    eighth_turn = mp.pi / 4 + (0.006 if form.width == 32 else 0.000001)
    root_2 = mp.sqrt(2)
    half = mp.mpf(0.5)

    def in_ulps(x: Real) -> Real:
        """The weight for a result that passes 1, and so doubles its ULP, where x passes 0."""
        return -x if x < 0 else x / 2

    return [
        Fit(
            "exp_slope",
            "`(exp(x) - 1) / x`",
            -half_ln_2,
            half_ln_2,
            lambda x: mp.expm1(x) / x,
            in_ulps,
            1.1,
        ),
        Fit(
            "exp2_slope",
            "`(exp2(x) - 1) / x`",
            -half,
            half,
            lambda x: mp.expm1(x * mp.ln2) / x,
            in_ulps,
            0.5,
        ),
        Fit(
            "exp_tail",
            "`(exp(x) - 1 - x) / x²`",
            -half_ln_2,
            half_ln_2,
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: x**2 / abs(mp.expm1(x)),
            0.25,
        ),
        odd_fit("sinh", mp.sinh, half_ln_2, 0.15),
        even_fit("cosh", mp.cosh, half_ln_2, 0.1),
        Fit(
            "ln_tail",
            "`(ln(1 + x) - x) / x²`",
            1 / root_2 - 1,
            root_2 - 1,
            lambda x: (mp.log1p(x) - x) / x**2,
            lambda x: x**2 / abs(mp.log1p(x)),
            0.6 if form.width == 32 else 0.3,
        ),
        Fit(
            "ln_ratio_tail",
            "`(ln((1 + x) / (1 - x)) - 2x - 2x³/3) / x⁵`, of `x²`",
            mp.mpf(0),
            ((root_2 - 1) / (root_2 + 1)) ** 2,
            lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1 - z / 3) / z**2,
            # A power multiplies this error by its logarithm, which can be as large as this.
            lambda z: z**2 / 2 * form.max_exponent * mp.ln2,
            0.1,
        ),
        odd_fit("sin", mp.sin, eighth_turn, 0.15),
        even_fit("cos", mp.cos, eighth_turn, 0.15),
        odd_fit("tan", mp.tan, eighth_turn, 0.15),
        odd_fit("asin", mp.asin, half, 0.15),
        odd_fit("atan", mp.atan, 1, 0.15),
        Fit(
            "erf_near_zero",
            "`erf(x) / x - 1`, of `x²`",
            mp.mpf(0),
            mp.mpf(1),
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
            0.3,
        ),
        Fit(
            "ln_scaled_erfc",
            "`ln(erfc(x)) + x²`, of `x - 1`",
            mp.mpf(0),
            erf_limit(form) - 1,
            lambda t: mp.log(mp.erfc(t + 1)) + (t + 1) ** 2,
            lambda t: mp.erfc(t + 1),
            0.15,
        ),
    ]


@dataclass(frozen=True)
class Sample:
    """A fit's target and weight at one point."""

    x: Real
    target: Real
    weight: Real

    def error(self, coefficients: Sequence[Real]) -> Real:
        return (mp.polyval(coefficients[::-1], self.x) - self.target) * self.weight


def sample(fit: Fit) -> list[Sample]:
    """Chebyshev nodes: dense near the ends, where the error swings fastest, and never zero."""
    middle, radius = (fit.low + fit.high) / 2, (fit.high - fit.low) / 2
    nodes = (middle - radius * mp.cospi((i + 0.5) / GRID_POINTS) for i in range(GRID_POINTS))
    return [Sample(x, fit.target(x), fit.weight(x)) for x in nodes]


def alternating_peaks(errors: Sequence[Real], count: int) -> list[int]:
    peaks: list[int] = []
    for i, error in enumerate(errors):
        if not peaks or (error > 0) != (errors[peaks[-1]] > 0):
            peaks.append(i)
        elif abs(error) > abs(errors[peaks[-1]]):
            peaks[-1] = i
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(samples: Sequence[Sample], degree: int) -> list[Real]:
    count = degree + 2
    peaks = [(2 * i + 1) * len(samples) // (2 * count) for i in range(count)]
    for _ in range(MAX_EXCHANGES):
        points = [samples[i] for i in peaks]
        rows = [
            [p.x**k for k in range(degree + 1)] + [(-1) ** i / p.weight]
            for i, p in enumerate(points)
        ]
        *coefficients, level = mp.lu_solve(rows, [p.target for p in points])
        errors = [s.error(coefficients) for s in samples]
        if max(map(abs, errors)) < 1.01 * abs(level):
            return list(coefficients)
        peaks = alternating_peaks(errors, count)
    raise ArithmeticError(f"the exchange did not converge at degree {degree}")


def round_coefficients(
    exact: Sequence[Real], samples: Sequence[Sample], form: Format
) -> list[Real]:
    """Rounds each coefficient, and corrects the higher ones for it by least squares."""
    size = len(exact)
    moments = [mp.fsum(s.weight**2 * s.x**k for s in samples) for k in range(2 * size)]
    result = list(exact)
    for k in range(size):
        lost = result[k] - form.round(result[k])
        result[k] = form.round(result[k])
        higher = range(k + 1, size)
        if higher:
            gram = [[moments[i + j] for j in higher] for i in higher]
            changes = mp.lu_solve(gram, [lost * moments[i + k] for i in higher])
            for i, change in zip(higher, changes, strict=True):
                result[i] += change
    return result


def polynomial(fit: Fit, form: Format) -> str:
    samples = sample(fit)

    def worst(coefficients: Sequence[Real]) -> Real:
        return mp.ldexp(max(abs(s.error(coefficients)) for s in samples), form.digits)

    for degree in range(1, MAX_DEGREE):
        exact = remez(samples, degree)
        if worst(exact) > fit.budget:
            continue
        coefficients = round_coefficients(exact, samples, form)
        if worst(coefficients) <= fit.budget:
            break
    else:
        raise ArithmeticError(f"no polynomial for {fit.name} meets its budget")
    first, second, *rest = [form.literal(c) for c in reversed(coefficients)]
    steps = [f"x.mul_add({first}, {second})"] + [f"p.mul_add(x, {c})" for c in rest]
    body = "".join(f"    let p = {step};\n" for step in steps[:-1]) + f"    {steps[-1]}\n"
    return (
        f"/// {fit.meaning}, on [{float(fit.low):.4f}, {float(fit.high):.4f}].\n"
        f"/// It adds at most {float(worst(coefficients)):.2f} ULP to the result.\n"
        f"#[func]\npub fn {fit.name}(x: {form.name}) -> {form.name} {{\n{body}}}\n"
    )


def constants(form: Format) -> str:
    lines = ["// Each `_LOW` is what rounding took from the constant before it."]

    def define(name: str, value: Real, parts: int = 1) -> None:
        for suffix in ["", "_LOW", "_LOWEST"][:parts]:
            lines.append(f"pub const {name}{suffix}: {form.name} = {form.literal(value)};")
            value -= form.round(value)

    define("LN_2", +mp.ln2, 2)
    define("LOG2_E", 1 / mp.ln2, 2)
    define("LOG10_E", 1 / mp.ln10, 2)
    define("LOG10_2", mp.ln2 / mp.ln10, 2)
    define("TWO_THIRDS", mp.mpf(2) / 3, 2)
    define("HALF_PI", mp.pi / 2, 3)
    define("TWO_OVER_PI", 2 / mp.pi)
    define("ROOT_HALF", mp.sqrt(0.5))
    lines.append("/// From here on, `erf` rounds to 1.")
    define("ERF_LIMIT", erf_limit(form))

    # The reduction reads four words, starting at most this far in.
    count = (form.max_exponent - form.digits + form.width) // form.width + 4
    with mp.workprec((count + 1) * form.width):
        bits = int(mp.ldexp(2 / mp.pi, (count - 1) * form.width))
    words = [(bits >> (form.width * i)) % 2**form.width for i in reversed(range(count))]
    listed = ", ".join(f"0x{word:0{form.width // 4}x}" for word in words)
    lines.append("/// 2/π in binary. The first word is the integer part.")
    lines.append(f"pub const TWO_OVER_PI_WORDS: [u{form.width}; {count}] = [{listed}];")
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints the constants of isokern::math as Rust.")
    parser.add_argument("precision", choices=FORMATS)
    form = FORMATS[parser.parse_args().precision]
    mp.mp.prec = 320
    print("//! Printed by `scripts/maths_constants.py`: change that, not this.\n")
    print("#![allow(clippy::approx_constant, clippy::excessive_precision)]\n")
    print("use crate::func;\n")
    print(constants(form))
    print("\n".join(polynomial(fit, form) for fit in fits(form)), end="")


if __name__ == "__main__":
    main()
