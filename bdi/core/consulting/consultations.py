"""What one agent's asks have in common: its prompts, its token budget and its open corrections."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import msgspec

from bdi.core.budget import Budget
from bdi.core.compiled import CompiledAgent
from bdi.core.consulting.consultation import Consultation, ConsultationSnapshot
from bdi.core.consulting.conversations import Conversations
from bdi.core.consulting.model_wait import AskContext, frozen
from bdi.core.consulting.token_budget import TokenBudget
from experts.conversing.compiled import CompiledConversation
from experts.judging.corrections import DraftState
from experts.judging.dialogue import FIRST_REPLY_RULES, Dialogue, DialogueState, ReplyRules
from experts.judging.prompts import CompiledPrompt
from lang.values import Row
from plans.running.tasks import STOPPED, Task

# Prompts are compiled once for all the runs of a program.
_PROMPTS: WeakKeyDictionary[CompiledAgent, dict[str, CompiledPrompt]] = WeakKeyDictionary()
_CONVERSATIONS: WeakKeyDictionary[CompiledAgent, dict[str, CompiledConversation]] = (
    WeakKeyDictionary()
)


class Consultations:
    def __init__(
        self, compiled: CompiledAgent, context: AskContext, budget: Budget, edition: int
    ) -> None:
        self._context, self._progress = context, context.recorder.progress
        self._budget = TokenBudget(budget, self._progress.clock)
        if compiled not in _PROMPTS:
            agent, prompts = compiled.agent, compiled.agent.prompts.values()
            _CONVERSATIONS[compiled] = {
                each.name: CompiledConversation(agent, each)
                for each in prompts
                if each.conversation
            }
            # Last, since a run that starts in another thread takes it to mean that both are there.
            _PROMPTS[compiled] = {
                each.name: CompiledPrompt(agent, each) for each in prompts if not each.conversation
            }
        self.conversations = Conversations(_CONVERSATIONS[compiled], context, self._budget)
        self._prompts = _PROMPTS[compiled]
        self._reply_rules = ReplyRules() if edition >= 2 else FIRST_REPLY_RULES
        self._cases: dict[Row, DraftState] = {}

    def ask(self, task: Task, prompt: str, args: Row) -> None:
        """Raises Fault if the prompt's text cannot be worked out."""
        if prompt in self.conversations.compiled:
            self.conversations.converse(task, prompt, args)
            return
        task.blocked = STOPPED
        case = self._cases.get((prompt, *args), DraftState())
        dialogue = Dialogue(self._prompts[prompt], args, DialogueState(case), self._reply_rules)
        consultation = self._consultation(task, dialogue, self._progress.next_id())
        consultation.begin()
        if task.blocked is STOPPED:  # else it had its verdict at once
            task.blocked = consultation

    def _consultation(self, task: Task, dialogue: Dialogue, first: int) -> Consultation:
        return Consultation(self._context, self._budget, self._cases, task, dialogue, first)

    def reset(self) -> None:
        self._cases.clear()
        self.conversations.reset()
        self._budget.queue.clear()
        self._budget.held = 0

    def snapshot(self) -> tuple[Any, ...]:
        own = self._budget.snapshot(), frozen(list(self._cases.items()))
        return (*own, self.conversations.snapshot()) if self.conversations.compiled else own

    def restore(self, data: tuple[Any, ...]) -> None:
        """Comes before `restore_consultation`."""
        budget, cases, *conversations = data
        if conversations:
            self.conversations.restore(conversations[0])
        self._budget.restore(budget)
        self._cases = dict(msgspec.convert(cases, list[tuple[Row, DraftState]]))

    def restore_consultation(self, task: Task, data: tuple[Any, ...]) -> Consultation:
        saved = msgspec.convert(data, ConsultationSnapshot)
        prompt = self._prompts[saved.prompt]
        dialogue = Dialogue(prompt, saved.args, saved.progress, self._reply_rules)
        consultation = self._consultation(task, dialogue, saved.first)
        consultation.restore(saved)
        return consultation
