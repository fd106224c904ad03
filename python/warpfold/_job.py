"""A kernel that is bound to its data, for many runs."""

from __future__ import annotations

import math
import os
import sys
import weakref
from _thread import allocate_lock
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self

from . import _core, _derivatives, _options, _pool, _rows, _sets, _streams
from ._columns import give_data
from ._derivatives import Grad, Request
from ._options import Options, Path, Progress
from ._result import Result, Results
from ._structs import flattened, members_of
from ._table import Table, tokens_of
from ._views import copy_for_host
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
    if options.get("grad") or options.get("hessian"):
        job.set_derivatives(*_derivatives.request_of(options.get("grad"), options.get("hessian")))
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
        self._tables = dict(options.get("tables") or {})
        self._options: Options = {**options, "tables": self._tables}
        self._params = self._options["params"] = flattened(
            kernel.params, options.get("params") or {}
        )
        self._closed = False
        self._changes = 0  # of anything that results depend on
        self._open()
        _open_jobs.add(self)

    def _open(self) -> _core.Job:
        if self._closed:
            raise UsageError("the job is closed")
        kernel, options = self.kernel, self._options
        placement = _options.placement_of(options)
        self._key = (kernel._core, placement, "bound")
        key = (*self._key, *tokens_of(self._tables))
        used = _pool.idle.pop(key, None)  # which has compiled the best code already
        job = used or _options.new_job(kernel._core, placement, True)
        self._views: list[_core.View] = []
        self._kept = set_up(job, kernel, None, options, self._views, not used)
        self._columns = [] if self._data is None else self._give(job, self._data)
        if used and _is_quick(self._data, self._columns):
            job.hold_input()
        else:
            _pool.interruptibly(job, job.hold_input)
        self._usual = _derivatives.request_of(options.get("grad"), options.get("hessian"))
        self._request = self._usual
        self._ready: set[Request] = set()  # which have been compiled
        self._job, self._prepared = job, bool(used)
        return job

    def run(
        self,
        params: Mapping[str, Any] | None = None,
        *,
        grad: Grad = None,
        hessian: bool | None = None,
        seed: int | None = None,
        tables: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
    ) -> Result:
        """Runs again. Params, tables and the seed keep their values until they are set again.

        `grad` and `hessian` are for this run alone, in place of those that `bind` was given.
        """
        with self._lock:
            job = self._job or self._open()
            if params:
                self._set_params(job, params)
            if seed is not None or tables:
                self._set_rest(job, seed, tables)
            if grad is not None or hessian is not None or self._request is not self._usual:
                self._ask(job, grad, hessian)
            if not self._prepared:  # only now does every parameter have a value
                self._interruptibly(job, job.prepare)
                self._prepared = True
            if self._kept:
                return run_job(job, self.kernel, self._kept, progress)
            return Result(job.run(progress))

    def run_many(
        self,
        params: Mapping[str, Any],
        *,
        grad: Grad = None,
        hessian: bool | None = None,
        seed: int | None = None,
        tables: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
    ) -> Results:
        """Runs for many sets of params in one pass. Each result has the bits of a run alone.

        A param's array has one more dimension in front, for the sets. One that has only its
        declared shape is the same in all. The job's own params stay as they are.
        """
        arrays, count = _sets.arrays_of(self.kernel.params, params)
        with self._lock:
            job = self._job or self._open()
            self._set_rest(job, seed, tables)
            self._ask(job, grad, hessian)
            if count and not self._prepared:  # the compiler reports no progress
                first = tuple((name, copy_for_host(array[0])) for name, array in arrays.items())
                self._interruptibly(job, lambda: job.run_many(first, 1, None))
                self._prepared = True
            views = tuple((name, copy_for_host(array)) for name, array in arrays.items())
            return Results(map(Result, job.run_many(views, count, progress)))

    def rebind(self, data: Any, *, friends: Path | Sequence[Path] | None = None) -> None:
        """Takes other events, and keeps the code and all settings. If it fails, nothing changes."""
        data = _streams.whole(data)
        with self._lock:
            job, source = self._job or self._open(), _core.Job(self.kernel._core, False)
            views = self._give(source, data)
            for friend in _options.friends_of({"friends": friends}):
                source.set("friend", friend)
            if _is_quick(data, views):
                job.rebind(source)
            else:
                self._interruptibly(job, lambda: job.rebind(source))
            self._data, self._columns, self._options["friends"] = data, views, friends
            self._changes += 1

    @property
    def events(self) -> int:
        """How many a run has."""
        with self._lock:
            return (self._job or self._open()).count_events()

    def _ask(self, job: _core.Job, grad: Grad, hessian: bool | None) -> None:
        request = self._usual
        if grad is not None or hessian is not None:
            request = _derivatives.request_of(
                self._options.get("grad") if grad is None else grad, hessian
            )
        if request != self._request:
            job.set_derivatives(*request)
            if self._prepared:
                self._ready.add(self._request)
            self._prepared = request in self._ready
        self._request = request

    def _give(self, job: _core.Job, data: Any) -> list[_core.View]:
        inputs = list(self.kernel.inputs.values())
        return give_data(job, inputs, data, self._options.get("columns") or {})

    def _set_params(self, job: _core.Job, params: Mapping[str, Any]) -> None:
        self._changes += 1
        for name, value in params.items():
            if job.set_number(name, value):
                self._params[name] = value
                continue
            for member, part in members_of(self.kernel.params, name, value):
                _options.set_param(job, self.kernel.params, member, part)
                self._params[member] = part

    def _set_rest(self, job: _core.Job, seed: int | None, tables: Mapping[str, Any] | None) -> None:
        self._changes += 1
        if seed is not None:
            job.set_count("seed", _options.count_of("seed", seed))
            self._options["seed"] = seed
        for name, table in (tables or {}).items():
            if not isinstance(table, Table):
                _options.set_table(job, self.kernel.tables.get(name), name, table)
            elif table is not self._tables.get(name):
                _options.set_table(job, self.kernel.tables.get(name), name, table._values)
            self._tables[name] = table

    def _interruptibly(self, job: _core.Job, step: Callable[[], object]) -> None:
        self._job = None  # an interruption may leave it cancelled
        try:
            _pool.interruptibly(job, step)
        except Exception:
            self._job = job
            raise
        self._job = job

    def cancel(self) -> None:
        """From any thread, ends the run in progress, or else the next one, with Cancelled."""
        if job := self._job:
            job.cancel()

    def close(self) -> None:
        """Frees the data now. The code is kept for the kernel's next job, as after Kernel.run."""
        with self._lock:
            job, self._job, self._closed = self._job, None, True
            if job and (self._prepared or self._ready):
                tokens = tokens_of(self._tables)
                job.reset(bool(tokens))
                _pool.put_back((*self._key, *tokens), job)
            self._views, self._columns, self._data = [], [], None

    def __del__(self) -> None:
        if not sys.is_finalizing():
            self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a job cannot be copied or pickled, but its kernel can, to be bound again")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _after_fork() -> None:
    """The child binds the data again if it runs a job."""
    for job in _open_jobs:
        job._job, job._lock = None, allocate_lock()


os.register_at_fork(after_in_child=_after_fork)
