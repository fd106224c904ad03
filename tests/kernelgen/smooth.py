"""Random kernels for differentiation, each also written as Python that runs on jets.

Their values stay of order 1, so that the two agree closely and take the same branches.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np

from . import jets
from .kernel import npy_of
from .tree import indented

EVENTS = 11
NARROW, WIDE = 4, 15  # values in p, which comes after q
BINS = 3

HEAD = """param double q, p[WIDTH], held = 0.75;
table double t[][2];
output sum total, other, spread(integer(0, 3));
output mean average;
output weighted mean ratio(integer(0, 3));
output weighted histogram weights(integer(0, 3));
typedef struct { double u, w; } pair;
"""
# Each output's coordinates and values.
OUTPUTS = {
    "total": (0, 1),
    "other": (0, 1),
    "spread": (1, 1),
    "average": (0, 1),
    "ratio": (1, 2),
    "weights": (1, 1),
}


class Code(NamedTuple):
    c: str
    python: str


def both(text: str) -> Code:
    return Code(text, text)


def spell(c: str, python: str | None, *parts: Code) -> Code:
    return Code(c.format(*(p.c for p in parts)), (python or c).format(*(p.python for p in parts)))


def line(text: str, *parts: Code) -> Code:
    return spell(f"{text};\n", f"{text}\n", *parts)


def joined(parts: list[Code]) -> Code:
    return Code("".join(p.c for p in parts), "".join(p.python for p in parts))


def nested(c: str, python: str, body: Code, *parts: Code) -> Code:
    head = spell(c, python, *parts)
    inner = "".join(f"    {text}\n" for text in body.python.splitlines() or ["pass"])
    return Code(f"{head.c} {{\n{body.c}}}\n", f"{head.python}:\n{inner}")


@dataclass(frozen=True)
class Place:
    """What may be named there, and how it may be left."""

    scalars: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    arrays: tuple[tuple[str, str], ...] = ()  # each with its length
    counters: tuple[str, ...] = ()
    jumps: tuple[str, ...] = ()
    returns: bool = False  # a value
    depth: int = 0
    rounds: int = 1  # how often it may run


@dataclass
class Smooth:
    name: str
    text: str
    python: str
    values: list[float]
    table: list[tuple[float, float]]

    def write(self, folder: Path) -> list[str]:
        """Writes its files, and returns the arguments of `warpfold run`."""
        (folder / f"{self.name}.wf").write_text(self.text)
        (folder / f"{self.name}.npy").write_bytes(npy_of(self.table))
        settings = [f"q={self.values[0]}", f"p={','.join(map(str, self.values[1:]))}"]
        return [
            *(str(folder / f"{self.name}.wf"), "-n", str(EVENTS)),
            *("--table", f"t={folder / self.name}.npy"),
            *(word for setting in settings for word in ("--set", setting)),
        ]

    def expected(self) -> dict[str, list[jets.Jet | None]]:
        """Each output's bins. An empty mean is None."""
        fills: dict[str, list[list[Any]]] = {name: [[] for _ in range(BINS)] for name in OUTPUTS}

        def fill(name: str, *operands: Any) -> None:
            axes = OUTPUTS[name][0]
            fills[name][operands[0] if axes else 0].append(tuple(map(jets.jet, operands[axes:])))

        q, *p = jets.variables(self.values)
        names = {**jets.FUNCTIONS, **{name: name for name in OUTPUTS}, "fill": fill, "held": 0.75}
        names |= {"q": q, "p": p, "t": self.table}
        exec(self.python, names)
        for number in range(EVENTS):
            names["event"](number)  # type: ignore[operator]
        return {
            name: [_total(name, cell, 0 * q) for cell in cells[: BINS if OUTPUTS[name][0] else 1]]
            for name, cells in fills.items()
        }


def _total(name: str, fills: list[Any], zero: jets.Jet) -> jets.Jet | None:
    if name not in ("average", "ratio"):
        return sum((x for (x,) in fills), zero)
    weights = [fill[1] if name == "ratio" else 1.0 for fill in fills]
    moment = sum((fill[0] * w for fill, w in zip(fills, weights, strict=True)), zero)
    return moment / sum(weights, zero) if fills else None


