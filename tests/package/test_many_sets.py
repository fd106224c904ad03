"""A bound job takes other events, other tables, and many sets of params at once."""

import threading
import time

import numpy as np
import pytest

warpfold = pytest.importorskip("warpfold")

KERNEL = warpfold.Kernel(
    """input double x; input float hits[];
    param double p[2], scale = 1; param float cut = 0; param int extra = 0;
    table double t[];
    output sum nll; output weighted histogram h(regular(8, -2, 2)); output max top;
    void event(void) {
        double z = (x - p[0]) / p[1];
        for (int i = 0; i < len(hits); i++) z += hits[i] * t[extra];
        fill(nll, scale * z * z / 2 + log(p[1]) + uniform());
        if (x > cut) fill(h, z, scale);
        fill(top, z);
    }"""
)
TABLES = {"t": [0.5, 0.25]}


def events(count, seed=1):
    random = np.random.default_rng(seed)
    offsets = np.r_[0, random.integers(0, 3, count).cumsum()]
    hits = warpfold.Jagged(random.random(offsets[-1], "f4"), offsets)
    return {"x": random.normal(size=count), "hits": hits}


def bind(data, device="reference", **options):
    return KERNEL.bind(data, tables=TABLES, device=device, seed=3, **options)


def test_each_set_has_the_bits_of_a_run_alone(device):
    count = 500 if device == "reference" else 150_000  # several blocks and claims
    sets = {"p": np.random.default_rng(2).uniform(1, 2, (7, 2)), "cut": np.arange(7) / 10}
    with bind(events(count), device, threads=3) as job:
        many = job.run_many({**sets, "scale": 2})
        alone = [
            job.run({"p": p, "cut": cut, "scale": 2}) for p, cut in zip(*sets.values(), strict=True)
        ]
        assert many == alone == job.run_many(sets)
    assert len({result.digest for result in many}) == 7
    assert many[4].to_dict()["origin"] == alone[4].to_dict()["origin"]
    assert many[4].to_dict()["origin"] != alone[3].to_dict()["origin"]  # it has the params
    assert many[4].events == count
    assert list(many["nll"]) == [result["nll"] for result in alone]
    assert many[2:]["h"].shape == (5, 8)


def test_bins_of_different_keys_are_never_stacked():
    source = """param int k = 1, w = 1; output sum s(key(int)); output top t(1);
        void event(void) { fill(s, k, w); }"""
    with warpfold.Kernel(source).bind(n=1, device="reference") as job:
        assert job.run_many({"w": [3, 4]})["s"].tolist() == [[3], [4]]
        for name in "st":
            with pytest.raises(warpfold.UsageError, match="make no array"):
                job.run_many({"k": [1, 2]})[name]


def test_the_job_keeps_its_own_params():
    with bind(events(20)) as job:
        assert len(job.run_many({"p": [[0, 1]]})) == 1
        with pytest.raises(warpfold.UsageError, match="'p' needs a value"):
            job.run()
        before = job.run({"p": [1, 2]})
        assert job.run_many({"p": [[3, 4], [5, 6]], "scale": [7, 8]})[1] != before
        assert job.run() == before
        assert job.run_many({"p": np.empty((0, 2))}) == []


def test_the_lowest_set_that_fails_is_named(device):
    with bind(events(300), device, params={"p": [0, 1]}) as job:
        before = job.run()
        with pytest.raises(warpfold.EventError, match=r"(?s)with set 2 of the params.*index 7"):
            job.run_many({"extra": [0, 1, 7, 9]})
        assert job.run_many({"extra": [1, 0]})[1] == before


def test_a_set_that_is_not_finite_says_so():
    with bind(events(20)) as job, pytest.warns(warpfold.RunWarning, match="'nll'"):
        good, bad = job.run_many({"p": [[0, 1], [0, -1]]})
    assert (good.not_finite, bad.not_finite) == ({}, {"nll": 0})


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"p": np.ones((2, 5))}, r"needs the shape \(sets, 2\), not \(2, 5\)"),
        ({"p": np.ones(2)}, "for one set, use run"),
        ({"p": np.ones((3, 2)), "cut": [1, 2]}, "3 of 'p', 2 of 'cut'"),
        ({"q": [1, 2]}, "no param 'q'"),
        ({"p": [0, 1], "extra": [1, 0.5]}, "'extra'.*cannot hold 0.5"),
        ([{"p": [0, 1]}], "takes {param: array}"),
    ],
)
def test_wrong_sets(params, message):
    with bind(events(3)) as job, pytest.raises(warpfold.UsageError, match=message):
        job.run_many(params)


