"""warpfold.cost, with iminuit as its user and mpmath as the oracle of its derivatives."""

import copy
import math

import numpy as np
import pytest

warpfold = pytest.importorskip("warpfold")

iminuit = pytest.importorskip("iminuit")
mp = pytest.importorskip("mpmath")

X = np.random.default_rng(1).normal(1, 2, 200)
NORMAL = warpfold.Kernel(
    """input double x; param double mu, sigma; param int unused = 0; output sum nll;
    void event(void) { double z = (x - mu) / sigma; fill(nll, z * z / 2 + log(sigma)); }"""
)
LINE = warpfold.Kernel(
    """input double x, y; param double c[2][1], scale = 1; output sum chi2;
    void event(void) { double r = (y - c[0][0] - c[1][0] * x) / scale; fill(chi2, r * r); }"""
)
POWERS = warpfold.Kernel(
    """input double x; param double a, b;
    output sum s; output mean m; output histogram seen(regular(3, 0, 3));
    output weighted histogram h(regular(3, 0, 3));
    void event(void) {
        fill(s, a * a * x + b); fill(m, a * b * x); fill(seen, x); fill(h, x, a * x + b * b);
    }"""
)
OTHER = warpfold.Kernel("param double c, a; output sum s; void event(void) { fill(s, c * a * a); }")


def bind(kernel=NORMAL, data=X, device="reference", **options):
    return kernel.bind(data, device=device, **options)


def test_a_fit_has_the_known_minimum_and_errors_and_one_path_on_every_device(device):
    fits = []
    for name in device, "reference":
        fit = iminuit.Minuit(warpfold.cost(bind(device=name), "nll"), mu=0, sigma=1)
        fit.limits["sigma"] = (0, None)
        fit.tol = 1e-6
        fits.append(fit.migrad().hesse())
    assert fit.valid and fit.ngrad and fit.nhessian
    assert (fit.parameters, fit.errordef, fit.ndof) == (("mu", "sigma"), 0.5, 198)
    assert np.allclose(fit.values, [X.mean(), X.std()], 1e-5)
    assert np.allclose(fit.errors, X.std() / np.sqrt([200, 400]), 1e-3)
    assert (fits[0].fval, *fits[0].values, *fits[0].errors) == (fit.fval, *fit.values, *fit.errors)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("start", "fixed", "limits"),
    [
        ((1.5, 2), "mu", {}),
        ((0, 1), None, {"mu": (-1, 0.5)}),
        ((0.5, 1), None, {"mu": (-1, 0.5)}),
        ((0, 4), None, {"sigma": (3, None)}),
        ((0, 1), None, {"mu": (None, 0.5)}),
        ((1, 5), None, {"sigma": (0.1, 9)}),  # where the likelihood is concave
    ],
)
def test_minuit_does_with_the_hessian_what_it_does_by_differences(start, fixed, limits):
    cost, fits = warpfold.cost(bind(), "nll"), []
    for options in {}, {"hessian": False}, {"grad": False, "hessian": False}:
        fit = iminuit.Minuit(cost, *start, **options)
        for name, limit in limits.items():
            fit.limits[name] = limit
        if fixed:
            fit.fixed[fixed] = True
        fits.append(fit.migrad().hesse())
    exact, without, plain = fits
    assert exact.valid and exact.accurate and exact.nhessian and exact.nfcn < plain.nfcn
    assert without.ngrad and not without.ng2
    assert np.allclose(exact.values, plain.values, 0, 2e-3)
    assert np.allclose(exact.errors, plain.errors, 0.02)
    for fit in exact, plain:
        fit.minos("sigma")
    assert exact.merrors["sigma"].upper == pytest.approx(plain.merrors["sigma"].upper, 0.02)


def test_other_minimisers_get_the_hessian_itself():
    pytest.importorskip("scipy")
    cost = warpfold.cost(bind(), "nll")
    fit = iminuit.Minuit(cost, mu=X.mean(), sigma=1.5)
    fit.fixed["mu"] = True
    assert np.allclose(fit.hessian(X.mean(), X.std()), np.diag([200, 400]) / X.var())
    assert list(cost.g2(1, 2)) == list(cost.hessian(1, 2).diagonal())
    assert fit.scipy("trust-exact", hess=cost.hessian).errors["sigma"] == pytest.approx(
        X.std() / 20, 1e-3
    )


