"""Which records open and close a span. Open spans are plain data, so they can be carried along.

A span holds names, ids, counts and fixed words. Arguments, results, prompts and the text of
errors stay in the journal, where its ids find them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from bdi.protocol.model_records import AskRecord, PromptRecord, ResponseRecord, VerdictRecord
from bdi.protocol.record import Record
from bdi.protocol.records import (
    AbortRecord,
    ActionRecord,
    CancelRecord,
    DecideRecord,
    IntentionRecord,
    RefuseRecord,
    ResultRecord,
    ResumeRecord,
    SuspendRecord,
)

if TYPE_CHECKING:
    from bdi.core import Run

MOST_EVENTS = 64


Numbered = IntentionRecord | ActionRecord | PromptRecord


class TrackedSpan(Struct, array_like=True):
    """`key` is unique in its run, and `parent` is a key. Times are Unix nanoseconds."""

    key: str
    name: str
    parent: str | None
    start: int
    attributes: dict[str, Any]
    events: list[tuple[str, int]] = []
    end: int = 0
    failed: bool = False


class Tracker:
    def __init__(self, run: Run, open: Iterable[TrackedSpan] = ()) -> None:
        self.open = {span.key: span for span in open}
        self._run = run
        self._now = 0
        self._finished: list[TrackedSpan] = []

    def see(self, records: Iterable[Record], now: int) -> list[TrackedSpan]:
        """The spans that these records finish."""
        self._now = now
        for record in records:
            if handle := _HANDLERS.get(record.kind):
                handle(self, record)
        finished, self._finished = self._finished, []
        return finished

    def _span(
        self, key: str, name: str, record: Numbered, parent: str | None = None
    ) -> TrackedSpan:
        """Also for a span that began before a resume: it then starts now."""
        if key not in self.open:
            attributes: dict[str, Any] = {"bdi.id": record.id, "bdi.at": record.at}
            if record.agent:
                attributes["bdi.member"] = record.agent
            self.open[key] = TrackedSpan(key, name, parent, self._now, attributes)
        return self.open[key]

    def _event(self, span: TrackedSpan, name: str) -> None:
        if len(span.events) < MOST_EVENTS:
            span.events.append((name, self._now))

    def _close(self, span: TrackedSpan, record: Record, outcome: str, failed: bool = False) -> None:
        span.attributes |= {"bdi.outcome": outcome, "bdi.until": record.at}
        span.end, span.failed = self._now, failed
        self._finished.append(self.open.pop(span.key))

    def _parent(self, record: Numbered) -> str | None:
        """The intention that waits for this call or ask, if it is still open."""
        waiting: Any = self._run.calls.get(record.id) or self._run.asks.get(record.id)
        return (
            f"intention {record.agent} {waiting.plan_id}" if waiting and waiting.plan_id else None
        )

    def _intention(self, r: IntentionRecord) -> None:
        span = self._span(f"intention {r.agent} {r.id}", f"intention {r.plan}", r)
        span.attributes |= {"bdi.plan": r.plan, "bdi.goal": r.goal}
        if isinstance(r, AbortRecord):
            span.attributes["bdi.reason"] = r.reason
        if isinstance(r, (SuspendRecord, ResumeRecord)):
            self._event(span, f"{r.kind} ({r.reason})")
        elif r.kind != "start":
            self._close(span, r, r.kind, r.kind == "fail")

    def _action(self, r: ActionRecord) -> None:
        span = self._span(f"call {r.id}", f"action {r.action}", r, self._parent(r))
        span.attributes["bdi.action"] = r.action
        if isinstance(r, ResultRecord):
            known = r.error if r.error in ("timeout", "in doubt") else "failed"
            self._close(span, r, "done" if r.error is None else known, r.error is not None)
        elif isinstance(r, DecideRecord) and r.decision in ("rejected", "timeout"):
            self._close(span, r, r.decision, True)
        else:
            self._event(span, r.decision if isinstance(r, DecideRecord) else r.kind)

    def _ask(self, r: PromptRecord) -> None:
        """One span for each request, with its retries."""
        key = f"call {r.id}"
        if isinstance(r, AskRecord):
            span = self._span(key, f"ask {r.prompt}", r, self._parent(r))
            span.attributes |= {"bdi.prompt": r.prompt, "bdi.attempt": r.attempt}
        elif r.kind == "retry" and key in self.open:
            self._event(self.open[key], "retry")
        elif isinstance(r, ResponseRecord):
            attributes = self._span(key, f"ask {r.prompt}", r).attributes
            attributes["gen_ai.response.model"] = r.model
            for name, amount in (
                ("gen_ai.usage.input_tokens", r.tokens_in),
                ("gen_ai.usage.output_tokens", r.tokens_out),
                ("bdi.cost", r.cost),
            ):
                attributes[name] = attributes.get(name, 0) + amount

    def _settled(self, r: PromptRecord | CancelRecord) -> None:
        """A verdict, a step of a tool loop, or a cancel."""
        if span := self.open.get(f"call {r.id}"):
            word = r.verdict if isinstance(r, VerdictRecord) else _WORDS[r.kind]
            self._close(span, r, word, word == "unavailable")

    def _corrected(self, r: PromptRecord) -> None:
        """A conversation's refused reply, which no verdict follows."""
        prompts = (m.agent.prompts.get(r.prompt) for m in self._run.members.values())
        if any(prompt and prompt.conversation for prompt in prompts):
            self._settled(r)

    def _refused(self, r: RefuseRecord) -> None:
        """A call that `requires` refuses after its approval gets no result."""
        action = r.what.partition("(")[0].replace("call ", "action ", 1)
        for span in reversed(self.open.values()) if action.startswith("action ") else ():
            approved = span.events and span.events[-1][0] in ("approved", "edited")
            if approved and span.name == action:
                self._close(span, r, "refused", True)
                return

    def _cut_short(self, r: Record) -> None:
        for span in list(self.open.values()):
            self._close(span, r, "cancelled")


_WORDS = {"cancel": "cancelled", "thought": "step", "observation": "step"}
_WORDS |= {"said": "said", "requested": "step", "correction": "corrected"}
_HANDLERS: dict[str, Callable[[Tracker, Any], None]] = {
    kind: handle
    for kinds, handle in (
        ("start suspend resume done fail abort", Tracker._intention),
        ("pending decide call result", Tracker._action),
        ("ask retry response", Tracker._ask),
        ("verdict thought observation cancel said requested", Tracker._settled),
        ("correction", Tracker._corrected),
        ("refuse", Tracker._refused),
        ("end reset", Tracker._cut_short),
    )
    for kind in kinds.split()
}
