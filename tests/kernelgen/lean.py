"""Small kernels, each of which has a few of the language's features and is quick to compile."""

import math
import sys
from itertools import product

from .kernel import FIXTURES, OUTPUTS, SUPPORT, Author, Kernel
from .scope import Scope
from .statements import Maker
from .tree import DOUBLE, FLOAT, INTEGERS, Node, Statement

# The awkward values come from a table, where they cost the compilers nothing.
LEAN_SUPPORT = [
    *(text for text in SUPPORT if "word_of(" not in text and "pick(" not in text),
    "static uint64_t word_of(double x) { return double_to_bits(x); }\n",
    "static double pick(uint64_t bits) { return samples[bits >> 57][bits >> 9 & 1]; }\n",
]
EXTREMES = [math.nan, math.inf, 0.0, 5e-324, 2.0**-149, 2.0**-126, sys.float_info.max, 2.0**128]
EXTREMES += [2.0**power for power in (7, 8, 15, 16, 24, 31, 32, 53, 63, 64)]

FIXED_FIELDS = "uint64_t h, {scalar} a[{width}]"
ROW_ROUTES = {
    "stored": (FIXED_FIELDS, "fill(stored, h, a);"),
    "compacted": (FIXED_FIELDS, "if (h % {one_in} == 0) fill(compacted, h, a);"),
    "either": ("int n", "if (h % {one_in}) fill(either, h); else if (h & 64) fill(either, a[0]);"),
    "listed": ("{scalar} a[], uint8_t n", "if (h & 3) fill(listed, a, h); fill(listed, a, 1);"),
}


class LeanAuthor(Author):
    def sample(self) -> float:
        x, extreme = self.random.uniform(-4, 4), self.random.choice(EXTREMES)
        return self.weighted(
            (9, x),
            (4, round(x, 1)),
            (1, math.copysign(extreme, x)),
            (0.5, math.nextafter(math.copysign(extreme, x), 0)),
            (0.5, math.ldexp(x, self.random.randint(-1074, 1021))),
            (1, math.ldexp(x, self.random.randint(-64, 64))),
        )

    def take_events(self, count: int) -> None:
        """Narrows the source to some of its events. Generated ones may straddle event 2^32."""
        words = self.kernel.arguments
        first = 2**32 - self.random.randrange(2 * count) if "-n" in words else self.seed % 7
        self.replace_argument("--events", f"{first}:{first + count}")

    def replace_argument(self, flag: str, value: object) -> None:
        words = self.kernel.arguments
        at = words.index(flag) if flag in words else len(words)
        words[at : at + 2] = [flag, str(value)]

    def declare_items(self) -> None:
        """Makes the kernel one loop over lists, which can be flattened unless something mars it."""
        self.kernel.arguments += [str(FIXTURES / "muons.root")]
        self.kernel.tree.parts.append("input float Muon_pt[];\ninput int Muon_charge[];\n")
        self.declare_parameters()
        mar = self.random.choice(["i", "event_number()", "len(Muon_pt)", "Muon_charge[0]"])
        item = f"float_to_bits(Muon_pt[i]) + {mar if self.chance(0.15) else 'Muon_charge[i]'}"
        loop = "for (int i = 0; i < len(Muon_pt); i++)"
        self.kernel.event = f"{loop} fill(hashes, simulate({item}));"

    def declare_map(self) -> None:
        nodes = product(range(self.random.randint(3, 11)), range(self.random.randint(3, 11)))
        lines = [f"{x},{y},{self.random.gauss(0, 1)},{x * 16 + y}\n" for x, y in nodes]
        self.kernel.tables["map"] = "".join(lines)
        self.kernel.tree.parts.append("table grid double map[][][2];\n")

    def read_neighbours(self, scope: Scope) -> Node:
        """Reads some corners of one of the map's cells, which a schedule may lay side by side."""
        x, y = self.world.name("x"), self.world.name("y")
        lines: list[Node] = []
        for name, length in ((x, "len(map)"), (y, "len(map[0])")):
            bound = f" % ({length} - {self.guard('1', '0')});\n"
            lines.append(Node(f"int {name} = (unsigned)", self.integer(scope, 1), bound))
        for a, b, c in self.random.sample(
            list(product([0, 1], repeat=3)), self.random.randint(2, 6)
        ):
            read = f"hash = hash * 3 + word_of(map[{x} + {a}][{y} + {b}][{c}]);\n"
            test = Node("if (", self.condition(scope, 0), ") ") if self.chance(0.15) else ""
            lines.append(Statement(test, read))
        return Statement(*lines)

    def some_axes(self, fewest: int) -> list[str]:
        return super().some_axes(fewest)[: 4 if self.chance(0.3) else 1]

    def body(self, scope: Scope, most: int = 3) -> Node:
        return super().body(scope, most if self.chance(0.2) else 2 - (scope.depth > 0))

    def first_locals(self) -> tuple[list[Node], Scope]:
        scalars = [self.random.choice(INTEGERS), self.random.choice([FLOAT, DOUBLE]), self.scalar()]
        return self.numbers(scalars)

    def duties(self) -> list[Maker]:
        duties = [duty for duty in super().duties() if duty != self.draw or self.chance(0.1)]
        if "map" in self.kernel.tables:
            duties.append(self.read_neighbours)
        return duties or [self.observation]

    def write_rows(self) -> None:
        """Gives each event's hash to outputs of rows, by some of the routes to their columns."""
        fills = ""
        for name, (fields, fill) in self.random.sample(sorted(ROW_ROUTES.items()), 2):
            scalar, width = self.scalar().name, self.random.choice([1, 1, 1, 2, 9, 30])
            self.declare(f"output rows {name}({fields.format(scalar=scalar, width=width)});\n")
            values = f"{scalar} a[{width}] = {{(int8_t)h & 63}};"
            fills += f" {{ {values} {fill.format(one_in=self.random.choice([2, 3, 50]))} }}"
        self.kernel.event = f"uint64_t h = simulate(event_number()); fill(hashes, h);{fills}"

    def write_lean(self, size: int, events: int) -> Kernel:
        """Of any flavour but the plain one."""
        self.world.library_calls = int(self.chance(0.3))
        self.world.carelessness *= 4  # it has fewer guards
        (self.declare_items if self.chance(0.15) else self.declare_inputs)()
        self.take_events(events)
        if self.flavour != "full":
            self.replace_argument("--max-steps", self.random.choice([2, 5, 30, 500, 500]))
        if self.chance(0.12):
            self.declare_map()
        self.kernel.tree.parts.append("table double samples[][2];\n")
        self.kernel.tables["samples"] = [(self.sample(), self.sample()) for _ in range(128)]
        for text in LEAN_SUPPORT:
            self.declare(text)
        for _ in range(self.weighted((3, 0), (6, 1), (0.5, 2))):
            self.declare_kind(*self.random.choice(OUTPUTS))
        if self.chance(0.3):
            self.declare_struct()
        for _ in range(self.weighted((8, 0), (1, 1), (1, 2))):
            self.kernel.tree.parts.append(self.function(self.scope, 1))
        self.kernel.tree.parts.append(self.simulate(size))
        if self.kernel.event == Kernel.event and self.chance(0.3):
            self.write_rows()
        return self.kernel
