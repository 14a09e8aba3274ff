"""Agents that react at once, stop when their beliefs say so, and never let a model decide.

    program = bdi.load("kiln.bdi")
    with program.start(journal="run.db") as agent:
        outputs = agent.step(at=12.0, sense=[("temperature", 1180.5)]).outputs

This is the only public import: `lang`, `plans` and `experts` are internal.
"""

import os
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING

from bdi.support.lazy import exports

if TYPE_CHECKING:
    from bdi.core import Limits, UpgradeRefused
    from bdi.hosts.agent import Agent, Program
    from bdi.hosts.mail import Receipt, approve, cancel, feedback, pause, reject, tell, unpause
    from bdi.hosts.outcome import Outcome
    from bdi.hosts.program import load, loads, resume
    from bdi.hosts.sending import send, upgrade
    from bdi.hosts.step import Step
    from bdi.protocol.inputs import Bad, InputError
    from bdi.protocol.record import Record
    from bdi.services.actions import CallInfo, current_call
    from bdi.services.memory import Memory
    from bdi.storage.journal.errors import JournalError
    from bdi.storage.journal.reader import Journal
    from bdi.storage.journal.rewriting import compact, fork
    from bdi.support.typed_actions import action
    from bdi.tools.feedback import export_feedback
    from bdi.tools.replay import Divergence, Replay, replay
    from bdi.tools.status import OpenCall, RunState, status
    from lang.diagnostics import ProgramError
else:
    __getattr__ = exports(
        __name__,
        {
            "bdi.adapters": "",
            "bdi.services.actions": "CallInfo current_call",
            "bdi.hosts.agent": "Agent Program",
            "bdi.hosts.program": "load loads resume",
            "bdi.hosts.outcome": "Outcome",
            "bdi.hosts.step": "Step",
            "bdi.protocol.inputs": "Bad InputError",
            "bdi.protocol.record": "Record",
            "bdi.core": "Limits UpgradeRefused",
            "bdi.events": "",
            "bdi.explain": "",
            "bdi.field": "",
            "bdi.guard": "",
            "bdi.support.typed_actions": "action",
            "bdi.journal": "",
            "bdi.memory": "",
            "bdi.prove": "",
            "bdi.storage.journal.errors": "JournalError",
            "bdi.hosts.mail": "Receipt approve cancel feedback pause reject tell unpause",
            "bdi.storage.journal.reader": "Journal",
            "bdi.tools.replay": "Divergence Replay replay",
            "bdi.storage.journal.rewriting": "compact fork",
            "bdi.hosts.sending": "send upgrade",
            "bdi.tools.feedback": "export_feedback",
            "bdi.tools.status": "OpenCall RunState status",
            "bdi.live": "",
            "bdi.services.memory": "Memory",
            "bdi.models": "",
            "bdi.telemetry": "",
            "bdi.temporal": "",
            "lang.diagnostics": "ProgramError",
        },
    )

__all__ = [
    "Agent", "Bad", "CallInfo", "Divergence", "InputError", "Journal", "JournalError", "Limits",
    "Memory", "OpenCall", "Outcome", "Program", "ProgramError", "Receipt", "Record", "Replay",
    "RunState", "Step", "UpgradeRefused", "action", "approve", "cancel", "compact", "current_call",
    "export_feedback", "feedback", "fork", "load", "loads", "pause", "reject", "replay", "resume",
    "send", "status", "tell", "unpause", "upgrade",
]  # fmt: skip


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _refuse_hidden(name: str) -> None:
    """Say so at once if a user's module takes the place of one of our internal packages."""
    if name in sys.modules:
        found = getattr(sys.modules[name], "__file__", None)
    else:
        found = getattr(find_spec(name), "origin", None)
    ours = os.path.join(os.path.dirname(os.path.dirname(__file__)), name)
    if found and os.path.realpath(os.path.dirname(found)) != os.path.realpath(ours):
        culprit = os.path.dirname(found) if found.endswith("__init__.py") else found
        message = f"{culprit} hides bdi's own package `{name}`: rename it"
        if _is_the_command():  # which cannot start, so nothing else could spare the traceback
            print(f"error: {message}", file=sys.stderr)
            sys.exit(2)
        raise ImportError(message, name=name)


def _is_the_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # the module's name stands just before its arguments
        return sys.orig_argv[-len(sys.argv)] == "bdi"
    return [os.path.basename(first) for first in sys.argv[:1]] in (["bdi"], ["bdi.exe"])


for _name in ("lang", "plans", "experts"):
    _refuse_hidden(_name)
