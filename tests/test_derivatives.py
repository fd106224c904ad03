"""Gradients and Hessians: against jets and closed forms, on every device, and as results."""

import json
import math

import numpy as np
import pytest
from imports import DECLARATION, binning, corrections, formula
from kernelgen import smooth

HERE = ("--device", "reference")
TWICE = ("--hessian", *HERE)


def of(body, head="", p=0.7):
    return f"{head}\nparam double p = {p};\noutput sum s;\nvoid event(void) {{\n{body}\n}}\n"


def both_orders(warpfold, kernel, *words, events=1):
    s = warpfold.run(kernel, "-n", events, *TWICE, *words)["outputs"]["s"]
    return s["grad"]["p"], s["hessian"][0][0]


def generate(seed):
    """Seeds below 100 give straight code with many params."""
    return smooth.generate(seed, 3) if seed >= 100 else smooth.generate(seed, 5, straight=True)


@pytest.mark.parametrize("seed", [*range(12), 104, 107, 108, 110, 113, 116, 119, 122, 123])
def test_random_kernels_agree_with_jets(warpfold, seed):
    kernel = generate(seed)
    words = kernel.write(warpfold.folder)
    outputs = json.loads(warpfold("run", *words, "--grad", "q,p", *TWICE, "--json").stdout)
    assert not smooth.mismatches(kernel, outputs["outputs"])


def test_the_jets_notice_a_wrong_derivative(warpfold):
    kernel = smooth.generate(104, 3)
    kernel.text += "derivative(sin, x) { return 1.000001 * cos(x); }\n"
    words = kernel.write(warpfold.folder)
    outputs = json.loads(warpfold("run", *words, "--grad", "q,p", *TWICE, "--json").stdout)
    assert smooth.mismatches(kernel, outputs["outputs"])


def test_a_random_kernel_has_the_same_bits_everywhere(warpfold, device):
    words = ("run", *generate(108).write(warpfold.folder), "--json")
    plain, once, twice, there = (
        json.loads(warpfold(*words, *more).stdout)
        for more in (
            HERE,
            ("--grad", "q,p", *HERE),
            ("--grad", "q,p", *TWICE),
            ("--grad", "q,p", "--hessian", "--device", device, "--schedule", "inline=1"),
        )
    )
    assert there["digest"] == twice["digest"]
    for less, more in (plain, once), (once, twice):
        for name, output in less["outputs"].items():
            assert output.items() <= more["outputs"][name].items()


# Components of every size, from subnormal to infinite, and a loop that each lane leaves elsewhere.
WIDE = """param double p[4] = {1, 1e-150, 0.9, 0}, q = 1; output sum s, wild;
void event(void) {
    double x = 750 * uniform(), y = uniform();
    for (int k = 0; k < 3; k++)
        fill(s, exp(-x * p[k] * p[k]) * (k - 1.5) + (y < 0.001) * p[k] * 1e290);
    for (int i = 0; i < x / 10; i++) y = 0.9 * y + sin(p[2] * y);
    fill(s, q * y);
    if (event_number() == 70) fill(wild, sqrt(p[3]));
}"""


def test_wide_components_and_ragged_loops_have_the_same_bits(warpfold, device):
    words = ("-n", 1003, "--grad", "p,q")
    expected = warpfold.run(WIDE, *words, *HERE)
    assert expected["outputs"]["wild"]["grad"] == {"p": [0, 0, 0, "inf"], "q": 0}
    for schedule in ["lanes=1", "lanes=16,depth=3"] if device == "cpu" else ["depth=2"]:
        found = warpfold.run(WIDE, *words, "--device", device, "--schedule", schedule)
        assert found["digest"] == expected["digest"]


# Its Hessian is an outer product, whose last entries span hundreds of binades.
DENSE = """param double p[12] = {1, 2, 3}; output sum s;
void event(void) {
    double x = uniform() * uniform(), sum = 0;
    for (int k = 11; k >= 0; k--) sum = sum * x * x * x + p[k];
    if (x < 0.9) fill(s, 1 / sum);
}"""


