"""Derivatives through each part of the language and its libraries, against differences."""

import numpy as np
import pytest

HEAD = """#include <complex.h>
#include <generation.wf>
#include <physics.wf>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tracking.wf>
param struct { double a, b; } p;
#define a p.a
#define b p.b
table struct { double x, y; } knots[];

double power(double x, int n) { return n ? n % 2 ? x * power(x, n - 1) : power(x * x, n / 2) : b; }
double tree(double x, int n) { return n ? tree(x * a, n - 1) * cos(tree(x + b, n - 1)) : sin(x); }
double raised(double x, int n) { return n ? x * raised(x, n - 1) : 1; }
derivative(raised, x) { return n * result / x; }
recursive(8) power, raised;
recursive(4) tree;

per_event double level = 1, history[70];
void rise(double x) { per_event int k; history[k++] = level = level * x + b; }

inline field_cell magnet(vec3 at) { return formula_field((vec3){0, b * at.z, 3 * a}); }
"""
COMPLEX = """csqrt cexp clog csinh ccosh ctanh csin ccos ctan casin cacos catan casinh cacosh catanh
conj cproj cabs carg"""
BODIES = [
    *(f"return creal({name}(CMPLX(a, b)) * CMPLX(1, 0.7));" for name in COMPLEX.split()),
    "return creal((a + 2 * I) / (b - a * I) * (a + b * I) + (b + I) / (double complex)a);",
    "return cimag(cpow(a + b * I, b - a * I) + cpow(a + b * I, 3) + cpow(a + I, 1.625 + b));",
    """double v[5] = {a, b, a * b, 2}, *at = v, x = a, y = b, *larger = a > b ? &x : &y;
    for (; at < v + 4; at++) at[1] += sin(*at);
    *larger *= b;
    return *at * x * y;""",
    "double x = a; struct { double *to, by; } h = {&x, b}; *h.to *= h.by * x; return x;",
    "union { double d[2]; struct { double x, y; } s; } u = {{a * b}}; u.s.y = b; return u.s.x * b;",
    "union { double d; uint64_t bits; } u = {a * b}; return u.bits >> 63 ? u.d : u.d * a;",
    """union { double d; long n; } u[99];
    for (int i = 0; i < 99; i++) if (i % 3) u[i].d = sin(a * b + i); else u[i].n = i;
    return u[(int)(uniform() * 30) * 3 + 1].d * (u[3].n == 3) * u[5].d;""",
    "double x = a * b; long n; memcpy(&n, &x, 8); x = 0; memcpy(&x, &n, 8); return x * a;",
    """double v[3] = {a, b, a * b}, w[3];
    memcpy(w, v, sizeof v); memmove(w + 1, w, 16); memset(v, 0, 8);
    return w[1] * w[2] * v[2] + v[0];""",
    """double y = a; int n = 0;
    if (b > 0) goto in;
    top: y = sin(y) + b;
    in: y *= a;
    if (++n < 50) goto top;
    return y * y;""",
    """double y = a;
    for (int i = 0; i < 40; i++)
        switch (i % 3) { case 0: y *= b; case 1: y += a; break; default: y = sin(y); }
    return y;""",
    "return power(a, 11) + tree(a, 3) + raised(a * b, 3);",
    "for (int i = 0; i < 60; i++) rise(a); return level * history[3];",
    'double y = a; for (int i = 0; i < 50; i++) printf("%g\\n", y = y * b + a); return y;',
    """int i = 0;
    while (knots[i + 1].x < a * b) i++;
    double t = (a * b - knots[i].x) / (knots[i + 1].x - knots[i].x);
    return knots[i].y + t * t * (knots[i + 1].y - knots[i].y);""",
    "return a * a * rand() / RAND_MAX + a * b * normal() + draw_gamma(3, a * b);",
    "return draw_exponential(a) + draw_relativistic_breit_wigner(10 * a, b, 2, 20);",
    "double x = a - 0.6875; return b * pow(x, 3) + pow(x, 2) + pow(x, b > 0) + pow(b, -3);",
    "double k[3] = {a, b, a * b}; int i[3]; sort_by_key(i, k, 3); return k[0] + k[1] * k[2];",
    """p4 u = p4_from_ptetaphim(9 * a, b, a, 1), w = p4_add(u, p4_from_ptetaphie(9 * b, -a, 3, 40));
    return p4_mass(w) + p4_eta(p4_boost_to_rest(u, w)) + p4_delta_r(u, w);""",
    "p4 u = p4_from_pxpypzm(3, b, a - 0.6875, 1); return p4_eta(u) + p4_rapidity(u);",
    """p4 out[3]; double masses[] = {a, b, 0.1};
    return phase_space(p4_from_pxpypzm(1, 0, a, 5 * a), masses, 3, out) * out[1].px;""",
    """track t = {{0, 0, 0}, {0.6, 0, 0.8}, b};
    propagate(magnet, &t, axis_plane(2, 1), 10, 1e-10);
    return t.position.y;""",
]


def test_all_of_c_is_differentiated(warpfold):
    functions = "".join(f"double f{i}(void) {{\n{body}\n}}\n" for i, body in enumerate(BODIES))
    fills = "".join(f"fill(s, {i}, f{i}());\n" for i in range(len(BODIES)))
    kernel = warpfold.kernel(
        f"{HEAD}output sum s(integer(0, {len(BODIES)}));\n{functions}void event(void) {{{fills}}}"
    )
    (warpfold.folder / "knots.csv").write_text("x,y\n0,1\n0.2,3\n0.5,2\n")

    def run(step, *words):
        words += ("--set", f"p.a={0.6875 + step}", "--set", f"p.b={0.375 + step / 2}")
        words += ("--table", "knots=knots.csv", "-n", 1, "--device", "reference")
        return warpfold.run(kernel, *words)["outputs"]["s"]

    h, way = 2**-9, np.array([1, 0.5])
    values = [run(i * h)["value"]["storage"]["values"][1:-1] for i in range(-2, 3)]
    firsts, seconds = np.array([[1, -8, 0, 8, -1], [-1, 16, -30, 16, -1]]) @ values / 12
    found = run(0, "--grad", "p", "--hessian")
    for i, body in enumerate(BODIES):
        gradient = [found["grad"][name][1 + i] for name in ("p.a", "p.b")]
        assert way @ gradient == pytest.approx(firsts[i] / h, 1e-6, 1e-8), body
        assert way @ found["hessian"][1 + i] @ way == pytest.approx(
            seconds[i] / h**2, 1e-5, 1e-7
        ), body
