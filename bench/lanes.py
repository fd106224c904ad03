"""Kernels whose events take different paths, each beside its peer and beside one lane.

    PYTHONPATH=build/python python bench/lanes.py [NAME...] [--device cuda] [--also SCHEDULE]...

A NAME picks the shapes that contain it. On a CPU the times are those of one core. Every schedule
must give the default's digest. The exit status is 1 if a default takes more than 1.2 times as long
as lanes=1.
"""

import argparse
import ctypes
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import warpfold

import report

KERNELS = Path(__file__).resolve().parent / "kernels" / "lanes"
GOAL = 1.2
TREES, DEPTH = 251, 6

Options = dict[str, Any]
Call = Callable[[], Any]


class Shape(NamedTuple):
    kernel: str
    define: dict[str, object]
    job: Callable[[int], Options]  # for a scale
    unit: str = ""  # the output that counts the work, if that is not the events
    peer: str = ""  # another shape, a schedule, or one of PEERS


def lists(lengths: Any, dtype: Any) -> Any:
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype("i4")
    return pa.ListArray.from_arrays(offsets, np.random.default_rng(2).random(offsets[-1], dtype))


def events(count: int, scale: int) -> Options:
    return {"n": count * scale}


@cache
def jets(count: int, scale: int) -> Options:
    rng = np.random.default_rng(1)
    trigger = rng.random(count * scale, "f4")
    return {"data": {"pt": lists(rng.poisson(4, len(trigger)), "f4"), "trigger": trigger}}


def forest(count: int, scale: int) -> Options:
    rng = np.random.default_rng(3)
    nodes: list[list[int]] = []

    def grow(depth: int) -> int:
        at = len(nodes)
        nodes.append([int(rng.integers(8)), -1, -1])
        if depth < 2 or (depth < DEPTH and rng.random() < 0.95):
            nodes[at][1:] = grow(depth + 1), grow(depth + 1)
        return at

    roots = np.array([grow(0) for _ in range(TREES)], "i4")
    cuts = rng.random(len(nodes), "f4") - np.array([0.5 * (n[1] < 0) for n in nodes], "f4")
    tables = {"roots": roots, "nodes": np.array(nodes, "i4"), "cuts": cuts}
    return jets(count, scale) | {"tables": tables}


@cache
def hundreds(scale: int) -> Options:
    return {"data": {"x": np.random.default_rng(4).random((20_000 * scale, 100))}}


@cache
def heavy_tails(scale: int) -> Options:
    lengths = np.minimum(np.random.default_rng(5).pareto(1.1, 100_000 * scale) * 8, 100_000)
    return {"data": {"x": lists(lengths.astype("i8"), "f8")}}


SHAPES = {
    "forest, full": Shape("forest", {"FULL": 1}, partial(forest, 20_000), "scored"),
    "forest": Shape("forest", {}, partial(forest, 20_000), "scored", "forest, full"),
    "draws in step": Shape("rejection", {"IN_STEP": 1}, partial(events, 200_000), "draws"),
    "rejection": Shape("rejection", {}, partial(events, 50_000), "draws", "draws in step"),
    "neutrons": Shape("slab", {"PARTICLE": "neutron"}, partial(events, 10**6), peer="gcc"),
    "photons": Shape("slab", {"PARTICLE": "photon"}, partial(events, 300_000), peer="gcc"),
    "sort": Shape("sort", {}, hundreds, peer="numba"),
    "lists": Shape("lists", {}, heavy_tails, peer="numba"),
    "amplitude": Shape("amplitude", {}, partial(events, 8000), peer="inline=1000000"),
    "roots, full": Shape("selective", {"SHAPE": "full"}, partial(jets, 400_000), "solved"),
    **{
        name: Shape("selective", {"SHAPE": name}, partial(jets, 10**6), "solved", "roots, full")
        for name in ("cut", "call", "items", "cases")
    },
    "cascade": Shape("selective", {"SHAPE": "cascade"}, partial(jets, 10**6)),
}


def gcc(shape: Shape, job: Options, ours: warpfold.Result) -> Call:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-shared", "-fPIC", "-o", f"{folder}/slab.so"]
        subprocess.run(["gcc", *flags, KERNELS / "slab.c", "-lm"], check=True)
        library = ctypes.CDLL(f"{folder}/slab.so")

    def call() -> Any:
        fates = np.zeros(3, "i8")
        photons = shape.define["PARTICLE"] == "photon"
        library.run(ctypes.c_int64(job["n"]), photons, ctypes.c_void_p(fates.ctypes.data))
        return fates

    found = np.asarray(ours["fates"].values())
    assert np.all(abs(call() - found) < 6 * np.sqrt(2 * found)), "the fates differ"
    return call


