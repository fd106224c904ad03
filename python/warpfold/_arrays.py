"""Exact sums, statistics and histograms of arrays.

Each is a kernel that depends on the array's type, but not on its values or on the edges. So it is
compiled once, and then comes from the cache.
"""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Unpack

from . import _core, _pool
from ._along import stats_along, sum_along
from ._core import View
from ._flat import Arrow, arrow_with_nulls, column_of, is_plain, present, present_pairs
from ._host import (
    EXACT_INTEGERS,
    Mixed,
    columns_of_frame,
    is_sequence,
    library_of,
    to_numpy,
    to_whole_numpy,
)
from ._lines import Axis
from ._options import PLACEMENT, Placement, check_names, new_job, placement_of
from ._pool import idle
from ._result import Result
from ._sparse import sum_by
from ._views import C_TYPES, DTYPES, MOST_RANK, copy_for_host, view_of
from .errors import UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

_LEAST_BINS = 128

# No call waits for a compiler until a kernel has had so many values. Each call counts for a few.
_COMPILE_AFTER, _LEAST_CALL = 1 << 17, 1 << 13
_until_compiled: dict[_pool.Key, int] = {}


class Stats(SimpleNamespace):
    """What is undefined is NaN, or None. Of equal values, the first is the extreme."""

    count: int
    sum: int | float
    mean: float
    variance: float  # of the sample
    min: int | float  # an int only where doubles would round the values
    max: int | float
    argmin: int | None
    argmax: int | None


@lru_cache(maxsize=64)
def _kernel(name: str, flags: tuple[str, ...]) -> _core.Kernel:
    path = os.path.join(os.path.dirname(__file__), "kernels", f"{name}.wf")
    return _core.Kernel(os.fsencode(path), None, tuple(flag.encode() for flag in flags))


def _run(
    name: str,
    columns: Mapping[str, View | Arrow],
    placement: Mapping[str, Any],
    flags: tuple[str, ...] = (),
    edges: View | None = None,
    **params: float,
) -> _core.Result:
    check_names(placement, PLACEMENT)
    first = columns["x"]
    plain, warns = name == "sum" and not flags, name != "histogram" and "-DNULLS" not in flags
    flags += tuple(f"-D{input.upper()}={C_TYPES[c.type]}" for input, c in columns.items())
    where, on_gpu = placement_of(placement), any(c.on_gpu for c in columns.values())
    key = (name, first.type, on_gpu) if plain and not where else (name, flags, where, on_gpu)
    job = idle.pop(key, None)
    if job is None:
        _until_compiled[key] = 0 if where or on_gpu else _COMPILE_AFTER
        job = new_job(_kernel(name, flags), where, warns)  # some drop nulls on purpose
        job.set_count("expect_not_finite", 1)  # the answer shows them
    if edges:
        job.set_table("edges", edges)
    for param, value in params.items():
        job.set_number(param, value)
    for input, column in columns.items():
        if isinstance(column, Arrow):
            column.give(job, input)
        else:
            job.set_column(input, column)
    if key in _until_compiled:
        size = math.prod(first.shape) if isinstance(first, View) else 0
        left = _until_compiled.pop(key, 0) - max(size, _LEAST_CALL)
        if left > 0:
            _until_compiled[key] = left
        else:
            _pool.interruptibly(job, job.prepare)
    result = job.run(None)
    if any(isinstance(column, Arrow) for column in columns.values()):
        job.reset(False)  # lets go of the data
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