def test_a_dense_hessian_has_the_same_bits(warpfold, device):
    expected = warpfold.run(DENSE, "-n", 1003, *TWICE)["digest"]
    assert warpfold.run(DENSE, "-n", 1003, "--hessian", "--device", device)["digest"] == expected


UNARY = """exp exp2 exp10 expm1 log log2 log10 log1p sqrt cbrt sin cos tan asin acos atan sinh cosh
tanh asinh atanh erf erfc lgamma tgamma fabs round floor logb"""
CALLS = [
    *(f"{name}#(p)" for name in UNARY.split()),
    *(f"{name}#(p, 0.3) + {name}#(1.9, p)" for name in "pow hypot atan2 fmod remainder".split()),
    *(f"{name}#(p, 0.3) + 2 * {name}#(0.4, p)" for name in "fmin fmax fdim copysign".split()),
    *("acosh#(p + 1)", "tanh#(6 * p)", "lgamma#(p - 3)", "pow#(-p, 3) + pow#(p, 2.5)"),
    *("ldexp#(p, 3)", "frexp#(8 * p, &e)", "modf#(8 * p, &a)", "(sincos#(p, &a, &b), a + 3 * b)"),
]


@pytest.mark.parametrize(("kind", "suffix"), [("double", ""), ("float", "f")])
def test_the_librarys_derivatives_match_differences(warpfold, kind, suffix):
    def run(kind, suffix, p, *words):
        fills = "".join(f"fill(s, {i}, {c.replace('#', suffix)});\n" for i, c in enumerate(CALLS))
        text = f"""param {kind} p = {p}; output sum s(integer(0, {len(CALLS)}));
        void event(void) {{ int e; {kind} a, b;\n{fills} }}"""
        return warpfold.run(text, "-n", 1, *HERE, *words)["outputs"]["s"]

    p, h = 0.6875, 2**-9
    values = [run("double", "", p + i * h)["value"]["storage"]["values"] for i in range(-2, 3)]
    first, second = np.array([[1, -8, 0, 8, -1], [-1, 16, -30, 16, -1]]) @ values / 12
    found = run(kind, suffix, p, "--hessian")
    tolerance = {"rtol": 1e-4 if suffix else 1e-6, "atol": 1e-5 if suffix else 1e-8}
    np.testing.assert_allclose(found["grad"]["p"], first / h, **tolerance)
    np.testing.assert_allclose(np.ravel(found["hessian"]), second / h**2, **tolerance)


@pytest.mark.parametrize("steps", [0, 1, 32, 33, 481, 3000])
def test_a_loop_of_any_length_is_reversed(warpfold, steps):
    body = "double y = 1; for (int i = 0; i < n; i++) y *= p; fill(s, y);"
    found = both_orders(warpfold, of(body, f"param int n = {steps};", 1.001), "--grad", "p")
    assert found == pytest.approx(
        (steps * 1.001 ** (steps - 1), steps * (steps - 1) * 1.001 ** (steps - 2)), rel=1e-11
    )


def test_a_loop_is_not_counted_again(warpfold):
    head = "double slow(int n) { double y = 0; while (n--) y += 0.25; return y; }"
    body = "double y = p; for (int i = 0; y < 9; i++) y *= 1 + slow(4); fill(s, y);"
    assert both_orders(warpfold, of(body, head), "--max-steps", 20) == (16, 0)


@pytest.mark.parametrize(
    "body",
    [
        "double r = sqrt(p - 1); fill(s, p > 1 ? r : p * p);",
        "double r = log(p - 1), y = p * p; if (p > 1) y = r; fill(s, y);",
        "double r = 1 / (p - p); fill(s, p * p); if (p < 1) return; fill(s, r);",
        "fill(s, log(exp(fmax(sqrt(p - 1), p * p))));",
        "double y = 1; while (y < 1.1) y *= exp(fmax(sqrt(p - 1), p * p)); fill(s, log(y));",
        "double a[99]; for (int i = 0; i < 99; i++) a[i] = pow(p - i, i ? 0.5 : 2); fill(s, a[0]);",
        "fill(s, p * p + sqrt(p * event_number()) + pow(event_number(), p));",
        "fill(s, p * p + hypot(p * event_number(), 0) + cbrt(event_number() / p));",
    ],
)
def test_what_is_not_used_is_not_felt(warpfold, body):
    assert both_orders(warpfold, of(body)) == pytest.approx((1.4, 2))


