"""Tables as people write them: binned grids, field maps, plain rows and luminosity masks."""

import itertools
import json
import platform
import random
import signal

import numpy as np
import pytest

REFERENCE = ["--device", "reference"]
ETA, PT = [-2.5, 0, 1.5], [20, 30, 50, 200]
BINS = [(i, j) for i in range(2) for j in range(3)]
FACTORS = [10 * i + j + 0.5 for i, j in BINS]
TRANSPOSED = np.reshape(FACTORS, (2, 3)).T.ravel().tolist()


def dump(warpfold, path, rank, width=1, axes=""):
    """Binds a grid, and returns its coordinates along each axis, and its values in C order."""
    loops = "".join(
        f"for (int i{k} = 0; i{k} < len(g{'[0]' * k}); i{k}++) " for k in range(rank + 1)
    )
    listed = "".join(
        f"for (int i = 0; i < len(coordinates(g, {k})); i++) fill(r, {k}, coordinates(g, {k})[i]);"
        for k in range(rank)
    )
    cell = "".join(f"[i{k}]" for k in range(rank + 1))
    kernel = f"""table grid double g{"[]" * rank}[{width}] {axes};
    output rows r(int axis, double x);
    void event(void) {{ {listed} {loops} fill(r, {rank}, g{cell}); }}"""
    warpfold.run(kernel, "-n", 1, "--table", f"g={path}", "--rows", "r=r.csv", *REFERENCE)
    rows = np.loadtxt(warpfold.folder / "r.csv", delimiter=",", skiprows=1)
    return [rows[rows[:, 0] == k, 1].tolist() for k in range(rank + 1)]


def refusal(warpfold, declaration, text):
    (warpfold.folder / "t.csv").write_text(text)
    kernel = f"table {declaration}; output count n; void event(void) {{}}"
    return warpfold.fail(kernel, "-n", 1, "--table", "t=t.csv", *REFERENCE)


def lines(header, pattern):
    """A line for each bin, last first. a and b are eta's edges, and c and d are pt's."""
    rows = [
        pattern.format(a=ETA[i], b=ETA[i + 1], c=PT[j], d=PT[j + 1], v=v)
        for (i, j), v in zip(BINS, FACTORS, strict=True)
    ]
    return "\n".join([header, *reversed(rows)]) + "\n"


