"""Lists what programs, kernels and scripts may rely on, one fact a line.

`python3 tests/surface.py` adds what is new to released/surface.txt. It never removes a line.
"""

import ast
import json
import re
import subprocess
import tempfile
from pathlib import Path

from conftest import ROOT, Warpfold

RECORD = ROOT / "tests" / "released" / "surface.txt"
FIXTURES = ROOT / "tests" / "fixtures"

# Callers allocate these, and they have no `size`, so they cannot even grow.
FIXED_STRUCTS = ["wf_error", "wf_grid_axis", "wf_query_column"]
# Kernels pass these along, but do not look inside.
OPAQUE = re.compile(r"(?i)^(warpfold_|__|field_(span|cell)\.|field_span$)|^(?-i:FIELD_)")


def without_comments(text):
    return re.sub(r"//.*", "", text)


def unnamed(parameters):
    """A list of C parameters with the names taken out."""
    name = r"(?:(?<=\w )|(?<=\*))[a-z_]\w*(?=[,\[()]|$)"
    bare = re.sub(name, "", " ".join(parameters.split()))
    return re.sub(r" (?=[,\[()]|$)", "", bare)


def enumerators(code):
    for body in re.findall(r"\benum\b[^;{(]*\{(.*?)\}", code, re.S):
        yield from re.findall(r"(?:^|,)\s*(\w+)", body)


def members(code):
    """Yields each struct's name with each of its members, in order."""
    for body, struct in re.findall(r"typedef struct[^;{]*\{(.*?)\} (\w+);", code, re.S):
        body = re.sub(r"\[.*?\]", "", re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", body, flags=re.S))
        yield from ((struct, name) for name in re.findall(r"(\w+)\s*[,;]", body))


def c_interface(warpfold):
    code = without_comments((ROOT / "include" / "warpfold.h").read_text())
    for head, parameters in re.findall(r"(?m)^([a-z][^;{(\n]*\bwf_\w+)\(([^;]*)\);", code):
        yield f"c {head}({unnamed(parameters)})"

    values = [*enumerators(code), *(f"sizeof({struct})" for struct in FIXED_STRUCTS)]
    for struct, member in members(code):
        values += [f"offsetof({struct}, {member})", f"sizeof((({struct} *)0)->{member})"]
    prints = "".join(f'printf("c {value} = %d\\n", (int){value});' for value in values)
    source, program = warpfold.folder / "layout.c", warpfold.folder / "layout"
    source.write_text(f"#include <stdio.h>\n#include <warpfold.h>\nint main(void) {{{prints}}}")
    subprocess.run(["cc", f"-I{ROOT}/include", source, "-o", program], check=True)
    yield from subprocess.check_output(program, text=True).splitlines()


def command_line(warpfold):
    for command in re.findall(r"(?m)^  (\w+)", warpfold("--help").stdout):
        for option, value in re.findall(r"(?m)^  (-\S+)( [A-Z])?", warpfold(command, "-h").stdout):
            yield f"command {command} {option}" + " VALUE" * bool(value)
    for path in [*ROOT.glob("src/**/*.c"), *ROOT.glob("mpi/*.c")]:
        for name in re.findall(r'getenv\("(WARPFOLD_\w+)"', path.read_text()):
            yield f"environment {name}"


def schedules(warpfold):
    def refusal(schedule):
        words = ("emit", ROOT / "examples" / "integral.wf", "--schedule", schedule)
        return warpfold(*words, status=2).stderr

    for choice in re.search(r"it has (.*)", refusal("x=1"))[1].split(", "):
        yield f"schedule {choice}"
        if named := re.search(r"is one of (.*), not", refusal(f"{choice}=x")):
            yield from (f"schedule {choice}={value}" for value in named[1].split(", "))


def keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from keys(item, f"{path}.{key}")


def json_keys(warpfold):
    job = [ROOT / "examples" / "dimuon.wf", FIXTURES / "muons.root", "-n", 64]
    for words in (
        ["ls", job[1]],
        ["run", *job, "--device", "reference"],
        ["explain", *job, "--profile", FIXTURES / "profiles" / "cpu.json"],
    ):
        yield from keys(json.loads(warpfold(*words, "--json").stdout), f"json {words[0]}")


def fingerprints(warpfold):
    """Stored results and checkpoints know their files by these."""
    (warpfold.folder / "plain.csv").write_text("a,b\n1,2\n3,4\n")
    kernel = warpfold.kernel("input double x; output sum s; void event(void) { fill(s, x); }")
    for path, *words in (
        [FIXTURES / "muons.root", "--column", "x=MET_pt"],
        [FIXTURES / "ntuples.root", "--tree", "packed", "--column", "x=kind"],
        [FIXTURES / "records.npy", "--column", "x=flag"],
        [Path("plain.csv"), "--column", "x=b"],
    ):
        result = warpfold.run(kernel, path, *words, "-n", 1, "--device", "reference")
        yield f"fingerprint {path.name} {result['coverage'][0]['fingerprint']}"


def python_names(node, path):
    yield path
    if isinstance(node, ast.FunctionDef):
        for position, argument in enumerate(node.args.args):
            yield f"{path}({position}: {argument.arg})"
        yield from (f"{path}({argument.arg}=)" for argument in node.args.kwonlyargs)
        return
    for part in node.body:
        if isinstance(part, ast.AnnAssign):
            yield f"{path}.{part.target.id}"
        elif isinstance(part, ast.FunctionDef):
            is_made_by_users = part.name == "__init__" and node.name in ("Kernel", "Jagged")
            if is_made_by_users or re.fullmatch(r"[a-z]\w*", part.name):
                yield from python_names(part, f"{path}.{part.name}")
    for part in ast.walk(node):
        if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store):
            if ast.unparse(part.value) == "self" and not part.attr.startswith("_"):
                yield f"{path}.{part.attr}"