def test_a_residual_of_zero_has_its_curvature(warpfold):
    body = "double r = p - 0.7, y = 0; if (p > 0) y = r * r * exp(r); fill(s, y);"
    assert both_orders(warpfold, of(body)) == (0, 2)


# Each is smooth at a = b = 0, though one of its steps is not, or leaves the range of numbers. The
# derivatives are by a, by b, by a twice, by both, and by b twice.
SINGULAR = {
    "cabs(z) * cabs(z)": (0, 0, 2, 0, 2),
    "pow(cabsf(z), 2)": (0, 0, 2, 0, 2),
    "(3 + a) * cabs(z * cexp(I * a)) * cabs(z * cexp(I * a))": (0, 0, 6, 0, 6),
    "exp(-pow(sqrt(a * a + b * b) / (2 + a), 2))": (0, 0, -0.5, 0, -0.5),
    "cabs(2 + z)": (1, 0, 0, 0, 0.5),
    "hypotf(a, 4 + b)": (0, 1, 0.25, 0, 0),
    "hypot(hypot(a, b), 2)": (0, 0, 0.5, 0, 0.5),
    "pow(hypotf(cabsf(z), a), 2)": (0, 0, 4, 0, 2),
    "ramp(a) + b": (0, 1, 2, 0, 0),
    "a + 1 / (1 + b * b + exp(800 + a))": (1, 0, 0, 0, 0),
    "a + pow(cabs(1 + z) / (1 + exp(800 + b)), 2)": (1, 0, 0, 0, 0),
    "a + 1 / cosh(800 + b) + 1 / (1 + exp10(400 + b))": (1, 0, 0, 0, 0),
    "a + expf(-expf(100 + a) / (2 + b))": (1, 0, 0, 0, 0),
    "a + exp(-(1 + b) / event_number())": (1, 0, 0, 0, 0),
    "a + erf((INFINITY - a) / (1 + b)) + exp(-(1 + a) * INFINITY)": (1, 0, 0, 0, 0),
    "log((2 + b) * exp(-(25 + a) * (25 + a)))": (-50, 0.5, -2, 0, -0.25),
    "log(1 + exp(400 + a * b + a))": (1, 0, 0, 1, 0),
}


@pytest.mark.parametrize("in_loop", [False, True])
def test_a_singular_step_does_not_spoil_a_smooth_function(warpfold, in_loop):
    step = "y = 0; for (int i = 0; i < n; i++) y = y * y + ({});" if in_loop else "y = {};"
    fills = "".join(
        f"{{ double {step.format(f)} fill(s, {i}, y); }}" for i, f in enumerate(SINGULAR)
    )
    text = f"""#include <complex.h>
    param double a = 0, b = 0; param int n = 1; output sum s(integer(0, {len(SINGULAR)}));
    double ramp(double x) {{ return x < -1 ? 1 : x * x; }}
    derivative(ramp, x) {{ return x < -1 ? 0 : 2 * x; }}
    void event(void) {{ double complex z = CMPLX(a, b); {fills} }}"""
    s = warpfold.run(text, "-n", 1, *TWICE)["outputs"]["s"]
    for i, (f, expected) in enumerate(SINGULAR.items(), 1):  # after the underflow
        (aa, ab), (_, bb) = s["hessian"][i]
        found = s["grad"]["a"][i], s["grad"]["b"][i], aa, ab, bb
        assert found == pytest.approx(expected, rel=1e-11, abs=1e-11), f


