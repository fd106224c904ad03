"""Keeps digests.json: the digests that every build of one arithmetic revision must give.

python3 tests/digests.py     brings the file up to date, or says why it may not
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

from digest_jobs import ROOT, Job, all_jobs

RECORD = ROOT / "tests" / "digests.json"
FROZEN = {"random_bits", "uniform", "uniformf", "reseed", "philox4x32"}  # under every revision

Record = dict[str, Any]  # "arithmetic", and under "jobs" a fingerprint and a digest for each


def own_text(kernel: Path) -> str:
    """With what it includes from its own folder. The library is part of the arithmetic."""
    text = kernel.read_text()
    includes = re.findall(r'^#include "(.*)"', text, re.M)
    return text + "".join(own_text(kernel.parent / name) for name in includes)


def fingerprint(job: Job) -> str:
    """Of all that the job itself says. Comments and layout do not count."""
    kernel = own_text(job.kernel) if isinstance(job.kernel, Path) else job.kernel
    text = re.sub(r"//.*|/\*[\s\S]*?\*/|\s", "", "\n".join([kernel, *job.files.values()]))
    return hashlib.sha256(f"{job.events} {job.words} {text}".encode()).hexdigest()[:12]


def output_of(binary: Path, kernel: Path | str, files: dict[str, bytes], words: list[str]) -> bytes:
    """Runs a kernel in a folder with those files, and returns the file that the last word names."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(kernel, str):
            files, kernel = {**files, "job.wf": kernel.encode()}, folder / "job.wf"
        for file, content in files.items():
            (folder / file).write_bytes(content)
        command = [str(binary), "run", str(kernel), *words]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)}\n{done.stderr}")
        return (folder / words[-1].rpartition("=")[2]).read_bytes()


@cache
def made_input(binary: Path, maker: str, events: int) -> bytes:
    return output_of(
        binary, maker, {}, f"--device reference -n {events} --rows Events=input.root".split()
    )


def run(binary: Path, job: Job, where: str = "--device reference") -> dict[str, Any]:
    files, events = {name: text.encode() for name, text in job.files.items()}, f"-n {job.events}"
    if "maker.wf" in files:
        files["input.root"] = made_input(binary, job.files["maker.wf"], job.events)
        events = "input.root"
    if job.fixture:
        files[job.fixture] = (ROOT / "tests" / "fixtures" / job.fixture).read_bytes()
        events = job.fixture
    words = f"{where} {events} {job.words} -o result.json".split()
    result: dict[str, Any] = json.loads(output_of(binary, job.kernel, files, words))
    return result


def measure(binary: Path, jobs: dict[str, Job]) -> Record:
    results = {name: run(binary, job) for name, job in jobs.items()}
    revisions = {name: result["origin"]["arithmetic"] for name, result in results.items()}
    revision = min(revisions.values())
    marks = {name: f"/{own}" * (own > revision) for name, own in revisions.items()}
    entries = {n: f"{fingerprint(jobs[n])}{marks[n]} {results[n]['digest']}" for n in jobs}
    return {"arithmetic": revision, "jobs": entries}


def parts_of(record: Record, name: str) -> tuple[str, int, str]:
    """A job's fingerprint, revision and digest."""
    mark, digest = record["jobs"][name].split()
    job, _, revision = mark.partition("/")
    return job, int(revision or record["arithmetic"]), digest


def objections(old: Record, new: Record) -> list[str]:
    """Why the new record may not replace the old."""
    found = []
    for name in sorted(old["jobs"].keys() & new["jobs"].keys()):
        (was, earlier, before), (now, later, after) = parts_of(old, name), parts_of(new, name)
        if was != now:
            continue
        if later < earlier:
            found.append(f"the arithmetic revision of {name} has fallen")
        elif before != after and name in FROZEN:
            found.append(f"{name} gives other bits, which no release may do")
        elif before != after and later == earlier:
            found.append(f"{name} gives other bits: undo that, or raise WF_ARITHMETIC_REVISION")
    return found


def update(path: Path, new: Record) -> list[str]:
    """Writes the record unless there are objections, which it returns."""
    found = objections(json.loads(path.read_text()), new)
    if not found:
        path.write_text(json.dumps(new, indent=1) + "\n")
    return found


if __name__ == "__main__":
    program = Path(os.environ.get("WARPFOLD_BIN", ROOT / "build" / "warpfold")).resolve()
    sys.exit("\n".join(update(RECORD, measure(program, all_jobs()))) or 0)
