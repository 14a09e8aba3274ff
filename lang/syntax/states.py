"""Walking the LALR table without building anything: what could come next, and for how long."""

from __future__ import annotations

from typing import TypeAlias

from lang.syntax.table import ParseTable
from lang.syntax.tokens import END
from lang.syntax.tree import Node

# A state and the stack below it. Being immutable, it can be tried out and thrown away.
Stack: TypeAlias = "tuple[int, Stack]"

_LOOKAHEAD = 40
_MAX_READINGS = 8
_OPENINGS = ("NAME", "CAP", "NUMBER", "STRING", "not", "true", "false", "(", "-", "[", "if")
_AFTER_OPERAND = ("->", ".", "=", "!=")
_IN_VALUES = {"[]": "_EMPTY", "{": "_MAP", "if": "_IF_OPERAND"}
_AMBIGUOUS = {*_IN_VALUES, "(", "NAME", "CAP"}


def _may_open_a_condition(before: Node, following: Node) -> bool:
    """Whether a `when` between these tokens can be the keyword."""
    if before.kind in ("and", "or", "not", "(") or before.value == "when":
        return False
    return following.kind in _OPENINGS


def popped(stack: Stack, count: int) -> Stack:
    for _ in range(count):
        stack = stack[1]
    return stack


class States:
    """The readings of one file's tokens. A word is a keyword only where that reading goes on."""

    def __init__(self, table: ParseTable, tokens: list[Node]) -> None:
        self.table, self.tokens = table, tokens
        self.beliefs: set[str] = set()
        self.attends: set[int] = set()  # each `when` that opens an attend rule
        self.records: set[str] = set()
        self.after: dict[int, Node] = {}  # for each `(`, what follows its `)`
        last_when, opened = None, []
        for index, token in enumerate(tokens[:-1]):
            following = tokens[index + 1]
            if token.kind == "(":
                opened.append(index)
            elif token.kind == ")" and opened:
                self.after[opened.pop()] = following
            elif token.value in ("belief", "def") or token.kind == "=>":
                self.beliefs.add(following.value)
            elif token.value == "record" and following.kind == "CAP":
                self.records.add(following.value)
            elif token.value == "when" and _may_open_a_condition(tokens[index - 1], following):
                last_when = index
            elif token.value == "attend" and following.kind == "CAP" and last_when is not None:
                self.attends.add(last_when)

    def readings(self, index: int) -> tuple[str, ...]:
        """The terminals that a token can be, the likeliest first."""
        token = self.tokens[index]
        word = token.value
        if token.kind not in _AMBIGUOUS:
            return (token.kind,)
        if token.kind in _IN_VALUES and token.text != "□":
            return (token.kind, _IN_VALUES[token.kind])
        if token.kind == "(" and index in self.after and self.after[index].value == "in":
            return ("(", "_PAIR")
        if token.kind == "CAP" and self._may_make_a_record(index):
            return ("RECORD_NAME", "CAP") if self._is_operand(index) else ("CAP", "RECORD_NAME")
        if token.kind not in ("NAME", "CAP") or word not in self.table.keywords:
            return (token.kind,)
        if word == "trust":
            return ("trust", "_TRUST_OF", "NAME")
        if index in self.attends:
            return ("_WHEN_ATTEND", "when", "NAME")
        if word == "log" and self.tokens[index + 1].kind in ("(", "[", "-", "+"):
            return (token.kind, word)  # `log(…) -> c` may be longer than the lookahead
        if word in self.beliefs or word == "sent" or self.tokens[index - 1].kind == ",":
            return (token.kind, word)
        return (word, token.kind)

    def _may_make_a_record(self, index: int) -> bool:
        kinds = [token.kind for token in self.tokens[index + 1 : index + 4]]
        is_declared = self.tokens[index].value in self.records
        return (
            kinds[:2] == ["(", ")"]
            or kinds == ["(", "NAME", "="]
            or (is_declared and kinds[0] == "(")
        )

    def _is_operand(self, index: int) -> bool:
        """Whether what follows `Name(…)` shows it to be no call of a plan, however long it is."""
        following = self.after.get(index + 1)
        return bool(following and (following.kind in _AFTER_OPERAND or following.value == "with"))

    def terminal(self, stack: Stack, index: int) -> str:
        """The reading of a token that parses furthest from here."""
        readings = self.readings(index)
        if len(readings) == 1:
            return readings[0]
        alive = [(r, [after]) for r in readings if (after := self.advance(stack, r))]
        for ahead in range(index + 1, min(index + _LOOKAHEAD, len(self.tokens))):
            if len(alive) < 2 or alive[0][1] == alive[-1][1] or readings[0] == "if":
                break
            further = [(r, left) for r, stacks in alive if (left := self._step(stacks, ahead))]
            if not further:
                break
            alive = further
        return alive[0][0] if alive else self.tokens[index].kind

    def survives(self, stack: Stack, index: int, count: int) -> bool:
        """Whether `count` tokens from `index` on can follow."""
        stacks = [stack]
        for ahead in range(index, min(index + count, len(self.tokens))):
            stacks = self._step(stacks, ahead)
        return bool(stacks)

    def expected(self, stack: Stack) -> set[str]:
        row = self.table.actions[stack[0]]
        terminals = (symbol for symbol in row if symbol[0] + symbol[-1] != "<>")
        return {terminal for terminal in terminals if self.advance(stack, terminal)}

    def advance(self, stack: Stack, terminal: str) -> Stack | None:
        """The stack after a terminal, or None if it cannot come next."""
        actions, rules = self.table.actions, self.table.rules
        while (action := actions[stack[0]].get(terminal)) is not None:
            if action >= 0:
                return stack if terminal == END else (action, stack)
            rule = rules[~action]
            stack = stack[1] if rule.size == 1 else popped(stack, rule.size)
            stack = (actions[stack[0]][rule.symbol], stack)
        return None

    def _step(self, stacks: list[Stack], index: int) -> list[Stack]:
        readings = self.readings(index)
        after = (self.advance(stack, reading) for stack in stacks for reading in readings)
        if readings[0] == "if":  # it is an operand only where nothing else can be
            after = (self.advance(s, "if") or self.advance(s, readings[1]) for s in stacks)
        return [stack for stack in after if stack][:_MAX_READINGS]
