"""No output replaces what its job reads, nor a file of another kind unless it is forced."""

import shutil

import pytest

KERNEL = """input float MET_pt; table double t[] = {}; output count n; output rows r(float x);
void event(void) { fill(n); fill(r, MET_pt); }"""
RUN = ["run", "k.wf", "d.root", "--device", "reference"]
HIST = ["hist", "MET_pt", "d.root", "--device", "reference"]
EXPLAIN = ["explain", "k.wf", "d.root", "--no-timing", "--profile", "profile.json"]


@pytest.fixture
def folder(warpfold, fixtures):
    warpfold.kernel(KERNEL, "k.wf")
    shutil.copy(fixtures / "muons.root", warpfold.folder / "d.root")
    shutil.copy(fixtures / "profiles" / "h100.json", warpfold.folder / "profile.json")
    warpfold(*RUN, "-o", "saved.json")
    return warpfold.folder


def refused(warpfold, path, *words):
    before = path.read_bytes()
    message = warpfold(*words, status=2).stderr
    assert path.read_bytes() == before
    return message


WRITERS = [
    *[([*RUN, "-o"], f"x.{end}") for end in ("json", "root", "html", "svg", "txt")],
    *[([*EXPLAIN, "-o"], f"x.{end}") for end in ("json", "html", "txt")],
    (["devices", "-o"], "x.txt"),
    *[([name, "saved.json", "-o"], "x.root") for name in ("show", "merge", "add")],
    ([*HIST, "-o"], "x.txt"),
    ([*RUN, "--trace"], "x.json"),
]


@pytest.mark.parametrize(("words", "name"), WRITERS)
def test_a_command_replaces_its_own_output_and_no_other_file(warpfold, folder, words, name):
    path = folder / name
    path.write_text('{"mask": [1]}' if name == "x.json" else "x\n1\n")
    assert "--force" in refused(warpfold, path, *words, name)
    warpfold(*words, name, "--force")
    warpfold(*words, name)


def test_outputs_of_different_kinds_do_not_replace_each_other(warpfold, folder):
    shutil.copy(folder / "d.root", folder / "tree.root")
    made = ["--rows=r=rows.root", "-o", "result.root", "--trace", "trace.json"]
    for _ in range(2):
        warpfold(*RUN, *made)
    warpfold(*RUN, "--checkpoint", "checkpoint.json")
    for name, words, holds in [
        ("tree.root", [*HIST, "-o", "tree.root"], "a tree"),
        ("tree.root", [*RUN, "--rows=r=tree.root"], "a tree"),
        ("rows.root", [*RUN, "-o", "rows.root"], "rows"),
        ("result.root", [*RUN, "--rows=r=result.root"], "a result"),
        ("trace.json", [*RUN, "-o", "trace.json"], "a trace"),
        ("checkpoint.json", [*RUN, "-o", "checkpoint.json"], "a checkpoint"),
        ("saved.json", [*RUN, "--trace", "saved.json"], "a result"),
        ("saved.json", [*EXPLAIN, "-o", "saved.json"], "a result"),
        ("profile.json", [*EXPLAIN, "-o", "profile.json"], ""),
    ]:
        assert f"which holds {holds}" in refused(warpfold, folder / name, *words)
    warpfold(*RUN, "--rows=r=tree.root", "--force")


def test_a_result_whose_top_is_a_tree_is_still_a_result(warpfold, folder):
    kernel = warpfold.kernel("output top t(1); void event(void) { fill(t, 1); }", "top.wf")
    for _ in range(2):
        warpfold("run", kernel, "-n", 1, "--device", "reference", "-o", "top.root")
    assert "holds a result" in refused(warpfold, folder / "top.root", *RUN, "--rows=r=top.root")


def test_not_even_force_replaces_what_is_read(warpfold, folder):
    (folder / "link.root").symlink_to("d.root")
    (folder / "t.txt").write_text("1\n2\n")
    (folder / "more.c").write_text('#include "more.txt"\n')
    (folder / "more.txt").write_text("int unused;\n")
    shutil.copy(folder / "d.root", folder / "r.root.part")
    for name, words in [
        ("d.root", [*RUN, "-o", "link.root"]),
        ("d.root", [*HIST, "-o", "./d.root"]),
        ("d.root", [*RUN, "--rows=r=d.root"]),
        ("k.wf", [*RUN, "--trace", "k.wf"]),
        ("more.c", [*RUN, "--source", "more.c", "--trace", "more.c"]),
        ("more.txt", [*RUN, "--source", "more.c", "-o", "more.txt"]),
        ("t.txt", [*RUN, "--table", "t=t.txt", "-o", "t.txt"]),
        ("r.root.part", ["run", "k.wf", "r.root.part", "--rows=r=r.root", "--checkpoint", "c"]),
        ("saved.json", [*RUN, "--checkpoint", "saved.json", "-o", "saved.json"]),
        ("saved.json", ["add", "saved.json:2", "-o", "saved.json"]),
        ("saved.json", ["merge", "*ved.json", "-o", "saved.json"]),
        ("d.root", ["show", "saved.json", "-o", "d.root"]),
    ]:
        assert "--force" not in refused(warpfold, folder / name, *words, "--force")
