"""From a column's header, or a tag, to the belief or input that it feeds."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator

from msgspec import Struct

from bdi.events.csv.text import LogError, folded, listed, plain_form, quoted, spelled_like
from lang.coercion import coerce
from lang.ir.agents import Unit
from lang.ir.logic import Const
from lang.ir.processes import Column
from lang.types import BOOL, FLOAT, STRING, Type
from lang.values import Fault, Row, Value, show_term

_BRACKETS = re.compile(r"([^()\[\]]*)[(\[](.*?)[)\]] *([(\[].*[)\]])?", re.DOTALL)
_VALUE_SUFFIX = re.compile(r"[._ :/](value|pv)$", re.IGNORECASE)
_JOINT = re.compile(r"[._ :/]+")


class Signal(Struct, frozen=True):
    """A cell's value goes at `slot` among the `keys`. With no slot it says if the fact holds.

    In a table with a column for each key, as in `time, tank, level`, `key_cells` has them.
    """

    name: str
    keys: Row
    slot: int | None
    type: Type
    is_input: bool = False
    key_cells: tuple[tuple[int, Column], ...] = ()

    def __str__(self) -> str:
        return show_term(self.name, self.keys)


class Signals:
    """The beliefs and inputs of a program, found by name in any letter case or by `--map`."""

    def __init__(self, unit: Unit, mappings: tuple[str, ...]) -> None:
        self._strings: dict[str, set[str]] = {}
        for text in _strings_in(unit):
            self._strings.setdefault(text.casefold(), set()).add(text)
        self._columns: dict[str, tuple[Column, ...]] = {}
        self._inputs: set[str] = set()
        for agent in unit.agents:
            prefix = f"{agent.name}." if unit.system else ""
            for relation in agent.relations.values():
                if relation.declared:
                    self._columns[prefix + relation.name] = relation.columns
            for port in agent.ports.values():
                if port.kind == "input":
                    self._columns[prefix + port.name] = (Column(port.name, port.type),)
                    self._inputs.add(prefix + port.name)
        self._folded: dict[str, list[str]] = {}
        for name in self._columns:
            self._folded.setdefault(folded(name), []).append(name)
        self._longest = max(map(len, self._columns), default=0)
        self.mapped = dict(_mapping(text) for text in mappings)

    def describe(self) -> str:
        return listed(self._columns, 12) or "none"

    def knows(self, header: str) -> bool:
        """Whether the header is meant for a belief or an input, even if it is malformed."""
        try:
            return self.find(header, {}) is not None
        except LogError:
            return True

    def mapping_for(self, header: str) -> str | None:
        """The left side of the `--map` that names this header."""
        return spelled_like(header, self.mapped)

    def find(self, header: str, others: dict[str, int]) -> Signal | None:
        """None if the header names nothing. `others` has the table's columns, by folded name."""
        if (mapping := self.mapping_for(header)) is None:
            return self._named(plain_form(header), others)
        wanted = self.mapped[mapping]
        signal = self._named(plain_form(wanted), others) if wanted else None
        if wanted and signal is None:
            raise LogError(
                f"--map {quoted(mapping)}: {quoted(wanted)} is not a belief or an input. "
                f"The program has {self.describe()}"
            )
        return signal

    def name(self, text: str) -> str | None:
        names = self._folded.get(folded(text), [])
        return names[0] if len(names) == 1 else spelled_like(text, names)

    def _named(self, text: str, others: dict[str, int]) -> Signal | None:
        if brackets := _BRACKETS.fullmatch(text):
            if name := self.name(brackets[1].strip()):
                inside = next(csv.reader([" ".join(brackets[2].split())], skipinitialspace=True))
                keys = [key.strip("' ") for key in inside]
                if text.isupper() and '"' not in text:  # the keys were capitalised with the name
                    words = {key: key.lower() for key in keys if key.isalpha() and len(key) > 2}
                    keys = [self._spelling(key) or words.get(key, key) for key in keys]
                return self._signal(name, keys, others)
            text = brackets[1].strip()
        if name := self.name(text):
            return self._signal(name, [], others)
        if (signal := _VALUE_SUFFIX.sub("", text)) != text:
            return self._named(signal, others)
        # `level.north` and `level_north` name a key only if the program mentions it:
        # `level_setpoint` is another signal, and not the level of a tank called "setpoint".
        for joint in _JOINT.finditer(text, 0, 2 * self._longest + 2):
            name, key = self.name(text[: joint.start()]), text[joint.end() :]
            if name and len(self._columns[name]) == 2 and self._spelling(key):
                return self._signal(name, [key], others)
        return None

    def _signal(self, name: str, keys: list[str], others: dict[str, int]) -> Signal:
        columns = self._columns[name]
        latest = [i for i, column in enumerate(columns) if column.latest]
        if not columns:
            return Signal(name, (), None, BOOL)
        if len(columns) == 1 and (latest or name in self._inputs or columns[0].type.base == FLOAT):
            keys = []  # what stands in brackets is a unit
        if len(keys) == len(columns) and not latest:
            return Signal(name, self._keys(name, keys, columns), None, BOOL)
        slot = latest[0] if len(latest) == 1 else len(columns) - 1
        rest, kind = columns[:slot] + columns[slot + 1 :], columns[slot].type
        if len(keys) <= 1 and rest and all(folded(column.name) in others for column in rest):
            cells = tuple((others[folded(column.name)], column) for column in rest)
            return Signal(name, (), slot, kind, key_cells=cells)
        if len(keys) != len(rest):
            form = f"{name}({', '.join(column.name.upper() for column in rest)})"
            raise LogError(
                f"a cell gives {name} its {columns[slot].name}, so the column must be headed "
                f"{form if rest else name}, or be given that name with --map"
            )
        return Signal(name, self._keys(name, keys, rest), slot, kind, name in self._inputs)

    def _keys(self, name: str, texts: list[str], columns: tuple[Column, ...]) -> Row:
        return tuple(self._key(name, *pair) for pair in zip(texts, columns, strict=True))

    def keys_in(self, cells: list[str], signal: Signal) -> Row:
        for index, column in signal.key_cells:
            if not cells[index]:
                raise LogError(f"this row gives {signal.name} but no {column.name}")
        return tuple(self._key(signal.name, cells[i], column) for i, column in signal.key_cells)

    def _key(self, name: str, text: str, column: Column) -> Value:
        value: Value = text
        if column.type.base == STRING:
            value = spelled_like(text, column.type.words or ()) or self._spelling(text) or text
        elif column.type.base == BOOL:
            value = {"true": True, "false": False}.get(text.lower(), text)
        elif re.fullmatch(r"[-+]?\d{1,30}(\.\d+)?", text):
            value = float(text) if "." in text else int(text)
        try:
            return coerce(value, column.type, f"the {column.name} of {name}")
        except Fault as fault:
            raise LogError(str(fault)) from None

    def _spelling(self, text: str) -> str | None:
        """The string as the program spells it, so that `LEVEL(NORTH)` is `level("north")`."""
        spellings = self._strings.get(text.casefold(), set())
        return text if text in spellings else min(spellings) if len(spellings) == 1 else None


def _strings_in(unit: Unit) -> Iterator[str]:
    for agent in unit.agents:
        yield from (value for _, row in agent.facts for value in row if type(value) is str)
    pending: list[object] = [unit]
    while pending:
        node = pending.pop()
        if isinstance(node, Const) and node.base == STRING:
            yield node.value
        elif isinstance(node, Type):
            yield from node.words or ()
        elif isinstance(node, Struct):
            pending.extend(getattr(node, field) for field in node.__struct_fields__)
        elif isinstance(node, (tuple, dict)):
            pending.extend(node.values() if isinstance(node, dict) else node)


def _mapping(text: str) -> tuple[str, str]:
    column, equals, target = text.rpartition("=")
    if not equals or not column.strip():
        example = "--map 'LT-101=level(north)'"
        raise LogError(f"--map {quoted(text)} must be COLUMN=BELIEF, as in {example}")
    return column.strip(), target.strip()
