"""One job on several devices: the same answer, the GPUs that `auto` calls on, and the trace.

The policy's timing is tested in virtual time (unit/test_balancer.c), and failing drivers in
unit/test_runner.c.
"""

import itertools
import json
import os
import re
import resource
import select
import signal
import time
from pathlib import Path

import numpy as np
import pytest

MIXED = """
input double x;
output sum s;
output weighted histogram h(regular(20, 0, 1));
output rows r(long event, double y);
void event(void) {
    double y = x;
    for (int i = 0; i < 40; i++) y = 3.9 * y * (1 - y);
    fill(s, y);
    fill(h, y, x);
    if (y > 0.9) fill(r, event_number(), y);
}
"""

# The interpreter takes about a millisecond over an event, and nothing compiles it for the CPU.
SLOW = """
output sum s;
void event(void) {
    uint64_t x = event_number();
    for (int i = 0; i < 30000; i++) x = x * 6364136223846793005u + (x >> 29);
    fill(s, x >> 40);
}
"""


def shares(result):
    found = {}
    for share in result["run"]["devices"]:
        found[share["name"]] = found.get(share["name"], 0) + share["events"]
    assert sum(found.values()) == result["events"]
    return found


def spans_of(path):
    """The trace's spans, each with the names of its process and thread."""
    entries = json.loads(path.read_text())["traceEvents"]
    names = {(e["name"], e["tid"]): e["args"]["name"] for e in entries if e["ph"] == "M"}
    return [
        {**e, "device": names["process_name", e["tid"]], "line": names["thread_name", e["tid"]]}
        for e in entries
        if e["ph"] == "X"
    ]


def computed(spans):
    return [span for span in spans if span["name"] in ("compute", "interpret")]


@pytest.mark.threads
def test_every_mix_of_devices_gives_one_digest_and_the_same_rows(warpfold, devices):
    events = 60_000
    np.save(warpfold.folder / "x.npy", np.random.default_rng(4).random(events))
    kernel = warpfold.kernel(MIXED)
    sizes = range(1, len(devices) + 1)
    mixes = [",".join(mix) for size in sizes for mix in itertools.combinations(devices, size)]
    answers, most_devices = set(), 0
    for mix in [*mixes, "auto"]:
        words = ["--device", mix, "--threads", 3, "--rows", "r=r.csv", "--trace", "trace.json"]
        result = warpfold.run(kernel, "x.npy", *words)
        answers.add((result["digest"], (warpfold.folder / "r.csv").read_text()))
        most_devices = max(most_devices, len(shares(result)))

        # The trace has every event once.
        slices = computed(spans_of(warpfold.folder / "trace.json"))
        ranges = sorted((span["args"]["first"], span["args"]["events"]) for span in slices)
        ends = list(itertools.accumulate(size for _, size in ranges))
        assert [first for first, _ in ranges] + [events] == [0, *ends]
    assert len(answers) == 1
    assert most_devices > 1 or len(devices) == 1


def test_a_trace_that_cannot_be_written_stops_the_job_at_once(warpfold):
    message = warpfold.fail(SLOW, "-n", "1e15", "--trace", "absent/trace.json")
    assert "absent/trace.json" in message


@pytest.fixture
def gpus(mock_gpu, cache, tmp_path):
    """Imaginary GPUs, beside a CPU that can only interpret, so that their rates are far apart."""
    nothing = tmp_path / "nothing"
    return {**mock_gpu, "WARPFOLD_CACHE": cache, "WARPFOLD_CC": nothing, "MOCK_CUDA_RATE": 1e7}


def test_a_short_job_never_loads_a_driver(warpfold, gpus):
    done = warpfold("run", warpfold.kernel(SLOW), "-n", 2, env={**gpus, "LD_DEBUG": "files"})
    assert "libc.so" in done.stderr
    assert not [name for name in ("libcuda", "libOpenCL", "libhwloc") if name in done.stderr]


