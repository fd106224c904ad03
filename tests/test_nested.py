"""Nested lists, strings and objects that are not split, from ROOT files and from Arrow."""

import json

import awkward as ak
import numpy as np
import pytest
import uproot

EVENTS = range(60)
CHANNELS = ["ee", "mumu", "", "eµ"]


def each_item(value):
    return [[value(e, i) for i in range(e % 3)] for e in EVENTS]


# What make_nested.C writes.
COMMON = {
    "cov": [
        [[e + i / 2 + k / 8 for k in range((e + i) % 3)] for i in range(e % 4)] for e in EVENTS
    ],
    "deep": each_item(lambda e, i: [[e - i] * k for k in range((e + i) % 4)]),
    "channel": [CHANNELS[e % 4] for e in EVENTS],
    "paths": each_item(lambda e, i: "ab"[i] * (300 if e == 5 else e % 5 + i)),
}
OBJECTS = {
    "label": COMMON["channel"],
    "links.index": each_item(lambda e, i: list(range(e, e + i + 1))),
    "flat.key": each_item(lambda e, i: 7),
    "flat.index": each_item(lambda e, i: e + i),
    "counts.first": each_item(lambda e, i: "ab"[i]),
    "counts.second": each_item(lambda e, i: e + i),
    "p4.fP.fY": [e + 1 for e in EVENTS],
    "p4.fE": [e + 3 for e in EVENTS],
    "old.fP.fZ": [e + 2 for e in EVENTS],
    "vertex.fZ": [e + 2 for e in EVENTS],
    "met.fY": [e + 1 for e in EVENTS],
    "lead.fCoordinates.fM": [e + 3 for e in EVENTS],
    "p4s.fE": each_item(lambda e, i: e + i),
    "leads.fCoordinates.fPt": each_item(lambda e, i: e + i),
    "Jet.hits": each_item(lambda e, i: [e] * (i + 1)),
    "Jet.links.index": each_item(lambda e, i: list(range(e, e + i + 1))),
    "Jet.tag": each_item(lambda e, i: CHANNELS[e % 4]),
    "Jet.area.fP.fY": each_item(lambda e, i: i),
    "Jet.seed.ref": each_item(lambda e, i: i + 1),
    "Jet.parts.refs": each_item(lambda e, i: list(range(1, i + 2))),
}


def spelled_out(value):
    """Each list as its length and then its items."""
    if isinstance(value, str):
        value = np.frombuffer(value.encode(errors="surrogateescape"), "i1").tolist()
    if not isinstance(value, list):
        return [value]
    return [len(value), *(number for item in value for number in spelled_out(item))]


def spelling_kernel(columns):
    """Writes the same, for columns as `ls --json` lists them."""
    inputs, body = [], []
    for n, column in enumerate(columns):
        dimensions = "".join(f"[{extent or ''}]" for extent in column["shape"])
        inputs.append(f'input {column["type"]} c{n}{dimensions} from "{column["name"]}";')
        item = f"c{n}"
        for i in "ijklmn"[: len(column["shape"])]:
            body.append(f"fill(r, len({item})); for (int {i} = 0; {i} < len({item}); {i}++) {{")
            item += f"[{i}]"
        body.append(f"fill(r, {item});" + "}" * len(column["shape"]))
    return "\n".join([*inputs, "output rows r(double x);", "void event(void) {", *body, "}"])


def listed(warpfold, path):
    return json.loads(warpfold("ls", path, "--json").stdout)["trees"]


def check(warpfold, path, tree, expected, *words, events=slice(None)):
    columns = [column for column in tree["columns"] if column["name"] in expected]
    assert len(columns) == len(expected)
    rows = warpfold.folder / "r.npz"
    words += ("--tree", tree["name"], "--rows", f"r={rows}", "--force")
    warpfold.run(spelling_kernel(columns), path, *words)
    entries = zip(*(expected[column["name"]][events] for column in columns), strict=True)
    numbers = [number for entry in entries for value in entry for number in spelled_out(value)]
    np.testing.assert_array_equal(np.load(rows)["x"], np.array(numbers, float), str(path))


