"""Public libraries of special functions, each built both by gcc and as kernels, with no edit.

tools/fetch_ports.sh FOLDER gets their sources. What is written here stands for their configure
scripts, and for the program that uses them.
"""

import ctypes
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import warpfold

GCC = ["gcc", "-O3", "-march=native", "-w", "-fPIC", "-fno-semantic-interposition"]
PROTOTYPE = re.compile(r"\b(double _Complex|double|int)\s+(\w+)\s*\(([^()]*)\)\s*;")
RESULTS = {"double *": "double {}", "gsl_sf_result *": "gsl_sf_result {}"}


@dataclass(frozen=True)
class Recipe:
    sources: str  # patterns, as are the headers
    headers: str
    folders: tuple[str, ...]
    config: str
    handler: str  # of errors; it is C
    statements: str  # what the kernel says of the library's globals and recursion
    others: str  # a pattern for the names that are no special functions, or repeat one
    more: tuple[tuple[str, str], ...] = ()  # prototypes that no header has


CEPHES_HAS = "MATH_H LIEEE_FPU HYPOT RINT ISNAN ISFINITE ISFINITE_DECL ISNAN_DECL"
RECIPES = {
    "cephes": Recipe(
        sources="grace/cephes/*.c",
        headers="grace/cephes/cephes.h grace/cmath.h",
        folders=("grace/cephes", "grace"),
        config="".join(f"#define HAVE_{name} 1\n" for name in CEPHES_HAS.split()),
        handler="int mtherr(char *name, int code) { return 0; }",
        statements="per_event *; recursive(2) *;",
        others=r"frexp|ldexp|pol.*|p1evl|chbevl|r?int|round|finite|is.*|lgamma",
    ),
    "gsl": Recipe(
        sources="gsl/specfunc/*.c gsl/sys/*.c gsl/complex/*.c gsl/poly/eval.c",
        headers="gsl/specfunc/gsl_sf_*.h",
        folders=("gsl",),
        config="#define HAVE_DECL_ISFINITE 1\n#define HAVE_DECL_ISNAN 1\n#define HAVE_INLINE 1\n"
        "#define HAVE_DECL_ISINF 1\n#define HAVE_IEEE_COMPARISONS 1\n"
        "#define GSL_COERCE_DBL(x) (x)\n#define RETURN_IF_NULL(x) if (!x) { return; }\n",
        handler="void gsl_error(const char *reason, const char *file, int line, int code) {}",
        statements="recursive(2) *;",
        others=r".*_array.*|.*_series.*|.*_INCORRECT.*|gsl_sf_angle_restrict_(symm|pos)_e|.*_(size|index|nlm)",
    ),
    "libcerf": Recipe(
        sources="libcerf/lib/*.c",
        headers="libcerf/lib/cerf.h",
        folders=("libcerf/lib",),
        config="",
        handler="",
        statements="per_event faddeeva_algorithm, faddeeva_nofterms;",
        others=r"cerf_experimental.*",
    ),
}
# Outside their domains, these never end, lose their accuracy, or do what C leaves undefined.
UNGUARDED = {"ellie", "ellik", "igami", "incbi", "gsl_sf_exprel_n_CF_e"}
UNUSED = re.compile(r"test.*|cheb_eval.*|legendre_source|mtherr|check_float|experimental|.*_source")


