"""A program's lines, in coloured pieces."""

from __future__ import annotations

from pygments.token import Comment, Keyword, Name, Number, Operator, String

from lang.highlight import BdiLexer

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
