"""Random kernels that reach variables through pointers, unions, casts and complex numbers."""

from dataclasses import dataclass

from .kernel import Kernel, column
from .lean import LeanAuthor
from .scope import Scope, Variable
from .structs import StructAuthor
from .tree import (
    DOUBLE,
    FLOAT,
    INT,
    INT8,
    INT16,
    INT64,
    UINT,
    UINT8,
    UINT16,
    UINT64,
    Node,
    Scalar,
    Statement,
)

HELPERS = """typedef struct {{ int mark; {0} *at; }} holds_{0};
static {0} *either_{0}(int which, {0} *a, {0} *b) {{
if (which) return a;
return b;
}}
static void aim_{0}({0} **pointer, void *target) {{ *pointer = target; }}
static holds_{0} hold_{0}({0} *at) {{ return (holds_{0}){{1, at}}; }}
"""
PIECES = [UINT64, UINT, INT, INT16, UINT16, INT8, UINT8]
COMPLEX_FUNCTIONS = ["csqrt", "cexp", "clog", "conj", "ctanh"]
FAULTS = [
    "p += far; *p = 1;",
    "while (far--) hash += *p--;",
    "hash += ((short *)p)[2 * far];",
    "hash += *(int64_t *)(p + (far | 1));",
    "hash += p - (seed & 64 ? b : a);",
    "if (far) p = NULL; hash += *p;",
    "if (far) p = (int *)(void *)&count; *p = 2;",
]


@dataclass(frozen=True)
class Pointer:
    """It always points at one of its targets, which outlive it, with room for `reach` elements."""

    text: str
    type: Scalar
    targets: tuple[Variable, ...]
    reach: int
    constant: bool
    holder: str | None  # the struct that it lies in
    nullable: bool


