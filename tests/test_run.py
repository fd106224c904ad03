"""How a job is driven: ranges, rows in order, plans, warnings, the cache and interruption."""

import contextlib
import json
import os
import pty
import signal
import time

import numpy as np
import pytest
from scenarios import THRIFTY_CC

NUMBERS = """
output sum total;
output max best;
void event(void) { fill(total, event_number()); fill(best, uniform()); }
"""

# An event takes about 0.1 ms in the interpreter.
SLOW = """
output sum total;
void event(void) {
    uint64_t x = event_number();
    for (int i = 0; i < 3000; i++) x = x * 6364136223846793005u + (x >> 29);
    fill(total, x >> 40);
}
"""


def shares(result):
    assert sum(share["events"] for share in result["run"]["devices"]) == result["events"]
    return {(s["name"], s["schedule"]): s["events"] for s in result["run"]["devices"]}


def names(result):
    return {name.split(":")[0] for name, _ in shares(result)}


@pytest.fixture
def cold(tmp_path):
    """An environment with an empty cache, and no GPU to join in."""
    return {"WARPFOLD_CACHE": tmp_path / "cold", "CUDA_VISIBLE_DEVICES": ""}


@pytest.mark.parametrize(
    ("words", "begin", "end"),
    [
        (["-n", 0], 0, 0),
        (["-n", 1], 0, 1),
        (["-n", 100_003], 0, 100_003),
        (["-n", 1000, "--events", "990:2000"], 990, 1000),
        (["-n", 1000, "--events", "17:"], 17, 1000),
        (["--events", "4294967000:4294968000"], 4294967000, 4294968000),
    ],
)
def test_every_event_runs_once(warpfold, device, words, begin, end):
    result = warpfold.run(NUMBERS, *words, "--device", device, "--threads", 4)
    assert result["events"] == end - begin
    assert int(result["outputs"]["total"]["exact"]) == sum(range(begin, end))
    assert names(result) == ({device} if end else set())


def test_random_numbers_belong_to_the_event_and_the_seed(warpfold):
    best = warpfold.run(NUMBERS, "-n", 1000)["outputs"]["best"]
    alone = ["--events", f"{best['event']}:{best['event'] + 1}"]
    assert warpfold.run(NUMBERS, *alone)["outputs"]["best"] == best
    assert warpfold.run(NUMBERS, *alone, "--seed", 1)["outputs"]["best"] != best


def test_a_range_crosses_files(warpfold, fixtures, device):
    kernel = (
        "input float list[]; output sum s; void event(void) { if (len(list)) fill(s, list[0]); }"
    )
    files = [fixtures / "shapes-zlib.root", fixtures / "shapes-lz4.root"]
    result = warpfold.run(kernel, *files, "--events", "123:457", "--device", device)
    assert result["outputs"]["s"]["value"] == sum(10 * (i % 300) for i in range(123, 457) if i % 4)


@pytest.mark.threads
def test_rows_come_in_event_order(warpfold, device):
    kernel = """
    input int x;
    output rows items(int x, int i);
    output rows unwritten(int x);
    void event(void) { for (int i = 0; i < x % 3; i++) fill(items, x, i); fill(unwritten, x); }
    """
    np.save(warpfold.folder / "x.npy", np.arange(100_000, dtype=np.int32))
    words = ["x.npy", "--events", "5:", "--device", device, "--threads", 6]
    result = warpfold.run(kernel, *words, "--rows", "items=items.csv")
    expected = [f"{x},{i}" for x in range(5, 100_000) for i in range(x % 3)]
    assert (warpfold.folder / "items.csv").read_text().splitlines() == ["x,i", *expected]
    assert result["outputs"]["items"]["value"] == len(expected)
    assert result["digest"] == warpfold.run(kernel, "x.npy", "--events", "5:")["digest"]


