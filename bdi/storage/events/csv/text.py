"""Comparing and quoting the text of cells."""

import re
import unicodedata
from collections.abc import Iterable


class LogError(Exception):
    """A fault in a log. One with no `line` belongs to the row that is being read."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def plain_form(text: str) -> str:
    """The text with full-width letters, odd spaces and separate accents made ordinary."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", plain_form(text).casefold())


def folded(text: str) -> str:
    """The letters and digits alone, so that `Door Open` meets `door_open`."""
    return "".join(words_of(text))


def spelled_like(text: str, known: Iterable[str]) -> str | None:
    """The known text that is this one, or the only one that differs in case, form or spacing."""
    wanted = plain_form(text).casefold().split()
    matches = [word for word in known if plain_form(word).casefold().split() == wanted]
    return text if text in matches else matches[0] if len(matches) == 1 else None


def quoted(text: str) -> str:
    """A cell for a message: short, and with nothing in it that a terminal would act on."""
    return repr(text if len(text) <= 40 else text[:39] + "…")


def listed(items: Iterable[str], most: int = 8) -> str:
    shown = list(items)
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more
