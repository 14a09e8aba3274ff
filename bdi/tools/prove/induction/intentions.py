"""One goal with its plan: the turns that it takes, and what deliberation does to it.

Deliberation is held to what the table of commitment strategies, `suspend` and the priorities make
certain. All else (which option, a retry, a subgoal's asker) is a free choice.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import z3

from bdi.tools.prove.induction.conditions import Evaluator, SymbolicCase, some
from bdi.tools.prove.induction.outputs import ModelledOutputs
from bdi.tools.prove.induction.paths import Path, merged
from bdi.tools.prove.induction.resources import Rivalry, constant_number
from bdi.tools.prove.induction.statements import FailurePaths, Names, TurnContext
from bdi.tools.prove.induction.symbols import (
    NO,
    YES,
    Term,
    Unmodelled,
    Variable,
    all_of,
    any_of,
    negated,
)
from bdi.tools.prove.induction.theory import Theory
from bdi.tools.prove.induction.turns import IDLE, Turns
from lang.ir import processes as p
from lang.ir.agents import Clause, GoalSchema, Intend, Resource
from lang.ir.logic import TRUE, Cond, Const, Expr, Pattern, Var
from lang.types import BOOL, CHANNEL, INT, IntType


class Mode(IntEnum):
    """In the last three, a command's handlers have yet to run."""

    NO_PLAN = 0
    RUNNING = 1
    SUSPENDED = 2
    ABORTING = 3
    SUSPENDING = 4
    RESUMING = 5


class Use(NamedTuple):
    """A resource of one option. Each argument is a term, or a variable set when the plan starts."""

    option: int
    resource: Resource
    args: list[Term | Variable]
    restores: tuple[Variable, Variable] | None  # whether the plan has written the output, and what

    def names(self, name: str, keys: Sequence[Term], path: Path) -> Term:
        if name != self.resource.name or len(keys) != len(self.args):
            return NO
        return all_of(*(same(a, b) for a, b in zip(self.keys(path), keys, strict=True)))

    def keys(self, path: Path) -> list[Term]:
        return [path.read(arg) if isinstance(arg, Variable) else arg for arg in self.args]


class OutputWrite(NamedTuple):
    output: str
    keys: list[Term]
    refused: Term


