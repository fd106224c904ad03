"""Says where a job keeps its rows, and takes their columns after a run."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _core
from ._columns import Declaration, Jagged
from ._complex import COMPLEX_OF, is_complex, parts_of
from ._options import Options
from ._outputs import Rows
from ._views import borrow
from .errors import UsageError

if TYPE_CHECKING:
    from ._kernel import Kernel

_DLPACK_CUDA = 2

# For each output that stays in memory, the caller's arrays by field.
Kept = dict[str, Mapping[str, Any]]


class DeviceArray:
    """A column in a GPU's memory. Give it to another kernel, or to any library's from_dlpack."""

    __slots__ = ("_address", "_column", "device", "dtype", "shape")

    def __init__(self, column: _core.Column, dtype: str, extents: tuple[int, ...]) -> None:
        self._column = column
        self.device, self._address, length = column.layout()
        self.dtype = dtype
        self.shape: tuple[int, ...] = (length, *extents)

    def __len__(self) -> int:
        return self.shape[0]

    def reshape(self, shape: tuple[int, ...]) -> DeviceArray:
        """The same memory. (-1,) makes it flat."""
        shape = (math.prod(self.shape),) if tuple(shape) == (-1,) else tuple(shape)
        other = DeviceArray(self._column.reshape(shape + (2,) * is_complex(self)), self.dtype, ())
        other.shape = shape
        return other

    def _parts(self) -> DeviceArray:
        real = next(real for real, dtype in COMPLEX_OF.items() if dtype == self.dtype)
        return DeviceArray(self._column, real, (*self.shape[1:], 2))

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, self.device

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """The run has ended, so no stream need wait."""
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(f"these rows are on cuda:{self.device}, and can only be shared there")
        return self._column.export(bool(max_version and max_version[0] >= 1), is_complex(self))

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        import numpy as np

        kind, data = np.dtype(self.dtype).str, (self._address if all(self.shape) else 0, False)
        return {"shape": self.shape, "typestr": kind, "data": data, "version": 3}

    def __array__(self, *_: object, **__: object) -> Any:
        raise TypeError("these rows are on a GPU; use from_dlpack of torch, CuPy or JAX")

    def __reduce__(self) -> str:
        raise TypeError("rows on a GPU cannot be pickled; run without rows_on='device'")

    def __repr__(self) -> str:
        return f"<DeviceArray {self.dtype}{list(self.shape)} on cuda:{self.device}>"


def stay_with_caller(options: Options) -> bool:
    """Whether one run in this process must make all the rows."""
    return bool(options.get("out")) or options.get("rows_on") not in (None, "host")


def _lend(job: _core.Job, name: str, field: Declaration, view: _core.View) -> None:
    if view.shape[1:] != field._extents:
        needed = ", ".join(["rows", *map(str, field.shape)])
        found = view.shape[: len(view.shape) - field._is_complex]
        raise UsageError(f"field '{field.name}' needs the shape ({needed}), not {found}")
    job.set_rows_array(name, field.name, view)


def keep(job: _core.Job, kernel: Kernel, options: Options, views: list[_core.View]) -> Kept:
    """Keeps the rows that go to no file. `views` gets what the job borrows."""
    files, out = options.get("rows") or {}, options.get("out") or {}
    rows_on = options.get("rows_on")
    if rows_on not in (None, "host", "device"):
        raise UsageError(f"rows_on is 'host' or 'device', not {rows_on!r}")
    for name, path in files.items():
        job.set_named("rows", name, path)
    if options.get("checkpoint") or options.get("samples"):
        if stay_with_caller(options):
            raise UsageError("with a checkpoint or samples, rows can only go to a file")
        return {}
    kept: Kept = {name: {} for name in kernel._fields if name not in files}
    if not isinstance(out, Mapping) or not all(isinstance(a, Mapping) for a in out.values()):
        raise UsageError("out is {output: {field: array}}")
    for name in out.keys() - kept.keys():
        raise UsageError(f"out names '{name}', which is no output of rows that stay in memory")
    for name in kept:
        arrays = kept[name] = dict(out.get(name, ()))
        lent = {field: borrow(parts_of(array, False)) for field, array in arrays.items()}
        places = {view.on_gpu for view in lent.values()}
        if rows_on:
            places.add(rows_on == "device")
        if len(places) > 1:
            raise UsageError(f"the rows of '{name}' cannot be both on the host and on a GPU")
        job.keep_rows(name, True in places)
        for field, view in lent.items():
            if field not in kernel._fields[name]:
                known = ", ".join(kernel._fields[name])
                raise UsageError(f"'{name}' has no field '{field}'; its fields are {known}")
            declared = kernel._fields[name][field]
            if is_complex(arrays[field]) != declared._is_complex:
                raise UsageError(f"field '{field}' needs an array of {declared.dtype}")
            _lend(job, name, declared, view)
        views += lent.values()
    return kept


def _array(column: Any, dtype: str, extents: tuple[int, ...]) -> Any:
    if column.layout()[0] >= 0:
        return DeviceArray(column, dtype, extents)
    import numpy as np

    return np.frombuffer(column, dtype).reshape(-1, *extents)


def _first(array: Any, count: int) -> Any:
    return array if len(array) == count else array[:count]


def take(job: _core.Job, kernel: Kernel, name: str, given: Mapping[str, Any]) -> Rows:
    output, count = kernel.outputs.index(name), 0
    columns: dict[str, Any] = {}
    for index, field in enumerate(kernel._fields[name].values()):
        count, values, offsets = job.take_rows(output, index)
        if field.name in given:
            columns[field.name] = _first(given[field.name], count)
            continue
        array = _array(values, field.dtype, field.shape)
        columns[field.name] = Jagged(array, _array(offsets, "int64", ())) if offsets else array
    return Rows(count, columns)
