"""Exact sums, statistics and histograms of arrays.

Each is a kernel that depends on the array's type, but not on its values or on the edges. So it is
compiled once, and then comes from the cache.
"""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from functools import lru_cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Unpack

from . import _core, _pool
from ._core import View
from ._options import PLACEMENT, Placement, check_names, new_job, placement_of
from ._pool import idle
from ._result import Result
from ._views import (
    C_TYPES,
    DTYPES,
    arrow_capsules,
    copy_for_host,
    library_of,
    speaks_arrow,
    unwrap,
    view_of,
)
from .errors import DataError, UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

_ARROW_TYPES = {**{format: number for number, format in enumerate("bcCsSiIlLfg")}, "e": 9}
_LEAST_BINS = 128


class Stats(SimpleNamespace):
    """What is undefined is NaN, or None. Of equal values, the first is the extreme."""

    count: int
    sum: int | float
    mean: float
    variance: float  # of the sample
    min: float
    max: float
    argmin: int | None
    argmax: int | None


class _Arrow:
    """An Arrow column, where a View would be."""

    on_gpu = False

    def __init__(self, column: Any) -> None:
        self.column = column
        self.capsules: tuple[object, ...] | None = arrow_capsules(column)
        format = _core.arrow_format(self.capsules[0])
        if format not in _ARROW_TYPES:
            raise UsageError(f"an Arrow column must hold numbers, but its format is '{format}'")
        self.type = _ARROW_TYPES[format]

    def give(self, job: _core.Job, input: str) -> None:
        capsules, self.capsules = self.capsules or arrow_capsules(self.column), None
        job.set_arrow(input, *capsules)


def _flatten(array: Any, in_order: bool) -> View | _Arrow:
    """All values as one column: in C order, or else in whichever needs no copy."""
    library = library_of(array)
    if library == "awkward":
        import awkward as ak

        array = ak.to_numpy(ak.flatten(array, axis=None))
    elif library == "pandas":
        array = unwrap(array) if array.ndim == 1 else array.to_numpy()
    if speaks_arrow(array):
        return _Arrow(array)
    if not in_order and hasattr(array, "compressed"):
        array = array.compressed()
    if not in_order and library == "numpy" and array.ndim > 1 and array.flags.f_contiguous:
        array = array.T
    view = view_of(array)
    return view if view.is_flat else copy_for_host(array)


@lru_cache(maxsize=64)
def _kernel(name: str, flags: tuple[str, ...]) -> _core.Kernel:
    path = os.path.join(os.path.dirname(__file__), "kernels", f"{name}.wf")
    return _core.Kernel(os.fsencode(path), None, tuple(flag.encode() for flag in flags))


def _run(
    name: str,
    columns: Mapping[str, View | _Arrow],
    placement: Mapping[str, Any],
    flags: tuple[str, ...] = (),
    edges: View | None = None,
    **params: float,
) -> _core.Result:
    check_names(placement, PLACEMENT)
    first = columns["x"]
    flags += tuple(f"-D{input.upper()}={C_TYPES[c.type]}" for input, c in columns.items())
    where, on_gpu = placement_of(placement), any(c.on_gpu for c in columns.values())
    key = (
        (name, first.type, on_gpu) if name == "sum" and not where else (name, flags, where, on_gpu)
    )
    job = idle.pop(key, None)
    is_new = job is None
    job = job or new_job(
        _kernel(name, flags), where, warns=name != "histogram"
    )  # it drops NaN on purpose
    if edges:
        job.set_table("edges", edges)
    for param, value in params.items():
        job.set_number(param, value)
    for input, column in columns.items():
        if isinstance(column, _Arrow):
            column.give(job, input)
        else:
            job.set_column(input, column)
    if is_new:
        _pool.interruptibly(job, job.prepare)
    result = job.run(None)
    if any(isinstance(column, _Arrow) for column in columns.values()):
        job.reset()  # lets go of the data
    _pool.put_back(key, job)
    return result


_plain: set[type] = set()  # array types that view_of alone can take


def _are_many_bools(array: Any) -> bool:
    return (
        type(array).__name__ == "ndarray"
        and array.size >= 1 << 16
        and array.dtype == bool
        and array.flags.forc
        and library_of(array) == "numpy"
    )


