"""The helicity amplitude of examples/gluons.wf, beside the same in structs and beside gcc.

    PYTHONPATH=build/python python bench/gluons.py [--device cuda]

On a CPU it has one core, and is timed by CPU time. gcc is handed the momenta, and so is Warpfold
beside it.
"""

import argparse
import ctypes
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import warpfold

import report

HERE = Path(__file__).resolve().parent
EXAMPLE = (HERE.parent / "examples" / "gluons.wf").read_text()
START, END = EXAMPLE.index("// Four-vectors"), EXAMPLE.index("void event")
HEAD, AMPLITUDE, EVENT = EXAMPLE[:START], EXAMPLE[START:END], EXAMPLE[END:]

SQUARE = """
static double square(const double *given) {
    p4 k[6];
    for (int i = 0; i < 6; i++, given += 4) k[i] = (p4){given[0], given[1], given[2], given[3]};
    double complex a = amplitude(k, (int[]){-1, 1, -1, 1, 1, 1});
    return creal(a * conj(a));
}"""
GIVEN = "input double momenta[24]; void event(void) { fill(rate, square(momenta)); }"
PEER = f"""#include <complex.h>
#define GLUONS 6
#define inline static inline
typedef struct {{ double px, py, pz, e; }} p4;
{AMPLITUDE}{SQUARE}
double run(const double *momenta, int count) {{
    double total = 0;
    for (int i = 0; i < count; i++) total += square(momenta + 24 * i);
    return total;
}}"""


def race(
    name: str, ours: Callable[[], float], theirs: Callable[[], float], events: int, on_cpu: bool
) -> None:
    clock = time.process_time if on_cpu else time.perf_counter

    def seconds(call: Callable[[], float]) -> float:
        start = clock()
        call()
        return (clock() - start) / events

    own, other = np.min([[seconds(ours), seconds(theirs)] for _ in range(15)], axis=0)
    print(f"{name:10}{own * 1e9:9.3f} ns{other * 1e9:9.3f} ns{other / own:7.2f}x")
    report.race(name, float(own), float(other))


def rate_of(job: warpfold.Job) -> Callable[[], float]:
    return lambda: float(job.run()["rate"])


def beside_structs(device: str) -> None:
    on_cpu = device == "cpu"
    events, structs = 10**5 if on_cpu else 10**7, (HERE / "kernels/gluons_structs.wf").read_text()
    ours, theirs = (
        rate_of(warpfold.Kernel(text).bind(n=events, device=device, threads=1))
        for text in (EXAMPLE, HEAD + structs + EVENT)
    )
    assert ours() == theirs(), "the results differ"
    race("structs", ours, theirs, events, on_cpu)


def beside_gcc(events: int = 20_000) -> None:
    record = "for (int i = 0; i < 6; i++) fill(r, (double[]){k[i].px, k[i].py, k[i].pz, k[i].e});"
    maker = f"{HEAD}output rows r(double k[4]);\n{EVENT[: EVENT.index('int minus')]}{record}}}"
    momenta = warpfold.Kernel(maker).run(n=events)["r"]["k"].reshape(-1, 24)
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-fcx-limited-range", "-shared", "-fPIC", "-xc", "-"]
        subprocess.run(["gcc", *flags, "-o", f"{folder}/f.so"], input=PEER.encode(), check=True)
        run = ctypes.CDLL(f"{folder}/f.so").run
    run.restype = ctypes.c_double

    def theirs() -> float:
        return float(run(ctypes.c_void_p(momenta.ctypes.data), len(momenta)))

    kernel = warpfold.Kernel(HEAD + AMPLITUDE + SQUARE + GIVEN)
    ours = rate_of(kernel.bind(momenta, device="cpu", threads=1))
    assert np.isclose(ours(), theirs(), rtol=1e-9), "the results differ"
    race("gcc", ours, theirs, len(momenta), True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device
    beside_structs(device)
    if device == "cpu":
        beside_gcc()


if __name__ == "__main__":
    main()
