"""Public libraries of special functions compile with no edit, and give what gcc's build gives."""

import os
from importlib import import_module
from pathlib import Path

import pytest

FOLDER = os.environ.get("WARPFOLD_PORTS")
pytestmark = pytest.mark.skipif(
    not FOLDER, reason="set WARPFOLD_PORTS to a folder that tools/fetch_ports.sh has filled"
)


@pytest.fixture(params=["cephes", "gsl", "libcerf"])
def library(request, binary, cache, monkeypatch):
    monkeypatch.syspath_prepend(binary.parent / "python")
    monkeypatch.setenv("WARPFOLD_CACHE", str(cache))
    return import_module("ports").Library(request.param, Path(FOLDER))


def test_the_functions_agree_with_gcc(library):
    assert len(library.functions) > 10
    problems = {name: library.problem(function) for name, function in library.functions.items()}
    assert {name: problem for name, problem in problems.items() if problem} == {}


def test_some_agree_across_devices(library, device):
    for function in list(library.functions.values())[::20]:
        kernel, columns = library.kernel(function), function.columns(500)
        assert kernel.run(columns, device=device) == kernel.run(columns, device="reference")
