"""`warpfold explain` finds what is known to be so of kernels that are built for it.

Verdicts come from described devices, so they depend neither on this machine nor on its load.
"""

import html
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import every_path
import numpy as np
import pytest
from kernelgen.kernel import generate

ROOT = Path(__file__).resolve().parent.parent
BENCH = ROOT / "bench" / "kernels"
CPU = ["--profile", ROOT / "tests" / "fixtures" / "profiles" / "cpu.json"]
GPU = ["--profile", ROOT / "tests" / "fixtures" / "profiles" / "h100.json"]
SEQUENTIAL, STRIDED, RANDOM, BLOCKED = range(4)
both = pytest.mark.parametrize("profile", [CPU, GPU], ids=["cpu", "gpu"])


def explain(warpfold, kernel, *words):
    return json.loads(warpfold("explain", warpfold.kernel(kernel), *words, "--json").stdout)


def named(entries, name):
    (entry,) = [entry for entry in entries if entry["name"] == name]
    return entry


def line_with(report, words):
    (line,) = [line for line in report["lines"] if words in line["text"]]
    return line


def advice(report):
    return " ".join(entry["text"] for entry in report["advice"])


def save(warpfold, name, values):
    np.save(warpfold.folder / f"{name}.npy", values)
    return f"{name}={name}.npy"


# ---- Counts


@both
def test_operations_and_bytes_go_to_their_lines(warpfold, profile):
    kernel = """
        input double x, y;
        output sum s;
        double twice(double a) { return exp(a) * exp(-a * 3); }
        void event(void) {
            double a = x * x + x;
            double b = fma(a, y, a);
            double unused = log(b);
            fill(s, twice(b));
        }"""
    columns = [save(warpfold, name, np.linspace(0, 1, 640)) for name in "xy"]
    for schedule in ("default", "inline=1"):  # the library's work is its caller's either way
        report = explain(warpfold, kernel, *columns, *profile, "--schedule", schedule)
        assert report["traced_events"] == 640 and report["busy"] == 1
        for words in ("x * x", "fma("):
            assert (line_with(report, words)["operations"], line_with(report, words)["bytes"]) == (
                2,
                8,
            )
        assert line_with(report, "exp(a)")["operations"] > 30
        assert not any("unused" in line["text"] for line in report["lines"])
        assert {line["file"] for line in report["lines"]} == {report["kernel"]}
        assert sum(line["time"] for line in report["lines"]) == pytest.approx(1)
        assert report["roofline"]["bytes"] == 16


@both
def test_idle_lanes_are_charged_to_the_branch_or_loop(warpfold, profile):
    kernel = """
        output sum s;
        void event(void) {
            int n = event_number();
            double x = n;
            if (n % 4 == 0)
                x = sqrt(x + 1) / (x + 3);
            for (int i = 0; i < n % 4 * 5; i++)
                x = x / (x + 7);
            fill(s, x);
        }"""
    report = explain(warpfold, kernel, "-n", 4096, *profile, "--schedule", "refill=off")
    assert line_with(report, "sqrt")["busy"] == pytest.approx(1 / 4)
    assert line_with(report, "x + 7")["busy"] == pytest.approx((0 + 5 + 10 + 15) / 60)
    assert line_with(report, "fill")["busy"] == 1
    causes = [line for line in report["lines"] if line["lost"]]
    assert [line["text"][:3] for line in causes] == ["if ", "for"]
    assert sum(line["lost"] for line in causes) == pytest.approx(1 - report["busy"])


def fills_of(output):
    """How often a run's output was filled, where its result says so."""
    if output["kind"] == "histogram" and output["value"]["storage"]["type"] == "int":
        return int(np.sum(output["value"]["storage"]["values"]))
    return output["value"] if output["kind"] in ("count", "rows") else output.get("count")


def check_against_the_reference(warpfold, job, profile, schedule):
    with warpfold.start("run", *job, "--device", "reference", "--json") as process:
        result, message = process.communicate()
    words = ["explain", *job, *profile, "--schedule", schedule, "--json"]
    done = warpfold(*words, status=process.returncode)
    if process.returncode:
        assert done.stderr == message
        return
    result, report = json.loads(result), json.loads(done.stdout)
    assert report["traced_events"] == result["events"]
    expected = {name: fills_of(output) for name, output in result["outputs"].items()}
    expected = {name: count for name, count in expected.items() if isinstance(count, int)}
    traced = {
        entry["name"]: round(entry["fills"] * result["events"]) for entry in report["outputs"]
    }
    assert expected and {name: traced[name] for name in expected} == expected


