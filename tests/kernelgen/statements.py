"""Random statements and functions, whose branches and loops diverge from event to event."""

from collections.abc import Callable
from dataclasses import replace

from .expressions import Expressions
from .scope import Function, Output, Parameter, Scope, Struct, Variable
from .tree import BOOL, DOUBLE, INT, UINT, Expression, Node, Scalar, Statement, joined

Maker = Callable[[Scope], Node]

MOST_DEPTH, MOST_LOOPS = 3, 2


class Statements(Expressions):
    def block(self, scope: Scope, count: int) -> tuple[Node, Scope]:
        """Some statements, and the scope after the last."""
        statements = []
        for _ in range(count):
            if self.chance(0.2):
                declaration, scope = self.declaration(scope)
                statements.append(declaration)
            statements.append(self.statement(scope))
        return Node(*statements), scope

    def body(self, scope: Scope, most: int = 3) -> Node:
        return self.block(replace(scope, depth=scope.depth + 1), self.random.randint(1, most))[0]

    def statement(self, scope: Scope) -> Node:
        nesting = max(MOST_DEPTH - scope.depth, 0) / MOST_DEPTH
        looping = nesting * (scope.loops < MOST_LOOPS)
        maker: Maker = self.weighted(
            (6, self.assignment),
            (2, self.call_statement),
            (3 * (scope.result is None), self.observation),
            (3 * bool(self.world.outputs), self.any_fill),
            (0.5, self.guarded_store),
            (0.3, self.assertion),
            (0.3 * (not self.world.plain), self.print_statement),
            (0.2 + 1.5 * scope.can_break + 0.5 * (scope.result is not None), self.jump),
            (4 * nesting, self.branch),
            (1 * nesting, self.switch),
            (3 * looping, self.counted_loop),
            (2 * looping, self.array_loop),
        )
        return maker(scope)

    # ---- Declarations

    def initialiser(self, scope: Scope, scalar: Scalar, lengths: tuple[str, ...]) -> Node:
        if not lengths:
            return self.fitting(scope, scalar, 1)
        count = self.random.randint(1, min(int(lengths[0]), 3))
        items = joined(", ", [self.initialiser(scope, scalar, lengths[1:]) for _ in range(count)])
        return Node("{", items, "}")

    def struct_value(self, scope: Scope, struct: Struct) -> Node:
        objects = [text for text, kind in scope.structs if kind == struct]
        if len(objects) > 1 and self.chance(0.3):
            yes, no = self.random.sample(objects, 2)
            return Node("(", self.condition(scope, 1), f" ? {yes} : {no})")
        if objects and self.chance(0.6):
            return Node(self.random.choice(objects))
        members = [self.initialiser(scope, m.type, m.lengths) for m in struct.members]
        return Node(f"({struct.name}){{", joined(", ", [*members]), "}")

    def declaration(self, scope: Scope) -> tuple[Node, Scope]:
        scalar, roll = self.scalar(), self.random.random()
        lists = [v for v in scope.variables if v.may_be_empty]
        if roll < 0.15 and self.world.structs:
            return self.struct_declaration(scope, self.random.choice(self.world.structs))
        if roll < 0.3 and lists and not self.world.plain:
            return self.list_sized_declaration(scope, self.random.choice(lists))
        if roll < 0.5:
            name = self.world.name("array")
            lengths = tuple(self.random.choice([["2"], ["5"], ["8"], ["19"], ["3", "2"]]))
            text = f"{scalar.name} {name}{''.join(f'[{n}]' for n in lengths)}"
            zeroed = not self.world.plain and self.chance(0.3)
            start = Node() if zeroed else Node(" = ", self.initialiser(scope, scalar, lengths))
            return Statement(text, start, ";\n"), scope.plus(Variable(name, scalar, lengths))
        if roll < 0.6:
            name, target = self.world.name("pointer"), self.target(scope)
            address = self.element(scope, target, 1)
            pointer = Statement(f"{target.type.name} *{name} = &", address, ";\n")
            return pointer, scope.plus(Variable(f"(*{name})", target.type))
        name = self.world.name("local")
        value = self.fitting(scope, scalar, 2)
        return Statement(f"{scalar.name} {name} = ", value, ";\n"), scope.plus(
            Variable(name, scalar)
        )

    def struct_declaration(self, scope: Scope, struct: Struct) -> tuple[Node, Scope]:
        name, value = self.world.name("object"), self.struct_value(scope, struct)
        if self.chance(0.6):
            single = Statement(f"{struct.name} {name} = ", value, ";\n")
            return single, scope.plus_struct(name, struct)
        index = self.name_of(scope, False).text
        several = Statement(f"{struct.name} {name}[3] = {{[1] = ", value, "};\n")
        scope = scope.plus_struct(f"{name}[1]", struct)
        return several, scope.plus_struct(f"{name}[(unsigned){index} % 3]", struct)

    def list_sized_declaration(self, scope: Scope, source: Variable) -> tuple[Node, Scope]:
        name, scalar, size = self.world.name("sized"), self.scalar(), source.lengths[0]
        extent = self.random.choice([size, size, f"{size} + 1", f"{size} * {size}"])
        array = Variable(name, scalar, (f"len({name})",), may_be_empty=True)
        declaration = Statement(f"{scalar.name} {name}[{extent}];\n")
        value = self.fitting(scope.plus(Variable("at", INT, writable=False)), scalar, 1)
        loop = Statement(f"for (int at = 0; at < len({name}); at++) {name}[at] += ", value, ";\n")
        return Node(declaration, loop), scope.plus(array)

    # ---- Simple statements

    def target(self, scope: Scope) -> Variable:
        return self.recent([v for v in scope.variables if v.writable and not v.may_be_empty])

    def assignment(self, scope: Scope) -> Node:
        if scope.structs and self.chance(0.1):
            text, struct = self.random.choice(scope.structs)
            return Statement(f"{text} = ", self.struct_value(scope, struct), ";\n")
        target = self.target(scope)
        place = self.element(scope, target, 1)
        if target.type != BOOL and self.chance(0.1):
            return Statement(place, self.random.choice(["++", "--"]), ";\n")
        operators = ["=", "=", "+=", "-=", "*=", "/=" if target.type.real else "^="]
        value = self.fitting(scope, target.type, self.random.randint(1, 3))
        return Statement(place, f" {self.random.choice(operators)} ", value, ";\n")

    def guarded_store(self, scope: Scope) -> Node:
        arrays = [v for v in scope.variables if v.writable and len(v.lengths) == 1]
        if not arrays:
            return self.assignment(scope)
        array, index = self.recent(arrays), f"{self.name_of(scope, False).text} % 11"
        store = f"if ({index} >= 0 && {index} < {array.lengths[0]}) {array.text}[{index}] = "
        return Statement(store, self.fitting(scope, array.type, 1), ";\n")

    def print_statement(self, scope: Scope) -> Node:
        return Statement('printf("%g\\n", (double)', self.fitting(scope, DOUBLE, 2), ");\n")

    def assertion(self, scope: Scope) -> Node:
        name = self.name_of(scope, False).text
        return Statement(f"if ({name} & 2) assert({name} & 6);\n")

    def observation(self, scope: Scope) -> Node:
        """Makes a value count towards the result, whatever it is."""
        value = self.number(scope, self.random.randint(0, 3))
        return Statement("hash = mix(hash, ", self.as_word(value), ");\n")

    @staticmethod
    def as_word(value: Expression) -> Node:
        return Node("word_of(", value, ")") if value.type.real else value

    def argument(self, scope: Scope, parameter: Parameter) -> Node | None:
        kind = parameter.type
        if isinstance(kind, Struct):
            if parameter.passing == "value":
                return self.struct_value(scope, kind)
            objects = [text for text, struct in scope.structs if struct == kind]
            return Node("&", self.random.choice(objects)) if objects else None
        if parameter.passing == "value":
            return self.fitting(scope, kind, 1)
        fits = [v for v in scope.variables if v.type == kind and v.writable]
        if parameter.passing == "pointer":
            fits = [v for v in fits if not v.may_be_empty]
            return Node("&", self.element(scope, self.random.choice(fits), 0)) if fits else None
        arrays = [f"{v.text}, {v.lengths[0]}" for v in fits if len(v.lengths) == 1]
        arrays += [f"&{v.text}, 1" for v in fits if not v.lengths][:1]
        return Node(self.random.choice(arrays)) if arrays else None

    def call_statement(self, scope: Scope, function: Function | None = None) -> Node:
        if not self.world.functions:
            return self.assignment(scope)
        function = function or self.random.choice(self.world.functions)
        arguments = [self.argument(scope, parameter) for parameter in function.parameters]
        if None in arguments:
            return self.assignment(scope)
        call = Node(function.name, "(", joined(", ", [a for a in arguments if a]), ")")
        # The result goes to a plain name, as C would not order an index against the call.
        if isinstance(function.result, Struct):
            names = [text for text, struct in scope.structs if struct == function.result]
        else:
            real = function.result.real
            scalars = [v for v in scope.variables if v.writable and not v.lengths]
            names = [v.text for v in scalars if v.type.real or not real]
        names = [name for name in names if "[" not in name]
        return Statement(f"{self.recent(names)} = " if names else "", call, ";\n")

    def any_fill(self, scope: Scope) -> Node:
        return self.fill(scope, self.random.choice(self.world.outputs))

    def coordinate(self, scope: Scope, categories: tuple[str, ...]) -> str | Node:
        if categories and self.chance(0.3):
            return f'"{self.random.choice(categories)}"'
        if categories:
            return Node("(unsigned)", self.integer(scope, 1), f" % {len(categories)}")
        if self.chance(0.4):  # often exactly on an edge
            step = self.random.choice(["", " * 0.1", " / 10.0", " * 0.25f"])
            return Node("(", self.integer(scope, 1), f" % 23){step}")
        return self.real(scope, 1) if self.chance(0.8) else self.integer(scope, 0)

    def value(self, scope: Scope, kind: str) -> Node:
        if kind == "integer":
            return self.integer(scope, 1)
        value = self.real(scope, self.random.randint(0, 2))
        if kind == "any" or self.world.carelessness:
            return value
        return Node("tame_float(" if value.type.bits == 32 else "tame(", value, ")")

    def fill(self, scope: Scope, output: Output) -> Node:
        arguments: list[str | Node] = [output.name]
        arguments += [self.coordinate(scope, names) for names in output.coordinates]
        for axis, scalar in output.keys:
            few = self.random.choice(["", " % 7", " % 7"])
            arguments[1 + axis] = Node(f"({scalar.name})(", self.integer(scope, 1), f"{few})")
        arguments += [self.value(scope, kind) for kind in output.values]
        arguments += [self.fitting(scope, scalar, 1) for scalar in output.fields]
        return Statement("fill(", joined(", ", arguments), ");\n")

    # ---- Control

    def result(self, scope: Scope) -> Node:
        if isinstance(scope.result, Struct):
            return Node("return ", self.struct_value(scope, scope.result), ";\n")
        if scope.result:
            return Node("return ", self.fitting(scope, scope.result, 2), ";\n")
        return Node("return hash;\n")

    def jump(self, scope: Scope) -> Node:
        test: Node = self.condition(scope, 1)
        jumps = ["break;\n"] * scope.can_break + ["continue;\n"] * (scope.loops > 0)
        if jumps and self.chance(0.8):
            return Statement("if (", test, ") ", self.random.choice(jumps))
        if scope.result is None:  # most events should reach the end
            test = Node(test, f" && seed % 13 == {self.random.randrange(13)}")
        return Statement("if (", test, ") ", self.result(scope))

    def branch(self, scope: Scope) -> Node:
        parts: list[str | Node] = ["if (", self.condition(scope, 2), ") {\n", self.body(scope)]
        if self.chance(0.2):
            parts += ["} else if (", self.condition(scope, 1), ") {\n", self.body(scope, 2)]
        if self.chance(0.5):
            parts += ["} else {\n", self.body(scope, 2)]
        return Statement(*parts, "}\n")

    def switch(self, scope: Scope) -> Node:
        labels = [f"case {n}" for n in self.random.sample(range(-1, 5), 3)]
        if self.chance(0.7):
            labels[self.random.randrange(3)] = "default"
        inner = replace(scope, can_break=True)
        cases = [
            Statement(f"{label}: {{\n", self.body(inner, 1), "break;\n" * self.chance(0.6), "}\n")
            for label in labels
        ]
        return Statement("switch ((int)(", self.integer(scope, 1), " % 5)) {\n", *cases, "}\n")

    def loop_body(self, scope: Scope, *variables: Variable) -> Node:
        return self.body(replace(scope.plus(*variables), loops=scope.loops + 1, can_break=True), 4)

    def counted_loop(self, scope: Scope) -> Node:
        name = self.world.name("i")
        trips: str | Node = Node("(int)((unsigned)", self.integer(scope, 1), " % 6)")
        if self.chance(0.25):
            trips = str(self.random.randint(1, 4))
        body = self.loop_body(scope, Variable(name, INT, writable=False))
        start, form = Node(f"{{\nint {name} = ", trips, ";\n"), self.random.randrange(4)
        if form == 0:
            return Statement(start, f"while ({name}-- > 0) {{\n", body, "}\n}\n")
        if form == 1:
            return Statement(start, "do {\n", body, f"}} while (--{name} > 0);\n}}\n")
        if form == 2:
            return Statement(start, f"for (;;) {{\nif ({name}-- <= 0) break;\n", body, "}\n}\n")
        return Statement(f"for (int {name} = 0; {name} < ", trips, f"; {name}++) {{\n", body, "}\n")

    def array_loop(self, scope: Scope) -> Node:
        arrays = [v for v in scope.variables if v.lengths]
        lists = [v for v in arrays if v.may_be_empty]
        length = self.recent(lists if lists and self.chance(0.7) else arrays).lengths[0]
        name = self.world.name("i")
        items = [
            Variable(f"{v.text}[{name}]", v.type, v.lengths[1:], v.writable)
            for v in arrays
            if v.lengths[0] == length
        ]
        below, last = self.guard("<", "<="), self.guard("0", "-1")
        header = self.random.choice(
            [
                f"for (int {name} = 0; {name} {below} {length}; {name}++) {{\n",
                f"for (int {name} = {length} - 1; {name} >= {last}; {name} -= 2) {{\n",
            ]
        )
        body = self.loop_body(scope, Variable(name, INT, writable=False), *items, *items)
        return Statement(header, body, "}\n")

    # ---- Functions

    def function(self, scope: Scope, statements: int) -> Node:
        """Defines a helper. In a plain kernel, only its pointers give it side effects."""
        parameters = [Parameter(self.random.choice([INT, UINT])), Parameter(DOUBLE)]
        result: Scalar | Struct = self.scalar()
        if self.world.functions and self.chance(0.8):
            kinds: list[Scalar | Struct] = [INT, DOUBLE, self.scalar(), *self.world.structs]
            for kind in self.random.choices(kinds, k=self.random.randint(1, 3)):
                ways = ["pointer", "value" if isinstance(kind, Struct) else "array"]
                parameters.append(Parameter(kind, self.random.choice(ways)))
            result = self.random.choice([result, *self.world.structs])

        declarations = []
        scope = replace(scope, result=result, depth=1, loops=0)
        for parameter in parameters:
            name, kind = self.world.name("p"), parameter.type
            pointer = parameter.passing != "value"
            declarations.append(f"{kind.name} {'*' * pointer}{name}")
            if isinstance(kind, Struct):
                scope = scope.plus_struct(f"(*{name})" if pointer else name, kind)
            elif parameter.passing == "array":
                declarations.append(f"int {name}_count")
                scope = scope.plus(Variable(name, kind, (f"{name}_count",), may_be_empty=True))
            else:
                scope = scope.plus(Variable(f"(*{name})" if pointer else name, kind))

        # Each helper calls at most one other, or the work would grow with every one of them.
        known, self.world.functions = self.world.functions, self.world.functions[:1]
        body, scope = self.block(scope, statements)
        end = self.result(scope)
        name = self.world.name("helper")
        self.world.functions = [*known, Function(name, result, tuple(parameters))]
        header = f"\nstatic {result.name} {name}({', '.join(declarations)}) {{\n"
        return Statement(header, Statement("unsigned tick = 1;\n"), body, end, "}\n")
