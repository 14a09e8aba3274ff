"""The journal: one SQLite file with a run's program, its inputs and the records they gave."""

from typing import TYPE_CHECKING

from bdi.support.lazy import exports

if TYPE_CHECKING:
    from bdi.hosts.mail import Receipt, send
    from bdi.storage.journal.errors import JournalError
    from bdi.storage.journal.reader import Journal
    from bdi.storage.journal.recovery import Moment, state_at
    from bdi.storage.journal.rewriting import compact, fork, write_journal
    from bdi.tools.feedback import export_feedback
    from bdi.tools.replay import Divergence, Replay, replay
    from bdi.tools.status import OpenCall, RunState, status
else:
    __getattr__ = exports(
        __name__,
        {
            "bdi.storage.journal.errors": "JournalError",
            "bdi.hosts.mail": "Receipt send",
            "bdi.storage.journal.reader": "Journal",
            "bdi.storage.journal.recovery": "Moment state_at",
            "bdi.tools.replay": "Divergence Replay replay",
            "bdi.storage.journal.rewriting": "compact fork write_journal",
            "bdi.tools.feedback": "export_feedback",
            "bdi.tools.status": "OpenCall RunState status",
        },
    )

__all__ = [
    "Divergence", "Journal", "JournalError", "Moment", "OpenCall", "Receipt", "Replay", "RunState",
    "compact", "export_feedback", "fork", "replay", "send", "state_at", "status", "write_journal",
]  # fmt: skip
