"""warpfold.sum by keys and warpfold.topk against Fractions and sorting; and such outputs."""

import math
import pickle
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest

from .test_arrays import DTYPES, layouts

KEY_DTYPES = [dtype for dtype in DTYPES if "f" not in dtype]


def rounded_sum(values):
    special = sum(x for x in values if not math.isfinite(x))
    if special:
        return special
    total = sum(map(Fraction, values))
    try:
        return float(total) if isinstance(values[0], float) else int(total)
    except OverflowError:
        return math.inf if total > 0 else -math.inf


def check_sums(wf, x, keys, **placement):
    groups = defaultdict(list)
    for key, value in zip(keys.ravel().tolist(), x.ravel().tolist(), strict=True):
        groups[key].append(value)
    expected = [rounded_sum(groups[key]) for key in sorted(groups)]
    whole = np.iinfo("u8" if x.dtype.kind == "u" else "i8")
    if x.dtype.kind != "f" and not all(whole.min <= total <= whole.max for total in expected):
        with pytest.raises(wf.DataError, match="does not fit"):
            wf.sum(x, by=keys, **placement)
        expected, placement = list(map(float, expected)), {**placement, "dtype": float}
    found = wf.sum(x, by=keys, **placement)
    assert found.keys.dtype == keys.dtype.newbyteorder("=")
    assert found.keys.tolist() == sorted(groups)
    assert repr(found.sums.tolist()) == repr(expected)


def check_top(wf, x, k, largest, **placement):
    values = x.ravel().tolist()
    rank = [(v != v, 0 if v != v else v, v == 0 and math.copysign(1, v)) for v in values]
    order = sorted(range(len(values)), key=rank.__getitem__, reverse=largest)[:k]
    found = wf.topk(x, k, largest, **placement)
    assert found.indices.tolist() == order
    assert found.values.dtype == x.dtype.newbyteorder("=")
    assert repr(found.values.tolist()) == repr([values[i] for i in order])