LONG = lines("eta_low,eta_high,pt_low,pt_high,sf", "{a},{b},{c},{d},{v}")
LAYOUTS = {
    "edges": LONG,
    "no header": lines("", "{a} {b}\t{c}  {d} {v}"),
    "lows first": lines("sf,etaMin,ptMin,etaMax,ptMax", "{v},{a},{c},{b},{d}"),
    "spreadsheet": "\ufeffMuon ID;;;;\r\n\r\n" + LONG.replace(",", ";").replace(".", ","),
    "centres": lines("#: a\nETA,ETA LOW,ETA HIGH,PT,PT LOW,PT HIGH,SF", "0,{a},{b},0,{c},{d},{v}"),
    "intervals": lines("eta,pt,sf", '"[{a}, {b})",{c}-{d},{v}'),
    "matrix": "eta/pt,20-30,30-50,50-200\n-2.5-0,0.5,1.5,2.5\n0-1.5,10.5,11.5,12.5\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_of_bins(warpfold, tmp_path, layout):
    (tmp_path / "t.csv").write_text(LAYOUTS[layout])
    assert dump(warpfold, "t.csv", 2, axes='from "eta", "pt"') == [ETA, PT, FACTORS]
    if layout == "no header":
        assert dump(warpfold, "t.csv", 2) == [ETA, PT, FACTORS]
        return
    assert dump(warpfold, "t.csv", 2, axes='from "pt", "eta"') == [PT, ETA, TRANSPOSED]
    message = refusal(warpfold, "grid double t[][]", LAYOUTS[layout])
    assert 'as in `from "eta", "pt"`' in message.lower()
    columns = message.split("FILE:")[1].strip()
    assert dump(warpfold, f"t.csv:{columns}", 2) == [ETA, PT, FACTORS]
    wrong = 'grid double t[][] from "phi", "pt"'
    assert 'declared from "phi", "pt"' in refusal(warpfold, wrong, LAYOUTS[layout])


def test_named_axes_are_found_wherever_they_stand(warpfold, tmp_path):
    nodes = list(itertools.product((0, 1), (5, 6, 7), (2, 4, 6, 8)))
    rows = [f"{c},{100 * a + 10 * b + c},{a},{b}" for a, b, c in nodes]
    (tmp_path / "t.csv").write_text("\n".join(["W [cm],value,u_mm,v", *rows]))
    values = [100 * a + 10 * b + c for a, b, c in nodes]
    expected = [[0, 1], [5, 6, 7], [2, 4, 6, 8], values]
    assert dump(warpfold, "t.csv", 3, axes='from "u", "v", "w"') == expected
    assert dump(warpfold, "t.csv:3,4,1,2", 3, axes='from "a", "b", "c"') == expected
    rows = [f"{c},{c + 2},{a},{a + 1},{b},{b + 1},{100 * a + 10 * b + c}" for a, b, c in nodes]
    (tmp_path / "t.csv").write_text("\n".join(["w1,w2,u1,u2,v1,v2,value", *rows]))
    assert dump(warpfold, "t.csv", 3, axes='from "u", "v", "w"')[3] == values
    (tmp_path / "t.csv").write_text("pt [GeV/c],1,2,3\n5,10,20,30\n6,40,50,60\n")
    pivoted = [[1, 2, 3], [5, 6], [10, 40, 20, 50, 30, 60]]
    assert dump(warpfold, "t.csv", 2, axes='from "eta", "pt"') == pivoted


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ('grid double t[][] from "a"', "one name for each"),
        ('grid double t[] from "a", "b"', "one name for each"),
        ('grid double t[][] from "a", "a"', "two axes are called"),
        ('double t[] from "a"', "only a grid"),
    ],
)
def test_a_grid_has_one_name_for_each_axis(warpfold, declaration, message):
    assert message in warpfold.fail(f"table {declaration}; void event(void) {{}}", status=2)


def test_a_mask_in_any_order_means_what_the_sorted_one_does(warpfold, tmp_path, device):
    rows = [(3, 1, 4), (1, 5, 6), (1, 0, 8), (2, 7, 9), (1, 2, 3), (2, 1, 1), (3, 4, 5), (2, 1, 1)]
    np.save(tmp_path / "m.npy", rows)
    np.savetxt(tmp_path / "m.csv", rows, "%d", header="run first last")
    listed = ",".join(str(number) for row in rows for number in row)
    kernel = f"""#include <tables.wf>
    table uint32_t a[][3], b[][3], c[][3]; param uint32_t p[8][3];
    const uint32_t fixed[][3] = {{{listed}}};
    output sum s;
    bool has_it(const uint32_t mask[][3]) {{
        return in_lumi_mask(mask, event_number() / 10, event_number() % 10);
    }}
    void event(void) {{
        bool in = has_it(a);
        assert(has_it(b) == in && has_it(p) == in && has_it(fixed) == in);
        assert(has_it(first(c, 7)) == in && c[0][0] == 3 && len(a) == 4);
        if (in) fill(s, (uint64_t)1 << event_number());
    }}"""
    words = ["--table", "a=m.npy", "--table", "b=m.csv", "--table", "c=m.npy", "-n", 45]
    words += ["--set", f"p={listed}"]
    blocks = {10 * run + block for run, first, last in rows for block in range(first, last + 1)}
    result = warpfold.run(kernel, *words, "--device", device)
    assert result["outputs"]["s"]["value"] == sum(1 << block for block in blocks)
    for text, message in ("1,9,2\n", "but one is 1, 9, 2"), ("a,b,run\n1,2,3\n", "is column 3"):
        (tmp_path / "m.csv").write_text(text)
        assert message in warpfold.fail(kernel, *words, *REFERENCE)


