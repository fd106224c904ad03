"""A small job for each example, each function of the maths library and each distribution.

Their inputs come from random_bits(), uniform() and basic arithmetic, which never change.
"""

import json
import re
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"


@dataclass(frozen=True)
class Job:
    """Runs in a folder with its files. A file called maker.wf there makes its input."""

    kernel: Path | str  # or the text
    events: int
    words: str = ""
    files: dict[str, str] = field(default_factory=dict)
    fixture: str = ""  # its input, where no maker can write that


# ---- The examples

PARTICLES = {"Muon": 5, "Electron": 4, "Jet": 7}  # fewer than this in an event
PROPERTIES = {
    "pt": ("float", "5 + 90 * uniform()"),
    "eta": ("float", "5 * uniform() - 2.5"),
    "phi": ("float", "6 * uniform() - 3"),
    "mass": ("float", "0.2 * uniform()"),
    "charge": ("int", "uniform() < 0.5 ? -1 : 1"),
    "btag": ("float", "uniform()"),
    "tightId": ("bool", "uniform() < 0.9"),
    "pfRelIso04_all": ("float", "0.2 * uniform()"),
}


def maker(columns: dict[str, str], before: str = "") -> dict[str, str]:
    """From the declaration of each column, and its value."""
    body = f"{before}\nfill(Events, {', '.join(columns.values())});"
    return {"maker.wf": f"output rows Events({', '.join(columns)});\nvoid event(void) {{{body}}}"}


def collisions(properties: dict[str, tuple[str, str]] = PROPERTIES) -> dict[str, str]:
    columns = {
        "uint32_t run": "1000 + random_bits() % 3",
        "uint32_t luminosityBlock": "1 + random_bits() % 100",
        "bool HLT_IsoMu24": "uniform() < 0.9",
        "float genWeight": "3 * uniform() - 0.5",
        "float MET_pt": "150 * uniform()",
        "float MET_phi": "6 * uniform() - 3",
    }
    lines = [f"int n{particle} = random_bits() % {most};" for particle, most in PARTICLES.items()]
    for particle, (name, (kind, value)) in product(PARTICLES, properties.items()):
        array = f"{particle}_{name}"
        lines.append(f"{kind} {array}[8];")
        lines.append(f"for (int i = 0; i < n{particle}; i++) {array}[i] = {value};")
        columns[f"{kind} {array}[]"] = f"first({array}, n{particle})"
    return maker(columns, "\n".join(lines))


def top_pairs() -> dict[str, str]:
    """With a correction, and a tree of one cut."""
    more = {
        "eta": ("float", "4 * uniform() - 2"),
        "btagCSVV2": ("float", "uniform()"),
        "qgl": ("float", "uniform()"),
        "sip3d": ("float", "8 * uniform()"),
        "jetId": ("int", "6"),
        "cutBased": ("int", "3 + random_bits() % 2"),
    }
    made = collisions(PROPERTIES | more)["maker.wf"].replace("uint32_t run", "uint64_t event")
    inputs = [{"name": name, "type": "string"} for name in ("name", "direction")]
    slope = {"nodetype": "formula", "expression": "1+x/500", "parser": "TFormula"}
    correction = {
        "name": "event_systematics",
        "version": 1,
        "inputs": [*inputs, {"name": "pt", "type": "real"}],
        "output": {"name": "weight", "type": "real"},
        "data": {**slope, "variables": ["pt"]},
    }
    tree = {
        "left_children": [1, -1, -1],
        "right_children": [2, -1, -1],
        "split_indices": [5, 0, 0],
        "split_conditions": [80.0, -1.0, 1.0],
        "default_left": [0, 0, 0],
    }
    settings = {"base_score": "5E-1", "num_class": "0", "num_feature": "20"}
    learner = {
        "gradient_booster": {"name": "gbtree", "model": {"trees": [tree], "tree_info": [0]}},
        "learner_model_param": settings,
        "objective": {"name": "reg:squarederror"},
    }
    return {
        "maker.wf": made,
        "c.json": json.dumps({"schema_version": 2, "corrections": [correction]}),
        "m.json": json.dumps({"learner": learner}),
    }


