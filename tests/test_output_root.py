"""ROOT files of results, as uproot and ROOT read them, and the JSON histograms as UHI does."""

import json
import math

import numpy as np
import pytest
from outputs import EVERY_KIND, Root, save

CLASSES = {"TH1D": "mass pt cuts per empty", "TH2D": "map varied", "TH3D": "cube"}
CLASSES |= {"TProfile": "average profile", "TProfile2D": "surface", "TProfile3D": "volume"}
CLASSES |= {"TParameter<Long64_t>": "n jets", "TParameter<double>": "total huge low high never"}
CLASS_OF = {name: kind for kind, names in CLASSES.items() for name in names.split()}


def with_flow(histogram, values):
    """An array of a UHI histogram, with the empty flow bins that ROOT gives categories too."""
    padding = [(1, 1) if "categories" in axis else (0, 0) for axis in histogram["axes"]]
    return np.pad(np.array(values, float), padding)


def exact_sums(result, name, role):
    """The sums in a result file's state, each rounded once, in ROOT's order of cells."""
    histogram = result["outputs"][name]["value"]
    sums = np.zeros(np.shape(histogram["storage"]["values"]))
    state = next(state for state in result["state"] if state["name"] == name)
    for cell, value in state[role]:
        sums.flat[cell] = float.fromhex(value) if isinstance(value, str) else value
    return with_flow(histogram, sums).ravel("F").tolist()


def binned(outputs, *kinds):
    found = {name: output["value"] for name, output in outputs.items() if output["kind"] in kinds}
    return {name: value for name, value in found.items() if isinstance(value, dict)}


def check_axis(found, axis):
    assert found.member("fTitle") == axis.get("metadata", {}).get("label", "")
    assert found.labels() == axis.get("categories")
    assert list(found.member("fXbins")) == axis.get("edges", [])
    if axis["type"] == "regular":
        range_ = [found.member(name) for name in ("fNbins", "fXmin", "fXmax")]
        assert range_ == [axis["bins"], axis["lower"], axis["upper"]]


def test_uproot_reads_histograms_exactly(warpfold):
    uproot = pytest.importorskip("uproot")
    outputs = save(warpfold, "r.root")
    with uproot.open(warpfold.folder / "r.root") as file:
        assert file.classnames(cycle=False) == CLASS_OF
        for name, histogram in binned(outputs, "histogram", "sum").items():
            storage = histogram["storage"]
            values = with_flow(histogram, storage["values"])
            variances = with_flow(histogram, storage.get("variances", storage["values"]))
            assert (file[name].values(flow=True) == values).all(), name
            assert (file[name].variances(flow=True) == variances * (name != "per")).all(), name
        for name, histogram in binned(outputs, "histogram", "sum", "mean").items():
            for found, axis in zip(file[name].axes, histogram["axes"], strict=True):
                check_axis(found, axis)
        assert file["mass"].values(flow=True)[[0, -1]].all()
        assert file["mass"].member("fEntries") == 2000


def test_uproot_reads_profiles_and_scalars_exactly(warpfold):
    uproot = pytest.importorskip("uproot")
    outputs = save(warpfold, "r.root", "r.json")
    result = json.loads((warpfold.folder / "r.json").read_text())
    with uproot.open(warpfold.folder / "r.root") as file:
        for name in ["n", "jets", "total", "huge", "low", "high"]:
            assert file[name].member("fVal") == outputs[name]["value"]
        assert file["never"].member("fVal") == -math.inf
        assert file["average"].counts(flow=True).tolist() == [0, 2000, 0]
        for name in binned(outputs, "mean"):
            found, weighted = file[name], name == "volume"
            contents = found.base(uproot.models.TArray.Model_TArray)[0]
            assert list(contents) == exact_sums(result, name, "x")
            assert list(found.member("fSumw2")) == exact_sums(result, name, "xx")
            weights = exact_sums(result, name, "w" if weighted else "fills")
            assert list(found.member("fBinEntries")) == weights
            squares = exact_sums(result, name, "ww") if weighted else []
            assert list(found.member("fBinSumw2")) == squares