def test_a_param_in_brackets_must_have_the_declared_shape(warpfold):
    kernel = "param int z[2][3]; output sum s; void event(void) { fill(s, z[1][0]); }"
    for text in "1,2,3,4,5,6", "[1,2,3,4,5,6]", "[[1, 2, 3], [4, 5, 6]]", "[[[1,2,3],[4,5,6]]]":
        result = warpfold.run(kernel, "-n", 1, "--set", f"z={text}", *REFERENCE)
        assert result["outputs"]["s"]["value"] == 4
    wrong = ["[[1,2],[3,4],[5,6]]", "[[1,2,3,4,5,6]]", "[[1,2],[3,4,5,6]]", "[1,2,3],[4,5,6]"]
    for text in *wrong, "[[1,2,3],4,5,6]", "[1,2,3,4,5,6":
        assert "declared [2][3]" in warpfold.fail(kernel, "-n", 1, "--set", f"z={text}", status=2)


def test_columns_are_chosen_and_a_line_may_span_bins(warpfold, tmp_path):
    text = "x_lo,x_hi,y_lo,y_hi,note,v,e\n0,1,0,inf,a,1,7\n1,2,0,5,b,2,8\n1,2,5,inf,c,3,9\n"
    assert "FILE:x_lo,x_hi,y_lo,y_hi,note,v,e" in refusal(warpfold, "grid double t[][]", text)
    chosen = dump(warpfold, "t.csv:1,2,y_lo,Y_HI,e", 2)
    assert chosen == [[0, 1, 2], [0, 5, np.inf], [7, 7, 8, 9]]


def test_intervals_that_are_closed_above_keep_their_meaning(warpfold, tmp_path):
    (tmp_path / "t.csv").write_text('x,v\n"(0, 1]",5\n"(1, 2]",6\n')
    assert dump(warpfold, "t.csv", 1) == [[np.nextafter(x, 9) for x in (0, 1, 2)], [5, 6]]


def test_lookups_follow_their_rules_on_each_device(warpfold, tmp_path, device):
    (tmp_path / "sf.csv").write_text(LONG)
    mask = {"9": [[5, 7], [1, 2], [6, 9]], "4000000000": [[3, 3]], "2": [], "7": [[1, 1]]}
    (tmp_path / "mask.json").write_text(json.dumps(mask))
    etas, pts = [-9, -2.5, -0.0, 1.4, 1.5, np.nan], [0, 20, 29.9, 30, 50, 200, np.inf, 199]
    blocks = list(itertools.product([2, 7, 9, 4000000000], range(12)))
    events = [(*p, *b) for p, b in zip(itertools.product(etas, pts), blocks, strict=True)]
    np.save(tmp_path / "e.npy", np.array(events, dtype="f8,f8,u4,u4"))
    kernel = """#include <tables.wf>
    input double eta from "f0", pt from "f1"; input uint32_t run from "f2", block from "f3";
    table grid float sf[][] from "eta", "pt", unbound[] = {}; table uint32_t mask[][3];
    output rows r(double clamped, double strict, int bin, bool good);
    int pt_bin(const float t[][]) { return find_bin(coordinates(t, 1), pt); }
    void event(void) {
        assert(has(sf) && !has(unbound) && len(unbound) == 0 && !in_bins(unbound, 0));
        fill(r, lookup_clamped(sf, eta, pt), in_bins(sf, eta, pt) ? lookup_strict(sf, eta, pt) : -1,
             pt_bin(sf), in_lumi_mask(mask, run, block));
    }"""
    tables = ["--table", "sf=sf.csv", "--table", "mask=mask.json"]
    warpfold.run(kernel, "e.npy", *tables, "--rows", "r=r.csv", "--device", device)
    expected = []
    for eta, pt, run, block in events:
        i, j = np.searchsorted(ETA, eta, "right") - 1, np.searchsorted(PT, pt, "right") - 1
        factor = FACTORS[3 * np.clip(i, 0, 1) + np.clip(j, 0, 2)]
        good = any(first <= block <= last for first, last in mask[str(run)])
        expected.append([factor, factor if (i, j) in BINS else -1, j, good])
    assert np.loadtxt(tmp_path / "r.csv", delimiter=",", skiprows=1).tolist() == expected