@pytest.mark.parametrize("name", ["tree", "ntuple"])
def test_lists_and_strings_on_each_device(warpfold, fixtures, device, name):
    path = fixtures / "nested.root"
    (tree,) = (tree for tree in listed(warpfold, path) if tree["name"] == name)
    check(warpfold, path, tree, COMMON, "--device", device)
    check(
        warpfold, path, tree, COMMON, "--device", device, "--events", "13:57", events=slice(13, 57)
    )


def test_objects_that_are_not_split(warpfold, fixtures):
    path = fixtures / "nested.root"
    (tree,) = (tree for tree in listed(warpfold, path) if tree["name"] == "tree")
    check(warpfold, path, tree, OBJECTS, "--device", "reference")


def test_parquet_and_arrow(warpfold, tmp_path):
    wf = pytest.importorskip("warpfold")
    pytest.importorskip("pyarrow")
    shapes = {
        "cov": ("double", 2),
        "deep": ("int", 3),
        "channel": ("char", 1),
        "paths": ("char", 2),
    }
    columns = [{"name": n, "type": t, "shape": [None] * rank} for n, (t, rank) in shapes.items()]
    kernel = wf.Kernel(spelling_kernel(columns))
    events = ak.Array(COMMON)
    ak.to_parquet(events, tmp_path / "nested.parquet", extensionarray=False, row_group_size=25)
    table = ak.to_arrow_table(events, extensionarray=False, list_to32=True, string_to32=True)
    for data, first in (
        (events[7:], 7),
        (table[13:], 13),
        (COMMON, 0),
        (tmp_path / "nested.parquet", 0),
    ):
        entries = zip(*(values[first:] for values in COMMON.values()), strict=True)
        numbers = [number for entry in entries for value in entry for number in spelled_out(value)]
        assert kernel.run(data, device="reference")["r"]["x"].tolist() == numbers

    kernel = wf.Kernel(
        "input double x[][] = {}; output sum s; void event(void) { fill(s, len(x)); }"
    )
    assert kernel.run(ak.Array([[[1.0], []], None, [[2.0]]]), device="reference")["s"] == 3
    with pytest.raises(wf.Error, match="an item of the list is null"):
        kernel.run(ak.Array([[[1.0], None]]), device="reference")


def test_inner_lists_are_arrays_and_strings_compare(warpfold, fixtures, device):
    kernel = """
        input float cov[][], absent[][] = {};
        input char channel[], paths[][];
        output sum last, others, order;
        output count electrons, triggered;
        output histogram channels(category("", "e\\xc2\\xb5", "ee", "mumu"));
        float last_of(const float x[]) { return len(x) ? x[len(x) - 1] : 0; }
        float last_of_all(const float x[][]) { return len(x) ? last_of(x[len(x) - 1]) : 0; }
        void event(void) {
            fill(last, last_of_all(cov));
            fill(others, len(absent) + has(absent));
            if (!strcmp(channel, "ee")) fill(electrons);
            fill(order, strcmp(channel, "ef") > 0);
            for (int i = 0; i < len(paths); i++) {
                char copy[len(paths[i]) + 1];
                for (int k = 0; k < strlen(paths[i]); k++) copy[k] = paths[i][k];
                if (!strncmp(copy, "bbb", 3)) fill(triggered);
            }
            fill(channels, channel);
        }"""
    result = warpfold.run(kernel, fixtures / "nested.root", "--tree", "tree", "--device", device)
    found = {name: output["value"] for name, output in result["outputs"].items()}
    assert found.pop("channels")["storage"]["values"] == [15] * 4
    assert "absent.1" not in json.dumps(result)
    assert found == {
        "last": sum(cov[-1][-1] for cov in COMMON["cov"] if cov and cov[-1]),
        "others": 0,
        "order": 30,
        "electrons": 15,
        "triggered": sum(path.startswith("bbb") for paths in COMMON["paths"] for path in paths),
    }


