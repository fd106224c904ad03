"""`warpfold devices` and `warpfold probe`. No test here depends on a time: unit/test_probe.c checks
the inference, on simulated devices."""

import json
import re
from pathlib import Path

import pytest

QUICK = ["--budget", "0.05"]
CURVES = ["threads", "float_chains", "double_chains", "stride", "bandwidth", "latency"]


def listed(warpfold, kind, env):
    """OpenCL is left out unless it is wanted, since it is slow to start."""
    bare = {} if kind == "opencl" else {"OCL_ICD_VENDORS": "/none", "OCL_ICD_FILENAMES": ""}
    devices = json.loads(warpfold("devices", "--json", env={**bare, **env}).stdout)["devices"]
    return next(d for d in devices if d["name"].startswith(kind))


def test_a_probe_gives_every_curve_and_is_remembered(warpfold, device, tmp_path):
    if device == "reference":
        assert "no hardware" in warpfold("probe", "--device", device, status=2).stderr
        return
    env = {"WARPFOLD_CACHE": tmp_path / "cache"}
    saved = ["-o", "report.html", "-o", "report.json"]
    text = warpfold("probe", "--device", device, *QUICK, *saved, env=env).stdout
    for label in ["float", "double", "memory", "stride", "launch"]:
        assert re.search(rf"^  {label} +\S", text, re.M)
    (found,) = json.loads((tmp_path / "report.json").read_text())["devices"]
    for name in CURVES if device == "cpu" else [*CURVES, "block"]:
        x, y = found["curves"][name].values()
        assert len(x) == len(y) > 0
        assert x == sorted(set(x))
        assert min(y) > 0
    assert found["profile"]["origin"] == "measured"
    assert (found["profile"]["transfer_rate"] > 0) == (device != "cpu")
    page = (tmp_path / "report.html").read_text()
    assert page.count("<svg") >= 5
    assert "Temporal locality: latency" in page
    remembered = found["findings"]["remembered"]
    assert remembered != found["findings"]["disturbed"]
    assert listed(warpfold, device, env).get("profile") == (
        found["profile"] if remembered else None
    )


def test_a_probe_keeps_cudas_rules(warpfold, mock_gpu):
    done = warpfold("probe", "--device", "cuda", *QUICK, "--json", env=mock_gpu)
    (found,) = json.loads(done.stdout)["devices"]
    assert found["curves"]["block"]["threads"][:200] == list(range(1, 201))
    assert found["curves"]["latency"]["bytes"][-1] == 32 << 20  # a quarter of its memory
    for failing in [60, 1000]:
        env = {**mock_gpu, "MOCK_CUDA_FAIL": failing}
        message = warpfold("probe", "--device", "cuda", *QUICK, env=env, status=1).stderr
        assert "the probe of cuda:0 failed: planted failure" in message


@pytest.mark.parametrize(
    ("words", "status", "expected"),
    [
        (["--device", "cpu,cdua"], 2, "did you mean 'cuda'"),
        (["--device", "cpu,"], 2, "there is no device ''"),
        (["--device", "cpu,cuda:99"], 1, "cannot use cuda:99"),
        (["--budget", "0"], 2, "positive number"),
        (["--budget", "1e9"], 2, "up to 600 seconds"),
        (["-o", "report.pdf"], 2, ".html, .json or .txt"),
        (["-o", "missing/report.html"], 1, "missing"),
    ],
)
def test_a_mistake_is_found_before_any_probe(warpfold, tmp_path, words, status, expected):
    done = warpfold("probe", *words, status=status, env={"WARPFOLD_CACHE": tmp_path / "cache"})
    assert expected in done.stderr
    assert not (tmp_path / "cache").exists()


def test_the_cpu_is_listed_with_its_parts(warpfold, tmp_path):
    text = warpfold("devices", "-o", "list.json", "-o", "list.html").stdout
    cpu = json.loads((tmp_path / "list.json").read_text())["devices"][0]
    assert cpu["self_test"] == "passed"
    assert cpu["lanes"] == {"portable": 2, "avx2": 4, "avx512": 8}[cpu["architecture"]]
    stated = re.search(r"MemTotal: +(\d+)", Path("/proc/meminfo").read_text())
    assert cpu["memory_bytes"] == 1024 * int(stated[1])
    assert re.search(rf"^  cores +{cpu['compute_units']} usable$", text, re.M)
    assert cpu["compiler"] in (tmp_path / "list.html").read_text()


def test_a_gpu_is_listed_with_its_parts(warpfold, mock_gpu):
    gpu = listed(warpfold, "cuda", mock_gpu)
    expected = {"architecture": "sm_90", "compute_units": 132, "warp": 32, "max_block": 1024}
    expected |= {"threads_per_unit": 2048, "memory_bytes": 128 << 20, "driver": "CUDA 13.0"}
    assert {key: gpu[key] for key in expected} == expected
    assert gpu["caches"] == [{"level": 2, "bytes": 50 << 20, "shared_by": 0}]
    assert gpu["self_test"] == "passed"


@pytest.mark.parametrize(
    ("setting", "cause", "fix"),
    [
        ({"MOCK_CUDA_INIT": 34}, "stub (CUDA error 34 in cuInit)", "take its folder off"),
        ({"MOCK_CUDA_INIT": 100}, "the driver sees no GPU", "check nvidia-smi"),
        ({"MOCK_CUDA_INIT": 803}, "differ in version", "a reboot"),
        ({"MOCK_CUDA_INIT": 999}, "planted failure", "check that nvidia-smi works"),
        ({"MOCK_CUDA_VERSION": 10020}, "the driver is for CUDA 10.2", "upgrade it"),
        ({"MOCK_CUDA_MAJOR": 5}, "Mock H100 is sm_50", "use a newer GPU"),
        ({"MOCK_CUDA_VERSION": 11080}, "too new for this driver", "upgrade the driver, or install"),
        ({"MOCK_CUDA_MAJOR": 7}, "too new for this GPU, which is sm_70", "install NVRTC 12"),
    ],
)
def test_each_fault_of_cuda_has_its_cause_and_fix(warpfold, mock_gpu, cache, setting, cause, fix):
    gpu = listed(warpfold, "cuda", {**mock_gpu, "WARPFOLD_CACHE": cache, **setting})
    if gpu["usable"] and re.search(r"libnvrtc\.so\.1[12]", gpu["compiler"]):
        pytest.skip("an NVRTC that is old enough is installed")
    assert cause in gpu["cause"]
    assert gpu["fix"].startswith(fix)
    assert gpu["self_test"] == "not run"


def test_faults_of_the_compiler_and_of_opencl_have_theirs(warpfold, tmp_path):
    cpu = listed(warpfold, "cpu", {"PATH": tmp_path, "WARPFOLD_CC": ""})
    assert cpu["cause"] == "there is no C compiler on the PATH"
    assert cpu["fix"].startswith("install gcc or clang, get one with pip install 'warpfold[cc]'")
    assert cpu["compute_units"] >= 1

    sloppy = tmp_path / "sloppy-cc"
    sloppy.write_text('#!/bin/sh\nexec cc "$@" -ffast-math\n')
    sloppy.chmod(0o755)
    cpu = listed(warpfold, "cpu", {"WARPFOLD_CC": sloppy})
    assert (cpu["usable"], cpu["self_test"]) == (False, "failed")
    assert "-ffast-math" in cpu["fix"]

    opencl = listed(warpfold, "opencl", {"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": ""})
    assert opencl["fix"].startswith("install")
