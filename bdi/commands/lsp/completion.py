"""What could be typed next: the keywords that the grammar allows, and the names that fit."""

from __future__ import annotations

import re
from typing import cast

from bdi.commands.lsp.meaning import PORTS, RELATIONS, variables
from bdi.commands.lsp.outline import BLOCKS, Outline, Point, Symbol
from bdi.commands.lsp.project import Project
from lang.diagnostics import Reporter
from lang.library.table import LIBRARY
from lang.syntax.states import Stack, States
from lang.syntax.table import table
from lang.syntax.tokens import END, SPOILED, scan
from lang.syntax.tree import Node

_BUILT_IN = {
    "type": "Int Float Bool String",
    "function": "abs min max round length contains lower count sum list none now "
    + " ".join(LIBRARY),
    "commitment": "blind single_minded open_minded",
    "policy": "change cautious bold",
    "choice": "best softmax",
    "handler": "abort exit suspend resume",
    "source": "sensor human plan agent model fact action",
    "limit": "asks tokens cost calls cycles time",
}
_USUAL = ("parameter", "variable", "const", *RELATIONS, *PORTS, "member", "function", "plan")
_KINDS_AFTER: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("achieve", "achieved", "impossible", "suspend", "desire", "to"), ("goal",)),
    **dict.fromkeys(("believe", "forget", "fact", "answer", "optional", "refute"), ("belief",)),
    **dict.fromkeys(("given", "gives", "accept", "sensed"), RELATIONS),
    **dict.fromkeys(("intend", "reward", "proposes"), ("plan",)),
    **dict.fromkeys(("attend", "attending"), ("focus",)),
    **{"intending": ("goal",), "running": ("plan",)},
    **dict.fromkeys(("do", "tools", "called"), ("action",)),
    **dict.fromkeys(("from", "trust"), ("source",)),
    **dict.fromkeys(("agent", "theory", "system", "plan", "prompt", "belief", "def"), ()),
    **dict.fromkeys(("const", "action", "let", "record", "fn", *PORTS), ()),
    **{"->": ("output", "channel", "parameter"), "<-": ("input", "channel", "parameter")},
    **{"ask": ("prompt",), "uses": ("output",), "commit": ("commitment",), "budget": ("limit",)},
    **{"reconsider": ("policy",), "choose": ("choice",), "on": ("handler",), "chan": ("type",)},
    **{"conversation": (), "converse": ("prompt",)},
    ".": ("field",),
    **dict.fromkeys(("sent", "drive", "keeps"), ("output",)),
    **{"judged by": ("theory",), "reconsider on": ("policy",), ":": ("type", *BLOCKS)},
}
_CLOSERS = {"(": ")", "{": "}", "[": "]"}
_FIELD = re.compile(r"[\w)\]]\.")
_ENDINGS = ("x", "x -> x", "x {}", "x => x")


def completions(project: Project, path: str, point: Point) -> dict[str, str]:
    """Each word with its kind, the likeliest first."""
    head = project.outline(path).before(point)
    is_field = _FIELD.fullmatch(head[-2:]) is not None  # a point alone is no token
    tokens, comments = scan(head + "x" * is_field, path, Reporter())
    end = (point[0], point[1] + is_field)
    last = tokens[-2] if len(tokens) > 1 else None
    if any(comment.span.line == point[0] for comment in comments[-1:]):
        return {}
    if last is not None and (last.span.end_line, last.span.end_column) == end:
        if last.kind in (SPOILED, "STRING", "NUMBER"):
            return {}
        if last.text.isidentifier():
            del tokens[-2]  # the word that is being typed
    expected = _expected(tokens)
    names = _names(project, path, point, _kinds(tokens, expected))
    fitting = {
        name: kind
        for name, kind in names.items()
        if ("CAP" if name[0].istitle() else "NAME") in expected
    }
    keywords = sorted(expected & table().keywords - {"B", "self"})
    return fitting | {word: "keyword" for word in keywords if word not in fitting}


def _expected(tokens: list[Node]) -> set[str]:
    """The terminals that can come next. After a syntax error, that could be any."""
    states = States(table(), tokens)
    stack: Stack | None = cast("Stack", (table().starts["file"], None))
    for index in range(len(tokens) - 1):
        stack = stack and states.advance(stack, states.terminal(stack, index))
    if stack is None:
        return {"NAME", "CAP", *table().keywords}
    found = states.expected(stack) - {END}
    if len(tokens) > 1 and tokens[-2].text == "sent":  # it reads as a name until an output follows
        found |= {"NAME"}
    return found | ({"when"} if "_WHEN_ATTEND" in found else set())


def _kinds(tokens: list[Node], expected: set[str]) -> tuple[str, ...]:
    words = [token.text if token.kind == "NAME" else token.kind for token in tokens[-3:-1]]
    if words[-1:] == ["for"] and "NUMBER" not in expected:
        return ("goal",)
    return _KINDS_AFTER.get(" ".join(words), _KINDS_AFTER.get("".join(words[-1:]), _USUAL))


def _names(project: Project, path: str, point: Point, kinds: tuple[str, ...]) -> dict[str, str]:
    outline = project.outline(path)
    around = outline.around(point)
    if kinds == ("field",):  # the block may not parse, and a value may come from another one
        files = (project.outline(each) for each in project.reach(path))
        return {s.name: s.kind for file in files for s in file.symbols if s.kind == "field"}
    symbols = [*project.visible(path, around), *_variables(outline, point)]
    named = [(symbol.name, symbol.kind) for symbol in symbols]
    named += ((name, kind) for kind, names in _BUILT_IN.items() for name in names.split())
    declared = {name for name, kind in named if kind in ("parameter", "const", *PORTS)}
    return {
        name: kind
        for wanted in kinds
        for name, kind in named
        if kind == wanted and not (kind == "variable" and name in declared)
    }


def _variables(outline: Outline, point: Point) -> list[Symbol]:
    """Those before the point. A declaration that is half typed is first ended there."""
    head = outline.before(point)
    closers: list[str] = []
    for token in scan(head, outline.path, Reporter())[0]:
        if token.kind in _CLOSERS:
            closers.append(_CLOSERS[token.kind])
        elif token.kind in _CLOSERS.values():
            del closers[-1:]
    for ending in _ENDINGS:
        ended = Outline(outline.path, head + ending + "".join(reversed(closers)))
        around = ended.around(point)
        if around and around[-1].kind == "NAME":
            return [s for s in variables(ended, around) if s.span != around[-1].span]
    return list(variables(outline, outline.around(point)))
