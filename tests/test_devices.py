"""What a user meets when a compiler, a driver or the cache is not as it should be."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from pieces import wait_until

KERNEL = "output sum s; void event(void) { fill(s, event_number() * 0.5); }"
ON_CPU = ["-n", 1000, "--device", "cpu", "--schedule", "effort=1"]


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def compiled_entries(cache):
    return [path for path in cache.glob("code/*/*") if path.read_bytes().startswith(b"\x7fELF")]


def check_result(result):
    assert result["outputs"]["s"]["value"] == 999 * 1000 / 4
    assert [(d["name"], d["events"]) for d in result["run"]["devices"]] == [("cpu", 1000)]


@pytest.fixture
def counted(tmp_path):
    """An environment with an empty cache, whose compiler adds a byte to `runs` whenever it runs."""
    compiler = script(tmp_path / "counting-cc", f'echo >> {tmp_path}/runs; exec cc "$@"')
    return {"WARPFOLD_CC": compiler, "WARPFOLD_CACHE": tmp_path / "cache"}


def test_the_compiler_runs_once_and_again_after_damage(warpfold, counted, tmp_path):
    for _ in range(2):
        check_result(warpfold.run(KERNEL, *ON_CPU, env=counted))
    assert len((tmp_path / "runs").read_text()) == 1
    (entry,) = compiled_entries(tmp_path / "cache")
    entry.write_bytes(entry.read_bytes()[:1000])
    for _ in range(2):
        check_result(warpfold.run(KERNEL, *ON_CPU, env=counted))
    assert len((tmp_path / "runs").read_text()) == 2


def test_many_processes_share_a_cold_cache(warpfold, counted, tmp_path):
    """All miss, and their compilers end together, with copies of what a real one has made."""
    crowd, kernel = 32, warpfold.kernel(KERNEL)
    keeper = script(tmp_path / "keeping-cc", 'cc "$@" && cp "$3" kept.so')
    warpfold.run(kernel, *ON_CPU, env={"WARPFOLD_CC": keeper, "WARPFOLD_CACHE": tmp_path / "first"})
    os.mkfifo(tmp_path / "gate")
    script(counted["WARPFOLD_CC"], 'echo >>runs; read go <gate; exec cp kept.so "$3"')
    (runs := tmp_path / "runs").touch()
    with open(tmp_path / "gate", "r+b", buffering=0) as gate:
        words = ["run", kernel, *ON_CPU, "--json"]
        processes = [warpfold.start(*words, env=counted) for _ in range(crowd)]
        try:
            wait_until(lambda: len(runs.read_text()) == crowd, processes[0])
        finally:
            gate.write(b"\n" * (crowd + 1))
        for process in processes:
            stdout, stderr = process.communicate()
            assert (process.returncode, stderr) == (0, "")
            check_result(json.loads(stdout))
        check_result(warpfold.run(kernel, *ON_CPU, env=counted))
    assert len(runs.read_text()) == crowd  # the last run found the entry whole
    assert len(compiled_entries(tmp_path / "cache")) == 1
    assert not list((tmp_path / "cache").glob("code/*/*.*"))


def test_no_cache_and_no_tmpdir_cost_only_time(warpfold, tmp_path):
    blocked = script(tmp_path / "not a folder", "") / "below"
    check_result(warpfold.run(KERNEL, *ON_CPU, env={"WARPFOLD_CACHE": blocked, "TMPDIR": blocked}))


def test_temporary_files_are_removed(warpfold, counted, tmp_path):
    temporary = tmp_path / "a folder; with $odd 'characters'"
    temporary.mkdir()
    check_result(warpfold.run(KERNEL, *ON_CPU, env={**counted, "TMPDIR": temporary}))
    assert not list(temporary.iterdir())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("echo no licence >&2; exit 3", ["failed with status 3", "no licence", "WARPFOLD_CC"]),
        ("exit 0", ["made no output"]),
        ('exec cc "$@" -O2 -ffast-math', ["rounding self-test", "IEEE 754"]),
        ('exec cc "$@" -O2 -mfma -ffp-contract=fast', ["rounding self-test", "a * b + c"]),
    ],
)
def test_a_bad_compiler_is_named_and_never_trusted(warpfold, tmp_path, text, expected):
    if "-mfma" in text and "fma" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this processor has no x86 fused multiply-add")
    compiler = script(tmp_path / "bad-cc", text)
    for _ in range(2):
        message = warpfold.fail(KERNEL, *ON_CPU, env={"WARPFOLD_CC": compiler})
        assert all(part in message for part in [str(compiler), *expected]), message


def test_a_missing_compiler_is_explained(warpfold, tmp_path):
    assert "no such program" in warpfold.fail(KERNEL, *ON_CPU, env={"WARPFOLD_CC": "gcc -O3"})
    bare = {"PATH": tmp_path, "WARPFOLD_CC": ""}
    assert "pip install 'warpfold[cc]'" in warpfold.fail(KERNEL, *ON_CPU, env=bare)


@pytest.mark.parametrize("schedule", ["default", "isa=portable"])
def test_the_cc_extra_is_found_and_gives_the_same_bits(warpfold, binary, tmp_path, schedule):
    wheel = Path(pytest.importorskip("ziglang").__file__).parent
    site = tmp_path / "env" / "lib" / "python3" / "site-packages"
    for folder in site, tmp_path / "env" / "bin", tmp_path / "scratch":
        folder.mkdir(parents=True)
    (site / "ziglang").symlink_to(wheel)
    installed = shutil.copy(binary, tmp_path / "env" / "bin")
    text = "output sum s; void event(void) { fill(s, floor(9 * exp(normal())) + log(uniform())); }"
    job = [warpfold.kernel(text), "-n", "1000"]
    done = subprocess.run(
        [installed, "run", *job, "--device", "cpu", "--schedule", schedule, "--json"],
        env={"PATH": tmp_path, "TMPDIR": tmp_path / "scratch"},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["digest"] == warpfold.run(*job, "--device=reference")["digest"]
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize(
    ("name", "expected"),
    [("cdua", "did you mean 'cuda'"), ("cuda:x", "cuda:0"), ("cpu:1", "takes no index")],
)
def test_a_wrong_name_is_bad_usage(warpfold, name, expected):
    assert expected in warpfold.fail(KERNEL, "-n", 1, "--device", name, status=2)


def test_opencl_without_a_driver(warpfold, tmp_path):
    none = {"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": ""}
    message = warpfold.fail(KERNEL, "-n", 1, "--device", "opencl", env=none)
    assert "cannot use opencl" in message
    assert "install" in message


def test_the_toolkits_stub_is_recognised(warpfold, tmp_path, libraries_in):
    stub = Path("/usr/local/cuda/lib64/stubs/libcuda.so")
    if not stub.exists():
        pytest.skip(f"{stub} is not there")
    shutil.copy(stub, tmp_path / "libcuda.so.1")
    message = warpfold.fail(KERNEL, "-n", 1, "--device", "cuda", env=libraries_in(tmp_path))
    assert "toolkit's stub" in message


@pytest.fixture
def on_cuda(warpfold, fixtures):
    kernel = "input float Muon_pt[]; output sum s; void event(void) { fill(s, len(Muon_pt)); }"
    return ["run", warpfold.kernel(kernel), fixtures / "muons.root", "--device", "cuda", "--json"]


def test_lists_in_cuda_memory_keep_the_drivers_rules(binary, mock_gpu):
    env = {name: str(value) for name, value in {**mock_gpu, "MOCK_CUDA_DEVICES": 1}.items()}
    program = binary.parent / "tests" / "test_cuda_lists"
    done = subprocess.run([program], env={**os.environ, **env}, capture_output=True, text=True)
    assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout + done.stderr


def test_nvrtc_is_loaded_only_on_a_miss(warpfold, mock_gpu, on_cuda):
    cold, warm = (warpfold(*on_cuda, env={**mock_gpu, "LD_DEBUG": "files"}) for _ in range(2))
    assert "libnvrtc" in cold.stderr
    assert "libnvrtc" not in warm.stderr


def test_a_light_kernel_gets_the_blocks_that_the_card_holds(warpfold, mock_gpu, fixtures):
    kernel = "input float MET_pt; output sum s; void event(void) { fill(s, MET_pt); }"
    result = warpfold.run(kernel, fixtures / "muons.root", "--device", "cuda", env=mock_gpu)
    assert "blocks=5" in result["run"]["devices"][0]["schedule"]


def test_a_block_that_the_kernel_cannot_have_is_declined(warpfold, mock_gpu, on_cuda):
    cramped = {**mock_gpu, "MOCK_CUDA_BLOCK": 512}
    done = warpfold(*on_cuda, "--schedule", "block=1024", env=cramped, status=2)
    assert "blocks of at most 512, not 1024" in done.stderr


def test_any_call_to_the_cuda_driver_may_fail(warpfold, mock_gpu, on_cuda):
    warpfold(*on_cuda, env=mock_gpu)
    statuses = []
    while statuses[-12:] != [0] * 12:  # the failure then comes after the last call
        environment = {**mock_gpu, "MOCK_CUDA_FAIL": len(statuses) + 1}
        with warpfold.start(*on_cuda, "--threads", 1, env=environment) as process:
            message = process.communicate()[1]
        statuses.append(process.returncode)
        assert process.returncode in (0, 1), message
        assert process.returncode == 0 or "planted failure (CUDA error 999 in cu" in message
    assert statuses.count(1) > 30


@pytest.mark.parametrize("lanes", [1, 8])
def test_a_sum_that_is_nan_says_nothing_about_its_terms(warpfold, tmp_path, lanes):
    """gcc 13 thinks otherwise, unless it is stopped."""
    kernel = """
        input double x, y;
        output count infinite;
        void event(void) {
            double size = fabs(x);
            if (size + fabs(y) > 0x1p-400) return;
            if (size == INFINITY) fill(infinite);
        }"""
    np.save(tmp_path / "x.npy", [np.inf, -np.inf, 1])
    np.save(tmp_path / "y.npy", [np.nan] * 3)
    words = ["x=x.npy", "y=y.npy", "--device", "cpu", "--schedule", f"lanes={lanes}"]
    assert warpfold.run(kernel, *words)["outputs"]["infinite"]["value"] == 2
