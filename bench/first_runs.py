"""Times what surrounds the event loop: first runs, compiles, streams, tables and bound jobs.

usage: first_runs.py WARPFOLD [ROW...]

Each row has a peer, or else the same work with the cost in question left out.
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import warpfold

import report

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
ONE_CORE = ("--device", "cpu", "--threads", 1)


def best(work: Callable[[], object], repeats: int = 5, number: int = 1) -> float:
    return min(timeit.repeat(work, number=number, repeat=repeats)) / number


def show(name: str, ours: float, theirs: float, peer: str) -> None:
    print(f"{name:50} {1e3 * ours:10.3f} ms   {peer} {1e3 * theirs:.3f} ms", flush=True)
    report.race(name, ours, theirs, peer=peer)


def cold() -> dict[str, str]:
    return {"WARPFOLD_CACHE": tempfile.mkdtemp(dir=FOLDER)}


def timed(*words: object, env: dict[str, str]) -> tuple[float, str]:
    """Returns a program's processor time, with that of its compilers, and its output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output(list(map(str, words)), env=os.environ | env, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def command(*words: object, env: dict[str, str]) -> tuple[float, str]:
    return timed(sys.argv[1], *words, env=env)


def write(name: str, text: str) -> Path:
    (FOLDER / name).write_text(text)
    return FOLDER / name


# ---- The command


def warm() -> None:
    env = cold()
    tiny = write("tiny.wf", "output sum s; void event(void) { fill(s, uniform()); }")

    def seconds(kernel: Path) -> float:
        return min(command("run", kernel, "-n", 8, *ONE_CORE, env=env)[0] for _ in range(8))

    show(
        "A warm command: 8 events of `resolution.wf`",
        seconds(EXAMPLES / "tracking" / "resolution.wf"),
        seconds(tiny),
        "a tiny kernel",
    )


def one_liner() -> None:
    env, path = cold(), FOLDER / "x.npy"
    np.save(path, np.random.default_rng(1).normal(size=4_000_000).astype("float32"))

    def seconds(cut: float, bins: int) -> float:
        words = ["--where", f"x > {cut}", "--bins", f"{bins},{cut},{bins / 9}"]
        return command("hist", "x", path, *words, *ONE_CORE, env=env)[0]

    same = min(seconds(0.5, 50) for _ in range(8))
    show(
        "A one-liner with a new cut and new bins",
        min(seconds(i / 7, 60 + i) for i in range(1, 6)),
        same,
        "the same numbers",
    )


def leaving() -> None:
    fields = range(300)
    declared = ", ".join(f"float x{i}" for i in fields)
    values = ", ".join(f"uniform() * {i}" for i in fields)
    text = f"output rows r({declared}); void event(void) {{ fill(r, {values}); }}"
    start = time.perf_counter()
    _, output = command("run", write("wide.wf", text), "-n", 3000, "--json", env=cold())
    whole = time.perf_counter() - start
    show(
        "A cold command with 300 fields of rows",
        whole,
        json.loads(output)["run"]["seconds"],
        "its events",
    )


def branchy(lines: int) -> Path:
    choose = random.Random(1)
    body = ""
    for i in range(lines):
        a, b, c = (f"v{choose.randrange(8)}" for _ in range(3))
        body += f"if ({a} > {choose.random():.3}) {b} = {b} * 0.5 + {c} * {i % 7}e-1;"
        body += f" else {c} -= {a} / 9;\n"
    start = "".join(f"double v{i} = uniform();" for i in range(8))
    total = " + ".join(f"v{i}" for i in range(8))
    return write("branchy.wf", f"output sum s; void event(void) {{{start}{body}fill(s, {total});}}")


def growth() -> None:
    words = ["-n", 1, *ONE_CORE, "--schedule", "default"]
    small, large = (command("run", branchy(n), *words, env=cold())[0] for n in (500, 2000))
    show("Compiling 2000 branchy lines", large, 4 * small, "500 lines, times 4")


def cuda_compile() -> None:
    """NVRTC needs no GPU."""
    tool = Path(sys.argv[1]).parent / "tests" / "compile_cuda"

    def seconds(kernel: Path) -> float:
        emitting, source = command("emit", kernel, "--device", "cuda", env={})
        path = write("kernel.cu", source)
        return emitting + timed(tool, path, env={})[0]

    if tool.exists() and subprocess.run([tool, os.devnull]).returncode == 0:
        zmumu, tiny = (seconds(EXAMPLES / f"{name}.wf") for name in ("zmumu", "integral"))
        show("Compiling `zmumu.wf` with NVRTC", zmumu, tiny, "`integral.wf`")


