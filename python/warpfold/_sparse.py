"""Sums by key, and the largest values of an array."""

from __future__ import annotations

import math
import operator
from typing import Any, NamedTuple, Unpack

from ._along import _call, _type_of_sums
from ._core import View
from ._flat import present, present_pairs
from ._host import to_numpy
from ._lines import Lines, is_regular
from ._options import Placement
from ._views import DTYPES
from .errors import UsageError


class Groups(NamedTuple):
    keys: Any
    sums: Any


class TopK(NamedTuple):
    values: Any
    indices: Any


def _lines_of(values: Any) -> Lines:
    return Lines(values if is_regular(values) else to_numpy(values), None)


def sum_by(array: Any, by: Any, dtype: Any, placement: Placement) -> Groups:
    x, keys = map(_lines_of, present_pairs(array, by, "keys"))
    if "float" in DTYPES[keys.view.type] and 0 in keys.item_shape:  # as an empty list is
        keys = Lines(to_numpy(keys.like).astype("int64"), None)
    leader = keys if keys.view.on_gpu and not x.view.on_gpu else x
    dtypes = DTYPES[keys.view.type], _type_of_sums(x, dtype)
    found: list[tuple[Any, View]] = []

    def room(count: int) -> tuple[View, ...]:
        found.extend(leader.empty((count,), kind) for kind in dtypes)
        return tuple(view for _, view in found)

    _call("sum_by", x, placement, (keys.view, None, keys.stream), DTYPES.index(dtypes[1]), room)
    return Groups(*(leader.for_items(part) for part, _ in found))


def topk(array: Any, k: int, largest: bool = True, **placement: Unpack[Placement]) -> TopK:
    """The k largest of all values, or the smallest, in order; and their positions in C order.

    Of equal values the first comes first. NaN counts as larger than any number.
    """
    k = operator.index(k)
    if k < 0:
        raise UsageError(f"k cannot be negative, as {k} is")
    given, kept = (array, None) if is_regular(array) else present(array)
    x = _lines_of(given)
    shape = (min(k, math.prod(x.item_shape)),)
    values, values_view = x.empty(shape, DTYPES[x.view.type])
    places, places_view = x.empty(shape, "int64")
    _call("top", x, placement, largest, values_view, places_view)
    if str(getattr(given, "dtype", "")) == "float16" and not x.view.on_gpu:
        values = values.astype("float16")
    return TopK(
        x.for_items(values), x.for_items(places if kept is None else kept.nonzero()[0][places])
    )
