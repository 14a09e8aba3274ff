"""What people say to a run, as inputs. The same words serve in-process and by mail."""

from __future__ import annotations

import getpass
import numbers
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.structs import replace

from bdi.core import Run, admit, observe, open_target
from bdi.protocol.encoding import decode
from bdi.protocol.inputs import (
    Addressee,
    Cancel,
    Decide,
    Feedback,
    HangUp,
    Input,
    InputError,
    Observe,
    Operation,
    Say,
    Target,
    Upgrade,
    plain,
)
from bdi.storage.journal.format import calendar_time
from lang.loader import Checked
from lang.values import MAX_SECONDS, SECOND, show_term

PersonInput = Decide | Observe | Cancel | Feedback | Operation | Say | HangUp
Address = int | str | tuple[str, Iterable[Any] | None]


def to_micros(seconds: Any) -> int:
    if isinstance(seconds, bool) or not isinstance(seconds, numbers.Real):
        raise InputError(f"a time is a number of seconds, not a {type(seconds).__name__}")
    if not 0 <= seconds <= MAX_SECONDS:  # type: ignore[operator]
        raise InputError(f"a time must be from 0 to {MAX_SECONDS:g} seconds")
    return round(float(seconds) * SECOND)


def target(to: Any) -> Target:
    """A call or ask, given as its id, its name, or its name and arguments."""
    match to:
        case str():
            return to, None
        case (str() as name, None | tuple() | list() as args):
            return name, None if args is None else tuple(args)
        case int() if not isinstance(to, bool):
            return to
    if isinstance(id := getattr(to, "id", None), int):  # a record, or one of `pending`
        return id
    raise InputError("name a call by its id, its action, or (action, arguments)")


def addressee(to: Any) -> Addressee:
    """A conversation, given as its name, or its name and arguments; None for whichever is open."""
    match to:
        case None:
            return None
        case str():
            return to, None
        case (str() as name, None | tuple() | list() as args):
            return name, None if args is None else tuple(args)
    raise InputError("name a conversation by its name, or (name, arguments)")


def person(who: str) -> str:
    """The name given, or else the user who runs this process."""
    try:
        return plain(who) or getpass.getuser()
    except (KeyError, OSError):
        return "unknown"


def approval(to: Address, args: Iterable[Any] | None, who: str) -> Decide:
    if isinstance(args, (str, dict)) or not (args is None or isinstance(args, Iterable)):
        raise InputError("the arguments of an approval are a tuple or a list")
    return Decide(0, target(to), True, None if args is None else tuple(args), who=who)


def rejection(to: Address, why: str, who: str) -> Decide:
    return Decide(0, target(to), False, why=why, who=who)


def telling(run: Run, facts: Iterable[Any], retract: Iterable[Any], who: str) -> Observe:
    return observe(run, run.now, facts, retract, (), f"human:{person(who)}")


def sending(input: str, value: Any, who: str) -> Observe:
    return Observe(0, send=((input, value),), source=f"human:{person(who)}")


def upgrading(
    checked: Checked, file: str | None, restart: Iterable[str], drop: Iterable[str], who: str
) -> Upgrade:
    if not (isinstance(restart, Iterable) and isinstance(drop, Iterable)):
        raise InputError("restart and drop are lists of names")
    lists = [(names,) if isinstance(names, str) else tuple(names) for names in (restart, drop)]
    sources = {plain(name): plain(text) for name, text in checked.sources.items()}
    return Upgrade(0, plain(checked.entry), sources, file, lists[0], lists[1], who)


def signed(given: PersonInput) -> PersonInput:
    """The input with who wrote it and when."""
    if not isinstance(given, Observe):
        given = replace(given, who=person(given.who))
    return replace(given, when=given.when or calendar_time())


def addressed(run: Run, given: PersonInput, at: int) -> Any:
    """The input, admitted at that time, or InputError if the run cannot take it.

    A decision gets the id of its call, so that it can never come to settle a later one.
    """
    input: Input = admit(run, replace(given, at=run.now if isinstance(given, Feedback) else at))
    if isinstance(input, Decide) and not isinstance(input.to, int):
        if (id := open_target(run, input)) is not None:
            return replace(input, to=id)
        name, args = input.to
        raise InputError(f"no call of {show_term(name, args or ())} is waiting for approval")
    return input


def opened(body: bytes) -> PersonInput:
    try:
        given: PersonInput = decode(body, PersonInput)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(f"the message cannot be read ({error})") from None
    return given
