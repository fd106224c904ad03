"""Outputs with many bins, and large results, each beside its peer.

    PYTHONPATH=build/python python bench/bins.py [NAME...] [--device cuda] [--also SCHEDULE]...

A NAME picks the shapes that contain it. A time covers filling fresh bins and reading their values.
On a CPU it is that of one core.
"""

import argparse
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import warpfold

import report

Call = Callable[[], Any]
Columns = dict[str, Any]


class Shape(NamedTuple):
    source: str
    data: Columns
    peer: str
    call: Call  # gives the values of the first output
    fills: int


@cache
def normal(seed: int, count: int) -> Any:
    return np.random.default_rng(seed).normal(size=count)


@cache
def weights(count: int, spread: float = 0) -> Any:
    rng = np.random.default_rng(9)
    return rng.lognormal(0, spread, count) if spread else rng.uniform(0.5, 1.5, count)


def grid(kind: str, bins: int, rank: int, count: int, spread: float = 0) -> Shape:
    import boost_histogram as bh

    data = {f"x{k}": normal(k, count) for k in range(rank)}
    data |= {} if kind == "histogram" else {"w": weights(count, spread)}
    axes, names = ", ".join([f"regular({bins}, -4, 4)"] * rank), ", ".join(data)
    source = f"input double {names}; output {kind} h({axes}); void event() {{ fill(h, {names}); }}"
    storage: Any
    storage, keyword = {
        "histogram": (bh.storage.Int64(), ""),
        "weighted histogram": (bh.storage.Weight(), "weight"),
        "mean": (bh.storage.Mean(), "sample"),
    }[kind]

    def call() -> Any:
        h = bh.Histogram(*[bh.axis.Regular(bins, -4, 4)] * rank, storage=storage)
        h.fill(*list(data.values())[:rank], **({keyword: data["w"]} if keyword else {}))
        return h.values()

    return Shape(source, data, "boost-histogram", call, count)


def by_key(bins: int) -> str:
    return f"input int k; input double w; output sum h(integer(0, {bins}));" + (
        "void event() { fill(h, k, w); }"
    )


def keyed(bins: int, count: int) -> Shape:
    keys, w = np.random.default_rng(1).integers(0, bins, count), normal(0, count)
    data = {"k": keys.astype("i4"), "w": w}
    return Shape(by_key(bins), data, "numpy", partial(np.bincount, keys, w, bins), count)


def compiled(body: str) -> Any:
    from numba import njit

    scope = {"np": np}
    exec(body, scope)
    return njit(scope["run"])


def selections(count: int, events: int) -> Shape:
    """Histograms of the jets that pass each of many cuts, all with the event's weight."""
    import pyarrow as pa

    rng = np.random.default_rng(2)
    offsets = np.concatenate([[0], np.cumsum(rng.poisson(4, events))]).astype("i4")
    pt, w = (15 + rng.exponential(30, offsets[-1])).astype("f4"), weights(events)
    cuts = [(k, 16 + k % 32, 36 + k % 11, 256 + k) for k in range(count)]
    source = "input float pt[]; input double w;"
    source += "".join(
        f"output weighted histogram h{k}(regular({n}, 0, {top}));" for k, _, n, top in cuts
    )
    source += "void event() { for (int j = 0; j < len(pt); j++) {"
    source += "".join(f"if (pt[j] > {cut}) fill(h{k}, pt[j], w);" for k, cut, _, _ in cuts) + "} }"
    run = compiled(
        """def run(offsets, pt, w, cut, bins, scale):
    h = np.zeros((len(cut), 48, 2))
    for event in range(len(w)):
        weight = w[event]
        for j in range(offsets[event], offsets[event + 1]):
            for k in range(len(cut)):
                if pt[j] > cut[k]:
                    at = min(int(pt[j] * scale[k]), bins[k])
                    h[k, at, 0] += weight
                    h[k, at, 1] += weight * weight
    return h[0, :bins[0], 0]"""
    )
    _, cut, bins, top = np.array(cuts).T.copy()
    data = {"pt": pa.ListArray.from_arrays(offsets, pt), "w": w}
    fills = sum(int((pt > c).sum()) for c in cut)
    return Shape(source, data, "numba", partial(run, offsets, pt, w, cut, bins, bins / top), fills)


