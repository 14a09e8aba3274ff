"""The life of one `converse`.

    the user -> the model -> a reply that is shown -> the user
                          -> a reply that is refused -> the model
                          -> calls, one after another through the gate -> the model

`_go_on` reads what is due from the transcript, and does it until it must wait: for the user, the
model, the budget or one call. While the plan is suspended nothing is asked, called or said, and an
answer that comes is held. However it ends, every call in the transcript has its result.
"""

from __future__ import annotations

import re
from collections import deque
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from bdi.core.calls import Call
from bdi.core.consulting.model_wait import AskContext, ModelWait, frozen
from bdi.core.consulting.token_budget import BudgetSpent, TokenBudget
from bdi.protocol.conversation_records import RequestedRecord, SaidRecord
from bdi.protocol.inputs import Answer, CallingAnswer, Recall, Say
from bdi.protocol.model_records import AskRecord, ObservationRecord, VerdictRecord
from bdi.protocol.records import UnmatchedRecord
from experts.conversing import wording
from experts.conversing.compiled import CompiledConversation, WrittenTurn, as_json, as_object
from experts.conversing.transcript import ModelMessage, ToolUse, Transcript, Turn, UseStatus
from experts.judging.columns import clip
from experts.judging.corrections import EVERY_SLOT, Correction, malformed
from experts.judging.dialogue import MAX_QUOTED, ReplyRules
from experts.judging.extraction import Malformed
from experts.judging.requests import Request
from lang.values import Fault, Row, Value
from plans.clock import DEADLINE
from plans.running.tasks import Task

MAX_CALLS = 128  # in one answer

_UNKNOWN_OUTCOMES = ("timeout", "in doubt")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


class ConversationSnapshot(Struct, array_like=True):
    """An open request is held as its instructions and limit; the transcript has the rest."""

    prompt: str
    args: Row
    first: int
    id: int
    ask: tuple[str, int | None, int, int] | None
    call: Any
    held: Answer | CallingAnswer | None
    waiting: list[Say]
    asked: bool
    queued: bool
    in_turn: bool
    suspended: bool
    hung_up: bool