@both
@pytest.mark.parametrize("schedule", ["refill=off,inline=1", "refill=half,layout=cells"])
def test_the_trace_takes_the_same_paths_as_a_run(warpfold, profile, schedule):
    job = [every_path.KERNEL, *every_path.columns(warpfold.folder, 1001)]
    check_against_the_reference(warpfold, job, profile, schedule)
    for flavour, seed in [("full", 0), ("full", 1), ("faulty", 2)]:
        job = generate(flavour, seed, 6).write(warpfold.folder)
        check_against_the_reference(warpfold, job, profile, schedule)


@both
@pytest.mark.parametrize("query", ["q3", "q7"])
def test_a_trace_of_flattened_or_sorted_events_misses_none(warpfold, profile, query):
    job = [ROOT / "examples" / "adl" / f"{query}.wf", ROOT / "tests" / "fixtures" / "nano.root"]
    check_against_the_reference(warpfold, job, profile, "sort=on,flatten=on")


# ---- Locality


def locality(warpfold, pattern, values, step, profile=CPU, events=1 << 26):
    table = save(warpfold, "t", np.zeros(values, np.float32))
    settings = [f"--set={s}" for s in (f"pattern={pattern}", f"size={values}", f"step={step}")]
    job = ["--table", table, "-n", events, *settings]
    return named(explain(warpfold, BENCH / "patterns.wf", *job, *profile)["arrays"], "t")


# A line has 16 floats. The caches hold 2^13, 2^18 and 2^22 of them.
@pytest.mark.parametrize(
    ("pattern", "values", "step", "spatial", "hit_rates"),
    [
        (SEQUENTIAL, 1 << 23, 1, 1, [15 / 16] * 3),
        (SEQUENTIAL, 1 << 21, 1, 1, [15 / 16, 15 / 16, 1]),  # comes round only after the sample
        (STRIDED, 1 << 16, 4, 1 / 4, [3 / 4, 1, 1]),
        (STRIDED, 1 << 20, 32, 1 / 16, [0, 0, 1]),
        (RANDOM, 1 << 12, 1, 1, [1, 1, 1]),
        (RANDOM, 1 << 19, 1, 1 / 16, [1 / 64, 1 / 2, 1]),
        (RANDOM, 1 << 23, 1, 1 / 16, [0, 1 / 32, 1 / 2]),  # the sample sees only part of it
        (BLOCKED, 1 << 20, 8, 1 / 2, [7 / 8, 7 / 8 + 1 / 32, 1]),
    ],
)
def test_known_patterns_get_their_scores(warpfold, pattern, values, step, spatial, hit_rates):
    found = locality(warpfold, pattern, values, step)
    assert found["spatial"] == pytest.approx(spatial, abs=0.01)
    assert found["hit_rates"] == pytest.approx(hit_rates, abs=0.02)
    assert found["footprint"] == pytest.approx(4 * values / max(step / 16, 1), rel=0.05)


def test_a_gpu_fetches_sectors(warpfold):
    assert locality(warpfold, STRIDED, 1 << 16, 2, GPU, 1 << 15)["spatial"] == 1 / 2
    found = locality(warpfold, STRIDED, 1 << 18, 8, GPU, 1 << 15)
    assert (found["spatial"], found["hit_rates"], found["memory_bytes"]) == (1 / 8, [0, 0], 32)


def test_a_column_streams_at_the_speed_of_memory(warpfold):
    job = ["-DT=float", save(warpfold, "x", np.ones(1 << 16, np.float32)), *GPU]
    report = explain(warpfold, BENCH / "sum.wf", *job)
    assert report["limits"]["memory"] == pytest.approx(4 * 2**16 / 3e12, rel=0.01)


