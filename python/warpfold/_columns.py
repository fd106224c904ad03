"""Gives a job its events: files, or the columns of whatever holds them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from . import _core
from ._complex import is_complex, pairs_of, parts_of
from ._host import (
    LIBRARIES,
    concatenate,
    is_masked,
    is_sequence,
    library_of,
    speaks_arrow,
    stands_for_missing,
    to_numpy,
)
from ._views import arrow_capsules, copy_for_host, view_of
from .errors import DataError, UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Declaration(SimpleNamespace):
    """An input, a parameter, a table, or a field of a rows output."""

    name: str
    dtype: str
    is_list: bool
    shape: tuple[int, ...]  # the fixed dimensions
    columns: tuple[str, ...]  # an input's names in a file
    members: dict[str, Declaration]  # of a table of structs

    @property
    def _is_complex(self) -> bool:
        return self.dtype[0] == "c"

    @property
    def _extents(self) -> tuple[int, ...]:
        """As the library counts them."""
        return (*self.shape, 2) if self._is_complex else self.shape


class Jagged:
    """A list for each event: number i is values[offsets[i]:offsets[i + 1]]."""

    def __init__(self, values: NDArray[Any], offsets: NDArray[Any]) -> None:
        self.values = values
        self.offsets = offsets

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> NDArray[Any]:
        index = range(len(self))[index]
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def __repr__(self) -> str:
        return f"<Jagged: {len(self)} lists of {self.values.dtype}>"


def paths_of(data: Any) -> list[str] | None:
    """The files that `data` names, or None if it is something else."""
    items = data if isinstance(data, list | tuple) else [data]
    if isinstance(data, Mapping) and data and paths_of(list(data.values())):
        if any(str(name).endswith(".root") for name in data):
            raise UsageError("a dict of files is {input: path}; a tree is named with tree=…")
        return [f"{name}={os.fsdecode(path)}" for name, path in data.items()]
    if all(isinstance(item, str | os.PathLike) for item in items):
        return [os.fsdecode(item) for item in items] or None
    return None


def names_for(declared: Declaration, renamed: Mapping[str, str]) -> tuple[str, ...]:
    name = declared.name
    return (renamed[name],) if name in renamed else (*declared.columns, name)


def _fields_of(data: Any) -> Any:
    """The names of the columns, or None if it is one column, or only Arrow can tell."""
    if isinstance(data, Mapping):
        return data.keys()
    if library_of(data) == "awkward":
        return data.fields or None
    if library_of(data) == "pandas" and getattr(data, "ndim", 0) == 2:
        return data.columns
    return getattr(getattr(data, "dtype", None), "names", None)


def _is_derived(data: Any, name: str) -> bool:
    """Whether a behaviour computes it from the fields, as those of vector and coffea do `pt`."""
    return any(
        isinstance(vars(base).get(name), property)
        for base in type(data).__mro__
        if base.__module__.partition(".")[0] not in LIBRARIES
    )


def _find(data: Any, name: str) -> Any:
    fields = _fields_of(data)
    if fields is None:
        return None
    if name in fields:
        return data[name]
    library = library_of(data)
    if library == "pandas" and name in data.index.names:
        return data.index.get_level_values(name)
    if library in ("awkward", "numpy") and _is_derived(data, name):
        return getattr(data, name)
    for at, separator in enumerate(name):  # coffea makes Muon.pt of Muon_pt
        if (separator == "." or (separator == "_" and library == "awkward")) and name[
            :at
        ] in fields:
            if (found := _find(data[name[:at]], name[at + 1 :])) is not None:
                return found
    return None


def _find_all(
    inputs: Sequence[Declaration], data: Any, renamed: Mapping[str, str]
) -> Iterator[tuple[Declaration, Any]]:
    for declared in inputs:
        columns = (_find(data, name) for name in names_for(declared, renamed))
        if (column := next((c for c in columns if c is not None), None)) is not None:
            yield declared, column


def length_of(inputs: Sequence[Declaration], data: Any, renamed: Mapping[str, str]) -> int:
    """How many events the columns have. A mapping may hold other things too."""
    if isinstance(data, Mapping):
        data = next((column for _, column in _find_all(inputs, data, renamed)), ())
    return int(data.num_entries) if library_of(data) == "uproot" else len(data)


def _as_pairs(layout: Any, **_: Any) -> Any:
    return type(layout)(parts_of(layout.data)).to_RegularArray() if layout.is_numpy else None


def _from_awkward(array: Any) -> Any:
    """A numpy array or a Jagged that shares its memory; or Arrow, which can say more."""
    import awkward as ak
    import numpy as np

    layout = getattr(array, "layout", None)
    if isinstance(layout, ak.contents.ListOffsetArray) and not layout.content.parameters:
        values, offsets = getattr(layout.content, "data", None), layout.offsets.data
        if type(values) is type(offsets) is np.ndarray and values.dtype.kind in "biufc":
            return Jagged(values, offsets)  # awkward's own functions take a hundred times longer
    layout = ak.to_layout(ak.materialize(array) if hasattr(ak, "materialize") else array)
    if layout.is_indexed and not layout.is_option:
        layout = layout.project()
    items = layout.content if layout.is_list and not layout.is_regular else layout
    innermost = items
    while innermost.is_regular or (innermost.is_indexed and not innermost.is_option):
        innermost = innermost.content
    if not innermost.is_numpy or innermost.parameter("__array__") == "char":
        if "complex" in str(layout.form.type):  # which Arrow lacks
            array = ak.transform(_as_pairs, array)
        return ak.to_arrow(array, extensionarray=False)
    if items is layout:
        return ak.to_cupy(layout) if ak.backend(layout) == "cuda" else ak.to_numpy(layout)
    lists = ak.to_backend(layout, "cpu", highlevel=False).to_ListOffsetArray64(False)
    return Jagged(ak.to_numpy(lists.content), lists.offsets.data)


def _lists_of(column: Any, declared: Declaration) -> tuple[Jagged, NDArray[Any] | None]:
    """Takes rows of equal length, or any sequence of sequences. Says which rows are missing."""
    import numpy as np

    if hasattr(column, "__dlpack__") and not is_sequence(column):
        if library_of(column) != "numpy" and view_of(column).on_gpu:
            raise DataError(f"on a GPU, the list '{declared.name}' must be Jagged(values, offsets)")
        column = to_numpy(column)
        if column.ndim < 2:
            raise DataError(f"input '{declared.name}' is a list, but has one value for each event")
        events, length = column.shape[:2]
        values = column.reshape(events * length, *column.shape[2:])
        return Jagged(values, np.arange(events + 1) * length), None
    try:
        rows, missing = list(column), None
        if absent := set(filter(stands_for_missing, set(map(type, rows)))):
            missing = np.array([type(row) in absent for row in rows])
            rows = [() if type(row) in absent else row for row in rows]
        offsets = np.cumsum([0, *map(len, rows)])
    except TypeError:
        raise DataError(f"input '{declared.name}' needs a list for each event") from None
    filled = [items for items in rows if len(items)]
    empty = np.empty((0, *declared.shape), declared.dtype)
    return Jagged(concatenate(filled) if filled else empty, offsets), missing


def _view_lists(column: Jagged) -> tuple[_core.View, _core.View]:
    import numpy as np

    values = view_of(column.values)
    if values.on_gpu:
        return values, view_of(column.offsets)
    offsets = np.asarray(column.offsets).astype("i8", casting="same_kind", copy=False)
    return copy_for_host(column.values) if values.is_strided else values, copy_for_host(offsets)


def _with_nulls(column: Any, missing_lists: NDArray[Any] | None = None) -> Any:
    """As Arrow, so that the library treats what is missing as it does any null."""
    import numpy as np

    try:
        import pyarrow as pa
    except ImportError:
        raise DataError("masked values and None need pyarrow: install it, or fill them") from None
    if isinstance(column, Jagged):
        offsets = pa.array(np.asarray(column.offsets), pa.int64())
        mask = None if missing_lists is None else pa.array(missing_lists)
        return pa.LargeListArray.from_arrays(offsets, _with_nulls(column.values), mask=mask)
    values = np.ma.filled(column, 0).astype(column.dtype.newbyteorder("="), copy=False)
    array = pa.array(values.ravel(), mask=np.ma.getmaskarray(column).ravel())
    for extent in reversed(column.shape[1:]):
        array = pa.FixedSizeListArray.from_arrays(array, extent)
    return array


def _holds_text_or_lists(column: Any, declared: Declaration) -> bool:
    """Whether Python's own rows are strings, or have more lists in them than a Jagged can hold."""
    if not is_sequence(column) and getattr(getattr(column, "dtype", None), "kind", "") not in (
        "O",
        "U",
    ):
        return False
    row = next((row for row in column if isinstance(row, str | list | tuple) and row), None)
    if row is None or isinstance(row, str):
        return row is not None
    return not declared.shape and isinstance(row[0], str | list | tuple)


