"""Text that can be read two ways is refused with the cause, and an option settles it."""

import gzip
import io
import itertools
import json
import lzma
import re
import tarfile
import zipfile

import pytest

REFERENCE = ["--device", "reference"]
SUM = "output sum s; output count n; void event(void) { fill(s, x); fill(n); }"
X, X_OR_100 = "input double x;" + SUM, "input double x = 100;" + SUM
COUNT = "output count n; void event(void) { fill(n); }"


def write(warpfold, name, data):
    path = warpfold.folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return name


def totals(warpfold, kernel, *words):
    outputs = warpfold.run(kernel, *words, *REFERENCE)["outputs"]
    return tuple(output["value"] for output in outputs.values())


def refusal(warpfold, kernel, *words):
    return warpfold.fail(kernel, *words, *REFERENCE)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("date,x\n2024-01-01,NA\n2024-01-02,2\n2024-01-03,3\n", (105, 3)),
        ("date,x\n2024-01-01,\n2024-01-02,null\n2024-01-03,3\n", (203, 3)),
        ("# date x\n2024-01-01 NA\n2024-01-02 2\n", (102, 2)),
        ("particle,x\nK,NA\npi,2\n", (102, 2)),  # not kelvin
        ("particle,x\ng,-\npi,2\n", (102, 2)),
        ("Energies\nx\n1\n2\n", (3, 2)),  # the kernel's name settles which line is the header
        ("run;x\n1;1.234\n2;0.5\n", (1.734, 2)),
        ("run;x\n1;1.234\n2;1.000.000\n", (1001234, 2)),
        ("version;x\n1.5;1,250\n1.6;0,5\n", (1.75, 2)),  # each column has its own mark
        ('ids,x\n"1,2",1.250\n3,0.5\n', (1.75, 2)),
        ("x\n1.250\n2.125\n", (3.375, 2)),
        ("x\r1\r2\n", (3, 2)),
        ("x,y\n1,2\n\n,\n3,4\n", (4, 2)),
        ("grade,x\naverage,1\ngood,2\n", (3, 2)),
        ("x,\n1234,\n20,\n", (1254, 2)),
        ("x,y,z\nNA,-,-\n1,2,3\n", (101, 2)),
        ("<pt>,x\n1,2\n", (2, 1)),
    ],
    ids=itertools.count(),
)
def test_text_with_one_reading(warpfold, text, expected):
    assert totals(warpfold, X_OR_100, write(warpfold, "a.csv", text)) == expected


LATE_COMMA = "run\tx\n" + "1\t1\n" * 300 + "2\t1.000\n3\t0,5\n"


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        (
            "run;x\n1;1.250\n2;20\n3;33.000\n",
            {"decimal=comma": (34270, 3), "decimal=point": (54.25, 3)},
        ),
        ("run;x\n1;1,250\n2;20\n", {"decimal=comma": (21.25, 2), "decimal=point": (1270, 2)}),
        ("v;x\n1.5;1,250\n", {"decimal=comma": (1.25, 1), "decimal=point": (1250, 1)}),
        ("run\tx\n1\t1.125\n2\t20\n", {"decimal=comma": (1145, 2), "decimal=point": (21.125, 2)}),
        ("x\n20\n33.000\n", {"decimal=comma": (33020, 2), "decimal=point": (53, 2)}),
        (LATE_COMMA, {"decimal=comma": (1300.5, 302)}),
        ("id,x\na,1\n#7,2\nb,4\n", {"comments=skip": (5, 2), "comments=data": (7, 3)}),
        ("id,x\n#1,1\n#2,2\n", {"comments=data": (3, 2)}),
        ("id,x\na,1\nSubtotal,1\nb,4\n", {"totals=skip": (5, 2), "totals=data": (6, 3)}),
        ("id,x\na,1\nb,4\nSum,5\n\n", {"totals=skip": (5, 2), "totals=data": (10, 3)}),
        ('id,x\n"TOTAL",5\n"a",1\n"b",4\n', {"totals=skip": (5, 2), "totals=data": (10, 3)}),
        ("x,y\n-,-\n1,2\n", {"data=3": (1, 1), "data=2": (101, 2)}),
        ("x\n-\n1\n", {"data=3": (1, 1), "data=2": (101, 2)}),
        ("0\n0.5\n1.5\n", {"header=none": (2, 3)}),
    ],
    ids=itertools.count(),
)
def test_text_with_two_readings(warpfold, text, readings):
    message = refusal(warpfold, X_OR_100, write(warpfold, "a.csv", text))
    assert re.search(r"a\.csv[:,] line \d+", message)
    for option, expected in readings.items():
        assert f"--csv {option}" in message
        assert totals(warpfold, X_OR_100, "a.csv", "--csv", option) == expected


def test_a_stated_mark_admits_no_other(warpfold):
    write(warpfold, "a.csv", "n;x\n1;0,5\n2;1.5\n")
    assert "line 3" in refusal(warpfold, X, "a.csv", "--csv", "decimal=comma")
    assert "line 2" in refusal(warpfold, X, "a.csv", "--csv", "decimal=point")


