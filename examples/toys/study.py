"""Fits many toy samples, to see if the errors are honest: python study.py [TOYS [EVENTS]]"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import warpfold
from iminuit import Minuit

HERE = Path(__file__).parent
TRUTH = {"mu": 91.2, "sigma": 2.5, "rate": 0.04, "fraction": 0.3}
LIMITS = [(80, 100), (0.1, 10), (-1, 1), (0, 1)]


def make_toys(toys: int, events: int) -> Any:
    generate = warpfold.Kernel.from_file(HERE / "generate.wf")
    return generate.run(n=toys * events, params=TRUTH)["toy"]["mass"].reshape(toys, events)


def fit_toys(job: warpfold.Job, toys: Any) -> Any:
    """The pulls of each toy whose fit converges."""
    fit = Minuit(warpfold.cost(job, "nll"), **TRUTH)
    fit.limits = LIMITS
    pulls = []
    for masses in toys:
        job.rebind({"mass": masses})
        fit.reset()
        fit.migrad()
        if fit.valid:
            pulls.append([(p.value - TRUTH[p.name]) / p.error for p in fit.params])
    return np.array(pulls)


def main(toys: str = "1000", events: str = "1000") -> None:
    samples = make_toys(int(toys), int(events))
    with warpfold.Kernel.from_file(HERE / "likelihood.wf").bind({"mass": samples[0]}) as job:
        pulls = fit_toys(job, samples)
    print(f"{len(pulls)} of {toys} fits converged")
    for name, pull in zip(TRUTH, pulls.T, strict=True):
        print(f"{name:9} mean {pull.mean():6.3f}   width {pull.std(ddof=1):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