def tracks() -> dict[str, str]:
    columns = {f"double {name}0": "0.1 * uniform() - 0.05" for name in "xyz"}
    columns |= {f"double t{name}0": "2 * uniform() - 1" for name in "xyz"}
    columns |= {"double q": "uniform() < 0.5 ? -1 : 1", "double p": "0.2 + 5 * uniform()"}
    columns |= {"int plane_axis": "random_bits() % 3", "double plane": "0.4", "double s_max": "1.5"}
    return maker(columns)


def hits() -> dict[str, str]:
    along_an_arc = """
        double x[6], y[6], z[6], bend = 0.4 * uniform() - 0.2, slope = 2 * uniform() - 1;
        for (int i = 0; i < 6; i++) {
            double r = 0.1 * (i + 1);
            y[i] = bend * r * r + 2e-5 * uniform();
            x[i] = sqrt(r * r - y[i] * y[i]);
            z[i] = slope * (r + bend * bend * r * r * r / 6) + 6e-5 * uniform();
        }"""
    return maker({f"double {name}[]": name for name in "xyz"}, along_an_arc)


def field_map(*axes: range) -> dict[str, str]:
    """On nodes a quarter of a metre apart: a solenoid in two dimensions, a quadrupole in three."""
    lines = []
    for node in product(*([step / 4 for step in axis] for axis in axes)):
        u, v, z = node[0], node[1], node[-1]
        solenoid, quadrupole = (u * z / 4, 3 - z * z / 4), (3 * v + u * z, 3 * u, 0.25 + u * v * z)
        lines.append(" ".join(map(repr, (*node, *(solenoid if len(node) == 2 else quadrupole)))))
    return {"field.txt": "\n".join(lines) + "\n"}


def example_jobs() -> dict[str, Job]:
    nano, mapped = (2000, "", collisions()), (100, "--table field=field.txt")
    tables = {"golden": "golden.json", "muon_sf": "muon_sf.csv"}
    corrections = {file: (EXAMPLES / "z" / file).read_text() for file in tables.values()}
    corrected = " ".join(f"--table {name}={file}" for name, file in tables.items())
    fit = "--set mu=91 --set sigma=2.5 --set slope=0.02 --set fraction=0.7"
    peak = "--set mu=91 --set sigma=2.5 --set rate=0.04 --set fraction=0.3"
    masses = maker({"double mass": "60 + 60 * uniform()"})
    isobars = f"--set coupling={'0.5,-1,' * 7}1,2 --set mass=0.8,0.9,0.9,1.4,1.4,1.4"
    isobars += " --set width=0.15,0.05,0.05,0.3,0.3,0.1"
    decays = maker({f"double s0{k}": "1.2 + 0.4 * uniform()" for k in (1, 2)})
    imported = (
        "--correction event_systematics=c.json --model bdt_even=m.json --model bdt_odd=m.json"
    )
    recipes: dict[str, tuple[int, str, dict[str, str]]] = {
        **{f"adl/q{number}.wf": nano for number in range(1, 9)},
        "agc/analysis.wf": (60, imported, top_pairs()),
        "dalitz/data.wf": (200, isobars, decays),
        "dalitz/generate.wf": (20, f"{isobars} --set ceiling=50", {}),
        "dalitz/sample.wf": (200, isobars, decays),
        "dimuon.wf": nano,
        "drell_yan/drell_yan.wf": (2000, "", {}),
        "ep.wf": (20, "", {}),
        "gluons.wf": (50, "", {}),
        "integral.wf": (5000, "--seed 7", {}),
        "npy/line.wf": (2000, "", maker({"double x": "uniform()", "double y": "3 * uniform()"})),
        "python/z_peak.wf": (2000, fit, masses),
        "slow.wf": (30, "", {}),
        "toys/generate.wf": (500, peak, {}),
        "toys/likelihood.wf": (500, peak, masses),
        "tracking/fit_hits.wf": (30, "", hits()),
        "tracking/propagate_rz.wf": (*mapped, tracks() | field_map(range(7), range(-7, 8))),
        "tracking/propagate_xyz.wf": (*mapped, tracks() | field_map(*[range(-4, 5)] * 3)),
        "tracking/resolution.wf": (20, "", {}),
        "z/analysis.wf": (2000, corrected, collisions() | corrections),
        "z/toy.wf": (1000, "", {}),
        "zmumu.wf": (2000, "", {}),
    }
    jobs = {name: Job(EXAMPLES / name, *recipe) for name, recipe in recipes.items()}
    atlas = "atlas/electron_tracks.wf"
    jobs[atlas] = Job(EXAMPLES / atlas, 40, "--tree CollectionTree", fixture="nested.root")
    return {f"examples/{name}": job for name, job in jobs.items()}


