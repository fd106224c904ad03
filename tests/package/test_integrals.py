"""Kernel.integrate, and whether its errors are honest."""

import functools
import itertools
import math
import pickle
import runpy

import numpy as np
import pytest
from conftest import ROOT

KNOWN = runpy.run_path(ROOT / "bench" / "integrands.py")
ON_CPU = {"device": "cpu", "threads": 1, "schedule": "lanes=8,effort=1,inline=800"}  # one compile


@pytest.fixture(scope="module")
def kernel_of(wf):
    return functools.cache(lambda path, d: wf.Kernel.from_file(path, define={"D": d}))


# bench/integrals.py has each sampler, the peak in 8 dimensions, and the rule for stopping.
@pytest.mark.filterwarnings("ignore:the error comes from")
@pytest.mark.parametrize(
    "known", [KNOWN["PEAKS"][0], KNOWN["RIDGE"], *KNOWN["genz"](5, 1)], ids=lambda known: known.name
)
def test_the_pulls_of_200_seeds(kernel_of, known):
    kernel = kernel_of(known.kernel, known.dimensions)
    points = 9000 if known.params else 40000
    found = [
        kernel.integrate(n=points, seed=seed, params=known.params, **ON_CPU)["total"]
        for seed in range(200)
    ]
    pulls = np.array([(total - known.exact) / total.error for total in found])
    assert abs(pulls.mean()) < 0.25
    assert 0.8 < pulls.std() < 1.2


def test_each_estimate_is_shown_as_it_comes(kernel_of):
    kernel, seen = kernel_of(KNOWN["RIDGE"].kernel, 3), []
    result = kernel.integrate(on_iteration=seen.append, **ON_CPU)
    total, how = result["total"], result.integration
    assert len(seen) >= len(how["iterations"]) > 3
    assert seen[-1] == {
        "points": result.events,
        "value": total.value,
        "error": total.error,
        "chi2": how["chi2"],
        "dof": how["dof"],
    }
    with pytest.raises(ZeroDivisionError):
        kernel.integrate(n=1e15, on_iteration=lambda _: 1 / 0, **ON_CPU)
    with pytest.raises(ValueError, match="takes no scale"):
        kernel.integrate(scale="2", **ON_CPU)
    assert kernel.integrate(**ON_CPU) == result


def test_a_peak_in_24_dimensions_is_found_or_else_warned_of(wf, kernel_of):
    kernel = kernel_of(KNOWN["PEAKS"][0].kernel, 24)
    total = kernel.integrate(rtol=1e-2, **ON_CPU)["total"]
    assert abs(total - 1) < 4 * total.error < 0.04
    with pytest.warns(wf.RunWarning, match="the error comes from very few points"):
        assert kernel.integrate(n=2e4, **ON_CPU)["total"] < 0.01


AWKWARD = """
param int which;
sample double x[3];
output integral total;
double peak(double at, double width) {
    double squares = 0;
    for (int i = 0; i < 3; i++) squares += (x[i] - at) * (x[i] - at);
    return exp(-squares / (2 * width * width)) / pow(sqrt(2 * M_PI) * width, 3);
}
double integrand(void) {
    switch (which) {
    case 0: return pow(x[0], -0.75) / 4;
    case 1: return 0.5 / sqrt(1 - x[1]);
    case 2: return -1e-200 * 2 * x[2];
    case 3: return fabs(x[0] - 0.3) < 0.01 && fabs(x[1] - 0.6) < 0.01 && x[2] < 0.01 ? 250000 : 0;
    }
    return which == 4 ? peak(0.37, 0.003) + 1 : peak(0.25, 0.02) + peak(0.75, 0.02);
}
void event(void) { fill(total, integrand()); }"""


@pytest.mark.parametrize(("which", "exact"), list(enumerate([1, 1, -1e-200, 1, 2, 2])))
def test_singularities_and_peaks_that_are_missed_at_first(wf, which, exact):
    for seed in range(2):
        result = wf.Kernel(AWKWARD).integrate(params={"which": which}, seed=seed, **ON_CPU)
        total = result["total"]
        assert abs(total - exact) < 4 * total.error <= 4e-3 * abs(total)
        assert result.integration["converged"]


@pytest.mark.parametrize("which", range(3), ids=["two peaks", "three peaks", "correlated"])
def test_peaks_along_the_diagonal_of_seven_dimensions(wf, which):
    kernel = wf.Kernel("""param int which; sample double x[7]; output integral total;
        const double height = pow(100 / M_PI, 3.5);
        double peak(double at, double rho) {
            double squares = (x[0] - at) * (x[0] - at);
            for (int i = 1; i < 7; i++)
                squares += pow(x[i] - at - rho * (x[i - 1] - at), 2) / (1 - rho * rho);
            return height / pow(1 - rho * rho, 3) * exp(-100 * squares);
        }
        void event(void) {
            if (which != 2) fill(total, peak(0.3, 0) + peak(0.7, 0));
            if (which != 0) fill(total, peak(0.5, which == 2 ? 0.8 : 0));
        }""")
    total = kernel.integrate(rtol=2e-2, params={"which": which}, **ON_CPU)["total"]
    assert abs(total - (2, 3, 1)[which]) < 4 * total.error


