"""Whole fits with their errors, on one core, each beside its peer.

    PYTHONPATH=build/python python bench/fits.py [dalitz | mixture | toys]... [--device DEVICE]

Times are those of the processor, with the code compiled on both sides. The Dalitz fit is that of
examples/dalitz. The mixture needs ROOT's root-config on the PATH.
"""

import argparse
import math
import runpy
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import warpfold
from iminuit import Minuit

import report

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
Place = dict[str, Any]


def timed(work: Callable[[], Any], rounds: int = 1) -> tuple[float, Any]:
    best = math.inf
    for _ in range(rounds):
        start = time.process_time()
        outcome = work()
        best = min(best, time.process_time() - start)
    return best, outcome


def show(name: str, peer: str, ours: float, theirs: float) -> None:
    report.race(name, ours, theirs, peer=peer)
    print(f"{name}: {ours:.3f} s, {theirs / ours:.1f}x {peer} ({theirs:.3f} s)", flush=True)


def fitted(cost: Any, start: Any, limits: Any = None, **options: Any) -> Minuit:
    fit = Minuit(cost, start, **options)
    if limits is not None:
        fit.limits = limits
    fit.migrad()
    fit.hesse()
    assert fit.valid and fit.accurate, fit.fmin
    return fit


def dalitz(place: Place) -> None:
    example = runpy.run_path(str(EXAMPLES / "dalitz" / "dalitz_fit.py"))
    cost = example["likelihood"](100_000, **place)
    start = example["start_of"](cost)
    cost(start), cost.hessian(start), cost.grad(1.01 * start)
    ours, fit = timed(lambda: fitted(cost, start), 2)
    theirs, plain = timed(lambda: fitted(cost, start, grad=False, hessian=False))
    assert abs(fit.fval - plain.fval) < 0.01 and np.allclose(fit.errors, plain.errors, 0.05)
    show("A Dalitz fit of 28 parameters, to 500,000 events", "by differences", ours, theirs)


def roofit(text: str, back_ends: list[str]) -> list[list[str]]:
    def config(*options: str) -> list[str]:
        return shlex.split(subprocess.check_output(["root-config", *options], text=True))

    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/roofit"
        build = [*config("--cxx"), "-O1", "-o", program, str(HERE / "fits_roofit.cpp")]
        build += [*config("--cflags", "--libs"), "-lRooFit", "-lRooFitCore"]
        subprocess.run([*build, f"-Wl,-rpath,{config('--libdir')[0]}"], check=True)
        lines = subprocess.check_output([program, *back_ends], input=text, text=True).splitlines()
    return [line.split() for line in lines if line.partition(" ")[0] in back_ends]


def mixture(place: Place) -> None:
    random = np.random.default_rng(1)
    mean, sigma = np.linspace(8, 92, 10), random.uniform(1.5, 3.5, 10)
    peak = random.choice(10, 100_000, p=random.dirichlet(np.full(10, 20)))
    x = random.normal(mean[peak], sigma[peak])
    x = x[(x > 0) & (x < 100)]
    start = np.r_[mean + random.normal(0, 0.5, 10), np.full(10, 2.5), np.full(9, 0.1)]
    limits = [(m - 5, m + 5) for m in mean] + [(0.5, 8)] * 10 + [(0, 0.25)] * 9

    kernel = warpfold.Kernel.from_file(HERE / "kernels" / "fits" / "mixture.wf")
    cost = warpfold.cost(kernel.bind({"x": x}, **place), "nll")
    fitted(cost, start, limits)
    ours, fit = timed(lambda: fitted(cost, start, limits), 3)
    numbers = [len(x), *x.tolist(), *np.c_[start, limits].ravel().tolist()]
    times = {}
    for name, seconds, least, succeeded in roofit(" ".join(map(str, numbers)), ["cpu", "codegen"]):
        assert succeeded == "1" and abs(float(least) - fit.fval) < 0.01, (name, least, fit.fval)
        times[name] = float(seconds)
    fastest = min(times, key=times.__getitem__)
    name = "A mixture of 29 parameters, fitted to 100,000 events"
    show(name, f"RooFit's `{fastest}`", ours, times[fastest])


def toy_nll(mass: Any, mu: float, sigma: float, rate: float, fraction: float) -> float:
    scale = sigma * math.sqrt(2)
    inside = 0.5 * (math.erf((120 - mu) / scale) - math.erf((60 - mu) / scale))
    peak = fraction / (scale * math.sqrt(math.pi) * inside)
    background = (1 - fraction) * rate / -math.expm1(-60 * rate)
    total = 0.0
    for x in mass:
        z = (x - mu) / scale
        total -= math.log(peak * math.exp(-z * z) + background * math.exp(-rate * (x - 60)))
    return total


def toys(place: Place) -> None:
    import numba

    example = runpy.run_path(str(EXAMPLES / "toys" / "study.py"))
    samples, truth = example["make_toys"](1000, 1000), example["TRUTH"]
    kernel = warpfold.Kernel.from_file(EXAMPLES / "toys" / "likelihood.wf")
    job = kernel.bind({"mass": samples[0]}, **place)
    compiled, mass = numba.njit(toy_nll, fastmath=True), samples[0].copy()

    def with_numba(samples: Any) -> Any:
        fit = Minuit(
            lambda mu, sigma, rate, fraction: compiled(mass, mu, sigma, rate, fraction), **truth
        )
        fit.errordef, fit.limits = Minuit.LIKELIHOOD, example["LIMITS"]
        pulls = []
        for mass[:] in samples:
            fit.reset()
            fit.migrad()
            if fit.valid:
                pulls.append([(p.value - truth[p.name]) / p.error for p in fit.params])
        return np.array(pulls)

    with_numba(samples[:1])
    ours, pulls = timed(lambda: example["fit_toys"](job, samples), 3)
    theirs, their_pulls = timed(lambda: with_numba(samples), 2)
    assert pulls.shape == (1000, 4) and np.allclose(pulls, their_pulls, 0.02, 0.05)
    show("1,000 toy fits of 1,000 events", "numba with iminuit", ours, theirs)


def main() -> None:
    rows = {row.__name__: row for row in (dalitz, mixture, toys)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(rows))
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    for name in options.names or rows:
        rows[name]({"device": options.device, "threads": 1})


if __name__ == "__main__":
    main()
