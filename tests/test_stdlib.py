"""The standard library through real kernels: the right values, and the same bits on every device.

tests/unit/test_maths.c holds the maths to 1 ulp. Here the reference is only checked loosely, to
show that the devices agree on something meaningful.
"""

import csv
import math

import numpy as np
import pytest

UNARY = """exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh
    acosh atanh cbrt erf erfc lgamma tgamma sqrt fabs floor ceil trunc round rint nearbyint logb
    ilogb""".split()
BINARY = "pow atan2 hypot fmod remainder fmin fmax fdim copysign nextafter".split()

MATHS = """
#define F(name) %(name)s
typedef %(real)s real;
output rows values(double x, double y, %(fields)s, double others[10]);

const double specials[16] = {0, INFINITY, NAN, 1, 0.5, 2, 3, M_PI_2, 88.8, 709.9, 745, 1e22,
                             5e-324, 1e-44, 3e38, 1.7e308};

// The first 1024 events are all the pairs of special values. After that, neighbours differ in kind.
real argument(int shift) {
    int n = event_number() >> shift;
    if (event_number() < 1024) return n & 16 ? -specials[n & 15] : specials[n & 15];
    if (event_number() %% 3 == 0) return %(real)s_from_bits(random_bits());
    return (uniform() - 0.5) * (event_number() %% 3 == 1 ? 3 : 200);
}

void event(void) {
    real x = argument(0), y = argument(5), sine, cosine, whole;
    int exponent, n = (int)(random_bits() %% 4400) - 2200;
    F(sincos)(x, &sine, &cosine);
    real fraction = F(frexp)(x, &exponent), part = F(modf)(x, &whole);
    int classes = fpclassify(x) + 8 * signbit(x) + 16 * isnormal(x) + 32 * isnan(x) + 64 * isinf(x);
    double others[10] = {sine, cosine, fraction, exponent, part, whole, F(ldexp)(x, n), classes,
                         F(fma)(x, y, x), %(real)s_to_bits(x - y) >> 12};
    fill(values, x, y, %(calls)s, others);
}
"""


def rows_on(warpfold, devices, kernel, *words):
    """The rows of the output `values`, after checking that all devices give one digest."""
    path = warpfold.folder / "values.csv"
    kernel = warpfold.kernel(kernel)
    wanted = warpfold.run(kernel, *words, "--device", "reference", "--rows", f"values={path}")
    for name in set(devices) - {"reference"}:
        assert warpfold.run(kernel, *words, "--device", name)["digest"] == wanted["digest"], name
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("real", ["double", "float"])
def test_maths_has_the_same_bits_everywhere(warpfold, devices, real):
    calls = [f"F({name})(x)" for name in UNARY] + [f"F({name})(x, y)" for name in BINARY]
    kernel = MATHS % {
        "name": "name" if real == "double" else "name##f",
        "real": real,
        "fields": ", ".join(f"double of_{name}" for name in UNARY + BINARY),
        "calls": ", ".join(calls),
    }
    rows = rows_on(warpfold, devices, kernel, "-n", 4096)
    assert len(rows) == 4096
    x = np.array([float(row["x"]) for row in rows])
    with np.errstate(all="ignore"):
        for name in ["log", "sin", "tanh", "cbrt", "floor"]:
            got = [float(row[f"of_{name}"]) for row in rows]
            np.testing.assert_allclose(got, getattr(np, name)(x), rtol=2e-7, atol=1e-44)


@pytest.mark.parametrize("call", ["lround(1e19 + x)", "llrintf(NAN + x)"])
def test_rounding_to_an_integer_that_does_not_fit_fails_the_run(warpfold, device, call):
    kernel = f"output sum s; void event(void) {{ float x = uniform(); fill(s, {call}); }}"
    assert "fit" in warpfold.fail(kernel, "-n", 5, "--device", device)


def test_rounding_a_constant_nan(warpfold, device):
    # A device's compiler works these out itself, with other code than it runs.
    calls = [f"{name}{f}" for name in ("floor", "ceil", "trunc", "rint") for f in ("", "f")]
    tests = " ".join(f"if (isnan({call}(NAN + x))) fill(n);" for call in calls)
    kernel = f"output count n; void event(void) {{ float x = event_number(); {tests} }}"
    assert warpfold.run(kernel, "-n", 1, "--device", device)["outputs"]["n"]["value"] == 8


