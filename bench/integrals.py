"""Integrals: the time to a relative error of 10^-4 beside vegas, a GPU's rate, and the pulls.

    PYTHONPATH=build/python python bench/integrals.py time | gpu | pulls

On the CPU each side has one core and its code compiled, and is timed by processor time, adapting
included. The pulls are those of 200 seeds, and the benchmark fails if they are not honest.
"""

import math
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import warpfold
from integrands import PEAKS, RIDGE, TWO_PEAKS, Integrand, genz

import report

RTOL = 1e-4
ONE_CORE: dict[str, Any] = {"device": "cpu", "threads": 1, "schedule": "default"}
# The points in each of the peer's iterations: first those that adapt, and then those that count.
PEER_POINTS = {4: ([1e4] * 6, 2.5e6), 8: ([2e4] * 10 + [2e5] * 3, 1e7), 3: ([1e5] * 4 + [3e6], 1e7)}


def integrator(known: Integrand) -> Callable[..., warpfold.Result]:
    kernel = warpfold.Kernel.from_file(known.kernel, define={"D": known.dimensions})
    return partial(kernel.integrate, params=known.params)


def peak(x: Any) -> Any:
    x = x - 0.5
    return (10 / math.sqrt(math.pi)) ** len(x) * np.exp(-100 * np.einsum("ij,ij->j", x, x))


def ridge(x: Any) -> Any:
    s, rest, mass, width = 1e6 * x[0] * x[1], (1 - x[0]) * (1 - x[1]), 91.1876, 2.4952
    top = rest * rest * rest * (1 + (2 * x[2] - 1) ** 2) * s
    return top / ((s - mass**2) ** 2 + (mass * width) ** 2)


def peer_seconds(known: Integrand) -> float:
    """Its last iteration overshoots the goal, and it is credited with that."""
    import gvar
    import vegas

    gvar.ranseed(1)
    f = vegas.rbatchintegrand(ridge if known is RIDGE else peak)
    adapting, points = PEER_POINTS[known.dimensions]
    start = time.process_time()
    integrate = vegas.Integrator(known.dimensions * [[0, 1]])
    for count in adapting:
        integrate(f, nitn=1, neval=count)
    adapted = time.process_time()
    found = integrate(f, nitn=50, neval=points, rtol=RTOL)
    measuring = time.process_time() - adapted
    assert abs(found.mean - known.exact) < 5 * found.sdev < 5 * RTOL * found.mean
    return float(adapted - start + measuring * (found.sdev / found.mean / RTOL) ** 2)


def own_seconds(known: Integrand, integrate: Callable[..., warpfold.Result]) -> float:
    start = time.process_time()
    totals = [integrate(rtol=RTOL, seed=seed)["total"] for seed in range(8)]
    seconds = (time.process_time() - start) / len(totals)
    assert all(abs(total - known.exact) < 5 * total.error < 5 * RTOL * total for total in totals)
    return seconds


def race_vegas() -> None:
    for known in *PEAKS, RIDGE:
        integrate = partial(integrator(known), **ONE_CORE)
        integrate(rtol=0.1)
        ours = own_seconds(known, integrate)
        sobol = own_seconds(known, partial(integrate, sampler="sobol"))
        theirs = peer_seconds(known)
        print(f"{known.name:24}{theirs:6.2f} s{theirs / ours:7.1f}x{theirs / sobol:7.1f}x")
        report.race(known.name, ours, theirs, sobol=theirs / sobol)


def seconds_each(integrate: Callable[..., warpfold.Result], points: float) -> float:
    start = time.perf_counter()
    result = integrate(n=points)
    seconds = time.perf_counter() - start
    assert result.integration
    return seconds / int(result.integration["points"])


def race_one_core() -> None:
    for known in *PEAKS, RIDGE:
        integrate = integrator(known)
        gpu = partial(integrate, device="cuda", schedule="default")
        core = partial(integrate, **ONE_CORE)
        assert gpu(rtol=RTOL) == core(rtol=RTOL), "the digests differ"
        ours = min(seconds_each(gpu, 1e10) for _ in range(2))
        theirs = seconds_each(core, 2e7)
        print(f"{known.name:24}{ours * 1e12:8.1f} ps{theirs * 1e9:8.2f} ns{theirs / ours:7.0f}x")
        report.race(known.name, ours, theirs)


def check_pulls() -> None:
    """Tolerances are such that the rule for stopping comes into play."""
    warnings.simplefilter("ignore", warpfold.RunWarning)  # every run counts, doubtful or not
    is_honest = True
    for sampler in "vegas", "sobol":
        means, widths = [], []
        for known in *PEAKS, TWO_PEAKS, RIDGE, *genz(5, 1):
            integrate = partial(integrator(known), sampler=sampler, **ONE_CORE)
            usual = integrate(rtol=0.5)["total"]
            rtol = usual.error / abs(usual)
            found = [integrate(rtol=rtol, seed=seed)["total"] for seed in range(1, 201)]
            pulls = np.array([(total - known.exact) / total.error for total in found])
            means.append(float(abs(pulls.mean())))
            widths.append(float(pulls.std()))
            print(f"{sampler:7}{known.name:24}{rtol:9.1e}{pulls.mean():7.2f}{pulls.std():6.2f}")
        is_honest &= max(means) < 0.25 and min(widths) > 0.8 and max(widths) < 1.2
        report.figure(sampler, mean=max(means), narrowest=min(widths), widest=max(widths))
    assert is_honest, "the errors are not honest"


if __name__ == "__main__":
    {"time": race_vegas, "gpu": race_one_core, "pulls": check_pulls}[sys.argv[1]]()
