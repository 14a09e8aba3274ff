"""What a condition tells about which values are not `none`.

It goes by how things are written, so it is known before any variable of the condition is bound.
"""

from __future__ import annotations

from lang.check.context import Path, Scope
from lang.syntax.tree import Node


def is_none(node: Node) -> bool:
    return node.kind == "NAME" and node.value == "none"


def path_of(node: Node) -> Path:
    if node.kind == "select":
        return (*path_of(node.parts[0]), (".", node.parts[1].value, 0))
    return tuple(node.shape())


def present_if(node: Node, holds: bool) -> set[Path]:
    """What cannot be `none` once the condition is known to hold, or known not to."""
    if node.kind == "not":
        return present_if(node.parts[0], not holds)
    if node.kind in ("and", "or"):
        found = [present_if(part, holds) for part in node.parts]
        return set.union(*found) if (node.kind == "and") == holds else set.intersection(*found)
    if tested := _tested(node):
        return {path_of(tested)} if (node.parts[1].kind == "!=") == holds else set()
    return set()


def narrowed(scope: Scope, node: Node, holds: bool) -> Scope:
    """A scope for what comes after the condition has been found to hold, or not to."""
    inner = Scope(scope)
    inner.present = present_if(node, holds)
    return inner


def is_plain(node: Node) -> bool:
    """Whether it only tests a name or a field for `none`, and so cannot fail."""
    tested = _tested(node)
    return tested is not None and all(part.kind in ("NAME", "select") for part in tested.walk())


def _tested(node: Node) -> Node | None:
    if node.kind != "comparison" or len(node.parts) != 3 or node.parts[1].kind not in ("=", "!="):
        return None
    left, _, right = node.parts
    return left if is_none(right) else right if is_none(left) else None