class ModelledGoal:
    """The goal with these `keys`. Without `kept`, it stands for any number of others too: each of
    its turns may begin anywhere, and nothing is known of its deliberation."""

    def __init__(
        self,
        theory: Theory,
        schema: GoalSchema,
        keys: Sequence[Term],
        kept: bool,
        varying: set[tuple[str, int]],
    ) -> None:
        self.schema, self.keys, self.kept = schema, keys, kept
        xref = self._xref = theory.xref
        self._theory, self._symbols = theory, theory.symbols
        self._outputs, self._rivalry = ModelledOutputs(theory), Rivalry(xref)
        self._turns = turns = Turns(theory, kept, self._write, varying)
        self.writes: list[OutputWrite] = []
        self.mode = turns.slot(f"mode of {schema.name}", IntType((0, len(Mode) - 1)))
        self._option = turns.slot("option", INT)
        # Each of these three is false only where that is sure.
        self._adopted, self._failed, self._done = (
            turns.slot(name, BOOL) for name in ("adopted", "failed", "done")
        )
        self._asked = schema.name in xref.subgoals
        self._root = turns.thread()
        self._starts: list[tuple[int, dict[int, Variable]]] = []
        turns.may_move = turns.may_move.given(self.mode.term == Mode.RUNNING.value)
        self.uses = [
            self._use(option, intend, resource)
            for option, intend in enumerate(schema.intends)
            for resource in intend.uses
        ]
        guards = any(use.resource.name in self._outputs.ports for use in self.uses)
        self._aborted_running = turns.slot("was running", BOOL) if guards else None
        for intend in schema.intends:
            self._follow(intend)
        if turns.frames and self._rivalry.asks(schema):
            raise Unmodelled(f"the handlers of {schema.name} wait for those of its subgoals")
        self.turn = merged([*turns.finished, *self._obey()])

    def _use(self, option: int, intend: Intend, resource: Resource) -> Use:
        slot, args = self._turns.slot, list[Term | Variable]()
        for arg in resource.args:
            if isinstance(arg, Const):
                args.append(self._symbols.constant(arg.value, arg.base))
            elif isinstance(arg, Var) and arg in intend.args:
                args.append(self.keys[intend.args.index(arg)])
            else:
                args.append(slot("resource", arg.base))
        port = self._outputs.ports.get(resource.name)
        if port and port.restore and len(port.keys) == len(args):
            return Use(option, resource, args, (slot("written", BOOL), slot("last", port.type)))
        return Use(option, resource, args, None)

    def _follow(self, intend: Intend) -> None:
        turns, plan = self._turns, self._xref.agent.plans[intend.plan]
        keys = {a.name: k for a, k in zip(intend.args, self.keys, strict=True) if type(a) is Var}
        names: Names = {}
        args: list[Expr] = []
        slots = {}
        for i, arg in enumerate(intend.plan_args):
            args.append(arg if isinstance(arg, Const) else Var(f"@{i}", arg.base))
            if isinstance(arg, Var) and arg.name in keys:
                names[f"@{i}"] = keys[arg.name]
            elif arg.base == CHANNEL and not isinstance(arg, Const):
                raise Unmodelled(f"an option of {self.schema.name} works out a channel")
            elif not isinstance(arg, Const):
                slots[i] = names[f"@{i}"] = turns.slot(plan.params[i].name, arg.base)
        context = TurnContext(self._root, FailurePaths(self._root, [], []), names)
        self._starts.append((start := turns.place(context), slots))
        call = p.PlanCall(plan.name, tuple(args), span=intend.span)
        begun = turns.resume(context, start, ready=True)
        done, failed = turns.attempt(context, partial(self._begin, call, begun))
        for path, flag in ((done, self._done), (self._make_safe(failed, YES), self._failed)):
            turns.park(path.write(flag, True).write(self.mode, Mode.NO_PLAN), self._root, IDLE)

    def _begin(self, call: p.PlanCall, path: Path, context: TurnContext) -> Path:
        return self._turns.call(call, context, path)

    def _obey(self) -> Iterator[Path]:
        turns, frames = self._turns, self._turns.frames[:]

        def at(mode: Mode) -> Path:
            return Path(self.mode.term == mode.value)

        aborted = turns.leave(at(Mode.ABORTING), frames, ("abort", "exit"))
        for thread in turns.threads:
            aborted = aborted.write(thread.place, IDLE)
        yield aborted.write(self.mode, Mode.NO_PLAN)
        suspended = turns.handle(turns.pay(at(Mode.SUSPENDING), frames), frames, ("suspend",))
        yield suspended.write(self.mode, Mode.SUSPENDED)
        resumed = turns.handle(at(Mode.RESUMING), frames[::-1], ("resume",))
        yield resumed.write(self.mode, Mode.RUNNING)

    # Resources and outputs

    def _using(self, use: Use, path: Path) -> Term:
        return YES if len(self.schema.intends) == 1 else path.read(self._option) == use.option

    def holding(self, use: Use, path: Path) -> Term:
        """Whether it is sure to hold the resource, which it does until its handlers have ended."""
        mode = path.read(self.mode)
        modes = [mode == each.value for each in (Mode.RUNNING, Mode.RESUMING, Mode.SUSPENDING)]
        if use.resource.kept:
            modes += [mode == Mode.SUSPENDED.value, mode == Mode.ABORTING.value]
        elif self._aborted_running is not None:
            modes.append(all_of(mode == Mode.ABORTING.value, path.read(self._aborted_running)))
        return all_of(any_of(*modes), self._using(use, path))

    def holds(self, name: str, keys: Sequence[Term], path: Path) -> Term:
        return any_of(
            *(all_of(u.names(name, keys, path), self.holding(u, path)) for u in self.uses)
        )

    def always_uses(self, name: str, keys: Sequence[Term]) -> Term:
        """Whether each of its options has the resource."""
        fixed = [u for u in self.uses if not any(isinstance(arg, Variable) for arg in u.args)]
        options = range(len(self.schema.intends))
        by_option = ((u.names(name, keys, Path()) for u in fixed if u.option == i) for i in options)
        return all_of(*(any_of(*each) for each in by_option))

    def _when_named(self, when: Term, use: Use, path: Path, keys: Sequence[Term]) -> Term:
        return all_of(when, use.names(use.resource.name, keys, path))

    def _make_safe(self, path: Path, when: Term) -> Path:
        for use in self.uses:
            if use.resource.name in self._outputs.ports:
                where = partial(self._when_named, all_of(when, self._using(use, path)), use, path)
                path = self._outputs.make_safe(path, use.resource.name, where)
        return path

    def _write(self, path: Path, name: str, keys: list[Term], value: Term) -> Path:
        """Whoever makes the model says when another holder has the write refused."""
        if name not in self._outputs.ports:
            return path
        self.writes.append(OutputWrite(name, keys, refused := self._symbols.choice()))
        running = any_of(*(self.mode.term == each.value for each in (Mode.RUNNING, Mode.RESUMING)))
        for use in self.uses:
            if use.restores:
                own = all_of(running, self._using(use, path), use.names(name, keys, path))
                if own is not NO:
                    path = path.write_if(own, use.restores[0], YES)
                    path = path.write_if(own, use.restores[1], value)
        return self._outputs.table(name).put(path, [*keys, value], negated(refused))

    # The cycle

    def start(self, path: Path) -> Path:
        for flag in (self._adopted, self._failed, self._done):
            path = path.write(flag, False)
        for frame in self._turns.frames:
            assert frame.open is not None and frame.owed is not None
            path = path.write(frame.open, False).write(frame.owed, False)
        for thread in self._turns.threads:
            path = path.write(thread.place, IDLE).write(thread.due, False)
        return path.write(self.mode, Mode.NO_PLAN)

    @property
    def owes_a_turn(self) -> Term:
        commanded = self.mode.term >= Mode.ABORTING.value
        return any_of(commanded, *(thread.due.term for thread in self._turns.threads))

    def woken(self, path: Path) -> Iterator[tuple[Variable, Term]]:
        """For each thread, whether it is sure to be due in the next React."""
        for thread in self._turns.threads:
            at = (all_of(thread.place.term == place, sure(path)) for place, sure in thread.woken)
            yield thread.due, all_of(self.mode.term == Mode.RUNNING.value, any_of(*at))

    # Deliberation

    def _cases(
        self, args: Pattern, when: Cond, *made: Expr
    ) -> list[tuple[SymbolicCase, list[Term]]]:
        """The solutions of a rule for this goal, each with the values that it makes."""
        evaluator, found = Evaluator(self._theory, self._path), []
        pairs = [(arg, key) for arg, key in zip(args, self.keys, strict=True) if arg is not None]
        bound = {arg.name: key for arg, key in pairs if isinstance(arg, Var)}
        for case in evaluator.cases(when, bound):
            for arg, key in pairs:
                value = evaluator.value(arg, case)
                case = case.also(value.ok, YES if value.value.eq(key) else value.value == key)
            values = [evaluator.value(e, case) for e in made if e.base != CHANNEL]
            terms = iter(value.value for value in values)
            row = [None if expr.base == CHANNEL else next(terms) for expr in made]
            found.append((case.also(*(value.ok for value in values)), row))
        return found

    def _any(self, clauses: Sequence[Clause]) -> Term:
        return some(
            [c for rule in clauses for c, _ in self._cases(rule.args, rule.when, rule.because)]
        )

    def _options(self, intend: Intend) -> list[tuple[SymbolicCase, list[Term]]]:
        held = (arg for use in intend.uses for arg in use.args)
        return self._cases(intend.args, intend.when, *intend.plan_args, intend.worth, *held)

    def review(self, path: Path) -> None:
        """Works out the goal's rules, on the beliefs as they are after React."""
        goal, self._path = self.schema, path
        desires = (self._cases(each.args, each.when, each.priority) for each in goal.desires)
        self._own = some([case for found in desires for case, _ in found])
        self._desired = any_of(self._own, self._symbols.choice() if self._asked else NO)
        self._achieved, self._impossible = self._any(goal.achieved), self._any(goal.impossible)
        self._held = self._any(goal.suspends)
        self._solutions = [self._options(intend) for intend in goal.intends]
        self._licences = [some([case for case, _ in found]) for found in self._solutions]

    @property
    def claims(self) -> Term:
        """Whether it is sure to want its resources in this deliberation, if no rival is first."""
        hindered = any_of(self._achieved, self._impossible, self._held)
        spent = any_of(self._failed.term, NO if self.schema.achieved else self._done.term)
        return all_of(self._own, negated(hindered), negated(spent), any_of(*self._licences))

    def deliberate(self, path: Path, now: Term, preempted: Term, disturbed: Term) -> Path:
        """`now` is whether the agent deliberates, and `preempted` whether a rival must win.

        If an abort has `disturbed` the outputs, what suspends a plan is looked at again.
        """
        goal, choice, mode = self.schema, self._symbols.choice, self.mode.term
        running, suspended = mode == Mode.RUNNING.value, mode == Mode.SUSPENDED.value
        released = any_of(self._achieved, NO if goal.commitment == "blind" else self._impossible)
        must, may = NO, YES if self._asked else NO
        if goal.commitment == "open_minded":
            released = any_of(released, negated(self._desired))
            must = negated(any_of(*self._licences))
            may = may if len(goal.intends) == 1 and not self._starts[0][1] else YES
        grounds = any_of(released, must, all_of(may, choice()))
        self.aborts = aborts = all_of(now, any_of(running, suspended), grounds)
        held = self._held if disturbed is NO else z3.If(disturbed, choice(), self._held)
        stopped = any_of(held, preempted)
        losing = choice() if self._asked or self._rivalry.can_be_preempted(goal) else NO
        suspends = all_of(now, running, negated(aborts), any_of(stopped, losing))
        free = all_of(now, negated(stopped), choice())
        resumes = all_of(free, suspended, negated(aborts))
        path = self._resume(self.suspend(self.abort(path, aborts), suspends), resumes)

        adopted = all_of(self._adopted.term, negated(all_of(now, released)))
        fresh = all_of(self._desired, negated(self._achieved), negated(self._impossible))
        idle = mode == Mode.NO_PLAN.value
        starts = all_of(free, idle, any_of(adopted, fresh), negated(self._over))
        started, path = path.write(self._adopted, adopted).split(starts)
        return merged([path, *self._start_an_option(started)])

    @property
    def must_resume(self) -> Term:
        """Whether a step that lifts a pause cannot end yet."""
        if not self._rivalry.resumes_after_pause(self.schema):
            return NO
        self._path = Path()
        held = self._any(self.schema.suspends)
        return all_of(self.mode.term == Mode.SUSPENDED.value, negated(held))

    def abort(self, path: Path, when: Term) -> Path:
        running = self.mode.term == Mode.RUNNING.value
        path = self._make_safe(path, all_of(when, running))
        if self._aborted_running is not None:
            path = path.write_if(when, self._aborted_running, running)
        return path.write_if(when, self.mode, int(Mode.ABORTING))

    def suspend(self, path: Path, when: Term) -> Path:
        return self._make_safe(path, when).write_if(when, self.mode, int(Mode.SUSPENDING))

    def _resume(self, path: Path, when: Term) -> Path:
        frames = self._turns.frames
        handled = [
            each.open.term for each in frames if each.open and "resume" in each.plan.handlers
        ]
        resumed = z3.If(any_of(*handled), int(Mode.RESUMING), int(Mode.RUNNING))
        for use in (each for each in self.uses if each.restores):
            name, again = use.resource.name, all_of(when, self._option.term == use.option)
            if self._rivalry.shares(self.schema):  # a subgoal's write counts for its asker too
                where = partial(self._when_named, again, use, path)
                path = self._outputs.overwrite(path, name, where)
            elif use.restores:
                written, value = (each.term for each in use.restores)
                row = [*use.keys(path), value]
                path = self._outputs.table(name).put(path, row, all_of(again, written))
        return path.write_if(when, self.mode, resumed)

    def _start_an_option(self, path: Path) -> Iterator[Path]:
        which = self._symbols.choice(INT)
        found = [(i, *each) for i, cases in enumerate(self._solutions) for each in cases]
        path = path.write(self._adopted, True).write(self.mode, Mode.RUNNING)
        for number, (i, case, values) in enumerate(found):
            place, slots = self._starts[i]
            started = path.given(all_of(which == number, case.holds)).write(self._option, i)
            for j, slot in slots.items():
                started = started.write(slot, values[j])
            args = iter(values[len(self.schema.intends[i].plan_args) + 1 :])
            for use in (each for each in self.uses if each.option == i):
                for arg, value in zip(use.args, args, strict=False):
                    started = started.write(arg, value) if isinstance(arg, Variable) else started
                started = started.write(use.restores[0], False) if use.restores else started
            yield started.write(self._root.place, place)

    @property
    def _over(self) -> Term:
        """A goal that is always desired does not start afresh."""
        goal, (first, *others) = self.schema, self.schema.intends
        always = any(
            each.when == TRUE and constant_number(each.priority) is not None
            for each in goal.desires
        )
        if self._asked or goal.params or goal.achieved or not always:
            return NO
        constant = all(isinstance(arg, Const) for arg in first.plan_args)
        once = first.when == TRUE and constant and not (others or first.retries or goal.impossible)
        once = (
            once
            and constant_number(first.worth) is not None
            and not any(u.args for u in first.uses)
        )
        return any_of(self._done.term, self._failed.term if once else NO)


def same(a: Term, b: Term) -> Term:
    """Whether two arguments of resources are equal; those of one name may differ in type."""
    if a.sort() != b.sort():
        raise Unmodelled("the arguments of a resource differ in type")
    return YES if a.eq(b) else a == b
