"""A checked kernel, and the ways to run it."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, TextIO, TypeVar, Unpack

from . import _core, _imports, _pool, _streams
from ._columns import Declaration
from ._complex import COMPLEX_OF
from ._function import Function
from ._job import Job, run_job, set_up
from ._options import (
    PLACEMENT,
    Options,
    Path,
    Progress,
    check_names,
    count_of,
    new_job,
    placement_of,
    save_flags,
)
from ._reports import Report, Tuning, printable
from ._result import Result
from ._table import tokens_of
from ._views import DTYPES
from .errors import UsageError

_OPTIONS = dict.fromkeys(Options.__annotations__)
T = TypeVar("T")
OnIteration = Callable[[dict[str, float]], object]
MOST_COMPLETED = 16


def _declare(found: Sequence[Any]) -> dict[str, Declaration]:
    return {
        name: Declaration(
            name=name,
            dtype=COMPLEX_OF[DTYPES[kind]] if is_complex else DTYPES[kind],
            is_list=is_list,
            shape=tuple(shape),
            columns=tuple(columns),
            members=_declare(members),
        )
        for name, kind, is_complex, is_list, shape, columns, members in found
    }


class Kernel:
    """What happens to one event. It never changes, and any number of threads may run it."""

    def __init__(
        self,
        source: str,
        *,
        name: Path = "kernel.wf",
        include: Path | Sequence[Path] = (),
        define: Mapping[str, object] | None = None,
        sources: Path | Iterable[Path] = (),
    ) -> None:
        """Checks the text. Messages call it by `name`, and quoted includes lie beside that."""
        if not isinstance(source, str) or (source.endswith(".wf") and "\n" not in source):
            raise UsageError(f"Kernel takes a kernel's text; use Kernel.from_file({source!r})")
        self._check(os.fspath(name), source, self._flags(include, define, sources))

    @classmethod
    def from_file(
        cls,
        path: Path,
        *,
        include: Path | Sequence[Path] = (),
        define: Mapping[str, object] | None = None,
        sources: Path | Iterable[Path] = (),
    ) -> Kernel:
        kernel = cls.__new__(cls)
        kernel._check(os.fspath(path), None, cls._flags(include, define, sources))
        return kernel

    @staticmethod
    def _flags(
        include: Path | Sequence[Path],
        define: Mapping[str, object] | None,
        sources: Path | Iterable[Path],
    ) -> list[str]:
        def absolute(paths: Path | Iterable[Path]) -> list[str]:
            several = [paths] if isinstance(paths, str | os.PathLike) else paths
            return [os.path.abspath(path) for path in several]

        flags = [f"-I{folder}" for folder in absolute(include)]
        flags += [f"--source={path}" for path in absolute(sources)]
        return flags + [
            f"-D{name}" if value is None else f"-D{name}={value}"
            for name, value in (define or {}).items()
        ]

    def _check(self, name: str, source: str | None, flags: list[str]) -> None:
        self._core = _core.Kernel(os.fsencode(name), source, tuple(map(os.fsencode, flags)))
        if source is None:
            with open(name, encoding="utf-8-sig", errors="replace") as file:
                source = file.read()
        self.name = name
        self.source = source
        # Another process may have another working folder.
        self._recipe = (name, source, [*flags, f"-I{os.path.dirname(os.path.abspath(name))}"])
        inputs, params, tables, outputs = self._core.declarations()
        self.inputs = _declare(inputs)
        self.params = _declare(params)
        self.tables = _declare(tables)
        self.outputs = tuple(name for name, _ in outputs)
        self._fields = {name: _declare(fields) for name, fields in outputs if fields}
        self._completed: dict[tuple[Hashable, ...], Kernel] = {}

    def _with_flags(self, *added: str) -> Kernel:
        name, source, flags = self._recipe
        kernel = Kernel.__new__(Kernel)
        kernel.__setstate__((name, source, [*flags, *added]))
        return kernel

    def _with_files(self, options: Mapping[str, Any]) -> Kernel:
        """This kernel, with the code of the corrections and the models that the options name."""
        files = _imports.files_of(options)
        if not files:
            return self
        added = _imports.flags_of(files)
        key = (*added, *_imports.stamps_of(files))
        kernel = self._completed.pop(key, None) or self._with_flags(*added)
        self._completed[key] = kernel
        for oldest in list(self._completed)[:-MOST_COMPLETED]:
            self._completed.pop(oldest, None)
        return kernel

    def __getstate__(self) -> tuple[str, str, list[str]]:
        return self._recipe

    def __setstate__(self, recipe: tuple[str, str, list[str]]) -> None:
        self._check(*recipe)
        self._recipe = recipe

    def __repr__(self) -> str:
        inputs, outputs = ", ".join(self.inputs), ", ".join(self.outputs)
        return f"<Kernel {printable(self.name)}: ({inputs}) -> {outputs}>"

    def run(
        self,
        data: Any = None,
        *,
        client: Any = None,
        pieces: int | None = None,
        progress: Progress | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Runs over files, columns in memory, an iterator of batches, or `n` generated events.

        `progress(done, total)` is called about twenty times a second. A dask.distributed `client`
        spreads the job over its cluster, in that many `pieces`.
        """
        is_bare = client is None and pieces is None and progress is None
        if is_bare and (result := self._run_plain(data, options)):
            return Result(result)
        check_names(options, _OPTIONS)
        if client is not None:
            from ._dask import run_on_cluster

            return run_on_cluster(self, data, client, pieces, progress, options)
        if pieces is not None:
            raise UsageError("pieces needs a client")
        kernel = self._with_files(options)
        if not _streams.suit(options):
            data = _streams.whole(data)
        elif (batches := _streams.batches_of(data)) is not None:
            return _streams.run(kernel, batches, progress, options)
        return kernel._run(data, progress, options)

    def _run_plain(self, data: Any, options: Options) -> _core.Result | None:
        """Numpy's arrays need only be handed to an idle job, unless more than a place is given."""
        if self._fields or not options.keys() <= PLACEMENT:
            return None
        key = (self._core, tuple(options.items()))  # a usual placement is its own key
        try:
            job = _pool.idle.pop(key, None)
        except TypeError:
            return None
        if not job:
            return None
        try:
            views = job.set_plain_columns(data)
            return job.run(None) if views else None
        finally:
            _pool.idle[key] = job

    def _run(
        self,
        data: Any,
        progress: Progress | None,
        options: Options,
        first: int = 0,
        goal: tuple[str, float, float, int, OnIteration | None] | None = None,
        step: Callable[[_core.Job], Result] | None = None,
    ) -> Result:
        placement = placement_of(options)
        tokens = tokens_of(options.get("tables"))
        key = (self._core, placement, *tokens)
        used = _pool.idle.pop(key, None)
        job = used or new_job(self._core, placement, True)
        has_tables = bool(used)
        views: list[_core.View] = []
        try:
            job.reset(bool(tokens))  # a plain run leaves its columns set
            kept = set_up(job, self, data, options, views, not used)
            has_tables = True
            if goal:
                job.set_integration(*goal)
            if first:
                job.set_count("first", first)
            if options.get("schedule") and not used:  # its compiler may take long
                _pool.interruptibly(job, job.prepare)
            return step(job) if step else run_job(job, self, kept, progress)
        finally:
            job.reset(bool(tokens))
            if has_tables or not tokens:
                _pool.put_back(key, job)

    def integrate(
        self,
        *,
        rtol: float | None = None,
        atol: float | None = None,
        sampler: Literal["vegas", "sobol", "flat"] = "vegas",
        unweight: int | float | None = None,
        keep_rows: bool = False,
        on_iteration: OnIteration | None = None,
        progress: Progress | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Integrates over the kernel's sample until the first integral's error is within `rtol` or
        `atol`, with at most `n` points. With none of the three, `rtol` is 1e-3.

        With `unweight`, the rows are those of so many events of equal weight. Otherwise every point
        gives its rows, which stay in memory only with `keep_rows`. `on_iteration` gets each
        estimate as it comes: its "points", "value", "error", "chi2" and "dof".
        """
        check_names(options, _OPTIONS)
        events = count_of("unweight", unweight or 0)
        if not events and not keep_rows:
            options["rows"] = {**dict.fromkeys(self._fields), **(options.get("rows") or {})}
        goal = (sampler, float(rtol or 0), float(atol or 0), events, on_iteration)
        return self._with_files(options)._run(None, progress, options, goal=goal)

    def bind(self, data: Any = None, **options: Unpack[Options]) -> Job:
        """Reads the data once, leaves them on the device, and compiles the best code."""
        check_names(options, _OPTIONS)
        return Job(self._with_files(options), _streams.whole(data), options)

    def tune(
        self,
        data: Any = None,
        *,
        budget: float = 0,
        exhaustive: bool = False,
        study: bool = True,
        report: Path | None = None,
        **options: Unpack[Options],
    ) -> Tuning:
        """Searches for the fastest schedule, which later runs then use, in any process."""
        flags = exhaustive | (not study) << 1 | save_flags(options.get("force"))
        return Tuning(*self._study(data, options, lambda job: job.tune(budget, flags, report)))

    def explain(
        self,
        data: Any = None,
        *,
        profile: Path | None = None,
        timing: bool = True,
        report: Path | None = None,
        **options: Unpack[Options],
    ) -> Report:
        """Finds what limits the job's speed on a device, or on one that `profile` describes."""
        flags = (not timing) | save_flags(options.get("force"))
        return Report(*self._study(data, options, lambda job: job.explain(profile, flags, report)))

    def function(self, name: str, **options: Unpack[Options]) -> Function:
        """One function of the kernel, to call on arrays. The options are those of `run`."""
        check_names(options, _OPTIONS)
        return Function(self._with_flags(f"--function={name}"), name, options)

    def debug(
        self,
        data: Any = None,
        *,
        event: int | None = None,
        point: Sequence[float] | None = None,
        trap: Literal["nan"] | None = None,
        file: TextIO | None = None,
        **options: Unpack[Options],
    ) -> None:
        """Prints an event's inputs, prints and fills. With no `event`, of the first to fail.

        A `point` gives the samples, as the message of an integration that failed has them.
        """
        if trap not in (None, "nan"):
            raise UsageError(f"trap takes 'nan', not {trap!r}")
        kernel = self
        if point is not None:
            kernel = self._with_flags(f"--point={','.join(repr(float(x)) for x in point)}")
            event = event or 0
        number = 2**64 - 1 if event is None else count_of("event", event)
        texts: list[str] = []
        try:
            kernel._study(data, options, lambda job: job.debug(number, bool(trap), texts))
        finally:
            print(*texts, end="", file=file)

    def _study(self, data: Any, options: Options, step: Callable[[_core.Job], T]) -> T:
        check_names(options, _OPTIONS)
        kernel = self._with_files(options)
        job = new_job(kernel._core, placement_of(options), True)
        views: list[_core.View] = []
        set_up(job, kernel, _streams.whole(data), options, views)
        return _pool.interruptibly(job, lambda: step(job))

    def emit(
        self,
        device: str = "cpu",
        *,
        schedule: str | None = None,
        stage: Literal["source", "ir", "lowered"] = "source",
        corrections: Mapping[str, Path] | None = None,
        models: Mapping[str, Path] | None = None,
    ) -> str:
        """The code for "cpu", "cuda" or "opencl", which need not be present."""
        stages = ("source", "ir", "lowered")
        if stage not in stages:
            raise UsageError(f"the stages are {', '.join(stages)}, not {stage!r}")
        kernel = self._with_files({"corrections": corrections, "models": models})
        return kernel._core.emit(stages.index(stage), device, schedule)
