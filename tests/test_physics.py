"""The helpers of physics.wf that go beyond components: accurate masses, boosts and sorting."""

import csv
import math

import pytest

ELECTRON = 0.000511


def mass_of_two(p, m, angle):
    """Of two particles with equal momenta and masses."""
    return 2 * math.hypot(m, p * math.sin(angle / 2))


def electrons(angle):
    return (
        f"p4_add(p4_from_ptetaphim(pt, 0, 1, {ELECTRON}), "
        f"p4_from_ptetaphim(pt, 0, 1 + {angle}, {ELECTRON}))"
    )


# An expression, its value, and the relative error that docs/physics.md allows.
VALUES = [
    *(
        (f"p4_mass({electrons(angle)})", mass_of_two(1000, ELECTRON, angle), 1e-12 + 2e-16 / angle)
        for angle in [2.0**-k for k in (0, 4, 5, 6, 7, 10, 17, 23, 30)]
    ),
    (f"p4_mass({electrons(0)})", 2 * ELECTRON, 1e-14),
    ("p4_mass(p4_add(zero, fast))", 0.1, 1e-15),
    ("p4_mass(p4_add(p4_add(fast, fast), fast))", 0.3, 1e-14),
    ("p4_mass(p4_sub(p4_scale(fast, 4), fast))", 0.3, 1e-14),
    ("p4_dot(fast, fast)", 0.01, 1e-14),
    ("transverse_mass(40, 3, 25, -3)", math.sqrt(2000 * (1 - math.cos(6))), 1e-14),
    ("transverse_mass(4, 1, 9, 1 + 0x1p-30)", 6 * 2.0**-30, 1e-14),
    ("p4_mt(c)", math.hypot(84, 5), 1e-15),
    ("p4_boost_to_rest(c, c).e", 84, 1e-15),
    ("1 + p4_p(p4_boost_to_rest(c, c))", 1, 1e-14),
    ("p4_boost_to_rest(fast, fast).e", 0.1, 1e-14),
    ("p4_boost_from_rest(p4_from_pxpypzm(0, 0, 0, 42), c).pz", 6, 1e-15),
    ("p4_boost_from_rest(p4_boost_to_rest(d, c), c).px", 1, 1e-14),
    ("p4_boost_from_rest(p4_boost_to_rest(d, c), c).e", math.sqrt(30), 1e-14),
    ("p4_mass(p4_boost_from_rest(d, fast))", 4, 1e-15),
    ("p4_boost(d, 0, 0, 0.6).pz", 1.25 * (3 + 0.6 * math.sqrt(30)), 1e-14),
    ("p4_boost(d, 0, 0, 0.6).e", 1.25 * (math.sqrt(30) + 0.6 * 3), 1e-14),
    ("p4_boost(d, 0, 0, 0.6).py", -2, 0),
    ("p4_boost(d, 0, 0, 0).px", 1, 0),
]

SORTING = """
#include <physics.wf>
output rows values(double given[7], int up[7], double keys[7], int down[7], double by_px[7]);

double px(p4 v) { return v.px; }

void event(void) {
    double given[7], a[7], b[7], by_px[7];
    int up[7], down[7], n = event_number() % 8;
    p4 v[7];
    for (int i = 0; i < 7; i++) {
        given[i] = a[i] = b[i] = uniform() < 0.15 ? NAN : floor(5 * uniform()) - 2;
        up[i] = down[i] = i;
        v[i] = p4_from_pxpypze(given[i], i, 0, 9);
    }
    sort_by_key(up, a, n);
    sort_by_key_descending(down, b, n);
    p4_sort_descending(v, n, px);
    for (int i = 0; i < 7; i++) by_px[i] = v[i].py;
    fill(values, given, up, b, down, by_px);
}
"""


def rows(warpfold, kernel, events):
    """The values of the reference's rows, after checking that the CPU agrees."""
    path, kernel = warpfold.folder / "values.csv", warpfold.kernel(kernel)
    result = warpfold.run(kernel, "-n", events, "--device", "reference", "--rows", f"values={path}")
    assert warpfold.run(kernel, "-n", events, "--device", "cpu")["digest"] == result["digest"]
    with path.open() as file:
        return [[float(cell) for cell in row] for row in list(csv.reader(file))[1:]]


def test_masses_and_boosts_keep_their_digits(warpfold):
    kernel = f"""
        #include <physics.wf>
        param double pt = 1000;
        output rows values(double value);
        void event(void) {{
            p4 fast = p4_from_ptetaphim(7 * pt, 4, 1, 0.1), zero;
            p4 c = p4_from_pxpypzm(3, 4, 12, 84), d = p4_from_pxpypzm(1, -2, 3, 4);
            {" ".join(f"fill(values, {expression});" for expression, _, _ in VALUES)}
        }}"""
    for (found,), (expression, value, error) in zip(rows(warpfold, kernel, 1), VALUES, strict=True):
        assert found == pytest.approx(value, rel=error, abs=0), expression


def test_sorting_is_stable_and_puts_nan_last(warpfold):
    def order(keys, n):
        last = [math.inf if math.isnan(key) else key for key in keys]
        return [*sorted(range(n), key=last.__getitem__), *range(n, 7)]

    found = rows(warpfold, SORTING, 200)
    assert len(found) == 200
    for event, row in enumerate(found):
        given, up, keys, down, by_px = (row[i : i + 7] for i in range(0, 35, 7))
        assert up == order(given, event % 8)
        assert down == by_px == order([-key for key in given], event % 8)
        assert str(keys) == str([given[int(i)] for i in down])
