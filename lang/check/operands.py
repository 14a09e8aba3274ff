"""What every part of the checker of expressions can ask of the whole."""

from __future__ import annotations

from abc import ABC, abstractmethod

from lang.check.context import WRONG, Context, Scope
from lang.check.typing_rules import MAY_BE_NONE, is_a
from lang.ir.logic import Expr
from lang.syntax.tree import Node
from lang.types import FLOAT, NUMBERS, UNKNOWN, Type, required


class OperandChecker(ABC):
    def __init__(self, context: Context) -> None:
        self.context, self.report = context, context.report

    @abstractmethod
    def value(self, node: Node, scope: Scope) -> Expr: ...

    @abstractmethod
    def typed(self, node: Node, scope: Scope, expected: Type, what: str) -> Expr: ...

    @abstractmethod
    def draw(self, node: Node) -> Expr: ...

    def number(self, expr: Expr, op: str, node: Node) -> Expr:
        if expr.base in NUMBERS or expr.base == UNKNOWN:
            return expr
        advice = 'to join text and a value, write "text {name}"' if op == "+" else "give a number"
        if required(expr.base) in NUMBERS:
            advice = MAY_BE_NONE
        message = f"`{op}` needs a number, but this {is_a(expr.base, FLOAT)}"
        self.report.error(node.span, message, advice)
        return WRONG
