"""The words, values and facts of an event line."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Set
from typing import Any

from bdi.protocol.inputs import Fact, InputError
from bdi.storage.events.entries import LineError
from bdi.storage.events.times import parse_seconds
from lang.coercion import NamedFields
from lang.ir.agents import Unit
from lang.values import MAX_LEVELS, NONE

STRING = r'"(?:[^"\\]++|\\.)*+"'
NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)?"
_TOKEN = re.compile(rf"{NAME}|[(),;]|{STRING}|--.*|[-+#]?\.?\d(?:[eE][-+]\d|[\w.])*+|\S")
_MEMBER = re.compile(rf"{STRING}|(?<!\.)\b([^\W\d]\w*)\.(?=[^\W\d])")
_ALONE = re.compile(rf"{STRING}|(?<!\.)\b([^\W\d]\w*+)(?![.(])")
_WORDS = {"true": True, "false": False, "none": NONE, "null": NONE}
_HINTS = {
    "'": "strings take double quotes",
    "“": 'strings take straight quotes, as in "text"',
    '"': "this string is not closed",
    "True": "write true",
    "False": "write false",
    "None": "write none",
    "_": "`_` is only for `retract` and `expect`",
}
END = ""


class Scanner:
    """Reads a line from `start`, a token at a time. `next` is the token to come."""

    __slots__ = ("index", "line", "next", "start", "tokens")

    def __init__(self, line: str, start: int = 0) -> None:
        self.line, self.start, self.index = line, start, 0
        self.tokens: list[str] = _TOKEN.findall(line, start)
        if self.tokens and self.tokens[-1].startswith("--"):
            self.tokens.pop()
        self.tokens.append(END)
        self.next = self.tokens[0]

    def advance(self) -> str:
        token = self.next
        self.index += 1
        self.next = self.tokens[self.index]
        return token

    def accept(self, token: str) -> bool:
        if self.next != token:
            return False
        self.advance()
        return True

    def error(self, message: str) -> LineError:
        """An error at the token to come."""
        column = self.start
        for index, match in enumerate(_TOKEN.finditer(self.line, self.start)):
            if index == self.index:
                return LineError(message, match.start() + 1)
            column = match.end()
        return LineError(message, column + 1)

    def expected(self, what: str, hint: str = "") -> LineError:
        found = f"`{self.next[:40]}`" if self.next else "the end of the line"
        hint = _HINTS.get(self.next, hint)
        return self.error(f"expected {what}, found {found}" + (f"; {hint}" if hint else ""))

    def finish(self, what: str = "the end of the line") -> None:
        if self.next != END:
            raise self.expected(what)

    def at_name(self) -> bool:
        return self.next[:1].isidentifier() and self.next != "_"

    def name(self, what: str) -> str:
        if not self.at_name():
            raise self.expected(what)
        return self.advance()

    def id(self) -> int | None:
        """The id of a call or an ask, as `#3` or `3`, if one comes."""
        digits = self.next.removeprefix("#")
        if not digits.isdecimal() or len(digits) > 18:
            return None
        self.advance()
        return int(digits)

    def at_string(self) -> bool:
        return len(self.next) > 1 and self.next[0] == '"'

    def string(self, what: str) -> str:
        if not self.at_string():
            raise self.expected(f"{what} in double quotes")
        text = self.next[1:-1]
        if "\\" in text:
            try:
                text = json.loads(self.next, strict=False)
            except ValueError:
                raise self.error("this string has a bad escape; a backslash is `\\\\`") from None
        self.advance()
        return text

    def value(self, wild: bool = False, level: int = 0) -> Any:
        """A value, whose lists and dicts have no type yet. With `wild`, `_` is None."""
        token = self.next
        if self.at_string():
            return self.string("a string")
        if token in _WORDS or (wild and token == "_"):
            return _WORDS.get(self.advance())
        if self.at_structure():
            return self._structure(level + 1)
        if self.at_name():
            raise self.expected("a value", f'a word takes quotes, as in "{token[:40]}"')
        try:
            number = _number(token)
        except (ValueError, InputError):
            raise self.expected("a value") from None
        self.advance()
        return number

    def at_structure(self) -> bool:
        is_record = self.next[:1].isupper() and self.tokens[self.index + 1] == "("
        return is_record or self.next in ("[", "{")

    def _structure(self, level: int) -> Any:
        """`[1, 2]`, `{"a": 1}` or `Item(price = 2)`."""
        if level > MAX_LEVELS:
            raise self.error(f"a value may have at most {MAX_LEVELS} levels")
        if self.accept("["):
            return [self.value(False, level) for _ in self._until("]")]
        fields: dict[str, Any] = {}
        is_record = self.next != "{"
        if is_record:
            fields = NamedFields()
            fields.record = self.advance()
        self.advance()
        sign = "=" if is_record else ":"
        for _ in self._until(")" if is_record else "}"):
            key = self.name("the name of a field") if is_record else self.string("a key")
            if key in fields:
                raise self.error(f"{json.dumps(key[:40], ensure_ascii=False)} is given twice")
            if not self.accept(sign):
                raise self.expected(f"`{sign}`")
            fields[key] = self.value(False, level)
        return fields

    def _until(self, closer: str) -> Iterator[None]:
        """Stops before each item of a list that has commas between them."""
        while not self.accept(closer):
            yield
            if not self.accept(",") and self.next != closer:
                raise self.expected(f"`,` or `{closer}`")

    def arguments(self, wild: bool = False) -> tuple[Any, ...] | None:
        """The values in brackets, or None if no bracket comes."""
        if not self.accept("("):
            return None
        values = []
        while self.next != ")":
            values.append(self.value(wild))
            if not self.accept(",") and self.next != ")":
                raise self.expected("`,` or `)`")
        self.advance()
        return tuple(values)

    def facts(self, wild: bool = False) -> list[Fact]:
        found = [(self.name("a belief"), self.arguments(wild) or ())]
        while self.accept(","):
            found.append((self.name("a belief"), self.arguments(wild) or ()))
        return found


def _number(token: str) -> int | float:
    if token[-1:].isalpha():
        seconds = parse_seconds(token.lstrip("+-"))
        return -seconds if token[0] == "-" else seconds
    return float(token) if "." in token or "e" in token or "E" in token else int(token)


def parse_facts(text: str, wild: bool = False) -> list[Fact]:
    """`level("north", 3), fired` as facts."""
    scanner = Scanner(text)
    facts = scanner.facts(wild)
    scanner.finish("`,` or the end")
    return facts


def members_in(text: str, unit: Unit) -> set[str]:
    """The members of a system that qualify its names, as `north` does in `north.level(m)`.

    Before the point of `o.total` stands a variable, which is also written alone, or a constant.
    """
    values = set(_ALONE.findall(text)).union(*(agent.constants for agent in unit.agents))
    return set(_MEMBER.findall(text)) - {""} - (values - {agent.name for agent in unit.agents})


def unqualified(text: str, members: Set[str]) -> str:
    return _MEMBER.sub(lambda match: "" if match[1] in members else match[0], text)
