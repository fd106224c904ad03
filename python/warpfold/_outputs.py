"""The values of a result's outputs, as Python objects."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core
from ._columns import Jagged
from ._complex import parts_of
from ._reports import printable
from ._views import DTYPES
from .errors import UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

_NO_EVENT = 2**64 - 1
_MOST_DENSE_CELLS = 1 << 28


def item_columns(core: _core.Result, index: int) -> list[tuple[str | None, NDArray[Any]]]:
    """The names and values of an output's keys; or of a top's values, events and payloads."""
    import numpy as np

    columns: list[tuple[str | None, NDArray[Any]]] = []
    while column := core.item_column(index, len(columns)):
        columns.append((column[0], np.frombuffer(column[2], DTYPES[column[1]])))
    return columns


class Mean(float):
    """A mean, which is NaN if it is undefined, as are the others."""

    count: int
    variance: float  # of the sample
    error: float  # of the mean


class Integral(float):
    """An integral's estimate."""

    error: float  # its standard deviation

    @property
    def value(self) -> float:
        return float(self)


class Extreme(float):
    """A minimum or a maximum. If there were no fills, it is NaN and has no event."""

    event: int | None


class Traits(NamedTuple):
    circular: bool
    discrete: bool
    underflow: bool
    overflow: bool


class Axis(Sequence[Any]):
    """A UHI axis. Each bin is its two edges, its integer, its category, or its key."""

    def __init__(
        self, kind: str, label: str | None, parts: bytes | list[str] | list[int], name: str | None
    ) -> None:
        import numpy as np

        self.kind = kind
        self.name = name or ""
        self.label = label or ""
        self.categories = parts if isinstance(parts, list) else None
        self.edges: NDArray[np.float64] = (
            np.frombuffer(parts) if isinstance(parts, bytes) else np.arange(len(parts) + 1.0)
        )
        flow = self.categories is None
        self.traits = Traits(False, kind in ("integer", "category", "key"), flow, flow)

    @property
    def centers(self) -> NDArray[Any]:
        return self.edges[:-1] / 2 + self.edges[1:] / 2

    @property
    def widths(self) -> NDArray[Any]:
        return self.edges[1:] - self.edges[:-1]

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, index: Any) -> Any:
        index = range(len(self))[index]
        if isinstance(index, range):
            return [self[i] for i in index]
        if self.categories is not None:
            return self.categories[index]
        low, high = self.edges[index : index + 2].tolist()
        return int(low) if self.kind == "integer" else (low, high)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Axis) and list(self) == list(other)

    def __repr__(self) -> str:
        if self.kind == "key":
            return f"<key axis: {len(self)} keys>"
        if self.categories is not None:
            return f"category({', '.join(map(repr, self.categories))})"
        return f"<{self.kind} axis: {len(self)} bins from {self.edges[0]} to {self.edges[-1]}>"