@pytest.mark.parametrize("sampler", ["vegas", "sobol"])
def test_a_narrow_peak_is_not_lost_beside_a_wide_one(kernel_of, sampler):
    kernel = kernel_of(KNOWN["TWO_PEAKS"].kernel, 8)
    for seed in range(5):
        total = kernel.integrate(sampler=sampler, seed=seed, **ON_CPU)["total"]
        assert abs(total - 1) < 4 * total.error < 4e-3


def test_one_hidden_peak_after_another_is_warned_of(wf):
    kernel = wf.Kernel("""param double at[30][6]; sample double x[6]; output integral total;
        void event(void) {
            double sum = 0;
            for (int k = 0; k < 30; k++) {
                double squares = 0, steepness = k ? 5000 : 100;
                for (int d = 0; d < 6; d++) squares += pow(x[d] - at[k][d], 2);
                sum += exp(-steepness * squares) * pow(steepness, 3);
            }
            fill(total, sum);
        }""")
    at = np.random.default_rng(4).uniform(0.2, 0.8, (30, 6))
    at[0] = 0.5
    with pytest.warns(wf.RunWarning) as said:
        result = kernel.integrate(rtol=2e-2, n=3e7, seed=4, params={"at": at}, **ON_CPU)
    assert result.integration["missed_peak"]
    assert any("one hidden peak after another" in str(warning.message) for warning in said)


def test_the_map_serves_a_second_integral_that_lies_elsewhere(wf):
    kernel = wf.Kernel("""sample double x[4]; output integral peak, volume;
        void event(void) { fill(peak, exp(-40 * (x[0] + x[1] + x[2] + x[3]))), fill(volume, 1); }
    """)
    volume = kernel.integrate(n=1e6, **ON_CPU)["volume"]
    assert abs(volume - 1) < 4 * volume.error < 0.02


@pytest.fixture(scope="module")
def points_of(wf):
    kernel = wf.Kernel("""sample double x[21]; output integral one; output rows r(double x[21]);
        void event(void) { fill(one, 1); fill(r, x); }""")
    return lambda **options: kernel.integrate(sampler="sobol", keep_rows=True, **options, **ON_CPU)[
        "r"
    ]["x"]


def test_a_scrambled_point_is_uniform_in_each_pair_of_dimensions(points_of):
    """Each estimate is unbiased only if this holds."""
    first = np.concatenate([points_of(n=64, seed=seed)[:32] for seed in range(200)])
    digits = (8 * first).astype(int)
    for i, j in itertools.combinations(range(21), 2):
        counts = np.bincount(8 * digits[:, i] + digits[:, j], minlength=64)
        assert ((counts - 100) ** 2).sum() / 100 < 130


def test_the_points_are_scipys_sobol_points_scrambled(points_of):
    """Scrambling moves whole boxes, and so keeps the number of points in each."""
    qmc = pytest.importorskip("scipy.stats.qmc")
    ours = points_of(n=180000)[5::32]
    theirs = qmc.Sobol(21, scramble=False).random(4096)
    assert ours.shape == theirs.shape

    def occupancy(points, i, j, rows):
        boxes = (points[:, i] * rows).astype(int) * 4096 + (points[:, j] * 4096 / rows).astype(int)
        return len(set(boxes))

    for i, j, rows in np.ndindex(21, 4, 3):
        pair = (i, (i + 1 + 3 * j) % 21, (4096, 64, 8)[rows])
        assert occupancy(ours, *pair) == occupancy(theirs, *pair)


def test_drell_yan_agrees_with_a_quadrature(wf, examples):
    folder = examples / "drell_yan"
    exact = runpy.run_path(folder / "quadrature.py")["spectrum"](np.linspace(60, 120, 31))
    assert f"{exact.sum():.5f} pb" in (folder / "README.md").read_text()
    kernel = wf.Kernel.from_file(folder / "drell_yan.wf")
    result = kernel.integrate(rtol=1e-4, unweight=20000, device="cpu")
    sigma, mass = result["sigma"], result["mass"]
    assert abs(sigma.value - exact.sum()) < 4 * sigma.error < 4e-4 * sigma
    assert ((mass.values() - exact) ** 2 / mass.variances()).sum() < 70
    counts = np.histogram(result["events"]["m"], mass.axes[0].edges)[0]
    expected = 20000 * exact / exact.sum()
    assert counts.sum() == 20000 and ((counts - expected) ** 2 / expected).sum() < 60

    copy = pickle.loads(pickle.dumps(result))
    assert (copy["sigma"], copy["sigma"].error) == (sigma, sigma.error)
    assert copy.integration == result.integration
    assert math.isclose((result * 2)["sigma"].error, 2 * sigma.error)
    # The same job then runs flat points again, and keeps no trace of the integration.
    assert kernel.run(n=999, device="cpu") == kernel.run(n=999, device="reference")
