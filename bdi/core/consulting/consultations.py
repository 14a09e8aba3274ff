"""What one agent's asks have in common: its prompts, its token budget and its open corrections."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import msgspec

from bdi.core.consulting.consultation import Consultation, ConsultationSnapshot, frozen
from bdi.core.consulting.token_budget import TokenBudget
from bdi.core.edition import edition
from experts.judging.corrections import DraftState
from experts.judging.dialogue import FIRST_REPLY_RULES, Dialogue, DialogueState, ReplyRules
from experts.judging.prompts import CompiledPrompt
from lang.values import Row
from plans.clock import DEADLINE

if TYPE_CHECKING:
    from bdi.core.compiled import CompiledAgent
    from bdi.core.interpreter import Interpreter
    from plans.running.tasks import Task

MAX_OPEN_CASES = 1000

# Prompts are compiled once for all the runs of a program.
_PROMPTS: WeakKeyDictionary[CompiledAgent, dict[str, CompiledPrompt]] = WeakKeyDictionary()


class Consultations:
    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        self.token_budget = TokenBudget(interpreter.budget)
        self.queue: dict[int, Consultation] = {}  # those that wait for room in the budget
        if interpreter.compiled not in _PROMPTS:
            prompts = interpreter.agent.prompts.values()
            _PROMPTS[interpreter.compiled] = {
                prompt.name: CompiledPrompt(interpreter.agent, prompt) for prompt in prompts
            }
        self._prompts = _PROMPTS[interpreter.compiled]
        self._reply_rules = (
            ReplyRules() if edition(interpreter.run.limits) >= 2 else FIRST_REPLY_RULES
        )
        self._cases: dict[Row, DraftState] = {}

    def ask(self, task: Task, prompt: str, args: Row) -> Consultation:
        """Begin an `ask`. Raises Fault if the prompt's text cannot be worked out."""
        case = self._cases.get((prompt, *args), DraftState())
        dialogue = Dialogue(self._prompts[prompt], args, DialogueState(case), self._reply_rules)
        consultation = Consultation(self, task, dialogue, self.interpreter.run.next_id())
        consultation.begin()
        return consultation

    def file(self, origin: Row, case: DraftState) -> None:
        """Keep a case's corrections for the next ask of the same prompt and arguments."""
        self._cases.pop(origin, None)
        if case.open:
            self._cases[origin] = case
            if len(self._cases) > MAX_OPEN_CASES:
                del self._cases[next(iter(self._cases))]

    def serve_queue(self) -> None:
        while self.queue:
            first = min(self.queue)
            self.queue.pop(first).send()
            if first in self.queue:
                return

    def serve_queue_soon(self) -> None:
        """Later in this instant, since those that wait may be about to be cancelled too."""
        if self.queue:
            clock = self.interpreter.run.clock
            clock.set(clock.now, self.serve_queue, (DEADLINE, min(self.queue)))

    def reset(self) -> None:
        self._cases.clear()
        self.queue.clear()
        self.token_budget.held = 0

    def snapshot(self) -> tuple[Any, ...]:
        return self.token_budget.snapshot(), frozen(list(self._cases.items()))

    def restore(self, data: tuple[Any, ...]) -> None:
        """Comes before `restore_consultation`."""
        token_budget, cases = data
        self.queue.clear()
        self.token_budget.restore(token_budget)
        self._cases = dict(msgspec.convert(cases, list[tuple[Row, DraftState]]))

    def restore_consultation(self, task: Task, data: tuple[Any, ...]) -> Consultation:
        saved = msgspec.convert(data, ConsultationSnapshot)
        dialogue = Dialogue(
            self._prompts[saved.prompt], saved.args, saved.progress, self._reply_rules
        )
        consultation = Consultation(self, task, dialogue, saved.first)
        consultation.restore(saved)
        return consultation
