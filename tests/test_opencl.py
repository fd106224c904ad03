"""OpenCL on devices that differ from the one at hand: Oclgrind's, and described ones."""

import re
from pathlib import Path

import every_path
import pytest
from kernelgen.schedules import covering_for_gpu

OCLGRIND = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
SUM = "output sum s; void event(void) { fill(s, event_number() * 0.5); }"


@pytest.fixture
def oclgrind():
    if not OCLGRIND.exists():
        pytest.skip("Oclgrind is not installed")
    checks = {"OCLGRIND_DATA_RACES": 1, "OCLGRIND_CHECK_API": 1, "OCLGRIND_NUM_THREADS": 1}
    return {"OCL_ICD_VENDORS": OCLGRIND, "OCL_ICD_FILENAMES": "", **checks}


@pytest.mark.parametrize("schedule", ["default", *covering_for_gpu()])
@pytest.mark.toolchain
def test_oclgrind_finds_no_race_and_no_bad_access(warpfold, oclgrind, schedule):
    options = {"env": oclgrind, "threads": 1, "sums": 1700}  # its local memory is small
    assert every_path.check(warpfold, 601, "opencl", schedule, **options)[1] == ""


def test_oclgrind_would_find_a_missing_barrier(warpfold, oclgrind, tmp_path):
    broken = {"OCLGRIND_BUILD_OPTIONS": "-Dbarrier(x)=", "WARPFOLD_CACHE": tmp_path / "cache"}
    words = ["run", warpfold.kernel(SUM), "-n", 9, "--device", "opencl", "--schedule", "block=2"]
    with warpfold.start(*words, env={**oclgrind, **broken}) as process:
        assert "data race" in process.communicate()[1]


@pytest.mark.parametrize("example", ["ep.wf", "integral.wf", "zmumu.wf", "dimuon.wf"])
def test_oclgrind_runs_the_examples(warpfold, oclgrind, examples, fixtures, example):
    words = [fixtures / "muons.root"] if example == "dimuon.wf" else ["-n", 5]
    words += ["--threads", 1]
    done = warpfold("run", examples / example, *words, "--device", "opencl", env=oclgrind)
    assert (
        warpfold.run(examples / example, *words, "--device", "reference")["digest"] in done.stdout
    )
    assert done.stderr == ""


@pytest.fixture
def described(warpfold, binary, devices):
    """A function from words of tools/described_opencl.c to the environment of such a device."""
    layer = {"OPENCL_LAYERS": binary.parent / "tests" / "libdescribed_opencl.so"}
    if "opencl" not in devices or "A described" not in warpfold("devices", env=layer).stdout:
        pytest.skip("this needs an OpenCL device, and a loader that takes layers")
    return lambda words: {**layer, "DESCRIBED": words}


def test_a_64_wide_gpu_with_no_more_than_it_must_have(warpfold, described):
    env = described("64-wide loose-floats")
    schedule, _ = every_path.check(warpfold, 100_003, "opencl", env=env)
    assert "atomics=32" in schedule
    assert (
        "replicas=64"
        in warpfold.run(SUM, "-n", 1, "--device", "opencl", env=env)["run"]["devices"][0][
            "schedule"
        ]
    )
    for choice in ("combine=shuffle", "atomics=64", "block=512"):
        words = ["-n", 1, "--device", "opencl", "--schedule", choice]
        assert choice in warpfold.fail(SUM, *words, env=env, status=2)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("no-doubles", "has no double precision"),
        ("no-subnormals", "flushes subnormal floats to zero"),
        ("sloppy", "failed the rounding self-test"),
    ],
)
def test_a_device_that_cannot_keep_the_promise_is_declined(warpfold, described, words, reason):
    assert reason in warpfold.fail(SUM, "-n", 1, "--device", "opencl", env=described(words))


def test_the_choices_that_leave_the_code_alone_change_the_launch(warpfold, described):
    def most_blocks(choice):
        words = ["-n", 10**7, "--device", "opencl", "--schedule", f"block=8,{choice}"]
        done = warpfold("run", warpfold.kernel(SUM), *words, env=described("talkative"))
        return max(map(int, re.findall(r"launch (\d+) x 8", done.stderr)))

    assert 3 * most_blocks("blocks=1") == most_blocks("blocks=3")
    assert most_blocks("events=2") > 10 * most_blocks("events=4096")


def test_a_device_that_takes_few_arguments_gets_its_columns_in_one(warpfold, described, fixtures):
    env, muons = described("few-arguments"), fixtures / "muons.root"
    lists = "input float Muon_pt[], Muon_eta[], MET_pt; output sum s; void event(void) {"
    lists += "for (int i = 0; i < len(Muon_pt); i++) fill(s, Muon_pt[i] * Muon_eta[i] + MET_pt); }"
    found = warpfold.run(lists, muons, "--device", "opencl", "--schedule", "sort=on", env=env)
    assert found["digest"] == warpfold.run(lists, muons, "--device", "reference")["digest"]

    rows = "output rows a(int x), b(int x); void event(void) { fill(a, 1); fill(b, 2); }"
    found = warpfold.run(rows, "-n", 9, "--device", "opencl", env=env)
    assert found["digest"] == warpfold.run(rows, "-n", 9, "--device", "reference")["digest"]
