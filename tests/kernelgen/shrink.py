"""Cuts a kernel down for as long as it still shows a bug."""

import time
from collections.abc import Callable, Iterator

from .tree import Expression, Node, Statement

Parts = list[str | Node]


def simpler(node: Node) -> Iterator[Parts]:
    """What might stand in a node's place. Some will not compile, and so will not show the bug."""
    if isinstance(node, Statement):
        yield []
        for child in node.children():
            if any(isinstance(part, Statement) for part in child.parts):
                yield ["{\n", child, "}\n"]
    elif isinstance(node, Expression):
        yield [f"({node.type.name})1"]
        for child in list(node.walk())[1:6]:
            if isinstance(child, Expression):
                yield [child] if child.type == node.type else [f"({node.type.name})", child]


class Shrinker:
    def __init__(self, shows_bug: Callable[[], bool], seconds: float) -> None:
        self.shows_bug = shows_bug
        self.deadline = time.monotonic() + seconds

    def attempt(self, changes: list[tuple[Node, Parts]]) -> bool:
        """Makes the changes, and keeps them if the text is shorter and the bug is still there."""
        if time.monotonic() > self.deadline:
            return False
        if sum(len(str(Node(*parts))) - len(str(node)) for node, parts in changes) >= 0:
            return False
        before = [(node, node.parts) for node, _ in changes]
        for node, parts in changes:
            node.parts = parts
        if self.shows_bug():
            return True
        for node, parts in before:
            node.parts = parts
        return False

    def remove(self, statements: list[Node]) -> None:
        """Removes what it can, by halves. The later half goes first, as it uses the earlier."""
        if not self.attempt([(node, []) for node in statements]) and len(statements) > 1:
            middle = len(statements) // 2
            self.remove(statements[middle:])
            self.remove(statements[:middle])

    def prune(self, node: Node) -> None:
        statements = outermost_statements(node)
        self.remove(statements)
        for statement in reversed(statements):
            self.prune(statement)

    def simplify(self, node: Node) -> None:
        any(self.attempt([(node, parts)]) for parts in simpler(node))
        for child in reversed(node.children()):
            self.simplify(child)


def outermost_statements(node: Node) -> list[Node]:
    found: list[Node] = []
    for child in node.children():
        found += [child] if isinstance(child, Statement) else outermost_statements(child)
    return found


def shrink(tree: Node, shows_bug: Callable[[], bool], seconds: float) -> None:
    """Edits the tree in place. `shows_bug` judges it as it stands."""
    shrinker, size = Shrinker(shows_bug, seconds), None
    while size != (size := len(str(tree))):
        shrinker.prune(tree)
        shrinker.simplify(tree)
