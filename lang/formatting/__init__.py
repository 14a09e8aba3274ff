"""The formatter. It sets spaces, indentation and spelling; where lines break is the author's.

Its result is parsed again before it is handed out, so no fault here can change a program.
"""

from __future__ import annotations

from lang.diagnostics import Diagnostic, ProgramError, Reporter
from lang.formatting.lines import lay_out
from lang.formatting.spelling import Spelling, spell
from lang.syntax.parser import parse
from lang.syntax.roles import words_of
from lang.syntax.tree import Parsed

__all__ = ["Spelling", "format_text"]


def format_text(text: str, file: str = "<text>", spelling: Spelling | None = None) -> str:
    """The text laid out. Raises ProgramError if it does not parse; other errors do not matter."""
    report = Reporter()
    parsed = parse(text, file, report)
    report.finish({file: text})
    words = words_of(parsed)
    # `interrupt` can also be a name, so `△` stays in a file where the word would be read as one.
    for kept in (None, "interrupt"):
        texts = [spell(word, None if word.token.kind == kept else spelling) for word in words]
        result = lay_out(words, texts, parsed.comments)
        if result == text or _says_the_same(result, parsed):
            return result
    message, advice = "formatting would change what this file says", "please report this"
    raise ProgramError([Diagnostic("error", words[0].token.span, message, advice)])


def _says_the_same(text: str, original: Parsed) -> bool:
    report = Reporter()
    parsed = parse(text, "", report)
    return not report.errors and _substance(parsed) == _substance(original)


def _substance(parsed: Parsed) -> object:
    return parsed.tree and parsed.tree.shape(), [each.text.rstrip() for each in parsed.comments]