def _convert(declared: Declaration, column: Any) -> Any:
    """To something that speaks Arrow, a Jagged, or something that view_of takes."""
    library = library_of(column)
    if library == "uproot":
        return _convert(declared, column.array())
    if isinstance(column, Mapping):  # its keys would pass for the events
        raise DataError(f"input '{declared.name}' needs an array, not a {type(column).__name__}")
    if library == "awkward":
        column = _from_awkward(column)
    elif library == "pandas" and library_of(getattr(column, "dtype", None)) == "numpy":
        column = column.to_numpy()  # or its NaNs would become nulls on the way to Arrow
    if speaks_arrow(column):
        return column
    missing = None
    if declared.is_list and _holds_text_or_lists(column, declared):
        try:
            import pyarrow as pa

            return pa.array(column)
        except (ImportError, TypeError, ValueError) as error:
            raise DataError(
                f"input '{declared.name}' holds text or nested lists: {error}"
            ) from None
    if declared.is_list and not isinstance(column, Jagged):
        column, missing = _lists_of(column, declared)
    values = column.values if isinstance(column, Jagged) else column
    if is_sequence(values) or is_masked(values):
        values = to_numpy(values)
    if declared._is_complex:
        is_plain = getattr(values, "ndim", 0) == 1 + len(declared.shape)
        values = pairs_of(values) if is_plain else parts_of(values)
    elif is_complex(values):
        raise DataError(f"input '{declared.name}' is given complex numbers; declare it complex")
    column = Jagged(values, column.offsets) if isinstance(column, Jagged) else values
    return _with_nulls(column, missing) if is_masked(values) or missing is not None else column


