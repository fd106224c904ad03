"""The command line's one-liners and listings."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any, Unpack

from . import _core
from ._columns import paths_of
from ._job import set_up
from ._kernel import Kernel
from ._options import Options, Path, check_names, friends_of, new_job, placement_of, save_flags
from ._reports import Report
from ._result import Result
from .errors import UsageError


def _kernel_of(text: str) -> Kernel:
    kernel = Kernel.__new__(Kernel)
    kernel._check("the one-liner", text, ["-fopen-numbers"])
    return kernel


HIST, STATS, SKIM = range(3)  # wf_query_kind


def _answer(
    kind: int,
    formulas: tuple[str, str | None, str | None, str | None],
    files: Path | Sequence[Path],
    options: Options,
    rows_file: Path | None = None,
    quantiles: tuple[_core.View, str] | None = None,
    by: str | None = None,
) -> Result:
    paths = paths_of(files)
    if not paths:
        raise UsageError("a one-liner reads files; for arrays there are histogram and stats")
    encoded, tree = tuple(map(os.fsencode, paths)), options.get("tree")
    csv, friends = options.get("csv"), tuple(map(os.fsencode, friends_of(options)))
    count = quantiles[0].shape[0] if quantiles else 0
    text, needs_range = _core.write_query(
        kind, *formulas, encoded, friends, tree, csv, None, count, by
    )
    if needs_range:  # that of the whole job, so that all its shards have the same bins
        whole: Options = {**options, "shard": None, "checkpoint": None, "checkpoint_every": None}
        found = _kernel_of(text).run(paths, **whole)
        text, _ = _core.write_query(kind, *formulas, encoded, friends, tree, csv, found._core)
    kernel = _kernel_of(text)
    if quantiles:
        progress = options.pop("progress", None)  # type: ignore[typeddict-item]
        check_names(options, Options.__optional_keys__)
        job = new_job(kernel._core, placement_of(options), True)
        set_up(job, kernel, paths, options, [])
        return Result(job.run_quantiles(*quantiles, progress))
    if rows_file is not None:
        options = {**options, "rows": {kernel.outputs[0]: rows_file}}
    return kernel.run(paths, **options)


def draw(
    expression: str,
    files: Path | Sequence[Path],
    *,
    bins: int | Sequence[float] | str | None = None,
    where: str | None = None,
    weight: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """`warpfold hist`: histograms a TTree::Draw formula. `bins` is N or (N, LO, HI)."""
    if isinstance(bins, Sequence) and not isinstance(bins, str):
        bins = ",".join(map(str, bins))
    spelt = None if bins is None else str(bins)
    return _answer(HIST, (expression, where, weight, spelt), files, options)


def summarize(
    expression: str,
    files: Path | Sequence[Path],
    *,
    where: str | None = None,
    by: str | None = None,
    quantiles: float | Sequence[float] = (),
    method: str = "linear",
    **options: Unpack[Options],
) -> Result:
    """`warpfold stats`: a formula's count, sum, mean, min and max, by keys or with quantiles."""
    from array import array

    probabilities = array("d", quantiles if isinstance(quantiles, Iterable) else [quantiles])
    wanted = (_core.View(probabilities), method) if probabilities else None
    return _answer(STATS, (expression, where, None, None), files, options, None, wanted, by)


def skim(
    files: Path | Sequence[Path],
    output: Path,
    *,
    keep: str | Sequence[str] = "*",
    where: str | None = None,
    **options: Unpack[Options],
) -> Result:
    """`warpfold skim`: copies the columns that match, of the entries that pass, to a file."""
    patterns = keep if isinstance(keep, str) else ",".join(keep)
    return _answer(SKIM, (patterns, where, None, None), files, options, output)


def ls(path: Path, tree: str | None = None, *, csv: str | None = None) -> dict[str, Any]:
    """A file's trees and columns."""
    import json

    return dict(json.loads(_core.describe_file(os.fsencode(path), tree, csv, False)))


def declare(path: Path, tree: str | None = None, *, csv: str | None = None) -> str:
    """A file's columns as a kernel's `input` lines."""
    return _core.describe_file(os.fsencode(path), tree, csv, True)


def devices() -> list[dict[str, Any]]:
    """Every device, and why it is unusable if it is."""
    import json

    return list(json.loads(_core.describe_devices())["devices"])


def probe(
    device: str | Sequence[str] | None = None,
    *,
    budget: float = 0,
    report: Path | None = None,
    force: bool = False,
) -> Report:
    """Measures devices, for `budget` seconds each or else 6, and remembers their profiles."""
    names = device if device is None or isinstance(device, str) else ",".join(device)
    return Report(*_core.probe(names, budget, save_flags(force), report))