def test_a_row_of_words_does_not_pass_for_the_header(warpfold):
    write(warpfold, "a.csv", "date,x\nmonday,pending\ntuesday,2\n")
    for kernel in X, X_OR_100, COUNT:
        assert "line 1 or line 2 could be the header" in refusal(warpfold, kernel, "a.csv")
    assert totals(warpfold, COUNT, "a.csv", "--csv", "header=1") == (2,)
    assert totals(warpfold, X, "a.csv", "--csv", "header=1,data=3") == (2, 1)
    write(warpfold, "b.txt", "7 oops bad\n1 2 3\n4 5 6\n")
    assert "--csv data=2" in refusal(warpfold, COUNT, "b.txt")
    assert totals(warpfold, COUNT, "b.txt", "--csv", "data=2") == (2,)


def test_what_pandas_writes_for_columns_with_no_names(warpfold):
    for text in ",0\n0,5\n1,3\n2,10\n", "0,1\n5.0,1.0\n3.0,1.0\n10.0,1.0\n":
        write(warpfold, "a.csv", text)
        assert "--csv header=1" in warpfold("stats", "x", "a.csv", status=1).stderr
        assert totals(warpfold, X, "a.csv", "--column", "x=0") == (18, 3)
    write(warpfold, "a.csv", "0\n5\n0\n3\n")
    assert totals(warpfold, X, "a.csv", "--column", "x=0", "--csv", "header=1") == (8, 3)


def test_commas_that_may_lie_within_numbers(warpfold):
    write(warpfold, "a.csv", "1,5\n2,25\n")
    assert "--csv decimal=comma" in refusal(warpfold, X, "a.csv")
    assert "--csv separator=comma" in warpfold("stats", "x", "a.csv", status=1).stderr
    for option, formula, total in ("decimal=comma", "x", 3.75), ("separator=comma", "x[]", 33):
        done = warpfold("stats", formula, "a.csv", "--csv", option, "--json", *REFERENCE)
        assert json.loads(done.stdout)["outputs"]["sum"]["value"] == total
    assert "[2]" not in warpfold("ls", "a.csv", "--csv", "decimal=comma").stdout


def test_empty_lines_in_files_side_by_side(warpfold):
    kernel = "input double x = 0, y = 0; output sum s; void event(void) { fill(s, x * y); }"
    files = ["x=" + write(warpfold, "x.csv", "x\n1\n\n3\n4\n"), "y=y.csv"]
    write(warpfold, "y.csv", "y,z\n10,1\n20,1\n,\n40,1\n")
    assert "x.csv: line 3: it is empty" in refusal(warpfold, kernel, *files)
    assert totals(warpfold, kernel, *files, "--csv", "blanks=missing") == (170,)
    assert totals(warpfold, kernel, *files, "--csv", "blanks=skip") == (230,)
    write(warpfold, "x.csv", "x\n1\n2\n\n\n")
    write(warpfold, "y.csv", "Title\n\ny\n10\n20\n")
    assert totals(warpfold, kernel, *files) == (50,)
    write(warpfold, "x.csv", "x\n" + "1\n" * 200000 + "\n" * 300000 + "1\n")
    assert "line 200002" in refusal(warpfold, kernel, *files)


@pytest.mark.parametrize("other", ["x [MeV]\n1\n", "X (MeV)\n1\n", "n,x\n,MeV\n1,1\n"])
def test_units_must_agree_along_a_chain(warpfold, other):
    chain = [write(warpfold, "a.csv", "x [GeV]\n1\n"), write(warpfold, "b.csv", "x\n1\n")]
    chain.append(write(warpfold, "c.csv", "x,y [m]\n( GeV ),\n1,1\n"))
    assert totals(warpfold, X, *chain) == (3, 3)
    chain.append(write(warpfold, "d.csv", other))
    assert "d.csv: input 'x' is in MeV here, but in GeV in a.csv" in refusal(warpfold, X, *chain)
    assert totals(warpfold, X, *chain, "--csv", "units=any") == (4, 4)


def test_options_are_checked_and_belong_to_the_result(warpfold):
    write(warpfold, "a.csv", "x\n1.250\n2.250\n")
    for option in "decimal=,", "header=0", "sep=tab", "header=3,data=2":
        warpfold.fail(X, "a.csv", "--csv", option, status=2)
    assert "nothing on line 9" in refusal(warpfold, X, "a.csv", "--csv", "header=9")
    job = ["a.csv", "--checkpoint", "c.json"]
    assert totals(warpfold, X, *job) == (3.5, 2)
    done = warpfold.start("run", warpfold.kernel(X), *job, "--csv", "decimal=comma")
    done.communicate()
    assert done.returncode in (1, 2)


