"""Every word that the runtime itself says to the model of a conversation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from experts.judging.corrections import Correction
from experts.judging.wording import MAX_CORRECTIONS_SHOWN

DONE = "done"
NOT_RUN = "not run: {}"
MAY_HAVE_RUN = "{}. It may or may not have taken effect."
HUNG_UP = "the user hung up"
STOPPED = "the conversation was stopped"
CLOSED = "the conversation was closed"
EMPTY = "the answer was empty; reply to the user, or call a tool"
CUT_SHORT = "the answer was cut short at the token limit; write a shorter one"
TOO_MANY_CALLS = "an answer may hold at most {} calls"
READER_ABOUT = "Read more of a result that was cut."


def rejection(corrections: Sequence[Correction]) -> str:
    lines = [f"- {correction.cited}" for correction in corrections[:MAX_CORRECTIONS_SHOWN]]
    head = "This note is from the system. Your last reply was not shown to the user, because:"
    return "\n".join([head, *lines, "Reply to the user again, with that fixed."])


def no_such_tool(tools: Iterable[str]) -> str:
    names = ", ".join(tools)
    return "there is no such tool; " + (f"the tools are {names}" if names else "there are none")


def repeat(length: int, result: str) -> str:
    what = "your last call" if length == 1 else f"a cycle of {length} calls"
    return f"That repeats {what}, so it was not run again. Last time it gave: {result}"


def edited(arguments: str) -> str:
    return f"A person changed the arguments to {arguments}. With those: "


def cut(reader: str, id: str, end: int, length: int) -> str:
    more = f'call {reader} with reference "{id}" and start {end}'
    return f"\n[Cut at character {end} of {length}. For more, {more}.]"