def test_philox_known_answers(warpfold, device, shared_data):
    lines = shared_data("vectors/philox_kat.txt").read_text().splitlines()
    vectors = [line.split()[2:] for line in lines if line.split()[:2] == ["philox4x32", "10"]]
    words = np.array([[int(word, 16) for word in vector] for vector in vectors], dtype=np.uint32)
    np.save(warpfold.folder / "vectors.npy", words)
    kernel = """
        input uint32_t v[10];
        output count right;
        void event(void) {
            uint32_t counter[4] = {v[0], v[1], v[2], v[3]}, key[2] = {v[4], v[5]}, block[4];
            philox4x32(counter, key, block);
            for (int i = 0; i < 4; i++)
                if (block[i] == v[6 + i]) fill(right);
        }"""
    result = warpfold.run(kernel, "vectors.npy", "--device", device)
    assert result["outputs"]["right"]["value"] == 4 * len(vectors) == 12


def test_estimated_floats_are_the_rounded_doubles(warpfold):
    """Their estimates leave the hard cases to the double functions, so no bit may differ."""
    kernel = """
        output count right;
        #define TRY(g) if (float_to_bits(g##f(x)) == float_to_bits((float)g(x))) fill(right);
        void event(void) {
            float x = float_from_bits(event_number() << 9 | random_bits() >> 55);
            TRY(erf) TRY(erfc) TRY(cbrt)
        }"""
    result = warpfold.run(kernel, "-n", 2**23, "--device", "cpu", "--schedule", "effort=1,lanes=8")
    assert result["outputs"]["right"]["value"] == 3 * 2**23


def philox(position, stream, key):
    """P of docs/language.md, as its two halves."""
    low = 2**32 - 1
    c = [position & low, position >> 32, stream & low, stream >> 32]
    k = [key & low, key >> 32]
    for _ in range(10):
        a, b = c[0] * 0xD2511F53, c[2] * 0xCD9E8D57
        c = [b >> 32 ^ c[1] ^ k[0], b & low, a >> 32 ^ c[3] ^ k[1], a & low]
        k = [k[0] + 0x9E3779B9 & low, k[1] + 0xBB67AE85 & low]
    return c[0] | c[1] << 32, c[2] | c[3] << 32


def draws(position, stream, key):
    while True:
        yield from philox(position, stream, key)
        position += 1


def uniform(bits):
    return ((bits >> 12) + 0.5) / 2**52


def test_floats_share_draws_in_pairs(warpfold, devices):
    kernel = """
        output rows values(float a, uint64_t between, float b, float c, float fresh);
        void event(void) {
            for (int i = 0; i < event_number() % 3 * 2; i++) uniformf();
            float a = uniformf();
            uint64_t between = random_bits();
            float b = uniformf(), c = uniformf();
            reseed(7, 0);
            fill(values, a, between, b, c, uniformf());
        }"""

    def of_word(word):
        return ((word % 2**32 >> 9) + 0.5) / 2**23

    fresh = next(draws(2**63, 7, philox(2**64 - 1, 2**64 - 1, 0)[0]))
    rows = rows_on(warpfold, devices, kernel, "-n", 40)
    assert len(rows) == 40
    for event, row in enumerate(rows):
        stream = draws(0, event, 0)
        *_, pair, between, last = (next(stream) for _ in range(3 + event % 3))
        found = [np.float32(row[name]) for name in ("a", "b", "c", "fresh")]
        assert found == [of_word(word) for word in (pair, pair >> 32, last, fresh)]
        assert int(row["between"]) == between


