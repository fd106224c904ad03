"""Events from CSV and .npz files as people save them, and from long chains."""

import gzip
import io
import json
import math
import zipfile

import numpy as np
import pytest

REFERENCE = ["--device", "reference"]
COPY = """input int n; input float pt; input double w;
output rows r(int n, float pt, double w); void event(void) { fill(r, n, pt, w); }"""
CLEAN = "n,pt,w\n1,20.5,-0.1\n2,1234.5,1e-3\n-3,0.1,7\n"
ROWS = "n,pt,w\n1,20.5,-0.1\n2,1234.5,0.001\n-3,0.1,7\n"


def copied(warpfold, kernel, *words):
    warpfold.run(kernel, *words, "--rows", "r=out.csv", *REFERENCE)
    return (warpfold.folder / "out.csv").read_text()


def values(result):
    return {name: output["value"] for name, output in result["outputs"].items()}


HEADER, BODY = CLEAN.split("\n", 1)
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned": "  " + CLEAN.replace(",", " \t ").replace("\n", " \n  "),
    "german": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "quoted commas": 'n,pt,w\n1,"20,5","-0,1"\n2,"1234,5","1E-3"\n-3,"0,1",7\n',
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n") + "\x1a",
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "titles": f"Muons of 2024,,\nRun,273158,\n,,\n{HEADER}\n\n{BODY},,\n,,\n",
    "comments": "# by me\n" + CLEAN.replace("\n2", "\n# 5,5,5\n\n2"),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "units": f"N, PT [GeV] ,W\n,[GeV],[1]\n{BODY}",
    "dashes": f"{HEADER}\n-,-,\n{BODY}",
    "unnamed last": HEADER
    + ",\n"
    + BODY.replace("\n", ",\0\n", 1).replace("3\n", "3,\n")[:-1]
    + ",x",
    "joined": CLEAN.replace("\n2", f"\n\ufeff{HEADER}\n2"),
    "trailing": CLEAN.replace("\n", ",\n"),
    "pandas": ',note,n,pt,w\n0,"a, ""b""\n1,2",1.0,20.5,-0.1\n1,,2,1234.5,1e-3\n2,5",-3,0.1,7\n',
    "labels first": "id,n,pt,w\nx,1,20.5,-0.1\nff,2,1234.5,1e-3\n# a note\ny,-3,0.1,7\n",
    "r": '"n" "pt" "w"\n"a" 1 20.5 -0.1\n"b" 2 1234.5 1e-3\n"c" -3 0.1 7\n',
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN[:12].encode()) + gzip.compress(CLEAN[12:].encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_csv_as_people_save_it(warpfold, tmp_path, name):
    data = SAVED[name]
    (tmp_path / "a.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    assert copied(warpfold, COPY, "a.csv") == ROWS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1234.5", "", "a.csv, line 3, column 'pt': the cell is empty, and input 'pt' has no"),
        ("20.5", "NA", "line 2, column 'pt': the cell holds 'NA'"),
        ("20.5", "2O.5", "line 2, column 'pt': '2O.5' is not a number"),
        ("\n2,", "\n2.5,", "line 3, column 'n': '2.5' is not a whole number"),
        ("\n2,", "\n#DIV/0!,", "line 3, column 'n': '#DIV/0!' is not a number"),
        ("1234.5", "1e39", "line 3, column 'pt': 1e39 does not fit the type float"),
        ("1234.5", "1,234.5", "line 3: it has 4 cells, but the header has 3"),
        ("1,20.5", "20.5", "line 2: it has 2 cells, but the header has 3"),
        (",7\n", "", "line 4: it has 2 cells"),
        ("1234.5", '"1234.5', "line 3: a quote is never closed"),
        (CLEAN, "id,n,pt,w\na,1,2,3\nTotal,1,2,3\n", "line 3: it begins as a line of totals"),
        ("n,pt,w", "n,pt,pt", "two columns are called 'pt'"),
        ("n,pt,w", "n,p_t,w", "did you mean 'p_t'?"),
        (CLEAN, "Dear all,\nhere are the files.\n", "a.csv: "),
    ],
)
def test_faulty_csv_is_refused_with_its_place(warpfold, tmp_path, old, new, message):
    (tmp_path / "a.csv").write_text(CLEAN.replace(old, new, 1))
    assert message in warpfold.fail(COPY, "a.csv", *REFERENCE)


