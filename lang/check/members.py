"""The members of a system: those written out, the numbered ones, and the facts that list them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from msgspec import Struct

from lang.check.constants import known
from lang.check.context import Context, report_twice
from lang.check.declarations import Declarations, members_of
from lang.diagnostics import quote
from lang.ir.agents import RelationSchema
from lang.ir.logic import Const, Expr
from lang.ir.processes import Column
from lang.syntax.tree import Node
from lang.types import INT, STRING
from lang.values import Row

MAX_MEMBERS = 1000  # of a system with a `for`

MEMBER = "member"
_COLUMNS = (Column("name", STRING), Column("kind", STRING))
_NO_ATOM = (
    "tell",
    "untell",
    "do",
    "uses",
    "keeps",
    "tools",
)  # a term directly in these is not read


class SystemMember(Struct, frozen=True):
    """`number` has the variable of the `for` that it is in, which its arguments may use."""

    node: Node
    number: dict[str, Expr]

    @property
    def call(self) -> Node:
        return self.node.parts[1]


def member_nodes(system: Node) -> list[Node]:
    return system.all("member") + [m for loop in system.all("numbered") for m in loop.all("member")]


def system_members(context: Context, system: Node) -> dict[str, SystemMember]:
    """By name, in the order written; a `for` makes all of its members for each number in turn."""
    found: dict[str, SystemMember] = {}
    room = MAX_MEMBERS - len(system.all("member"))
    for node in system.all("member", "numbered"):
        made = {node.name: SystemMember(node, {})}.items()
        numbered = list(_numbered(context, node, room)) if node.kind == "numbered" else None
        room -= len(numbered or ())
        for name, member in made if numbered is None else numbered:
            first = found.setdefault(name, member)
            if first is not member:
                what = f"member {quote(name)}"
                report_twice(member.node.head.span, what, first.node, context.report)
                break
    return found


def _numbered(context: Context, loop: Node, room: int) -> Iterator[tuple[str, SystemMember]]:
    first, last = (known(context, end, INT, "the end of this range") for end in loop.parts[1:3])
    nodes, report = loop.all("member"), context.report
    if first is None or last is None:
        return
    if first < 0:
        message = "a member's number cannot be negative"
        report.error(loop.parts[1].span, message, "it ends the member's name: count from 0 or 1")
    elif first > last + 1:  # `1..0` is how a count of none comes out
        report.error(loop.parts[1].span, "this range is empty", "write the lower end first")
    elif (last - first + 1) * len(nodes) > max(room, 0):
        message = f"the system has more members than the limit of {MAX_MEMBERS:,}"
        report.error(loop.parts[2].span, message, "let one agent hold many goals instead")
    else:
        for number in range(first, last + 1) if nodes else ():
            for node in nodes:
                yield f"{node.name}{number}", SystemMember(node, {loop.name: Const(number, INT)})


def declare_member_facts(
    context: Context, declarations: Declarations, kinds: Mapping[str, str]
) -> tuple[tuple[str, Row], ...]:
    """Gives `member(name, kind)` to an agent that reads it and has no `member` of its own."""
    heads = (head for law in declarations.of("law") for head in law.inside("heads"))
    if MEMBER in (*context.relations, *context.functions, *(head.name for head in heads)):
        return ()
    nodes = [node for block in declarations.taken.values() for node in members_of(block)]
    for node in (inner for outer in nodes + declarations.of("plan") for inner in outer.walk()):
        for term in () if node.kind in _NO_ATOM else node.parts:
            if term.kind == "term" and term.name == MEMBER:
                context.relations[MEMBER] = RelationSchema(MEMBER, _COLUMNS, True, None, term.span)
                return tuple((MEMBER, row) for row in kinds.items())
    return ()