@dataclass(frozen=True)
class Function:
    """It takes numbers, and gives some as its result or through pointers."""

    name: str
    result: str
    parameters: tuple[str, ...]

    @property
    def inputs(self) -> list[str]:
        """Each column's type."""
        parts = {"double _Complex": ["double"] * 2, "double": ["double"], "int": ["int"]}
        return [part for kind in self.parameters for part in parts.get(kind, [])]

    def call(self, column: str) -> str:
        """Statements that leave the sum of its results in `y`. `column` spells an input."""
        columns = (column.format(i) for i in range(len(self.inputs)))
        lines, arguments, results = [], [], []
        for place, kind in enumerate(self.parameters):
            if kind in RESULTS:
                lines.append(RESULTS[kind].format(f"r{place}") + " = {0};")
                arguments.append(f"&r{place}")
                results.append(f"r{place}" + ".val" * ("gsl" in kind))
            elif kind == "double _Complex":
                arguments.append(f"CMPLX({next(columns)}, {next(columns)})")
            else:
                arguments.append("0" if kind == "gsl_mode_t" else next(columns))
        lines.append(f"{self.result} r = {self.name}({', '.join(arguments)});")
        results += {"double": ["r"], "int": []}.get(self.result, ["creal(r)", "0.7 * cimag(r)"])
        return f"{' '.join(lines)} double y = {' + '.join(results)};"

    @property
    def error(self) -> str:
        """The library's own estimate of the error of that sum, or 0."""
        places = [i for i, kind in enumerate(self.parameters) if kind == "gsl_sf_result *"]
        return " + ".join(f"fabs(r{place}.err)" for place in places) or "0"

    def columns(self, count: int) -> dict[str, Any]:
        """Between 0 and 1, and up to 10 or 30, in no order. A few are negative."""
        random = np.random.default_rng(list(self.name.encode()))
        scales = [1] if self.name in UNGUARDED else [1, 1, 1, 1, 10, 10, 30, -3]
        return {
            f"x{i}": random.integers(0, 9, count, dtype=np.int32)
            if kind == "int"
            else random.random(count) * random.choice(scales, count)
            for i, kind in enumerate(self.inputs)
        }


def kind_of(parameter: str) -> str:
    words = re.sub(r"\b(const|unsigned(?= int))\b", "", parameter).replace("*", " * ").split()
    return " ".join(words[:-1]) + "[]" * ("[" in parameter)


def symbols(objects: dict[Path, Path], which: str) -> list[tuple[Path, str]]:
    """Each with its source file."""
    sources = {str(built): source for source, built in objects.items()}
    lines = subprocess.check_output(["nm", "-gAP", which, *sources], text=True).splitlines()
    return [(sources[path], rest.split()[0]) for path, rest in (x.rsplit(": ", 1) for x in lines)]


