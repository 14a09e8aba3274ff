"""From a column's header, or a tag, to the belief or input that it feeds."""

import csv
import re
from collections.abc import Iterator
from functools import lru_cache, partial

from msgspec import Struct
from msgspec.structs import astuple

from bdi.storage.events.csv.text import LogError, folded, listed, plain_form, quoted, spelled_like
from lang.coercion import coerce
from lang.ir.agents import Unit
from lang.ir.logic import Const
from lang.ir.processes import Column
from lang.types import BOOL, FLOAT, STRING, Type, required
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
        facts = [value for agent in unit.agents for _, row in agent.facts for value in row]
        strings = {*_strings_in(unit), *(value for value in facts if type(value) is str)}
        self._spelling = lru_cache(4096)(partial(spelled_like, known=strings))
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
        self._shown = listed(self._columns, 12) or "none"
        self.mapped: dict[str, str] = {}
        for text in mappings:
            column, _, target = map(str.strip, text.rpartition("="))
            if not column:
                raise LogError(f"--map {quoted(text)} must be COLUMN=BELIEF, as in LT-1=level")
            self.mapped[column] = target

    def none_named(self, what: str, mapping: str) -> LogError:
        advice = f"The program has {self._shown}: use --map {mapping}"
        return LogError(f"none of the {what} names a belief or an input. {advice}")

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
            fault = f"--map {quoted(mapping)}: {quoted(wanted)} is not a belief or an input"
            raise LogError(f"{fault}. The program has {self._shown}")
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
        for joint in _JOINT.finditer(text, 0, 200):
            name, key = self.name(text[: joint.start()]), text[joint.end() :]
            if name and len(self._columns[name]) == 2 and self._spelling(key):
                return self._signal(name, [key], others)
        return None

    def _signal(self, name: str, keys: list[str], others: dict[str, int]) -> Signal:
        columns, key = self._columns[name], partial(self._key, name)
        latest = [i for i, column in enumerate(columns) if column.latest]
        if not columns:
            return Signal(name, (), None, BOOL)
        if len(columns) == 1 and (
            latest or name in self._inputs or required(columns[0].type).base == FLOAT
        ):
            keys = []  # what stands in brackets is a unit
        if len(keys) == len(columns) and not latest:
            return Signal(name, tuple(map(key, keys, columns)), None, BOOL)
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
        return Signal(name, tuple(map(key, keys, rest)), slot, kind, name in self._inputs)

    def keys_in(self, cells: list[str], signal: Signal) -> Row:
        return tuple(self._key(signal.name, cells[i], column) for i, column in signal.key_cells)

    def _key(self, name: str, text: str, column: Column) -> Value:
        value: Value = text
        if not text:
            raise LogError(f"{name} is given no {column.name}")
        if required(column.type).base == STRING:
            value = (
                spelled_like(text, required(column.type).words or ())
                or self._spelling(text)
                or text
            )
        elif required(column.type).base == BOOL:
            value = {"true": True, "false": False}.get(text.lower(), text)
        elif re.fullmatch(r"[-+]?\d{1,30}(\.\d+)?", text):
            value = float(text) if "." in text else int(text)
        try:
            return coerce(value, column.type, f"the {column.name} of {name}")
        except Fault as fault:
            raise LogError(str(fault)) from None


def _strings_in(node: object) -> Iterator[str]:
    """The strings that a program mentions, which show how it spells its keys."""
    pending = [node]
    while pending:
        node = pending.pop()
        if isinstance(node, Const) and node.base == STRING:
            yield node.value
        elif isinstance(node, Type):
            yield from node.words or ()
        elif isinstance(node, Struct):
            pending.extend(astuple(node))
        elif isinstance(node, (tuple, dict)):
            pending.extend(node.values() if isinstance(node, dict) else node)
