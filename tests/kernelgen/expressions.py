"""Random expressions, many of which would fault if their guards were ignored."""

from collections.abc import Callable
from random import Random
from typing import TypeVar

from .scope import Scope, Variable, World
from .tree import (
    BOOL,
    DOUBLE,
    FLOAT,
    INT,
    INT64,
    INTEGERS,
    SCALARS,
    UINT,
    UINT64,
    Expression,
    Node,
    Scalar,
    common,
    joined,
)

T = TypeVar("T")
Maker = Callable[[Scope, int], Expression]

SUFFIXES = {INT: "", UINT: "u", INT64: "L", UINT64: "UL"}
USUAL_REALS = ["0.5", "1.0", "2.0", "0.1", "3.25", "10.0", "1e-3", "0.75", "7.0", "0x1.8p4"]
RARE_REALS = {
    FLOAT: ["0.0", "1e30", "0x1p-140", "0x1.fffffep127", "16777216.0", "1e-30"],
    DOUBLE: ["0.0", "1e300", "0x1p-1060", "0x1.fffffffffffffp1023", "0x1p53", "1e-300"],
}
# C says exactly what these give, so the oracle may use them too.
EXACT_FUNCTIONS = {"sqrt": 1, "fabs": 1, "floor": 1, "ceil": 1, "trunc": 1, "rint": 1, "fma": 3}
SHORT_FUNCTIONS = {"fmin": 2, "fmax": 2, "copysign": 2, "round": 1}
LONG_FUNCTIONS = {"exp": 1, "log": 1, "sin": 1, "atan2": 2, "pow": 2, "hypot": 2, "fmod": 2}


