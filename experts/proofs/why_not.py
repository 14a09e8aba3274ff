"""Why something does not hold: the rule that comes nearest, and what it lacks."""

from __future__ import annotations

from typing import NamedTuple

from experts.proofs.derivations import aggregates_in
from experts.proofs.nodes import ProofNode, place, place_parts
from experts.proofs.phrases import Phrases
from experts.proofs.proving import ProofBuilder, law_node
from experts.proofs.signals import source_pattern
from experts.proofs.solving import Env, head_env
from lang.emit.lowering import FOCUS
from lang.ir import logic
from lang.ir.agents import Law
from lang.ir.called import as_written, is_called
from lang.ir.introspection import state_read_by
from lang.ir.logic import Cond, Pattern
from lang.ir.outputs import output_read_by, sent_atom
from lang.ir.signals import Window
from lang.values import Row, show_term

_CANDIDATES = 200  # partial solutions carried along; any one of them is a true near miss
_DEPTH = 8  # laws followed down
_EXPANSIONS = 60  # missing facts followed into their laws
_SHOWN = 3  # laws for the fact asked about, and rows that hold instead


class NearMiss(NamedTuple):
    """How far a condition gets. Parts that wait for a value from a lacking one are `untried`."""

    env: Env
    verdicts: list[tuple[Cond, bool]]
    untried: int

    @property
    def lacking(self) -> list[Cond]:
        return [part for part, holds in self.verdicts if not holds]

    @property
    def distance(self) -> tuple[int, int, int]:
        return len(self.lacking), -len(self.verdicts), self.untried