def test_a_start_from_which_minuit_would_not_move_is_refused():
    fit = iminuit.Minuit(warpfold.cost(bind(), "nll"), mu=0, sigma=2)
    fit.limits["mu"] = (0, None)
    with pytest.raises(warpfold.UsageError, match="cannot move 'mu' off its limit"):
        fit.migrad()


def test_a_chi_square_of_an_array_with_a_param_held():
    y = 3 - X / 2 + np.random.default_rng(2).normal(0, 0.1, len(X))
    cost = warpfold.cost(bind(LINE, {"x": X, "y": y}, params={"scale": 0.1}), "chi2", params=["c"])
    fit = iminuit.Minuit(cost, cost.pack(c=0)).migrad()
    slope, covariance = np.polyfit(X, y, 1, w=np.full(len(X), 10), cov="unscaled")
    assert fit.parameters == ("c[0][0]", "c[1][0]")
    assert np.allclose(cost.unpack(fit.values)["c"], slope[::-1, None])
    assert np.allclose(fit.covariance, covariance[::-1, ::-1])
    assert fit.fmin.reduced_chi2 == fit.fval / 198


def test_several_jobs_add_up_and_so_do_the_costs_of_iminuit():
    whole, halves = warpfold.cost(bind(), "nll"), [bind(data=X[:50]), bind(data=X[50:])]
    both = warpfold.cost(halves, "nll")
    assert both.ndata == 200
    for what in "__call__", "grad", "hessian":
        assert np.allclose(getattr(both, what)(1, 3), getattr(whole, what)([1, 3]), 1e-13)
    constraint = pytest.importorskip("iminuit.cost").NormalConstraint("mu", 0.5, 1e-4)
    for total in whole + constraint, constraint + whole:
        fit = iminuit.Minuit(total, mu=0.5, sigma=2).migrad()
        assert fit.ngrad and fit.values["sigma"] == pytest.approx(
            np.mean((X - 0.5) ** 2) ** 0.5, 1e-3
        )


def test_a_cost_follows_its_job():
    job = bind(LINE, {"x": [1.0], "y": [2.0]})
    cost = warpfold.cost(job, "chi2", params="c")
    assert cost(0, 0) == 4
    job.rebind({"x": [1.0, 1.0], "y": [3.0, 0.0]})
    assert (cost(0, 0), cost.ndata) == (9, 2)
    job.run({"scale": 3})
    assert cost(0, 0) == 1
    cost.grad(0, 0)[:] = 5
    assert list(cost.grad(0, 0)) == pytest.approx([-2 / 3, -2 / 3])


def everything(one, other, lib, params, xlogy):
    s, h = one["s"], one["h"]
    total = lib.log(s) * lib.sqrt(other["s"]) - s ** params["b"] / 1e3 + 2 ** -one["m"]
    total += lib.exp(-s / 9) * lib.sin(s) + abs(lib.cos(s)) + lib.tanh(params["a"]) * params["c"]
    total -= lib.log1p(h[0]) + lib.expm1(1 / h[-1]) + lib.log10(h[1]) + max(h[0], h[1]) ** 2
    return total + sum(hk - xlogy(nk, hk) for nk, hk in zip(one["seen"], h, strict=True))


def test_a_function_of_several_jobs_is_differentiated_exactly():
    x, special = np.array([0.5, 1.25, 1.5, 7]), pytest.importorskip("scipy.special")

    def exact(a, b, c):
        h = [a * 0.5 + b * b, a * 2.75 + 2 * b * b, 0]
        one = {"s": a * a * x.sum() + 4 * b, "m": a * b * x.mean(), "h": h[:2], "seen": [1, 2]}
        params = {"a": a, "b": b, "c": c}
        return everything(one, {"s": 2 * c * a * a}, mp, params, lambda n, m: n * mp.log(m))

    def function(one, other):
        one = {**one, "h": one["h"][:2], "seen": one["seen"][:2]}
        return everything(one, other, np, other.params, special.xlogy)

    cost = warpfold.cost([bind(POWERS, x), bind(OTHER, None, n=2)], function)
    point, unit = (0.7, 1.3, 2.1), np.eye(3, dtype=int)
    with mp.workdps(30):
        gradient = [float(mp.diff(exact, point, i)) for i in unit.tolist()]
        hessian = [[float(mp.diff(exact, point, (i + k).tolist())) for i in unit] for k in unit]
    assert cost(*point) == pytest.approx(float(exact(*map(mp.mpf, point))), 1e-14)
    np.testing.assert_allclose(cost.grad(*point), gradient, 1e-12)
    np.testing.assert_allclose(cost.hessian(*point), hessian, 1e-12, 1e-14)


