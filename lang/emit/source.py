"""A generated Python module.

Its text holds only names made here and numbers. A program's own names and strings reach it
as values in the namespace, so nothing that a program says can become code.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

from lang.emit.operations import OPERATIONS
from lang.values import Value

Need = tuple[Any, ...]
Linker = Callable[..., Any]

SMALL = 10**9  # CPython compares integers up to here fastest
_MOST_NESTED = 16  # Python allows 20 loops inside each other


class Module:
    """Compiled once, and linked to the state of each run that uses it."""

    def __init__(self, text: str, values: dict[str, Any], needs: dict[Need, str]) -> None:
        self._code = compile(text, "<bdi>", "exec")
        self._values = OPERATIONS | values
        self.needs = needs

    def link(self, linker: Linker) -> dict[str, Any]:
        """The module's functions by name, with `linker(*need)` supplying each of its needs."""
        namespace = self._values | {name: linker(*need) for need, name in self.needs.items()}
        exec(self._code, namespace)
        return namespace


class ModuleSource:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._numbers = count()
        self._values: dict[str, Any] = {}
        self._variables: dict[str, str] = {}
        self._needs: dict[Need, str] = {}
        self.defined: dict[object, str] = {}  # the name here of each `fn` that has been called

    def fresh(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def variable(self, name: str) -> str:
        if name not in self._variables:
            self._variables[name] = self.fresh("v")
        return self._variables[name]

    def variables(self, names: Iterable[str]) -> list[str]:
        return [self.variable(name) for name in names]

    def value(self, value: Value) -> str:
        if value is None or type(value) in (int, float, bool):
            return f"({value!r})"
        name = self.fresh("k")
        self._values[name] = value
        return name

    def need(self, *need: Any) -> str:
        """A name for something that only a run has, such as the rows of a relation."""
        if need not in self._needs:
            self._needs[need] = self.fresh("n")
        return self._needs[need]

    def define(self, params: Iterable[str], body: Iterable[str]) -> str:
        name = self.fresh("f")
        self._lines += [f"def {name}({', '.join(params)}):", *indented(body)]
        return name

    def compile(self) -> Module:
        return Module("\n".join(self._lines), self._values, self._needs)


def indented(lines: Iterable[str]) -> list[str]:
    return [" " + line for line in lines]


def set_body(item: str, clauses: list[str]) -> list[str]:
    """A function body for a set comprehension, which as an expression would cost a second call."""
    if len(clauses) > _MOST_NESTED:
        return [f"return {{{item} {' '.join(clauses)}}}"]
    body = [f"found.add({item})"]
    for clause in reversed(clauses):
        body = [f"{clause}:", *indented(body)]
    return ["found = set()", *body, "return found"]


def between(low: str, name: str, high: str) -> str:
    """Not as a chain of comparisons, which CPython does not specialise."""
    return f"{low} <= {name} and {name} <= {high}"


def is_small(name: str) -> str:
    return between(f"-{SMALL}", name, f"{SMALL}")


def tuple_of(items: Iterable[str]) -> str:
    return "(" + "".join(item + ", " for item in items) + ")"


def key_of(items: list[str]) -> str:
    """An index key, shaped as `operator.itemgetter` shapes it."""
    return items[0] if len(items) == 1 else tuple_of(items)