def examples_of(strategy, check):
    hypothesis = pytest.importorskip("hypothesis")
    settings = hypothesis.settings(
        max_examples=8,
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    settings(hypothesis.given(strategy(hypothesis.strategies))(check))()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("number", range(len(DTYPES)))
def test_every_dtype_and_layout(wf, number):
    pytest.importorskip("hypothesis")
    from hypothesis.extra.numpy import array_shapes, arrays

    dtypes = np.dtype(DTYPES[number]), np.dtype(KEY_DTYPES[number % len(KEY_DTYPES)])

    def strategy(st):
        shapes = array_shapes(min_side=0, max_side=20, max_dims=2)
        return shapes.flatmap(
            lambda shape: st.tuples(*(arrays(d, shape) for d in dtypes), st.integers(0, 30))
        )

    def check(example):
        x, keys, k = example
        for values, by in zip(layouts(x), layouts(keys), strict=True):
            check_sums(wf, values, by, device="reference")
            check_top(wf, values, k, k % 2 == 0, device="reference")

    examples_of(strategy, check)


def test_any_doubles_on_each_device(wf, device):
    def strategy(st):
        spread = st.builds(math.ldexp, st.floats(-1, 1), st.integers(-1070, 1023))
        values = st.lists(st.floats() | spread, min_size=1, max_size=200)
        return st.tuples(values, st.integers(1, 2**63 - 1), st.integers(1, 128))

    def check(example):
        values, step, k = example
        x = np.array(values)
        for distinct in (1, 7, x.size):
            check_sums(wf, x, np.arange(x.size) % distinct * (step | 1), device=device)
        check_top(wf, x, k, True, device=device)

    examples_of(strategy, check)


def awkward_doubles(count):
    rng = np.random.default_rng(1)
    x = rng.normal(size=count) * 10.0 ** rng.uniform(-323, 307, count)
    x[::97], x[1::97] = 0, -0.0
    x[[5, 700, 701, 1100]] = math.nan, math.inf, -math.inf, math.inf
    return x


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_hard_cases_on_each_device(wf, device):
    rng, count = np.random.default_rng(2), 12_000
    salt = 0x6A09E667F3BCC909 - 2**63  # which a GPU's table cannot hold as it is
    extremes = np.array([-(2**63), -1, 0, 1, 2**63 - 1, salt, salt ^ 1, 2**32, -(2**32)])
    wide, usual = awkward_doubles(count), rng.normal(size=count)
    for x, keys in [
        (wide, rng.choice(extremes, count)),
        (wide, rng.integers(0, 500, count) << 40),
        (usual * 65536, rng.integers(0, 4000, count)),  # on both sides of a band's end
        (rng.choice([5e-324, -1e-323, 1.7e308, 1e-300, 2**-53, 1], count), np.arange(count) // 3),
        (usual, np.zeros(count, "i8")),
        (usual, rng.integers(-(2**63), 2**63 - 1, count)),
        (np.full(count, 65535.9999), np.arange(count) // 5000),
    ]:
        check_sums(wf, x, keys, device=device)
    for x in (wide, np.sort(usual), -np.sort(usual), np.zeros(count), usual.round()):
        check_top(wf, x, 100, True, device=device)


def test_many_sums_of_integers(wf, device):
    rng = np.random.default_rng(5)
    keys = rng.integers(0, 9000, 12_000).astype("u4") * 477_000
    for limit in (2**59, 2**63):
        check_sums(wf, rng.integers(-limit, limit, keys.size), keys, device=device)


def test_top_of_many_values_in_any_order(wf, device):
    x = np.random.default_rng(3).normal(size=5000 if device == "reference" else 300_000)
    for values in (x, np.sort(x), np.sort(x).round(), np.ones_like(x)):
        found = wf.topk(values, 100, device=device)
        assert np.array_equal(found.indices, np.argsort(-(values + 0.0), kind="stable")[:100])


def test_many_keys_on_several_cores(wf):
    rng = np.random.default_rng(6)
    x, keys = rng.integers(-99, 99, 1 << 21) / 8, rng.integers(0, 300_000, 1 << 21)
    for threads in (1, 5):
        found = wf.sum(x, by=keys << 33, device="cpu", threads=threads)
        assert np.array_equal(found.keys >> 33, np.flatnonzero(np.bincount(keys)))
        assert np.array_equal(found.sums, np.bincount(keys, x)[found.keys >> 33])


def test_sums_of_integers_stay_exact(wf):
    big = np.array([2**62 + 1, 2**62 - 2, 5, -(2**63)])
    assert wf.sum(big, by=[0, 0, 1, 2]).sums.dtype == np.int64
    check_sums(wf, big, np.array([0, 0, 1, 2]))
    check_sums(wf, big, np.array([0, 0, 0, 2]))
    check_top(wf, np.array([2**63 + 1, 2**63 + 2, 2**63], "u8"), 2, True)


def test_missing_values_lists_and_mistakes(wf):
    found = wf.sum(np.ma.array([1.0, 2, 4, 8], mask=[0, 1, 0, 0]), by=[7, 8, None, 7])
    assert (found.keys.tolist(), found.sums.tolist()) == ([7], [9.0])
    assert wf.topk([1.0, None, 3, 2], 2).indices.tolist() == [2, 3]
    assert [part.size for part in (*wf.sum([], by=[]), *wf.topk([], 3))] == [0] * 4
    with pytest.raises(wf.UsageError, match="keys must be integers"):
        wf.sum([1.0], by=[0.5])
    with pytest.raises(wf.DataError, match=r"keys have the shape \(1,\)"):
        wf.sum([1.0, 2.0], by=[1])
    ak = pytest.importorskip("awkward")
    assert wf.sum(ak.Array([[1.0, 2], [], [4]]), by=ak.Array([5, 6, 5])).sums.tolist() == [7]


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_results_stay_on_the_gpu(wf, devices, library):
    if "cuda" not in devices:
        pytest.skip("there is no CUDA device")
    module = pytest.importorskip(library)
    to_gpu = (lambda a: module.from_numpy(a).cuda()) if library == "torch" else module.asarray
    rng, count = np.random.default_rng(4), 1 << 19
    for x in (rng.normal(size=count), np.resize(awkward_doubles(5000)[1200:], count)):
        for keys in (rng.integers(-500, 500, count), rng.integers(-(2**63), 2**63 - 1, count)):
            here = (*wf.sum(x, by=keys, device="cpu"), *wf.topk(x, 100, device="cpu"))
            there = (*wf.sum(to_gpu(x), by=to_gpu(keys)), *wf.topk(to_gpu(x), 100))
            for expected, found in zip(here, there, strict=True):
                assert type(found) is type(to_gpu(x)) and bool((found == to_gpu(expected)).all())
    x, keys = rng.normal(size=(300, 200)), rng.integers(0, 9000, (200, 300))
    here = wf.sum(x, by=keys.T, device="cpu")
    for pair in ((to_gpu(x), to_gpu(keys).T), (to_gpu(x), keys.T), (x, to_gpu(keys).T)):
        assert bool((wf.sum(pair[0], by=pair[1]).sums == to_gpu(here.sums)).all())


def test_more_than_2_to_the_32_values(wf, devices):
    if "cuda" not in devices:
        pytest.skip("there is no CUDA device")
    torch, count = pytest.importorskip("torch"), 2**32 + 5
    if torch.cuda.mem_get_info()[0] < 2 * count:
        pytest.skip("the GPU has too little memory")
    x = torch.full((count,), 3, dtype=torch.uint8, device="cuda")
    x[-2] = 200
    assert [part.tolist() for part in wf.sum(x, by=x)] == [[3, 200], [3 * (count - 1), 200]]
    assert wf.topk(x, 2).indices.tolist() == [count - 2, 0]


KERNEL = """
input int64_t a;
input uint8_t b;
input double x;
output weighted histogram h(regular(2, 0, 2), key(int64_t, "run", name = "a"));
output mean m(key(int64_t), category("u", "v"), key(uint8_t));
output top best(3, uint8_t b, float x);
void event(void) { fill(h, x, a, 2); fill(m, a, x > 1, b, x); fill(best, x, b, x); }
"""


def test_histograms_have_their_key_axes_where_they_were_declared(wf):
    data = {"a": np.array([7, -3, 7, 7]), "b": np.uint8([1, 2, 2, 1]), "x": [0.5, 1.5, 1.5, 0.25]}
    result = pickle.loads(pickle.dumps(wf.Kernel(KERNEL).run(data, device="reference")))
    h, m, best = result["h"], result["m"], result["best"]
    assert (list(h.axes[1]), h.axes[1].name, h.axes[1].label) == ([-3, 7], "a", "run")
    assert h.values().tolist() == [[0, 4], [2, 2]] and h.values(flow=True).shape == (4, 2)
    assert [keys.tolist() for keys in m.keys] == [[-3, 7, 7], [2, 1, 2]]
    assert m.sparse.counts().tolist() == [[0, 1], [2, 0], [0, 1]]
    nan = math.nan
    expected = [[[nan, nan], [nan, 1.5]], [[0.375, nan], [nan, 1.5]]]
    assert np.array_equal(m.values(), expected, equal_nan=True)
    assert (best.values.tolist(), best.events.tolist()) == ([1.5, 1.5, 0.5], [1, 2, 0])
    assert best["b"].tolist() == [2, 2, 1] and best["x"].dtype == np.float32
    pytest.importorskip("hist")
    assert h.to_hist()[:, 7j].values().tolist() == [4, 2]
    assert np.array_equal(m.to_hist().counts(), m.counts())


def test_keys_too_many_for_an_array(wf):
    text = """output histogram h(key(int), key(int));
        void event() { int i = event_number(); fill(h, i, -i); }"""
    h = wf.Kernel(text).run(n=20_000, device="reference")["h"]
    assert h.keys[1][-1] == -19_999 and h.sparse.counts().tolist() == [1] * 20_000
    with pytest.raises(wf.UsageError, match="20000 x 20000 keys are too many"):
        h.values()
