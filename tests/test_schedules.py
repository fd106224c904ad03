"""Every choice of a schedule changes what a device is given, and none changes the result."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import every_path
import numpy as np
import pytest
from kernelgen.devices import NO_NVRTC, instruction_sets
from kernelgen.schedules import CPU_CHOICES, GPU_CHOICES, covering_for_gpu

LAUNCH_ONLY = {"blocks", "events"}  # test_opencl.py watches the launches
ARRAYS_ONLY = {"transpose"}  # it acts on the array functions' own kernels

SMALL = """
input float x;
param int bins = 4;
table grid double map[][][2] = {};
output sum s;
output mean binned(integer(0, BINS));
float bend(float v) { return v > 0 ? v * v + 1 / (v + 2) : v * (v + 3) * (v + 4) * (v + 5); }
void event(void) {
    float y = bend(x);
    for (int k = 0; k < x * 9; k++) y = bend(y) / (k + 1) + sqrtf(k) / 3;
    int i = event_number() % 3;
    fill(s, has(map) ? map[i][i][0] + map[i + 1][i][1] : y);
    fill(binned, event_number() % bins, x);
}
"""

OVER_LISTS = """
input float x[];
output sum s;
void event(void) { for (int i = 0; i < len(x); i++) fill(s, x[i]); }
"""

# Work behind a branch at each depth of loops, the deeper the heavier, and then a loop to spread.
UNEVEN = """
input float x;
output sum s;
float bend(float v, int n) { for (int i = 0; i < n; i++) v = v / 3 + 1 / (v * v + 1); return v; }
void event(void) {
    float y = x, total = 0;
    if (y > 0.5f) y = bend(y, 12);
    for (int i = 0; i < 3; i++) {
        if (y > 0.7f) y = bend(y, 12);
        for (int k = 0; k < x * 3; k++)
            if (y > 0.8f) y = bend(y, 40);
    }
    if (y < 0.9f)
        for (int i = 0; i < 4000; i++) total += logf(i + y * y) * sqrtf(i) / (i + 1);
    fill(s, total);
}
"""


def kernel_for(schedule):
    if any(choice in schedule for choice in ("gather=", "coalesce=", "spread=")):
        return UNEVEN
    return OVER_LISTS if "sort=" in schedule or "flatten=" in schedule else SMALL


def test_the_tests_and_the_manual_know_every_choice(warpfold):
    message = warpfold.fail(every_path.KERNEL, "--schedule", "something-else=1", status=2)
    names = set(message.partition("it has ")[2].strip().split(", "))
    assert names == {*CPU_CHOICES, *GPU_CHOICES}
    manual = (Path(__file__).parent.parent / "docs" / "tuning.md").read_text()
    tables = manual.partition("### On a CPU")[2].partition("### Idle lanes")[0]
    assert names == set(re.findall(r"\| `(\w+)` \|", tables))


def emit(warpfold, device, schedule, bins=4):
    words = ["--device", device, "--schedule", schedule, f"-DBINS={bins}"]
    return warpfold("emit", warpfold.kernel(kernel_for(schedule)), *words).stdout


@pytest.mark.parametrize("choice", sorted({*GPU_CHOICES} - LAUNCH_ONLY - ARRAYS_ONLY))
@pytest.mark.toolchain
def test_a_choice_changes_the_gpus_machine_code(warpfold, binary, tmp_path, choice):
    compiler = binary.parent / "tests" / "compile_cuda"
    if subprocess.run([compiler, os.devnull]).returncode == NO_NVRTC:
        pytest.skip("NVRTC is not installed")

    def machine_code(value, bins=4):
        unroll = {"registers": 32, "accumulators": 4, "width": 4, "checks": 2}.get(choice, 1)
        schedule = f"block=128,unroll={unroll},{choice}={value}"
        (tmp_path / "k.cu").write_text(emit(warpfold, "cuda", schedule, bins))
        subprocess.run([compiler, tmp_path / "k.cu", tmp_path / "k.cubin"], check=True)
        return (tmp_path / "k.cubin").read_bytes()

    values = GPU_CHOICES[choice]
    if choice == "bins":  # tiles differ from a block's bins only where those do not fit
        assert len({machine_code(value, 10**6) for value in ("block", "tiled", "packed")}) == 3
        values = values[:-2]
    values = values[-2:] if choice in ("block", "unroll") else values
    values = values[:2] if choice in ("registers", "gather") else values  # a GPU has one stop
    assert len({machine_code(value) for value in values}) == len(values)


@pytest.mark.parametrize("choice", sorted(CPU_CHOICES.keys() - ARRAYS_ONLY))
@pytest.mark.toolchain
def test_a_choice_changes_the_cpus_machine_code(warpfold, fixtures, tmp_path, choice):
    values = instruction_sets() if choice == "isa" else CPU_CHOICES[choice]
    env = {"WARPFOLD_CACHE": tmp_path / "cache"}
    files = every_path.columns(tmp_path, 100)[:1]
    if kernel_for(f"{choice}=") is OVER_LISTS:
        files = [fixtures / "muons.root", "--column", "x=Muon_pt"]
    digests = set()
    for value in values:
        schedule = f"effort=1,isa=portable,inline=1,{choice}={value}"
        words = ["-DBINS=4", "--device", "cpu", "--schedule", schedule]
        digests.add(warpfold.run(kernel_for(schedule), *files, *words, env=env)["digest"])
    entries = [path.read_bytes() for path in (tmp_path / "cache").glob("code/*/*")]
    assert len({entry for entry in entries if entry.startswith(b"\x7fELF")}) == len(values)
    assert len(digests) == 1


@pytest.mark.parametrize("choice", ARRAYS_ONLY)
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_choice_changes_an_array_functions_code(devices, tmp_path, monkeypatch, device, choice):
    wf = pytest.importorskip("warpfold")
    if device not in devices:
        pytest.skip(f"{device} is not usable here")
    monkeypatch.setenv("WARPFOLD_CACHE", str(tmp_path))
    x, known = np.arange(64_000, dtype="i2").reshape(-1, 64), set()
    for value in CPU_CHOICES[choice]:
        found = wf.cumsum(x, 1, device=device, schedule=f"inline=77,{choice}={value}")
        assert (found == x.cumsum(1)).all()
        entries = {path.read_bytes() for path in tmp_path.glob("code/*/*")}
        programs = {entry for entry in entries if entry.startswith(b"\x7fELF")}
        assert programs > known
        known = programs


@pytest.mark.parametrize("schedule", covering_for_gpu())
def test_no_choice_changes_a_bit(warpfold, device, devices, schedule):
    if device in ("reference", "cpu"):
        pytest.skip("these are a GPU's choices")
    if "cuda" not in devices:  # PoCL takes a minute over all those copies; Oclgrind is given them
        schedule += ",unroll=1,inline=1,combine=atomics"
    every_path.check(warpfold, 100_003, device, schedule)


@pytest.mark.parametrize("schedule", ["default", *covering_for_gpu()])
def test_compute_sanitizer_finds_nothing(warpfold, devices, schedule):
    sanitizer = shutil.which("compute-sanitizer", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
    if "cuda" not in devices or not sanitizer:
        pytest.skip("this needs a CUDA GPU and compute-sanitizer")
    log = warpfold.folder / "log"
    for tool in ["memcheck", "racecheck", "synccheck", "initcheck"]:
        before = [sanitizer, "--tool", tool, "--log-file", log]
        every_path.check(warpfold, 3001, "cuda", schedule, before=before)
        assert re.search(r"SUMMARY: 0 (errors|hazards)", log.read_text()), log.read_text()


SCATTERED = """
output histogram huge(integer(0, 1100000)), large(integer(0, 700000));
void event(void) {
    fill(huge, random_bits() % 538 * 2048 + event_number() % 2 * 31);
    fill(large, 700000 - random_bits() % 40 * 4096);
}
"""


def test_counts_carry_out_of_their_packed_bits(warpfold, device):
    """Few cells are filled, and most of them compete for one row, so their bits carry often."""
    if device in ("reference", "cpu"):
        pytest.skip("these are a GPU's choices")
    words = ["-n", 200_000, "--schedule", "bins=packed,blocks=1"]
    found, expected = (warpfold.run(SCATTERED, *words, "--device", d) for d in (device, "cpu"))
    assert found["digest"] == expected["digest"]


RAGGED = """
input float Muon_pt[], MET_pt;
param int limit = 1000000;
output min fewest;
output rows last(double y);
void event(void) {
    double y = uniform();
    for (int lap = 0; lap < 2; lap++) {
        int n = 0, seen[2] = {0};
        while (n < (event_number() % 11 ? len(Muon_pt) : 300)) {
            seen[n++ % 2]++;
            y = y / 3 + sqrt(MET_pt + seen[0]) + uniform();
            assert(event_number() < limit || (event_number() % 11 == 0 && n < 250));
        }
        fill(fewest, n);
        fill(last, y);
    }
}
"""


@pytest.mark.parametrize("events", ["0:1", "0:3", "5:290"])
def test_refilled_lanes_run_each_event_once(warpfold, device, fixtures, events):
    words = [fixtures / "muons.root", "--events", events, "--schedule", "refill=eighth"]
    found, expected = (warpfold.run(RAGGED, *words, "--device", d) for d in (device, "reference"))
    assert found["digest"] == expected["digest"]
    assert device == "reference" or "refill=eighth" in found["run"]["devices"][0]["schedule"]


def test_a_slow_events_fault_comes_before_those_that_overtook_it(warpfold, device, fixtures):
    words = [fixtures / "muons.root", "--set", "limit=110", "--schedule", "refill=eighth"]
    assert "event 110 " in warpfold.fail(RAGGED, *words, "--device", device)


@pytest.mark.parametrize("order", ["interleaved", "contiguous"])
def test_refilled_threads_share_out_many_events(warpfold, device, fixtures, order):
    """Each thread has several events, and a block's last warp is short."""
    if device in ("reference", "cpu"):
        pytest.skip("it has no blocks")
    schedule = f"refill=half,block=33,events=4,order={order}"
    words = [RAGGED, fixtures / "muons.root", "--events", "5:290", "--schedule", schedule]
    found, expected = (warpfold.run(*words, "--device", d) for d in (device, "reference"))
    assert found["digest"] == expected["digest"]
    assert "event 220 " in warpfold.fail(*words, "--set", "limit=220", "--device", device)


