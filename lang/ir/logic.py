"""Checked expressions and conditions."""

from __future__ import annotations

from msgspec import Struct

from lang.types import FLOAT, INT, Type
from lang.values import Value


class Span(Struct, frozen=True):
    """A place in a source file. Lines and columns count from 1; the end is exclusive."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int


NOWHERE = Span("", 0, 0, 0, 0)


class Const(Struct, frozen=True):
    """A value. With the base `CHANNEL`, the name of an input, output or channel."""

    value: Value
    base: Type


class Var(Struct, frozen=True):
    name: str
    base: Type


class Now(Struct, frozen=True):
    base: Type = FLOAT


class Apply(Struct, frozen=True):
    """An operator, whose operands have one base type where it compares or combines them.

    Arithmetic: `+ - * / // % neg abs min max round float`. `/` takes and gives Floats;
    `round` gives an Int, or with an Int of digits a Float; `float` converts an Int.
    Strings: `length contains lower`, and `text`, which joins values of any type.
    `lang.library.table` has the other functions.
    Bool: `= != < <= > >= and or not`.
    Any other name in `lang.library.table.LIBRARY` calls that function.
    Making: `list`, `map` of keys and values in turn, `record` of every field, `concatenate`,
    and `with` of a record, then names and values in turn.
    Reading: `field` of a record and a name, `index`, `??`, and `if` of a Bool and two values.
    `in` has a key and a map, an element and a list, or a key, an element and either.
    `optional` makes a T a T?; `present` undoes that, and has no value for `none`. `widen` and
    `convert` give a structured value a wider type; `convert` turns Ints in it into Floats.
    `call` calls the `DefinedFunction` in its first Const; `partial_call` one that divides
    or indexes.
    The checker never makes `outside`, which calls the Python function in its first Const.
    """

    op: str
    args: tuple[Expr, ...]
    base: Type


class Aggregate(Struct, frozen=True):
    """`count` of distinct `terms`, or `sum`, `list`, `min` or `max` of the one term.

    `locals` are its own variables. A sum or a list runs over their distinct assignments, so each
    `_` that counts as a match has been given a name among them.
    """

    op: str
    terms: tuple[Expr, ...]
    locals: tuple[Var, ...]
    where: Cond
    base: Type


Expr = Const | Var | Now | Apply | Aggregate
Pattern = tuple[Expr | None, ...]  # None is `_`

DRAW = Apply("draw", (Const(0, INT),), INT)  # new random bits each time; only a plan has it


class DefinedFunction:
    """A `fn`. It is no Struct, so that nothing that walks an expression goes into each call."""

    def __init__(
        self, name: str, params: tuple[tuple[str, Type], ...], result: Type, body: Expr | None
    ) -> None:
        self.name, self.params, self.result = name, params, result
        self.body = body  # None if it cannot run: it is wrong, or its agent is only being checked
        self.depth = 1  # of the calls that it makes
        self.cost = 1  # its operations, with those of all that it calls

    def __repr__(self) -> str:
        return f"<fn {self.name}>"


class Atom(Struct, frozen=True):
    """A lone unbound variable among `args` binds; any other expression constrains."""

    relation: str
    args: Pattern
    span: Span = NOWHERE


class Sourced(Struct, frozen=True):
    """`atom from kind "name" trust w`; a part that is None matches anything."""

    atom: Atom
    kind: str | None
    name: Expr | None
    trust: Expr | None


class Held(Struct, frozen=True):
    seconds: Expr
    atom: Atom


class Attending(Struct, frozen=True):
    focus: str


class Proposed(Struct, frozen=True):
    """`proposed` in an intend rule. `args` are the goal's, then the plan's, and may bind."""

    goal: str
    plan: str
    args: Pattern


class Test(Struct, frozen=True):
    """A Bool expression. An `=` or an `in` binds a lone unbound variable that it has."""

    expr: Expr
    span: Span = NOWHERE


class And(Struct, frozen=True):
    parts: tuple[Cond, ...]


class Or(Struct, frozen=True):
    """A part binds every free variable that is unbound; its own are under an `Exists`."""

    parts: tuple[Cond, ...]


class Not(Struct, frozen=True):
    """Binds nothing; variables of its own are under an `Exists` inside it."""

    cond: Cond


class Exists(Struct, frozen=True):
    locals: tuple[Var, ...]
    cond: Cond


# `refuted a` and `unknown a` have no node: the checker writes the refute rules out in place.
Cond = Atom | Sourced | Held | Attending | Proposed | Test | And | Or | Not | Exists
TRUE, FALSE = And(()), Or(())


class Query(Struct, frozen=True):
    """A condition with the variables that it binds, in the order they first appear."""

    cond: Cond
    binds: tuple[Var, ...] = ()