def test_a_layout_is_recommended_for_a_map_that_outgrows_the_caches(warpfold):
    kernel = """
        table grid double map[][][];
        output sum s;
        void event(void) {
            unsigned long bits = event_number() * 0x9e3779b97f4a7c15;
            bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15;
            int i = bits >> 59, j = bits >> 54 & 31, k = bits >> 49 & 31;
            fill(s, map[i][j][k] + map[i][j + 1][k] + map[i + 1][j][k] + map[i + 1][j + 1][k]
                    + coordinates(map, 1)[j]);
        }"""
    np.savetxt(warpfold.folder / "map.txt", [(*at, 1) for at in np.ndindex(33, 33, 33)], "%d")
    small = json.loads(CPU[1].read_text()) | {"caches": [{"bytes": 4096, "bandwidth": 1e12}]}
    (warpfold.folder / "small.json").write_text(json.dumps(small))
    job = ["--table", "map=map.txt", "-n", 20000, "--profile", "small.json"]
    report = explain(warpfold, kernel, *job, "--schedule", "layout=rows")
    assert report["bottleneck"] == "memory" and report["advice"][0]["schedule"] == "layout=cells"
    assert named(report["arrays"], "map")["spatial"] == pytest.approx(1 / 8, abs=0.01)
    assert named(report["arrays"], "coordinates(map, 1)")["accesses"] == 1
    cells = explain(warpfold, kernel, *job, "--schedule", "layout=cells")
    assert named(cells["arrays"], "map")["spatial"] == pytest.approx(1 / 2, abs=0.01)


def test_a_column_of_arrays_scores_by_the_part_that_is_read(warpfold):
    kernel = "input float x[16];\noutput sum s;\nvoid event(void) { fill(s, x[0] * x[9]); }"
    report = explain(warpfold, kernel, save(warpfold, "x", np.ones((4096, 16), np.float32)), *CPU)
    found = named(report["arrays"], "x")
    assert (found["accesses"], found["spatial"], found["hit_rates"]) == (2, 2 / 16, [1 / 2] * 3)


@pytest.mark.toolchain
def test_miss_rates_are_near_cachegrinds(warpfold):
    if not shutil.which("valgrind"):
        pytest.skip("valgrind is not installed")
    if b"__asan_init" in warpfold.binary.read_bytes():
        pytest.skip("valgrind cannot run a sanitized program")
    command = [
        sys.executable,
        ROOT / "bench" / "explain.py",
        warpfold.binary,
        "caches",
        "random, 2",
    ]
    done = subprocess.run(command, env=warpfold.env, capture_output=True, text=True)
    assert done.returncode == 0 and "| random, 2 MiB |" in done.stdout, done.stdout + done.stderr


# ---- Bottlenecks


def check_advice(warpfold, name, job, says, advised=("-DADVISED",), gain=2):
    """The bottleneck is named, and the advice that is given is predicted to pay."""
    kernel = BENCH / "bottlenecks" / f"{name}.wf"
    before = explain(warpfold, kernel, *job)
    assert before["bottleneck"] == name and says in advice(before), before
    after = explain(warpfold, kernel, *job, *advised)
    assert after["seconds"] < before["seconds"] / gain
    return before, after


def test_reading(warpfold):
    (warpfold.folder / "x.csv").write_text("x\n" + "0.123456789\n" * 200000)
    report = explain(warpfold, BENCH / "bottlenecks" / "reading.wf", "x.csv", *CPU)
    assert report["bottleneck"] == "reading" and "Convert it once" in advice(report)


def test_transfer(warpfold):
    job = [save(warpfold, "x", np.arange(1 << 19).astype(np.uint8)), *GPU, "--threads", 1024]
    before, after = check_advice(warpfold, "transfer", job, "Declare x as uint8_t")
    assert before["limits"]["transfer"] == pytest.approx(8 * 2**19 / 4.3e10, rel=0.01)
    assert "Declare" not in advice(after)


def test_memory(warpfold):
    kernel = (BENCH / "bottlenecks" / "memory.wf").read_text().replace("1 << 22", "1 << 19")
    table = save(warpfold, "terms", np.zeros(16 * (2**19 + 80), np.float32))
    job = ["--table", table, "-n", "2^26", *CPU]
    before, after = explain(warpfold, kernel, *job), explain(warpfold, kernel, *job, "-DADVISED")
    assert before["bottleneck"] == "memory" and "6% of each 64-byte line of terms" in advice(before)
    assert named(after["arrays"], "terms")["spatial"] == 1
    assert after["seconds"] < before["seconds"] / 2


