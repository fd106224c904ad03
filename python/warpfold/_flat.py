"""Turns arrays of any shape into the columns that sum, stats and histogram run over."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _core
from ._columns import Jagged
from ._core import View
from ._host import (
    columns_of_frame,
    concatenate,
    is_masked,
    is_sequence,
    library_of,
    speaks_arrow,
    stands_for_missing,
    to_numpy,
)
from ._views import MOST_RANK, arrow_capsules, copy_for_host, view_of
from .errors import DataError, UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

_ARROW_TYPES = {**{format: number for number, format in enumerate("bcCsSiIlLfg")}, "e": 9}


class Arrow:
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


def holds_arrow_lists(array: Any) -> bool:
    if library_of(array) == "polars":
        return str(getattr(array, "dtype", "")).startswith(("List", "Array"))
    kind = getattr(array, "type", None) if library_of(array) == "pyarrow" else None
    return kind is not None and hasattr(kind, "value_field")


def _rows_of(array: Any) -> Iterator[Any]:
    return (row for row in array if not stands_for_missing(type(row)))


def _is_ragged(array: Any) -> bool:
    """Whether it holds Python's lists, or arrays, of several lengths."""
    if not is_sequence(array) or getattr(array, "ndim", 1) != 1:
        return False
    try:
        return len(set(map(len, _rows_of(array)))) > 1
    except TypeError:
        return False


def is_nested(array: Any) -> bool:
    if _is_ragged(array):
        return True
    return library_of(array) == "awkward" or isinstance(array, Jagged) or holds_arrow_lists(array)


def _items_of(array: Any) -> Any:
    """Of lists, to any depth. A missing item stays, and a missing list has none."""
    if is_sequence(array):
        return concatenate(list(_rows_of(array)))
    if isinstance(array, Jagged):
        return array.values[int(array.offsets[0]) : int(array.offsets[-1])]
    if library_of(array) == "awkward":
        ak = sys.modules["awkward"]
        if array.fields:
            raise UsageError(f"the array holds records; choose one of {', '.join(array.fields)}")
        return ak.ravel(array)
    while holds_arrow_lists(array):
        if library_of(array) == "polars":
            lists = array.arr.to_list() if hasattr(array.dtype, "size") else array
            array = lists.filter(lists.list.len() > 0).explode()
        else:
            import pyarrow.compute

            array = pyarrow.compute.list_flatten(array)
    return array


def is_plain(array: Any) -> bool:
    """Whether view_of can take it as it is, and so may others of its type."""
    library = library_of(array)
    if library in ("awkward", "pandas") or isinstance(array, Jagged | list | tuple):
        return False
    return not is_masked(array) and not speaks_arrow(array)


def _null_count(array: Any) -> int:
    return int(
        array.null_count() if library_of(array) == "polars" else getattr(array, "null_count", 0)
    )


def _is_arrow_column(array: Any) -> bool:
    return library_of(array) in ("pyarrow", "polars") and not columns_of_frame(array)


def arrow_with_nulls(array: Any) -> Arrow | None:
    """If it is a flat Arrow column of numbers, of which some are missing."""
    if not _is_arrow_column(array) or not _null_count(array):
        return None
    try:
        return Arrow(array)
    except UsageError:
        return None


def values_of(array: Any) -> Any:
    """A masked array if any value is missing; or else something that `column_of` takes."""
    array = _items_of(array) if is_nested(array) else array
    if _is_arrow_column(array):
        return to_numpy(array) if _null_count(array) or not len(array) else array
    return array if is_plain(array) and not is_sequence(array) else to_numpy(array)


def _as_awkward(array: Any) -> Any:
    import awkward as ak

    if isinstance(array, Jagged):
        return ak.unflatten(_items_of(array), array.offsets[1:] - array.offsets[:-1])
    if holds_arrow_lists(array):
        return ak.from_arrow(array.to_arrow() if library_of(array) == "polars" else array)
    if library_of(array) == "awkward":
        return array
    if _is_ragged(array):
        return ak.from_iter(list(array))
    array = to_numpy(array)
    return ak.from_numpy(array) if array.ndim else array.item()


def _shape_of(values: Any) -> tuple[int, ...]:
    if hasattr(values, "shape"):
        return tuple(values.shape)
    return (len(values),) if hasattr(values, "__len__") else ()


def _broadcast(values: Any, weights: Any, noun: str) -> list[Any]:
    if is_nested(values) or is_nested(weights):  # an event's weight goes to each of its items
        import awkward as ak

        both = _as_awkward(values), _as_awkward(weights)
        try:
            return list(map(values_of, ak.broadcast_arrays(*both, right_broadcast=False)))
        except ValueError as failure:
            raise DataError(f"the {noun} do not fit the values: {failure}") from None
    values, weights = values_of(values), values_of(weights)
    shape, given = _shape_of(values), _shape_of(weights)
    if shape == given:
        return [values, weights]
    # With fewer dimensions, numpy would match the last ones and awkward the first.
    fits = len(given) == len(shape) > 1 and all(g in (1, shape[i]) for i, g in enumerate(given))
    if given and not fits:
        raise DataError(f"the {noun} have the shape {given}, but the values {shape}")
    import numpy as np

    weights = to_numpy(weights)
    spread = np.broadcast_to(np.asarray(weights), shape)
    if is_masked(weights):
        spread = np.ma.array(spread, mask=np.broadcast_to(np.ma.getmaskarray(weights), shape))
    return [values, spread]


def present(values: Any) -> tuple[Any, NDArray[Any] | None]:
    """The values that are not missing; and if any are, which those are, in C order."""
    values = values_of(values)
    return (values.compressed(), ~values.mask.ravel()) if is_masked(values) else (values, None)


def without_missing(values: Any) -> Any:
    """Only the first of those, which Arrow's libraries find sooner."""
    if _is_arrow_column(values) and _null_count(values) and not holds_arrow_lists(values):
        values = values.drop_nulls() if library_of(values) == "polars" else values.drop_null()
    return present(values)[0]


def present_pairs(values: Any, weights: Any, noun: str = "weights") -> list[Any]:
    """Values and their weights, in one order, without the pairs of which either is missing."""
    both = _broadcast(values, weights, noun)
    if not any(map(is_masked, both)):
        return both
    import numpy as np

    both = list(map(to_numpy, both))
    kept = ~(np.ma.getmaskarray(both[0]) | np.ma.getmaskarray(both[1]))
    return [np.asarray(array)[kept] for array in both]


def column_of(values: Any, in_order: bool) -> View | Arrow:
    """All values as one column: in C order, or else in whichever needs no copy."""
    if speaks_arrow(values):
        return Arrow(values)
    if not in_order and library_of(values) == "numpy" and values.flags.f_contiguous:
        values = values.T
    if getattr(values, "ndim", 0) > MOST_RANK:
        values = values.reshape(-1)
    view = view_of(values)
    return view if view.is_flat else copy_for_host(values)