MAPS = """
table grid double flat[][][2], solid[][][][3];
output sum corners, sparse;
void event(void) {
    int i = uniform() * (len(solid) - 1), j = uniform() * (len(solid[0]) - 1);
    int k = 1 + uniform() * (len(solid[0][0]) - 1);
    for (int c = 0; c < 3; c++) fill(sparse, solid[i][j][k][c] * (c + i));
    fill(corners, solid[i][j][k][1] + 3 * solid[i][j][k][2] + 5 * solid[i + 1][j + 1][k - 1][0]);
    double sum = flat[i][k][0] + 3 * flat[i][k][1] + 5 * flat[i + 1][k][0] + 7 * flat[i + 1][k][1];
    if (k + 1 < len(flat[0])) sum += flat[i][k + 1][1] - flat[i][k + 1][0] / flat[0][k - 1][1];
    fill(corners, sum);
}
"""


@pytest.mark.parametrize("layout", GPU_CHOICES["layout"])
def test_a_tables_layout_changes_no_bit(warpfold, device, tmp_path, layout):
    words = ["-n", 2000]
    for name, shape, width in [("flat", (5, 7), 2), ("solid", (5, 3, 7), 3)]:
        nodes = np.indices(shape).reshape(len(shape), -1).T
        values = np.random.default_rng(width).normal(size=(len(nodes), width))
        np.savetxt(tmp_path / f"{name}.txt", np.hstack([nodes, values]))
        words += ["--table", f"{name}={name}.txt"]
    expected = warpfold.run(MAPS, *words, "--device", "reference")["digest"]
    for isa in instruction_sets() if device == "cpu" else ["portable"]:
        schedule = f"layout={layout},isa={isa},effort=1,lanes=8"
        assert (
            warpfold.run(MAPS, *words, "--device", device, "--schedule", schedule)["digest"]
            == expected
        )


def test_events_takes_the_place_of_blocks(warpfold, device):
    if device in ("reference", "cpu"):
        pytest.skip("the host launches no blocks")
    kernel = "output count n; void event(void) { fill(n); }"
    result = warpfold.run(kernel, "-n", 99, "--device", device, "--schedule", "blocks=2,events=8")
    choices = result["run"]["devices"][0]["schedule"]
    assert "events=8" in choices and "blocks=" not in choices


def test_many_variables_get_the_registers_that_they_need(warpfold):
    def registers(variables):
        names = [f"x{i}" for i in range(variables)]
        steps = "".join(f"{x} = {x} * {names[i - 1]} + 1;" for i, x in enumerate(names))
        text = f"""output sum s; void event(void) {{
            double {", ".join(f"{x} = {i}" for i, x in enumerate(names))};
            while (exp(log(uniform())) < 0.9) {{ {steps * (120 // variables)} }}
            fill(s, x0); }}"""
        words = ["emit", warpfold.kernel(text), "--device", "cuda"]
        usual = warpfold(*words).stdout
        return [
            n for n in (64, 128) if warpfold(*words, f"--schedule=registers={n}").stdout == usual
        ]

    assert registers(4) == [64]
    assert registers(40) == [128]
