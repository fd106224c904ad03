"""warpfold.sum, stats and histogram, against Fractions and numpy."""

import array
import math
from fractions import Fraction

import numpy as np
import pytest

DTYPES = "bool i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 >f8 >i2".split()


def exact_sum(values):
    values = np.asarray(values)
    total = sum(map(Fraction, values.ravel().tolist()), Fraction())
    if values.dtype.kind != "f":
        return int(total)
    try:
        return float(total)
    except OverflowError:
        return math.inf if total > 0 else -math.inf


def layouts(x):
    packed = np.zeros(x.shape, [("pad", "u1"), ("x", x.dtype)])
    packed["x"] = x
    shifted = np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1)
    yield from (x, x.T, x[::-1], x[1::2], x[..., ::2], x[..., :1], packed["x"], shifted)
    yield np.broadcast_to(x, (3, *x.shape))


@pytest.mark.parametrize("dtype", DTYPES)
def test_sum_is_the_rounded_sum_of_fractions(wf, dtype):
    hypothesis = pytest.importorskip("hypothesis")
    from hypothesis.extra import numpy as strategies

    finite = {"allow_nan": False, "allow_infinity": False} if "f" in dtype else None
    shapes = strategies.array_shapes(min_side=0, max_side=40, max_dims=2)

    @hypothesis.settings(
        max_examples=15,
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(strategies.arrays(np.dtype(dtype), shapes, elements=finite))
    def check(x):
        for view in layouts(x):
            found, expected = wf.sum(view), exact_sum(view)
            assert found == expected and type(found) is type(expected)

    check()


def test_sum_takes_what_python_has(wf):
    assert wf.sum([1.0, 1e30, -1e30]) == 1
    assert wf.sum(array.array("d", [0.1] * 10)) == 1
    assert wf.sum([]) == 0
    assert wf.sum(np.float64(3)) == 3
    assert wf.sum(np.full(5, 2**63 - 1)) == 5 * (2**63 - 1)
    assert math.isnan(wf.sum([math.inf, -math.inf]))
    for _ in range(2):
        assert wf.sum(np.ma.array([1.0, 2, 4], mask=[0, 1, 0])) == 5
    for wrong in (["a"], np.ones(2, complex), np.ones(2, np.longdouble), np.zeros(2, "M8[s]")):
        with pytest.raises(wf.UsageError, match="must hold bools"):
            wf.sum(wrong)
    with pytest.raises(TypeError, match="no option 'where'"):
        wf.sum([1.0], where=True)


def test_a_repeated_sum_sees_new_values_and_lengths(wf):
    x = np.random.default_rng(1).normal(size=300_000)
    for view in (x[:100], x[:100], x[:50], x[50:100], x[:100:2], x, x[::3], x[:0]):
        x[:100] += 1
        assert wf.sum(view) == math.fsum(view)


def test_sum_takes_other_libraries_columns(wf):
    pa, pl, pd, ak = map(pytest.importorskip, ["pyarrow", "polars", "pandas", "awkward"])
    x = [1.0, 1e30, -1e30, 0.5]
    for column in (
        pa.array([7.0, *x])[1:],
        pa.chunked_array([x[:2], x[2:]]),
        pl.Series(x),
        pd.Series(x),
        pd.Series(x, dtype="Float64"),
        pd.DataFrame({"a": x[:2], "b": x[2:]}),
        ak.Array([x[:1], [], x[1:]]),
    ):
        assert wf.sum(column) == 1.5
    assert math.isnan(wf.sum(pd.Series([1.0, math.nan])))
    assert wf.histogram(pl.Series(x), 2, (0, 2))[0].tolist() == [1, 1]


class OnlyDlpack:
    def __init__(self, array, versioned):
        self.array, self.versioned = array, versioned

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, stream, **newer):
        if newer and not self.versioned:
            raise TypeError("an old producer")
        return self.array.__dlpack__(stream=stream, **newer)