@dataclass
class Author:
    random: Random
    straight: bool  # it has no loop or array, and many params, which act through a few values
    functions: list[str] = field(default_factory=list)
    names: int = 0

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def index(self, at: Place, length: str) -> Code:
        counter = self.random.choice([*at.counters, *at.counters, "0"])
        return both(f"({counter} + {self.random.randrange(4)}) % ({length})")

    def element(self, at: Place) -> Code:
        array, length = self.random.choice(at.arrays)
        return spell(f"{array}[{{}}]", None, self.index(at, length))

    def leaf(self, at: Place) -> Code:
        kind = self.random.random()
        if kind < 0.45 and at.scalars + at.readable:
            return both(self.random.choice(at.scalars + at.readable))
        if kind < 0.6 and at.arrays:
            return self.element(at)
        if kind < 0.88 and self.straight:
            return both(f"p[{self.random.randrange(WIDE)}]")
        if kind < 0.88:
            return self.random.choice([both("q"), spell("p[{}]", None, self.index(at, "4"))])
        return both(self.random.choice(["held", repr(round(self.random.uniform(0.2, 1.3), 3))]))

    def condition(self, at: Place) -> Code:
        if at.counters and self.random.random() < 0.4:
            return spell("{} == 1", None, self.index(at, str(self.random.randint(2, 4))))
        return spell(f"{{}} > {self.random.uniform(-0.3, 0.8)}", None, self.value(at, 1))

    def value(self, at: Place, depth: int = 2) -> Code:
        if not depth or self.random.random() < 0.15:
            return self.leaf(at)
        x, y, z = (self.value(at, depth - 1) for _ in range(3))
        if self.random.random() < 0.1:
            return spell("({} ? {} : {})", "({1} if {0} else {2})", self.condition(at), x, y)
        form = self.random.choice(
            [
                *("({0} + {1})", "({0} - {1})", "({0} * {1})", "({0} * {1})", "(-{0})"),
                *("({0} / (1.5 + sin({1})))", "fma({0}, {1}, {2})", "sin({0})", "cos({0})"),
                *("sqrt(0.5 + fabs({0} + 0.01))", "log(2.5 + tanh({0}))", "exp(atan({0}))"),
                *("fmin({0}, {1} + 0.01)", "fmax({0}, {1} - 0.01)", "erf({0})"),
                *("pow(1.5 + cos({0}), tanh({1}))", "hypot({0}, 2 + sin({1}))"),
                "(0.1 * floor({0} + 0.0123))",
            ]
        )
        return spell(form, None, x, y, z)

    # ---- Statements

    def target(self, at: Place) -> Code:
        if at.arrays and self.random.random() < 0.35:
            return self.element(at)
        return both(self.random.choice(at.scalars))

    def assignment(self, at: Place) -> Code:
        gentle = 1 / at.rounds**0.5
        form = self.random.choice(
            [
                f"{{0}} = {gentle:.4f} * atan({{1}})",
                f"{{0}} += {gentle**2:.4f} * sin({{1}})",
                f"{{0}} -= {gentle**2:.4f} * tanh({{1}})",
                f"{{0}} = 0.7 * {{0}} + {0.3 * gentle:.4f} * sin({{1}})",
                f"{{0}} *= 1 + {0.5 * gentle**2:.4f} * cos({{1}})",
            ]
        )
        return line(form, self.target(at), self.value(at))

    def branch(self, at: Place) -> Code:
        inside = replace(at, depth=at.depth + 1)
        first = nested("if ({})", "if {}", self.block(inside, 2, True), self.condition(at))
        if self.random.random() < 0.5:
            return first
        return joined([first, nested("else", "else", self.block(inside, 2, True))])

    def poison(self, at: Place) -> Code:
        """Computes what may be NaN, and uses it only where it is not."""
        x, bad = self.name("x"), self.name("bad")
        function = self.random.choice(["sqrt", "log"])
        use = self.random.choice(
            [
                nested(
                    f"if ({x} > 0.2)", f"if {x} > 0.2", line(f"{{}} = sin({bad})", self.target(at))
                ),
                spell(
                    f"{{}} = {x} > 0.2 ? 0.5 * {bad} : held;\n",
                    f"{{}} = 0.5 * {bad} if {x} > 0.2 else held\n",
                    self.target(at),
                ),
            ]
        )
        declare = "const double {0} = {1};\n", "{0} = {1}\n"
        return joined(
            [
                spell(*declare, both(x), spell("sin({})", None, self.value(at, 1))),
                spell(*declare, both(bad), both(f"{function}({x}) * q")),
                use,
            ]
        )

    def loop(self, at: Place) -> Code:
        i, rounds = self.name("i"), self.random.choice([2, 3, 5, 41] if at.rounds < 4 else [2, 3])
        limit = self.random.choice([str(rounds), f"n * {rounds} % {rounds + 3}", "len(t)"])
        inside = replace(at, counters=(*at.counters, i), depth=at.depth + 1)
        inside = replace(inside, rounds=at.rounds * max(rounds, 3), jumps=("break", "continue"))
        kind = self.random.random()
        if kind < 0.15:
            header = (
                f"for (int {i} = {limit}; {i} > 0; {i} -= 2)",
                f"for {i} in range({limit}, 0, -2)",
            )
        elif kind < 0.8:
            header = f"for (int {i} = 0; {i} < {limit}; {i}++)", f"for {i} in range({limit})"
        else:
            body = self.block(replace(inside, jumps=("break",)), 3)
            end = nested(f"if ({i} >= {limit})", f"if {i} >= {limit}", line("break"))
            body = joined([body, line(f"{i} += 1"), end])
            return joined(
                [Code(f"int {i} = 0;\n", f"{i} = 0\n"), nested("for (;;)", "while True", body)]
            )
        return nested(*header, self.block(inside, 3))

    def summation(self, at: Place) -> Code:
        """A loop that only adds, perhaps of params alone."""
        i, total, rounds = self.name("i"), self.name("s"), self.random.choice([3, 4, 50])
        rounds = min(rounds, 200 // at.rounds + 1)
        terms = Place(readable=(f"(0.02 * {i})",), counters=(i,))
        if self.random.random() < 0.5:
            terms = replace(at, counters=(*at.counters, i))
        body = line(f"{total} += sin({{}}) / {rounds}", self.value(terms))
        header = f"for (int {i} = 0; {i} < {rounds}; {i}++)", f"for {i} in range({rounds})"
        start = Code(f"double {total} = q;\n", f"{total} = q\n")
        return joined([start, nested(*header, body), line(f"{{}} = sin({total})", self.target(at))])

    def call(self, at: Place) -> Code:
        if not self.functions or not at.arrays or at.rounds > 20:
            return self.assignment(at)
        function, (array, _) = self.random.choice(self.functions), self.random.choice(at.arrays)
        result = self.name("r")
        operands = f"{function}({{}}, {array}, n)"
        return joined(
            [
                spell(f"pair {result} = {operands};\n", f"{result} = {operands}\n", self.value(at)),
                spell(
                    f"{{}} = sin({result}.u - {result}.w);\n",
                    f"{{}} = sin({result}[0] - {result}[1])\n",
                    self.target(at),
                ),
            ]
        )

    def fill(self, at: Place) -> Code:
        name = self.random.choice(list(OUTPUTS))
        axes, count = OUTPUTS[name]
        operands = [self.index(at, str(BINS))] * axes + [self.value(at)]
        operands += [spell("2 + sin({})", None, self.value(at, 1))] * (count - 1)
        return line(f"fill({name}{', {}' * len(operands)})", *operands)

    def leave(self, at: Place) -> Code:
        if at.jumps and self.random.random() < 0.8:
            return line(self.random.choice(at.jumps))
        return self.result(at) if at.returns else line("return")

    def result(self, at: Place) -> Code:
        return spell("return (pair){{{}, {}}};\n", "return {}, {}\n", self.value(at), self.leaf(at))

    def variable(self, at: Place) -> tuple[Code, Place]:
        name = self.name("v")
        if self.straight or (self.random.random() < 0.6 and at.arrays):
            code = spell(f"double {name} = sin({{}});\n", f"{name} = sin({{}})\n", self.value(at))
            return code, replace(at, scalars=(*at.scalars, name))
        length = self.random.choice(["3", "4", "67", "len(t)", "2 * len(t) + 1"])
        code = Code(f"double {name}[{length}];\n", f"{name} = [0.0] * ({length})\n")
        return code, replace(at, arrays=(*at.arrays, (name, length)))

    def block(self, at: Place, most: int, may_leave: bool = False) -> Code:
        makers: list[Callable[[Place], Code]] = [self.assignment] * 5
        loop, summation = (self.poison,) * 2 if self.straight else (self.loop, self.summation)
        makers += [self.fill, self.poison, self.call, summation]
        makers += [self.branch, self.branch, loop, loop] * (at.depth < 3)
        parts = []
        for _ in range(self.random.randint((most + 1) // 2, most)):
            if self.random.random() < 0.15 or not at.arrays:
                declaration, at = self.variable(at)
                parts.append(declaration)
            parts.append(self.random.choice(makers)(at))
        if may_leave and self.random.random() < (0.5 if at.jumps else 0.15):
            parts.append(self.leave(at))
        if not at.depth:
            parts.append(self.result(at) if at.returns else joined([self.fill(at), self.fill(at)]))
        return joined(parts)

    def function(self) -> Code:
        name = self.name("f")
        at = Place(("x",), (), (("a", "len(a)"),), ("n",), returns=True, rounds=4)
        body = self.block(at, 3)
        self.functions.append(name)
        return nested(f"pair {name}(double x, double a[], int n)", f"def {name}(x, a, n)", body)

    def event(self, size: int) -> Code:
        start = Code(
            "int n = event_number();\n"
            "double x = 0.17 * n - 0.81, y = t[n % len(t)][1] * q, z = p[0];\n",
            "x, y, z = 0.17 * n - 0.81, t[n % len(t)][1] * q, p[0]\n",
        )
        for name in "yz" * self.straight:
            terms = self.random.sample(range(WIDE), self.random.randint(9, WIDE))
            total = " + ".join(f"sin(p[{i}] * (x + {i}))" for i in terms)
            start = joined([start, line(f"{name} += 0.3 * ({total})")])
        body = self.block(Place(("y", "z"), ("x",), counters=("n",)), size)
        return nested("void event(void)", "def event(n)", joined([start, body]))


def generate(seed: int, size: int, straight: bool = False) -> Smooth:
    random = Random(f"smooth {seed}")
    author = Author(random, straight)
    code = author.event(size) if straight else joined([author.function(), author.event(size)])
    width = WIDE if straight else NARROW
    values = [random.uniform(0.2, 1) * random.choice([-1, 1]) for _ in range(1 + width)]
    table = [(0.0, math.sin(3 * i + seed)) for i in range(random.randint(2, 5))]
    text = indented(HEAD.replace("WIDTH", str(width)) + code.c)
    return Smooth(f"smooth-{seed}", text, code.python, values, table)


def mismatches(kernel: Smooth, outputs: dict[str, Any]) -> list[str]:
    """Compares the "outputs" of a run that has Hessians with the oracle."""
    found = []
    for name, cells in kernel.expected().items():
        given, binned = outputs[name], OUTPUTS[name][0]
        for bin_, cell in enumerate(cells):
            if cell is None:
                continue
            grad, hessian = 0 * cell.grad, 0 * cell.hessian
            if "grad" in given:  # bins that do not depend on the params have none
                parts = given["grad"]["q"], given["grad"]["p"], given["hessian"]
                q, p, matrix = (part[bin_ + 1] if binned else part for part in parts)
                grad, hessian = np.array([q, *p], float), np.array(matrix, float)
            for what, ours, theirs in ("grad", grad, cell.grad), ("hessian", hessian, cell.hessian):
                if not np.abs(ours - theirs).max() <= 1e-9 * (1 + np.abs(theirs).max()):
                    found.append(f"{what} of {name}[{bin_}]:\n{ours}\nand not\n{theirs}")
    return found
