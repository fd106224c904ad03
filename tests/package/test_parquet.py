"""Parquet files, which the package supplies to the library as a format."""

import os

import numpy as np
import pytest

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

HERE = {"device": "reference"}
SUM = "input double x; output sum s; void event(void) { fill(s, x); }"


def write(path, group=None, **columns):
    pq.write_table(pa.table(columns), path, row_group_size=group, write_page_checksum=True)
    return path


@pytest.fixture
def jets(tmp_path):
    lists = [[{"pt": 1.5, "name": "a"}, {"pt": 2.0, "name": "b"}], [], [{"pt": 4.0, "name": ""}]]
    return write(tmp_path / "jets.data", 2, x=[1, 2, 3], Jet=lists, word=list("abc"))


def test_a_file_is_listed_and_declared_whatever_its_name(wf, jets):
    listed = wf.ls(jets)
    (tree,) = listed["trees"]
    columns = {column["name"]: column for column in tree["columns"]}
    assert (listed["file_format"], tree["entries"]) == ("parquet", 3)
    assert list(columns) == ["x", "Jet.pt", "Jet.name", "word"]
    groups = pq.read_metadata(jets).to_dict()["row_groups"]
    stored = sum(group["columns"][1]["total_compressed_size"] for group in groups)
    assert columns["Jet.pt"]["file_bytes"] == stored
    assert '[] from "Jet.pt";' in wf.declare(jets)


def test_one_liners(wf, jets):
    assert wf.summarize("Jet.pt * x", jets, **HERE)["sum"] == 15.5


@pytest.mark.parametrize("group", [1000, 70_000, None])
def test_any_range_has_its_own_entries(wf, tmp_path, group):
    path = write(tmp_path / "a.parquet", group, x=np.arange(150_000))
    kernel = wf.Kernel(SUM)
    for begin, end in (0, 150_000), (999, 1001), (69_999, 140_001), (149_999, 150_000):
        found = kernel.run(path, events=(begin, end), threads=2, **HERE)
        assert found["s"] == sum(range(begin, end))


def test_it_chains_with_other_formats_and_empty_files(wf, tmp_path, jets):
    np.save(tmp_path / "x.npy", [10.0])
    empty = write(tmp_path / "empty.parquet", x=pa.array([], pa.float32()))
    assert wf.Kernel(SUM).run([empty, jets, tmp_path / "x.npy"], **HERE)["s"] == 16


@pytest.mark.filterwarnings("ignore:resuming")
def test_results_know_their_files(wf, tmp_path, jets):
    kernel, other = wf.Kernel(SUM), write(tmp_path / "b.parquet", x=[10])
    assert (kernel.run(jets, **HERE) + kernel.run(other, **HERE))["s"] == 16
    with pytest.raises(wf.DataError):
        kernel.run(jets, **HERE) + kernel.run(jets, **HERE)
    options = {"checkpoint": tmp_path / "c.json", **HERE}
    assert kernel.run(jets, **options) == kernel.run(jets, **options)
    with pytest.raises(wf.DataError, match="c.json"):
        kernel.run(other, **options)


def test_errors_name_the_file(wf, tmp_path, jets):
    kernel = wf.Kernel(SUM)
    with pytest.raises(wf.EventError, match=r"bad.parquet, entry 2, column 'x': it is null"):
        kernel.run([jets, write(tmp_path / "bad.parquet", 2, x=[1.0, 2.0, None])], **HERE)
    with pytest.raises(wf.DataError, match=r"y.parquet: no column 'x'"):
        kernel.run([jets, write(tmp_path / "y.parquet", y=[1.0])], **HERE)
    path = write(tmp_path / "damaged.parquet", x=np.random.default_rng(1).random(1000))
    with open(path, "r+b") as file:
        file.seek(500)
        file.write(b"damage")
    with pytest.raises(wf.DataError, match=r"damaged.parquet: entries 0 to 999: .*checksum"):
        kernel.run(path, **HERE)
    os.truncate(path, 600)
    with pytest.raises(wf.DataError, match=r"damaged.parquet: .*magic"):
        kernel.run(path, **HERE)


@pytest.mark.filterwarnings("ignore:.*default")
@pytest.mark.parametrize("stored", ["float64", "int32", "bool"])
def test_nulls_take_the_default_at_any_offset(wf, stored):
    random = np.random.default_rng(2)
    values = random.integers(0, 3, 500).astype(stored)
    inner, outer = random.random((2, 500)) < 0.1
    records = pa.StructArray.from_arrays(
        [pa.array(values, mask=inner)], ["x"], mask=pa.array(outer)
    )
    lists = pa.array([None if null else [value] for value, null in zip(values, inner, strict=True)])
    kernel = wf.Kernel("""input double x from "r.x" = 7, v[] = {}; output rows r(double x, int n);
        void event(void) { fill(r, x, len(v)); }""")
    for start in 0, 3, 61:
        rows = kernel.run(pa.table({"r": records, "v": lists})[start:], **HERE)["r"]
        assert rows["x"].tolist() == np.where(inner | outer, 7, values)[start:].tolist()
        assert rows["n"].tolist() == (~inner)[start:].tolist()