def test_arrays_in_a_function():
    matrix = np.array([[2.0, 1, 0], [1, 3, 1], [0, 1, 1]])

    def with_arrays(one):
        r = np.where(one["seen"] > 0, one["h"] - one["seen"], 0)
        return r @ matrix @ r + np.sum(np.maximum(one["h"], 1)) + (r[:, None] * r).mean(0)[1]

    def with_numbers(one):
        r = [one["h"][0] - 1, one["h"][1] - 2, 0]
        square = sum(r[i] * matrix[i, k] * r[k] for i in range(3) for k in range(3))
        return square + sum(max(h, 1) for h in one["h"]) + sum(r) * r[1] / 3

    job = bind(POWERS, [0.5, 1.25, 1.5])
    first, second = (warpfold.cost(job, function) for function in (with_arrays, with_numbers))
    for what in "__call__", "grad", "hessian":
        assert np.allclose(getattr(first, what)(0.7, 0.3), getattr(second, what)(0.7, 0.3), 1e-13)


def test_empty_bins_and_changed_arrays_keep_their_derivatives():
    def with_arrays(one):
        h = alias = one["h"]  # the last bin is empty
        roots = np.sum(np.sqrt(h) + h**1.5 + one["seen"] ** one.params["a"])
        h += 1
        return roots + h @ alias + 1 / (1 + np.exp(800 + one["s"]))

    def with_numbers(one):
        roots = sum(np.sqrt(h) + h**1.5 for h in one["h"][:2]) + 1 + 2 ** one.params["a"]
        return roots + sum((h + 1) ** 2 for h in one["h"])

    job = bind(POWERS, [0.5, 1.25, 1.5])
    first, second = (warpfold.cost(job, function) for function in (with_arrays, with_numbers))
    for what in "__call__", "grad", "hessian":
        with np.errstate(over="ignore"):
            found = getattr(first, what)(0.7, 0.3)
        assert np.allclose(found, getattr(second, what)(0.7, 0.3), 1e-13)


@pytest.mark.parametrize(
    ("total", "message"),
    [
        (lambda one: math.log(one["s"]), "use numpy.log"),
        (lambda one: np.arcsinh(one["s"]), "cannot differentiate arcsinh"),
        (lambda one: np.array([one["s"]]).sum(), "cannot differentiate a conversion|numpy.log"),
        (lambda one: one["h"], "must return one number"),
        (lambda one: None, "must return one number"),
        (lambda one: one["seen"].sum(), "does not depend on the params"),
        ("h", "not one number"),
        ("nl", "no output 'nl'"),
        (3, "an output's name or a function"),
    ],
)
def test_wrong_totals(total, message):
    with pytest.raises(warpfold.UsageError, match=message):
        warpfold.cost(bind(POWERS, [0.5]), total).grad(1, 1)


def test_other_mistakes():
    cost = warpfold.cost(bind(), "nll")
    with pytest.raises(TypeError, match="its kernel can"):
        copy.deepcopy(cost)
    mistakes = {
        "Kernel.bind makes": lambda: warpfold.cost(NORMAL, "nll"),
        "no param 'm'": lambda: warpfold.cost(bind(), "nll", params=["m"]),
        "'unused' is no float": lambda: warpfold.cost(bind(), "nll", params=["unused"]),
        "declare it otherwise": lambda: warpfold.cost(
            [bind(OTHER, None, n=1), bind(LINE, {"x": X, "y": X})], max
        ),
        "takes 2 numbers, not 3": lambda: cost(1, 2, 3),
        "'sigma' needs a value": lambda: cost.pack(mu=1),
        "'tau' is not fitted": lambda: cost.pack(mu=1, sigma=1, tau=1),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(warpfold.UsageError, match=message):
            mistake()


def test_a_maximum_in_bins_is_not_taken_for_a_constant():
    job = warpfold.Kernel(
        """param double a; output sum s; output max most(integer(0, 1));
        void event(void) { fill(s, a); fill(most, 0, a); }"""
    ).bind(n=1, params={"a": 1}, device="reference")
    with pytest.raises(warpfold.UsageError, match="'most' has no derivatives"):
        warpfold.cost(job, lambda one: one["s"] + one["most"][0]).grad(1)
