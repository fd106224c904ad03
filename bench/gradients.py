"""Times gradients and Hessians beside values, and a Dalitz gradient beside JAX's.

    gradients.py [--device NAME] [--schedule SPEC] [SHAPE...]

A CPU has one core. The two sides take turns, and the least time counts. Needs the package.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import warpfold

import report

MASS, PION = 1.86966, 0.13957
# Ten resonances: mass, width, pair of pions, spin, and whether the first two are fitted.
RESONANCES = [
    (0.775, 0.149, 0, 1, True),
    (0.775, 0.149, 1, 1, False),
    (0.775, 0.149, 2, 1, False),
    (0.98, 0.07, 0, 0, True),
    (1.275, 0.187, 1, 2, True),
    (1.35, 0.265, 2, 0, True),
    (1.505, 0.109, 0, 0, True),
    (0.5, 0.45, 1, 0, False),
    (1.465, 0.4, 2, 1, False),
    (1.72, 0.135, 0, 0, True),
]
FITTED = [r for r, resonance in enumerate(RESONANCES) if resonance[4]]
SQUARES, THRESHOLD = MASS**2 + 3 * PION**2, 4 * PION**2


def listed(values: Any) -> str:
    return "{" + ", ".join(map(repr, values)) + "}"


MASSES, WIDTHS, PAIRS, SPINS, _ = zip(*RESONANCES, strict=True)
DALITZ = f"""
const double mass[] = {listed(MASSES)}, width[] = {listed(WIDTHS)};
const int pair[] = {listed(PAIRS)}, spin[] = {listed(SPINS)};
const int fitted[] = {listed(FITTED.index(r) if r in FITTED else -1 for r in range(10))};
double term(void) {{
    double v[3] = {{x, y, {SQUARES} - x - y}}, re = 0, im = 0;
    for (int r = 0; r < 10; r++) {{
        double cr = r ? p[r - 1] : 1, ci = r ? p[8 + r] : 0;
        double M = fitted[r] < 0 ? mass[r] : p[18 + fitted[r]];
        double G = fitted[r] < 0 ? width[r] : p[24 + fitted[r]];
        double s = v[pair[r]], z = v[(pair[r] + 1) % 3] - v[(pair[r] + 2) % 3];
        double a = spin[r] == 0 ? 1 : spin[r] == 1 ? z : z * z - 1. / 3;
        double w = M * G * sqrt((s - {THRESHOLD}) / (M * M - {THRESHOLD})) * M / sqrt(s);
        double d = M * M - s, q = a / (d * d + w * w);
        re += cr * q * d - ci * q * w;
        im += cr * q * w + ci * q * d;
    }}
    return log(re * re + im * im);
}}"""


def dalitz_in_jax(jnp: Any, p: Any, x: Any, y: Any) -> Any:
    v, amplitude = [x, y, SQUARES - x - y], 0
    for r, (mass, width, pair, spin, is_fitted) in enumerate(RESONANCES):
        c = p[r - 1] + 1j * p[8 + r] if r else 1
        m, g = (p[18 + FITTED.index(r)], p[24 + FITTED.index(r)]) if is_fitted else (mass, width)
        s, z = v[pair], v[(pair + 1) % 3] - v[(pair + 2) % 3]
        w = m * g * jnp.sqrt((s - THRESHOLD) / (m * m - THRESHOLD)) * m / jnp.sqrt(s)
        d = m * m - s
        q = [1, z, z * z - 1 / 3][spin] / (d * d + w * w)
        amplitude = amplitude + c * (q * d + 1j * (q * w))
    return jnp.sum(jnp.log(jnp.real(amplitude) ** 2 + jnp.imag(amplitude) ** 2))


def mixture(count: int) -> str:
    return f"""double term(void) {{
        double density = 0;
        for (int k = 0; k < {count}; k++) {{
            double z = (x - p[3 * k + 1]) / p[3 * k + 2];
            density += p[3 * k] * exp(-0.5 * z * z) / p[3 * k + 2];
        }}
        return -log(density);
    }}"""


NETWORK = """double term(void) {
    double in[8], hidden[30], out = 0;
    for (int i = 0; i < 8; i++) in[i] = sin(x * (i + 1) + y);
    for (int j = 0; j < 30; j++) {
        double sum = p[10 * j + 8];
        for (int i = 0; i < 8; i++) sum += p[10 * j + i] * in[i];
        hidden[j] = tanh(sum);
    }
    for (int j = 0; j < 30; j++) out += p[10 * j + 9] * hidden[j];
    return (out - y) * (out - y);
}"""
# The params enter through an integral of 2000 steps, which is the same for all events.
NORMALISED = """double shape(double t) {
    double z = (t - p[0]) / p[1];
    return exp(-0.5 * z * z) * (1 + p[2] * t * t) + p[3] * exp(-p[4] * t);
}
double term(void) {
    double norm = 0;
    for (int i = 0; i < 2000; i++) norm += shape((i + 0.5) * 0.0015) * 0.0015;
    return -log(shape(x) / norm);
}"""
PENDULUM = """double term(void) {
    double angle = x, speed = 0;
    for (int step = 0; step < 100 + 100 * y; step++) {
        speed -= 0.01 * (p[0] * sin(angle) + p[1] * speed);
        angle += 0.01 * speed;
    }
    return (angle - p[2]) * (angle - p[2]);
}"""
POLYNOMIAL = """double term(void) {
    double sum = 0;
    for (int k = 29; k >= 0; k--) sum = sum * (x / 3) + p[k];
    return -log(sum);
}"""
SPLINE = """double term(void) {
    int knot = x * 90;
    double t = x * 90 - knot;
    return -log(p[knot] * (1 - t) + p[knot + 1] * t);
}"""


class Shape(NamedTuple):
    term: str
    params: int
    events: int  # on a core


SHAPES = {
    "dalitz": Shape(DALITZ, 30, 500_000),
    "mixture-30": Shape(mixture(10), 30, 200_000),
    "mixture-300": Shape(mixture(100), 300, 30_000),
    "peaks-30": Shape(mixture(10), 30, 200_000),  # narrow ones, whose tails span 1000 binades
    "peaks-300": Shape(mixture(100), 300, 30_000),
    "network": Shape(NETWORK, 300, 20_000),
    "normalised": Shape(NORMALISED, 5, 500_000),
    "pendulum": Shape(PENDULUM, 3, 10_000),
    "polynomial": Shape(POLYNOMIAL, 30, 200_000),
    "spline": Shape(SPLINE, 300, 500_000),
}


def points(count: int) -> dict[str, Any]:
    """Evenly over the Dalitz plot."""
    x, y = np.random.default_rng(1).uniform(THRESHOLD, (MASS - PION) ** 2, (2, 3 * count))
    z = SQUARES - x - y
    inside = (x * y * z > PION**2 * (MASS**2 - PION**2) ** 2) & (z > 0)
    return {"x": x[inside][:count].copy(), "y": y[inside][:count].copy()}


def least_times(*works: Callable[[], object], seconds: float = 0.4) -> list[float]:
    best, end = [np.inf] * len(works), time.perf_counter() + seconds
    clock = time.process_time if len(os.sched_getaffinity(0)) == 1 else time.perf_counter
    for _ in range(1000):
        for i, work in enumerate(works):
            for _ in range(3):  # as in a fit, the last has the caches to itself
                start = clock()
                work()
                best[i] = min(best[i], clock() - start)
        if time.perf_counter() > end:
            break
    return best


def check_by_differences(job: warpfold.Job, p: Any, gradient: Any) -> None:
    step = 1e-6 * np.random.default_rng(3).normal(size=len(p))
    rise = job.run({"p": p + step})["total"] - job.run({"p": p - step})["total"]
    np.testing.assert_allclose(rise / 2, gradient @ step, rtol=1e-5)
    job.run({"p": p})


def race_jax(job: warpfold.Job, p: Any, data: dict[str, Any], compiling: float) -> None:
    jax, jnp = import_module("jax"), import_module("jax.numpy")
    jax.config.update("jax_enable_x64", True)
    theirs = jax.jit(jax.value_and_grad(lambda *operands: dalitz_in_jax(jnp, *operands)))
    x, y = jax.block_until_ready((jnp.asarray(data["x"]), jnp.asarray(data["y"])))
    start = time.perf_counter()
    expected = np.asarray(theirs(p, x, y)[1])
    their_compiling = time.perf_counter() - start
    np.testing.assert_allclose(job.run(grad="p").grad("total")["p"], expected, rtol=1e-8)
    sets = [p, p * (1 + 1e-9)]  # as in a fit, no run has the params of the last

    def ours() -> object:
        sets.reverse()
        return job.run({"p": sets[0]}, grad="p").grad("total")

    times = least_times(ours, lambda: np.asarray(theirs(sets[0], x, y)[1]))
    for name, (mine, peer) in ("call", times), ("first call", (compiling, their_compiling)):
        print(
            f"  {name:11}{mine * 1e3:9.3f} ms, beside JAX's {peer * 1e3:9.3f}: {peer / mine:.1f}x"
        )
        report.race(f"dalitz, the gradient's {name}", mine, peer)


def measure(name: str, shape: Shape, options: argparse.Namespace) -> None:
    p = np.random.default_rng(2).uniform(0.3, 1, shape.params)
    if name == "dalitz":
        p[18:] = [RESONANCES[r][part] for part in (0, 1) for r in FITTED]
    if name.startswith("peaks"):
        p[1::3], p[2::3] = np.linspace(0.1, 3, len(p) // 3), p[2::3] / 10
    more = 1 if options.device == "cpu" or name == "dalitz" else 10
    data = points(shape.events * more)
    kernel = warpfold.Kernel(
        f"input double x, y; param double p[{shape.params}]; output sum total;"
        f"{shape.term} void event(void) {{ fill(total, term()); }}"
    )
    settings = {"device": options.device, "schedule": options.schedule, "tune": "off"}
    with kernel.bind(data, params={"p": p}, threads=1, **settings) as job:
        start = time.perf_counter()
        result = job.run(grad="p")
        compiling = time.perf_counter() - start
        assert result["total"] == job.run()["total"]
        check_by_differences(job, p, result.grad("total")["p"])
        value, gradient = least_times(job.run, lambda: job.run(grad="p"))
        said = f"{name:14}{value * 1e3:8.3f} ms; a gradient {gradient / value:5.2f} values"
        said += f", compiled in {compiling:.2f} s"
        figure = {"params": shape.params, "value": value / len(data["x"]), "grad": gradient / value}
        if shape.params <= 30:
            (hessian,) = least_times(lambda: job.run(hessian=True))
            said += f"; a Hessian {hessian / value:.1f}"
            figure["hessian"] = hessian / value
        report.figure(name, **figure)
        print(said, flush=True)
        if name == "dalitz" and not options.alone:
            race_jax(job, p, data, compiling)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--schedule")
    parser.add_argument("--alone", action="store_true", help="without JAX")
    parser.add_argument("--cached", action="store_true", help="use the usual compile cache")
    options = parser.parse_args()
    if options.device == "cpu":
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        os.environ["JAX_PLATFORMS"] = "cpu"
    with tempfile.TemporaryDirectory() as cache:
        if not options.cached:
            os.environ["WARPFOLD_CACHE"] = cache
        for name in options.shapes:
            measure(name, SHAPES[name], options)


if __name__ == "__main__":
    main()
