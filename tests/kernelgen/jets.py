"""Numbers that carry their gradient and their Hessian: the oracle for derivatives.

It shares nothing with the engine. Every rule is the textbook's, applied forwards, in Python.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np


class Jet:
    __slots__ = ("grad", "hessian", "value")

    def __init__(self, value: float, grad: Any = 0.0, hessian: Any = 0.0) -> None:
        self.value, self.grad, self.hessian = value, grad, hessian

    def through(self, value: float, first: float, second: float) -> Jet:
        """f(self), given f and its two derivatives there."""
        bend = second * np.multiply.outer(self.grad, self.grad)
        return Jet(value, first * self.grad, first * self.hessian + bend)

    def __add__(self, other: Jet | float) -> Jet:
        y = jet(other)
        return Jet(self.value + y.value, self.grad + y.grad, self.hessian + y.hessian)

    def __mul__(self, other: Jet | float) -> Jet:
        y = jet(other)
        cross = np.multiply.outer(self.grad, y.grad) if np.ndim(self.grad) == np.ndim(y.grad) else 0
        return Jet(
            self.value * y.value,
            self.grad * y.value + y.grad * self.value,
            self.hessian * y.value + y.hessian * self.value + cross + np.transpose(cross),
        )

    def __truediv__(self, other: Jet | float) -> Jet:
        y = jet(other)
        return self * y.through(1 / y.value, -1 / y.value**2, 2 / y.value**3)

    def __neg__(self) -> Jet:
        return self * -1

    def __sub__(self, other: Jet | float) -> Jet:
        return self + -other

    def __rsub__(self, other: float) -> Jet:
        return -self + other

    def __rtruediv__(self, other: float) -> Jet:
        return jet(other) / self

    def __lt__(self, other: Jet | float) -> bool:
        return self.value < jet(other).value

    def __gt__(self, other: Jet | float) -> bool:
        return self.value > jet(other).value

    __radd__, __rmul__ = __add__, __mul__


def jet(x: Jet | float) -> Jet:
    return x if isinstance(x, Jet) else Jet(float(x))


def variables(values: list[float]) -> list[Jet]:
    unit = np.eye(len(values))
    return [Jet(value, unit[i], 0 * unit) for i, value in enumerate(values)]


def _rule(rule: Callable[[float], tuple[float, float, float]]) -> Callable[[Jet | float], Jet]:
    return lambda x: jet(x).through(*rule(jet(x).value))


def _root(x: float) -> tuple[float, float, float]:
    return (math.nan,) * 3 if x <= 0 else (x**0.5, 0.5 * x**-0.5, -0.25 * x**-1.5)


def _tanh(x: float) -> tuple[float, float, float]:
    t = math.tanh(x)
    return t, 1 - t * t, -2 * t * (1 - t * t)


def _erf(x: float) -> tuple[float, float, float]:
    slope = 2 / math.sqrt(math.pi) * math.exp(-x * x)
    return math.erf(x), slope, -2 * x * slope


exp = _rule(lambda x: (math.exp(x),) * 3)
log = _rule(lambda x: (math.log(x), 1 / x, -1 / x**2) if x > 0 else (math.nan,) * 3)
sqrt = _rule(_root)

# By their names in a kernel.
FUNCTIONS: dict[str, Callable[..., Jet]] = {
    "exp": exp,
    "log": log,
    "sqrt": sqrt,
    "sin": _rule(lambda x: (math.sin(x), math.cos(x), -math.sin(x))),
    "cos": _rule(lambda x: (math.cos(x), -math.sin(x), -math.cos(x))),
    "atan": _rule(lambda x: (math.atan(x), 1 / (1 + x * x), -2 * x / (1 + x * x) ** 2)),
    "tanh": _rule(_tanh),
    "erf": _rule(_erf),
    "fabs": _rule(lambda x: (abs(x), math.copysign(1, x), 0)),
    "floor": _rule(lambda x: (math.floor(x), 0, 0)),
    "fmin": lambda x, y: jet(y if jet(y) < x else x),
    "fmax": lambda x, y: jet(y if jet(y) > x else x),
    "fma": lambda x, y, z: jet(x) * y + z,
    "pow": lambda x, y: exp(log(x) * y),
    "hypot": lambda x, y: sqrt(jet(x) * x + jet(y) * y),
}
