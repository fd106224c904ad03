"""Times sums of columns that need work on the way in, on one core, each beside its peer.

    columns.py [NAME...]

Needs the Python package, numpy, pyarrow and polars. The two take turns, and the best time counts.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import warpfold

import report

EVENTS = 1 << 23
ROUNDS = 9
Case = tuple[str, Callable[[], Any], str, Callable[[], Any]]


def summer(inputs: str, value: str, data: Any) -> Callable[[], Any]:
    kernel = warpfold.Kernel(
        f"input {inputs}; output sum s; void event(void) {{ fill(s, {value}); }}"
    )
    return lambda: kernel.run(data, device="cpu", threads=1)["s"]


def cases(folder: Path) -> Iterator[Case]:
    random = np.random.default_rng(1)
    x = random.random(EVENTS)
    nulls = pa.array(x, mask=random.random(EVENTS) < 0.1)
    yield "nulls", summer("double x = 0", "x", nulls), "polars", pl.Series(nulls).sum
    flags = x < 0.5
    yield (
        "bools",
        partial(warpfold.sum, flags, device="cpu", threads=1),
        "numpy",
        partial(np.count_nonzero, flags),
    )

    plain, fortran, parquet = folder / "plain.npy", folder / "fortran.npy", folder / "x.parquet"
    np.save(plain, x)
    yield "npy", summer("double x", "x", plain), "numpy", lambda: np.load(plain).sum()
    np.save(fortran, np.asfortranarray(x.reshape(-1, 4)))
    ours = summer("double x[4]", "x[0] + x[1] + x[2] + x[3]", fortran)
    yield "fortran", ours, "numpy", lambda: np.load(fortran).sum()
    pq.write_table(pa.table({"x": x}), parquet)
    ours = summer("double x", "x", parquet)
    yield (
        "parquet",
        ours,
        "pyarrow",
        lambda: pq.read_table(parquet, use_threads=False)["x"].to_numpy().sum(),
    )

    wide = folder / "wide.npz"
    np.savez(wide, allow_pickle=False, **{f"c{i}": x[: 1 << 18].astype("f4") for i in range(150)})
    declared = "float " + ", ".join(f"c{i}" for i in range(150))
    value = "c0 + c1 + c2"
    yield (
        "unused",
        summer(declared, value, wide),
        "declaring 3",
        summer("float c0, c1, c2", value, wide),
    )


def seconds_of(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, ours, peer, theirs in cases(Path(folder)):
            if sys.argv[1:] and name not in sys.argv[1:]:
                continue
            if not np.isclose(ours(), theirs(), rtol=1e-9):
                sys.exit(f"{name}: the sum is wrong")
            warm = time.perf_counter() + 2  # the best code is compiled meanwhile
            while time.perf_counter() < warm:
                ours()
            rounds = [(seconds_of(ours), seconds_of(theirs)) for _ in range(ROUNDS)]
            own, other = map(min, zip(*rounds, strict=True))
            print(
                f"{name:8} {1e3 * own:7.2f} ms  {peer:12} {1e3 * other:7.2f} ms  {other / own:.2f}x"
            )
            report.race(name, own, other)


if __name__ == "__main__":
    main()
