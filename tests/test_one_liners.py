"""`warpfold hist` and `warpfold stats`, against the same formulas written in Python."""

import csv
import json
import math
from types import SimpleNamespace

import numpy as np
import pytest

FLATTEN = """
input float Muon_pt[], Muon_eta[], MET_pt, genWeight;
input int Muon_charge[];
output rows r(double met, double weight, double pt, double eta, int charge);
void event(void) {
    fill(r, MET_pt, genWeight, 0, 0, 0);
    for (int i = 0; i < len(Muon_pt); i++) fill(r, 0, 0, Muon_pt[i], Muon_eta[i], Muon_charge[i]);
}"""


@pytest.fixture
def muons(fixtures):
    return fixtures / "muons.root"


@pytest.fixture
def events(warpfold, muons):
    warpfold.run(FLATTEN, muons, "--device", "reference", "--rows", "r=r.csv")
    found = []
    with (warpfold.folder / "r.csv").open() as file:
        for met, weight, pt, eta, charge in [map(float, row) for row in list(csv.reader(file))[1:]]:
            if not charge:
                found.append(SimpleNamespace(met=met, w=weight, pt=[], eta=[], q=[], n=len(found)))
            else:
                found[-1].pt.append(pt), found[-1].eta.append(eta), found[-1].q.append(charge)
    return found


def outputs(warpfold, *words, device="reference"):
    return json.loads(warpfold(*words, "--json", "--device", device).stdout)["outputs"]


def stats(warpfold, *words):
    found = outputs(warpfold, "stats", *words)
    assert list(found) == ["count", "sum", "mean", "min", "max"]
    return [found[name]["value"] for name in ("count", "sum", "min", "max")]


def summary(values):
    return [len(values), math.fsum(values), min(values), max(values)]


def save(warpfold, name, values):
    np.save(warpfold.folder / name, values)
    return name


# A formula, its condition, and the values that one event then gives.
FORMULAS = [
    ("MET_pt", None, lambda e: [e.met]),
    ("Muon_pt[]", "MET_pt > 30", lambda e: e.pt if e.met > 30 else []),
    (
        "Muon_pt",
        "abs(Muon_eta) < 1",
        lambda e: [p for p, x in zip(e.pt, e.eta, strict=True) if abs(x) < 1],
    ),
    ("MET_pt", "Muon_charge > 0", lambda e: [e.met for q in e.q if q > 0]),
    ("Muon_pt[1] - Muon_pt", None, lambda e: [e.pt[1] - p for p in e.pt if len(e.pt) > 1]),
    ("Muon_pt[nMuon - 1]", None, lambda e: e.pt[-1:]),
    ("Muon_pt[Muon_charge]", None, lambda e: [e.pt[1] for q in e.q if q > 0 and len(e.q) > 1]),
    ("Muon_pt[Sum$(Muon_charge) > 0]", None, lambda e: e.pt[sum(e.q) > 0 :][:1]),
    ("Alt$(Muon_pt[2], -1)", None, lambda e: e.pt[2:3] or [-1]),
    ("Alt$(Muon_pt, 3)", None, lambda e: e.pt[:1] or [3]),
    ("Sum$(Muon_pt * (Muon_pt > 30))", None, lambda e: [sum(p for p in e.pt if p > 30)]),
    ("Muon_pt / Max$(Muon_pt)", None, lambda e: [p / max(e.pt) for p in e.pt]),
    ("Min$(Muon_eta)", None, lambda e: [min(e.eta, default=0)]),
    (
        "MaxIf$(Muon_eta, Muon_eta < 0)",
        None,
        lambda e: [max((x for x in e.eta if x < 0), default=0)],
    ),
    ("Length$(Muon_pt) / 2", "Entry$ % 3 == 1", lambda e: [len(e.pt) / 2][: e.n % 3 == 1]),
    ("Iteration$", "Muon_charge < 0", lambda e: [i for i, q in enumerate(e.q) if q < 0]),
    ("Muon_pt * Length$", None, lambda e: [p * len(e.pt) for p in e.pt]),
    ("sign(Muon_eta) + sign(0)", None, lambda e: [0 if x < 0 else 2 for x in e.eta]),
    ("TMath::Sign(2, Muon_charge)", None, lambda e: [2 * q for q in e.q]),
    ("TMath::Nint(nMuon + 0.5)", None, lambda e: [round(len(e.q) + 0.5)]),
    ("-MET_pt^2 + 2^3^2 * 2**-1", None, lambda e: [-(e.met * e.met) + 32]),
    ("(nMuon > 0) / (1 + (nMuon > 1))", None, lambda e: [(len(e.q) > 0) / (1 + (len(e.q) > 1))]),
    (
        "nMuon & 2 ? TMath::Pi() : 1 << nMuon",
        None,
        lambda e: [len(e.q) & 2 and math.pi or 2 ** len(e.q)],
    ),
    ("TMath::Max(MET_pt, 20) % 7.9", "!nMuon", lambda e: [int(max(e.met, 20)) % 7][len(e.q) :]),
]


