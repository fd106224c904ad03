"""Joins a stream's small batches into pieces, as a run's price grows with its bins."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ._columns import Declaration, length_of, names_for
from ._host import library_of
from .errors import UsageError

ARROW_PIECE_BYTES = 64 << 20
COPIED_PIECE_BYTES = 4 << 20  # so that the kernel finds it in a cache
MOST_COPIED_BYTES = 1 << 20  # of a batch; a larger one runs where it lies


def _is_record_batch(batch: object) -> bool:
    return library_of(batch) == "pyarrow" and type(batch).__name__ == "RecordBatch"


def joined(batches: Iterable[Any]) -> Any:
    """Arrow's record batches as one table, without a copy."""
    batches = list(batches)
    if len(batches) == 1:
        return batches[0]
    if not batches or not all(map(_is_record_batch, batches)):
        raise UsageError("this needs all events at once, so give it files, or whole columns")
    import pyarrow as pa

    tables = [pa.Table.from_batches([batch]) for batch in batches]
    return pa.concat_tables(tables, promote_options="permissive")


class _Records:
    """Arrow's batches never change, so they are only collected."""

    def __init__(self, first: Any) -> None:
        self.batches, self.size, self.events = [first], first.nbytes, len(first)

    def add(self, batch: Any) -> bool:
        if self.size >= ARROW_PIECE_BYTES or not _is_record_batch(batch):
            return False
        if batch.schema != self.batches[0].schema:
            return False
        self.batches.append(batch)
        self.size += batch.nbytes
        self.events += len(batch)
        return True

    def take(self) -> Any:
        return joined(self.batches)


# The last stream's memory, by its size. Fresh pages would cost the next more than its copies do.
_spare: dict[int, Any] = {}


class _Copies:
    """numpy's arrays are copied, since the stream may fill the same ones again."""

    def __init__(self, first: dict[str, Any], names: list[str]) -> None:
        import numpy as np

        event_bytes = sum(first[name][:1].nbytes for name in names)
        self.room, self.events, self.keys = COPIED_PIECE_BYTES // event_bytes, 0, set(first)
        self.room -= self.room % 16 if self.room > 256 else 0  # which aligns the columns
        self.memory: Any = _spare.pop(COPIED_PIECE_BYTES, None)
        if self.memory is None:
            self.memory = np.empty(COPIED_PIECE_BYTES, np.uint8)
        self.columns, start = [], 0
        for name in names:
            like = first[name]
            column = np.ndarray((self.room, *like.shape[1:]), like.dtype, self.memory, start)
            self.columns.append((name, column, like.dtype, like.shape[1:]))
            start += column.nbytes

    def __del__(self) -> None:
        _spare[len(self.memory)] = self.memory

    def add(self, batch: Any) -> bool:
        if type(batch) is not dict or batch.keys() != self.keys:
            return False
        begin, length = self.events, None
        for name, column, dtype, shape in self.columns:
            more = batch[name]
            if type(more) is not type(column) or more.dtype != dtype or not more.ndim:
                return False
            length = len(more) if length is None else length
            if more.shape != (length, *shape) or begin + length > self.room:
                return False
            column[begin : begin + length] = more
        self.events += length or 0
        return True

    def take(self) -> Any:
        events, self.events = self.events, 0
        return {name: column[:events] for name, column, *_ in self.columns}


def _is_plain(column: Any) -> bool:
    is_array = type(column).__name__ == "ndarray" and library_of(column) == "numpy"
    return is_array and column.dtype.kind in "biufc" and column.ndim > 0 and column.size > 0


def has_plain_columns(batch: Any, inputs: Sequence[Declaration]) -> bool:
    """Whether numpy's arrays serve all inputs."""
    if type(batch) is not dict:
        return len(inputs) == 1 and not inputs[0].is_list and _is_plain(batch)
    return bool(inputs) and all(
        not declared.is_list and _is_plain(batch.get(names_for(declared, {})[0]))
        for declared in inputs
    )


def _start_copies(batch: Any, wanted: set[str]) -> _Copies | None:
    if type(batch) is not dict or not (names := [name for name in batch if name in wanted]):
        return None
    if not all(map(_is_plain, batch.values())):  # anything else may have columns inside
        return None
    if sum(batch[name].nbytes for name in names) > MOST_COPIED_BYTES:
        return None
    copies = _Copies(batch, names)
    return copies if copies.add(batch) else None


def pieces_of(
    batches: Iterator[Any], inputs: Sequence[Declaration], renamed: Mapping[str, str], end: int
) -> Iterator[tuple[Any, int]]:
    """Yields each piece, which lasts until the next, and its length. It stops at event `end`."""
    wanted = {name for declared in inputs for name in names_for(declared, renamed)}
    piece: _Records | _Copies | None = None
    for batch in batches:
        if len(inputs) == 1 and _is_plain(batch):
            batch = {names_for(inputs[0], renamed)[0]: batch}
        if piece and not piece.add(batch):
            length = piece.events
            yield piece.take(), length
            end -= length
            if not isinstance(piece, _Copies) or not piece.add(batch):  # it keeps its memory
                piece = None
        if not piece:
            piece = _Records(batch) if _is_record_batch(batch) else _start_copies(batch, wanted)
        if not piece:
            length = length_of(inputs, batch, renamed)
            yield batch, length
            end -= length
        if (piece.events if piece else 0) >= end:
            break
    if piece:
        length = piece.events
        yield piece.take(), length
