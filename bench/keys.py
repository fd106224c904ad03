"""Sums by sparse keys, and the largest values of an array, each beside its peer.

    PYTHONPATH=build/python python bench/keys.py [NAME...] [--device cuda] [--all]

A NAME picks the shapes that contain it, and --all adds other orders and sizes. A time is that of a
whole call, with sorted keys and rounded sums in arrays on the same device. The peers need not sort,
and torch is given keys that are dense already. On a CPU all have one core.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import warpfold

import report

Call = Callable[[], Any]
Race = tuple[Call, dict[str, Call], Callable[[Any, Any], bool]]  # ours, the peers, and a check
SPREADER = np.int64(-0x61C8864680B583EB)  # odd, so that different numbers make different keys
KEPT = 100


class Host:
    count = 1 << 24
    key_counts: tuple[int, ...] = (3, 4, 5, 6, 7)

    def normal(self, count: int) -> Any:
        return np.random.default_rng(1).normal(size=count)

    def numbers(self, below: int, count: int) -> Any:
        return np.random.default_rng(2).integers(0, below, count)

    def sort(self, x: Any) -> Any:
        return np.sort(x)

    def clock(self) -> float:
        return time.process_time()

    def sums(self, x: Any, dense: Any, below: int) -> Race:
        os.environ["POLARS_MAX_THREADS"] = "1"
        import duckdb
        import polars as pl

        columns = {"k": dense * SPREADER, "x": x}
        frame, database = pl.DataFrame(columns), duckdb.connect(config={"threads": 1})
        database.register("t", columns)
        peers = {
            "DuckDB": lambda: database.sql("select k, sum(x) x from t group by k").fetchnumpy(),
            "polars": lambda: frame.group_by("k").agg(pl.col("x").sum()),
        }
        if below > 10**4:  # polars is then far behind, and takes many seconds
            del peers["polars"]

        def agree(ours: Any, theirs: Any) -> bool:
            order = np.argsort(theirs["k"])
            keys, sums = np.asarray(theirs["k"])[order], np.asarray(theirs["x"])[order]
            return np.array_equal(ours.keys, keys) and np.allclose(ours.sums, sums)

        return partial(warpfold.sum, x, by=columns["k"], device="cpu", threads=1), peers, agree

    def top(self, x: Any) -> Race:
        return (
            partial(warpfold.topk, x, KEPT, device="cpu", threads=1),
            {"numpy": lambda: np.partition(x, -KEPT)[-KEPT:]},
            lambda ours, theirs: np.array_equal(ours.values[::-1], np.sort(theirs)),
        )


class Gpu(Host):
    count = 1 << 26
    key_counts = (3, 6)

    def __init__(self) -> None:
        import torch

        self.torch = torch
        torch.manual_seed(1)

    def normal(self, count: int) -> Any:
        return self.torch.randn(count, dtype=self.torch.float64, device="cuda")

    def numbers(self, below: int, count: int) -> Any:
        return self.torch.randint(below, (count,), device="cuda")

    def sort(self, x: Any) -> Any:
        return x.sort().values

    def clock(self) -> float:
        self.torch.cuda.synchronize()
        return time.perf_counter()

    def sums(self, x: Any, dense: Any, below: int) -> Race:
        torch = self.torch

        def add() -> Any:
            torch.use_deterministic_algorithms(True)
            sums = x.new_zeros(below).index_add_(0, dense, x)
            torch.use_deterministic_algorithms(False)
            return sums

        def agree(ours: Any, theirs: Any) -> bool:
            present = dense.unique()
            keys, order = (present * int(SPREADER)).sort()
            return bool(ours.keys.equal(keys) and ours.sums.allclose(theirs[present[order]]))

        return partial(warpfold.sum, x, by=dense * int(SPREADER)), {"torch": add}, agree

    def top(self, x: Any) -> Race:
        return (
            partial(warpfold.topk, x, KEPT),
            {"torch": partial(x.topk, KEPT)},
            lambda ours, theirs: ours.values.equal(theirs.values),
        )


def shapes(on: Host, everything: bool) -> Iterator[tuple[str, Callable[[], Race]]]:
    x = on.normal(on.count)

    def sums(below: int, count: int = on.count, order: Any = lambda keys: keys) -> Race:
        return on.sums(x[:count], order(on.numbers(below, count)), below)

    for power in on.key_counts:
        yield f"sums 10^{power}", partial(sums, 10**power)
    yield "top", partial(on.top, x)
    if not everything:
        return
    yield "sums, one key", partial(sums, 1)
    for power in (3, 6):
        yield f"sums, 10^{power} runs", partial(sums, 10**power, order=on.sort)
    for count in (1000, 100_000):
        yield f"sums of {count}", partial(sums, 100, count)
        yield f"top of {count}", partial(on.top, x[:count])
    yield "top, rising", lambda: on.top(on.sort(x))
    yield "top, equal", lambda: on.top(x * 0 + 1)


def best_times(on: Host, calls: dict[str, Call], rounds: int) -> dict[str, float]:
    """They take turns at three calls in a row. Slow ones get only one turn."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            for _ in range(3):
                start = on.clock()
                call()
                times[name].append(on.clock() - start)
        if sum(map(sum, times.values())) > 1:
            break
    return {name: min(seconds) for name, seconds in times.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_intermixed_args()
    on = Gpu() if options.device == "cuda" else Host()
    for name, make in shapes(on, options.all):
        if not any(part in name for part in options.names or [""]):
            continue
        call, peers, agree = make()
        found = call()  # which may compile
        for peer, other in peers.items():
            if not agree(found, other()):
                print(f"{name}: the result is not {peer}'s")
                return 1
        timed = best_times(on, {"": call, **peers}, options.rounds)
        peer = min(peers, key=timed.__getitem__)
        ours, theirs = timed[""], timed[peer]
        times = f"{1e3 * ours:9.3f} ms  {peer:6} {1e3 * theirs:9.3f} ms"
        print(f"{name:20} {times} {theirs / ours:6.2f}x", flush=True)
        report.race(name, ours, theirs, peer=peer)
    return 0


if __name__ == "__main__":
    sys.exit(main())
