"""The goals of a model side by side: who holds which resource, and so who may write which output.

A goal with parameters is followed for the keys of one supposed breach, which may be any keys.
All its other instances, however many, are one that may take any of its turns at any time. A goal
that is not followed may write anything to the beliefs and outputs that its plans name.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import combinations, product

from bdi.tools.prove.induction.intentions import Mode, ModelledGoal, same
from bdi.tools.prove.induction.outputs import ModelledOutputs
from bdi.tools.prove.induction.paths import Path
from bdi.tools.prove.induction.resources import Rivalry, places_of_keys, uses_of
from bdi.tools.prove.induction.symbols import (
    NO,
    YES,
    Term,
    Unmodelled,
    all_of,
    any_of,
    negated,
    sort_of,
)
from bdi.tools.prove.induction.theory import Theory
from bdi.tools.prove.induction.turns import Varies
from lang.ir.agents import GoalSchema
from lang.ir.logic import Const
from lang.ir.outputs import output_read_by
from lang.types import BOOL
from plans.proving.cross_reference import logic_of_goal

MAX_INSTANCES = 3  # of one goal, that are followed


class ModelledGoals:
    def __init__(self, theory: Theory, followed: Collection[str], keys: Sequence[Term]) -> None:
        self._theory, self._symbols, self._xref = theory, theory.symbols, theory.xref
        self._outputs, self._rivalry = ModelledOutputs(theory), Rivalry(theory.xref)
        self.left_out: list[str] = []  # why a goal could not be followed
        self._all: list[tuple[ModelledGoal, Term]] = []  # each with whether it is a new instance
        self._unfollowed: list[GoalSchema] = []
        for schema in (each for each in self._xref.agent.goals.values() if each.intends):
            try:
                self._all += list(self._instances(schema, keys)) if schema.name in followed else ()
            except Unmodelled as reason:
                self.left_out.append(str(reason))
            if not any(goal.schema is schema for goal, _ in self._all):
                self._unfollowed.append(schema)
        self.distinct = [(goal, distinct) for goal, distinct in self._all if goal.kept]
        self.kept = [goal for goal, _ in self.distinct]
        # Those of which some instance has no state in the model.
        self._untracked = self._unfollowed + [g.schema for g, _ in self._all if not g.kept]

    def _instances(
        self, schema: GoalSchema, keys: Sequence[Term]
    ) -> Iterator[tuple[ModelledGoal, Term]]:
        fitting = [[key for key in keys if key.sort() == sort_of(p.type)] for p in schema.params]
        chosen = list(product(*fitting))[:MAX_INSTANCES]
        for number, each in enumerate(chosen):
            yield self._instance(schema, each, True), _differs(each, chosen[:number])
        if schema.params:
            other = [self._symbols.value(param.type.base) for param in schema.params]
            yield self._instance(schema, other, False), _differs(other, chosen)

    def _instance(self, schema: GoalSchema, keys: Sequence[Term], kept: bool) -> ModelledGoal:
        varying: set[tuple[str, int]] = set()
        while True:
            try:
                return ModelledGoal(self._theory, schema, keys, kept, varying)
            except Varies:
                continue

    # Turns

    def turns(self, stopping: Term) -> Iterator[Path]:
        """While the run is `stopping` only handlers run, and the subgoals that they wait for."""
        xref = self._xref
        serving = bool(xref.subgoals) and self._rivalry.handlers_ask
        for goal, distinct in self._all:
            running = all_of(stopping, goal.mode.term == Mode.RUNNING.value)
            idle = NO if goal.kept or serving else running
            yield goal.turn.given(all_of(distinct, negated(idle), *self._refusals(goal)))
        for schema in self._unfollowed:
            plans = xref.plans_of(schema)
            handlers = xref.written_by(xref.handler_steps(plans))
            path = Path()
            for name in sorted(xref.writes(plans) & self._theory.tables.keys()):
                when = YES if serving or name in handlers else negated(stopping)
                if output := output_read_by(name):
                    where = partial(self._unguarded, schema, output, when)
                    path = self._outputs.overwrite(path, output, where)
                else:
                    path = self._theory.tables[name].change(path, when)
            path = self._stop_untracked(schema, path, negated(stopping), restores=False)
            yield from [path] if path.written else []

    def _held(self, name: str, keys: Sequence[Term], but: ModelledGoal | None = None) -> Term:
        return any_of(*(goal.holds(name, keys, Path()) for goal in self.kept if goal is not but))

    def _unguarded(self, writer: GoalSchema, name: str, when: Term, keys: Sequence[Term]) -> Term:
        held = NO if self._rivalry.shares(writer) else self._held(name, keys)
        return all_of(when, negated(held))

    def _refusals(self, writer: ModelledGoal) -> Iterator[Term]:
        for name, keys, refused in writer.writes:
            held = self._held(name, keys, writer)
            if not self._rivalry.shares(writer.schema):
                yield any_of(refused, negated(held))
            # The model does not know when a plan with subgoals lets go.
            vague = [goal.schema for goal in self.kept if self._rivalry.asks(goal.schema)]
            maybe = [
                self._may_use(each, name, keys, each in vague) for each in self._untracked + vague
            ]
            unheld = negated(writer.holds(name, keys, Path()))
            yield any_of(negated(refused), all_of(any_of(held, *maybe), unheld))

    def _may_use(self, schema: GoalSchema, name: str, keys: Sequence[Term], any_one: bool) -> Term:
        """Whether `any_one` of its instances may have the resource, or else an untracked one."""
        found = []
        tracked = [] if any_one else [goal.keys for goal in self.kept if goal.schema is schema]
        for intend, use in uses_of(schema):
            if use.name == name and len(use.args) == len(keys):
                pairs = [
                    (a, key) for a, key in zip(use.args, keys, strict=True) if type(a) is Const
                ]
                named = (same(self._symbols.constant(a.value, a.base), key) for a, key in pairs)
                places = places_of_keys(intend, use)
                other = YES if places is None else _differs([keys[i] for i in places], tracked)
                found.append(all_of(*named, other))
        return any_of(*found)

    # Deliberation

    def stop_untracked(self, path: Path, when: Term, restores: Term = NO) -> Path:
        """Any of the plans without a state may be stopped; or resumed, where it `restores`."""
        for schema in self._untracked:
            path = self._stop_untracked(schema, path, when, False)
            path = self._stop_untracked(schema, path, restores, True)
        return path

    def _stop_untracked(self, schema: GoalSchema, path: Path, when: Term, restores: bool) -> Path:
        outputs = self._outputs
        for name in sorted({use.name for _, use in uses_of(schema)} & outputs.ports.keys()):
            some = all_of(when, self._symbols.choice(BOOL, outputs.table(name).anywhere))
            where = partial(self._held_untracked, schema, name, some)
            if not restores:
                path = outputs.make_safe(path, name, where)
            elif outputs.ports[name].restore and when is not NO:
                path = outputs.overwrite(path, name, where)
        return path

    def _held_untracked(
        self, goal: GoalSchema, name: str, when: Term, keys: Sequence[Term]
    ) -> Term:
        return self._unguarded(
            goal, name, all_of(when, self._may_use(goal, name, keys, False)), keys
        )

    def deliberate(self, path: Path, now: Term, paused: Term) -> Path:
        xref, choice = self._xref, self._symbols.choice
        for goal in self.kept:
            goal.review(path)
        guarding = {u.name for g in xref.agent.goals.values() for _, u in uses_of(g)}
        guarded = {name for name in xref.sent if output_read_by(name) in guarding}
        disturbed = choice()
        unsure = {
            goal.schema.name: disturbed
            if guarded & xref.beneath(logic_of_goal(goal.schema))
            else NO
            for goal in self.kept
        }
        path = self.stop_untracked(path, now, all_of(now, negated(paused)))
        for goal, distinct in self.distinct:
            served = YES if goal.schema.name in xref.subgoals else negated(paused)
            preempted = any_of(
                *(
                    all_of(self._preempts(winner, goal), negated(unsure[winner.schema.name]))
                    for winner in self.kept
                )
            )
            preempted = all_of(preempted, negated(paused))
            when = all_of(now, served, distinct)
            path = goal.deliberate(path, when, preempted, unsure[goal.schema.name])
        if not any(uses for each in self._untracked for uses in uses_of(each)):
            path = path.given(any_of(negated(disturbed), *(goal.aborts for goal in self.kept)))
        return path.given(all_of(*self._exclusions(path)))

    def _preempts(self, winner: ModelledGoal, loser: ModelledGoal) -> Term:
        """Whether it is sure to claim a resource that every plan of the loser needs."""
        if winner.schema is loser.schema or not self._rivalry.comes_first(winner.schema):
            return NO
        if loser.schema not in self._rivalry.rivals(winner.schema):
            return NO
        resources = [(use.resource.name, use.keys(Path())) for use in winner.uses]
        both = (all_of(winner.always_uses(*each), loser.always_uses(*each)) for each in resources)
        distinct = next(distinct for goal, distinct in self.distinct if goal is winner)
        return all_of(any_of(*both), winner.claims, distinct)

    def _exclusions(self, path: Path) -> Iterator[Term]:
        """A resource has one holder, but for a subgoal and its askers."""
        alone = [goal for goal in self.kept if goal.schema.name not in self._xref.subgoals]
        for one, other in combinations(alone, 2):
            for use in one.uses:
                rival = other.holds(use.resource.name, use.keys(path), path)
                yield negated(all_of(rival, one.holding(use, path)))


def _differs(keys: Sequence[Term], earlier: Sequence[Sequence[Term]]) -> Term:
    pairs = (zip(keys, each, strict=True) for each in earlier)
    return all_of(*(any_of(*(negated(same(a, b)) for a, b in each)) for each in pairs))
