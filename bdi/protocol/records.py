"""The records of beliefs, plans, outputs, calls and the run. See `record` for their forms.

A `source` is who wrote or called, such as `sensor`, `human:ops` or `plan:Fire`. `when` is the
calendar time of a person's word.
"""

from __future__ import annotations

from bdi.protocol.inputs import Target
from bdi.protocol.output_names import OutputName, show_output
from bdi.protocol.record import Stamped, enrol
from lang.values import Row, Value, show, show_term

# Beliefs


class BelieveRecord(Stamped, tag="believe", frozen=True):
    """An asserted belief starts to hold."""

    belief: str
    args: Row
    source: str
    trust: float

    @property
    def text(self) -> str:
        return "+" + show_term(self.belief, self.args)


class ForgetRecord(Stamped, tag="forget", frozen=True):
    """An asserted belief stops holding: it was retracted, replaced, refuted or expired."""

    belief: str
    args: Row
    source: str
    because: str

    @property
    def text(self) -> str:
        return "-" + show_term(self.belief, self.args)


class BadRecord(Stamped, tag="bad", frozen=True):
    """A reading or message of a scan is left out. What matches `args` is retracted.

    None among them matches anything. They are None if the reading names no fact.
    """

    belief: str
    args: Row | None
    source: str
    because: str

    @property
    def text(self) -> str:
        keyed = any(value is not None for value in self.args or ())
        return f"bad {show_term(self.belief, self.args or () if keyed else ())} ({self.because})"


class TellRecord(Stamped, tag="tell", frozen=True):
    """A plan tells another member a belief, or takes one back."""

    to: str
    belief: str
    args: Row
    retract: bool

    @property
    def text(self) -> str:
        word = "untell" if self.retract else "tell"
        return f"{word} {self.to} {show_term(self.belief, self.args)}"


class RefuseRecord(Stamped, tag="refuse", frozen=True):
    """A belief, an output or a call is not let through."""

    what: str
    source: str
    because: str

    @property
    def text(self) -> str:
        return f"refuse {self.what} ({self.because})"


# Goals and plans


class IntentionRecord(Stamped, frozen=True):
    """About one adoption of a plan for a goal, which has the number `id`."""

    id: int
    plan: str
    args: Row
    goal: str
    goal_args: Row

    @property
    def text(self) -> str:
        plan, goal = show_term(self.plan, self.args), show_term(self.goal, self.goal_args)
        return f"{self.kind} {plan} for {goal}"


class CommandRecord(IntentionRecord, frozen=True):
    """A plan starts, stops or goes on, for a reason of one word or, if it failed, its own."""

    reason: str

    @property
    def text(self) -> str:
        return f"{super().text} ({self.reason})"


class StopRecord(CommandRecord, frozen=True):
    """A plan stops short of its end."""

    because: str


class StartRecord(CommandRecord, tag="start", frozen=True):
    """A plan is adopted, by the goal's `intend` rule with the number `rule`."""

    rule: int


class DoneRecord(IntentionRecord, tag="done", frozen=True):
    """A plan has run to its end."""


class FailRecord(StopRecord, tag="fail", frozen=True):
    """A plan has failed."""


class AbortRecord(StopRecord, tag="abort", frozen=True):
    """A plan is given up. Its handlers run after this."""


class SuspendRecord(StopRecord, tag="suspend", frozen=True):
    """A plan is stopped, and keeps its place."""


class ResumeRecord(CommandRecord, tag="resume", frozen=True):
    """A suspended plan goes on."""


class InterruptRecord(IntentionRecord, tag="interrupt", frozen=True):
    """An event has interrupted a part of a plan."""

    event: str

    @property
    def text(self) -> str:
        return f"{super().text} ({self.event})"


class ReleaseRecord(Stamped, tag="release", frozen=True):
    """A goal is let go. This comes before the abort that it causes."""

    goal: str
    goal_args: Row
    reason: str
    because: str

    @property
    def text(self) -> str:
        return f"release {show_term(self.goal, self.goal_args)} ({self.reason})"


class StuckRecord(Stamped, tag="stuck", frozen=True):
    """A goal is wanted, and has no plan that could be started."""

    goal: str
    goal_args: Row
    because: str

    @property
    def text(self) -> str:
        return f"stuck {show_term(self.goal, self.goal_args)}"


class AttendRecord(Stamped, tag="attend", frozen=True):
    """The agent's attention moves."""

    focus: str

    @property
    def text(self) -> str:
        return f"attend {self.focus}"


