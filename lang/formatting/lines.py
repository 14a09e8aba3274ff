"""Words and comments into lines."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from lang.formatting.indentation import CLOSERS, STEP, Indenter
from lang.formatting.spacing import gap
from lang.syntax.roles import Word
from lang.syntax.tree import Node

WIDEST_ALIGNED = 72  # a longer line does not push its neighbours' comments to the right


class _Line(Struct):
    """Code, then a comment after it; a comment on a line of its own counts as code."""

    code: list[str]
    comment: str = ""


def lay_out(words: list[Word], texts: list[str], comments: list[Node]) -> str:
    page, indenter, waiting = _Page(), Indenter(), deque(comments)
    breaks = set(_forced_breaks(words))
    for index, word in enumerate(words):
        span, closes = word.token.span, word.token.kind in CLOSERS
        begins_line = span.line > page.source_line or index in breaks
        if begins_line:
            indent = indenter.indent(word)
            while waiting and waiting[0].span.line < span.line:
                page.comment(waiting.popleft(), indent + STEP * closes)
            page.begin(span.line, indent, closes)
        else:
            page.lines[-1].code.append(gap(words, index))
        page.lines[-1].code.append(texts[index])
        page.source_line, page.just_opened = span.end_line, word.token.kind == "{"
        indenter.passed(index, word, begins_line)
    for comment in waiting:
        page.comment(comment, 0)
    return "".join(f"{line}\n" for line in _aligned(page.lines))


def _forced_breaks(words: list[Word]) -> Iterator[int]:
    """Each declaration begins a line, and so does the brace that ends a list of them."""
    around: list[tuple[str, int]] = [("file", len(words))]
    for index, word in enumerate(words):
        while around[-1][1] < index:
            around.pop()
        if around[-1][0] in ("file", "agent", "theory"):
            declares = word.opens and word.opens[0][0].kind not in ("params", "bases")
            if declares or (word.token.kind == "}" and words[index - 1].token.kind != "{"):
                yield index
        around += [(node.kind, last) for node, last in word.opens]


class _Page:
    def __init__(self) -> None:
        self.lines: list[_Line] = []
        self.source_line = 0  # on which the last thing written ended
        self.just_opened = True

    def begin(self, source_line: int, indent: int, closes: bool = False) -> None:
        if source_line > self.source_line + 1 and not (self.just_opened or closes):
            self.lines.append(_Line([]))
        self.lines.append(_Line([" " * indent]))

    def comment(self, comment: Node, indent: int) -> None:
        if comment.span.line == self.source_line:
            self.lines[-1].comment = comment.text.rstrip()
        else:
            self.begin(comment.span.line, indent)
            self.lines[-1].code.append(comment.text.rstrip())
            self.source_line, self.just_opened = comment.span.line, False


def _aligned(lines: list[_Line]) -> Iterator[str]:
    """The comments of neighbouring lines start in one column."""
    for commented, group in groupby(lines, key=lambda line: bool(line.comment)):
        run = [("".join(line.code), line.comment) for line in group]
        if commented:
            widths = (len(code) for code, _ in run if "\n" not in code)
            column = max((width for width in widths if width <= WIDEST_ALIGNED), default=0)
            yield from (f"{code.ljust(column)}  {comment}" for code, comment in run)
        else:
            yield from (code for code, _ in run)
