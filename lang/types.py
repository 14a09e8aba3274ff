"""The types of a checked program, and a visitor for code that must handle each of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Generic, TypeVar

from msgspec import Struct

from lang.values import show

Visited = TypeVar("Visited")


class Type(Struct, frozen=True):
    """Types are immutable and compare by content. `str` gives one as a program writes it."""

    def accept(self, visitor: TypeVisitor[Visited]) -> Visited:
        raise NotImplementedError

    @property
    def base(self) -> Type:
        """The type without its range or its words. Every expression has a base type."""
        return self

    @property
    def narrowed(self) -> bool:
        """Whether a value of the base type may still not fit."""
        return self.bounds is not None or self.words is not None

    @property
    def structured(self) -> bool:
        """Whether it is a list, a map, a record or optional."""
        return False

    @property
    def levels(self) -> int:
        """How deep lists, maps and records lie within each other."""
        return 0

    @property
    def extent(self) -> int:
        """How many types it mentions, with every record written out."""
        return 1

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The least and the greatest value, of a number with a range."""
        return None

    @property
    def words(self) -> tuple[str, ...] | None:
        """All the values, of a String that lists them."""
        return None


class NumberType(Type, frozen=True):
    limits: tuple[float, float] | None = None

    @property
    def bounds(self) -> tuple[float, float] | None:
        return self.limits

    def _written(self, name: str) -> str:
        if self.limits is None:
            return name
        return f"{name} in {'..'.join(show(end).removesuffix('.0') for end in self.limits)}"


class IntType(NumberType, frozen=True):
    def accept(self, visitor: TypeVisitor[Visited]) -> Visited:
        return visitor.visit_int(self)

    @property
    def base(self) -> Type:
        return INT

    def __str__(self) -> str:
        return self._written("Int")


class FloatType(NumberType, frozen=True):
    def accept(self, visitor: TypeVisitor[Visited]) -> Visited:
        return visitor.visit_float(self)

    @property
    def base(self) -> Type:
        return FLOAT

    def __str__(self) -> str:
        return self._written("Float")


class BoolType(Type, frozen=True):
    def accept(self, visitor: TypeVisitor[Visited]) -> Visited:
        return visitor.visit_bool(self)

    def __str__(self) -> str:
        return "Bool"


class StringType(Type, frozen=True):
    allowed: tuple[str, ...] | None = None

    def accept(self, visitor: TypeVisitor[Visited]) -> Visited:
        return visitor.visit_string(self)

    @property
    def base(self) -> Type:
        return STRING

    @property
    def words(self) -> tuple[str, ...] | None:
        return self.allowed

    def __str__(self) -> str:
        return "String" if self.allowed is None else " | ".join(map(show, self.allowed))


class ContainerType(Type, frozen=True):
    """Of values that hold any number of one other type's."""

    item: Type

    @property
    def base(self) -> Type:
        return type(self)(self.item.base)

    @property
    def narrowed(self) -> bool:
        return self.item.narrowed

    @property
    def structured(self) -> bool:
        return True

    @property
    def levels(self) -> int:
        return self.item.levels + 1

    @property
    def extent(self) -> int:
        return self.item.extent + 1


class ListType(ContainerType, frozen=True):
    def accept(self, visitor: TypeVisitor[Visited]) -> Visited:
        return visitor.visit_list(self)

    def __str__(self) -> str:
        return f"[{self.item}]"


class MapType(ContainerType, frozen=True):
    """Its keys are Strings."""

    def accept(self, visitor: TypeVisitor[Visited]) -> Visited:
        return visitor.visit_map(self)

    def __str__(self) -> str:
        return f"{{String: {self.item}}}"


class OptionalType(ContainerType, frozen=True):
    """Its item is never optional."""

    def accept(self, visitor: TypeVisitor[Visited]) -> Visited:
        return visitor.visit_optional(self)

    @property
    def levels(self) -> int:
        return self.item.levels

    def __str__(self) -> str:
        return f"({self.item})?" if self.item.bounds or self.item.words else f"{self.item}?"


class RecordField(Struct, frozen=True):
    name: str
    type: Type
    doc: str = ""


class RecordType(Type, frozen=True, dict=True, cache_hash=True):
    """A record always keeps to the ranges and words of its fields, so it is its own base."""

    name: str
    fields: tuple[RecordField, ...]
    doc: str = ""

    def accept(self, visitor: TypeVisitor[Visited]) -> Visited:
        return visitor.visit_record(self)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    def field(self, name: str) -> RecordField | None:
        return self.fields[self.names.index(name)] if name in self.names else None

    @property
    def structured(self) -> bool:
        return True

    @cached_property
    def levels(self) -> int:
        return 1 + max((field.type.levels for field in self.fields), default=0)

    @cached_property
    def extent(self) -> int:
        return 1 + sum(field.type.extent for field in self.fields)

    def __str__(self) -> str:
        return self.name


class NothingType(Type, frozen=True):
    """It has no values, and so fits every type: `[]` is a list of it, and `none` an optional."""

    def accept(self, visitor: TypeVisitor[Visited]) -> Visited:
        return visitor.visit_nothing(self)

    def __str__(self) -> str:
        return "Nothing"


class ChannelType(Type, frozen=True):
    """Of a plan's parameter. All channels have one base type, `CHANNEL`."""

    carries: Type

    def accept(self, visitor: TypeVisitor[Visited]) -> Visited:
        return visitor.visit_channel(self)

    @property
    def base(self) -> Type:
        return CHANNEL

    def __str__(self) -> str:
        return f"chan {self.carries}"


class UnknownType(Type, frozen=True):
    """Of what is wrong or not yet inferred. It fits everywhere, so errors do not cascade."""

    def accept(self, visitor: TypeVisitor[Visited]) -> Visited:
        return visitor.visit_unknown(self)

    def __str__(self) -> str:
        return "?"


class TypeVisitor(ABC, Generic[Visited]):
    """A visitor must handle every type of value, so a new one cannot be overlooked."""

    @abstractmethod
    def visit_int(self, kind: IntType) -> Visited: ...

    @abstractmethod
    def visit_float(self, kind: FloatType) -> Visited: ...

    @abstractmethod
    def visit_bool(self, kind: BoolType) -> Visited: ...

    @abstractmethod
    def visit_string(self, kind: StringType) -> Visited: ...

    @abstractmethod
    def visit_list(self, kind: ListType) -> Visited: ...

    @abstractmethod
    def visit_map(self, kind: MapType) -> Visited: ...

    @abstractmethod
    def visit_optional(self, kind: OptionalType) -> Visited: ...

    @abstractmethod
    def visit_record(self, kind: RecordType) -> Visited: ...

    def visit_nothing(self, kind: NothingType) -> Visited:
        raise TypeError("no declared type is Nothing")

    def visit_channel(self, kind: ChannelType) -> Visited:
        raise TypeError("a channel is not a value")

    def visit_unknown(self, kind: UnknownType) -> Visited:
        raise TypeError("a checked program has no value of an unknown type")


INT: Type = IntType()
FLOAT: Type = FloatType()
BOOL: Type = BoolType()
STRING: Type = StringType()
UNKNOWN: Type = UnknownType()
NOTHING: Type = NothingType()
CHANNEL: Type = ChannelType(UNKNOWN)
NUMBERS = (INT, FLOAT)


def optional(kind: Type) -> Type:
    return kind if isinstance(kind, (OptionalType, UnknownType)) else OptionalType(kind)


def required(kind: Type) -> Type:
    """The type without its `?`."""
    return kind.item if isinstance(kind, OptionalType) else kind