@pytest.mark.parametrize("rows", [16, 17, 5000])
@pytest.mark.threads
def test_arrays_grow_with_tables_and_lists(warpfold, fixtures, device, rows):
    kernel = """
    input float list[];
    table int t[];
    output sum s;
    void event(void) {
        int copy[len(t)];
        float own[len(list)];
        for (int i = 0; i < len(t); i++) copy[i] = t[i];
        for (int i = 0; i < len(list); i++) own[i] = list[i];
        fill(s, copy[len(t) - 1] + len(own));
    }
    """
    np.save(warpfold.folder / "t.npy", np.arange(rows, dtype=np.int32))
    words = [fixtures / "shapes-zstd.root", "--table", "t=t.npy", "--device", device]
    total = warpfold.run(kernel, *words)["outputs"]["s"]["value"]
    assert total == sum(rows - 1 + i % 4 for i in range(300))


def test_a_short_job_is_interpreted_and_says_so(warpfold, cold):
    assert shares(warpfold.run(NUMBERS, "-n", 10, env=cold)) == {("reference", ""): 10}


@pytest.mark.threads
def test_a_job_that_comes_back_gets_its_best_code(warpfold, cold):
    expected = warpfold.run(SLOW, "-n", 300_000, "--device", "cpu", "--schedule", "default")
    ((best, _),) = shares(expected).items()
    first = warpfold.run(SLOW, "-n", 300_000, env=cold)
    assert names(first) == {"reference", "cpu"}
    assert first["digest"] == expected["digest"]
    for _ in range(5):  # the second, third and fifth wait for the compiler
        if shares(warpfold.run(SLOW, "-n", 10, env=cold)) == {best: 10}:
            return
        warpfold.run(SLOW, "-n", 300_000, env=cold)
    pytest.fail("the best code never reached the cache")


@pytest.mark.threads
def test_a_job_leaves_without_the_code_that_it_no_longer_needs(warpfold, cold, tmp_path):
    compiler = warpfold.kernel('#!/bin/sh\ntouch "$0.began"\nexec sleep 1000', "cc")
    compiler.chmod(0o755)
    (tmp_path / "scratch").mkdir()
    env = {**cold, "WARPFOLD_CC": compiler, "TMPDIR": tmp_path / "scratch"}
    process = warpfold.start("run", warpfold.kernel(SLOW), "-n", 4000, "--threads", 1, env=env)
    assert process.communicate(timeout=100)[1] == "" and process.returncode == 0
    assert compiler.with_suffix(".began").exists() and not list((tmp_path / "scratch").iterdir())


def test_a_named_cpu_starts_on_the_cheap_schedule(warpfold, cold):
    ((name, schedule),) = shares(warpfold.run(NUMBERS, "-n", 10, "--device", "cpu", env=cold))
    assert name == "cpu"
    assert {"effort=1", "inline=1"} <= set(schedule.split(","))


def test_a_schedule_runs_every_event(warpfold, cold):
    ((name, schedule),) = shares(warpfold.run(NUMBERS, "-n", 10, "--schedule=lanes=1", env=cold))
    assert name == "cpu"
    assert "lanes=1" in schedule.split(",")


def test_with_no_compiler_the_interpreter_finishes(warpfold, cold):
    kernel = warpfold.kernel(SLOW)
    env = {**cold, "WARPFOLD_CC": warpfold.folder / "absent"}
    done = warpfold("run", kernel, "-n", 2000, "--threads", 1, "--json", env=env)
    assert shares(json.loads(done.stdout)) == {("reference", ""): 2000}
    assert "warning: the interpreter" in done.stderr
    assert "WARPFOLD_CC" in done.stderr
    assert "WARPFOLD_CC" in warpfold.fail(kernel, "-n", 10, "--device", "cpu", env=env)


def test_files_that_used_a_default_are_listed(warpfold, fixtures):
    kernel = "input float MET_pt = -1; output min m; void event(void) { fill(m, MET_pt); }"
    files = [fixtures / "muons.root", fixtures / "shapes-zlib.root"]
    warning = warpfold("run", warpfold.kernel(kernel), *files).stderr
    assert warning == f"warpfold: warning: input 'MET_pt' took its default in {files[1]}\n"
    assert warpfold("run", warpfold.kernel(kernel), *files, "-n", 3000).stderr == ""


