"""Times the default schedule beside lanes=1, on one core, for the kernels of examples/ and bench/.

    PYTHONPATH=build/python python bench/one_lane.py [NAME...] [--data FOLDER]

The exit status is 1 if a default takes more than 1.2 times as long. lanes.py does the same for its
own kernels.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import warpfold
from lanes import Options, best_times, bound, show

import report

ROOT = Path(__file__).resolve().parent.parent
VALUES = 1 << 20

Maker = Callable[[], Options]


def kernel_of(name: str, **define: object) -> warpfold.Kernel:
    return warpfold.Kernel.from_file(ROOT / f"{name}.wf", define=define)


def written(folder: Path, maker: str, rows: str, events: int) -> Options:
    path = folder / f"{Path(maker).name}.root"
    if not path.exists():
        quick = "effort=1,inline=1"
        kernel_of(maker, KEEP=1).run(n=events, rows={rows: path}, device="cpu", schedule=quick)
    return {"data": path}


def columns(dtype: str, *names: str, scale: float = 1) -> Maker:
    rng = np.random.default_rng(1)
    return lambda: {"data": {n: (scale * rng.random(VALUES)).astype(dtype) for n in names}}


def events(count: int) -> Maker:
    return lambda: {"n": count}


def tracks(data: Path, file: str, field: str, unit: float) -> Maker:
    tables, params = {"field": data / "fields" / field}, {"metres_per_unit": unit}
    return lambda: {"data": data / "fields" / file, "tables": tables, "params": params}


def jobs(folder: Path, data: Path) -> dict[str, Maker]:
    def collisions() -> Options:
        return written(folder, "bench/kernels/collisions", "Events", 1 << 17)

    weights: Options = {"tables": {"muon_sf": ROOT / "examples" / "z" / "muon_sf.csv"}}
    weights["params"] = {"allow_no_mask": True}
    peak = {"params": {"mu": 91, "sigma": 3, "slope": 0.02, "fraction": 0.8}}
    found: dict[str, Maker] = {
        **{f"examples/adl/q{number}": collisions for number in range(1, 9)},
        "examples/dimuon": collisions,
        "examples/ep": events(VALUES),
        "examples/integral": events(VALUES),
        "examples/slow": events(1 << 12),
        "examples/zmumu": events(1 << 15),
        "examples/npy/line": columns("f8", "x", "y"),
        "examples/python/z_peak": lambda: columns("f8", "mass", scale=120)() | peak,
        "examples/z/toy": events(1 << 16),
        "examples/z/analysis": lambda: (
            written(folder, "examples/z/toy", "Events", 1 << 16) | weights
        ),
        "examples/tracking/resolution": events(1 << 11),
        "examples/tracking/fit_hits": lambda: written(
            folder, "examples/tracking/resolution", "tracks", 1 << 11
        ),
        "bench/kernels/collisions": events(1 << 16),
        "bench/tracking/dalitz": events(1 << 17),
        "bench/kernels/skim": collisions,
        "bench/kernels/heavy": columns("f8", "x"),
        "bench/kernels/histogram": columns("f4", "x"),
        "bench/kernels/map_sum": columns("f4", "x", "w"),
        "bench/kernels/weighted": columns("f4", "x", "w"),
        "bench/kernels/bottlenecks/arithmetic": events(1 << 14),
        "bench/kernels/bottlenecks/atomics": events(1 << 18),
        "bench/kernels/bottlenecks/divergence": events(1 << 12),
    }
    if data.is_dir():
        rz, xyz = "examples/tracking/propagate_rz", "examples/tracking/propagate_xyz"
        found[rz] = tracks(data, "ild_tracks.csv", "ild_solenoid_rz.txt", 0.001)
        found[xyz] = tracks(data, "quad80_tracks.csv", "Quad80MagneticField.TABLE", 1)
    return found


def measure(name: str, job: Options, options: argparse.Namespace) -> bool:
    calls, result = bound(kernel_of(name), job, ["lanes=1", *options.also], "cpu")
    seconds = {key: t / result.events for key, t in best_times(calls, options).items()}
    report.race(name, seconds["default"], seconds["lanes=1"])
    return show(name.partition("/")[2], seconds, result)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--also", action="append", default=[], metavar="SCHEDULE")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_intermixed_args(namespace=argparse.Namespace(device="cpu"))
    with tempfile.TemporaryDirectory() as folder:
        met = [
            measure(name, make(), options)
            for name, make in jobs(Path(folder), options.data).items()
            if any(part in name for part in options.names or [""])
        ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