def variations(count: int, events: int) -> Shape:
    x, w = normal(0, events), weights(events * count).reshape(events, count).astype("f4")
    source = f"""input double x; input float w[{count}];
        output weighted histogram h(regular(50, -4, 4), integer(0, {count}));
        void event() {{ for (int k = 0; k < {count}; k++) fill(h, x, k, w[k]); }}"""
    run = compiled(
        """def run(x, w):
    h, squares = np.zeros((52, w.shape[1])), np.zeros((52, w.shape[1]))
    for event in range(len(x)):
        at = int(min(max((x[event] + 4) * 6.25 + 1, 0), 51))
        for k in range(w.shape[1]):
            weight = np.float64(w[event, k])
            h[at, k] += weight
            squares[at, k] += weight * weight
    return h[1:-1], squares"""
    )
    return Shape(source, {"x": x, "w": w}, "numba", lambda: run(x, w)[0], events * count)


def moments(count: int, events: int, looped: bool, device: str = "cpu") -> Shape:
    """Sums of powers in the bins of one output, beside an output for each."""
    data, head = {"x": weights(events)}, "input double x;"
    event = "void event() {{ double p = 1; {} }}".format
    plain = "".join(f"output sum s{k};" for k in range(count))
    plain += event("".join(f"fill(s{k}, p *= x);" for k in range(count)))
    fills = "".join(f"fill(h, {k}, p *= x);" for k in range(count))
    loop = f"for (int k = 0; k < {count}; k++) fill(h, k, p *= x);"
    source = f"{head} output sum h(integer(0, {count}));" + event(loop if looped else fills)
    job = bind(head + plain, data, device)
    return Shape(source, data, "plain sums", lambda: list(job.run().values()), count * events)


def gpu_keyed(bins: int, count: int) -> Shape:
    import torch

    keys = torch.randint(bins, (count,), device="cuda", dtype=torch.int32)
    w = torch.randn(count, device="cuda", dtype=torch.float64)

    def call() -> Any:
        torch.use_deterministic_algorithms(True)
        sums = torch.zeros(bins, device="cuda", dtype=torch.float64).index_add_(0, keys, w).cpu()
        torch.use_deterministic_algorithms(False)
        return sums

    return Shape(by_key(bins), {"k": keys, "w": w}, "torch", call, count)


def gpu_grid(bins: int, count: int) -> Shape:
    import torch

    x, y, w = (torch.rand(count, device="cuda", dtype=torch.float64) for _ in range(3))
    source = f"""input double x, y, w;
        output weighted histogram h(regular({bins}, 0, 1), regular({bins}, 0, 1));
        void event() {{ fill(h, x, y, w); }}"""
    cells, squares = (x * bins).int() * bins + (y * bins).int(), w * w  # not timed

    def call() -> Any:
        sums = [torch.bincount(cells, v, bins * bins).cpu() for v in (w, squares)]
        return sums[0].reshape(bins, bins)

    return Shape(source, {"x": x, "y": y, "w": w}, "torch", call, count)


WEIGHTED, EVENTS = "weighted histogram", 10**7
SHAPES: dict[str, Callable[[], Shape]] = {
    "300 histograms": partial(selections, 300, 100_000),
    "100 weights": partial(variations, 100, 200_000),
    "weighted 100": partial(grid, WEIGHTED, 100, 1, EVENTS),
    "weighted 100^2": partial(grid, WEIGHTED, 100, 2, EVENTS),
    "weighted 20^4": partial(grid, WEIGHTED, 20, 4, EVENTS),
    "weighted 100^3": partial(grid, WEIGHTED, 100, 3, EVENTS),
    "wide weights 100^2": partial(grid, WEIGHTED, 100, 2, EVENTS, 5),
    "counts 1000^2": partial(grid, "histogram", 1000, 2, EVENTS),
    "profile 300^2": partial(grid, "mean", 300, 2, EVENTS),
    **{f"sums 10^{k}": partial(keyed, 10**k, EVENTS) for k in (5, 6, 7)},
    "constant bins": partial(moments, 8, EVENTS, False),
    "counter bins": partial(moments, 8, EVENTS, True),
}
GPU_SHAPES: dict[str, Callable[[], Shape]] = {
    "sums 10^6": partial(gpu_keyed, 10**6, 1 << 26),
    "weighted 200^2": partial(gpu_grid, 200, 1 << 26),
    "constant bins": partial(moments, 8, 1 << 26, False, "cuda"),
    "counter bins": partial(moments, 8, 1 << 26, True, "cuda"),
}


