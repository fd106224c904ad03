"""Times each example's default schedule beside its tuned one, on the kernel alone.

The goal is a default within 15% of the winner, and the exit status is 1 if one misses it. Input is
generated, but for the field maps and their tracks, which come from the shared data if it is there.

A search that had no time to try a second schedule shows nothing, and counts as a miss. The fits
take seconds to compile, so their searches get a longer budget.

Searches that share a device disturb each other's times, so they take turns. On a GPU, those of the
large kernels do little but compile, and run beside the rest.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import report

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent / "examples"
GOAL = 1.15
LARGE = ("tracking/", "z/", "zmumu")
FITS = ("tracking/resolution", "tracking/fit_hits")

COLLISIONS = (HERE / "kernels" / "collisions.wf", "Events", 1 << 18)
MAKERS = {
    **{f"adl/q{number}": COLLISIONS for number in range(1, 9)},
    "dimuon": COLLISIONS,
    "z/analysis": (EXAMPLES / "z" / "toy.wf", "Events", 1 << 18),
    "tracking/fit_hits": (EXAMPLES / "tracking" / "resolution.wf", "tracks", 1 << 13),
}
MAKING = {maker: threading.Lock() for maker, _, _ in MAKERS.values()}

Job = list[str | Path]


def generated() -> dict[str, Job]:
    """Only a sample is run. The jobs are long, so that a schedule may take its time to compile."""
    names = ["ep", "integral", "zmumu", "z/toy", "tracking/resolution", "slow"]
    return {name: ["-n", "2^30"] for name in names}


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
    command = [options.warpfold, "run", maker, "-DKEEP", "--device", "cpu", "-n", str(count)]
    command += ["--schedule", "effort=1,inline=1", "--rows", f"{rows}={path}"]  # compiles soonest
    with MAKING[maker]:
        if not path.exists():
            subprocess.run(command, check=True, capture_output=True)
    tables: Job = ["--table", f"muon_sf={EXAMPLES / 'z' / 'muon_sf.csv'}"]
    tables += ["--set", "allow_no_mask=true"]
    return [*[path] * options.scale, *(tables if name == "z/analysis" else [])]


def measure(name: str, job: Job, options: argparse.Namespace, folder: Path, aside: bool) -> bool:
    """Prints an example's line, and returns whether it meets the goal."""
    job = job or made_input(name, options, folder)
    command: Job = ["nice"] if aside else []
    command += [options.warpfold, "tune", EXAMPLES / f"{name}.wf", *job, "--no-study", "--json"]
    budget = options.budget * (10 if aside or name in FITS else 1)
    command += ["--allow-repeats", "--device", options.device, "--budget", str(budget)]
    threads = "2" if aside else options.threads
    command += ["--threads", threads] if threads else []
    found = json.loads(subprocess.check_output(command))
    usual, best = (float(found[key]["seconds_per_event"]) for key in ("default", "best"))
    tried = len(found["ranking"])
    leaders = [
        f"{entry['changes']} ({usual / entry['seconds_per_event']:.2f})"
        for entry in found["ranking"][:4]
    ]
    cells = [name, f"{1e9 * usual:.4g}", f"{1e9 * best:.4g}", f"{usual / best:.2f}"]
    cells += [str(tried), " ".join(leaders)]
    cells += [found[key]["schedule"] for key in ("default", "best")]
    print(f"| {' | '.join(cells)} |\n", end="", flush=True)
    changes = found["best"]["changes"]
    report.figure(name, seconds=usual, ratio=usual / best, tried=tried, changes=changes)
    return tried > 1 and usual / best <= GOAL


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpfold")
    parser.add_argument("names", nargs="*", help="such as ep or adl/q5 (default: all)")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads")
    parser.add_argument(
        "--budget", type=float, help="seconds for each search (10; a GPU: 3, or 30 if it is large)"
    )
    parser.add_argument("--scale", type=int, help="of the inputs (1; a GPU: 16)")
    parser.add_argument("--data", type=Path, default=EXAMPLES.parent.parent / "shared" / "data")
    options = parser.parse_intermixed_args()
    options.budget = options.budget or (10 if options.device == "cpu" else 3)
    options.scale = options.scale or (1 if options.device == "cpu" else 16)
    return options


def main() -> int:
    options = parse_options()
    jobs = generated() | from_data(options.data, options.scale)
    jobs |= {name: [] for name in MAKERS}
    if unknown := set(options.names) - set(jobs):
        sys.exit(f"there is no example {unknown.pop()}; there are {', '.join(jobs)}")
    names = options.names or list(jobs)
    aside = [name for name in names if options.device != "cpu" and name.startswith(LARGE)]

    print("| Example | Default, ns | Tuned, ns | Ratio | Tried | Best changes | Default | Tuned |")
    print("|---|---|---|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(names)) as pool:
        os.environ["WARPFOLD_CACHE"] = folder
        large = [pool.submit(measure, n, jobs[n], options, Path(folder), True) for n in aside]
        met = [measure(n, jobs[n], options, Path(folder), False) for n in names if n not in aside]
        met += [future.result() for future in large]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
