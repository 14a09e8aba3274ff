"""What depends on what in a program. Arrows point the way that influence runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from lang.analysis.model_flow import influenced
from lang.analysis.reach import all_steps, reach
from lang.ir import logic
from lang.ir import processes as p
from lang.ir.agents import CheckedAgent, GoalSchema, Prompt, Unit
from lang.ir.called import is_called
from lang.ir.introspection import INTENDING, state_read_by
from lang.ir.outputs import output_read_by, sent_atom
from lang.ir.signals import Window
from lang.ir.walk import Logic, children
from lang.types import CHANNEL


class Box(NamedTuple):
    agent: str
    kind: str  # the word that declares it; or conclusion, focus or expert
    name: str


class Arrow(NamedTuple):
    tail: Box
    head: Box
    label: str = ""


class Graph:
    """`marked` is all that a model can reach, by passing a value or by swaying a choice."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.boxes: dict[Box, None] = {}
        self.arrows: dict[Arrow, None] = {}
        self._shielded: set[Arrow] = set()  # read `from` a source that is no model
        for agent in unit.agents:
            _Sketch(self, agent).draw()
        self.marked = self._marks()

    def join(self, tail: Box, head: Box, label: str = "", shielded: bool = False) -> None:
        self.boxes |= {tail: None, head: None}
        self.arrows[Arrow(tail, head, label)] = None
        if shielded:
            self._shielded.add(Arrow(tail, head, label))

    def _marks(self) -> set[Box]:
        reached = influenced(self.unit)
        sources = [
            box
            for box in self.boxes
            if box.kind == "prompt"
            or (box.kind in ("belief", "conclusion") and box.name in reached[box.agent])
        ]
        heads: dict[Box, set[Box]] = defaultdict(set)
        for arrow in self.arrows.keys() - self._shielded:
            heads[arrow.tail].add(arrow.head)
        return set(reach(sources, heads))


