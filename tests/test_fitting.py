"""Track fits: against a least-squares fit in numpy, by their pulls, and across devices.

WARPFOLD_TEST_LONG=1 takes a million tracks, adds a mapped field, and adds PoCL, whose compiler
needs 20 s for the whole fit.
"""

import math

import numpy as np
import pytest
import tracking_model as model
from tracking_model import LONG, rows, write_columns, write_map

QUICK = ["--schedule", "effort=1,refill=off"]
RADII = [0.05, 0.10, 0.15, 0.25, 0.35, 0.45, 0.55, 0.70, 0.85, 1.00]


@pytest.fixture(params=["constant", "map"])
def field(request, tmp_path):
    if request.param == "constant":
        return []
    axes = [np.linspace(0, 1.5, 16), np.linspace(0, 2.5, 26)]
    path = write_map(
        tmp_path / "map.txt", axes, lambda at: [0.08 * at[0] * at[1], 3.5 - 0.08 * at[1] ** 2]
    )
    return ["-DMAP", "--table", f"field={path}"]


def is_flat(counts):
    counts = np.asarray(counts)
    chi2, ndf = np.sum((counts - counts.mean()) ** 2) / counts.mean(), len(counts) - 1
    return chi2 < ndf + 4 * math.sqrt(2 * ndf)


@pytest.mark.toolchain
def test_pulls_are_standard_and_the_probability_is_flat(warpfold, examples, field):
    if field and not LONG:
        pytest.skip("needs WARPFOLD_TEST_LONG=1")
    words = ["-n", 1_000_000 if LONG else 100_000, "-DKEEP", *field, "--device", "cpu", *QUICK]
    outputs = warpfold.run(examples / "tracking" / "resolution.wf", *words)["outputs"]
    pulls = outputs["pulls"]["value"]["storage"]
    assert outputs["failed"]["value"] == 0
    assert pulls["values"] == pytest.approx([0] * 5, abs=0.02)
    assert np.sqrt(pulls["variances"]) == pytest.approx([1] * 5, abs=0.01)
    assert is_flat(outputs["probability"]["value"]["storage"]["values"][1:-1])


def test_every_device_fits_the_same_bits(warpfold, examples, field, device):
    if not LONG and (device == "opencl" or (field and device == "cpu")):
        pytest.skip("needs WARPFOLD_TEST_LONG=1")
    words = [examples / "tracking" / "resolution.wf", "-n", 11, "-DKEEP", *field]
    wanted = warpfold.run(*words, "--device", "reference")
    assert wanted["outputs"]["failed"]["value"] == 0
    assert warpfold.run(*words, "--device", device, *QUICK)["digest"] == wanted["digest"]


def test_every_device_filters_the_same_bits(warpfold, examples, device):
    """The benchmark's kernel, which is small enough for PoCL."""
    random, radii = np.random.default_rng(7), 0.1 * np.arange(1, 11)
    curvature, phi, cotangent = random.uniform(-1, 1, (3, 200, 1)) * [[[0.6]], [[np.pi]], [[1.5]]]
    phi[:20] = np.pi  # where the coordinate u wraps round
    half = np.arcsin(curvature * radii / 2)
    u, v = radii * np.angle(np.exp(1j * (phi + half))), 2 * cotangent * half / curvature
    u, v = random.normal([u, v], 20e-6)
    words = [examples.parent / "bench" / "tracking" / "kalman.wf", "-DBARE"]
    words += [write_columns(warpfold.folder / "hits.npy", u=u, v=v), *QUICK, "--device"]
    wanted = warpfold.run(*words, "reference")
    assert wanted["outputs"]["fitted"]["value"] == 200
    assert wanted["outputs"]["chi2"]["value"] / 200 == pytest.approx(15, abs=1.2)
    assert warpfold.run(*words, device)["digest"] == wanted["digest"]