def test_calls_that_only_look_alike_are_all_made(warpfold):
    head = """#include <stdlib.h>
    per_event *; heap(64);
    int calls;
    double next(double x) { return x + ++calls; }
    double own(double x) { static int n; return x + ++n; }
    double peek(double x) { return x + calls; }
    double noisy(double x) { return x + uniform() + rand() % 7; }
    double fresh(double x) { double *y = calloc(1, sizeof *y); return *y += x; }
    double both(double x) { return noisy(x) + next(x); }"""
    terms = " + ".join(f"{f}(0.5)" for f in 2 * ["next", "own", "peek", "noisy", "fresh", "both"])
    kernel = of(f"fill(s, p * ({terms}));", head, 1)
    plain = warpfold.run(kernel, "-n", 3, *HERE)["outputs"]["s"]["value"]
    assert both_orders(warpfold, kernel, events=3) == (plain, 0)


def test_draws_are_repeated_where_a_loop_is(warpfold):
    kernel = """param double mu = 1, sigma = 2; output sum s, by_hand;
    void event(void) {
        double y = 0, slope = 0;
        for (int i = 0; uniform() < 0.98; i++) {
            double z = normal();
            y = 0.5 * sin(y) + mu + sigma * z;
            slope = z;
        }
        double z = normal(), x = 0;
        for (int i = 0; i < 50; i++) { z = normal(); slope = 0.5 * cos(x) * slope * (i > 0) + z;
                                       x = 0.5 * sin(x) + mu + sigma * z; }
        fill(s, x + 0 * y);
        fill(by_hand, slope);
    }"""
    outputs = warpfold.run(kernel, "-n", 20, "--grad", "sigma", *HERE)["outputs"]
    assert outputs["s"]["grad"]["sigma"] == pytest.approx(outputs["by_hand"]["value"], rel=1e-12)


def test_an_integral_and_a_correction_are_differentiated(warpfold):
    kernel = (
        DECLARATION
        + """sample double u[1]; param double p = 2;
    output integral s; void event(void) { fill(s, f("up", 0, 0, p * u[0])); }"""
    )
    node = binning("pt", [0, 10], [formula("x * x * x", ["pt"])], "clamp")
    path = warpfold.folder / "f.json"
    path.write_text(corrections(f=node))
    s = warpfold.run(kernel, "-n", 999, *TWICE, "--correction", f"f={path}")["outputs"]["s"]
    assert (s["grad"]["p"], s["hessian"][0][0]) == pytest.approx((1.5 * s["value"],) * 2)


def test_a_declared_derivative_is_used(warpfold):
    head = """typedef struct { double a, b; } pair;
    pair f(pair v, const int k[]) { return (pair){floor(v.a), v.b * k[0]}; }
    derivative(f, v.a) { return (pair){v.a * v.a, result.b}; }"""
    body = "pair r = f((pair){p, 3}, (int[]){2}); fill(s, r.a + 10 * r.b);"
    assert both_orders(warpfold, of(body, head, 0.5)) == (60.25, 61)


def test_a_derivative_may_call_what_only_dead_code_names(warpfold):
    found = both_orders(warpfold, of("if (0) fill(s, sin(p)); fill(s, cos(p));"))
    assert found == pytest.approx((-math.sin(0.7), -math.cos(0.7)))


def test_a_function_with_a_derivative_may_draw(warpfold):
    head = "double f(double x) { return floor(x + normal()); } derivative(f, x) { return x; }"
    assert both_orders(warpfold, of("fill(s, f(p) + normal());", head)) == (0.7, 1)


BITS = "double half(double x) { return double_from_bits(double_to_bits(x) - (1ul << 52)); }\n"
PRODUCT = "double f(double x, double y) { return x * y; }\n"


