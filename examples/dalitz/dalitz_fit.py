"""An amplitude fit of 28 parameters: python dalitz_fit.py [EVENTS [DEVICE]]"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import warpfold
from iminuit import Minuit

HERE = Path(__file__).parent
TRUTH = {
    "coupling": [
        *([1.5, 0.9], [-0.42, 0.13], [0.39, 0.05], [0.9, 1.3]),
        *([-1.6, 0.5], [0.6, -0.5], [-0.5, 1.6], [-1.1, 0.8]),
    ],
    "mass": [0.775, 0.892, 0.896, 1.425, 1.425, 1.432],
    "width": [0.149, 0.051, 0.047, 0.27, 0.27, 0.109],
}


def kernel(name: str) -> warpfold.Kernel:
    return warpfold.Kernel.from_file(HERE / f"{name}.wf")


def likelihood(events: int, **place: Any) -> warpfold.Cost:
    """Makes up the data, and four times as many simulated events."""
    generate = kernel("generate")
    flat = generate.run(n=4 * events, seed=1, params={**TRUTH, "ceiling": 0}, **place)
    ceiling = 1.2 * float(flat["highest"])
    toy = generate.run(n=events, seed=2, params={**TRUTH, "ceiling": ceiling}, **place)

    def nll(data: Any, sample: Any) -> Any:
        return data.events * np.log(sample["total"] / sample.events) - data["logs"]

    data = kernel("data").bind(dict(toy["decays"]), **place)
    sample = kernel("sample").bind(dict(flat["decays"]), **place)
    return warpfold.cost([data, sample], nll)


def start_of(cost: warpfold.Cost) -> Any:
    """The couplings start well away from the truth, and the shapes near it."""
    return cost.pack({**TRUTH, "coupling": 0.7 * np.array(TRUTH["coupling"]) + 0.1})


def main(events: str = "100000", device: str = "auto") -> None:
    cost = likelihood(int(float(events)), device=device)
    fit = Minuit(cost, start_of(cost))
    fit.migrad()
    fit.hesse()
    for name, true in zip(fit.parameters, cost.pack(TRUTH), strict=True):
        value, error = fit.values[name], fit.errors[name]
        print(f"{name:15}{value:10.5f} +- {error:.5f}   pull {(value - true) / error:5.2f}")
    print(f"{'converged' if fit.valid else 'failed'} after {fit.ngrad} steps, at {fit.fval!r}")


if __name__ == "__main__":
    main(*sys.argv[1:])
