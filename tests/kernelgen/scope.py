"""What the code at one point of a random kernel can see, and what it may do there."""

from dataclasses import dataclass, field, replace

from .tree import Scalar


@dataclass(frozen=True)
class Variable:
    """A scalar, or an array of them: `x`, `(*p)`, `s.values`, `Muon_pt`."""

    text: str
    type: Scalar
    lengths: tuple[str, ...] = ()  # an expression for each dimension
    writable: bool = True
    may_be_empty: bool = False


@dataclass(frozen=True)
class Struct:
    name: str
    members: tuple[Variable, ...]

    def variables(self, prefix: str) -> tuple[Variable, ...]:
        return tuple(replace(member, text=prefix + member.text) for member in self.members)


@dataclass(frozen=True)
class Parameter:
    type: Scalar | Struct
    passing: str = "value"  # or "pointer", or "array", which a length follows


@dataclass(frozen=True)
class Function:
    name: str
    result: Scalar | Struct
    parameters: tuple[Parameter, ...]

    @property
    def takes_only_numbers(self) -> bool:
        return all(p.passing == "value" and isinstance(p.type, Scalar) for p in self.parameters)


@dataclass(frozen=True)
class Output:
    name: str
    coordinates: tuple[tuple[str, ...], ...] = ()  # for each axis, its categories if it has any
    values: tuple[str, ...] = ()  # each "integer", "finite" or "any"
    fields: tuple[Scalar, ...] = ()  # of a row
    keys: tuple[tuple[int, Scalar], ...] = ()  # the axes that have keys, and their types


@dataclass(frozen=True)
class Scope:
    variables: tuple[Variable, ...] = ()
    structs: tuple[tuple[str, Struct], ...] = ()  # whole objects, whose members are variables too
    result: Scalar | Struct | None = None  # of the enclosing function
    depth: int = 0
    loops: int = 0
    can_break: bool = False

    def plus(self, *variables: Variable) -> "Scope":
        return replace(self, variables=self.variables + variables)

    def plus_struct(self, text: str, struct: Struct) -> "Scope":
        scope = self.plus(*struct.variables(text + "."))
        return replace(scope, structs=(*self.structs, (text, struct)))


@dataclass
class World:
    """What the whole kernel shares."""

    plain: bool  # it must also be C, with no undefined or unspecified behaviour under -fwrapv
    structs: list[Struct] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    library_calls: int = 0  # how many more are allowed: each one is long to compile
    carelessness: float = 0  # the chance that a guard is a little too loose
    names: int = 0

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}_{self.names}"
