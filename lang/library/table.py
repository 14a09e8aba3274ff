"""Each function's name, types and meaning. A name that the program declares hides one here."""

from __future__ import annotations

from collections.abc import Callable

from msgspec import Struct

from lang.emit.operations import text
from lang.library import lists, numbers, patterns, strings
from lang.types import BOOL, FLOAT, INT, STRING, UNKNOWN, ListType, OptionalType, Type
from lang.values import Value


class LibraryFunction(Struct, frozen=True):
    """A parameter's type of None takes an Int or a Float. A result of None is the widest of those.

    It is `partial` if some arguments of the right types are an error, as with a division.
    """

    params: dict[str, Type | None]
    result: Type | None
    run: Callable[..., Value]
    meaning: str
    partial: bool = False

    def form(self, name: str) -> str:
        return f"{name}({', '.join(self.params)})"


_F = LibraryFunction
LIBRARY: dict[str, LibraryFunction] = {
    "sqrt": _F({"x": FLOAT}, FLOAT, numbers.sqrt, "The square root.", True),
    "exp": _F({"x": FLOAT}, FLOAT, numbers.exp, "e to the power x.", True),
    "log": _F({"x": FLOAT}, FLOAT, numbers.log, "The natural logarithm.", True),
    "pow": _F({"x": FLOAT, "y": FLOAT}, FLOAT, numbers.power, "x to the power y.", True),
    "sin": _F({"x": FLOAT}, FLOAT, numbers.sin, "The sine of an angle in radians."),
    "cos": _F({"x": FLOAT}, FLOAT, numbers.cos, "The cosine of an angle in radians."),
    "floor": _F({"x": None}, INT, numbers.floor, "The greatest Int that is not above x."),
    "ceil": _F({"x": None}, INT, numbers.ceil, "The least Int that is not below x."),
    "clamp": _F(
        {"x": None, "low": None, "high": None},
        *(None, numbers.clamp, "x, or the nearer end if it is outside them.", True),
    ),
    "random": _F(
        {"low": None, "high": None},
        *(None, numbers.random, "A number drawn from the run's seed. Only in plans.", True),
    ),
    "upper": _F({"s": STRING}, STRING, strings.upper, "The string in capitals."),
    "trim": _F({"s": STRING}, STRING, strings.trim, "Without white space at either end."),
    "starts_with": _F(
        {"s": STRING, "start": STRING}, BOOL, strings.starts_with, "Whether s begins so."
    ),
    "ends_with": _F({"s": STRING, "end": STRING}, BOOL, strings.ends_with, "Whether s ends so."),
    "replace": _F(
        {"s": STRING, "old": STRING, "new": STRING},
        *(STRING, strings.replace, "s with each `old` replaced by `new`.", True),
    ),
    "split": _F(
        {"s": STRING, "between": STRING},
        *(ListType(STRING), strings.split, "The parts of s, with that text between them.", True),
    ),
    "number": _F(
        {"s": STRING}, OptionalType(FLOAT), strings.number, "The number that s spells, or `none`."
    ),
    "text": _F({"x": UNKNOWN}, STRING, text, 'Any value as it reads in "{x}".'),
    "sorted": _F({"xs": ListType(UNKNOWN)}, None, lists.ascending, "The list in ascending order."),
    "join": _F(
        {"xs": ListType(UNKNOWN), "between": STRING},
        *(STRING, lists.join, "The elements as one string, with that text between them."),
    ),
    "matches": _F(
        {"s": STRING, "pattern": STRING},
        *(BOOL, patterns.matches, "Whether all of s fits a constant regular expression."),
    ),
}
