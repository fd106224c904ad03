"""The options of a run, and how each reaches a job."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

from . import _core
from ._columns import Declaration
from ._complex import pairs_of
from ._derivatives import Grad
from ._host import speaks_arrow, to_whole_numpy
from ._structs import members_of
from ._views import copy_for_host
from .errors import UsageError

Path = str | os.PathLike[str]
Progress = Callable[[int, int], object]
LAST_EVENT = 2**64 - 1


class Grid(NamedTuple):
    """A grid table's values, with its nodes along each axis, or else its bins' edges.

    A mapping of coordinates names the axes, which are then matched with the kernel's.
    """

    values: Any
    coordinates: Sequence[Any] | Mapping[str, Any]


class ListedSamples(NamedTuple):
    """A list of samples as JSON, and the folder that its relative paths start in."""

    text: str
    folder: str


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return value.tolist() if hasattr(value, "tolist") else value


def portable_samples(samples: Any) -> str | ListedSamples:
    """In a form that means the same in another process."""
    import json

    if isinstance(samples, ListedSamples):
        return samples
    if isinstance(samples, str | os.PathLike):
        return str(os.path.abspath(samples))
    return ListedSamples(json.dumps(_plain(samples), default=repr), os.getcwd())


class Placement(TypedDict, total=False):
    """Where and how a kernel runs. None of these changes a result's bits."""

    device: str | Sequence[str] | None
    threads: int | None
    schedule: str | None
    tune: str | None
    max_steps: int | float | None


class Options(Placement, total=False):
    """What Kernel.run and Kernel.bind take, with the meanings of the command line's options."""

    n: int | float | None
    seed: int | None
    params: Mapping[str, Any] | None
    tables: Mapping[str, Any] | None
    grad: Grad
    hessian: bool
    corrections: Mapping[str, Path] | None
    models: Mapping[str, Path] | None
    tree: str | None
    friends: Path | Sequence[Path] | None
    csv: str | None
    columns: Mapping[str, str] | None
    events: tuple[int | None, int | None] | None
    shard: tuple[int, int] | None
    rows: Mapping[str, Path | None] | None
    rows_on: str | None
    out: Mapping[str, Mapping[str, Any]] | None
    checkpoint: Path | None
    checkpoint_every: float | None
    trace: Path | None
    force: bool
    allow_repeats: bool
    samples: Mapping[str, Any] | Path | ListedSamples | None
    scale: str | None
    copy: str | Sequence[str] | None
    skip_bad_files: bool | Path


PLACEMENT = dict.fromkeys(Placement.__annotations__).keys()
USUAL = {
    *PLACEMENT,
    "seed",
    "params",
    "tables",
    "grad",
    "hessian",
}  # the options of most small runs


def save_flags(force: object) -> int:
    return 1 << 8 if force else 0  # WF_FORCE


def check_names(options: Mapping[str, Any], known: Collection[str]) -> None:
    for name in options:
        if name not in known:
            raise TypeError(f"there is no option '{name}'; the options are {', '.join(known)}")


def count_of(name: str, value: Any) -> int:
    """Takes 1e9 too."""
    try:
        count = (
            int(value) if isinstance(value, float) and value.is_integer() else operator.index(value)
        )
    except TypeError:
        count = -1
    if not 0 <= count <= LAST_EVENT:
        raise UsageError(f"{name} takes a whole number from 0 to 2^64 - 1, not {value!r}")
    return count


def range_of(options: Options) -> tuple[int, int]:
    begin, end = options.get("events") or (None, None)
    return count_of("events", begin or 0), LAST_EVENT if end is None else count_of("events", end)


def placement_of(options: Mapping[str, Any]) -> tuple[tuple[str, Any], ...]:
    """Jobs of one kernel for which this is equal can stand in for each other."""
    given = [
        (name, ",".join(value) if isinstance(value, (list, tuple)) else value)
        for name, value in options.items()
        if name in PLACEMENT and value is not None
    ]
    return tuple(given)


def new_job(kernel: _core.Kernel, placement: tuple[tuple[str, Any], ...], warns: bool) -> _core.Job:
    job = _core.Job(kernel, warns)
    for name, value in placement:
        if name in ("threads", "max_steps"):
            job.set_count(name, count_of(name, value))
        else:
            job.set(name, value)
    return job


def _spell(value: Any, dtype: str) -> str:
    value = to_whole_numpy(value) if speaks_arrow(value) else value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return f"[{','.join(_spell(item, dtype) for item in value)}]"
    is_whole = isinstance(value, float) and value.is_integer() and "float" not in dtype
    return str(int(value) if is_whole or isinstance(value, bool) else value)


def set_param(job: _core.Job, declared: Mapping[str, Declaration], name: str, value: Any) -> None:
    """As text, a number is rounded to the declared type just as on the command line."""
    if job.set_number(name, value):
        return
    for member, part in members_of(declared, name, value):
        param = declared.get(member)
        if not job.set_number(member, part):
            job.set_named("param", member, _spell(part, param.dtype if param else ""))


def _table_values(values: Any, declared: Declaration | None) -> _core.View:
    array = to_whole_numpy(values)
    if declared and declared.shape and array.size and array.ndim > 1:
        if array.shape[-len(declared.shape) :] != declared.shape:
            raise UsageError(
                f"table '{declared.name}' needs a shape that ends in {declared.shape}, "
                f"not {array.shape}"
            )
    if declared and declared._is_complex:
        array = pairs_of(array)
    is_short = declared and declared.dtype in ("float32", "complex64")
    is_literal = is_short and isinstance(values, list | tuple) and array.dtype.kind != "c"
    return copy_for_host(array.astype("float32") if is_literal else array)


