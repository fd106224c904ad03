"""examples/agc/analysis.wf as a coffea user writes it, with correctionlib, XGBoost and hist."""

import itertools
import warnings
from pathlib import Path
from typing import Any

import awkward as ak
import correctionlib
import hist
import numpy as np
import xgboost
from coffea.nanoevents import NanoEventsFactory

SHIFTS = ["nominal", "pt_scale_up", "pt_res_up"]
WEIGHTS = [
    f"{source}_{way}"
    for source in [*(f"btag_var_{i}" for i in range(4)), "scale_var"]
    for way in ("up", "down")
]
ROLES = ["w1", "w2", "btophad", "btoplep"]
FEATURES = {
    **dict.fromkeys(
        ["deltar_leptonbtoplep", "deltar_w1w2", "deltar_w1btophad", "deltar_w2btophad"], (0, 6)
    ),
    **dict.fromkeys(["mass_leptonbtoplep", "mass_w1w2"], (50, 300)),
    **dict.fromkeys(["mass_w1w2btophad", "pt_w1w2btophad"], (50, 550)),
    **{
        f"{name}_{role}": limits
        for name, limits in [("pt", (25, 300)), ("btag", (0, 1)), ("qgl", (-1, 1))]
        for role in ROLES
    },
}
ASSIGNMENTS = ak.Array(
    [[p for p in itertools.permutations(range(n), 4) if p[0] > p[1]] for n in range(7)]
)


def four_vectors(objects: Any, pt: Any, **more: Any) -> Any:
    fields = {"pt": pt, "eta": objects.eta, "phi": objects.phi, "mass": objects.mass, **more}
    return ak.zip(fields, with_name="PtEtaPhiMLorentzVector", behavior=objects.behavior)


def distance(a: Any, b: Any) -> Any:
    return np.hypot(a.eta - b.eta, a.phi - b.phi)


class Analysis:
    def __init__(self, folder: Path) -> None:
        corrections = correctionlib.CorrectionSet.from_file(str(folder / "corrections.json"))
        self.correction = corrections["event_systematics"]
        self.models = [
            xgboost.Booster({"nthread": 1}, model_file=folder / f"model_{half}.json")
            for half in ("odd", "even")
        ]

    def best_features(self, jets: Any, lepton: Any, parity: Any) -> Any:
        assignments = ASSIGNMENTS[np.minimum(ak.num(jets), 6)]
        a, b, c, d = chosen = [jets[indices] for indices in ak.unzip(assignments)]
        w = a + b
        top = w + c
        columns = [distance(lepton, d), distance(a, b), distance(a, c), distance(b, c)]
        columns += [(d + lepton).mass, w.mass, top.mass, top.pt]
        columns += [jet[member] for member in ("pt", "btag", "qgl") for jet in chosen]
        x = np.stack([ak.flatten(column).to_numpy() for column in columns], axis=1, dtype="f4")
        counts = ak.num(assignments).to_numpy()
        scores, parities = np.empty(len(x), "f4"), np.repeat(parity, counts)
        for half, model in enumerate(self.models):
            scores[parities == half] = model.inplace_predict(
                x[parities == half], predict_type="margin"
            )
        best = ak.argmax(ak.unflatten(scores, counts), axis=1).to_numpy()
        return x[np.cumsum(counts) - counts + best]

    def weights(self, shift: str, jets: Any) -> dict[str, Any]:
        found: dict[str, Any] = {shift: np.ones(len(jets))}
        for index, name in enumerate(WEIGHTS if shift == "nominal" else []):
            source = "scale_var" if name.startswith("scale") else "btag_var"
            pt = jets.pt[:, index // 2 % 4].to_numpy()
            found[name] = self.correction.evaluate(source, name.rpartition("_")[2], pt)
        return found

    def run(self, file: Path, stop: int | None = None) -> dict[str, Any]:
        warnings.filterwarnings("ignore", "Missing cross-reference")
        events = NanoEventsFactory.from_root(
            {str(file): "Events"}, mode="virtual", entry_stop=stop
        ).events()
        variations = hist.axis.StrCategory(SHIFTS + WEIGHTS, overflow=False)
        histograms = {
            name: hist.Hist(
                hist.axis.Regular(25, *limits), variations, storage=hist.storage.Weight()
            )
            for name, limits in {"4j1b": (50, 550), "4j2b": (50, 550), **FEATURES}.items()
        }

        def fill(shift: str, jets: Any, values: dict[str, Any]) -> None:
            for variation, weight in self.weights(shift, jets).items():
                for name, x in values.items():
                    histograms[name].fill(x, variation, weight=weight)

        e, m = events.Electron, events.Muon
        e = e[(e.pt > 30) & (abs(e.eta) < 2.1) & (e.cutBased == 4) & (e.sip3d < 4)]
        m = m[
            (m.pt > 30) & (abs(m.eta) < 2.1) & m.tightId & (m.sip3d < 4) & (m.pfRelIso04_all < 0.15)
        ]
        leptons = ak.concatenate([four_vectors(e, e.pt), four_vectors(m, m.pt)], axis=1)
        single = ak.num(leptons) == 1
        lepton, raw, parity = (
            leptons[single][:, 0],
            events.Jet[single],
            events.event[single].to_numpy() % 2,
        )
        pt = ak.values_astype(raw.pt, "f8")
        for shift, factor in zip(SHIFTS, [1, 1.03, 1 + 0.05 * np.sin(1000 * pt)], strict=True):
            jets = four_vectors(raw, pt * factor, btag=raw.btagCSVV2, qgl=raw.qgl)
            jets = jets[(jets.pt > 30) & (abs(raw.eta) < 2.4) & (raw.jetId == 6)]
            tags = (ak.sum(jets.btag > 0.5, axis=1) * (ak.num(jets) >= 4)).to_numpy()
            one, two = jets[tags == 1], jets[tags >= 2]
            fill(shift, one, {"4j1b": ak.sum(one.pt, axis=1).to_numpy()})
            a, b, c = ak.unzip(ak.combinations(two, 3))
            tops = (a + b + c)[np.maximum(a.btag, np.maximum(b.btag, c.btag)) > 0.5]
            mass = ak.flatten(tops[ak.argmax(tops.pt, axis=1, keepdims=True)].mass).to_numpy()
            x = self.best_features(two, lepton[tags >= 2], parity[tags >= 2])
            fill(shift, two, {"4j2b": mass, **dict(zip(FEATURES, x.T, strict=True))})
        return histograms