class Histogram:
    """Any output with axes: a UHI PlottableHistogram, which hist, mplhep and uproot take."""

    def __init__(self, core: _core.Result, index: int) -> None:
        self._core, self._index = core, index
        self.name, self._kind, self.weighted, self._integer, rank = core.output(index)
        self._rank = rank
        self._is_sparse = False
        self.kind = "MEAN" if self._kind == "mean" else "COUNT"

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        axes = [self._core.axis(self._index, axis) for axis in range(self._rank)]
        keys = (distinct.tolist() for distinct, _ in self._distinct_keys)
        return tuple(
            Axis(kind, label, next(keys) if kind == "key" else parts, name)
            for kind, label, parts, name in axes
        )

    @cached_property
    def keys(self) -> tuple[NDArray[Any], ...]:
        """An array for each key axis. Together they list the combinations that occurred, sorted."""
        return tuple(column for _, column in item_columns(self._core, self._index))

    @cached_property
    def _distinct_keys(self) -> list[tuple[NDArray[Any], NDArray[Any]]]:
        import numpy as np

        if len(self.keys) == 1:
            return [(self.keys[0], np.arange(len(self.keys[0])))]
        return [np.unique(column, return_inverse=True) for column in self.keys]

    @property
    def sparse(self) -> Histogram:
        """The same, but its arrays have one first dimension, along `keys`, for all the key axes."""
        twin = Histogram(self._core, self._index)
        twin._is_sparse = True
        return twin

    def _with_key_axes(self, cells: NDArray[Any], places: list[int], missing: Any) -> NDArray[Any]:
        import numpy as np

        if len(places) > 1:
            counts = [len(distinct) for distinct, _ in self._distinct_keys]
            if math.prod([*counts, *cells.shape[1:]]) > _MOST_DENSE_CELLS:
                shape = " x ".join(map(str, counts))
                raise UsageError(f"{shape} keys are too many for one array; use .keys and .sparse")
            dense = np.full((*counts, *cells.shape[1:]), missing, cells.dtype)
            dense[tuple(slots for _, slots in self._distinct_keys)] = cells
            cells = dense
        return np.moveaxis(cells, range(len(places)), places)

    def _cells(self, quantity: str, flow: bool) -> NDArray[Any]:
        import numpy as np

        dtype = "uint64" if quantity in ("count", "event") else "float64"
        cells = np.frombuffer(self._core.cells(self._index, quantity), dtype)
        is_undefined = quantity in ("value", "error") and self._kind in ("mean", "min", "max")
        missing = _NO_EVENT if quantity == "event" else math.nan if is_undefined else 0
        return self._shaped(cells, flow, missing)

    def _shaped(self, cells: NDArray[Any], flow: bool, missing: Any = 0) -> NDArray[Any]:
        found = [self._core.axis_size(self._index, axis) for axis in range(self._rank)]
        places = [axis for axis, size in enumerate(found) if size[2] == "key"]
        sizes = [size[:2] for size in found if size[2] != "key"]
        sizes[:0] = [found[axis][:2] for axis in places[:1]]
        cells = cells.reshape([bins + 2 * has_flow for bins, has_flow in sizes])
        inner = [slice(1, -1) if has_flow else slice(None) for _, has_flow in sizes]
        cells = cells if flow else cells[tuple(inner)]
        return (
            self._with_key_axes(cells, places, missing) if places and not self._is_sparse else cells
        )

    def values(self, flow: bool = False) -> NDArray[Any]:
        """Each bin's value as a double. `flow` adds underflow and overflow."""
        return self._cells("value", flow)

    def variances(self, flow: bool = False) -> NDArray[Any] | None:
        """The variance of each value, or None for sums, minima and maxima."""
        if self._kind == "mean":
            errors = self._cells("error", flow)
            errors *= errors
            return errors
        return None if self._kind in ("sum", "min", "max") else self._cells("variance", flow)

    def counts(self, flow: bool = False) -> NDArray[Any] | None:
        """The fills, or with weights their effective number; None for sums, minima and maxima."""
        import numpy as np

        if self._kind in ("sum", "min", "max"):
            return None
        if not self.weighted and self._kind != "integral":
            return self._cells("count", flow).view("int64")
        weights, squares = self._cells("weight", flow), self._cells("squared_weight", flow)
        effective = np.zeros_like(weights)
        np.divide(weights * weights, squares, out=effective, where=squares != 0)
        return effective

    def exact(self, flow: bool = False) -> NDArray[Any]:
        """Each bin of a sum of integers, as a Python int."""
        import numpy as np

        cells = [
            self._core.exact(self._index, cell) for cell in range(self.sparse.values(True).size)
        ]
        return self._shaped(np.array(cells, object), flow)

    def events(self, flow: bool = False) -> NDArray[Any]:
        """The event that gave each minimum or maximum, or -1."""
        return self._cells("event", flow).view("int64")

    def to_numpy(self) -> tuple[NDArray[Any], ...]:
        """The values, and then each axis's edges."""
        return self.values(), *(axis.edges for axis in self.axes)

    def _to_uhi_(self) -> dict[str, Any]:
        import json

        import numpy as np

        found: dict[str, Any] = json.loads(self._core.render(".json"))["outputs"][self.name][
            "value"
        ]
        storage = found["storage"]
        for key in storage.keys() - {"type"}:
            storage[key] = np.array(
                storage[key], "int64" if storage["type"] == "int" or key == "index" else "float64"
            )
        if "index" in storage:  # which boost-histogram does not read
            index, shape = tuple(storage.pop("index")), self.values(True).shape
            for key in storage.keys() - {"type"}:
                listed, storage[key] = storage[key], np.zeros(shape, storage[key].dtype)
                storage[key][index] = listed
        for axis in found["axes"]:
            if "edges" in axis:
                axis["edges"] = np.array(axis["edges"], "float64")
            keys = axis["categories"] if axis["type"] == "category_int" else []
            if keys and not -(2**31) <= keys[0] <= keys[-1] < 2**31:  # beyond boost-histogram's int
                axis.update(type="category_str", categories=list(map(str, keys)))
        return found

    def _to_boost_histogram_(self) -> Any:
        import boost_histogram

        return boost_histogram.Histogram(self._to_uhi_())

    def to_hist(self) -> Any:
        import hist

        return hist.Hist(self._to_uhi_())

    def __reduce__(self) -> tuple[Any, ...]:
        return Histogram._parse, (self._core.render(".json"), self._index)

    @classmethod
    def _parse(cls, json: bytes, index: int) -> Histogram:
        return cls(_core.parse_result(json), index)

    def _repr_svg_(self) -> str:
        return self._core.draw(self._index)

    def __repr__(self) -> str:
        return f"<{self._kind} {printable(self.name)}: {', '.join(map(repr, self.axes))}>"


