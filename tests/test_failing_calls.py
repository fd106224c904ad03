"""Fails each allocation, read, write and other call to the system in turn (tools/failing.c).

WARPFOLD_TEST_FAULTS  how many of each scenario's calls to fail: a seeded sample, or "all". If
                      it is set, the slow scenarios run too
"""

import json
import os
import random
import re
import shutil
import subprocess
from dataclasses import dataclass

import pytest
from scenarios import ONE, SCENARIOS, SURVEYS, link_files, make_files, timeless

ASKED = os.environ.get("WARPFOLD_TEST_FAULTS")
SAMPLE = ASKED or "10"
NAMES = [name for name in SCENARIOS if ASKED or name not in SURVEYS]
OLD = b"an earlier result"
ROWS_FILES = ["a.root", "b.csv", "c.npz"]
OLD_FILES = ["r.json", "r.root", "r.svg", "r.html", "r.txt", "kept.csv", *ROWS_FILES]
CAUSES = {"Cannot allocate memory": "memory"}


@dataclass
class Outcome:
    status: int
    stdout: bytes
    stderr: str
    files: dict

    @property
    def messages(self):
        return [
            line for line in self.stderr.splitlines() if not re.match(r"failing: |/\S*\(", line)
        ]


def ending(report):
    """All that a survey's reports have in common, if they are whole."""
    return report if report == OLD else report[-8:] if report.startswith(b"<") else report[-1:]


class Stage:
    """A folder in which one scenario is played again and again."""

    def __init__(self, name, binary, inputs, folder, env):
        link_files(inputs, folder)
        self.folder, self.cold, self.surveys = folder, "cold" in name, name in SURVEYS
        self.words = SCENARIOS[name].split()
        if "-o" in self.words or "--rows" in self.words:
            self.words.append("--force")  # over OLD
        program = self.words.pop(0) if self.words[0] == "host" else "failing_warpfold"
        self.words.insert(0, binary.parent / "tests" / program)
        self.env = {**os.environ, **env, "TMPDIR": folder / "tmp", "WARPFOLD_CC": inputs / "cc"}
        self.env["WARPFOLD_CACHE"] = folder / "cache"
        self.stdin = (inputs / "x.csv").read_bytes()
        (folder / "tmp").mkdir()
        self.binary, self.resumable = binary, "--checkpoint" in self.words
        self.before = dict.fromkeys(OLD_FILES, OLD)
        if name == "resume":
            self.stop_halfway()

    def stop_halfway(self):
        """An event near the end takes too many steps. A busy machine may not have saved by then."""
        for _ in range(100):
            self.aside(*self.words[1:], "--max-steps", "5", "--checkpoint-every", "1e-3")
            self.before.update({path.name: path.read_bytes() for path in self.folder.glob("out/*")})
            if 0 < json.loads(self.before["checkpoint.json"])["events"] < 1200:
                return
        pytest.fail("no checkpoint was saved")

    def aside(self, *words):
        return self.call([self.binary, *words], self.env).stdout

    def call(self, words, env):
        return subprocess.run(
            words, cwd=self.folder, env=env, input=self.stdin, capture_output=True, timeout=300
        )

    def reset(self):
        if self.cold:
            shutil.rmtree(self.folder / "cache", ignore_errors=True)
        for path in (self.folder / "out").iterdir():
            path.unlink()
        for name, content in self.before.items():
            (self.folder / "out" / name).write_bytes(content)

    def play(self, at=0, how=None):
        env = {**self.env, "FAIL_AT": str(at), **({how: "1"} if how else {})}
        done = self.call(self.words, env)
        steady = ending if self.surveys else timeless
        files = {path.name: steady(path.read_bytes()) for path in (self.folder / "out").iterdir()}
        if self.resumable and files["a.root"] != OLD:  # each checkpoint starts new baskets
            files["a.root"] = timeless(self.aside("run", "read_a.wf", "out/a.root", *ONE.split()))
        return Outcome(done.returncode, steady(done.stdout), done.stderr.decode(), files)