DUMP = """
void macro() {
    TFile file("twice.root");
    for (auto key : *file.GetListOfKeys()) {
        TObject *object = file.Get(key->GetName());
        printf("%s %s", object->GetName(), object->ClassName());
        if (auto h = dynamic_cast<TH1 *>(object))
            for (int i = 0; i < h->GetNcells(); i++)
                printf(" %a %a", h->GetBinContent(i), h->GetBinError(i));
        if (auto p = dynamic_cast<TParameter<double> *>(object)) printf(" %a", p->GetVal());
        if (auto p = dynamic_cast<TParameter<Long64_t> *>(object)) printf(" %a", 1. * p->GetVal());
        puts("");
    }
    puts(file.Get<TH2>("varied")->GetYaxis()->GetBinLabel(2));
    TFile update("r.root", "update");
    TH1 *mass = update.Get<TH1>("mass");
    double mean = mass->GetMean(), width = mass->GetStdDev();
    mass->ResetStats();
    printf("%d\\n", mean == mass->GetMean() && width == mass->GetStdDev());
    mass->Write("copy");
}
"""


def test_root_reads_adds_and_updates_the_file(warpfold):
    root = Root(warpfold.folder)
    outputs = save(warpfold, "r.root")
    root("hadd", "-v", 0, "twice.root", "r.root", "r.root")
    *lines, label, same_statistics = root.macro(DUMP).splitlines()
    assert (label, same_statistics) == ("up", "1")
    assert {line.split()[0]: line.split()[1] for line in lines} == CLASS_OF
    found = {name: [*map(float.fromhex, rest)] for name, _, *rest in map(str.split, lines)}
    for name, histogram in binned(outputs, "histogram").items():
        storage = histogram["storage"]
        values = with_flow(histogram, storage["values"]).ravel("F")
        variances = with_flow(histogram, storage.get("variances", storage["values"])).ravel("F")
        assert found[name][::2] == list(2 * values), name
        assert found[name][1::2] == list(np.sqrt(2 * variances)), name
    for name, factor in {"n": 2, "total": 2, "low": 1, "high": 1}.items():
        assert found[name] == [factor * outputs[name]["value"]]


# Events 0 and 1 fill nothing, the weights of 2 and 3 cancel, and so do the values of 4 and 5.
AWKWARD_SHARDS = """
output min low;
output max high;
output sum total, per(integer(0, 2)), named(category("a", "b"));
output weighted histogram h(integer(0, 2)), same(integer(0, 1)), cuts(category("a", "b"));
output weighted histogram varied(integer(0, 2), category("a", "b"));
output weighted mean m, profile(integer(0, 1)), labelled(category("a", "b"));
void event(void) {
    int i = event_number() % 2, shard = event_number() / 2;
    if (shard == 0) return;
    double w = shard == 1 && i ? -1 : 1, x = shard == 2 ? 1 - 2 * i : 3 + i;
    fill(low, x), fill(high, -x), fill(total, x), fill(per, i, w), fill(named, i, w);
    fill(h, i, w), fill(same, 0, w), fill(cuts, 1, w), fill(varied, i, 1, w);
    fill(m, x, w), fill(profile, 0, x, w), fill(labelled, 1, x, w);
}"""


def save_shards(warpfold):
    for i in range(4):
        words = ["--shard", f"{i}/4", "-o", f"{i}.root", "-o", f"{i}.json"]
        warpfold.run(AWKWARD_SHARDS, "-n", 8, "--device", "reference", *words)


def test_a_histogram_whose_weights_cancel_has_entries(warpfold):
    uproot = pytest.importorskip("uproot")
    save_shards(warpfold)
    with uproot.open(warpfold.folder / "0.root") as empty:
        assert (empty["low"].member("fVal"), empty["h"].member("fEntries")) == (math.inf, 0)
    with uproot.open(warpfold.folder / "1.root") as cancelled:
        assert all(cancelled[name].member("fEntries") > 0 for name in ("per", "h", "same"))


@pytest.mark.parametrize("order", ["0123", "3210", "1203"])
def test_hadd_agrees_with_merge(warpfold, order):
    root, uproot = Root(warpfold.folder), pytest.importorskip("uproot")
    save_shards(warpfold)
    root("hadd", "-v", 0, "added.root", *(f"{i}.root" for i in order))
    warpfold("merge", "?.json", "-o", "merged.root")

    def numbers(item):
        if "fVal" in item.all_members:
            return item.member("fVal")
        arrays = [item.member(name, none_if_missing=True) for name in ("fSumw2", "fBinEntries")]
        arrays.append(item.base(uproot.models.TArray.Model_TArray)[0])
        return [list(array) for array in arrays if array is not None]

    added, merged = (uproot.open(warpfold.folder / f"{name}.root") for name in ("added", "merged"))
    for name in merged.keys(cycle=False):
        assert numbers(added[name]) == numbers(merged[name]), name