@pytest.mark.parametrize(
    ("inputs", "statement", "message"),
    [
        ("float cov[]", "fill(s, len(cov))", "declare it as `input float cov[][]`"),
        ("float cov[][]", "fill(s, cov[0][0])", "event 0"),
        ("float cov[][]", "if (len(cov)) fill(s, cov[0][1])", "event 1"),
        ("float cov[][]", "fill(s, sizeof cov)", "the lists in 'cov' differ in length"),
        ("float cov[][] = {{1}}", "", "can only be {}"),
        ("double p4", "fill(s, p4)", "its members are columns of their own"),
        ("char channel[]", "fill(h, channel)", "the string is a category of h"),
    ],
)
def test_mistakes(warpfold, fixtures, inputs, statement, message):
    kernel = f"""input {inputs}; output sum s; output histogram h(category("ee", "mu"));
        void event(void) {{ {statement}; }}"""
    words = ("run", warpfold.kernel(kernel), fixtures / "nested.root", "--tree", "tree")
    with warpfold.start(*words, "--device", "reference") as process:
        assert message in process.communicate()[1]
    assert process.returncode


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("cov", [x for cov in COMMON["cov"] for row in cov for x in row]),
        ("cov[][1]", [row[1] for cov in COMMON["cov"] for row in cov if len(row) > 1]),
        ("cov[2]", [x for cov in COMMON["cov"] if len(cov) > 2 for x in cov[2]]),
        ("Length$(cov[1])", [len(cov[1]) if len(cov) > 1 else 0 for cov in COMMON["cov"]]),
        ('channel == "eµ"', [channel == "eµ" for channel in COMMON["channel"]]),
        ('paths != "aa"', [path != "aa" for paths in COMMON["paths"] for path in paths]),
    ],
)
def test_one_liners(warpfold, fixtures, formula, expected):
    words = ("--tree", "ntuple", "--device", "reference", "--json")
    outputs = json.loads(warpfold("stats", formula, fixtures / "nested.root", *words).stdout)[
        "outputs"
    ]
    assert (outputs["count"]["value"], outputs["sum"]["value"]) == (len(expected), sum(expected))


def from_uproot(tree, name, entries):
    """A column whose name may go on into the members of a branch's objects."""
    keys = {key.split("/")[-1]: key for key in tree.keys()}  # noqa: SIM118
    words = name.split(".")
    for end in range(len(words), 0, -1):
        for start in range(end):
            if key := keys.get(".".join(words[start:end])):
                array = tree[key].array(entry_stop=entries)
                for member in words[end:]:
                    array = array[member[1:] if member[1:].isdigit() else member]
                return array.tolist()
    raise KeyError(name)


def test_public_files_match_uproot(warpfold, shared_data):
    compared = 0
    for path in sorted(
        [*shared_data("nested").glob("*.root"), *shared_data("root").glob("*.root")]
    ):
        for tree in listed(warpfold, path):
            names = [c["name"] for c in tree.get("columns", []) if c.get("host_only")]
            # uproot takes this list, which is written member by member, as object by object.
            names = [name for name in names if "METAux.jetLink." not in name]
            if not names or not tree["entries"]:
                continue
            entries = min(tree["entries"], 6 if len(names) > 20 else 5000)  # uproot is slow
            with uproot.open(path) as file:
                expected = {name: from_uproot(file[tree["name"]], name, entries) for name in names}
            check(
                warpfold, path, tree, expected, "--device", "reference", "--events", f"0:{entries}"
            )
            compared += len(names)
    assert compared > 100


def test_physlite(warpfold, examples, shared_data, device):
    words = (
        shared_data("root/PHYSLITE_example.root"),
        "--tree",
        "CollectionTree",
        "--device",
        device,
    )
    outputs = warpfold.run(examples / "atlas" / "electron_tracks.wf", *words)["outputs"]
    assert outputs["linked"]["value"] == 134
    assert outputs["total_d0"]["value"] == pytest.approx(0.41323231995556853, rel=1e-15)
    for index, total in (("", 6831), ("[][0]", 2008)):
        done = warpfold("stats", f"AnalysisJetsAuxDyn.NumTrkPt500{index}", *words, "--json")
        assert json.loads(done.stdout)["outputs"]["sum"]["value"] == total
