"""The default schedule follows a job's own events and the device's profile.

Choices are made for described devices, so they depend neither on this machine nor on its load. In
runs, a wrapper around the C compiler slows all code that does not refill, so that a job lasts until
it has the forecast's plan.
"""

import json
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
PROFILES = ROOT / "tests" / "fixtures" / "profiles"

STEPS = """
param double spread = 1;
output max far;
void event(void) {
    double x = 0, life = 1 + spread * (event_number() % 16 == 5 ? 400 : 0);
    for (; life > 0; life -= 1) x = 1 / (1 + x * x) + x / (3 + x);
    fill(far, x);
}
"""
PAIRS = """
input float x[];
output sum s;
void event(void) {
    float total = 0;
    for (int i = 0; i < len(x); i++)
        for (int j = 0; j < i; j++) total += x[i] / sqrtf(x[i] * x[i] + x[j] * x[j]);
    fill(s, total);
}
"""
WRAPPER = """#!/bin/sh
echo >> "$0.runs"
grep -Eq "define WF_(REFILL|QUEUES) [1-9]" "$1" ||
    sed -i "s/t->position = position;/& for (volatile int i = 0; i < 1000000; i++);/" "$1"
exec cc "$@"
"""


def choices(schedule):
    return dict(choice.split("=") for choice in schedule.split(","))


def refills(schedule):
    """Whether lanes that have finished get other events, in either way."""
    return schedule["refill"] != "off" or schedule["gather"] != "off"


def forecast(warpfold, kernel, *words, device="cpu", **changes):
    profile = json.loads((PROFILES / f"{device}.json").read_text()) | changes
    (warpfold.folder / "profile.json").write_text(json.dumps(profile))
    words = ["explain", warpfold.kernel(kernel), *words, "--profile", "profile.json", "--json"]
    return choices(json.loads(warpfold(*words).stdout)["schedule"])


@pytest.mark.parametrize("device", ["cpu", "h100"])
def test_lanes_are_refilled_only_where_the_events_are_uneven(warpfold, device):
    def refill(*words):
        return refills(forecast(warpfold, STEPS, "-n", "2^26", *words, device=device))

    assert refill("--set", "spread=4")
    assert not refill("--set", "spread=0")
    assert not refill("--set", "spread=4", "--schedule", "default")


def test_a_gpu_refills_events_that_are_too_long_to_trace(warpfold, examples):
    slow = examples / "slow.wf"
    found = forecast(warpfold, slow, "-n", "2^22", device="h100")
    assert (found["refill"], found["block"]) == ("quarter", "1024")
    many_units = {"device": "h100", "compute_units": 4096}  # which leave a thread one event
    assert forecast(warpfold, slow, "-n", "2^22", **many_units)["refill"] == "off"


def test_a_gpu_does_not_refill_short_events(warpfold):
    found = forecast(warpfold, STEPS, "-n", "2^26", "--set", "spread=0.0025", device="h100")
    assert found["refill"] == "off"


def test_a_gpu_does_not_gather_for_a_light_loop_over_a_list(warpfold, examples):
    """Refilled threads read their lists apart, which takes half as long again."""
    maker = ROOT / "bench" / "kernels" / "collisions.wf"
    warpfold("run", maker, "-DKEEP", "-n", 2**16, "--rows", "Events=in.root", "--device", "cpu")
    files = ["in.root"] * 256 + ["--allow-repeats"]
    for query in "q2", "q4":
        assert not refills(
            forecast(warpfold, examples / "adl" / f"{query}.wf", *files, device="h100")
        )


def test_events_are_sorted_only_where_their_lists_differ(warpfold):
    uproot, ak = pytest.importorskip("uproot"), pytest.importorskip("awkward")

    def sort(lengths):
        with uproot.recreate(warpfold.folder / "x.root") as file:
            tree = file.mktree("Events", {"x": "var * float32"})
            tree.extend({"x": ak.unflatten(np.ones(lengths.sum(), np.float32), lengths)})
        return forecast(warpfold, PAIRS, "x.root")["sort"]

    assert sort(np.random.default_rng(1).geometric(1 / 4, 2048)) == "on"
    assert sort(np.full(2048, 4)) == "off"


