"""Runs over samples: their lists, params and scales, bad files, and what a fit and the eye get."""

import json
import re

import numpy as np
import pytest
import uproot
from test_mpi import Cluster

KERNEL = """
input double x;
param double shift = 0, lumi = 10;
param bool is_data = false;
enum variation { nominal, jes_up, jes_down };
output count n;
output weighted histogram h(regular(4, 0, 4), category("in", "out", name = "region"),
                            category(enum variation)) as "4j1b";
void event(void) {
    fill(n);
    fill(h, x + shift, "in", nominal, 1.0);
    if (!is_data) fill(h, x + shift, "in", jes_up, 1.5), fill(h, x + shift, "in", jes_down, 0.75);
}"""
SAMPLES = {
    "ttbar": {
        "files": {"a.root": "Events", "b.root": "Events"},
        "metadata": {"xsec": 3, "note": "any"},
        "scale": "xsec * lumi / sum(Runs.genEventSumw)",
    },
    "wjets": {"files": ["c.root"], "params": {"shift": 1}, "metadata": {"xsec": 8}},
    "data": ["d.root"],
}
SCALE = ["--scale", "xsec / entries"]
QUICK = ["--device", "reference"]


@pytest.fixture
def run(warpfold):
    """Each file has 400 events in one bin, and weights that add up to 60."""
    for bin_, name in enumerate("abcd"):
        with uproot.recreate(warpfold.folder / f"{name}.root") as file:
            file.mktree("Events", {"x": "f8"}).extend({"x": bin_ + np.arange(400) / 400})
            file.mktree("Runs", {"genEventSumw": "f8"}).extend({"genEventSumw": [20.0, 40.0]})
    kernel = warpfold.kernel(KERNEL, "k.wf")

    def run(*words, samples=SAMPLES, status=0):
        (warpfold.folder / "s.json").write_text(json.dumps(samples))
        device = [] if "--device" in words else QUICK
        done = warpfold(
            "run", kernel, "--samples", "s.json", *words, *device, "--json", status=status
        )
        return done.stderr if status else json.loads(done.stdout)

    return run


def bins(result, sample):
    values = result["samples"][sample]["outputs"]["4j1b"]["value"]["storage"]["values"]
    return np.array(values)[1:-1, 0, 0].tolist()


def damage(path):
    """Spoils a basket, so that the file still opens."""
    with uproot.open(path) as file:
        at = int(file["Events"]["x"].member("fBasketSeek")[0]) + 200
    content = bytearray(path.read_bytes())
    content[at : at + 50] = bytes(50)
    path.write_bytes(content)


def test_each_sample_has_its_params_and_scale(run, device):
    result = run(*SCALE, "--device", device)
    assert list(result["samples"]) == ["ttbar", "wjets", "data"]
    assert bins(result, "ttbar") == [100, 100, 0, 0]
    assert bins(result, "wjets") == [0, 0, 0, 8]
    assert bins(result, "data") == [0, 0, 0, 400]
    assert result["samples"]["data"]["outputs"]["n"]["value"] == 400
    assert result["events"] == 1600


def test_a_param_that_is_set_is_not_guessed(run):
    def varied(*words):
        outputs = run(*words, samples={"SingleMuon": "a.root"})["samples"]["SingleMuon"]["outputs"]
        return outputs["4j1b"]["value"]["storage"]["values"][1][0][1]

    assert (varied(), varied("--set", "is_data=true")) == (600, 0)


def test_shards_and_checkpoints_give_the_whole(warpfold, run):
    whole = run(*SCALE)
    for index in range(3):
        run(*SCALE, "--shard", f"{index}/3", "-o", f"{index}.json")
    assert "shard 2" in warpfold("merge", "0.json", "1.json", status=1).stderr
    merged = json.loads(warpfold("merge", "2.json", "0.json", "1.json", "--json").stdout)
    assert merged["digest"] == whole["digest"]
    assert run(*SCALE, "--checkpoint", "saved")["digest"] == whole["digest"]
    (warpfold.folder / "saved" / "wjets.json").unlink()
    assert run(*SCALE, "--checkpoint", "saved")["digest"] == whole["digest"]
    run("--shard", "1/3", "-o", "unscaled.json")
    assert (
        "scale of sample 'wjets'" in warpfold("merge", "0.json", "unscaled.json", status=1).stderr
    )


def test_ranks_give_the_whole(warpfold, run):
    whole = run(*SCALE)
    words = ["k.wf", "--samples", "s.json", *SCALE, *QUICK]
    cluster = Cluster(warpfold)
    stdout, _ = cluster.finish(cluster.start(*[[*words, "--json"]] * 4))
    assert json.loads(stdout)["digest"] == whole["digest"]


@pytest.mark.parametrize(
    "edit",
    [
        ('"scale": 0.25', '"scale": 0.5'),
        ("100.0", "101.0"),
        ('"process": "wjets"', '"process": "w"'),
    ],
)
def test_an_edited_result_is_refused(warpfold, run, edit):
    run("-o", "r.json")
    warpfold("show", "r.json")
    path = warpfold.folder / "r.json"
    path.write_text(path.read_text().replace(*edit, 1))
    assert "damaged or was edited" in warpfold("show", "r.json", status=1).stderr


