"""Kernel.run and Kernel.bind: their inputs, options and errors."""

import json
import pickle
import tracemalloc

import numpy as np
import pytest
from conftest import ROOT

HERE = {"device": "reference"}
MIXED = """
input double x; input float v[2]; input int hits[] from "Track.hits", "hits"; input double w = 1;
output sum total; output rows r(double x, float v[2], int hits[]);
void event(void) {
    double t = x + v[1] + event_number() + uniform();
    for (int i = 0; i < len(hits); i++) t += hits[i];
    fill(total, w * t);
    if (x > 0) fill(r, x, v, hits);
}"""
X, V, HITS = [0.0, 1.5, 2.5], [[1, 2], [3, 4], [5, 6]], [[1], [], [2, 3]]


@pytest.fixture(scope="module")
def mixed(wf):
    return wf.Kernel(MIXED)


@pytest.fixture(scope="module")
def expected(mixed):
    return mixed.run({"x": X, "v": V, "hits": HITS, "w": [1, 1, 1]}, **HERE)


def test_it_gives_the_command_lines_result(warpfold, examples, dimuon, muons):
    words = (
        "--set min_pt=20.1 --events 100:2500 --shard 1/2 --tree Events --device reference".split()
    )
    theirs = warpfold.run(examples / "dimuon.wf", muons, *words)
    options = {"params": {"min_pt": 20.1}, "events": (100, 2500), "shard": (1, 2), "tree": "Events"}
    ours = dimuon.run([muons], **options, **HERE)
    assert (ours.digest, ours.events) == (theirs["digest"], 1200)
    assert "shard" in ours.missing
    again = dimuon.run(muons, **HERE)  # on the same job, which must have forgotten all that
    assert (again["pairs"], again.events, again.missing) == (1584, 3000, None)


def test_one_liners_and_listings(wf, warpfold, muons):
    theirs = json.loads(warpfold("hist", "Muon_pt", muons, "--where", "nMuon > 1", "--json").stdout)
    assert wf.draw("Muon_pt", muons, where="nMuon > 1", **HERE).digest == theirs["digest"]
    assert len(wf.draw("nMuon", muons, bins=(4, 0, 4), **HERE)["hist"].axes[0]) == 4
    assert wf.summarize("nMuon", muons, **HERE)["count"] == 3000
    assert "input float Muon_pt[];" in wf.declare(muons)
    assert "Muon_pt" in str(wf.ls(muons))


def test_rows_come_back_as_arrays(expected):
    rows = expected["r"]
    assert rows.count == 2 and rows["x"].tolist() == X[1:] and rows["v"].tolist() == V[1:]
    assert rows["v"].dtype == np.float32
    assert [items.tolist() for items in rows["hits"]] == HITS[1:]


def test_rows_go_to_arrow_or_to_a_file(wf, mixed, expected, tmp_path):
    pa = pytest.importorskip("pyarrow")
    assert pa.table(expected["r"]).to_pydict() == {"x": X[1:], "v": V[1:], "hits": HITS[1:]}
    columns = {"x": X, "v": V, "hits": HITS, "w": [1, 1, 1]}
    written = mixed.run(columns, rows={"r": tmp_path / "r.npz"}, **HERE)
    assert written == expected and np.load(tmp_path / "r.npz")["x"].tolist() == X[1:]
    with pytest.raises(wf.UsageError, match="2 rows were counted"):
        written["r"]["x"]
    assert pa.table(mixed.run(columns, n=1, **HERE)["r"]).shape == (0, 3)