def medians(x: Any) -> float:
    total, a = 0.0, np.empty(100)
    for row in x:
        for i in range(100):
            item, at = row[i], i
            while at > 0 and a[at - 1] > item:
                a[at] = a[at - 1]
                at -= 1
            a[at] = item
        total += a[50]
    return total


def running_means(offsets: Any, x: Any) -> float:
    total = 0.0
    for event in range(len(offsets) - 1):
        mean = 0.0
        for i in range(offsets[event], offsets[event + 1]):
            mean += 0.125 * (x[i] - mean)
        total += mean
    return total


def numba(shape: Shape, job: Options, ours: warpfold.Result) -> Call:
    from numba import njit

    x = job["data"]["x"]
    if shape.kernel == "sort":
        call = partial(njit(medians), x)
    else:
        call = partial(njit(running_means), x.offsets.to_numpy(), x.values.to_numpy())
    assert np.isclose(call(), float(next(iter(ours.values())))), "the sums differ"
    return call


PEERS = {"gcc": gcc, "numba": numba}


def best_times(calls: dict[str, Call], options: argparse.Namespace) -> dict[str, float]:
    clock = time.process_time if options.device == "cpu" else time.perf_counter
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(options.rounds):
        for name, call in calls.items():
            start = clock()
            call()
            best[name] = min(best[name], clock() - start)
    return best


def bound(
    kernel: warpfold.Kernel, job: Options, schedules: list[str], device: str
) -> tuple[dict[str, Call], warpfold.Result]:
    """A call for the default and for each schedule, and the default's result."""
    calls: dict[str, Call] = {}
    for schedule in ["", *schedules]:
        placement: Options = {"device": device, "threads": 1, "schedule": schedule or None}
        calls[schedule or "default"] = kernel.bind(**job, **placement, tune="recall").run
    results = [call() for call in calls.values()]
    assert len({result.digest for result in results}) == 1, "the digests differ"
    return calls, results[0]


def show(name: str, seconds: dict[str, float], result: warpfold.Result) -> bool:
    """Returns whether the default keeps up with one lane."""
    ours = seconds["default"]
    chosen = result.devices[-1]["schedule"].split(",")
    kinds = ("lanes", "refill", "gather", "coalesce", "spread", "sort")
    brief = ",".join(c for c in chosen if c.partition("=")[0] in kinds and not c.endswith("=off"))
    others = "".join(f"; {key} {t / ours:.2f}x" for key, t in seconds.items() if key != "default")
    print(f"{name:32}{ours * 1e9:10.2f} ns  {brief}{others}", flush=True)
    return ours <= GOAL * seconds.get("lanes=1", ours)


def measure(name: str, options: argparse.Namespace, done: dict[str, float]) -> bool:
    shape, on_cpu = SHAPES[name], options.device == "cpu"
    if shape.peer in SHAPES and shape.peer not in done:
        measure(shape.peer, options, done)
    kernel = warpfold.Kernel.from_file(KERNELS / f"{shape.kernel}.wf", define=shape.define)
    job = shape.job(options.scale)
    schedules = ["lanes=1"] * on_cpu + [shape.peer] * ("=" in shape.peer) + options.also
    calls, result = bound(kernel, job, schedules, options.device)
    if on_cpu and shape.peer in PEERS:
        calls[shape.peer] = PEERS[shape.peer](shape, job, result)
    units = float(result[shape.unit]) if shape.unit else result.events
    seconds = {key: t / units for key, t in best_times(calls, options).items()}
    done[name] = seconds["default"]
    if shape.peer in done:
        seconds[shape.peer] = done[shape.peer]
    if shape.peer in seconds:
        rate = result.events / (units * seconds["default"])
        report.race(name, seconds["default"], seconds[shape.peer], rate=rate)
    return show(name, seconds, result)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--also", action="append", default=[], metavar="SCHEDULE")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--scale", type=int, default=1, help="multiplies the events")
    options = parser.parse_intermixed_args()
    done: dict[str, float] = {}
    names = [name for name in SHAPES if any(part in name for part in options.names or [""])]
    return int(not all([measure(name, options, done) for name in names if name not in done]))


if __name__ == "__main__":
    sys.exit(main())
