"""Shows the library any array as lines along some axes, and gives results that array's own form.

A regular array goes as it lies. Lists go as values and offsets, and so do the values that are left
where some are missing.
"""

from __future__ import annotations

import math
import operator
import sys
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ._columns import Jagged
from ._core import View
from ._flat import holds_arrow_lists, is_nested, is_plain
from ._host import (
    concatenate,
    is_masked,
    is_sequence,
    library_of,
    stands_for_missing,
    to_numpy,
    with_mask,
)
from ._kernel import Kernel
from ._rows import DeviceArray
from ._views import C_TYPES, DTYPES, MOST_RANK, borrow, view_as_it_lies, view_of
from .errors import UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

Axis = int | tuple[int, ...] | None
Shape = tuple[int, ...]


def axes_of(axis: Axis, rank: int) -> list[int]:
    if axis is None:
        return list(range(rank))
    if type(axis) is int and -rank <= axis < rank:
        return [axis % rank]
    try:
        given = [operator.index(a) for a in (axis if isinstance(axis, tuple | list) else [axis])]
    except TypeError:
        raise UsageError(f"an axis is an integer or a tuple of them, not {axis!r}") from None
    for a in given:
        if not -rank <= a < rank:
            raise UsageError(f"there is no axis {a} in an array of {rank} dimensions")
    axes = sorted({a % rank for a in given})
    if len(axes) < len(given):
        raise UsageError(f"an axis is given twice in {axis}")
    return axes


@lru_cache(maxsize=16)
def _zeros(dtype: str) -> Kernel:
    kind = C_TYPES[DTYPES.index(dtype)]
    return Kernel(f"output rows r({kind} y); void event(void) {{ fill(r, 0); }}")


def _empty(like: Any, on_gpu: bool, shape: Shape, dtype: str) -> tuple[Any, View]:
    """An array that can be written, from the same library if that has such."""
    if len(shape) > MOST_RANK:
        flat, view = _empty(like, on_gpu, (math.prod(shape),), dtype)
        return flat.reshape(shape), view
    library = library_of(like)
    if library == "torch":
        torch = sys.modules["torch"]
        array = like.new_empty(shape, dtype=getattr(torch, dtype))
        return array, View(torch.to_dlpack(array))
    if not on_gpu:
        import numpy as np

        array = np.empty(shape, dtype)
        return array, View(array)
    if library == "cupy":
        with like.device:
            array = sys.modules["cupy"].empty(shape, dtype)
    else:
        device = f"cuda:{like.__dlpack_device__()[1]}"
        rows = _zeros(dtype).run(n=math.prod(shape), device=device, rows_on="device")["r"]
        array = rows["y"].reshape(shape)
    return array, borrow(array)


def _in_three_dimensions(array: Any, along: list[int]) -> Any:
    """The second is made of those axes. They stay in their place if they are neighbours."""
    first = along[0] if along else 0
    kept = [a for a in range(array.ndim) if a not in along]
    groups = kept[:first], along, kept[first:]
    turn = array.permute if library_of(array) == "torch" else array.transpose
    turned = turn([a for group in groups for a in group])
    return turned.reshape([math.prod(array.shape[a] for a in group) for group in groups])


class Lines:
    """A regular array. Results have a value for each line or for each item."""

    offsets: View | None = None

    def __init__(self, array: Any, axis: Axis, source: Any = None) -> None:
        self.like, self.source = array, array if source is None else source
        is_deep = getattr(array, "ndim", 0) > MOST_RANK
        seen = _in_three_dimensions(array, axes_of(axis, array.ndim)) if is_deep else array
        self.view, self.stream = view_as_it_lies(seen)
        self.item_shape = shape = tuple(array.shape) if is_deep else self.view.shape
        self.along = axes_of(axis, len(shape))
        self.axes = 1 << 1 if is_deep else 0
        for a in reversed(self.along):
            self.axes |= 0 if is_deep else 1 << a
            shape = shape[:a] + shape[a + 1 :]
        self.line_shape = shape

    def empty(self, shape: Shape, dtype: str) -> tuple[Any, View]:
        return _empty(self.like, self.view.on_gpu, shape, dtype)

    def counts(self) -> Any:
        return math.prod(self.item_shape[a] for a in self.along)

    def _in_own_library(self, array: Any) -> Any:
        library = library_of(self.source)
        if library in ("jax", "jaxlib"):
            jax = sys.modules["jax"]
            if not jax.config.jax_enable_x64 and "64" in str(array.dtype):
                return array  # JAX would round it to 32 bits
            on_gpu = isinstance(array, DeviceArray)
            return jax.dlpack.from_dlpack(array) if on_gpu else jax.numpy.asarray(array)
        is_awkward = library == "awkward" and array.ndim
        return sys.modules["awkward"].from_numpy(array) if is_awkward else array

    def for_lines(self, results: Any, keepdims: bool, leading: Shape = ()) -> Any:
        if keepdims:
            ones = (1 if a in self.along else n for a, n in enumerate(self.item_shape))
            results = results.reshape((*leading, *ones))
        return self._in_own_library(results)

    def for_items(self, results: Any) -> Any:
        return self._in_own_library(results)

    def positions(self, found: Any) -> Any:
        return found


