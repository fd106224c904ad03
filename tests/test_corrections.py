"""Corrections from correctionlib's files: by hand, against correctionlib, and on every device."""

import gzip
import json

import numpy as np
import pytest
from imports import (
    DECLARATION,
    binning,
    category,
    corrections,
    entry,
    evaluate,
    every_kind,
    formula,
    transform,
)

ANY_POINT = f"""
{DECLARATION}
enum variation {{ nominal, up, down }};
input int v, flavour;
input double eta, pt;
output rows r(double y, double up);
void event(void) {{ fill(r, f((enum variation)v, flavour, eta, pt), f("up", flavour, eta, pt)); }}
"""
BINS = binning("pt", [0, 1, 2], [10, 20], "error")
SHIFTS = category("syst", {"up": 1.5, "down": 0.5})


def points(count):
    """Half of them are on a grid that has every edge."""
    rng = np.random.default_rng(1)
    eta, pt = np.where(
        rng.random((2, count)) < 0.5,
        rng.uniform(-4, 4, (2, count)),
        rng.integers(-128, 128, (2, count)) / 32,
    )
    return {
        "v": rng.integers(3, size=count),
        "flavour": rng.integers(-2, 7, count),
        "eta": eta,
        "pt": pt,
    }


def calling(call, declaration=DECLARATION):
    return f"{declaration}\noutput sum total;\nvoid event(void) {{ fill(total, {call}); }}"


def bind(warpfold, text):
    (warpfold.folder / "f.json").write_text(text)
    return "--correction", "f=f.json"


def at(warpfold, node, values):
    text = (
        DECLARATION
        + """input double x; output rows r(double y);
        void event(void) { fill(r, f("up", 5, 2, x)); }"""
    )
    words = bind(warpfold, corrections(f=node))
    return evaluate(warpfold, text, {"x": np.array(values, float)}, *words)["y"].tolist()


@pytest.mark.parametrize("edges", [[0, 1, 2], {"n": 2, "low": 0, "high": 2}])
@pytest.mark.parametrize(
    ("flow", "outside"), [("clamp", [10, 20, 20]), ("wrap", [20, 10, 20]), (7.0, [7, 7, 7])]
)
def test_a_bin_holds_its_lower_edge_and_each_flow_has_its_rule(warpfold, edges, flow, outside):
    node = binning("pt", edges, [10, 20], flow)
    assert at(warpfold, node, [0, 0.99, 1, -0.5, 2, np.nan]) == [10, 10, 20, *outside]


def test_edges_may_be_infinite_in_either_spelling(warpfold):
    assert at(warpfold, binning("pt", ["-inf", 0, np.inf], [1, 2], "error"), [-1e300, 1e300]) == [
        1,
        2,
    ]


def test_formulas_bind_as_root_has_them(warpfold):
    assert at(warpfold, formula("-x^2+2^y^3-8/2/2+[1]", parameters=[0, 0.5]), [3]) == [263.5]
    assert at(warpfold, formula("x[1]>1&&x<0||x==4"), [-1, 3, 4]) == [1, 0, 1]


def test_a_transform_rounds_an_integer(warpfold):
    node = transform("flavour", formula("x"), category("flavour", {2: 20, 3: 30}, 0.0))
    assert at(warpfold, node, [2.4, 2.5, 7]) == [20, 30, 0]


@pytest.mark.parametrize("seed", range(6))
def test_random_corrections_agree_with_correctionlib(warpfold, seed):
    correctionlib = pytest.importorskip("correctionlib._core")
    text, given = every_kind(seed), points(1500)
    rows = evaluate(warpfold, ANY_POINT, given, *bind(warpfold, text))
    peer = correctionlib.CorrectionSet.from_string(text).compound["f"]
    tuples = list(zip(*(column.tolist() for column in given.values()), strict=True))
    expected = [peer.evaluate(["nominal", "up", "down"][v], *rest) for v, *rest in tuples]
    np.testing.assert_allclose(rows["y"], expected, rtol=1e-12)
    np.testing.assert_allclose(
        rows["up"], [peer.evaluate("up", *t[1:]) for t in tuples], rtol=1e-12
    )


def test_every_device_gives_the_same_bits(warpfold, device):
    words = bind(warpfold, every_kind(0, depth=1))
    text = ANY_POINT.replace('f("up", flavour, eta, pt)', "0")
    rows = evaluate(warpfold, text, points(999), *words, device=device)
    assert rows["y"].tobytes() == evaluate(warpfold, text, points(999), *words)["y"].tobytes()
    assert len(set(rows["y"])) > 100


