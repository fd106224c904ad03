"""Friends: trees and files with further columns of the same entries."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

FIXTURES = Path(__file__).parent / "fixtures"
HERE = ["--device", "reference"]


def summing(inputs, value):
    return f"input double {inputs}; output sum s; void event(void) {{ fill(s, {value}); }}"


PRODUCT = summing("x, w", "x * w")


@pytest.fixture
def total(warpfold):
    """Entry i has i in Events, 100 i in near, 10 i in weights, and 1000 i in its friend deeper."""
    (warpfold.folder / "data").mkdir()
    for path in FIXTURES.glob("friends*.root"):
        shutil.copy(path, warpfold.folder / "data")
    return lambda kernel, *words: warpfold.run(kernel, *words, *HERE)["outputs"]["s"]["value"]


def test_recorded_friends_are_followed(warpfold, total):
    assert total(PRODUCT, "data/friends.root") == 140
    assert total(summing('a from "other.x", d', "a + d"), "data/friends.root") == 6600
    stats = warpfold("stats", "x + other.x + weights.w + d", "data/friends.root", "--json", *HERE)
    assert json.loads(stats.stdout)["outputs"]["sum"]["value"] == 6666
    assert '"weights.w"' in warpfold("ls", "--declare", "data/friends.root").stdout


def test_a_lost_friend_matters_only_if_it_is_needed(warpfold, total):
    (warpfold.folder / "data/friends-weights.root").rename(warpfold.folder / "moved.root")
    assert total(summing("x", "x"), "data/friends.root") == 6
    optional = summing("x, w = 1", "x * w")
    said = warpfold.fail(optional, "data/friends.root", *HERE)
    assert "data/friends.root: its recorded friend friends-weights.root: cannot open" in said
    assert total(optional, "data/friends.root", "--friend", "none") == 6
    assert total(optional, "data/friends.root", "--friend", "moved.root:weights") == 140


def test_a_file_cannot_name_a_server(warpfold, total):
    said = warpfold.fail(PRODUCT, "data/friends.root", "--tree", "far", *HERE)
    assert "only for what the user names" in said


@pytest.mark.parametrize(
    ("tree", "words"), [("short", "3 entries, but must have 4"), ("indexed", "has an index")]
)
def test_entries_must_match_in_order(warpfold, total, tree, words):
    said = warpfold.fail(
        PRODUCT, "data/friends.root", "--friend", f"data/friends-weights.root:{tree}", *HERE
    )
    assert "its friend data/friends-weights.root: " in said and words in said


@pytest.fixture
def chain(warpfold):
    """Baskets of the trees and of their friends end at different entries."""
    uproot = pytest.importorskip("uproot")
    for index, entries in enumerate([3000, 5000]):
        x = np.arange(entries) + 0.5 * index
        for name, tree, column, pieces in ("a", "Events", "x", 3), ("f", "dir/t", "w", 7):
            with uproot.recreate(warpfold.folder / f"{name}{index}.root") as file:
                made = file.mktree(tree, {column: "f8"})
                for piece in np.array_split(x, pieces):
                    made.extend({column: piece})
        np.savez(warpfold.folder / f"g{index}.npz", v=np.full(entries, index + 1))
    return sum((i + 0.5 * k) ** 2 * (k + 1) for k, n in enumerate([3000, 5000]) for i in range(n))


def test_each_file_of_a_chain_has_its_own(warpfold, total, chain):
    (warpfold.folder / "list").write_text("f0.root\nf1.root\n")
    friends = ["--friend", "@list:dir/t", "--friend", "g*.npz"]
    assert (
        total(summing('x, w from "t.w", v', "x * w * v"), "a*.root", *friends, "--threads", 3)
        == chain
    )
    stats = warpfold("stats", "x * w * v", "a*.root", *friends, "--json", *HERE)
    assert json.loads(stats.stdout)["outputs"]["sum"]["value"] == chain


def test_lengths_are_checked_file_by_file(warpfold, chain):
    (warpfold.folder / "list").write_text("f1.root\nf0.root\n")
    said = warpfold.fail(PRODUCT, "a*.root", "--friend", "@list", *HERE)
    assert "a0.root: its friend f1.root: it has 5000 entries, but must have 3000" in said
    said = warpfold.fail(PRODUCT, "a*.root", "--friend", "f0.root", *HERE, status=2)
    assert "has 1 file, but needs one for each of the chain's 2" in said


def test_a_checkpoint_knows_its_friend(warpfold, total):
    for name, weight in ("one", 1), ("two", 2):
        (warpfold.folder / f"{name}.csv").write_text("w\n" + f"{weight}\n" * 4)
    words = ["data/friends.root", "--checkpoint", "c.json", "--friend"]
    assert total(PRODUCT, *words, "one.csv") == 6
    assert "c.json" in warpfold.fail(PRODUCT, *words, "two.csv", *HERE)


@pytest.mark.parametrize("given", [[], ["--friend", "data/friends-weights.root:weights"]])
def test_no_output_replaces_a_friend(warpfold, total, given):
    kernel = "input double w; output rows r(double w); void event(void) { fill(r, w); }"
    rows = ["--rows", "r=data/friends-weights.root", "--force"]
    assert "the job reads it" in warpfold.fail(
        kernel, "data/friends.root", *given, *rows, *HERE, status=2
    )
