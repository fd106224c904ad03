"""The exact outcome of a run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from . import _core, _derivatives
from ._options import Path, save_flags
from ._outputs import Histogram, Rows, Top, read_output
from .errors import UsageError


class Result(Mapping[str, Any]):
    """Maps each output's name to a number, a Mean, an Integral, an Extreme, a Histogram or Rows.

    After a run over samples it maps each sample's name to its scaled Result instead.

    It never changes. `a + b` merges results of other events exactly, and `a * 0.5` scales weights.
    """

    __slots__ = ("_core", "_rows")
    __array_ufunc__ = None  # so that a numpy factor leaves the product to __rmul__

    def __init__(self, core: _core.Result, rows: Mapping[str, Rows] | None = None) -> None:
        self._core = core
        self._rows = rows

    def __getitem__(self, name: str) -> Any:
        value = self._core.scalar(name)
        if value is not None:
            return value
        if self._rows and name in self._rows:
            return self._rows[name]
        names, kind = list(self), "sample" if self.scales else "output"
        if name not in names:
            raise KeyError(f"there is no {kind} {name!r}; the {kind}s are {', '.join(names)}")
        index = names.index(name)
        return Result(self._core.sample(index)) if self.scales else read_output(self._core, index)

    def __iter__(self) -> Iterator[str]:
        return iter(self.scales or (self._core.output(index)[0] for index in range(len(self))))

    def __len__(self) -> int:
        return self._core.summary()[3] or len(self.scales)

    def grad(self, output: str, *, flow: bool = False) -> dict[str, Any]:
        """For each param that was varied, the output's derivative, in that param's shape.

        An output's own axes come first, with their flow bins if `flow` says so.
        """
        return _derivatives.gradient(self._core, self._number_of(output), flow)

    def hessian(self, output: str, *, flow: bool = False) -> Any:
        """The matrix of second derivatives, over the values of the params in `grad`'s order."""
        return _derivatives.hessian(self._core, self._number_of(output), flow)

    def _number_of(self, output: str) -> int:
        number = self._core.find(output)
        if number < 0 and self.scales:
            raise KeyError(f"take one sample's result first: {', '.join(self)}")
        if number < 0:
            raise KeyError(f"there is no output {output!r}; the outputs are {', '.join(self)}")
        return number

    @property
    def scales(self) -> dict[str, float]:
        """What each sample's weights were multiplied by. It is empty if there are no samples."""
        return dict(self._core.samples())

    @property
    def skipped(self) -> dict[str, str]:
        """Each bad file that was left out, and what is wrong with it."""
        return self._remarks("skipped", "place")

    def split(self, pattern: str = "{output}_{sample}_{variation}") -> Result:
        """Cuts the outputs into the pieces that a fit reads, to save as .root or to look at."""
        return Result(self._core.split(pattern))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def digest(self) -> str:
        """A hash of every value, which is the same on any device."""
        return self._core.digest()

    @property
    def events(self) -> int:
        return self._core.summary()[0]

    @property
    def seconds(self) -> float:
        """The wall time of the event loop."""
        return self._core.summary()[1]

    @property
    def missing(self) -> str | None:
        """The shards that it still lacks, in words, or None if it is complete."""
        return self._core.missing()

    @property
    def devices(self) -> list[dict[str, Any]]:
        """The name, the number of events and the schedule of each device that took part."""
        return list(self.to_dict()["run"]["devices"])

    @property
    def integration(self) -> dict[str, Any] | None:
        """How Kernel.integrate went: "converged", "chi2", "dof", "iterations", "unweighting"."""
        return self.to_dict().get("integration")

    @property
    def tables_left_out(self) -> list[str]:
        """The optional tables that were not bound."""
        return list(self._remarks("table_left_out", "name"))

    @property
    def defaults(self) -> dict[str, int]:
        """For each input, how many cells or nulls took its default, if any did."""
        return {name: int(count) for name, count in self._remarks("defaults", "count").items()}

    @property
    def not_finite(self) -> dict[str, int]:
        """For each output that is infinite or NaN, the lowest event that made it so."""
        return {name: int(event) for name, event in self._remarks("not_finite", "event").items()}

    @property
    def quantiles(self) -> dict[float, int | float]:
        """Those that `summarize` was asked for, by their probability."""
        pairs = ((q["probability"], q["value"]) for q in self.to_dict().get("quantiles", []))
        return {float(p): float(value) if isinstance(value, str) else value for p, value in pairs}

    def _remarks(self, kind: str, key: str) -> dict[str, Any]:
        remarks = self.to_dict().get("remarks", [])
        return {remark["name"]: remark[key] for remark in remarks if remark["kind"] == kind}

    def to_dict(self) -> dict[str, Any]:
        """What the result file holds."""
        import json

        return dict(json.loads(self._core.render(".json")))

    def save(self, path: Path, *, force: bool = False) -> None:
        """Writes .json, which loses nothing but rows, or .root, .html, .svg or .txt.

        It replaces a file of another kind only by `force`, and never one that it was made from.
        """
        self._core.save(os.fsencode(path), save_flags(force))

    def __add__(self, other: Result) -> Result:
        if not isinstance(other, Result):
            return NotImplemented
        derived = self._core.summary()[2] or other._core.summary()[2]
        return add([self, other]) if derived else merge([self, other])

    def __radd__(self, other: int) -> Result:
        """For the built-in sum, which starts at 0."""
        return self if other == 0 else NotImplemented

    def __mul__(self, factor: float) -> Result:
        return add([self], [factor]) if hasattr(factor, "__float__") else NotImplemented

    __rmul__ = __mul__

    def __getstate__(self) -> tuple[bytes, Mapping[str, Rows] | None]:
        return self._core.to_bytes(), self._rows

    def __setstate__(self, state: tuple[bytes, Mapping[str, Rows] | None]) -> None:
        self._core, self._rows = _core.parse_result(state[0]), state[1]

    def __repr__(self) -> str:
        return self._core.render(".txt").decode().rstrip("\n")

    def _repr_svg_(self) -> str:
        return self._core.render(".svg").decode()


