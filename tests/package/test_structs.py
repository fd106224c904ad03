"""Params and tables of structs, from whatever holds records in Python."""

import dataclasses
from collections import namedtuple

import awkward as ak
import numpy as np
import pyarrow as pa
import pytest

KERNEL = """
typedef struct { double mass; int spin; struct { float x; } at; } Pole;
table Pole poles[]; param Pole lone = {1, 2}, pair[2] = {{0}};
output sum s;
double weigh(Pole p) { return p.mass + 10 * p.spin + 100 * p.at.x; }
void event(void) {
    for (const Pole *p = poles; p < poles + len(poles); p++) fill(s, weigh(*p));
    fill(s, 1000 * weigh(lone) + 1e6 * weigh(pair[1]));
}"""
RECORDS = [{"mass": 0.5, "spin": 1, "at": {"x": 2}}, {"mass": 1.0, "spin": 3, "at": {"x": 0}}]
COLUMNS = {"name": ["rho", "phi"], "spin": [1, 3], "mass": [0.5, 1], "at_x": [2, 0]}
ARRAY = np.array(
    [(1, 0.5, (2,)), (3, 1, (0,))], [("spin", ">i2"), ("mass", "f8"), ("at", [("x", "f8")])]
)
Named = namedtuple("Named", ["mass", "spin", "at"])
Data = dataclasses.make_dataclass("Data", Named._fields)


@pytest.fixture(scope="module")
def total(wf):
    kernel = wf.Kernel(KERNEL)

    def run(poles=(), **params):
        return float(
            kernel.run(n=1, tables={"poles": poles}, params=params, device="reference")["s"]
        )

    return run


def test_a_table_comes_from_any_records_or_named_columns(wf, total):
    pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
    frames = [make(COLUMNS) for make in (dict, pd.DataFrame, pl.DataFrame, pa.table)]
    listed = [[kind(**record) for record in RECORDS] for kind in (dict, Named, Data)]
    nested = [ARRAY, wf.Table(ARRAY), ak.Array(RECORDS), pa.Table.from_pylist(RECORDS)]
    for poles in *frames, *listed, *nested, pl.DataFrame(RECORDS):
        assert total(poles) == 21241.5, type(poles)
    assert total([]) == total(ARRAY[:0]) == 21000


def test_a_param_is_set_whole_or_by_member(total):
    for lone in RECORDS[0], ARRAY[0], Named(**RECORDS[0]), Data(**RECORDS[0]):
        assert total(lone=lone) == 210500
    assert total(lone={"spin": 3}) == total(**{"lone.spin": 3}) == 31000
    assert total(pair=RECORDS) == total(pair=ARRAY) == 31021000


def test_a_bound_job_keeps_the_members_that_were_set(wf):
    job = wf.Kernel(KERNEL).bind(n=1, tables={"poles": []}, device="reference")
    job.run({"lone": {"mass": 4}})
    assert job.run({"lone": {"spin": 3}}, tables={"poles": ARRAY})["s"] == 34241.5
    job._job = None  # as after a fork
    assert job.run(grad="lone").grad("s") == {"lone.mass": 1000, "lone.at.x": 100000}
    assert job.run()["s"] == 34241.5


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"poles": {"mass": [1], "spin": [1]}}, "no column for the member 'at.x'; the columns are"),
        ({"poles": COLUMNS | {"spin": [1]}}, r"'poles.spin' needs the shape \(2,\), not \(1,\)"),
        ({"poles": COLUMNS | {"mass": 1}}, r"'poles.mass' needs the shape \(1,\), not \(\)"),
        ({"poles": COLUMNS | {"spin": [1, 0.5]}}, "member 'spin': .* cannot hold 0.5"),
        ({"poles": COLUMNS | {"spin": [1, None]}}, "None or nulls"),
        ({"poles": np.ones((2, 3))}, "needs a column for each member"),
        ({"poles": [RECORDS[0], {"mass": 1}]}, "the members of the first"),
        ({"lone": {"mas": 1}}, "did you mean 'lone.mass'"),
        ({"lone": (1, 2, 3)}, "is a struct"),
    ],
)
def test_mistakes_are_named(wf, total, given, message):
    with pytest.raises(wf.Error, match=message):
        total(**given)
