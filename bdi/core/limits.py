"""The limits of a run that its host may set."""

from __future__ import annotations

from msgspec import Struct

from experts.rules.engine import DERIVATIONS


class Limits(Struct, frozen=True):
    cycles_per_instant: int = 1_000_000
    queue: int = 100_000
    derivations: int = DERIVATIONS