class _Sketch:
    def __init__(self, graph: Graph, agent: CheckedAgent) -> None:
        self._graph, self._agent, self._join = graph, agent, graph.join

    def _box(self, kind: str, name: str) -> Box:
        box = Box(self._agent.name, kind, name)
        self._graph.boxes[box] = None
        return box

    def _relation(self, name: str) -> Box:
        if is_called(name):
            return self._box("action", name.partition(" ")[2])
        if read := state_read_by(name):
            return self._box("goal" if read[0] == INTENDING else "plan", read[1])
        if output := output_read_by(name):
            return self._port(output)
        return self._box("belief" if self._agent.relations[name].declared else "conclusion", name)

    def _port(self, name: str) -> Box:
        return self._box(self._agent.ports[name].kind, name)

    def draw(self) -> None:
        agent = self._agent
        for name, relation in agent.relations.items():
            box = self._relation(name)
            if isinstance(window := relation.computed, Window):
                label = f"{window.function} over {window.seconds:g}s"
                self._join(self._relation(window.source), box, label)
        for name in agent.ports:
            self._port(name)
        for law in agent.laws:
            box = self._box("law", law.name)
            self._reads(box, "", law.body, *children(law.head))
            self._join(box, self._relation(law.head.relation))
        for drive in agent.drives:
            self._reads(self._port(drive.output), "drive", drive.when, drive.value, *drive.keys)
        for name, clauses in agent.refutes.items():
            self._reads(self._relation(name), "refutes", *(clause.when for clause in clauses))
        for never in agent.nevers:
            self._reads(self._box("never", f"line {never.span.line}"), "", never.when)
        for assumed in agent.assumptions:
            self._reads(self._box("assume", f"line {assumed.span.line}"), "", assumed.when)
        for attend in agent.attends:
            self._reads(self._box("focus", attend.focus), "attend", attend.when)
        for goal in agent.goals.values():
            self._goal(goal)
        for reward in agent.rewards:
            self._reads(self._box("plan", reward.plan), "reward", reward.when)
        for name, action in agent.actions.items():
            for word, cond in (("requires", action.requires), ("approval", action.approval)):
                self._reads(self._box("action", name), word, cond or logic.TRUE)
            for given in action.gives:
                self._reads(self._box("action", name), "when", given.when)
                self._join(self._box("action", name), self._relation(given.atom.relation), "gives")
        for prompt in agent.prompts.values():
            self._prompt(prompt)
        for name, plan in agent.plans.items():
            box = self._box("plan", name)
            for step in all_steps(plan):
                self._step(box, step)

    def _reads(self, reader: Box, label: str, *nodes: Logic) -> None:
        pending = [(node, False, "") for node in reversed(nodes)]
        while pending:
            node, negated, source = pending.pop()
            node = sent_atom(node) or node
            words = " ".join(filter(None, (label, "not" * negated, source and f"from {source}")))
            if isinstance(node, logic.Atom):
                shielded = source not in ("", "model", "plan", "agent")
                self._join(self._relation(node.relation), reader, words, shielded)
            elif isinstance(node, logic.Attending):
                self._join(self._box("focus", node.focus), reader, words)
            negated ^= isinstance(node, logic.Not)
            source = node.kind or "" if isinstance(node, logic.Sourced) else ""
            pending += [(child, negated, source) for child in reversed(children(node))]

    def _goal(self, goal: GoalSchema) -> None:
        box = self._box("goal", goal.name)
        for desire in goal.desires:
            self._reads(box, "desire", desire.when, desire.priority)
        kinds = {"achieved": goal.achieved, "impossible": goal.impossible, "suspend": goal.suspends}
        for word, clauses in kinds.items():
            self._reads(box, word, *(clause.when for clause in clauses))
        for intend in goal.intends:
            plan, words = self._box("plan", intend.plan), ["intend"]
            for word, kept in (("uses", False), ("keeps", True)):
                if names := ", ".join(r.name for r in intend.uses if r.kept == kept):
                    words.append(f"{word} {names}")
            self._join(box, plan, ", ".join(words))
            self._reads(plan, "licence", intend.when, intend.worth)

    def _prompt(self, prompt: Prompt) -> None:
        box = self._box("prompt", prompt.name)
        self._reads(box, "given", *prompt.given)
        for slot in prompt.slots:
            self._join(box, self._relation(slot.atom.relation), "answer")
        for expert in prompt.experts:
            self._join(self._box("expert", expert.name), box, "judges")
        for name in prompt.proposes:
            self._join(box, self._box("plan", name), "proposes")
        for name in prompt.tools:
            self._join(box, self._box("action", name), "tool")

    def _step(self, plan: Box, step: p.Process) -> None:
        match step:
            case p.Receive(port=logic.Const(name)):
                self._join(self._port(name), plan)
            case p.Send(port=logic.Const(name)):
                self._join(plan, self._port(name))
            case p.Believe(atom=atom) | p.Forget(atom=atom):
                self._join(plan, self._relation(atom.relation), type(step).__name__.lower())
            case p.Do(action=name):
                self._join(plan, self._box("action", name))
            case p.PlanCall(plan=name):
                self._join(plan, self._box("plan", name), "calls")
                for arg in step.args:
                    if isinstance(arg, logic.Const) and arg.base == CHANNEL:
                        self._passed(self._port(arg.value), self._box("plan", name))
            case p.Achieve(goal=name):
                self._join(plan, self._box("goal", name), "achieve")
            case p.Ask(prompt=name):
                self._join(self._box("prompt", name), plan, "verdict")
            case p.Tell():
                for belief in self._told(step):
                    self._join(plan, belief, "untell" if step.retract else "tell")
        self._reads(plan, "await" if isinstance(step, p.Await) else "read", *_logic_in(step))

    def _passed(self, port: Box, plan: Box) -> None:
        self._join(*((plan, port) if port.kind == "output" else (port, plan)), "passed")

    def _told(self, step: p.Tell) -> Iterator[Box]:
        """A computed receiver may be any member that has the belief."""
        name, receiver = step.atom.relation, step.receiver
        for other in self._graph.unit.agents:
            meant = not isinstance(receiver, logic.Const) or receiver.value == other.name
            if meant and name in other.relations and other.relations[name].declared:
                yield Box(other.name, "belief", name)


def _logic_in(step: p.Process) -> Iterator[Logic]:
    """The conditions and expressions that the step itself reads."""
    match step:
        case p.Await() | p.For():
            yield step.query.cond
        case p.If():
            yield from (query.cond for query, _ in step.arms)
        case p.Let() | p.Send():
            yield step.value
        case p.Wait():
            yield step.seconds
        case p.Do() | p.PlanCall() | p.Achieve() | p.Ask():
            yield from step.args
        case p.Believe() | p.Forget() | p.Tell():
            yield from children(step.atom)
