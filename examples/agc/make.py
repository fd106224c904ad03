"""Makes synthetic samples, their list, two models and corrections for analysis.wf.

    make.py [FOLDER] [EVENTS]

The data are drawn as the simulation is, so a fit should find the top pairs' strength to be 1.
Needs numpy, awkward and uproot.
"""

import json
import sys
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

LUMI = 3378.0
# Each process's share of the data, its mean number of jets, their mean pT, and their b-tag rate.
PROCESSES = {
    "ttbar": (0.5, 5.0, 60.0, 0.35),
    "single_top": (0.1, 3.5, 50.0, 0.3),
    "wjets": (0.4, 3.0, 35.0, 0.08),
}


def collection(rng: np.random.Generator, counts: Any, mean_pt: float, **members: Any) -> Any:
    n = int(counts.sum())
    pt, eta, phi = (
        20 + rng.exponential(mean_pt, n),
        rng.normal(0, 1.1, n),
        rng.uniform(-np.pi, np.pi, n),
    )
    columns = {
        "pt": pt,
        "eta": eta,
        "phi": phi,
        **{name: draw(n) for name, draw in members.items()},
    }
    typed = {
        name: c.astype({"f": "f4", "i": "i4", "b": "?"}[c.dtype.kind])
        for name, c in columns.items()
    }
    objects = ak.unflatten(ak.zip(typed), counts)
    return objects[ak.argsort(objects.pt, ascending=False)]


def draw_events(
    rng: np.random.Generator, process: str, count: int, harder: float = 1
) -> dict[str, Any]:
    _, jets, mean_pt, tag_rate = PROCESSES[process]
    is_muon = rng.integers(0, 2, count)
    lepton = {"mass": np.zeros, "sip3d": lambda n: rng.exponential(1, n)}
    return {
        "event": rng.integers(0, 2**40, count).astype("u8"),
        "Jet": collection(
            rng,
            rng.poisson(jets, count),
            mean_pt * harder,
            mass=lambda n: rng.uniform(3, 15, n),
            btagCSVV2=lambda n: (rng.random(n) + (rng.random(n) < tag_rate)) / 2,
            qgl=rng.random,
            jetId=lambda n: np.full(n, 6),
        ),
        "Electron": collection(rng, 1 - is_muon, 40, **lepton, cutBased=lambda n: np.full(n, 4)),
        "Muon": collection(
            rng,
            is_muon,
            40,
            **lepton,
            pfRelIso04_all=lambda n: rng.exponential(0.04, n),
            tightId=lambda n: rng.random(n) < 0.95,
        ),
    }


def write(path: Path, *batches: dict[str, Any]) -> str:
    with uproot.recreate(path) as file:
        file.mktree("Events", {name: ak.Array(c).type.content for name, c in batches[0].items()})
        for batch in batches:
            file["Events"].extend(batch)
        file.mktree("Runs", {"genEventSumw": "f8"})
        file["Runs"].extend({"genEventSumw": np.array([float(len(b["event"])) for b in batches])})
    return path.name


def make_samples(rng: np.random.Generator, folder: Path, events: int) -> dict[str, Any]:
    samples: dict[str, Any] = {"lumi": LUMI, "scale": "xsec * lumi / sum(Runs.genEventSumw)"}
    observed = []
    for process, (share, *_) in PROCESSES.items():
        files = [
            write(folder / f"{process}_{i}.root", draw_events(rng, process, events // 2))
            for i in range(2)
        ]
        samples[process] = {
            "xsec": share * events / LUMI,
            "is_wjets": process == "wjets",
            "nominal": {"files": files},
        }
        observed.append(draw_events(rng, process, int(rng.poisson(share * events))))
    harder = draw_events(rng, "ttbar", events, 1.05)
    samples["ttbar"]["ME_var"] = {"files": [write(folder / "ttbar_ME_var.root", harder)]}
    return {**samples, "data": {"files": [write(folder / "data.root", *observed)]}}


def make_model(rng: np.random.Generator) -> dict[str, Any]:
    """In XGBoost's JSON: trees that each favour a b tag, a W's mass or a top's."""
    windows = [(5, 80.0, 30.0), (6, 173.0, 50.0), (14, 1.0, 0.5), (15, 1.0, 0.5)] * 5
    trees = [
        {
            "id": index,
            "left_children": [1, -1, 3, -1, -1],
            "right_children": [2, -1, 4, -1, -1],
            "split_indices": [feature, 0, feature, 0, 0],
            "split_conditions": [
                middle - width * rng.random(),
                -0.1,
                middle + width * rng.random(),
                0.2,
                -0.1,
            ],
            "default_left": [0] * 5,
            "split_type": [0] * 5,
            "tree_param": {"num_nodes": "5", "num_feature": "20", "size_leaf_vector": "1"},
        }
        for index, (feature, middle, width) in enumerate(windows)
    ]
    return {
        "learner": {
            "learner_model_param": {"base_score": "0.5", "num_class": "0", "num_feature": "20"},
            "objective": {"name": "binary:logistic"},
            "gradient_booster": {
                "name": "gbtree",
                "model": {"trees": trees, "tree_info": [0] * len(trees)},
            },
        }
    }


def make_corrections() -> dict[str, Any]:
    def category(name: str, **content: Any) -> dict[str, Any]:
        items = [{"key": key, "value": value} for key, value in content.items()]
        return {"nodetype": "category", "input": name, "content": items}

    def formula(text: str) -> dict[str, Any]:
        return {
            "nodetype": "formula",
            "expression": text,
            "parser": "TFormula",
            "variables": ["pt"],
        }

    btag = category("direction", up=formula("1+x/1000"), down=formula("1-x/1000"))
    inputs = {"name": "string", "direction": "string", "pt": "real"}
    correction = {
        "name": "event_systematics",
        "version": 1,
        "inputs": [{"name": name, "type": kind} for name, kind in inputs.items()],
        "output": {"name": "weight", "type": "real"},
        "data": category("name", btag_var=btag, scale_var=category("direction", up=1.1, down=0.9)),
    }
    return {"schema_version": 2, "corrections": [correction]}


def main(folder: str = "agc", events: str = "4000") -> None:
    rng, into = np.random.default_rng(1), Path(folder)
    into.mkdir(exist_ok=True)
    made = {
        "samples": make_samples(rng, into, int(float(events))),
        "model_even": make_model(rng),
        "model_odd": make_model(rng),
        "corrections": make_corrections(),
    }
    for name, content in made.items():
        (into / f"{name}.json").write_text(json.dumps(content, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
