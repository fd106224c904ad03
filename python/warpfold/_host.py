"""Brings any library's values into one numpy array, with none rounded and no missing one lost.

Masks, None and nulls all become the mask of a masked array. An array that lacks nothing is plain.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import lru_cache
from numbers import Integral
from typing import TYPE_CHECKING, Any

from .errors import DataError

if TYPE_CHECKING:
    from numpy.typing import NDArray

LIBRARIES = ("awkward", "pandas", "polars", "pyarrow", "uproot", "torch", "cupy", "numpy")
EXACT_INTEGERS = 2**53  # a double holds all up to this


class Mixed(DataError):
    """No one type holds all the values."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "integers beyond 2^53 are mixed with floats, or are too far apart for 64 "
            "bits, so they would be rounded; convert them to one type first"
        )


@lru_cache(maxsize=256)
def _library_of_type(kind: type) -> str:
    modules = [base.__module__.partition(".")[0] for base in kind.__mro__]
    return next((library for library in LIBRARIES if library in modules), modules[0])


def library_of(value: object) -> str:
    """Subclasses are what they subclass."""
    kind: type = type(value)
    return _library_of_type(kind)


def speaks_arrow(value: object) -> bool:
    kind = type(value)
    return hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__arrow_c_array__")


def is_masked(array: object) -> bool:
    return hasattr(type(array), "compressed") and hasattr(type(array), "mask")


def stands_for_missing(kind: type) -> bool:
    return kind.__name__ in ("NoneType", "MaskedConstant", "NAType")


def is_sequence(value: Any) -> bool:
    """Whether it holds Python's objects."""
    if isinstance(value, list | tuple):
        return True
    return library_of(value) in ("numpy", "pandas") and getattr(value, "dtype", None) == "O"


def columns_of_frame(value: Any) -> list[Any] | None:
    library = library_of(value)
    if library == "pandas" and getattr(value, "ndim", 0) == 2:
        return [column for _, column in value.items()]
    if library == "polars" and hasattr(value, "get_columns"):
        return list(value.get_columns())
    return list(value.columns) if library == "pyarrow" and hasattr(value, "columns") else None


def with_mask(values: NDArray[Any], missing: Any) -> NDArray[Any]:
    import numpy as np

    return np.ma.array(values, mask=missing) if np.any(missing) else values


def _common_type(arrays: Sequence[NDArray[Any]]) -> Any:
    import numpy as np

    dtypes = {array.dtype for array in arrays}
    dtype = np.result_type(*dtypes)
    if len(dtypes) == 1 or dtype.kind != "f":
        return dtype
    integers = [np.ma.filled(a, 0) for a in arrays if a.dtype.kind in "iu"]
    if all(other.kind != "f" for other in dtypes):  # signed ones, and unsigned ones of 64 bits
        if all(a.min() >= 0 for a in integers):
            return np.uint64
        if all(int(a.max()) < 2**63 for a in integers):
            return np.int64
    for array in integers:
        with np.errstate(invalid="ignore"):
            if (array.astype(dtype).astype(array.dtype) != array).any():
                raise Mixed
    return dtype


