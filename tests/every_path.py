"""Runs the kernel that gives every class of schedule something to do."""

import json
from pathlib import Path

import numpy as np
from kernelgen.schedules import without_declined

KERNEL = Path(__file__).parent / "kernels" / "every_path.wf"


def columns(folder, count):
    rng = np.random.default_rng(count)
    x = rng.normal(size=count).astype(np.float32)
    x[::97] = 0
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", rng.normal(size=count) * 10.0 ** rng.integers(-320, 300, count))
    return [f"x={folder}/x.npy", f"y={folder}/y.npy"]


def run(warpfold, files, device, schedule="default", env=None, before=(), threads=2, sums=30000):
    """Returns the result and the messages. A choice that the device says it lacks is dropped."""
    words = ["run", KERNEL, *files, "--device", device, "--schedule", schedule, "--json"]
    words += ["-D", f"SUMS={sums}"]
    with warpfold.start(*words, "--threads", threads, env=env, before=before) as process:
        text, messages = process.communicate()
    if process.returncode and (fewer := without_declined(schedule, messages)):
        return run(warpfold, files, device, fewer, env, before, threads, sums)
    assert process.returncode == 0, f"{schedule}\n{messages}"
    return json.loads(text), messages


def check(warpfold, count, device, schedule="default", sums=30000, **options):
    """Compares a device with the reference, and returns its schedule and its messages."""
    files = columns(warpfold.folder, count)
    found, messages = run(warpfold, files, device, schedule, sums=sums, **options)
    assert found["digest"] == run(warpfold, files, "reference", sums=sums)[0]["digest"], schedule
    (worker,) = found["run"]["devices"]
    assert worker["name"].partition(":")[0] == device.partition(":")[0]
    return worker["schedule"], messages