@pytest.mark.filterwarnings("ignore:input 'w' took its default")
def test_every_container_gives_one_result(wf, mixed, expected, tmp_path):
    pa, pl, pd, ak = map(pytest.importorskip, ["pyarrow", "polars", "pandas", "awkward"])
    parquet = pytest.importorskip("pyarrow.parquet")
    table = pa.table(
        {"x": X, "v": pa.array(V, pa.list_(pa.float32(), 2)), "hits": HITS, "z": list("abc")}
    )
    parquet.write_table(table[:2], tmp_path / "a.parquet")
    parquet.write_table(table[2:], tmp_path / "b.parquet")
    wide = np.column_stack([X, V, X])
    lists = wf.Jagged(np.array([9, 1, 2, 3]), np.array([1, 2, 2, 4], "i4"))
    records = ak.Array({"x": X, "v": np.array(V), "Track": ak.zip({"hits": HITS})})
    for data in (
        {"x": wide[:, 0], "v": wide[:, 1:3], "hits": lists},
        {"x": pd.Series(X), "v": np.asfortranarray(V), "hits": ak.Array([[7], *HITS])[1:]},
        {"x": pl.Series(X), "v": V, "hits": ak.Array(HITS[::-1])[::-1]},
        records,
        records[[2, 1, 0]][::-1],
        table,
        pl.from_arrow(table),
        table.to_pandas(types_mapper=pd.ArrowDtype),
        table.to_reader(max_chunksize=1),
        (records[i : i + 1] for i in range(3)),
    ):
        found = mixed.run(data, **HERE)
        assert (found.digest, found.events) == (expected.digest, 3), type(data)
        assert pickle.loads(pickle.dumps(found))["r"]["hits"][1].tolist() == [2, 3]
    plain = wf.Kernel(MIXED.replace(" + uniform()", ""))  # files have random numbers of their own
    for options in ({}, {"events": (1, 2)}, {"n": 2}, {"events": (2, None)}, {"shard": (1, 2)}):
        streamed = plain.run(tmp_path / "*.parquet", **options, **HERE)
        assert streamed == plain.run(table, **options, **HERE)
        if "shard" not in options:
            pieces = (records[i : i + 1] for i in range(3))
            assert mixed.run(pieces, **options, **HERE) == mixed.run(table, **options, **HERE)


def test_uproots_trees_and_arrays_give_the_files_result(wf, dimuon, muons):
    uproot = pytest.importorskip("uproot")
    expected = dimuon.run(muons, **HERE)
    with uproot.open(muons) as file:
        tree = file["Events"]
        for data in (tree, dict(tree), tree.arrays(library="np"), tree.iterate(step_size=1000)):
            assert dimuon.run(data, **HERE) == expected
    with pytest.raises(wf.UsageError, match="tree="):
        dimuon.run({str(muons): "Events"})


def test_a_dict_is_no_column(wf, mixed):
    with pytest.raises(wf.DataError, match="'hits' needs an array, not a dict"):
        mixed.run({"x": [], "v": np.empty((0, 2)), "hits": {}}, **HERE)


def test_views_are_not_copied(wf):
    x = np.ones((200_000, 2))
    kernel = wf.Kernel("input double x; output sum s; void event(void) { fill(s, x); }")
    tracemalloc.start()
    assert kernel.run(x[::-1, 1], **HERE)["s"] == 200_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000


def test_shapes_axes_and_masks_from_memory(wf, tmp_path):
    kernel = wf.Kernel(
        """#include <tables.wf>
        param double z[2][3] = {0}; table double t[] = {}; table uint32_t mask[][3] = {};
        table grid double g[][] from "eta", "pt" = {}; output sum s;
        void event(void) {
            fill(s, z[1][0] + in_lumi_mask(mask, 1, 5));
            if (has(g)) fill(s, lookup_strict(g, 1.5, 25));
        }"""
    )

    def value(**options):
        return kernel.run(n=1, **options, **HERE)["s"]

    assert value(params={"z": np.arange(6).reshape(2, 3)}) == value(params={"z": [*range(6)]}) == 3
    assert value(tables={"mask": [[2, 1, 1], [1, 1, 9], [1, 2, 3]]}) == 1
    values, pt, eta = np.arange(6).reshape(3, 2), [20, 30, 40, 50], [0, 1, 2]
    assert value(tables={"g": wf.Grid(values, {"pt": pt, "eta": eta})}) == 1
    titled = """output weighted histogram h(edges(20, 30, 40, "p_{T}"), edges(0, 1, 2, "#eta"));
        void event(void) { fill(h, 25, 1.5, 7); }"""
    wf.Kernel(titled).run(n=1, **HERE).save(tmp_path / "h.root")
    histogram = pytest.importorskip("uproot").open(tmp_path / "h.root")["h"]
    assert value(tables={"g": histogram}) == 7
    for options, words in [
        ({"params": {"z": np.zeros((3, 2))}}, "another shape"),
        ({"params": {"z": [[1, 2], [3, 4, 5, 6]]}}, "another shape"),
        ({"tables": {"t": values}}, "one dimension"),
        ({"tables": {"g": wf.Grid(values, {"pt": pt, "phi": eta})}}, "its axes are"),
    ]:
        with pytest.raises(wf.Error, match=words):
            value(**options)
    pytest.importorskip("hist")
    assert value(tables={"g": histogram.to_hist()}) == 7