class Top:
    """The largest `values`, the best first, and their `events`. A payload's name gives its own."""

    def __init__(self, core: _core.Result, index: int) -> None:
        values, events, *payloads = item_columns(core, index)
        self.payloads = {name or "": column for name, column in payloads}
        self.values: NDArray[Any] = values[1]
        self.events: NDArray[Any] = events[1].view("int64")

    def __getitem__(self, payload: str) -> Any:
        return self.payloads[payload]

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        return f"<top {len(self)}: {printable(', '.join(['values', 'events', *self.payloads]))}>"


class Rows(Mapping[str, Any]):
    """Maps each field to a numpy array, or to a Jagged if it is a list. It also speaks Arrow."""

    def __init__(self, count: int, columns: Mapping[str, Any]) -> None:
        self.count = count
        self._columns = columns

    @classmethod
    def _join(cls, parts: Sequence[Rows]) -> Rows:
        import numpy as np

        def join(pieces: list[Any]) -> Any:
            first = pieces[0].values if isinstance(pieces[0], Jagged) else pieces[0]
            if hasattr(first, "__cuda_array_interface__"):
                raise UsageError("results with rows on a GPU cannot be added")
            if not isinstance(pieces[0], Jagged):
                return np.concatenate(pieces)
            lengths = np.concatenate([np.diff(piece.offsets) for piece in pieces])
            return Jagged(np.concatenate([piece.values for piece in pieces]), _offsets(lengths))

        if len(parts) == 1:
            return parts[0]
        columns = {name: join([part[name] for part in parts]) for name in parts[0]}
        return cls(sum(part.count for part in parts), columns)

    def _kept(self) -> Mapping[str, Any]:
        if not self._columns:
            raise UsageError(f"these {self.count} rows were counted, but not kept in memory")
        return self._columns

    def __getitem__(self, field: str) -> Any:
        return self._kept()[field]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def to_arrow(self) -> Any:
        """A pyarrow Table that shares the arrays' memory."""
        import pyarrow as pa

        def convert(column: Any) -> Any:
            if isinstance(column, Jagged):
                return pa.LargeListArray.from_arrays(column.offsets, convert(column.values))
            column = parts_of(column)
            array = pa.array(column.reshape(-1))
            for extent in reversed(column.shape[1:]):
                array = pa.FixedSizeListArray.from_arrays(array, extent)
            return array

        return pa.table({name: convert(column) for name, column in self._kept().items()})

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return f"<{self.count} rows: {printable(', '.join(self)) or 'not kept'}>"


def _offsets(lengths: NDArray[Any]) -> NDArray[Any]:
    import numpy as np

    offsets = np.zeros(len(lengths) + 1, "int64")
    np.cumsum(lengths, dtype="int64", out=offsets[1:])
    return offsets


def read_output(
    core: _core.Result, index: int
) -> Histogram | Mean | Integral | Extreme | Top | Rows:
    """Reads any output but a count or a sum without axes."""
    _, kind, _, _, rank = core.output(index)
    if kind == "top":
        return Top(core, index)
    if rank or kind == "histogram":
        return Histogram(core, index)

    def real(quantity: str) -> float:
        return memoryview(core.cells(index, quantity)).cast("d")[0]

    def whole(quantity: str) -> int:
        return memoryview(core.cells(index, quantity)).cast("Q")[0]

    if kind == "rows":
        return Rows(whole("count"), {})
    if kind == "mean":
        mean = Mean(real("value"))
        mean.count, mean.variance, mean.error = whole("count"), real("variance"), real("error")
        return mean
    if kind == "integral":
        integral = Integral(real("value"))
        integral.error = real("error")
        return integral
    extreme = Extreme(real("value"))
    extreme.event = None if whole("event") == _NO_EVENT else whole("event")
    return extreme