def _set_structs(job: _core.Job, declared: Declaration, table: Any) -> bool:
    """Returns False for a plain matrix, which will do for numbers of one type."""
    given = dict(members_of(declared.members, "", table))
    if isinstance(table, list | tuple) and not table:
        given = dict.fromkeys(declared.members, table)
    if "" in given:
        if {(m.dtype, m.shape) for m in declared.members.values()} == {(declared.dtype, ())}:
            return False
        listed = ", ".join(declared.members)
        raise UsageError(f"table '{declared.name}' needs a column for each member: {listed}")
    columns: list[tuple[str, _core.View]] = []
    for name, member in declared.members.items():
        label, column = (
            f"{declared.name}.{name}",
            given.get(name, given.get(name.replace(".", "_"))),
        )
        if column is None:
            raise UsageError(
                f"table '{declared.name}' has no column for the member '{name}'; "
                f"the columns are {', '.join(given) or 'none'}"
            )
        values = _table_values(column, Declaration(**{**vars(member), "name": label}))
        rows = (columns[0][1] if columns else values).shape[:1] or (1,)
        if values.shape != (*rows, *member._extents) and (rows, values.shape[:1]) != ((0,), (0,)):
            found = values.shape[: len(values.shape) - member._is_complex]
            raise UsageError(f"'{label}' needs the shape {(*rows, *member.shape)}, not {found}")
        columns.append((name, values))
    job.set_table_columns(declared.name, tuple(columns))
    return True


def _name_of(axis: Any) -> str | None:
    """ROOT calls every histogram's axes xaxis, yaxis and zaxis, so there the title tells."""
    title = axis.member("fTitle") if hasattr(axis, "member") else None
    names = (title, getattr(axis, "name", None), getattr(axis, "label", None))
    return next((str(n) for n in names if n and not re.fullmatch(r"[xyz]axis|Axis \d", n)), None)


def set_table(job: _core.Job, declared: Declaration | None, name: str, table: Any) -> None:
    if isinstance(table, str | os.PathLike):
        job.set_named("table", name, table)
        return
    import numpy as np

    if declared and declared.members and _set_structs(job, declared, table):
        return
    if hasattr(table, "axes") and callable(getattr(table, "values", None)):  # a UHI histogram
        names = [_name_of(axis) for axis in table.axes]
        bins = [list(axis) for axis in table.axes]
        table = Grid(table.values(), [[axis[0][0], *(high for _, high in axis)] for axis in bins])
    elif not isinstance(table, Grid):
        values = _table_values(table, declared)
        rows = values.shape[: len(values.shape) - len(declared._extents)] if declared else ()
        if sum(length != 1 for length in rows) > 1:
            raise UsageError(
                f"table '{name}' is given the shape {values.shape}, but has one dimension of "
                "rows; a grid takes Grid(values, coordinates)"
            )
        job.set_table(name, values)
        return
    elif isinstance(table.coordinates, Mapping):
        names = list(table.coordinates)
        table = Grid(table.values, list(table.coordinates.values()))
    else:
        names = [None] * len(table.coordinates)
    values = _table_values(table.values, declared)
    axes = [np.asarray(to_whole_numpy(axis), "float64") for axis in table.coordinates]
    lengths, shape = tuple(axis.size for axis in axes), values.shape[: len(axes)]
    are_edges = tuple(length - 1 for length in lengths) == shape
    if not are_edges and lengths != shape:
        raise UsageError(f"table '{name}' has the shape {shape}, but {lengths} coordinates")
    job.set_table(name, values, are_edges, *zip(names, map(copy_for_host, axes), strict=True))


def friends_of(options: Options) -> list[str]:
    friends = options.get("friends") or []
    return list(map(os.fsdecode, [friends] if isinstance(friends, str | os.PathLike) else friends))


def set_events(job: _core.Job, options: Options) -> None:
    """Sets all that says which events run, and what else a run writes."""
    if (n := options.get("n")) is not None:
        job.set_count("n", count_of("n", n))
    job.set_count("events", *range_of(options))
    if shard := options.get("shard"):
        job.set_count("shard", *(count_of("shard", number) for number in shard))
    for name in "force", "allow_repeats":
        if options.get(name):
            job.set_count(name, 1)
    for friend in friends_of(options):
        job.set("friend", friend)
    job.set("tree", options.get("tree"))
    job.set("csv", options.get("csv"))
    job.set("trace", options.get("trace"))
    if (samples := options.get("samples")) is not None:
        if isinstance(listed := portable_samples(samples), ListedSamples):
            job.set_named("samples", *listed)
        else:
            job.set("samples", listed)
    if (scale := options.get("scale")) is not None:
        job.set("scale", str(scale))
    if trees := options.get("copy"):
        job.set("copy", trees if isinstance(trees, str) else ",".join(trees))
    if skip := options.get("skip_bad_files"):
        job.set("skip", None if skip is True else skip)
    for name, column in (options.get("columns") or {}).items():
        job.set_named("column", name, column)
    if checkpoint := options.get("checkpoint"):
        job.set_checkpoint(os.fsencode(checkpoint), options.get("checkpoint_every") or 0)
    elif options.get("checkpoint_every"):
        raise UsageError("checkpoint_every needs a checkpoint")