def test_nans_in_a_histogram_are_reported(warpfold):
    kernel = (
        "input double x; output histogram h(regular(2, 0, 1)); void event(void) { fill(h, x); }"
    )
    np.save(warpfold.folder / "x.npy", [0.5, np.nan, np.nan])
    assert "2 fills of 'h' had a NaN" in warpfold("run", warpfold.kernel(kernel), "x.npy").stderr


def entries(env):
    return [path for path in env["WARPFOLD_CACHE"].rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:99] + bytes([b[99] ^ 1]) + b[100:]],
    ids=["empty", "cut", "flipped"],
)
def test_a_damaged_cache_is_only_a_miss(warpfold, cold, damage):
    job = [warpfold.kernel(NUMBERS), "-n", 100, "--device", "cpu"]
    expected = warpfold.run(*job, env=cold)["digest"]
    damaged = {path: damage(path.read_bytes().ljust(100)) for path in entries(cold)}
    assert damaged
    for path, content in damaged.items():
        path.write_bytes(content)
    assert warpfold.run(*job, env=cold)["digest"] == expected
    assert all(path.read_bytes() != content for path, content in damaged.items())


def test_a_cache_that_cannot_be_written_costs_only_time(warpfold):
    kernel = warpfold.kernel(NUMBERS)
    result = warpfold.run(kernel, "-n", 100, "--device", "cpu", env={"WARPFOLD_CACHE": kernel})
    assert result["outputs"]["total"]["value"] == 4950


def test_32_processes_share_a_cold_cache(warpfold, cold):
    """Their compiler has its output at hand, so they all reach the cache at about one time."""
    compiler = warpfold.kernel(THRIFTY_CC, "cc")
    compiler.chmod(0o755)
    words = ["run", warpfold.kernel(NUMBERS), "-n", 100, "--device", "cpu", "--json"]
    words += ["--schedule", "effort=1"]
    warpfold(*words, env={"WARPFOLD_CC": compiler, "WARPFOLD_CACHE": "alone"})
    env = {**cold, "WARPFOLD_CC": compiler}
    processes = [warpfold.start(*words, env=env) for _ in range(32)]
    for stdout, stderr in [process.communicate() for process in processes]:
        assert stderr == ""
        assert json.loads(stdout)["outputs"]["total"]["value"] == 4950
    alone = entries({"WARPFOLD_CACHE": warpfold.folder / "alone"})
    assert {path.name: path.stat().st_size for path in entries(cold)} == {
        path.name: path.stat().st_size for path in alone
    }


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.threads
def test_a_terminal_shows_progress_and_a_signal_ends_the_run(warpfold, signal_number):
    kernel = warpfold.kernel(
        "output rows r(int x); void event(void) { if (uniform() < 1e-4) fill(r, 1); }"
    )
    words = ["run", kernel, "-n", "1e15", "--rows", "r=r.csv", "--device", "reference"]
    ours, theirs = pty.openpty()
    process = warpfold.start(
        *words,
        env={"TERM": "xterm"},
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)
    try:
        shown = b""
        while b"events/s" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal_number)
        assert process.communicate(timeout=60)[0] == ""
        with contextlib.suppress(OSError):  # which is how a terminal says that it has ended
            while part := os.read(ours, 4096):
                shown += part
    finally:
        process.kill()
        os.close(ours)
    assert process.returncode == -signal_number
    assert shown.rstrip().endswith(b"warpfold: interrupted")
    assert list(warpfold.folder.iterdir()) == [kernel]


def test_a_pipe_shows_no_progress(warpfold):
    with warpfold.start(
        "run", warpfold.kernel(SLOW), "-n", "1e15", "--device=reference"
    ) as process:
        time.sleep(0.6)
        process.kill()
        assert process.communicate() == ("", "")