def test_columns_that_name_nothing_and_csv_options(wf, tmp_path):
    kernel = wf.Kernel("input double x = 100, y = 0; output sum s; void event() { fill(s, x); }")
    with pytest.raises(wf.DataError, match="wieght"):
        kernel.run({"weight": np.ones(2), "y": np.ones(2)}, columns={"x": "wieght"}, **HERE)
    path = tmp_path / "a.csv"
    path.write_text("Title;line\ny;x\n1;1.250\n")
    with pytest.raises(wf.Error, match="decimal=comma"):
        kernel.run(path, **HERE)
    assert kernel.run(path, csv="decimal=comma", **HERE)["s"] == 1250
    assert wf.summarize("x", path, csv="decimal=point", **HERE)["sum"] == 1.25
    assert "Title" in wf.declare(path, csv="header=1,data=3")


def test_params_and_tables(wf, tmp_path):
    kernel = wf.Kernel(
        """#include <tables.wf>
        param float f = 0; param long n = 0; param bool b = false; param double p[2] = {0, 0};
        table double t[][2] = {}; table grid double g[][] = {}; output sum s;
        void event(void) {
            fill(s, f); fill(s, n); fill(s, b); fill(s, p[1] * K);
            if (has(t)) fill(s, t[1][0]);
            if (has(g)) fill(s, g[1][2] + coordinates(g, 1)[2]);
        }""",
        define={"K": 10},
    )

    def value(**options):
        return kernel.run(n=1, **options, **HERE)["s"]

    assert value(params={"f": 0.1}) == float(np.float32(0.1))
    assert value(params={"n": 1e3, "b": True, "p": np.array([1, 2])}) == 1021
    np.save(tmp_path / "t.npy", [[1.0, 2], [3, 4]])
    assert value(tables={"t": [[1, 2], [3, 4]]}) == value(tables={"t": tmp_path / "t.npy"}) == 3
    assert value(tables={"g": wf.Grid([[1, 2, 3], [4, 5, 6]], [[0, 1], [10, 20, 30]])}) == 36
    assert value() == 0
    for options, words in [
        ({"params": {"ff": 1.0}}, "no param 'ff'; did you mean 'f'"),
        ({"params": {"n": 1.5}}, "param 'n'"),
        ({"tables": {"t": np.ones((2, 3))}}, "shape"),
        ({"tables": {"g": wf.Grid(np.ones((3, 2)), [[0, 1], [1, 2, 3]])}}, "shape"),
        ({"seed": -1}, "seed takes a whole number"),
    ]:
        with pytest.raises(wf.UsageError, match=words):
            value(**options)