def test_a_map_is_copied_only_where_it_outgrows_the_caches(warpfold):
    kernel = """
        table grid double map[][][];
        output sum s;
        void event(void) {
            unsigned long bits = event_number() * 0x9e3779b97f4a7c15;
            bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
            int i = bits >> 60, j = bits >> 56 & 15, k = bits >> 52 & 15;
            fill(s, map[i][j][k] + map[i][j + 1][k] + map[i + 1][j][k] + map[i + 1][j + 1][k]);
        }"""
    np.savetxt(warpfold.folder / "map.txt", [(*at, 1) for at in np.ndindex(17, 17, 17)], "%d")
    job = [kernel, "--table", "map=map.txt", "-n", 20000]
    small = [{"bytes": 1024, "bandwidth": 1e12}]
    assert forecast(warpfold, *job)["layout"] == "rows"
    assert forecast(warpfold, *job, caches=small)["layout"] == "cells"


def test_a_card_with_slow_doubles_sums_in_integers(warpfold):
    job = ["output sum s; void event(void) { fill(s, (int)event_number() * 0.5f); }", "-n", "2^28"]
    assert forecast(warpfold, *job, device="h100")["window"] == "float"
    assert forecast(warpfold, *job, device="h100", double_rate=1e12)["window"] == "integer"


def test_a_core_with_long_latencies_gets_a_wider_gang(warpfold):
    steps = "x = x * x * 0.25 + 0.5;" * 300
    kernel = f"output max m; void event(void) {{ double x = uniform(); {steps} fill(m, x); }}"
    quick, slow = (forecast(warpfold, kernel, "-n", 4096, chains=n)["lanes"] for n in (1, 16))
    assert int(slow) > int(quick)


def test_a_large_job_on_a_gpu_follows_a_forecast_and_later_ones_keep_it(warpfold, mock_gpu):
    def refill(events, *words):
        words = ["-n", events, "--set", "spread=4", "--device", "cuda", *words]
        (share,) = warpfold.run(STEPS, *words, env=mock_gpu)["run"]["devices"]
        return refills(choices(share["schedule"]))

    assert refill("2^22")
    assert refill(1000)
    assert not refill("2^22", "--schedule", "default")


@pytest.mark.threads
@pytest.mark.parametrize("cached", [False, True], ids=["first", "cached"])
def test_a_long_job_moves_to_the_forecast_and_the_next_starts_on_it(warpfold, tmp_path, cached):
    compiler = tmp_path / "rigged-cc"
    compiler.write_text(WRAPPER)
    compiler.chmod(0o755)
    env = {"WARPFOLD_CC": compiler, "WARPFOLD_CACHE": tmp_path / "cache"}
    kernel = warpfold.kernel(STEPS)

    def run(events, *words):
        words = ["-n", events, "--device", "cpu", "--threads", 2, "--tune", "off", *words]
        result = warpfold.run(kernel, *words, env=env)
        return result, [refills(choices(share["schedule"])) for share in result["run"]["devices"]]

    if cached:
        run(1, "--schedule", "default")
    assert set(run("2^23")[1]) == {False, True}
    compiles = compiler.with_suffix(".runs").read_text()
    result, refilled = run(2000)
    assert refilled == [True] and compiler.with_suffix(".runs").read_text() == compiles
    assert result["digest"] == warpfold.run(kernel, "-n", 2000, "--device", "reference")["digest"]


def test_a_trace_that_its_own_queues_cut_short_does_not_win(warpfold, examples):
    """Gathering this kernel's inner loops moves an array in each round, at five times the cost."""
    maker, rows = ROOT / "bench" / "kernels" / "collisions.wf", "Events=in.root"
    warpfold("run", maker, "-DKEEP", "-n", 1 << 14, "--device", "cpu", "--rows", rows)
    assert forecast(warpfold, examples / "adl" / "q7.wf", "in.root", lanes=8)["gather"] == "off"