def sum(
    array: Any,
    axis: Axis = None,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    by: Any = None,
    **placement: Unpack[Placement],
) -> Any:
    """The exact sum: an int for integers, or else a float, rounded once. Along axes, an array."""
    if by is not None:
        if axis is not None or keepdims:
            raise UsageError("sums by key take no axis or keepdims")
        return sum_by(array, by, dtype, placement)
    if axis is not None or dtype is not None or keepdims:
        return sum_along(array, axis, dtype, keepdims, placement)
    if _are_many_bools(array):
        flat = array.ravel("K")
        words = flat[: flat.size // 256 * 256].view("u8")
        parts = dict(zip("xyzw", map(view_of, words.reshape(4, -1)), strict=True))
        rest = flat[words.nbytes :].tobytes()
        count: Any = _run("count", parts, placement).scalar("sum")
        return count + len(rest) - rest.count(0)
    if (
        type(array) in _plain and not placement and getattr(array, "dtype", None) != "O"
    ):  # in fewer steps
        view = view_of(array if getattr(array, "ndim", 0) <= MOST_RANK else array.reshape(-1))
        key = ("sum", view.type, view.on_gpu)
        if view.is_flat and key not in _until_compiled and (job := idle.pop(key, None)):
            result = job.run_on(view)
            idle[key] = job
            return result.scalar("sum")
    if holey := arrow_with_nulls(array):
        return _run("sum", {"x": holey}, placement, ("-DNULLS",)).scalar("sum")
    try:
        column = column_of(present(array)[0], False)
    except Mixed:
        return _sum_mixed(array, placement)
    if is_plain(array):
        _plain.add(type(array))
    return _run("sum", {"x": column}, placement).scalar("sum")


def _parts_of(array: Any) -> Iterator[Any]:
    """Python's ints, and numpy arrays."""
    parts = columns_of_frame(array) or (array if is_sequence(array) else None)
    if parts is None:
        yield array if isinstance(array, int) else to_numpy(present([array])[0]).ravel()
        return
    for part in parts:
        yield from _parts_of(part)


def _sum_mixed(array: Any, placement: Placement) -> int | float:
    """The integers' total joins the floats as a few doubles that add up to it."""
    import numpy as np

    whole, floats = 0, []
    for part in _parts_of(array):
        if isinstance(part, int) or part.dtype.kind != "f":
            whole += part if isinstance(part, int) else int(sum(part, **placement))
        elif part.size:
            floats.append(part)
    if not floats:
        return whole
    while whole:
        floats.append(np.array([float(whole)]))
        whole -= int(float(whole))
    return float(sum(np.concatenate(floats), **placement))


def _is_wide(x: View | Arrow) -> bool:
    return DTYPES[x.type] in ("int64", "uint64")


def stats(
    array: Any, axis: Axis = None, *, keepdims: bool = False, **placement: Unpack[Placement]
) -> Stats:
    """The statistics, each rounded once. Positions are in C order. Along axes, they are arrays."""
    if axis is not None or keepdims:
        return Stats(**stats_along(array, axis, keepdims, placement))
    values, kept = present(array)
    x = column_of(values, True)
    found = Result(_run("stats", {"x": x}, placement))
    mean, low, high = found["mean"], found["min"], found["max"]
    stats = Stats(
        count=mean.count,
        sum=found["sum"],
        mean=float(mean),
        variance=mean.variance,
        min=float(low),
        max=float(high),
        argmin=low.event,
        argmax=high.event,
    )
    if _is_wide(x) and max(-stats.min, stats.max) >= EXACT_INTEGERS:
        vars(stats).update(stats_along(values, None, False, placement), sum=stats.sum)
    if kept is not None and stats.count:
        places = kept.nonzero()[0]
        stats.argmin, stats.argmax = int(places[stats.argmin]), int(places[stats.argmax])
    return stats


def _find_edges(
    values: Any, x: View | Arrow, bins: Any, limits: Any, placement: Mapping[str, Any]
) -> NDArray[Any]:
    """numpy chooses them, from as little of the array as it needs."""
    import numpy as np

    if isinstance(bins, str):
        return np.histogram_bin_edges(to_numpy(values), bins, limits)
    bins = to_whole_numpy(bins)
    is_half = str(getattr(values, "dtype", "")) == "float16" and not x.on_gpu
    dtype = "float16" if is_half else "uint8" if DTYPES[x.type] == "bool" else DTYPES[x.type]
    ends = []
    if limits is None and np.ndim(bins) == 0:
        found = Result(_run("range", {"x": x}, placement))
        ends = [found[end] for end in ("min", "max") if found[end].event is not None]
        dtype = dtype if "float" in dtype else "float64"
    return np.histogram_bin_edges(np.array(ends, dtype), bins, limits)


def _thresholds(edges: list[Any], dtype: str) -> list[Any]:
    """For each edge, the least value of the type that has passed it, while there is one."""
    import numpy as np

    if dtype == "float64":
        steps = [float(e) if float(e) >= e else math.nextafter(e, math.inf) for e in edges]
        return [
            *steps[:-1],
            math.nextafter(steps[-1], math.inf) if steps[-1] == edges[-1] else steps[-1],
        ]
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    edges = [min(max(edge, least - 1), most + 1) for edge in edges]
    passed = [*map(math.ceil, edges[:-1]), math.floor(edges[-1]) + 1]
    return [max(least, step) for step in passed if step <= most]


def _wide_edges(
    x: View | Arrow, edges: NDArray[Any], bins: Any, limits: Any
) -> NDArray[Any] | None:
    """Edges of the values' own type for half-open bins, if doubles would round either."""
    import numpy as np

    finite = edges[np.isfinite(edges)]
    are_large = finite.size and max(-float(finite[0]), float(finite[-1])) >= EXACT_INTEGERS
    if not are_large or not (_is_wide(x) or edges.dtype.kind in "iu"):
        return None
    exact = edges.tolist()
    if np.ndim(bins) == 0:  # numpy has rounded the ends
        exact[0], exact[-1] = (
            (-math.inf, math.inf) if limits is None else (np.asarray(end).item() for end in limits)
        )
    dtype = DTYPES[x.type] if _is_wide(x) else "float64"
    return np.array(_thresholds(exact, dtype), dtype)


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

    arrays = [present(a)[0]] if weights is None else present_pairs(a, weights)
    columns = {
        name: column_of(given, weights is not None)
        for name, given in zip("xw", arrays, strict=False)
    }
    edges = _find_edges(arrays[0], columns["x"], bins, range, placement)
    count, exact = len(edges) - 1, np.asarray(edges, "float64")
    if count < 1 or np.isnan(exact).any():
        raise UsageError("a histogram needs two edges or more, and none may be NaN")

    wide = _wide_edges(columns["x"], edges, bins, range)
    formula = _formula(exact) if wide is None else None
    table = copy_for_host(exact if wide is None else wide)
    room = max(_LEAST_BINS, 1 << math.ceil(math.log2(count)))
    flags = (
        f"-DROOM={room}",
        f"-DEDGE={C_TYPES[table.type]}",
        f"-DCLOSED={int(wide is None)}",
        *(["-DEVEN"] if formula else []),
    )
    result = _run("histogram", columns, placement, flags, table, **formula or {})
    quantity, dtype = ("count", "int64") if weights is None else ("value", "float64")
    values = np.frombuffer(result.cells(0, quantity), dtype)[1 : count + 1].copy()
    if density:
        return values / np.diff(edges).astype("float64") / values.sum(), edges
    return values, edges
