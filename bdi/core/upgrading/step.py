"""The step of an `Upgrade`.

1. Under the old program, the plans to restart are aborted, and their handlers run as far as
   they can at this instant. Nothing is deliberated meanwhile.
2. The run is snapshotted, and the snapshot is rewritten for the new program, by name. A plan
   whose handlers still have to run takes its old code along; see `retiring`.
3. The run loads the new program and restores that snapshot. Then it deliberates on every goal.

A run that is down runs no cycle, so there the aborts wait for a host.

Only taking the step shows whether it can be taken. So admission rehearses it on a copy of the
run, and that is where every refusal is raised.
"""

from __future__ import annotations

from collections import Counter
from functools import lru_cache

from msgspec.structs import replace

from bdi.core.compiled import Compiled
from bdi.core.downtime import step_while_down
from bdi.core.interpreter import Interpreter
from bdi.core.pausing import look_again
from bdi.core.signals.local_time import parse_date, unix_micros
from bdi.core.state import AgentSnapshot, Restorable, RunSnapshot, restore, snapshot
from bdi.core.stepper import Stepper
from bdi.core.upgrading.data import DataCarrier, renumbered
from bdi.core.upgrading.findings import Findings, UpgradeRefused
from bdi.core.upgrading.intentions import IntentionCarrier, is_restarted
from bdi.core.upgrading.meaning import Versions, meaning
from bdi.core.upgrading.moving import LeftWaiting, unknown_parts
from bdi.core.upgrading.outputs import carry_outputs, credit_holders
from bdi.core.upgrading.programs import (
    Files,
    Sources,
    Upgraded,
    checked_from,
    compiled_from,
    unit_after,
)
from bdi.core.upgrading.sharing import carry_requests, check_holders
from bdi.protocol.inputs import Downtime, Tick, Upgrade
from bdi.protocol.operation_records import UpgradeRecord
from bdi.protocol.record import Record
from lang.ir.agents import CheckedAgent
from lang.values import Row, show_term


def rehearse(run: Restorable, copy: Restorable, given: Upgrade) -> list[Record]:
    """The step's records, or UpgradeRefused. `copy` is a new run of the same first program."""
    restore(copy, snapshot(run))
    if waiting := LeftWaiting.of(run.internals):
        waiting.put_into(copy.internals)
    upgrade(copy, given)
    records = list(copy.internals.shared.records)
    if copy.internals.clock.down:  # only a cycle shows a broken rule
        step_while_down(copy.internals, Downtime(copy.internals.clock.now, over=True))
    if (ending := copy.internals.progress.ending) is not None and not _ends_anyway(run, copy):
        raise UpgradeRefused([f"the new program would end the run at once: {ending.because}"])
    return records


def _ends_anyway(run: Restorable, copy: Restorable) -> bool:
    """Whether a run that is down would end on its resume under its old program too."""
    if (waiting := LeftWaiting.of(run.internals)) is None:
        return False
    now = copy.internals.clock.now
    copy.load(run.compiled)
    restore(copy, snapshot(run))
    waiting.put_into(copy.internals)
    step_while_down(copy.internals, Downtime(now, over=True))
    return copy.internals.progress.ending is not None


def precompile(compiled: Compiled, given: Upgrade) -> None:
    """Does the work of an upgrade that needs only the two programs, so that its step is short.

    It touches no run, so any thread may call it.
    """
    compiled_from(_sources(compiled, given), compiled)
    _versions(compiled, given.entry, tuple(given.sources.items()))


def _sources(compiled: Compiled, given: Upgrade) -> Sources:
    number = compiled.sources.number + 1 if isinstance(compiled, Upgraded) else 1
    return Sources(given.entry, tuple(given.sources.items()), given.file, number)


@lru_cache(maxsize=4)
def _versions(compiled: Compiled, entry: str, files: Files) -> dict[str, Versions]:
    agents = {a.name: a for a in checked_from(entry, files).unit(compiled.unit.name).agents}
    return {a.name: Versions(a, agents.get(a.name) or _emptied(a)) for a in compiled.unit.agents}


def upgrade(run: Restorable, given: Upgrade) -> None:
    old, before = run.internals, run.compiled.unit
    unit, findings = unit_after(before, given), Findings(given, before)
    if old.clock.down:
        step_while_down(old, Tick(given.at))
    elif given.at > old.clock.now:
        old.advance(given.at)
    agents = {agent.name: agent for agent in unit.agents}
    versions = _versions(run.compiled, given.entry, tuple(given.sources.items()))
    restarted = _restart(old, versions, findings)
    if (ending := old.progress.ending) is not None:
        raise UpgradeRefused([f"the run is ending ({ending.because})"])
    outputs, bound = carry_outputs(old, unit, findings)
    state, waiting = snapshot(run), LeftWaiting.of(old)
    saved = dict(zip(versions, state.interpreters, strict=True))
    carriers = {
        name: IntentionCarrier(versions[name], findings, m.recorder, each.goals, each.plans)
        for name, m in old.members.by_name.items()
        for each in [saved[name]]
    }
    retired = tuple((name, tuple(sorted(c.retired))) for name, c in carriers.items() if c.retired)
    sources = _sources(run.compiled, given)
    if retired and not findings.problems:
        sources = sources._replace(retired=retired, previous=state.program)

    run.load(compiled_from(sources, run.first))
    new = run.internals
    blank = dict(zip(agents, snapshot(run).interpreters, strict=True))
    carried = {
        name: _carry(versions[name], findings, member, new, carriers[name], saved[name], blank)
        for name, member in old.members.by_name.items()
    }
    check_holders(carried, unit, findings)
    findings.check()
    state = state._replace(
        interpreters=tuple(carried.get(name) or _joining(blank[name], state) for name in agents),
        outputs=outputs,
        bound_outputs=bound,
        calendar=_calendar(state.calendar, given, state.now),
        program=tuple(sources),
    )
    _restore_whole(run, state._replace(shared_requests=carry_requests(state, before, unit)))
    credit_holders(old, new)
    if waiting is not None:
        waiting.put_into(new)

    new.shared.outcomes.update(old.shared.outcomes)
    new.shared.records[:] = old.shared.records
    about = given.who, given.when, sources.number, given.entry, restarted, tuple(findings.notes)
    new.shared.recorder.record(UpgradeRecord, *about)
    new.shared.records += findings.records
    same = (list(agents), unit.shared) == (list(versions), before.shared)
    same = same and all(each.same for each in versions.values())
    if new.progress.paused and (restarted or _ports(old) != _ports(new)):
        new.progress.paused, same = new.progress.paused._replace(safe=False), False
    run.announce_program()
    _go_on(new, same and not restarted)