def assert_agree(found, covariance, wanted, wanted_covariance):
    """Within 2% of the errors. The two take their derivatives at slightly different tracks."""
    errors = np.sqrt(wanted_covariance.diagonal())
    assert (found - wanted) / errors == pytest.approx(0, abs=0.02)
    assert (covariance - wanted_covariance) / np.outer(errors, errors) == pytest.approx(0, abs=0.02)


def from_perigee(parameters):
    d0, z0, phi, theta, qop = parameters.T
    x = np.stack([-d0 * np.sin(phi), d0 * np.cos(phi), z0], 1)
    t = np.stack([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)], 1)
    return x, t, qop


def test_hits_from_a_file_agree_with_least_squares(warpfold, examples):
    kernel, words = examples / "tracking" / "resolution.wf", ["-n", 4, "-DKEEP", "--seed", 3]
    made = rows(warpfold, kernel, "tracks", *words)
    warpfold.run(kernel, *words, "--device", "reference", "--rows", "tracks=hits.root")
    fits = rows(warpfold, examples / "tracking" / "fit_hits.wf", "tracks", "hits.root")
    assert list(fits["status"]) == [0] * 4
    assert list(fits["ndf"]) == [15] * 4

    layers = [model.Cylinder(radius) for radius in RADII]
    for i, hits in enumerate(np.stack([made[c] for c in "xyz"], 1).reshape(4, 10, 3)):
        wanted, covariance, chi2 = model.least_squares(
            lambda x: np.array([0, 0, 3.5]),
            layers,
            hits,
            [(10e-6, 30e-6)] * 10,
            from_perigee,
            made["truth"][i],
            lambda parameters, states: parameters.T,
        )
        found = np.array([fits[name][i] for name in ["d0", "z0", "phi", "theta", "qop"]])
        assert_agree(found, fits["covariance"][i], wanted, covariance)
        assert fits["chi2"][i] == pytest.approx(chi2, rel=0.01)


def test_hopeless_tracks_get_a_status(warpfold, examples):
    kernel = """
        output rows hits(double x[], double y[], double z[]);
        void event(void) {
            int e = event_number(), n = e < 2 ? 2 * e : 4;
            double x[4] = {0.1, 0.2, 0.3, 0.4}, y[4], z[4];
            if (e == 3) y[2] = NAN;
            if (e == 4) x[1] = x[2] = x[3] = x[0];
            fill(hits, first(x, n), first(y, n), first(z, n));
        }"""
    warpfold.run(kernel, "-n", 5, "--device", "reference", "--rows", "hits=hits.root")
    fits = rows(warpfold, examples / "tracking" / "fit_hits.wf", "tracks", "hits.root")
    assert list(fits["status"]) == [4, 4, 0, 2, 2]
    assert fits["qop"][2] == 0  # a straight track is no trouble


TELESCOPE = """
#include <tracking.wf>
table grid double map[][][][3];
input double u[8], v[8], sigma_u[8], sigma_v[8], qop;
output rows states(int status, double parameters[5], double covariance[5][5], double chi2, int ndf);
field_cell dipole(vec3 at) { return xyz_field(map, at, 1, 1, 0); }
void keep(track_fit fit, track_state s) {
    fill(states, fit.status, s.parameters, s.covariance, fit.chi2, fit.ndf);
}
void event(void) {
    track_hit hits[8];
    track_state smoothed[8];
    for (int k = 0; k < 8; k++)
        hits[k] = (track_hit){axis_plane(2, 0.15 * k), u[k], v[k], sigma_u[k], sigma_v[k],
                              silicon(300e-6)};
    fit_settings settings = {0.13957, 5, 1e-8};
    track_fit fit = loose_seed(hits[0].on, (track){{0, 0, 0}, {0, 0, 1}, qop});
    for (int pass = 0; pass < 2; pass++) {
        track_fit seed = pass ? loose_seed(hits[0].on, track_of_state(fit.state)) : fit;
        fit = kalman_smooth(dipole, hits, 8, seed, settings, smoothed);
        if (!pass) continue;
        for (int k = 0; k < 8; k++) keep(fit, smoothed[k]);
        fit = kalman_filter(dipole, hits, 8, seed, settings);
        keep(fit, fit.state);
    }
}
"""


