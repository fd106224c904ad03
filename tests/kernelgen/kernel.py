"""Whole random kernels, each with the command line that runs it."""

import struct
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from random import Random

from .scope import Output, Scope, Struct, Variable, World
from .statements import Maker, Statements
from .tree import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT,
    INT8,
    INT16,
    INT64,
    SCALARS,
    UINT8,
    UINT16,
    UINT64,
    Expression,
    Node,
    Scalar,
    Statement,
    indented,
)

FIXTURES = Path(__file__).parent.parent / "fixtures"
# Each flavour, and the exit statuses that its kernels may have.
FLAVOURS = {
    "full": {0},  # uses the whole language
    "faulty": {1},  # and fails the run
    "careless": {0, 1},  # has a guard or two that are off by one, and fills with any value
    "nested": {0},  # reads lists of lists, and compares strings
    "plain": {0},  # is also a C program
}
PLAIN_EVENTS = 777

SUPPORT = [
    """static const double awkward[16] = {
NAN, INFINITY, -INFINITY, -0.0, 0.0, 0x1p-1074, -0x1.8p-1030, 0x1p-149, 0x1.fffffffffffffp1023,
-0x1.fffffep127, 0x1p31, -0x1p31, 0x1p63, 0x1p53, 0.49999999999999994, -2.5
};
""",
    """static uint64_t mix(uint64_t hash, uint64_t word) {
hash = (hash ^ word) * 0x9e3779b97f4a7c15u + 1;
return hash ^ hash >> 29;
}
""",
    """static uint64_t word_of(double x) {
if (x != x || x == 0 || fabs(x) == INFINITY) return x != x ? 1 : 2 + (x == 0) + 2 * !!signbit(x);
int exponent;
int64_t mantissa = frexp(x, &exponent) * 0x1p53;
return mantissa * 4099 + exponent;
}
""",
    """static double pick(uint64_t bits) {
double x = (int64_t)bits * 0x1p-61;
if (bits % 16 == 0) return awkward[bits >> 8 & 15];
if (bits % 16 == 1) return ldexp(x, (int)(bits >> 8 & 2047) - 1050);
if (bits % 16 == 2) return ldexp(x, (int)(bits >> 8 & 127) - 64);
return bits % 16 < 7 ? rint(x * 10) / 10 : x;
}
""",
    "static double tame(double x) { return fabs(x) < INFINITY ? x : 0.1; }\n",
    "static float tame_float(float x) { return fabsf(x) < INFINITY ? x : 0.1f; }\n",
]


def column(name: str, scalar: Scalar, *lengths: str) -> Variable:
    ragged = any(length.startswith("len") for length in lengths)
    return Variable(name, scalar, lengths, writable=False, may_be_empty=ragged)


# For each source of events: its arguments, and each input's declaration and variable.
SOURCES: list[tuple[list[str], dict[str, Variable]]] = [
    (
        [str(FIXTURES / "muons.root"), "--events", "3:2990"],
        {
            "float Muon_pt[]": column("Muon_pt", FLOAT, "len(Muon_pt)"),
            'double eta[] from "Muon_eta"': column("eta", DOUBLE, "len(Muon_pt)"),
            'int8_t charge[] from "Muon_charge"': column("charge", INT8, "len(Muon_pt)"),
            "int Muon_charge[]": column("Muon_charge", INT, "len(Muon_charge)"),
            "float MET_pt = 0": column("MET_pt", FLOAT),
            'uint16_t number from "event"': column("number", UINT16),
            "short absent = -7": column("absent", INT16),
        },
    ),
    (["-n", "2^33", "--events", f"{2**32 - 1000}:{2**32 + 1501}"], {}),
    (
        [str(FIXTURES / "shapes-zstd.root")],
        {
            "bool odd": column("odd", BOOL),
            'double halved from "half"': column("halved", DOUBLE),
            "int64_t wide": column("wide", INT64),
            "short matrix[2][3]": column("matrix", INT16, "2", "3"),
            "float list[]": column("list", FLOAT, "len(list)"),
            "double absent[] = {}": column("absent", DOUBLE, "len(absent)"),
        },
    ),
]

NESTED_SOURCE = (
    [str(FIXTURES / "nested.root"), "--tree", "tree", "--events", "1:60"],
    {
        "float cov[][]": column("len(cov)", INT),
        "int deep[][][]": column("len(deep)", INT),
        "char channel[]": column('strcmp(channel, "ee")', INT),
        "char paths[][]": column("len(paths)", INT),
    },
)

