"""Runs a campaign of random kernels, and shrinks each one that shows a bug.

From tests/:  python3 -m kernelgen --seeds 100:200 --devices cpu,opencl,nvrtc
"""

import argparse
import sys
import tempfile
from pathlib import Path

from .devices import ORACLE, REFERENCE, REPOSITORY, Bench, Variant, source_ops, variant
from .kernel import FLAVOURS, Kernel, generate
from .oracle import NotPlainError
from .shrink import shrink


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python3 -m kernelgen", description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--seeds", default="0:10", metavar="A:B", help="from A up to B (default: %(default)s)")
    add("--size", type=int, default=10, help="top-level statements (default: %(default)s)")
    add("--flavours", default=",".join(FLAVOURS), help="default: %(default)s")
    add("--devices", default="cpu,gcc", help="of cpu, opencl, cuda, nvrtc and gcc, the oracle")
    add("--variants", type=int, default=2, help="schedules for each kernel and device")
    add("--shrink", type=float, default=60, metavar="SECONDS", help="to spend on each failure")
    add("--binary", type=Path, default=REPOSITORY / "build" / "warpfold")
    add("--keep", type=Path, default=REPOSITORY / "build" / "failures", metavar="FOLDER")
    return parser.parse_args()


def variants_for(flavour: str, seed: int, options: argparse.Namespace) -> list[Variant]:
    devices, count = options.devices.split(","), options.variants
    first = (seed + list(FLAVOURS).index(flavour)) * count
    chosen = [variant(d, first + n) for d in devices if d != "gcc" for n in range(count)]
    return [ORACLE, *chosen] if flavour == "plain" and "gcc" in devices else chosen


def shrink_failure(bench: Bench, kernel: Kernel, how: Variant, seconds: float) -> None:
    status = bench.run(kernel, REFERENCE).status

    def shows_bug() -> bool:
        expected = bench.run(kernel, REFERENCE)
        try:
            return expected.status == status and bool(bench.disagreement(kernel, how, expected))
        except NotPlainError:
            return False

    shrink(kernel.tree, shows_bug, seconds)


def examine(bench: Bench, flavour: str, seed: int, options: argparse.Namespace) -> set[str] | None:
    """Returns the operations that a kernel covered, or reports its failure and returns None."""
    kernel = generate(flavour, seed, options.size)
    keeper = Bench(bench.binary, options.keep, bench.folder)
    expected = bench.run(kernel, REFERENCE)
    if expected.status not in FLAVOURS[flavour]:
        print(f"{kernel.name}: status {expected.status} from the reference: {expected.summary}")
        print(keeper.command(kernel, REFERENCE))
        return None
    for how in variants_for(flavour, seed, options):
        if problem := bench.disagreement(kernel, how, expected):
            print(f"{kernel.name}: {problem}", flush=True)
            shrink_failure(bench, kernel, how, options.shrink)
            print(keeper.command(kernel, how), flush=True)
            return None
    print(f"{kernel.name}: agreed", flush=True)
    return bench.ops(kernel)


def main() -> int:
    options = parse_arguments()
    options.keep.mkdir(parents=True, exist_ok=True)
    first, end = map(int, options.seeds.split(":"))
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.binary.resolve(), Path(folder), Path(folder))
        results = [
            examine(bench, flavour, seed, options)
            for seed in range(first, end)
            for flavour in options.flavours.split(",")
        ]
    covered = set[str]().union(*(ops for ops in results if ops))
    print(f"{results.count(None)} of {len(results)} kernels failed")
    print("operations covered:", *sorted(covered))
    print("operations missed:", *sorted(source_ops() - covered) or ["none"])
    return 1 if None in results else 0


if __name__ == "__main__":
    sys.exit(main())
