"""What goes between two tokens on one line."""

from __future__ import annotations

from lang.formatting.spelling import is_less_than_minus
from lang.syntax.roles import Word

_APPLICATIONS = frozenset({"term", "call", "aggregate", "construct"})
_COLON_APART = frozenset({"bases", "owner", "result"})
_COLON_JOINS = frozenset({"trust", "source"})
_MAPS = frozenset({"map", "map_type"})
# Nothing but a gap divides the parts of these, so it is a wide one.
_ITEMS = frozenset(
    {"handler", "arm", "field", "member", "text", "given", "answer", "judged", "attempts"}
    | {"numbered", "shared", "proposes", "tools", "steps", "recall", "revise", "example"}
)


def gap(words: list[Word], index: int) -> str:
    """The spaces before a word."""
    before, word = words[index - 1], words[index]
    left, right = before.token.kind, word.token.kind
    if _is_sign(before):
        return " " if right == "-" else ""  # `--` would start a comment
    if left in ("(", "[", "..") or right in (")", "]", ",", "..") or (left, right) == ("{", "}"):
        return ""
    if "." in (left, right) or right == "?" or (right == "[" and word.owner.kind == "index"):
        return ""
    if (left == "{" and before.owner.kind in _MAPS) or (right == "}" and word.owner.kind in _MAPS):
        return ""
    if right == "(":
        return "" if _opens_arguments(words, index) else " "
    if right == ":":
        return " " if word.owner.kind in _COLON_APART and not _in_function(words, index) else ""
    if left == ":":
        return "" if before.owner.kind in _COLON_JOINS else " "
    if word.opens and word.opens[0][0].kind in _ITEMS and left not in ("{", ",", ";"):
        return "  "
    return " "


def _in_function(words: list[Word], index: int) -> bool:
    """Whether this is the colon before the result of a `fn`."""
    if words[index].owner.kind != "result":
        return False
    while words[index].owner.kind not in ("fn", "action"):
        index -= 1
    return words[index].owner.kind == "fn"


def _is_sign(word: Word) -> bool:
    return (word.token.kind in ("-", "+") and word.leaf is None) or is_less_than_minus(word)


def _opens_arguments(words: list[Word], index: int) -> bool:
    before, word, after = words[index - 1 : index + 2]
    if word.owner.kind == "params" and word.opens:
        return True
    if word.owner.kind in _APPLICATIONS and word.owner.parts[0] is before.leaf:
        return True
    return (before.token.text, after.token.text, after.leaf) == ("B", "self", None)