class Conversation(ModelWait):
    def __init__(
        self,
        context: AskContext,
        budget: TokenBudget,
        task: Task,
        compiled: CompiledConversation,
        args: Row,
        transcript: Transcript,
        first: int,
    ) -> None:
        super().__init__(context, budget, task, compiled.prompt, args, first)
        self._compiled, self._rules, self.transcript = compiled, ReplyRules(), transcript
        self.waiting: deque[Say] = deque()
        self.call: Call | None = None
        self._held: Answer | None = None
        self._written: list[WrittenTurn] = []
        self.in_turn = self.hung_up = self.over = False

    def begin(self) -> None:
        self._context.messages.listeners[self.first] = self
        self.waiting += self._context.messages.claim(self.name, self.args)
        self._go_on()

    @property
    def state(self) -> str:
        if self.suspended:
            return "suspended"
        if self.call is not None:
            return "pending" if self.call.pending else "calling"
        return "asking" if self.in_turn else "listening"

    def _go_on_soon(self) -> None:
        """Later in this instant; or, for a run that is down, when it comes up."""
        clock = self._context.recorder.progress.clock
        clock.set(clock.now, self._go_on, (DEADLINE, self.first))

    def _go_on(self) -> None:
        if self._context.recorder.progress.clock.down:
            self._go_on_soon()
            return
        while not (self.over or self.ask or self.call):
            if self.hung_up:
                self._end("closed", wording.HUNG_UP)
            elif self.suspended or self.first in self._budget.queue:
                return
            elif self._held is not None:
                answer, self._held = self._held, None
                self._take(answer)
            elif not self.in_turn:
                if not self.waiting:
                    return
                self._enter_message(self.waiting.popleft())
                self.in_turn = True
            elif (use := self._next_use()) is not None:
                self._use(use)
            elif len(self._turn.answers) < self.prompt.steps:
                self._send()
            else:
                reason = f"no reply within {self.prompt.steps} steps"
                self._end("gaps", self._correct(Correction("gap", EVERY_SLOT, reason, "steps")))

    @property
    def _turn(self) -> Turn:
        return self.transcript.turns[-1]

    # The user

    def hear(self, message: Say) -> None:
        self.waiting.append(message)
        self._go_on()

    def _enter_message(self, message: Say) -> None:
        self.transcript.turns.append(Turn(message.at, message.text, message.who))

    def hang_up(self) -> None:
        """A call that has been sent is waited for, so that its outcome is known."""
        self.hung_up = True
        self._withdraw()
        if self.call is not None and not self.call.was_sent:
            self._cancel_call(wording.HUNG_UP)
        self._go_on()

    # The model

    def _send(self) -> None:
        compiled = self._compiled
        request = self._request(compiled.instructions(self.args, self._context.rows), None)
        try:
            held = self._budget.reserve_for_a_turn(request.tokens)
        except BudgetSpent as spent:
            self._end("unavailable", str(spent))
            return
        if held is None:
            self._budget.queue[self.first] = self._go_on
            return
        request = replace(request, max_tokens=held - request.tokens if held else None)
        self._open(request, held)
        step = len(self._turn.answers) + 1
        news = (("user", self._turn.text),) if step == 1 else ()  # the transcript has the rest
        self._record(AskRecord, self.first, 1, step, news, "", request.max_tokens)

    def _request(self, instructions: str, max_tokens: int | None) -> Request:
        opening = (("system", instructions),)
        chat = self._compiled.chat(self.transcript, self._written)
        return Request(self.prompt.name, self.args, opening, "", max_tokens, chat)

    def receive(self, response: Answer | Recall) -> None:
        if isinstance(response, Recall):
            because = f"{self.name} is not waiting for memories"
            self._context.recorder.record(UnmatchedRecord, because)
            return
        if (error := self._pay(response)) is not None:
            self._held = replace(response, error=error)
            self._go_on()
        self._budget.serve_queue()

    def _take(self, answer: Answer) -> None:
        if answer.text is None:
            self._end("unavailable", answer.error)
            return
        calls = answer.calls if isinstance(answer, CallingAnswer) else ()
        text = self._rules.markings.without(answer.text).strip()
        message = ModelMessage(self._context.recorder.progress.clock.now, text)
        if answer.truncated or len(calls) > MAX_CALLS or not (text or calls):
            flaw = wording.TOO_MANY_CALLS.format(MAX_CALLS) if calls else wording.EMPTY
            message.corrections = (malformed(wording.CUT_SHORT if answer.truncated else flaw),)
            calls = ()
        elif text:
            rows = self._context.rows
            message.corrections = self._compiled.judge(text, self.args, self.transcript, rows)
        self._turn.answers.append(message)
        if message.corrections:
            message.text = clip(text, MAX_QUOTED)
            self._correct(*message.corrections)
        elif text:
            self._record(SaidRecord, text, not calls)
            self.in_turn = bool(calls)
        if calls:
            assert isinstance(answer, CallingAnswer)
            self._record(RequestedRecord, calls)
            ids = self.transcript.distinct_ids([id for id, _, _ in calls], self.id)
            message.reasoning = answer.reasoning
            message.uses = [self._read(id, *call[1:]) for id, call in zip(ids, calls, strict=True)]

    # Tools

    def _read(self, id: str, name: str, arguments: str) -> ToolUse:
        """A call that cannot be read goes back to the provider in a form that it takes."""
        try:
            return ToolUse(id, name, self._compiled.read_call(name, arguments)[1])
        except Malformed as error:
            name = _NOT_IN_A_NAME.sub("_", name)[:64] or "unnamed"
            return ToolUse(id, name, as_object(arguments), result=str(error))

    def _next_use(self) -> ToolUse | None:
        answers = self._turn.answers
        return next((use for use in answers[-1].uses if use.open), None) if answers else None

    def _use(self, use: ToolUse) -> None:
        compiled = self._compiled
        try:
            if use.result:
                raise Malformed(use.result)
            use.args = compiled.read_call(use.name, use.arguments)[0]  # as the program is now
            if use.name == compiled.reader:
                self._close_use(use, "done", compiled.read_on(self.transcript, *use.args))
            elif repeat := compiled.repeat(self._turn, use, self._rules.longest_cycle):
                self._close_use(use, "refused", repeat)
            else:
                source = f"model:{self.prompt.name}"
                self.call = self._context.calls.make(use.name, use.args, source, self)
                use.call = self.call.id
        except Malformed as error:
            self._close_use(use, "refused", _refusal(self._correct(malformed(str(error)))))
        except Fault as refusal:
            self._close_use(use, "refused", _refusal(str(refusal)))

    def settle(self, value: Value, error: str | None) -> None:
        call, use = self._take_call()
        if error is None:
            use.is_json = not (isinstance(value, str) and value.strip())  # "" would be refused
            written = as_json(value) if use.is_json else value
            self._close_use(use, "done", wording.DONE if value is None else written)
        elif not call.was_sent:
            self._close_use(use, "refused", _refusal(error))
        else:
            use.in_doubt = error in _UNKNOWN_OUTCOMES and not call.action.idempotent
            self._close_use(use, "failed", f"failed: {error}")
        if error is None and call.action.closes:
            self._end("closed", f"{use.name} closed it")
        else:  # so that what the result gives can stop the plan before the next call
            self._go_on_soon()

    def _take_call(self) -> tuple[Call, ToolUse]:
        """A person may have changed its arguments on the way."""
        call, use, self.call = self.call, self._next_use(), None
        assert call is not None and use is not None
        use.edited, use.args = call.args != use.args, call.args
        return call, use

    def _close_use(self, use: ToolUse, status: UseStatus, result: str) -> None:
        use.status = status
        use.result = wording.MAY_HAVE_RUN.format(result) if use.in_doubt else result
        self._record(ObservationRecord, len(self._turn.answers), self._compiled.excerpt(use))

    def _cancel_call(self, why: str) -> None:
        call, use = self._take_call()
        call.cancel()
        use.in_doubt = call.was_sent
        self._close_use(use, "cancelled", why if call.was_sent else wording.NOT_RUN.format(why))

    # Ending

    def _end(self, verdict: str, why: str) -> None:
        self._leave(wording.CLOSED if verdict == "closed" else why, verdict)
        self._record(VerdictRecord, verdict, why)
        self._context.resume(self.task, (verdict, why), None)

    def cancel(self, task: Task) -> None:
        if self.over:
            return
        self._withdraw()
        if self.call is not None:
            self._cancel_call(wording.STOPPED)
        self._leave(wording.STOPPED, "closed" if self.hung_up else "")

    def _leave(self, why: str, verdict: str) -> None:
        """Messages that still wait are for the next conversation, unless their user has left."""
        while self.in_turn and (use := self._next_use()) is not None:
            self._close_use(use, "cancelled", wording.NOT_RUN.format(why))
        while verdict == "closed" and self.waiting:
            self._enter_message(self.waiting.popleft())
        self.over, self.transcript.verdict = True, verdict
        del self._context.messages.listeners[self.first]
        self._context.messages.give_back(self.waiting)

    # Its plan

    def resume(self) -> None:
        self.suspended = False

    def take_turn(self) -> None:
        """After a suspension, once the plan's interrupts have had their chance."""
        if self.call is not None:
            self.call.send_if_kept()
        self._go_on()

    def snapshot(self) -> tuple[Any, ...]:
        ask = None
        if self.ask is not None and (request := self.ask.request) is not None:
            ask = request.messages[0][1], request.max_tokens, self.ask.held, self.ask.tries
        call = self.call.snapshot() if self.call else None
        about = self.prompt.name, self.args, self.first, self.id
        waits = ask, call, self._held, list(self.waiting)
        queued = self.first in self._budget.queue
        flags = self.asked, queued, self.in_turn, self.suspended, self.hung_up
        return "converse", frozen(ConversationSnapshot(*about, *waits, *flags))

    def restore(self, saved: ConversationSnapshot) -> None:
        self.id, self._held, self.waiting = saved.id, saved.held, deque(saved.waiting)
        self.asked, self.in_turn = saved.asked, saved.in_turn
        self.suspended, self.hung_up = saved.suspended, saved.hung_up
        self._context.messages.listeners[self.first] = self
        if saved.ask is not None:
            instructions, max_tokens, held, tries = saved.ask
            self._enter(self._request(instructions, max_tokens), held, tries)
        if saved.call is not None:
            self.call = self._context.calls.restore(saved.call, self)
        if saved.queued:
            self._budget.queue[self.first] = self._go_on
        elif not (self.ask or self.call or self.suspended) and self._has_work:
            self._go_on_soon()  # it was upgraded while it was down

    @property
    def _has_work(self) -> bool:
        return self.in_turn or self.hung_up or bool(self.waiting)


def _refusal(why: str) -> str:
    return why if why.startswith(("refused", "rejected")) else f"refused: {why}"