def test_a_large_histogram_spans_several_compressed_blocks(warpfold):
    uproot = pytest.importorskip("uproot")
    kernel = """
        output histogram h(integer(0, 1500), integer(0, 1500));
        void event(void) { fill(h, event_number(), 1499 - event_number()); }
    """
    warpfold("run", warpfold.kernel(kernel), "-n", 1500, "--device", "reference", "-o", "r.root")
    with uproot.open(warpfold.folder / "r.root") as file:
        assert (
            file.key("h").data_uncompressed_bytes > 2**24 > 50 * file.key("h").data_compressed_bytes
        )
        assert (file["h"].values() == np.eye(1500)[::-1]).all()


def test_a_scaled_count_keeps_its_error(warpfold):
    uproot = pytest.importorskip("uproot")
    save(warpfold, "r.json", kernel="output count n; void event(void) { fill(n); }", events=8)
    warpfold("add", "r.json:0.25", "-o", "r.root")
    with uproot.open(warpfold.folder / "r.root") as file:
        assert (file["n"].values().tolist(), file["n"].variances().tolist()) == ([2], [0.5])


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("histogram h(" + ", ".join(["integer(0, 2)"] * 4) + ")", "'h' has 4 axes"),
        ("max h(integer(0, 2))", "'h' is a max in each bin"),
        ("weighted mean h(integer(0, 8000), integer(0, 8000))", "'h' has too many bins"),
    ],
)
def test_what_root_cannot_hold_is_refused_before_the_run(warpfold, output, message):
    kernel = f"output {output}; void event(void) {{ assert(0); }}"
    assert message in warpfold.fail(kernel, "-n", 1, "-o", "r.root", status=2)
    assert not list(warpfold.folder.glob("r.*"))


def test_show_converts_what_it_can(warpfold):
    save(warpfold, "r.json", "r.svg", "r.html", "r.root")
    warpfold("show", "r.json", "-o", "s.svg", "-o", "s.html", "-o", "s.root")
    for kind in ["svg", "html"]:
        again, first = (warpfold.folder / f"{name}.{kind}" for name in "sr")
        assert again.read_text() == first.read_text()
    assert (warpfold.folder / "s.root").stat().st_size == (
        warpfold.folder / "r.root"
    ).stat().st_size
    save(warpfold, "m.json", kernel="output min m(integer(0, 2)); void event(void) {}")
    assert "'m' is a min" in warpfold("show", "m.json", "-o", "m.root", status=2).stderr


def test_no_file_replaces_an_input_or_another_output(warpfold, fixtures):
    data = (fixtures / "muons.root").read_bytes()
    (warpfold.folder / "in.root").write_bytes(data)
    kernel = "input float Muon_pt[]; output rows r(float pt[]); void event(void) {}"
    for words, message in [
        ("-o ./in.root", "the job reads it"),
        ("--rows r=./in.root", "the job reads it"),
        ("--rows r=./in.root --checkpoint c.json", "the job reads it"),
        ("-o out.root --rows r=./out.root", "already takes the rows of 'r'"),
    ]:
        assert message in warpfold.fail(kernel, "in.root", *words.split(), status=2)
    one_liner = warpfold("hist", "Muon_pt", "in.root", "-o", "in.root", status=2)
    assert "the job reads it" in one_liner.stderr
    assert [path.read_bytes() for path in warpfold.folder.glob("*.root*")] == [data]


def test_json_histograms_validate_against_the_uhi_schema(warpfold):
    schema = pytest.importorskip("uhi.schema")
    errors = pytest.importorskip("fastjsonschema")
    extremes = 'output min least(integer(0, 2)); output max most(integer(0, 2), category("a"));'
    kernel = extremes + EVERY_KIND.replace("fill(n);", "fill(least, 1, x);")
    outputs = save(warpfold, kernel=kernel, events=30)
    histograms = binned(outputs, "histogram", "sum", "mean", "min", "max")
    assert len(histograms) == 13
    assert [event is None for event in outputs["least"]["event"]] == [True, True, False, True]
    for histogram in histograms.values():
        schema.validate_histogram(histogram)
    histograms["least"]["storage"]["values"][0] = None
    with pytest.raises(errors.JsonSchemaException):
        schema.validate_histogram(histograms["least"])
