"""Sums with axes: every way into their tiles gives the right bits, and so does every way out."""

import base64
import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from stored import RELEASED

KERNEL = """
input int k;
input double w;
param int step = 20;
output weighted histogram some(integer(0, 700)), same(integer(0, 5)), twice(integer(0, 5));
output weighted mean profile(integer(0, 3));
output sum total(integer(0, 700)), looped(integer(0, 3));
output histogram counts(integer(0, 700));
output mean plain(integer(0, 700)), alike(integer(0, 40));
output sum fixed(integer(0, 3)), long_loop(integer(0, 40));
void event() {
    if (k % 3) fill(some, k, w);
    fill(same, k % 5, w);
    for (int i = 0; i < 2; i++)
        if (k > 100 * i) fill(twice, (k + i) % 5, w);
    fill(profile, k % 3, k * 0.1, w);
    fill(total, k, w);
    for (int i = 0; i < 3; i++) {
        if (k % 2) fill(looped, i, w * i);
        fill(counts, i);
    }
    if (k % 5) fill(counts, k);
    if (k % 7) fill(plain, k, w);
    fill(fixed, 1, w);
    fill(fixed, k % 3, w);
    for (int i = 0; i < 41; i += step) {
        if (k % 4) fill(alike, i, w);
        fill(long_loop, i, w);
    }
}
"""
COUNT = 30_000


def weights(name):
    rng = np.random.default_rng(1)
    usual = rng.normal(size=COUNT)
    special = [np.nan, np.inf, -np.inf, 5e-324, -0.0, 1.7e308, 1e-300]
    return {
        "usual": usual,
        "zeros first": usual * (np.arange(COUNT) > 1000),
        "drifting": usual * np.exp2(np.linspace(-300, 300, COUNT).round()),
        "wide": usual * np.exp2(rng.integers(-1070, 1020, COUNT)),
        "special": np.where(rng.random(COUNT) < 0.002, rng.choice(special, COUNT), usual),
        # After the first have set the base, these fill a word within a few thousand fills.
        "filling": np.where(np.arange(COUNT) < 64, 1.0, 511.75),
        "stashing": np.where(np.arange(COUNT) % 3, 1.0, 1.9 * 2.0**109),  # the same for misses
        "emptying": np.where(np.arange(COUNT) < 64, 1.0, -511.75),
    }[name]


NAMES = ["usual", "zeros first", "drifting", "wide", "special", "filling", "emptying", "stashing"]


def columns(name):
    keys = np.random.default_rng(2).integers(-1, 702, COUNT).astype("i4")
    return {
        "k": np.full_like(keys, 101) if name in NAMES[-3:] else keys,
        "w": weights(name),
    }


@pytest.fixture(scope="module")
def kernel(wf):
    return wf.Kernel(KERNEL)


@pytest.fixture(scope="module")
def expected(kernel):
    with pytest.warns(match="not finite|infinite|NaN"):
        return {name: kernel.run(columns(name), device="reference") for name in NAMES}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("schedule", ["lanes=1", "isa=portable,lanes=4", "lanes=4", "lanes=16"])
def test_a_core_gives_the_bits_of_the_reference(kernel, expected, schedule):
    for name in NAMES:
        job = kernel.bind(columns(name), device="cpu", threads=1, schedule=schedule)
        for _ in range(2):  # the second starts with the bases that the first left
            assert job.run().digest == expected[name].digest, name


