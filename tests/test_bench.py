"""The driver of the benchmarks, and the pages that it writes."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

BENCH = Path(__file__).resolve().parent.parent / "bench"
pytestmark = pytest.mark.toolchain


@pytest.fixture
def bench(warpfold, tmp_path):
    """Runs the driver on figures.json in the test's folder."""

    def call(*words, status=0):
        command = [sys.executable, BENCH / "run.py", "--figures", tmp_path / "figures.json"]
        command += ["--build", warpfold.binary.parent, "--no-build", *words]
        done = subprocess.run(command, env=warpfold.env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return call


def write(path, **machines):
    entries = {name: {"description": name, "figures": found} for name, found in machines.items()}
    path.write_text(json.dumps(entries))
    return path


def read(folder):
    return {n: m["figures"] for n, m in json.loads((folder / "figures.json").read_text()).items()}


def test_the_manual_is_what_the_figures_generate(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    import figures
    import page
    from suite import SUITE

    for path, text in page.generate(figures.load(BENCH / "figures.json")).items():
        assert path.read_text() == text, "run bench/run.py --write"
    manual = "".join(path.read_text() for path in page.PAGES[1:])
    assert [b.name for b in SUITE if f"`{b.name}`" not in manual] == []
    for name in [*page.RACES, *page.LISTS, *page.LISTINGS]:
        assert f"<!-- figures: {name} -->" in manual


def test_a_run_replaces_only_its_own_figures(bench, warpfold, tmp_path):
    old = {"scaling/q7": {"speed": -1}, "cpu/ep": {"speed": 3}}
    write(tmp_path / "figures.json", here=old, there=old)
    events = tmp_path / "events.root"
    warpfold.run(
        BENCH / "kernels" / "collisions.wf",
        *["-n", 200, "--device", "reference", "--rows", f"Events={events}"],
    )
    said = bench(
        "--only", "scaling,propagation", "--adl", events, "--machine", "here", "--acts", "."
    )
    assert "skipped: no ACTS" in said
    found = read(tmp_path)
    assert found["here"]["scaling/q7"]["speed"] > 0
    assert found["here"]["cpu/ep"] == old["cpu/ep"]
    assert found["there"] == old


def test_a_benchmark_that_is_stopped_keeps_what_it_reported(bench, binary, tmp_path):
    (tmp_path / "bench").mkdir()
    (tmp_path / "warpfold").symlink_to(binary)
    program = tmp_path / "bench" / "bench_cpu"
    program.write_text('#!/bin/sh\necho \'{"figure": "ep", "speed": 2.5}\'\nsleep 600\n')
    program.chmod(0o755)
    said = bench("--build", tmp_path, "--only", "cpu", "--limit", "2", "--machine", "m", status=1)
    assert "stopped after 2 s" in said
    assert read(tmp_path) == {"m": {"cpu/ep": {"speed": 2.5}}}


def test_machines_stand_side_by_side_or_replace_each_other(bench, tmp_path):
    old = {"cpu/ep": {"speed": 1}, "pocl/sum-float": {"speed": 2}}
    new = {"cpu/ep": {"speed": 3}}
    write(tmp_path / "figures.json", H200=old)
    other = write(tmp_path / "other.json", H100=new)
    bench("--merge", other)
    assert read(tmp_path) == {"H200": old, "H100": new}
    bench("--merge", other, "--replacing", "H200")
    assert read(tmp_path) == {"H200": {"pocl/sum-float": {"speed": 2}}, "H100": new}
    bench("--forget", "H200", "--only", "pocl")
    assert read(tmp_path) == {"H100": new}
    assert "has no machine H200" in bench("--forget", "H200", status=1)
    assert "there is no benchmark nothing" in bench("--only", "nothing", status=1)
