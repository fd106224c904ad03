"""Phase space and the draws of generation.wf, against their closed forms."""

import math
import shutil
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from conftest import ROOT
from tracking_model import LONG, rows

DECAYS = """
#include <generation.wf>
param int n;
param double masses[6], parent = 3;
param bool massless = false;
output mean volume;
output max heaviest, flaw;
output weighted histogram dalitz(regular(12, 0, 9), regular(12, 0, 9));
output weighted mean moments(integer(0, 12));

void event(void) {
    p4 whole = p4_from_pxpypzm(1, -2, 40, parent), products[6], left = whole;
    double weight = massless ? massless_phase_space(whole, n, products)
                             : phase_space(whole, masses, n, products);
    fill(volume, weight);
    if (weight == 0) return;
    fill(heaviest, weight / phase_space_limit(parent, masses, n));
    for (int i = 0; i < n; i++) {
        p4 v = products[i], at_rest = p4_boost_to_rest(v, whole);
        left = p4_sub(left, v);
        fill(flaw, fabs(v.e - sqrt(p4_p2(v) + masses[i] * masses[i])));
        fill(moments, i, at_rest.e, weight);
        fill(moments, 6 + i, at_rest.pz * at_rest.pz / p4_p2(at_rest), weight);
    }
    fill(flaw, fabs(left.e) + p4_p(left));
    fill(dalitz, p4_mass2(p4_add(products[0], products[1])),
         p4_mass2(p4_add(products[1], products[2])), weight);
}
"""
EVENTS = 100_000


def decay(warpfold, masses, *words, device="cpu", events=EVENTS):
    padded = ",".join(str(mass) for mass in [*masses, 0, 0, 0, 0][:6])
    words = ["--set", f"n={len(masses)}", "--set", f"masses={padded}", *words, "--device", device]
    return warpfold.run(DECAYS, "-n", events, *words, "--schedule", "effort=1")


def massless_volume(n, s):
    return (math.pi / 2) ** (n - 1) * s ** (n - 2) / math.factorial(n - 1) / math.factorial(n - 2)


def two_body_volume(s, a, b):
    return np.pi / 2 * np.sqrt(np.maximum((s - (a + b) ** 2) * (s - (a - b) ** 2), 0)) / s


def one_massive_volume(s, m2):
    return math.pi**2 / (8 * s) * (s * s - m2 * m2 - 2 * s * m2 * math.log(s / m2))


def four_body_volume(s, masses):
    """As two pairs, by quadrature over their squared masses."""
    a, b = np.meshgrid(*[(np.arange(1000) + 0.5) * s / 1000] * 2)
    pairs = two_body_volume(a, *masses[:2]) * two_body_volume(b, *masses[2:])
    whole = two_body_volume(s, a**0.5, b**0.5) * (a**0.5 + b**0.5 < s**0.5)
    pairs *= (a > sum(masses[:2]) ** 2) * (b > sum(masses[2:]) ** 2)
    return np.mean(pairs * whole) * s * s


@pytest.mark.parametrize(
    ("masses", "volume"),
    [
        ([0.5, 1.2], two_body_volume(9, 0.5, 1.2)),
        *((np.roll([1.1, 0, 0], place), one_massive_volume(9, 1.21)) for place in range(3)),
        ([0.3, 0.5, 0.1, 0.7], four_body_volume(9, [0.3, 0.5, 0.1, 0.7])),
        *(([0] * n, massless_volume(n, 9)) for n in (3, 4, 6)),
    ],
)
def test_volumes_match_the_closed_form(warpfold, masses, volume):
    outputs = decay(warpfold, masses)["outputs"]
    assert abs(outputs["volume"]["value"] - volume) <= 3.5 * outputs["volume"]["error"] + 1e-14
    assert outputs["volume"]["error"] < 0.004 * volume
    assert 0 < outputs["heaviest"]["value"] <= 1
    assert outputs["flaw"]["value"] < 1e-11


@pytest.mark.parametrize("massless", ["false", "true"])
@pytest.mark.parametrize("n", [2, 3, 6])
def test_massless_particles_share_alike(warpfold, n, massless):
    outputs = decay(warpfold, [0] * n, "--set", f"massless={massless}")["outputs"]
    moments = outputs["moments"]["value"]["storage"]["values"][1:]
    assert moments[:n] == pytest.approx([3 / n] * n, rel=0.01)
    assert moments[6 : 6 + n] == pytest.approx([1 / 3] * n, rel=0.015)
    assert outputs["flaw"]["value"] < 1e-11
    if massless == "true":
        assert outputs["volume"]["value"] == pytest.approx(massless_volume(n, 9), rel=1e-14)
        assert outputs["volume"]["variance"] == 0