def test_formulas_follow_ttree_draw(warpfold, muons, events):
    for formula, where, values in FORMULAS:
        found = stats(warpfold, formula, muons, *(["--where", where] if where else []))
        assert found == summary([x for event in events for x in values(event)]), formula


def test_positions_in_a_chain(warpfold, device):
    chain = [save(warpfold, "a.npy", [1.0, 2, 3]), save(warpfold, "b.npy", [4.0, 5])]
    for formula, total in [("Entries$", 25), ("x * LocalEntry$", 13), ("LocalEntries$", 13)]:
        done = warpfold("stats", formula, *chain, "--json", "--device", device)
        assert (json.loads(done.stdout)["outputs"]["sum"]["value"], done.stderr) == (total, "")
    assert stats(warpfold, "Entry$ / Entries$", *chain, "--events", "4:") == [1, 0.8, 0.8, 0.8]


def test_iteration_and_length_span_all_dimensions(warpfold):
    m = save(warpfold, "m.npy", [[[1, 2, 3], [4, 5, 6]]])
    assert stats(warpfold, "m", m, "--where", "Iteration$ == 4") == [1, 5, 5, 5]
    assert stats(warpfold, "m[][1] * Length$", m) == [2, 14, 4, 10]
    assert stats(warpfold, "Sum$(m * Iteration$)", m) == [1, 70, 70, 70]
    assert "the others must be given" in warpfold("stats", "m[m[][0]]", m, status=2).stderr


