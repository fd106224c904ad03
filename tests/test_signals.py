"""A signal at any point of a command ends it, and leaves no compiler and no file behind."""

import os
import select
import signal
import time

import numpy as np
import pytest
from pieces import PIECES, leftovers, wait_until

# Its result is too long for a pipe, so the command waits until somebody reads.
WORDY = """
output histogram h(regular(200000, 0, 1));
void event(void) {
    double x = uniform();
    for (int i = 0; i < 1000; i++) x = x * x - floor(x * x) + 0.25;
    fill(h, x);
}
"""


def is_running(process_id):
    try:
        with open(f"/proc/{process_id}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


class StuckCompiler:
    """A C compiler whose pass never ends."""

    def __init__(self, warpfold):
        self.warpfold, folder = warpfold, warpfold.folder
        self.scratch, self.passes = folder / "scratch", folder / "passes"
        self.scratch.mkdir()
        self.passes.mkdir()
        program = folder / "stuck-cc"
        program.write_text(f"#!/bin/sh\nsleep 100 &\n: >{self.passes}/$!\nwait\n")
        program.chmod(0o755)
        self.env = {
            "WARPFOLD_CC": program,
            "WARPFOLD_CACHE": folder / "cold",
            "TMPDIR": self.scratch,
            "CUDA_VISIBLE_DEVICES": "",
        }

    def start(self, *words, calls=1):
        """Starts a command, and waits until it has called the compiler that often."""

        def heed_signals():
            for number in (signal.SIGINT, signal.SIGHUP):
                signal.signal(number, signal.SIG_DFL)

        process = self.warpfold.start(*words, env=self.env, preexec_fn=heed_signals)
        wait_until(lambda: len(os.listdir(self.passes)) >= calls, process)
        return process

    def check_ending(self, process, signal_number):
        assert process.wait(timeout=20) == -signal_number
        deadline = time.monotonic() + 20
        while any(is_running(name) for name in os.listdir(self.passes)):
            assert time.monotonic() < deadline, "a compiler has outlived the command"
            time.sleep(0.01)
        assert not os.listdir(self.scratch)
        assert not leftovers(self.warpfold.folder)


@pytest.fixture
def compiler(warpfold):
    return StuckCompiler(warpfold)


def run_words(warpfold, events, device):
    work = ["-n", events, "--set", "work=1000", "--threads", 2, "--device", device]
    return ["run", warpfold.kernel(PIECES), *work, "-o", "out.json", "--rows", "picked=rows.csv"]


def start_printing(warpfold, compiler):
    process = compiler.start("run", warpfold.kernel(WORDY), "-n", 6000, "--threads", 2, "--json")
    assert select.select([process.stdout], [], [], 120)[0]
    return process


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(("device", "events"), [("cpu", 10), ("auto", "1e12")])
def test_before_and_during_the_run(warpfold, compiler, device, events, signal_number):
    with compiler.start(*run_words(warpfold, events, device)) as process:
        process.send_signal(signal_number)
        compiler.check_ending(process, signal_number)


@pytest.mark.threads
def test_after_the_result_is_saved(warpfold, compiler):
    """Only a job that comes back waits for its compiler."""
    with compiler.start(*run_words(warpfold, 6000, "auto")) as process:
        assert process.wait(timeout=60) == 0
    for path in warpfold.folder.glob("out.*"):
        path.unlink()
    with compiler.start(*run_words(warpfold, 6000, "auto")) as process:
        wait_until((warpfold.folder / "out.json").exists, process)
        process.terminate()
        compiler.check_ending(process, signal.SIGTERM)


def test_while_the_result_is_printed(warpfold, compiler):
    """Not for the thread sanitizer, which holds a signal back while fputs waits."""
    with start_printing(warpfold, compiler) as process:
        process.terminate()
        compiler.check_ending(process, signal.SIGTERM)


def test_a_reader_that_leaves_ends_the_command_in_silence(warpfold, compiler):
    with start_printing(warpfold, compiler) as process:
        process.stdout.close()
        compiler.check_ending(process, signal.SIGPIPE)
        assert process.stderr.read() == ""


def test_both_passes_of_a_one_liner_are_stopped(warpfold, compiler):
    np.savez(warpfold.folder / "x.npz", x=np.linspace(0, 1, 200_000))
    formula = "sin(" * 12 + "x" + ")" * 12
    with compiler.start("hist", formula, "x.npz", "--threads", 2, calls=2) as process:
        process.terminate()
        compiler.check_ending(process, signal.SIGTERM)


def test_an_endless_event_is_interrupted(warpfold):
    kernel = "output rows r(int i); void event(void) { while (event_number() < 9) {} fill(r, 1); }"
    words = ["-n", 1, "--max-steps", "1e18", "--device", "reference", "--rows", "r=rows.csv"]
    with warpfold.start("run", warpfold.kernel(kernel), *words) as process:
        wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) > 2, process)
        time.sleep(0.1)
        process.terminate()
        assert process.wait(timeout=20) == -signal.SIGTERM
    assert not leftovers(warpfold.folder)
