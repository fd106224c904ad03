"""Holds `warpfold explain` to account. It needs numpy.

advice  kernels with different bottlenecks: what explain names, and what its advice gains
caches  predicted miss rates beside cachegrind's, which needs valgrind
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import report

HERE = Path(__file__).resolve().parent
KERNELS = HERE / "kernels" / "bottlenecks"
DESKTOP = HERE.parent / "tests" / "fixtures" / "profiles" / "cpu.json"
ON_CPU = ["reading", "memory", "arithmetic", "divergence", "launch"]
ON_GPU = [*ON_CPU, "transfer", "atomics"]
TIMINGS = 2  # the first may compile

SEQUENTIAL, STRIDED, RANDOM, BLOCKED = range(4)
PATTERNS = {  # the pattern, the KiB of the table that it ranges over, and its step
    "sequential, 8 MiB": (SEQUENTIAL, 8192, 1),
    "stride 4, 256 KiB": (STRIDED, 256, 4),
    "stride 17, 6 MB": (STRIDED, 6000, 17),
    "random, 16 KiB": (RANDOM, 16, 1),
    "random, 64 KiB": (RANDOM, 64, 1),
    "random, 2 MiB": (RANDOM, 2048, 1),
    "blocks of 4, 4 MiB": (BLOCKED, 4096, 4),
}
CACHE_EVENTS = 1 << 22
MOST_POINTS = 10


@dataclass
class Case:
    job: list[str]
    says: str  # words of the advice that is followed
    advised: Callable[[], list[str]]  # the job that follows that advice


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.warpfold = str(Path(options.warpfold).resolve())
        self.device = options.device
        self.scale = 1 if options.device == "cpu" else 64
        self.folder = folder

    def call(self, *words: str) -> Any:
        return json.loads(subprocess.check_output([self.warpfold, *words, "--json"]))

    def save(self, name: str, values: Any) -> str:
        np.save(self.folder / name, values)
        return str(self.folder / name)

    def reading(self, kernel: str) -> Case:
        text, binary = self.folder / "x.csv", self.folder / "x.npz"
        lines = "".join(f"{x:.7f}\n" for x in np.random.default_rng(1).random(1 << 16))
        text.write_text("x\n" + lines * (64 if self.device == "cpu" else 512))

        def convert() -> list[str]:
            rows = ["-DCONVERT", "--rows", f"copy={binary}", "--device", "cpu"]
            self.call("run", kernel, str(text), *rows)
            return [kernel, str(binary)]

        return Case([kernel, str(text)], "Convert it once", convert)

    def case(self, name: str) -> Case:
        kernel = str(KERNELS / f"{name}.wf")

        def edit(says: str, *words: str) -> Case:
            return Case([kernel, *words], says, lambda: [kernel, *words, "-DADVISED"])

        def count(events: int) -> list[str]:
            return ["-n", str(events * self.scale)]

        if name == "reading":
            return self.reading(kernel)
        if name == "transfer":
            counts = np.random.default_rng(1).integers(0, 256, 1 << 29, dtype=np.uint8)
            return edit("as uint8_t", self.save("x.npy", counts))
        if name == "memory":
            table = self.save("terms.npy", np.ones(16 * ((1 << 22) + 80), np.float32))
            return edit("side by side", "--table", f"terms={table}", *count(1 << 24))
        if name == "launch":
            return Case([kernel, "-n", "1"], "Split", lambda: [kernel, "-n", "2^16", "-DADVISED"])
        if name == "divergence":  # which the default schedule would cure
            return edit("same way", *count(1 << 24), "--schedule", "gather=off")
        says = {"arithmetic": "Calls of pow", "atomics": "fewer bins"}
        return edit(says[name], *count(1 << 24))

    def seconds(self, job: list[str]) -> float:
        words = ["run", *job, "--device", self.device, "--tune", "off"]
        return min(float(self.call(*words)["run"]["seconds"]) for _ in range(TIMINGS))

    def advice(self, names: list[str]) -> bool:
        print("| Built to have | Named | Advice | Predicted | Took | After the advice | Gain |")
        print("|---|---|---|---|---|---|---|")
        good = True
        for name in names or (ON_CPU if self.device == "cpu" else ON_GPU):
            case = self.case(name)
            told = self.call("explain", *case.job, "--device", self.device, "--no-timing")
            given = [advice for advice in told["advice"] if case.says in advice["text"]]
            row = f"| {name} | {told['bottleneck']} | {case.says if given else 'not given'} "
            if not given:
                print(f"{row}| {told['limits']} |", flush=True)
                report.figure(name, named=told["bottleneck"], advice="not given")
                good = False
                continue
            before, after = self.seconds(case.job), self.seconds(case.advised())
            times = " | ".join(f"{1e3 * t:.2f} ms" for t in (told["seconds"], before, after))
            print(f"{row}| {times} | {before / after:.1f}x |", flush=True)
            values = {"named": told["bottleneck"], "advice": case.says, "gain": before / after}
            report.figure(name, predicted=told["seconds"], seconds=before, **values)
            good &= told["bottleneck"] == name and after < before
        return good

    def misses(self, job: list[str], caches: list[int]) -> list[int]:
        """The read misses of a whole run in two levels of cache."""
        counts = self.folder / "cachegrind.out"
        sizes = [f"--D1={caches[0]},8,64", f"--LL={caches[1]},16,64", "--I1=32768,8,64"]
        tool = ["valgrind", "-q", "--tool=cachegrind", "--cache-sim=yes", *sizes]
        run = [self.warpfold, "run", *job, "--device", "cpu", "--threads", "1"]
        subprocess.run(run, check=True, capture_output=True)  # compiles it
        command = [*tool, f"--cachegrind-out-file={counts}", *run]
        subprocess.run(command, check=True, capture_output=True)
        lines = counts.read_text().splitlines()
        names, totals = (
            next(line.split()[1:] for line in lines if line.startswith(key))
            for key in ("events:", "summary:")
        )
        return [int(totals[names.index(name)]) for name in ("D1mr", "DLmr")]

    def caches(self, names: list[str]) -> bool:
        sizes = [cache["bytes"] for cache in json.loads(DESKTOP.read_text())["caches"]]
        table = self.save("t.npy", np.ones(1 << 21, np.float32))

        def job(pattern: int, kib: int, step: int) -> list[str]:
            values = {"pattern": pattern, "size": kib * 256, "step": step}
            return [
                *[str(HERE / "kernels" / "patterns.wf"), "--table", f"t={table}"],
                *["-n", str(CACHE_EVENTS), "--schedule", "lanes=1,isa=portable"],
                *(f"--set={name}={value}" for name, value in values.items()),
            ]

        print("| Pattern | L1 misses, predicted | cachegrind | L2, predicted | cachegrind |")
        print("|---|---|---|---|---|")
        others = self.misses(job(SEQUENTIAL, 1, 1), sizes)  # all but those of the pattern
        worst = 0.0
        for name, pattern in PATTERNS.items():
            if names and not any(word in name for word in names):
                continue
            told = self.call("explain", *job(*pattern), "--profile", str(DESKTOP))
            hits = next(a["hit_rates"] for a in told["arrays"] if a["name"] == "t")
            row = [name]
            rates: dict[str, float] = {}
            for level, count in enumerate(self.misses(job(*pattern), sizes)):
                predicted, simulated = 1 - hits[level], (count - others[level]) / CACHE_EVENTS
                worst = max(worst, 100 * abs(predicted - simulated))
                row += [f"{predicted:.1%}", f"{simulated:.1%}"]
                rates |= {f"predicted{level + 1}": predicted, f"simulated{level + 1}": simulated}
            report.figure(name, **rates)
            print(f"| {' | '.join(row)} |", flush=True)
        print(f"\nThe largest difference is {worst:.1f} points.")
        return worst <= MOST_POINTS


def main() -> int:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("warpfold")
    parser.add_argument("part", choices=["advice", "caches"])
    parser.add_argument("only", nargs="*", help="the bottlenecks or patterns (default: all)")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        return (
            0 if (bench.advice if options.part == "advice" else bench.caches)(options.only) else 1
        )


if __name__ == "__main__":
    sys.exit(main())