def test_arithmetic(warpfold):
    check_advice(warpfold, "arithmetic", ["-n", "2^28", *GPU], "Calls of pow, as on line 10")


def test_divergence(warpfold):
    says = "Lanes part ways on line 17"
    before, after = check_advice(warpfold, "divergence", ["-n", "2^26", *GPU], says)
    assert before["busy"] < 0.4 and after["busy"] > 0.9


def test_refilling_is_recommended_for_an_uneven_loop(warpfold):
    job = [ROOT / "tests" / "kernels" / "decay.wf", "-n", "2^26", *GPU]
    before, after = explain(warpfold, *job, "--schedule", "refill=off"), explain(warpfold, *job)
    assert before["bottleneck"] == "divergence" and "the loop on line 8" in advice(before)
    assert before["advice"][0]["schedule"] == "refill=quarter" and before["advice"][0]["gain"] > 2
    assert before["busy"] < 0.2 and after["busy"] > 0.7 and after["seconds"] < before["seconds"] / 2


def test_atomics(warpfold):
    before, after = check_advice(warpfold, "atomics", ["-n", "2^28", *GPU], "map has 1004004 cells")
    assert before["outputs"][0]["global_atomics"] == pytest.approx(4, rel=0.02)
    assert (after["outputs"][0]["global_atomics"], after["outputs"][0]["local_atomics"]) == (0, 5)


@both
def test_launch(warpfold, profile):
    kernel = (BENCH / "bottlenecks" / "launch.wf").read_text().replace("1 << 20", "1 << 16")
    before = explain(warpfold, kernel, "-n", 1, *profile)
    assert before["bottleneck"] == "launch" and "too few events to fill" in advice(before)
    assert before["busy"] == 1  # lanes without an event have not diverged
    after = explain(warpfold, kernel, "-n", "2^12", "-DADVISED", *profile)
    assert after["seconds"] < before["seconds"] / 10
    brief = explain(warpfold, kernel, "-n", 64, "-DADVISED", *profile)
    assert brief["bottleneck"] == "launch" and "more events into each run" in advice(brief)


def test_work_that_all_events_share_is_pointed_out(warpfold):
    kernel = """
        param double width = 2;
        param int points = 100;
        output sum s;
        void event(void) {
            double area = 0;
            for (int i = 0; i < points; i++) area += 1 / (1 + i * i * width);
            fill(s, uniform() / area);
        }"""
    assert "same values in every event" in advice(explain(warpfold, kernel, "-n", "2^24", *GPU))


# ---- The command

SMALL = """input float x;
output sum s;
void event(void) { if (x < 2 && x > 0) fill(s, x); } // <b>\x1b
"""


def test_a_real_device_is_also_timed(warpfold, device):
    job = ["explain", warpfold.kernel(SMALL), save(warpfold, "x", np.ones(1000, np.float32))]
    if device == "reference":
        assert "no schedules" in warpfold(*job, "--device", device, status=2).stderr
        return
    report = json.loads(warpfold(*job, "--device", device, "--json").stdout)
    assert report["device"].startswith(device.partition(":")[0])
    assert report["profile"]["origin"] in ("estimated", "measured")
    assert report["measured_seconds"] > 0 and report["roofline"]["measured"] > 0

    # Its profile serves in its place.
    (warpfold.folder / "p.json").write_text(json.dumps(report["profile"]))
    again = json.loads(warpfold(*job, "--profile", "p.json", "--json").stdout)
    assert again["measured_seconds"] is None and again["profile"]["origin"] == "described"
    assert again["lines"] == report["lines"] and again["arrays"] == report["arrays"]


def test_it_does_without_a_compiler(warpfold):
    job = ["explain", warpfold.kernel(SMALL), save(warpfold, "x", np.ones(9, np.float32))]
    env = {"WARPFOLD_CC": "/nonexistent", "WARPFOLD_CACHE": warpfold.folder / "cache"}
    done = warpfold(*job, "--device", "cpu", env=env)
    assert "was not timed" in done.stderr and "The bottleneck is" in done.stdout
    assert warpfold(*job, "--device", "cpu", "--no-timing", env=env).stderr == ""