def test_the_fit_gets_a_th1_for_each_process_and_variation(warpfold, run):
    def listed(*names):
        files = [{"path": f"{name}.root", "nevts": 400} for name in names]
        return {"nevts_total": 400 * len(names), "files": files}

    samples = {
        "ttbar": {"nominal": listed("a", "b"), "ME_var": listed("c")},
        "data": {"nominal": listed("d")},
    }
    split = ["--split", "{output}_{region}_{sample}_{variation}", "-o", "h.root"]
    run("--scale", "100 / nevts_total", *split, "-o", "h.html", "-o", "h.svg", samples=samples)
    with uproot.open(warpfold.folder / "h.root") as file:
        names = {
            name.removeprefix("4j1b_in_") for name in file.keys(cycle=False, filter_name="4j1b_in*")
        }
        assert names == {"ttbar", "ttbar_jes_up", "ttbar_jes_down", "ttbar_ME_var", "data"}
        assert file["4j1b_in_ttbar_jes_up"].values().tolist() == [75, 75, 0, 0]
        assert file["4j1b_in_ttbar"].variances().tolist() == [6.25, 6.25, 0, 0]
        assert file["4j1b_in_ttbar_ME_var"].values().tolist() == [0, 0, 100, 0]
    # In the first bin: 2.5 from statistics, +25 -12.5 from jes, and -50 from the other sample.
    page = (warpfold.folder / "h.html").read_text()
    assert "simulation 50 +25.1 -51.6, data 0" in page
    assert "class='unity'" in page


def test_samples_of_one_process_are_added(warpfold, run):
    samples = {
        name: {"files": [f"{name}.root"], "metadata": {"process": "top"}, "scale": 2}
        for name in "ab"
    }
    run("-o", "h.root", "--split", "{sample}_{output}_{region}_{variation}", samples=samples)
    assert uproot.open(warpfold.folder / "h.root")["top_4j1b_in"].values().tolist() == [
        800,
        800,
        0,
        0,
    ]


@pytest.mark.parametrize("words", [[], ["--checkpoint", "saved"]])
@pytest.mark.parametrize(
    "spoil",
    [
        damage,
        lambda p: p.unlink(),
        lambda p: p.write_bytes(p.read_bytes()[:900]),
        lambda p: p.write_text("<html>\nNot found\n"),
    ],
)
def test_a_bad_file_leaves_the_normalisation_too(warpfold, run, spoil, words):
    spoil(warpfold.folder / "b.root")
    assert "b.root" in run(status=1)
    result = run("--skip-bad-files", "bad.txt", *words)
    assert bins(result, "ttbar") == [200, 0, 0, 0]
    assert [(r["kind"], r["name"]) for r in result["remarks"]] == [("skipped", "b.root")]
    assert (warpfold.folder / "bad.txt").read_text().splitlines()[1:] == ["b.root"]


def test_a_plain_job_skips_damage_but_no_mistake(warpfold, run):
    damage(warpfold.folder / "b.root")
    words = ["a.root", "b.root", "c.root", *QUICK, "--skip-bad-files"]
    assert warpfold.run(KERNEL, *words, "bad.txt")["events"] == 800
    assert "no column 'y'" in warpfold.fail(KERNEL, *words, "bad.txt", "--column", "x=y")
    assert "holds something else" in warpfold.fail(KERNEL, *words, "d.root", status=2)


@pytest.mark.parametrize(
    ("samples", "words", "status", "message"),
    [
        ({"a": {"file": "a.root"}}, [], 1, "sample 'a': it has no \"files\""),
        ({"a": {"files": ["a.root"], "params": {"shfit": 1}}}, [], 2, "did you mean 'shift'"),
        ({"a": ["a.root"], "b": ["none.root"]}, [], 1, "sample 'b': .*none.root"),
        ({"a": ["a.root"]}, ["--scale", "xsec"], 2, "xsec is neither"),
        ({"a": ["a.root"]}, ["--scale", "1 / (entries - 400)"], 1, "comes to inf"),
        ({"a": ["a.root"]}, ["--scale", "2 lumi"], 2, "expected one of"),
        ({"a": ["a.root"]}, ["--scale", "sum(Runs.sumw)"], 1, "no column 'sumw'"),
        (SAMPLES, ["a.root"], 2, "no other input"),
        (SAMPLES, ["--split", "{output}", "-o", "h.root"], 2, "needs {sample}"),
        (SAMPLES, ["--split", "{sample}{regoin}", "-o", "h.root"], 2, "{regoin} is not"),
        (SAMPLES, ["--split", "{sample}"], 2, "needs -o FILE.root"),
    ],
)
def test_mistakes_are_named(run, samples, words, status, message):
    assert re.search(message, run(*words, samples=samples, status=status))
