"""Spreads a job over a dask.distributed cluster, as shards that any worker can run again."""

from __future__ import annotations

import os
import pickle
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from . import _imports, _options, _pieces
from ._columns import paths_of
from ._options import Options, Progress
from ._result import Result, merge
from ._rows import stay_with_caller
from .errors import UsageError, _collected, _warn

if TYPE_CHECKING:
    from ._kernel import Kernel

PIECES_PER_THREAD = 4  # so that slow workers and lost ones delay the end but little


@lru_cache(maxsize=8)
def _kernel_of(pickled: bytes) -> Kernel:
    kernel: Kernel = pickle.loads(pickled)
    return kernel


def _run_piece(kernel: bytes, parcel: bytes, share: Options) -> tuple[Result, list[str]]:
    data, options = pickle.loads(parcel)
    said: list[str] = []
    before = _collected.set(said)
    try:
        return _kernel_of(kernel).run(data, **{**options, **share}), said
    finally:
        _collected.reset(before)


def _absolute(argument: str) -> str:
    """A worker has its own working folder."""
    name, equals, path = argument.partition("=")
    if "://" in argument or argument == "none":
        return argument
    if not os.path.exists(argument):
        if argument.startswith("@"):
            return "@" + os.path.abspath(argument[1:])
        if equals and name.isidentifier():
            return f"{name}={os.path.abspath(path)}"
    return os.path.abspath(argument)


def _parcel(data: Any, options: Options) -> bytes:
    for name in ("shard", "checkpoint", "trace"):
        if options.get(name):
            raise UsageError(f"{name} cannot be used with a client")
    if stay_with_caller(options):
        raise UsageError("with a client, rows come back in new arrays on the host")
    if any((options.get("rows") or {}).values()):
        raise UsageError("with a client, rows come back in the result and cannot go to a file")
    tables = {
        name: _absolute(os.fspath(table)) if isinstance(table, str | os.PathLike) else table
        for name, table in (options.get("tables") or {}).items()
    }
    paths = paths_of(data)
    threads = _options.count_of("threads", options.get("threads") or 1)
    friends = list(map(_absolute, _options.friends_of(options)))
    sent = {
        **options,
        **_imports.files_of(options),
        "friends": friends,
        "tables": tables,
        "threads": threads,
    }
    if samples := options.get("samples"):
        sent["samples"] = _options.portable_samples(samples)
    if isinstance(bad_list := options.get("skip_bad_files"), str | os.PathLike):
        sent["skip_bad_files"] = os.path.abspath(bad_list)
    return pickle.dumps((list(map(_absolute, paths)) if paths else data, sent))


def run_on_cluster(
    kernel: Kernel,
    data: Any,
    client: Any,
    pieces: int | None,
    progress: Progress | None,
    options: Options,
) -> Result:
    if isinstance(data, Iterator):
        data = _pieces.joined(data)
    if pieces is None:
        pieces = PIECES_PER_THREAD * max(1, sum(client.nthreads().values()))
    if _options.count_of("pieces", pieces) == 0:
        raise UsageError("a job needs at least 1 piece")
    # Unlike scattered data, a task's result is made again when its worker is lost.
    parcel = client.submit(bytes, _parcel(data, options), pure=False)
    pickled = pickle.dumps(kernel)
    futures = [
        client.submit(
            _run_piece, pickled, parcel, {"shard": (index, pieces)}, pure=False, priority=-index
        )
        for index in range(int(pieces))
    ]
    messages: dict[str, None] = {}

    def results() -> Iterator[Result]:
        """In order, so that the rows are, and so that a failure is that of the lowest event."""
        for index, future in enumerate(futures):
            result, said = future.result()
            messages.update(dict.fromkeys(said))
            yield result
            if progress:
                progress(index + 1, len(futures))

    try:
        total = merge(results())
    finally:
        client.cancel([*futures, parcel])
    for message in messages:
        _warn(message)
    return total
