"""The conditions that every call meets, whoever makes it: `requires` and `approval`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from bdi.core.recorder import Recorder
from bdi.protocol.records import RefuseRecord
from lang.emit.structures import is_missing
from lang.ir.agents import Action
from lang.values import Fault, Row, show_term

UNEXPLAINED = "what it requires does not hold"


class Refusal(Fault):
    """Its text is what the caller is told. `reasons` has one for each `requires` that fails."""

    reasons: tuple[str, ...] = ()


class Gates:
    def __init__(
        self,
        actions: Mapping[str, Action],
        tests: Mapping[tuple[str, str], Callable[..., Any]],
        settle: Callable[[], None],
        recorder: Recorder,
        explain: Callable[[Action, Row], tuple[str, ...]] | None,
    ) -> None:
        """`explain` says why a call is refused. The first edition has none."""
        self.actions, self._tests = actions, tests
        self._settle, self._recorder, self._explain = settle, recorder, explain

    def require(self, action: Action, args: Row, source: str) -> None:
        """Records a refusal, and raises it."""
        if action.requires is not None and not self._holds(action, "requires", args, source):
            raise self._refusal(action, args, source, self._unmet(action, args) or (UNEXPLAINED,))

    def needs_approval(self, action: Action, args: Row, source: str) -> bool:
        return action.approval is not None and self._holds(action, "approval", args, source)

    def _holds(self, action: Action, which: str, args: Row, source: str) -> bool:
        self._settle()
        try:
            return bool(self._tests[action.name, which](*args))
        except Fault as fault:
            worded = which == "requires" and action.gives_reasons
            if not (worded or is_missing(fault)):
                raise
            reasons = self._unmet(action, args) if worded else ()
            raise self._refusal(action, args, source, reasons or (str(fault),)) from None

    def _unmet(self, action: Action, args: Row) -> tuple[str, ...]:
        return self._explain(action, args) if self._explain else ()

    def _refusal(self, action: Action, args: Row, source: str, reasons: tuple[str, ...]) -> Refusal:
        why = "; ".join(reasons)
        self._recorder.record(RefuseRecord, f"call {show_term(action.name, args)}", source, why)
        # Plans compare the reason with "refused", so one is told more only if its author gave more.
        is_told = action.gives_reasons or source.startswith("model:")
        refusal = Refusal(f"refused: {why}" if is_told and self._explain else "refused")
        refusal.reasons = reasons
        return refusal
