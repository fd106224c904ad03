"""Results: their values, their arithmetic, and the libraries that take their histograms."""

import math
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

KERNEL = """
output count n; output sum whole; output mean m; output max top; output min none;
output histogram h(regular(4, 0, 4, "x [mm]"));
output weighted histogram w(edges(0, 1, 4), category("even", "odd"));
output mean profile(integer(0, 2)); output sum totals(integer(0, 2));
void event(void) {
    long i = event_number();
    fill(n); fill(whole, i << 58); fill(m, i); fill(top, i % 5);
    fill(h, i - 1); fill(w, i, i % 2, 0.5); fill(profile, i % 2, i); fill(totals, i % 2, i);
}"""


@pytest.fixture(scope="module")
def run(wf):
    kernel = wf.Kernel(KERNEL)
    return lambda **options: kernel.run(n=10, device="reference", **options)


def test_values(run):
    result = run()
    assert list(result) == "n whole m top none h w profile totals".split()
    assert (result["n"], result["whole"], result["m"], result["top"]) == (10, 45 << 58, 4.5, 4)
    assert (result["m"].count, result["m"].variance, result["top"].event) == (10, 55 / 6, 4)
    assert math.isnan(result["none"]) and result["none"].event is None
    assert result["h"].values(flow=True).tolist() == [1, 1, 1, 1, 1, 5]
    assert result["w"].variances().tolist() == [[0.25, 0], [0.25, 0.5]]
    assert result["w"].counts().tolist() == [[1, 0], [1, 2]]
    assert [list(axis) for axis in result["w"].axes] == [[(0, 1), (1, 4)], ["even", "odd"]]
    assert result["totals"].exact().tolist() == [20, 25]
    assert result.devices[0]["name"] == "reference"
    with pytest.raises(KeyError, match="the outputs are n, whole"):
        result["m2"]


def test_merging_scaling_and_storing(wf, run, tmp_path):
    whole = run()
    shards = [run(shard=(i, 3)) for i in range(3)]
    assert sum(shards) == whole and sum(shards).missing is None and shards[0].events < 10
    with pytest.raises(wf.DataError, match="overlap"):
        whole + shards[1]
    other = run(seed=1)
    scaled = whole * 0.5 + np.float64(2) * other
    assert scaled == wf.add([whole, other], [0.5, 2])
    assert scaled["n"] == 25 and scaled["h"].variances().tolist() == [4.25] * 4
    whole.save(tmp_path / "r.json")
    assert wf.load(tmp_path / "r.json") == pickle.loads(pickle.dumps(whole)) == whole
    assert pickle.loads(pickle.dumps(shards[0])) + shards[1] + shards[2] == whole
    copies = pickle.loads(pickle.dumps(dict(whole)))
    assert copies["m"].count == 10 and copies["h"].axes == whole["h"].axes


def test_results_draw_themselves(run):
    result = run()
    assert result.digest in repr(result)
    whole, one = (ElementTree.fromstring(shown._repr_svg_()) for shown in (result, result["h"]))
    assert "profile" in "".join(whole.itertext())
    assert "x [mm]" in "".join(one.itertext()) and "profile" not in "".join(one.itertext())


def test_names_stay_text_in_a_notebook_and_a_terminal(wf, tmp_path):
    name = "<img src=x>\x1b[2J\u202e"
    label = '"<img src=x>\\033[2J\u202e"'
    path = tmp_path / f"{name}.wf"
    path.write_text(f"output histogram h(category({label}, label = {label})); void event() {{}}")
    kernel = wf.Kernel.from_file(path)
    result = kernel.run(n=1, device="reference")
    assert list(result["h"].axes[0].categories) == [name]
    for shown in kernel, result, result["h"]:
        assert "<img src=x>\\x1b" in repr(shown) and repr(shown).replace("\n", "").isprintable()
    for shown in result, result["h"]:
        assert "<img src=x>" in "".join(ElementTree.fromstring(shown._repr_svg_()).itertext())


def test_hist_and_boost_histogram_take_them(run):
    hist, boost = map(pytest.importorskip, ["hist", "boost_histogram"])
    from uhi.typing.plottable import PlottableHistogram

    result = run()
    for name in ("h", "w", "profile", "totals"):
        ours = result[name]
        assert isinstance(ours, PlottableHistogram)
        for theirs in (hist.Hist(ours), boost.Histogram(ours), ours.to_hist()):
            assert theirs.values().tolist() == ours.values().tolist()
            assert [list(axis) for axis in theirs.axes] == [list(axis) for axis in ours.axes]
            if name != "totals":
                np.testing.assert_allclose(theirs.variances(), ours.variances(), rtol=1e-15)
    assert hist.Hist(result["h"]).axes[0].label == "x [mm]"
    assert hist.Hist(result["h"]).sum(flow=True) == 10


def test_keys_that_hist_cannot_hold_become_its_labels(wf):
    hist = pytest.importorskip("hist")
    source = "output sum s(key(int), key(uint32_t)); void event(void) { fill(s, -7, 1u << 31, 2); }"
    theirs = hist.Hist(wf.Kernel(source).run(n=1, device="reference")["s"])
    assert theirs[hist.loc(-7), "2147483648"] == 2


def test_uproot_writes_them(run, tmp_path):
    uproot = pytest.importorskip("uproot")
    result = run() * 0.5
    names = ("h", "w", "totals")
    with uproot.recreate(tmp_path / "out.root") as file:
        for name in names:
            file[name] = result[name]
    with uproot.open(tmp_path / "out.root") as file:
        for name in names:
            assert file[name].values().tolist() == result[name].values().tolist()
        assert file["h"].variances(flow=True).tolist() == result["h"].variances(flow=True).tolist()
        assert file["w"].axis(0).edges().tolist() == [0, 1, 4]


@pytest.mark.filterwarnings("ignore:Integer weights")
def test_mplhep_plots_them(run):
    mplhep = pytest.importorskip("mplhep")
    from matplotlib.figure import Figure

    result = run()
    (drawn,) = mplhep.histplot(result["h"], ax=Figure().subplots(), flow="none")
    assert drawn.stairs.get_data().values.tolist() == [1, 1, 1, 1]
    drawn = mplhep.hist2dplot(result["w"], ax=Figure().subplots(), flow=None, cbar=False)
    assert drawn.pcolormesh.get_array().sum() == 2
