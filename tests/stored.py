"""The job behind released/format1 and format2.

`python3 tests/stored.py FOLDER` stores it with today's build. That is for a new format, in a new
folder: what a release has stored is never written again.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from conftest import ROOT, Warpfold
from pieces import saved_events, wait_until

RELEASED = ROOT / "tests" / "released"
EVENTS = 120
JOB = ["every_kind.wf", "muons.root", "-n", EVENTS, "--seed", 5, "--set", "work=30000"]
JOB += ["--table", "factor=factor.txt"]
ROWS = {"text": "csv", "arrays": "npz", "tree": "root"}


def rows_options(stem):
    return [f"--rows={name}={stem}.{extension}" for name, extension in ROWS.items()]


def store(warpfold):
    run = ["run", *JOB, "--device", "reference", "--threads", 1]
    warpfold(*run, "-o", "whole.json")
    warpfold(*run, "--shard", "0/2", "-o", "shard0.json")
    warpfold(*run, "--shard", "1/2", "-o", "shard1.json")
    warpfold("add", "whole.json:0.5", "-o", "added.json")
    checkpoint = warpfold.folder / "checkpoint.json"
    saving = ["--checkpoint", checkpoint.name, "--checkpoint-every", 0.01]
    with warpfold.start(*run, *rows_options("rows"), *saving) as process:
        wait_until(lambda: saved_events(checkpoint) > EVENTS // 4, process)
        process.terminate()
    assert saved_events(checkpoint) < EVENTS, "the job ended before the signal came"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as scratch:
        for source in ("every_kind.wf", "factor.txt", "../../fixtures/muons.root"):
            shutil.copy(RELEASED / "format1" / source, scratch)
        store(Warpfold(ROOT / "build" / "warpfold", cache, Path(scratch)))
        ignore = shutil.ignore_patterns("muons.root")
        shutil.copytree(scratch, sys.argv[1], ignore=ignore)
