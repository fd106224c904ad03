"""A result says what was left out, what took a default, and which event spoilt a total."""

import json

import pytest

ONE = ["--device", "reference"]
OPTIONAL = """input double x = 1, y = 2, z; table double sf[] = {}, given[] = {}; output sum s;
void event(void) { fill(s, x + y + z + len(sf) + len(given)); }"""
SPOILT = """output sum fine, late, early; output max top;
output weighted histogram h(regular(2, 0, 1));
void event(void) {
    uint64_t n = event_number();
    fill(fine, n);
    fill(late, n == 19734 || n == 29999 ? NAN : 1.0);
    fill(early, n == 0 ? -INFINITY : n == 5 ? NAN : 1.0);
    fill(top, n >= 77 ? NAN : 1.0);
    fill(h, n % 2 * 0.5, n >= 4096 ? INFINITY : 1.0);
}"""


def remarks(result, kind, key):
    return {r["name"]: r[key] for r in result.get("remarks", []) if r["kind"] == kind}


@pytest.fixture
def job(warpfold):
    rows = "".join(f"{'' if i % 7 == 0 else i},{i},{i}\n" for i in range(40_000))
    (warpfold.folder / "a.csv").write_text("x,y,z\n" + rows)
    (warpfold.folder / "b.csv").write_text("x,z\n,1\n2,3\n4,5\n")
    (warpfold.folder / "t.txt").write_text("1\n2\n")
    return [warpfold.kernel(OPTIONAL), "a.csv", "b.csv", "--table", "given=t.txt"]


def test_omissions_are_in_the_summary_and_the_result(warpfold, job, device):
    result = warpfold.run(*job, "--device", device, "-o", "r.json", "-o", "r.html")
    assert remarks(result, "defaults", "count") == {"x": 5716, "y": 3}
    assert list(remarks(result, "table_left_out", "name")) == ["sf"]
    summary = warpfold("show", "r.json").stdout
    assert "table 'sf' was left out" in summary and "'x' took its default 5716 times" in summary
    assert "5716 times" in (warpfold.folder / "r.html").read_text()


def test_defaults_are_counted_only_in_the_events_that_ran_and_merge(warpfold, job):
    counts = []
    for i, events in enumerate(["0:7", "7:8", "8:40001", "40001:"]):
        result = warpfold.run(*job, *ONE, "--events", events, "-o", f"{i}.json")
        counts.append(remarks(result, "defaults", "count"))
    assert counts == [{"x": 1}, {"x": 1}, {"x": 5714, "y": 1}, {"y": 2}]
    merged = json.loads(warpfold("merge", "[0-3].json", "--json").stdout)
    assert merged["remarks"] == warpfold.run(*job, *ONE)["remarks"]


def test_a_total_that_is_not_finite_names_its_first_event(warpfold, device):
    done = warpfold("run", warpfold.kernel(SPOILT), "-n", 30_000, "--device", device, "--json")
    found = remarks(json.loads(done.stdout), "not_finite", "event")
    assert found == {"late": 19734, "early": 0, "top": 77, "h": 4096}
    assert "'late' is not finite, and event 19734 " in done.stderr


def test_the_lowest_event_survives_a_merge(warpfold):
    kernel = warpfold.kernel(SPOILT)
    for i in range(3):
        warpfold.run(kernel, "-n", 30_000, *ONE, "--shard", f"{i}/3", "-o", f"{i}.json")
    merged = json.loads(warpfold("merge", "2.json", "0.json", "1.json", "--json").stdout)
    assert merged["remarks"] == warpfold.run(kernel, "-n", 30_000, *ONE)["remarks"]


def test_an_overflow_names_its_file_and_entry_and_rows_are_written_once(warpfold):
    (warpfold.folder / "a.csv").write_text("x\n1\n1e308\n")
    (warpfold.folder / "b.csv").write_text("x\n2\n1e308\n3\n1e308\n")
    kernel = """input double x; output sum s; output rows r(double x);
        void event(void) { fill(s, x); fill(r, x); }"""
    result = warpfold.run(kernel, "a.csv", "b.csv", *ONE, "--rows", "r=r.csv")
    assert result["remarks"] == [
        {"kind": "not_finite", "name": "s", "event": 3, "place": "b.csv, entry 1"}
    ]
    assert len((warpfold.folder / "r.csv").read_text().splitlines()) == 7
