"""A kernel that is bound to its data, for many runs."""

from __future__ import annotations

import math
import os
import sys
import weakref
from _thread import allocate_lock
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from . import _core, _options, _pool, _rows
from ._columns import give_data
from ._options import Options, Progress
from ._result import Result
from ._table import Table, tokens_of
from .errors import UsageError

if TYPE_CHECKING:
    from ._kernel import Kernel


def set_up(
    job: _core.Job,
    kernel: Kernel,
    data: Any,
    options: Options,
    views: list[_core.View],
    is_new: bool = True,
) -> _rows.Kept:
    """The job must be new, or reset. Returns the rows outputs that stay in memory, and `views`
    gets what the job borrows."""
    is_usual = options.keys() <= _options.USUAL
    if not is_usual:
        _options.set_events(job, options)
    if seed := options.get("seed"):
        job.set_count("seed", _options.count_of("seed", seed))
    for name, value in (options.get("params") or {}).items():
        _options.set_param(job, kernel.params, name, value)
    for name, table in (options.get("tables") or {}).items():
        if not isinstance(table, Table):
            _options.set_table(job, kernel.tables.get(name), name, table)
        elif is_new:  # or else it has kept them
            _options.set_table(job, kernel.tables.get(name), name, table._values)
    if data is not None:
        views += give_data(job, list(kernel.inputs.values()), data, options.get("columns") or {})
    return {} if is_usual and not kernel._fields else _rows.keep(job, kernel, options, views)


def run_job(job: _core.Job, kernel: Kernel, kept: _rows.Kept, progress: Progress | None) -> Result:
    core = job.run(progress)
    if not kept:
        return Result(core)
    return Result(core, {name: _rows.take(job, kernel, name, kept[name]) for name in kept})


def _is_quick(data: Any, views: list[_core.View]) -> bool:
    """Whether the data are read before anyone would reach for Ctrl-C."""
    return data is None or (bool(views) and sum(math.prod(view.shape) for view in views) < 1 << 22)


_open_jobs: weakref.WeakSet[Job] = weakref.WeakSet()


class Job:
    """Made by Kernel.bind. Threads take turns at it. It keeps a copy of the host's data."""

    def __init__(self, kernel: Kernel, data: Any, options: Options) -> None:
        self.kernel = kernel
        self._lock = allocate_lock()
        self._job: _core.Job | None = None
        self._data = data
        self._options: Options = {**options, "tables": dict(options.get("tables") or {})}
        self._params = self._options["params"] = dict(options.get("params") or {})
        self._closed = False
        self._open()
        _open_jobs.add(self)

    def _open(self) -> _core.Job:
        if self._closed:
            raise UsageError("the job is closed")
        kernel, options = self.kernel, self._options
        placement, tokens = _options.placement_of(options), tokens_of(options.get("tables"))
        self._key = (kernel._core, placement, "bound", *tokens)
        used = _pool.idle.pop(self._key, None)  # which has compiled the best code already
        job = used or _options.new_job(kernel._core, placement, True)
        self._views: list[_core.View] = []
        self._kept = set_up(job, kernel, self._data, options, self._views, not used)
        if used and _is_quick(self._data, self._views):
            job.hold_input()
        else:
            _pool.interruptibly(job, job.hold_input)
        self._job, self._prepared = job, bool(used)
        return job

    def run(
        self,
        params: Mapping[str, Any] | None = None,
        *,
        seed: int | None = None,
        progress: Progress | None = None,
    ) -> Result:
        """Runs again. The parameters and the seed keep their values until they are set again."""
        with self._lock:
            job = self._job or self._open()
            if params:
                for name, value in params.items():
                    if not job.set_number(name, value):
                        _options.set_param(job, self.kernel.params, name, value)
                    self._params[name] = value
            if seed is not None:
                job.set_count("seed", _options.count_of("seed", seed))
                self._options["seed"] = seed
            if not self._prepared:  # only now does every parameter have a value
                self._job = None  # an interruption may leave it cancelled
                try:
                    _pool.interruptibly(job, job.prepare)
                except Exception:
                    self._job = job
                    raise
                self._job, self._prepared = job, True
            return run_job(job, self.kernel, self._kept, progress)

    def cancel(self) -> None:
        """From any thread, ends the run in progress, or else the next one, with Cancelled."""
        if job := self._job:
            job.cancel()

    def close(self) -> None:
        """Frees the data now. The code is kept for the kernel's next job, as after Kernel.run."""
        with self._lock:
            job, self._job, self._closed = self._job, None, True
            if job and self._prepared:
                job.reset(bool(tokens_of(self._options.get("tables"))))
                _pool.put_back(self._key, job)
            self._views, self._data = [], None

    def __del__(self) -> None:
        if not sys.is_finalizing():
            self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _after_fork() -> None:
    """The child binds the data again if it runs a job."""
    for job in _open_jobs:
        job._job, job._lock = None, allocate_lock()


os.register_at_fork(after_in_child=_after_fork)
