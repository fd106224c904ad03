"""Random kernels that are given structs: as a param, a table, an input and a collection.

In a plain kernel, C sees the same values as constants.
"""

from dataclasses import dataclass, replace
from itertools import accumulate, cycle, islice
from pathlib import Path

from .kernel import Author, Kernel, column
from .scope import Scope, Variable
from .statements import Maker
from .tree import DOUBLE, FLOAT, INT, INT16, UINT8, Node, Statement

TYPES = """#include <complex.h>
typedef struct { double mass; short spin; double complex residue; float v[2]; } pole;
typedef struct { float pt; uint8_t id; struct { double x; } at; float complex w; int n[2]; } jet;
typedef struct { double pt; float complex w; double complex z; } met;
static jet hardest(const jet *begin, const jet *end) {
jet best = {-1};
for (; begin < end; begin++) if (begin->pt > best.pt) best = *begin;
return best;
}
"""
GIVEN = """#ifdef __WARPFOLD__
table pole poles[];
param pole lone = {{1, 2}};
input jet Jet[], Fat[] from "FatJet", "Jet";
input met MET;
#else
static const pole poles[] = {{{poles}}}, lone = {{1, 2, CMPLX(0.5, -2)}};
static const jet jets[] = {{{jets}}};
static const int starts[] = {{{starts}}};
#define Jet (jets + starts[position % {period}])
#define Fat Jet
#define len(list) (starts[position % {period} + 1] - starts[position % {period}])
#define MET ((met){{position * 0.25, CMPLXF(position % 9, position), CMPLX(position, -1)}})
#endif
"""
LENGTHS = [0, 0, 1, 2, 3, 4, 9]  # of the lists, which then repeat
EVENTS = 1000


@dataclass
class KernelWithEvents(Kernel):
    events: str = ""  # as CSV

    def write(self, folder: Path) -> list[str]:
        path, *rest = super().write(folder)
        (folder / f"{self.name}.csv").write_text(self.events)
        return [path, *[str(folder / f"{self.name}.csv")] * bool(self.events), *rest]


class StructAuthor(Author):
    def __init__(self, flavour: str, seed: int) -> None:
        super().__init__(flavour, seed)
        self.kernel = KernelWithEvents(self.kernel.name, Node(TYPES), [])
        self.complexes: dict[Variable, str] = {}  # by their real parts

    def complex_column(self, text: str, is_float: bool = False) -> Variable:
        real = column(f"creal{'f' * is_float}({text})", FLOAT if is_float else DOUBLE)
        self.complexes[real] = text
        return real

    def pole(self, text: str) -> list[Variable]:
        members = [column(f"{text}.mass", DOUBLE), column(f"{text}.spin", INT16)]
        return [*members, column(f"{text}.v", FLOAT, "2"), self.complex_column(f"{text}.residue")]

    def jet(self, text: str, writable: bool = False) -> list[Variable]:
        """Only some members, so that the others may stay unread."""
        members = [Variable(f"{text}.pt", FLOAT), Variable(f"{text}.id", UINT8)]
        members += [Variable(f"{text}.at.x", DOUBLE), Variable(f"{text}.n", INT, ("2",))]
        members = [replace(member, writable=writable) for member in members]
        return self.random.sample([*members, self.complex_column(f"{text}.w", True)], 3)

    def declare_structs(self) -> None:
        def numbers(count: int) -> list[int]:
            return [self.random.randrange(99) for _ in range(count)]

        poles = [numbers(6) for _ in range(3)]
        lists = [[numbers(7) for _ in range(n)] for n in self.random.sample(LENGTHS, len(LENGTHS))]
        jet_text = "{{{}, {}, {{{}}}, CMPLXF({}, {}), {{{}, {}}}}}"
        given = GIVEN.format(
            poles=", ".join(
                "{{{2}, {0}, CMPLX({3}, {4}), {{{5}, {1}}}}}".format(*p) for p in poles
            ),
            jets=", ".join(jet_text.format(*jet) for jets in lists for jet in jets),
            starts=", ".join(map(str, accumulate(map(len, lists), initial=0))),
            period=len(lists),
        )
        self.kernel.tree.parts.append(given)
        self.kernel.arguments += ["--set", "lone.residue=0.5-2i"]
        rows = "".join(",".join(map(str, pole)) + "\n" for pole in poles)
        self.kernel.tables["poles"] = f"spin,v[1],mass,residue_re,residue_im,v_0\n{rows}"
        members = [(0, 1), (1, 2), (2, 3), (3, 5), (5, 7)]
        lines = [
            ",".join(f'"{[x for jet in jets for x in jet[a:b]]}"' for a, b in members)
            for jets in lists
        ]
        assert isinstance(self.kernel, KernelWithEvents)
        self.kernel.events = "Jet_pt,Jet.id,Jet_at_x,Jet_w,Jet_n,MET_pt,MET_w,MET_z\n" + "".join(
            f'{line},{n / 4},"{[n % 9, n]}","{[n, -1]}"\n'
            for n, line in enumerate(islice(cycle(lines), EVENTS))
        )
        self.scope = self.scope.plus(*self.pole("lone"), *self.pole("poles[1]"))

    def declare_inputs(self) -> None:
        self.declare_structs()
        self.kernel.arguments += ["--seed", str(self.seed), "--max-steps", "20000"]
        self.declare_parameters()

    def observe(self, variables: list[Variable], scope: Scope) -> Node:
        values = (self.element(scope, variable, 0) for variable in variables)
        return Node(*(Statement("hash = mix(hash, word_of(", x, "));\n") for x in values))

    def collection_loop(self, scope: Scope) -> Node:
        name, jets = self.world.name("j"), self.random.choice(["Jet", "Fat"])
        below = self.guard("<", "<=")
        counted = f"for (int {name} = 0; {name} {below} len({jets}); {name}++) {{\n"
        header, text, writable = self.random.choice(
            [
                (counted, f"{jets}[{name}]", False),
                (f"{counted}jet {name}_0 = {jets}[{name}];\n", f"{name}_0", True),
                (
                    f"for (const jet *{name} = {jets}; {name} {below} {jets} + len({jets}); "
                    f"{name}++) {{\n",
                    f"(*{name})",
                    False,
                ),
                (
                    f"{counted}jet {name}_0 = {{2, 3}};\n"
                    f"const jet *{name}_1 = seed >> {name} & 1 ? &{jets}[{name}] : &{name}_0;\n",
                    f"(*{name}_1)",
                    False,
                ),
            ]
        )
        members = self.jet(text, writable)
        body = self.loop_body(scope, *members, *members)
        return Statement(header, self.observe(members, scope), body, "}\n")

    def collection_call(self, scope: Scope) -> Node:
        name = self.world.name("best")
        line = f"{{\njet {name} = hardest(Jet + (seed & 1), Jet + len(Jet));\n"
        members = [*self.jet(name, True), column("MET.pt", DOUBLE), *self.pole("poles[seed % 3]")]
        members += [self.complex_column("MET.w", True), self.complex_column("MET.z")]
        members += [column("cimagf(MET.w)", FLOAT), column("cimag(MET.z)", DOUBLE)]
        inner = scope.plus(*members)
        return Statement(line, self.body(inner, 2), self.observe(members, inner), "}\n")

    def duties(self) -> list[Maker]:
        own: list[Maker] = [self.collection_loop, self.collection_call]
        return super().duties() + own * ("poles" in self.kernel.tables)

    def write(self, size: int) -> Kernel:
        if self.world.plain:
            self.declare_structs()
        return super().write(size)
