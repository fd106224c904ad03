"""Names and labels from kernels, files and the command line stay text wherever they are shown."""

import csv
import json
import os
import re
import unicodedata
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

# Each part would end a string, a comment or an element, or would steer a terminal or a printf.
TEXT = "=QQ\x1b[2J\x9b\x07\x7f\r\u202e\u061c\u2066\u2028<img src=x>]]>&amp;\"'\\%n%s$(x)`x`\nQQ"
LABEL = TEXT + "*/"
NAME = TEXT[1:] + os.fsdecode(b"\xff\xc0\x80")  # of a file
BIDIRECTIONAL = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
KERNEL, DATA, TABLE = (f"{NAME}.{kind}" for kind in ("wf", "npz", "txt"))
JOB = [KERNEL, DATA, f"--table=t={TABLE}"]
RUN = ["run", *JOB, "--device=reference"]


def literal(text):
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode()) + '"'


SOURCE = f"""// {TEXT.splitlines()[0]}
input double x from {literal(LABEL)}, absent from {literal(LABEL + "2")} = 1;
param int faulty = 0;
table double t[];
output histogram h(category({literal(LABEL)}, "b", label = {literal(LABEL)}));
output weighted histogram map(regular(2, 0, 9, {literal(LABEL)}), category({literal(LABEL)}));
output rows r(double x);
void event(void) {{
    assert(!faulty && {literal(LABEL)}); // \x1b[2J\u202e<img src=x>
    fill(h, {literal(LABEL)}); // \x1b[2J\u202e<img src=x>
    fill(map, x, 0, t[0] + absent);
    fill(r, x);
}}
"""


def assert_is_text(data, markup=False):
    """Returns the text, which no terminal would act on, and in which no name starts a line."""
    text = data.decode()
    steering = {c for c in text if unicodedata.category(c) in ("Cc", "Zl", "Zp")}
    assert steering | set(BIDIRECTIONAL) & set(text) <= set("\n\t"), ascii(text)
    assert markup or "`\nQQ" not in text, ascii(text)
    return text


@pytest.fixture
def say(warpfold):
    """Runs a command among the files with those names, and returns all that it prints."""
    (warpfold.folder / KERNEL).write_text(SOURCE)
    (warpfold.folder / TABLE).write_text("1\n2\n")
    columns = {LABEL: np.arange(4.0), LABEL + "text": np.array(["a"] * 4)}
    np.savez(warpfold.folder / DATA, **columns)

    def run(*words, status=0, env=None):
        with warpfold.start(*words, text=False, env=env) as process:
            printed = b"".join(process.communicate(timeout=600))
        assert process.returncode == status, printed
        return assert_is_text(printed)

    return run


@pytest.mark.parametrize(
    "words",
    [
        RUN,
        [*RUN, "--json"],
        [*RUN, DATA, "--allow-repeats"],
        ["ls", DATA],
        ["ls", DATA, "--json"],
        ["ls", DATA, "--declare"],
        ["hist", f"`{LABEL.replace('`', '')}`", "plain.npz", "--device=reference"],
        ["hist", f"`{LABEL.replace('`', '')}`", "plain.npz", "--device=reference", "--kernel"],
        ["explain", *JOB, "--no-timing"],
        ["explain", *JOB, "--no-timing", "--json"],
    ],
    ids=lambda words: " ".join(word for word in words if "QQ" not in word),
)
def test_reports_show_names_as_text(say, warpfold, words):
    np.savez(warpfold.folder / "plain.npz", **{LABEL.replace("`", ""): np.arange(4.0)})
    assert "QQ" in say(*words)