@pytest.mark.parametrize(
    ("head", "body", "words"),
    [
        (BITS, "fill(s, half(p));", "from the bits of one that depends on a param"),
        ("", "fill(s, 1.0 * double_to_bits(p));", "from the bits"),
        ("", "union { double d; int i; } u = {p}; u.i = 1; fill(s, u.d);", "from the bits"),
        (PRODUCT + "derivative(f, x) { return y; }", "fill(s, f(p, p));", "needs derivative(f, y)"),
        (PRODUCT + "derivative(f, z) { return y; }", "fill(s, f(p, 1));", "is called 'z'"),
        (PRODUCT + "derivative(g, x) { return y; }", "fill(s, f(p, 1));", "'g'"),
        (PRODUCT + "derivative(f, x) { return normal(); }", "fill(s, f(p, 1));", "cannot draw"),
        (
            "double f(double x) { return x * p; } derivative(f, x) { return p; }",
            "fill(s, f(1));",
            "as a plain argument",
        ),
        (
            "typedef union { double d; long n; } U; U f(double x) { return (U){x}; }"
            "derivative(f, x) { return (U){1}; }",
            "fill(s, f(p).d);",
            "no array, pointer or union",
        ),
        (
            "per_event double y; double f(double x) { return y = x; }"
            "derivative(f, x) { return 1; }",
            "f(p); fill(s, y);",
            "must not change a floating global",
        ),
        (
            "double f(double x, double *y) { return *y = x; } derivative(f, x) { return 1; }",
            "double y; fill(s, f(p, &y));",
            "make the pointer const",
        ),
    ],
)
def test_what_has_no_derivative_is_refused(warpfold, head, body, words):
    kernel = warpfold.kernel(of(body, head))
    message = warpfold.fail(kernel, "-n", 1, "--grad", "p", status=2)
    assert words in message
    assert f"{kernel.name}:" in message


def test_bits_may_steer_and_may_be_given_a_derivative(warpfold):
    head = BITS + "derivative(half, x) { return 0.5; }"
    body = "fill(s, half(p * p) * (double_to_bits(p) & 1 ? 2 : 2) + signbit(p));"
    assert both_orders(warpfold, of(body, head)) == pytest.approx((1.4, 2))


@pytest.mark.parametrize(
    ("names", "words"),
    [("pp", "did you mean 'p'"), ("n", "only a float or a double"), ("p,p", "twice")],
)
def test_a_bad_request_is_refused(warpfold, names, words):
    kernel = of("fill(s, p * n);", "param int n = 2;")
    assert words in warpfold.fail(kernel, "-n", 1, "--grad", names, status=2)


def test_a_fault_reads_as_it_does_without_derivatives(warpfold, device):
    head = "double at(const double a[], int i) { return a[i] * p; }"
    kernel = warpfold.kernel(of("double a[3] = {p}; fill(s, at(a, event_number() / 9));", head))
    plain = warpfold.fail(kernel, "-n", 99, *HERE)
    assert "index 3" in plain
    assert warpfold.fail(kernel, "-n", 99, "--grad", "p", "--device", device) == plain


KEYED = """param double a = 2, b = 3; output sum s(key(int), regular(2, 0, 1));
output weighted mean m(key(int), key(long));
void event(void) {
    int n = event_number();
    if (n == 1) fill(s, -5, 0.2, 7.0);
    fill(s, n % 2, 0.2 * n, a * a * b * n);
    fill(m, n % 2, n % 2 * 5, a * a * n, b + n);
}"""


def test_outputs_with_keys_are_differentiated(warpfold, device):
    kernel, words = warpfold.kernel(KEYED), ("-n", 4, "--hessian")
    for shard in 0, 1:
        warpfold.run(kernel, *words, *HERE, "--shard", f"{shard}/2", "-o", f"{shard}.json")
    merged = json.loads(warpfold("merge", "0.json", "1.json", "--json").stdout)
    assert warpfold.run(kernel, *words, "--device", device)["digest"] == merged["digest"]
    s, m = merged["outputs"]["s"], merged["outputs"]["m"]
    assert s["grad"]["a"] == [[0, 0, 0, 0], [0, 24, 0, 0], [0, 12, 36, 0]]
    assert s["hessian"][2][2] == [[18, 12], [12, 0]]
    assert m["grad"]["a"] == [[5, "nan"], ["nan", pytest.approx(8.8)]]
    assert m["grad"]["b"][0][0] == -0.25


MEANS = """param double p[2] = {0.5, 2}; output mean m; output sum s;
output weighted histogram h(regular(2, 0, 1));
void event(void) { double x = uniform(); fill(m, exp(p[0] * x)); fill(h, x, p[1] * p[1]);
                   fill(s, p[0] * p[1] * x); }"""


