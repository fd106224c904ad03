"""Float functions of the maths library beside glibc's libmvec, on one core, by CPU time.

    PYTHONPATH=build/python python bench/floats.py

Each side finds the largest result over values that lie in the cache. Constant powers stand beside
products instead, in a sum.
"""

import ctypes
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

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
CALLS = ["erff(x)", "erfcf(x)", "tanhf(x)", "cbrtf(x)"]
POWERS = {"pow(x, 2)": "x * x", "pow(x, 3)": "x * x * x", "pow(x, 4)": "(x * x) * (x * x)"}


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


def race(name: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    own, other = np.min([[seconds_each(ours), seconds_each(theirs)] for _ in range(9)], axis=0)
    print(f"{name:12}{own * 1e9:7.2f} ns{other * 1e9:7.2f} ns{other / own:7.2f}x")
    report.race(name, float(own), float(other))


def bound(x: Any, output: str, value: str) -> Callable[[], warpfold.Result]:
    real = "float" if x.dtype == "f4" else "double"
    text = f"input {real} x; output {output} y; void event(void) {{ fill(y, {value}); }}"
    return warpfold.Kernel(text).bind({"x": x}, device="cpu", threads=1).run


def main() -> None:
    wide = np.random.default_rng(1).normal(0, 1.5, VALUES)
    x = wide.astype("f4")
    for call in CALLS:
        ours = bound(x, "max", call)
        theirs = partial(peer(call), ctypes.c_void_p(x.ctypes.data), VALUES)
        assert np.isclose(float(ours()["y"]), theirs()), "the results differ"
        race(call, ours, theirs)
    for values, function in (wide, "pow"), (x, "powf"):
        for call, products in POWERS.items():
            name = call.replace("pow", function)
            race(name, bound(values, "sum", name), bound(values, "sum", products))


if __name__ == "__main__":
    main()
