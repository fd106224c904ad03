"""Numbers that carry their first and second derivatives through numpy's arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from .errors import UsageError

Array = NDArray[np.float64]


def _special() -> Any:
    """Only scipy's own functions lead here."""
    import importlib

    return importlib.import_module("scipy.special")


def _times(a: Any, b: Any) -> Array:
    """0 where a factor is, as under the root of an empty bin, though the other be infinite."""
    product: Array = a * b
    return np.where((a == 0) | (b == 0), 0, product) if np.isnan(product).any() else product


def _bell(x: Array) -> Array:
    return np.asarray(2 / math.sqrt(math.pi) * np.exp(-x * x))


# For each function of x with the value y, its first and second derivatives.
_UNARY: dict[str, Callable[[Array, Array], tuple[Any, Any]]] = {
    "negative": lambda x, y: (-1.0, 0.0),
    "positive": lambda x, y: (1.0, 0.0),
    "absolute": lambda x, y: (np.copysign(1.0, x), 0.0),
    "square": lambda x, y: (2 * x, 2.0),
    "sqrt": lambda x, y: (0.5 / y, -0.25 / (x * y)),
    "reciprocal": lambda x, y: (-y * y, 2 * y**3),
    "exp": lambda x, y: (y, y),
    "expm1": lambda x, y: (np.exp(x), np.exp(x)),
    "log": lambda x, y: (1 / x, -1 / x**2),
    "log1p": lambda x, y: (1 / (1 + x), -1 / (1 + x) ** 2),
    "log2": lambda x, y: (1 / (math.log(2) * x), -1 / (math.log(2) * x**2)),
    "log10": lambda x, y: (1 / (math.log(10) * x), -1 / (math.log(10) * x**2)),
    "sin": lambda x, y: (np.cos(x), -y),
    "cos": lambda x, y: (-np.sin(x), -y),
    "tanh": lambda x, y: (1 - y * y, -2 * y * (1 - y * y)),
    "arctan": lambda x, y: (1 / (1 + x * x), -2 * x / (1 + x * x) ** 2),
    "erf": lambda x, y: (_bell(x), -2 * x * _bell(x)),
    "erfc": lambda x, y: (-_bell(x), 2 * x * _bell(x)),
    "gammaln": lambda x, y: (_special().digamma(x), _special().polygamma(1, x)),
}


def _power(a: Array, b: Array, y: Array) -> tuple[Any, ...]:
    first = np.where(b == 0, 0, b * a ** (b - 1))
    second = np.where((b == 0) | (b == 1), 0, b * (b - 1) * a ** (b - 2))
    log = np.log(a)
    by_b = _times(y, log)
    return first, by_b, second, _times(a ** (b - 1), 1 + b * log), _times(by_b, log)


def _xlogy(a: Array, b: Array, y: Array) -> tuple[Any, ...]:
    return np.log(b), np.where(a == 0, 0, a / b), 0.0, 1 / b, np.where(a == 0, 0, -a / b**2)


# The same for functions of a and b: by a, by b, by a twice, by both, and by b twice.
_BINARY: dict[str, Callable[[Array, Array, Array], tuple[Any, ...]]] = {
    "add": lambda a, b, y: (1.0, 1.0, 0.0, 0.0, 0.0),
    "subtract": lambda a, b, y: (1.0, -1.0, 0.0, 0.0, 0.0),
    "multiply": lambda a, b, y: (b, a, 0.0, 1.0, 0.0),
    "divide": lambda a, b, y: (1 / b, -y / b, 0.0, -1 / b**2, 2 * y / b**2),
    "power": _power,
    "xlogy": _xlogy,
}
_COMPARISONS = ("less", "less_equal", "greater", "greater_equal", "equal", "not_equal")
_TESTS = (*_COMPARISONS, "isfinite", "isnan", "isinf")
_CHOICES = {"maximum": np.greater_equal, "minimum": np.less_equal}


def _value_of(x: Any) -> Array:
    return x.value if isinstance(x, Jet) else np.asarray(x, np.float64)


def _refuse(what: str) -> UsageError:
    known = ", ".join([*_UNARY, *_BINARY, *_CHOICES, "where", "sum", "mean", "dot"])
    return UsageError(f"a cost cannot differentiate {what}; it knows numpy's and scipy's {known}")


