"""`calendar "Europe/Berlin"`, which gives an agent `clock` and `date`."""

from __future__ import annotations

from lang.check.context import Context
from lang.check.declarations import Declarations
from lang.diagnostics import Reporter, quote
from lang.ir.agents import RelationSchema
from lang.ir.processes import Column
from lang.ir.signals import CLOCK, DATE, TimeZone
from lang.syntax.tree import Node
from lang.types import INT, IntType

_COLUMNS = {
    CLOCK: (("weekday", IntType((1, 7))), ("hour", IntType((0, 23))), ("minute", IntType((0, 59)))),
    DATE: (("year", INT), ("month", IntType((1, 12))), ("day", IntType((1, 31)))),
}


def declare_calendar(context: Context, declarations: Declarations) -> None:
    """A name that the program uses for something of its own is left to it."""
    node = declarations.setting("calendar")
    if node is None:
        return
    if node.parts[0].all("NAME", "select"):
        advice = 'write it out, as in `calendar "Europe/Berlin"`'
        context.report.error(node.span, "a time zone cannot name a value", advice)
    derived = {head.name for law in declarations.of("law") for head in law.inside("heads")}
    for name, columns in _COLUMNS.items():
        if name not in (*context.relations, *context.functions, *derived):
            latest = tuple(Column(column, kind, True) for column, kind in columns)
            zone = TimeZone(_zone_of(node))
            context.relations[name] = RelationSchema(name, latest, False, None, node.span, zone)


def _zone_of(node: Node) -> str:
    return "".join(str(part.value) for part in node.parts[0].all("TEXT"))


def check_zones(nodes: list[Node], report: Reporter) -> None:
    """This reads the machine's zone data, so it is not for a program that comes from a journal."""
    for node in (inner for block in nodes for inner in block.all("calendar")):
        import zoneinfo

        name = _zone_of(node)
        try:
            zoneinfo.ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            known = sorted(zoneinfo.available_timezones())
            cities = [zone for zone in known if zone.lower().endswith("/" + name.lower())]
            advice = 'use a name such as "Europe/Berlin" or "UTC"'
            if not known:
                advice = "this machine has no zone data: `pip install tzdata`"
            near = f"did you mean {quote(cities[0])}?" if cities else report.similar(name, known)
            report.error(node.parts[0].span, f"{quote(name)} is not a time zone", near or advice)
