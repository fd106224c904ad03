"""Other libraries' arrays mean here what they mean at home."""

import math
from fractions import Fraction

import numpy as np
import pytest

ak, pa, pd, pl = map(pytest.importorskip, ["awkward", "pyarrow", "pandas", "polars"])
pytestmark = pytest.mark.filterwarnings("ignore:.*(default|not finite)")

HERE = {"device": "reference"}
SUM = "output sum s; void event(void) { fill(s, x); }"
SUM_OF_ITEMS = "output sum s; void event(void) { for (int i = 0; i < len(x); i++) fill(s, x[i]); }"
BASE = 1_700_000_000_000_000_000


def total(wf, declaration, data, **options):
    kernel = wf.Kernel(f"input {declaration}; {SUM_OF_ITEMS if '[]' in declaration else SUM}")
    return kernel.run(data, **HERE, **options)["s"]


# ---- Subclasses and behaviours


def test_subclasses_are_what_they_subclass(wf):
    class Frame(pd.DataFrame):
        pass

    class Series(pd.Series):
        pass

    class Events(ak.Array):
        pass

    assert math.isnan(total(wf, "double x = 0", Frame({"x": [1, math.nan], "name": ["a", 2]})))
    assert math.isnan(total(wf, "double x = 0", Series([1, math.nan])))
    assert wf.sum(Frame({"a": [1, 2], "b": [3, 4]}), **HERE) == 10
    assert total(wf, 'double x[] from "Jet.pt"', Events([{"Jet": [{"pt": 2.0}] * 2}])) == 4
    assert wf.sum(Events([[1, 2], [3]]), **HERE) == 6


def test_vectors_give_their_fields_and_what_follows_from_them(wf):
    vector = pytest.importorskip("vector")
    fields = {"pt": [1.0, 5], "phi": [math.pi, 0]}
    for made in (vector.zip(fields), vector.array(fields)):
        for name, expected in (("pt", 6), ("px", 4)):
            assert total(wf, f'double x from "{name}" = 0', made) == expected
            assert total(wf, f'double x from "MET.{name}" = 0', {"MET": made}) == expected
        with pytest.raises(wf.DataError, match="no column"):
            total(wf, 'double x from "MET.ndim"', {"MET": made})
    with pytest.raises(wf.UsageError, match="records"):
        wf.sum(vector.zip(fields))


@pytest.mark.filterwarnings("ignore")
def test_coffeas_events_give_the_files_result(wf, dimuon, muons):
    nanoevents = pytest.importorskip("coffea.nanoevents")

    class Schema(nanoevents.NanoAODSchema):
        error_missing_event_ids = False

    for mode in ("eager", "virtual"):
        factory = nanoevents.NanoEventsFactory.from_root(
            {str(muons): "Events"}, mode=mode, schemaclass=Schema
        )
        events = factory.events()
        assert dimuon.run(events, **HERE) == dimuon.run(muons, **HERE)
        chosen = events[ak.num(events.Muon) > 1]
        chosen["Muon"] = chosen.Muon[chosen.Muon.pt > 25]
        assert total(wf, 'float x[] from "Muon.pt"', chosen) == wf.sum(chosen.Muon.pt, **HERE) > 0


def test_pylhes_events(wf, tmp_path):
    pylhe = pytest.importorskip("pylhe")
    particles = "21 -1 0 0 501 502 3.0 4.0 12.0 13.0 0.0 0.0 9.0\n" * 2
    events = f"<event>\n2 1 0.5 91.2 0.0078 0.118\n{particles}</event>\n" * 3
    init = "<init>\n2212 2212 6500 6500 0 0 0 0 3 1\n1.0 0.1 1.0 1\n</init>\n"
    path = tmp_path / "a.lhe"
    path.write_text(f'<LesHouchesEvents version="3.0">\n{init}{events}</LesHouchesEvents>\n')
    found = pylhe.to_awkward(pylhe.LHEFile.fromfile(path).events)
    assert total(wf, 'double x from "eventinfo.weight" = 1', found) == 1.5
    assert total(wf, 'double x[] from "particles.vector.pt" = {}', found) == 30
    assert total(wf, 'int x[] from "particles.id"', found) == 126


def test_a_named_index_is_a_column(wf):
    frame = pd.DataFrame({"x": [1.0, 2], "y": 1}).set_index("x")
    assert total(wf, "double x = 5, y", frame) == 3


@pytest.mark.parametrize("make", [pl.Series, pa.array, pd.Series, ak.Array])
def test_any_column_is_a_param(wf, make):
    kernel = wf.Kernel(f"param double x[2]; {SUM_OF_ITEMS}")
    assert kernel.run(n=1, params={"x": make([0.123456789, 0])}, **HERE)["s"] == 0.123456789


