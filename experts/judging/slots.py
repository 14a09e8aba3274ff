"""One slot of a prompt: the columns that are asked for, and those that are filled in."""

from __future__ import annotations

from collections.abc import Sequence

from experts.judging.columns import columns_schema, read_columns, sketch
from experts.judging.extraction import Malformed
from experts.judging.schemas import Schema
from lang.ir.agents import RelationSchema, Slot
from lang.types import FLOAT
from lang.values import Row, show, show_term, to_python

POSITION = "position"


class SlotForm:
    def __init__(self, slot: Slot, relation: RelationSchema) -> None:
        self.name = relation.name
        self.optional = slot.optional
        self.columns = relation.columns
        self._open = [i for i, fixed in enumerate(slot.atom.args) if fixed is None]
        self._numbered = [i for i in self._open if self.columns[i].name == POSITION]
        self._asked = [i for i in self._open if i not in self._numbered]
        self.asked = [self.columns[i] for i in self._asked]
        self._key = [i for i, column in enumerate(self.columns) if not column.latest]

    @property
    def schema(self) -> Schema:
        return {"type": "array", "items": columns_schema(self.asked)}

    @property
    def sketch(self) -> str:
        single = not any(i in self._key for i in self._open)
        return f"{show(self.name)}: [{sketch(self.asked)}{'' if single else ', ...'}]"

    def read(self, data: object, fixed: Row) -> tuple[Row, ...]:
        """The facts that a JSON list proposes. `fixed` has None in each open column."""
        if data is None:
            return ()
        if not isinstance(data, list):
            raise Malformed(
                f"{show(self.name)} must be a list of objects like {sketch(self.asked)}"
            )
        rows = dict.fromkeys(self._row(item, n, fixed) for n, item in enumerate(data, 1))
        self._refuse_rivals(list(rows))
        return tuple(rows)

    def _row(self, item: object, position: int, fixed: Row) -> Row:
        row = list(fixed)
        for i in self._numbered:
            row[i] = float(position) if self.columns[i].type.base == FLOAT else position
        if isinstance(item, dict):
            # Repeating a value that is filled in does no harm; any other value is refused.
            filled = {c.name: v for c, v in zip(self.columns, row, strict=True) if v is not None}
            item = {k: v for k, v in item.items() if k not in filled or to_python(filled[k]) != v}
        values = read_columns(self.asked, item, f"item {position} of {show(self.name)}")
        for i, value in zip(self._asked, values, strict=True):
            row[i] = value
        return tuple(row)

    def _refuse_rivals(self, rows: Sequence[Row]) -> None:
        first: dict[Row, Row] = {}
        for row in rows:
            rival = first.setdefault(tuple([row[i] for i in self._key]), row)
            if rival is not row:
                both = f"{show_term(self.name, rival)} and {show_term(self.name, row)}"
                raise Malformed(f"only one of {both} can hold")
