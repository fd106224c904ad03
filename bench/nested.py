"""Times reading PHYSLITE's nested columns on one core, beside uproot and RDataFrame.

    nested.py WARPFOLD PHYSLITE [--times N] [--rounds N]

Three columns of vectors of vectors are repeated into a larger file, and each tool sums them. Times
are CPU seconds: of Warpfold's whole command, and of the others once they have started.
"""

import argparse
import json
import math
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

import report

MACRO = Path(__file__).resolve().with_name("nested_rdataframe.C")
COLUMNS = {"NumTrkPt500": "int", "SumPtTrkPt500": "float", "EnergyPerSampling": "float"}
INPUTS = "".join(
    f'input {kind} {name}[][] from "AnalysisJetsAuxDyn.{name}"; output sum all{name};\n'
    for name, kind in COLUMNS.items()
)
LOOPS = "".join(
    f"{{ double s = 0; for (int i = 0; i < len({x}); i++)"
    f" for (int k = 0; k < len({x}[i]); k++) s += {x}[i][k]; fill(all{x}, s); }}\n"
    for x in COLUMNS
)
Timed = tuple[float, list[float]]  # seconds, and the sums


def with_root(sample: Path, file: Path, times: int, rounds: int) -> Timed:
    """This also makes the file."""
    shutil.copy(MACRO, file.parent)
    call = f'{MACRO.name}+O("{sample.resolve()}", "{file}", {times}, {rounds})'
    text = subprocess.check_output(["root", "-l", "-b", "-q", call], cwd=file.parent, text=True)
    lines = [line.split()[1:] for line in text.splitlines() if line.startswith("timed ")]
    seconds, *sums = min([float(word) for word in line] for line in lines)
    return seconds, sums


def with_uproot(file: Path) -> Timed:
    uproot, ak = import_module("uproot"), import_module("awkward")
    start = time.process_time()
    with uproot.open(file) as opened:
        arrays = (opened[f"CollectionTree/AnalysisJetsAuxDyn.{name}"].array() for name in COLUMNS)
        sums = [float(ak.to_numpy(ak.flatten(a, axis=None)).sum(dtype=float)) for a in arrays]
    return time.process_time() - start, sums


def with_warpfold(warpfold: str, kernel: Path, file: Path) -> Timed:
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    words = [warpfold, "run", str(kernel), str(file), "--device", "cpu", "--threads", "1", "--json"]
    outputs = json.loads(subprocess.check_output(words))["outputs"]
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start
    return seconds, [output["value"] for output in outputs.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description="Times nested columns beside uproot and ROOT.")
    parser.add_argument("warpfold")
    parser.add_argument("sample", type=Path)
    parser.add_argument("--times", type=int, default=400)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        file, kernel = Path(folder, "nested.root"), Path(folder, "nested.wf")
        kernel.write_text(f"{INPUTS}void event(void) {{\n{LOOPS}}}\n")
        peers = {"RDataFrame": with_root(given.sample, file, given.times, given.rounds)}
        peers["uproot"] = min(with_uproot(file) for _ in range(given.rounds))
        ours, sums = min(
            with_warpfold(given.warpfold, kernel, file) for _ in range(given.rounds + 3)
        )
    for peer, (theirs, expected) in peers.items():
        if not all(map(math.isclose, sums, expected)):
            sys.exit(f"{peer} has the sums {expected}, not {sums}")
        print(f"{ours:.3f} s; {peer} {theirs:.3f} s: {theirs / ours:.1f}x")
        report.race(peer, ours, theirs)


if __name__ == "__main__":
    main()
