"""A live agent that also shows the state of its devices."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from bdi.connectors.field.client import BadValue
from bdi.connectors.field.link import LinkState
from bdi.connectors.field.session import FieldSession
from bdi.connectors.field.tags import Tag
from bdi.hosts.live.agent import LiveAgent
from bdi.hosts.live.host import LiveHost


@dataclass(frozen=True)
class TagState:
    """`value` is the last one read, or the one to be written.

    `problem` is empty if that reading is fresh, or that write confirmed. Otherwise it says why not.
    """

    kind: str
    name: str
    device: str
    address: str
    value: Any = None
    problem: str = ""

    @classmethod
    def of(cls, tag: Tag, value: Any, problem: str = "") -> TagState:
        if type(value) is BadValue:
            value, problem = None, value.because
        return cls(tag.kind, tag.label, tag.device, tag.address, value, problem)


class FieldAgent(LiveAgent):
    """`bdi.field.start` and `bdi.field.resume` make it."""

    def __init__(self, host: LiveHost, session: FieldSession) -> None:
        super().__init__(host)
        self._session = session
        self.shadow = session.shadow

    @property
    def links(self) -> dict[str, LinkState]:
        return {name: replace(link.state) for name, link in self._session.links.items()}

    @property
    def tags(self) -> list[TagState]:
        session, states = self._session, []
        for name, device in session.wiring.devices.items():
            missing = BadValue(session.links[name].state.error or "nothing has come yet")
            values = session.readings[name].values
            states += [TagState.of(tag, values.get(tag, missing)) for tag in device.reads]
            for tag in device.writes:
                unwritten = session.image.differs(tag) and not self.shadow
                problem = session.why_unwritten(tag) if unwritten else ""
                states.append(TagState.of(tag, session.image.value(tag), problem))
        return states
