"""The jobs of growth.py: each dimension writes its files at a size, and returns the command."""

import itertools
import json
import subprocess
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

Words = list[object]
CPU: Words = ["--device", "cpu", "--threads", 2, "--schedule", "default"]
INTERPRETED: Words = ["--device", "reference", "--threads", 2]
SUM = "input float x; output sum s; void event(void) { fill(s, x); }"


class Workshop(NamedTuple):
    binary: Path
    folder: Path

    def command(self, words: Iterable[object]) -> list[str]:
        return [str(word) for word in (self.binary, *words)]

    def run(self, *words: object) -> None:
        subprocess.run(self.command(words), cwd=self.folder, stdout=subprocess.DEVNULL, check=True)

    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text)
        return name

    def rows(self, name: str, events: int, fields: str, body: str) -> str:
        """Makes a data file with a kernel that fills `Events`."""
        kernel = f"output rows Events({fields}); void event(void) {{ {body} }}"
        device = CPU if events > 1000 else INTERPRETED
        self.run("run", self.write("w.wf", kernel), "-n", events, *device, f"--rows=Events={name}")
        return name


Prepare = Callable[[Workshop, int], Words]


class Dimension(NamedTuple):
    name: str
    usual: int
    prepare: Prepare
    cold: bool  # the C compiler's work counts too


DIMENSIONS: list[Dimension] = []


def grows(name: str, usual: int, cold: bool = False) -> Callable[[Prepare], Prepare]:
    def register(prepare: Prepare) -> Prepare:
        DIMENSIONS.append(Dimension(name, usual, prepare, cold))
        return prepare

    return register


def each(pattern: str, count: int, between: str = "\n") -> str:
    """Repeats a pattern, with its number for @ and the next number for $."""
    return between.join(pattern.replace("@", str(i)).replace("$", str(i + 1)) for i in range(count))


# ---- Events and files


@grows("generated events", 5_000_000)
def generated(shop: Workshop, n: int) -> Words:
    kernel = "output histogram h(regular(100, 0, 1)); void event(void) { fill(h, uniform()); }"
    return ["run", shop.write("k.wf", kernel), "-n", n, *CPU]


def writing(extension: str) -> Prepare:
    def prepare(shop: Workshop, n: int) -> Words:
        kernel = "output rows r(float x); void event(void) { fill(r, uniform()); }"
        return ["run", shop.write("k.wf", kernel), "-n", n, *CPU, f"--rows=r=r.{extension}"]

    return prepare


def reading(extension: str) -> Prepare:
    def prepare(shop: Workshop, n: int) -> Words:
        file = shop.rows(f"a.{extension}", n, "float x", "fill(Events, uniform());")
        return ["run", shop.write("k.wf", SUM), file, *CPU]

    return prepare


def wide(extension: str) -> Prepare:
    """All columns are read, and each is matched by name."""

    def prepare(shop: Workshop, n: int) -> Words:
        fill = f"fill(Events, {each('@', n, ',')});"
        file = shop.rows(f"a.{extension}", 100, each("float c@", n, ","), fill)
        kernel = f"{each('input float c@;', n)} output sum s; void event(void) {{ fill(s, c0); }}"
        return ["run", shop.write("k.wf", kernel), file, *INTERPRETED]

    return prepare


for kind, ending in ("a TTree", "root"), ("an .npz", "npz"), ("a CSV file", "csv"):
    grows(f"rows read from {kind}", 300_000)(reading(ending))
    grows(f"rows written to {kind}", 300_000)(writing(ending))
    grows(f"columns read from {kind}", 400)(wide(ending))