def test_the_dalitz_plot_is_flat_within_its_boundary(warpfold):
    a, b, c = masses = [0.6, 0.2, 0.4]
    bins = decay(warpfold, masses)["outputs"]["dalitz"]["value"]["storage"]
    found, variances = (np.array(bins[key])[1:-1, 1:-1] for key in ("values", "variances"))

    s = (np.arange(12_000) + 0.5) * 9 / 12_000
    allowed = (s > (a + b) ** 2) & (s < (3 - c) ** 2)
    eb, ec = (s - a * a + b * b) / (2 * s**0.5), (9 - s - c * c) / (2 * s**0.5)
    pb, pc = np.sqrt(np.abs(eb**2 - b * b)), np.sqrt(np.abs(ec**2 - c * c))
    low, high = ((eb + ec) ** 2 - (pb + sign * pc) ** 2 for sign in (1, -1))
    covered = np.diff(np.clip(np.linspace(0, 9, 13), low[:, None], high[:, None]))
    area = (covered * allowed[:, None]).reshape(12, 1000, 12).mean(1) * 0.75
    wanted = EVENTS * area * math.pi**2 / (4 * 9)
    assert not found[wanted == 0].any()
    full = wanted > 0.05 * wanted.max()
    chi2 = np.sum((found - wanted)[full] ** 2 / variances[full])
    assert chi2 < full.sum() + 4 * math.sqrt(2 * full.sum())


def test_the_dalitz_plot_agrees_with_root(binary, warpfold):
    if not shutil.which("root-config"):
        pytest.skip("ROOT's root-config is not on the PATH")
    script = ROOT / "bench" / "tracking" / "peers.py"
    subprocess.run(
        [sys.executable, script, "dalitz", "--binary", binary], check=True, env=warpfold.env
    )


def test_nothing_decays_below_its_threshold(warpfold):
    assert decay(warpfold, [1, 1, 1.01])["outputs"]["volume"]["value"] == 0


DRAWS = """
#include <generation.wf>
param double mean = 3;
output rows draws(double decay, int count, double cauchy, double resonance, double direction[3]);
void event(void) {
    vec3 d = draw_isotropic();
    fill(draws, draw_exponential(2.5), draw_poisson(mean), draw_breit_wigner(91, 2.5),
         draw_relativistic_breit_wigner(0.77, 0.15, 0.28, 1.5), (double[]){d.x, d.y, d.z});
}
"""


def draw(warpfold, *words):
    return rows(warpfold, DRAWS, "draws", "-n", EVENTS, *words, device="cpu")


def test_the_continuous_draws_have_their_distributions(warpfold):
    draws = draw(warpfold)
    x, y, z = draws["direction"].T
    low, high, angles = (
        np.arctan((m**2 - 0.77**2) / (0.77 * 0.15)) for m in (0.28, 1.5, draws["resonance"])
    )
    for shares in [
        np.exp(-draws["decay"] / 2.5),
        0.5 + np.arctan((draws["cauchy"] - 91) / 1.25) / np.pi,
        (angles - low) / (high - low),
        *((1 + along) / 2 for along in (x, y, z, (x + y + z) / 3**0.5)),
    ]:
        distance = np.abs(np.sort(shares) - (np.arange(EVENTS) + 0.5) / EVENTS).max()
        assert distance < 1.95 / EVENTS**0.5  # Kolmogorov's 0.1% point
    assert x * x + y * y + z * z == pytest.approx(1, abs=1e-15)


@pytest.mark.parametrize("mean", [0.05, 3, 9.99, 10, 47.5, 1e4])
def test_poisson_draws_have_their_probabilities(warpfold, mean):
    found = np.bincount(draw(warpfold, "--set", f"mean={mean}")["count"])
    logs = [k * math.log(mean) - mean - math.lgamma(k + 1) for k in range(len(found))]
    wanted = EVENTS * np.exp(logs)
    full = wanted > 20
    chi2 = np.sum((found - wanted)[full] ** 2 / wanted[full])
    assert chi2 < full.sum() + 4 * math.sqrt(2 * full.sum())


def test_the_limits_of_a_poisson_mean(warpfold):
    assert not draw(warpfold, "--set", "mean=0")["count"].any()
    large = (draw(warpfold, "--set", "mean=1e9")["count"] - 1e9) / 1e9**0.5
    assert [large.mean(), large.std()] == pytest.approx([0, 1], abs=0.012)
    words = ["-n", 1, "--set", "mean=-1", "--device", "reference"]
    assert "the_mean_is_from_0_to_1e9" in warpfold.fail(DRAWS, *words)


def values_of(warpfold, call, events=2000):
    body = f"output rows r(double x); void event(void) {{ fill(r, {call}); }}"
    return rows(
        warpfold, f"#include <generation.wf>\n{body}", "r", "-n", events, device="reference"
    )["x"]


