"""What depends on parameters alone is computed once, with the bits and faults that events give."""

import pytest

KERNEL = """
param double mu = 1.5; param int n = 3; param float shares[4] = {1, 2, 3, 4.5};
output sum s; output sum t;

double shape(double x) { return exp(-x * mu) + lgamma(mu + x); }
int share_of(int i) { if (i < 0) return 0; return 12 / (i - 4) + (int)shares[i % 7]; }

void event(void) {
    double norm = 0, powers[70], mixed = log(mu);
    for (int i = 0; i < 200; i++) norm += shape(i / 200.0);
    for (int i = 0; i < 70; i++) powers[i] = i ? powers[i - 1] * mu : 1;
    long e = event_number();
    if (e % 3) mixed += 1;
    fill(s, shape(e / 100.0) / norm + powers[e % 70] + mixed);
    if (e >= 90) fill(t, share_of(n));
}"""


def test_events_only_read_it(warpfold):
    kernel = warpfold.kernel(
        """input double x; param double sigma; output sum s;
        void event(void) {
            double norm = 0;
            for (int i = 0; i < 1000; i++) norm += erf(i / sigma);
            if (x > 0) fill(s, x * log(sigma) / norm);
        }"""
    )
    code = warpfold("emit", kernel, "--lowered").stdout
    assert (code.count(" = mul "), code.count(" = div ")) == (1, 1)
    assert "loop" not in code and "call" not in code


@pytest.mark.parametrize("effort", [1, 2], ids=["interpreted", "compiled"])
def test_bits_and_faults_are_the_interpreters(warpfold, devices, effort):
    kernel, device = warpfold.kernel(KERNEL), "cuda" if "cuda" in devices else "cpu"

    def both(call, *words):
        words += ("--schedule", f"effort={effort}")
        return [call(kernel, *words, "--device", name) for name in ("reference", device)]

    for setting in ("mu=0.7", "mu=nan", "n=-1"):
        expected, found = both(warpfold.run, "-n", 100, "--set", setting)
        assert found["digest"] == expected["digest"]
    for setting in ("n=4", "n=5"):
        expected, found = both(warpfold.run, "-n", 90, "--set", setting)  # none gets that far
        assert found["digest"] == expected["digest"]
        expected, found = both(warpfold.fail, "-n", 100, "--set", setting)
        assert found == expected and "event 90 failed" in found


def test_a_heavy_prologue_is_compiled_once(warpfold, tmp_path):
    compiler = warpfold.kernel('#!/bin/sh\ncc "$@" && echo >> "$0.runs"', "counting-cc")
    compiler.chmod(0o755)
    env = {"WARPFOLD_CC": compiler, "WARPFOLD_CACHE": tmp_path / "cache"}
    for _ in range(2):
        warpfold.run(KERNEL, "-n", 9, "--device", "cpu", "--schedule", "lanes=1", env=env)
        assert compiler.with_suffix(".runs").read_text() == "\n\n"
