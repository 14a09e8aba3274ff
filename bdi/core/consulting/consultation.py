"""The life of one `ask`.

At any moment it waits for exactly one thing:

    memory       `ask` is open and has no request yet
    the model    `ask` is open
    a tool       `call` is open
    the budget   it is in the token budget's queue, until other requests give back what they hold
    its plan     it is `parked`: the plan is suspended, and nothing may be sent or called for it

An answer that comes during a suspension is judged at once, by the beliefs of that moment.
"""

from __future__ import annotations

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bdi.core.calls import Call
from bdi.core.consulting.model_wait import AskContext, ModelWait, frozen
from bdi.core.consulting.token_budget import BudgetSpent, TokenBudget
from bdi.core.open_ask import OpenAsk
from bdi.protocol.inputs import Answer, Recall
from bdi.protocol.model_records import (
    AskRecord,
    ChecklistRecord,
    ObservationRecord,
    ProposalRecord,
    RecalledRecord,
    RecallRecord,
    RememberRecord,
    ThoughtRecord,
    VerdictRecord,
)
from bdi.protocol.records import UnmatchedRecord
from experts.judging import wording
from experts.judging.corrections import EVERY_SLOT, Correction, DraftState, malformed
from experts.judging.dialogue import Dialogue, DialogueState, Judgement
from experts.judging.extraction import Malformed
from experts.judging.proposals import Proposal
from experts.judging.requests import Request
from experts.judging.steps import Checklist
from lang.values import Fault, Row, Value
from plans.running.tasks import Task

MAX_OPEN_CASES = 1000


class ConsultationSnapshot(Struct, array_like=True):
    prompt: str
    args: Row
    first: int
    id: int
    progress: DialogueState
    ask: tuple[Request | None, int, int] | None
    call: Any
    wanted: tuple[str, Row] | None
    asked: bool
    queued: bool
    suspended: bool
    parked: bool