def test_the_three_forms_of_the_report(warpfold):
    job = [warpfold.kernel(SMALL, "a<b>.wf"), save(warpfold, "x", np.ones(1000, np.float32)), *GPU]
    done = warpfold("explain", *job, "-o", "r.html", "-o", "r.txt", "-o", "r.json")
    report = json.loads((warpfold.folder / "r.json").read_text())
    assert (warpfold.folder / "r.txt").read_text() == done.stdout and "\x1b" not in done.stdout
    page = (warpfold.folder / "r.html").read_text()
    for text in (" ".join(done.stdout.split()), html.unescape(page)):
        assert f"The bottleneck is {report['bottleneck']}:" in text and advice(report) in text
        assert "a<b>.wf" in text and "if (x < 2 && x > 0)" in text and report["schedule"] in text
    plots = [part.split("</svg>")[0] for part in page.split("<svg")[1:]]
    assert len([ElementTree.fromstring(f"<svg{plot}</svg>") for plot in plots]) == 4
    assert "<b>" not in page
    keys = set(re.findall(r'"(\w+)":', json.dumps(report)))
    assert keys <= set(re.findall(r"`(\w+)`", (ROOT / "docs" / "tuning.md").read_text()))


def test_a_kernel_that_does_nothing(warpfold):
    report = explain(
        warpfold, "output count n;\nvoid event(void) {}", "-n", 10, *CPU, "-o", "r.html"
    )
    assert (report["bottleneck"], report["lines"], report["outputs"][0]["fills"]) == (
        "launch",
        [],
        0,
    )


ENDLESS = (
    "output sum s;\nvoid event(void) { for (double x = uniform(); x < 2; x = sqrt(x)) fill(s, x); }"
)


def test_an_interrupt_ends_a_long_trace(warpfold):
    with warpfold.start(
        "explain", warpfold.kernel(ENDLESS), "-n", 99, *GPU, "-o", "r.txt"
    ) as process:
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[0] == "" and process.returncode == -signal.SIGINT
    assert not (warpfold.folder / "r.txt").exists()


def test_an_endless_event_fails_as_in_a_run(warpfold):
    job = [warpfold.kernel(ENDLESS), "-n", 99, "--max-steps", 1000]
    check_against_the_reference(warpfold, job, GPU, "default")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["-n", 0], 2, "no events to explain"),
        (["-n", 9, "--device", "cpu,opencl"], 2, "one device at a time"),
        (["-n", 9, "--device", "cpu", *GPU], 2, "takes the place of a device"),
        (["-n", 9, "-o", "r.root"], 2, ".html, .json or .txt"),
        (["-n", 9, "--profile", "missing.json"], 1, "missing.json"),
        (["-n", 9, *GPU, "--schedule", "block=2048"], 2, "1024 threads"),
    ],
)
def test_bad_usage(warpfold, examples, words, status, message):
    assert message in warpfold("explain", examples / "slow.wf", *words, status=status).stderr


@pytest.mark.parametrize(
    "change",
    [
        {"memory_bandwidth": 0},
        {"lanes": "32"},
        {"line_bytes": 48},
        {"caches": []},
        {"dialect": "x"},
    ],
)
def test_a_bad_profile_is_refused_by_its_key(warpfold, examples, change):
    (warpfold.folder / "p.json").write_text(json.dumps(json.loads(GPU[1].read_text()) | change))
    done = warpfold("explain", examples / "slow.wf", "-n", 9, "--profile", "p.json", status=1)
    assert "p.json" in done.stderr and f'"{next(iter(change))}"' in done.stderr


@both
def test_an_output_with_keys_beside_a_numeric_axis_is_explained(warpfold, profile):
    kernel = """param double a = 1; output weighted mean m(key(int), regular(2, 0, 1));
        void event(void) { double u = uniform(); fill(m, (int)(9 * u), u, a * u, a); }"""
    report = explain(warpfold, kernel, "-n", 1000, "--grad", "a", "--no-timing", *profile)
    assert line_with(report, "fill(m")["operations"] > 0
