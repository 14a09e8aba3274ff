"""Proofs that an agent has no deadlock, can reach its goals, and keeps every `never`."""

from typing import TYPE_CHECKING

from bdi.support.lazy import exports

if TYPE_CHECKING:
    from bdi.tools.prove.prover import Prover
    from bdi.tools.prove.report import Report
    from bdi.tools.prove.settings import Settings
else:
    __getattr__ = exports(
        __name__,
        {
            "bdi.tools.prove.prover": "Prover",
            "bdi.tools.prove.report": "Report",
            "bdi.tools.prove.settings": "Settings",
        },
    )

__all__ = ["Prover", "Report", "Settings"]
