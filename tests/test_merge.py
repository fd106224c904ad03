"""Shards, `merge` and `add`."""

import json
import random
from fractions import Fraction

import pytest
from pieces import PIECES, events_in_csv, picked_events


def save(warpfold, name, *words, kernel=PIECES):
    return warpfold.run(kernel, *words, "--device", "reference", "-o", name)


def shards(warpfold, count, *words, kernel=PIECES, prefix="s"):
    kernel = warpfold.kernel(kernel, "pieces.wf")
    names = [f"{prefix}{index}.json" for index in range(count)]
    for index, name in enumerate(names):
        save(warpfold, name, *words, "--shard", f"{index}/{count}", kernel=kernel)
    return names


def combine(warpfold, *words):
    return json.loads(warpfold(*words, "--json").stdout)


def refusal(warpfold, *words, status=1):
    done = warpfold(*words, status=status)
    assert done.stdout == ""
    return done.stderr


@pytest.mark.parametrize(("events", "count"), [(1000, 1), (1000, 2), (1001, 7), (3, 5)])
def test_shards_merge_in_any_order(warpfold, events, count):
    whole = save(warpfold, "whole.json", "-n", events)
    names = shards(warpfold, count, "-n", events)
    for seed in range(3):
        random.Random(seed).shuffle(names)
        merged = combine(warpfold, "merge", *names)
        for member in ("digest", "events", "outputs", "coverage"):
            assert merged[member] == whole[member]


def test_shards_of_every_device_hold_all_rows_in_order(warpfold, devices):
    rows, count = [], len(devices)
    for index, device in enumerate(devices):
        words = ["--shard", f"{index}/{count}", "--device", device, "--rows", "picked=rows.csv"]
        warpfold.run(PIECES, "-n", 500, *words, "-o", f"{index}.json")
        rows += events_in_csv(warpfold.folder / "rows.csv")
    assert rows == picked_events(500)
    merged = combine(warpfold, "merge", *(f"{index}.json" for index in range(count)))
    assert merged["digest"] == save(warpfold, "whole.json", "-n", 500)["digest"]


def test_shards_of_files(warpfold, fixtures):
    kernel = "input float Muon_pt[]; output sum n; void event(void) { fill(n, len(Muon_pt)); }"
    words = [*[fixtures / "muons.root"] * 2, "--allow-repeats", "--events", "100:5100"]
    names = shards(warpfold, 5, *words, kernel=kernel)
    whole = save(warpfold, "whole.json", *words, kernel=kernel)
    assert combine(warpfold, "merge", *reversed(names))["digest"] == whole["digest"]
    message = refusal(warpfold, "merge", *names[:2], *names[3:])
    path = fixtures / "muons.root"
    assert f"shard 2 of 5 (entries 2100:3000 of {path}, entries 0:100 of {path})" in message


def test_missing_shards_are_named_and_can_be_made_up(warpfold):
    names = shards(warpfold, 6, "-n", 600)
    message = refusal(warpfold, "merge", names[1], names[4], "-o", "some.json")
    assert "missing shards 0, 2-3, 5 of 6 (events 0:100 of seed 0, events 200:400" in message
    assert not (warpfold.folder / "some.json").exists()
    assert "incomplete: missing shards 0, 2-5 of 6" in warpfold("show", names[1]).stdout
    assert "s1.json is incomplete" in refusal(warpfold, "add", names[1])

    assert "warning" in warpfold("merge", *names[:5], "--partial", "-o", "most.json").stderr
    assert "missing shard 5 of 6" in refusal(warpfold, "merge", "most.json")
    save(warpfold, "a.json", "-n", 600, "--shard", "10/12")
    save(warpfold, "b.json", "-n", 600, "--events", "550:")
    merged = combine(warpfold, "merge", "a.json", "most.json", "b.json")
    assert merged["digest"] == save(warpfold, "whole.json", "-n", 600)["digest"]


def test_overlaps_and_mismatches_name_both_files(warpfold):
    names = shards(warpfold, 3, "-n", 30)
    for words, expected in [
        (["--events", "15:17"], "s1.json and x.json: the results overlap: both hold events 15:17"),
        (["--set", "work=1"], "s0.json and x.json: the parameter work is 0 in one result and 1"),
        (["--seed", 5, "--shard", "2/3"], "pieces of 2 jobs"),
    ]:
        save(warpfold, "x.json", "-n", 30, *words)
        assert expected in refusal(warpfold, "merge", *names[:2], "x.json")
    save(warpfold, "x.json", "-n", 30, kernel="output count n; void event(void) {}")
    assert "the kernel is" in refusal(warpfold, "merge", names[0], "x.json")