AXES = [
    "regular(20, -2, 2)",
    "regular(7, 0.1, 2.2)",
    "regular(100, 0, 200)",
    "logarithmic(12, 1e-3, 1e3)",
    "edges(-1e300, -1, -0.1, 0, 0.3, 0.5, 2, 1e10)",
    "integer(-3, 9)",
    'category("a", "b", "c")',
]
SMALL_AXES = ["regular(3, -1, 2)", "integer(0, 2)", "edges(0, 0.5, 1)", 'category("a", "b", "c")']
KEYS = {f"key({scalar.name})": scalar for scalar in (INT8, UINT16, INT, INT64, UINT64)}
# Each kind of output, and the values that a fill gives it after the coordinates.
OUTPUTS = [
    ("sum", "finite"),
    ("histogram",),
    ("min", "finite"),
    ("weighted mean", "finite", "finite"),
    ("rows",),
    ("top", "any"),
    ("sum", "integer"),
    ("count",),
    ("weighted histogram", "finite"),
    ("max", "any"),
    ("mean", "finite"),
    ("sum", "any"),
    ("min", "integer"),
    ("max", "finite"),
    ("top", "integer"),
]

# Each fails the run, for the events that reach it.
FAULTS = [
    "hash += awkward[{word} % 4 + 16] > 0;",
    "hash += awkward[-1 - (int)({word} & 3)] > 0;",
    "hash += 100 / (int)(seed % 2 * (1 - seed % 2));",
    "hash += {word} % (seed % 2 * (1 - seed % 2));",
    "hash += (int)(0x1p31 + ({word} & 3));",
    "hash += (uint8_t)(-1.0f - ({word} & 3));",
    "hash += (int64_t)awkward[{word} & 1];",
    "assert(seed % 2 == 2);",
    "while (seed) hash++;",
]


@dataclass
class Kernel:
    """The tree's `uint64_t simulate(uint64_t)` runs one event, and returns a hash of all it saw."""

    name: str
    tree: Node
    arguments: list[str]
    tables: dict[str, list[tuple[float, float]] | str] = field(default_factory=dict)  # or CSV
    event: str = "fill(hashes, simulate(event_number()));"

    def text(self) -> str:
        return indented(f"{self.tree}\noutput sum hashes;\nvoid event(void) {{ {self.event} }}")

    def write(self, folder: Path) -> list[str]:
        """Writes its files, and returns the arguments of `warpfold run`."""
        path = folder / f"{self.name}.wf"
        path.write_text(self.text())
        arguments = [str(path), *self.arguments]
        for name, rows in self.tables.items():
            table = folder / f"{self.name}-{name}.{'csv' if isinstance(rows, str) else 'npy'}"
            table.write_bytes(rows.encode() if isinstance(rows, str) else npy_of(rows))
            arguments += ["--table", f"{name}={table}"]
        return arguments


def npy_of(rows: list[tuple[float, float]]) -> bytes:
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': ({len(rows)}, 2), }}".ljust(117)
    values = b"".join(struct.pack("<2d", *row) for row in rows)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", 118) + header.encode() + b"\n" + values