def test_a_batch_is_as_long_as_its_columns(wf, muons):
    batches = ({"file": "a.root", "x": np.ones(100)} for _ in range(2))
    assert total(wf, "double x", batches, n=150) == 150
    uproot = pytest.importorskip("uproot")
    with uproot.open(muons) as file:
        trees, once = iter([file["Events"]] * 2), total(wf, 'float x from "MET_pt"', muons)
        assert total(wf, 'float x from "MET_pt"', trees) == 2 * once


# ---- Missing values


def with_a_gap():
    values = [4, None, 1, 7]
    masked = np.ma.array([4, 999, 1, 7], mask=[0, 1, 0, 0])
    yield from (values, masked, list(masked), np.array(values), ak.Array(values), pl.Series(values))
    yield from (pa.array(values), pa.chunked_array([values[:2], values[2:]]))
    yield from (pd.Series(values, dtype=dtype) for dtype in ("Int64", "int64[pyarrow]", object))


@pytest.mark.parametrize("column", list(with_a_gap()), ids=lambda column: type(column).__name__)
def test_masks_none_and_nulls_mean_one_thing(wf, column):
    assert total(wf, "int x = 100", column) == total(wf, "int x = 100", {"x": column}) == 112
    with pytest.raises(wf.EventError, match="entry 1.*null"):
        total(wf, "int x", column)
    for _ in range(2):  # the second takes a short cut, once the type is known
        assert wf.sum(np.arange(3)) == 3 and wf.sum(column) == 12
    found = wf.stats(column, **HERE)
    assert (found.count, found.mean, found.argmin, found.argmax) == (3, 4, 2, 3)
    assert wf.histogram(column, 2, **HERE)[0].tolist() == [1, 2]
    assert wf.histogram(column, "sqrt", **HERE)[0].sum() == 3
    assert wf.histogram(column, 2, weights=[1, 2, 4, 8], **HERE)[0].tolist() == [4, 9]
    assert wf.histogram([0, 0, 1, 1], 2, weights=column, **HERE)[0].tolist() == [4, 8]
    with pytest.raises(wf.DataError, match="masked"):
        wf.Kernel("table int t[]; output count n; void event(void) {}").run(
            n=1, tables={"t": column}
        )


def test_missing_lists_and_items(wf):
    def forms(lists):
        return lists, ak.Array(lists), pa.array(lists), pl.Series(lists), pd.Series(lists)

    for column in forms([[1, 2], None, []]):
        assert total(wf, "int x[] = {100}", column) == 103
        with pytest.raises(wf.EventError, match="entry 1.*no default"):
            total(wf, "int x[]", column)
    row = np.ma.array([1, 999], mask=[0, 1])
    for column in [*forms([[1, None], [2, 0]]), [row, [2, 0]], np.ma.stack([row, [2, 0]])]:
        with pytest.raises(wf.EventError, match="item of the list is null"):
            total(wf, "int x[] = {}", column)
        assert wf.sum(column, **HERE) == 3
    assert wf.sum(wf.Jagged(row, np.array([0, 2])), **HERE) == 1


@pytest.mark.parametrize("make", [list, ak.Array, pa.array, pl.Series, pd.Series])
def test_columns_that_have_no_type(wf, make):
    assert total(wf, "double x[]", {"x": make([[], []])}) == 0
    assert wf.sum(make([[], []]), **HERE) == 0
    if make is not pd.Series:
        assert total(wf, "double x = 3", {"x": make([None, None])}) == 6
        assert wf.sum(make([None, None]), **HERE) == 0


def test_missing_categories_and_empty_frames(wf):
    assert wf.sum(pd.Series([1, 2, None], dtype="category"), **HERE) == 3
    assert wf.sum(pd.DataFrame(), **HERE) == 0


def test_nan_in_a_list_of_pandas_is_a_value(wf):
    assert math.isnan(total(wf, "double x[]", pd.DataFrame({"x": [[1.0, math.nan], []]})))


# ---- Weights


def test_weights_are_broadcast_before_they_are_flattened(wf):
    def sums(values, weights):
        return wf.histogram(values, 2, (0, 2), weights=weights, **HERE)[0].tolist()

    jets = [[0.5, 0.5], [], [1.5]]
    jagged = wf.Jagged(np.array([9, 0.5, 0.5, 1.5]), np.array([1, 3, 3, 4]))
    for values in (jets, pd.Series(jets), ak.Array(jets), pa.array(jets), pl.Series(jets), jagged):
        for weights in (ak.Array([1, 10, 100]), np.array([1, 10, 100]), [[1, 1], [], [100]]):
            assert sums(values, weights) == [2, 100]
        assert sums(values, 3) == [6, 3]
        assert sums(values, [None, 1, 5]) == [0, 5]
        with pytest.raises(wf.DataError, match="do not fit"):
            sums(values, ak.Array([[1], [1], [100]]))
    assert sums(ak.Array([0.5, None, 1.5]), ak.Array([1, 2, None])) == [1, 0]
    square = np.array([[0.5, 0.5], [0.5, 1.5]])
    assert sums(ak.Array(square), [1, 10]) == sums(square, [[1], [10]]) == [12, 10]
    assert sums(square.T, 2) == [6, 2]
    with pytest.raises(wf.DataError, match="shape"):
        sums(square, [1, 10])