def check_tidy(stage, outcome):
    assert outcome.status in (0, 1, 2)
    assert "failing: leaked" not in outcome.stderr
    assert not list((stage.folder / "tmp").iterdir())
    assert not list(stage.folder.glob("cache/code/*/*.*"))


def check_files(clean, outcome, whole):
    """Each file is as it was, or else it is new and complete."""
    is_resumable = "checkpoint.json" in outcome.files and not whole
    for name, content in outcome.files.items():
        assert name in clean.files or (is_resumable and name.endswith(".part")), name
        if name in clean.files and name not in ("trace.json", "checkpoint.json"):
            assert content == clean.files[name] or (content == OLD and not whole), name
    assert set(OLD_FILES) <= set(outcome.files)
    # A job's rows are replaced together, unless a rename fails, as all do after a close has.
    if not re.search("failing: (rename|close)", outcome.stderr):
        assert len({outcome.files[name] == OLD for name in ROWS_FILES}) == 1


def check(stage, clean, outcome):
    check_tidy(stage, outcome)
    recovered = outcome.status == clean.status and (
        not clean.status or outcome.messages == clean.messages
    )
    check_files(clean, outcome, recovered)
    if recovered:
        assert outcome.stdout == clean.stdout
        return
    assert outcome.status and clean.stdout.startswith(outcome.stdout)
    cause = re.search(r"failing: \w+: (.*)", outcome.stderr)[1]
    said = "\n".join(outcome.messages)
    assert cause in said or CAUSES.get(cause, cause) in said


@pytest.fixture(scope="module")
def inputs(binary, tmp_path_factory):
    if not (binary.parent / "tests" / "failing_warpfold").exists():
        pytest.skip(f"{binary} was built without the tests' programs")
    return make_files(tmp_path_factory.mktemp("inputs"), binary)


@pytest.mark.parametrize("name", NAMES)
def test_each_call_can_fail(name, binary, inputs, tmp_path, libraries_in, request):
    # A real driver keeps its descriptors for good, so the machine is made to have no GPU.
    no_gpu = {**libraries_in(binary.parent / "tests" / "mock"), "MOCK_CUDA_INIT": "100"}
    env = request.getfixturevalue("mock_gpu") if name in ("cuda", "devices") else no_gpu
    stage = Stage(name, binary, inputs, tmp_path, env)
    for _ in range(2):  # the first fills the cache
        stage.reset()
        clean = stage.play()
    assert clean.status == {"a mistake": 2, "a fault": 1}.get(name, 0), clean.stderr
    check_tidy(stage, clean)

    stage.reset()
    halting = stage.play(how="FAIL_SHORT")
    assert halting.status == clean.status, halting.stderr
    check(stage, clean, halting)

    calls = int(re.search(r"failing: (\d+) calls", clean.stderr)[1])
    ways = [None] if name == "host" else [None, "FAIL_ONWARD"]
    faults = [(at, how) for at in range(1, calls + 1) for how in ways]
    if SAMPLE != "all":
        faults = random.Random(name).sample(faults, min(int(SAMPLE), len(faults)))
    print(f"{name}: {calls} calls, {len(faults)} runs")
    problems = []
    for at, how in faults:
        stage.reset()
        outcome = stage.play(at, how)
        try:
            check(stage, clean, outcome)
            if name == "host":  # it repeats the call
                assert outcome.status == 0
            if outcome.status and (stage.cold or stage.resumable):  # what it left is of use
                again = stage.play()
                assert again.status == 0, again.stderr
                check(stage, clean, again)
        except AssertionError as error:
            problems.append(f"call {at} {how or ''}: {str(error)[:300]}\n{outcome.stderr}")
            for path in (tmp_path / "tmp").iterdir():
                shutil.rmtree(path, ignore_errors=True)
    if problems:
        pytest.fail(f"{len(problems)} of {len(faults)}:\n" + "\n".join(problems), pytrace=False)
