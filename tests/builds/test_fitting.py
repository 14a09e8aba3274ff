"""Each build's quick test of a row must agree with the full conversion."""

import enum
import itertools
import math

import pytest

import bdi
from lang.emit.fitting import fit, fitter
from lang.plain_rows import PlainRows
from lang.values import FLOAT_MAX, MAX_TEXT, Fault


class Mode(enum.StrEnum):
    ON = "on"


TYPES = "Int", "Int in -3..4", "Float", "Float in 0..1.5", "Bool", "String", '"on" | "off"'
VALUES = [
    *(True, False, None, (), b"on", Mode.ON),
    *(0, 1, -3, -4, 4, 5, 2**61, 2**61 + 1, 2**63 - 1, 2**63, -(2**63), -(2**63) - 1),
    *(0.0, -0.0, 1.0, 1.5, 1.6, -0.1, FLOAT_MAX, math.inf, -math.inf, math.nan),
    *("", "on", "On", "größe", "\ud800", "a" * MAX_TEXT, "a" * (MAX_TEXT + 1)),
]


def outcome(check, given):
    try:
        name, row = check(given)
    except Fault as fault:
        return str(fault)
    return name, type(row), [(type(v), v if isinstance(v, str) else repr(v)) for v in row]


@pytest.mark.parametrize("kind", TYPES)
def test_a_quick_test_gives_what_the_conversion_gives(kind):
    (agent,) = bdi.loads(f"agent A {{ belief b(key: Int, value: {kind}) }}").unit.agents
    columns = agent.relations["b"].columns

    def convert(row):
        return "b", fit("b", columns, row)

    rows = [(), (1,), (1, 1, 1), *itertools.product([1, 1.0], VALUES)]
    for quick in (fitter("b", columns), PlainRows("b", [c.type for c in columns], convert)):
        for row in rows:
            wanted = outcome(convert, row)
            assert outcome(quick.row, row) == outcome(quick.row, list(row)) == wanted
            assert outcome(quick.item, ("b", *row)) == wanted
