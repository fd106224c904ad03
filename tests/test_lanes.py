"""The schedules that fill idle lanes change no bit, and the default finds the one that suits."""

import json
from pathlib import Path

import numpy as np
import pytest
from imports import booster, random_tree
from kernelgen import flow

ROOT = Path(__file__).resolve().parent.parent
KERNELS = ROOT / "bench" / "kernels" / "lanes"

# For each, seeds whose kernels have a place for it.
WAYS = {
    "spread=on": [7, 108, 11],
    "gather=nests": [0, 4, 13],
    "coalesce=on": [108, 23, 32],
}
GANGS = ["lanes=8", "lanes=4,isa=portable,sort=on", "lanes=16,inline=1"]


def on_cpu_or_gpu(device, way):
    if device == "reference" or (device == "opencl" and way != "gather=nests"):
        pytest.skip("it has no such choice")
    if device == "cuda" and way == "coalesce=on":
        pytest.skip("it has no such choice")


@pytest.mark.parametrize("turn", range(len(GANGS)))
@pytest.mark.parametrize("way", WAYS)
def test_random_control_flow_keeps_its_bits(warpfold, device, fixtures, way, turn):
    on_cpu_or_gpu(device, way)
    if device == "opencl" and turn:
        pytest.skip("PoCL is slow to compile")
    gang = (
        GANGS[turn].replace("4,isa=portable,sort=on", "8,isa=portable")
        if way == "spread=on"
        else GANGS[turn]
    )
    job = [flow.generate(WAYS[way][turn]), fixtures / "muons.root", "-DLIMIT=-1"]
    found = warpfold.run(*job, "--device", device, "--schedule", f"{way},{gang},effort=1")
    assert way in found["run"]["devices"][0]["schedule"]
    assert found["digest"] == warpfold.run(*job, "--device", "reference")["digest"]


LATE_FAULT = """
param int width = 40;
output sum s;
void event(void) {
    assert(event_number() != 90);
    if (event_number() % 16 != 5) return;
    double total = 0;
    for (int i = 0; i < width; i++) {
        double x = i + 1;
        for (int k = 0; k < i % 4; k++) x = sqrt(x + event_number());
        assert(event_number() != 37 || i != 33);
        total = total / 2 + log(x);
    }
    fill(s, total);
}
"""


@pytest.mark.parametrize("way", ["spread=on", "gather=nests"])
def test_the_first_fault_is_reported(warpfold, device, way):
    """Event 37 is still waiting, or fails in one lane alone, when event 90 fails."""
    on_cpu_or_gpu(device, way)
    job = [LATE_FAULT, "-n", 200, "--device", device, "--schedule", f"{way},effort=1"]
    assert "event 37 " in warpfold.fail(*job)
    assert way in warpfold.run(*job, "-n", 30)["run"]["devices"][0]["schedule"]


def test_the_steps_of_all_lanes_count(warpfold, device):
    on_cpu_or_gpu(device, "spread=on")
    job = [LATE_FAULT, "-n", 30, "--device", device, "--schedule", "spread=on,effort=1"]
    assert warpfold.run(*job, "--max-steps", 100)["events"] == 30  # 40, and 60 inside those
    assert "event 5 " in warpfold.fail(*job, "--max-steps", 99)


def test_an_imported_forest_within_ragged_loops_is_spread(warpfold, device):
    on_cpu_or_gpu(device, "spread=on")
    rng, path = np.random.default_rng(1), warpfold.folder / "m.json"
    path.write_text(json.dumps(booster([random_tree(rng, 3, 5) for _ in range(101)], 3)))
    kernel = """
        model float m(const float x[3]);
        output sum s;
        void event(void) {
            for (int i = 0; i < event_number() % 5; i++) {
                float x[3] = {uniformf() - 0.5f, i == 2 ? NAN : i - 1, 2 * uniformf() - 1};
                fill(s, m(x));
            }
        }"""
    job = [kernel, "--model", f"m={path}", "-n", 100]
    found = warpfold.run(*job, "--device", device, "--schedule", "effort=1")
    assert "spread=on" in found["run"]["devices"][0]["schedule"]
    assert found["digest"] == warpfold.run(*job, "--device", "reference")["digest"]


