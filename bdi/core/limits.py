"""The limits of a run that its host may set, and the edition of the semantics that it follows.

A run keeps the edition that it began under, so that it replays as it was recorded. A correction
that changes what the core records applies only `if edition(limits) >= N`.
"""

from __future__ import annotations

from msgspec import Struct

from experts.rules.engine import DERIVATIONS

EDITION = 2


class Limits(Struct, frozen=True):
    cycles_per_instant: int = 1_000_000
    queue: int = 100_000
    derivations: int = DERIVATIONS


def edition(limits: Limits) -> int:
    """Only limits read from an earlier run's header name one; see `Header.run_limits`."""
    return getattr(limits, "edition", EDITION)
