"""What the package keeps between calls, and joins within one, never changes a result."""

import gc
import pickle

import numpy as np
import pytest

warpfold = pytest.importorskip("warpfold", reason="this build has no Python package")
_pieces, _pool = map(pytest.importorskip, ["warpfold._pieces", "warpfold._pool"])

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


def test_a_small_array_needs_no_compiler(python, tmp_path):
    compiler = tmp_path / "cc"
    compiler.write_text('#!/bin/sh\ntouch "$0.ran"\nexit 1')
    compiler.chmod(0o755)
    script = "import warpfold; assert warpfold.histogram([1.0, 2, 2], 2)[0].tolist() == [1, 2]"
    python(script, env={"WARPFOLD_CC": compiler, "WARPFOLD_CACHE": tmp_path / "cache"})
    assert not compiler.with_suffix(".ran").exists()
