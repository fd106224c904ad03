"""`warpfold skim`, and keep() in a kernel."""

import awkward as ak
import numpy as np
import pytest
import uproot

EVENTS = 3000


def write(path, seed, flags=("HLT_A", "HLT_B")):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(2, EVENTS)
    pt = ak.unflatten(rng.exponential(30, counts.sum()).astype("f4"), counts)
    columns = {"Jet": ak.zip({"pt": pt, "id": ak.local_index(pt), "raw": pt / 2})}
    columns |= {"met": rng.exponential(40, EVENTS), "cov": rng.random((EVENTS, 2))}
    columns |= {flag: rng.random(EVENTS) < 0.5 for flag in flags}
    with uproot.recreate(path) as file:
        tree = file.mktree(
            "Events", {name: ak.Array(c).type.content for name, c in columns.items()}
        )
        for begin in range(0, EVENTS, 700):
            tree.extend({name: c[begin : begin + 700] for name, c in columns.items()})
        runs = {"sumw": np.array([seed + 0.5]), "scales": ak.Array([[1.0, seed]])}
        file.mktree("Runs", {name: ak.Array(c).type.content for name, c in runs.items()}).extend(
            runs
        )


@pytest.fixture
def events(warpfold):
    write(warpfold.folder / "a.root", 1)
    write(warpfold.folder / "b.root", 2)
    return uproot.concatenate([f"{warpfold.folder}/{name}.root:Events" for name in "ab"])


def test_a_skim_has_the_chosen_columns_and_entries(warpfold, events, device):
    keep = ["--keep", "Jet_*,!Jet_raw,nJet", "--keep", "HLT_*,cov", "--where", "Jet_pt > 60"]
    warpfold(
        "skim", "a.root", "b.root", *keep, "--copy", "Runs", "-o", "s.root", "--device", device
    )
    wanted = events[ak.any(events.Jet_pt > 60, axis=1)]
    with uproot.open(warpfold.folder / "s.root") as file:
        tree = file["Events"]
        assert tree.keys() == ["nJet", "Jet_pt", "Jet_id", "cov", "HLT_A", "HLT_B"]
        assert tree["Jet_pt"].count_branch.name == tree["Jet_id"].count_branch.name == "nJet"
        for name in tree.keys():
            assert ak.array_equal(tree[name].array(), wanted[name])
        assert file["Runs"]["sumw"].array().tolist() == [1.5, 2.5]
        assert file["Runs"]["scales"].array().tolist() == [[1, 1], [1, 2]]


def test_shards_hold_each_run_once(warpfold, events):
    for index in range(3):
        warpfold(
            "skim",
            "a.root",
            "b.root",
            "--copy",
            "Runs",
            "--shard",
            f"{index}/3",
            "-o",
            f"s{index}.root",
        )
    shards = sorted(warpfold.folder.glob("s?.root"))
    assert ak.array_equal(uproot.concatenate(dict.fromkeys(shards, "Events")), events)
    assert uproot.concatenate(dict.fromkeys(shards, "Runs")).sumw.tolist() == [1.5, 2.5]


@pytest.mark.parametrize("words", [[], ["--checkpoint", "saved.json"]])
def test_a_kernel_keeps_columns_beside_its_own(warpfold, events, words):
    kernel = """input float Jet_pt[]; input double met;
        output rows Events(keep("Jet_id", "me?"), double met, float two[]);
        void event(void) { if (len(Jet_pt) > 2) fill(Events, 2 * met, first(Jet_pt, 2)); }"""
    warpfold.run(
        kernel, "a.root", "b.root", "--rows", "Events=s.root", "--device", "reference", *words
    )
    skim, wanted = (
        uproot.open(warpfold.folder / "s.root")["Events"].arrays(),
        events[events.nJet > 2],
    )
    assert ak.array_equal(skim.Jet_id, wanted.Jet_id)
    assert ak.array_equal(skim.met, 2 * wanted.met)
    assert skim.two.tolist() == wanted.Jet_pt[:, :2].tolist()


def test_a_flag_that_one_file_lacks_is_false_there(warpfold, events):
    write(warpfold.folder / "c.root", 3, ["HLT_A"])
    done = warpfold("skim", "c.root", "a.root", "--keep", "HLT_*", "-o", "s.npz")
    assert "'HLT_B' in c.root" in done.stderr
    kept = np.load(warpfold.folder / "s.npz")["HLT_B"]
    assert kept.tolist() == [False] * EVENTS + events.HLT_B[:EVENTS].tolist()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--keep", "Muon_*", "-o", "s.root"], 1, "no column matches 'Muon_*'"),
        (["--copy", "Rnus", "-o", "s.root"], 1, "cannot copy the tree 'Rnus'"),
        (["--copy", "Events", "-o", "s.root"], 2, "two trees 'Events'"),
        (["--copy", "Runs", "-o", "s.npz"], 2, "rows in a .root file"),
        (["-o", "a.root"], 2, "the job reads it"),
    ],
)
def test_mistakes_are_named(warpfold, events, words, status, message):
    assert message in warpfold("skim", "a.root", *words, status=status).stderr
    assert not (warpfold.folder / "s.root").exists()


@pytest.mark.filterwarnings("ignore")
def test_coffea_opens_a_skim_of_nanoaod(warpfold, shared_data):
    nanoevents = pytest.importorskip("coffea.nanoevents")
    source = shared_data("root/NanoAODv5_sample.root")
    warpfold("skim", source, "--where", "nJet > 5", "-o", "s.root")
    whole, skim = (
        nanoevents.NanoEventsFactory.from_root({str(path): "Events"}, mode="virtual").events()
        for path in (source, warpfold.folder / "s.root")
    )
    assert skim.Jet.pt.tolist() == whole.Jet.pt[ak.num(whole.Jet) > 5].tolist()
