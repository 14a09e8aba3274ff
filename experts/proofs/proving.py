"""Proofs of what holds, down to the beliefs that someone asserted."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from experts.proofs.derivations import Claim, Conjunct, Derivation, Derivations, Fact, aggregates_in
from experts.proofs.nodes import ProofNode, place, place_parts
from experts.proofs.outputs import sent_node, sent_rows
from experts.proofs.phrases import Phrases, bindings
from experts.proofs.polarity import able_to_falsify
from experts.proofs.search import ProofSearch
from experts.proofs.signals import computed_node
from experts.proofs.solving import Env, Origin, Solver
from lang.ir import logic
from lang.ir.agents import Law
from lang.ir.called import as_written
from lang.ir.introspection import state_read_by
from lang.ir.logic import Aggregate, Atom, Cond
from lang.ir.outputs import output_read_by, sent_atom
from lang.values import SECOND, Row, show, show_term

_MOST_KEYS = 3


def law_node(law: Law, text: str, env: Env, lead: str = "") -> ProofNode:
    note = lead + place(law.span) + (f", citing {show(law.cite)}" if law.cite else "")
    parts = {"law": law.name, "cite": law.cite, **place_parts(law.span), "bindings": bindings(env)}
    return ProofNode("law", text, note, parts=parts)


class ProofBuilder:
    """It reads the engine as it is now, so make a new one after any change.

    Where a proof can do without a model's beliefs, it does.
    """

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        self.derivations = Derivations(solver)
        self._searches = (ProofSearch(self.derivations, True), ProofSearch(self.derivations, False))
        self._nodes: dict[Claim, ProofNode] = {}
        self._unfinished: list[tuple[ProofNode, list[Claim]]] = []
        self._has_model_rows = cache(solver.assertions.has_model_rows)
        self._model_relations: dict[int, list[str]] = {}

    def fact(self, relation: str, row: Row) -> ProofNode:
        return self.proofs([Fact(relation, row)])[0]

    def condition(self, cond: Cond, env: Env) -> list[ProofNode]:
        """The proofs that together make `env` a solution."""
        return self.proofs(self.derivations.premises(cond, env))

    def proofs(self, claims: Iterable[Claim]) -> list[ProofNode]:
        nodes = self._begin(claims)
        while self._unfinished:
            node, premises = self._unfinished.pop()
            node.children = self._begin(premises)
        return nodes

    def phrases(self, env: Env) -> Phrases:
        return Phrases(env, self.solver.value)

    def _begin(self, claims: Iterable[Claim]) -> list[ProofNode]:
        """A choice, of a row for `_` or of a side of `or`, is shown as what was chosen."""
        nodes: dict[ProofNode, None] = {}
        for claim in claims:
            if isinstance(claim, Conjunct) and isinstance(
                claim.logic, (Atom, logic.Or, logic.Sourced)
            ):
                derivation = self._derivation(claim)
                chosen = self._begin(derivation.premises) if derivation else [self._unproved(claim)]
                nodes.update(dict.fromkeys(chosen))
                continue
            if claim not in self._nodes:
                node, premises = self._step(claim)
                self._nodes[claim] = node
                self._unfinished.append((node, premises))
            nodes[self._nodes[claim]] = None
        return list(nodes)

    def _derivation(self, claim: Claim) -> Derivation | None:
        return self._searches[0].derivation(claim) or self._searches[1].derivation(claim)

    def _step(self, claim: Claim) -> tuple[ProofNode, list[Claim]]:
        if isinstance(claim, Conjunct) and not isinstance(claim.logic, logic.Held):
            return self._of_part(claim.logic, claim.env)
        derivation = self._derivation(claim)
        if derivation is None:
            return self._unproved(claim), []
        if isinstance(claim, Conjunct):
            assert isinstance(claim.logic, logic.Held)
            return self._held(claim.logic, claim.env, derivation), derivation.premises
        if output_read_by(claim.relation):
            return sent_node(claim.relation, claim.row), []
        text = show_term(claim.relation, tuple(as_written(claim.relation, claim.row)))
        if read := state_read_by(claim.relation):
            node = ProofNode(read[0], text, "as last deliberated")
        elif (schema := self.solver.agent.relations[claim.relation]).computed:
            node = computed_node(schema, text, derivation.origin)
        elif derivation.law is not None:
            node = law_node(
                derivation.law, text, derivation.env or {}, f"by law {derivation.law.name}, "
            )
        else:
            assert derivation.origin is not None
            node = self._asserted(text, derivation.origin)
        node.parts = {"relation": claim.relation, "args": list(claim.row)} | node.parts
        return node, derivation.premises

    def _unproved(self, claim: Claim) -> ProofNode:
        if isinstance(claim, Fact):
            text = show_term(claim.relation, claim.row)
        else:
            assert not isinstance(claim.logic, Aggregate)
            text = self.phrases(claim.env).condition(claim.logic)
        return ProofNode(
            "unproved", text, "left over from when a law passed its limit", holds=False
        )

    def _asserted(self, text: str, origin: Origin) -> ProofNode:
        note = f"from {origin.source} at {self.solver.assertions.time(origin.at)}"
        note = "a fact of the program" if origin.source == "fact" else note
        note += f", trust {origin.trust:g}"
        parts = origin._asdict() | {"at": origin.at / SECOND}
        return ProofNode("fact", text, note, model=origin.from_model, parts=parts)

    def _held(self, held: logic.Held, env: Env, derivation: Derivation) -> ProofNode:
        ages = self.derivations.held_rows(held, env)
        since = next(
            at for row, at, _ in ages if Fact(held.atom.relation, row) in derivation.premises
        )
        parts = {"seconds": self.solver.value(held.seconds, env), "since": since / SECOND}
        note = f"without a break since {self.solver.assertions.time(since)}"
        return ProofNode("held", self.phrases(env).condition(held), note, parts=parts)

    def _of_part(self, part: Cond | Aggregate, env: Env) -> tuple[ProofNode, list[Claim]]:
        if isinstance(part, Aggregate):
            return self._aggregate(part, env)
        text = self.phrases(env).condition(part)
        match part:
            case logic.Test(expr) | logic.Not(logic.Test(expr)):
                written = Phrases({}).condition(part)
                node = ProofNode("test", text, "" if written == text else written)
                return node, aggregates_in([expr], env)
            case logic.Not(inner):
                read = sent_atom(inner) or inner
                if isinstance(read, Atom) and output_read_by(read.relation):
                    pattern = self.solver.pattern(read.args, env)
                    return ProofNode("not", text), self.outputs_instead(read.relation, pattern)
                return self._negation(inner, text, env), []
            case logic.Attending(focus):
                return self._attending(focus, text)
        return ProofNode("proposed", text, "by a model", model=True), []

    def _negation(self, inner: Cond, text: str, env: Env) -> ProofNode:
        node = ProofNode("not", text, "nothing makes it true")
        if isinstance(inner, Atom):
            args = list(self.solver.pattern(inner.args, env))
            node.note, node.parts = "no such fact", {"relation": inner.relation, "args": args}
        return self._mark_model(node, inner)

    def outputs_instead(self, relation: str, pattern: Row) -> list[Claim]:
        """What the keys of a `sent` that does not hold have in place of its value."""
        rows = sent_rows(self.solver, relation, (*pattern[:-1], None))
        return [Fact(relation, row) for row in rows[:_MOST_KEYS]]

    def _aggregate(self, expr: Aggregate, env: Env) -> tuple[ProofNode, list[Claim]]:
        value, matches = self.solver.value(expr, env), self.solver.solve(expr.where, env)
        text = self.phrases(env).aggregate(expr)
        text += " has no value" if value is None else f" = {show(value)}"
        note = f"over {len(matches):,} match{'' if len(matches) == 1 else 'es'}"
        parts = {"op": expr.op, "value": value}
        node = ProofNode("aggregate", text, note, holds=value is not None, parts=parts)
        premises = [
            claim
            for match in matches
            for claim in self.derivations.premises(expr.where, match)
            + aggregates_in(expr.terms, match)
        ]
        return self._mark_model(node, expr.where), premises

    def _mark_model(self, node: ProofNode, cond: Cond) -> ProofNode:
        """What is missing has no proof to show, but a model's belief may be why it is missing."""
        if id(cond) not in self._model_relations:
            relations = able_to_falsify(cond, self.derivations.laws)
            self._model_relations[id(cond)] = list(filter(self._has_model_rows, relations))
        if modelled := self._model_relations[id(cond)]:
            node.model = True
            node.note += f"; a model's belief in {', '.join(modelled)} may have kept a match out"
        return node

    def _attending(self, focus: str, text: str) -> tuple[ProofNode, list[Claim]]:
        for rule in self.solver.agent.attends:
            if rule.focus == focus and (found := self.solver.solve(rule.when, {})):
                node = ProofNode("attending", text, place(rule.span), parts=place_parts(rule.span))
                return node, self.derivations.premises(rule.when, found[0])
        initial = focus == self.solver.agent.initial_focus
        return ProofNode(
            "attending", text, "the initial focus" if initial else "as last deliberated"
        ), []
