"""Samples and skims from Python."""

import pickle

import pytest
import uproot


def test_a_result_maps_samples_to_results(wf, dimuon, muons, tmp_path):
    samples = {
        "mc": {"files": [muons, tmp_path / "gone.root"], "metadata": {"xsec": 2}},
        "data": [muons],
    }
    with pytest.warns(Warning, match="skipped a bad file|takes no account"):
        result = dimuon.run(samples=samples, scale="xsec", skip_bad_files=True, device="reference")
    plain = dimuon.run(muons, device="reference")
    assert dict(result) == {"mc": plain * 2, "data": plain}
    assert result.scales == {"mc": 2, "data": 1}
    assert list(result.skipped) == [str(tmp_path / "gone.root")]
    assert pickle.loads(pickle.dumps(result)) == result
    assert list(result.split()) == [f"{name}_{sample}" for sample in samples for name in plain]


def test_dask_spreads_samples(dimuon, muons):
    distributed = pytest.importorskip("distributed")
    options = {"samples": {"mc": [muons]}, "scale": "1 / entries", "device": "reference"}
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        assert dimuon.run(client=client, pieces=3, **options) == dimuon.run(**options)


def test_a_skim(wf, muons, tmp_path):
    wf.skim(muons, tmp_path / "s.root", keep=["Muon_pt"], where="nMuon == 2")
    whole = uproot.open(muons)["Events"].arrays()
    kept = uproot.open(tmp_path / "s.root")["Events"].arrays()
    assert kept.fields == ["nMuon", "Muon_pt"]
    assert kept.Muon_pt.tolist() == whole.Muon_pt[whole.nMuon == 2].tolist()
