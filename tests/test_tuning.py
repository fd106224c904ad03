"""`warpfold tune`, remembered winners, and tuning during a run.

No test depends on which real schedule is faster. A wrapper around the C compiler makes all vector
code very slow, so that one lane must win, and can plant a fault in the code for one lane.
"""

import html
import json
import re
import signal
import time
from xml.etree import ElementTree

import numpy as np
import pytest

KERNEL = """
output count late;
output max top;
void event(void) {
    if (event_number() >= 76543) fill(late);
    fill(top, event_number() * 0.375);
}
"""
WRAPPER = """#!/bin/sh
echo >> "$0.runs"
if grep -q "define WF_LANES 1$" "$1"; then sed -i "$SCALAR" "$1"; else sed -i "$VECTOR" "$1"; fi
exec cc "$@"
"""
SLOW = "s/t->position = position;/& for (volatile int i = 0; i < 2000; i++);/"
WRONG_EVERYWHERE = "s/0x3p-3/0x3p-2/"
WRONG_LATE = f"s/{76543:#x}/{76544:#x}/"  # beyond the events that the reference checks
JOB = ["-n", 10**6, "--device", "cpu", "--threads", 2]
FEW = ["--schedule", "isa=portable"]  # leaves only the lanes to choose


class Rigged:
    """A cache of its own, and the wrapper for a compiler."""

    def __init__(self, folder):
        self.compiler = folder / "rigged-cc"
        self.compiler.write_text(WRAPPER)
        self.compiler.chmod(0o755)
        self.env = {
            "WARPFOLD_CC": self.compiler,
            "WARPFOLD_CACHE": folder / "rigged-cache",
            "VECTOR": SLOW,
        }

    def compiles(self):
        return len(self.compiler.with_suffix(".runs").read_text())


@pytest.fixture
def rigged(tmp_path):
    return Rigged(tmp_path)


def tune(warpfold, kernel, *words, env=None):
    return json.loads(warpfold("tune", warpfold.kernel(kernel), *words, "--json", env=env).stdout)


def schedules(result):
    return [share["schedule"] for share in result["run"]["devices"]]


def is_scalar(schedule):
    return schedule.startswith("lanes=1,")


def check_result(result, events):
    assert result["outputs"]["late"]["value"] == events - 76543
    assert result["outputs"]["top"]["value"] == (events - 1) * 0.375
    assert sum(share["events"] for share in result["run"]["devices"]) == events


@pytest.mark.threads
def test_the_winner_is_ranked_studied_and_remembered(warpfold, rigged):
    kernel = warpfold.kernel(KERNEL, "a<b>.wf")
    saved = ["-o", "r.html", "-o", "r.txt", "-o", "r.json"]
    tuning = tune(warpfold, kernel, *JOB, "--exhaustive", *saved, env=rigged.env)
    best, ranking = tuning["best"], tuning["ranking"]
    assert is_scalar(best["schedule"]) and best == ranking[0] and tuning["default"] in ranking
    assert len(ranking) + tuning["search"]["declined"] == tuning["search"]["combinations"]
    assert tuning["default"]["seconds_per_event"] > 5 * best["seconds_per_event"]
    assert tuning["remembered"] and not tuning["search"]["cut_short"]
    assert [row["class"] for row in tuning["study"]["classes"]] == ["lanes"]

    assert json.loads((warpfold.folder / "r.json").read_text()) == tuning
    assert (warpfold.folder / "r.txt").read_text().endswith(f"--schedule {best['schedule']}\n")
    page = (warpfold.folder / "r.html").read_text()
    assert "a<b>.wf" in html.unescape(page) and "a<b>" not in page and best["schedule"] in page
    plots = [part.split("</svg>")[0] for part in page.split("<svg")[1:]]
    assert len([ElementTree.fromstring(f"<svg{plot}</svg>") for plot in plots]) >= 4

    compiles = rigged.compiles()
    for words in (JOB, ["-n", 80000], [*JOB, "--tune", "recall"]):
        result = warpfold.run(kernel, *words, env=rigged.env)
        check_result(result, words[1])
        assert schedules(result) == [best["schedule"]]
    assert rigged.compiles() == compiles

    # A search with no time of its own keeps the earlier winner.
    again = tune(warpfold, kernel, *JOB, "--budget", 1e-6, "--no-study", env=rigged.env)
    assert again["best"]["schedule"] == best["schedule"] and len(again["ranking"]) == 2
    assert again["search"]["cut_short"] and again["study"] is None

    def uses_winner(kernel, *words):
        return any(map(is_scalar, schedules(warpfold.run(kernel, *words, env=rigged.env))))

    assert not uses_winner(kernel, *JOB, "--tune", "off")
    assert not uses_winner(kernel, *JOB, "--schedule", "default")
    assert not uses_winner(kernel, "-n", 1000, "--device", "cpu")
    assert not uses_winner(KERNEL.replace("0.375", "0.5"), "-n", 80000, "--device", "cpu")
    rigged.compiler.write_text(WRAPPER + "# another release\n")
    assert not uses_winner(kernel, "-n", 80000, "--device", "cpu")


