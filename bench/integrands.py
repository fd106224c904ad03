"""Integrands over the unit cube whose integrals are known, for benchmarks and tests."""

import cmath
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

KERNELS = Path(__file__).parent / "kernels" / "integrals"
FAMILIES = ("oscillatory", "product peak", "corner peak", "Gaussian", "continuous", "discontinuous")
DIFFICULTIES = (6.0, 18.0, 2.2, 15.2, 16.1, 16.4)  # the sum of a, for each family


class Integrand(NamedTuple):
    name: str
    kernel: Path
    dimensions: int
    params: dict[str, Any]
    exact: float


PEAKS = [
    Integrand(f"peak in {d} dimensions", KERNELS / "peak.wf", d, {}, math.erf(5) ** d)
    for d in (4, 8)
]
TWO_PEAKS = Integrand(
    "two peaks in 7 dimensions", KERNELS / "two_peaks.wf", 7, {}, 1 - 7 / 4 * math.erfc(4)
)
RIDGE = Integrand("ridge", KERNELS / "ridge.wf", 3, {}, 2.135667613e-4)


def _genz_integral(family: str, a: list[float], u: list[float]) -> float:
    pairs = list(zip(a, u, strict=True))
    if family == "oscillatory":
        phases = math.prod((cmath.exp(1j * k) - 1) / (1j * k) for k in a)
        return (cmath.exp(2j * math.pi * u[0]) * phases).real
    if family == "product peak":
        return math.prod(k * (math.atan(k * (1 - v)) + math.atan(k * v)) for k, v in pairs)
    if family == "corner peak":
        corners = itertools.product((0, 1), repeat=len(a))
        terms = ((-1) ** sum(c) / (1 + float(np.dot(c, a))) for c in corners)
        return math.fsum(terms) / math.factorial(len(a)) / math.prod(a)
    if family == "Gaussian":
        half = math.sqrt(math.pi) / 2
        return math.prod(half / k * (math.erf(k * (1 - v)) + math.erf(k * v)) for k, v in pairs)
    if family == "continuous":
        return math.prod((2 - math.exp(-k * v) - math.exp(k * (v - 1))) / k for k, v in pairs)
    return math.prod(math.expm1(k * (v if i < 2 else 1)) / k for i, (k, v) in enumerate(pairs))


def genz(dimensions: int, seed: int) -> Iterator[Integrand]:
    """One of each family, drawn at random."""
    rng = np.random.default_rng(seed)
    for number, (family, difficulty) in enumerate(zip(FAMILIES, DIFFICULTIES, strict=True)):
        shares = rng.uniform(0.1, 1, dimensions)
        a = (difficulty * shares / shares.sum()).tolist()
        u = rng.uniform(0.05, 0.95, dimensions).tolist()
        params = {"family": number, "a": a, "u": u}
        yield Integrand(
            family, KERNELS / "genz.wf", dimensions, params, _genz_integral(family, a, u)
        )