def sum(array: Any, **placement: Unpack[Placement]) -> int | float:
    """The exact sum of all values: an int for integers, or else a float, rounded once."""
    if _are_many_bools(array):
        flat = array.ravel("K")
        words = flat[: flat.size // 8 * 8].view("u8")
        found = _run("count", {"x": view_of(words)}, placement).scalar("sum")
        return found + sum(flat[words.nbytes :], **placement)  # type: ignore[operator]
    if type(array) in _plain and not placement:  # the same as below, in fewer steps
        view = view_of(array)
        key = ("sum", view.type, view.on_gpu)
        if view.is_flat and (job := idle.pop(key, None)):
            result = job.run_on(view)
            idle[key] = job
            return result.scalar("sum")  # type: ignore[return-value]
    column = _flatten(array, False)
    if isinstance(column, View) and library_of(array) not in ("awkward", "pandas"):
        if not hasattr(array, "compressed"):
            _plain.add(type(array))
    return _run("sum", {"x": column}, placement).scalar("sum")  # type: ignore[return-value]


def stats(array: Any, **placement: Unpack[Placement]) -> Stats:
    """The statistics of all values, in one pass, each rounded once. Positions are in C order."""
    found = Result(_run("stats", {"x": _flatten(array, True)}, placement))
    mean, low, high = found["mean"], found["min"], found["max"]
    return Stats(
        count=mean.count,
        sum=found["sum"],
        mean=float(mean),
        variance=mean.variance,
        min=float(low),
        max=float(high),
        argmin=low.event,
        argmax=high.event,
    )


def _find_edges(
    array: Any, x: View | _Arrow, bins: Any, limits: Any, placement: Mapping[str, Any]
) -> NDArray[Any]:
    """numpy chooses them, from as little of the array as it needs."""
    import numpy as np

    if isinstance(bins, str):
        return np.histogram_bin_edges(_on_host(array), bins, limits)
    bins = _on_host(bins)
    is_half = str(getattr(array, "dtype", "")) == "float16" and not x.on_gpu
    dtype = "float16" if is_half else "uint8" if DTYPES[x.type] == "bool" else DTYPES[x.type]
    ends = []
    if limits is None and np.ndim(bins) == 0:
        found = Result(_run("range", {"x": x}, placement))
        ends = [found[end] for end in ("min", "max") if found[end].event is not None]
        dtype = dtype if "float" in dtype else "float64"
    return np.histogram_bin_edges(np.array(ends, dtype), bins, limits)


def _on_host(array: Any) -> Any:
    if hasattr(array, "cpu"):
        return array.detach().cpu().numpy()
    return array.get() if library_of(array) == "cupy" else array


def _formula(edges: NDArray[Any]) -> dict[str, float] | None:
    """The parameters of histogram.wf's arithmetic, if the edges are even enough for it."""
    import numpy as np

    with np.errstate(all="ignore"):
        origin, scale = edges[0], (len(edges) - 1) / (edges[-1] - edges[0])
        margin = np.abs((edges - origin) * scale - np.arange(len(edges))).max()
    if not margin < 0.25:
        return None
    return {"origin": float(origin), "scale": float(scale), "margin": float(margin)}


def histogram(
    a: Any,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: Any = None,
    **placement: Unpack[Placement],
) -> tuple[NDArray[Any], NDArray[Any]]:
    """As numpy.histogram, with its edges and its closed last bin, but with exact sums of weights.

    Returns the counts, or the sums as doubles, and the edges. Both are numpy arrays.
    """
    import numpy as np

    columns = {"x": _flatten(a, weights is not None)}
    if weights is not None:
        columns["w"] = _flatten(weights, True)
        shapes = [getattr(given, "shape", None) for given in (a, weights)]
        if all(shapes) and shapes[0] != shapes[1]:
            raise DataError(f"the weights have the shape {shapes[1]}, but the values {shapes[0]}")
    edges = _find_edges(a, columns["x"], bins, range, placement)
    count, exact = len(edges) - 1, np.asarray(edges, "float64")
    if count < 1 or np.isnan(exact).any():
        raise UsageError("a histogram needs two edges or more, and none may be NaN")

    formula = _formula(exact)
    room = max(_LEAST_BINS, 1 << math.ceil(math.log2(count)))
    flags = (f"-DROOM={room}", *(["-DEVEN"] if formula else []))
    result = _run("histogram", columns, placement, flags, copy_for_host(exact), **formula or {})
    quantity, dtype = ("count", "int64") if weights is None else ("value", "float64")
    values = np.frombuffer(result.cells(0, quantity), dtype)[1 : count + 1].copy()
    if density:
        return values / np.diff(edges).astype("float64") / values.sum(), edges
    return values, edges