@pytest.mark.threads
def test_a_long_job_starts_on_the_cpu_and_takes_every_gpu(warpfold, gpus):
    env = {**gpus, "MOCK_CUDA_DEVICES": 3, "MOCK_CUDA_START": 0.2}
    warpfold.run(SLOW, "-n", 1, "--device", "cuda", env=env)
    result = warpfold.run(SLOW, "-n", "3e7", "--trace", "trace.json", env=env)
    assert set(shares(result)) == {"reference", "cuda:0", "cuda:1", "cuda:2"}
    spans = spans_of(warpfold.folder / "trace.json")
    (search,) = [span for span in spans if span["name"] == "cuda"]
    first = min(computed(spans), key=lambda span: span["ts"])
    assert first["device"] == "cpu"
    assert first["ts"] < search["ts"]


def test_a_feeder_sleeps(warpfold, gpus):
    """The mock's waits spin, as the real ones do, unless they are asked to block."""
    warpfold.run(SLOW, "-n", 1, "--device", "cuda", env=gpus)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = warpfold.run(SLOW, "-n", "1e7", "--device", "cuda", env=gpus)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert result["run"]["seconds"] >= 1
    assert after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime < 0.3


@pytest.mark.threads
def test_the_others_finish_when_a_gpu_fails(warpfold, gpus):
    env = {**gpus, "MOCK_CUDA_DEVICES": 2}
    warpfold.run(SLOW, "-n", 1, "--device", "cuda", env=env)
    words = ["run", warpfold.kernel(SLOW), "-n", "6e6", "--device", "cuda:0,cuda:1", "--json"]
    done = warpfold(*words, env={**env, "MOCK_CUDA_FAIL": 100})
    (survivor,) = shares(json.loads(done.stdout))
    failed = "cuda:1" if survivor == "cuda:0" else "cuda:0"
    assert done.stderr.startswith(f"warpfold: warning: {failed} failed")
    assert done.stderr.count("planted failure") == 1


def test_a_gpu_that_hangs_is_named_and_the_job_can_be_stopped_and_resumed(warpfold, gpus):
    env = {**gpus, "MOCK_CUDA_DEVICES": 2}
    warpfold.run(SLOW, "-n", 1, "--device", "cuda", env=env)
    old = warpfold.kernel("old", "r.json")
    words = ["run", warpfold.kernel(SLOW), "-n", "2e7", "--checkpoint", "job.json", "-o", old]
    words += ["--force", "--checkpoint-every", 0.01, "--json"]
    hanging = {**env, "MOCK_CUDA_HANG": 8}
    with warpfold.start(*words, "--device", "cuda:0,cuda:1", env=hanging) as process:
        try:
            assert select.select([process.stderr], [], [], 300)[0]
            warning = process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
        assert process.stderr.read() == "warpfold: interrupted\n"
    assert re.match("warpfold: warning: cuda:[01] is long overdue", warning)
    assert old.read_text() == "old"
    resumed = warpfold(*words, "--device", "cuda:0", env=env)
    assert "resuming from job.json" in resumed.stderr
    assert sum(shares(json.loads(resumed.stdout)).values()) == 2e7


@pytest.mark.threads
def test_each_worker_of_a_long_job_keeps_a_core(warpfold):
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        pytest.skip("there is only one core")
    words = ["run", warpfold.kernel(SLOW), "-n", "1e15", "--device", "reference", "--threads", 2]
    with warpfold.start(*words, preexec_fn=lambda: os.sched_setaffinity(0, cores)) as process:
        expected, found = [[cores[0]], [cores[1]]], None
        deadline = time.monotonic() + 30
        while found != expected and time.monotonic() < deadline:
            time.sleep(0.05)
            threads = Path(f"/proc/{process.pid}/task").iterdir()
            masks = [sorted(os.sched_getaffinity(int(path.name))) for path in threads]
            found = sorted(mask for mask in masks if mask != cores)
        caller = sorted(os.sched_getaffinity(process.pid))
        process.kill()
    assert found == expected
    assert caller == cores