class RewardRecord(Stamped, tag="reward", frozen=True):
    """A plan earns a reward, which brings its average to `credit`."""

    plan: str
    amount: float
    credit: float

    @property
    def text(self) -> str:
        return f"reward {self.plan} {show(self.amount)}"


class ErrorRecord(Stamped, tag="error", frozen=True):
    """A rule or a handler has met an error, which fails no plan."""

    place: str
    because: str

    @property
    def text(self) -> str:
        return f"error in {self.place} ({self.because})"


# Ports and calls


class OutputRecord(Stamped, tag="output", frozen=True):
    """A value for the host to deliver. A safe value has the source `safe`."""

    output: OutputName
    value: Value
    source: str

    @property
    def text(self) -> str:
        return f"output {show_output(self.output)} {show(self.value)}"


class LogRecord(Stamped, tag="log", frozen=True):
    """A plan says something to whoever reads the trace."""

    plan: str
    message: str

    @property
    def text(self) -> str:
        return f"log {show(self.message)}"


class DropRecord(Stamped, tag="drop", frozen=True):
    """A value has waited too long at an input."""

    input: str
    value: Value

    @property
    def text(self) -> str:
        return f"drop {self.input} {show(self.value)} (expired)"


class ActionRecord(Stamped, frozen=True):
    """About the call with the number `id`."""

    id: int
    action: str
    args: Row

    @property
    def text(self) -> str:
        return f"{self.kind} {show_term(self.action, self.args)}"


class CallRecord(ActionRecord, tag="call", frozen=True):
    """A call for the host to make."""

    source: str


class PendingRecord(ActionRecord, tag="pending", frozen=True):
    """A call waits for a person, until `deadline` seconds if there is one."""

    source: str
    deadline: float | None


class DecideRecord(ActionRecord, tag="decide", frozen=True):
    """A pending call is `approved`, `edited` or `rejected`, or has met its `timeout`."""

    decision: str
    because: str
    who: str
    when: str

    @property
    def text(self) -> str:
        return f"{super().text} ({self.decision})"


class ResultRecord(ActionRecord, tag="result", frozen=True):
    """A call has given its value, or with `error` has failed."""

    value: Value
    error: str | None

    @property
    def text(self) -> str:
        if self.error is not None:
            return f"{super().text} failed ({self.error})"
        return super().text if self.value is None else f"{super().text} = {show(self.value)}"


class CancelRecord(Stamped, tag="cancel", frozen=True):
    """Nobody waits any more for this call or ask, so the host should stop it."""

    id: int
    name: str
    args: Row

    @property
    def text(self) -> str:
        return f"cancel {show_term(self.name, self.args)}"


class LateRecord(Stamped, tag="late", frozen=True):
    """A response has come to a call or an ask that is over. It changes nothing."""

    id: Target
    name: str
    value: Value
    error: str | None

    @property
    def text(self) -> str:
        return f"late response to {self.name or f'call {self.id}'}"


class UnmatchedRecord(Stamped, tag="unmatched", frozen=True):
    """A response fits nothing that is open."""

    because: str

    @property
    def text(self) -> str:
        return f"unmatched response ({self.because})"


# The run


class ResetRecord(Stamped, tag="reset", frozen=True):
    """A new episode begins."""

    episode: int

    @property
    def text(self) -> str:
        return f"reset (episode {self.episode})"


class BreachRecord(Stamped, tag="breach", frozen=True):
    """An `assume` rule has stopped holding. The run goes on, but no proof covers it any more."""

    because: str

    @property
    def text(self) -> str:
        return f"assumption breached ({self.because})"


class NeverRecord(Stamped, tag="never", frozen=True):
    """A `never` rule is broken, so the run will end."""

    because: str

    @property
    def text(self) -> str:
        return f"never broken ({self.because})"


class EndingRecord(Stamped, tag="ending", frozen=True):
    """The run begins to end: its plans are aborted and their handlers run."""

    because: str
    fault: bool
    who: str
    when: str

    @property
    def text(self) -> str:
        return f"ending ({self.because})"


class EndRecord(Stamped, tag="end", frozen=True):
    """The run is over. `fault` marks an end that nobody asked for."""

    because: str
    fault: bool

    @property
    def text(self) -> str:
        return f"end ({self.because})"


class FeedbackRecord(Stamped, tag="feedback", frozen=True):
    """A person's rating of the run, or of the call or ask with the number `about`."""

    rating: float
    comment: str
    who: str
    when: str
    about: int | None

    @property
    def text(self) -> str:
        return f"feedback {show(self.rating)}"


enrol(globals())
