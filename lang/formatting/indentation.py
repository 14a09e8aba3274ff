"""How far a line is indented: by the innermost construct that it continues."""

from __future__ import annotations

from typing import NamedTuple

from lang.syntax.roles import Word

STEP = 2

# The lines of these stand one under another, if the first has a line of its own.
_CHAINS = frozenset(
    {"sequence", "choice", "parallel", "interrupt", "and", "or", "heads", "sum", "product", "words"}
)
# These indent their braces from their own first line, however long their heads are.
_BRACED = frozenset(
    {"agent", "theory", "system", "plan", "prompt", "body", "handler", "if", "for", "try", "match"}
    | {"record", "conversation"}
    | {"numbered", "periodic"}
)
_SUBORDINATE = ("because", "cite", "when")  # in an action, these belong to the clause before
OPENERS, CLOSERS = frozenset("([{"), frozenset(")]}")


class _Open(NamedTuple):
    """A rule or a bracket that has begun."""

    kind: str
    last: float  # the index of its last word
    indent: int  # of the line that it began on
    begins_line: bool


class Indenter:
    """Is shown every word in turn: `indent` for one that begins a line, then `passed`."""

    def __init__(self) -> None:
        self._open = [_Open("file", float("inf"), -STEP, True)]
        self._line = 0

    def indent(self, word: Word) -> int:
        inner, kind = self._open[-1], word.token.kind
        if kind in CLOSERS or (kind == "{" and inner.kind in _BRACED and not word.opens):
            level = True
        else:
            level = inner.begins_line and (inner.kind in _CHAINS or kind == "else")
        self._line = inner.indent + (0 if level else STEP)
        if inner.kind == "action" and word.opens and word.opens[0][0].kind in _SUBORDINATE:
            self._line += STEP
        return self._line

    def passed(self, index: int, word: Word, begins_line: bool) -> None:
        stack, kind = self._open, word.token.kind
        stack += [_Open(node.kind, last, self._line, begins_line) for node, last in word.opens]
        if kind in OPENERS:
            is_owned = kind == "{" and stack[-1].kind in _BRACED
            stack.append(
                _Open(kind, float("inf"), stack[-1].indent if is_owned else self._line, False)
            )
        elif kind in CLOSERS:
            while stack.pop().kind not in OPENERS:
                pass
        while stack[-1].last <= index:
            stack.pop()