RUNS = """
input int k;
input double w;
input float factors[37];
output weighted histogram both(integer(0, 3), integer(0, 30));
output sum one(integer(0, 37)), narrow(integer(-9, 40), integer(0, 2));
output mean late(integer(0, 2), integer(3, 36), integer(0, 3));
void event() {
    for (int i = 0; i < 37; i++) {
        fill(both, k % 3, i, w * factors[i]);
        if ((i + k) % 5) fill(one, i, w * factors[i]);
        if (i > 2) fill(narrow, i, k % 2, (float)w * factors[i - 3]);
        fill(late, k % 2, i, k % 3, w);
    }
}
"""


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("lanes", ["isa=portable,lanes=8", "lanes=12", "lanes=16"])
def test_lanes_across_a_loop_fill_runs_of_cells(wf, lanes):
    kernel = wf.Kernel(RUNS)
    factors = np.random.default_rng(3).normal(size=(6000, 37)).astype("f4")
    for name in ("usual", "special", "wide", "filling"):
        data = {key: column[:6000] for key, column in columns(name).items()}
        data["factors"] = factors if name != "filling" else np.ones_like(factors)
        job = kernel.bind(data, device="cpu", threads=1, schedule=f"spread=on,{lanes}")
        result = job.run()
        assert "spread=on" in result.devices[0]["schedule"]
        assert result.digest == kernel.run(data, device="reference").digest, name


def test_many_weights_are_spread_by_default_and_count_their_steps(wf):
    pa = pytest.importorskip("pyarrow")
    kernel = wf.Kernel(
        "input float w[]; output weighted histogram h(integer(0, 3), integer(0, 99));"
        "void event() { for (int i = 0; i < len(w); i++) fill(h, event_number() % 3, i, w[i]); }"
    )
    offsets = np.r_[np.arange(3000, dtype="i4") * 100, 300_001].astype("i4")
    data = {
        "w": pa.ListArray.from_arrays(offsets, np.resize(weights("usual"), 300_001).astype("f4"))
    }
    result = kernel.bind(data, device="cpu", threads=1, max_steps=101).run()
    assert "spread=on" in result.devices[0]["schedule"]
    assert result.digest == kernel.run(data, device="reference").digest
    with pytest.raises(wf.Error, match="2999"):
        kernel.bind(data, device="cpu", threads=1, max_steps=100, schedule="spread=on").run()


LARGE = """
input int k;
input double w;
output weighted histogram many(integer(0, 50000));
output sum few(integer(0, 9)), single(integer(0, 30000));
output mean profile(integer(0, 9000));
output histogram counts(integer(0, 70000));
void event() {
    fill(many, k * 64 + event_number() % 2 * 2048, w);
    fill(few, k % 9, w);
    // These all compete for a few rows of a GPU's local tile.
    if (k % 3) fill(single, (k + event_number() % 2) % 14 * 2048, (float)w);
    if (k % 5) fill(profile, (k + event_number()) % 4 * 2048, w);
    fill(counts, k * 99);
}
"""


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rows", [False, True])  # with rows, a GPU drains after every chunk
def test_large_sums_leave_a_device_whole(wf, device, rows):
    source = LARGE.replace("void event() {", "output rows r(int k); void event() { fill(r, k);")
    kernel = wf.Kernel(source if rows else LARGE)
    for name in ["usual"] if rows else ["wide", "special", "emptying"]:
        job = kernel.bind(columns(name), device=device)
        digest = kernel.run(columns(name), device="reference").digest
        assert [job.run().digest for _ in range(2)] == [digest] * 2, name


def test_computed_edges_are_the_axes_own(wf, device):
    axes = [(100, -4, 4), (30, -0.1, 0.7), (7, 1e9, 1e9 + 1), (64, -3.3e-200, -1e-201), (999, 0, 1)]
    names = range(len(axes))
    kernel = wf.Kernel(
        "input double x;"
        + "".join(f"output histogram h{k}(regular{axes[k]});" for k in names)
        + "void event() {"
        + "".join(f"fill(h{k}, x);" for k in names)
        + "}"
    )
    empty = kernel.run({"x": np.zeros(0)}, device="reference")
    edges = [empty[f"h{k}"].axes[0].edges for k in names]
    x = np.concatenate(edges)
    x = np.concatenate([x, np.nextafter(x, np.inf), np.nextafter(x, -np.inf)])
    result = kernel.bind({"x": x}, device=device).run()
    for k in names:
        expected = np.bincount(np.searchsorted(edges[k], x, "right"), minlength=axes[k][0] + 2)
        assert result[f"h{k}"].values(flow=True).tolist() == expected.tolist()


