"""What a result knows of its input: streams, repeats, defaults, and files to spare."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

SMEAR = "input double x; output sum s; void event(void) { fill(s, x * normal()); }"
SUM = "input double x = 100; output sum s; void event(void) { fill(s, x); }"
ONE = {"device": "reference"}


@pytest.fixture
def parquets(tmp_path):
    """Their footers differ in nothing."""
    paths = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    for path, x in zip(paths, ([1.0, 2, 3], [3.0, 2, 1]), strict=True):
        pq.write_table(pa.table({"x": x}), path, compression="none", use_dictionary=False)
    return paths


def test_parquet_files_draw_and_count_as_other_files(wf, parquets):
    a, b = parquets
    for kernel in wf.Kernel(SMEAR), wf.Kernel(SUM):
        chain = kernel.run([b, a], **ONE)
        assert kernel.run(a, **ONE) + kernel.run(b, **ONE) == chain == kernel.run([a, b], **ONE)
        with pytest.raises(wf.DataError, match="overlap"):
            chain + kernel.run(a, **ONE)
        with pytest.raises(wf.UsageError, match="given twice"):
            kernel.run([a, a], **ONE)
        assert kernel.run([a, a], allow_repeats=True, **ONE).events == 6
        with pytest.raises(wf.UsageError, match="given twice"):
            kernel.run([a, a], **ONE)


def test_held_input_draws_by_its_files(wf, tmp_path, device):
    paths = [tmp_path / f"{i}.npy" for i in range(3)]
    for i, path in enumerate(paths):
        np.save(path, np.arange(37.0) + i)
    kernel = wf.Kernel(SMEAR)
    with kernel.bind(paths, device=device) as job:
        assert job.run() == job.run() == sum(kernel.run(path, **ONE) for path in paths)


def test_columns_that_drew_the_same_numbers_do_not_merge(wf):
    kernel, x, y = wf.Kernel(SMEAR), np.ones(5), np.ones(9)
    first = kernel.run(x, **ONE)
    with pytest.raises(wf.DataError, match="same random numbers"):
        first + kernel.run(y, **ONE)
    with pytest.raises(wf.DataError, match="same random numbers"):
        2 * first + kernel.run(y, **ONE)
    assert (first + kernel.run(y, seed=1, **ONE)).events == 14
    assert kernel.run(iter([x, y]), **ONE) == kernel.run(np.ones(14), **ONE)


def test_a_result_of_columns_is_not_added_to_itself(wf):
    kernel = wf.Kernel(SUM)
    a, b = kernel.run(np.ones(5), **ONE), kernel.run(np.ones(5), **ONE)
    assert (a + b)["s"] == (2 * a + b)["s"] - 5 == 10
    for twice in lambda: a + a, lambda: a + b + a, lambda: 2 * a + b + a:
        with pytest.raises(wf.DataError, match=r"overlap|same events"):
            twice()


def test_nulls_are_counted(wf, tmp_path):
    table = pa.table({"x": [None if i % 3 == 0 else float(i) for i in range(1000)]})
    pq.write_table(table, tmp_path / "x.parquet", row_group_size=300)
    kernel = wf.Kernel(SUM)
    masked = np.ma.array(np.arange(1000.0), mask=np.arange(1000) % 3 == 0)
    for data in table, tmp_path / "x.parquet", masked:
        assert kernel.run(data, **ONE).defaults == {"x": 334}
        assert kernel.run(data, events=(1, 301), **ONE).defaults == {"x": 100}
    with kernel.bind(table.slice(1), **ONE) as job:
        assert job.run().defaults == job.run().defaults == {"x": 333}
    lists = wf.Kernel("input double x[] = {}; output sum s; void event(void) { fill(s, len(x)); }")
    assert lists.run(pa.table({"x": [[1.0], None, [], None]}), **ONE).defaults == {"x": 2}
    with pytest.warns(Warning, match="event 2 "):
        assert kernel.run(np.array([1, 2, np.nan]), **ONE).not_finite == {"s": 2}


def test_saving_replaces_nothing_that_was_read(wf, tmp_path):
    table, saved, notes = tmp_path / "t.txt", tmp_path / "r.json", tmp_path / "notes.txt"
    table.write_text("1\n2\n")
    notes.write_text("mine")
    kernel = wf.Kernel(
        "table double t[], u[] = {}; output sum s; void event(void) { fill(s, t[0]); }"
    )
    result = kernel.run(n=1, tables={"t": table}, **ONE)
    assert result.tables_left_out == ["u"]
    result.save(saved)
    for source, path in (2 * result, table), (2 * wf.load(saved), saved):
        with pytest.raises(wf.UsageError, match="made from it"):
            source.save(path, force=True)
    with pytest.raises(wf.UsageError, match="force"):
        result.save(notes)
    with pytest.raises(wf.UsageError, match="force"):
        kernel.run(n=1, tables={"t": table}, trace=notes, **ONE)
    assert notes.read_text() == "mine"
    kernel.run(n=1, tables={"t": table}, trace=notes, force=True, **ONE)
    result.save(notes, force=True)
    assert result.digest in notes.read_text()
