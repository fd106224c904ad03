"""Disks that are full, read-only or noexec: real ones, in a mount namespace of the test's own."""

import json
import os
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

ROWS = """output rows r(long n, double x); output histogram h(regular(20000, 0, 1));
void event(void) { double x = uniform(); fill(r, event_number(), x); fill(h, x); }"""
NUMBERS = "output sum total; void event(void) { fill(total, event_number()); }"
ON_CPU = ["-n", 100, "--device", "cpu", "--schedule", "effort=1", "--json"]
FULL = "No space left on device"


class Disk:
    """A small file system on warpfold's `disk` folder. The test sees it at `outside`."""

    def __init__(self, warpfold, holder):
        self.warpfold, self.path = warpfold, warpfold.folder / "disk"
        self.outside = Path(f"/proc/{holder.pid}/root{self.path}")
        as_user = ["-U", "--preserve-credentials"] if os.geteuid() else []
        self.enter = [
            "nsenter",
            "-t",
            str(holder.pid),
            *as_user,
            "-m",
            "env",
            "-C",
            warpfold.folder,
        ]

    def remount(self, options):
        subprocess.run(
            [*self.enter, "mount", "-o", f"remount,{options}", "none", "disk"], check=True
        )

    def files(self):
        return {p.name: p.read_bytes() for p in self.outside.rglob("*") if p.is_file()}

    def __call__(self, *words, status=0, env=None):
        with self.warpfold.start(*words, env=env, before=self.enter) as process:
            stdout, stderr = process.communicate(timeout=600)
        assert process.returncode == status, stderr
        return stdout, stderr

    def sum_numbers(self, env):
        stdout, stderr = self("run", self.warpfold.kernel(NUMBERS), *ON_CPU, env=env)
        assert (json.loads(stdout)["outputs"]["total"]["value"], stderr) == (4950, "")


