"""The conditions that every call meets, a plan's or a model's: `requires` and `approval`."""

from __future__ import annotations

from collections.abc import Callable

from bdi.core.compiled import CompiledAgent
from bdi.core.recorder import Recorder
from bdi.protocol.records import RefuseRecord
from experts.rules.engine import Engine
from lang.emit.structures import is_missing
from lang.ir.agents import Action
from lang.values import Fault, Row, show_term


class Gates:
    def __init__(
        self,
        compiled: CompiledAgent,
        engine: Engine,
        settle: Callable[[], None],
        recorder: Recorder,
        explain: Callable[[str, Row], str] | None,
    ) -> None:
        """`explain` says what a refused call lacks. The first edition has none."""
        self.actions = compiled.agent.actions
        functions = compiled.gate_module.link(engine.link_query)
        self._tests = {key: functions[name] for key, name in compiled.gates.items()}
        self._settle, self._recorder, self._explain = settle, recorder, explain

    def require(self, action: Action, args: Row, source: str) -> None:
        """Records a refusal, and raises it as a Fault."""
        if action.requires is not None and not self._holds(action, "requires", args, source):
            explain = self._explain
            why = explain(action.name, args) if explain else "what it requires does not hold"
            raise self._refusal(action, args, source, why)

    def needs_approval(self, action: Action, args: Row, source: str) -> bool:
        return action.approval is not None and self._holds(action, "approval", args, source)

    def _holds(self, action: Action, which: str, args: Row, source: str) -> bool:
        self._settle()
        try:
            return bool(self._tests[action.name, which](*args))
        except Fault as fault:
            if not is_missing(fault):
                raise
            raise self._refusal(action, args, source, str(fault)) from None

    def _refusal(self, action: Action, args: Row, source: str, why: str) -> Fault:
        self._recorder.record(RefuseRecord, f"call {show_term(action.name, args)}", source, why)
        # Plans compare the reason with "refused", so only a model is told more.
        is_told = self._explain is not None and source.startswith("model:")
        return Fault(f"refused: {why}" if is_told else "refused")