@grows("events of an RNTuple, with a list", 200_000)
def rntuple(shop: Workshop, n: int) -> Words:
    np, ak, uproot = (import_module(name) for name in ("numpy", "awkward", "uproot"))
    random, cluster = np.random.default_rng(1), min(n, 50_000)
    counts = random.poisson(5, cluster)
    events = {"x": ak.unflatten(random.random(counts.sum(), np.float32), counts)}
    with uproot.recreate(shop.folder / "a.root") as file:
        file.mkrntuple("Events", events)
        for _ in range(n // cluster - 1):
            file["Events"].extend(events)
    kernel = """input float x[]; output sum s;
        void event(void) { for (int i = 0; i < len(x); i++) fill(s, x[i]); }"""
    return ["run", shop.write("k.wf", kernel), "a.root", *CPU]


@grows("columns that `ls --declare` lists", 2000)
def declared(shop: Workshop, n: int) -> Words:
    text = each("c @", n, ",") + "\n" + (each("@", n, ",") + "\n") * 10
    return ["ls", "--declare", shop.write("a.csv", text)]


@grows("columns of a CSV file that are one array", 2000)
def csv_array(shop: Workshop, n: int) -> Words:
    text = each("x[@]", n, ",") + "\n" + (each("@", n, ",") + "\n") * 10
    kernel = f"input float x[{n}]; output sum s; void event(void) {{ fill(s, x[1]); }}"
    return ["run", shop.write("k.wf", kernel), shop.write("a.csv", text), *INTERPRETED]


@grows("files in a chain", 1000)
def chain(shop: Workshop, n: int) -> Words:
    for i in range(n):
        shop.write(f"{i}.csv", f"x\n{i}\n1\n")
    return ["run", shop.write("k.wf", SUM), "*.csv", *CPU, "-o", "r.json"]


@grows("items in a list", 100_000)
def list_items(shop: Workshop, n: int) -> Words:
    file = shop.rows("a.root", 20, "float x[]", f"float x[{n}]; fill(Events, x);")
    kernel = """input float x[]; output sum s;
        void event(void) { for (int i = 0; i < len(x); i++) fill(s, x[i]); }"""
    return ["run", shop.write("k.wf", kernel), file, *CPU]


# ---- Tables


def look_up(shop: Workshop, declaration: str, value: str, table: str) -> Words:
    kernel = f"table {declaration}; output sum s; void event(void) {{ fill(s, {value}); }}"
    return ["run", shop.write("k.wf", kernel), "-n", 1, *INTERPRETED, f"--table=t={table}"]


@grows("rows of a table", 100_000)
def table_rows(shop: Workshop, n: int) -> Words:
    return look_up(shop, "double t[][2]", "t[1][1]", shop.write("t.txt", each("@,$.5", n)))


@grows("nodes of a field map", 50_000)
def field_map(shop: Workshop, n: int) -> Words:
    nodes = itertools.product(range(n // 100), range(10), range(10))
    text = "".join(f"{x} {y} {z} 0.1 0.2 3.5\n" for x, y, z in nodes)
    return look_up(shop, "grid float t[][][][3]", "t[1][1][1][2]", shop.write("t.txt", text))


@grows("ranges of a luminosity mask", 10_000)
def mask(shop: Workshop, n: int) -> Words:
    runs = {str(n - run): [[1, 5], [8, 9]] for run in range(n // 2)}
    return look_up(shop, "uint32_t t[][3]", "t[1][1]", shop.write("t.json", json.dumps(runs)))


# ---- Kernels: a declaration and a statement, each repeated


def kernel_file(shop: Workshop, n: int, start: str, top: str, statement: str) -> str:
    kernel = f"""output sum s; {start} \n{each(top, n)}
        void event(void) {{ double y = x; {each(statement, n)} fill(s, y); }}"""
    return shop.write("k.wf", kernel)


def emitted(name: str, usual: int, top: str, statement: str, device: str = "cpu") -> None:
    @grows(f"{name}, emitted for {device}", usual)
    def prepare(shop: Workshop, n: int) -> Words:
        kernel = kernel_file(shop, n, "input float x, a[];", top, statement)
        return ["emit", kernel, "--device", device]


def compiled(name: str, usual: int, top: str, statement: str) -> None:
    @grows(f"{name}, compiled for cpu", usual, cold=True)
    def prepare(shop: Workshop, n: int) -> Words:
        kernel = kernel_file(shop, n, "input float x;", top, statement)
        return ["run", kernel, shop.write("a.csv", "x\n1\n"), *CPU]


emitted("statements", 1000, "", "y = y * x + @;")
emitted("variables", 500, "", "double v@ = y; if (x > @) v@ = x; y += v@;")
emitted("early returns", 300, "", "if (y == @) return; y *= x;")
emitted("loops", 200, "", "for (int i = 0; i < len(a); i++) y += a[i] * @;")
emitted("local arrays", 100, "", "float v@[3] = {x, y}; for (int i = 0; i < 3; i++) y += v@[i];")
emitted("functions", 500, "double f@(double v) { return v > @ ? v * v : v; }", "y = f@(y);")
emitted("library calls", 500, "", "y = sin(y) + log(x + @);")
emitted("macros", 1000, "#define M@(v) ((v) + @)", "y = M@(y);")
emitted("inputs", 500, "input float c@[];", "if (len(c@)) y += c@[0];", "cuda")
emitted("params", 500, "param double p@ = @;", "y += x * (p@ * p@ + 1);", "cuda")
emitted("sums", 400, "output sum s@;", "fill(s@, y + @);", "cuda")
emitted("histograms", 400, "output histogram h@(regular(50, 0, $));", "fill(h@, y);", "cuda")
compiled("statements", 100, "", "y = y * x + @;")


# ---- Outputs, which are filled and saved in every format


def saving(shop: Workshop, outputs: str, body: str, events: int) -> Words:
    kernel = shop.write("k.wf", f"{outputs} void event(void) {{ {body} }}")
    formats = [word for kind in ("json", "root", "html", "svg") for word in ("-o", f"r.{kind}")]
    return ["run", kernel, "-n", events, *INTERPRETED, *formats]


@grows("histograms, saved", 50)
def histograms(shop: Workshop, n: int) -> Words:
    outputs = each("output weighted histogram h@(regular(50, 0, 1));", n)
    return saving(shop, outputs, "double x = uniform();" + each("fill(h@, x, x);", n), 100)


@grows("bins, saved", 10_000)
def bins(shop: Workshop, n: int) -> Words:
    outputs = f"output weighted histogram h(regular({n}, 0, 1));"
    return saving(shop, outputs, "fill(h, uniform(), 0.1);", n)


@grows("bins, filled on cpu", 100_000)
def bins_on_cpu(shop: Workshop, n: int) -> Words:
    kernel = f"""output weighted histogram h(regular({n // 1000}, 0, 1), regular(1000, 0, 1));
        void event(void) {{ fill(h, uniform(), uniform(), 0.1); }}"""
    return ["run", shop.write("k.wf", kernel), "-n", n, *CPU]


@grows("edges, saved", 10_000)
def edges(shop: Workshop, n: int) -> Words:
    outputs = f"const double e[] = {{{each('@', n, ',')}}}; output histogram h(edges(e));"
    return saving(shop, outputs, "fill(h, event_number());", n)


@grows("categories, saved", 2000)
def categories(shop: Workshop, n: int) -> Words:
    names = each('"cut @"', n, ",")
    return saving(shop, f"output histogram h(category({names}));", each('fill(h, "cut @");', n), 1)


# ---- Results


def parts(shop: Workshop, options: Iterable[Words]) -> None:
    kernel = "output histogram h(regular(100, 0, 1)); void event(void) { fill(h, 0.5); }"
    shop.write("k.wf", kernel)
    for i, words in enumerate(options):
        shop.run("run", "k.wf", *words, "--device=reference", "--threads=1", "-o", f"{i}.json")


@grows("shards to merge", 50)
def shards(shop: Workshop, n: int) -> Words:
    parts(shop, (["-n", 10 * n, "--shard", f"{i}/{n}"] for i in range(n)))
    return ["merge", "*.json"]


@grows("seeds to merge", 200)
def seeds(shop: Workshop, n: int) -> Words:
    parts(shop, (["-n", 10, "--seed", i] for i in range(n)))
    return ["merge", "*.json", "--json"]


@grows("samples to add", 200)
def samples(shop: Workshop, n: int) -> Words:
    parts(shop, (["-n", 100, "--seed", i] for i in range(n)))
    return ["add", *(f"{i}.json:0.5" for i in range(n)), "--json"]


@grows("files that a result covers, merged", 1000)
def covered_files(shop: Workshop, n: int) -> Words:
    chain(shop, n)
    for half, digits in enumerate(["02468", "13579"]):
        shop.run("run", "k.wf", f"*[{digits}].csv", *INTERPRETED, "-o", f"{half}.json")
    return ["merge", "0.json", "1.json", "--json"]


@grows("histograms of a result, merged", 100)
def merged_histograms(shop: Workshop, n: int) -> Words:
    words = histograms(shop, n)[:6]
    for seed in 0, 1:
        shop.run(*words, "--seed", seed, "-o", f"{seed}.json")
    return ["merge", "0.json", "1.json"]