def test_a_value_out_of_range_is_a_fault(warpfold, device):
    words = bind(warpfold, corrections(f=BINS))
    message = warpfold.fail(
        calling('f("", 0, 0, event_number() / 8.0)'), *words, "-n", 99, "--device", device
    )
    assert "2.0 does not fit in the bins that 'f' has for pt" in message.replace(
        " 2 does", " 2.0 does"
    )
    assert "event 16" in message


def paths_through(node, rng, point):
    """Sets a point's strings and integers so that it reaches a value, and its reals near edges."""
    if not isinstance(node, dict):
        return point
    if node["nodetype"] == "category":
        item = node["content"][rng.integers(len(node["content"]))]
        return paths_through(item["value"], rng, {**point, node["input"]: item["key"]})
    if node["nodetype"] == "transform":
        point = paths_through(node["content"], rng, point)
        return {**point, node["input"]: point[node["input"]] * rng.choice([-1, 1])}
    if node["nodetype"] != "binning":
        return point
    edges = np.clip(np.array(node["edges"], float), -1e4, 1e4)
    k = rng.integers(len(edges) - 1)
    spots = [edges[k], np.nextafter(edges[k + 1], -1e9), rng.uniform(edges[k], edges[k + 1])]
    if node["flow"] != "error" and k == 0:
        spots += [edges[0] - 0.25, edges[-1], edges[-1] + 1]
    return paths_through(node["content"][k], rng, {**point, node["input"]: rng.choice(spots)})


@pytest.mark.parametrize(
    "name", ["BTV_2018_UL_btagging", "MUO_2022_Summer22_muon_Z", "jet_jerc_Summer22_V3"]
)
def test_published_corrections_agree_with_correctionlib(warpfold, shared_data, name):
    correctionlib = pytest.importorskip("correctionlib._core")
    path, rng, count = shared_data(f"corrections/{name}.json.gz"), np.random.default_rng(2), 150
    file, peers = (
        json.loads(gzip.decompress(path.read_bytes())),
        correctionlib.CorrectionSet.from_file(str(path)),
    )
    simple = {c["name"]: c for c in file["corrections"]}
    entries = [*simple.values(), *(file.get("compound_corrections") or [])]
    text, calls, columns, expected, words = warpfold("ls", "--declare", path).stdout, [], {}, [], []
    for i, c in enumerate(entries):
        data = c["data"] if "data" in c else simple[c["stack"][1]]["data"]
        reals = ({x["name"]: rng.uniform(1, 90) for x in c["inputs"]} for _ in range(count))
        chosen = [paths_through(data, rng, point) for point in reals]
        peer = peers[c["name"]] if "data" in c else peers.compound[c["name"]]
        expected.append([peer.evaluate(*p.values()) for p in chosen])
        arguments = []
        for k, x in enumerate(c["inputs"]):
            column, values = f"x{i}_{k}", [p[x["name"]] for p in chosen]
            text += f"input {'double' if x['type'] == 'real' else 'int'} {column};\n"
            if x["type"] == "string":
                names, values = np.unique(values, return_inverse=True)
                text += (
                    f"const char names_{column}[][64] = {{{json.dumps(names.tolist())[1:-1]}}};\n"
                )
            columns[column] = np.array(values)
            arguments.append(f"names_{column}[{column}]" if x["type"] == "string" else column)
        calls.append(f"{c['name']}({', '.join(arguments)})")
        words += ["--correction", f"{c['name']}={path}"]
    text += f"output rows r(double y[{len(calls)}]);\n"
    text += f"void event(void) {{ double y[] = {{{', '.join(calls)}}}; fill(r, y); }}"
    got, expected = evaluate(warpfold, text, columns, *words)["y"].T, np.array(expected)
    assert np.array_equal(np.isnan(got), np.isnan(expected))
    with np.errstate(invalid="ignore"):
        assert not np.any(abs(got - expected) > np.maximum(4 * np.spacing(abs(expected)), 1e-12))


