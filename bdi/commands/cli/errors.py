"""The one place where errors become messages and exit statuses."""

from __future__ import annotations

import re
import sys
from enum import IntEnum

from bdi.commands.cli.terminal import silence, warn


class Status(IntEnum):
    FINE = 0
    FAULT = 1
    BAD_INPUT = 2
    AWAITING_A_PERSON = 3
    UNKNOWN = 4
    DEFECT = 70
    INTERRUPTED = 130
    BROKEN_PIPE = 141


class UsageError(Exception):
    """The command cannot do what it was asked; the text says why."""


class RunFault(Exception):
    """The run or the check found a fault; the text says which."""


def report(error: BaseException) -> Status:
    """Tell the user about the error, and give the status to exit with."""
    from bdi.protocol.inputs import InputError
    from bdi.storage.events.entries import ExpectFailed
    from bdi.storage.journal.errors import JournalError
    from bdi.support.extras import MissingExtra
    from lang.diagnostics import ProgramError

    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    match error:
        case KeyboardInterrupt():
            return Status.INTERRUPTED
        case BrokenPipeError():
            silence(sys.stdout)
            return Status.BROKEN_PIPE
        case RunFault() | ExpectFailed():
            return _say(str(error), Status.FAULT)
        case JournalError(problem="diverged"):
            return _say(str(error), Status.FAULT)
        case UsageError() | InputError() | ProgramError() | JournalError() | MissingExtra():
            return _say(str(error), Status.BAD_INPUT)
        case OSError():
            place = f"{error.filename}: " if error.filename else ""
            return _say(f"{place}{error.strerror or error}", Status.BAD_INPUT)
    import traceback

    warn("".join(traceback.format_exception(error)).rstrip())
    return _say("this is a defect in bdi, not in your program; please report it", Status.DEFECT)


def _say(message: str, status: Status) -> Status:
    has_severity = re.search(r"(?:^|: )(?:error|warning): ", message.partition("\n")[0])
    warn(message if has_severity else f"error: {message}")
    return status
