"""Checks one toolchain, which the environment names, for tools/test-toolchains.sh.

python3 tests/toolchains.py TITLE BINARY DEVICE...

`reference` must give every committed digest, and `cpu` those of the examples and of some of the
library's functions. For `cuda`, every example must compile.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import digests
from digest_jobs import Job, all_jobs, example_jobs
from test_many_inputs import kernel_of

STORED = json.loads(digests.RECORD.read_text())["jobs"]
NARROWER = ["isa=portable", "isa=avx2"]  # than the processor's best, which the others take


def gives_its_digest(binary: Path, name: str, job: Job, where: str) -> bool:
    try:
        return digests.run(binary, job, where)["digest"] == STORED[name].split()[1]
    except RuntimeError as failure:
        print(str(failure)[:2000])
        return False


def compiles_for_cuda(binary: Path, job: Job, folder: Path) -> bool:
    for name, text in job.files.items():
        (folder / name).write_text(text)
    imports = re.findall(r"--(?:correction|model) \S+", job.words)
    command = [binary, "emit", job.kernel, "--device", "cuda", *" ".join(imports).split()]
    source = folder / "kernel.cu"
    source.write_bytes(subprocess.check_output(command, cwd=folder))
    return subprocess.run([binary.parent / "tests" / "compile_cuda", source]).returncode == 0


def outcomes(binary: Path, device: str, folder: Path) -> dict[str, bool]:
    if device == "cuda":
        (folder / "wide.wf").write_text(kernel_of(400, range(10)))
        jobs = example_jobs()
        jobs["wide.wf"] = replace(jobs["examples/ep.wf"], kernel=folder / "wide.wf")
        return {name: compiles_for_cuda(binary, job, folder) for name, job in jobs.items()}
    jobs = all_jobs()
    runs = [(name, "--device reference") for name in jobs]
    if device == "cpu":  # without a schedule, the interpreter may finish before the compiler
        names = [*example_jobs(), *[name for name in jobs if "/" not in name][::12]]
        runs = [(name, "--device cpu --schedule effort=2") for name in names]
        for schedule in NARROWER if binary.read_bytes().startswith(b"\x7fELF") else []:
            runs += [(name, f"--device cpu --schedule {schedule}") for name in names[::5]]
    return {f"{name} {at}": gives_its_digest(binary, name, jobs[name], at) for name, at in runs}


def main(title: str, binary: str, *devices: str) -> int:
    failures = 0
    for device in devices:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["WARPFOLD_CACHE"] = folder
            found = outcomes(Path(binary), device, Path(folder))
        failed = [name for name, holds in found.items() if not holds]
        print(f"{title}, {device}: {len(found) - len(failed)} of {len(found)}", *failed, sep="\n  ")
        failures += len(failed)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
