"""The kernels of kernels/shapes, as a user of numba, numpy or boost-histogram would write them."""

from collections.abc import Callable
from typing import Any, cast

import boost_histogram as bh
import numpy as np
from numba import njit

NODES = np.linspace(0, 1, 1000) ** 2
TABLES = {"nodes": NODES, "values": np.sin(3 * NODES)}
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
compiled = cast(Decorator, njit)
compiled_unchecked = cast(Decorator, njit(error_model="numpy"))  # no test of divisors


@compiled
def close_pairs(offsets: Any, x: Any, y: Any) -> float:
    total = 0.0
    for event in range(len(offsets) - 1):
        for i in range(offsets[event], offsets[event + 1]):
            for j in range(offsets[event], i):
                dx, dy = x[i] - x[j], y[i] - y[j]
                if dx * dx + dy * dy < np.float32(0.04):
                    total += np.sqrt(dx * dx + dy * dy)
    return total


def pairs(x: Any, y: Any) -> Any:
    return close_pairs(x.layout.offsets.data, x.layout.content.data, y.layout.content.data)


def interpolation(x: Any) -> Any:
    return np.interp(x, NODES, TABLES["values"]).sum()


@compiled
def hashing(key: Any) -> Any:
    counts = np.zeros(1009, np.int64)
    for k in key:
        z = (k ^ k >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        counts[(z ^ z >> np.uint64(31)) % np.uint64(1009)] += 1
    return counts


@compiled
def records(energy: Any, weight: Any, quality: Any) -> float:
    total = 0.0
    for i in range(len(energy)):
        if quality[i] > 1:
            total += energy[i] * weight[i]
    return total


@compiled
def metropolis(start: Any) -> float:
    total = 0.0
    for first in start:
        x = first
        for _ in range(200):
            y = x + 2 * np.random.random() - 1
            rise = (y * y - 1) ** 2 - (x * x - 1) ** 2
            if rise < 0 or np.random.random() < np.exp(-rise):
                x = y
            total += x * x
    return total / 200


def axes(x: Any, y: Any, layer: Any) -> Any:
    histogram = bh.Histogram(
        bh.axis.Regular(40, 0.01, 1, transform=bh.axis.transform.log),
        bh.axis.Variable([0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1]),
        bh.axis.Integer(0, 12),
    )
    return histogram.fill(x, y, layer).values()


@compiled
def waveforms(adc: Any) -> int:
    total = 0
    for row in adc:
        window = peak = 0
        for i in range(256):
            window += row[i]
            if i >= 8:
                window -= row[i - 8]
            peak = max(peak, window)
        total += peak
    return total


@compiled_unchecked
def cholesky(cov: Any, r: Any) -> float:
    total, low, z = 0.0, np.empty((5, 5)), np.empty(5)
    for event in range(len(r)):
        for i in range(5):
            rest = r[event, i]
            for j in range(i + 1):
                s = cov[event, i, j]
                for k in range(j):
                    s -= low[i, k] * low[j, k]
                low[i, j] = np.sqrt(s) if i == j else s / low[j, j]
                if j < i:
                    rest -= low[i, j] * z[j]
            z[i] = rest / low[i, i]
            total += z[i] * z[i]
    return total


def groups(station: Any, reading: Any) -> Any:
    profile = bh.Histogram(bh.axis.Integer(0, 200), storage=bh.storage.Mean())
    return profile.fill(station, sample=reading).values()


@compiled_unchecked
def newton(price: Any) -> float:
    total = 0.0
    for target in price:
        v = step = 1.0
        while abs(step) > 1e-12:
            value = slope = 0.0
            for _ in range(30):
                slope = slope * v + value + 1
                value = (value + 1) * v
            step = (value - target) / slope
            v -= step
        total += 1 / v - 1
    return total
