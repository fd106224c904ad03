"""Times each example's default schedule beside its tuned one, on the kernel alone.

The goal is a default within 15% of the winner, and the exit status is 1 if one misses it. Input is
generated, but for the field maps and their tracks, which come from the shared data if it is there.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
GOAL = 1.15

COLLISIONS = (HERE / "kernels" / "collisions.wf", "Events", 1 << 18)
MAKERS = {
    **{f"adl/q{number}": COLLISIONS for number in range(1, 9)},
    "dimuon": COLLISIONS,
    "z/analysis": (EXAMPLES / "z" / "toy.wf", "Events", 1 << 18),
    "tracking/fit_hits": (EXAMPLES / "tracking" / "resolution.wf", "tracks", 1 << 13),
}

Job = list[str | Path]


def generated(scale: int) -> dict[str, Job]:
    counts = {"ep": 1 << 24, "integral": 1 << 24, "zmumu": 1 << 22, "z/toy": 1 << 18}
    counts |= {"tracking/resolution": 1 << 15, "slow": 1 << 22}
    return {name: ["-n", str(count * scale)] for name, count in counts.items()}


def from_data(data: Path, scale: int) -> dict[str, Job]:
    if not data.is_dir():
        print(f"{data} is not there, so the examples that read it are left out", file=sys.stderr)
        return {}
    jobs: dict[str, Job] = {}
    for name, tracks, field, unit in [
        ("rz", "ild_tracks.csv", "ild_solenoid_rz.txt", 0.001),
        ("xyz", "quad80_tracks.csv", "Quad80MagneticField.TABLE", 1),
    ]:
        table = ["--table", f"field={data / 'fields' / field}", "--set", f"metres_per_unit={unit}"]
        jobs[f"tracking/propagate_{name}"] = [*[data / "fields" / tracks] * (32 * scale), *table]
    return jobs


def made_input(name: str, options: argparse.Namespace, folder: Path) -> Job:
    """Runs the kernel that writes this example's input."""
    maker, rows, count = MAKERS[name]
    path = folder / f"{maker.stem}.root"
    if not path.exists():
        command = [options.warpfold, "run", maker, "-DKEEP", "--device", "cpu", "-n", str(count)]
        subprocess.run([*command, "--rows", f"{rows}={path}"], check=True, capture_output=True)
    tables: Job = ["--table", f"muon_sf={EXAMPLES / 'z' / 'muon_sf.csv'}"]
    return [*[path] * options.scale, *(tables if name == "z/analysis" else [])]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpfold")
    parser.add_argument("names", nargs="*", help="such as ep or adl/q5 (default: all)")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads")
    parser.add_argument("--budget", default="10", help="seconds for each search")
    parser.add_argument("--scale", type=int, default=1, help="of the inputs; a GPU needs about 64")
    parser.add_argument("--data", type=Path, default=EXAMPLES.parent.parent / "shared" / "data")
    options = parser.parse_intermixed_args()
    jobs = generated(options.scale) | from_data(options.data, options.scale)
    jobs |= {name: [] for name in MAKERS}
    if unknown := set(options.names) - set(jobs):
        parser.error(f"there is no example {unknown.pop()}; there are {', '.join(jobs)}")

    print("| Example | Default, ns | Tuned, ns | Ratio | Tried | The winner's changes |")
    print("|---|---|---|---|---|---|")
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WARPFOLD_CACHE"] = folder
        for name in options.names or jobs:
            job = jobs[name] or made_input(name, options, Path(folder))
            command = [options.warpfold, "tune", EXAMPLES / f"{name}.wf", *job, "--no-study"]
            command += ["--device", options.device, "--budget", options.budget, "--json"]
            command += ["--threads", options.threads] if options.threads else []
            report = json.loads(subprocess.check_output(command))
            usual, best = (1e9 * report[key]["seconds_per_event"] for key in ("default", "best"))
            worst = max(worst, usual / best)
            cells = [name, f"{usual:.4g}", f"{best:.4g}", f"{usual / best:.2f}"]
            cells += [str(len(report["ranking"])), report["best"]["changes"]]
            print(f"| {' | '.join(cells)} |", flush=True)
    return int(worst > GOAL)


if __name__ == "__main__":
    sys.exit(main())
