"""Times the whole dimuon command, start-up and all, beside the same in uproot and awkward.

    dimuon.py WARPFOLD FILE

The commands take turns, and the median counts. Needs uproot, awkward and numpy.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import report

HERE = Path(__file__).resolve().parent
ROUNDS = 7


def timed(command: list[str], cache: Path) -> tuple[float, str]:
    environment = {**os.environ, "WARPFOLD_CACHE": str(cache)}
    start = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stdout


def main() -> None:
    warpfold, file = sys.argv[1:]
    ours = [warpfold, "run", str(HERE.parent / "examples" / "dimuon.wf"), file, "--json"]
    times: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for turn in range(ROUNDS):
            seconds, counts = timed([sys.executable, str(HERE / "dimuon_uproot.py"), file], Path())
            times.setdefault("uproot and awkward", []).append(seconds)
            for device in ("cpu", "auto"):
                # A short job that comes back waits for its compiler on its second and third runs.
                for state in ("cold", "second", "third", "warm"):
                    seconds, text = timed(
                        [*ours, "--device", device], Path(folder, f"{device}{turn}")
                    )
                    times.setdefault(f"{device}-{state}", []).append(seconds)
                    bins = json.loads(text)["outputs"]["mass"]["value"]["storage"]["values"]
                    if bins[1:-1] != json.loads(counts):
                        sys.exit("the histograms differ")
    peer = statistics.median(times["uproot and awkward"])
    for name, samples in times.items():
        median = statistics.median(samples)
        print(f"{name:22} {1e3 * median:7.1f} ms {peer / median:6.1f}x")
        if name != "uproot and awkward":
            report.race(name, median, peer)


if __name__ == "__main__":
    main()
