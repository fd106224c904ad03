"""Running sums, sums and statistics along axes, and quantiles, each beside numpy or torch.

    PYTHONPATH=build/python python bench/along.py [NAME...] [--device cuda] [--all]

A NAME picks the shapes that contain it, and --all adds other sizes, types and values. A time is
that of a whole call, which makes its result on the same device. On a CPU both sides have one core.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import warpfold
from tuning import show_study

import report

Call = Callable[[], Any]
Race = tuple[Call, Call]  # ours, and the peer


class Host:
    peer = "numpy"
    count = 1 << 24
    clock = staticmethod(time.process_time)

    def __init__(self, schedule: str | None) -> None:
        self.library: Any = np
        self.options: dict[str, Any] = {"device": "cpu", "threads": 1, "schedule": schedule}

    def normal(self) -> Any:
        return np.random.default_rng(1).normal(size=self.count)

    def wait(self) -> None:
        pass

    def middle(self, x: Any) -> Any:
        return np.partition(x, len(x) // 2)[len(x) // 2]

    def on_host(self, x: Any) -> Any:
        return x


class Gpu(Host):
    peer = "torch"
    count = 1 << 26
    clock = staticmethod(time.perf_counter)

    def __init__(self, schedule: str | None) -> None:
        import torch

        self.library = torch
        self.options = {"schedule": schedule} if schedule else {}
        torch.manual_seed(1)

    def normal(self) -> Any:
        return self.library.randn(self.count, dtype=self.library.float64, device="cuda")

    def wait(self) -> None:
        self.library.cuda.synchronize()

    def middle(self, x: Any) -> Any:
        return x.median()

    def on_host(self, x: Any) -> Any:
        return self.library.as_tensor(x).flatten()[-(1 << 16) :].cpu().numpy()


def shapes(on: Host, everything: bool) -> Iterator[tuple[str, Callable[[], Race]]]:
    x, peer = on.normal(), on.library

    def along(name: str, shape: tuple[int, ...], axis: int, change: Any = lambda x: x) -> Race:
        y = change(x).reshape(shape)
        ours = partial(getattr(warpfold, name), y, axis, **on.options)
        if name == "stats":
            return lambda: ours().variance, lambda: peer.var(y, axis=axis, correction=1)
        if name == "median":
            return ours, partial(peer.quantile, y, 0.5, axis)
        return ours, partial(getattr(peer, name), y, axis)

    def median(change: Any = lambda x: x) -> Race:
        y = change(x)
        return partial(warpfold.median, y, **on.options), partial(on.middle, y)

    def typed(name: str) -> Any:
        return lambda x: peer.asarray(x * 100, dtype=getattr(peer, name))

    yield "cumsum", partial(along, "cumsum", (-1,), 0)
    yield "sum, rows of 64", partial(along, "sum", (-1, 64), 1)
    yield "sum, 64 columns", partial(along, "sum", (-1, 64), 0)
    yield "sum, rows of 4", partial(along, "sum", (-1, 4), 1)
    yield "sum, 4 columns", partial(along, "sum", (-1, 4), 0)
    yield "sum, 4 rows", partial(along, "sum", (4, -1), 1)
    yield "sum, columns of 4", partial(along, "sum", (4, -1), 0)
    yield "sum, rows of 4096", partial(along, "sum", (-1, 4096), 1)
    yield "sum, 4096 columns", partial(along, "sum", (-1, 4096), 0)
    yield "median", median
    if not everything:
        return
    for name in "cumsum", "stats", "median":
        for width in 4, 64, 4096:
            yield f"{name}, rows of {width}", partial(along, name, (-1, width), 1)
            yield f"{name}, {width} columns", partial(along, name, (-1, width), 0)
    for width in 3, 10, 100, 1000:
        whole = partial(lambda width, x: x[: len(x) // width * width], width)
        yield f"sum, rows of {width}", partial(along, "sum", (-1, width), 1, whole)
        yield f"sum, {width} columns", partial(along, "sum", (-1, width), 0, whole)
    for kind in "float32", "int32":
        yield f"cumsum of {kind}", partial(along, "cumsum", (-1,), 0, typed(kind))
        yield f"sum of {kind}, rows of 64", partial(along, "sum", (-1, 64), 1, typed(kind))
        yield f"median of {kind}", partial(median, typed(kind))
    yield "cumsum, 60 decades", partial(along, "cumsum", (-1,), 0, lambda x: peer.exp(12 * x))
    for count in 1000, 100_000, 1_000_000:
        first = partial(lambda count, x: x[:count], count)
        yield f"cumsum of {count}", partial(along, "cumsum", (-1,), 0, first)
        yield f"sum of {count}, rows of 100", partial(along, "sum", (-1, 100), 1, first)
        yield f"median of {count}", partial(median, first)


def best_times(on: Host, race: Race, rounds: int) -> list[float]:
    """The two take turns. A slow pair has only one."""
    times: tuple[list[float], ...] = [], []
    while len(times[0]) < rounds and sum(map(sum, times)) < 0.05 * rounds:
        for call, own in zip(race, times, strict=True):
            on.wait()
            start = on.clock()
            call()
            on.wait()
            own.append(on.clock() - start)
    return [min(own) for own in times]


def study(on: Host, budget: float) -> None:
    """What each class of schedule is worth to the scan of tiles, the last pass of a running sum."""
    options: dict[str, Any] = {"device": "cpu"} if on.peer == "numpy" else {}
    tuning = warpfold.tune(warpfold.cumsum, on.normal(), budget=budget, **options)
    show_study(tuning.to_dict(), on.count)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--schedule")
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--study", type=float, metavar="BUDGET")
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_intermixed_args()
    on = (Gpu if options.device == "cuda" else Host)(options.schedule)
    if options.study:
        study(on, options.study)
        return 0
    for name, make in shapes(on, options.all):
        if not any(part in name + "." for part in options.names or [""]):
            continue
        race = make()
        found, expected = (on.on_host(call()) for call in race)
        if not np.allclose(found, expected, 1e-2, 1e-2 * np.abs(expected).max() + 0.01):
            print(f"{name}: the result is far from {on.peer}'s")
            return 1
        ours, theirs = best_times(on, race, options.rounds)
        times = f"{1e3 * ours:9.3f} ms  {on.peer} {1e3 * theirs:9.3f} ms"
        print(f"{name:30} {times} {theirs / ours:6.2f}x", flush=True)
        report.race(name, ours, theirs)
    return 0


if __name__ == "__main__":
    sys.exit(main())
