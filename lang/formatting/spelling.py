"""Each symbol in ASCII or in Unicode."""

from __future__ import annotations

from typing import Literal

from lang.syntax.roles import Word
from lang.syntax.tokens import ASCII

Spelling = Literal["ascii", "unicode"]

_UNICODE = {plain: symbol for symbol, plain in ASCII.items()}


def spell(word: Word, spelling: Spelling | None) -> str:
    """The token's text in that spelling, or with None as it was written."""
    token = word.token
    if is_less_than_minus(word):
        return "< -"
    plain = ASCII.get(token.text, token.text)
    if spelling is None or plain not in _UNICODE or (word.leaf and token.kind == "NAME"):
        return token.text
    if spelling == "ascii" or word.owner.kind in (
        "reachable",
        "list",
    ):  # there `[]` is an empty list
        return plain
    if plain == "=>":
        return "⇒" if word.owner.kind == "law" else "↦"
    return _UNICODE[plain]


def is_less_than_minus(word: Word) -> bool:
    """Whether this is the `<-` of `x<-1`."""
    return word.token.kind == "<-" and word.leaf is not None