def _restart(old: Stepper, versions: dict[str, Versions], findings: Findings) -> tuple[str, ...]:
    goals = [
        (member, goal, goal.plan)
        for name, member in old.members.by_name.items()
        for goal in sorted(member.goals, key=lambda goal: goal.adopted)
        if goal.plan is not None
        and is_restarted(versions[name], findings, member.recorder.qualified, goal.plan.plan.name)
    ]
    titles = tuple(show_term(m.recorder.qualified(p.key[0]), p.args) for m, _, p in goals)
    if goals and not old.clock.down and old.progress.ending is None:
        old.progress.deliberates, old.progress.instant = False, old.progress.cycle
        for member, goal, plan in goals:
            if goal.plan is plan:  # or it went with its asker
                member.goals.abort(goal, "Upgraded", "the upgrade restarts it")
            member.introspection.update()
        old.run_cycles()
    return titles


def _carry(
    versions: Versions,
    findings: Findings,
    member: Interpreter,
    new: Stepper,
    intentions: IntentionCarrier,
    state: AgentSnapshot,
    blank: dict[str, AgentSnapshot],
) -> AgentSnapshot:
    """For a member that goes, this only finds what would be lost with it."""
    name, data = versions.old.name, DataCarrier(versions, findings, member.recorder)
    kinds = new.members.by_name[name].goals.kinds if name in blank else {}
    return state._replace(
        beliefs=data.beliefs(state.beliefs),
        attempts=data.attempts(state.attempts),
        ages=data.ages(state.ages, blank[name].ages if name in blank else ()),
        goals=intentions.goals({goal: kind.order for goal, kind in kinds.items()}),
        plans=state.plans._replace(
            tasks=intentions.tasks(), offers=data.queues(state.plans.offers)
        ),
        consultations=_consultations(versions, findings, state.consultations),
        rewards=renumbered(state.rewards, versions.old.rewards, versions.new.rewards),
        breached=renumbered(state.breached, versions.old.assumptions, versions.new.assumptions),
    )


def _consultations(versions: Versions, findings: Findings, state: Row | None) -> Row | None:
    if state is None:
        return None
    budget, cases, *rest = state
    kept = {name for name, prompt in versions.new.prompts.items() if prompt.conversation}
    for name in sorted({key[0] for key, _ in (rest[0][1] if rest else ())} - kept):
        findings.note(f"the conversation {name} has gone, and its transcript with it")
    if not versions.new.prompts:
        return None
    changed = {key[0] for key, _ in cases if not versions.same_prompt(key[0])}
    for prompt in sorted(changed):
        findings.note(f"{prompt} has changed, so its next ask does not revise the last draft")
    return budget, tuple(case for case in cases if case[0][0] not in changed), *rest


def _calendar(state: Row | None, given: Upgrade, now: int) -> Row | None:
    """A run keeps its date. It learns a new zone in this step, so that `clock` never lapses."""
    if state is not None:
        return *state[:2], tuple(sorted((dict(state[2]) | given.offsets).items()))
    if not given.date:
        return None
    origin = unix_micros(parse_date(given.date), ((0, 0),)) - now
    return origin, "clock", tuple(sorted(given.offsets.items()))


def _emptied(agent: CheckedAgent) -> CheckedAgent:
    return replace(agent, relations={}, facts=(), ports={}, plans={}, goals={}, prompts={})


def _joining(blank: AgentSnapshot, run: RunSnapshot) -> AgentSnapshot:
    """A new member, whose facts date from now."""
    stores, answers = blank.beliefs
    dated = tuple(
        (name, tuple((*row[:4], run.now, run.cycle) for row in rows)) for name, rows in stores
    )
    return blank._replace(beliefs=(dated, answers))


def _restore_whole(run: Restorable, state: RunSnapshot) -> None:
    try:
        restore(run, state)
    except ValueError as error:
        raise UpgradeRefused([f"the run's state cannot be carried over: {error}"]) from None
    given = Counter(part for part in unknown_parts(state) if part[1])
    if given and (lost := given - Counter(unknown_parts(snapshot(run)))):
        names = sorted({name for name, _ in lost})
        raise UpgradeRefused([f"the run's `{name}` would not carry over" for name in names])


def _ports(stepper: Stepper) -> bytes:
    return meaning({name: each.port for name, each in stepper.members.outputs.by_name.items()})


def _go_on(new: Stepper, same: bool) -> None:
    """With the same program not even a cycle is run, since an agent may count them."""
    progress = new.progress
    if not same:
        for member in new.members.all:
            member.engine.review_held()
            for store in member.beliefs.refutable:
                store.doubtful.update(store.rows)
            member.settle()
        look_again(new.members)
    if progress.started and not new.clock.down:
        progress.instant = progress.cycle
        if not same:
            new.run_cycles()
        new.ring_through(new.clock.now)
