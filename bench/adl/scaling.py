"""Times an ADL query's event loop on one core and on all, over one file chained many times.

The two take turns, the best round of each counts, and they must give the same digest.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import report

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "adl"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpfold")
    parser.add_argument("file")
    parser.add_argument("--query", default="q7")
    parser.add_argument("--copies", type=int, default=10, help="how often the file is chained")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    command = [given.warpfold, "run", EXAMPLES / f"{given.query}.wf", *[given.file] * given.copies]
    command += [
        "--allow-repeats",
        "--device",
        "cpu",
        "--schedule",
        "default",
        "--json",
        "--threads",
    ]

    rates, digests = {1: 0.0, given.threads: 0.0}, set()
    with tempfile.TemporaryDirectory() as cache:
        os.environ["WARPFOLD_CACHE"] = cache
        subprocess.check_output([*command, str(given.threads)])  # compiles for every length of list
        for threads in list(rates) * given.rounds:
            result = json.loads(subprocess.check_output([*command, str(threads)]))
            rates[threads] = max(rates[threads], result["events"] / result["run"]["seconds"])
            digests.add(result["digest"])
    if len(digests) > 1:
        raise SystemExit("the digests differ")
    for threads, rate in rates.items():
        print(f"{threads:3} threads {rate / 1e6:8.2f} M events/s {rate / rates[1]:6.2f}x")
    report.figure(given.query, cores=given.threads, speed=rates[given.threads] / rates[1])


if __name__ == "__main__":
    main()
