"""Runs the manual's commands, kernels and scripts. docs/contributing.md has the conventions."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys

import manual
import pytest
from conftest import ROOT
from manual import LAUNCHERS, PAGES, RUN, name_of, simple_commands
from test_mpi import LOCAL

BLOCKS = [block for page in PAGES for block in manual.blocks(page)]
COMMANDS = [command for block in BLOCKS for command in manual.commands(block)]
SETTINGS = sorted((ROOT / "tests" / "docs").glob("*.wf"))
NANO = ROOT / "tests" / "fixtures" / "nano.root"
SHARED = re.compile(r"(?:\.\./shared/data|\$WARPFOLD_DATA)/([\w./-]+)")


# ---- Commands


def programs(command):
    return {words[0] for words in simple_commands(command.text)}


def is_run(command):
    return programs(command) <= RUN | LAUNCHERS


def is_demanding(command):
    """Whether it needs what a machine may lack."""
    demands = r"--device[ =]\S*(cuda|opencl)|warpfold-mpi"
    return bool(re.search(demands, command.text) or SHARED.search(command.text))


def cut_down(command):
    """The same command, for a small job."""
    text = re.sub(r"^(mpirun|mpiexec|srun) .*?(?=\S*warpfold-mpi)", "mpiexec -n 2 ", command.text)
    if command.shown:
        return text
    text = re.sub(r"-n (\de([6-9]|\d\d)|2\^[2-6]\d|\d{7,})\b", "-n 1000", text)
    text = re.sub(r" --budget \S+", "", text)
    text = re.sub(r"(warpfold (tune|probe))\b", r"\1 --budget 0.1", text)
    return re.sub(
        r"(warpfold (tune|probe|explain))\b(?!.*--(device|profile))", r"\1 --device cpu", text
    )


@pytest.fixture
def shell(warpfold):
    """Runs commands in what looks like a checkout, and compares the output that they show."""
    for folder in ("bench", "docs", "examples", "tests"):
        (warpfold.folder / folder).symlink_to(ROOT / folder)
    (warpfold.folder / "build").symlink_to(warpfold.binary.parent)
    path = f"{warpfold.binary.parent}:{os.environ['PATH']}"
    env = {**warpfold.env, "PATH": path, "SLURM_ARRAY_TASK_ID": "0"}
    assignments = []

    def run(command, **more):
        if not programs(command):
            assignments.append(command.text)
            return
        done = subprocess.run(
            ["bash", "-euc", "\n".join([*assignments, cut_down(command)])],
            cwd=warpfold.folder,
            env={**env, **more},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        fails = any(re.match(r"warpfold: (?!warning)|\S+ error: ", line) for line in command.shown)
        assert done.returncode in ((1, 2) if fails else (0,)), f"{command}\n{done.stdout}"
        figures = "warpfold explain" not in command.text  # its model moves with the schedules
        is_as_shown = not command.shown or manual.shows(done.stdout, command.shown, figures)
        assert is_as_shown, f"{command}\n{done.stdout}"

    return run


def file_name(block):
    """That of a kernel which starts with `// NAME.wf`, or of a source file."""
    found = re.match(r"// (\w+\.(?:wf|c))\n", block.text)
    return found and found[1]


def save_kernels(warpfold, page):
    for block in BLOCKS:
        if block.page == page and file_name(block):
            warpfold.kernel(block.text, file_name(block))


def run_page(warpfold, shell, page):
    save_kernels(warpfold, name_of(page))
    for block in manual.blocks(page):
        for command in manual.commands(block):
            if is_run(command) and not is_demanding(command):
                shell(command)


def has_commands(page):
    return any(c.place.startswith(f"{name_of(page)}:") and is_run(c) for c in COMMANDS)


@pytest.mark.parametrize("page", [page for page in PAGES if has_commands(page)], ids=name_of)
def test_the_commands_run(warpfold, shell, page):
    run_page(warpfold, shell, page)


@pytest.mark.parametrize(
    "command", [c for c in COMMANDS if is_run(c) and is_demanding(c)], ids=lambda c: c.place
)
def test_a_demanding_command_runs(warpfold, shell, devices, shared_data, command):
    for device in re.findall(r"cuda|opencl", command.text):
        if device not in devices:
            pytest.skip(f"{device} is not usable here")
    text = SHARED.sub(lambda found: str(shared_data(found[1])), command.text)
    is_mpi = "warpfold-mpi" in text
    if is_mpi and not (
        warpfold.binary.with_name("warpfold-mpi").exists() and shutil.which("mpiexec")
    ):
        pytest.skip("warpfold-mpi was not built, or there is no mpiexec")
    save_kernels(warpfold, command.place.partition(":")[0])
    shell(manual.Command(command.place, text, command.shown), **(LOCAL if is_mpi else {}))


# ---- Names in commands, whether or not they are run


@functools.cache
def text_under(*patterns):
    paths = (path for pattern in patterns for path in ROOT.glob(pattern))
    return "".join(
        p.read_text(errors="replace") for p in paths if p.is_file() and p.suffix != ".pyc"
    )


def is_target(name):
    """Names that CMake puts together, as bench_peaks_cuda_program, are known by their stem."""
    stem = re.sub(r"^(fuzz|test)_|_program$", "", name)
    listed = text_under("CMakeLists.txt", "*/CMakeLists.txt", "tests/*/CMakeLists.txt")
    return bool(re.search(rf"\b{stem}\b", listed)) or any(ROOT.glob(f"tests/*/{name}.c"))


def unknown_names(words, help_of):
    """The files, targets and options in a command that do not exist."""
    if words[0] in LAUNCHERS | {"warpfold-mpi"} and "warpfold-mpi" in words:
        words = ["warpfold", *words[words.index("warpfold-mpi") + 1 :]]
    program, *rest = words
    options = [word.partition("=")[0] for word in rest if re.match(r"--\w", word)]
    paths = [
        w for w in words if re.match(r"(bench|docs|examples|tests|tools|fuzz|\.ci)/[\w./-]+$", w)
    ]
    yield from (path for path in paths if not (ROOT / path).exists())

    known = None
    if program == "warpfold" and rest:
        known = help_of(rest[0]) + " --help "
    elif program == "make":
        targets = [word for word in rest if re.fullmatch(r"[a-z][\w-]*", word)]
        yield from (t for t in targets if f"\n{t}:" not in text_under("Makefile"))
    elif program == "cmake":
        targets = rest[rest.index("--target") + 1 :] if "--target" in rest else []
        yield from (t for t in targets if t.islower() and t[0] != "-" and not is_target(t))
        switches = re.findall(r"-D(WARPFOLD_\w+)", " ".join(rest))
        yield from (name for name in switches if name not in text_under("CMakeLists.txt"))
    elif program.startswith("build"):
        yield from [] if is_target(program.rpartition("/")[2]) else [program]
        known = text_under("bench/**/*.c", "bench/**/*.cu") if "bench" in program else None
    elif rest[:1] == ["-m"] and (ROOT / "tests" / rest[1]).is_dir():
        known = text_under(f"tests/{rest[1]}/*.py")
    elif paths and paths[0] in words[:2] and "pytest" not in words and program != "cc":
        # A script may leave its options to a module beside it.
        known = text_under(paths[0], f"{os.path.dirname(paths[0])}/*.py")
    if known is not None:
        yield from (option for option in options if not re.search(rf"{option}(?![\w-])", known))


@pytest.fixture
def help_of(warpfold):
    return functools.cache(
        lambda command: warpfold(command, "--help").stdout if command[0] != "-" else " --version "
    )


def test_commands_name_only_what_exists(help_of):
    quoted = [command for page in PAGES for command in manual.quoted_commands(page)]
    for path in ROOT.glob("examples/**/*.wf"):
        usages = re.findall(r"(?m)^// +(warpfold .*?)\\?$", path.read_text())
        quoted += [manual.Command(path.name, text) for text in usages]
    assert len(quoted) > 50
    unknown = [
        f"{name} in {command}"
        for command in COMMANDS + quoted
        for words in simple_commands(command.text)
        for name in unknown_names(words, help_of)
    ]
    assert unknown == []


@pytest.mark.parametrize(
    ("text", "wrong"),
    [
        ("srun --nodes 2 warpfold-mpi run examples/ep.wf --seed 1 --see 2", "--see"),
        ("X=1 build/warpfold run examples/none.wf", "examples/none.wf"),
        ("make && make demo tests", "tests"),
        ("cmake --build build --target warpfold bench_none", "bench_none"),
        ("python3 -m kernelgen --seeds 1:2 --none", "--none"),
        ("python3 bench/run.py --list --none", "--none"),
    ],
)
def test_a_wrong_name_is_noticed(help_of, text, wrong):
    assert [n for words in simple_commands(text) for n in unknown_names(words, help_of)] == [wrong]


def test_wrong_output_and_a_wrong_excerpt_are_noticed():
    output = "n  12\nm  3\nk  4\n9 events in 1 ms on cpu\n"
    assert manual.shows(output, ["n  1…", "…", "k  4", "9 events in 2 ms"])
    assert not any(
        manual.shows(output, s) for s in (["n  1"], ["n  12", "k  4"], ["8 events in 1"])
    )
    assert manual.is_excerpt("a = 1; // one\n…\nc=3;", "a = 1;\nb = 2;\nc = 3;")
    assert not manual.is_excerpt("c = 3;\na = 1;", "a = 1;\nb = 2;\nc = 3;")


# ---- Code

C_SETTING = """#include <stdio.h>
#include "arrow_abi.h"
#include "warpfold.h"
wf_kernel *kernel; wf_job *job; wf_result *result; wf_error err; const char *text; double x[3];
struct ArrowSchema schema; struct ArrowArray array; struct ArrowArrayStream stream;
"""


def run_kernel(warpfold, kernel, text):
    """A comment may give it options."""
    events = [NANO] if re.search(r"(?m)^input ", text) else ["-n", 3]
    options = " ".join(re.findall(r"(?m)^// +(--.*)", text)).replace("=tests/", f"={ROOT}/tests/")
    assert warpfold.run(kernel, *events, *options.split(), "--device", "reference")["events"] > 0


@pytest.mark.parametrize("block", [b for b in BLOCKS if b.language == "c"], ids=str)
def test_a_block_of_c(warpfold, block):
    if name := file_name(block):
        assert any(c.place.startswith(block.page) and name in c.text for c in COMMANDS)
    elif "void event(void)" in block.text:
        run_kernel(warpfold, block.text, block.text)
    elif re.search(r"\bwf_", block.text):
        source = warpfold.kernel(f"{C_SETTING}void f(void) {{\n{block.text}}}", "calls.c")
        flags = ["-fsyntax-only", "-Wall", "-Werror", f"-I{ROOT}/include"]
        subprocess.run(["cc", *flags, source], check=True)
    else:
        sources = [*ROOT.glob("examples/**/*.wf"), *SETTINGS]
        assert any(manual.is_excerpt(block.text, path.read_text()) for path in sources)


@pytest.mark.parametrize("path", SETTINGS, ids=name_of)
def test_the_setting_of_fragments_runs(warpfold, path):
    run_kernel(warpfold, path, path.read_text())


def test_the_first_kernel_is_the_one_that_the_first_command_runs(examples):
    first = next(block for block in BLOCKS if block.language == "c")
    assert first.text == (examples / "dimuon.wf").read_text()


@pytest.mark.parametrize("block", [b for b in BLOCKS if b.language == "python"], ids=str)
def test_a_block_of_python(warpfold, shell, block):
    """It runs after the page's commands, and after the page's first block of Python."""
    page = next(page for page in PAGES if name_of(page) == block.page)
    first = next(b for b in BLOCKS if (b.page, b.language) == (block.page, "python"))
    script = block.text if block is first else first.text + block.text
    package = warpfold.binary.parent / "python"
    if "import warpfold" in script and not (package / "warpfold" / "_core.abi3.so").exists():
        pytest.skip("this build has no Python package")
    wanted = (ROOT / "tests" / "requirements.txt").read_text().replace("-", "_").split()
    for module in sorted(set(wanted) & set(re.findall(r"\w+", re.sub("#.*", "", script)))):
        pytest.importorskip(module)
    run_page(warpfold, shell, page)
    env = {**warpfold.env, "PYTHONPATH": os.pathsep.join([str(package), *sys.path])}
    subprocess.run(
        [sys.executable, "-c", script], cwd=warpfold.folder, env=env, check=True, timeout=600
    )


@pytest.mark.parametrize("block", [b for b in BLOCKS if b.language == "json"], ids=str)
def test_a_block_of_json(block):
    assert json.loads(block.text)


# ---- Links


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", manual.FENCE.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        prose = re.sub(r"`[^`\n]*`", "", manual.FENCE.sub("", page.read_text()))
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{name_of(page)}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [
        name_of(page) for page in PAGES[1:] if f"]({page.relative_to(ROOT)}" not in readme
    ] == []