@pytest.mark.parametrize("versioned", [False, True])
def test_dlpack_on_the_host_is_borrowed_and_given_back(wf, versioned):
    import weakref

    x = np.arange(10.0)
    alive = weakref.ref(x)
    assert wf.sum(OnlyDlpack(x[1::3], versioned)) == 12
    del x
    assert alive() is None


def test_stats(wf):
    found = wf.stats(np.array([[4.0, 1], [7, 4]]).T + 1e9, device="reference")
    assert (found.count, found.sum, found.mean, found.variance) == (4, 4e9 + 16, 1e9 + 4, 6)
    assert (found.min, found.max, found.argmin, found.argmax) == (1e9 + 1, 1e9 + 7, 2, 1)
    empty = wf.stats([], device="reference")
    assert empty.count == 0 and math.isnan(empty.mean) and empty.argmin is None


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8"])
def test_histogram_is_numpys_at_every_edge(wf, dtype):
    random = np.random.default_rng(2)
    device = "reference" if dtype == "i8" else None
    for bins, limits in [(100, (0, 200)), (7, (-0.3, 0.9)), (1, (1, 1)), (128, (1e5, 1e5 + 8))]:
        edges = np.histogram_bin_edges(np.zeros(0, dtype), bins, limits).astype(dtype)
        near = [np.nextafter(edges, edges.dtype.type(end)) for end in (-1e9, 1e9)]
        x = np.concatenate([edges, *near, random.uniform(*limits, 500)]).astype(dtype)
        odd = x if dtype == "i8" else np.append(x, np.array([np.nan, np.inf, -np.inf, 3e38], dtype))
        for arguments in ((odd, bins, limits), (x, bins)) if bins > 1 else ((odd, bins, limits),):
            found, expected = wf.histogram(*arguments, device=device), np.histogram(*arguments)
            for ours, theirs in zip(found, expected, strict=True):
                assert ours.dtype == theirs.dtype and ours.tolist() == theirs.tolist()


@pytest.mark.parametrize(
    "bins", [[-np.inf, 0, 0, 1, np.inf], [0, 1, 5], np.geomspace(0.1, 5, 129), "auto", 300]
)
def test_histogram_takes_numpys_bins(wf, bins):
    x = np.append(np.random.default_rng(3).normal(size=300) * 3, [0, 1, 5, 0.1])
    for density in (False, True) if isinstance(bins, int) else (False,):
        found = wf.histogram(x, bins, density=density, device="reference")
        assert [a.tolist() for a in found] == [
            a.tolist() for a in np.histogram(x, bins, density=density)
        ]


def test_histogram_refuses_what_numpy_does(wf):
    for arguments in (([np.nan],), ([1.0], [2, 1]), ([1.0], 0), ([1.0], 3, (1, 0)), ([1.0], [1])):
        with pytest.raises(ValueError):
            wf.histogram(*arguments, device="reference")
    with pytest.raises(wf.DataError, match="weights have the shape"):
        wf.histogram([1.0, 2], 3, (0, 1), weights=[1.0], device="reference")


def test_weights_are_summed_exactly(wf):
    random = np.random.default_rng(4)
    count = 150_000
    x = random.uniform(0, 3, count)
    steady = np.full(count, np.nextafter(4, 0))
    for w in (
        steady,
        -steady,
        random.normal(size=count),
        random.normal(size=count) * np.geomspace(1e300, 1e-320, count),
        random.normal(size=count) * np.geomspace(1e-320, 1e300, count),
        random.normal(size=count) * 10.0 ** random.integers(-30, 30, count),
    ):
        found, _ = wf.histogram(x, 3, (0, 3), weights=w)
        assert found.tolist() == [math.fsum(w[x.astype(int) == i]) for i in range(3)]
    assert wf.histogram([0.5, 1.5], 2, (0, 2), weights=[np.inf, 1.0])[0].tolist() == [np.inf, 1]
