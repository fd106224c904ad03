"""Source text as a tree, whose statements and expressions the shrinker can take out one by one."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Scalar:
    """An arithmetic type of C."""

    name: str
    bits: int
    signed: bool = True
    real: bool = False

    @property
    def low(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    @property
    def high(self) -> int:
        return (1 << self.bits - self.signed) - 1

    @property
    def promoted(self) -> "Scalar":
        return INT if self.bits < INT.bits else self


BOOL = Scalar("bool", 1, signed=False)
INT8, UINT8 = Scalar("int8_t", 8), Scalar("uint8_t", 8, signed=False)
INT16, UINT16 = Scalar("short", 16), Scalar("uint16_t", 16, signed=False)
INT, UINT = Scalar("int", 32), Scalar("unsigned", 32, signed=False)
INT64, UINT64 = Scalar("int64_t", 64), Scalar("uint64_t", 64, signed=False)
FLOAT, DOUBLE = Scalar("float", 32, real=True), Scalar("double", 64, real=True)

INTEGERS = [INT8, UINT8, INT16, UINT16, INT, UINT, INT64, UINT64]
SCALARS = [BOOL, *INTEGERS, FLOAT, DOUBLE]


def common(a: Scalar, b: Scalar) -> Scalar:
    """The type that C's usual arithmetic conversions give."""
    return max(a.promoted, b.promoted, key=lambda t: (t.real, t.bits, not t.signed))


class Node:
    """Text, and other nodes. A plain Node is scaffolding, which the shrinker leaves in place."""

    def __init__(self, *parts: "str | Node") -> None:
        self.parts = list(parts)

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    def children(self) -> list["Node"]:
        return [part for part in self.parts if isinstance(part, Node)]

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children():
            yield from child.walk()


class Statement(Node):
    """A statement or a declaration, which may be removed."""


class Expression(Node):
    """An expression that binds as tightly as a name does, and may be replaced by a simpler one."""

    def __init__(self, scalar: Scalar, *parts: str | Node) -> None:
        super().__init__(*parts)
        self.type = scalar


def joined(separator: str, items: list[str | Node]) -> Node:
    return Node(*[part for item in items for part in (separator, item)][1:])


def indented(text: str) -> str:
    """Lays out text that has one statement on each line."""
    lines, depth = [], 0
    for line in (line.strip() for line in text.splitlines()):
        depth -= line.startswith("}")
        lines.append("    " * depth + line if line else "")
        depth += line.endswith("{")
    return "\n".join(lines) + "\n"
