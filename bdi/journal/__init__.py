"""The journal: one SQLite file with a run's program, its inputs and the records they gave.

`format` says what is stored, `writer` and `reader` move it, and the rest is built on those.
"""

from typing import TYPE_CHECKING

from bdi.lazy import exports

if TYPE_CHECKING:
    from bdi.journal.errors import JournalError
    from bdi.journal.mail import Receipt, send
    from bdi.journal.reader import Journal
    from bdi.journal.recovery import Moment, state_at
    from bdi.journal.replaying import Divergence, Replay, replay
    from bdi.journal.rewriting import compact, fork, write_journal
    from bdi.journal.signals import export_feedback
    from bdi.journal.state import OpenCall, RunState, status
else:
    __getattr__ = exports(
        __name__,
        {
            "bdi.journal.errors": "JournalError",
            "bdi.journal.mail": "Receipt send",
            "bdi.journal.reader": "Journal",
            "bdi.journal.recovery": "Moment state_at",
            "bdi.journal.replaying": "Divergence Replay replay",
            "bdi.journal.rewriting": "compact fork write_journal",
            "bdi.journal.signals": "export_feedback",
            "bdi.journal.state": "OpenCall RunState status",
        },
    )

__all__ = [
    "Divergence", "Journal", "JournalError", "Moment", "OpenCall", "Receipt", "Replay", "RunState",
    "compact", "export_feedback", "fork", "replay", "send", "state_at", "status", "write_journal",
]  # fmt: skip