def _check_shape(declared: Declaration, view: _core.View) -> _core.View:
    if not view.shape or view.shape[1:] != declared._extents:
        needed = ", ".join(["items" if declared.is_list else "events", *map(str, declared.shape)])
        found = view.shape[:-1] if declared._is_complex and view.shape[-1:] == (2,) else view.shape
        kind = " of complex numbers" * declared._is_complex
        raise DataError(f"input '{declared.name}' needs the shape ({needed}){kind}, not {found}")
    return view


def _give_column(job: _core.Job, declared: Declaration, column: Any) -> Iterator[_core.View]:
    column = _convert(declared, column)
    if speaks_arrow(column):
        job.set_arrow(declared.name, *arrow_capsules(column))
    elif declared.is_list:
        values, offsets = _view_lists(column)
        _check_shape(declared, values)
        job.set_column(declared.name, values, offsets)
        yield from (values, offsets)
    elif isinstance(column, Jagged):
        raise DataError(f"input '{declared.name}' is given lists; declare it {declared.name}[]")
    else:
        view = _check_shape(declared, view_of(column))
        job.set_column(declared.name, view)
        yield view


def give_data(
    job: _core.Job, inputs: Sequence[Declaration], data: Any, renamed: Mapping[str, str]
) -> list[_core.View]:
    """Returns the views, which must be kept for as long as the job uses them."""
    if not renamed and (plain := job.set_plain_columns(data)):
        return plain
    if paths := paths_of(data):
        for path in paths:
            job.set("file", path)
        return []
    if not inputs:
        raise UsageError("the kernel has no inputs; give it a number of events, n=…")
    fields = _fields_of(data)
    if fields is None and speaks_arrow(data) and library_of(data) not in ("awkward", "pandas"):
        job.set_arrow(None, *arrow_capsules(data))
        return []
    if fields is None:
        if len(inputs) > 1:
            raise UsageError("the kernel has several inputs, so it needs files or named columns")
        return list(_give_column(job, inputs[0], data))

    views: list[_core.View] = []
    found = False
    for declared, column in _find_all(inputs, data, renamed):
        found = True
        views += _give_column(job, declared, column)
    if not found:
        have = ", ".join(map(str, list(fields)[:20])) or "none"
        raise DataError(f"no column '{inputs[0].name}' is given; the columns are {have}")
    return views
