"""Runs over batches as they come, in bounded memory."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from . import _options
from ._columns import length_of, paths_of
from ._host import library_of
from ._options import Options, Progress
from ._result import Result, merge
from ._rows import stay_with_caller
from .errors import UsageError

if TYPE_CHECKING:
    from ._kernel import Kernel

PIECE_BYTES = 64 << 20


def range_to_run(options: Options) -> tuple[int, int]:
    begin, end = _options.range_of(options)
    n = options.get("n")
    return begin, end if n is None else min(end, _options.count_of("n", n))


def batches_of(data: Any) -> Iterator[Any] | None:
    """None unless the data come in batches."""
    if type(data).__name__.endswith("Reader") and library_of(data) == "pyarrow":
        return (batch for batch in data)
    if isinstance(data, Iterator):
        head = list(itertools.islice(data, 1))
        if not paths_of(head):
            return itertools.chain(head, data)
        raise UsageError(
            "give files as a list, such as sorted(folder.glob(…)), so in a known order"
        )
    return None


def suit(options: Options) -> bool:
    """Whether a run can do without knowing all its events at the start."""
    needs_all = options.get("shard") or options.get("trace") or options.get("checkpoint")
    return (
        not needs_all
        and not stay_with_caller(options)
        and not any((options.get("rows") or {}).values())
    )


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


def _pieces(batches: Iterator[Any]) -> Iterator[Any]:
    """Joins small record batches, so that a piece is worth waking every core for."""
    waiting: list[Any] = []
    size = 0
    for batch in batches:
        is_arrow = _is_record_batch(batch)
        if waiting and (size >= PIECE_BYTES or not is_arrow or batch.schema != waiting[0].schema):
            yield joined(waiting)
            waiting, size = [], 0
        if is_arrow:
            waiting.append(batch)
            size += batch.nbytes
        else:
            yield batch
    if waiting:
        yield joined(waiting)


def run(
    kernel: Kernel, batches: Iterator[Any], progress: Progress | None, options: Options
) -> Result:
    """Events keep their numbers in the whole stream, and so their random numbers."""
    begin, end = range_to_run(options)

    def results() -> Iterator[Result]:
        first = 0
        for piece in _pieces(batches):
            last = first + length_of(
                list(kernel.inputs.values()), piece, options.get("columns") or {}
            )
            wanted: Options = {**options, "n": None, "events": (min(begin, last), end)}
            yield kernel._run(piece, None, wanted, first)
            first = last
            if progress:
                progress(min(first, end), 0)
            if first >= end:
                return
        if begin > first:
            raise UsageError(f"cannot start at event {begin}: the job has {first}")

    return merge(results())


def whole(data: Any) -> Any:
    """The data, for what needs all events at once."""
    batches = batches_of(data)
    return data if batches is None else joined(batches)