def bind(source: str, data: Columns, device: str, schedule: str = "") -> Any:
    placement: Columns = {"device": device, "threads": 1, "schedule": schedule or None}
    return warpfold.Kernel(source).bind(data, **placement, tune="recall")


def race(
    name: str,
    calls: dict[str, Call],
    units: int,
    options: argparse.Namespace,
    clock: Callable[[], float] = time.process_time,
) -> None:
    """The first call is ours, and the second is the peer's."""
    clock = clock if options.device == "cpu" else time.perf_counter
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(options.rounds):
        for key, call in calls.items():
            start = clock()
            call()
            best[key] = min(best[key], clock() - start)
    (_, ours), *others = best.items()
    report.race(name, ours, others[0][1])
    beside = "".join(f"; {key} {t / ours:.2f}x" for key, t in others)
    print(f"{name:20}{ours * 1e3:9.2f} ms{ours * 1e9 / units:8.3f} ns each{beside}", flush=True)


def measure(name: str, shape: Shape, options: argparse.Namespace) -> None:
    def values(job: Any) -> Any:
        return next(iter(job.run().values())).values()

    schedules = ["", *options.also]
    ours, *others = (
        partial(values, bind(shape.source, shape.data, options.device, s)) for s in schedules
    )
    found = ours()
    assert np.allclose(np.nan_to_num(found), shape.call()), "the values differ"
    assert all(np.array_equal(found, call(), equal_nan=True) for call in others)
    calls = {"": ours, shape.peer: shape.call, **dict(zip(options.also, others, strict=True))}
    race(name, calls, shape.fills, options)


def measure_results(options: argparse.Namespace) -> None:
    shape = grid(WEIGHTED, 500, 2, 4 * 10**6)
    job = warpfold.Kernel(shape.source)
    ours = [
        job.run(
            shape.data,
            device="cpu",
        )
        for _ in range(2)
    ]
    theirs = [result["h"]._to_boost_histogram_() for result in ours]
    assert pickle.loads(pickle.dumps(ours[0])).digest == ours[0].digest
    assert np.allclose((ours[0] * 0.37)["h"].variances(), (theirs[0] * 0.37).variances())
    assert np.allclose((ours[0] + ours[1])["h"].values(), (theirs[0] + theirs[1]).values())
    for name, work in {
        "result, pickled": lambda a, _: pickle.loads(pickle.dumps(a)),
        "result, scaled": lambda a, _: a * 0.37,
        "result, added": lambda a, b: a + b,
    }.items():
        calls: dict[str, Call] = {"": partial(work, *ours), shape.peer: partial(work, *theirs)}
        race(name, calls, 500**2, options)


def measure_merging(options: argparse.Namespace) -> None:
    """Both commands, start to end, on eight files."""
    shape = grid(WEIGHTED, 500, 2, 4 * 10**6)
    kernel = warpfold.Kernel(shape.source)
    with tempfile.TemporaryDirectory() as folder:
        names = [f"{folder}/{i}" for i in range(8)]
        for name in names:
            result = kernel.run(shape.data, device="cpu")
            result.save(f"{name}.json")
            result.save(f"{name}.root")
        ours = [
            options.merge,
            "merge",
            *(f"{name}.json" for name in names),
            "-o",
            f"{folder}/all.json",
        ]
        theirs = ["hadd", "-f", f"{folder}/all.root", *(f"{name}.root" for name in names)]
        run = partial(subprocess.run, check=True, capture_output=True)
        calls: dict[str, Call] = {"": partial(run, ours), "hadd": partial(run, theirs)}
        race("merge", calls, 8 * 500**2, options, time.perf_counter)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--also", action="append", default=[], metavar="SCHEDULE")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--merge", metavar="WARPFOLD", help="time only this command's merge")
    options = parser.parse_intermixed_args()
    if options.merge:
        measure_merging(options)
        return 0

    def is_wanted(name: str) -> bool:
        return any(part in name for part in options.names or [""])

    for name, make in (SHAPES if options.device == "cpu" else GPU_SHAPES).items():
        if is_wanted(name):
            measure(name, make(), options)
    if options.device == "cpu" and is_wanted("results"):
        measure_results(options)
    return 0


if __name__ == "__main__":
    sys.exit(main())
