"""What is shown for the word under the pointer, as Markdown."""

from __future__ import annotations

import re
import textwrap

from bdi.commands.lsp.keywords import MEANINGS
from bdi.commands.lsp.meaning import definitions
from bdi.commands.lsp.outline import BLOCKS, Outline, Point, Symbol
from bdi.commands.lsp.project import Project
from lang.library.table import LIBRARY
from lang.syntax.roles import words_of

MAX_LINES = 15
MAX_RULES = 8


def hover(project: Project, path: str, point: Point) -> str | None:
    found = definitions(project, path, point)
    if not found:
        return _keyword(project.outline(path), point)
    first = found[0]
    if first.kind == "goal":  # no one rule declares a goal, so all of them are shown
        visible = project.visible(path, project.outline(path).around(point))
        found = [each for each in visible if (each.kind, each.name) == ("goal", first.name)]
    code = "\n".join(_excerpt(symbol) for symbol in found[:MAX_RULES])
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    kind = "derived by law" if first.kind == "conclusion" else first.kind
    place = f", in `{first.block}`" if first.block else ""
    return f"{fence}bdi\n{code}\n{fence}\n{kind}{place}"


def _excerpt(symbol: Symbol) -> str:
    """The declaration, with the comments right above it and the one after it."""
    outline, span = symbol.outline, symbol.declaration.span
    if symbol.kind == "field":
        cut = outline.lines[span.line - 1][
            : span.end_column - 1 if span.end_line == span.line else None
        ]
        return cut[span.column - 1 :]
    if symbol.kind == "variable":
        return outline.lines[symbol.span.line - 1].strip()
    lines = outline.lines[span.line - 1 : span.end_line]
    if not outline.lines[span.end_line - 1][span.end_column - 1 :].lstrip().startswith("--"):
        lines[-1] = lines[-1][: span.end_column - 1]
    before = lines[0][: span.column - 1]
    lines[0] = " " * len(before) + lines[0][len(before) :]
    most = 1 if symbol.kind in BLOCKS else MAX_LINES
    lines[most:] = [" " * len(before) + "  …"] if lines[most:] else []
    first = span.line - 1
    while not before.strip() and first and outline.lines[first - 1].lstrip().startswith("--"):
        first -= 1
    return textwrap.dedent("\n".join([*outline.lines[first : span.line - 1], *lines]))


def _keyword(outline: Outline, point: Point) -> str | None:
    for word in words_of(outline.parsed):
        token, span = word.token, word.token.span
        if (span.line, span.column) <= point < (span.end_line, span.end_column):
            function = LIBRARY.get(token.text)
            if function and word.owner.kind == "term" and word.owner.head is word.leaf:
                return f"`{function.form(token.text)}`: {function.meaning}"
            is_mode = word.owner.kind in ("commit", "reconsider", "choose")
            if word.owner.kind == "list":
                return None
            key = token.text if token.kind == "NAME" else token.kind
            return MEANINGS.get(key) if word.leaf is None or is_mode else None
    return None
