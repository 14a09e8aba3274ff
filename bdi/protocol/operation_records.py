"""The records of what an operator does to a run as a whole. See `record` for their forms."""

from __future__ import annotations

from bdi.protocol.record import Stamped, enrol


class PauseRecord(Stamped, tag="pause", frozen=True):
    """The run is paused, by a person or by a `signal`. Its plans are suspended after this."""

    who: str
    when: str
    signal: bool

    @property
    def text(self) -> str:
        return "pause (terminated)" if self.signal else "pause"


class UnpauseRecord(Stamped, tag="unpause", frozen=True):
    """The goals go on."""

    who: str
    when: str

    @property
    def text(self) -> str:
        return "unpause"


class UpgradeRecord(Stamped, tag="upgrade", frozen=True):
    """From here the run has its `number`th new program, whose first file is `entry`."""

    who: str
    when: str
    number: int
    entry: str
    restarted: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def text(self) -> str:
        return "upgrade"


enrol(globals())