@pytest.mark.parametrize("file", ["a.root", "a.csv"])
def test_names_inside_root_and_text_files_stay_text(say, warpfold, file):
    name = re.sub("[/;]", "", LABEL)  # which ROOT keeps for paths and cycles
    if file == "a.root":
        with pytest.importorskip("uproot").recreate(warpfold.folder / file) as root:
            root.mktree(name, {name: "f8"}, title=name).extend({name: np.arange(4.0)})
            root[f"h{name}"] = np.histogram([1, 2])
    else:
        with open(warpfold.folder / file, "w", newline="") as text:
            csv.writer(text).writerows([[name, "y"], *([i, i] for i in range(4))])
    for options in [], ["--json"], ["--declare"]:
        assert "QQ" in say("ls", file, *options)
    assert "QQ" in say("stats", "QQ", file, status=1)


def test_cells_and_keys_that_are_refused_stay_text(say, warpfold):
    with open(warpfold.folder / "a.csv", "w", newline="") as text:
        csv.writer(text).writerows([["x"], *[[1]] * 5000, [LABEL]])
    assert "QQ" in say("stats", "x", "a.csv", "--device=reference", status=1)
    (warpfold.folder / "mask.json").write_text(json.dumps({LABEL: [[1, 2]]}))
    kernel = warpfold.kernel("table uint32_t t[][3]; void event(void) {}")
    assert "QQ" in say("run", kernel, "-n", 1, "--table=t=mask.json", status=1)


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (2, [NAME]),
        (2, ["run", f"--{NAME}"]),
        (2, ["run", NAME]),
        (2, ["run", KERNEL, "-n", NAME]),
        (2, ["run", KERNEL, DATA, "--table", NAME]),
        (2, ["run", *JOB, "--device", NAME]),
        (2, ["run", *JOB, "--device=cpu", "--schedule", NAME]),
        (1, ["run", KERNEL, DATA, f"--table=t={DATA}:{NAME}"]),
        (1, ["run", KERNEL, DATA, f"--table=t={NAME}"]),
        *((2, [*RUN, o, NAME]) for o in ["--set", "--events", "--shard", "--seed", "--tune", "-o"]),
        *((2, [*RUN, o, f"{NAME}=1"]) for o in ["--set", "--table", "--column", "--rows"]),
        (2, [*RUN, f"--set=faulty={NAME}"]),
        (2, [*RUN, f"--rows=r={NAME}"]),
        (2, [*RUN, "-o", TABLE]),
        (1, [*RUN, "-o", f"{NAME}/r.json"]),
        (1, [*RUN, "--trace", f"{NAME}/r.json"]),
        (1, [*RUN, "--checkpoint", f"{NAME}.bad"]),
        (1, [*RUN, "--set=faulty=1"]),
        (1, [*RUN, f"--column=x={NAME}"]),
        (1, [*RUN, f"--column=x={LABEL}text"]),
        (1, [*RUN, f"{NAME}*.none"]),
        (1, [*RUN, f"@{NAME}"]),
        (1, ["ls", NAME]),
        (1, ["show", KERNEL]),
        (1, ["merge", KERNEL, DATA]),
        (1, ["add", f"{NAME}:2"]),
        (1, ["hist", NAME, DATA]),
        (1, ["stats", "y", DATA]),
        (2, ["emit", f"{NAME}.bad"]),
        (1, ["explain", *JOB, "--profile", DATA]),
        (2, ["probe", "--device", NAME]),
    ],
    ids=lambda v: re.sub("(?s)=?QQ.*?QQ[^. ]*", "X", " ".join(v)) if isinstance(v, list) else "",
)
def test_errors_show_names_as_text(say, warpfold, status, words):
    (warpfold.folder / f"{NAME}.bad").write_bytes(b'#error \x1b[2J\xff\xe2\x80\xae"\n')
    assert "QQ" in say(*words, status=status)


def test_the_environment_stays_text(say):
    assert "QQ" in say("devices", env={"WARPFOLD_CC": NAME, "OCL_ICD_VENDORS": "/nonexistent"})
    assert "QQ" in say("run", *JOB, "--device=cpu", env={"WARPFOLD_CC": NAME}, status=1)


