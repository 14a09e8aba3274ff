"""What all records share. `records` and `model_records` define the kinds.

A kind is one frozen class, and all its forms follow from it: the journal holds the array
`[kind, micros, cycle, agent, *parts]`, `--json` prints the parts by name, and `text` words them.
Replay compares those arrays byte for byte, so a released kind never gains or loses a part: to say
more, add a kind.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Concatenate, ParamSpec, Self, cast

from msgspec import Struct, structs

from lang.values import SECOND

KINDS: dict[str, type[Record]] = {}
_HEAD = 3  # the fields of `Stamped`


def as_tuples(value: Any) -> Any:
    """Decoded JSON or MessagePack with its lists turned back into tuples."""
    if isinstance(value, (list, tuple)):
        return tuple([as_tuples(item) for item in value])
    if isinstance(value, dict):
        return {key: as_tuples(item) for key, item in value.items()}
    return value


def from_array(array: Sequence[Any]) -> Record:
    """The record that was stored so. Raises ValueError or TypeError if none was."""
    kind, *values = as_tuples(array)
    if kind not in KINDS:
        raise ValueError("it is of no known kind")
    return KINDS[kind](*values)


class _FromArray:
    """Makes `Record(array)` give a record of the array's kind. Structs are not made this way."""

    __slots__ = ()

    def __new__(cls, raw: Any) -> Self:
        return cast(Self, raw if isinstance(raw, Record) else from_array(raw))


class Record(_FromArray):
    """One line of the trace: `at`, `cycle`, `kind`, `text`, and its parts as attributes.

    `agent` is the member's name in a system, and otherwise empty.
    """

    __slots__ = ()
    __struct_fields__: ClassVar[tuple[str, ...]]

    kind: ClassVar[str]
    micros: int
    cycle: int
    agent: str

    @property
    def at(self) -> float:
        return self.micros / SECOND

    @property
    def text(self) -> str:
        raise NotImplementedError

    @property
    def fields(self) -> dict[str, Any]:
        """The parts, by name."""
        return {name: getattr(self, name) for name in self.__struct_fields__[_HEAD:]}

    @property
    def raw(self) -> tuple[Any, ...]:
        """The array that a journal holds."""
        return (self.kind, *structs.astuple(cast(Struct, self)))

    def as_dict(self) -> dict[str, Any]:
        """The record as `--json` prints it."""
        head = {"at": self.at, "cycle": self.cycle, "kind": self.kind, "text": self.text}
        return head | ({"agent": self.agent} if self.agent else {}) | self.fields

    def __getitem__(self, place: Any) -> Any:
        """For hosts that read `Step.raw` by position."""
        return self.raw[place]

    def __hash__(self) -> int:
        return hash((self.kind, self.micros, self.cycle, self.agent))

    def __repr__(self) -> str:
        return f"<{self.at:g} {self.text}>"


class Stamped(Record, Struct, frozen=True, array_like=True, gc=False):
    """The base of the kinds. Each names itself with `tag`."""

    micros: int
    cycle: int
    agent: str


Parts = ParamSpec("Parts")
Maker = Callable[Concatenate[int, int, str, Parts], Record]  # a kind, with its parts typed


def enrol(module: dict[str, Any]) -> None:
    """Adds the kinds that a module defines to `KINDS`."""
    for each in module.values():
        if isinstance(each, type) and issubclass(each, Stamped) and each.__struct_config__.tag:
            each.kind = str(each.__struct_config__.tag)
            KINDS[each.kind] = each
