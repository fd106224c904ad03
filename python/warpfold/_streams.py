"""Runs over batches as they come, in bounded memory."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _core, _options
from ._columns import paths_of
from ._host import library_of
from ._options import Options, Progress
from ._pieces import has_plain_columns, joined, pieces_of
from ._result import Result, merge
from ._rows import stay_with_caller
from .errors import UsageError

if TYPE_CHECKING:
    from ._kernel import Kernel

# Where a kernel takes longer, a copy costs less than idle cores do, or on one core hardly counts.
SECONDS_PER_BYTE, SECONDS_PER_BYTE_ALONE = 0.25e-9, 2e-9


def range_to_run(options: Options) -> tuple[int, int]:
    begin, end = _options.range_of(options)
    n = options.get("n")
    return begin, end if n is None else min(end, _options.count_of("n", n))


def batches_of(data: Any) -> Iterator[Any] | None:
    """None unless the data come in batches."""
    if type(data) is dict:
        return None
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


def _run_in_place(
    kernel: Kernel, head: Any, batches: Iterator[Any], options: Options
) -> tuple[Result, Iterator[Any]]:
    """Runs batches until copying them into larger pieces would pay. Returns the rest too."""
    left: list[Any] = []

    def step(job: _core.Job) -> Result:
        pace = SECONDS_PER_BYTE_ALONE if options.get("threads") == 1 else SECONDS_PER_BYTE
        core, left[:] = job.run_batches(batches, pace)
        return Result(core)

    return kernel._run(head, None, options, step=step), itertools.chain(left, batches)


def run(
    kernel: Kernel, batches: Iterator[Any], progress: Progress | None, options: Options
) -> Result:
    """Events keep their numbers in the whole stream, and so their random numbers."""
    begin, end = range_to_run(options)

    def results() -> Iterator[Result]:
        first, head = 0, list(itertools.islice(batches, 1))
        rest: Iterator[Any] = itertools.chain(head, batches)
        inputs, renamed = list(kernel.inputs.values()), options.get("columns") or {}
        is_usual = options.keys() <= _options.USUAL and not kernel._fields and not progress
        if is_usual and head and has_plain_columns(head[0], inputs):
            result, rest = _run_in_place(kernel, head.pop(), batches, options)
            first = result.events
            yield result
        for piece, length in pieces_of(rest, inputs, renamed, end - first):
            last = first + length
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