def test_saved_results_keep_names_as_text(say):
    first, second = f"{NAME}0.json", f"{NAME}1.json"
    for shard, name in enumerate([first, second]):
        say(*RUN, f"--shard={shard}/3", "-o", name)
    assert "QQ" in say("show", first)
    assert "QQ" in say("merge", first, second, status=1)
    assert "QQ" in say("merge", first, first, status=1)
    assert "QQ" in say("merge", first, second, "--partial")
    assert "QQ" in say("add", f"{first}:2", second, "--partial")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    "words",
    [RUN, ["explain", *JOB, "--no-timing"], ["tune", *JOB, "--device=cpu", "--budget=0.01"]],
    ids=lambda words: words[0],
)
def test_pages_and_json_keep_names_as_text(say, warpfold, words):
    assert "QQ" in say(*words, "-o", "r.html", "-o", "r.json", "-o", "r.txt")
    html, as_json, text = (
        assert_is_text((warpfold.folder / f"r.{kind}").read_bytes(), markup=kind == "html")
        for kind in ("html", "json", "txt")
    )
    page = Page(html)
    assert "img" not in page.tags and "<img src=x>]]>&amp;\"'" in page.text
    assert "<img src=x>" in json.dumps(json.loads(as_json)) and "QQ\\x1b[2J" in text


def test_files_for_other_programs_hold_the_labels_unchanged(say, warpfold):
    files = ["-o", "r.json", "-o", "r.svg", "-o", "r.root", "--trace=t.json", "--rows=r=r.csv"]
    say(*RUN, *files)

    def read(name):
        return assert_is_text((warpfold.folder / name).read_bytes(), markup=name == "r.svg")

    axis = json.loads(read("r.json"))["outputs"]["h"]["value"]["axes"][0]
    assert (axis["categories"], axis["metadata"]["label"]) == ([LABEL, "b"], LABEL)
    picture = ElementTree.fromstring(read("r.svg"))
    assert "<img src=x>" in "".join(picture.itertext())
    assert not [element for element in picture.iter() if element.tag.endswith("img")]
    assert json.loads(read("t.json"))["traceEvents"] and "QQ" not in read("t.json")
    assert list(csv.reader(read("r.csv").splitlines())) == [["x"], ["0"], ["1"], ["2"], ["3"]]
    with pytest.importorskip("uproot").open(warpfold.folder / "r.root") as file:
        axis = file["h"].axis()
        assert (axis.labels(), axis.member("fTitle")) == ([LABEL, "b"], LABEL)


@pytest.mark.parametrize("field", ['"=1+1"', "=x", "@x", "-x", "+x", "x\u202e", "x\x9b"])
def test_no_heading_of_a_csv_file_can_be_a_formula(say, warpfold, field):
    kernel = warpfold.kernel(f"output rows r(int {field}); void event(void) {{ fill(r, 1); }}")
    assert "error" in say("run", kernel, "-n", 1, "--rows=r=r.csv", status=2)


def test_declared_columns_compile_and_read_their_column(say, warpfold):
    declared = say("ls", "--declare", DATA)
    [name] = re.findall(r"^input double (\w+) from", declared, re.MULTILINE)
    kernel = f"{declared} output sum s; void event(void) {{ fill(s, {name}); }}"
    assert warpfold.run(kernel, DATA, "--device=reference")["outputs"]["s"]["value"] == 6


@pytest.mark.parametrize("target", ["cpu", "cuda", "opencl"])
def test_no_name_reaches_generated_code(say, warpfold, target):
    renamed = re.sub(r"\b(x|t|h|r|map|absent|faulty)\b", r"QQ\1", SOURCE)
    renamed = renamed.replace("void event(", "void QQf(") + "void event(void) { QQf(); QQf(); }"
    (warpfold.folder / KERNEL).write_text(renamed)
    code = say("emit", KERNEL, "--device", target)
    assert "QQ" not in code and len(code) > 1000
    for form in "--ir", "--lowered":
        say("emit", KERNEL, "--device", target, form)