# ---- The library

PUBLIC = re.compile(r"^(?!static)[a-z][\w ]* (?!warpfold_|__pow)\w+\([^)]*\)(?= \{)", re.M)
ARGUMENTS = """
const double specials[16] = {0, INFINITY, NAN, 1, 0.5, 2, 3, M_PI_2, 88.8, 709.9, 745, 1e22,
                             5e-324, 1e-44, 3e38, 1.7e308};

// The first 1024 events are all the pairs of special values. Then come any bits, and usual sizes.
double argument(int place, bool is_float) {
    int n = event_number() >> 5 * place, turn = event_number() % 4;
    if (event_number() < 1024) return n & 16 ? -specials[n & 15] : specials[n & 15];
    if (turn == 0)
        return is_float ? float_from_bits(random_bits()) : double_from_bits(random_bits());
    return (uniform() - 0.5) * (turn == 1 ? 2.5 : turn == 2 ? 30 : 1500);
}
"""
DECAY = """
double masses[4] = {0.1, 0, uniform(), 0.14};
p4 parent = {1, -2, 2, 5, 16}, p[4];
int n = 2 + event_number() % 3;
"""
WORD = "char word[2] = {64 * (random_bits() % 4), 64 * (random_bits() % 4)};"
SEEDED = ("rand", "random", "rand48")
PRODUCTS = "p[0].px, p[1].py, p[2].pz, p[3].e"
# What no rule can call: statements, and the values to record after them.
DRAWS = {
    "philox4x32": (
        "uint32_t c[4] = {event_number(), 1, 2, -3}, k[2] = {4, -5}, b[4]; philox4x32(c, k, b);",
        "b[0], b[1], b[2], b[3]",
    ),
    "reseed": ("reseed(random_bits(), event_number() % 3);", "uniform(), uniform(), uniform()"),
    **{f"s{name}": (f"s{name}(random_bits() % 3);", "rand()") for name in SEEDED},
    "uniformf": ("", "uniformf(), uniform(), uniformf(), uniformf()"),
    "strlen": (WORD, "strlen(word)"),
    "strncmp": (WORD, 'strncmp(word, "@a", event_number() % 4)'),
    "strcmp": (WORD, 'strcmp(word, "@")'),
    "normal": ("", "normal(), normal(), normal()"),
    "draw_exponential": ("", "draw_exponential(2.5)"),
    "draw_poisson": ("", "draw_poisson(10 * uniform()), draw_poisson(10 / uniform())"),
    "draw_gamma": ("", "draw_gamma(uniform(), 2), draw_gamma(1 / uniform(), 2)"),
    "draw_breit_wigner": ("", "draw_breit_wigner(91.2, 2.5)"),
    "draw_relativistic_breit_wigner": ("", "draw_relativistic_breit_wigner(91.2, 2.5, 60, 120)"),
    "draw_isotropic": ("vec3 v = draw_isotropic();", "v.x, v.y, v.z"),
    "breakup_momentum": ("", "breakup_momentum(1.5, uniform(), uniform())"),
    "phase_space": (DECAY, f"phase_space(parent, masses, n, p), {PRODUCTS}"),
    "phase_space_limit": (DECAY, "phase_space_limit(4, masses, n)"),
    "massless_phase_space": (DECAY, f"massless_phase_space(parent, n, p), {PRODUCTS}"),
}


def draw_kernel(statements: str, values: str) -> str:
    body = f"{statements} double values[] = {{{values}}}; fill(results, values);"
    return (
        f"#include <generation.wf>\noutput rows results(double v[]);\nvoid event(void) {{{body}}}"
    )


