"""Rows in memory: each route to the columns on each device, given arrays, and rows on a GPU."""

import gc

import numpy as np
import pytest

warpfold = pytest.importorskip("warpfold", exc_type=ImportError)

X = np.random.default_rng(5).normal(size=5003).astype("f4")
X[[7, 4000]] = np.array([0xFFC00001, 0x7FC12345], "u4").view("f4")
NAN = np.array(0x7FC00000, "u4").view("f4")
CANONICAL = np.where(np.isnan(X), NAN, X)
EVENTS = np.arange(len(X))

MAP = "input float x; output rows r(float y); void event(void) { fill(r, 2 * x); }"
FILTER = "input float x; output rows r(float y); void event(void) { if (x > 1) fill(r, x); }"
LISTS = """input float x; output rows r(int n, float items[]);
void event(void) {
    float items[] = {x, -x, 2};
    for (int n = 0; n < event_number() % 3; n++) fill(r, n, &items[n + (x > 0)]);
}"""

# The sizes of the rows cover all four ways in which they are hashed, with and without lists.
EVERY_ROUTE = """input float x;
output rows stored(float x, int8_t low, bool big, uint16_t pair[2], double wide[11]);
output rows compacted(double twice, int64_t event), sparse(int values[33]), never(int n);
output rows repeated(int n, float x);
output rows listed(int16_t n, double items[], float pairs[][2]);
output sum total;
void event(void) {
    long event = event_number();
    uint16_t pair[] = {event, 1};
    double wide[11] = {x};
    fill(stored, x, event, x > 1, pair, wide);
    fill(total, event);
    for (int n = 0; n < event % 4; n++) fill(repeated, n, x);
    int values[33] = {event};
    if (event % 1000 == 999) fill(sparse, values);
    if (event % 50 == 7) {
        double items[150];
        float pairs[][2] = {{x, 1}, {2, 3}};
        for (int i = 0; i < 150; i++) items[i] = i;
        fill(listed, 0, &items[event / 50 % 13 * 12 + 6], pairs);
        fill(listed, 1, &items[149], &pairs[1]);
    }
    if (x < -1) {
        fill(compacted, 2.0 * x, -event);
        return;
    }
    if (x > 0.5f) fill(compacted, 2.0 * x, event);
}"""