@pytest.mark.filterwarnings("ignore")
def test_only_a_comparison_that_holds_rules_out_nan(wf, device, tmp_path):
    tests = {"x > 0": 0, "!(x > 0)": 2, "x != 1": 2, "!(x != 1)": 0, "x < 0 || y > 0": 1}
    tests |= {"fabsf(x) <= 5 && y > 0": 0, "x * y == x * y || y < 0": 1}
    kernel = wf.Kernel(
        "input float x, y;"
        + "".join(f"output histogram h{k}(regular(2, 0, 1));" for k in range(len(tests)))
        + "void event() {"
        + "".join(f"if ({test}) fill(h{k}, -x);" for k, test in enumerate(tests))
        + "}"
    )
    data = {"x": np.array([np.nan, np.nan, 1], "f4"), "y": np.array([1, -1, 1], "f4")}
    kernel.bind(data, device=device).run().save(tmp_path / "result.json")
    outputs = json.loads((tmp_path / "result.json").read_text())["outputs"]
    assert [output["nans"] for output in outputs.values()] == list(tests.values())


@pytest.mark.filterwarnings("ignore")
def test_products_of_extreme_values_have_the_references_bits(wf, device):
    kernel = wf.Kernel(
        """input double x, w;
        output weighted mean wide(integer(0, 121)), mixed(integer(0, 121));
        void event() {
            fill(wide, event_number(), x, w);
            fill(mixed, event_number(), (float)x, w);
        }"""
    )
    values = [np.nan, np.inf, -np.inf, 0, -0.1, 1.7e308, -1e160, 3e38, 1e-40, 1e-160, 5e-324]
    data = {"x": np.repeat(values, 11), "w": np.tile(values, 11)}
    digest = kernel.run(data, device="reference").digest
    assert kernel.bind(data, device=device).run().digest == digest


def test_means_near_a_tie_are_rounded_once(wf):
    kernel = wf.Kernel(
        "input int k; input double w; output mean m(integer(0, 600));"
        "void event() { fill(m, k, w); }"
    )
    rng = np.random.default_rng(4)
    middles = [(x, math.ulp(x) / 2) for x in rng.integers(2**49, 2**50, 600) * 2.0**-49]
    nudges = rng.integers(-9, 10, 600) * np.exp2(rng.integers(-70, -58, 600))
    cases = [[3 * x, 3 * half, nudge] for (x, half), nudge in zip(middles, nudges, strict=True)]
    data = {"k": np.arange(600, dtype="i4").repeat(3), "w": np.ravel(cases)}
    means = kernel.run(data, device="reference")["m"].values()
    assert means.tolist() == [float(sum(map(Fraction, case)) / 3) for case in cases]


def exact_sums(name):
    data, sums = columns(name), [Fraction(0)] * 702
    for k, w in zip(data["k"], data["w"], strict=True):
        sums[min(k, 700) + 1] += Fraction(w)
    return sums


@pytest.mark.parametrize("name", ["usual", "drifting", "wide", "emptying"])
def test_values_are_rounded_once(expected, name):
    sums = exact_sums(name)
    assert expected[name]["total"].values(flow=True).tolist() == [float(x) for x in sums]
    for factor in (0.37, -3.0, 2.0**-70):
        scaled = (expected[name] * factor)["total"].values(flow=True)
        assert scaled.tolist() == [float(x * Fraction(factor)) for x in sums]