def _offsets_of(lengths: Any) -> NDArray[Any]:
    import numpy as np

    offsets = np.zeros(len(lengths) + 1, "int64")
    np.cumsum(np.ma.filled(lengths, 0), out=offsets[1:])
    return offsets


class Lists(Lines):
    """Values and offsets. If `order` is given, the lines hold just those of the flat `values`, and
    `places` has the position of each in its line."""

    def __init__(
        self, values: Any, offsets: Any, order: Any = None, places: Any = None, source: Any = None
    ) -> None:
        self.all_items, self.order, self.places = len(values), order, places
        if order is not None:
            values = getattr(values, "data", values)[order] if is_masked(values) else values[order]
        super().__init__(values, None, source)
        if len(self.item_shape) != 1:
            raise UsageError(f"the items of lists must be numbers, not of {self.item_shape[1:]}")
        self.ends = (
            offsets
            if self.view.on_gpu
            else to_numpy(offsets).astype("int64", "C", "same_kind", copy=False)
        )
        self.offsets = view_of(self.ends)
        self.line_shape = (max(len(offsets) - 1, 0),)

    def counts(self) -> Any:
        if not isinstance(self.ends, DeviceArray):
            return self.ends[1:] - self.ends[:-1]
        return None

    def for_lines(self, results: Any, keepdims: bool, leading: Shape = ()) -> Any:
        return self._in_own_library(results.reshape((*results.shape, 1)) if keepdims else results)

    def in_place(self, results: Any) -> Any:
        """Where the items were. Missing ones stay so."""
        if self.order is None:
            return results
        import numpy as np

        spread = np.ma.array(np.zeros(self.all_items, results.dtype), mask=True)
        spread[self.order] = results
        return spread if len(results) < self.all_items else spread.data

    def for_items(self, results: Any) -> Any:
        if not self.view.on_gpu and len(self.ends):  # items that are in no list were not written
            results[: self.ends[0]] = results[self.ends[-1] :] = 0
        return Jagged(self._in_own_library(results), self.ends)

    def positions(self, found: Any) -> Any:
        if self.places is not None:
            is_found = found >= 0
            found[is_found] = self.places[(found + self.ends[:-1].reshape(found.shape))[is_found]]
        return found


class Zeroed(Lines):
    """A regular array with values missing, which for sums are as good as zeros."""

    def __init__(self, array: Any, axis: Axis, source: Any) -> None:
        super().__init__(array.filled(0), axis, source)
        self.missing = array.mask

    def for_items(self, results: Any) -> Any:
        return super().for_items(with_mask(results, self.missing.copy()))


class Masked(Lists):
    """The same for all else, as a list of the values that each line has."""

    def __init__(self, array: Any, axis: Axis, source: Any) -> None:
        import numpy as np

        self.whole = whole = Lines(array.data, axis, source)
        last = range(-len(whole.along), 0)
        values, missing = (np.moveaxis(a, whole.along, last) for a in (array.data, array.mask))
        is_present = np.logical_not(missing, order="C")
        self.is_present = is_present.reshape(math.prod(whole.line_shape), whole.counts())
        super().__init__(values[is_present], _offsets_of(np.count_nonzero(self.is_present, 1)))

    def for_lines(self, results: Any, keepdims: bool, leading: Shape = ()) -> Any:
        results = results.reshape((*leading, *self.whole.line_shape))
        return self.whole.for_lines(results, keepdims, leading)

    def positions(self, found: Any) -> Any:
        if self.places is None:
            self.places = self.is_present.ravel().nonzero()[0] % self.whole.counts()
        return super().positions(found)


