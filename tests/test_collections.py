"""Inputs that are structs, categories that are enums, and the names of axes and outputs."""

import json

import awkward as ak
import numpy as np
import pytest
import uproot

JETS = "input struct { float mass, pt, eta; int jetId; } Jet[];\n"


@pytest.fixture
def jets(tmp_path):
    pt = ak.Array([[10.0, 40.0], [], [50.0, 20.0, 35.0]] * 20)
    pt = ak.values_astype(pt, "f4")
    columns = {
        "Jet": ak.zip({"mass": pt / 10, "pt": pt, "eta": pt / 25, "jetId": ak.local_index(pt)})
    }
    columns |= {"MET_pt": np.arange(60.0), "MET_cov": np.ones((60, 2)), "Odd_a": pt}
    with uproot.recreate(tmp_path / "jets.root") as file:
        file.mktree(
            "Events",
            {name: ak.type(ak.Array(c)).content for name, c in columns.items()}
            | {"Odd_b": pt.type.content},
        )
        file["Events"].extend(columns | {"Odd_b": pt[:, :2]})
    return tmp_path / "jets.root"


def values(result):
    return {name: output["value"] for name, output in result["outputs"].items()}


def test_a_collection_is_an_array_of_structs(warpfold, jets, device):
    kernel = """
        typedef struct { float mass, pt, eta; int jetId; } jet;
        input jet Jet[], Fat[] from "FatJet", "Jet", GenJet[] = {};
        input struct { double pt, cov[2]; } MET, Gen = {7, {1, 2}};
        output sum ht, ids, fat, met, gen;
        double central(const jet j[]) {
            double sum = 0;
            for (int i = 0; i < len(j); i++) sum += j[i].eta < 1.7 ? j[i].pt : 0;
            return sum;
        }
        void event(void) {
            fill(ht, central(Jet));
            jet copies[len(Fat)];
            for (int i = 0; i < len(Fat); i++) copies[i] = Fat[i], fill(ids, copies[i].jetId);
            fill(fat, len(Fat));
            fill(met, MET.pt + MET.cov[1]);
            fill(gen, Gen.pt * Gen.cov[1] + len(GenJet) + has(GenJet) + has(Jet));
        }"""
    found = values(warpfold.run(kernel, jets, "--device", device))
    assert found == {"ht": 20 * 105, "ids": 20 * 4, "fat": 100, "met": 1770 + 60, "gen": 60 * 15}


def test_members_that_are_not_used_are_not_read(warpfold):
    kernel = JETS + "output sum s; void event(void) { if (len(Jet)) fill(s, Jet[0].eta); }"
    code = warpfold("emit", warpfold.kernel(kernel), "--ir").stdout
    assert "Jet.eta" in code
    assert "Jet.mass" not in code


def test_members_of_other_lengths_fail_the_run(warpfold, jets, device):
    kernel = """input struct { double a, b; } Odd[]; output sum s;
        void event(void) { for (int i = 0; i < len(Odd); i++) fill(s, Odd[i].a * Odd[i].b); }"""
    message = warpfold.fail(kernel, jets, "--device", device)
    assert "event 2" in message
    assert "Odd.b has as many items as Odd.a" in message


def test_a_member_is_renamed_as_the_kernel_spells_it(warpfold, jets):
    kernel = JETS + "output sum s; void event(void) { if (len(Jet)) fill(s, Jet[0].pt); }"
    assert values(warpfold.run(kernel, jets, "--column", "Jet.pt=Jet_mass")) == {"s": 120}


def test_names_reach_uhi_and_survive_saving(warpfold, device):
    kernel = """
        enum variation { nominal, up };
        #define BIT integer(0, 1)
        output histogram h(regular(2, 0, 2, "HT", name = "ht"), BIT, BIT, BIT, BIT, BIT,
                           category("a", "b", name = "region"), category(enum variation)) as "4j1b";
        void event(void) { fill(h, 1, 0, 0, 0, 0, 0, "b", up); }"""
    warpfold.run(kernel, "-n", 3, "-o", "r.json", "-o", "r.html", "--device", device)
    assert "4j1b" in warpfold("show", "r.json").stdout
    saved = json.loads(warpfold("show", "r.json", "--json").stdout)["outputs"]["4j1b"]["value"]
    saved["storage"]["values"] = np.array(saved["storage"]["values"])
    h = pytest.importorskip("hist").Hist(saved)
    assert h.axes["ht"].label == "HT"
    assert h[{"ht": 1, "region": "b", "variation": "up"}].sum() == h.sum() == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("enum e { a, b = 2 }; output histogram h(category(enum e));", "b is 2 and not 1"),
        ("output histogram h(category(int));", "strings, or else one enum"),
        ("enum e { a }; output histogram h(category(enum e), category(enum e));", "two axes"),
        ('output count a, b as "a";', 'two outputs are called "a"'),
        ('output count a as "x/y";', "cannot be empty, or hold"),
    ],
)
def test_mistakes_are_named(warpfold, text, message):
    assert message in warpfold.fail(text + "void event(void) {}", "-n", 1, status=2)
