"""Times the Analysis Grand Challenge with its BDT beside coffea, and a skim of all of NanoAOD.

    agc.py WARPFOLD DATA [--events N] [--gpu]

The events are those of DATA's NanoAOD sample, drawn again and smeared. Both sides run on one
thread, and must fill the same histograms. Times are CPU seconds: of our whole command with its code
in the cache, and of the peer's analysis alone, without imports or loading the models. With --gpu
the race is between the event loops of all cores, with a GPU and without it.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

import report

KERNEL = Path(__file__).resolve().parent.parent / "examples" / "agc" / "analysis.wf"
MEMBERS = {
    "Jet": "pt eta phi mass btagCSVV2 qgl jetId",
    "Muon": "pt eta phi mass tightId sip3d pfRelIso04_all charge",
    "Electron": "pt eta phi mass cutBased sip3d charge",
}
ROUNDS, BATCH = 3, 10_000


def make_events(source: Path, path: Path, events: int) -> None:
    tree, rng = uproot.open(source)["Events"], np.random.default_rng(1)

    def smeared(name: str, chosen: Any) -> Any:
        lists = tree[name].array()[chosen]
        values = ak.flatten(lists).to_numpy()
        if values.dtype == "f4":
            values = (values * rng.normal(1, 0.03, len(values))).astype("f4")
        return ak.unflatten(values, ak.num(lists))

    with uproot.recreate(path, compression=uproot.ZLIB(1)) as file:
        for first in range(0, events, BATCH):
            chosen = rng.integers(0, tree.num_entries, BATCH)
            batch: dict[str, Any] = {"event": np.arange(first, first + BATCH, dtype="u8")}
            batch |= {name: np.ones(BATCH, "u4") for name in ("run", "luminosityBlock")}
            for name, members in MEMBERS.items():
                batch[name] = ak.zip({m: smeared(f"{name}_{m}", chosen) for m in members.split()})
            if not first:
                file.mktree("Events", {name: ak.Array(c).type.content for name, c in batch.items()})
            file["Events"].extend(batch)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + usage.ru_utime + usage.ru_stime


def timed(*command: Any, **env: str) -> tuple[float, Any]:
    start = processor_seconds()
    output = subprocess.check_output([*map(str, command), "--json"], env={**os.environ, **env})
    return processor_seconds() - start, json.loads(output)


def best(*command: Any) -> tuple[float, Any]:
    return min((timed(*command) for _ in range(ROUNDS)), key=lambda run: run[0])


def race_coffea(command: list[Any], file: Path, models: Path) -> None:
    from agc_coffea import Analysis  # a machine for --gpu need not have coffea

    command += ["--device", "cpu", "--threads", 1]
    timed(*command, "--schedule", "default")
    ours, result = best(*command)
    analysis = Analysis(models)
    analysis.run(file, 1000)
    start = processor_seconds()
    histograms = analysis.run(file)
    theirs = processor_seconds() - start
    for name, histogram in histograms.items():
        found = np.array(result["outputs"][name]["value"]["storage"]["values"])
        # The peer's four-vectors are floats, so now and then an event changes its bin.
        if abs(found - histogram.values(flow=True)).sum() > 0.01 * found.sum():
            sys.exit(f"the analyses differ in {name}")
    print(f"analysis: Warpfold {ours:.3f} s, coffea {theirs:.2f} s, {theirs / ours:.1f}x")
    report.race("analysis", ours, theirs)


def race_cores(command: list[Any]) -> None:
    runs = [best(*command, "--device", d, "--schedule", "default")[1] for d in ("cpu,cuda", "cpu")]
    if runs[0]["digest"] != runs[1]["digest"]:
        sys.exit("the digests differ")
    ours, theirs = (run["run"]["seconds"] for run in runs)
    print(f"event loop: with the GPU {ours:.3f} s, without {theirs:.3f} s, {theirs / ours:.1f}x")
    report.race("analysis", ours, theirs)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("warpfold")
    parser.add_argument("data", type=Path)
    parser.add_argument("--events", type=float, default=2e4)
    parser.add_argument("--gpu", action="store_true")
    given = parser.parse_args()
    source, models = given.data / "root" / "NanoAODv5_sample.root", given.data / "agc"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "events.root")
        make_events(source, file, int(given.events))
        command = [given.warpfold, "run", KERNEL, file, "--set", "is_wjets=true"]
        command += ["--correction", f"event_systematics={models}/corrections.json"]
        command += [f"--model=bdt_{half}={models}/model_{half}.json" for half in ("even", "odd")]
        if given.gpu:
            race_cores([*command, *[file] * 39, "--allow-repeats"])
            return
        race_coffea(command, file, models)
        skim = [
            given.warpfold,
            "skim",
            source,
            "--where",
            "nJet > 0",
            "--threads",
            1,
            "-o",
            Path(folder, "skim.root"),
        ]
        seconds = min(timed(*skim, WARPFOLD_CACHE=f"{folder}/{i}")[0] for i in range(ROUNDS))
        print(f"a skim of all branches, with a cold cache: {seconds:.3f} s")
        report.figure("skim", seconds=seconds)


if __name__ == "__main__":
    main()
