"""`warpfold stats --quantile`, against sorted values."""

import json
from fractions import Fraction

import numpy as np
import pytest


def quantiles(warpfold, *words):
    found = json.loads(warpfold("stats", *words, "--json").stdout)
    return {q["probability"]: q["value"] for q in found["quantiles"]}


def test_the_median_of_a_formula_is_exact(warpfold):
    x = np.random.default_rng(1).normal(size=2000) * 10.0 ** np.linspace(-300, 300, 2000)
    np.save(warpfold.folder / "x.npy", x)
    kept = np.sort(-x[x > 0])[:-1]
    found = quantiles(warpfold, "0 - x", "x.npy", "--where", f"x > {x[x > 0].min()!s}", "--median")
    middle = kept[[(len(kept) - 1) // 2, len(kept) // 2]]
    assert found == {0.5: float(sum(map(Fraction, middle)) / 2)}


def test_large_integers_stay_whole(warpfold):
    np.save(warpfold.folder / "n.npy", 2**62 + np.array([7, 1, 5, 3]))
    found = quantiles(warpfold, "n", "n.npy", "--quantile", "0,0.5", "--method", "higher")
    assert {p: int(value) for p, value in found.items()} == {0: 2**62 + 1, 0.5: 2**62 + 5}


def test_a_saved_result_keeps_them_until_it_is_scaled(warpfold):
    (warpfold.folder / "a.csv").write_text("x\n1\n2\n6\nnan\n")
    warpfold("stats", "x", "a.csv", "-n", 3, "--quantile", "0.75", "-o", "a.json")
    assert "quantile 0.75  4\n" in warpfold("show", "a.json").stdout
    assert "quantile" not in warpfold("add", "a.json:2").stdout
    assert "quantile 0.5  nan\n" in warpfold("stats", "x", "a.csv", "--median").stdout
    assert "quantile 0.5  nan\n" in warpfold("stats", "x", "a.csv", "--median", "--where", 0).stdout


def test_a_root_file_and_a_picture_have_them(warpfold):
    uproot = pytest.importorskip("uproot")
    (warpfold.folder / "a.csv").write_text("x\n1\n2\n6\n")
    warpfold("stats", "x", "a.csv", "--quantile", "0.75,0.25", "-o", "a.root", "-o", "a.svg")
    tree = uproot.open(warpfold.folder / "a.root")["quantiles"].arrays(library="np")
    assert (tree["probability"].tolist(), tree["value"].tolist()) == ([0.25, 0.75], [1.5, 4])
    assert "1.5 at 0.25" in (warpfold.folder / "a.svg").read_text()


def test_more_values_than_are_kept_take_more_passes(warpfold):
    """A row's items are many, so the first pass also overflows what it keeps."""
    count = 10_000_000
    x = (np.arange(count, dtype="int64") * 7_654_321 % count).astype("float32")
    np.save(warpfold.folder / "x.npy", x.reshape(-1, 4))
    words = "x", "x.npy", "--quantile", "0,0.3,0.5", "--method", "lower", "--device", "cpu"
    assert quantiles(warpfold, *words) == {0: 0, 0.3: 2_999_999, 0.5: 4_999_999}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--quantile 50", "from 0 to 1"),
        ("--quantile 0.5,", "from 0 to 1"),
        ("--method lower", "goes with --quantile"),
        ("--median --method cubic", "no method 'cubic'"),
        ("--median --shard 0/2", "cannot be merged"),
    ],
)
def test_mistakes_are_named(warpfold, words, message):
    (warpfold.folder / "a.csv").write_text("x\n1\n")
    assert message in warpfold("stats", "x", "a.csv", *words.split(), status=2).stderr