class WhyNot:
    def __init__(self, builder: ProofBuilder) -> None:
        self._builder = builder
        self._solver = builder.solver
        self._absent: dict[tuple[str, Row], ProofNode] = {}
        self._open: list[tuple[str, Row]] = []

    def attempt(self, cond: Cond, env: Env) -> NearMiss:
        """Joins the parts one at a time, and sets aside each that no candidate satisfies."""
        solver = self._solver
        parts = solver.compiled(cond).parts
        waiting, candidates = dict(enumerate(parts)), [env]
        verdicts: dict[int, bool] = {}
        while (i := self._next_part(waiting, candidates[0])) is not None:
            part, extended = waiting.pop(i), list[Env]()
            for candidate in candidates:
                extended += solver.solve(part, candidate)
                if len(extended) >= _CANDIDATES:
                    break
            verdicts[i] = bool(extended)
            candidates = extended[:_CANDIDATES] or candidates
        return NearMiss(
            candidates[0], [(parts[i], verdicts[i]) for i in sorted(verdicts)], len(waiting)
        )

    def _next_part(self, waiting: dict[int, Cond], known: Env) -> int | None:
        """One that only checks, else one that joins on a known name, else the first."""

        def rank(i: int) -> tuple[bool, bool]:
            bound = [name in known for name in self._solver.compiled(waiting[i]).names]
            return not all(bound), not any(bound)

        ranked = sorted(waiting, key=rank)
        return next((i for i in ranked if self._solver.can_solve(waiting[i], known)), None)

    def attempt_rule(self, args: Pattern, body: Cond, pattern: Row) -> NearMiss | None:
        """None if the rule's head is about something else."""
        for_head = self._solver.for_head(args, body, pattern)
        matched = self._solver.solve(for_head.plain, head_env(pattern))
        return self.attempt(for_head.rest, matched[0]) if matched else None

    def account(self, attempt: NearMiss) -> list[ProofNode]:
        """A proof for each part that holds, and the reason for each that does not."""
        nodes: list[ProofNode] = []
        for part, holds in attempt.verdicts:
            if holds:
                nodes += self._builder.condition(part, attempt.env)
            else:
                nodes.append(self._failure(part, attempt.env))
        return list(dict.fromkeys(nodes))

    def summary(self, attempt: NearMiss) -> str:
        """Atoms have their values filled in; a comparison reads better as it was written."""
        filled, written = self._builder.phrases(attempt.env), Phrases({})
        texts = [
            (written if isinstance(part, logic.Test) else filled).condition(part, 1)
            for part in attempt.lacking
        ]
        return " and ".join(texts) or "nothing"

    def absent(self, relation: str, pattern: Row) -> ProofNode:
        """No row matches the pattern, in which None is any value."""
        key = (relation, pattern)
        if key in self._absent:
            return self._absent[key]
        text = show_term(relation, tuple(as_written(relation, pattern)))
        parts = {"relation": relation, "args": list(pattern)}
        node = ProofNode("absent", f"{text} does not hold", holds=False, parts=parts)
        if state_read_by(relation):
            node.note = "as last deliberated"
        elif is_called(relation):
            node.note = "no such call was let through"
        elif output_read_by(relation):
            node.children = self._builder.proofs(self._builder.outputs_instead(relation, pattern))
            node.note = "" if node.children else "nothing has been sent"
        elif key in self._open:
            node.note = "it cannot support itself"
        elif len(self._open) >= _DEPTH or len(self._absent) >= _EXPANSIONS:
            node.note = "ask about it to see why"
        else:
            self._open.append(key)
            self._explain_absence(node, relation, pattern)
            self._absent[self._open.pop()] = node
        return node

    def _explain_absence(self, node: ProofNode, relation: str, pattern: Row) -> None:
        laws = self._builder.derivations.laws.get(relation, [])
        attempts = [
            (attempt, law)
            for law in laws
            if (attempt := self.attempt_rule(law.head.args, law.body, pattern))
        ]
        attempts.sort(key=lambda each: each[0].distance)
        shown = attempts[: _SHOWN if len(self._open) == 1 else 1]
        node.children = [self._near_law(*each) for each in shown]
        node.children += self._refutations(relation, pattern)
        notes = ["no law concludes it"] if laws and not attempts else []
        if len(shown) < len(attempts):
            notes.append(f"the nearest of {len(attempts)} laws")
        schema = self._solver.agent.relations[relation]
        if schema.computed and (rivals := self._rivals(relation, pattern)):
            node.children += [self._builder.fact(relation, row) for row in rivals]
            notes.insert(0, "another value does")
        elif isinstance(window := schema.computed, Window):
            key = source_pattern(self._solver.agent, relation, pattern)
            if self._solver.matches(window.source, key):
                notes.insert(0, "its value does not fit its column")
            else:
                node.children.append(self.absent(window.source, key))
                notes.insert(0, "its source has no reading")
        elif schema.declared:
            rivals = self._rivals(relation, pattern)
            node.children += [self._builder.fact(relation, row) for row in rivals]
            notes.insert(0, "another value does" if rivals else "it is not asserted")
        node.note = "; ".join(notes)

    def _near_law(self, attempt: NearMiss, law: Law) -> ProofNode:
        node = law_node(law, f"law {law.name} lacks {self.summary(attempt)}", attempt.env)
        node.holds, node.children = False, self.account(attempt)
        return node

    def _rivals(self, relation: str, pattern: Row) -> list[Row]:
        """The rows that have other values in the `latest` columns."""
        columns = self._solver.agent.relations[relation].columns
        key = tuple(None if c.latest else value for c, value in zip(columns, pattern, strict=True))
        return self._solver.matches(relation, key)[:_SHOWN] if key != pattern else []

    def _refutations(self, relation: str, row: Row) -> list[ProofNode]:
        solver, nodes = self._solver, []
        for clause in () if None in row else solver.agent.refutes.get(relation, ()):
            cond = solver.for_head(clause.args, clause.when, row).whole
            for env in solver.solve(cond, head_env(row))[:1]:
                because = solver.value(clause.because, env)
                parts = {"rule": "refute", "because": because, **place_parts(clause.span)}
                node = ProofNode(
                    "rule", f"it is refuted: {because}", place(clause.span), parts=parts
                )
                node.children = self._builder.condition(clause.when, env)
                nodes.append(node)
        return nodes

    def _failure(self, part: Cond, env: Env) -> ProofNode:
        solver, builder = self._solver, self._builder
        text = builder.phrases(env).condition(part)
        node = ProofNode("absent", f"{text} does not hold", holds=False)
        match part:
            case logic.Or() if sent := sent_atom(part):
                return self.absent(sent.relation, solver.pattern(sent.args, env))
            case logic.Atom(relation, args):
                if not solver.matches(relation, pattern := solver.pattern(args, env)):
                    return self.absent(relation, pattern)
            case logic.Test(expr) | logic.Not(logic.Test(expr)):
                solver.solve(part, env)
                errors = sorted(why for _, why in solver.faults)
                written = Phrases({}).condition(part)
                node.kind, node.text = "test", f"{text} is false"
                node.note = "; ".join(errors) or ("" if written == text else written)
                node.children = builder.proofs(aggregates_in([expr], env))
            case logic.Not(inner):
                node.kind, node.text = "not", f"{text} is false"
                for witness in solver.solve(inner, env)[:1]:
                    node.children = builder.condition(inner, witness)
            case logic.Or(sides):
                node.children = [self._side(side, env) for side in sides]
            case logic.Held(_, atom) | logic.Sourced(atom):
                self._instead(node, atom, env)
                if isinstance(part, logic.Held) and (
                    ages := list(builder.derivations.held_rows(part, env))
                ):
                    since = min(since for _, since, _ in ages)
                    node.note = f"it has held only since {solver.assertions.time(since)}"
            case logic.Attending():
                node.note = "".join(
                    f"the focus is {row[0]}" for row in solver.matches(FOCUS, (None,))
                )
            case logic.Proposed():
                node.note = "no model has proposed it"
        return node

    def _instead(self, node: ProofNode, atom: logic.Atom, env: Env) -> None:
        pattern = self._solver.pattern(atom.args, env)
        rows = self._solver.matches(atom.relation, pattern)[:_SHOWN]
        proofs = [self._builder.fact(atom.relation, row) for row in rows]
        node.children = proofs or [self.absent(atom.relation, pattern)]

    def _side(self, side: Cond, env: Env) -> ProofNode:
        attempt = self.attempt(side, env)
        nodes = self.account(attempt)
        if len(nodes) == 1:
            return nodes[0]
        text = f"{self._builder.phrases(env).condition(side)} lacks {self.summary(attempt)}"
        return ProofNode("absent", text, holds=False, children=nodes)
