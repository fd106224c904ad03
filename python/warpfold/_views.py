"""Borrows the memory of any library's array, and copies only what cannot be read as it lies."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from ._core import View
from ._host import library_of, to_whole_numpy
from .errors import UsageError

# By wf_type.
C_TYPES = (
    "bool int8_t uint8_t int16_t uint16_t int32_t uint32_t int64_t uint64_t float double".split()
)
DTYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64".split()

_DLPACK_ON_CUDA = (2, 13)
MOST_RANK = 8  # of a View
_LEGACY_DEFAULT_STREAM = 1


def arrow_capsules(value: Any) -> tuple[object, ...]:
    if hasattr(type(value), "__arrow_c_array__"):
        return tuple(value.__arrow_c_array__())
    return (value.__arrow_c_stream__(),)


def copy_for_host(array: Any) -> View:
    """A view of the values in C order, and in a type that the library reads."""
    import numpy as np

    array = to_whole_numpy(array)
    dtype = array.dtype.newbyteorder("=")
    if dtype == np.float16:
        dtype = np.dtype(np.float32)
    if dtype.name not in DTYPES:
        raise UsageError(f"an array must hold bools, integers, floats or doubles, not {dtype}")
    return View(np.require(array, dtype, "C"))


def _from_buffer(array: Any) -> View:
    try:
        return View(array)
    except (BufferError, TypeError, ValueError):
        return copy_for_host(array)


def _from_masked(array: Any) -> View:
    return _from_buffer(to_whole_numpy(array))


def _export(array: Any, *any_layout: bool) -> View:
    """The producer puts its pending work ahead of the stream that runs wait for."""
    on_cuda = array.__dlpack_device__()[0] in _DLPACK_ON_CUDA
    stream = _LEGACY_DEFAULT_STREAM if on_cuda else None
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        capsule = array.__dlpack__(stream=stream)
    return View(capsule, *any_layout)


def _copy_in_place(array: Any) -> Any:
    """A copy in C order on the array's own device, with any short float as a float."""
    short = "float" in str(array.dtype) and array.dtype.itemsize < 4
    if library_of(array) == "torch" or hasattr(array, "contiguous"):
        return (array.float() if short else array).detach().contiguous()
    return (array.astype("float32") if short else array).reshape(-1).copy().reshape(array.shape)


def _from_dlpack(array: Any) -> View:
    try:
        return _export(array)
    except BufferError:
        if "complex" in str(array.dtype):
            raise UsageError(f"an array must hold real numbers, not {array.dtype}") from None
        return _export(_copy_in_place(array))


def _from_torch(tensor: Any) -> View:
    if tensor.requires_grad:
        tensor = tensor.detach()
    return _from_dlpack(tensor.resolve_neg())


def _choose(kind: type) -> Callable[[Any], View]:
    if hasattr(kind, "compressed") and hasattr(kind, "mask"):
        return _from_masked
    bases = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if "numpy" in bases or not hasattr(kind, "__dlpack__"):
        return _from_buffer
    return _from_torch if "torch" in bases else _from_dlpack


_ways: dict[type, Callable[[Any], View]] = {}


def view_of(array: Any) -> View:
    """Its first dimension may have a stride, on the host. The others are in C order."""
    kind = type(array)
    way = _ways.get(kind)
    if way is None:
        way = _ways[kind] = _choose(kind)
    return way(array)


def view_as_it_lies(array: Any) -> tuple[View, int]:
    """With any strides, which only a Workspace takes; and the stream that may be writing it."""
    library = library_of(array)
    try:
        if library == "torch":  # whose __dlpack__ takes longer than a launch
            torch = sys.modules["torch"]
            plain = (array.detach() if array.requires_grad else array).resolve_neg()
            view = View(torch.to_dlpack(plain), True)
            stream = torch.cuda.current_stream(array.device).cuda_stream if view.on_gpu else 0
            return view, stream or _LEGACY_DEFAULT_STREAM
        is_buffer = library == "numpy" or not hasattr(array, "__dlpack__")
        return View(array, True) if is_buffer else _export(array, True), _LEGACY_DEFAULT_STREAM
    except (BufferError, TypeError, ValueError):
        return view_of(array), _LEGACY_DEFAULT_STREAM


def borrow(array: Any) -> View:
    """A view that is never of a copy, for an array that is to be written."""
    try:
        is_buffer = library_of(array) == "numpy" or not hasattr(array, "__dlpack__")
        return View(array) if is_buffer else _export(array)
    except (BufferError, TypeError, ValueError) as cause:
        raise UsageError(f"rows cannot be written into this array: {cause}") from None
