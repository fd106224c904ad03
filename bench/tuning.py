"""Measures the tuner. Each search starts with only the default schedule compiled, as after a
first run, and with the drivers' own caches turned off.

search    a budgeted search beside an exhaustive one: the sum, a weighted histogram and EP
study     what each class of choices contributes to the sum, or to sums by key, as a Markdown table
overhead  what a short job pays for tuning being on
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import report

HERE = Path(__file__).resolve().parent
NO_DRIVER_CACHES = {"CUDA_CACHE_DISABLE": "1", "POCL_KERNEL_CACHE": "0"}
BUDGET_SHARES = (0.08, 0.06, 0.04, 0.02)  # of the exhaustive search's time
ROUNDS = 21


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder

    def column(self, name: str, events: int) -> str:
        path = self.folder / f"{name}{events}.npy"
        if not path.exists():
            np.save(path, np.random.default_rng(ord(name)).random(events, dtype=np.float32))
        return f"{name}={path}"

    def job(self, name: str, events: int) -> list[str]:
        if name == "sum":
            return [str(HERE / "kernels" / "sum.wf"), "-DT=float", self.column("x", events)]
        if inputs := {"weighted": "xw", "keyed": "xk"}.get(name):
            columns = [self.column(column, events // 2) for column in inputs]
            return [str(HERE / "kernels" / f"{name}.wf"), *columns]
        return [str(HERE.parent / "examples" / "ep.wf"), "-n", str(events // 4)]

    def call(self, *words: str, cache: Path, cold: bool) -> Any:
        env = {**os.environ, "WARPFOLD_CACHE": str(cache), **(NO_DRIVER_CACHES if cold else {})}
        command = [self.options.warpfold, *words, "--device", self.options.device, "--json"]
        return json.loads(subprocess.check_output(command, env=env))

    def tune(self, name: str, label: str, *words: str) -> Any:
        job = self.job(name, 1 << self.options.log2_events)
        first, cache = self.folder / f"{name}-cache", self.folder / f"{name}-{label}-cache"
        if not first.exists():
            self.call(
                "run", *job, "--events", ":1", "--schedule", "default", cache=first, cold=True
            )
        shutil.copytree(first, cache)
        if self.options.keep:
            self.options.keep.mkdir(parents=True, exist_ok=True)
            stem = self.options.keep / f"{name}-{self.options.device}-{label}"
            job += ["-o", f"{stem}.html", "-o", f"{stem}.json"]
        return self.call("tune", *job, *words, cache=cache, cold=True)


def gain(tuning: Any) -> float:
    """Over the default, which ran in the same final race: so two searches can be compared."""
    return float(tuning["default"]["seconds_per_event"] / tuning["best"]["seconds_per_event"])


def print_search(name: str, kind: str, tuning: Any) -> None:
    search, best = tuning["search"], tuning["best"]
    print(
        f"{name:9} {kind:11} {search['seconds']:7.2f} s {len(tuning['ranking']):9}"
        f" {1e3 * best['seconds_per_event'] * tuning['events']:10.3f} ms {gain(tuning):7.3f}x"
        f" {100 * search['noise']:5.1f}%  {best['changes']}",
        flush=True,
    )


def search_in_a_tenth(bench: Bench, name: str, seconds: float) -> Any:
    """A search overruns its budget by the compiles that are under way, so the budget may shrink."""
    for share in BUDGET_SHARES:
        found = bench.tune(name, f"budget-{share}", "--budget", str(share * seconds), "--no-study")
        if found["search"]["seconds"] <= seconds / 10:
            break
    return found


def search(bench: Bench) -> None:
    print("kernel    search           took schedules      best job    gain  noise  changes")
    for name in bench.options.kernels.split(","):
        limit = ["--budget", str(bench.options.limit)]
        whole = bench.tune(name, "exhaustive", "--exhaustive", "--no-study", *limit)
        print_search(name, "cut short" if whole["search"]["cut_short"] else "exhaustive", whole)
        quick = search_in_a_tenth(bench, name, whole["search"]["seconds"])
        print_search(name, "budgeted", quick)
        share = quick["search"]["seconds"] / whole["search"]["seconds"]
        print(f"{'':9} {gain(whole) / gain(quick) - 1:+.1%} of its best time, in {share:.1%}")
        report.figure(
            name,
            seconds=whole["search"]["seconds"],
            schedules=len(whole["ranking"]),
            ending="cut short" if whole["search"]["cut_short"] else "whole",
            gain=gain(whole),
            quick_seconds=quick["search"]["seconds"],
            quick_schedules=len(quick["ranking"]),
            loss=gain(whole) / gain(quick) - 1,
        )


def study(bench: Bench) -> None:
    show_study(bench.tune(bench.options.of, "study", "--budget", str(bench.options.budget)))


def show_study(tuning: dict[str, Any], values: int = 0) -> None:
    """`values` is given where an event takes many."""
    print(f"{tuning['events']} events on {tuning['device']} ({tuning['hardware']})\n")
    print("| Class | Alone | Combined | The winner's choices |\n|---|---:|---:|---|")
    for row in tuning["study"]["classes"]:
        alone, combined = (f"{row[key]:.2f}x" if row[key] else "-" for key in ("alone", "combined"))
        print(f"| {row['class']} | {alone} | {combined} | `{row['choices']}` |")
        report.figure(row["class"], alone=row["alone"], combined=row["combined"])
    print(f"| all together | | {tuning['study']['together'] or float('nan'):.2f}x | |\n")
    print(f"The plainest schedule is `{tuning['study']['plainest']}`.")
    rate = 1e-9 / tuning["best"]["seconds_per_event"]
    print(f"The winner takes {rate:.3g} events a ns, {gain(tuning):.2f}x as fast as the default.")
    report.figure(
        "all",
        together=tuning["study"]["together"],
        gain=gain(tuning),
        events=values or tuning["events"],
    )


def overhead(bench: Bench) -> None:
    """Whole commands with their code in the cache. They take turns, and the median counts."""
    cache = bench.folder / "cache"
    print("kernel     events   --tune off  --tune auto   ratio")
    ratios = []
    for name, events in [("sum", 1 << 10), ("sum", 1 << 24), ("ep", 1 << 18)]:
        job = bench.job(name, events)
        bench.call("run", *job, "--schedule", "default", cache=cache, cold=False)
        times: dict[str, list[float]] = {"off": [], "auto": []}
        for turn in range(ROUNDS):
            for mode in sorted(times, reverse=turn % 2 == 1):
                start = time.perf_counter()
                result = bench.call("run", *job, "--tune", mode, cache=cache, cold=False)
                times[mode].append(time.perf_counter() - start)
        off, auto = (1e3 * statistics.median(times[mode]) for mode in ("off", "auto"))
        print(f"{name:6} {result['events']:10} {off:9.2f} ms {auto:9.2f} ms {auto / off:7.3f}")
        ratios.append(auto / off)
    report.figure("all", least=min(ratios), most=max(ratios))


def main() -> None:
    parts = {"search": search, "study": study, "overhead": overhead}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("warpfold")
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--log2-events", type=int, default=28, help="of the sum")
    parser.add_argument("--kernels", default="sum,weighted,ep", help="for search")
    parser.add_argument("--of", choices=["sum", "keyed"], default="sum", help="for study")
    parser.add_argument("--limit", type=float, default=600, help="seconds for an exhaustive search")
    parser.add_argument("--budget", type=float, default=10, help="seconds for the study's search")
    parser.add_argument("--keep", type=Path, help="a folder for each search's page and JSON")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for part in options.parts:
            parts[part](Bench(options, Path(folder)))


if __name__ == "__main__":
    main()
