"""Times EP on two MPI ranks of one core each against one, and projects a large cluster.

    cluster.py BUILD [EVENTS]

BUILD holds warpfold, warpfold-mpi and bench/bench_messages. All ranks run on this machine. The
commands take turns, and the best time of each counts.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import report

EP = Path(__file__).resolve().parent.parent / "examples" / "ep.wf"
ROUNDS = 2
MAP = """output weighted histogram map(regular(1000, 0, 1), regular(1000, 0, 1));
void event(void) { fill(map, uniform(), uniform(), uniform()); }"""

# Open MPI stays on shared memory and loopback. MPICH ignores these.
LOCAL = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}

# The coordinator's rule, as src/cluster/coordinator.c has it.
SHORTEST_LEASE, LONGEST_LEASE = 0.02, 2.0

# Assumed, not measured: an ordinary Ethernet between the nodes.
NETWORK_LATENCY, NETWORK_BYTES_PER_SECOND = 50e-6, 1.25e9


def timed(*words: object) -> tuple[float, Any]:
    """Returns a command's wall time, and the JSON that it prints."""
    start = time.perf_counter()
    text = subprocess.check_output([str(word) for word in words], env={**os.environ, **LOCAL})
    return time.perf_counter() - start, json.loads(text)


def compare_ranks(build: Path, events: str, saved: Path) -> None:
    job = ["run", EP, "-n", events, "--device", "cpu", "--threads", 1, "--schedule", "default"]
    launchers: dict[str, list[object]] = {
        "no MPI": [build / "warpfold"],
        "1 rank": ["mpiexec", "-n", 1, build / "warpfold-mpi"],
        "2 ranks": ["mpiexec", "-n", 2, build / "warpfold-mpi"],
    }
    timed(build / "warpfold", *job, "-n", 1000, "--json", "-o", saved)  # fills the cache
    loop, whole = dict.fromkeys(launchers, math.inf), dict.fromkeys(launchers, math.inf)
    digests = set()
    for _ in range(ROUNDS):
        for name, launcher in launchers.items():
            seconds, result = timed(*launcher, *job, "--json")
            loop[name] = min(loop[name], result["run"]["seconds"])
            whole[name] = min(whole[name], seconds)
            digests.add(result["digest"])
    if len(digests) != 1:
        sys.exit("the digests differ")
    print(f"EP, {events} events, one core a rank   event loop     whole command")
    for name in launchers:
        print(
            f"  {name:28} {loop[name]:7.3f} s {loop['1 rank'] / loop[name]:5.2f}x"
            f" {whole[name]:7.3f} s {whole['1 rank'] / whole[name]:5.2f}x"
        )
    report.race("ranks", loop["2 ranks"], loop["1 rank"])


def overhead(nodes: int, costs: dict[str, Any], totals: dict[str, float]) -> float:
    """The seconds that a job takes beyond its work, with one rank on each node."""
    depth = int(math.log2(nodes))
    wait: float = costs["lease_wait"] + 2 * NETWORK_LATENCY
    queue: float = nodes * costs["lease_service"]  # all ask at once
    start = depth * wait / 2 + 2 * (wait + queue)  # a first lease, and then one at a known rate
    finish = SHORTEST_LEASE + wait + queue
    child = totals["seconds"] + NETWORK_LATENCY + totals["bytes"] / NETWORK_BYTES_PER_SECOND
    return start + finish + depth * 2 * child


def project(costs: dict[str, Any]) -> None:
    kinds = dict(zip(("EP", "a million weighted bins"), costs["totals"], strict=True))
    report.figure("lease", seconds=costs["lease_service"])
    for key, totals in zip(("adding-ep", "adding-bins"), kinds.values(), strict=True):
        report.figure(key, seconds=totals["seconds"])
    print("\nMeasured between two ranks on this machine")
    print(f"  waiting for a lease          {1e3 * costs['lease_wait']:9.3f} ms")
    print(f"  the coordinator's time for one    {1e3 * costs['lease_service']:9.3f} ms")
    for name, totals in kinds.items():
        print(f"  adding totals                {1e3 * totals['seconds']:9.3f} ms", end="")
        print(f"  {name}, {totals['bytes']} bytes")
    print(
        f"\nA PROJECTION, not a measurement. It assumes a network of {1e6 * NETWORK_LATENCY:g} us"
        f" and {NETWORK_BYTES_PER_SECOND / 1.25e8:g} Gbit/s,\nand leaves out launching, compiling,"
        " reading input and writing rows."
    )
    print("  nodes  coordinator busy  overhead  efficiency: 1 min  10 min")
    for nodes in (10, 100, 1000):
        busy = nodes * costs["lease_service"] / LONGEST_LEASE
        shares: dict[str, float] = {}
        for key, (name, totals) in zip(("ep", "bins"), kinds.items(), strict=True):
            extra = overhead(nodes, costs, totals)
            shares |= {f"{key}_{job}": job / (job + extra) for job in (60, 600)}
            print(
                f"  {nodes:5} {busy:12.3%} {extra:7.2f} s {60 / (60 + extra):18.1%}"
                f" {600 / (600 + extra):7.1%}  {name}"
            )
        report.figure(f"{nodes} nodes", **shares)


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as name:
        small, large, kernel = (Path(name, file) for file in ("ep.json", "map.json", "map.wf"))
        compare_ranks(build, sys.argv[2] if len(sys.argv) > 2 else "2^20", small)
        kernel.write_text(MAP)
        run = [str(build / "warpfold"), "run", str(kernel), "-n", "4e6", "-o", str(large)]
        subprocess.run(run, check=True, stdout=subprocess.DEVNULL)
        project(timed("mpiexec", "-n", 2, build / "bench" / "bench_messages", small, large)[1])


if __name__ == "__main__":
    main()
