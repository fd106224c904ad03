"""Ten everyday jobs, small and large, through Python and the command, each beside its peer.

    PYTHONPATH=build/python python bench/shapes.py build/warpfold [NAME...]

Times are the processor time of one core, with the code compiled. The command reads a file, and so
does its peer, which is not charged for starting Python. The exit status is 1 if a large job runs
below 0.4 of its peer's speed.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.csv
import shapes_peers as peers
import uproot
import warpfold

import report

KERNELS = Path(__file__).resolve().parent / "kernels" / "shapes"
GOAL = 0.4
SMALL = 1000

Columns = dict[str, Any]
Call = Callable[[], Any]
rng = np.random.default_rng(1)


class Shape(NamedTuple):
    work: str
    peer: str
    events: int
    columns: Callable[[int], Columns]
    suffix: str = ".npz"
    tolerance: float = 1e-9  # the peers' sums are inexact
    tables: Columns | None = None


def points(n: int) -> Columns:
    lengths = rng.poisson(12, n)
    return {name: ak.unflatten(rng.random(lengths.sum(), "f4"), lengths) for name in "xy"}


def fields(array: Any) -> Columns:
    return {name: array[name] for name in ("energy", "weight", "quality")}


def records(n: int) -> Columns:
    array = np.zeros(n, [("id", "i8"), ("energy", "f8"), ("weight", "f4"), ("quality", "u1")])
    array["energy"], array["weight"] = rng.random((2, n))
    array["quality"] = rng.integers(0, 8, n)
    return fields(array)


def residuals(n: int) -> Columns:
    a = rng.random((n, 5, 5))
    return {"cov": a + a.transpose(0, 2, 1) + 10 * np.eye(5), "r": rng.random((n, 5))}


def hits(n: int) -> Columns:
    return {"x": rng.random(n), "y": rng.random(n), "layer": rng.integers(0, 12, n, "i4")}


def readings(n: int) -> Columns:
    return {"station": rng.permutation(n) % 200, "reading": rng.normal(20, 5, n).round(3)}


SHAPES = {
    "pairs": Shape("Close pairs in lists of about 12", "numba", 200_000, points, ".root"),
    "interpolation": Shape(
        "Interpolation between 1,000 uneven nodes",
        "numpy",
        10**6,
        lambda n: {"x": rng.random(n)},
        tables=peers.TABLES,
    ),
    "hashing": Shape(
        "64-bit keys hashed into 1,009 buckets",
        "numba",
        8 * 10**6,
        lambda n: {"key": rng.integers(0, 2**64, n, "u8")},
    ),
    "records": Shape("A cut and a sum over packed records", "numba", 4 * 10**6, records, ".npy"),
    "metropolis": Shape(
        "Metropolis chains of 200 steps",
        "numba",
        20_000,
        lambda n: {"start": rng.random(n)},
        tolerance=0.03,  # it draws other numbers
    ),
    "axes": Shape("Logarithmic, uneven and integer axes", "boost-histogram", 2 * 10**6, hits),
    "waveforms": Shape(
        "A sliding sum over 256 16-bit samples",
        "numba",
        100_000,
        lambda n: {"adc": rng.integers(0, 4096, (n, 256), "i2")},
    ),
    "cholesky": Shape("A chi-square with a 5 by 5 covariance", "numba", 200_000, residuals),
    "groups": Shape("Means of 200 groups, from CSV", "boost-histogram", 10**6, readings, ".csv"),
    "newton": Shape(
        "Newton's method on a polynomial",
        "numba",
        200_000,
        lambda n: {"price": rng.uniform(5, 29, n)},
    ),
}


def save(path: Path, columns: Columns) -> None:
    if path.suffix == ".root":
        with uproot.recreate(path, compression=None) as file:
            tree = file.mktree("events", {name: c.type.content for name, c in columns.items()})
            tree.extend(columns)
    elif path.suffix == ".csv":
        pyarrow.csv.write_csv(pa.table(columns), path)
    elif path.suffix == ".npy":
        np.save(path, columns["energy"].base)
    else:
        np.savez(path, **columns)


def load(path: Path) -> Columns:
    if path.suffix == ".root":
        with uproot.open(path) as file:
            return {name: file["events"][name].array() for name in "xy"}
    if path.suffix == ".csv":
        table = pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(use_threads=False))
        return {name: table[name].to_numpy() for name in table.column_names}
    return fields(np.load(path)) if path.suffix == ".npy" else dict(np.load(path))


def processor_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def best_times(calls: list[Call], rounds: int, repeats: int = 1) -> list[float]:
    """Reading the clocks takes longer than a small call does, so those are repeated."""
    best = [float("inf")] * len(calls)
    for _ in range(rounds):
        for i, call in enumerate(calls):
            start = processor_time()
            for _ in range(repeats):
                call()
            best[i] = min(best[i], (processor_time() - start) / repeats)
    return best


def measure(name: str, events: int, options: argparse.Namespace, folder: Path) -> list[float]:
    """The times of Python, its peer, the command and its peer."""
    shape, peer, source = SHAPES[name], getattr(peers, name), KERNELS / f"{name}.wf"
    columns, path = shape.columns(events), folder / f"events{shape.suffix}"
    save(path, columns)
    words = [options.warpfold, "run", source, path, "--device=cpu", "--threads=1", "--json"]
    tables = {}
    for key, table in (shape.tables or {}).items():
        np.save(folder / f"{key}.npy", table)
        words.append(f"--table={key}={folder / key}.npy")
        tables[key] = warpfold.Table(table)
    kernel = warpfold.Kernel.from_file(source)

    def python() -> warpfold.Result:
        if tables:
            return kernel.run(columns, tables=tables, device="cpu", threads=1)
        return kernel.run(columns, device="cpu", threads=1)

    def command() -> bytes:
        return subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout

    kernel.bind(columns, tables=tables, device="cpu", threads=1).run()  # waits for the compiler
    result = python()
    answer = result["answer"]
    answer = answer.values() if isinstance(answer, warpfold.Histogram) else answer
    assert np.allclose(answer, peer(**columns), shape.tolerance, 0), "the answers differ"
    if name != "metropolis":  # events from a file draw other numbers
        assert json.loads(command())["digest"] == result.digest, "the digests differ"
    repeats = 30 if events == SMALL else 1
    in_memory = best_times([python, lambda: peer(**columns)], options.rounds, repeats)
    return in_memory + best_times([command, lambda: peer(**load(path))], options.rounds)


def compare(name: str, options: argparse.Namespace) -> bool:
    shape = SHAPES[name]
    with tempfile.TemporaryDirectory() as folder:
        large, small = (measure(name, n, options, Path(folder)) for n in (shape.events, SMALL))
    speeds = {"speed": large[1] / large[0], "command": large[3] / large[2]}
    times = {"small": small[0], "small_peer": small[1], "small_command": small[2]}
    report.figure(shape.work, peer=shape.peer, seconds=large[0] / shape.events, **speeds, **times)
    print(
        f"{name:14}{large[0] / shape.events * 1e9:8.2f} ns, {speeds['speed']:5.2f}x {shape.peer};"
        f" the command {speeds['command']:.2f}x; {SMALL} events in {small[0] * 1e6:.1f} µs,"
        f" {small[1] / small[0]:.2f}x, the command {small[2] * 1e3:.1f} ms",
        flush=True,
    )
    return min(speeds.values()) >= GOAL


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpfold")
    parser.add_argument("names", nargs="*", help=", ".join(SHAPES))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.names if name not in SHAPES]:
        parser.error(f"there is no shape {unknown[0]}")
    return int(not all([compare(name, options) for name in options.names or SHAPES]))


if __name__ == "__main__":
    sys.exit(main())