def test_a_shard_that_another_program_has_rewritten_still_merges(warpfold):
    kernel = 'output histogram h(category("μ € 𝛾")); void event(void) { fill(h, 0); }'
    names = shards(warpfold, 2, "-n", 5, kernel=kernel)
    path = warpfold.folder / names[0]
    path.write_text(json.dumps(json.loads(path.read_text()), indent="\t", sort_keys=True))
    histogram = combine(warpfold, "merge", *names)["outputs"]["h"]["value"]
    assert (histogram["axes"][0]["categories"], histogram["storage"]["values"]) == (["μ € 𝛾"], [5])


def test_a_gap_between_ranges_is_a_warning(warpfold):
    save(warpfold, "a.json", "--events", "0:10")
    save(warpfold, "b.json", "--events", "20:30")
    assert "no result holds events 10:20 of seed 0" in warpfold("merge", "a.json", "b.json").stderr


@pytest.mark.parametrize(
    ("shard", "words"),
    [("3/3", "count from 0 to 2"), ("0/0", "at least 1"), ("2", "takes I/N"), ("-1/2", "--shard")],
)
def test_bad_shards(warpfold, shard, words):
    assert words in warpfold.fail(PIECES, "-n", 10, "--shard", shard, status=2)


SAMPLE = """
param double x = 1;
output count n;
output sum s;
output mean m;
output min low;
output WEIGHTED histogram h(integer(0, 2));
void event(void) { fill(n); fill(s, x); fill(m, x); fill(low, x); fill(h, 1 WEIGHT); }
"""


@pytest.fixture
def samples(warpfold):
    """Data: 3 events of 0.1, unweighted. Simulation: 5 events of 7, with weights of 2 in h."""
    plain, weighted = ["-DWEIGHTED=", "-DWEIGHT="], ["-DWEIGHTED=weighted", "-DWEIGHT=,2"]
    save(warpfold, "data.json", "-n", 3, "--set", "x=0.1", *plain, kernel=SAMPLE)
    save(warpfold, "mc.json", "-n", 5, "--set", "x=7", *weighted, kernel=SAMPLE)


@pytest.mark.usefixtures("samples")
def test_add_scales_weights_exactly(warpfold):
    result = combine(warpfold, "add", "data.json:0.3", "mc.json:-1/8", "-o", "sum.json")
    a, b, x = Fraction(0.3), Fraction(-1, 8), Fraction(0.1)
    outputs, weights, total = result["outputs"], 3 * a + 5 * b, 3 * a * x + 35 * b
    assert outputs["n"]["value"] == float(weights)
    assert outputs["n"]["variance"] == float(3 * a * a + 5 * b * b)
    assert outputs["s"]["value"] == float(total)
    assert outputs["m"]["value"] == float(total / weights)
    assert outputs["low"]["value"] == 0.1
    storage = outputs["h"]["value"]["storage"]
    assert storage["values"] == [0, 0, float(3 * a + 10 * b), 0]
    assert storage["variances"] == [0, 0, float(3 * a * a + 20 * b * b), 0]
    listed = [(sample["name"], sample["factor"], sample["events"]) for sample in result["derived"]]
    assert listed == [("data.json", 0.3, 3), ("mc.json", -0.125, 5)]

    assert combine(warpfold, "show", "sum.json") == result
    assert "derived: 0.3 × data.json + -0.125 × mc.json" in warpfold("show", "sum.json").stdout
    assert combine(warpfold, "add", "mc.json:-0.125", "data.json:0.3")["outputs"] == outputs
    assert combine(warpfold, "add", "sum.json")["digest"] == result["digest"]
    assert "cannot be merged" in refusal(warpfold, "merge", "data.json", "sum.json")


@pytest.mark.usefixtures("samples")
def test_add_at_the_ends_of_the_range(warpfold):
    tiny = combine(warpfold, "add", "data.json:1e-200")["outputs"]["n"]
    assert (tiny["value"], tiny["variance"]) == (3e-200, 0)
    assert "cannot scale 'n' of data.json" in refusal(warpfold, "add", "data.json:1e300")
    save(warpfold, "inf.json", "-n", 1, "--set", "x=inf", "-DWEIGHTED=", "-DWEIGHT=", kernel=SAMPLE)
    for factor, value in [("-2", "-inf"), ("0", "nan")]:
        assert combine(warpfold, "add", f"inf.json:{factor}")["outputs"]["s"]["value"] == value


@pytest.mark.usefixtures("samples")
def test_add_refuses_what_does_not_fit(warpfold):
    for factor in ("", "x", "1/0", "nan", "2*", "0,5"):
        assert "not a finite factor" in refusal(warpfold, "add", f"data.json:{factor}", status=2)
    for old, new, expected in [
        ("integer(0, 2)", "integer(0, 3)", "'h' has other axes in x.json than in data.json"),
        ("output min", "output max", "'low' is a min in data.json and a max in x.json"),
        ("output count n;", "output count n; output count k;", "x.json has the output 'k'"),
    ]:
        kernel = SAMPLE.replace(old, new)
        save(warpfold, "x.json", "-n", 1, "-DWEIGHTED=", "-DWEIGHT=", kernel=kernel)
        assert expected in refusal(warpfold, "add", "data.json", "x.json")