class Consultation(ModelWait):
    def __init__(
        self,
        context: AskContext,
        budget: TokenBudget,
        cases: dict[Row, DraftState],
        task: Task,
        dialogue: Dialogue,
        first: int,
    ) -> None:
        prompt = dialogue.compiled.prompt
        super().__init__(context, budget, task, prompt, dialogue.args, first, dialogue.task)
        self._cases, self.dialogue = cases, dialogue
        self.origin = (self.prompt.name, *dialogue.args)
        self.call: Call | None = None
        self.wanted: tuple[str, Row] | None = None  # a tool call that is yet to be made
        self.parked = False

    @property
    def checklist(self) -> Checklist:
        return self.dialogue.progress.checklist

    def begin(self) -> None:
        if self.prompt.recall:
            self._open(None, 0)
            self._record(RecallRecord, self.dialogue.task, self.prompt.recall)
        else:
            self.send()

    def send(self) -> None:
        if self.suspended:
            self.parked = True
            return
        request = self.dialogue.request(self._context.rows)
        needed = request.tokens
        try:
            held = self._budget.reserve(needed)
        except BudgetSpent as spent:
            self._unavailable(str(spent))
            return
        if held is None:
            self._budget.queue[self.first] = self.send
            return
        request = replace(request, max_tokens=held - needed if held else None)
        self._open(request, held)
        now = self.dialogue.progress
        place = self.first, now.attempt, now.step + 1 if self.prompt.tools else 0
        self._record(AskRecord, *place, request.messages, request.schema, request.max_tokens)

    def receive(self, response: Answer | Recall) -> None:
        assert self.ask is not None
        if self.ask.request is None:
            self._recalled(self.ask, response.memories if isinstance(response, Recall) else ())
        elif isinstance(response, Recall):
            self._context.recorder.record(
                UnmatchedRecord, f"{self.name} is not waiting for memories"
            )
        if isinstance(response, Answer) and self.ask is not None:
            self._answered(response)
            self._budget.serve_queue()

    def _recalled(self, ask: OpenAsk, memories: tuple[str, ...]) -> None:
        self._close(ask)
        self.dialogue.progress.memories = memories[: self.prompt.recall]
        self._record(RecalledRecord, self.dialogue.progress.memories)
        self.send()

    def _answered(self, answer: Answer) -> None:
        if (error := self._pay(answer)) is None:
            return
        if answer.text is None:
            self._unavailable(error)
        elif self.prompt.tools:
            self._step(answer.text, answer.truncated)
        else:
            rows = self._context.rows
            self._judged(self.dialogue.answer(answer.text, answer.truncated, rows, self._laws))

    def _laws(self, proposal: Proposal, admit: bool = False) -> str | None:
        intention = proposal.goal, proposal.goal_args, proposal.plan, proposal.plan_args
        return self._context.propose(*intention, admit)

    def _judged(self, judgement: Judgement) -> None:
        now, sound = self.dialogue.progress, judgement.sound
        self._file(now.draft_state)
        if proposal := judgement.proposal:
            law = self._laws(proposal, admit=True) if sound else judgement.failed_law
            self._record(ProposalRecord, *frozen(proposal), sound and law is None, law)
        why = self._correct(*judgement.corrections)
        self._record(VerdictRecord, "sound" if sound else "gaps", why)
        if sound:
            source = f"model:{self.prompt.name}"
            self._context.beliefs.adopt_answer(self.origin, source, list(judgement.facts))
            if now.notes.knowledge:
                self._record(RememberRecord, self.dialogue.task, now.notes.knowledge)
            self._end("sound", why)
        elif now.attempt < self.prompt.attempts and self._may_go_on():
            now.attempt += 1
            self.send()
        else:
            self._end("gaps", why)

    def _file(self, case: DraftState) -> None:
        """Keeps a case's corrections for the next ask of the same prompt and arguments."""
        self._cases.pop(self.origin, None)
        if case.open:
            self._cases[self.origin] = case
            if len(self._cases) > MAX_OPEN_CASES:
                del self._cases[next(iter(self._cases))]

    def _may_go_on(self) -> bool:
        return not self.prompt.tools or self.dialogue.steps_left > 0

    def _unavailable(self, why: str) -> None:
        self._record(VerdictRecord, "unavailable", why)
        self._end("unavailable", why)

    def _end(self, verdict: str, why: str) -> None:
        self._context.resume(self.task, (verdict, why), None)

    def _step(self, text: str, truncated: bool) -> None:
        dialogue = self.dialogue
        assert dialogue.compiled.tools is not None
        checklist = dialogue.progress.checklist
        try:
            step = dialogue.step(text, truncated)
            self._record(ThoughtRecord, dialogue.progress.step, *frozen(step.notes), step.thought)
            if dialogue.progress.checklist != checklist:
                self._record(ChecklistRecord, dialogue.progress.checklist)
            if "answer" in step.action:
                self._judged(dialogue.judge(step.action["answer"], self._context.rows, self._laws))
                return
            self.wanted = dialogue.compiled.tools.read(step.action)
        except Malformed as error:
            self._observe(self._correct(malformed(str(error))))
        else:
            self._use_tool()

    def _use_tool(self) -> None:
        if self.suspended:
            self.parked = True
            return
        assert self.wanted is not None
        (tool, args), self.wanted = self.wanted, None
        if repeat := self.dialogue.repeated(tool, args):
            self._observe(repeat)
            return
        try:
            self.call = self._context.calls.make(tool, args, f"model:{self.prompt.name}", self)
        except Fault as refusal:
            self._observe(wording.failure(tool, args, str(refusal)))

    def settle(self, value: Value, error: str | None) -> None:
        """The tool's result. A person may have changed its arguments on the way."""
        assert self.call is not None
        tool, args = self.call.action.name, self.call.args
        self.call = None
        if error is None:
            self.dialogue.progress.results += ((tool, args, value),)
            self._observe(wording.result(tool, args, value))
        else:
            self._observe(wording.failure(tool, args, error))

    def _observe(self, observation: str) -> None:
        now = self.dialogue.progress
        now.observation = observation
        self._record(ObservationRecord, now.step, observation)
        if self._may_go_on():
            self.send()
            return
        reason = f"no sound answer within {self.prompt.steps} steps"
        why = self._correct(Correction("gap", EVERY_SLOT, reason, "steps"))
        self._record(VerdictRecord, "gaps", why)
        self._end("gaps", why)

    def resume(self) -> None:
        parked, self.suspended, self.parked = self.parked, False, False
        if parked and self.wanted:
            self._use_tool()
        elif parked:
            self.send()

    def take_turn(self) -> None:
        if self.call is not None:
            self.call.send_if_kept()

    def cancel(self, task: Task) -> None:
        if self.call is not None:
            self.call.cancel()
        self._withdraw()

    def snapshot(self) -> tuple[Any, ...]:
        ask = (self.ask.request, self.ask.held, self.ask.tries) if self.ask else None
        call = self.call.snapshot() if self.call else None
        about = self.prompt.name, self.dialogue.args, self.first, self.id, self.dialogue.progress
        flags = self.asked, self.first in self._budget.queue, self.suspended, self.parked
        return "ask", frozen(ConsultationSnapshot(*about, ask, call, self.wanted, *flags))

    def restore(self, saved: ConsultationSnapshot) -> None:
        self.id, self.wanted, self.asked = saved.id, saved.wanted, saved.asked
        self.suspended, self.parked = saved.suspended, saved.parked
        if saved.ask is not None:
            self._enter(*saved.ask)
        if saved.call is not None:
            self.call = self._context.calls.restore(saved.call, self)
        if saved.queued:
            self._budget.queue[self.first] = self.send