@pytest.mark.parametrize(
    ("call", "total"),
    [
        ('f("up", 0, 0, 0)', 1.5),
        ("f(down, 0, 0, 0)", 0.5),
        ('twice("down")', 1),
        ("both()", 2),
        ("f(names[1 - event_number()], 0, 0, 0)", 0.5),
    ],
)
def test_a_string_is_a_literal_an_enumerator_or_a_row(warpfold, call, total):
    helpers = """enum variation { nominal, up, down };
        const char names[][8] = {"up", "down"};
        double twice(const char *s) { return 2 * f(s, 0, 0, 0); }
        double both(void) {
            double sum = 0;
            for (enum variation v = up; v <= down; v++) sum += f(v, 0, 0, 0);
            return sum;
        }"""
    words = bind(warpfold, corrections(f=SHIFTS))
    text = (
        calling(call, DECLARATION + helpers)
        .replace("output sum total", "output rows r(double y)")
        .replace("fill(total", "fill(r")
    )
    assert evaluate(warpfold, text, {"x": np.zeros(1)}, *words)["y"].tolist() == [total]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (calling('f("donw", 0, 0, 0)'), "no syst \"donw\"; did you mean 'down'? It has down, up"),
        (calling("f(1, 0, 0, 0)"), "must be a constant string, or a value of an enum"),
        (calling("0", DECLARATION.replace("eta, double pt", "pt, double eta")), "'pt' is input 4"),
        (calling("0", DECLARATION.replace("double eta", "int eta")), "declared double, not int"),
        (calling("0", "correction double f(double pt);"), "has 4 inputs, not 1"),
        (calling("0", DECLARATION.replace(" f(", " ff(")), "has no correction 'f'"),
    ],
)
def test_a_mistake_in_the_kernel_is_named(warpfold, text, message):
    words = bind(warpfold, corrections(f=SHIFTS))
    assert message in warpfold.fail(text, *words, "-n", 1, status=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (corrections(f={"nodetype": "hashprng"}), "f.json:f: nodes of the type 'hashprng' are not"),
        (corrections(f=formula("gaus(x)")), 'supported function, at "gaus(x)"'),
        (corrections(f=formula("[2]", parameters=[1])), "too few parameters"),
        (corrections(f=formula("(" * 300 + "x")), "nested too deeply"),
        (corrections(f=formula("x+" * 5000 + "x")), "more than 8192 characters"),
        (corrections(f=binning("pt", [0, 2, 1], [1, 2])), "do not rise"),
        (corrections(f=binning("pt", [0, 1, 2], [1])), "less content than bins"),
        (corrections(f=binning("phi", [0, 1], [1])), "'phi', which is not among its inputs"),
        (corrections(g=1.0, h=2.0), "no correction 'f', so name one, as in FILE:KEY; it has g, h"),
        (corrections(f=1.0)[:-9], "cut short"),
        ('{"schema_version": 1}', "only 2 is supported"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_flaw_in_the_file_is_named(warpfold, text, message):
    assert message in warpfold.fail(calling("0"), *bind(warpfold, text), "-n", 1)


def test_a_kernel_does_not_run_without_its_file(warpfold):
    message = warpfold.fail(calling('f("up", 0, 0, 0)'), "-n", 1, status=2)
    assert "correction 'f' needs a file (--correction f=FILE)" in message


def test_results_record_the_file_and_no_output_replaces_it(warpfold):
    kernel = warpfold.kernel(calling('f("up", 0, 0, 0)'))
    for shard, value in enumerate([1.0, 2.0]):
        words = *bind(warpfold, corrections(f=value)), "-n", 2, "--device", "reference"
        warpfold("run", kernel, *words, "--shard", f"{shard}/2", "-o", f"{shard}.json")
    listed = json.loads(warpfold("ls", "f.json", "--json").stdout)
    assert f'"f": "{listed["hash"]}"' in (warpfold.folder / "1.json").read_text()
    assert "hash of the table f" in warpfold("merge", "0.json", "1.json", status=1).stderr
    assert "the job reads it" in warpfold.fail(kernel, *words, "-o", "f.json", "--force", status=2)


def test_the_cache_follows_the_content_and_the_key(warpfold):
    def total(key):
        words = "--correction", f"f=f.json.gz:{key}"
        text = (
            DECLARATION + 'output rows r(double y); void event(void) { fill(r, f("", 0, 0, 5)); }'
        )
        return evaluate(warpfold, text, {"x": np.zeros(1)}, *words)["y"][0]

    for value in 1.0, 2.0:
        large = binning("pt", list(range(20001)), [value] * 20000)
        (warpfold.folder / "f.json.gz").write_bytes(
            gzip.compress(corrections(a=large, b=7.0).encode())
        )
        assert [total("a"), total("a"), total("b")] == [value, value, 7]


def test_ls_lists_corrections_and_declares_them(warpfold):
    file = json.loads(corrections(random={"nodetype": "hashprng"}))
    file["corrections"].append(entry("2018-sf", data=SHIFTS, description="Scale factors"))
    words = bind(warpfold, json.dumps(file))
    listing = warpfold("ls", "f.json").stdout
    assert "2018-sf: Scale factors\n  string syst: down, up\n  int    flavour\n" in listing
    assert "'hashprng' are not supported" in listing
    text = calling('_2018_sf("up", 0, 0, 0)', warpfold("ls", "f.json", "--declare").stdout)
    words = words[0], "_2018_sf=f.json", "-n", 3, "--device", "reference"
    assert "4.5" in warpfold("run", warpfold.kernel(text), *words).stdout