def _lines_up(value: Any, first: Any) -> bool:
    if isinstance(value, Histogram) and value.keys:
        return bool(value.axes == first.axes)
    return not isinstance(value, Top)


class Results(list[Result]):
    """A Result for each set of params. An output's name gives its values for all, as an array."""

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            import numpy as np

            values = [result[key] for result in self]
            if any(not _lines_up(value, values[0]) for value in values):
                raise UsageError(
                    f"the sets' values of '{key}' make no array, since they are a top or differ "
                    f"in their keys; take each from its own result"
                )
            return np.array([v.values() if isinstance(v, Histogram) else v for v in values])
        found = super().__getitem__(key)
        return Results(found) if isinstance(key, slice) else found


def _joined_rows(parts: Sequence[Mapping[str, Rows] | None]) -> dict[str, Rows]:
    names = [name for name in parts[0] or () if all(name in (part or ()) for part in parts)]
    return {name: Rows._join([part[name] for part in parts if part]) for name in names}


def merge(results: Iterable[Result]) -> Result:
    total: _core.Result | None = None
    rows = []
    for result in results:
        if total:
            total.absorb(result._core)
        else:
            total = result._core.copy()
        rows.append(result._rows)
    if not total:
        raise UsageError("there are no batches to run")
    return Result(total, _joined_rows(rows))


def add(results: Iterable[Result], factors: Iterable[float] | None = None) -> Result:
    """Adds results whose outputs are alike, whatever made them, each with its weights scaled."""
    results = list(results)
    factors = [1.0] * len(results) if factors is None else list(factors)
    if not results or len(factors) != len(results):
        raise UsageError(f"there are {len(results)} results and {len(factors)} factors")
    terms = tuple((result._core, float(f)) for result, f in zip(results, factors, strict=True))
    return Result(_core.add_results(terms), _joined_rows([result._rows for result in results]))


def load(path: Path) -> Result:
    """Reads a .json result."""
    return Result(_core.load_result(os.fsencode(path)))