def test_a_lookup_fails_out_of_range_and_on_nodes(warpfold, tmp_path):
    kernel = """#include <tables.wf>
    table grid double t[]; output sum s; void event(void) { fill(s, lookup_strict(t, 2)); }"""
    words = ["-n", 1, "--table", "t=t.csv", *REFERENCE]
    (tmp_path / "t.csv").write_text("0,2,5\n")
    assert "out of range" in warpfold.fail(kernel, *words)
    (tmp_path / "t.csv").write_text("0,5\n3,6\n")
    assert "the_table_is_bound_to_bins" in warpfold.fail(kernel, *words)


NODES = [(x, y, 10 * x + y) for x in (0, 0.3, 0.6) for y in (-1, 0, 1, 2)]
MAP = "".join(f"{x} {y} {v}\n" for x, y, v in NODES)


@pytest.mark.parametrize(
    "header",
    [
        "",
        "\n  3  4\n",
        "% Model: quad.mph\n% Nodes: 12\n% x [mm]  y [mm]  B (T)\n",
        " 3 4 1 2\n 1 X [MM]\n 2 Y [MM]\n 3 BY [TESLA]\n 0 [METRE]\n",
        "x [mm] y [mm] Bz [T]\n--------------------\n",
    ],
)
def test_nodes_in_any_order_under_any_header(warpfold, tmp_path, header):
    rows = MAP.replace("0.3 2", "0.30000001 2").replace("0 0 ", "-0.0 0D0 ").splitlines()
    random.Random(1).shuffle(rows)
    (tmp_path / "t.txt").write_text(header + "\n".join(rows))
    assert dump(warpfold, "t.txt", 2) == [[0, 0.3, 0.6], [-1, 0, 1, 2], [v for *_, v in NODES]]


def test_a_matrix_of_nodes(warpfold, tmp_path):
    (tmp_path / "t.csv").write_text(",1,2,3\n5,10,20,30\n6,40,50,60\n")
    assert dump(warpfold, "t.csv", 2) == [[5, 6], [1, 2, 3], [10, 20, 30, 40, 50, 60]]


@pytest.mark.parametrize(
    ("name", "rank", "options"),
    [
        ("cms_solenoid_rz.csv", 2, {"delimiter": ",", "skiprows": 1}),
        ("ild_solenoid_rz.txt", 2, {}),
        ("Quad80MagneticField.TABLE", 3, {"skiprows": 2}),
    ],
)
def test_real_field_maps(warpfold, shared_data, name, rank, options):
    path = shared_data(f"fields/{name}")
    rows = np.loadtxt(path, **options)
    rows = rows[np.lexsort(rows[:, rank - 1 :: -1].T)]
    axes = [np.unique(rows[:, k]).tolist() for k in range(rank)]
    assert dump(warpfold, path, rank, rank) == [*axes, rows[:, rank:].ravel().tolist()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            MAP.replace("0.3 1 ", "0.4 1 "),
            "line 7: the grid is irregular or incomplete: axis 0 = 0.4",
        ),
        (
            MAP.replace("0.3 1 4.0\n", ""),
            "line 6: the grid is incomplete: no line gives the node at",
        ),
        (MAP + "0 0 5\n", "line 13: it and line 2 both give the node at axis 0 = 0, axis 1 = 0"),
        (MAP.replace("4.0", "4.x"), "line 7, column 3: '4.x' is not a number"),
        (MAP.replace(" 4.0", ""), "line 7: it has 2 cells, but other lines have 3"),
        (MAP.replace("0.3 1 ", "nan 1 "), "line 7: a node cannot lie at axis 0 = nan"),
        ("4 4\n" + MAP, "line 1: its sizes promise 16 lines of values, but 12 follow"),
        (
            "".join(f"{x} {y} {v}\n" for x, y, v in NODES if y != 1),
            "line 3: the grid is irregular or lacks a plane: axis 1 goes from 0 to 2",
        ),
        (LONG.replace("0,1.5,30,50", "0,1.5,35,50"), "no line gives the bin at eta from 0 to 1.5"),
        (LONG.replace("0,1.5,30,50", "0,1.5,25,50"), "line 4: it and line 3 both give the bin"),
        (LONG.replace("0,1.5,30,50", "0,1.5,50,30"), "line 3: a bin of pt cannot reach from 50"),
        (LONG.replace("11.5", ""), "line 3, column 'sf': the cell is empty"),
        ("eta,pt,v\n", "no lines of numbers"),
    ],
    ids=itertools.count(),
)
def test_a_faulty_grid_is_refused_with_its_line(warpfold, text, message):
    assert message in refusal(warpfold, 'grid double t[][] from "eta", "pt"', text)


