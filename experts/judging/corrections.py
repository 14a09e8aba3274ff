"""Objections to a draft, and the state that is carried from one draft to the next."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from experts.judging.columns import clip
from lang.values import MAX_TEXT

EVERY_SLOT = "*"
MAX_REASON = 2000


class Correction(Struct, frozen=True, array_like=True):
    """`kind` is gap, missing, malformed or discarded. `reads` are the slots its law reads."""

    kind: str
    slot: str
    reason: str
    law: str = ""
    cite: str = ""
    expert: str = ""
    reads: tuple[str, ...] = ()

    @property
    def cited(self) -> str:
        reason = " ".join(self.reason.splitlines())
        return f"{reason} ({' '.join(self.cite.splitlines())})" if self.cite else reason


def malformed(reason: str) -> Correction:
    return Correction("malformed", EVERY_SLOT, clip(reason, MAX_REASON))


def in_order(corrections: Iterable[Correction]) -> tuple[Correction, ...]:
    """One for each reason, the discarded first and then sorted."""
    merged: dict[tuple[bool, str, str, str], Correction] = {}
    for new in corrections:
        reason = clip(new.reason, MAX_REASON)
        key = (new.kind != "discarded", new.kind, new.slot, reason)
        old = merged.get(key, new)
        cites = dict.fromkeys(old.cite.split("; ") + new.cite.split("; "))
        merged[key] = replace(
            old,
            reason=reason,
            cite="; ".join(filter(None, cites)),
            reads=tuple(sorted({*old.reads, *new.reads})),
        )
    return tuple([merged[key] for key in sorted(merged)])


def objections(corrections: Iterable[Correction]) -> list[Correction]:
    """Those that keep a draft from being sound."""
    return [correction for correction in corrections if correction.kind != "discarded"]


def reasons(corrections: Iterable[Correction]) -> str:
    return clip("\n".join(correction.cited for correction in objections(corrections)), MAX_TEXT)


class DraftState(Struct, frozen=True, array_like=True):
    """The last readable draft as JSON ("" if none yet) and the corrections made to it.

    An unreadable reply after it is kept apart, as `garbled` and its `flaw`: it closes no
    correction, so a model cannot free a slot by talking nonsense for one round.
    """

    draft: str = ""
    corrections: tuple[Correction, ...] = ()
    garbled: str = ""
    flaw: Correction | None = None

    @property
    def open(self) -> tuple[Correction, ...]:
        return self.corrections if self.flaw is None else (self.flaw, *self.corrections)

    def locked(self, slots: Iterable[str]) -> list[str]:
        """The slots that the next draft may not change."""
        free = {name for c in objections(self.corrections) for name in (c.slot, *c.reads)}
        if not self.draft or EVERY_SLOT in free:
            return []
        return [slot for slot in slots if slot not in free]