def dipole(x):
    """Trilinear, so that a map of it is exact."""
    x, y, z = x.T
    return np.stack([0.4 * y * z, 1.2 - 0.6 * z + 0.5 * x, 0.3 - 0.6 * y], -1)


def from_slopes(parameters):
    u, v, a, b, qop = parameters.T
    return np.stack([u, v, 0 * u], 1), model.unit(np.stack([a, b, 1 + 0 * a], 1)), qop


def to_slopes(_, states):
    return np.vstack([[*x.T[:2], *(t.T[:2] / t.T[2]), qop] for x, t, qop in states])


def test_smoothed_states_in_a_map_agree_with_least_squares(warpfold):
    """On planes, with two strips and a passive layer, from a poor seed."""
    random, truth = np.random.default_rng(6), np.array([0.01, -0.02, 0.05, 0.1, 0.7])
    layers = [model.PlaneOfZ(0.15 * k) for k in range(8)]
    states = model.follow(dipole, layers, *from_slopes(truth[None]), random.normal(size=(1, 24)))
    sigmas = np.full((8, 2), 20e-6)
    hits = np.array([x[0, :2] for x, _, _ in states]) + random.normal(0, sigmas)
    sigmas[3, 0] = sigmas[4, :] = sigmas[5, 1] = np.inf
    hits[np.isinf(sigmas)] = 0

    columns = dict(zip(["u", "v", "sigma_u", "sigma_v"], [*hits.T, *sigmas.T], strict=True))
    path = write_columns(
        warpfold.folder / "hits.npy", qop=[0.4], **{name: [c] for name, c in columns.items()}
    )
    grid = write_map(warpfold.folder / "map.txt", [np.linspace(-1.2, 1.2, 6)] * 3, dipole)
    fits = rows(warpfold, TELESCOPE, "states", path, "--table", f"map={grid}")
    assert list(fits["status"]) == [0] * 9
    assert list(fits["ndf"]) == [7] * 9

    wanted, covariance, chi2 = model.least_squares(
        dipole, layers, hits, sigmas, from_slopes, truth, to_slopes
    )
    assert fits["chi2"] == pytest.approx(chi2, rel=0.01)
    for row, layer in enumerate([*range(8), 7]):
        part = slice(5 * layer, 5 * layer + 5)
        found = fits["parameters"][row], fits["covariance"][row]
        assert_agree(*found, wanted[part], covariance[part, part])


HELIX = """
#include <tracking.wf>
param double spacing = 0.1, most_qop = 1, noise = 1;
output rows fits(int status, double miss[5], double covariance[5][5], double probability,
                 double circle[4]);
field_cell magnet(vec3 at) { return solenoid_field(2); }
void event(void) {
    track_state truth = {perigee_surface(0, 0), {0.01 * normal(), normal(), 7 * uniform(),
                                                 1 + uniform(), most_qop * (2 * uniform() - 1)}};
    track t = track_of_state(truth);
    space_point points[8];
    for (int k = 0; k < 8; k++) {
        propagate(magnet, &t, no_surface(), spacing, 1);
        double sigma = 1e-5 * (1 + k);
        vec3 across = vec3_unit((vec3){-t.direction.y, t.direction.x, 0});
        vec3 at = vec3_step(t.position, noise * sigma * normal(), across);
        points[k] = (space_point){at, sigma, 1e-3};
        points[k].at.z += noise * 1e-3 * normal();
    }
    track_fit fit = fit_helix(points, 8, 2);
    circle_fit c = fit_circle(points, 8);
    double miss[5], *p = truth.parameters;
    for (int i = 0; i < 5; i++)
        miss[i] = parameter_difference(truth.on, i, fit.state.parameters[i], p[i]);
    double curvature = -CURVATURE_PER_TESLA * 2 * p[4] / sin(p[3]);
    fill(fits, fit.status, miss, fit.state.covariance, chi2_probability(fit.chi2, fit.ndf),
         (double[]){c.d0 - p[0], sin(c.phi - p[2]), c.curvature - curvature, c.ndf});
}
"""


