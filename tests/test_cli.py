"""The command line: its options, its messages and its exit statuses."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent

PLAIN = """
param double scale = 1;
output sum total;
output rows r(int x);
void event(void) { fill(total, scale); }
"""


@pytest.mark.parametrize(
    ("line", "status", "phrase"),
    [
        ("", 2, "usage"),
        ("rnu k.wf", 2, "did you mean 'run'"),
        ("k.wf", 2, "warpfold run k.wf"),
        ("run", 2, "usage: warpfold run KERNEL"),
        ("run absent.wf -n 1", 2, "absent.wf"),
        ("run data.root k.wf", 2, "where a kernel should be"),
        ("run k.wf", 2, "(-n)"),
        ("run k.wf -n", 2, "-n needs a value"),
        ("run k.wf -n 1.5", 2, "not a count"),
        ("run k.wf -n -1", 2, "not a count"),
        ("run k.wf -n 2^64", 2, "64 bits"),
        ("run k.wf -n 1 --devcie cpu", 2, "did you mean --device"),
        ("run k.wf --nevents 1", 2, "did you mean -n?"),
        ("hist x a.npy --cut=x", 2, "did you mean --where?"),
        ("run k.wf -n 1 --cut x", 2, "no option --cut; see"),
        ("run k.wf -n 1 --json=yes", 2, "takes no value"),
        ("run k.wf -n 1 --device cpuu", 2, "did you mean 'cpu'"),
        ("run k.wf -n 1 --device gpu", 2, "a GPU is cuda[:i] or opencl[:i]"),
        ("run k.wf -n 1 --device cpu,cpu", 2, "twice"),
        ("run k.wf -n 1 --device cpu,", 2, "empty name"),
        ("run k.wf -n 1 --device cpu,cuda:999", 1, "cannot use cuda:999"),
        ("run k.wf -n 1 --threads 1e6", 2, "threads"),
        ("run k.wf -n 1 --max-steps 0", 2, "at least 1"),
        ("run k.wf -n 1 --schedule lane=4", 2, "did you mean 'lanes'"),
        ("run k.wf -n 1 --schedule lanes=3", 2, "lanes"),
        ("run k.wf -n 1 --set scale", 2, "PARAM=VALUE"),
        ("run k.wf -n 1 --set scael=2", 2, "did you mean 'scale'"),
        ("run k.wf -n 1 --set scale=2x", 2, "not a number"),
        ("run k.wf -n 1 --table t=t.npy", 2, "no table 't'"),
        ("run k.wf -n 1 --column x=y", 2, "no input 'x'"),
        ("run k.wf -n 9 --events 5", 2, "A:B"),
        ("run k.wf -n 9 --events 5:3", 2, "before they begin"),
        ("run k.wf -n 9 --events 10:12", 2, "the job has 9, since -n counts from event 0"),
        ("run k.wf -n 1e15 -o out.pdf", 2, ".json or .txt"),
        ("run k.wf -n 1e15 -o absent/out.json", 1, "absent/out.json"),
        ("run k.wf -n 1e15 --rows r=r.xls", 2, ".csv"),
        ("run k.wf -n 1e15 --rows r=absent/r.csv", 1, "absent/r.csv"),
        ("run k.wf -n 1e15 --rows total=r.csv", 2, "has no rows"),
        ("ls", 2, "usage"),
        ("ls absent.root", 1, "absent.root"),
        ("ls k.wf k.wf", 2, "did not expect"),
        ("show k.wf", 1, "k.wf"),
        ("emit k.wf --device reference", 2, "cpu, cuda or opencl"),
    ],
)
def test_a_mistake_gets_its_message_and_status(warpfold, line, status, phrase):
    kernel = warpfold.kernel(PLAIN, "k.wf")
    done = warpfold(*line.split(), status=status, timeout=60)
    assert phrase in done.stderr
    assert done.stdout == ""
    assert list(warpfold.folder.iterdir()) == [kernel]


def test_a_kernel_that_does_not_compile_gets_a_caret(warpfold):
    kernel = warpfold.kernel("output count pairs;\nvoid event(void) { fill(piars); }\n")
    lines = warpfold.fail(kernel, "-n", 1, status=2).splitlines()
    assert lines[0].startswith(f"{kernel}:2:25: ")
    assert "pairs" in lines[0]
    assert lines[2].index("^") == lines[1].index("piars")


def test_bad_data_is_status_1(warpfold, examples, fixtures):
    dimuon, muons = examples / "dimuon.wf", fixtures / "muons.root"
    assert "absent.root" in warpfold.fail(dimuon, muons, "absent.root")
    assert "Muon_pt" in warpfold.fail(dimuon, muons, "--column", "Muon_eta=Muon_ptt")
    assert "Events" in warpfold.fail(dimuon, muons, "--tree", "Evnts")
    content = muons.read_bytes()
    for size in 0, 50, len(content) // 2:
        (warpfold.folder / "cut.root").write_bytes(content[:size])
        assert "cut.root" in warpfold.fail(dimuon, muons, "cut.root")
    assert "needs a file" in warpfold.fail(dimuon, "-n", 5, status=2)


@pytest.mark.parametrize(
    ("text", "count"),
    [("1e3", 1000), ("2^10", 1024), ("2.50e2", 250), ("0x1F", 31), ("010", 10), ("100e-2", 1)],
)
def test_counts_may_be_written_in_many_ways(warpfold, text, count):
    assert warpfold.run(PLAIN, f"-n{text}")["events"] == count


def param_kernel(type_name):
    return f"param {type_name} p; output sum s; void event(void) {{ fill(s, p); }}"


@pytest.mark.parametrize(
    ("type_name", "text", "expected"),
    [
        ("int64_t", "-9223372036854775808", -(2**63)),
        ("int64_t", "9007199254740993", 2**53 + 1),
        ("uint64_t", "18446744073709551615", 2**64 - 1),
        ("int", "-1e6", -(10**6)),
        ("bool", "true", 1),
        # Just above a tie between two floats, which a detour through double would round down.
        ("float", "1.00000005960464477539062500001", 1 + 2**-23),
        ("double", "0x1p-1074", 5e-324),
    ],
)
def test_a_param_is_read_straight_into_its_type(warpfold, type_name, text, expected):
    total = warpfold.run(param_kernel(type_name), "-n", 1, "--set", f"p={text}")["outputs"]["s"]
    assert (int(total["exact"]) if "exact" in total else total["value"]) == expected


@pytest.mark.parametrize(
    ("type_name", "text"),
    [
        ("int8_t", "128"),
        ("uint64_t", "-1"),
        ("int64_t", "9223372036854775808"),
        ("int", "1.5"),
        ("int", "1,2"),
        ("bool", "2"),
        ("float", "1e39"),
        ("float", "1e-50"),
    ],
)
def test_a_param_refuses_what_does_not_fit(warpfold, type_name, text):
    words = ["-n", 1, "--set", f"p={text}"]
    assert "param 'p'" in warpfold.fail(param_kernel(type_name), *words, status=2)


def test_arrays_tables_macros_and_includes(warpfold):
    kernel = """
    #include <extra.wf>
    param int p[3];
    table double t[][2];
    output sum s;
    void event(void) { fill(s, p[2] + t[1][0] + EXTRA + MACRO); }
    """
    (warpfold.folder / "lib").mkdir()
    (warpfold.folder / "lib" / "extra.wf").write_text("#define EXTRA 100\n")
    np.save(warpfold.folder / "t.npy", [[10.0, 20.0], [30.0, 40.0]])
    words = ["-n", 1, "-I", "lib", "-DMACRO=1000"]
    params, tables = ["--set=p=1, 2, 3"], ["--table", "t=t.npy"]
    assert warpfold.run(kernel, *words, *params, *tables)["outputs"]["s"]["value"] == 1133
    assert "--set p=" in warpfold.fail(kernel, *words, *tables, status=2)
    assert "--table t=" in warpfold.fail(kernel, *words, *params, status=2)


def test_the_tree_and_column_can_be_chosen(warpfold, fixtures):
    kernel = "input double y; output sum s; void event(void) { fill(s, y); }"
    words = [fixtures / "trees.root", "--tree", "folder/second", "--column", "y=x"]
    assert warpfold.run(kernel, *words)["outputs"]["s"]["value"] == 0 + 1 + 2 + 3 + 4


def test_a_saved_result_shows_as_it_was_printed(warpfold, examples, fixtures):
    job = ["run", examples / "dimuon.wf", fixtures / "muons.root"]
    printed = warpfold(*job, "-o", "result.json", "-o", "result.txt").stdout
    saved = json.loads((warpfold.folder / "result.json").read_text())
    assert saved["digest"] in printed
    assert (warpfold.folder / "result.txt").read_text() == printed
    assert warpfold("show", "result.json").stdout == printed
    assert json.loads(warpfold("show", "result.json", "--json").stdout) == saved
    assert warpfold("show", "result.json", env={"LC_ALL": "C"}).stdout.isascii()


def test_output_that_cannot_be_written_is_a_failure(warpfold):
    with open("/dev/full", "w") as full:
        process = warpfold.start("run", warpfold.kernel(PLAIN), "-n", 1, stdout=full)
        assert "cannot write" in process.communicate()[1]
    assert process.returncode == 1


SCALED = """
input double x;
table double t[] = {};
output sum s;
output rows r(double x);
void event(void) { fill(s, has(t) ? t[0] * x : x); }
"""


@pytest.mark.parametrize(
    "line",
    [
        "run k.wf a.csv --trace a.csv",
        "run k.wf a.csv --trace k.wf",
        "run k.wf a*.csv --rows r=a.csv",
        "run k.wf x=a.csv --rows r=./a.csv",
        "run k.wf @list.txt --rows r=a.csv",
        "run k.wf @list.txt -o list.txt",
        "run k.wf a.csv --table t=t.txt -o t.txt",
        "run k.wf a.csv -o t.txt --table t=t.txt:1",
        "run k.wf a.csv --trace new.json -o new.json",
        "run k.wf a.csv --trace new.json --checkpoint new.json",
        "tune k.wf a.csv --table t=t.txt -o t.txt",
        "stats x x=t.txt -o t.txt",
    ],
)
def test_no_output_replaces_another_file_of_the_job(warpfold, tmp_path, line):
    files = {"k.wf": SCALED, "a.csv": "x\n1\n", "t.txt": "2\n", "list.txt": "a.csv\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert re.search("the job reads it|already takes", warpfold(*line.split(), status=2).stderr)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize(
    ("script", "total"),
    [
        ('seq 100000 | "$@" run k.wf -', 5000050000),
        ('seq 4 | gzip | "$@" run k.wf x=/dev/stdin', 10),
        ('"$@" run k.wf <(seq 3) <(echo 4) --table t=<(echo 7)', 70),
    ],
)
def test_pipes_serve_as_files(warpfold, script, total):
    warpfold.kernel(SCALED, "k.wf")
    shell = ["bash", "-c", f"{script} --json --device reference", "bash"]
    stdout, stderr = warpfold.start(before=shell).communicate()
    assert json.loads(stdout)["outputs"]["s"]["value"] == total, stderr


def test_merge_takes_patterns_and_lists(warpfold, tmp_path):
    words = ["-n", 9, "--device", "reference"]
    for i in range(3):
        warpfold.run(PLAIN, *words, "--shard", f"{i}/3", "-o", f"s{i}.json")
    (tmp_path / "list.txt").write_text("s2.json\n")
    merged = json.loads(warpfold("merge", "s[01].json", "@list.txt", "--json").stdout)
    assert merged["digest"] == warpfold.run(PLAIN, *words)["digest"]
    assert "no file matches t*.json" in warpfold("merge", "t*.json", status=1).stderr


def test_ls_lists_columns(warpfold, fixtures):
    assert re.search(r"Muon_pt", warpfold("ls", fixtures / "muons.root").stdout)
    assert "Muon_pt" in str(json.loads(warpfold("ls", fixtures / "muons.root", "--json").stdout))


def test_ls_declares_inputs(warpfold, fixtures):
    lines = warpfold("ls", "--declare", "--tree", "packed", fixtures / "ntuples.root").stdout
    assert 'input int16_t summary_clusters_cell[][2] from "summary.clusters.cell";\n' in lines
    assert "input char text[];\ninput float nested[][];\n// either (std::variant<" in lines


def test_emit_needs_no_device(warpfold, examples):
    def emit(*words):
        return warpfold("emit", examples / "integral.wf", *words).stdout

    sources = [emit("--device", kind) for kind in ("cpu", "cuda", "opencl")]
    assert all("wf_main" in source for source in sources)
    assert emit() == sources[0]
    assert len({*sources, emit("--ir"), emit("--lowered"), emit("--schedule", "lanes=1")}) == 6
    dumps = [part.partition("\n") for part in emit("--passes").split("== after ")[1:]]
    assert {"inline", "simplify", "ranges", "data"} <= {name for name, _, _ in dumps}
    assert "fill #" in dumps[0][2] and dumps[-1][2] == emit("--lowered")


def test_devices_gives_a_reason_for_each_that_is_unusable(warpfold):
    listed = json.loads(warpfold("devices", "--json").stdout)["devices"]
    assert {d["name"].split(":")[0] for d in listed} == {"cpu", "cuda", "opencl", "reference"}
    assert all(d["description" if d["usable"] else "reason"] for d in listed)
    lines = warpfold("devices").stdout.splitlines()
    assert [line.split()[0] for line in lines if line[:1].strip()] == [d["name"] for d in listed]


def test_the_manual_has_every_option_in_the_help(warpfold):
    assert re.fullmatch(r"warpfold \d+\.\d+\.\d+\n", warpfold("--version").stdout)
    manual = (ROOT / "docs" / "cli.md").read_text()
    commands = re.findall(r"^  (\w+)", warpfold("--help").stdout, re.M)
    assert "run" in commands
    for command in commands:
        assert f"warpfold {command}" in manual
        row = re.search(rf"^\|.*`warpfold {command}\b.*", manual, re.M)[0]
        pages = [(ROOT / "docs" / page).read_text() for page in re.findall(r"\((\S+\.md)", row)]
        for option in re.findall(r"^  (-\S+)", warpfold(command, "--help").stdout, re.M):
            assert any(f"`{option}" in page for page in [manual, *pages]), (command, option)


@pytest.mark.parametrize("compiler", ["g++", "gcc"])
def test_the_header_and_its_example_compile(compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    source = min((ROOT / "examples" / "c").glob("*.c"))
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{ROOT}/include"]
    assert subprocess.run([compiler, *flags, source]).returncode == 0


@pytest.mark.parametrize(
    ("path", "target", "status"),
    [
        ("src/exec/a.c", "fold/tally.h", 0),
        ("src/fold/a.c", "exec/run.h", 1),
        ("cli/a.c", "warpfold.h", 0),
        ("cli/a.c", "base/text.h", 1),
        ("cli/a.c", "../src/base/text.h", 1),
    ],
)
def test_the_layer_check_catches_a_breach(tmp_path, path, target, status):
    (tmp_path / "src").mkdir()
    (tmp_path / path).parent.mkdir()
    (tmp_path / path).write_text(f'#include "{target}"\n')
    check = [sys.executable, ROOT / "tools" / "check_layers.py", tmp_path]
    assert subprocess.run(check, capture_output=True).returncode == status


def test_the_layer_check_refuses_a_tag_with_two_meanings(tmp_path):
    for folder in "base", "fold":
        (tmp_path / "src" / folder).mkdir(parents=True)
        (tmp_path / "src" / folder / "a.h").write_text("typedef struct wf_part {\n")
    check = [sys.executable, ROOT / "tools" / "check_layers.py", tmp_path]
    assert (
        "wf_part is already defined" in subprocess.run(check, capture_output=True, text=True).stderr
    )
