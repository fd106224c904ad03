"""The shapes of shapes.wf, erfinv and gamma draws, against mpmath and scipy."""

import functools
import itertools

import numpy as np
import pytest

warpfold = pytest.importorskip("warpfold")

mp = pytest.importorskip("mpmath")
stats = pytest.importorskip("scipy.stats")
INF = float("inf")


def ball(z, alpha, n):
    """With its tail where z is large."""
    if z <= alpha:
        return mp.exp(-z * z / 2)
    return mp.exp(-alpha * alpha / 2) * (1 + alpha / n * (z - alpha)) ** -n


@mp.workdps(30)
def voigt(x, mass, sigma, width):
    z = mp.mpc(x - mass, width / 2) / (sigma * mp.sqrt(2))
    return (mp.exp(-z * z) * mp.erfc(-1j * z)).real


def argus(x, end, c, p):
    u = 1 - (x / end) ** 2
    return x * u**p * mp.exp(c * u) if u > 0 else 0


# For each shape: its formula, with no normalisation, and cases of (parameters, range, kinks).
SHAPES = {
    "gaussian": (
        lambda x, mean, sigma: mp.exp(-(((x - mean) / sigma) ** 2) / 2),
        [
            ((1, 2), (-1, 4), ()),
            ((1, 2), (-INF, INF), (0,)),
            ((1, 2), (4, INF), ()),
            ((0, 1), (-41, -40), (-40.25,)),
            ((0, 1e5), (1, 3), ()),
        ],
    ),
    "exponential": (
        lambda x, rate: mp.exp(-rate * x),
        [
            *(((rate,), (1, 3), ()) for rate in (0, 1e-9, 0.06, -0.07, 2, -30)),
            ((2,), (1, INF), ()),
            ((-2,), (-INF, 1), ()),
        ],
    ),
    "crystal_ball": (
        lambda x, mean, sigma, alpha, n: ball(mp.sign(alpha) * (mean - x) / sigma, abs(alpha), n),
        [
            ((1, 0.5, 1.5, 3), (-3, 2), (0.25,)),
            ((1, 0.5, -1.5, 1), (0, 5), (1.75,)),
            ((1, 0.5, 1.5, 0.5), (-3, -1), ()),
            ((1, 0.5, 1.5, 4), (-INF, INF), (0.25,)),
        ],
    ),
    "double_crystal_ball": (
        lambda x, mean, sigma, *tails: ball(
            abs(x - mean) / sigma, *(tails[:2] if x < mean else tails[2:])
        ),
        [((1, 0.5, 1.5, 3, 1, 2), (-3, 4), (0.25, 1.5)), ((1, 0.5, 1.5, 3, 1, 2), (2, 4), ())],
    ),
    "breit_wigner": (
        lambda x, mass, width: 1 / ((x - mass) ** 2 + width**2 / 4),
        [((1, 2), (-1, 4), ()), ((1, 1e-6), (3, 4), ()), ((1, 2), (0, INF), (4,))],
    ),
    "voigt": (
        voigt,
        [
            ((91.2, 2, 2.5), (60, 120), (80, 90, 100)),
            ((0, 1, 1e-3), (-9.1, 3), (-4, 0)),
            ((0, 1, 0), (0.5, 4), ()),
            ((0, 0.01, 3), (-5, -1), ()),
        ],
    ),
    "argus": (
        argus,
        [
            ((5.29, -20, 0.5), (5.2, 5.3), (5.29,)),
            ((2, 0, 0.5), (0, 1.9), ()),
            ((2, 7, 1), (0.5, 1.9), ()),
            ((2, -30, 1), (0, 1.95), (1.5,)),
            ((2, -60, 0.5), (0.1, 1), ()),
        ],
    ),
    "polynomial": (
        lambda x, *c: 1 + sum(ck * x ** (k + 1) for k, ck in enumerate(c)),
        [((0.5, -0.1, 0.2), (1, 3), ())],
    ),
    "chebyshev": (
        lambda x, *c: 1 + sum(ck * mp.chebyt(k + 1, x - 2) for k, ck in enumerate(c)),
        [((0.3, -0.2, 0.1, 0.15), (1, 3), ())],
    ),
    "bernstein": (
        lambda x, *c: sum(
            ck * mp.binomial(3, k) * (x - 1) ** k * (3 - x) ** (3 - k) for k, ck in enumerate(c)
        ),
        [((0.3, 2, 0, 1), (1, 3), ())],
    ),
}
CASES = [(name, *case) for name, (_, cases) in SHAPES.items() for case in cases]
each_case = pytest.mark.parametrize(("name", "params", "ends", "kinks"), CASES, ids=str)


@functools.cache
def kernel_of(name):
    count = len(SHAPES[name][1][0][0])
    listed = ", ".join(f"p[{i}]" for i in range(count))
    if name in ("polynomial", "chebyshev", "bernstein"):
        listed = f"p, {count}"
    return warpfold.Kernel(
        f"""#include <shapes.wf>
        input double x; param double p[{count}], low, high; output sum pdf, cdf;
        void event(void) {{
            fill(pdf, {name}_pdf(x, {listed}, low, high));
            fill(cdf, {name}_cdf(x, {listed}, low, high));
        }}"""
    )