@pytest.mark.parametrize(
    ("declaration", "text", "message"),
    [
        ("uint32_t t[][3]", '{"1": [[2, 1]]}', "run 1: range 1 is not [first, last]"),
        ("uint32_t t[][3]", '{"1": [[1, 2]], "1": []}', "duplicate"),
        ("uint32_t t[][3]", '{"a": [[1, 2]]}', '"a" is not a run'),
        ("uint32_t t[][3]", '{"1": [[1, 2]\n', "line 2"),
        ("uint32_t t[]", "{}", "`table uint32_t t[][3]`"),
        ("short t[][3]", '{"70000": [[1, 2]]}', "cannot hold the value 70000"),
        ("int t[][2]", "1,2\n3,4.5\n", "line 2, column 2: '4.5' is not a whole number"),
        ("int t[][2]", "1\n2 3\n4 5\n", "line 1: it has 1 cell, but other lines have 2"),
        ("int t[][3]", ",2,3\n4,5,6\n", "line 1 could be a header"),
        ("int t[]", "NA\n4\n", "line 1, column 1: 'NA' is not a number"),
        ("int t[][3]", "1,2\n", "it has 2 columns, but the rows of `table int t[][3]` hold 3"),
    ],
)
def test_a_faulty_table_is_refused(warpfold, declaration, text, message):
    assert message in refusal(warpfold, declaration, text)


def test_plain_tables_from_text(warpfold, tmp_path):
    (tmp_path / "t.csv").write_text("name;a;b\nfirst;1,5;2\nsecond;0,1;4\n")
    kernel = """table float t[][2]; output sum s;
    void event(void) { fill(s, len(t) * 100 + t[0][0] * t[1][0] + (double)t[1][1]); }"""
    result = warpfold.run(kernel, "-n", 1, "--table", "t=t.csv:b,a", *REFERENCE)
    assert result["outputs"]["s"]["value"] == 208 + float(np.float32(0.1))


def test_root_histograms_are_grids(warpfold, tmp_path):
    uproot = pytest.importorskip("uproot")
    contents = np.array(FACTORS).reshape(2, 3)
    with uproot.recreate(tmp_path / "sf.root") as file:
        file["muon/id"] = contents, np.array(ETA), np.array(PT, float)
        file["other"] = np.array([4.0, 9.0]), np.array(ETA)
    assert dump(warpfold, "sf.root:muon/id", 2) == [ETA, PT, FACTORS]
    titled = """output weighted histogram h(edges(-2.5, 0, 1.5, "#eta"),
        edges(20, 30, 50, 200, "Muon p_{T} [GeV]")); void event(void) { fill(h, -1, 40, 7); }"""
    warpfold.run(titled, "-n", 1, "-o", "h.root", *REFERENCE)
    assert dump(warpfold, "h.root", 2, axes='from "pt", "eta"') == [PT, ETA, [0, 0, 7, 0, 0, 0]]
    assert dump(warpfold, "sf.root:muon/id", 2, axes='from "pt", "eta"') == [ETA, PT, FACTORS]
    assert dump(warpfold, "sf.root:other", 1, 2) == [ETA, [4, 2, 9, 3]]
    kernel = "table grid double t[]; output count n; void event(void) {}"
    message = warpfold.fail(kernel, "-n", 1, "--table", "t=sf.root:muon/id")
    assert "needs `table grid double t[][]`" in message


