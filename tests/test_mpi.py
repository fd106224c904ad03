"""warpfold-mpi, with all ranks on this machine."""

import collections
import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from conftest import Warpfold
from pieces import PIECES, events_in_csv, picked_events, read_rows, saved_events, wait_until

# Open MPI: shared memory and loopback alone, and any number of ranks. MPICH ignores these.
LOCAL = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_plm_rsh_agent": "",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "HWLOC_COMPONENTS": "-opencl,-gl",
    "ASAN_OPTIONS": "detect_leaks=0",  # MPI's own; unit/test_cluster.c looks for ours
}
ENDLESS = ["-n", "1e12", "--set", "work=1000", "--device", "reference"]


class Cluster:
    def __init__(self, warpfold):
        binary = warpfold.binary.with_name("warpfold-mpi")
        if not binary.exists() or not shutil.which("mpiexec"):
            pytest.skip("warpfold-mpi was not built, or there is no mpiexec")
        self.program = Warpfold(binary, warpfold.env["WARPFOLD_CACHE"], warpfold.folder)
        self.kernel = warpfold.kernel(PIECES)

    def start(self, *ranks, env=None):
        """Starts a rank for each list of words that follow `run`."""
        words = [
            word for rank in ranks for word in (":", "-n", 1, self.program.binary, "run", *rank)
        ]
        return self.program.start(
            *words[4:], before=["mpiexec", "-n", 1], env={**LOCAL, **(env or {})}
        )

    def finish(self, process, status=0):
        """Returns the standard output, and Warpfold's messages."""
        with process:
            try:
                stdout, stderr = process.communicate(timeout=120)
            finally:
                process.terminate()
        assert process.returncode == status or (status is None and process.returncode), stderr
        return stdout, [line for line in stderr.splitlines() if line.startswith("warpfold: ")]

    def run(self, *ranks, env=None):
        process = self.start(*([*words, "--json"] for words in ranks), env=env)
        return json.loads(self.finish(process)[0])

    def fail(self, *ranks, status=1):
        stdout, messages = self.finish(self.start(*ranks), status)
        assert stdout == ""
        assert len(messages) == 1, messages
        return messages[0]


@pytest.fixture
def cluster(warpfold):
    return Cluster(warpfold)


def descendants(process_id):
    for children in Path(f"/proc/{process_id}/task").glob("*/children"):
        for child in children.read_text().split():
            yield int(child)
            yield from descendants(child)


def process_with(launcher, word):
    """The process under a launcher that has this word on its command line."""
    lines = {pid: Path(f"/proc/{pid}/cmdline").read_text() for pid in descendants(launcher.pid)}
    return max(pid for pid, line in lines.items() if word in line.split("\0"))


@pytest.mark.parametrize(("ranks", "kind"), [(1, "csv"), (2, "npz"), (3, "root"), (4, "csv")])
def test_one_digest_and_all_rows_in_order(warpfold, cluster, ranks, kind):
    words = [cluster.kernel, "-n", 40_000, "--seed", 3]
    whole = warpfold.run(*words, "--device", "cpu", "--rows", f"picked=whole.{kind}")
    words += ["--rows", f"picked=rows.{kind}", "-o", "out.json"]
    result = cluster.run(*([*words, "--device", ("reference", "cpu")[i % 2]] for i in range(ranks)))
    assert (result["digest"], result["coverage"]) == (whole["digest"], whole["coverage"])
    assert sum(share["events"] for share in result["run"]["devices"]) == 40_000
    assert json.loads((warpfold.folder / "out.json").read_text()) == result
    assert read_rows(warpfold, f"rows.{kind}") == read_rows(warpfold, f"whole.{kind}")


def test_every_device_beside_the_others_on_files(warpfold, cluster, devices, examples, fixtures):
    words = [
        examples / "dimuon.wf",
        *[fixtures / "muons.root"] * 3,
        "--allow-repeats",
        "--shard",
        "1/2",
    ]
    whole = warpfold.run(*words, "--device", "reference")
    names = [name for name in devices if name != "opencl"]  # PoCL takes seconds to start
    result = cluster.run(*([*words, "--device", name] for name in ["reference", *names]))
    assert (result["digest"], result["coverage"]) == (whole["digest"], whole["coverage"])


def events_by_device(result):
    events = collections.Counter()
    for share in result["run"]["devices"]:
        events[share["name"]] += share["events"]
    return events


def test_a_slow_rank_gets_less(cluster):
    words = [cluster.kernel, "-n", 400_000, "--set", "work=1000", "--threads", 1]
    result = cluster.run([*words, "--device", "reference"], [*words, "--device", "cpu"])
    events = events_by_device(result)
    assert events["cpu"] > 3 * events["reference"] > 0