def test_empty_cells_take_the_default_and_arrays_are_read(warpfold, tmp_path):
    text = 'x,p[0],p[1],hits\n,1,NA,"[1, 2.5]"\n2,,4,[]\nnull,5,6,\nnan,7,8,[3 4 5]\n'
    (tmp_path / "a.csv").write_text(text)
    kernel = """input double x = -1, p[2] = {10, 20}, hits[] = {9}; input float again from "x" = 3;
    output rows r(double x, float again, double p[2], int n, double last);
    void event(void) { fill(r, x, again, p, len(hits), len(hits) ? hits[len(hits) - 1] : 0); }"""
    rows = ["-1,3,1,20,2,2.5", "2,2,10,4,0,0", "-1,3,5,6,1,9", "nan,nan,7,8,3,5"]
    assert copied(warpfold, kernel, "a.csv").splitlines()[1:] == rows


def test_text_with_no_header_is_one_array(warpfold, tmp_path):
    (tmp_path / "x.txt").write_text("1 2\n3 4\n")
    (tmp_path / "y.txt").write_text("10\n20\n")
    (tmp_path / "none.csv").write_text(HEADER)
    kernel = "input int x[2], y; output sum s; void event(void) { fill(s, x[1] * y); }"
    assert values(warpfold.run(kernel, "x=x.txt", "y=y.txt", *REFERENCE)) == {"s": 100}
    assert "it has no header line" in warpfold.fail(COPY, "x.txt", status=2)
    assert copied(warpfold, COPY, "none.csv") == HEADER + "\n"


