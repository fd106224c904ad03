"""Random kernels in the manner of old libraries: with goto, globals, recursion and K&R's style."""

from dataclasses import replace

from .kernel import Author
from .lean import LeanAuthor
from .scope import Scope, Variable
from .statements import MOST_DEPTH, Maker
from .tree import DOUBLE, INT, UINT, Node, Statement

AS_C = """#ifndef __WARPFOLD__
#include <stdlib.h>
#define heap(bytes)
#define per_event
#define recursive(depth)
#define popcount(x) (sizeof(+(x)) == 8 ? __builtin_popcountl(x) : __builtin_popcount(x))
#endif
"""
UNREACHED = (
    "extern int absent;\nlong double unreached(long double x, ...) { return unreached(x); }\n"
)
# C leaves the first two undefined for 0.
BITS = ["clz{}({} | 1)", "ctz{}({} | 1u << 31)", "popcount{}({})", "parity{}({})", "ffs{}({})"]
FIELDS = [("int", 32), ("unsigned", 32), ("short", 16), ("uint8_t", 8), ("long", 64), ("bool", 1)]
DRAWS = ["rand()", "random()", "lrand48()", "mrand48()", "(int)(drand48() * 1e6)"]


class Tangle:
    """Nested statements with labels anywhere, and gotos that lead to any of them."""

    def __init__(self, author: "PastedAuthor", scope: Scope) -> None:
        self.author, self.random = author, author.random
        self.fuel = author.world.name("fuel")
        self.labels = [author.world.name("label") for _ in range(self.random.randint(1, 4))]
        self.counters = [author.world.name("i") for _ in range(3)]
        self.places: list[Node] = []
        self.scope = replace(scope, depth=MOST_DEPTH, loops=0, can_break=False)

    def goto(self, scope: Scope) -> Node:
        jump = f"{self.fuel}-- > 0) goto {self.random.choice(self.labels)};\n"
        return Statement("if (", self.author.condition(scope, 1), f" && {jump}")

    def block(self, scope: Scope, depth: int) -> Node:
        parts = []
        for _ in range(self.random.randint(1, 3)):
            self.places.append(Node())
            parts += [self.places[-1], self.statement(scope, depth)]
        return Node(*parts)

    def statement(self, scope: Scope, depth: int) -> Node:
        author, kind = self.author, self.random.randrange(9 if depth else 5)
        if kind < 2:
            return self.goto(scope)
        if kind < 5:
            return Node(";\n", author.statement(scope), author.trace(scope))
        if kind == 5:
            yes, no = self.block(scope, depth - 1), self.block(scope, depth - 1)
            return Node("if (", author.condition(scope, 1), ") {\n", yes, "} else {\n", no, "}\n")
        if kind == 6:
            inner, parts = replace(scope, can_break=True), list[str | Node]()
            for case in self.random.sample(["case 0", "case 1", "default"], 2):
                parts += [f"{case}:\n", self.block(inner, 0), "break;\n" * author.chance(0.5)]
            return Node("switch ((unsigned)", author.integer(scope, 1), " % 3) {\n", *parts, "}\n")
        i, body = (
            self.counters[depth],
            self.block(replace(scope, loops=1, can_break=True), depth - 1),
        )
        if kind == 7:
            return Node(f"for ({i} = 0; {i} < 3; {i}++) {{\n", body, "}\n")
        return Node("do {\n", body, f"}} while (++{i} % 3);\n")

    def write(self, depth: int) -> Node:
        parts = [
            self.block(self.scope, depth),
            self.goto(self.scope),
            self.block(self.scope, depth),
        ]
        for label in self.labels:
            self.random.choice(self.places).parts.append(f"{label}:\n")
        self.places[0].parts.append(";\n")
        counters = "".join(f", {i} = 0" for i in self.counters)
        return Statement(f"{{\nint {self.fuel} = 7{counters};\n", *parts, "}\n")