def same(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes()


def check_every_route(result, fetch=np.asarray):
    def column(output, field):
        return fetch(result[output][field])

    same(column("stored", "x"), CANONICAL)
    same(column("stored", "low"), EVENTS.astype("i1"))
    same(column("stored", "big"), X > 1)
    same(column("stored", "pair"), np.stack([EVENTS, EVENTS**0], 1).astype("u2"))
    np.testing.assert_array_equal(column("stored", "wide")[:, 0], CANONICAL)
    passed = (X < -1) | (X > 0.5)
    same(column("compacted", "twice"), 2.0 * X[passed].astype("f8"))
    same(column("compacted", "event"), np.where(X < -1, -EVENTS, EVENTS)[passed])
    same(column("sparse", "values")[:, 0], EVENTS[999::1000].astype("i4"))
    same(column("never", "n"), np.empty(0, "i4"))
    same(column("repeated", "x"), np.repeat(CANONICAL, EVENTS % 4))
    same(column("repeated", "n"), np.array([n for e in EVENTS for n in range(e % 4)], "i4"))
    starts = [start for e in EVENTS[7::50] for start in (e // 50 % 13 * 12 + 6, 149)]
    items, pairs = result["listed"]["items"], result["listed"]["pairs"]
    same(fetch(items.values), np.concatenate([np.arange(start, 150.0) for start in starts]))
    same(fetch(items.offsets), np.cumsum([0, *(150 - start for start in starts)]))
    same(fetch(pairs.values)[::3, 0], CANONICAL[7::50])
    same(fetch(pairs.offsets), np.cumsum([0, *[2, 1] * len(EVENTS[7::50])]))


@pytest.fixture(scope="module")
def every_route():
    kernel = warpfold.Kernel(EVERY_ROUTE)
    return kernel, kernel.run(X, device="reference").digest


def test_every_route_gives_the_columns_and_the_digest(device, every_route):
    kernel, digest = every_route
    result = kernel.run(X, device=device, schedule="default")
    check_every_route(result)
    assert result.digest == digest


@pytest.mark.parametrize("schedule", ["lanes=1,block=33,unroll=3", "lanes=4,block=2,unroll=8"])
def test_a_filter_under_odd_schedules(device, schedule):
    kernel = warpfold.Kernel(FILTER)
    for length in 1, 64, len(X):
        result = kernel.run(X[-length:], device=device, schedule=schedule)
        same(result["r"]["y"], X[-length:][X[-length:] > 1])
        assert result.digest == kernel.run(X[-length:], device="reference").digest


def test_rows_are_the_callers_own():
    kernel = warpfold.Kernel(MAP)
    first = kernel.run(X[:7], device="reference")
    y = first["r"]["y"]
    y += 1
    second = kernel.run(X[:7], device="reference")
    assert first.digest == second.digest
    del first, kernel
    warpfold._pool.idle.clear()
    gc.collect()
    same(y, second["r"]["y"] + 1)


@pytest.mark.parametrize("source, expected", [(MAP, 2 * CANONICAL), (FILTER, X[X > 1])])
def test_rows_go_into_given_arrays_and_no_further(device, source, expected):
    kernel = warpfold.Kernel(source)
    array = np.full(len(X) + 20, 9, "f4")
    result = kernel.run(X, device=device, out={"r": {"y": array}})
    assert np.shares_memory(result["r"]["y"], array)
    same(result["r"]["y"], expected)
    assert (array[len(expected) :] == 9).all()
    assert result.digest == kernel.run(X, device="reference").digest
    kernel.run(X, device=device, out={"r": {"y": array[: len(expected)]}})
    for size in 0, len(expected) - 1:
        with pytest.raises(warpfold.UsageError, match=r"room for|more rows than fit"):
            kernel.run(X, device=device, out={"r": {"y": array[:size]}})
    assert not np.shares_memory(kernel.run(X, device=device)["r"]["y"], array)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "source, options, message",
    [
        (MAP, {"out": {"r": {"y": np.empty(9999)}}}, "needs an array of float"),
        (MAP, {"out": {"r": {"y": np.empty((9999, 2), "f4")}}}, r"needs the shape \(rows\)"),
        (MAP, {"out": {"r": {"y": np.empty(19999, "f4")[::2]}}}, "in C order"),
        (MAP, {"out": {"r": {"y": read_only(np.empty(9999, "f4"))}}}, "must be writable"),
        (MAP, {"out": {"r": {"y": [0.0] * 9999}}}, "cannot be written into"),
        (MAP, {"out": {"r": {"y": X}}}, "shares memory with the input 'x'"),
        (MAP, {"out": {"r": {"z": X.copy()}}}, "its fields are y"),
        (MAP, {"out": {"s": {"y": X.copy()}}}, "out names 's'"),
        (MAP, {"out": {"r": X.copy()}}, "out is {output: {field: array}}"),
        (MAP, {"out": {"r": {"y": X.copy()}}, "rows_on": "device"}, "both on the host and"),
        (MAP, {"rows_on": "gpu"}, "'host' or 'device'"),
        (MAP, {"rows_on": "device"}, "only on one CUDA device"),
        (LISTS, {"out": {"r": {"items": X.copy()}}}, "is a list"),
    ],
)
def test_unsuitable_places_are_refused(source, options, message):
    with pytest.raises(warpfold.UsageError, match=message):
        warpfold.Kernel(source).run(X, device="reference", **options)


def test_rows_on_a_gpu_are_shared_and_their_memory_is_used_again(python, mock_gpu):
    """The mock runs no kernel, and aborts if memory is misused."""
    script = """
import warpfold
make = warpfold.Kernel("output rows r(float y[2]); void event(void) { float y[2]; fill(r, y); }")
use = warpfold.Kernel("input float y[2]; output count n; void event(void) { fill(n); }")
def address(y):
    return y.__cuda_array_interface__["data"][0]
y = make.run(n=1000, rows_on="device")["r"]["y"]
first = address(y)
print(y, use.run(y).events, address(make.run(n=1000, rows_on="device")["r"]["y"]) == first)
capsules = y.__dlpack__(), y.__dlpack__(max_version=(1, 0))
del y, capsules
y = make.run(n=1000, rows_on="device")["r"]["y"]
print(address(y) == first)
warpfold._pool.idle.clear()
print(use.run(y).events)
"""
    shown = python(script, env=mock_gpu)
    assert shown == "<DeviceArray float32[1000, 2] on cuda:0> 1000 False\nTrue\n1000\n"


@pytest.fixture
def cupy(devices):
    if "cuda" not in devices:
        pytest.skip("there is no CUDA device")
    return pytest.importorskip("cupy")


@pytest.mark.parametrize("resident", [False, True])
def test_every_route_stays_on_the_gpu(cupy, every_route, resident):
    kernel, digest = every_route
    for _ in range(2):
        result = kernel.run(cupy.asarray(X) if resident else X, rows_on="device")
        check_every_route(result, lambda column: cupy.from_dlpack(column).get())
        assert result.digest == digest


def test_one_kernel_feeds_the_next_on_the_gpu(cupy):
    torch = pytest.importorskip("torch")
    x = np.random.default_rng(6).normal(size=3_000_001).astype("f4")
    doubled = warpfold.Kernel(MAP).run(cupy.asarray(x), rows_on="device")["r"]["y"]
    large = warpfold.Kernel(FILTER).run(doubled, rows_on="device")["r"]["y"]
    same(torch.from_dlpack(large).cpu().numpy(), 2 * x[2 * x > 1])
    same(cupy.asarray(large).get(), 2 * x[2 * x > 1])
    lists = warpfold.Kernel(LISTS)
    count = warpfold.Kernel("input float a[]; output sum n; void event(void) { fill(n, len(a)); }")
    on_gpu = lists.run(large, rows_on="device")["r"]["items"]
    assert count.run(on_gpu)["n"] == len(lists.run(2 * x[2 * x > 1])["r"]["items"].values)


@pytest.mark.parametrize("source, expected", [(MAP, 2 * CANONICAL), (FILTER, X[X > 1])])
def test_rows_go_into_arrays_on_the_gpu(cupy, source, expected):
    kernel, array = warpfold.Kernel(source), cupy.full(len(expected) + 1, 9, "f4")
    for x in X, cupy.asarray(X):
        same(kernel.run(x, out={"r": {"y": array}})["r"]["y"].get(), expected)
        assert array[-1] == 9
        with pytest.raises(warpfold.UsageError, match=r"room for|more rows than fit"):
            kernel.run(x, out={"r": {"y": array[:-2]}})
