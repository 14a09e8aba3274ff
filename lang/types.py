"""The types of a checked program, and a visitor for code that must handle each of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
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

    def visit_channel(self, kind: ChannelType) -> Visited:
        raise TypeError("a channel is not a value")

    def visit_unknown(self, kind: UnknownType) -> Visited:
        raise TypeError("a checked program has no value of an unknown type")


INT: Type = IntType()
FLOAT: Type = FloatType()
BOOL: Type = BoolType()
STRING: Type = StringType()
UNKNOWN: Type = UnknownType()
CHANNEL: Type = ChannelType(UNKNOWN)
NUMBERS = (INT, FLOAT)
