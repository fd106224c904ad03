"""Running sums, quantiles, and sums and statistics along axes. The arithmetic is all in C."""

from __future__ import annotations

import atexit
import os
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any, Unpack

from . import _core
from ._flat import is_nested, values_of, without_missing
from ._host import library_of, to_whole_numpy
from ._lines import Axis, Lines, axes_of, is_regular, lines_of
from ._options import Placement, check_names, count_of, placement_of
from ._reports import Tuning
from ._views import DTYPES, copy_for_host
from .errors import DataError, UsageError

_OPTIONS = ("device", "threads", "schedule")
_PICKING = ("inverted_cdf", "closest_observation", "lower", "higher", "nearest")
_MOST_IDLE = 8
_TUNE_EXHAUSTIVE, _TUNE_NO_STUDY = 1, 2

# A thread takes a workspace out while it uses it, as with the jobs of _pool.
_idle: dict[tuple[tuple[str, Any], ...], _core.Workspace] = {}
atexit.register(_idle.clear)
os.register_at_fork(after_in_child=_idle.clear)

# Within tune(): its budget and flags, and a list for the reports.
_search: ContextVar[tuple[float, int, list[Any]] | None] = ContextVar("search", default=None)


def _call(function: str, lines: Lines, placement: Mapping[str, Any], *arguments: Any) -> None:
    if placement:
        check_names(placement, _OPTIONS)
    key = placement_of(placement) if placement else ()
    workspace = _idle.pop(key, None)
    if workspace is None:
        given = dict(key)
        threads = count_of("threads", given.get("threads", 0))
        workspace = _core.Workspace(
            given.get("device"), min(threads, 1 << 30), given.get("schedule")
        )
    if search := _search.get():
        workspace.tune_next(*search[:2])
    try:
        getattr(workspace, function)(
            (lines.view, lines.offsets, lines.stream), lines.axes, *arguments
        )
        if search:
            search[2].append(workspace.tuning())
    finally:
        _idle[key] = workspace
        for oldest in list(_idle)[:-_MOST_IDLE]:
            _idle.pop(oldest, None)


def _type_of_sums(lines: Lines, dtype: Any) -> str:
    if dtype is not None:
        import numpy as np

        name = (
            str(dtype).removeprefix("torch.")
            if library_of(dtype) == "torch"
            else np.dtype(dtype).name
        )
        if name not in ("float64", "float32", "int64", "uint64"):
            raise UsageError(f"the dtype of sums is float64, float32, int64 or uint64, not {name}")
        return name
    own = DTYPES[lines.view.type]
    if "float" in own:
        return "float64"
    is_unsigned = own == "uint64" or (own.startswith("u") and library_of(lines.like) != "torch")
    return "uint64" if is_unsigned else "int64"


def _sums(lines: Lines, dtype: Any, placement: Mapping[str, Any]) -> Any:
    out, view = lines.empty(lines.line_shape, _type_of_sums(lines, dtype))
    _call("sum", lines, placement, view, False)
    return out


def sum_along(array: Any, axis: Axis, dtype: Any, keepdims: bool, placement: Placement) -> Any:
    lines = lines_of(_flat(array) if axis is None else array, axis, for_sums=True)
    return _number_or_array(lines.for_lines(_sums(lines, dtype, placement), keepdims))


def _flat(array: Any) -> Any:
    return values_of(array) if not is_regular(array) and is_nested(array) else array


def _number_or_array(results: Any) -> Any:
    return (
        results.item()
        if getattr(results, "shape", None) == () and hasattr(results, "item")
        else results
    )


def _is_transposed(array: Any) -> bool:
    if library_of(array) == "torch":
        return bool(array.ndim == 2 and not array.is_contiguous() and array.T.is_contiguous())
    flags = array.flags if library_of(array) in ("numpy", "cupy") else None
    return bool(flags and flags.f_contiguous and not flags.c_contiguous)