@pytest.mark.toolchain
def test_ranks_share_the_gpus(cluster, warpfold, mock_gpu):
    """The GPUs compute nothing, and only their names are checked."""
    env = {**mock_gpu, "MOCK_CUDA_DEVICES": 2, "MOCK_CUDA_RATE": 2e10}
    kernel = warpfold.kernel("output sum s; void event(void) { fill(s, uniform()); }")
    for device, events in [("cuda", "1e7"), ("auto", "2e9")]:
        words = [kernel, "-n", events, "--threads", 1, "--device"]
        result = cluster.run([*words, "reference"], [*words, device], env=env)
        assert {name for name in events_by_device(result) if "cuda" in name} == {"cuda:1"}


def test_a_rank_that_ends_its_first_lease_at_once_gets_longer_ones(cluster, warpfold):
    kernel = warpfold.kernel("output sum s; void event(void) { fill(s, uniform()); }")
    words = [kernel, "-n", "3e8", "--threads", 1, "--schedule", "default", "--device"]
    shares = events_by_device(cluster.run([*words, "reference"], [*words, "cpu"]))
    assert shares["cpu"] > 20 * shares["reference"]


def test_a_fault_is_that_of_the_lowest_event(warpfold, cluster):
    words = [cluster.kernel, "-n", 30_000, "--set", "lowest_fault=9001", "--device", "reference"]
    message = cluster.fail(*[[*words, "--rows", "picked=rows.csv"]] * 3)
    assert message == warpfold.fail(*words).splitlines()[0]
    assert not list(warpfold.folder.glob("rows*"))


@pytest.mark.parametrize(
    ("words", "status", "expected"),
    [
        (["--set", "nothing=1"], 2, "has no param 'nothing'"),
        (["--device", "cuda:99"], 1, "cuda"),
        (["--seed", 8], 1, "the seed is 0 on rank 0 and 8 here"),
    ],
)
def test_one_failing_rank_ends_the_job(cluster, words, status, expected):
    good = [cluster.kernel, *ENDLESS]
    message = cluster.fail(good, [*good, *words], status=status)
    assert message.startswith("warpfold: rank 1 on ")
    assert expected in message


def test_a_killed_job_resumes_on_other_ranks(warpfold, cluster):
    checkpoint = warpfold.folder / "job.json"
    words = [cluster.kernel, "-n", 60_000, "--set", "work=1000"]
    whole = warpfold.run(*words, "--device", "cpu")
    words += ["--rows", "picked=rows.csv", "--checkpoint", checkpoint, "--checkpoint-every", 0.02]
    slow = [*words, "--device", "reference"]
    process = cluster.start(slow, [*slow, "-DVICTIM"])
    wait_until(lambda: saved_events(checkpoint) > 0, process)
    os.kill(process_with(process, "-DVICTIM"), signal.SIGKILL)
    cluster.finish(process, status=None)
    assert 0 < saved_events(checkpoint) < 60_000
    assert cluster.run(*[[*words, "--device", "cpu"]] * 3)["digest"] == whole["digest"]
    assert events_in_csv(warpfold.folder / "rows.csv") == picked_events(60_000)


@pytest.mark.parametrize("signalled", [["-DFIRST", "-DSECOND"], ["-DSECOND"]])
def test_a_signal_to_any_rank_saves_the_checkpoint(warpfold, cluster, signalled):
    checkpoint, draft = warpfold.folder / "job.json", warpfold.folder / "rows.csv.part"
    words = [cluster.kernel, "-n", "1e12", "--device", "reference", "--rows", "picked=rows.csv"]
    words += ["--checkpoint", checkpoint, "--checkpoint-every", 1000]
    process = cluster.start([*words, "-DFIRST"], [*words, "-DSECOND"])
    wait_until(lambda: draft.exists() and draft.stat().st_size > 10_000, process)
    for rank in [process_with(process, word) for word in signalled]:
        os.kill(rank, signal.SIGTERM)
    cluster.finish(process, status=None)
    saved = json.loads(checkpoint.read_text())
    assert saved["events"] > 0
    alone = warpfold.run(cluster.kernel, "-n", saved["events"], "--device", "cpu")
    assert saved["digest"] == alone["digest"]
    assert events_in_csv(draft) == picked_events(saved["events"])


def test_ranks_count_defaults_and_draw_by_file(cluster, warpfold):
    kernel = warpfold.kernel("""input double x = 1; output sum s, bad;
        void event(void) { fill(s, x * normal()); fill(bad, 1 / (x - 7001)); }""")
    for name in "ab":
        rows = "".join(f"{name},{i if i % 3 else ''}\n" for i in range(30_000))
        (warpfold.folder / f"{name}.csv").write_text("name,x\n" + rows)
    words = [kernel, "a.csv", "b.csv", "--device", "reference"]
    stdout, _ = cluster.finish(cluster.start(*[[*words, "--json"]] * 3))
    spread, alone = json.loads(stdout), warpfold.run(*words)
    assert (spread["digest"], spread["remarks"]) == (alone["digest"], alone["remarks"])
    assert [spread["remarks"][0]["count"], spread["remarks"][1]["event"]] == [20_000, 7001]