@pytest.mark.parametrize(("spacing", "most_qop"), [(0.1, 0), (0.1, 1), (0.12, 12)])
def test_the_fast_fits_find_an_exact_helix(warpfold, spacing, most_qop):
    """Straight, gently curved, and going round more than once."""
    words = ["--set", f"spacing={spacing}", "--set", f"most_qop={most_qop}", "--set", "noise=0"]
    fits = rows(warpfold, HELIX, "fits", "-n", 40, *words)
    assert not fits["status"].any()
    assert np.abs(fits["miss"]).max() < 1e-9
    assert np.abs(fits["circle"] - [0, 0, 0, 5]).max() < 1e-9


def test_the_fast_fits_know_their_errors(warpfold):
    fits = rows(warpfold, HELIX, "fits", "-n", 2000)
    whitened = np.linalg.solve(np.linalg.cholesky(fits["covariance"]), fits["miss"][..., None])
    assert np.cov(whitened[..., 0].T) == pytest.approx(np.eye(5), abs=0.1)
    assert is_flat(np.histogram(fits["probability"], 10, (0, 1))[0])


def test_chi_square_probabilities(warpfold):
    # The last three are the tabulated 5% points.
    cases = [(0, 3, 1), (4, 1, math.erfc(2**0.5)), (6, 2, math.exp(-3)), (np.inf, 5, 0)]
    cases += [(1, 0, np.nan), (24.99579, 15, 0.05), (18.307038, 10, 0.05), (124.34211, 100, 0.05)]
    chi2, ndf, wanted = zip(*cases, strict=True)
    kernel = """
        #include <tracking.wf>
        input double chi2;
        input int ndf;
        output rows r(double p);
        void event(void) { fill(r, chi2_probability(chi2, ndf)); }"""
    path = write_columns(warpfold.folder / "cases.npy", chi2=chi2, ndf=ndf)
    assert rows(warpfold, kernel, "r", path)["p"] == pytest.approx(wanted, rel=1e-5, nan_ok=True)


def test_a_chi_square_whose_first_term_underflows(warpfold):
    for chi2, ndf in [(1500, 1000), (1440, 2), (3000, 1000), (10**6, 1000)]:
        terms = (k * math.log(chi2 / 2) - chi2 / 2 - math.lgamma(k + 1) for k in range(ndf // 2))
        body = f"output sum p; void event(void) {{ fill(p, chi2_probability({chi2}, {ndf})); }}"
        found = warpfold.run(f"#include <tracking.wf>\n{body}", "-n", 1, "--device", "reference")
        assert math.isclose(found["outputs"]["p"]["value"], sum(map(math.exp, terms)), rel_tol=1e-9)


def test_silicon_is_as_the_tables_say(warpfold):
    """A muon at its minimum loses 1.664 MeV cm^2/g."""
    kernel = """
        #include <tracking.wf>
        output rows r(double loss, double angle, bool through, double slowing);
        void event(void) {
            material_effect e = effect_of_material(silicon(0.0937), 1 / 0.36, 0.10566, 1);
            track t = {{0, 0, 0}, {0, 0, 1}, 50};
            track_state s = state_of_track(axis_plane(2, 0), t);
            fill(r, e.loss, sqrt(e.angle_variance), simulate_material(&t, s.on, silicon(0.01), 0.1),
                 cross_material(&s, silicon(0.01), 0.1, t.qop));
        }"""
    found = rows(warpfold, kernel, "r", "-n", 1)
    beta = 0.36 / math.hypot(0.36, 0.10566)
    assert found["loss"][0] == pytest.approx(1.664e-3 * 2.329 * 9.37, rel=0.03)
    assert found["angle"][0] == pytest.approx(0.0136 / (beta * 0.36), rel=0.005)
    assert not found["through"][0]
    assert found["slowing"][0] == 0