class IndirectAuthor(StructAuthor):
    def __init__(self, flavour: str, seed: int) -> None:
        super().__init__(flavour, seed)
        self.kernel.name = f"indirect-{self.kernel.name}"
        self.world.library_calls = 0 if self.world.plain else 1
        self.pointees = [DOUBLE, INT, self.random.choice([FLOAT, INT16, UINT8, INT64])]
        self.pointers: dict[Variable, Pointer] = {}
        self.kernel.tree.parts.append("#include <string.h>\n")
        for scalar in self.pointees:
            self.declare(HELPERS.format(scalar.name))
        for scalar in self.pointees * 2:
            name, values = self.world.name("fixed"), self.random.sample(range(99), 3)
            text = f"static const {scalar.name} {name}[] = {{{', '.join(map(str, values))}}};\n"
            self.declare(text, column(name, scalar, "3"))

    # ---- Pointers

    def address(self, scope: Scope, pointer: Pointer, depth: int = 1) -> Node:
        if depth and self.chance(0.4):
            test = self.condition(scope, 1)
            a, b = self.address(scope, pointer, 0), self.address(scope, pointer, 0)
            if pointer.constant or self.chance(0.5):
                return Node("(", test, " ? ", a, " : ", b, ")")
            return Node(f"either_{pointer.type.name}(!", test, ", ", a, ", ", b, ")")
        target = self.random.choice(pointer.targets)
        if not target.lengths:
            return Node(f"&{target.text}")
        places = int(target.lengths[0]) - pointer.reach + 1
        step = Node("(unsigned)", self.integer(scope, 0), f" % {places}", self.guard("", " + 1"))
        if self.chance(0.3):
            return Node(f"({target.text} + {places - 1} - ", step, ")")
        return Node(f"&{target.text}[", step, "]")

    def pointer_declaration(self, scope: Scope) -> tuple[Node, Scope]:
        scalar, constant = self.random.choice(self.pointees), self.chance(0.3)
        name, reach = self.world.name("moving"), self.random.choice([1, 2])
        own = Variable(self.world.name("array"), scalar, (self.random.choice("235"),))
        start = self.initialiser(scope, scalar, own.lengths)
        first = Statement(f"{scalar.name} {own.text}[{own.lengths[0]}] = ", start, ";\n")
        scope = scope.plus(own)
        targets = tuple(
            v
            for v in scope.variables
            if v.type == scalar
            and (v.writable or (constant and v.lengths))
            and ([n.isdigit() for n in v.lengths] == [True] or (reach == 1 and not v.lengths))
        )
        holder = name if not constant and self.chance(0.4) else None
        text, nullable = f"{name}.at" if holder else name, self.chance(0.2)
        pointer = Pointer(text, scalar, targets, reach, constant, holder, nullable)
        value = self.address(scope, pointer)
        if holder:
            second = Statement(f"holds_{scalar.name} {name} = {{.at = ", value, "};\n")
        else:
            second = Statement(f"{'const ' * constant}{scalar.name} *{name} = ", value, ";\n")
        if nullable:
            variable = column(f"({text} ? *{text} : 1)", scalar.promoted)
        elif reach == 1:
            variable = Variable(f"(*{text})", scalar, writable=not constant)
        else:
            variable = Variable(text, scalar, ("2",), writable=not constant)
        self.pointers[variable] = pointer
        return Node(first, second), scope.plus(variable)

    def aiming(self, scope: Scope) -> Node:
        pointers = [self.pointers[v] for v in scope.variables if v in self.pointers]
        if not pointers:
            return self.assignment(scope)
        pointer = self.recent(pointers)
        address, kind = self.address(scope, pointer), pointer.type.name
        if pointer.nullable and self.chance(0.4):
            return Statement("if (", self.condition(scope, 1), f") {pointer.text} = NULL;\n")
        if pointer.holder and self.chance(0.5):
            return Statement(f"{pointer.holder} = hold_{kind}(", address, ");\n")
        if not pointer.constant and self.chance(0.3):
            return Statement(f"aim_{kind}(&{pointer.text}, ", address, ");\n")
        return Statement(f"{pointer.text} = ", address, ";\n")

    def walk(self, scope: Scope) -> Node:
        """The body may aim a pointer elsewhere, so this one has its own start and end."""
        array = self.recent([v for v in scope.variables if len(v.lengths) == 1])
        at, kind = self.world.name("at"), f"{'' if array.writable else 'const '}{array.type.name}"
        start = (
            f"{{\n{kind} *{at}_0 = {array.text}, *{at}_1 = {at}_0 + {array.lengths[0]}, *{at};\n"
        )
        seen = Variable(f"(*{at})", array.type, writable=array.writable)
        header = f"for ({at} = {at}_0; {at} {self.random.choice(['<', '!='])} {at}_1; {at}++) {{\n"
        if self.chance(0.5):
            header = f"{at} = {at}_1;\nwhile ({at} > {at}_0) {{\n{at} -= 1;\n"
        body = self.loop_body(scope, column(f"({at} - {at}_0)", INT64), seen, seen)
        return Statement(start, header, body, "}\n}\n")

    # ---- Puns. No NaN's bits are looked at, since C leaves those open.

    def union_declaration(self, scope: Scope) -> tuple[Node, Scope]:
        name, pieces = self.world.name("shared"), self.random.sample(PIECES, 2)
        members = [Variable(f"m{i}", t, (str(64 // t.bits),)) for i, t in enumerate(pieces)]
        members = [m if m.lengths != ("1",) else Variable(m.text, m.type) for m in members]
        listed = "".join(
            f"{m.type.name} {m.text}{''.join(f'[{n}]' for n in m.lengths)}; " for m in members
        )
        line = Statement(
            f"union {{ double d; {listed}}} {name} = {{tame(", self.real(scope, 1), ")};\n"
        )
        seen = [Variable(f"{name}.{m.text}", m.type, m.lengths) for m in members]
        return line, scope.plus(column(f"tame({name}.d)", DOUBLE), *seen)

    def cast_declaration(self, scope: Scope) -> tuple[Node, Scope]:
        name, piece = self.world.name("whole"), self.random.choice(PIECES[1:])
        if self.chance(0.5):
            line = Statement(f"int64_t {name} = ", self.integer(scope, 1), ";\n")
            pieces = Variable(f"(({piece.name} *)&{name})", piece, (str(64 // piece.bits),))
            return line, scope.plus(Variable(name, INT64), pieces)
        line = Statement(f"double {name} = tame(", self.real(scope, 1), ");\n")
        copy = Statement(f"uint16_t {name}_0[4];\nmemcpy({name}_0, &{name}, 8);\n")
        return Node(line, copy), scope.plus(
            column(name, DOUBLE),
            column(f"(*(1 + (int *)&{name}))", INT),
            Variable(f"(*(unsigned *)&{name})", UINT),
            Variable(f"{name}_0", UINT16, ("4",)),
        )

    # ---- Complex numbers

    def complex_value(self, scope: Scope, depth: int) -> Node:
        """It has a variable in it, since gcc rounds an operation on constants only once."""
        names = [self.complexes[v] for v in scope.variables if v in self.complexes]
        if depth <= 0 and names and self.chance(0.7):
            return Node(self.recent(names))
        if depth <= 0:
            maker = self.random.choice(["CMPLX", "CMPLXF"])
            return Node(f"{maker}({self.name_of(scope, True).text}, ", self.real(scope, 0), ")")
        z, roll = self.complex_value(scope, depth - 1), self.random.random()
        if roll < 0.1:
            return Node("(", self.random.choice(["-", "~", "(float complex)"]), z, ")")
        if roll < 0.2:
            other = self.complex_value(scope, 0)
            return Node("(", self.condition(scope, 0), " ? ", z, " : ", other, ")")
        if roll < 0.3 and self.world.library_calls > 0:
            self.world.library_calls -= 1
            return Node(self.random.choice(COMPLEX_FUNCTIONS), "(", z, ")")
        other = (
            self.complex_value(scope, depth - 1) if self.chance(0.6) else self.read(scope, True, 0)
        )
        if not self.world.plain and self.chance(0.2):  # gcc's I has a real part
            other = Node("(", other, " * I)")
        left, right = self.random.sample([z, other], 2)
        return Node("(", left, f" {self.random.choice('+-**/')} ", right, ")")

    def complex_declaration(self, scope: Scope) -> tuple[Node, Scope]:
        name, scalar = self.world.name("z"), self.random.choice([FLOAT, DOUBLE, DOUBLE])
        line = Statement(f"{scalar.name} complex {name} = ", self.complex_value(scope, 2), ";\n")
        real = Variable(f"(__real__ {name})", scalar)
        self.complexes[real] = name
        return line, scope.plus(real, Variable(f"(__imag__ {name})", scalar))

    def complex_assignment(self, scope: Scope) -> Node:
        names = [self.complexes[v] for v in scope.variables if v in self.complexes and v.writable]
        if not names:
            return self.assignment(scope)
        operator = self.random.choice(["=", "+=", "*=", "/="])
        return Statement(f"{self.recent(names)} {operator} ", self.complex_value(scope, 1), ";\n")

    # ---- Where they join the rest

    def declaration(self, scope: Scope) -> tuple[Node, Scope]:
        return self.weighted(
            (2, super().declaration),
            (3, self.pointer_declaration),
            (1, self.union_declaration),
            (1, self.cast_declaration),
            (1, self.complex_declaration),
        )(scope)

    def statement(self, scope: Scope) -> Node:
        return self.weighted(
            (10, super().statement),
            (3, self.aiming),
            (1.5 * (scope.loops < 2 and scope.depth < 3), self.walk),
            (1, self.complex_assignment),
        )(scope)

    def first_locals(self) -> tuple[list[Node], Scope]:
        lines, scope = super().first_locals()
        makers = [self.union_declaration, self.cast_declaration, self.complex_declaration]
        makers += [self.pointer_declaration] * 2
        for maker in self.random.sample(makers, 2) if isinstance(self, LeanAuthor) else makers:
            line, scope = maker(scope)
            lines.append(line)
        return lines, scope

    def fault(self, scope: Scope, turn: int) -> Node:
        start = "{ int a[2] = {1}, b[4], *p = seed & 64 ? a : b, far = 4 + (seed >> 62);"
        return Statement(f"if (seed % 53 == {turn % 29}) {start} {FAULTS[turn % len(FAULTS)]} }}\n")


class LeanIndirectAuthor(IndirectAuthor, LeanAuthor):
    pass


def generate_indirect(flavour: str, seed: int, size: int) -> Kernel:
    return IndirectAuthor(flavour, seed).write(size)
