"""The examples give the known answers, and the same bits however they are run."""

import json
import shutil
from pathlib import Path

import pytest

DIMUON_FILES = [
    "root640-ttree-dimuon-rvec-zstd.root",
    "NanoAODv5_sample.root",
    "nanoAOD_2015_CMS_Open_Data_ttbar.root",
    "nano_tt_v15.root",
    "nano_dimuon.root",
]

# The NAS benchmark's verification values: log2 of the pairs drawn, sx, sy, the pairs accepted, and
# the first annuli.
EP_CLASSES = {
    "S": (24, -3.247834652034740e3, -6.958407078382297e3, 13176389, [6140517, 5865300, 1100361]),
    "W": (25, -2.863319731645753e3, -6.320053679109499e3, 26354769, [12281576, 11729692, 2202726]),
    "A": (28, -4.295875165629892e3, -1.580732573678431e4, 210832767, [98257395, 93827014]),
    "B": (30, 4.033815542441498e4, -2.660669192809235e4, 843345606, [393058470, 375280898]),
    "C": (32, 4.764367927995374e4, -8.084072988043731e4, 3373275903, [1572172634, 1501108549]),
    "D": (36, 1.982481200946593e5, -1.020596636361769e5, 53972171957, [25154622775, 24017899906]),
    "E": (40, -5.319717441530e5, -3.688834557731e5, 863554308186, []),
}

JOBS = {
    "dimuon.wf": [Path(__file__).parent / "fixtures" / "muons.root"],
    "ep.wf": ["-n", 67],
    "gluons.wf": ["-n", 67],
    "integral.wf": ["-n", 20011, "--seed", 7],
    "slow.wf": ["-n", 101],
    "zmumu.wf": ["-n", 3001],
}


def counts(result, name):
    return result["outputs"][name]["value"]["storage"]["values"]


@pytest.mark.parametrize("name", DIMUON_FILES)
def test_dimuon_matches_the_expected_bins(warpfold, examples, shared_data, device, name):
    files = json.loads(shared_data("adl/expected.json").read_text())["files"]
    expected = files[name]["histograms"]["dimuon"]
    result = warpfold.run(examples / "dimuon.wf", shared_data(f"root/{name}"), "--device", device)
    assert result["events"] == files[name]["entries"]
    assert result["outputs"]["pairs"]["value"] == expected["fills"]
    assert counts(result, "mass") == expected["counts"]


def check_ep(warpfold, examples, device, name):
    log_pairs, sx, sy, pairs, annuli = EP_CLASSES[name]
    result = warpfold.run(examples / "ep.wf", "-n", f"2^{log_pairs - 10}", "--device", device)
    outputs = result["outputs"]
    assert outputs["sx"]["value"] == pytest.approx(sx, rel=1e-8)  # the benchmark's own rule
    assert outputs["sy"]["value"] == pytest.approx(sy, rel=1e-8)
    assert outputs["pairs"]["value"] == pairs
    assert counts(result, "annuli")[1 : len(annuli) + 1] == annuli
    assert sum(counts(result, "annuli")) == pairs


@pytest.mark.parametrize("name", "SWABC")
@pytest.mark.toolchain
def test_ep_verifies_on_the_cpu(warpfold, examples, name):
    check_ep(warpfold, examples, "cpu", name)


@pytest.mark.parametrize("name", "SWABCDE")
def test_ep_verifies_on_cuda(warpfold, examples, devices, name):
    if "cuda" not in devices:
        pytest.skip("cuda is not among the usable devices")
    check_ep(warpfold, examples, "cuda", name)


def test_the_integral_is_within_its_error(warpfold, examples):
    estimate = warpfold.run(examples / "integral.wf", "-n", "1e6")["outputs"]["integral"]
    assert 1e-5 < estimate["error"] < 1e-4
    assert abs(estimate["value"] - 41 / 3780) < 4 * estimate["error"]


def test_the_integral_stays_right_under_a_cut(warpfold, examples):
    text = (examples / "integral.wf").read_text()
    cut = text.replace("double square", "if (uniform() < 0.5) return 0;\ndouble square")
    estimate = warpfold.run(cut, "-n", "5e4", "--device", "reference")["outputs"]["integral"]
    assert abs(estimate["value"] - 41 / 7560) < 4 * estimate["error"] < 1e-3
    bare = warpfold.kernel(cut.replace("return 0;", "return;"))
    with warpfold.start("run", bare, "-n", 1) as process:
        assert "return" in process.communicate()[1] and process.returncode


def test_the_toy_peaks_at_the_z_mass(warpfold, examples):
    result = warpfold.run(examples / "zmumu.wf", "-n", 20000, "--set", "z_mass=88.5")
    generated, accepted, selected = counts(result, "cutflow")
    assert 20000 == generated > accepted > selected > 5000
    bins = counts(result, "mass")
    assert sum(bins) == selected
    assert bins.index(max(bins)) == 1 + 88 - 76


def test_every_example_has_a_job(examples):
    assert sorted(path.name for path in examples.glob("*.wf")) == sorted(JOBS)


def digest(warpfold, examples, name, *words, env=None):
    return warpfold.run(examples / name, *JOBS[name], *words, env=env)["digest"]


@pytest.mark.parametrize("name", JOBS)
def test_one_digest_on_all_devices(warpfold, examples, devices, name):
    expected = digest(warpfold, examples, name, "--device", "reference", "--threads", 1)
    placements = [("cpu", 1), *((names, 5) for names in ["auto", *devices, ",".join(devices)])]
    for names, threads in placements:
        words = ["--device", names, "--threads", threads]
        assert digest(warpfold, examples, name, *words) == expected, words


def cpu_flags():
    return set(Path("/proc/cpuinfo").read_text().split())


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.parametrize(
    ("compiler", "schedule", "flag"),
    [
        ("gcc", "default", None),
        ("clang", "default", None),
        ("gcc", "lanes=1", None),
        ("gcc", "isa=portable,lanes=2", None),
        ("clang", "isa=portable,lanes=4", None),
        ("gcc", "isa=avx2,lanes=8", "avx2"),
        ("clang", "isa=avx2,lanes=4", "avx2"),
        ("gcc", "isa=avx512,lanes=8", "avx512vl"),
    ],
)
def test_one_digest_for_all_widths(warpfold, examples, name, compiler, schedule, flag):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    if flag and flag not in cpu_flags():
        pytest.skip(f"this processor lacks {flag}")
    words = ["--device", "cpu", "--schedule", schedule]
    found = digest(warpfold, examples, name, *words, env={"WARPFOLD_CC": compiler})
    assert found == digest(warpfold, examples, name, "--device", "reference")


@pytest.mark.toolchain
def test_the_demo_shows_equal_digests(warpfold, examples, devices):
    script = examples.parent / "tools" / "demo.sh"
    with warpfold.start(before=[script]) as process:
        text, messages = process.communicate()
    assert process.returncode == 0, messages
    shown = text.partition("The same events on each device:")[2]
    assert all(f"  {device}" in shown for device in devices) and "Equal digests" in shown
