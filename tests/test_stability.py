"""The two promises: what was written against a release works, and what it stored opens."""

import json
import shutil

import numpy as np
import pytest
import surface
from stored import EVENTS, JOB, RELEASED, rows_options

RESULTS = ["whole", "shard0", "shard1", "added", "checkpoint"]


def test_nothing_that_was_released_is_gone(warpfold):
    recorded = surface.recorded()
    assert len(recorded) > 1000
    assert sorted(recorded - surface.surface(warpfold)) == []


def test_the_record_tells_types_apart_but_not_names():
    assert surface.unnamed("const char *a, unsigned b") == surface.unnamed(
        "const char *c,\n unsigned d"
    )
    assert surface.unnamed("int a, double m[][2]") == "int, double[][2]"
    assert surface.unnamed("void") == "void"


@pytest.fixture(params=[1, 2])
def stored_format(request):
    return request.param


@pytest.fixture
def stored(warpfold, fixtures, stored_format):
    """Copies the files of a format to the working folder, and returns a reader of them."""
    folder = RELEASED / f"format{stored_format}"
    shutil.copytree(folder, warpfold.folder, dirs_exist_ok=True)
    shutil.copy(fixtures / "muons.root", warpfold.folder)
    return lambda name: json.loads((folder / f"{name}.json").read_text())


def assert_holds(new, old):
    """A later release may add members, and nothing else."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value)
    elif isinstance(old, list):
        for new_item, old_item in zip(new, old, strict=True):
            assert_holds(new_item, old_item)
    else:
        assert new == old


def assert_same_values(new, old):
    assert_holds(new, {key: old[key] for key in ("events", "digest", "outputs")})


@pytest.mark.parametrize("name", RESULTS)
def test_a_stored_result_opens_whole(warpfold, stored, stored_format, name):
    old = stored(name)
    assert old["format"] == stored_format
    new = json.loads(warpfold("show", f"{name}.json", "--json", "-o", "page.html").stdout)
    assert_holds(new, {key: old[key] for key in old.keys() - {"format", "checksum"}})


def test_stored_results_merge_and_add(warpfold, stored, stored_format):
    merged = warpfold("merge", "shard1.json", "shard0.json", "--json").stdout
    assert_same_values(json.loads(merged), stored("whole"))
    again = ["whole.json:3"] if stored_format == 1 else []  # which only that format allows
    added = warpfold("add", "whole.json:0.5", *again, "--json").stdout
    assert_same_values(json.loads(added), stored("added"))


def test_a_stored_shard_merges_with_a_new_one(warpfold, stored):
    warpfold.run(
        warpfold.folder / JOB[0], *JOB[1:], "--shard=1/2", "--device=reference", "-onew.json"
    )
    merged = warpfold("merge", "shard0.json", "new.json", "--json").stdout
    merged, whole = json.loads(merged), stored("whole")
    assert merged["coverage"][0]["ranges"] == whole["coverage"][0]["ranges"]
    new = json.loads((warpfold.folder / "new.json").read_text())  # its random numbers are others
    halves = [int(half["outputs"]["integers"]["exact"]) for half in (stored("shard0"), new)]
    assert int(merged["outputs"]["integers"]["exact"]) == sum(halves)


def test_a_stored_checkpoint_resumes_with_its_rows(warpfold, stored):
    assert 0 < stored("checkpoint")["events"] < EVENTS
    job = [warpfold.folder / JOB[0], *JOB[1:], "--device", "reference"]
    resumed = warpfold.run(*job, *rows_options("rows"), "--checkpoint", "checkpoint.json")
    assert_same_values(resumed, stored("whole"))

    warpfold.run(*job, "--set", "work=0", *rows_options("fresh"))
    folder = warpfold.folder
    assert (folder / "rows.csv").read_text() == (folder / "fresh.csv").read_text()
    with np.load(folder / "rows.npz") as rows, np.load(folder / "fresh.npz") as fresh:
        assert [rows[key].tolist() for key in fresh] == [fresh[key].tolist() for key in fresh]
    echo = "input float pt[]; output rows r(float pt[]); void event(void) { fill(r, pt); }"
    trees = [warpfold.run(echo, name, "--device=reference") for name in ("rows.root", "fresh.root")]
    assert trees[0]["digest"] == trees[1]["digest"] and trees[0]["events"] == EVENTS


def test_a_kernels_macros_do_not_reach_into_the_library(warpfold):
    kernel = """
        #define sqrt(x) 7
        #define assert(x) nonsense
        #include <generation.wf>
        output sum s;
        void event(void) { fill(s, p4_pt(p4_from_pxpypze(3, 4, 0, mass)) + sqrt(0)); }"""
    result = warpfold.run(kernel, "-n1", "-Dmass=6", "-Dv=1", "-Dn=2", "--device", "reference")
    assert result["outputs"]["s"]["value"] == 12
