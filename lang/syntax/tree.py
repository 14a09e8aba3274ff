"""The syntax tree. Its leaves are tokens; keywords and punctuation are left out of it."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from lang.ir.logic import Span
from lang.values import Value


class Node(Struct, gc=False):
    """A rule of the grammar with its `parts`, or a token with its `text` as written.

    A token's kind is NAME, CAP, WILD, NUMBER, STRING, COMMENT, or a symbol or reserved word in
    its ASCII spelling. `value` is a name in normal form, or a number. The parts of a STRING
    are TEXT pieces, whose values have their escapes undone, and interpolated NAMEs.
    """

    kind: str
    span: Span
    parts: tuple[Node, ...] = ()
    text: str = ""
    value: Value = None
    depth: int = 0

    @property
    def head(self) -> Node:
        """The name of a declaration, or of a `term` or `call`, which may be that name alone."""
        node = self
        while node.parts:
            node = node.parts[0]
        return node

    @property
    def name(self) -> str:
        return str(self.head.value)

    @property
    def args(self) -> tuple[Node, ...]:
        return self.parts[1:]

    def find(self, kind: str) -> Node | None:
        return next((part for part in self.parts if part.kind == kind), None)

    def all(self, *kinds: str) -> list[Node]:
        return [part for part in self.parts if part.kind in kinds]

    def inside(self, kind: str) -> list[Node]:
        """The parts of every part of that kind."""
        return [inner for part in self.parts if part.kind == kind for inner in part.parts]

    def walk(self) -> Iterator[Node]:
        """This node and all below it, in source order."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            if node.parts:
                pending += node.parts[::-1]

    def shape(self) -> list[tuple[str, Value, int]]:
        """What is left without places and spellings: equal for texts that differ only in those."""
        shape = [(node.kind, node.value, len(node.parts)) for node in self.walk()]
        return [("CAP", "String", 0) if item == ("CAP", "Word", 0) else item for item in shape]


class Parsed(Struct):
    """One file. `tokens` and `comments` together are all of its text but the white space.

    After a syntax error `tree` lacks the spoiled declarations, or is None.
    """

    tree: Node | None
    tokens: list[Node]
    comments: list[Node]