def cumsum(
    array: Any, axis: int | None = None, dtype: Any = None, **placement: Unpack[Placement]
) -> Any:
    """The running sums along an axis, or through all values in C order. Each is rounded once."""
    if isinstance(axis, tuple | list):
        raise UsageError("running sums go along one axis")
    if axis is not None and _is_transposed(array):  # the results keep its order, as in numpy
        return cumsum(array.T, -1 - axes_of(axis, array.ndim)[0], dtype, **placement).T
    lines = lines_of(_flat(array) if axis is None else array, axis, for_sums=True)
    out, view = lines.empty(lines.item_shape, _type_of_sums(lines, dtype))
    _call("sum", lines, placement, view, True)
    results = lines.for_items(out)
    if axis is not None or getattr(results, "ndim", 0) == 1:
        return results
    return values_of(results) if library_of(results) == "awkward" else results.reshape((-1,))


def stats_along(array: Any, axis: Axis, keepdims: bool, placement: Placement) -> dict[str, Any]:
    lines = lines_of(array, axis)
    own = DTYPES[lines.view.type]
    dtypes = dict.fromkeys(("sum", "mean", "variance"), "float64")
    dtypes |= {"min": own, "max": own, "argmin": "int64", "argmax": "int64"}
    arrays, views = zip(*(lines.empty(lines.line_shape, t) for t in dtypes.values()), strict=True)
    found = dict(zip(dtypes, arrays, strict=True))
    _call("stats", lines, placement, views)
    if "float" not in own:
        try:
            found["sum"] = _sums(lines, None, placement)
        except DataError:  # they are beyond 64 bits, and the doubles stay
            pass
    found |= {name: lines.positions(found[name]) for name in ("argmin", "argmax")}
    found = {name: _number_or_array(lines.for_lines(a, keepdims)) for name, a in found.items()}
    counts = lines.counts()
    is_array = counts is not None and not isinstance(counts, int)
    return {
        "count": _number_or_array(lines.for_lines(counts, keepdims)) if is_array else counts,
        **found,
    }


def quantile(
    array: Any,
    q: Any,
    axis: Axis = None,
    method: str = "linear",
    keepdims: bool = False,
    **placement: Unpack[Placement],
) -> Any:
    """As numpy.quantile. The value between two items is exact, and rounded once."""
    import numpy as np

    probabilities = np.asarray(to_whole_numpy(q), "float64")
    lines = lines_of(
        array if is_regular(array) or axis is not None or keepdims else without_missing(array), axis
    )
    own = DTYPES[lines.view.type]
    dtype = own if method in _PICKING and "float" not in own else "float64"
    shape = (*probabilities.shape, *lines.line_shape)
    number = np.empty((), dtype)
    out, view = lines.empty(shape, dtype) if shape or keepdims else (number, _core.View(number))
    _call("quantiles", lines, placement, copy_for_host(probabilities.ravel()), method, view)
    if not shape and not keepdims:
        return out.item()
    return _number_or_array(lines.for_lines(out, keepdims, probabilities.shape))


def median(
    array: Any, axis: Axis = None, keepdims: bool = False, **placement: Unpack[Placement]
) -> Any:
    """The middle value, or the mean of the two in the middle, rounded once."""
    return quantile(array, 0.5, axis, keepdims=keepdims, **placement)


def tune(
    function: Callable[..., Any],
    *arguments: Any,
    budget: float | None = None,
    exhaustive: bool = False,
    study: bool = True,
    **options: Any,
) -> Tuning:
    """Finds and remembers the fastest schedule of a call, as in tune(cumsum, x, axis=0)."""
    reports: list[Any] = []
    flags = exhaustive * _TUNE_EXHAUSTIVE | (not study) * _TUNE_NO_STUDY
    token = _search.set((budget or 0, flags, reports))
    try:
        function(*arguments, **options)
    finally:
        _search.reset(token)
    if not any(reports):
        raise UsageError(
            "tune takes cumsum, topk, a quantile of many values, or sums with an axis or keys"
        )
    return Tuning(*next(filter(None, reports)))
