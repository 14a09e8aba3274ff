"""Tokens to a syntax tree, by the LALR table. After an error it goes on at the next declaration."""

from __future__ import annotations

from itertools import pairwise
from typing import cast

from lang.diagnostics import Reporter
from lang.ir.logic import Span
from lang.syntax.states import Stack, States, popped
from lang.syntax.table import Production, table
from lang.syntax.tokens import END, SPOILED, scan
from lang.syntax.tree import Node, Parsed

MAX_BRACKETS = 50
MAX_DEPTH = 128  # of the tree, so that whatever reads it may recurse

_BRACKETS = {"(": 1, "{": 1, "[": 1, ")": -1, "}": -1, "]": -1}


class _TooDeep(Exception):
    pass


def parse(text: str, file: str, report: Reporter, start: str = "file") -> Parsed:
    """A file, or with `start="condition"` a condition. Errors go to the report."""
    if "\0" in text[:1000]:
        advice = "check that it is the right file, and save it as UTF-8"
        report.error(Span(file, 1, 1, 1, 1), "this is binary data, not a program", advice)
        return Parsed(None, [], [])
    tokens, comments = scan(text, file, report)
    tree = None
    if not report.exhausted and _brackets_fit(tokens, report):
        tree = _Parser(tokens, start, report).run()
    return Parsed(tree, tokens[:-1], comments)


def _brackets_fit(tokens: list[Node], report: Reporter) -> bool:
    depth = 0
    for token in tokens:
        depth = max(0, depth + _BRACKETS.get(token.kind, 0))
        if depth > MAX_BRACKETS:
            message = f"brackets are nested deeper than the limit of {MAX_BRACKETS}"
            report.error(token.span, message, "move the inner part to a plan or a law of its own")
            return False
    return True


class _Parser:
    def __init__(self, tokens: list[Node], start: str, report: Reporter) -> None:
        self.tokens, self.report = tokens, report
        self.table = table()
        self.states = States(self.table, tokens)
        self.stack = cast("Stack", (self.table.starts[start], None))
        # For each state on the stack: the index of its first token, and what was built for it.
        self.built: list[tuple[int, Node | list[Node]]] = []
        self.index = 0

    def run(self) -> Node | None:
        try:
            while self.tokens[self.index].kind != END or not self.states.advance(self.stack, END):
                if not (self._read() or self._recover()):
                    return None
            self._take(END)
        except _TooDeep:
            self.report.error(
                self.tokens[self.index - 1].span,
                f"this is nested deeper than the limit of {MAX_DEPTH} levels",
                "move the inner part to a plan or a law of its own",
            )
            return None
        return cast("Node", self.built[0][1])

    def _read(self) -> bool:
        """Takes the next token, or changes nothing if it cannot come next."""
        terminal = self.states.terminal(self.stack, self.index)
        shifts = self.table.actions[self.stack[0]].get(terminal, -1) >= 0
        if shifts or self.states.advance(self.stack, terminal):
            self._take(terminal)
        elif terminal == "<-" and self._is_less_than_minus():
            self._take("<", Node("<", self.tokens[self.index].span, text="<"))
            self._take("-")
        else:
            return False
        self.index += 1
        return True

    def _is_less_than_minus(self) -> bool:
        """Whether `<-` is the start of `< -1`. Before a name, it is more likely a lost `;`."""
        token, following = self.tokens[self.index : self.index + 2]
        adjoins = following.span.column == token.span.end_column
        return token.text == "<-" and adjoins and bool(self.states.advance(self.stack, "<"))

    def _take(self, terminal: str, token: Node | None = None) -> None:
        actions, rules = self.table.actions, self.table.rules
        stack = self.stack
        while (action := actions[stack[0]][terminal]) < 0:
            rule = rules[~action]
            if not (rule.transparent and rule.size == 1 and type(self.built[-1][1]) is Node):
                self._reduce(rule)
            stack = stack[1] if rule.size == 1 else popped(stack, rule.size)
            stack = (actions[stack[0]][rule.symbol], stack)
        self.stack = (action, stack)
        self.built.append((self.index, token or self.tokens[self.index]))
        if len(self.built) > MAX_DEPTH * 8:
            raise _TooDeep

    def _reduce(self, rule: Production) -> None:
        built = self.built
        base = len(built) - rule.size
        first = built[base][0] if rule.size else self.index
        parts: list[Node] = []
        for place in rule.keep:
            part = built[base + place][1]
            if not isinstance(part, list):
                parts.append(part)
            elif parts:
                parts += part
            else:
                parts = part  # a list that grows to the right is never copied
        del built[base:]
        if rule.kind is None:
            built.append((first, parts))
        elif rule.transparent and len(parts) == 1:
            built.append((first, parts[0]))
        else:
            depth = 1 + max([part.depth for part in parts], default=0)
            if rule.kind == "product":  # a run of `*` is one operation; any other nests
                ops = [op.kind for op in parts[1::2]]
                depth += sum(pair != ("*", "*") for pair in pairwise(ops))
            if depth > MAX_DEPTH:
                raise _TooDeep
            start, end = self.tokens[first].span, self.tokens[self.index - 1].span
            span = Span(start.file, start.line, start.column, end.end_line, end.end_column)
            built.append((first, Node(rule.kind, span, tuple(parts), depth=depth)))

    def _recover(self) -> bool:
        """Reports the next token, and drops the declaration that it is in."""
        from lang.syntax.complaints import complain

        if self.tokens[self.index].kind != SPOILED:
            complain(self.states, self.stack, self.index, self.report)
        first = self.index
        while "<declaration>" not in self.table.actions[self.stack[0]]:
            if not self.built:
                return False
            first, self.stack = self.built.pop()[0], self.stack[1]
        self.index = self._next_declaration(first)
        dropped = self.tokens[first : self.index]
        self.report.unparsed.update(t.value for t in dropped if t.kind in ("NAME", "CAP"))
        return self.tokens[self.index].kind != END and not self.report.exhausted

    def _next_declaration(self, first: int) -> int:
        """Where to go on: at a declaration beside the spoiled one, or at the end of their block."""
        indent, depth = self.tokens[first].span.column, 0
        for index in range(first, len(self.tokens)):
            token = self.tokens[index]
            if index >= self.index and (index > first or token.kind == END):
                opens_line = token.span.line > self.tokens[index - 1].span.end_line
                is_outside = depth <= 0 or (opens_line and token.span.column <= indent)
                if token.kind == "}":
                    is_outside = depth <= 0 or (opens_line and token.span.column < indent)
                reach = 1 if token.kind == "}" else 2 if opens_line else 4
                if is_outside and self.states.survives(self.stack, index, reach):
                    return index
            depth += (token.kind == "{") - (token.kind == "}")
        return len(self.tokens) - 1