def test_results_merge_resume_and_scale(warpfold):
    kernel, words = warpfold.kernel(MEANS), ("-n", 100, *TWICE)
    whole = warpfold.run(kernel, *words, "-o", "whole.json", "--checkpoint", "saved.json")
    assert warpfold.run(kernel, *words, "--checkpoint", "saved.json")["digest"] == whole["digest"]
    for shard in 0, 1:
        warpfold.run(kernel, *words, "--shard", f"{shard}/2", "-o", f"{shard}.json")
    merged = json.loads(warpfold("merge", "0.json", "1.json", "--json").stdout)
    assert (merged["digest"], merged["outputs"]) == (whole["digest"], whole["outputs"])

    scaled = json.loads(warpfold("add", "whole.json:4", "--json").stdout)["outputs"]
    for name, factor in ("m", 1), ("s", 4), ("h", 4):
        expected = factor * np.array(whole["outputs"][name]["hessian"])
        assert (np.array(scaled[name]["hessian"]) == expected).all()

    warpfold.run(kernel, "-n", 100, *HERE, "--shard", "1/2", "-o", "plain.json")
    assert "kernel" in warpfold("merge", "0.json", "plain.json", status=1).stderr


def test_each_format_has_the_rounded_derivatives(warpfold):
    words = ("-n", 100, *TWICE, "-o", "r.root", "-o", "r.txt", "-o", "r.html", "-o", "r.svg")
    m = warpfold.run(MEANS, *words)["outputs"]["m"]
    assert m["grad"]["p"][0] == pytest.approx(4 - 2 * math.exp(0.5), rel=0.2)
    for name in "r.html", "r.svg":
        assert "m.hessian" in (warpfold.folder / name).read_text()
    shown = (warpfold.folder / "r.txt").read_text().split("m.hessian\n")[1].split()
    assert (shown[0], float(shown[1])) == ("p[0]", pytest.approx(m["hessian"][0][0], 1e-5))
    with pytest.importorskip("uproot").open(warpfold.folder / "r.root") as file:
        assert list(file["m.grad"].values()) == m["grad"]["p"]
        assert file["s.hessian"].values()[0, 1] == file["s.hessian"].values()[1, 0] != 0


REGIONS = """param double p[2] = {0.5, 2};
output weighted histogram h(category("in", "out", name = "region"), regular(2, 0, 1));
output weighted mean m(category("in", "out", name = "region"));
output integral area;
void event(void) {
    double x = uniform();
    int region = uniform() < 0.5;
    fill(h, region, x, exp(p[0] * x) * p[1]);
    fill(m, region, p[0] * p[0] * x, p[1] + x);
    fill(area, p[0] * p[1] * x);
}"""


def test_pieces_and_samples_keep_their_derivatives(warpfold):
    uproot = pytest.importorskip("uproot")
    kernel, words = warpfold.kernel(REGIONS), ("-n", 100, *TWICE)
    whole = warpfold.run(kernel, *words, "--split", "{output}_{region}", "-o", "r.root")["outputs"]
    with uproot.open(warpfold.folder / "r.root") as file:
        assert file["h_out.grad"].values().tolist() == whole["h"]["grad"]["p"][1][1:-1]
        assert file["m_in.grad"].values().tolist() == whole["m"]["grad"]["p"][0]
        assert file["m_out.hessian"].values().tolist() == whole["m"]["hessian"][1]
        assert file["area.hessian"].values().tolist() == whole["area"]["hessian"]

    np.save(warpfold.folder / "x.npy", np.array([1.0, 2]))
    samples = {"a": {"files": ["x.npy"], "scale": 10}, "data": ["x.npy"]}
    (warpfold.folder / "samples.json").write_text(json.dumps(samples))
    kernel = of("fill(s, p * p * x);", "input double x;", 2)
    warpfold.run(kernel, "--samples", "samples.json", *TWICE, "-o", "s.root")
    with uproot.open(warpfold.folder / "s.root") as file:
        found = [file[name].values().item() for name in ("s_a.grad", "s_a.hessian", "s_data.grad")]
    assert found == [120, 60, 12]
