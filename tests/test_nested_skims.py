"""Skims write nested lists and strings as vectors and strings."""

import awkward as ak
import pytest
import uproot
from outputs import Root
from pieces import saved_events, wait_until
from test_nested import COMMON, OBJECTS, check, from_uproot, listed, spelled_out

TYPES = {
    "cov": "std::vector<std::vector<float>>",
    "deep": "std::vector<std::vector<std::vector<int32_t>>>",
    "channel": "std::string",
    "paths": "std::vector<std::string>",
}


def read(*paths):
    """The columns of each file's only tree, one file after another."""
    columns = {}
    for path in paths:
        with uproot.open(path) as file:
            (tree,) = file.values()
            for name, branch in tree.items():
                columns.setdefault(name, []).extend(branch.array().tolist())
    return columns


@pytest.mark.parametrize(("tree", "columns"), [("tree", COMMON | OBJECTS), ("ntuple", COMMON)])
def test_uproot_and_warpfold_read_them_back(warpfold, fixtures, tree, columns):
    words = ("--tree", tree, "--keep", ",".join(columns), "--where", 'channel != "ee"')
    warpfold("skim", fixtures / "nested.root", *words, "-o", "s.root", "--device", "reference")
    path = warpfold.folder / "s.root"
    expected = {name: [x for e, x in enumerate(all_) if e % 4] for name, all_ in columns.items()}
    assert read(path).items() >= expected.items()
    (written,) = listed(warpfold, path)
    assert uproot.open(path)[written["name"]].typenames().items() >= TYPES.items()
    check(warpfold, path, written, expected, "--device", "reference")


def test_root_reads_and_joins_shards(warpfold, fixtures):
    words = ("--tree", "tree", "--keep", ",".join(COMMON), "--device", "reference")
    for i in range(3):
        warpfold("skim", fixtures / "nested.root", *words, "--shard", f"{i}/3", "-o", f"s{i}.root")
    shards = sorted(warpfold.folder.glob("s?.root"))
    assert read(*shards) == COMMON

    root = Root(warpfold.folder)
    root("hadd", "-O", "all.root", *shards)  # entry by entry; a macro needs a dictionary for deep
    assert read(warpfold.folder / "all.root") == COMMON
    printed = root.macro("""
        void spell(double x) { printf("%.17g ", x); }
        template <class List, class = typename List::value_type> void spell(const List &list) {
            spell(list.size());
            for (const auto &item : list) spell(item);
        }
        void macro() {
            TChain chain("tree");
            chain.Add("s?.root");
            TTreeReader reader(&chain);
            TTreeReaderValue<vector<vector<float>>> cov(reader, "cov");
            TTreeReaderValue<string> channel(reader, "channel");
            TTreeReaderValue<vector<string>> paths(reader, "paths");
            while (reader.Next()) spell(*cov), spell(*channel), spell(*paths);
        }""")
    entries = zip(COMMON["cov"], COMMON["channel"], COMMON["paths"], strict=True)
    numbers = [number for entry in entries for value in entry for number in spelled_out(value)]
    assert [float(word) for word in printed.split()] == numbers


def test_a_killed_skim_resumes(warpfold, fixtures):
    kernel = """input char channel[]; param int work = 20000;
        output rows r(keep("cov", "deep", "channel", "paths"), double paths, int twice[]);
        void event(void) {
            double x = 0;
            for (int i = 0; i < work; i++) x += len(channel);
            int twice[2] = {len(channel), len(channel)};
            fill(r, x / work, twice);
        }"""
    words = ["run", warpfold.kernel(kernel), *[fixtures / "nested.root"] * 4, "--allow-repeats"]
    words += ["--tree", "tree", "--rows", "r=s.root", "--device", "reference", "--threads", 1]
    words += ["--checkpoint", "job.json", "--checkpoint-every", 0.01]
    with warpfold.start(*words) as process:
        wait_until(lambda: saved_events(warpfold.folder / "job.json") > 3, process)
        process.kill()
    assert "resuming" in warpfold(*words).stderr
    sizes = [len(channel.encode()) for channel in COMMON["channel"]]
    expected = COMMON | {"paths": sizes, "ntwice": [2] * 60, "twice": [[n, n] for n in sizes]}
    assert read(warpfold.folder / "s.root") == {name: 4 * x for name, x in expected.items()}


def test_every_type_in_large_clusters(warpfold):
    wf = pytest.importorskip("warpfold")
    pytest.importorskip("pyarrow")
    lists = ak.Array([[[1, 0], [], [1]], [], [[0] * 100]] * 1500)
    types = ["bool", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
    columns = {f"x_{name}": ak.values_astype(lists, name) for name in types}
    columns["pairs"] = ak.to_regular(ak.Array([[[[1, 2], [3, 4]], []], [], [[[5, 6]]]] * 1500), 3)
    columns["words"] = ak.Array([[["a" * 254, "b" * 255], []], [], [[""]]] * 1500)
    source, skim = warpfold.folder / "a.parquet", warpfold.folder / "s.root"
    ak.to_parquet(ak.Array(columns), source, extensionarray=False)
    wf.skim(source, skim, device="cpu")
    with uproot.open(skim) as file:
        (tree,) = file.values()
        for name, column in columns.items():
            assert ak.array_equal(tree[name].array(), ak.from_regular(column, None)), name


def test_other_formats_refuse_nested_lists(warpfold, fixtures):
    words = ("skim", fixtures / "nested.root", "--tree", "tree", "--keep", "cov", "-o", "s.npz")
    assert "only .root can hold 'cov'" in warpfold(*words, status=2).stderr
    assert not list(warpfold.folder.glob("s.*"))


def test_public_files_match_uproot(warpfold, shared_data):
    compared = 0
    for path in sorted(shared_data("nested").glob("*.root")):
        for tree in listed(warpfold, path):
            names = [c["name"] for c in tree.get("columns", []) if c.get("host_only")]
            if not names or not tree["entries"]:
                continue
            words = ("--tree", tree["name"], "--keep", ",".join(names), "--device", "reference")
            warpfold("skim", path, *words, "-o", "s.root", "--force")
            with uproot.open(path) as file:
                expected = {name: from_uproot(file[tree["name"]], name, None) for name in names}
            assert read(warpfold.folder / "s.root").items() >= expected.items(), path
            compared += len(names)
    assert compared > 10
