"""ROOT files as other writers and tools leave them, which ROOT itself reads."""

import json
import runpy
import struct

import numpy as np
import pytest
from conftest import ROOT

VERSIONS = runpy.run_path(str(ROOT / "tests" / "fixtures" / "make_versions.py"))
LIST_SUM = sum(i + k for i in range(30) for k in range(i % 4))


@pytest.fixture
def stats(warpfold):
    def call(*words):
        done = warpfold("stats", *words, "--json", "--device", "reference")
        return {name: out["value"] for name, out in json.loads(done.stdout)["outputs"].items()}

    return call


@pytest.fixture
def write(warpfold):
    """Writes a tree `t` with these columns for each dictionary, as cycles of one file."""
    uproot = pytest.importorskip("uproot")

    def call(name, *cycles):
        with uproot.recreate(warpfold.folder / name) as file:
            for columns in cycles:
                tree = file.mktree("tree", {key: array.dtype for key, array in columns.items()})
                if any(map(len, columns.values())):
                    tree.extend(columns)
        return warpfold.folder / name

    return call


def rename_last_key(path, old, new):
    """Changes the directory's list alone, as ROOT does."""
    data = path.read_bytes()
    uproot = pytest.importorskip("uproot")
    with uproot.open(path) as file:
        start = file._fSeekKeys
        at = data.rindex(b"TTree\x04" + old, start, start + file._fNbytesKeys) + 6
    path.write_bytes(data[:at] + new + data[at + 4 :])


def test_a_negative_version_in_the_header(warpfold, stats):
    data = bytearray(VERSIONS["make_file"]([15]))
    struct.pack_into(">i", data, 4, 63406 - 1_000_000)
    (warpfold.folder / "a.root").write_bytes(data)
    assert stats("list", "a.root")["sum"] == LIST_SUM


def test_a_byte_count_before_a_reference(warpfold, stats):
    (warpfold.folder / "a.root").write_bytes(VERSIONS["make_file"]([15], counts_references=True))
    assert stats("list", "a.root")["sum"] == LIST_SUM


def test_a_renamed_tree_is_read_and_its_old_cycles_stay_old(warpfold, stats, write):
    path = write("a.root", {"x": np.array([1.0])}, {"x": np.array([1.0, 2])})
    rename_last_key(path, b"tree", b"data")
    assert stats("x", path)["sum"] == stats("x", path, "--tree", "data")["sum"] == 3
    assert "no tree 'tree'" in warpfold("stats", "x", path, "--tree", "tree", status=1).stderr
    assert stats("x", path, "--tree", "tree;1")["sum"] == 1


def test_a_column_may_be_whole_in_some_files_and_floating_in_others(warpfold, stats, write):
    whole, large = write("a.root", {"x": np.int32([1])}), write("b.root", {"x": np.array([2**60])})
    floating = write("c.root", {"x": np.float32([0.5])})
    assert stats("x", whole, floating)["sum"] == stats("x", floating, whole)["sum"] == 1.5
    assert stats("x", whole, floating, "--where", "x < 1")["count"] == 1
    summed = json.loads(warpfold("stats", "x", whole, large, "--json").stdout)["outputs"]["sum"]
    assert int(summed["exact"]) == 2**60 + 1


def test_an_empty_tree_may_lack_columns_anywhere_in_a_chain(warpfold, stats, write):
    full, empty = write("a.root", {"x": np.array([7.0])}), write("b.root", {"y": np.zeros(0)})
    assert stats("x", full, empty)["sum"] == stats("x", empty, full)["sum"] == 7
    kernel = "input double x; output sum s; void event(void) { fill(s, x); }"
    assert warpfold.run(kernel, empty, full)["outputs"]["s"]["value"] == 7
    assert warpfold.run(kernel, empty)["events"] == 0


def test_a_column_answers_to_uproots_name_for_it(warpfold, stats, fixtures):
    uproot = pytest.importorskip("uproot")
    layouts = [fixtures / "layouts.root", "--tree", "clustered"]
    with uproot.open(layouts[0]) as file:
        names = file["clustered"].keys()
    for path, name in [
        ("record/hits/hits.energy", "record.hits.energy"),
        ("record/grid[2][3]", "record.grid"),
        ("tracks/tracks.pt", "tracks.pt"),
    ]:
        assert path in names
        assert stats(path, *layouts) == stats(f"`{path}` * 1", *layouts) == stats(name, *layouts)
    kernel = """
        input long g[2][3] from "record/grid";
        output max m;
        void event(void) { fill(m, g[0][1]); }"""
    assert warpfold.run(kernel, *layouts)["outputs"]["m"]["value"] == 100
