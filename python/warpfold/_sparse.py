"""Sums by key, and the largest values of an array."""

from __future__ import annotations

import math
import operator
import sys
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from . import _core
from ._arrays import _run
from ._flat import column_of, present, present_pairs
from ._host import EXACT_INTEGERS, library_of
from ._kernel import Kernel
from ._options import Placement
from ._outputs import item_columns
from ._views import C_TYPES, DTYPES
from .errors import DataError, UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

_LEAST_KEPT = 128


class Groups(NamedTuple):
    keys: Any
    sums: Any


class TopK(NamedTuple):
    values: Any
    indices: Any


@lru_cache(maxsize=16)
def _copier(dtype: str) -> Kernel:
    kind = C_TYPES[DTYPES.index(dtype)]
    return Kernel(f"input {kind} x; output rows r({kind} y); void event(void) {{ fill(r, x); }}")


def _beside(like: Any, on_gpu: bool, array: NDArray[Any]) -> Any:
    """The array on the device of `like`, and in its library if that is torch or CuPy."""
    library = library_of(like)
    if array.dtype == object and (on_gpu or library == "torch"):
        raise DataError("a sum is too large for 64 bits, so only an array on the host can have it")
    if library == "torch":
        return sys.modules["torch"].from_numpy(array).to(like.device)
    if library == "cupy":
        with like.device:
            return sys.modules["cupy"].asarray(array)
    if not on_gpu:
        return array
    device = f"cuda:{like.__dlpack_device__()[1]}"
    return _copier(array.dtype.name).run({"x": array}, device=device, rows_on="device")["r"]["y"]


def _whole_sums(result: _core.Result, sums: NDArray[Any], dtype: str) -> NDArray[Any]:
    """As Python's ints, if the type cannot hold them all."""
    import numpy as np

    large = np.flatnonzero(np.abs(sums) >= EXACT_INTEGERS)
    sums[large] = 0
    whole, exact = sums.astype(dtype), [result.exact(0, int(cell)) for cell in large]
    if exact and not np.iinfo(dtype).min <= min(exact) <= max(exact) <= np.iinfo(dtype).max:
        whole = whole.astype(object)
    whole[large] = np.array(exact, whole.dtype)
    return whole


def sum_by(array: Any, by: Any, placement: Placement) -> Groups:
    import numpy as np

    values, keys = present_pairs(array, by, "keys")
    x, k = column_of(values, True), column_of(keys, True)
    key_type, value_type = DTYPES[k.type], DTYPES[x.type]
    if "float" in key_type and getattr(k, "shape", None) != (0,):
        raise UsageError(f"keys must be integers or bools, not {key_type}")
    if "float" in key_type:  # as an empty list is
        k, key_type = column_of(np.zeros(0, "int64"), True), "int64"
    axis = "uint8_t" if key_type == "bool" else C_TYPES[k.type]
    result = _run("sum_by", {"x": x, "k": k}, placement, (f"-DKEY={axis}",))
    found = item_columns(result, 0)[0][1].view(key_type)
    sums = np.frombuffer(result.cells(0, "value"))
    if "float" not in value_type:
        sums = _whole_sums(result, sums, "uint64" if value_type[0] == "u" else "int64")
    like = values if x.on_gpu or not k.on_gpu else keys
    return Groups(*(_beside(like, x.on_gpu or k.on_gpu, part) for part in (found, sums)))


def topk(array: Any, k: int, largest: bool = True, **placement: Unpack[Placement]) -> TopK:
    """The k largest of all values, or the smallest, in order; and their positions in C order.

    Of equal values the first comes first. NaN counts as larger than any number.
    """
    k = operator.index(k)
    if k < 0:
        raise UsageError(f"k cannot be negative, as {k} is")
    values, kept = present(array)
    x = column_of(values, True)
    wanted = min(k, math.prod(x.shape)) if isinstance(x, _core.View) else k
    flags = (
        f"-DKEPT={max(_LEAST_KEPT, 1 << (wanted - 1).bit_length())}",
        f"-DLARGEST={int(bool(largest))}",
        f"-DREAL={int('float' in DTYPES[x.type])}",
    )
    result = _run("topk", {"x": x}, placement, flags)
    _, places, found = (column[:k] for _, column in item_columns(result, 0))
    places = places.view("int64") if kept is None else kept.nonzero()[0][places]
    if str(getattr(values, "dtype", "")) == "float16":
        found = found.astype("float16")
    return TopK(_beside(values, x.on_gpu, found), _beside(values, x.on_gpu, places))