def zig() -> None:
    from importlib.util import find_spec

    if not (wheel := find_spec("ziglang")) or not wheel.origin:
        return
    words = ["run", EXAMPLES / "zmumu.wf", "-n", 2e6, *ONE_CORE, "--schedule", "default", "--json"]
    results = []
    for env in cold() | {"WARPFOLD_CC": str(Path(wheel.origin).parent / "zig")}, cold():
        results.append([json.loads(command(*words, env=env)[1]) for _ in range(3)])
    assert results[0][0]["digest"] == results[1][0]["digest"]
    ours, theirs = (min(run["run"]["seconds"] for run in runs) for runs in results)
    show("`zmumu.wf` under `warpfold[cc]`", ours, theirs, "the system's compiler")


# ---- The package


def array() -> None:
    script = """import sys, time, numpy, warpfold
x, call = numpy.linspace(0, 1, 1000), sys.modules[sys.argv[1]].histogram
start = time.perf_counter(); call(x); print(time.perf_counter() - start)"""

    def seconds(library: str) -> float:
        line = [sys.executable, "-c", script, library]
        return min(float(subprocess.check_output(line, env=os.environ | cold())) for _ in range(3))

    show(
        "A first `histogram` of 1000 values, cache cold",
        seconds("warpfold"),
        seconds("numpy"),
        "numpy",
    )


def stream() -> None:
    kernel = warpfold.Kernel(
        """input double x, y; output histogram h(regular(200, -4, 4), regular(200, -4, 4));
        void event(void) { fill(h, x, y); }"""
    )
    x, y = np.random.default_rng(1).normal(size=(2, 400, 10_000))
    whole = {"x": x.ravel(), "y": y.ravel()}

    def run(data: object) -> warpfold.Result:
        return kernel.run(data, device="cpu", threads=1, schedule="default")

    def batches() -> warpfold.Result:
        return run({"x": a, "y": b} for a, b in zip(x, y, strict=True))

    assert batches().digest == run(whole).digest
    turns = [(best(batches, 1), best(lambda: run(whole), 1)) for _ in range(40)]
    ours, theirs = map(min, zip(*turns, strict=True))
    show("400 batches into 200² bins", ours, theirs, "in one piece")


def table() -> None:
    kernel = warpfold.Kernel(
        "table double t[]; output sum s; void event(void) { fill(s, t[event_number() * 9973]); }"
    )
    values = np.random.default_rng(1).random(10_000_000)
    kept = warpfold.Table(values)

    def run(given: object) -> warpfold.Result:
        return kernel.run(n=1000, tables={"t": given}, device="cpu")

    assert run(kept).digest == run(values).digest
    show(
        "A second run with a `Table` of 80 MB",
        best(lambda: run(kept)),
        best(lambda: run(values), 2),
        "the array again",
    )


FIT = """input double x; param double slope = 1; output sum nll;
void event(void) {
    double norm = 0;
    for (int i = 0; i < POINTS; i++) norm += exp(-slope * (i + 0.5) / POINTS) / POINTS;
    fill(nll, slope * x + log(norm));
}"""


def bind() -> None:
    kernel, data = warpfold.Kernel(FIT, define={"POINTS": 1}), {"x": np.linspace(0, 1, 1000)}

    def bound() -> None:
        with kernel.bind(data, device="cpu") as job:
            job.run()

    bound()
    plain = best(lambda: kernel.run(data, device="cpu"), number=100)
    show("`bind` and its first run, again", best(bound, number=100), plain, "`run`")


def normalisation() -> None:
    def seconds(points: int) -> float:
        job = warpfold.Kernel(FIT, define={"POINTS": points}).bind({"x": [0.5]}, device="cpu")
        return best(lambda: job.run({"slope": 1 + 1e-6 * random.random()}), 9, 200)

    grid = (np.arange(1000) + 0.5) / 1000
    theirs = best(lambda: np.exp(-1.1 * grid).mean(), 9, 200)
    show("A normalisation over 1000 points", seconds(1000) - seconds(1), theirs, "numpy")


ROWS = [warm, one_liner, leaving, growth, cuda_compile, zig]
ROWS += [array, stream, table, bind, normalisation]

if __name__ == "__main__":
    for row in ROWS:
        if row.__name__ in sys.argv[2:] or not sys.argv[2:]:
            row()
