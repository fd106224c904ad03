"""cumsum, axis= and quantiles, against Fractions."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from kernelgen import schedules

DTYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64".split()
METHODS = """linear inverted_cdf averaged_inverted_cdf closest_observation interpolated_inverted_cdf
hazen weibull median_unbiased normal_unbiased lower higher midpoint nearest""".split()
STATS = "sum mean variance min max argmin argmax".split()
seeded = settings(max_examples=120, derandomize=True, deadline=None, database=None)


def nearest(exact, dtype="float64"):
    """Rounds a Fraction once. What is not finite is a float already."""
    if isinstance(exact, float) or "int" in dtype:
        return exact
    if dtype == "float32" and exact:
        power = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
        power -= abs(exact) < Fraction(2) ** power
        unit = Fraction(2) ** max(power - 23, -149)
        exact = round(exact / unit) * unit
    try:
        fits = dtype == "float64" or abs(exact) < 2**128
        return float(exact) if fits else math.inf if exact > 0 else -math.inf
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def prefixes(line):
    total, special = Fraction(0), 0.0
    for item in line:
        if math.isfinite(item):
            total += Fraction(item)
        else:
            special += item
        yield total if special == 0 else special if special == special else math.nan


def total_of(line):
    return [Fraction(0), *prefixes(line)][-1]


def stats_of(line):
    n, total = len(line), total_of(line)
    found = {"sum": nearest(total), "mean": nearest(total / n) if n else math.nan}
    found["variance"] = math.nan
    if n > 1 and not isinstance(total, float):
        found["variance"] = nearest(sum((Fraction(x) - total / n) ** 2 for x in line) / (n - 1))
    for name, sign in ("min", 1), ("max", -1):
        keys = [(0,) if x != x else (1, sign * x, sign * math.copysign(1, x)) for x in line]
        found["arg" + name] = keys.index(min(keys)) if n else -1
        found[name] = line[found["arg" + name]] if n else None
    return found


def lines_in(x, axis):
    axes = list(range(x.ndim)) if axis is None else sorted(np.atleast_1d(axis) % x.ndim)
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    shape = moved.shape[: x.ndim - len(axes)]
    return shape, moved.reshape(math.prod(shape), math.prod(moved.shape[len(shape) :])).tolist()


def assert_same(found, expected):
    found = np.asarray(found)
    expected = np.array(expected, found.dtype).reshape(found.shape)
    assert found.tobytes() == expected.tobytes(), f"{found!r} is not {expected!r}"


def check_sums(wf, x, axis, dtype=None, **options):
    dtype = dtype or {"f": "float64", "u": "uint64"}.get(x.dtype.kind, "int64")
    shape, lines = lines_in(x, axis)
    calls = [(wf.sum, [total_of(line) for line in lines])]
    if not isinstance(axis, tuple):
        calls.append((wf.cumsum, [total for line in lines for total in prefixes(line)]))
    for function, exact in calls:
        if "int" in dtype and not all(
            np.iinfo(dtype).min <= t <= np.iinfo(dtype).max for t in exact
        ):
            with pytest.raises(wf.DataError, match="does not fit"):
                function(x, axis=axis, dtype=dtype, **options)
            continue
        found = np.asarray(function(x, axis=axis, dtype=dtype, **options), dtype)
        assert found.shape == (
            shape if function is wf.sum else (x.size,) if axis is None else x.shape
        )
        if function is wf.cumsum and axis is not None:
            found = np.moveaxis(found, axis, -1)
        assert_same(found, [int(t) if "int" in dtype else nearest(t, dtype) for t in exact])


def check_stats(found, lines, dtype):
    expected = [stats_of(line) for line in lines]
    totals = [total_of(line) for line in lines]
    for name in STATS:
        values = [stats[name] for stats in expected]
        if name == "sum" and np.asarray(found.sum).dtype.kind != "f":
            values = list(map(int, totals))
        undefined = math.nan if dtype.kind == "f" else 0
        values = [undefined if v is None else math.nan if v != v else v for v in values]
        assert_same(getattr(found, name), values)


def values_for(dtype):
    if "float" not in dtype:
        return hnp.from_dtype(np.dtype(dtype))
    anything = hnp.from_dtype(np.dtype(dtype))
    finite = hnp.from_dtype(np.dtype(dtype), allow_nan=False, allow_infinity=False)
    if dtype != "float64":
        return st.one_of(finite, finite, anything)
    ties = st.sampled_from([1, -1, 2**-53, 2**-24, 2**-54, 1e-300, -5e-324, 1e308, -1e308, 0.1])
    return st.one_of(ties, ties, finite, st.floats(-1, 1), anything.filter(bool))


@st.composite
def arrays(draw):
    """Of any type, laid out in any way, with an axis or several."""
    dtype = draw(st.sampled_from([*DTYPES, *["float64"] * 8]))
    shape = draw(
        hnp.array_shapes(max_dims=4, min_side=0, max_side=5) | st.tuples(st.integers(0, 60))
    )
    x = draw(hnp.arrays(dtype, shape, elements=values_for(dtype)))
    order = draw(st.permutations(range(x.ndim)))
    steps = draw(st.lists(st.sampled_from([1, 1, -1, 2]), min_size=x.ndim, max_size=x.ndim))
    stored = np.dtype([("pad", "u1"), ("x", dtype)]) if draw(st.integers(0, 5)) == 0 else dtype
    room = np.zeros([x.shape[a] * abs(steps[a]) for a in order], stored)
    view = (room["x"] if room.dtype.names else room).transpose(np.argsort(order))
    view = view[tuple(slice(None, None, step) for step in steps)]
    view[...] = x
    one = st.integers(-x.ndim, x.ndim - 1)
    return view, draw(one | one | st.none() | hnp.valid_tuple_axes(x.ndim, min_size=1))


splits = st.sampled_from([None, "events=1", "events=3", "events=8", "events=17"])


@seeded
@given(arrays(), splits, st.sampled_from([None, None, "float64", "float32"]))
def test_sums_and_running_sums_are_rounded_once(wf, case, split, dtype):
    check_sums(wf, *case, dtype, device="reference", schedule=split)


@seeded
@given(arrays(), splits)
def test_statistics_are_rounded_once(wf, case, split):
    x, axis = case
    found = wf.stats(x, axis=axis, keepdims=True, device="reference", schedule=split)
    lines = lines_in(x, axis)[1]
    check_stats(found, lines, x.dtype)
    assert all(found.count == len(line) for line in lines)


def test_arrays_of_many_dimensions(wf):
    x = np.random.default_rng(11).normal(size=(2, 1, 3, 1, 1, 2, 1, 1, 2, 2))
    assert wf.sum(x) == wf.sum(x) == wf.stats(x).sum == math.fsum(x.ravel())
    for axis in None, 2, (0, 5, -1):
        check_sums(wf, x, axis, device="reference")
        assert_same(wf.quantile(x, [1], axis, keepdims=True), x.max(axis, keepdims=True)[None])


@pytest.mark.parametrize("dtype", ["bool", "int8", "int16", "float32", "float64"])
def test_layouts_that_are_copied_first(wf, dtype):
    whole = np.random.default_rng(12).integers(0, 100, (9, 41, 11, 203), "uint8")
    whole = whole.view(bool) if dtype == "bool" else whole.astype(dtype)
    for x in whole[:, 1:, ::-1], whole.transpose(1, 3, 0, 2)[:, ::2]:  # each is cut within a row
        exact = x.astype("int64")
        assert_same(wf.median(x, (1, 3)), np.median(exact, (1, 3)))
        assert_same(wf.quantile(x, 1, (0, 2)), exact.max((0, 2)))
    assert wf.median(whole[0, 0, 0, 1, ...]) == whole[0, 0, 0, 1]


def quantile_of(line, q, method):
    """numpy says where it lies, by taking it of the ranks."""
    if not line or any(x != x for x in line):
        return math.nan
    line, place = sorted(line), np.quantile(np.arange(len(line), dtype="float64"), q, method=method)
    low, high, share = line[math.floor(place)], line[math.ceil(place)], Fraction(place) % 1
    if low == high or not math.isfinite(high - low) and not math.isfinite(high / 2 - low / 2):
        return low + 0 if low == high else low + high if low != -high else math.nan
    return float(Fraction(low) + share * (Fraction(high) - Fraction(low)))


@seeded
@given(
    arrays(),
    st.sampled_from(METHODS),
    st.lists(st.floats(0, 1) | st.sampled_from([0.1, 0.25, 0.5]), max_size=3),
)
def test_quantiles_are_numpy_s_but_exact(wf, case, method, qs):
    x, axis = case
    shape, lines = lines_in(x, axis)
    try:
        found = wf.quantile(x, qs, axis, method)
    except wf.DataError:
        assert x.dtype.kind != "f" and not lines[0]
        return
    assert found.shape == (len(qs), *shape)
    assert_same(found, [quantile_of(line, q, method) for q in qs for line in lines])


def awkward_values(rng, kind, size):
    normal = rng.normal(size=size)
    if kind == "wide":
        return normal * 10.0 ** rng.integers(-300, 300, size)
    if kind == "cancelling":
        half = (normal * 10.0 ** rng.integers(-30, 30, size))[: size // 2]
        return rng.permutation(np.concatenate([half, -half, normal[: size % 2]]))
    if kind == "ties":
        return rng.choice([1, 2.0**-53, -1, 1e-300], size, p=[0.3, 0.3, 0.39, 0.01])
    if kind == "special":
        normal[rng.integers(size // 2, size, 3)] = math.inf, -math.inf, math.nan
    return normal


KINDS = ["normal", "wide", "cancelling", "ties", "special"]


def test_every_device_and_split_gives_the_same_sums(wf, device):
    rng = np.random.default_rng(1)
    for kind in KINDS:
        x = awkward_values(rng, kind, 1500)
        for split in ["events=40", None][: 1 if device == "opencl" else 2]:
            check_sums(wf, x, 0, device=device, schedule=split)
    if device != "opencl":  # where each further kernel takes seconds to compile
        for shape, axis in ((70, 37), 1), ((70, 37), 0), ((700, 4), 0), ((3, 90, 9), 1):
            check_sums(wf, rng.normal(size=shape), axis, device=device)


@pytest.mark.parametrize(("shape", "split"), [((3, 523), None), ((2, 21, 35), "events=9")])
def test_columns_that_go_in_panels(wf, shape, split):
    x = awkward_values(np.random.default_rng(9), "cancelling", math.prod(shape)).reshape(shape)
    x[..., :3, :3] = [[1e308, -0.0, math.inf], [1e308, -0.0, 1], [-1e308, -0.0, 2]]
    found = wf.stats(x, -2, device="reference", schedule=split)
    check_stats(found, lines_in(x, -2)[1], x.dtype)
    assert_same(wf.sum(x, -2, device="cpu", schedule=split), found.sum)


@pytest.mark.parametrize("seed", range(3))
def test_any_schedule_gives_the_same_running_sums(wf, device, seed):
    """Runs of each size are moved by random schedules, with some lanes idle."""
    if device == "reference" or (device == "opencl" and seed):
        pytest.skip("it has no schedules, or compiles slowly")
    rng, dtype = random.Random(seed), ("float64", "float32", "int16")[seed]
    choices = schedules.some_of(
        schedules.CPU_CHOICES if device == "cpu" else schedules.GPU_CHOICES, rng
    )
    if device == "cpu":
        choices |= {"isa": ("portable", "avx2")[seed % 2], "lanes": (4, 8, 1)[seed]}
    for name in "events", "combine", "bins":
        choices.pop(name, None)
    x = (np.random.default_rng(seed).normal(size=(141, 77)) * 1000).astype(dtype)
    found = wf.cumsum(x, 1, device=device, schedule=schedules.spell(choices))
    assert_same(found, wf.cumsum(x, 1, device="reference"))


def test_every_device_gives_the_same_statistics_of_lists(wf, device):
    rng = np.random.default_rng(2)
    lengths = [*rng.integers(0, 20, 50), 0, 2500, 1]
    offsets = np.concatenate([[3], 3 + np.cumsum(lengths)])
    x = rng.normal(1e9, 1, offsets[-1] + 2)
    x[:120] = awkward_values(rng, "wide", 120)
    x[150] = math.nan
    lines = [x[a:b].tolist() for a, b in itertools.pairwise(offsets)]
    if device == "opencl":
        lines, offsets = lines[:-2], offsets[:-2]
    found = wf.stats(wf.Jagged(x, offsets), -1, device=device)
    check_stats(found, lines, x.dtype)
    assert list(found.count) == list(map(len, lines))


lists = st.lists(st.lists(values_for("float64"), max_size=40), min_size=1, max_size=6)


@settings(seeded, max_examples=40)
@given(lists, splits)
def test_lists_of_any_lengths(wf, lines, split):
    values = np.array([x for line in lines for x in line], "float64")
    x = wf.Jagged(values, np.cumsum([0, *map(len, lines)]))
    options = {"device": "reference", "schedule": split}
    assert_same(wf.sum(x, 1, **options), [nearest(total_of(line)) for line in lines])
    running = [nearest(total) for line in lines for total in prefixes(line)]
    assert_same(wf.cumsum(x, -1, **options).values, running)
    check_stats(wf.stats(x, 1, **options), lines, values.dtype)
    assert_same(wf.median(x, 1), [quantile_of(line, 0.5, "linear") for line in lines])


def test_items_outside_the_lists_have_running_sums_of_0(wf):
    wf.cumsum(np.ones(4), device="reference")  # whose memory the next result may get
    x = wf.Jagged(np.ones(4), np.array([1, 3]))
    assert wf.cumsum(x, 1, device="reference").values.tolist() == [0, 1, 2, 0]


ROWS = [[1, None, 3], [], None, [5, 4]]


@pytest.mark.parametrize("library", ["awkward", "pyarrow", "polars"])
def test_lists_come_back_in_their_own_library(wf, library):
    module = pytest.importorskip(library)
    pytest.importorskip("pyarrow")
    make = getattr(module, {"awkward": "Array", "pyarrow": "array", "polars": "Series"}[library])

    def listed(found):
        assert type(found).__module__.startswith(library)
        return found.to_pylist() if library == "pyarrow" else found.to_list()

    x = make(ROWS)
    assert listed(wf.sum(x, -1)) == [4, 0, None, 9]
    assert listed(wf.cumsum(x, 1)) == [[1, None, 4], [], None, [5, 9]]
    assert listed(wf.stats(x, 1).argmax) == [2, -1, None, 0]
    assert listed(wf.stats(x, 1).count) == [2, 0, None, 2]
    assert listed(wf.median(x[:1], 1)) == [2]
    assert listed(wf.sum(x, 0)) == [6, 4, 3]
    assert listed(wf.cumsum(x, 0)) == [[1, None, 3], [], None, [6, 4]]
    assert listed(wf.stats(x, 0).argmax) == [3, 3, 0]
    assert listed(wf.sum(x[2:], 1)) == [None, 9]
    assert wf.median(x) == 3.5 and wf.cumsum(x).tolist() == [1, None, 4, 9, 13]
    assert wf.sum(make([1, 2]), 0) == 3 and wf.median(make([1, 2]), 0) == 1.5
    deep = make([ROWS, [], [[7]]])
    assert listed(wf.sum(deep, -1)) == [[4, 0, None, 9], [], [7]]
    assert listed(wf.cumsum(deep, 2))[0] == listed(wf.cumsum(x, 1))
    with pytest.raises(wf.UsageError, match="last axis"):
        wf.sum(deep, 1)


def test_missing_values_are_skipped(wf):
    x = np.ma.array([[1.0, 9, 2], [9, 9, 9]], mask=[[0, 1, 0], [1, 1, 1]])
    assert wf.sum(x, 1).tolist() == [3, 0] and wf.sum(x, 0, keepdims=True).tolist() == [[1, 0, 2]]
    assert wf.cumsum(x, 1).tolist() == [[1, None, 3], [None] * 3]
    assert wf.cumsum(np.asfortranarray(x.data).view(np.ma.MaskedArray), 1)[0].tolist() == [
        1,
        10,
        12,
    ]
    found = wf.stats(x, 1)
    assert found.count.tolist() == [2, 0] and found.argmax.tolist() == [2, -1]
    assert_same(wf.quantile(x, [0.5], 1), [[1.5, math.nan]])
    assert wf.stats(x.T, 0).argmax.tolist() == [2, -1] and wf.cumsum(x.T)[4] == 3
    assert wf.sum([[1, 2], [3], []], 1).tolist() == [3, 3, 0]
    assert wf.cumsum([[1, 2], [3]], 1)[0].tolist() == [1, 3]


@pytest.mark.parametrize("kind", [*KINDS, "sorted", "equal", "float32", "uint64", "bool"])
def test_quantiles_of_many_values(wf, kind):
    rng = np.random.default_rng(3)
    x = awkward_values(rng, kind, 200_001)
    x = {
        "special": lambda: np.where(np.isnan(x), 0, x),
        "sorted": lambda: np.sort(x)[::-1],
        "equal": lambda: np.rint(x),
        "float32": lambda: x.astype(kind),
        "uint64": lambda: rng.integers(0, 2**64, len(x), kind),
        "bool": lambda: x > 0,
    }.get(kind, lambda: x)()
    ordered = np.sort(x)
    many = [[0, 0.5, 1], np.linspace(0, 1, 12)] if x.dtype == float else []
    for qs in [0.5], [1e-4], *many:
        found = wf.quantile(x, qs, method="lower", device="cpu")
        assert (found == ordered[np.floor(np.multiply(qs, 200_000)).astype(int)]).all()


def test_every_device_selects_the_same(wf, device):
    x = np.random.default_rng(4).normal(size=30_000)
    assert wf.median(x, device=device) == float(sum(map(Fraction, np.sort(x)[14_999:15_001])) / 2)
    x[12_345] = math.nan
    assert math.isnan(wf.median(x, device=device))


def test_a_device_selects_in_many_short_lines(wf, device):
    """The last lines lie between infinities, which leaves all of them to the host."""
    if device not in ("cuda", "opencl"):
        pytest.skip("only a device has a kernel for that")
    rng, qs = np.random.default_rng(8), [0, 0.3, 0.5, 1]
    x = np.concatenate([awkward_values(rng, kind, 3000) for kind in ("normal", "ties", "special")])
    x[x == 1e-300], x[np.isinf(x)], x[:50] = 1e-200, -0.0, np.rint(x[:50])
    offsets = np.cumsum([0, *rng.integers(0, 60, 280)])
    for infinite in 0, 40:
        x[offsets[-1] - infinite : offsets[-1]] = math.inf
        x[offsets[-1] - infinite : offsets[-1] : 2] = -1
        lines = [x[a:b].tolist() for a, b in itertools.pairwise(offsets)]
        found = wf.quantile(wf.Jagged(x, offsets), qs, 1, "hazen", device=device)
        assert_same(found, [quantile_of(line, q, "hazen") for q in qs for line in lines])
    if device == "opencl":  # where each further kernel takes seconds to compile
        return
    wide = rng.integers(0, 2**64, (5, 300), "uint64")
    for y, axis, method in (wide, 0, "linear"), (wide, 0, "lower"), (wide.T > 2**63, 1, "lower"):
        found = wf.quantile(y, qs, axis, method, device=device)
        assert_same(found, wf.quantile(y, qs, axis, method))


def test_a_misleading_sample_costs_only_passes(wf):
    """All that the sample takes is at one end."""
    count, stretch = 1 << 20, 128
    n = np.arange(count // stretch, dtype="uint64")
    taken = n * stretch + ((n * n * np.uint64(0x9E3779B97F4A7C15) + n) >> 48) * stretch // 65536
    x = np.random.default_rng(5).random(count)
    x[taken] += 1
    assert wf.quantile(x, 0.3, method="lower") == np.quantile(x, 0.3, method="lower")


def test_more_than_2_32_items(wf):
    x = np.broadcast_to(np.array([1, 255], "uint8")[:, None], (2, 2**32 + 5))
    assert wf.sum(x[1], 0, device="cpu") == 255 * (2**32 + 5)


def test_mistakes_are_named(wf):
    x = np.ones((2, 3))
    for call, message in [
        (lambda: wf.sum(x, 2), "no axis 2"),
        (lambda: wf.sum(x, (0, -2)), "twice"),
        (lambda: wf.sum(x, 0.0), "an axis is an integer"),
        (lambda: wf.cumsum(x, (0, 1)), "one axis"),
        (lambda: wf.cumsum(x, dtype="int64"), "doubles or floats"),
        (lambda: wf.cumsum(x, dtype="int8"), "not int8"),
        (lambda: wf.cumsum(x.astype(complex)), "complex"),
        (lambda: wf.cumsum(x, device="gpu"), "no device 'gpu'"),
        (lambda: wf.quantile(x, 50), "from 0 to 1, not 50"),
        (lambda: wf.quantile(x, math.nan), "from 0 to 1"),
        (lambda: wf.quantile(x, 0.5, method="cubic"), "no method 'cubic'"),
        (lambda: wf.sum(wf.Jagged(x[0], np.array([0, 2, 1])), 1), "never fall"),
        (lambda: wf.cumsum(wf.Jagged(x[0], np.array([0, 4])), 1), "the 3 items"),
        (lambda: wf.median(wf.Jagged(x[0], np.array([-1, 2])), 1), "never fall"),
        (lambda: wf.tune(wf.sum, x), "tune takes"),
    ]:
        with pytest.raises(wf.Error, match=message):
            call()


def test_the_scan_is_tuned_by_the_same_search(wf):
    x = np.random.default_rng(6).normal(size=(4000, 20))
    tuning = wf.tune(wf.cumsum, x, 1, budget=0.01, study=False, device="cpu", schedule="lanes=1")
    assert "lanes=1" in tuning.winner and tuning.to_dict()["search"]["verified_events"] >= 3


@pytest.fixture
def torch(devices):
    if "cuda" not in devices:
        pytest.skip("there is no CUDA device")
    return pytest.importorskip("torch")


@pytest.mark.parametrize("name", ["cumsum", "sum", "median", "stats"])
def test_results_stay_on_the_gpu(wf, torch, name):
    def function(*arguments):
        found = getattr(wf, name)(*arguments)
        return found.variance if name == "stats" else found

    rng = np.random.default_rng(7)
    for kind in KINDS:
        x = awkward_values(rng, kind, 1 << 20)
        there = torch.from_numpy(x).cuda()
        for shape, axis in ((-1,), 0), ((-1, 4), 1), ((64, -1, 128), 1):
            found = function(there.reshape(shape), axis)
            assert isinstance(found, float) or found.is_cuda
            found = torch.as_tensor(found, dtype=there.dtype).cpu()
            assert_same(found, function(x.reshape(shape), axis))


def test_other_layouts_on_the_gpu(wf, torch):
    x = np.random.default_rng(7).normal(size=1 << 20)
    there = torch.from_numpy(x).cuda()
    turned = there[: 1 << 19].reshape(8, 16, 32, -1).permute(2, 0, 3, 1)[::2]
    assert_same(wf.sum(turned, (0, 2)).cpu(), wf.sum(turned.cpu().numpy(), (0, 2)))
    offsets = np.array([0, 0, 5, 40, 700, 9000, 400_000])
    lists = wf.Jagged(there, torch.from_numpy(offsets).cuda())
    expected = wf.cumsum(wf.Jagged(x, offsets), 1).values[:400_000]
    assert_same(wf.cumsum(lists, 1).values[:400_000].cpu(), expected)
    offsets = np.cumsum([0, 200_000, *range(300)])  # one for a selection, and many short ones
    lists = wf.Jagged(there, torch.from_numpy(offsets).cuda())
    assert_same(wf.median(lists, 1).cpu(), wf.median(wf.Jagged(x, offsets), 1))
    rows = wf.Kernel("output rows r(int y[2]); void event(void) { fill(r, (int[]){1, 2}); }")
    own = rows.run(n=3, rows_on="device")["r"]["y"]
    assert torch.from_dlpack(wf.cumsum(own, 0)).tolist() == [[1, 2], [2, 4], [3, 6]]


def test_more_than_2_32_items_on_a_gpu(wf, torch):
    x = torch.ones(2**32 + 5, dtype=torch.uint8, device="cuda")
    x[: 2**31 + 2] = 0
    assert wf.sum(x, 0) == 2**31 + 3 and wf.median(x) == 1
    x[-1] = 7
    assert wf.stats(x, 0).argmax == 2**32 + 4
    if torch.cuda.mem_get_info()[0] > 20 << 30:
        running = wf.cumsum(x, 0, "float32")  # which are 128 apart below 2^31
        assert running[[2**31 + 1, 2**31 + 2, 2**32 - 253, -1]].tolist() == [
            0,
            1,
            2**31 - 256,
            2**31,
        ]


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_gpu_moves_runs_at_any_alignment(wf, devices, dtype):
    if "cuda" not in devices:
        pytest.skip("there is no CUDA device")
    x = (np.random.default_rng(10).random((4099, 112)) * 255).astype(dtype)
    for y in x, x[:, 1:], x[:, :100].copy():
        assert_same(wf.cumsum(y, 1, device="cuda"), wf.cumsum(y, 1))
        assert_same(wf.sum(y, 1, device="cuda"), wf.sum(y, 1))


@pytest.mark.parametrize("library", ["cupy", "jax.numpy"])
def test_other_libraries_get_their_own_arrays(wf, devices, library):
    module = pytest.importorskip(library)
    if library == "cupy" and "cuda" not in devices:
        pytest.skip("there is no CUDA device")
    x = module.arange(6, dtype="float32").reshape(2, 3)
    found = wf.cumsum(x, 1, "float32")
    assert type(found) is type(x) and found.tolist() == [[0, 1, 3], [3, 7, 12]]