def python_package(warpfold):
    folder = ROOT / "python" / "warpfold"
    listed = re.search(r"__all__ = (\[.*?\])", (folder / "__init__.py").read_text(), re.S)[1]
    public = [*ast.literal_eval(listed), "Placement"]  # which Options inherits
    for path in folder.glob("*.py"):
        for node in ast.parse(path.read_text()).body:
            if getattr(node, "name", None) in public:
                yield from python_names(node, f"python {node.name}")


def library_names(code, is_builtin):
    """Yields each name at the top level with what is to be said of it."""
    function = r"(?m)^(?!static|typedef)(?:inline )?(\w[\w ]*) (\w+)\(([^{;]*)\) \{"
    for result, name, parameters in re.findall(function, code):
        yield name, f"{result} {name}({unnamed(parameters)})"
    if not is_builtin:  # whose macros and types are their own
        names = re.findall(r"(?m)^(?:#define|const \w+|\}) (\w+)", code)
        yield from ((name, name) for name in [*names, *enumerators(code)])
        places = {}
        for struct, member in members(code):  # whose order matters to initialisers
            place = places[struct] = places.get(struct, -1) + 1
            yield f"{struct}.{member}", f"{struct}.{member} is member {place}"


def kernel_library(warpfold):
    for path in (ROOT / "stdlib").rglob("*.*"):
        folder = path.relative_to(ROOT / "stdlib").parts[0]
        if folder not in ("builtin", "tracking", "shapes") and path.parent.name != "warpfold":
            yield f"kernel #include <{path.name}>"
        for name, fact in library_names(without_comments(path.read_text()), folder == "builtin"):
            if not OPAQUE.search(name):
                yield f"kernel {fact}"


PARTS = [
    c_interface,
    command_line,
    schedules,
    json_keys,
    fingerprints,
    python_package,
    kernel_library,
]


def surface(warpfold):
    return {fact for part in PARTS for fact in part(warpfold)}


def recorded():
    return set(RECORD.read_text().splitlines())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        found = surface(Warpfold(ROOT / "build" / "warpfold", scratch, Path(scratch)))
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(found | recorded())))
