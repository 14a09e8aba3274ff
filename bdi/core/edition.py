"""Which edition of the semantics a run follows.

A run keeps the edition that it began under, so that it replays as it was recorded. A correction
that changes what the core records applies only `if edition(run.limits) >= N`.
"""

from __future__ import annotations

from bdi.core.limits import Limits

EDITION = 2


def edition(limits: Limits) -> int:
    """Only limits read from an earlier run's header name one; see `Header.run_limits`."""
    return getattr(limits, "edition", EDITION)
