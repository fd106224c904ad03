"""Derivatives through the package: their shapes, and going back and forth on one job."""

import importlib.util
import pickle

import numpy as np
import pytest
from conftest import ROOT

warpfold = pytest.importorskip("warpfold", reason="this build has no Python package")

HERE = {"device": "reference"}
X = np.arange(8) / 8
KERNEL = """input double x; param double a = 2, c[2][3] = {{1, 2, 3}, {4, 5, 6}};
output sum s; output weighted histogram h(regular(2, 0, 0.5)); output count n;
void event(void) { fill(s, a * a * c[1][2] * x); fill(h, x, a * c[0][1]); fill(n); }"""


def test_derivatives_have_the_shapes_of_their_params():
    result = warpfold.Kernel(KERNEL).run({"x": X}, grad=["c", "a"], hessian=True, **HERE)
    assert list(result) == ["s", "h", "n"]
    for copy in result, pickle.loads(pickle.dumps(result)):
        grad, hessian = copy.grad("s"), copy.hessian("s")
        assert list(grad) == ["c", "a"]
        assert (grad["a"], grad["c"].tolist()) == (84, [[0, 0, 0], [0, 0, 14]])
        assert hessian[5:, 5:].tolist() == [[0, 14], [14, 42]]
    assert result.grad("h")["a"].tolist() == [4, 4]
    assert result.grad("h", flow=True)["c"][:, 0, 1].tolist() == [0, 4, 4, 8]
    assert result.hessian("h").shape == (2, 7, 7)
    with pytest.raises(warpfold.UsageError, match="'n' has no derivatives"):
        result.grad("n")
    with pytest.raises(KeyError, match="no output"):
        result.grad("s.grad")


def test_derivatives_have_the_keys_of_their_output():
    result = warpfold.Kernel("""param double a = 3; output sum s(integer(0, 1), key(int), key(int));
    void event(void) {
        int n = event_number();
        fill(s, 0, n, -n, n * a * a);
        fill(s, 0, -1, 0, 1.0);
    }""").run(n=2, hessian=True, **HERE)
    assert result["s"].values().tolist() == [[[0, 2], [0, 0], [9, 0]]]
    assert result.grad("s")["a"].tolist() == [[[0, 0], [0, 0], [6, 0]]]
    assert result.hessian("s", flow=True).shape == (3, 3, 2, 1, 1)


def test_a_job_goes_back_and_forth(device, monkeypatch):
    monkeypatch.setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")  # or PoCL compiles twice
    with warpfold.Kernel(KERNEL).bind({"x": X}, device=device) as job:
        for a, data in (2, X), (3, X), (3, 2 * X):
            job.rebind({"x": data})
            total = 6 * data.sum()
            assert job.run({"a": a}, grad="a").grad("s") == {"a": 2 * a * total}
            plain = job.run()
            assert plain["s"] == a * a * total
            with pytest.raises(warpfold.UsageError, match="not asked for a gradient"):
                plain.grad("s")
        with pytest.raises(warpfold.UsageError, match="no param 'b'"):
            job.run(grad="b")
        many = job.run_many({"a": np.array([1.0, 4])}, grad="a")
        assert [result.grad("s")["a"] for result in many] == [2 * total, 8 * total]


def test_a_run_after_a_fault_starts_afresh(device):
    kernel = warpfold.Kernel(
        "param double a = 1; param int last; output sum s;"
        "void event(void) { fill(s, a * a); assert(event_number() < last); }"
    )
    with kernel.bind(n=1000, grad="a", device=device, threads=1) as job:
        with pytest.raises(warpfold.Error, match="assertion"):
            job.run({"last": 999})
        assert job.run({"last": 1000}).grad("s") == {"a": 2000}


def test_the_dalitz_case_has_its_reference_gradient(device):
    path = ROOT.parent / "shared" / "cases" / "speed" / "dalitz.py"
    if not path.exists() or device not in ("cpu", "cuda"):
        pytest.skip(f"it needs {path}, and a quick compiler")
    spec = importlib.util.spec_from_file_location("dalitz_case", path)
    spec.loader.exec_module(case := importlib.util.module_from_spec(spec))
    options = {"params": {"p": case.p0}, "grad": "p", "device": device}
    data, sample = (
        warpfold.Kernel(f"{case.HEAD} output sum f; void event(void) {{ fill(f, {term}); }}").run(
            {"s": s, "t": t}, **options
        )
        for term, s, t in [("log(inten())", case.ds, case.dt), ("inten()", case.ms, case.mt)]
    )
    grad = case.N * sample.grad("f")["p"] / sample["f"] - data.grad("f")["p"]
    assert grad[[0, 20, 29]] == pytest.approx([-310.44341915, -416.16557802, -19.61139614], 1e-9)