def _peel(array: Any) -> tuple[Any, list[Any]]:
    """The innermost items, and the lists' lengths at each depth, masked where one is missing."""
    import numpy as np

    lengths = []
    if isinstance(array, Jagged):
        offsets = to_numpy(array.offsets)
        return to_numpy(array.values[int(offsets[0]) : int(offsets[-1])]), [np.diff(offsets)]
    if is_sequence(array):
        rows = [row for row in array if not stands_for_missing(type(row))]
        sizes = [None if stands_for_missing(type(row)) else len(row) for row in array]
        return concatenate(rows), [to_numpy(sizes)]
    if library_of(array) == "awkward":
        ak = sys.modules["awkward"]
        while array.ndim > 1:
            lengths.append(to_numpy(ak.num(array, axis=1)))
            array = ak.flatten(array, axis=1)
        return to_numpy(array), lengths
    import pyarrow.compute

    array = array.to_arrow() if library_of(array) == "polars" else array
    while holds_arrow_lists(array):
        lengths.append(to_numpy(pyarrow.compute.list_value_length(array)))
        array = pyarrow.compute.list_flatten(array)
    return to_numpy(array), lengths


class Nested(Lists):
    """Lists of any library, to any depth. Across them, a line has the k-th item of each."""

    def __init__(self, array: Any, axis: Axis) -> None:
        import numpy as np

        self.nested = array
        values, self.lengths = _peel(array)
        rank = len(self.lengths) + 1
        along = axes_of(axis, rank)
        self.is_across = rank == 2 and along == [0]
        if along != [rank - 1] and not self.is_across:
            raise UsageError("lists take their last axis, or with one level of them also the first")
        offsets = self.own_offsets = _offsets_of(self.lengths[-1])
        order = places = None
        if self.is_across or is_masked(values):
            order = np.flatnonzero(~np.ma.getmaskarray(values))
            lines = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))[order]
            places, count = order - offsets[lines], len(offsets) - 1
            if self.is_across:
                count = np.diff(offsets).max(initial=0)
                narrow = places.astype(np.min_scalar_type(count))  # which numpy sorts by radix
                by_place = np.argsort(narrow, kind="stable")
                order, lines, places = order[by_place], places, lines[by_place]
            offsets = _offsets_of(np.bincount(lines, minlength=count))
        super().__init__(values, offsets, order, places)

    def _nest(self, values: Any, levels: list[Any]) -> Any:
        import numpy as np

        library = library_of(self.nested)
        if library == "awkward":
            ak = sys.modules["awkward"]
            values = ak.from_numpy(values)
            for lengths in reversed(levels):
                values = ak.unflatten(values, ak.from_numpy(lengths))
            return values
        if library not in ("pyarrow", "polars"):
            return Jagged(values, self.own_offsets) if levels else values
        import pyarrow as pa

        values = pa.array(values)
        for lengths in reversed(levels):
            nulls = pa.array(np.ma.getmaskarray(lengths)) if is_masked(lengths) else None
            values = pa.LargeListArray.from_arrays(_offsets_of(lengths), values, mask=nulls)
        return (
            sys.modules["polars"].Series(self.nested.name, values)
            if library == "polars"
            else values
        )

    def for_lines(self, results: Any, keepdims: bool, leading: Shape = ()) -> Any:
        import numpy as np

        if leading:
            return [self.for_lines(part, keepdims, leading[1:]) for part in results]
        if keepdims:
            raise UsageError("keepdims is for regular arrays, and not for lists")
        if self.is_across:
            return self._nest(results, [])
        if is_masked(self.lengths[-1]):
            results = np.ma.array(results, mask=self.lengths[-1].mask)
        return self._nest(results, self.lengths[:-1])

    def for_items(self, results: Any) -> Any:
        return self._nest(self.in_place(results), self.lengths)


def _is_regular_awkward(array: Any) -> bool:
    if array.fields:
        raise UsageError(f"the array holds records; choose one of {', '.join(array.fields)}")
    return bool(array.layout.purelist_isregular)


_plain: set[type] = set()


def is_regular(array: Any) -> bool:
    """Whether it can go as it lies."""
    if type(array) not in _plain:
        if not is_plain(array):
            return False
        _plain.add(type(array))
    return library_of(array) != "numpy" or not array.dtype.hasobject


def lines_of(array: Any, axis: Axis, for_sums: bool = False) -> Lines:
    if is_regular(array):
        return Lines(array, axis)
    if isinstance(array, Jagged) and not is_masked(array.values) and axes_of(axis, 2) == [1]:
        values = array.values if is_plain(array.values) else to_numpy(array.values)
        return Lists(values, array.offsets)
    if is_nested(array) and not (library_of(array) == "awkward" and _is_regular_awkward(array)):
        return Nested(array, axis)
    values = to_numpy(array)
    return (Lines if not is_masked(values) else Zeroed if for_sums else Masked)(values, axis, array)