def test_a_long_table_enlarges_only_the_arrays_that_it_sizes(warpfold, tmp_path):
    (tmp_path / "x.csv").write_text('x\n"[1, 2]"\n')
    kernel = """input int x[]; table int t[]; output sum s;
    void event(void) { int copy[len(x)]; copy[x[0]] = t[0]; fill(s, copy[x[1] - 1]); }"""
    for rows in (1, 5000):
        np.save(tmp_path / "t.npy", np.full(rows, 7))
        words = ["x.csv", "--table", "t=t.npy", "--device", "cpu", "--schedule", "lanes=1"]
        result = warpfold.run(kernel, *words, env={"WARPFOLD_CACHE": tmp_path / "cache"})
        assert result["outputs"]["s"]["value"] == 7
        if rows == 1:
            compiled = sorted((tmp_path / "cache").rglob("*"))
    assert compiled
    assert sorted((tmp_path / "cache").rglob("*")) == compiled


@pytest.mark.parametrize(
    ("header", "order"),
    [("z_cm,r_cm,Br_T,Bz_T", [2, 1, 3, 4]), ("X [mm],Y [mm],B_y,B_x", [1, 2, 4, 3])],
)
def test_a_map_in_an_unusual_order_is_not_silently_transposed(warpfold, tmp_path, header, order):
    nodes = [(a, b, a + b, a - b) for a in (0, 1) for b in (5, 6, 7)]
    text = "\n".join([header, *(",".join(str(node[k - 1]) for k in order) for node in nodes)])
    choice = ",".join(map(str, order))
    assert "FILE:" in refusal(warpfold, "grid double t[][][2]", text)
    values = [value for node in nodes for value in node[2:]]
    assert dump(warpfold, f"t.csv:{choice}", 2, 2) == [[0, 1], [5, 6, 7], values]
    assert dump(warpfold, "t.csv:1,2,3,4", 2, 2) != [[0, 1], [5, 6, 7], values]


def test_an_error_before_its_value_is_not_taken_for_it(warpfold):
    text = "pt_lo,pt_hi,error,sf\n20,30,0.01,0.98\n"
    assert "write FILE:pt_lo,pt_hi,sf,error for" in refusal(warpfold, "grid double t[][2]", text)
    assert dump(warpfold, "t.csv:pt_lo,pt_hi,sf,error", 1, 2) == [[20, 30], [0.98, 0.01]]


TRAPPING_CC = """#!/bin/sh
sed -i "s/t->position = position;/& __builtin_ia32_ldmxcsr(0x1e80);/" "$1"
exec cc "$@"
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it sets x86's floating-point mode")
def test_idle_lanes_read_no_subnormals(warpfold, tmp_path):
    """They would slow an Intel core several times over. Here one that is an operand is a crash."""
    kernel = """
        table double pairs[][2];
        table float singles[];
        output max top;
        void event(void) {
            int i = event_number() % 4;
            if (event_number() % 3) fill(top, pairs[i][0] * pairs[i][1] + singles[i] * 3);
        }"""
    compiler = tmp_path / "trapping-cc"
    compiler.write_text(TRAPPING_CC)
    compiler.chmod(0o755)
    env = {"WARPFOLD_CC": compiler, "WARPFOLD_CACHE": tmp_path / "cache"}
    np.save(tmp_path / "pairs.npy", np.full((4, 2), 1.5))
    job = [warpfold.kernel(kernel), "-n", 99, "--device", "cpu", "--schedule", "default"]
    job += ["--table", "pairs=pairs.npy", "--table", "singles=singles.npy"]
    np.save(tmp_path / "singles.npy", np.ones(4, np.float32))
    assert warpfold.run(*job, env=env)["outputs"]["top"]["value"] == 5.25
    np.save(tmp_path / "singles.npy", np.full(4, 1e-40, np.float32))
    warpfold("run", *job, env={**env, "ASAN_OPTIONS": "handle_sigfpe=0"}, status=-signal.SIGFPE)