class Author(Statements):
    """Writes one kernel, from top to bottom."""

    def __init__(self, flavour: str, seed: int) -> None:
        plain = flavour == "plain"
        super().__init__(Random(f"{flavour} {seed}"), World(plain, library_calls=0 if plain else 2))
        self.world.carelessness = 0.02 if flavour == "careless" else 0
        self.flavour, self.seed = flavour, seed
        self.kernel = Kernel(f"{flavour}-{seed}", Node(), [])
        self.scope = Scope((column("awkward", DOUBLE, "16"),))

    def declare(self, text: str, *variables: Variable) -> None:
        self.kernel.tree.parts.append(Statement(text))
        self.scope = self.scope.plus(*variables)

    def declare_inputs(self) -> None:
        arguments, inputs = SOURCES[self.seed % len(SOURCES)]
        if self.flavour == "nested":
            arguments, inputs = NESTED_SOURCE
        self.kernel.arguments += [*arguments, "--seed", str(self.random.getrandbits(63))]
        self.kernel.arguments += ["--max-steps", "20000" if self.flavour == "faulty" else "1000000"]
        self.declare_parameters()
        for declaration, variable in inputs.items():
            self.declare(f"input {declaration};\n", variable)
        if "MET_pt" in (variable.text for variable in inputs.values()):
            self.scope = self.scope.plus(column("has(MET_pt)", BOOL), column("has(absent)", BOOL))

    def declare_parameters(self) -> None:
        # The command line names these two, so the shrinker must leave them.
        self.kernel.tree.parts.append("param double scale;\ntable double grid[][2];\n")
        self.scope = self.scope.plus(
            column("scale", DOUBLE), column("grid", DOUBLE, "len(grid)", "2")
        )
        self.kernel.arguments += ["--set", f"scale={self.random.uniform(-3, 3)}"]
        self.kernel.tables["grid"] = [
            (self.random.gauss(0, 2), self.random.randrange(9) / 4)
            for _ in range(self.random.randint(1, 6))
        ]
        self.declare("param int count = 3;\n", column("count", INT))
        self.declare("param uint8_t steps[3] = {2, 0, 255};\n", column("steps", UINT8, "3"))
        self.declare("table float unbound[] = {};\n", column("unbound", FLOAT, "len(unbound)"))

    def declare_output(self, kind: str, axes: list[str], *values: str) -> None:
        name = self.world.name(kind.replace(" ", "_"))
        self.declare(f"output {kind} {name}{f'({c})' if (c := ', '.join(axes)) else ''};\n")
        categories = tuple(("a", "b", "c") if "category" in axis else () for axis in axes)
        keys = tuple((at, KEYS[axis]) for at, axis in enumerate(axes) if axis in KEYS)
        self.world.outputs.append(Output(name, categories, values, keys=keys))

    def some_axes(self, fewest: int) -> list[str]:
        count = max(fewest, self.weighted((5, 0), (4, 1), (1, 2), (0.5, 3), (0.5, 4)))
        axes = self.random.choices(AXES if count < 3 else SMALL_AXES, k=count)
        return [self.random.choice([*KEYS]) if self.chance(0.25) else axis for axis in axes]

    def declare_kind(self, kind: str, *values: str) -> None:
        if kind == "rows":
            name, fields = self.world.name("rows"), self.random.sample(SCALARS, 3)
            columns = ", ".join(f"{scalar.name} f{i}" for i, scalar in enumerate(fields))
            self.declare(f"output rows {name}({columns});\n")
            self.world.outputs.append(Output(name, fields=tuple(fields)))
        elif kind == "top":
            name, fields = self.world.name("top"), self.random.sample(SCALARS, self.seed % 3)
            payloads = "".join(f", {scalar.name} f{i}" for i, scalar in enumerate(fields))
            self.declare(f"output top {name}({self.random.choice([1, 5, 300])}{payloads});\n")
            self.world.outputs.append(Output(name, values=values, fields=tuple(fields)))
        else:
            axes = [] if kind == "count" else self.some_axes("histogram" in kind)
            self.declare_output(kind, axes, *values)

    def declare_outputs(self, count: int) -> None:
        """Takes the kinds in turn, so that a few consecutive seeds have every one of them."""
        for turn in range(self.seed * count, (self.seed + 1) * count):
            self.declare_kind(*OUTPUTS[turn % len(OUTPUTS)])
        self.declare_output("histogram", [AXES[self.seed % len(AXES)], AXES[-1 - self.seed % 4]])

    def declare_struct(self) -> None:
        members = [Variable(name, self.scalar()) for name in "ab"]
        members.append(Variable("c", self.scalar(), self.random.choice([(), ("2",)])))
        text = " ".join(f"{m.type.name} {m.text}{'[2]' * len(m.lengths)};" for m in members)
        name = self.world.name("record")
        self.declare(f"typedef struct {{ {text} }} {name};\n")
        self.world.structs.append(Struct(name, tuple(members)))

    def numbers(self, scalars: list[Scalar]) -> tuple[list[Node], Scope]:
        """Variables that differ from one event to the next."""
        scope, lines = self.scope.plus(column("seed", UINT64)), list[Node]()
        for salt, scalar in enumerate(scalars):
            name, bits = self.world.name("v"), f"mix(seed, {salt})"
            value = f"{bits} >> {self.random.choice([0, 0, 40, 59])}"
            if scalar.real or scalar == BOOL:
                value = f"pick({bits})" if scalar.real else f"{bits} & 1"
            lines.append(Statement(f"{scalar.name} {name} = ", Expression(scalar, value), ";\n"))
            scope = scope.plus(Variable(name, scalar))
        return lines, scope

    def first_locals(self) -> tuple[list[Node], Scope]:
        lines, scope = self.numbers([*SCALARS, INT, DOUBLE])
        for kind in self.world.structs:
            line, scope = self.struct_declaration(scope, kind)
            lines.append(line)
        lists = [v for v in scope.variables if v.may_be_empty]
        if lists and not self.world.plain:
            line, scope = self.list_sized_declaration(scope, self.recent(lists))
            lines.append(line)
        return lines, scope

    def draw(self, scope: Scope) -> Node:
        """Draws a different number of random values in each event."""
        name = self.recent([v for v in scope.variables if v.text[0] == "v" and v.type.real]).text
        source = self.random.choice(["uniform()", "uniformf()", "random_bits() % 7", "normal()"])
        reseed = Statement("if (seed % 5 == 0) reseed(seed % 3, 4);\n" * self.chance(0.3))
        loop = f"for (int n = seed >> 62; n > 0; n--) {name} += {source};\n"
        return Statement(reseed, loop, f"hash = mix(hash, word_of({name}));\n")

    def fault(self, scope: Scope, turn: int) -> Node:
        word = f"(unsigned){self.name_of(scope, False).text}"
        statement = FAULTS[turn % len(FAULTS)].format(word=word)
        modulus = self.random.choice([29, 53, 97])
        return Statement(f"if (seed % {modulus} == {self.random.randrange(29)}) {statement}\n")

    def inner_lists(self, scope: Scope, text: str, scalar: Scalar, depth: int) -> Node:
        """Random statements for each innermost list, which they see as any other list."""
        if depth:
            index = self.world.name("i")
            header = f"for (int {index} = 0; {index} < len({text}); {index}++) {{\n"
            body = self.inner_lists(scope, f"{text}[{index}]", scalar, depth - 1)
            return Statement(header, body, "}\n")
        items = column(text, scalar, f"len({text})")
        word = f"(len({text}) ? word_of({text}[seed % len({text})]) : 0)"
        if scalar == INT8:
            other = self.random.choice(["channel", '"aa"', '"bbb"', '""'])
            word = self.random.choice(
                [f"strcmp({text}, {other})", f"strncmp({other}, {text}, seed % 4)"]
            )
        return Node(Statement(f"hash = mix(hash, {word});\n"), self.body(scope.plus(items), 2))

    def duties(self) -> list[Maker]:
        """Everything is used at least once, somewhere between the random statements."""
        duties: list[Maker] = [partial(self.fill, output=o) for o in self.world.outputs]
        duties += [partial(self.call_statement, function=f) for f in self.world.functions]
        if self.flavour == "full":
            duties.append(self.draw)
        if self.flavour == "nested":
            lists = [("cov", FLOAT, 1), ("deep", INT, 2), ("paths", INT8, 1)]
            duties += [partial(self.inner_lists, text=x, scalar=t, depth=n) for x, t, n in lists]
        if self.flavour == "faulty":
            duties += [partial(self.fault, turn=self.seed) for _ in range(2)]
        return duties

    def simulate(self, statements: int) -> Node:
        lines, scope = self.first_locals()
        duties = self.duties()
        self.random.shuffle(duties)
        for done, duty in enumerate(duties):
            share = statements * (done + 1) // len(duties) - statements * done // len(duties)
            block, scope = self.block(scope, share)
            lines += [block, duty(scope)]
        for variable in scope.variables:
            if variable.writable and not variable.may_be_empty:
                value = self.as_word(Expression(variable.type, self.element(scope, variable, 0)))
                lines.append(Statement("hash = mix(hash, ", value, ");\n"))
        start = "const uint64_t seed = mix(mix(1, position), 2);\nuint64_t hash = 0;\n"
        return Node(
            f"\nstatic uint64_t simulate(uint64_t position) {{\n{start}unsigned tick = 0;\n",
            *lines,
            "return hash + tick;\n}\n",
        )

    def write(self, size: int) -> Kernel:
        for text in SUPPORT:
            self.declare(text)
        if self.world.plain:
            self.kernel.arguments += ["-n", str(PLAIN_EVENTS)]
        else:
            self.declare_inputs()
            self.declare_outputs(max(size // 2, 1))
        for _ in range(1 + size // 12):
            self.declare_struct()
        for _ in range(1 + size // 5):
            self.kernel.tree.parts.append(self.function(self.scope, 3))
        self.kernel.tree.parts.append(self.simulate(size))
        return self.kernel


def generate(flavour: str, seed: int, size: int) -> Kernel:
    """A kernel whose main function has `size` random statements at its top level."""
    return Author(flavour, seed).write(size)
