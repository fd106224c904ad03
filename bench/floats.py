"""Float functions of the maths library beside glibc's libmvec, on one core, by CPU time.

    PYTHONPATH=build/python python bench/floats.py

Each side finds the largest result over values that lie in the cache.
"""

import ctypes
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import warpfold

import report

VALUES = 1 << 18
PEER = """#include <math.h>
float run(const float *values, int count) {
    float most = -1e30f;
    for (int i = 0; i < count; i++) { float x = values[i], y = %s; most = y > most ? y : most; }
    return most;
}"""
CALLS = ["erff(x)", "erfcf(x)", "tanhf(x)", "cbrtf(x)", "powf(x, 3)"]


def peer(call: str) -> Callable[..., float]:
    """Linking with -ffast-math would make this process flush subnormals."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-mprefer-vector-width=512", "-ffast-math", "-fPIC", "-c"]
        source = (PEER % call).encode()
        subprocess.run(["gcc", *flags, "-xc", "-", "-o", f"{folder}/f.o"], input=source, check=True)
        subprocess.run(
            ["gcc", "-shared", f"{folder}/f.o", "-o", f"{folder}/f.so", "-lm"], check=True
        )
        run = ctypes.CDLL(f"{folder}/f.so").run
    run.restype = ctypes.c_float
    return run


def seconds_each(call: Callable[[], object]) -> float:
    start = time.process_time()
    for _ in range(20):
        call()
    return (time.process_time() - start) / (20 * VALUES)


def main() -> None:
    x = np.random.default_rng(1).normal(0, 1.5, VALUES).astype("f4")
    for call in CALLS:
        text = f"input float x; output max most; void event(void) {{ fill(most, {call}); }}"
        ours = warpfold.Kernel(text).bind({"x": x}, device="cpu", threads=1).run
        theirs = partial(peer(call), ctypes.c_void_p(x.ctypes.data), VALUES)
        assert np.isclose(float(ours()["most"]), theirs()), "the results differ"
        times = np.min([[seconds_each(ours), seconds_each(theirs)] for _ in range(5)], axis=0)
        print(
            f"{call:12}{times[0] * 1e9:7.2f} ns{times[1] * 1e9:7.2f} ns{times[1] / times[0]:7.2f}x"
        )
        report.race(call, float(times[0]), float(times[1]))


if __name__ == "__main__":
    main()