def test_a_far_digit_breaks_a_tie(wf):
    kernel = wf.Kernel(
        "input int k; input double w; output sum s(integer(0, 999));void event() { fill(s, k, w); }"
    )
    cases = [
        [sign * first * 2.0**shift, half * 2.0 ** (shift - 53), rest * 2.0 ** (shift - 200)]
        for shift in range(32)
        for sign in (1, -1)
        for first in (1, 1 + 2.0**-52)
        for half in (1, -0.5)
        for rest in (-1, 0, 1)
    ]
    data = {"k": np.arange(len(cases), dtype="i4").repeat(3), "w": np.ravel(cases)}
    values = kernel.run(data, device="reference")["s"].values()
    assert values[: len(cases)].tolist() == [math.fsum(case) for case in cases]


@pytest.mark.parametrize("name", ["usual", "wide", "special"])
def test_a_pickle_keeps_every_bit_and_shows_damage(wf, expected, name):
    result = expected[name]
    saved = pickle.dumps(result)
    loaded = pickle.loads(saved)
    assert (loaded.digest, repr(loaded)) == (result.digest, repr(result))
    damaged = bytearray(saved)
    damaged[len(saved) // 2] ^= 1
    with pytest.raises(wf.Error, match="damaged"):
        pickle.loads(damaged)


@pytest.mark.parametrize("bins", [4997, 4998, 4999])  # each ends its base64 in another way
def test_a_large_result_is_packed_as_the_manual_says(wf, tmp_path, bins):
    kernel = wf.Kernel(
        f"input int k; input double w; output mean m(integer(0, {bins}));"
        "void event() { fill(m, k, w); }"
    )
    data = {"k": np.arange(COUNT, dtype="i4") % bins, "w": weights("usual")}
    result, path = kernel.run(data, device="reference"), tmp_path / "result.json"
    result.save(path)
    saved = json.loads(path.read_text())
    assert saved["format"] == 3
    state = saved["state"][0]
    counts = np.frombuffer(base64.b64decode(state["fills"]["words"]), "<u8")
    assert counts[1:-1].tolist() == np.bincount(data["k"]).tolist()
    planes = [(e, np.frombuffer(base64.b64decode(text), "<i4")) for e, text in state["x"]["planes"]]
    for k in (0, bins - 1):
        found = sum(int(digits[k + 1]) * Fraction(2) ** e for e, digits in planes)
        assert found == sum(map(Fraction, data["w"][k::bins]))

    text, first = path.read_text(), state["x"]["planes"][0]
    path.write_text(text.replace("/", "\\/"))
    assert wf.load(path).digest == result.digest
    for old, new in [
        (first[1], first[1][:-4]),
        (first[1], first[1][:99] + "*" + first[1][100:]),
        (first[1], first[1][:99] + "AB"[first[1][99] == "A"] + first[1][100:]),
        (f"[{first[0]}, ", f"[{first[0] + 1}, "),
        (f"[{first[0]}, ", f"[{first[0] + 32}, "),
    ]:
        path.write_text(text.replace(old, new))
        with pytest.raises(wf.Error, match="damaged"):
            wf.load(path)


def test_a_weighted_bin_takes_little_address_space(python):
    script = """
import numpy as np, warpfold
def mapped():
    return int(open("/proc/self/statm").read().split()[0]) * 4096
kernel = warpfold.Kernel("input double x, w;"
    "output weighted histogram h(regular(2000, 0, 1), regular(2000, 0, 1));"
    "void event() { fill(h, x, x, w); }")
rng = np.random.default_rng(1)
data = {"x": rng.random(5000), "w": np.exp2(rng.uniform(-10, 10, 5000))}
job = kernel.bind(data, device="cpu", threads=1)
before = mapped()
result = job.run()
print((mapped() - before) / 2002**2)
"""
    assert float(python(script)) < 128  # with the result's own


def test_a_stored_pickle_opens(wf):
    folder = RELEASED / "format2"
    loaded = pickle.loads((folder / "whole.pickle").read_bytes())
    assert repr(loaded) == repr(wf.load(folder / "whole.json"))
