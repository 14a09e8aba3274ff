"""Answers questions about a run. Asking changes nothing that the run goes on to do."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Hashable
from functools import partial
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakKeyDictionary

from bdi.core import MemberView, Observer, Run
from bdi.protocol.inputs import InputError
from bdi.protocol.record import Record
from bdi.storage.events.scanner import members_in, parse_facts, unqualified
from bdi.storage.events.times import format_time
from bdi.tools.why.explanation import Explanation
from bdi.tools.why.goals import explain_goals, matches
from bdi.tools.why.grounds import MOST_SHOWN, Grounds, some_of
from bdi.tools.why.outputs import follow_outputs
from bdi.tools.why.records import COMMANDS, GATES, explain_record
from bdi.tools.why.writes import Cause, WriteWatch
from experts.proofs.nodes import ProofNode
from experts.proofs.solving import Solver
from lang.diagnostics import ProgramError, Reporter
from lang.emit.fitting import fit
from lang.ir.agents import CheckedAgent
from lang.ir.outputs import sent_relation
from lang.ir.processes import Column
from lang.queries import check_query
from lang.values import SECOND, Fault, Row, show_term

if TYPE_CHECKING:
    from lang.loader import Checked

T = TypeVar("T")
Watcher = Callable[[Record, Callable[[], Explanation]], object]

_TITLE = re.compile(r"(?:not\s+)?(?:goal\s+|plan\s+)?(([^\W\d]\w*).*)", re.DOTALL)
_SIGN = re.compile(r"^[-+](?=[^\W\d])")


def why(run: Run, checked: Checked, text: str, agent: str | None = None) -> Explanation:
    """Explain a fact, a condition, a goal or a plan. Raises InputError if it is none of these."""
    return Explainer(run, checked).why(text, agent)


class _Watch(Observer):
    def __init__(
        self, explain: Callable[[Record], Explanation], watcher: Watcher, kinds: Collection[str]
    ) -> None:
        self._explain, self._watcher, self._kinds = explain, watcher, kinds

    def record_made(self, record: Record) -> None:
        if record.kind in self._kinds:
            self._watcher(record, partial(self._explain, record))


class Explainer:
    """For many questions about one run: it keeps compiled conditions as the run moves on."""

    def __init__(self, run: Run, checked: Checked) -> None:
        self.run = run
        self.checked = checked
        self._solvers: WeakKeyDictionary[MemberView, Solver] = WeakKeyDictionary()

    def why(self, text: str, agent: str | None = None) -> Explanation:
        """In a system, with no agent named, each member that knows the names answers."""
        question, members = self.addressed(text, agent)
        answers, refusals = [], []
        for member in members:
            try:
                answer = self._answer(member, _SIGN.sub("", question))
                answers.append((member, follow_outputs(self.grounds(member), answer)))
            except InputError as error:
                refusals.append(error)
        if not answers:
            raise refusals[0]
        if len(members) == 1:
            return self._explanation(text, answers[0][1])
        nodes = [
            ProofNode("agent", f"{m.label}:", holds=a.holds, parts={"agent": m.label}, children=[a])
            for m, a in answers
        ]
        root = nodes[0] if len(nodes) == 1 else some_of(question, nodes, len(nodes))
        return self._explanation(text, root)

    def fact(self, relation: str, row: Row, agent: str | None = None) -> Explanation:
        (member,) = self._members(agent or None)
        grounds = self.grounds(member)
        root = follow_outputs(grounds, grounds.facts(relation, tuple(row)))
        return self._explanation(root.text, root)

    def watch(self, watcher: Watcher, kinds: Collection[str] = COMMANDS) -> None:
        """Tell `watcher` of each such record as it is made, with a function that explains it.

        The function must be called before `watcher` returns: later, the grounds may be gone.
        """
        self.run.add_observer(_Watch(self._record, watcher, kinds))

    def watch_all(self, watcher: Watcher) -> None:
        """As `watch`, for every kind of record that has grounds."""
        self.watch(watcher, COMMANDS | GATES)

    def watch_writes(
        self,
        prove: Callable[[MemberView, Hashable, Callable[[], Explanation]], T | None],
        watcher: Callable[[Record, Cause[T]], object],
    ) -> None:
        """Tell `watcher` of the cause of each output, and of each record that a plan makes.

        `prove` is called where grounds for a later write stand, and may decline to explain them.
        """

        def offer(member: MemberView, place: Hashable, root: Callable[[], ProofNode]) -> T | None:
            def explain() -> Explanation:
                return self._explanation("", follow_outputs(self.grounds(member), root()))

            return prove(member, place, explain)

        self.run.add_observer(WriteWatch(self.run, self.grounds, offer, watcher))

    def goal(self, name: str, args: Row, agent: str | None = None) -> Explanation:
        (member,) = self._members(agent or None)
        grounds = self.grounds(member)
        root = follow_outputs(grounds, explain_goals(grounds, name, args))
        return self._explanation(root.text, root)

    def addressed(self, text: str, agent: str | None) -> tuple[str, list[MemberView]]:
        """The question with `north.level` as `level`, and whom it is put to."""
        if not isinstance(text, str) or not text.strip():
            raise InputError('ask about a fact or a goal, such as level("north", _) or Filled')
        named = members_in(text, self.run.compiled.unit) | ({agent} if agent else set())
        if len(named) > 1:
            raise InputError(f"ask one agent at a time, not {' and '.join(sorted(named))}")
        return unqualified(text, named).strip().removesuffix("?"), self._members(
            min(named, default=None)
        )

    def _members(self, agent: str | None) -> list[MemberView]:
        members = self.run.members
        if agent is not None and agent not in members:
            raise InputError(f"there is no agent {agent}; there are: {', '.join(members)}")
        return list(members.values()) if agent is None else [members[agent]]

    def solver(self, member: MemberView) -> Solver:
        if member not in self._solvers:
            self._solvers[member] = member.solver(format_time)
        return self._solvers[member]

    def grounds(self, member: MemberView) -> Grounds:
        return Grounds(self.run, member, self.solver(member))

    def _explanation(self, question: str, root: ProofNode) -> Explanation:
        return Explanation(question, self.run.now / SECOND, root)

    def _record(self, record: Record) -> Explanation:
        member = self._members(record.agent or None)[0]
        grounds = self.grounds(member)
        root = follow_outputs(grounds, explain_record(grounds, record))
        return self._explanation(record.text, root)

    def _answer(self, member: MemberView, text: str) -> ProofNode:
        agent, grounds = member.agent, self.grounds(member)
        term, name = title.groups() if (title := _TITLE.fullmatch(text)) else ("", "")
        if name in agent.goals:
            return explain_goals(grounds, name, _arguments(term, agent.goals[name].params))
        if name in agent.plans:
            return _plan(grounds, name, _arguments(term, agent.plans[name].params))
        if text in agent.relations:
            return grounds.facts(text, (None,) * len(agent.relations[text].columns))
        if law := next((law for law in agent.laws if law.name == text), None):
            return self._answer(member, law.head.relation)
        if (
            (port := agent.ports.get(name))
            and port.kind == "output"
            and _is_only(name, text, agent)
        ):
            text = show_term(sent_relation(name), (*_arguments(text, port.keys), None))
        if name[:1].isupper() and not term.startswith("B("):
            similar = partial(Reporter().similar, name)
            hint = similar([*agent.goals, *agent.plans]) or similar(agent.relations)
            hint = hint or f"the goals are: {', '.join(agent.goals) or 'none'}"
            raise InputError(f"there is no goal or plan {name[:60]}; {hint}")
        try:
            query = check_query(agent, text)
        except ProgramError as error:
            raise InputError(str(error)) from None
        member.prepare(query)
        return grounds.query(query.cond)


def _is_only(name: str, text: str, agent: CheckedAgent) -> bool:
    """Whether the text is that name, with or without arguments, and no belief has it too."""
    return name not in agent.relations and bool(re.fullmatch(rf"{name}\s*(\(.*\))?", text))


def _arguments(term: str, params: tuple[Column, ...]) -> Row:
    """Those of a goal or a plan; with none written, any."""
    (name, args), *others = parse_facts(term, wild=True)
    if others:
        raise InputError("ask about one goal at a time")
    try:
        return fit(name, params, args, blanks=True) if args else (None,) * len(params)
    except Fault as fault:
        raise InputError(str(fault)) from None


def _plan(grounds: Grounds, name: str, pattern: Row) -> ProofNode:
    """A plan runs, or does not, for the sake of the goals that it can serve."""
    member = grounds.member
    serving = [
        instance.goal
        for instance in member.plans.values()
        if instance.key[0] == name and matches(pattern, instance.key[1])
    ]
    goals = [(goal.name, goal.args) for goal in serving] or [
        (goal.name, (None,) * len(goal.params))
        for goal in member.agent.goals.values()
        if any(intend.plan == name for intend in goal.intends)
    ]
    if not goals:
        raise InputError(f"{name} serves no goal itself; ask about the plan that calls it")
    nodes = [explain_goals(grounds, *goal) for goal in goals[:MOST_SHOWN]]
    node = some_of(f"{name} serves {'a' if serving else 'no'} goal now", nodes, len(goals))
    node.holds = bool(serving)
    return node