def test_a_table_takes_its_options_behind_its_file(warpfold):
    kernel = "table double t[]; output sum s; void event(void) { fill(s, t[0] + len(t)); }"
    job = [kernel, "-n", 1, "--table"]
    write(warpfold, "t.csv", "a;b\n1.250;7\n20;8\n")
    assert "FILE:decimal=comma" in refusal(warpfold, *job, "t=t.csv:a")
    assert totals(warpfold, *job, "t=t.csv:a,decimal=comma") == (1252,)
    write(warpfold, "t.csv", "edges\nunknown\n5\n")
    assert "FILE:header=2" in refusal(warpfold, *job, "t=t.csv")
    assert totals(warpfold, *job, "t=t.csv:header=2") == (6,)
    write(warpfold, "t.csv", "0\n1.5\n2.5\n")
    assert totals(warpfold, *job, "t=t.csv") == (3,)
    write(warpfold, "t.csv", "a,a\n1,2\n")
    assert "both called 'a'" in refusal(warpfold, *job, "t=t.csv:a")


@pytest.mark.parametrize("text", ["1.5, 2000\n3, 4.25\n1200, 7\n", "1,5;2000\n3;4,25\n1200;7\n"])
def test_a_wrong_separator_makes_no_header_of_a_row(warpfold, text):
    kernel = "input double x[2]; output sum s; void event(void) { fill(s, x[0] * x[1]); }"
    assert totals(warpfold, kernel, write(warpfold, "a.csv", text)) == (11412.75,)


def zipped(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, "1,2\n")
    return buffer.getvalue()


def tarred():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return buffer.getvalue()


LHE = '<LesHouchesEvents version="3.0">\n<init>\n2212 2212 6500 6500\n</init>\n21 -1 0 0\n'


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (LHE, "LHE file; read it in Python with pylhe"),
        (gzip.compress(b'<?xml version="1.0"?>\n' + LHE.encode()), "LHE"),
        ("\nHepMC::Version 3.02.05\nHepMC::Asciiv3-START_EVENT_LISTING\nE 0 1 2\n", "HepMC"),
        (b"PAR1\x15\x04\x15", "Parquet"),
        (b"\x89HDF\r\n\x1a\n\0\0", "HDF5 file; read it in Python with h5py"),
        (zipped("[Content_Types].xml"), "save it as CSV"),
        (zipped("a.csv"), "unpack it"),
        (tarred(), "tar archive"),
        (lzma.compress(b"x\n1\n"), "xzcat"),
        ('{"x": 1}\n{"x": 2}\n', "JSON"),
        ('[{"x": 1, "y": 2},\n{"x": 2, "y": 3}]\n', "JSON"),
        ("[\n 1,\n 2,\n NaN\n]\n", "JSON"),
        ('// good runs\n{"1": [[1, 2], [4, 5]]}\n', "JSON"),
        ("[[1, 2],\n [3, 4]]\n", "JSON"),
        (json.dumps([0.125] * 2000), "JSON"),
        ("<data>\n1 2\n3 4\n</data>\n", "XML"),
        ("\ufeff<!DOCTYPE html>\n1 2\n".encode("utf-16-le"), "HTML"),
        ("BEGIN YODA_HISTO1D_V2 /h\n# xlow xhigh sumw\n0 1 2\n", "yoda2root"),
        ("dependent_variables:\n- value: 1\n- value: 2\n", "YAML"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n", "Matrix Market"),
    ],
    ids=itertools.count(),
)
def test_known_formats_are_named(warpfold, data, words):
    assert words in refusal(warpfold, COUNT, write(warpfold, "a.csv", data))


def test_a_column_that_is_asked_for_must_be_somewhere(warpfold):
    chain = [write(warpfold, "a.csv", "weight\n2\n"), write(warpfold, "b.csv", "y\n5\n")]
    assert "did you mean 'weight'?" in refusal(warpfold, X_OR_100, *chain, "--column", "x=wieght")
    assert totals(warpfold, X_OR_100, *chain, "--column", "x=weight") == (102, 2)
    assert "b.csv: no column 'x'" in refusal(warpfold, X_OR_100, "x=b.csv")


def test_each_name_in_braces_must_match(warpfold):
    for name, x in ("runB.csv", 1), ("runA.csv", 2), ("runA2.csv", 4):
        write(warpfold, name, f"x\n{x}\n")
    ordered = "input int x; output sum s; void event(void) { fill(s, x << 4 * event_number()); }"
    assert totals(warpfold, ordered, "run{B,A{2,}}.csv") == (0x142,)
    assert "no file matches 'runC.csv'" in refusal(warpfold, X, "run{A,C}.csv")
    assert "'runC*.csv'" in refusal(warpfold, X, "run{A,{B,C}}*.csv")
    assert "line 1" in refusal(warpfold, X, "@" + write(warpfold, "list", "run{A,C}.csv\n"))


def test_a_listed_name_must_mean_one_file(warpfold, tmp_path):
    write(warpfold, "sub[1]/a.csv", "x\n100\n")
    listed = "@" + write(warpfold, "sub[1]/list", "?.csv\n")
    assert totals(warpfold, X, listed) == (100, 1)
    write(warpfold, "a.csv", "x\n7\n")
    assert "a.csv in the current folder, or sub[1]/a.csv" in refusal(warpfold, X, listed)
    write(warpfold, "list", "a.csv\n")
    assert totals(warpfold, X, f"@{tmp_path}/list") == (7, 1)