# ---- 64-bit integers


@pytest.mark.parametrize(
    "values",
    [
        [BASE + 5, BASE + 1, BASE + 9, BASE + 1],
        [2**63 - 2, 2**63 - 1, -(2**63) + 1, -(2**63), 3],
        [2**64 - 2, 2**64 - 1, 2**64 - 3],
        [2**53 + 1],
    ],
)
def test_stats_of_wide_integers(wf, values):
    found, mean = wf.stats(values, **HERE), Fraction(sum(values), len(values))
    assert (found.sum, found.mean) == (sum(values), float(mean))
    assert (found.min, found.max) == (min(values), max(values))
    assert (found.argmin, found.argmax) == (values.index(min(values)), values.index(max(values)))
    if len(values) > 1:
        assert found.variance == float(sum((x - mean) ** 2 for x in values) / (len(values) - 1))


def test_histograms_of_wide_integers(wf):
    def counts(*arguments):
        return wf.histogram(*arguments, **HERE)[0].tolist()

    stamps = BASE + np.arange(1002)
    for x in (stamps, stamps.astype("u8"), pa.array(stamps)):
        assert counts(x, BASE + np.arange(0, 1001, 250)) == [250, 250, 250, 251]
        assert counts(x, [-math.inf, BASE + 512.0, math.inf]) == [512, 490]
        assert counts(x, 2, (BASE + 1, BASE + 1000)) == [511, 489]
        assert sum(counts(x, 2)) == 1002
    assert sum(counts(stamps + 129, 2)) == 1002  # the least rounds up
    assert counts([2**63 - 1, 2**63 - 2], [0, 2**63 - 1, 2**63 - 1]) == [1, 1]
    assert counts([float(BASE), BASE + 256.0], [BASE + 1, BASE + 256]) == [1]


def test_integers_among_floats_are_never_rounded(wf):
    columns = {"a": [2**60 + 1, -(2**60)], "b": [0.5, 0.0]}
    listed = [*columns["a"], 0.5]
    for mixed in (pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns), listed):
        assert wf.sum(mixed, **HERE) == 1.5
        with pytest.raises(wf.DataError, match="rounded"):
            wf.stats(mixed, **HERE)
    assert wf.sum([2**70 + 1, -1], **HERE) == 2**70
    assert wf.sum([2**63 + 1, -2], **HERE) == 2**63 - 1
    assert wf.stats(pd.DataFrame({"a": [1, 9], "b": [0.5, 2]}), **HERE).argmax == 2
    with pytest.raises(wf.DataError, match="rounded"):
        total(wf, "double x", listed)
    rows = [np.array([2**60 + 1], "u8"), np.array([-(2**60)])]
    assert total(wf, "int64_t x[]", rows) == 1


# ---- Bound arrays, and forks


@pytest.mark.parametrize("dtype", ["f8", "f4", "i4", ">f8"])
def test_a_job_keeps_the_values_that_it_was_bound_to(wf, dtype):
    x = np.ones(10, dtype)
    with wf.Kernel(f"input double x; {SUM}").bind(x, **HERE) as job:
        x[:] = 2
        assert job.run()["s"] == 10


def test_opencl_after_a_fork_is_an_error(python, devices):
    if "opencl" not in devices:
        pytest.skip("opencl is not among the usable devices")
    script = """import os, signal, warpfold
kernel = warpfold.Kernel("output count n; void event(void) { fill(n); }")
kernel.run(n=10, device="opencl")
if os.fork() == 0:
    signal.alarm(60)
    try:
        kernel.run(n=10, device="opencl")
    except warpfold.DeviceError as failure:
        print(failure, kernel.run(n=7)["n"], flush=True)
    os._exit(0)
os.wait()"""
    said = python(script)
    assert "after a fork" in said and said.endswith(" 7\n")


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "?"])
def test_nulls_are_found_in_any_slice(wf, dtype):
    rng = np.random.default_rng(1)
    values, missing = rng.integers(0, 99, 200).astype(dtype), rng.random(200) < 0.3
    whole = pa.array(values, mask=missing)
    kernel = wf.Kernel("input double x = -1; output rows r(double x); void event() { fill(r, x); }")
    for first, count in (0, 200), (3, 16), (5, 190), (8, 64), (71, 9):
        part = slice(first, first + count)
        assert wf.sum(whole[part]) == values[part][~missing[part]].sum()
        result = kernel.run({"x": whole[part]}, **HERE)
        assert result.defaults == {"x": missing[part].sum()}
        assert (result["r"]["x"] == np.where(missing, -1.0, values)[part]).all()
