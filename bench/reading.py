"""Measures the ROOT reader on the ADL queries: its overhead and its memory.

    reading.py BUILD FILE... [--only floor,memory] [--rounds N]

BUILD holds warpfold and bench/bench_unpack. Each FILE is a large TTree with the ADL columns.

floor    ADL 1 to 5 on one thread, beside only reading and decompressing their baskets
memory   the peak of the hungriest query on two threads, on the file and on a chain of ten copies

Times are those of the event loop, with compiled code in the cache. The commands take turns, and the
median counts. A process inherits its parent's peak, so none shows as less than Python's own.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import report

QUERIES = Path(__file__).resolve().parent.parent / "examples" / "adl"
COPIES = 10


def command(build: Path, query: int, files: list[str], threads: int) -> list[str]:
    options = ["--device", "cpu", "--threads", str(threads), "--allow-repeats", "--json"]
    return [str(build / "warpfold"), "run", str(QUERIES / f"q{query}.wf"), *files, *options]


def loop_seconds(build: Path, query: int, files: list[str], threads: int) -> float:
    text = subprocess.check_output(command(build, query, files, threads))
    return float(json.loads(text)["run"]["seconds"])


def unpack_seconds(build: Path, query: int, file: str) -> float:
    program = build / "bench" / "bench_unpack"
    return float(subprocess.check_output([program, QUERIES / f"q{query}.wf", file]))


def medians(rounds: int, *timers: Callable[[], float]) -> list[float]:
    """One more round comes first, which fills the caches."""
    samples = [[timer() for timer in timers] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*samples[1:], strict=True)]


def floor(build: Path, file: str, rounds: int) -> None:
    print("  query   warpfold   unpack only   ratio   allowed (1.4x + 5 ms)")
    ratios = []
    for query in range(1, 6):
        ours, peer = medians(
            rounds,
            partial(loop_seconds, build, query, [file], 1),
            partial(unpack_seconds, build, query, file),
        )
        allowed = 1.4 * peer + 0.005
        print(
            f"  ADL {query} {1e3 * ours:7.1f} ms {1e3 * peer:10.1f} ms {ours / peer:6.2f}x"
            f" {1e3 * allowed:7.1f} ms{'' if ours <= allowed else '  MISSED'}"
        )
        ratios.append(ours / peer)
        report.figure(f"q{query}", seconds=ours, peer_seconds=peer, ratio=ours / peer)
    report.figure("all", least=min(ratios), most=max(ratios))


def peak_megabytes(words: list[str]) -> float:
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(words)}")
    return usage.ru_maxrss * 1024 / 1e6


def memory(build: Path, file: str, _rounds: int) -> None:
    def peak(query: int, files: list[str]) -> float:
        """The compiler's memory would count, and a longer job may compile another schedule."""
        loop_seconds(build, query, files, 2)
        return peak_megabytes(command(build, query, files, 2))

    peaks = {query: peak(query, [file]) for query in range(1, 9)}
    query = max(peaks, key=peaks.__getitem__)
    longer = peak(query, [file] * COPIES)
    print("  peak on 2 threads: " + ", ".join(f"ADL {q} {mb:.0f} MB" for q, mb in peaks.items()))
    print(f"  ADL {query} on {COPIES} x the events: {longer:.0f} MB")
    report.figure("peak", query=query, bytes=1e6 * peaks[query], chain_bytes=1e6 * longer)


def main() -> None:
    parts = {"floor": floor, "memory": memory}
    parser = argparse.ArgumentParser(description="Measures the ROOT reader on the ADL queries.")
    parser.add_argument("build", type=Path)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--only", default=",".join(parts))
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    for file in given.files:
        print(Path(file).name, flush=True)
        for part in given.only.split(","):
            parts[part](given.build, file, given.rounds)


if __name__ == "__main__":
    main()
