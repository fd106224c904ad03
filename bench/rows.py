"""Rows beside CuPy, numpy and polars: to a GPU's memory, to the host's, and to files.

    PYTHONPATH=build/python python bench/rows.py [memory] [files] [gpu]

Each time is that of a whole call, and the best of some rounds in which the rivals take turns. On
the CPU each has one thread, and work in memory is timed by CPU time. Warpfold's time includes the
digest, and for a file the wait until it is on disk, which the peers are given too.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np
import warpfold
from package import optional, race

import report

TOY = Path(__file__).resolve().parent.parent / "examples" / "z" / "toy.wf"


def kernel_of(kind: str, statement: str) -> warpfold.Kernel:
    return warpfold.Kernel(
        f"input {kind} x; output rows r({kind} y); void event(void) {{ {statement}; }}"
    )


def to_memory() -> None:
    pl = optional("polars")
    x = np.random.default_rng(1).normal(size=4_000_000)
    frame, column = pl.DataFrame({"x": x}), pl.col("x")
    cases: dict[str, tuple[str, Callable[[], Any], Callable[[], Any]]] = {
        "map": ("fill(r, 2 * x + 1)", lambda: 2 * x + 1, lambda: frame.select(2 * column + 1)),
        "filter": ("if (x > 1) fill(r, x)", lambda: x[x > 1], lambda: frame.filter(column > 1)),
    }
    for name, (statement, in_numpy, in_polars) in cases.items():
        kernel = kernel_of("double", statement)

        def ours(kernel: warpfold.Kernel = kernel) -> Any:
            return kernel.run(x, device="cpu", threads=1)["r"]["y"]

        kernel.bind(x, device="cpu", threads=1).run()  # compiles the best code
        assert np.array_equal(ours(), in_numpy())
        rivals = {"Warpfold": ours, "numpy": in_numpy, "polars": in_polars}
        race(name, f"A {name} of 4 million doubles", rivals, rounds=15, clock=time.process_time)


def to_files() -> None:
    pl = optional("polars")
    random = np.random.default_rng(2)
    count = 2_000_000
    data: dict[str, Any] = {
        "x": random.normal(size=count),
        "pt": random.exponential(30, count).astype("f4"),
        "n": random.integers(0, 1000, count, dtype="i4"),
    }
    frame = pl.DataFrame(data)
    kernel = warpfold.Kernel(
        "input double x; input float pt; input int n; output rows r(double x, float pt, int n);"
        "void event(void) { fill(r, x, pt, n); }"
    )
    kernel.bind(data, device="cpu", threads=1).run()

    def durably(write: Callable[[Path], object], path: Path) -> Callable[[], None]:
        def call() -> None:
            write(path)
            with path.open("rb") as file:
                os.fsync(file.fileno())

        return call

    def ours(path: Path) -> Callable[[], object]:
        return lambda: kernel.run(data, device="cpu", threads=1, rows={"r": path})

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rivals = {
            "Warpfold": ours(folder / "ours.npz"),
            "polars": durably(frame.write_ipc, folder / "peer.arrow"),
            "numpy": durably(lambda path: np.savez(path, **data), folder / "peer.npz"),
        }
        race("npz", "2 million rows to .npz (polars: Arrow IPC)", rivals, rounds=7)
        assert np.array_equal(np.load(folder / "ours.npz")["pt"], data["pt"])
        rivals = {
            "Warpfold": ours(folder / "ours.csv"),
            "polars": durably(frame.write_csv, folder / "peer.csv"),
        }
        race("csv", "The same to CSV", rivals, rounds=5)
        assert pl.read_csv(folder / "ours.csv", schema=frame.schema).equals(frame)


def on_gpu() -> None:
    cupy = optional("cupy")
    x = cupy.random.default_rng(3).standard_normal(1 << 26, dtype="f4")
    cases: dict[str, tuple[str, Callable[[], Any]]] = {
        "map": ("fill(r, expf(-x * x))", lambda: cupy.exp(-x * x)),
        "filter": ("if (x > 1) fill(r, x)", lambda: x[x > 1]),
    }
    for name, (statement, peer) in cases.items():
        kernel = kernel_of("float", statement)

        def ours(kernel: warpfold.Kernel = kernel) -> Any:
            return kernel.run(x, rows_on="device")["r"]["y"]

        def theirs(peer: Callable[[], Any] = peer) -> None:
            peer()
            cupy.cuda.runtime.deviceSynchronize()

        on_cpu = kernel.run(x.get(), device="cpu")["r"]["y"]
        assert np.array_equal(cupy.from_dlpack(ours()).get(), on_cpu)
        race(name, f"A {name} of 2^26 floats", {"Warpfold": ours, "cupy": theirs}, 10, calls=5)

    toy, events = warpfold.Kernel.from_file(TOY), 4_000_000
    on_gpu = min(timed(toy, n=events, device="cuda") for _ in range(5)) / events
    few = events // 10
    on_core = min(timed(toy, n=few, device="cpu", threads=1) for _ in range(4)) / few
    assert toy.run(n=few, device="cuda") == toy.run(n=few, device="cpu")
    print(f"toy.wf to the host: {1e9 * on_gpu:.1f} ns an event, and {1e9 * on_core:.0f} on a core")
    report.race("toy, one core", on_gpu, on_core)


def timed(kernel: warpfold.Kernel, **options: Any) -> float:
    start = time.perf_counter()
    kernel.run(**options)
    return time.perf_counter() - start


if __name__ == "__main__":
    parts = {"memory": to_memory, "files": to_files, "gpu": on_gpu}
    for part in sys.argv[1:] or ["memory", "files"]:
        parts[part]()
