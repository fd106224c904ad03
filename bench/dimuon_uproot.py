"""The peer of examples/dimuon.wf: prints the bins of the same histogram, for the file named."""

import sys

import awkward as ak
import numpy as np
import uproot


def main() -> None:
    names = [f"Muon_{name}" for name in ("pt", "eta", "phi", "mass", "charge")]
    events = uproot.open(sys.argv[1])["Events"].arrays(names)
    events = events[ak.num(events.Muon_pt) == 2]
    events = events[events.Muon_charge[:, 0] != events.Muon_charge[:, 1]]
    pt, eta, phi, mass = (ak.to_numpy(events[name]).astype(np.float64) for name in names[:4])
    momentum = np.stack([pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)])
    energy = np.sqrt((momentum**2).sum(axis=0) + mass**2)
    squared = energy.sum(axis=1) ** 2 - (momentum.sum(axis=2) ** 2).sum(axis=0)
    print(np.histogram(np.sqrt(np.maximum(squared, 0)), 240, (0, 120))[0].tolist())


if __name__ == "__main__":
    main()