class Jet(NDArrayOperatorsMixin):
    """An array of values. For n parameters `first` has a dimension of n more, at its end, and
    `second` has two, or is None where no Hessian is wanted."""

    def __init__(self, value: Any, first: Array, second: Array | None = None) -> None:
        self.value: Array = np.asarray(value, np.float64)
        shape, count = self.value.shape, first.shape[-1]
        if first.shape[:-1] != shape:
            first = np.broadcast_to(first, (*shape, count))
        if second is not None and second.shape[:-2] != shape:
            second = np.broadcast_to(second, (*shape, count, count))
        self.first, self.second = first, second

    def constant(self, value: Any) -> Jet:
        """The value as a Jet of this one's parameters, unless it is one."""
        if isinstance(value, Jet):
            return value
        count = self.first.shape[-1]
        return Jet(value, np.zeros(count), None if self.second is None else np.zeros((count,) * 2))

    def _chain(self, y: Array, args: list[Any], slopes: Any, curvatures: Any) -> Jet:
        """`curvatures` has the second derivative for each pair of arguments."""
        jets = [(i, arg) for i, arg in enumerate(args) if isinstance(arg, Jet)]
        slopes = [np.asarray(slope)[..., None] for slope in slopes]
        first: Any = sum(_times(slopes[i], a.first) for i, a in jets)
        if self.second is None:
            return Jet(y, first, None)
        second: Any = sum(_times(slopes[i][..., None], a.second) for i, a in jets)
        for i, a in jets:
            for k, b in jets:
                if np.any(curvature := np.asarray(curvatures[i + k])):
                    outer = a.first[..., :, None] * b.first[..., None, :]
                    second = second + _times(curvature[..., None, None], outer)
        return Jet(y, first, second)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *given: Any, **options: Any) -> Any:
        (out, *_) = options.pop("out", (None,))
        if method != "__call__" or options or not isinstance(out, Jet | None):
            raise _refuse(f"{ufunc.__name__} in this form")
        result = self._apply(ufunc, [_gather(arg) for arg in given])
        if out is None or not out.ndim:  # += gives a new number, but changes an array
            return result
        vars(out).update(vars(self.constant(result)))
        return out

    def _apply(self, ufunc: np.ufunc, args: list[Any]) -> Any:
        name, values = ufunc.__name__, list(map(_value_of, args))
        if name in _TESTS:
            return ufunc(*values)
        if name in _CHOICES:
            return self._where(_CHOICES[name](*values) | np.isnan(values[0]), *args)
        if name == "matmul":
            return self._dot(*args)
        if name not in _UNARY and name not in _BINARY:
            raise _refuse(name)
        y = ufunc(*values)
        with np.errstate(all="ignore"):  # some derivatives are of constants, and go unused
            if name in _UNARY:
                slope, curvature = _UNARY[name](values[0], y)
                return self._chain(y, args, [slope], [curvature])
            rule = _BINARY[name](values[0], values[1], y)
            return self._chain(y, args, rule[:2], rule[2:])

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        name = function.__name__
        if name in ("sum", "mean"):
            return getattr(self, name)(*args[1:], **options)
        if name in ("where", "dot"):
            return getattr(self, f"_{name}")(*map(_gather, args))
        raise _refuse(name)

    def _where(self, condition: Any, chosen: Any, other: Any) -> Jet:
        mask, a, b = np.asarray(condition), self.constant(chosen), self.constant(other)
        second = None
        if a.second is not None and b.second is not None:
            second = np.where(mask[..., None, None], a.second, b.second)
        first = np.where(mask[..., None], a.first, b.first)
        return Jet(np.where(mask, a.value, b.value), first, second)

    def _dot(self, left: Any, right: Any) -> Jet:
        a, b = self.constant(left), self.constant(right)
        if not (0 < a.ndim < 3 and 0 < b.ndim < 3) or a.shape[-1] != b.shape[0]:
            raise _refuse(f"a product of the shapes {a.shape} and {b.shape}")
        product: Jet = a[..., None] * b if b.ndim == 2 else a * b
        return product.sum(a.ndim - 1)

    def _map(self, step: Callable[[Array], Array]) -> Jet:
        """A linear step, which leaves alone any dimensions behind the value's."""
        second = None if self.second is None else step(self.second)
        return Jet(step(self.value), step(self.first), second)

    def sum(self, axis: Any = None) -> Jet:
        axes = np.arange(self.ndim)[slice(None) if axis is None else np.atleast_1d(axis)]
        return self._map(lambda part: part.sum(tuple(axes)))

    def mean(self, axis: Any = None) -> Jet:
        total = self.sum(axis)
        mean: Jet = total / (self.value.size / total.value.size)
        return mean

    def __getitem__(self, key: Any) -> Jet:
        places = np.arange(self.value.size).reshape(self.shape)[key]
        return self._map(lambda part: part.reshape(-1, *part.shape[self.ndim :])[places])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @property
    def ndim(self) -> int:
        return self.value.ndim

    def __setitem__(self, key: Any, value: Any) -> None:
        raise _refuse("an assignment to an element")

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Jet]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.value)

    def __float__(self) -> float:
        raise UsageError(
            "a cost's function would lose the derivatives in a plain number: "
            "use numpy.log and its like in place of math.log, and not float()"
        )

    def __array__(self, *_: object, **__: object) -> Any:
        raise _refuse("a conversion to a numpy array")

    def __repr__(self) -> str:
        return f"<{self.value} with derivatives>"

    def __format__(self, specification: str) -> str:
        return format(self.value, specification)


def _gather(x: Any) -> Any:
    """A list that holds Jets as one Jet."""
    if not isinstance(x, list | tuple) or not (jets := [i for i in x if isinstance(i, Jet)]):
        return x
    items = list(map(jets[0].constant, x))
    seconds = [item.second for item in items if item.second is not None]
    values, firsts = [item.value for item in items], [item.first for item in items]
    return Jet(np.stack(values), np.stack(firsts), np.stack(seconds) if seconds else None)
