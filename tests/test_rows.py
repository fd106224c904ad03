"""Rows with and without lists, on each device and in each format, against plain Python."""

import json
import os
import shutil

import numpy as np
import pytest
from outputs import Root

TYPES = ["bool", "int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t"]
TYPES += ["uint64_t", "float", "double"]
DTYPES = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]

LISTS = """
output rows r(long event, float pt[], short cov[2][2], double hits[][3], bool good[], int npt);

void keep(int copy, double pt[], int hits[][3]) {
    bool good[len(pt)];
    for (int i = 0; i < len(pt); i++) good[i] = i % 3 == copy;
    short cov[2][2] = {{1, -2}, {copy, len(hits)}};
    fill(r, event_number(), pt, cov, hits, first(good, len(pt) / 2), -copy);
}

void event(void) {
    int e = event_number(), hits[4][3];
    double pt[40];
    for (int i = 0; i < 40; i++) pt[i] = i == 7 ? -NAN : e + i / 10.0;
    for (int i = 0; i < 12; i++) hits[i / 3][i % 3] = i - e;
    for (int copy = 0; copy < e % 3; copy++)
        keep(copy, first(pt, (e * 7 + copy) % 41), first(hits, e % 5));
}
"""


def expected_lists(events):
    """The arrays of LISTS, named as in an .npz file."""
    rows = [(e, copy, (e * 7 + copy) % 41) for e in range(events) for copy in range(e % 3)]
    lists = {
        "pt": ("f4", [[np.nan if i == 7 else e + i / 10 for i in range(n)] for e, _, n in rows]),
        "hits": ("f8", [np.arange(12).reshape(4, 3)[: e % 5] - e for e, _, _ in rows]),
        "good": ("?", [[i % 3 == copy for i in range(n // 2)] for _, copy, n in rows]),
    }
    arrays = {
        "event": np.array([e for e, _, _ in rows], "i8"),
        "cov": np.array([[[1, -2], [copy, e % 5]] for e, copy, _ in rows], "i2"),
        "npt": np.array([-copy for _, copy, _ in rows], "i4"),
    }
    for name, (dtype, values) in lists.items():
        arrays[name] = np.concatenate(values).astype(dtype)
        arrays[f"{name}.offsets"] = np.cumsum([0, *map(len, values)])
    return arrays


def assert_same_arrays(found, expected):
    assert sorted(found) == sorted(expected)
    for name, array in expected.items():
        assert (found[name].dtype, found[name].shape) == (array.dtype, array.shape), name
        assert found[name].tobytes() == array.tobytes(), name


def test_lists_are_the_same_on_each_device(warpfold, device):
    result = warpfold.run(LISTS, "-n", 3000, "--device", device, "--rows", "r=r.npz")
    assert_same_arrays(np.load(warpfold.folder / "r.npz"), expected_lists(3000))
    assert result["outputs"]["r"] == {"kind": "rows", "value": 3000}
    assert result["digest"] == warpfold.run(LISTS, "-n", 3000, "--device", "reference")["digest"]


def test_the_digest_sees_where_a_list_ends(warpfold):
    kernel = """
        param int cut = 1, last = 3;
        output rows r(int a[], int b[]);
        void event(void) { int x[] = {1, 2, last}; fill(r, first(x, cut), &x[cut]); }
    """
    words = "-n", 1, "--device", "reference", "--set"
    settings = "cut=1", "cut=2", "last=4"
    assert len({warpfold.run(kernel, *words, setting)["digest"] for setting in settings}) == 3


@pytest.mark.parametrize("count", [-1, 4])
def test_first_stays_inside_its_array(warpfold, count):
    kernel = "param int n; void event(void) { int a[3]; first(a, n); }"
    message = warpfold.fail(kernel, "-n", 1, "--device", "reference", "--set", f"n={count}")
    assert "first(a, n) stays inside the array" in message


def test_a_fault_inside_a_list_is_reported_and_leaves_no_file(warpfold, device):
    kernel = """
        output rows r(int a[]);
        void event(void) { double x[20]; x[15] = event_number() == 70 ? 1e30 : 1; fill(r, x); }
    """
    message = warpfold.fail(kernel, "-n", 100, "--device", device, "--rows", "r=r.npz")
    assert "event 70" in message
    assert not list(warpfold.folder.glob("r.*"))


def test_csv_refuses_lists_before_the_run(warpfold):
    message = warpfold.fail(LISTS, "-n", "1e15", "--rows", "r=r.csv", status=2)
    assert "CSV cannot hold the list 'pt'; use .root or .npz" in message


def every_type(events):
    """A kernel with a field of each type, and the arrays that it makes."""
    fields = ", ".join(f"{name} x{i}" for i, name in enumerate(TYPES))
    kernel = f"""
        output rows r({fields});
        void event(void) {{ long x = event_number() * 0x123456789abcdef; fill(r{", x" * 11}); }}
    """
    x = np.arange(events, dtype="i8") * 0x123456789ABCDEF
    return kernel, {f"x{i}": x.astype(dtype) for i, dtype in enumerate(DTYPES)}


@pytest.mark.parametrize("events", [0, 2500])
def test_npz_holds_every_type(warpfold, events):
    kernel, expected = every_type(events)
    warpfold.run(kernel, "-n", events, "--device", "reference", "--rows", "r=r.npz")
    assert_same_arrays(np.load(warpfold.folder / "r.npz"), expected)
    assert [path.name for path in warpfold.folder.glob("r.*")] == ["r.npz"]


def read_tree(path):
    """The tree `r` as uproot reads it, named as in an .npz file, without the lists' counters."""
    uproot = pytest.importorskip("uproot")
    arrays = {}
    with uproot.open(path) as file:
        counters = [
            branch.count_branch.name for branch in file["r"] if branch.count_branch is not None
        ]
        for branch in file["r"]:
            values = branch.array(library="np")
            if branch.count_branch is not None:
                lengths = branch.count_branch.array(library="np")
                assert [*map(len, values)] == lengths.tolist()
                arrays[f"{branch.name}.offsets"] = np.cumsum([0, *lengths])
                values = np.concatenate(values)
            if branch.name not in counters:
                arrays[branch.name] = values.astype(values.dtype.newbyteorder("="))
    return arrays


@pytest.mark.parametrize("events", [0, 2500])
def test_a_tree_holds_every_type(warpfold, events):
    kernel, expected = every_type(events)
    warpfold.run(kernel, "-n", events, "--device", "reference", "--rows", "r=r.root")
    assert_same_arrays(read_tree(warpfold.folder / "r.root"), expected)


COPY = """
input long number from "event";
input float pt[];
input short cov[2][2];
input double hits[][3];
input bool good[];
input int npt;
output rows r(long event, float pt[], short cov[2][2], double hits[][3], bool good[], int npt);
void event(void) { fill(r, number, pt, cov, hits, good, npt); }
"""


def test_uproot_and_warpfold_read_a_skim(warpfold):
    warpfold.run(LISTS, "-n", 12000, "--device", "cpu", "--rows", "r=r.root")
    expected = expected_lists(12000)
    warpfold.run(COPY, "r.root", "--device", "reference", "--rows", "r=copy.npz")
    assert_same_arrays(np.load(warpfold.folder / "copy.npz"), expected)
    assert_same_arrays(read_tree(warpfold.folder / "r.root"), expected)
    assert (warpfold.folder / "r.root").stat().st_size < sum(
        a.nbytes for a in expected.values()
    ) / 2


READ_SKIM = """
#include <fstream>
void macro() {
    TFile file("twice.root");
    TTree *tree = file.Get<TTree>("r");
    int npt, nhits;
    float pt[40];
    double hits[4][3];
    tree->SetBranchAddress("npt_", &npt), tree->SetBranchAddress("pt", pt);
    tree->SetBranchAddress("nhits", &nhits), tree->SetBranchAddress("hits", hits);
    ofstream pts("pt.bin"), all_hits("hits.bin");
    for (Long64_t i = 0; tree->GetEntry(i) > 0; i++)
        pts.write((char *)pt, npt * 4), all_hits.write((char *)hits, nhits * 24);
    TFile own("r.root");
    Long64_t drawn = own.Get<TTree>("r")->Draw("hits[][2]", "cov[1][0] == 1", "goff");
    TTreeReader reader("r", &own);
    TTreeReaderArray<bool> good(reader, "good");
    long count = 0;
    while (reader.Next()) count += std::count(good.begin(), good.end(), true);
    printf("%ld %lld", count, drawn);
}
"""


def test_root_reads_and_merges_a_skim(warpfold):
    root = Root(warpfold.folder)
    warpfold.run(LISTS, "-n", 12000, "--device", "cpu", "--rows", "r=r.root")
    root("hadd", "-v", 0, "twice.root", "r.root", "r.root")
    expected = expected_lists(12000)
    drawn = np.diff(expected["hits.offsets"])[expected["cov"][:, 1, 0] == 1].sum()
    assert root.macro(READ_SKIM).split() == [str(expected["good"].sum()), str(drawn)]
    for name in ["pt", "hits"]:
        assert (warpfold.folder / f"{name}.bin").read_bytes() == 2 * expected[name].tobytes()


@pytest.mark.skipif(
    not os.environ.get("WARPFOLD_TEST_LARGE"), reason="WARPFOLD_TEST_LARGE is not set"
)
@pytest.mark.parametrize("name", ["r.root", "r.npz"])
def test_files_go_beyond_4_gb_in_bounded_memory(warpfold, name):
    events, width = 5_600_000, 100
    kernel = """
        output rows r(uint64_t bits[], long event);
        output sum total;
        void event(void) {
            uint64_t bits[100];
            for (int i = 0; i < 100; i++) bits[i] = random_bits();
            fill(r, bits, event_number()), fill(total, bits[99]);
        }
    """
    words = "-n", events, "--device", "cpu", "--threads", 2, "--rows", f"r={name}", "-o", "s.json"
    with warpfold.start("run", warpfold.kernel(kernel), *words) as process:
        _, status, usage = os.wait4(process.pid, 0)
    path = warpfold.folder / name
    assert status == 0 and usage.ru_maxrss < 300 << 10 and path.stat().st_size > 1 << 32
    if name == "r.npz":
        with np.load(path) as file:
            assert (file["event"] == np.arange(events)).all()
            assert (file["bits.offsets"] == width * np.arange(events + 1)).all()
    else:
        reader = (
            "input uint64_t bits[]; output sum total; void event(void) { fill(total, bits[99]); }"
        )
        written = json.loads((warpfold.folder / "s.json").read_text())["outputs"]["total"]
        assert warpfold.run(reader, name)["outputs"]["total"] == written
        with pytest.importorskip("uproot").open(path) as file:
            assert (file["r/event"].array(library="np") == np.arange(events)).all()
        if shutil.which("root"):
            macro = """void macro() {
                printf("%.0f", TFile::Open("r.root")->Get<TTree>("r")->GetMaximum("event"));
            }"""
            assert Root(warpfold.folder).macro(macro).split() == [str(events - 1)]
    path.unlink()