class PastedAuthor(Author):
    """Only `simulate` and its own functions change the globals, so that C orders each change."""

    def trace(self, scope: Scope) -> Node:
        """Makes the path count towards the result."""
        return Statement(f"path = path * 31 + {self.random.randrange(1, 99)};\n")

    def tangle(self, scope: Scope) -> Node:
        return Tangle(self, scope).write(self.random.randint(1, 2))

    def bits(self, scope: Scope) -> Node:
        x = self.name_of(scope, False).text
        call = "__builtin_" + self.random.choice(BITS).format(
            self.random.choice(["", "l", "ll"]), x
        )
        others = [f"popcount({x})", f"__builtin_bswap{self.random.choice([16, 32, 64])}({x})"]
        others += [] if self.world.plain else DRAWS
        return Statement(f"hash = mix(hash, {call} + {self.random.choice(others)});\n")

    def pieces(self, scope: Scope) -> Node:
        """A switch whose cases differ in their constants, and a few in more than that."""
        first, x = self.random.randint(-9, 9), self.world.name("x")
        cases = ""
        for key in range(first, first + 20):
            a, b, step = self.random.uniform(-2, 2), self.random.randrange(3), key * key
            body = f"{{ double t = {x} - {b}; {x} = {a} + t * 0.5f; path += {step}; }} break;"
            oddities = [("t *", "t +"), (" break;", ""), ("= x", "= 1 + x"), ("path +", "hash +")]
            body = body.replace(*self.random.choice(oddities)) if self.chance(0.06) else body
            cases += f"case {key}: {body}\n"
        subject = f"({self.random.choice(['int', 'unsigned'])})(seed % 24) + {first - 2}"
        return Statement(
            Node(f"{{\ndouble {x} = ", self.number(scope, 1), ";\n"),
            f"switch ({subject}) {{\n{cases}}}\nhash = mix(hash, word_of({x}));\n}}\n",
        )

    def bit_fields(self, scope: Scope) -> Node:
        """A struct of them is copied, and seen as bits. None is wider than an int."""
        kinds = [self.random.choice(FIELDS) for _ in range(self.random.randint(2, 5))]
        members, changes = "", Node()
        for i, (kind, bits) in enumerate(kinds):
            gap = f", : {self.random.randint(0, bits)}" * self.chance(0.2)
            members += f"{kind} m{i} : {self.random.randint(1, min(bits, 31))}{gap}; "
            operator = self.random.choice(["=", "+=", "^=", "-="])
            target = f"{self.random.choice(['own', 'both.s'])}.m{i}"
            changes.parts += [f"path += {target} {operator} ", self.integer(scope, 1), ";\n"]
        seen = " + ".join(f"own.m{i} * {2 * i + 1}" for i in range(len(kinds)))
        return Statement(
            f"{{\nunion {{ uint64_t w[8]; struct bits {{ {members}}} s; }}",
            " both = {{seed, ~seed}};\nstruct bits own = both.s;\n",
            changes,
            f"hash = mix(hash, both.w[0] + 3 * both.w[1] + sizeof own + ({seen}));\n}}\n",
        )

    def blocks(self, scope: Scope) -> Node:
        """A per_event pointer goes from a constant to blocks of the heap, and back."""
        size = Node(
            "int size = ({ unsigned some = ", self.integer(scope, 1), "; some % 4 + 1; });\n"
        )
        return Statement(
            "{\n",
            size,
            "int *block = calloc(size, sizeof *block), *other = malloc(sizeof(int));\n",
            "*other = block[seed % size] = *cursor + size;\n",
            "block = realloc(block, 5 * sizeof(int));\n" * self.chance(0.5),
            "cursor = seed & 4 ? other : block;\npath += *cursor;\n",
            "free(block), free(other);\ncursor = weights + size - 1;\n}\n",
        )

    def use_globals(self, scope: Scope) -> Node:
        depth = Node("(unsigned)", self.integer(scope, 1), " % 4")
        call = Node("descend(", depth, ", (double)", self.number(scope, 1), ", notes)")
        observed = "hash = mix(hash, word_of(notes[seed / 3 % 3]) + path + calls);\n"
        return Statement("notes[seed % 3] += ", call, ";\n", observed)

    def duties(self) -> list[Maker]:
        tangles = [self.tangle] * (1 if isinstance(self, LeanAuthor) else 3)
        others = [self.bits, self.pieces, self.use_globals, self.bit_fields, self.blocks]
        return [*super().duties(), *tangles, *others]

    def recursion(self) -> Node:
        """One function or two that call themselves, at most four deep."""
        scope = Scope((Variable("n", UINT, writable=False), Variable("x", DOUBLE)), result=DOUBLE)
        scope = scope.plus(
            Variable("seen", DOUBLE, ("3",)), Variable("weights", INT, ("4",), False)
        )
        known, self.world.functions = self.world.functions, []
        outputs, self.world.outputs = self.world.outputs, []
        body = Node(self.body(replace(scope, depth=MOST_DEPTH - 1)), self.trace(scope))
        self.world.functions, self.world.outputs = known, outputs
        callee = self.random.choice(["descend", "relay"])
        again = f"if (n & 1) x -= {callee}(n / 2, 0.5, seen);\n" * self.chance(0.5)
        again = "seen += n % 3;\nx += *seen;\nseen -= n % 3;\n" * self.chance(0.5) + again
        return Node(
            "double descend(), relay();\n",
            "recursive(4) double descend(n, x, seen) unsigned n; double x, seen[]; {\n",
            "unsigned tick = 1;\ndouble own[3] = {x, n};\ncalls++;\nif (!n) return x;\n",
            body,
            f"double below = {callee}(n - 1, x + 1, {self.random.choice(['seen', 'own'])});\n",
            f"{again}return below + own[n % 3] + x;\n}}\n",
            "double relay(unsigned n, double x, double *a) { return descend(n, -x, a) + 1; }\n",
        )

    def simulate(self, statements: int) -> Node:
        first = self.random.randrange(5)
        head = (
            f"{AS_C}{UNREACHED}static int weights[4] = {{3, -1, {first}}};\n"
            f"per_event uint64_t path = {first};\nper_event int calls;\n"
            f"per_event double notes[3] = {{0.5, {first}}};\n"
            "heap(64);\nper_event const int *cursor = weights;\n"
        )
        afresh = (
            f"path = notes[1] = {first}, calls = notes[2] = 0, notes[0] = 0.5, cursor = weights;"
        )
        recursion, main = self.recursion(), super().simulate(statements)
        main.parts.insert(1, f"#ifndef __WARPFOLD__\n{afresh}\n#endif\n")
        main.parts[-1] = "return hash + tick + path;\n}\n"
        return Node(head, recursion, main)


class LeanPastedAuthor(PastedAuthor, LeanAuthor):
    pass