def test_rows_need_runs_of_their_own():
    kernel = warpfold.Kernel("param int a; output rows r(int a); void event(void) { fill(r, a); }")
    with pytest.raises(warpfold.UsageError, match="rows runs one set"):
        kernel.bind(n=1, device="reference").run_many({"a": [1, 2]})


def test_many_sets_can_be_cancelled():
    with bind(events(2000), params={"p": [0, 1]}) as job:
        before = job.run()
        threading.Timer(0.1, job.cancel).start()
        with pytest.raises(warpfold.Cancelled):
            job.run_many({"scale": np.arange(20_000)})
        assert job.run() == before


def test_rebind_gives_the_result_of_a_new_job(device, tmp_path):
    params = {"p": [0.5, 2]}
    with bind(events(100), device, params=params) as job:
        for count in 300, 0, 50:
            data = events(count, count)
            wanted = bind(data, params=params).run()
            job.rebind(data)
            data["x"][:] = 0  # the job has a copy
            assert job.run() == wanted


def test_rebind_between_files_and_arrays(tmp_path):
    kernel = warpfold.Kernel("input double x; output sum s; void event(void) { fill(s, x); }")
    np.savez(tmp_path / "a.npz", y=[1.0, 2.0])
    with kernel.bind({"y": [5.0]}, columns={"x": "y"}, device="reference") as job:
        job.rebind(tmp_path / "a.npz")
        assert job.run()["s"] == 3
        for wrong in (
            tmp_path / "none.npz",
            {"z": [1.0]},
            {"y": np.ones((2, 2))},
            {"y": [2**60 + 1]},
        ):
            with pytest.raises(warpfold.Error):
                job.rebind(wrong)
            assert job.run()["s"] == 3
        job.rebind({"y": np.arange(5)})
        assert job.run()["s"] == 10


def test_a_run_takes_new_tables(device):
    data, params = events(100), {"p": [0, 1]}
    first, second = warpfold.Table([1.0]), warpfold.Table([2.0, 3.0])
    wanted = [
        KERNEL.run(data, params=params, tables={"t": [t]}, device="reference") for t in (1, 2)
    ]
    with KERNEL.bind(data, params=params, tables={"t": first}, device=device) as job:
        assert job.run() == wanted[0]
        assert job.run(tables={"t": np.array([2.0])}) == job.run() == wanted[1]
        assert job.run(tables={"t": first}) == wanted[0]
        assert job.run_many({"scale": [1]}, tables={"t": second}) == [wanted[1]]
    # The closed job is kept for the next, with the table that it had last.
    assert KERNEL.bind(data, params=params, tables={"t": first}, device=device).run() == wanted[0]


def test_a_plain_run_leaves_nothing_behind():
    kernel = warpfold.Kernel(
        "input double x, y = 10; output sum s; void event(void) { fill(s, x + y); }"
    )
    x = np.ones(4)
    for _ in range(2):
        assert kernel.run({"x": x, "y": x}, device="reference")["s"] == 8
        assert kernel.run({"x": x, "y": x}, device="reference")["s"] == 8
        with pytest.warns(warpfold.RunWarning, match="default"):
            assert kernel.run({"x": x}, device="reference")["s"] == 44
        masked = {"x": x, "y": np.ma.array(x, mask=[1, 0, 0, 0])}
        assert kernel.run(masked, device="reference")["s"] == 17


def test_what_depends_on_params_is_compiled_after_many_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPFOLD_CACHE", str(tmp_path))
    kernel = warpfold.Kernel("param double a; output sum s; void event(void) { fill(s, erfc(a)); }")
    values = {"a": np.linspace(-3, 30, 2100)}
    with kernel.bind(n=1, device="cpu") as job:
        job.run({"a": 0.0})
        entries = len(list(tmp_path.rglob("*")))
        interpreted = job.run_many(values)
        deadline = time.monotonic() + 60
        while len(list(tmp_path.rglob("*"))) == entries:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        time.sleep(0.05)
        assert job.run_many(values) == interpreted