@pytest.mark.parametrize(
    ("mass", "width", "low", "high"),
    [
        (3.1, 1e-15, 10, 20),
        (3.1, 0, 10, 20),
        (3.1, 1e-9, 10, "INFINITY"),
        (30, 1e-15, 0, 20),
        (0, 1, 10, 20),
        (1e10, 1e10, 1, 2),
        (1e50, 1e-300, 1e-50, 2e-50),
    ],
)
def test_a_resonance_far_from_its_window_has_its_tail(warpfold, mass, width, low, high):
    """In each the density in s is 1 / (s - mass^2)^2, to all digits that 2000 draws can show."""
    found = values_of(warpfold, f"draw_relativistic_breit_wigner({mass}, {width}, {low}, {high})")
    peak, start = Fraction(mass) ** 2, Fraction(low) ** 2

    def integral(m):
        return 1 / (start - peak) - (0 if m == "INFINITY" else 1 / (Fraction(m) ** 2 - peak))

    shares = np.sort([float(integral(m) / integral(high)) for m in found])
    assert np.abs(shares - np.linspace(0, 1, len(found))).max() < 1.95 / len(found) ** 0.5


@pytest.mark.parametrize(
    ("call", "value"),
    [
        ("draw_exponential(0)", 0),
        ("draw_exponential(INFINITY)", math.inf),
        ("draw_poisson(5e-324)", 0),
        ("draw_breit_wigner(91, 0)", 91),
        ("draw_relativistic_breit_wigner(91, 0, 0, INFINITY)", 91),
        ("draw_relativistic_breit_wigner(91, 1e-300, 0, 1e300)", 91),
        ("draw_relativistic_breit_wigner(0, 0, 0, 1)", 0),
        ("draw_relativistic_breit_wigner(91, 2, 7, 7)", 7),
        ("draw_relativistic_breit_wigner(91, 2, 0, 0)", 0),
        ("breakup_momentum(0, 0, 0)", 0),
        ("breakup_momentum(1, INFINITY, 0)", 0),
    ],
)
def test_a_distribution_that_has_shrunk_to_a_point(warpfold, call, value):
    assert set(values_of(warpfold, call, 20)) == {value}


AT_REST = "(p4){0, 0, 0, 3, 9}"


@pytest.mark.parametrize(
    "call",
    [
        *(f"draw_exponential({mean})" for mean in ("NAN", -1)),
        *(f"draw_poisson({mean})" for mean in ("NAN", "INFINITY")),
        *(f"draw_breit_wigner({both})" for both in ("NAN, 1", "1, NAN", "1, -1", "1, INFINITY")),
        *(
            f"draw_relativistic_breit_wigner({four})"
            for four in "NAN,1,0,9 1,NAN,0,9 1,1,NAN,9 1,1,0,NAN -1,1,0,9 1,-1,0,9 1e200,1,0,9 "
            "1,INFINITY,0,9 1,1,1e200,1e201 1e-200,1e-201,0,1e-199".split()
        ),
        *(f"breakup_momentum({three})" for three in ("NAN,0,0", "1,NAN,0", "1,0,-1", "1e-99,0,0")),
        f"phase_space({AT_REST}, (double[]){{1, NAN}}, 2, p)",
        f"phase_space({AT_REST}, (double[]){{1, -1}}, 2, p)",
        "phase_space((p4){0, 0, 0, NAN, NAN}, (double[]){1, 1}, 2, p)",
        "phase_space((p4){NAN, 0, 0, 3, 9}, (double[]){1, 1}, 2, p)",
        "phase_space((p4){0, 0, 0, 1e-99, 1e-198}, (double[]){0, 0}, 2, p)",
        "phase_space_limit(NAN, (double[]){1, 1}, 2)",
        "phase_space_limit(3, (double[]){1, NAN}, 2)",
        "massless_phase_space((p4){0, 0, 0, NAN, NAN}, 2, p)",
        "simulate_material(&t, (surface){SURFACE_PLANE, .normal = {1}}, silicon(NAN), 0.1)",
    ],
)
def test_parameters_that_have_no_distribution_fail_the_event(warpfold, call):
    libraries = "#include <generation.wf>\n#include <tracking.wf>\n"
    body = f"p4 p[2]; track t = {{{{0}}, {{1}}, 1}}; fill(s, {call});"
    kernel = f"{libraries}output sum s; void event(void) {{ {body} }}"
    assert "assert" in warpfold.fail(kernel, "-n", 1, "--device", "reference")


def test_every_device_draws_the_same_bits(warpfold, device):
    words = [DRAWS, "-n", 300, "--set", "mean=12", "--device"]
    assert warpfold.run(*words, device)["digest"] == warpfold.run(*words, "reference")["digest"]


def test_every_device_decays_to_the_same_bits(warpfold, device):
    if device == "opencl" and not LONG:
        pytest.skip("needs WARPFOLD_TEST_LONG=1")
    masses = [0.3, 0.5, 0.1, 0.7, 0]
    digests = [
        decay(warpfold, masses, device=d, events=99)["digest"] for d in (device, "reference")
    ]
    assert digests[0] == digests[1]
