"""Who wrote a belief or an output, and on what grounds. A record names only the plan's text."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from bdi.core import MemberView, Observer, PlanView, Run
from bdi.protocol.output_names import output_parts
from bdi.protocol.record import Record
from bdi.protocol.records import OutputRecord
from bdi.tools.why.grounds import Grounds
from bdi.tools.why.outputs import driven
from experts.proofs.nodes import ProofNode, place
from experts.proofs.phrases import Phrases
from experts.proofs.solving import Env
from lang.ir.logic import Cond, Span
from lang.values import Row, show_term

WRITES = frozenset({"believe", "forget", "tell", "output"})

T = TypeVar("T")


class Cause(NamedTuple, Generic[T]):
    """`plan` made the record, or with `stopped` let go of the output, which then became safe.

    `grounds` is what the watcher made of the proof of the `drive` rule, or of the last `await` that
    the writer passed in this step.
    """

    plan: PlanView | None
    stopped: bool = False
    because: str = ""
    grounds: T | None = None


# Is given a member, the place in its program, and a function that proves what holds there.
Prove = Callable[[MemberView, Hashable, Callable[[], ProofNode]], T | None]


class WriteWatch(Observer, Generic[T]):
    """A proof is made when the `await` ends: by the write, its grounds may be gone."""

    def __init__(
        self,
        run: Run,
        grounds: Callable[[MemberView], Grounds],
        prove: Prove[T],
        watcher: Callable[[Record, Cause[T]], object],
    ) -> None:
        self._run, self._grounds, self._prove, self._watcher = run, grounds, prove, watcher
        self._passed: dict[tuple[str, int], T | None] = {}  # by member and task
        self._step = -1

    def _member(self, label: str) -> MemberView:
        return self._run.members.get(label) or next(iter(self._run.members.values()))

    def await_ended(self, agent: str, cond: Cond, values: Env, span: Span) -> None:
        member = self._member(agent)
        if self._step != self._run.steps:
            self._step, self._passed = self._run.steps, {}
        if task := member.turn:
            explain = partial(_awaited, self._grounds, member, cond, values, span)
            self._passed[agent, task.number] = self._prove(member, (agent, span), explain)

    def record_made(self, record: Record) -> None:
        source = getattr(record, "source", "plan:" if record.kind in ("tell", "log") else "")
        if source.startswith("plan:") or isinstance(record, OutputRecord):
            self._watcher(record, self._cause(record, self._member(record.agent)))

    def _cause(self, record: Record, member: MemberView) -> Cause[T]:
        if isinstance(record, OutputRecord):
            name, keys = output_parts(record.output)
            plan, because = member.last_writer(name, keys)
            if plan is None and not because:
                explain = partial(_driven, self._grounds, member, name, keys)
                return Cause(None, grounds=self._prove(member, (record.agent, name), explain))
            if record.source == "safe" or member.turn is None:
                return Cause(plan, record.source == "safe", because)
        if (task := member.turn) is None:
            return Cause(None)
        is_recent = self._step == self._run.steps
        passed = self._passed.get((record.agent, task.number)) if is_recent else None
        return Cause(task.plan, grounds=passed)


def _awaited(
    grounds_of: Callable[[MemberView], Grounds],
    member: MemberView,
    cond: Cond,
    values: Env,
    span: Span,
) -> ProofNode:
    grounds = grounds_of(member)
    if found := grounds.solver.solve(cond, values):
        text = f"it had waited for {Phrases(values).condition(cond)}"
        return grounds.holding("await", text, cond, found[0], span)
    return ProofNode("rule", "its wait was over", f"await, {place(span)}", parts={"rule": "await"})


def _driven(
    grounds_of: Callable[[MemberView], Grounds], member: MemberView, name: str, keys: Row
) -> ProofNode:
    return driven(grounds_of(member), name, keys)


def explain_cause(record: Record, cause: Cause[ProofNode]) -> list[ProofNode]:
    """A `plan` node names its `intention`, by which the journal leads on to the command."""
    grounds = [cause.grounds] if cause.grounds else []
    if plan := cause.plan:
        deed = "wrote it" if record.kind in WRITES else "asked for it"
        deed = "gave the output up" if cause.stopped else deed
        parts = {"plan": plan.key[0], "args": list(plan.key[1]), "intention": plan.id}
        parts |= {"stopped": cause.stopped, "cycle": record.cycle}
        text = f"{show_term(*plan.key)} for {plan.goal} {deed}"
        return [ProofNode("plan", text, cause.because, parts=parts, children=grounds)]
    return [ProofNode("rule", cause.because, parts={"rule": "safe"})] if cause.because else grounds