def default(warpfold, kernel, *words, device="cpu"):
    profile = ROOT / "tests" / "fixtures" / "profiles" / f"{device}.json"
    words = ["explain", warpfold.kernel(kernel), *words, "--profile", profile, "--json"]
    return set(json.loads(warpfold(*words).stdout)["schedule"].split(","))


RARE = """
param double share = 1;
output sum s;
void event(void) {
    double x = uniform();
    if (x > share) return;
    for (int i = 0; i < 20; i++) x = exp(-x) + log(1 + x);
    fill(s, x);
}
"""


@pytest.mark.parametrize("device", ["cpu", "h100"])
def test_events_are_gathered_only_where_few_pass(warpfold, device):
    job = [warpfold, RARE, "-n", "2^28"]
    assert "gather=cuts" in default(*job, "--set", "share=0.05", device=device)
    assert "gather=off" in default(*job, device=device)


def test_work_that_no_event_of_the_sample_reaches_is_gathered_too(warpfold):
    kernel = RARE.replace("i < 20", "i < 2000")
    assert "gather=cuts" in default(warpfold, kernel, "-n", "2^28", "--set", "share=1e-6")


def test_a_sort_in_each_event_runs_in_one_lane(warpfold):
    kernel = (KERNELS / "sort.wf").read_text().replace("input double x[100];", "")
    assert "lanes=1" in default(warpfold, kernel.replace("x[i]", "uniformf()"), "-n", "2^20")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_long_loop_within_ragged_ones_is_spread(warpfold, device):
    def spreads(*words):
        return (
            "WF_SPREADS 1"
            in warpfold("emit", KERNELS / "forest.wf", "--device", device, *words).stdout
        )

    assert spreads() and not spreads("-DFULL")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("test", ["j < i", "j <= i", "j < i - 1"])
def test_the_pairs_of_a_list_are_not_spread(warpfold, tmp_path, device, test):
    kernel = tmp_path / "pairs.wf"
    kernel.write_text((KERNELS.parent / "shapes" / "pairs.wf").read_text().replace("j < i", test))
    words = ["emit", kernel, "--device", device]
    assert "WF_SPREADS 1" not in warpfold(*words).stdout
    assert "WF_SPREADS 1" in warpfold(*words, "--schedule", "spread=on").stdout


def test_a_rejection_loop_is_coalesced(warpfold):
    assert "coalesce=on" in default(warpfold, KERNELS / "rejection.wf", "-n", 100)


def test_an_index_that_all_lanes_share_stays_scalar_in_a_call(warpfold):
    code = warpfold("emit", KERNELS / "amplitude.wf", "--lowered").stdout
    vertex = code.partition("function vertex")[2].partition("\nfunction")[0]
    assert " load " in vertex and " where " not in vertex


def test_explain_recommends_gathering(warpfold):
    profile = ROOT / "tests" / "fixtures" / "profiles" / "cpu.json"
    words = ["-n", "2^20", "--set", "share=0.05", "--schedule", "lanes=8", "--profile", profile]
    report = json.loads(warpfold("explain", warpfold.kernel(RARE), *words, "--json").stdout)
    assert report["advice"][0]["schedule"] == "lanes=8,gather=cuts"


def test_a_function_with_a_spread_loop_is_called_from_another(warpfold):
    kernel = """output sum s;
        double f(double a) { double t = 0; for (int i = 0; i < 33; i++) t += sin(a * i); return t; }
        void event(void) {
            double total = f(event_number());
            for (int j = 0; j < 64; j++) total += f(event_number() + j);
            fill(s, total);
        }"""
    schedule = "--schedule", "spread=on,inline=1,lanes=8"
    found = warpfold.run(kernel, "-n", 9, "--device", "cpu", *schedule)
    assert found["digest"] == warpfold.run(kernel, "-n", 9, "--device", "reference")["digest"]
