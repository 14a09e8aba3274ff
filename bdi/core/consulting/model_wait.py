"""What an `ask` and a `converse` share: at most one open request, paid for from the budget."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from bdi.core.beliefs import Beliefs
from bdi.core.calls import Calls, Resume
from bdi.core.consulting.token_budget import BudgetSpent, TokenBudget
from bdi.core.deliberation.table import instance_of
from bdi.core.messages import Messages
from bdi.core.open_ask import OpenAsk
from bdi.core.outstanding import Outstanding
from bdi.core.recorder import Recorder
from bdi.protocol.encoding import decode, encode
from bdi.protocol.inputs import Answer, Recall
from bdi.protocol.model_records import CorrectionRecord, PromptRecord, ResponseRecord, RetryRecord
from bdi.protocol.record import as_tuples
from experts.judging.corrections import Correction, reasons
from experts.judging.requests import Request
from lang.ir.agents import Prompt
from lang.values import Row
from plans.running.tasks import Task, Waiting


def frozen(value: object) -> tuple[Any, ...]:
    result: tuple[Any, ...] = as_tuples(decode(encode(value)))
    return result


class AskContext(NamedTuple):
    """What an ask needs of its agent."""

    recorder: Recorder
    open: Outstanding[OpenAsk]
    calls: Calls
    beliefs: Beliefs
    messages: Messages
    rows: Callable[[str], Collection[Row]]
    propose: Callable[[str, Row, str, Row, bool], str | None]
    resume: Resume


class ModelWait(Waiting):
    def __init__(
        self,
        context: AskContext,
        budget: TokenBudget,
        task: Task,
        prompt: Prompt,
        args: Row,
        first: int,
        topic: str = "",
    ) -> None:
        """`topic` is what memories are recalled for."""
        self._context, self._budget, self._topic = context, budget, topic
        self.task, self.prompt, self.args = task, prompt, args
        self.name = context.recorder.qualified(prompt.name)
        self.first = self.id = first
        self.ask: OpenAsk | None = None
        self.asked = self.suspended = False

    def receive(self, response: Answer | Recall) -> None:
        raise NotImplementedError

    def suspend(self) -> None:
        self.suspended = True

    def _record(self, kind: Callable[..., PromptRecord], *parts: Any) -> None:
        self._context.recorder.record(kind, self.id, self.prompt.name, self.args, *parts)

    def _correct(self, *corrections: Correction) -> str:
        for c in corrections:
            self._record(CorrectionRecord, c.kind, c.slot, c.reason, c.law, c.cite, c.expert)
        return reasons(corrections)

    def _open(self, request: Request | None, held: int) -> None:
        if self.asked:
            self.id = self._context.recorder.progress.next_id()
        self.asked = True
        self._enter(request, held, 0)

    def _enter(self, request: Request | None, held: int, tries: int) -> None:
        about = self.id, self.name, self.args, instance_of(self.task.intention).id
        recall = self._topic, self.prompt.recall
        self.ask = OpenAsk(*about, *recall, self.receive, request, held, tries)
        self._context.open[self.id] = self.ask
        self._context.open.note(self.ask)

    def _close(self, ask: OpenAsk) -> None:
        del self._context.open[ask.id]
        self._budget.held -= ask.held
        self.ask = None

    def _pay(self, answer: Answer) -> str | None:
        """Records a try. None if another follows; else the request closes, with this as the reason
        should the answer have no text."""
        ask = self.ask
        assert ask is not None and ask.request is not None
        needed, error = ask.request.tokens, answer.error or "the model is unavailable"
        tokens = self._budget.pay(answer, needed)
        outcome = answer.text, error if answer.text is None else "", answer.truncated
        self._record(ResponseRecord, *outcome, *tokens, answer.cost, answer.seconds, answer.model)
        if answer.text is None and answer.retry:
            try:
                self._budget.try_again(needed, self.prompt.conversation)
            except BudgetSpent as spent:
                error = f"{error}; {spent}"
            else:
                ask.tries += 1
                self._record(RetryRecord, ask.tries)
                return None
        self._close(ask)
        return error

    def _withdraw(self) -> None:
        """Gives up the request that is open, or that waits for the budget."""
        self._budget.queue.pop(self.first, None)
        if (ask := self.ask) is not None:
            self._close(ask)
            self._context.calls.cancelled(ask.id, self.prompt.name, ask.args)
            self._budget.forfeit(ask.request.tokens if ask.request else 0)
            self._budget.serve_queue_soon()