class Library:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.recipe, self.folder = name, RECIPES[name], folder.resolve()
        self.build = self.folder / "build" / name
        self.include = [self.build, *(self.folder / f for f in self.recipe.folders)]
        self.sources = [p for p in self.find(self.recipe.sources) if not UNUSED.fullmatch(p.stem)]
        headers = self.find(self.recipe.headers)
        self.head = "".join(f"#include <{name}>\n" for name in ("complex.h", *map(str, headers)))
        self.head = self.head.replace("#include <complex.h>\n", "", name != "libcerf")
        self.head += self.recipe.handler
        if not self.build.exists():
            self.configure()
        self.functions = self.list_functions("".join(p.read_text() for p in headers))

    def find(self, patterns: str) -> list[Path]:
        return [path for pattern in patterns.split() for path in sorted(self.folder.glob(pattern))]

    def configure(self) -> None:
        (self.build / "gsl").mkdir(parents=True)
        (self.build / "config.h").write_text(self.recipe.config)
        for header in self.find("gsl/gsl_*.h gsl/*/gsl_*.h") if self.name == "gsl" else []:
            (self.build / "gsl" / header.name).symlink_to(header)

    def list_functions(self, headers: str) -> dict[str, Function]:
        known = {*RESULTS, "double", "int", "double _Complex", "gsl_mode_t"}
        found = {}
        for result, name, listed in PROTOTYPE.findall(re.sub(r"(?s)/\*.*?\*/", "", headers)):
            kinds = tuple(kind_of(parameter) for parameter in listed.split(","))
            gives = result != "int" or {*kinds} & {*RESULTS}
            if {*kinds} <= known and gives and not re.fullmatch(self.recipe.others, name):
                found[name] = Function(name, result, kinds)
        return {
            name: function
            for name, function in found.items()
            if f"{name}_e" not in found and not name.endswith("_e10_e") and name in self.homes
        }

    def gcc(self, *words: object) -> None:
        folders = [f"-I{folder}" for folder in self.include]
        subprocess.run([*GCC, *folders, *map(str, words)], check=True)

    @cached_property
    def objects(self) -> dict[Path, Path]:
        """By source file. They are kept in the folder."""
        paths = {p: self.build / f"{p.parent.name}-{p.stem}.o" for p in self.sources}
        missing = [source for source, path in paths.items() if not path.exists()]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(lambda source: self.gcc("-c", source, "-o", paths[source]), missing))
        return paths

    @cached_property
    def homes(self) -> dict[str, Path]:
        return {name: source for source, name in symbols(self.objects, "--defined-only")}

    @cached_property
    def needs(self) -> dict[Path, list[Path]]:
        needs: dict[Path, list[Path]] = {source: [] for source in self.objects}
        for source, name in symbols(self.objects, "-u"):
            needs[source] += [self.homes[name]] if name in self.homes else []
        return needs

    def sources_of(self, function: Function) -> list[Path]:
        """The files that a linker would take."""
        taken = [self.homes[function.name]]
        for source in taken:
            taken += [path for path in dict.fromkeys(self.needs[source]) if path not in taken]
        return taken

    @cached_property
    def peer(self) -> ctypes.CDLL:
        text = f"{self.head}\ndouble fabs(double);"
        for f in self.functions.values():
            columns = "".join(f", const {kind} *x{i}" for i, kind in enumerate(f.inputs))
            for what, value in ("values", "y"), ("errors", f.error):
                text += f"\nvoid {what}_{f.name}(long n, double *out{columns}) {{\n"
                text += (
                    f"for (long i = 0; i < n; i++) {{ {f.call('x{}[i]')} out[i] = {value}; }} }}"
                )
        source, path = self.build / "peer.c", self.build / "peer.so"
        if not path.exists() or source.read_text() != text:
            source.write_text(text)
            flags = ["-fno-builtin", "-shared", "-Wl,-Bsymbolic"]
            self.gcc(*flags, source, *self.objects.values(), "-o", path, "-lm")
        return ctypes.CDLL(str(path), os.RTLD_LAZY)

    def by_gcc(
        self, function: Function, columns: dict[str, Any], out: Any, what: str = "values"
    ) -> Any:
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in (out, *columns.values())]
        self.peer[f"{what}_{function.name}"](ctypes.c_long(len(out)), *pointers)
        return out

    def kernel(self, function: Function) -> warpfold.Kernel:
        """Its inputs are x0, x1 and so on, and its rows `results` have the field y."""
        inputs = "".join(f"input {kind} x{i};\n" for i, kind in enumerate(function.inputs))
        text = f"{self.head}\n{self.recipe.statements}\n{inputs}output rows results(double y);\n"
        text += f"void event(void) {{ {function.call('x{}')} fill(results, y); }}\n"
        return warpfold.Kernel(text, include=self.include, sources=self.sources_of(function))

    def problem(self, function: Function, count: int = 200) -> str | None:
        """gcc fuses products and calls another libm, so the two agree only within a tolerance."""
        columns = function.columns(count)
        try:
            found = self.kernel(function).run(columns, device="reference")["results"]["y"]
        except warpfold.Error as error:
            return str(error)
        wanted = self.by_gcc(function, columns, np.empty(count))
        own = np.nan_to_num(self.by_gcc(function, columns, np.empty(count), "errors"), posinf=0)
        for i in np.flatnonzero(~np.isclose(found, wanted, 1e-10, 1e-13 + own, equal_nan=True)):
            arguments = [column[i].item() for column in columns.values()]
            return f"at {arguments} it gives {found[i]}, and gcc's build {wanted[i]}"
        return None