def test_a_weighted_histogram_of_elements(warpfold, muons, events, device):
    words = ["--where", "fabs(Muon_eta) < 1", "--weight", "genWeight / 2", "--bins", "8,16,48"]
    found = outputs(warpfold, "hist", "Muon_pt", muons, *words, device=device)["hist"]["value"]
    weights = [[] for _ in range(10)]
    for e in events:
        for pt, eta in zip(e.pt, e.eta, strict=True):
            if abs(eta) < 1:
                weights[min(max(int(pt // 4) - 3, 0), 9)].append(e.w / 2)
    assert found["storage"]["values"] == [math.fsum(ws) for ws in weights]
    assert found["storage"]["variances"] == [math.fsum(w * w for w in ws) for ws in weights]


def test_the_last_formula_is_the_first_axis(warpfold):
    files = ["x=" + save(warpfold, "x.npy", [0.5, 2.5]), "y=" + save(warpfold, "y.npy", [1, 0])]
    found = outputs(warpfold, "hist", "y:x", *files, "--bins", "3,0,3,2,0,2")["hist"]["value"]
    assert np.argwhere(np.reshape(found["storage"]["values"], (5, 4))).tolist() == [[1, 2], [3, 1]]


@pytest.mark.parametrize(
    "values",
    [
        [-3.5, 0.25, 7.0],
        [2.5, 2.5],
        [1e300, 1e300],
        [1.0, 1 + 2.0**-52],
        [0.0, 5e-324],
        [-1.7e308, 1.7e308],
        [2**62, 2**62 + 1],
        [-(10**6), 10**6],
        [True, False],
    ],
)
def test_with_no_bins_every_finite_value_is_inside(warpfold, values):
    files = [save(warpfold, f"{i}.npy", [value]) for i, value in enumerate(values)]
    if isinstance(values[0], float):
        files.insert(1, save(warpfold, "odd.npy", [-np.inf, np.inf, np.nan]))
    bins = outputs(warpfold, "hist", "x", *files, "--allow-repeats")["hist"]["value"]["storage"][
        "values"
    ]
    assert sum(bins[1:-1]) == len(values)
    assert [bins[0], bins[-1]] == ([1, 2] if isinstance(values[0], float) else [0, 0])


def test_the_range_is_tight_and_shared_by_shards(warpfold, muons, events):
    def axis(*words):
        found = outputs(warpfold, "hist", *words, muons)["hist"]["value"]["axes"][0]
        return found["bins"], found["lower"], found["upper"]

    mets = [e.met for e in events if e.q]
    wanted = (7, min(mets), math.nextafter(max(mets), math.inf))
    assert axis("MET_pt", "--where", "nMuon", "--bins", 7) == wanted
    assert axis("MET_pt", "--where", "nMuon", "--bins", 7, "--shard", "1/9") == wanted
    assert axis("Muon_charge") == (3, -1, 2)
    assert axis("MET_pt", "--where", "0") == (100, 0, 1)


def test_integers_keep_their_digits(warpfold):
    name = save(warpfold, "n.npy", np.array([2**63 + 1, 2**63 + 2, 5], np.uint64))
    assert outputs(warpfold, "stats", "n", name)["sum"]["exact"] == str(2**64 + 8)
    assert "exact" not in outputs(warpfold, "stats", "n + 0", name)["sum"]
    assert stats(warpfold, "n", name, "--where", f"n == {2**63 + 1}")[0] == 1
    assert stats(warpfold, "n", name, "--where", "n % 2 == 1")[0] == 2


def test_a_chain_may_widen_a_column(warpfold):
    files = [save(warpfold, "a.npy", np.float32([1.5])), save(warpfold, "b.npy", [0.1])]
    assert stats(warpfold, "x", *files) == summary([1.5, 0.1])


def test_any_name_can_be_spelled(warpfold, fixtures):
    names = ["a.b", "a_b", "pt [GeV]", "a-b", "int", "sum", "pi", "sqrt", "µ", 'q"`', "2x", "a::b"]
    table = np.array([tuple(range(len(names)))], [(name, "f8") for name in names])
    path = save(warpfold, "t.npy", table)
    for value, name in enumerate(names):
        quoted = "`" + name.replace("`", "``") + "`"
        assert stats(warpfold, name, path)[1] == value, name
        assert stats(warpfold, f"1 + {quoted}", path)[1] == 1 + value, name
    assert stats(warpfold, 'a.b + a_b + "a-b" + sqrt(int) + sqrt + µ + a::b', path)[1] == 32
    layouts = [fixtures / "layouts.root", "--tree", "clustered"]
    assert stats(warpfold, "record.hits.energy", *layouts) == stats(
        warpfold, "1*hits.energy", *layouts
    )


def test_open_dimensions_are_paired_in_order(warpfold):
    m, v = np.arange(24.0).reshape(2, 3, 4), np.array([[1.0, 10], [100, 1000]])
    files = ["m=" + save(warpfold, "m.npy", m), "v=" + save(warpfold, "v.npy", v)]
    for formula, values in {
        "m": m,
        "m[1]": m[:, 1],
        "m[][2]": m[:, :, 2],
        "m * v": m[:, :2] * v[:, :, None],
        "m[2] * v": m[:, 2, :2] * v,
        "m[][0] * Alt$(v, 7)": m[:, :, 0] * np.c_[v, [7, 7]],
    }.items():
        assert stats(warpfold, formula, *files) == summary(values.ravel().tolist()), formula


def test_the_printed_kernel_gives_the_same_result(warpfold, muons):
    words = ["hist", "delta_phi(Muon_phi, 1)^2", muons, "--where", "Sum$(Muon_pt) > 50"]
    kernel = warpfold(*words, "--kernel").stdout
    ran = warpfold.run(kernel, muons, "--device", "reference")["outputs"]
    assert ran == outputs(warpfold, *words)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["Muon_ptt"], 1, "did you mean 'Muon_pt'?"),
        (["sqr(MET_pt)"], 2, "no function 'sqr'; did you mean"),
        (["pow(MET_pt)"], 2, "pow takes 2 arguments, not 1"),
        (["MET_pt + * 2"], 2, "MET_pt + * 2\n             ^"),
        (["MET_pt[0]"], 2, "takes no index"),
        (["Muon_pt[-1]"], 2, "the last element is Muon_pt[Length$(Muon_pt) - 1]"),
        (["Muon_pt[Muon_pt > 20]"], 2, "a mask is no index; select with --where"),
        (["Sum$(Muon_pt[(Muon_pt > 20) & (Muon_eta < 1)])"], 2, "a mask is no index"),
        (["Muon_pt[!Muon_charge]"], 2, "a mask is no index"),
        (["(MET_pt"], 2, "expected ')'"),
        (["`MET_pt"], 2, "not closed"),
        (["(" * 500], 2, "nested too deeply"),
        (["Muon_pt[" * 20 + "0" + "]" * 20 + "+MET_pt" * 9000], 2, "too long"),
        (["Muon_pt.size()"], 2, "write Length$(Muon_pt)"),
        (["@Muon_pt.size()"], 2, "write Length$(x)"),
        (["MET_pt >> h(10,0,1)"], 2, "write --bins N,LO,HI"),
        (["1:2:3:4"], 2, "at most 3 formulas"),
        (["MET_pt", "--where", "nMuon = 2"], 2, "write == to compare"),
        (["MET_pt", "--where", "1 < nMuon < 3"], 2, "comparisons do not chain"),
        (["MET_pt", "--where", "nMuon < 3 == 0"], 2, "comparisons do not chain"),
        (["nMuon % 3 * 2"], 2, "ROOT and C group this in different ways"),
        (["1 << nMuon + 1"], 2, "ROOT and C group this in different ways"),
        (["(-nMuon >> 1)"], 2, "ROOT and C group this in different ways"),
        (["MET_pt", "--where", "nMuon and 1"], 2, "write && and ||"),
        (["MET_pt", "--bins", "10,0"], 2, "N,LO,HI or just N"),
        (["MET_pt", "--bins", "10,5,1"], 2, "LO below HI"),
        (["MET_pt", "--bins", "2.5"], 2, "bins, not 2.5"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_mistakes_are_named(warpfold, muons, words, status, message):
    assert message in warpfold("hist", words[0], muons, *words[1:], status=status).stderr


def test_a_list_of_bools_is_no_index(warpfold):
    np.savez(warpfold.folder / "a.npz", pt=[[5.0, 7.0]], tight=[[False, True]])
    assert "a mask is no index" in warpfold("stats", "pt[tight]", "a.npz", status=2).stderr
    assert stats(warpfold, "pt[tight[1]]", "a.npz") == summary([7.0])


def test_repeated_conditions_and_weights_all_count(warpfold, muons):
    words = ["hist", "MET_pt", muons, "--bins", "5,0,50"]
    apart = ["--where", "nMuon == 1 || nMuon == 3", "--where", "MET_pt > 20"]
    apart += ["--weight", "genWeight + 1", "--weight", "nMuon"]
    joined = ["--where", "(nMuon == 1 || nMuon == 3) && MET_pt > 20"]
    joined += ["--weight", "(genWeight + 1) * nMuon"]
    assert outputs(warpfold, *words, *apart) == outputs(warpfold, *words, *joined)


def test_names_in_text_are_as_loose_as_for_a_kernel(warpfold, tmp_path):
    (tmp_path / "a.csv").write_text("PT [GeV],Jet Eta,e,E,Ab,aB\n1.5,2,3,4,5,6\n")
    assert stats(warpfold, "pt * jet_eta + 10 * e + 100 * E", "a.csv")[1] == 433
    assert stats(warpfold, "pt", "pt=a.csv")[1] == 1.5
    assert "could be 'Ab' or 'aB'" in warpfold("stats", "ab", "a.csv", status=1).stderr


def test_the_file_before_the_expression_is_explained(warpfold, muons):
    assert "expression comes first" in warpfold("hist", muons, "MET_pt", status=2).stderr


def test_columns_with_no_header_are_not_mixed_by_accident(warpfold, tmp_path):
    (tmp_path / "a.txt").write_text("1 20\n3 40\n")
    assert "write pt[0] for the first" in warpfold("stats", "pt", "a.txt", status=1).stderr
    assert stats(warpfold, "c[0] * c[1]", "a.txt")[1] == 140
    assert stats(warpfold, "c[]", "a.txt")[1] == 64


def test_an_empty_cell_points_to_a_kernel(warpfold, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1.5,2\n,3\n")
    assert "stats --kernel" in warpfold("hist", "x", "a.csv", status=1).stderr


def test_new_numbers_compile_nothing(warpfold, fixtures, tmp_path, device):
    cache = tmp_path / "cache"

    def code():
        entries = [path.read_bytes() for path in cache.rglob("*") if path.is_file()]
        return [entry for entry in entries if b"wf_main" in entry and b"#define WF_" not in entry]

    def digest(where, cut, count, bins):
        words = ["hist", "Muon_eta:Muon_pt", fixtures / "muons.root", "--bins", bins, "--json"]
        words += ["--where", f"Muon_pt > {cut} && nMuon >= {count}", "--weight", f"Muon_pt * {cut}"]
        done = warpfold(*words, "--device", where, env={"WARPFOLD_CACHE": cache})
        return json.loads(done.stdout)["digest"]

    compiled = []
    for numbers in (
        (25, 2, "20,0,100,8,-2,2"),
        (-0.3, 0, "3,0.1,7,190,0,1e-3"),
        (1, 1, "1,5,9,1,0,1"),
    ):
        assert digest(device, *numbers) == digest("reference", *numbers)
        compiled.append(len(code()))
    assert len(set(compiled)) == 1 and (compiled[0] == 1 or device != "cpu")
