"""The records of asking a model. See `record` for their forms."""

from __future__ import annotations

from bdi.protocol.record import Stamped, enrol
from lang.values import Row, show, show_term


class PromptRecord(Stamped, frozen=True):
    """About the request with the number `id`."""

    id: int
    prompt: str
    args: Row

    @property
    def text(self) -> str:
        return f"{self.kind} {show_term(self.prompt, self.args)}"


class AskRecord(PromptRecord, tag="ask", frozen=True):
    """A request for the host to send.

    `first` is the id of the first request that the same `ask` made, so it groups the attempts and
    the steps of a tool loop. `schema` is the answer's JSON Schema as text. A conversation's has
    no schema, and of its messages only the user's that begins the turn.
    """

    first: int
    attempt: int
    step: int
    messages: tuple[tuple[str, str], ...]
    schema: str
    max_tokens: int | None


class ResponseRecord(PromptRecord, tag="response", frozen=True):
    """The model's raw text, or the error in its place, with what the try cost."""

    reply: str | None
    error: str
    truncated: bool
    tokens_in: int
    tokens_out: int
    cost: float
    seconds: float
    model: str

    @property
    def text(self) -> str:
        if self.reply is None:
            return f"{super().text} failed ({self.error})"
        return f"{super().text} ({self.tokens_in + self.tokens_out} tokens)"


class RetryRecord(PromptRecord, tag="retry", frozen=True):
    """The host may send the request again, after this many tries."""

    tries: int

    @property
    def text(self) -> str:
        return f"{super().text} (try {self.tries + 1})"


class CorrectionRecord(PromptRecord, tag="correction", frozen=True):
    """One reason why an answer is not taken, and the expert's law that gives it."""

    correction: str
    slot: str
    reason: str
    law: str
    cite: str
    expert: str

    @property
    def text(self) -> str:
        return f"correction {self.correction} {self.slot}"


class ProposalRecord(PromptRecord, tag="proposal", frozen=True):
    """A plan that the model proposes for a goal. `law` names the test that it failed."""

    plan: str
    plan_args: Row
    goal: str
    goal_args: Row
    admitted: bool
    law: str | None

    @property
    def text(self) -> str:
        plan, goal = show_term(self.plan, self.plan_args), show_term(self.goal, self.goal_args)
        outcome = "admitted" if self.admitted else f"not {self.law}" if self.law else "set aside"
        return f"proposal {plan} for {goal} ({outcome})"


class VerdictRecord(PromptRecord, tag="verdict", frozen=True):
    """How an attempt ended: `sound`, `gaps` or `unavailable`."""

    verdict: str
    because: str

    @property
    def text(self) -> str:
        return f"{super().text} {self.verdict}"


class ThoughtRecord(PromptRecord, tag="thought", frozen=True):
    """The model's state and reasoning at one step of a tool loop."""

    step: int
    aim: str
    approach: str
    knowledge: str
    thought: str

    @property
    def text(self) -> str:
        return f"{super().text} {show(self.thought)}"


class ChecklistRecord(PromptRecord, tag="checklist", frozen=True):
    """The checklist in a tool loop's state has changed. Each item is a text, and whether done."""

    items: tuple[tuple[str, bool], ...]

    @property
    def text(self) -> str:
        return f"{super().text} ({sum(done for _, done in self.items)} of {len(self.items)} done)"


class ObservationRecord(PromptRecord, tag="observation", frozen=True):
    """What the model is told of the tool that it called."""

    step: int
    observation: str

    @property
    def text(self) -> str:
        return f"{super().text} {show(self.observation)}"


class RecallRecord(PromptRecord, tag="recall", frozen=True):
    """The host is to find up to `count` memories that bear on the task."""

    task: str
    count: int


class RecalledRecord(PromptRecord, tag="recalled", frozen=True):
    """What long-term memory gave."""

    memories: tuple[str, ...]

    @property
    def text(self) -> str:
        return f"{super().text} ({len(self.memories)} memories)"


class RememberRecord(PromptRecord, tag="remember", frozen=True):
    """The host is to keep a summary in long-term memory."""

    task: str
    summary: str

    @property
    def text(self) -> str:
        return f"{super().text} {show(self.summary)}"


enrol(globals())
