"""The notebook and the fits under examples/."""

import subprocess
import sys

import pytest


def test_the_notebook_runs(examples, tmp_path, monkeypatch):
    nbclient, nbformat, *_ = map(pytest.importorskip, ["nbclient", "nbformat", "ipykernel", "hist"])
    for name in ("JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    notebook = nbformat.read(examples / "python" / "tour.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=examples / "python", timeout=200, startup_timeout=200)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/svg+xml" in output.get("data", {}) for output in outputs) == 2
    assert "numpy: 0.0  warpfold: 1.0" in outputs[-1].text


def test_the_fit_finds_the_truth_by_one_path_on_every_device(examples, devices):
    pytest.importorskip("iminuit")
    script = examples / "python" / "fit.py"
    printed = {
        subprocess.check_output([sys.executable, script, "20000", device], text=True)
        for device in devices
        if device in ("cpu", "cuda")
    }
    assert len(printed) == 1
    *lines, verdict = printed.pop().splitlines()
    assert verdict.startswith("converged")
    for line, truth in zip(lines, (91.2, 2.5, 0.05, 0.3), strict=True):
        _, value, _, error = line.split()
        assert abs(float(value) - truth) < 4 * float(error) < truth / 5


def test_the_dalitz_fit_has_one_minimum_on_every_device(examples, devices):
    pytest.importorskip("iminuit")
    script = examples / "dalitz" / "dalitz_fit.py"
    (printed,) = {
        subprocess.check_output([sys.executable, script, "20000", device], text=True)
        for device in devices
        if device in ("cpu", "cuda")
    }
    *lines, verdict = printed.splitlines()
    pulls = [abs(float(line.split()[-1])) for line in lines]
    assert verdict.startswith("converged") and len(pulls) == 28 and 0.5 < max(pulls) < 4


def test_the_pulls_of_the_toys_are_honest(examples):
    pytest.importorskip("iminuit")
    script = examples / "toys" / "study.py"
    verdict, *lines = subprocess.check_output([sys.executable, script], text=True).splitlines()
    assert verdict == "1000 of 1000 fits converged" and len(lines) == 4
    for line in lines:
        _, _, mean, _, width = line.split()
        assert abs(float(mean)) < 0.25 and 0.9 < float(width) < 1.1