def bind(name, x, params, ends, device="reference"):
    given = {"p": params, "low": ends[0], "high": ends[1]}
    return kernel_of(name).bind({"x": np.atleast_1d(x)}, params=given, device=device)


def points_in(ends):
    low = ends[0] if ends[0] > -INF else min(ends[1], 3) - 5
    high = ends[1] if ends[1] < INF else low + 5
    return low + (high - low) * np.array([0.013, 0.45, 0.86])


@each_case
def test_values(name, params, ends, kinks):
    def formula(x):
        return SHAPES[name][0](x, *map(mp.mpf, params))

    points = points_in(ends)
    cuts = sorted([*ends, *points, *kinks])
    scale = max(map(formula, points))  # the quadrature's tolerance is absolute
    pieces = [mp.quad(lambda x: formula(x) / scale, pair) for pair in itertools.pairwise(cuts)]
    for x in points:
        result = bind(name, x, params, ends).run()
        assert result["pdf"] == pytest.approx(float(formula(x) / scale / sum(pieces)), 1e-12, 0)
        below = sum(pieces[: cuts.index(x)]) / sum(pieces)
        assert result["cdf"] == pytest.approx(float(below), 1e-12, 2e-15)
    outside = bind(name, [ends[0] - 1, ends[1] + 1], params, ends).run()
    assert outside["cdf"] == 1
    assert outside["pdf"] == 0


def rows_of(expression, device="reference", **columns):
    inputs = f"input double {', '.join(columns)};"
    text = f"#include <shapes.wf>\n#include <generation.wf>\n{inputs} output rows r(double v);"
    kernel = warpfold.Kernel(f"{text} void event(void) {{ fill(r, {expression}); }}")
    return kernel.run(columns, device=device)["r"]["v"]


def test_voigt_keeps_its_digits_over_the_whole_plane():
    random = np.random.default_rng(1)
    x = np.r_[random.uniform(0, 12, 150), 10 ** random.uniform(-3, 4, 50), np.arange(20) * 2**-2.5]
    width = 10 ** random.uniform(-9, 3, len(x))
    with mp.workdps(40):
        wanted = [
            voigt(a, 0, 1, mp.mpf(b)) / mp.sqrt(2 * mp.pi) for a, b in zip(x, width, strict=True)
        ]
    found = rows_of("voigt_pdf(x, 0, 1, width, -INFINITY, INFINITY)", x=x, width=width)
    np.testing.assert_allclose(found, np.array(wanted, float), 2e-14)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "call",
    [
        "gaussian_pdf(x, 0, -1, 0, 2)",
        "exponential_pdf(x, -1, 0, INFINITY)",
        "crystal_ball_pdf(x, 0, 1, 0, 2, 0, 2)",
        "crystal_ball_pdf(x, 0, 1, 1, 0.5, -INFINITY, 2)",
        "breit_wigner_pdf(x, 0, -1, 0, 2)",
        "voigt_pdf(x, 0, 1, -1, 0, 2)",
        "argus_pdf(x, 3, -1, -2, 0, 2)",
        "argus_pdf(x * NAN, 3, -1, 1, 0, 2)",
        "gaussian_pdf(x * NAN, 0, 1, 0, 2)",
    ],
)
def test_what_is_no_shape_is_nan(call):
    assert np.isnan(rows_of(call, x=[1.0])).all()


def test_a_wrong_range_fails_the_run():
    with pytest.raises(warpfold.EventError, match="the_shapes_range_rises"):
        rows_of("gaussian_pdf(x, 0, 1, 2, 0)", x=[1.0])
    with pytest.raises(warpfold.EventError, match="a_polynomials_range_is_finite"):
        bind("chebyshev", 1.0, (0, 0, 0, 0), (0, INF)).run()


def test_erfinv_is_within_an_ulp():
    random = np.random.default_rng(1)
    x = np.r_[
        random.uniform(-1, 1, 400), 1 - 2.0 ** -np.arange(1, 54), 10.0 ** -np.arange(0.5, 320, 9)
    ]
    found = rows_of("erfinv(x)", x=x)
    with mp.workdps(40):
        misses = [abs(mp.erfinv(a) - y) / np.spacing(abs(y)) for a, y in zip(x, found, strict=True)]
    assert max(misses) < 1
    special = rows_of("erfinv(x)", x=[1, -1, -0.0, 1.5, np.nan, -INF])
    assert str(special.tolist()) == "[inf, -inf, -0.0, nan, nan, nan]"


@pytest.mark.parametrize("shape", [0.05, 0.9, 1, 4.5, 1e9])
def test_gamma_draws(shape):
    found = rows_of("draw_gamma(a, 3)", a=np.full(20_000, shape))
    assert stats.kstest(found, stats.gamma(shape, scale=3).cdf).pvalue > 0.01


def test_a_gamma_draw_moves_with_its_quantile():
    a, share = np.meshgrid([0.05, 0.7, 1, 3, 40, 5000, 2e4, 1e6], [1e-4, 0.2, 0.5, 0.9, 0.9999])
    a, share = a.ravel(), share.ravel()
    step = 1e-5 * a
    wanted = (stats.gamma.ppf(share, a + step) - stats.gamma.ppf(share, a - step)) / (2 * step)
    found = rows_of("warpfold_gamma_slope(a, x)", a=a, x=stats.gamma.ppf(share, a))
    np.testing.assert_allclose(found, wanted, 2e-6)