def function_kernel(result: str, name: str, parameters: list[str]) -> str:
    """Records a call with arguments of each parameter's type."""
    lines, arguments, results = [], [], {} if result == "void" else {"result": result}
    for place, parameter in enumerate(parameters):
        kind, variable = parameter.rpartition(" ")[0], f"a{place}"
        if "*" in parameter:
            value, results[variable] = "0", kind
        elif kind in ("double", "float"):
            value = f"argument({place}, {int(kind == 'float')})"
        else:
            value = "(int)(random_bits() % 4400) - 2200" if place else "random_bits()"
        lines.append(f"{kind} {variable} = {value};")
        arguments.append("&" * ("*" in parameter) + variable)
    if name.startswith(("lri", "lro", "llr")):
        lines.append("if (!(a0 >= -0x1p63 && a0 < 0x1p63)) return;")  # or it fails the run
    lines.append(f"{result} result = " * (result != "void") + f"{name}({', '.join(arguments)});")
    fields = ", ".join(f"{kind} {variable}" for variable, kind in results.items())
    body = f"{' '.join(lines)} fill(results, {', '.join(results)});"
    return f"{ARGUMENTS}\noutput rows results({fields});\nvoid event(void) {{{body}}}"


def library_jobs() -> dict[str, Job]:
    powers = ", ".join(f"pow{f}(x, {y})" for f in ("", "f") for y in (0.5, *range(-8, 9)))
    jobs = {"constant powers": Job(draw_kernel("double x = 9 * normal();", powers), 1000)}
    for path in [*(ROOT / "stdlib" / "builtin").glob("*.wf"), ROOT / "stdlib" / "generation.wf"]:
        for definition in PUBLIC.findall(path.read_text()):
            start, _, listed = definition[:-1].partition("(")
            result, _, name = start.rpartition(" ")
            if name in DRAWS or path.name == "generation.wf":
                jobs[name] = Job(draw_kernel(*DRAWS[name]), 1000, "--seed 5")
                continue
            # Either half of a function that takes both types is called by the one name.
            called = name[2:].removesuffix("f") if name.startswith("__") else name
            called = name if name.startswith("__builtin_") else called
            parameters = [] if listed == "void" else listed.split(", ")
            text = function_kernel(result, called, parameters)
            jobs[name.removeprefix("__")] = Job(text, 5000, "--seed 5")
    return jobs


def complex_jobs() -> dict[str, Job]:
    """A function's two precisions share a job."""
    text = (ROOT / "stdlib" / "include" / "warpfold" / "complex.wf").read_text()
    calls = {
        name: f"{name}(z{', w' * (',' in listed)}), {name}f(f{', w' * (',' in listed)})"
        for name, listed in re.findall(
            r"^(?:inline )?double (?:complex )?(c\w+)\((.*?)\)", text, re.M
        )
    }
    calls["complex operators"] = "z * w, z / w, w / z, 2 / z, I * z, f * f, f / (float complex)w"
    kernel = """#include <complex.h>
        output rows results(double complex v[]);
        void event(void) {
            double complex z = CMPLX(argument(0, 0), argument(1, 0));
            float complex f = CMPLX(argument(0, 1), argument(1, 1));
            double complex w = (int)(18 * uniform()) - 9;
            if (event_number() %% 3) w = CMPLX(6 * uniform() - 3, 2 * uniform() - 1);
            fill(results, (double complex[]){%s});
        }"""
    return {name: Job(ARGUMENTS + kernel % values, 1500) for name, values in calls.items()}


def shape_jobs() -> dict[str, Job]:
    """Each shape's density and cumulative share, over the range from 1 to 5."""
    arguments = {"x": "6 * uniform()", "low": "1", "high": "5", "c[]": "c", "n": "3"}
    jobs = {}
    for path in (ROOT / "stdlib" / "shapes").glob("*.wf"):
        for name, listed in re.findall(r"double (\w+)_pdf\(([^)]*)\)", path.read_text()):
            names = [parameter.split()[-1] for parameter in listed.split(",")]
            given = ", ".join(arguments.get(name, "1 + 4 * uniform()") for name in names)
            values = f"{name}_pdf({given}), {name}_cdf({given})"
            text = draw_kernel("double c[3] = {uniform(), 0.25, 0.125};", values)
            jobs[f"{name}_pdf"] = Job(f"#include <shapes.wf>\n{text}", 300, "--seed 5")
    return jobs


def all_jobs() -> dict[str, Job]:
    return example_jobs() | dict(sorted((library_jobs() | complex_jobs() | shape_jobs()).items()))