def test_streams_follow_the_manual(warpfold, devices):
    # Events skip different numbers of draws, so lanes disagree on whether half a block is left.
    kernel = """
        output rows values(uint64_t bits, double u, double n1, double n2, double n3,
                           uint64_t own1, uint64_t own2, uint64_t own3, double own_normal);
        void event(void) {
            for (int i = 0; i < event_number() % 4; i++) random_bits();
            uint64_t bits = random_bits();
            double u = uniform(), n1 = normal(), n2 = normal(), n3 = normal();
            reseed(0xfedcba9876543210, event_number() % 3 << 40);
            fill(values, bits, u, n1, n2, n3,
                 random_bits(), random_bits(), random_bits(), normal());
        }"""
    seed, first = 0x123456789ABCDEF, 2**32 - 20
    span = ["-n", 2**33, "--events", f"{first}:{first + 40}", "--seed", seed]
    rows = rows_on(warpfold, devices, kernel, *span)
    assert len(rows) == 40

    def normal_pair(stream):
        radius = math.sqrt(-2 * math.log(uniform(next(stream))))
        angle = 2 * math.pi * uniform(next(stream))
        return [radius * math.cos(angle), radius * math.sin(angle)]

    for event, row in enumerate(rows, first):
        stream = draws(0, event, seed)
        for _ in range(event % 4):
            next(stream)
        assert int(row["bits"]) == next(stream)
        assert float(row["u"]) == uniform(next(stream))
        normals = normal_pair(stream) + normal_pair(stream)[:1]

        key = (event % 3 << 40) ^ philox(2**64 - 1, 2**64 - 1, seed)[0]
        stream = draws(2**63, 0xFEDCBA9876543210, key)
        assert [int(row[f"own{i}"]) for i in (1, 2, 3)] == [next(stream) for _ in range(3)]
        normals += normal_pair(stream)[:1]
        got = [float(row[name]) for name in ("n1", "n2", "n3", "own_normal")]
        assert got == pytest.approx(normals, rel=2e-15, abs=0)


def test_first_draws_are_frozen(warpfold):
    # Seed 0 and event 0 make the all-zero block of the generator's published test vectors.
    kernel = """
        output rows values(uint64_t first, uint64_t second);
        void event(void) { fill(values, random_bits(), random_bits()); }"""
    (row,) = rows_on(warpfold, [], kernel, "-n", 1, "--seed", 0)
    assert (int(row["first"]), int(row["second"])) == (0xE169C58D6627E8D5, 0x9B00DBD8BC57AC4C)


def test_four_vectors(warpfold, devices):
    def mass(pt1, eta1, phi1, pt2, eta2, phi2):
        return math.sqrt(2 * pt1 * pt2 * (math.cosh(eta1 - eta2) - math.cos(phi1 - phi2)))

    wanted = {
        "p4_pt(a)": 40,
        "p4_eta(a)": -1.5,
        "p4_phi(a)": 3,
        "p4_theta(a)": 2 * math.atan(math.exp(1.5)),
        "p4_p(a)": 40 * math.cosh(1.5),
        "p4_mass(p4_add(a, b))": mass(40, -1.5, 3, 25, 0.5, -3),
        "p4_dot(a, b)": mass(40, -1.5, 3, 25, 0.5, -3) ** 2 / 2,
        "p4_mass2(p4_sub(a, b))": -(mass(40, -1.5, 3, 25, 0.5, -3) ** 2),
        "p4_mass(p4_sub(a, b))": 0,
        "p4_delta_phi(a, b)": 6 - 2 * math.pi,
        "p4_delta_r(a, b)": math.hypot(2, 6 - 2 * math.pi),
        "p4_energy(c)": 85,
        "p4_rapidity(c)": math.atanh(12 / 85),
        "p4_mass(p4_scale(c, 2))": 168,
        "p4_mass(p4_from_pxpypze(3, 4, 12, 85))": 84,
        "p4_mass(p4_from_ptetaphie(3, 0, 1, 5))": 4,
        "p4_mass(p4_from_ptetaphim(7e3, 9, 1, -0.000511))": 0.000511,
        "p4_rapidity(p4_from_ptetaphim(1, 25, 1, 0))": 25,
        "p4_mass(p4_add(zero, c))": 84,
        "p4_eta(zero)": 0,
        "p4_eta(p4_from_pxpypzm(0, 0, -1, 1))": -math.inf,
        "delta_phi(-3, 3)": 2 * math.pi - 6,
        "delta_phi(0.25, 1)": -0.75,
        "delta_phi(1e30, 0)": math.remainder(1e30, 2 * math.pi),
        "delta_r(1, 0.5, 1.3, 0.9)": 0.5,
    }
    kernel = f"""
        #include <physics.wf>
        param double pt = 40;
        output rows values(double value);
        void event(void) {{
            p4 a = p4_from_ptetaphim(pt, -1.5, 3, 0), b = p4_from_ptetaphim(25, 0.5, -3, 0);
            p4 c = p4_from_pxpypzm(3, 4, 12, 84), zero;
            {" ".join(f"fill(values, {expression});" for expression in wanted)}
        }}"""
    rows = rows_on(warpfold, devices, kernel, "-n", 1)
    got = {name: float(row["value"]) for name, row in zip(wanted, rows, strict=True)}
    assert got == pytest.approx(wanted, rel=1e-14, abs=0)
