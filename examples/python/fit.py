"""An unbinned likelihood fit with iminuit: python fit.py [EVENTS [DEVICE]]

The events go to the device once. Each step sends four numbers, and gets one back. That one has the
same bits on every device, so the fit takes the same path on all of them.
"""

import sys
from pathlib import Path

import numpy as np
import warpfold
from iminuit import Minuit

events = int(float(sys.argv[1])) if len(sys.argv) > 1 else 1_000_000
device = sys.argv[2] if len(sys.argv) > 2 else "auto"

random = np.random.default_rng(1)
peak = random.normal(91.2, 2.5, events * 3 // 10)
background = 60 + random.exponential(20, events - len(peak)) % 60
masses = np.concatenate([peak, background])

kernel = warpfold.Kernel.from_file(Path(__file__).with_name("z_peak.wf"))
with kernel.bind({"mass": masses}, device=device) as job:

    def nll(mu: float, sigma: float, slope: float, fraction: float) -> float:
        result = job.run({"mu": mu, "sigma": sigma, "slope": slope, "fraction": fraction})
        return float(result["nll"])

    fit = Minuit(nll, mu=90, sigma=3, slope=0.04, fraction=0.5)
    fit.errordef = Minuit.LIKELIHOOD
    fit.limits = [(80, 100), (0.1, 10), (0.001, 1), (0, 1)]
    fit.migrad()
    fit.hesse()

for name in fit.parameters:
    print(f"{name:9}{fit.values[name]:10.5f} +- {fit.errors[name]:.5f}")
print(f"{'converged' if fit.valid else 'failed'} after {fit.nfcn} steps, at {fit.fval!r}")
