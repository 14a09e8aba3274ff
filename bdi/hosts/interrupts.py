"""Ctrl-C and SIGTERM inside `with agent:`.

An exception in the middle of a step would leave the run half changed, with no way to end in
order. So the first signal is held until the step is whole; a second is raised at once.
"""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

_DEFAULTS = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


class Terminated(SystemExit):
    def __init__(self) -> None:
        super().__init__(128 + signal.SIGTERM)


class Interrupts:
    def __init__(self) -> None:
        self.came = False
        self.insisted = False  # a second came before the first had been dealt with
        self.held: BaseException | None = None
        self._replaced: dict[signal.Signals, Any] = {}

    def install(self, must_hold: Callable[[], bool], is_ending: Callable[[], bool]) -> None:
        """Take over the signals that the application has not claimed for itself."""

        def handle(number: int, _: FrameType | None) -> None:
            self.insisted = self.held is not None or (self.came and is_ending())
            self.came = True
            self.held = KeyboardInterrupt() if number == signal.SIGINT else Terminated()
            if self.insisted or not must_hold():
                self.raise_held()

        if threading.current_thread() is threading.main_thread():
            for number, default in _DEFAULTS.items():
                if signal.getsignal(number) == default:
                    self._replaced[number] = handle
                    signal.signal(number, handle)

    def remove(self) -> None:
        for number, ours in self._replaced.items():
            if signal.getsignal(number) is ours:
                signal.signal(number, _DEFAULTS[number])  # type: ignore[arg-type]
        self._replaced.clear()

    def raise_held(self) -> None:
        held, self.held = self.held, None
        if held is not None:
            raise held