def _join(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    import numpy as np

    arrays = [array for array in arrays if array.size] or arrays[:1]
    if len({array.shape[1:] for array in arrays}) > 1:
        raise DataError("the items differ in shape")
    values = np.concatenate(arrays, dtype=_common_type(arrays), casting="unsafe")
    if not any(map(is_masked, arrays)):
        return values
    return with_mask(np.asarray(values), np.concatenate([np.ma.getmaskarray(a) for a in arrays]))


def concatenate(rows: Sequence[Any]) -> NDArray[Any]:
    """The items of all rows."""
    if all(isinstance(row, list | tuple) for row in rows):
        return _from_objects(list(itertools.chain.from_iterable(rows)))
    return _join([to_numpy(row) for row in rows])


def _from_numbers(numbers: Sequence[Any], kinds: set[type]) -> NDArray[Any]:
    import numpy as np

    array = np.array(numbers)
    if array.dtype.kind not in "fO" or not any(issubclass(kind, Integral) for kind in kinds):
        return array
    if not all(issubclass(kind, Integral | float | np.floating) for kind in kinds):
        return array
    if all(issubclass(kind, Integral) for kind in kinds):  # numpy takes 1 and 2^63 for doubles
        integers = list(map(int, numbers))
        if min(integers) >= 0 and max(integers) < 2**64:
            return np.array(integers, "uint64")
    try:
        if any(isinstance(n, Integral) and float(n) != int(n) for n in numbers):
            raise Mixed
    except OverflowError:
        raise Mixed from None
    return array.astype("float64")


def _from_objects(items: Sequence[Any]) -> NDArray[Any]:
    import numpy as np

    kinds = set(map(type, items))
    if absent := set(filter(stands_for_missing, kinds)):
        missing = np.array([type(item) in absent for item in items])
        present = _from_objects([item for item in items if type(item) not in absent])
        array = np.ma.array(np.zeros((len(items), *present.shape[1:]), present.dtype), mask=True)
        array[~missing] = present
        return array
    if not any(hasattr(kind, "__len__") and not issubclass(kind, str | bytes) for kind in kinds):
        return _from_numbers(items, kinds)
    if all(getattr(item, "ndim", 1) == 0 for item in items):
        return _join([to_numpy(item).reshape(1) for item in items])
    lengths = {len(item) if hasattr(item, "__len__") else None for item in items}
    if len(lengths) > 1:
        raise DataError("the rows differ in length")
    flat = concatenate(items)
    return flat.reshape(len(items), len(items[0]), *flat.shape[1:])


def _from_arrow(column: Any) -> NDArray[Any]:
    import numpy as np

    if library_of(column) == "polars":  # which does not need pyarrow
        is_null = column.is_null().to_numpy()
        if column.dtype.is_nested():
            return _from_objects(column.to_list())
        filled = column.cast(int) if is_null.all() else column
        return with_mask(filled.fill_null(strategy="zero").to_numpy(), is_null)
    import pyarrow as pa

    column = pa.chunked_array(column) if hasattr(column, "__arrow_c_stream__") else pa.array(column)
    if not pa.types.is_primitive(column.type) or pa.types.is_null(column.type):
        return _from_objects(column.to_pylist())
    filled = column.fill_null(pa.scalar(0).cast(column.type)) if column.null_count else column
    return with_mask(np.asarray(filled), np.asarray(column.is_null()))


def to_numpy(value: Any) -> NDArray[Any]:
    """It shares the value's memory where it can."""
    import numpy as np

    if type(value) is np.ndarray and value.dtype != object:
        return value
    library = library_of(value)
    if (columns := columns_of_frame(value)) is not None:
        return _from_objects(columns).T
    if is_sequence(value):
        items = value if isinstance(value, list | tuple) else value.tolist()
        return _from_objects(items) if isinstance(items, list | tuple) else np.asarray(value)
    if library == "awkward":
        import awkward as ak

        value = ak.to_numpy(value)
    elif library == "pandas" and library_of(value.dtype) != "numpy":
        if not hasattr(value.dtype, "numpy_dtype") or value.dtype.kind not in "biuf":
            pairs = zip(value.tolist(), value.isna(), strict=True)
            return _from_objects([None if is_null else item for item, is_null in pairs])
        zero = value.dtype.numpy_dtype.type(0)
        return with_mask(value.to_numpy(zero.dtype, na_value=zero), np.asarray(value.isna()))
    elif library != "pandas" and speaks_arrow(value):
        return _from_arrow(value)
    elif library == "torch":
        value = value.detach().cpu().numpy()
    elif library == "cupy":
        value = value.get()
    if is_masked(value) and not value.dtype.names:
        return with_mask(np.asarray(value.data), value.mask)
    return np.asarray(value)


def to_whole_numpy(value: Any) -> NDArray[Any]:
    """For what has no way to do without a value."""
    array = to_numpy(value)
    if is_masked(array):
        raise DataError("the array has masked values, None or nulls: fill them")
    return array