@pytest.fixture
def disk(warpfold):
    if not all(map(shutil.which, ["unshare", "nsenter", "mount"])):
        pytest.skip("unshare, nsenter or mount is missing")
    (warpfold.folder / "disk").mkdir()
    script = "mount -t tmpfs -o size=32k none disk && echo mounted && cat"
    words = ["unshare", "-Urm" if os.geteuid() else "-m", "sh", "-c", script]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(words, cwd=warpfold.folder, text=True, **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip(f"this system allows no private mount: {holder.stderr.read().strip()}")
        yield Disk(warpfold, holder)


@pytest.mark.parametrize("name", ["r.json", "r.root", "r.html", "r.svg"])
def test_a_result_that_does_not_fit_is_still_printed(warpfold, disk, name):
    (disk.outside / name).write_bytes(old := bytes(28 << 10))
    words = ["run", warpfold.kernel(ROWS), "-n", 20_000, "--device", "reference", "--json"]
    stdout, stderr = disk(*words, "-o", f"disk/{name}", "-o", "safe.json", "--force", status=1)
    assert name in stderr and FULL in stderr
    assert disk.files() == {name: old}
    assert json.loads(stdout)["digest"] in (warpfold.folder / "safe.json").read_text()


@pytest.mark.parametrize("name", ["r.csv", "r.npz", "r.root"])
def test_rows_that_do_not_fit(warpfold, disk, name):
    (disk.outside / name).write_text("old")
    words = ["run", warpfold.kernel(ROWS), "-n", 20_000, "--device", "reference"]
    stdout, stderr = disk(*words, "--rows", f"r=disk/{name}", "--force", status=1)
    assert stdout == "" and name in stderr and FULL in stderr
    assert disk.files() == {name: b"old"}


def test_rows_files_are_replaced_together(warpfold, disk):
    """The second file's draft fits, but not the .npz that is made of it at the end."""
    kernel = warpfold.kernel("""output rows a(double x); output rows b(double x);
        void event(void) { fill(a, 1); if (uniform() < 2) fill(b, uniform()); }""")
    first = warpfold.kernel("old", "a.csv")
    words = ["run", kernel, "-n", 2500, "--device", "reference", "--rows", "a=a.csv"]
    _, stderr = disk(*words, "--rows", "b=disk/b.npz", status=1)
    assert "b.npz" in stderr and FULL in stderr
    assert first.read_text() == "old" and disk.files() == {}


@pytest.mark.parametrize("place", ["checkpoint", "rows"])
@pytest.mark.threads
def test_a_job_resumes_once_there_is_room(warpfold, disk, place):
    words = ["run", warpfold.kernel(ROWS), "-n", 20_000, "--device", "reference", "--json"]
    whole = warpfold(*words, "--rows", "r=whole.csv").stdout
    disk.remount(f"size={len(whole) * 3 // 2}")  # replacing a checkpoint takes room for two
    checkpoint, rows = ("disk/job.json", "r.csv") if place != "rows" else ("job.json", "disk/r.csv")
    words += ["--checkpoint", checkpoint, "--checkpoint-every", 1e-3, "--rows", f"r={rows}"]
    words += ["--threads", 2]  # many would end the job before its first checkpoint
    stdout, stderr = disk(*words, status=1)
    assert stdout == "" and FULL in stderr
    disk.remount("size=4m")
    stdout, stderr = disk(*words)
    assert "resuming from" in stderr and json.loads(stdout)["digest"] == json.loads(whole)["digest"]
    files = {**{p.name: p.read_bytes() for p in warpfold.folder.glob("*.csv")}, **disk.files()}
    assert files["r.csv"] == files["whole.csv"] and len(disk.files()) == 1


def test_a_full_cache_keeps_no_half_entry(disk):
    disk.remount("size=4k")
    disk.sum_numbers({"WARPFOLD_CACHE": disk.path})
    assert not [name for name, content in disk.files().items() if "." in name or b"ELF" in content]


def test_a_cache_that_is_read_only_and_noexec_is_used(warpfold, disk):
    """The temporary folder is noexec too, while the kernel is compiled."""
    compiler = warpfold.kernel('#!/bin/sh\necho >>calls\nexec cc "$@"\n', "cc")
    compiler.chmod(0o755)
    env = {"WARPFOLD_CACHE": disk.path, "TMPDIR": disk.path, "WARPFOLD_CC": compiler}
    for options in "ro", "rw,noexec,size=4m", "ro,noexec":
        disk.remount(options)
        disk.sum_numbers(env)
    assert (warpfold.folder / "calls").read_text() == "\n\n"
    assert [path.name for path in disk.outside.iterdir()] == ["code"]


def test_a_temporary_folder_with_room_for_the_source_alone(warpfold, disk):
    source = warpfold("emit", warpfold.kernel(NUMBERS), *ON_CPU[2:-1]).stdout
    disk.remount(f"size={len(source) + 8192}")
    disk.sum_numbers({"WARPFOLD_CACHE": warpfold.folder / "cache", "TMPDIR": disk.path})
    assert list(disk.outside.iterdir()) == []


def test_a_limit_on_the_size_of_files(warpfold):
    (warpfold.folder / "r.csv").write_text("old")
    words = [
        "run",
        warpfold.kernel(ROWS),
        "-n",
        20_000,
        "--device",
        "reference",
        "--rows",
        "r=r.csv",
    ]
    before = sorted(warpfold.folder.iterdir())
    with warpfold.start(
        *words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999))
    ) as process:
        assert "r.csv: File too large" in process.stderr.read()
    assert process.returncode == 1
    assert sorted(warpfold.folder.iterdir()) == before
    assert (warpfold.folder / "r.csv").read_text() == "old"


@pytest.mark.parametrize(
    "line", ["--help", "--version", "run --help", "emit k.wf", "run k.wf -n 1 --device reference"]
)
def test_standard_output_is_full(warpfold, line):
    warpfold.kernel(NUMBERS, "k.wf")
    with open("/dev/full", "w") as full, warpfold.start(*line.split(), stdout=full) as process:
        assert process.stderr.read() == f"warpfold: cannot write the output: {FULL}\n"
    assert process.returncode == 1
