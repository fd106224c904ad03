"""Times Cephes, GSL's special functions and libcerf, with no edit, beside gcc -O3 -march=native.

    ported.py FOLDER [--every N] [PATTERN]

tools/fetch_ports.sh fills the folder. Both sides turn arrays into an array on one core, in turns,
and the least time counts. Needs the package.
"""

import argparse
import os
import re
import sys
import time
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

import report

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
ports = import_module("ports")

EVENTS = 1 << 15  # too many for a core to learn the branches by heart


def speed_of(library: Any, function: Any) -> float:
    columns, ours, theirs = function.columns(EVENTS), np.empty(EVENTS), np.empty(EVENTS)
    kernel, out = library.kernel(function), {"results": {"y": ours}}
    with kernel.bind(columns, device="cpu", threads=1, tune="off", out=out) as job:
        works = [job.run, lambda: library.by_gcc(function, columns, theirs)]
        best = [np.inf, np.inf]
        for side in [0, 1] * 8:
            start = time.process_time()
            works[side]()
            best[side] = min(best[side], time.process_time() - start)
    assert np.isclose(ours, theirs, rtol=1e-6, equal_nan=True).mean() > 0.9
    print(f"{function.name:36}{best[0] / EVENTS * 1e9:8.1f} ns {best[1] / best[0]:6.2f}x")
    return float(best[1] / best[0])


def figure(name: str, functions: int, agree: int, speeds: list[float]) -> None:
    mean, slower = geometric_mean(speeds), sum(speed < 1 for speed in speeds)
    print(
        f"{name}: {agree} of {functions} agree; {mean:.2f}x, and {slower} of {len(speeds)} slower"
    )
    counts = {"functions": functions, "agree": agree, "timed": len(speeds), "slower": slower}
    report.figure(name, speed=mean, least=min(speeds), most=max(speeds), **counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pattern", nargs="?", default=".*", help="for the functions' names")
    parser.add_argument("--every", type=int, default=1, help="times only each N-th function")
    options = parser.parse_args()
    for name in ports.RECIPES:
        library = ports.Library(name, options.folder)
        chosen = [f for f in library.functions.values() if re.fullmatch(options.pattern, f.name)]
        agreeing = [function for function in chosen if not library.problem(function)]
        cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cores)})
        speeds = [speed_of(library, function) for function in agreeing[:: options.every]]
        os.sched_setaffinity(0, cores)
        if speeds:
            figure(name, len(chosen), len(agreeing), speeds)


if __name__ == "__main__":
    main()
