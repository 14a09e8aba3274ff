"""Proofs that an agent has no deadlock, can reach its goals, and keeps every `never`."""

from typing import TYPE_CHECKING

from bdi.lazy import exports

if TYPE_CHECKING:
    from bdi.prove.prover import Prover
    from bdi.prove.report import Report
    from bdi.prove.watchdog import Settings
else:
    __getattr__ = exports(
        __name__,
        {
            "bdi.prove.prover": "Prover",
            "bdi.prove.report": "Report",
            "bdi.prove.watchdog": "Settings",
        },
    )

__all__ = ["Prover", "Report", "Settings"]