@pytest.mark.parametrize(
    ("fault", "other"), [(WRONG_EVERYWHERE, "the reference"), (WRONG_LATE, "the default schedule")]
)
def test_wrong_bits_are_reported_as_a_bug(warpfold, rigged, fault, other):
    env = {**rigged.env, "SCALAR": fault, "VECTOR": ""}
    words = [*JOB, *FEW, "--events", "10000:", "-o", "r.html"]
    done = warpfold("tune", warpfold.kernel(KERNEL), *words, "--exhaustive", env=env, status=1)
    assert "--schedule lanes=1," in done.stderr and f"disagrees with {other}" in done.stderr
    assert "this is a bug" in done.stderr
    assert done.stdout == "" and not (warpfold.folder / "r.html").exists()


def test_a_schedule_that_does_not_compile_is_named(warpfold, rigged):
    env = {**rigged.env, "SCALAR": "s/0x3p-3/)/"}
    done = warpfold("tune", warpfold.kernel(KERNEL), *JOB, *FEW, "--no-study", "--json", env=env)
    assert "warning: a schedule was left out" in done.stderr and "lanes=1," in done.stderr
    tuning = json.loads(done.stdout)
    assert not any(is_scalar(row["schedule"]) for row in tuning["ranking"])
    assert all("isa=portable" in row["schedule"] for row in tuning["ranking"])
    assert tuning["pinned"] == "isa=portable" and not tuning["remembered"]


LONG = 10**9  # minutes on the default schedule, and a second or two on any with fewer lanes


@pytest.mark.threads
def test_a_run_tunes_on_its_own_events_and_counts_each_once(warpfold, rigged):
    kernel = warpfold.kernel(KERNEL)
    code = warpfold("emit", kernel, "--device", "cpu").stdout
    gang = re.search(r"define WF_REGISTERS \d+", code)[0]
    slow = f"/{gang}$/,$ {SLOW.replace('2000', '20000')}"
    words = ["-n", LONG, "--device", "cpu", "--threads", 2]
    result = warpfold.run(kernel, *words, env={**rigged.env, "VECTOR": slow})
    check_result(result, LONG)
    assert len(schedules(result)) > 2
    winner = max(result["run"]["devices"], key=lambda share: share["events"])["schedule"]
    assert gang not in warpfold("emit", kernel, "--device", "cpu", "--schedule", winner).stdout


@pytest.mark.threads
def test_a_run_warns_of_a_wrong_candidate_and_never_uses_it(warpfold, rigged):
    words = ["run", warpfold.kernel(KERNEL), "-n", "1e12", "--device", "cpu", "--tune", "always"]
    with warpfold.start(*words, env={**rigged.env, "SCALAR": WRONG_EVERYWHERE}) as process:
        try:
            warning = process.stderr.readline()
            assert process.poll() is None
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
    assert "warning" in warning and "lanes=1," in warning and "this is a bug" in warning