def test_the_lowest_fault_wins_over_a_later_bad_cell(warpfold, tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n0\n4\noops\n5\n")
    kernel = "input int x; output sum s; void event(void) { fill(s, 8 / x); }"
    assert "division by zero" in warpfold.fail(kernel, "a.csv", *REFERENCE)
    assert "line 5" in warpfold.fail(kernel, "a.csv", "--events", "2:5", *REFERENCE)
    assert values(warpfold.run(kernel, "a.csv", "--events", "2:3", *REFERENCE)) == {"s": 2}


def test_a_large_file_with_line_ends_in_quotes_on_many_threads(warpfold, tmp_path):
    x = np.random.default_rng(1).normal(size=40000).tolist()
    note = '"' + "7,7,decoy\n" * 12 + '"'
    lines = [f"{i},{value!r},{note}\n" for i, value in enumerate(x)]
    lines[20000] = f'20000,{x[20000]!r},"' + "7,7,long\n" * 70000 + '"\n'
    (tmp_path / "a.csv").write_text("i,x,note\n" + "".join(lines))
    kernel = """input uint64_t i; input double x; output sum s;
    void event(void) { assert(i == event_number()); fill(s, x); }"""
    for begin, end in [(0, len(x)), (12345, 33333)]:
        result = warpfold.run(
            kernel, "a.csv", "--threads", 4, "--events", f"{begin}:{end}", *REFERENCE
        )
        assert values(result) == {"s": math.fsum(x[begin:end])}


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("zip64", [False, True])
def test_npz_in_any_order_and_layout(warpfold, tmp_path, monkeypatch, save, zip64):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    n = 30000
    p = np.random.default_rng(2).normal(size=(n, 2, 3))
    records = np.zeros(n, [("a", ">i2"), ("b", "<f2")])
    records["a"], records["b"] = np.arange(n), 0.5
    others = {"meta": np.array({"a": 1}), "edges": np.arange(3.0), "name": "text"}
    save(tmp_path / "a.npz", p=np.asfortranarray(p.astype(">f8")), rec=records, **others)
    assert (b"PK\6\6" in (tmp_path / "a.npz").read_bytes()) == zip64
    kernel = """input double p[2][3]; input int a from "rec.a"; input float b; table int edges[];
    output sum s, t;
    void event(void) { assert(a == event_number()); fill(s, p[1][0]); fill(t, b * edges[2]); }"""
    result = warpfold.run(kernel, "a.npz", "--table", "edges=a.npz", "--threads", 3, *REFERENCE)
    assert values(result) == {"s": math.fsum(p[:, 1, 0]), "t": n}
    unequal = "input double p[2][3], edges; output count n; void event(void) {}"
    assert "column 'edges' has 3 entries, but column 'p'" in warpfold.fail(unequal, "a.npz")
    assert "pickled" in warpfold.fail(unequal.replace("edges", "meta"), "a.npz")
    assert "has 3 entries" in warpfold("ls", "a.npz").stdout


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
@pytest.mark.parametrize("plain", ["é", "η"])  # NumPy writes Latin-1 if it can, and else UTF-8
def test_field_names_are_python_strings(warpfold, tmp_path, plain):
    names = [
        plain,
        r"\eta",
        "end\\",
        r"\\n",
        "'a\"",
        "b'",
        "c\td\n",
        "\x1b\xa0",
        "\u200b\U000e0001",
    ]
    records = np.zeros(1, [(name, "i4") for name in [*names, "a\0b"]] + [("\\", [("\\", "i4")])])
    records.view("i4")[:] = range(len(names) + 2)
    np.save(tmp_path / "a.npy", records)
    names += [r"a\x00b", "\\.\\"]
    listed = json.loads(warpfold("ls", "a.npy", "--json").stdout)
    assert [column["name"] for column in listed["trees"][0]["columns"]] == names
    kernel = "".join(f"input int x{i}; output sum s{i};" for i in range(len(names)))
    kernel += "void event(void) {" + "".join(f"fill(s{i}, x{i});" for i in range(len(names))) + "}"
    columns = [f"--column=x{i}={name}" for i, name in enumerate(names)]
    result = warpfold.run(kernel, "a.npy", *columns, *REFERENCE)
    assert values(result) == {f"s{i}": i for i in range(len(names))}


def test_lists_come_back_from_npz(warpfold, fixtures, tmp_path):
    kernel = """input float Muon_pt[]; output rows r(float Muon_pt[]);
    void event(void) { fill(r, Muon_pt); }"""
    first = warpfold.run(kernel, fixtures / "muons.root", "--rows", "r=a.npz", *REFERENCE)
    assert warpfold.run(kernel, "a.npz", *REFERENCE)["digest"] == first["digest"]
    np.savez(tmp_path / "b.npz", **{"Muon_pt": np.ones(3, "f4"), "Muon_pt.offsets": [0, 2, 1]})
    assert "offset 2 falls" in warpfold.fail(kernel, "b.npz", *REFERENCE)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_npz_is_never_read_as_whole(warpfold, tmp_path, save):
    buffer = io.BytesIO()
    save(buffer, x=np.arange(300) ** 2)
    whole = buffer.getvalue()
    kernel = warpfold.kernel("input int64_t x; output sum s; void event(void) { fill(s, x); }")
    middle = len(whole) // 2
    for data in [whole[:middle], whole[:-1], whole[:middle] + b"\1\2" + whole[middle + 2 :]]:
        (tmp_path / "a.npz").write_bytes(data)
        message = warpfold.fail(kernel, "a.npz", *REFERENCE)
        assert "a.npz: " in message
        assert "byte" in message


@pytest.mark.parametrize(
    "cells, guess, largest",
    [
        ([2**63 - 1, -(2**63)], "int64_t", 2**63 - 1),
        ([7, 2**63], "uint64_t", 2**63),
        ([2**64 - 1, 0], "uint64_t", 2**64 - 1),
        ([2**64, 0], "double", 2**64),
        ([2**63, -1], "double", 2**63),
        ([-(2**63) - 1, 5], "double", 5),
    ],
)
def test_the_guessed_type_holds_the_cells(warpfold, tmp_path, cells, guess, largest):
    (tmp_path / "a.csv").write_text("id\n" + "".join(f"{cell}\n" for cell in cells))
    declared = warpfold("ls", "--declare", "a.csv").stdout
    assert declared == f"input {guess} id;\n"
    kernel = declared + "output max m; void event(void) { fill(m, id); }"
    assert values(warpfold.run(kernel, "a.csv", *REFERENCE)) == {"m": float(largest)}


def test_a_chain_of_thousands_by_pattern_and_by_list(warpfold, tmp_path):
    (tmp_path / "d").mkdir()
    names = [f"{i:04}.csv" for i in range(2000)]
    for i, name in enumerate(names):
        (tmp_path / "d" / name).write_text(f"number,w\n{i},2\n" if i % 2 else f"NUMBER\n{i}\n")
    listed = ["\ufeff# the first half", "", *[f" d/{name} " for name in names[:999]], '"0999.csv"']
    (tmp_path / "d" / "list.txt").write_text("\r\n".join([*listed, "1*.csv"]))
    kernel = """input int i, w = 1; output sum s;
    void event(void) { assert(i == event_number()); fill(s, w); }"""
    for words in [["d/*.csv"], ["@d/list.txt"], ["d/0*.csv", "d/1{0,[1-9]}??.csv"]]:
        result = warpfold.run(kernel, *words, "--column", "i=number", *REFERENCE)
        assert values(result) == {"s": 3000}
    stats = json.loads(warpfold("stats", "w", "d/0?[0-4]1.csv", "--json", *REFERENCE).stdout)
    assert values(stats)["sum"] == 100
    assert "no file matches d/*.root" in warpfold.fail(kernel, "d/*.root")
    (tmp_path / "bad.txt").write_text("d/0000.csv\n\nd/gone.csv\n")
    assert "bad.txt, line 3: d/gone.csv: there is no such" in warpfold.fail(kernel, "@bad.txt")


def test_the_declared_arrays_of_an_archive_run_together(warpfold, tmp_path):
    np.savez(tmp_path / "z.npz", a=np.arange(5.0), b=np.arange(5), edges=np.arange(6.0), scale=3.0)
    declared = warpfold("ls", "--declare", "z.npz").stdout
    assert "// Its length is 6, not 5: input double edges;" in declared
    kernel = declared + "output sum s; void event(void) { fill(s, a * b); }"
    assert warpfold.run(kernel, "z.npz", "--device", "reference")["outputs"]["s"]["value"] == 30


def test_a_root_file_in_the_wrong_place_is_explained(warpfold, fixtures):
    muons = fixtures / "muons.root"
    assert "named with --tree" in warpfold("ls", f"{muons}:Events", status=1).stderr
    assert "saves as .json" in warpfold("merge", muons, muons, status=1).stderr


def test_two_columns_of_integers_are_not_taken_for_decimal_commas(warpfold, tmp_path):
    kernel = "input int x = 7, y = 9; output rows r(int x, int y); void event() { fill(r, x, y); }"
    (tmp_path / "a.csv").write_text("x,y\n1,2\n,3\n4,\n5,6\n")
    assert copied(warpfold, kernel, "a.csv") == "x,y\n1,2\n7,3\n4,9\n5,6\n"
    (tmp_path / "a.csv").write_text("x,y\n1,2\n3,4\n5")
    assert "line 4: it has 1 cell" in warpfold.fail(kernel, "a.csv", *REFERENCE)


@pytest.mark.parametrize("separator", " ,")
def test_a_second_column_in_the_hundreds_is_no_group_of_digits(warpfold, tmp_path, separator):
    (tmp_path / "a.txt").write_text("".join(f"{i}{separator}{i + 1}.5\n" for i in range(500)))
    kernel = "input double p[2]; output sum s; void event(void) { fill(s, p[1] - p[0]); }"
    assert values(warpfold.run(kernel, "a.txt", *REFERENCE)) == {"s": 750}


def test_ls_names_the_histograms_of_a_root_file(warpfold):
    kernel = "output histogram map(integer(0, 2), integer(0, 2)); void event(void) {}"
    warpfold.run(kernel, "-n", 1, "-o", "h.root", *REFERENCE)
    assert warpfold("ls", "h.root").stdout.split()[-2:] == ["TH2D", "map"]


@pytest.mark.parametrize("separator", [", ", " ,", " , ", "; ", " ; ", " | ", ",\t"])
@pytest.mark.parametrize("header", ["", "v[0]/v[1]\n"])
def test_integers_with_blanks_beside_the_separator(warpfold, tmp_path, separator, header):
    (tmp_path / "a.csv").write_text(f"{header}1/2\n30/400\n".replace("/", separator))
    kernel = "input int v[2]; output rows r(int x, int y); void event() { fill(r, v[0], v[1]); }"
    assert copied(warpfold, kernel, "a.csv") == "x,y\n1,2\n30,400\n"


def test_a_separator_that_explains_no_line_is_passed_over(warpfold, tmp_path):
    (tmp_path / "a.csv").write_text("My data\na\tb\n954,75\t16\n51\t37\n\t0\n58\t25,0\n55\t3\n")
    kernel = "input double a = 7; output sum s; void event(void) { fill(s, a); }"
    assert values(warpfold.run(kernel, "a.csv", *REFERENCE)) == {"s": 1125.75}