def test_errors_are_ordinary_and_carry_the_caret(wf, mixed, dimuon):
    with pytest.raises(wf.CompileError, match=r"kernel.wf:1:\d+.*\n.*oops.*\n.*\^") as caught:
        wf.Kernel("void event(void) { oops; }")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.raises(wf.EventError, match=r"(?s)event 1 failed.*\^"):
        wf.Kernel("input int x; output sum s; void event(void) { fill(s, 1 / x); }").run([1, 0])
    with pytest.raises(OSError, match="nothing.root"):
        dimuon.run("nothing.root")
    with pytest.raises(wf.DataError, match=r"'v' needs the shape \(events, 2\)"):
        mixed.run({"x": X, "v": np.transpose(V), "hits": HITS})
    with pytest.raises(wf.DataError, match="no column 'v'"):
        mixed.run({"x": X, "hits": HITS})
    with pytest.raises(wf.UsageError, match="from_file"):
        wf.Kernel("dimuon.wf")
    with pytest.warns(wf.RunWarning, match="'w' took its default") as said:
        mixed.run({"x": X, "v": V, "hits": HITS}, **HERE)
    assert said[0].filename == __file__


@pytest.mark.filterwarnings("ignore:the chain counts some events")
def test_a_bound_job_reads_its_files_once(wf, dimuon, muons, device, tmp_path):
    if device == "opencl":
        pytest.skip("OpenCL is fed from the host, as the CPU is")
    copy = tmp_path / "muons.root"
    copy.write_bytes(muons.read_bytes())
    with dimuon.bind([copy, copy], allow_repeats=True, device=device) as job:
        copy.write_bytes(b"")
        for cut in (0.0, 30, 31.5, 0.0):
            found = job.run({"min_pt": cut})
            assert found == dimuon.run(
                [muons, muons], allow_repeats=True, params={"min_pt": cut}, **HERE
            )
        assert found["pairs"] == 2 * 1584 and job.run() == found
    with pytest.raises(wf.UsageError, match="closed"):
        job.run()


def test_a_bound_job_follows_its_seed_and_survives_a_fault(wf, device, monkeypatch):
    monkeypatch.setenv("POCL_WORK_GROUP_SPECIALIZATION", "0")  # or PoCL compiles twice
    kernel = wf.Kernel(
        "input int x[]; param int i; output sum s; void event(void) { fill(s, x[i] + uniform()); }"
    )
    data = [[1, 2]] * 70 + [[3]] + [[4, 5]] * 70
    job = kernel.bind(data, device=device)
    with pytest.raises(wf.UsageError, match="needs a value"):
        job.run()
    for seed in (0, 1, 0):
        assert job.run({"i": 0}, seed=seed) == kernel.run(data, params={"i": 0}, seed=seed, **HERE)
        with pytest.raises(wf.EventError, match="event 70 failed"):
            job.run({"i": 1})


def test_checkpoint_trace_emit_and_tune(wf, tmp_path):
    kernel = wf.Kernel("output sum s; void event(void) { fill(s, 1); }")
    done = kernel.run(n=1e3, checkpoint=tmp_path / "c.json", **HERE)
    assert (
        wf.load(tmp_path / "c.json") == done == kernel.run(n=1e3, trace=tmp_path / "t.json", **HERE)
    )
    assert json.loads((tmp_path / "t.json").read_text())
    assert "__global__" in kernel.emit("cuda") and "fill" in kernel.emit(stage="ir")
    tuning = kernel.tune(n=1e5, device="cpu", budget=0.01, study=False)
    assert "lanes=" in tuning.winner and tuning.to_dict()["format"] == 1


def test_explain_and_probe(wf, warpfold, examples, dimuon, muons, tmp_path):
    profile = ROOT / "tests/fixtures/profiles/cpu.json"
    words = (
        "explain",
        examples / "dimuon.wf",
        muons,
        "--profile",
        profile,
        "--no-timing",
        "--json",
    )
    theirs = json.loads(warpfold(*words).stdout)
    ours = dimuon.explain(muons, profile=profile, timing=False, report=tmp_path / "r.json")
    assert ours.to_dict().keys() == theirs.keys() and "dimuon.wf" in repr(ours)
    assert json.loads((tmp_path / "r.json").read_text()) == ours.to_dict()
    with pytest.raises(wf.UsageError, match="did you mean 'cpu'"):
        wf.probe(["cpx"])