def test_a_run_fails_if_its_own_code_is_wrong(warpfold, rigged):
    env = {**rigged.env, "VECTOR": WRONG_EVERYWHERE}
    message = warpfold.fail(KERNEL, "-n", "1e12", "--device", "cpu", "--tune", "always", env=env)
    assert "disagrees with the reference" in message


def test_lists_and_rows_from_a_chain_on_each_device(warpfold, fixtures, device):
    kernel = """
        input float Muon_pt[];
        output rows last(float pt);
        void event(void) {
            float pt[len(Muon_pt)];
            for (int i = 0; i < len(pt); i++) pt[i] = Muon_pt[i];
            if (len(pt)) fill(last, pt[len(pt) - 1]);
        }"""
    job = [
        warpfold.kernel(kernel),
        *[fixtures / "muons.root"] * 2,
        "--allow-repeats",
        "--events",
        "7:",
    ]
    if device == "reference":
        assert "no schedules" in warpfold("tune", *job, "--device", device, status=2).stderr
        return
    tuning = tune(warpfold, *job, "--device", device, "--budget", 1e-6, "--no-study")
    assert tuning["events"] == 5993 and tuning["search"]["verified_events"] > 0
    result = warpfold.run(*job, "--device", device)
    assert schedules(result) == [tuning["best"]["schedule"]]
    assert result["digest"] == warpfold.run(*job, "--device", "reference")["digest"]


@pytest.mark.parametrize(("at", "value"), [(1, 0), (70000, 0), (70000, 300)])
def test_a_failing_event_gets_the_message_of_a_run(warpfold, at, value):
    kernel = warpfold.kernel(
        "input signed char x; output count n; void event(void) { if (100 / x) fill(n); }", "k.wf"
    )
    column = np.ones(80000, np.int32)
    column[at] = value
    np.save(warpfold.folder / "x.npy", column)
    message = warpfold("tune", kernel, "x.npy", "--device", "cpu", status=1).stderr
    assert f"event {at} " in message
    assert message == warpfold.fail(kernel, "x.npy", "--device", "reference")


def test_an_interrupt_ends_the_search(warpfold, rigged):
    words = ["tune", warpfold.kernel(KERNEL), *JOB, "--exhaustive", "-o", "r.html"]
    with warpfold.start(*words, env=rigged.env) as process:
        while process.poll() is None and not rigged.compiler.with_suffix(".runs").exists():
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert rigged.compiles() < 4 and not list(warpfold.folder.glob("*r.html*"))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["-n", 9, "--budget", "soon"], "positive number of seconds"),
        (["-n", 9, "--budget", "0"], "positive number of seconds"),
        (["-n", 9, "--budget", "nan"], "positive number of seconds"),
        (["-n", 9, "--device", "cpu,opencl"], "one device at a time"),
        (["-n", 9, "-o", "r.pdf"], ".html, .json or .txt"),
        (["-n", 9, "--device", "cpu", "--schedule", "lanes=3"], "lanes=3 does not suit"),
        (["-n", 0], "no events"),
        ([], "needs a number of events"),
    ],
)
def test_bad_usage(warpfold, words, expected):
    assert expected in warpfold("tune", warpfold.kernel(KERNEL), *words, status=2).stderr


def test_an_unknown_mode(warpfold):
    assert "auto, off, recall or always" in warpfold.fail(KERNEL, "--tune", "on", status=2)


def test_an_integration_recalls_the_winner_for_its_most_points(warpfold, rigged):
    kernel = warpfold.kernel("sample double x; output integral s; void event(void) { fill(s, x); }")
    best = tune(warpfold, kernel, *JOB, "--budget", 60, "--no-study", env=rigged.env)["best"]
    assert is_scalar(best["schedule"])
    found = json.loads(warpfold("integrate", kernel, *JOB, "--json", env=rigged.env).stdout)
    assert schedules(found) == [best["schedule"]]