class Expressions:
    def __init__(self, random: Random, world: World) -> None:
        self.random = random
        self.world = world

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def weighted(self, *choices: tuple[float, T]) -> T:
        weights, items = zip(*choices, strict=True)
        chosen: T = self.random.choices(items, weights)[0]
        return chosen

    def guard(self, tight: str, *loose: str) -> str:
        """The right text, or now and then a near miss, whose check the compiler must not drop."""
        careless = self.world.carelessness and self.chance(self.world.carelessness)
        return self.random.choice(loose) if careless else tight

    def recent(self, items: list[T]) -> T:
        """Prefers what was declared last, so that locals are not lost among the inputs."""
        return items[max(self.random.randrange(len(items)) for _ in range(2))]

    def scalar(self) -> Scalar:
        return self.random.choice([*SCALARS, INT, INT, FLOAT, DOUBLE, DOUBLE])

    def literal(self, scalar: Scalar) -> Expression:
        sign = self.random.choice(["", "", "-"])
        if scalar.real:
            digits = self.random.choice(RARE_REALS[scalar] if self.chance(0.15) else USUAL_REALS)
            return Expression(scalar, f"({sign}{digits}{'f' if scalar == FLOAT else ''})")
        wide = scalar.promoted
        value = self.weighted(
            (6, self.random.randrange(10)),
            (1, scalar.high),
            (1, 1 << self.random.randrange(max(scalar.bits - 1, 1))),
            (2, self.random.randint(0, scalar.high)),
        )
        if wide.signed and self.chance(0.05):
            return Expression(wide, f"(-{wide.high}{SUFFIXES[wide]} - 1)")
        return Expression(wide, f"({sign}{value}{SUFFIXES[wide]})")

    def name_of(self, scope: Scope, real: bool) -> Variable:
        """A variable that a guard can mention twice."""
        return self.recent([v for v in scope.variables if not v.lengths and v.type.real == real])

    def element(self, scope: Scope, variable: Variable, depth: int) -> Node:
        """The variable itself, or one of its elements. It must not be empty."""
        parts: list[str | Node] = [variable.text]
        for length in variable.lengths:
            if length.isdigit() and self.chance(0.3):
                parts.append(f"[{self.random.randrange(int(length))}]")
            else:
                index = self.integer(scope, min(depth, 1) - 1)
                bound = self.guard(f" % {length}", f" % ({length} + 1)", f" & {length}")
                parts += [self.guard("[(unsigned)", "[(int)"), index, bound, "]"]
        return Node(*parts)

    def read(self, scope: Scope, real: bool, depth: int) -> Expression:
        variable = self.recent(
            [v for v in scope.variables if v.type.real == real and (depth >= 0 or not v.lengths)]
        )
        if not variable.may_be_empty and (len(variable.lengths) != 1 or self.chance(0.7)):
            return Expression(variable.type, self.element(scope, variable, depth))
        index = f"(int)({self.name_of(scope, False).text} % {self.random.randint(3, 9)})"
        inside = f"{index} >= {self.guard('0', '-1')} && {index} {self.guard('<', '<=')} "
        inside += variable.lengths[0]
        item = Variable(f"{variable.text}[{index}]", variable.type, variable.lengths[1:])
        element = self.element(scope, item, depth)
        return Expression(variable.type.promoted, f"({inside} ? ", element, " : 1)")

    def number(self, scope: Scope, depth: int) -> Expression:
        return self.real(scope, depth) if self.chance(0.5) else self.integer(scope, depth)

    def fitting(self, scope: Scope, scalar: Scalar, depth: int) -> Expression:
        """Something that can be converted to a type."""
        if scalar == BOOL:
            return self.condition(scope, depth)
        if not scalar.real or self.chance(0.2):
            return self.integer(scope, depth)
        return self.real(scope, depth)

    def integer(self, scope: Scope, depth: int) -> Expression:
        if depth <= 0 or self.chance(0.1):
            if self.chance(0.2):
                return self.literal(self.random.choice(INTEGERS))
            return self.read(scope, False, depth)
        maker: Maker = self.weighted(
            (8, self.integer_arithmetic),
            (2, self.shift),
            (2, self.quotient),
            (1.5, self.integer_unary),
            (2, self.truncation),
            (1, self.condition),
            (1, lambda scope, depth: self.choice(scope, depth, self.integer)),
            (1, lambda scope, depth: self.call(scope, depth, False)),
            (0 if self.world.plain else 1, self.side_effect),
        )
        return maker(scope, depth - 1)

    def real(self, scope: Scope, depth: int) -> Expression:
        if depth <= 0 or self.chance(0.1):
            if self.chance(0.2):
                return self.literal(self.random.choice([FLOAT, DOUBLE]))
            return self.read(scope, True, depth)
        maker: Maker = self.weighted(
            (8, self.real_arithmetic),
            (4, self.mathematics),
            (3, self.real_unary),
            (1, lambda scope, depth: self.choice(scope, depth, self.real)),
            (1, lambda scope, depth: self.call(scope, depth, True)),
        )
        return maker(scope, depth - 1)

    def condition(self, scope: Scope, depth: int) -> Expression:
        """A truth value, which usually differs from one event to the next."""
        roll = self.random.random()
        if depth > 0 and roll < 0.25:
            left, right = self.condition(scope, depth - 1), self.condition(scope, depth - 1)
            operator = self.random.choice([" && ", " || ", " && !", " ^ ", " & ", " == "])
            return Expression(INT, "(", left, operator, right, ")")
        if roll < 0.55:
            bits = f" >> {self.random.randrange(4)} & {self.random.choice([1, 1, 3])}) == 0)"
            return Expression(INT, "((", self.integer(scope, depth - 1), bits)
        if roll < 0.6:
            return Expression(INT, "(!", self.number(scope, depth - 1), ")")
        operator = self.random.choice(["<", "<=", ">", ">=", "<", ">", "==", "!="])
        left, right = self.number(scope, depth - 1), self.number(scope, depth - 1)
        return Expression(INT, "(", left, f" {operator} ", right, ")")

    def binary(self, left: Expression, operators: str, right: Expression) -> Expression:
        operator = f" {self.random.choice(operators)} "
        return Expression(common(left.type, right.type), "(", left, operator, right, ")")

    def integer_arithmetic(self, scope: Scope, depth: int) -> Expression:
        return self.binary(self.integer(scope, depth), "++--**^^&|", self.integer(scope, depth))

    def real_arithmetic(self, scope: Scope, depth: int) -> Expression:
        left, right = self.real(scope, depth), self.fitting(scope, DOUBLE, depth)
        if self.chance(0.5):
            left, right = right, left
        return self.binary(left, "++--**/", right)

    def shift(self, scope: Scope, depth: int) -> Expression:
        value, count = self.integer(scope, depth), self.integer(scope, depth - 1)
        scalar = value.type.promoted
        amount: str | Node = count
        if self.chance(0.4):
            amount = str(self.random.randrange(scalar.bits))
        elif self.world.plain:
            amount = Node("(", count, f" & {scalar.bits - 1})")
        return Expression(scalar, "(", value, self.random.choice([" << ", " >> "]), amount, ")")

    def quotient(self, scope: Scope, depth: int) -> Expression:
        value, operator = self.integer(scope, depth), self.random.choice("/%")
        if self.chance(0.4):
            constant = self.random.choice([1, 2, 3, 7, 8, 10, -4, -5, 1000003])
            return Expression(value.type.promoted, "(", value, f" {operator} {constant})")
        variable = self.name_of(scope, False)
        divisor = variable.text if self.chance(0.3) else f"({variable.text} % 4)"
        guard = divisor + self.guard(" != 0", " >= 0", " != 1")
        guard += f" && {divisor} != -1" if self.world.plain else ""
        scalar = common(value.type, variable.type)
        return Expression(scalar, f"({guard} ? ", value, f" {operator} {divisor} : 1)")

    def integer_unary(self, scope: Scope, depth: int) -> Expression:
        value = self.integer(scope, depth)
        if self.chance(0.5):
            return Expression(value.type.promoted, "(", self.random.choice("-~"), value, ")")
        scalar = self.random.choice([BOOL, *INTEGERS])
        return Expression(scalar, f"(({scalar.name})", value, ")")

    def real_unary(self, scope: Scope, depth: int) -> Expression:
        if self.chance(0.25):
            value = self.real(scope, depth)
            return Expression(value.type, "(-", value, ")")
        scalar = self.random.choice([FLOAT, DOUBLE])
        return Expression(scalar, f"(({scalar.name})", self.number(scope, depth), ")")

    def truncation(self, scope: Scope, depth: int) -> Expression:
        """A cast from floating point, guarded as tightly as it can be."""
        del depth
        scalar, variable = self.random.choice(INTEGERS), self.name_of(scope, True)
        scale = self.random.choice(["", "", f" * 0x1p{scalar.bits - 3}f"])
        value = f"({variable.text}{scale})"
        inside = f"{value} > {scalar.low - 1}.0 && {value} < {scalar.high + 1}.0"
        inside = self.guard(inside, f"!({value} < 0 || {value} > 99)", f"fabs({value}) <= 0x1p31")
        return Expression(scalar.promoted, f"({inside} ? ({scalar.name}){value} : 2)")

    def choice(self, scope: Scope, depth: int, maker: Maker) -> Expression:
        test, yes, no = self.condition(scope, depth), maker(scope, depth), maker(scope, depth)
        return Expression(common(yes.type, no.type), "(", test, " ? ", yes, " : ", no, ")")

    def mathematics(self, scope: Scope, depth: int) -> Expression:
        functions = EXACT_FUNCTIONS
        if self.world.library_calls > 0 and self.chance(0.1):
            self.world.library_calls -= 1
            functions = LONG_FUNCTIONS
        elif not self.world.plain and self.chance(0.25):
            functions = SHORT_FUNCTIONS
        name, count = self.random.choice(list(functions.items()))
        scalar = self.random.choice([FLOAT, DOUBLE])
        arguments = joined(", ", [self.real(scope, depth) for _ in range(count)])
        return Expression(scalar, name, "f(" if scalar == FLOAT else "(", arguments, ")")

    def call(self, scope: Scope, depth: int, real: bool) -> Expression:
        for function in self.random.sample(self.world.functions, len(self.world.functions)):
            result = function.result
            if isinstance(result, Scalar) and result.real == real and function.takes_only_numbers:
                types = [p.type for p in function.parameters if isinstance(p.type, Scalar)]
                arguments = joined(", ", [self.fitting(scope, t, depth - 1) for t in types])
                return Expression(result, function.name, "(", arguments, ")")
        return self.read(scope, real, depth)

    def side_effect(self, scope: Scope, depth: int) -> Expression:
        """Only left-to-right evaluation gives these a meaning. No guard ever mentions `tick`."""
        if self.chance(0.3):
            return Expression(UINT, "(tick += ", self.integer(scope, depth), ")")
        return Expression(UINT, self.random.choice(["(tick++)", "(--tick)", "tick"]))
