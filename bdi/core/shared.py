"""What the members of one run have in common. Each part of a member is handed only its share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from bdi.core.calls import Call
from bdi.core.choices import Chooser
from bdi.core.deliberation.sharing import SharedRequests
from bdi.core.image import OutputImage
from bdi.core.limits import Limits
from bdi.core.messages import Messages
from bdi.core.open_ask import OpenAsk
from bdi.core.outstanding import Outstanding
from bdi.core.progress import RunProgress
from bdi.core.recorder import Recorder
from bdi.core.step_meter import StepMeter
from bdi.core.tells import PendingTells
from bdi.protocol.gate_records import OutcomeRecord
from bdi.protocol.record import Record
from lang.ir.agents import Unit
from lang.values import Row

T = TypeVar("T")

MANY_MEMBERS = 8  # with fewer, visiting each costs less than keeping track of who is awake


class Shared:
    def __init__(self, unit: Unit, seed: int, limits: Limits, chooser: Chooser | None) -> None:
        self.unit, self.seed, self.limits = unit, seed, limits
        self.chooser = chooser
        self.progress = RunProgress()
        self.records: list[Record] = []  # of this step
        self.recorder = Recorder(self.progress, self.records, "")  # for those of no one member
        self.meter = StepMeter(limits, self.progress, self.records)
        self.calls: Outstanding[Call] = Outstanding(aged_by_id=True)
        self.asks: Outstanding[OpenAsk] = Outstanding(aged_by_id=False)
        self.cancelled: dict[int, tuple[str, Row]] = {}  # calls and asks that may be answered late
        self.outcomes: dict[int, OutcomeRecord] = {}  # of the latest attempts
        self.messages = Messages(self.recorder)
        self.image = OutputImage()
        self.tells = PendingTells(unit.absent)
        self.requests = SharedRequests(unit.shared, self.progress) if unit.shared else None
        # A claim on a shared resource stands once every member has had a cycle, so none may sleep.
        self.many_members = len(unit.agents) >= MANY_MEMBERS and not unit.shared
        self.awake: set[int] = set()  # the places of members; read only if there are many


class WakingList(list[T]):
    """A member's list of things to do, which wakes it."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake

    def append(self, item: T) -> None:
        super().append(item)
        self._wake()
