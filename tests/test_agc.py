"""The Analysis Grand Challenge, against its own histograms and through its own fit."""

import json
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT
from manual import FENCE

EXAMPLE = ROOT / "examples" / "agc"
DIGEST = "8cfb8be6d235fc993ddf487fc1c5b4eb"


def test_it_gives_coffeas_histograms_on_every_device(warpfold, shared_data, device):
    folder = shared_data("agc")
    words = [
        shared_data("root/NanoAODv5_sample.root"),
        "--set",
        "is_wjets=true",
        "--device",
        device,
    ]
    words += [f"--correction=event_systematics={folder}/corrections.json"]
    words += [f"--model=bdt_{half}={folder}/model_{half}.json" for half in ("even", "odd")]
    result = warpfold.run(EXAMPLE / "analysis.wf", *words)
    expected = json.loads((folder / "expected.json").read_text())
    assert list(result["outputs"]) == list(expected)
    for name, variations in expected.items():
        histogram = result["outputs"][name]["value"]
        assert histogram["axes"][1]["categories"] == list(variations)
        for key in "values", "variances":
            wanted = [variation[key] for variation in variations.values()]
            # coffea rounds each addition.
            np.testing.assert_allclose(np.transpose(histogram["storage"][key]), wanted, rtol=1e-12)
    assert result["digest"] == DIGEST


@pytest.fixture
def histograms(warpfold):
    """Runs the manual's command."""
    subprocess.run([sys.executable, EXAMPLE / "make.py"], cwd=warpfold.folder, check=True)
    (warpfold.folder / "examples").symlink_to(EXAMPLE.parent)
    block = FENCE.search((ROOT / "docs" / "coffea.md").read_text())[2]
    command = block[block.index("warpfold run") :].replace("\\\n", " ").replace("'", "")
    warpfold(*command.split()[1:])
    return warpfold.folder / "agc" / "histograms.root"


def test_the_simulation_describes_the_data(histograms):
    uproot = pytest.importorskip("uproot")
    with uproot.open(histograms) as file:
        for region in "4j1b", "4j2b":
            observed = file[f"{region}_data"].values().sum()
            processes = [file[f"{region}_{name}"] for name in ("ttbar", "single_top", "wjets")]
            assert abs(sum(p.values().sum() for p in processes) - observed) < 4 * observed**0.5
        assert file["4j2b_wjets_scale_var_down"].values().sum() == pytest.approx(
            0.9 * file["4j2b_wjets"].values().sum()
        )


@pytest.mark.filterwarnings("ignore")
def test_cabinetry_and_pyhf_fit_it(request, monkeypatch, tmp_path):
    cabinetry = pytest.importorskip("cabinetry")
    request.getfixturevalue("histograms")
    monkeypatch.chdir(tmp_path)
    config = cabinetry.configuration.load(EXAMPLE / "cabinetry.yml")
    cabinetry.templates.collect(config)
    model, data = cabinetry.model_utils.model_and_data(cabinetry.workspace.build(config))
    fit = cabinetry.fit.fit(model, data)
    at = model.config.poi_index
    assert 0 < fit.uncertainty[at] < 0.3
    assert abs(fit.bestfit[at] - 1) < 3 * fit.uncertainty[at]
