"""The ways in which models mark their reasoning in the text of a reply.

A run's verdicts follow from this table, so a marking is added only with a new edition.
"""

from __future__ import annotations

import re
from typing import NamedTuple


class Marking(NamedTuple):
    """Patterns. Reasoning runs from `opening` to `closing` or `pause`, or else to the end.

    Some chat templates write the opening themselves, so a `closing` that comes alone makes all
    before it reasoning. A `pause` does not, since it can also follow an answer.
    """

    opening: str
    closing: str
    pause: str = ""


class Markings:
    def __init__(self, *markings: Marking) -> None:
        self.opening = "|".join(f"(?P<open{i}>{m.opening})" for i, m in enumerate(markings))
        self.closing = re.compile("|".join(m.closing for m in markings), re.IGNORECASE)
        self._opening = re.compile(self.opening, re.IGNORECASE)
        self.ends = {
            f"open{i}": re.compile("|".join(filter(None, [m.closing, m.pause])), re.IGNORECASE)
            for i, m in enumerate(markings)
        }

    def after(self, text: str) -> str:
        """What follows the last closing mark; all of the text if it has none."""
        return self.closing.split(text)[-1]

    def without(self, text: str) -> str:
        """The text with all its reasoning taken out, also reasoning that is never closed."""
        kept, place = [], 0
        while opened := self._opening.search(text, place):
            kept.append(text[place : opened.start()])
            closed = self.ends[str(opened.lastgroup)].search(text, opened.end())
            place = closed.end() if closed else len(text)
        return self.after("".join([*kept, text[place:]]))


def _tag(name: str) -> Marking:
    return Marking(rf"<{name}(?:\s[^<>]*)?>", rf"</{name}\s*>")


_THINK = "(?:think|thinking|thoughts?|reason|reasoning)"
_OTHER_TAGS = ("analysis", "reflection", "scratch_?pad", "inner_monologue")

FOUR_TAGS = Markings(_tag("(?:think|thinking|thought|reasoning)"))
ALL_MARKINGS = Markings(
    _tag(rf"(?:\w+:)?{_THINK}(?:_process|_content)?"),  # with a prefix, as Seed's <seed:think>
    *map(_tag, _OTHER_TAGS),
    Marking(rf"\[{_THINK}\]", rf"\[/{_THINK}\]"),  # Mistral
    Marking("◁think▷", "◁/think▷"),  # Kimi
    Marking(r"<\|open\|>think<\|sep\|>", r"<\|open\|>response<\|sep\|>"),
    # gpt-oss, where only the final channel answers; then with its special tokens stripped.
    Marking(r"<\|channel\|>\s*(?:analysis|commentary)", r"<\|channel\|>\s*final", r"<\|end\|>"),
    Marking(r"(?-i:\A\s*(?:assistant)?analysis(?![a-z:\s]))", "assistantfinal"),
    Marking(r"<\|channel>", r"<channel\|>"),  # Gemma
    Marking(  # Cohere, OpenThinker
        rf"<\|(?:start|begin)_(?:of_)?{_THINK}\|>", rf"<\|end_(?:of_)?{_THINK}\|>"
    ),
    Marking(rf"<\|{_THINK}\|>", rf"(?:<\|/|</\|){_THINK}\|>", r"<\|end\|>|<\|content\|>"),
    Marking(r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    Marking(r"<\|content_thinking\|>", r"<\|content_text\|>"),
    Marking(r"to=self<\|message\|>", r"to=user<\|message\|>"),
    Marking(r"\A\s*Here(?: is|'s) my thought process:", "Here(?: is|'s) my response:"),  # Granite
    Marking(r"\A\s*Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
    Marking(r'<details type="reasoning"', "(?!)", "</details>"),  # Open WebUI
)
