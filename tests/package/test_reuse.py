"""What the package keeps between calls, and joins within one, never changes a result."""

import gc
import pickle

import numpy as np
import pytest

warpfold = pytest.importorskip("warpfold", reason="this build has no Python package")
_pieces, _pool = map(pytest.importorskip, ["warpfold._pieces", "warpfold._pool"])
_streams = pytest.importorskip("warpfold._streams")

HERE = {"device": "reference"}
LOOKUP = """table double t[]; table int extra[] = {}; param double k = 1; output sum s;
void event(void) { fill(s, k * t[event_number() % len(t)] + len(extra)); }"""
NOISY = """input double x; input int pair[2]; output sum s;
void event(void) { fill(s, x * uniform() + pair[1]); }"""


def test_a_table_is_a_copy_that_runs_keep():
    kernel, values = warpfold.Kernel(LOOKUP), np.array([1.0, 2, 4])

    def total(**tables):
        return kernel.run(n=3, tables=tables, **HERE)["s"]

    first, second = warpfold.Table(values), warpfold.Table(10 * values)
    values[:] = 0
    for _ in range(2):
        assert [total(t=first), total(t=second), total(t=values)] == [7, 70, 0]
        assert [total(t=first, extra=[1] * n) for n in (1, 2)] == [10, 13]
        with pytest.raises(warpfold.UsageError, match="needs values"):
            total()
        with pytest.raises(warpfold.UsageError, match="cannot hold"):
            total(extra=[0.5], t=second)
    assert total(extra=[], t=second) == 70
    assert total(t=pickle.loads(pickle.dumps(first))) == 7

    token = first._token
    assert any(token in key for key in _pool.idle)
    del first
    gc.collect()
    assert not any(token in key for key in _pool.idle)


def test_a_bound_job_inherits_nothing_but_code():
    kernel, table = warpfold.Kernel(LOOKUP), warpfold.Table([1.0, 2])
    for tables in {"t": table}, {"t": [1.0, 2]}:
        with kernel.bind(n=2, tables=tables, **HERE) as job:
            assert job.run({"k": 5})["s"] == 15
            inner = job._job
            job.cancel()
        with kernel.bind(n=3, tables=tables, **HERE) as job:
            assert job.run()["s"] == 4 and job._job is inner


@pytest.mark.parametrize("room", [48, 400, 1 << 20])
def test_batches_that_share_memory_or_change_form_give_the_whole(monkeypatch, room):
    monkeypatch.setattr(_pieces, "COPIED_PIECE_BYTES", room)
    kernel, x = warpfold.Kernel(NOISY), np.arange(100.0)
    pair = np.arange(200, dtype="int32").reshape(100, 2)
    taken = []

    def batches():
        reused = np.empty(5)
        for at in range(0, 100, 5):
            reused[:] = x[at : at + 5]
            column = {20: reused.astype("float32"), 45: list(reused)}.get(at, reused)
            taken.append(at)
            yield {"x": column, "pair": pair[at : at + 5]}
            yield {"x": reused[:0], "pair": pair[:0]}

    for n in 100, 33:
        taken.clear()
        whole = kernel.run({"x": x, "pair": pair}, n=n, **HERE)
        assert kernel.run(batches(), n=n, **HERE).digest == whole.digest
        assert taken[-1] < n
    uneven = iter([{"x": x[:2], "pair": pair[:2]}, {"x": x[:2], "pair": pair[:1]}])
    with pytest.raises(warpfold.DataError, match="has 1 events"):
        kernel.run(uneven, **HERE)


BINNED = warpfold.Kernel(
    """input double x, v, w; output sum s; output weighted histogram h(regular(9, 0, 1));
    output max top;
    void event(void) {
        assert(x >= 0); fill(s, v * (1 + uniform()) / 2); fill(h, x, w); fill(top, x);
    }"""
)


def in_batches(columns, sizes):
    """All in the same memory."""
    memory, ends = {name: np.empty(max(sizes)) for name in columns}, np.cumsum(sizes)
    for size, end in zip(sizes, ends, strict=True):
        for name, column in columns.items():
            memory[name][:size] = column[end - size : end]
        yield {name: column[:size] for name, column in memory.items()}


@pytest.mark.parametrize(
    "odd",
    [
        {},
        {"v": (777, np.nan)},
        {"w": (777, np.inf)},
        {"x": (777, np.inf)},
        {"w": ([150, 777], [np.nan, 1]), "v": (999, -np.inf)},
        {"v": (slice(770, 780), 1e308)},
        {"w": (slice(770, 800), 1e308)},
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_batches_run_in_place_and_name_the_same_events(device, odd, monkeypatch):
    monkeypatch.setattr(_streams, "SECONDS_PER_BYTE", 1)
    columns = dict(zip("xvw", np.random.default_rng(1).random((3, 1000)), strict=True))
    for name, (where, value) in odd.items():
        columns[name][where] = value
    options = {"device": device, "schedule": "default", "seed": 4}
    whole = BINNED.run(columns, **options)
    streamed = BINNED.run(in_batches(columns, [100] * 5 + [0, 1, 199, 100, 200]), **options)
    assert (streamed, streamed.not_finite) == (whole, whole.not_finite)
    assert (streamed.events, streamed.missing, bool(whole.not_finite)) == (1000, None, bool(odd))


@pytest.mark.parametrize("pace", [0, 1])
def test_a_stream_that_fails_leaves_nothing_behind(device, pace, monkeypatch):
    monkeypatch.setattr(_streams, "SECONDS_PER_BYTE", pace)
    columns = dict(zip("xvw", np.random.default_rng(1).random((3, 300_000)), strict=True))
    options, sizes = {"device": device, "schedule": "default"}, [15_000] * 20
    if device == "reference":
        columns, sizes = {name: column[:2000] for name, column in columns.items()}, [100] * 20
    whole = BINNED.run(columns, **options)

    def broken():
        yield from in_batches(columns, sizes[:3])
        raise KeyError("of the stream")

    with pytest.raises(KeyError, match="of the stream"):
        BINNED.run(broken(), **options)
    assert BINNED.run(in_batches(columns, sizes), **options) == whole
    late = 3 * sizes[0] + 7
    negative = {**columns, "x": np.where(np.arange(sum(sizes)) == late, -1, columns["x"])}
    with pytest.raises(warpfold.EventError, match=f"event {late}"):
        BINNED.run(in_batches(negative, sizes), **options)
    assert BINNED.run(columns, **options) == whole


def test_a_small_array_needs_no_compiler(python, tmp_path):
    compiler = tmp_path / "cc"
    compiler.write_text('#!/bin/sh\ntouch "$0.ran"\nexit 1')
    compiler.chmod(0o755)
    script = "import warpfold; assert warpfold.histogram([1.0, 2, 2], 2)[0].tolist() == [1, 2]"
    python(script, env={"WARPFOLD_CC": compiler, "WARPFOLD_CACHE": tmp_path / "cache"})
    assert not compiler.with_suffix(".ran").exists()
