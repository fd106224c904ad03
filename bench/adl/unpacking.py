"""Times the ADL queries' event loops with a GPU that unpacks the files, beside the cores alone.

A case is a codec and the events in a basket. Its three files are made once, and chained in turn
until the query unpacks the stated bytes. Under `auto`
the time includes starting the GPU, and under `cpu,cuda` it does not. The cores alone get a part of
the chain, and their histograms must be exactly that part of the others'.
"""

import argparse
import json
import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
import report  # noqa: E402

EXAMPLES = HERE.parent.parent / "examples" / "adl"
CODECS = ["zlib", "lzma", "zstd", "rntuple"]
WARMING = [("cpu", "--schedule", "default"), ("cuda",)]
FILES, CORES_PART = 3, 10


def make(sample: str, path: Path) -> None:
    codec, basket, seed = path.stem.split("-")
    words = [sample, path, codec, "5e4" if codec == "lzma" else "4e5", basket, seed]
    if not path.exists():
        subprocess.run([sys.executable, HERE / "make_input.py", *map(str, words)], check=True)


class Bench:
    def __init__(self, warpfold: str, folder: Path, cores: int) -> None:
        self.command = [str(Path(warpfold).resolve())]
        self.folder = folder
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])

    def ask(self, *words: object) -> Any:
        command = [*self.command, *map(str, words), "--json"]
        return json.loads(subprocess.check_output(command, cwd=self.folder))

    def run(self, query: str, files: list[str], device: str, *more: str) -> Any:
        return self.ask(
            "run", EXAMPLES / f"{query}.wf", *files, "--allow-repeats", "--device", device, *more
        )

    def unpacked(self, query: str, file: str) -> int:
        text = (EXAMPLES / f"{query}.wf").read_text()
        declared = " ".join(line for line in text.splitlines() if line.startswith("input"))
        columns = self.ask("ls", file)["trees"][0]["columns"]
        return sum(column["bytes"] for column in columns if column["name"] in declared)

    def rates(self, query: str, names: list[str], size: float, devices: list[str]) -> list[float]:
        """The unpacked bytes a second of the cores, and then of each list of devices."""
        each = self.unpacked(query, names[0])
        part = [names[i % FILES] for i in range(math.ceil(size / each / CORES_PART))]
        alone = self.run(query, part, "cpu")
        if len(alone["run"]["devices"]) > 1:  # it had to compile
            alone = self.run(query, part, "cpu")
        right = [[at, n * CORES_PART] for state in alone["state"] for at, n in state["fills"]]
        rates = [each * len(part) / alone["run"]["seconds"]]
        for device in devices:
            result = self.run(query, part * CORES_PART, device)
            if [fill for state in result["state"] for fill in state["fills"]] != right:
                raise SystemExit(f"{query} on {device}: the histograms differ")
            rates.append(each * len(part) * CORES_PART / result["run"]["seconds"])
        return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warpfold")
    parser.add_argument("sample", type=os.path.abspath, help="a NanoAOD file")
    parser.add_argument("folder", type=Path, help="for the inputs, which take 1.2 GB")
    cases = [f"{codec}-{basket}" for codec in CODECS for basket in (2000, 10000)]
    parser.add_argument("--cases", nargs="+", default=cases)
    parser.add_argument("--queries", nargs="*", default=[f"q{i}" for i in range(1, 9)])
    parser.add_argument("--devices", nargs="+", default=["auto"])
    parser.add_argument("--gigabytes", type=float, default=20, help="for LZMA, a fifth of that")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--warm", action="store_true", help="all that is needed is compiled")
    parser.add_argument("--decoders", action="store_true", help="the program is bench_codecs")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    files = [[f"{case}-{seed}.root" for seed in range(FILES)] for case in given.cases]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        paths = [given.folder / name for names in files for name in names]
        list(pool.map(lambda path: make(given.sample, path), paths))
    if given.decoders:
        trees = [given.folder / names[0] for names in files if "rntuple" not in names[0]]
        subprocess.run([given.warpfold, "cuda", "16000", *trees], check=True)
        return
    bench = Bench(given.warpfold, given.folder, given.cores)
    if not given.warm:
        os.environ["WARPFOLD_UNPACK"] = "device"
        jobs = [(query, files[0][:1], *way) for query in given.queries for way in WARMING]
        jobs += [("q1", names[:1], "cuda") for names in files[1:]]
        with ThreadPoolExecutor(given.cores) as pool:
            list(pool.map(lambda job: bench.run(*job), jobs))
        del os.environ["WARPFOLD_UNPACK"]

    print(f"GB/s on {given.cores} cores alone, and with {' and with '.join(given.devices)}")
    for case, names in zip(given.cases, files, strict=True):
        size = given.gigabytes * (2e8 if case.startswith("lzma") else 1e9)
        rows = [bench.rates(query, names, size, given.devices) for query in given.queries]
        shown = ("/".join(f"{rate / 1e9:.3g}" for rate in row) for row in rows)
        print(
            case, *(f"{q} {text}" for q, text in zip(given.queries, shown, strict=True)), sep="  "
        )
        for i, device in enumerate(given.devices if rows else [], 1):
            speeds = [row[i] / row[0] for row in rows]
            print(f"    {device}: {geometric_mean(speeds):.2f}x, and at least {min(speeds):.2f}x")
            report.figure(
                f"{case}, {given.cores} cores, {device}",
                speed=geometric_mean(speeds),
                least=min(speeds),
                rate=geometric_mean(row[i] for row in rows),
                peer_rate=geometric_mean(row[0] for row in rows),
            )


if __name__ == "__main__":
    main()
