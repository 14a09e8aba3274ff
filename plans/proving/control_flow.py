"""Proofs from the text of the plans alone, whatever their data, in time linear in its length.

Each answers yes only if the property holds. No means that the states must be searched.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence, Set

from lang.graphs import components
from lang.ir import processes as p
from lang.ir.agents import CheckedAgent, GoalSchema
from lang.ir.logic import TRUE, Aggregate, Apply, Const, Expr, Var
from lang.ir.outputs import sent_relation
from lang.ir.walk import descendants, subprocesses
from lang.types import BOOL, NUMBERS
from lang.values import MAX_SECONDS, SECOND, micros
from plans.proving.cross_reference import (
    CrossReference,
    in_rings,
    logic_of,
    logic_of_drive,
    logic_of_goal,
    reachable,
    recursive_relations,
)
from plans.proving.lapsing import lapses

_NEVER_FAIL = {"=", "!=", "<", "<=", ">", ">=", "and", "or", "not", "min", "max", "float", "length"}
_SHORT = (BOOL, *NUMBERS)
_WAITING = (p.Receive, p.Await, p.Wait, p.Stop, p.Do, p.Ask, p.Achieve, p.Parallel)

Judge = Callable[[p.Process, Set[str]], bool]  # of a process, given the plans known to pass


def _plans_that(xref: CrossReference, passes: Judge) -> set[str]:
    """The least set of plans that pass; callees are judged before their callers."""
    found: set[str] = set()
    callers: dict[str, list[str]] = {name: [] for name in xref.callees}
    for name, callees in xref.callees.items():
        for callee in callees:
            callers[callee].append(name)
    pending = dict.fromkeys(n for group in components(xref.callees)[::-1] for n in group)
    while pending:
        name, _ = pending.popitem()
        if name not in found and passes(xref.agent.plans[name].body, found):
            found.add(name)
            pending.update((caller, None) for caller in callers[name] if caller not in pending)
    return found


def _plans_of(goal: GoalSchema) -> set[str]:
    return {intend.plan for intend in goal.intends}


# Services


def services(xref: CrossReference) -> set[str]:
    """The goals with no `achieved` rule whose plans can come to an endless loop or a `STOP`."""
    endless = in_rings(xref.callees) - _plans_that(xref, _can_end_well)

    def loops(process: p.Process, known: Set[str]) -> bool:
        if isinstance(process, p.PlanCall):
            return process.plan in endless or process.plan in known
        return any(loops(part, known) for part in subprocesses(process))

    def stops(process: p.Process, known: Set[str]) -> bool:
        if isinstance(process, p.Interrupt):  # `STOP interrupt ...` only waits for that event
            return stops(process.by, known)
        if isinstance(process, p.PlanCall):
            return process.plan in known
        return isinstance(process, p.Stop) or any(stops(s, known) for s in subprocesses(process))

    lasting = _plans_that(xref, loops) | _plans_that(xref, stops)
    goals = xref.agent.goals.values()
    return {goal.name for goal in goals if not goal.achieved and _plans_of(goal) & lasting}


def _can_end_well(process: p.Process, known: Set[str]) -> bool:
    match process:
        case p.Stop() | p.Fail():
            return False
        case p.PlanCall():
            return process.plan in known
        case p.If() | p.Try() | p.Interrupt() | p.Choice():
            return any(_can_end_well(part, known) for part in subprocesses(process))
    return isinstance(process, p.For) or all(_can_end_well(s, known) for s in subprocesses(process))


# Pauses


def notices_pause(xref: CrossReference) -> bool:
    """Whether a pause that is lifted at once can leave the agent other than it was."""
    agent = xref.agent
    if xref.sent or xref.introspected or agent.reconsider not in ("change", "cautious"):
        return True
    if xref.handler_steps(xref.used, "suspend", "resume") or xref.unit.shared:
        return True
    if xref.subgoals or handlers_may_wait(xref, xref.used):
        return True
    # A plan that was suspended before may be the first to get its resources back.
    goals = agent.goals.values()
    names = [{use.name for intend in goal.intends for use in intend.uses} for goal in goals]
    several = any(goal.params and used for goal, used in zip(goals, names, strict=True))
    return several or sum(map(len, names)) > len(set().union(*names))


def handlers_may_wait(xref: CrossReference, plans: Iterable[str]) -> bool:
    looping = in_rings(xref.callees)
    return any(
        isinstance(step, _WAITING)
        or _may_use_channel(step, xref.agent)
        or (isinstance(step, p.PlanCall) and step.plan in looping)
        for step in xref.handler_steps(plans)
    )


# Deadlock


def free_of_deadlock(xref: CrossReference) -> bool:
    """No plan waits on a channel, or for a belief that a plan writes; no subgoals form a ring."""
    agent, used = xref.agent, list(xref.used_steps())
    if any(_may_use_channel(step, agent) for step in used):
        return False
    awaited = xref.beneath(step.query.cond for step in used if isinstance(step, p.Await))
    return awaited.isdisjoint(xref.written) and not _subgoals_may_ring(xref)


def _may_use_channel(step: p.Process, agent: CheckedAgent) -> bool:
    if not isinstance(step, (p.Send, p.Receive)):
        return False
    if isinstance(step.port, Const):
        return agent.ports[step.port.value].kind == "channel"
    return any(port.kind == "channel" for port in agent.ports.values())


def _subgoals_may_ring(xref: CrossReference) -> bool:
    goals = xref.agent.goals
    needs = {f"goal {name}": _plans_of(goal) for name, goal in goals.items()}
    asked = xref.subgoals
    for name, found in xref.steps.items():
        subgoals = {f"goal {step.goal}" for step in found if isinstance(step, p.Achieve)}
        needs[name] = xref.callees[name] | subgoals
    if any(intend.uses for name in asked for intend in goals[name].intends):
        return True
    return bool(asked) and any(name.startswith("goal ") for name in in_rings(needs))


# Goals


def goals_reachable(xref: CrossReference) -> bool:
    """Each goal is a service, or lapses with the readings, or has a plan that must get done."""
    agent, asked, exempt = xref.agent, xref.subgoals, services(xref)
    ending = _plans_that(xref, lambda process, known: _must_end(process, known, agent))

    def must_end_well(process: p.Process, known: Set[str]) -> bool:
        if isinstance(process, p.Try):
            return _must_end(process.body, ending, agent) and must_end_well(process.rescue, known)
        if _may_fail(process, agent) or not _own_end_comes(process, known, agent):
            return False
        return all(must_end_well(part, known) for part in subprocesses(process))

    safe = _plans_that(xref, must_end_well)
    goals = [goal for goal in agent.goals.values() if goal.name not in exempt and goal.intends]
    goals = [goal for goal in goals if not lapses(goal, xref)]
    if not xref.beneath(part for g in goals for part in logic_of_goal(g)).isdisjoint(xref.written):
        return False
    return all(
        goal.name not in asked and _plans_of(goal) <= safe and _left_alone(goal, agent)
        for goal in goals
    )


def _left_alone(goal: GoalSchema, agent: CheckedAgent) -> bool:
    """Whether, once adopted, it always has a plan that runs."""
    if goal.achieved or goal.suspends or any(intend.uses for intend in goal.intends):
        return False
    if goal.commitment == "open_minded" and (agent.rewards or agent.softmax or agent.foci):
        return False
    for intend in goal.intends:
        params = agent.plans[intend.plan].params
        if any(map(_is_risky, intend.plan_args)) or not _fit(intend.plan_args, params):
            return False
    open_to_all = (
        intend.when == TRUE
        and len({arg.name for arg in intend.args if isinstance(arg, Var)}) == len(intend.args)
        for intend in goal.intends
    )
    return any(open_to_all)


def _must_end(process: p.Process, known: Set[str], agent: CheckedAgent) -> bool:
    parts = subprocesses(process)
    return _own_end_comes(process, known, agent) and all(_must_end(s, known, agent) for s in parts)


def _own_end_comes(step: p.Process, known: Set[str], agent: CheckedAgent) -> bool:
    if isinstance(step, p.PlanCall):
        return step.plan in known
    return not (isinstance(step, (p.Stop, p.Await, p.Achieve)) or _may_use_channel(step, agent))


def _may_fail(step: p.Process, agent: CheckedAgent) -> bool:
    if any(_is_risky(inner) for part in logic_of(step) for inner in descendants(part)):
        return True
    match step:
        case p.Believe(atom=atom):
            return not _fit(atom.args, agent.relations[atom.relation].columns)
        case p.PlanCall():
            return not _fit(step.args, agent.plans[step.plan].params)
        case p.Send(port=Const(name), keys=()):
            return not _fit([step.value], [p.Column(name, agent.ports[name].type)])
        case p.Wait(seconds=seconds):
            return not (isinstance(seconds, Const) and abs(seconds.value) <= MAX_SECONDS)
        case p.Ask():
            prompt = agent.prompts[step.prompt]
            if prompt.conversation:  # another plan may be holding it
                return True
            fixed = any(arg is not None for slot in prompt.slots for arg in slot.atom.args)
            return fixed or any(map(_is_risky, descendants(prompt.text)))
    return isinstance(step, (p.Fail, p.Do, p.Tell, p.Send))


def _is_risky(node: object) -> bool:
    if isinstance(node, Aggregate):
        return node.op != "count"
    if not isinstance(node, Apply):
        return False
    if node.op == "text":  # which fails if it gets too long
        return any(
            _is_risky(a) or not (isinstance(a, Const) or a.base in _SHORT) for a in node.args
        )
    return node.op not in _NEVER_FAIL or any(map(_is_risky, node.args))


def _fit(values: Sequence[Expr | None], columns: Sequence[p.Column]) -> bool:
    """The checker has seen to it that constants do."""
    pairs = zip(values, columns, strict=True)
    return all(isinstance(value, Const) or not column.type.narrowed for value, column in pairs)


# Cycling


def always_waits(
    xref: CrossReference, excluded: Callable[[Set[str], Set[str]], bool] | None = None
) -> bool:
    """Every loop waits for the world, and no plan stirs up deliberation before it has.

    `excluded` may show by their data that the plans cannot go round. It is given those in doubt,
    and all that can end at once.
    """
    agent = xref.agent
    if _derives_new_values(agent) or _drives_feed_back(xref):
        return False
    instant = _plans_that(xref, lambda process, known: _Instant(agent, known).walk(process))
    first: dict[str, list[p.Process]] = {}
    in_handlers = _Instant(agent, instant)
    for name, plan in agent.plans.items():
        walker = _Instant(agent, instant)
        walker.walk(plan.body)
        for handler in plan.handlers.values():
            walker.walk(handler)
            in_handlers.walk(handler)
        first[name] = walker.reached
    calls = {name: _called(steps) for name, steps in first.items()}
    if (doubted := in_rings(calls) & xref.used) and not (excluded and excluded(doubted, instant)):
        return False
    starts = {name for goal in agent.goals.values() for name in _plans_of(goal)}
    at_once = reachable(starts | _called(in_handlers.reached), calls.__getitem__)
    steps = [*in_handlers.reached, *(step for name in at_once for step in first[name])]
    return not any(_stirring(xref, steps))


def _called(steps: Iterable[p.Process]) -> set[str]:
    return {step.plan for step in steps if isinstance(step, p.PlanCall)}


def _stirring(xref: CrossReference, steps: Iterable[p.Process]) -> Iterator[bool]:
    agent = xref.agent
    logic = [part for goal in agent.goals.values() for part in logic_of_goal(goal)]
    logic += [rule.when for rule in agent.attends] + [rule.when for rule in agent.rewards]
    heeded = xref.beneath(logic)
    any_change = any(goal.achieved for goal in agent.goals.values())
    restored = {sent_relation(port.name) for port in agent.ports.values() if port.restore}
    yield not heeded.isdisjoint(xref.introspected | restored)  # deliberation changes these itself
    abandons = any(isinstance(step, (p.Parallel, p.Interrupt)) for step in xref.used_steps())
    for step in steps:
        if written := xref.written_by([] if isinstance(step, p.Ask) else [step]):
            may_end = abandons if isinstance(step, p.Do) else not isinstance(step, p.Send)
            yield (any_change and may_end) or not heeded.isdisjoint(written)
        yield isinstance(step, (p.Tell, p.Achieve))


def _drives_feed_back(xref: CrossReference) -> bool:
    return any(
        sent_relation(drive.output) in xref.beneath(logic_of_drive(drive))
        for drive in xref.agent.drives
    )


def _derives_new_values(agent: CheckedAgent) -> bool:
    recursive = recursive_relations(agent.laws)
    return any(
        isinstance(node, Apply) and node.base != BOOL
        for law in agent.laws
        if law.head.relation in recursive
        for part in (law.head, law.body)
        for node in descendants(part)
    )


class _Instant:
    """Finds the steps that can be reached with no time passing and nothing coming in."""

    def __init__(self, agent: CheckedAgent, instant: Set[str]) -> None:
        self._agent = agent
        self._instant = instant
        self.reached: list[p.Process] = []

    def walk(self, process: p.Process) -> bool:
        """Whether the process can also end so."""
        self.reached.append(process)
        match process:
            case p.Sequence():
                return all(map(self.walk, process.steps))
            case p.PlanCall():
                return process.plan in self._instant
        ends = [self.walk(part) for part in subprocesses(process)]
        if isinstance(process, (p.If, p.Try, p.Interrupt, p.Choice)):
            return any(ends)
        return isinstance(process, p.For) or (all(ends) and takes_no_time(process, self._agent))


def may_wait_no_time(xref: CrossReference) -> bool:
    """Whether a timer can be set for the very instant at which it is set."""
    agent = xref.agent
    lengths = [step.seconds for step in xref.used_steps() if isinstance(step, p.Wait)]
    lengths = [
        each.args[0] if isinstance(each, Apply) and each.op == "float" else each for each in lengths
    ]
    seconds = [each.value if isinstance(each, Const) else 0 for each in lengths]
    seconds += [time for each in agent.actions.values() for time in (each.within, each.timeout)]
    seconds += [each.expires for each in agent.relations.values()]
    seconds += [each.expires for each in agent.ports.values()]
    seconds += [i.retry_after or None for goal in agent.goals.values() for i in goal.intends]
    return any(each is not None and each * SECOND <= 0.5 for each in (*seconds, agent.grace))


def takes_no_time(step: p.Process, agent: CheckedAgent) -> bool:
    """Whether the step itself can end well with nothing coming in. Once a budget is spent, an
    `ask` can. A `converse` cannot: each end takes a message or a hang-up."""
    match step:
        case p.Wait(seconds=Const(seconds)):
            return bool(seconds <= 0 or (seconds < 1 and not micros(seconds)))
        case p.Receive():
            return _may_use_channel(step, agent)
        case p.Ask():
            return not agent.prompts[step.prompt].conversation
    return not isinstance(step, (p.Do, p.Stop, p.Fail))
