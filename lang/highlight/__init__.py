"""Highlighting: a Pygments lexer here, and a TextMate grammar in `textmate/`.

Keywords are soft, and a lexer cannot parse. So a word counts as a name where it is plainly used
as one: after a word that declares, right before `(`, `:`, `,` or `)`, or before an operator.
"""

from __future__ import annotations

from typing import Any, ClassVar

from pygments import unistring
from pygments.lexer import RegexLexer, bygroups, include, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from lang.syntax.literals import UNITS
from lang.syntax.table import table
from lang.syntax.tokens import ASCII, RESERVED

_WORD = rf"[^\W\d][\w{unistring.Mn}{unistring.Mc}]*"
_AS_A_NAME = r"(?![(:,)]|\s*(?:[=<>≤≥≠←→]|->|!=))"
_MODES = ("blind", "single_minded", "open_minded", "cautious", "bold", "softmax")
_SELDOM = {"B", "self", "intending", "running", "log", "sent"}  # names, but for a rule of their own
_BEFORE_A_NAME = ("belief", "def", "law", "const", "input", "output", "channel", "action", "fn")


class BdiLexer(RegexLexer):  # type: ignore[misc]
    name = "BDI"
    aliases: ClassVar = ["bdi"]
    filenames: ClassVar = ["*.bdi"]
    mimetypes: ClassVar = ["text/x-bdi"]

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"[\s\ufeff\u200b]+", Whitespace),
            (r"--[^\n]*", Comment.Single),
            (r'"""', String, "long string"),
            (r'"', String, "string"),
            (rf"(?:\d[\d_]*(?:\.\d[\d_]*)?|\.\d+)(?:[eE][-+]?\d+)?(?:{'|'.join(UNITS)})?", Number),
            (r"B\(self\)", Name.Builtin.Pseudo),
            (r"(?:true|false|none|SKIP|STOP)\b", Keyword.Constant),
            (rf"(?<!\.)(\.)({_WORD})", bygroups(Punctuation, Name)),
            (r"(?:Int|Float|Bool|String|Word)\b", Keyword.Type),
            (r"(?:and|or|not|forall)\b", Operator.Word),
            (words(sorted(RESERVED), suffix=r"\b"), Keyword),
            (
                rf"({'|'.join(_BEFORE_A_NAME)})([ \t]+)({_WORD})",
                bygroups(Keyword, Whitespace, Name.Function),
            ),
            (r"(?:body(?=\s*[:≔])|other(?=\s*(?:=>|[↦⇒])))", Keyword),
            (
                r"(on)(\s+)(abort|exit|suspend|resume|change)\b",
                bygroups(Keyword, Whitespace, Keyword),
            ),
            (rf"(?:intending|running)(?=[ \t]+[{unistring.Lu}{unistring.Lt}])", Keyword),
            (r'log(?=[ \t]*")', Keyword),
            (rf"sent(?=[ \t]+{_WORD}\()", Keyword),
            (words(_MODES, suffix=rf"\b{_AS_A_NAME}"), Name.Builtin),
            (words(sorted(table().keywords - _SELDOM), suffix=rf"\b{_AS_A_NAME}"), Keyword),
            (rf"(?=[{unistring.Lu}{unistring.Lt}]){_WORD}", Name.Class),
            (rf"{_WORD}(?=\()", Name.Function),
            (_WORD, Name),
            (rf":=|<-(?!-)|->|=>|\[\]|\|\||[<>!]=|//|\.\.|[-+*/%=<>|?{''.join(ASCII)}]", Operator),
            (r"[()\[\]{},;:]", Punctuation),
        ],
        "text": [
            (r"\\(?:u[0-9a-fA-F]{4}|.)|\{\{", String.Escape),
            (rf"\{{ *{_WORD}(?:\.{_WORD})* *\}}", String.Interpol),
            (r'[^"\\{\n]+|[{\\]', String),
        ],
        "string": [(r'"', String, "#pop"), (r"\n", Whitespace, "#pop"), include("text")],
        "long string": [(r'"{3,5}', String, "#pop"), (r'["\n]', String), include("text")],
    }
