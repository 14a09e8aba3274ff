"""A program's lines, in coloured pieces."""

from __future__ import annotations

from msgspec.structs import replace
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from bdi.core import Run
from lang.highlight import BdiLexer
from lang.ir.logic import Span

_COLOURS = (
    (Comment, "comment"),
    (String, "literal"),
    (Number, "literal"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    (Name.Class, "title"),
)


def highlighted(text: str) -> list[list[tuple[str, str]]]:
    """For each line, its pieces as (colour, text)."""
    lines: list[list[tuple[str, str]]] = [[]]
    for _, token, written in BdiLexer().get_tokens_unprocessed(text.removesuffix("\n")):
        colour = next((name for family, name in _COLOURS if token in family), "")
        for index, piece in enumerate(written.split("\n")):
            if index:
                lines.append([])
            lines[-1].append((colour, piece))
    return lines


def file_shown(run: Run, file: str) -> str:
    """The page keeps every program that the run has had, so each needs a name of its own."""
    return file if run.upgraded is None else f"{file} (upgrade {run.upgraded.sources.number})"


def place_shown(run: Run, span: Span) -> Span:
    return span if run.upgraded is None else replace(span, file=file_shown(run, span.file))
