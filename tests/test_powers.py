"""Powers with a constant exponent: their values, and the revision that they give a kernel."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest

EXPONENTS = [n for n in range(-8, 9) if n] + [0.5]
KERNEL = """
input %(real)s x;
output rows r(%(real)s cheap[17], %(real)s general[17]);
void event(void) {
    %(real)s exponents[] = {%(exponents)s}, cheap[] = {%(calls)s}, general[17];
    for (int i = 0; i < 17; i++) general[i] = %(pow)s(x, exponents[i]);
    fill(r, cheap, general);
}
"""


def arguments(dtype):
    """With those whose powers are near the ends of the range."""
    rng, limits = np.random.default_rng(1), np.finfo(dtype)
    ends = [float(limits.max), float(limits.tiny), 9 * float(limits.smallest_subnormal)]
    x = [end ** (s / n) for end in ends for n in range(2, 9) for s in (1, -1)] * 3
    x = [*(x * rng.uniform(0.8, 1.2, len(x))), *ends, *rng.normal(0, 9, 150)]
    x += [0, 1, 10, math.inf, math.nan, *2.0 ** rng.uniform(limits.minexp, limits.maxexp, 50)]
    return np.array(x + [-value for value in x], dtype)


@pytest.mark.parametrize(("real", "name"), [("double", "pow"), ("float", "powf")])
def test_they_are_within_an_ulp_and_agree_at_the_limits(warpfold, devices, real, name):
    x, folder = arguments("f8" if real == "double" else "f4"), warpfold.folder
    np.save(folder / "x.npy", x)
    words = {"exponents": str(EXPONENTS)[1:-1], "real": real, "pow": name}
    kernel = KERNEL % (words | {"calls": ", ".join(f"{name}(x, {n})" for n in EXPONENTS)})
    runs = [warpfold.run(kernel, "x.npy", "--device", d, "--rows", f"r={d}.npz") for d in devices]
    assert len({run["digest"] for run in runs}) == 1
    rows = np.load(folder / f"{devices[0]}.npz")
    cheap, general = rows["cheap"], rows["general"]
    ordinary = np.isfinite(general) & (general != 0)
    assert cheap[~ordinary].tobytes() == general[~ordinary].tobytes()
    assert (cheap[:, -1] == np.sqrt(abs(x)))[ordinary[:, -1]].all()
    for i, j in np.argwhere((ordinary & (abs(general) < np.finfo(x.dtype).max))[:, :-1]):
        error = abs(Fraction(float(cheap[i, j])) - Fraction(float(x[i])) ** EXPONENTS[j])
        assert error < Fraction(float(np.spacing(abs(general[i, j])))), (x[i], EXPONENTS[j])


def test_only_kernels_that_have_them_get_the_second_revision(warpfold):
    def run(exponent, *words):
        kernel = f"output sum s; void event(void) {{ fill(s, pow(uniform(), {exponent})); }}"
        path = warpfold.kernel(kernel, "k.wf")
        warpfold.run(path, "-n", 1, "--device", "reference", "-o", "r.json", "--force", *words)
        return json.loads((warpfold.folder / "r.json").read_text())["origin"]["arithmetic"]

    assert [run(exponent) for exponent in (2, -8, 0.5, 9, 1.5, "uniform()")] == [2, 2, 2, 1, 1, 1]
    assert run(2, "-D", "WARPFOLD_ARITHMETIC=1") == 1
