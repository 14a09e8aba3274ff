"""What a host brings to a run, whether it starts or resumes it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal, TypedDict, get_args

from bdi.protocol.inputs import InputError, plain
from bdi.protocol.output_names import OutputName
from bdi.protocol.record import Record
from bdi.storage.journal.errors import PathArg
from bdi.storage.journal.format import Clock, Durability, check_keep_steps
from bdi.support.callbacks import check, notifier, output_notifier

if TYPE_CHECKING:
    from bdi.core import CallView
    from bdi.services.memory import Memory


OnSignal = Literal["end", "pause"]


class CommonOptions(TypedDict, total=False):
    """The options that every way to start or resume a run takes."""

    actions: Mapping[str, Callable[..., Any]] | None
    model: object
    memory: Memory | PathArg | None
    on_output: Callable[..., object] | None
    on_record: Callable[[Record], object] | None
    on_stream: Callable[[int, str], object] | None
    durability: Durability
    wait_for_answers: bool
    credit: PathArg | Mapping[str, tuple[float, int]] | None
    keep_steps: int | None
    bound_outputs: Iterable[OutputName] | None
    on_signal: OnSignal


class RunOptions(CommonOptions, total=False):
    clock: Clock
    stay_down: bool
    dispatch: Callable[[list[CallView], list[Record]], object] | None


@dataclass(frozen=True)
class Host:
    """The options of `Program.start` and `bdi.resume`; docs/python.md describes each."""

    actions: Mapping[str, Callable[..., Any]] | None = None
    model: Any = None
    memory: Memory | PathArg | None = None
    on_output: Callable[..., object] | None = None
    on_record: Callable[[Record], object] | None = None
    on_stream: Callable[[int, str], object] | None = None
    durability: Durability = "step"
    clock: Clock = "host"
    wait_for_answers: bool = False
    credit: PathArg | Mapping[str, tuple[float, int]] | None = None
    keep_steps: int | None = None
    bound_outputs: Iterable[OutputName] | None = None
    on_signal: OnSignal = "end"
    # For a host with readings to bring first: a resumed run is down until it calls `come_up`.
    stay_down: bool = False
    # For a host that serves calls and asks itself: given the new calls that have a function,
    # and the records, once they are on disk.
    dispatch: Callable[[list[CallView], list[Record]], object] | None = None

    @classmethod
    def of(cls, options: RunOptions) -> Host:
        names = [field.name for field in fields(cls)]
        if unknown := [name for name in options if name not in names]:
            raise TypeError(f"no option is named {unknown[0]!r}; there are {', '.join(names)}")
        return cls(**options)

    def __post_init__(self) -> None:
        for name, kind in (("durability", Durability), ("clock", Clock), ("on_signal", OnSignal)):
            if getattr(self, name) not in get_args(kind):
                choices = " or ".join(map(repr, get_args(kind)))
                raise InputError(f"{name} is {choices}, not {getattr(self, name)!r}")
            object.__setattr__(self, name, plain(getattr(self, name)))
        if self.keep_steps is not None:
            check_keep_steps(self.keep_steps)
        if self.dispatch is not None:
            check("dispatch", self.dispatch, ("calls", "records"))
        if self.on_stream is not None:
            object.__setattr__(
                self, "on_stream", notifier("on_stream", self.on_stream, "id", "text")
            )
        if self.on_record is not None:
            object.__setattr__(self, "on_record", notifier("on_record", self.on_record, "record"))
        if self.on_output is not None:
            object.__setattr__(self, "on_output", output_notifier(self.on_output))
