"""Times whole commands on remote files, at a round trip of 50 ms, beside local files and uproot.

    remote.py WARPFOLD FILE [--only adl,chain] [--rounds N] [--threads N] [--no-uproot]

FILE is a large TTree with the ADL columns. nginx, over TLS, and xrootd serve it on 127.0.0.1 behind
the tests' proxy, which adds the delay and counts the bytes. All of them share the machine's cores.

adl     ADL 7 on the file. uproot only reads its columns, and for root:// needs fsspec-xrootd.
chain   ADL 7 on 200 files of 1,000 of its events each.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import report

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests"))
servers: Any = import_module("servers")

QUERY = ROOT / "examples" / "adl" / "q7.wf"
ROUND_TRIP, FILES, SMALL_EVENTS = 0.05, 200, 1000


def best(rounds: int, work: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        found = work()
        times.append(time.perf_counter() - start)
    return min(times), found


def output_of(*words: object) -> Any:
    return json.loads(subprocess.check_output([*map(str, words), "--json"]))


def read_with_uproot(url: str, columns: list[str], authority: Path) -> None:
    context = import_module("ssl").create_default_context(cafile=authority)
    options = {"ssl": context} if url.startswith("https") else {}
    with import_module("uproot").open(url, **options) as file:
        for _ in file["Events"].iterate(columns):
            pass


def make_chain(warpfold: str, file: Path, files: Path) -> list[str]:
    uproot = import_module("uproot")
    ak = import_module("awkward")
    arrays = uproot.open(file)["Events"].arrays(
        needed(warpfold, file)[0], entry_stop=FILES * SMALL_EVENTS
    )
    for i in range(FILES):
        with uproot.recreate(files / f"{i}.root") as small:
            events = ak.to_packed(arrays[i * SMALL_EVENTS : (i + 1) * SMALL_EVENTS])
            columns = {name: events[name] for name in events.fields}
            small.mktree("Events", {n: c.type.content for n, c in columns.items()}).extend(columns)
    return [f"{i}.root" for i in range(FILES)]


def needed(warpfold: str, file: Path) -> tuple[list[str], int]:
    """The query's columns, and the bytes of their baskets."""
    words = set(re.findall(r"\w+", " ".join(re.findall(r"input [^;]*", QUERY.read_text()))))
    columns = [
        c for c in output_of(warpfold, "ls", file)["trees"][0]["columns"] if c["name"] in words
    ]
    return [c["name"] for c in columns], sum(c["file_bytes"] for c in columns)


def compare(given: argparse.Namespace, folder: Path, part: str, names: list[str]) -> None:
    files, pem = folder / "files", folder / "authorities" / "server.pem"

    threads = ["--threads", given.threads] if given.threads else []

    def run(start: str) -> str:
        paths = (start + name for name in names)
        return str(
            output_of(given.warpfold, "run", QUERY, *paths, "--device", "cpu", *threads)["digest"]
        )

    local, digest = best(given.rounds + 1, partial(run, f"{files}/"))
    columns, baskets = needed(given.warpfold, given.file)
    for scheme, server in (
        ("https", servers.nginx(folder, files, pem)),
        ("root", servers.xrootd(folder, files)),
    ):
        with server as port, servers.Proxy(port, ROUND_TRIP) as proxy:
            start = f"{scheme}://{servers.HOST}:{proxy.port}/" + "/" * (scheme == "root")
            seconds, found = best(given.rounds, partial(run, start))
            if found != digest:
                sys.exit(f"{part} over {scheme} has another digest")
            values = {"seconds": seconds, "local_seconds": local}
            if part == "adl":
                values["fetched"] = proxy.bytes / given.rounds / baskets
            if (
                part == "adl"
                and not given.no_uproot
                and (scheme == "https" or find_spec("fsspec_xrootd"))
            ):
                peer, _ = best(1, partial(read_with_uproot, start + names[0], columns, pem))
                values |= {"peer_seconds": peer, "speed": peer / seconds}
        print(
            f"{part}, {scheme}:", ", ".join(f"{k} {v:.3f}" for k, v in values.items()), flush=True
        )
        report.figure(f"{part}, {scheme}", **values)


def main() -> None:
    parser = argparse.ArgumentParser(description="Times remote files beside local ones and uproot.")
    parser.add_argument("warpfold")
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", default="adl,chain")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--no-uproot", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        (files := folder / "files").mkdir()
        subprocess.run(["cp", "--reflink=auto", given.file, files / "large.root"], check=True)
        servers.certificate(folder / "authorities", "server")
        os.environ.update(servers.environment(folder / "authorities"))
        for part in given.only.split(","):
            names = (
                ["large.root"] if part == "adl" else make_chain(given.warpfold, given.file, files)
            )
            compare(given, folder, part, names)


if __name__ == "__main__":
    main()
