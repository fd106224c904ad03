"""The Z analysis, run as its manual page says, against the same selection written in Python."""

import csv
import json
import math
from collections import defaultdict

import numpy as np
import pytest

CUTS = ["all", "good block", "trigger", "two muons", "opposite charge", "leading pT", "mass window"]
VARIATIONS = ["nominal", "sf up", "sf down", "scale up", "scale down"]

DUMP = """
input uint32_t run, luminosityBlock;
input float genWeight = 1, Muon_pt[], Muon_eta[], Muon_phi[], Muon_mass[], Muon_pfRelIso04_all[];
input bool HLT_IsoMu24, Muon_tightId[];
input int Muon_charge[];
output rows r(double event[4], double muons[3][7]);
void event(void) {
    double event[] = {run, luminosityBlock, genWeight, HLT_IsoMu24}, muons[3][7];
    for (int i = 0; i < len(Muon_pt); i++) {
        double muon[] = {Muon_pt[i], Muon_eta[i], Muon_phi[i], Muon_mass[i], Muon_charge[i],
                         Muon_tightId[i], Muon_pfRelIso04_all[i]};
        memcpy(muons[i], muon, sizeof muon);
    }
    fill(r, event, muons);
}"""


def pair_mass(muons):
    pt, eta, phi, mass = np.array(muons).T[:4]
    momenta = np.array([pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)])
    energy = np.sqrt((momenta**2).sum(0) + mass**2).sum()
    return math.sqrt(energy**2 - (momenta.sum(1) ** 2).sum())


def analyse(folder, events, simulated):
    """The weights of each cut, and of each variation's bins of mass."""
    golden = json.loads((folder / "golden.json").read_text())
    table = list(csv.reader((folder / "muon_sf.csv").read_text().splitlines()[2:]))

    def factor(muon, sigmas):
        for eta_low, eta_high, pt_low, pt_high, value, error in [map(float, row) for row in table]:
            if eta_low <= abs(muon[1]) < eta_high and pt_low <= min(muon[0], 100) < pt_high:
                return value + sigmas * error if simulated else 1

    weights = defaultdict(list)
    for (run, block, weight, fired), muons in zip(events["event"], events["muons"], strict=True):
        good = simulated or any(a <= block <= b for a, b in golden[str(int(run))])
        for cut in CUTS[: 1 + good + bool(good and fired)]:
            weights[cut].append(weight)
        for name, scale in {"nominal": 1, "scale up": 1.002, "scale down": 0.998}.items():
            chosen = [(scale * m[0], *m[1:]) for m in muons if m[5] and m[6] <= 0.15]
            pair = sorted((m for m in chosen if m[0] > 15 and abs(m[1]) < 2.4), reverse=True)[:2]
            if not (good and fired and len(pair) == 2 and (simulated or name == "nominal")):
                continue
            w = {n: weight * factor(pair[0], n) * factor(pair[1], n) for n in (-1, 0, 1)}
            mass = pair_mass(pair)
            passes = [True, pair[0][4] != pair[1][4], pair[0][0] > 26, 76 <= mass < 106]
            for i, cut in enumerate(CUTS[3:]):
                if name == "nominal" and all(passes[: i + 1]):
                    weights[cut].append(w[0])
            varied = {"sf up": 1, "sf down": -1} if simulated and name == "nominal" else {}
            for variation, sigmas in {name: 0, **varied}.items() if all(passes) else []:
                weights[variation, int(mass)].append(w[sigmas])
    return weights


@pytest.mark.parametrize("simulated", [False, True])
def test_the_analysis_selects_and_weighs_as_described(warpfold, examples, devices, simulated):
    folder, slowly = examples / "z", ["--device", "reference"]
    flags = ["-DSIMULATION"] * simulated
    warpfold.run(folder / "toy.wf", "-n", 1500, "--rows", "Events=toy.root", *flags, *slowly)
    warpfold.run(DUMP, "toy.root", "--rows", "r=r.npz", *slowly)
    weights = analyse(folder, np.load(warpfold.folder / "r.npz"), simulated)

    job = [folder / "analysis.wf", "toy.root", "--table", f"golden={folder / 'golden.json'}"]
    job += ["--table", f"muon_sf={folder / 'muon_sf.csv'}"]
    result = warpfold.run(*job, *slowly)
    if not simulated:
        assert "has(golden)" in warpfold.fail(*job[:2], *slowly)
        unmasked = warpfold.run(*job[:2], "--set", "allow_no_mask=true", *slowly)
        assert unmasked["outputs"]["cutflow"]["value"]["storage"]["values"][:2] == [1500, 1500]
    for device in {"cpu", "cuda"} & set(devices):  # OpenCL takes too long to compile it
        assert warpfold.run(*job, "--device", device)["digest"] == result["digest"], device

    cutflow, mass = (result["outputs"][name]["value"]["storage"] for name in ("cutflow", "mass"))
    assert cutflow["values"] == [math.fsum(weights[cut]) for cut in CUTS]
    assert cutflow["variances"] == [math.fsum(w * w for w in weights[cut]) for cut in CUTS]
    assert len(weights["mass window"]) > 500
    wanted = [math.fsum(weights[name, low]) for low in range(75, 107) for name in VARIATIONS]
    assert np.ravel(mass["values"]).tolist() == wanted
