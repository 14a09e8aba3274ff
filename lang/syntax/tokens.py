"""Text to tokens. Whether a word is a keyword is left to the parser, which knows the context."""

from __future__ import annotations

import re
import unicodedata

from lang.diagnostics import Reporter, quote
from lang.ir.logic import Span
from lang.syntax.literals import number, string_parts
from lang.syntax.tree import Node

END = "$END"
SPOILED = "SPOILED"  # text that is no token, and has been reported
RESERVED = frozenset({"and", "or", "not", "forall", "if", "else", "true", "false", "SKIP", "STOP"})
ASCII = {
    "≔": ":=", "←": "<-", "→": "->", "↦": "=>", "⇒": "=>", "△": "interrupt", "□": "[]",
    "∥": "||", "∧": "and", "∨": "or", "¬": "not", "∀": "forall", "≤": "<=", "≥": ">=", "≠": "!=",
}  # fmt: skip

_SYMBOLS = "".join(ASCII)
_LETTER = rf"[^\x00-/:-@\[-^`{{-\x7f\s\ufeff\u200b{_SYMBOLS}]"
_TOKEN = re.compile(
    rf"""[\s\ufeff\u200b]*+(?:
      (?P<COMMENT>--[^\n]*)
    | (?P<NUMBER>(?:[0-9][0-9_]*(?:\.[0-9][0-9_]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?{_LETTER}*)
    | (?P<word>{_LETTER}+)
    | (?P<STRING>\"\"\"(?:[^"\\]|\\.|"(?!""))*+"{{3,5}}|"(?!"")(?:[^"\\\n]|\\[^\n])*+")
    | (?P<unclosed>\"\"\".*|"[^\n]*)
    | (?P<foreign>==|&&|<>|/\*|\*\*|=<|:-(?![0-9])|\#[^\n]*|'[^'\n]*'|[“„‘][^”“’\n]*[”“’])
    | (?P<symbol>:=|<-(?!-)|->|=>|\[\]|\|\||<=|>=|!=|//|\.\.|\?\?|(?<=\S)\.(?={_LETTER})
        |[-+*/%=<>()\[\]{{}},;:|?{_SYMBOLS}])
    | (?P<stray>.)
    | \Z)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENTS, _QUOTES = "a comment starts with `--`", 'strings go in straight double quotes: "text"'
_INSTEAD = {
    "==": "equality is `=`", "&&": "write `and`", "&": "write `and`", "!": "write `not`",
    "~": "write `not`", "<>": "write `!=`", "=<": "write `<=`", "/*": _COMMENTS, "#": _COMMENTS,
    "**": "write `pow(x, y)`", "^": "write `pow(x, y)`",
    ":-": "a law reads `law name = condition => conclusion`", "−": "write `-`", "×": "write `*`",
    "–": "write `-`, or `--` for a comment", "—": _COMMENTS, "Δ": "write `△`", "∆": "write `△`",
    "'": _QUOTES, "“": _QUOTES, "”": _QUOTES, "„": _QUOTES, "‘": _QUOTES, "‖": "write `||`",
    ".": "nothing ends with a full stop, and a number has digits after its point",
}  # fmt: skip


def scan(text: str, file: str, report: Reporter) -> tuple[list[Node], list[Node]]:
    """The tokens, of which the last is END, and the comments."""
    tokens: list[Node] = []
    comments: list[Node] = []
    line, line_start = 1, -1
    for match in _TOKEN.finditer(text):
        group = match.lastgroup
        if group is None or report.exhausted:
            break
        start, end = match.span(group)
        if breaks := text.count("\n", match.start(), start):
            line, line_start = line + breaks, text.rindex("\n", 0, start)
        first_line, column, written = line, start - line_start, match[group]
        if "\n" in written:
            line, line_start = line + written.count("\n"), text.rindex("\n", 0, end)
        span = Span(file, first_line, column, line, end - line_start)
        (comments if group == "COMMENT" else tokens).append(_token(group, written, span, report))
    last = tokens[-1].span if tokens else Span(file, 1, 1, 1, 1)
    line, column = last.end_line, last.end_column
    tokens.append(Node(END, Span(file, line, column, line, column + 1)))
    return tokens, comments


def _token(group: str, text: str, span: Span, report: Reporter) -> Node:
    if group == "symbol":
        return Node(ASCII.get(text, text), span, (), text)
    if group == "word" and text.isidentifier():
        name = unicodedata.normalize("NFC", text)
        kind = name if name in RESERVED else "CAP" if name[0].istitle() else "NAME"
        return Node("WILD" if name == "_" else kind, span, (), text, name)
    if group == "NUMBER":
        return Node(group, span, (), text, number(text, span, report))
    if group == "STRING":
        return Node(group, span, string_parts(text, span, report), text)
    if group == "COMMENT":
        return Node(group, span, (), text)
    if group == "unclosed":
        advice = 'end it with `"`; text of several lines goes between `"""` and `"""`'
        report.error(span, "this string is never closed", advice)
    else:
        _report_stray(group, text, span, report)
    return Node(SPOILED, span, (), text)


def _report_stray(group: str, text: str, span: Span, report: Reporter) -> None:
    at = 0
    if group == "word":
        at = next((i for i, c in enumerate(text) if not f"a{c}".isidentifier()), 0)
    stray = text if text in _INSTEAD else text[at]
    shown = quote(stray) if stray.isprintable() else f"the character U+{ord(stray):04X}"
    column = span.column + at
    report.error(
        Span(span.file, span.line, column, span.line, column + len(stray)),
        f"{shown} is not part of the language",
        _INSTEAD.get(stray, "remove it, or put it inside a string or a comment"),
    )
