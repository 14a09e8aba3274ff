"""What an agent's rules say just now: about a condition, a goal, an option or a resource."""

from __future__ import annotations

from collections.abc import Iterable

from bdi.core import GoalView, Key, MemberView, Run
from experts.proofs.nodes import ProofNode, place, place_parts
from experts.proofs.phrases import Phrases, bindings
from experts.proofs.proving import ProofBuilder
from experts.proofs.solving import Env, Solver, head_env
from experts.proofs.why_not import NearMiss, WhyNot
from lang.ir import agents
from lang.ir.agents import Clause, Desire, Intend
from lang.ir.logic import Atom, Cond, Const, Span, Var
from lang.values import Row, show, show_term

MOST_SHOWN = 10  # solutions, goals or options

Rule = Clause | Desire | Intend


def some_of(text: str, nodes: list[ProofNode], total: int) -> ProofNode:
    note = f"the first {len(nodes)} of {total:,}" if total > len(nodes) else ""
    return ProofNode("query", text, note, any(node.holds for node in nodes), children=nodes)


class Grounds:
    """It reads the agent as it is now, so make a new one after any change."""

    def __init__(self, run: Run, member: MemberView, solver: Solver) -> None:
        self.run = run
        self.member = member
        self.solver = solver
        self.prover = ProofBuilder(solver)
        self.why_not = WhyNot(self.prover)

    # Conditions

    def facts(self, relation: str, pattern: Row) -> ProofNode:
        rows = self.solver.matches(relation, pattern)
        if not rows:
            return self.why_not.absent(relation, pattern)
        nodes = [self.prover.fact(relation, row) for row in rows[:MOST_SHOWN]]
        if len(nodes) == 1:
            return nodes[0]
        return some_of(f"{show_term(relation, pattern)} holds", nodes, len(rows))

    def query(self, cond: Cond) -> ProofNode:
        if isinstance(cond, Atom) and _is_pattern(cond):
            return self.facts(cond.relation, self.solver.pattern(cond.args, {}))
        text, found = Phrases({}).condition(cond), self.solver.solve(cond, {})
        if not found:
            children = self.why_not.account(self.why_not.attempt(cond, {}))
            return ProofNode("query", f"{text} does not hold", holds=False, children=children)
        nodes = [self._solution(cond, env) for env in found[:MOST_SHOWN]]
        return nodes[0] if len(nodes) == 1 else some_of(f"{text} holds", nodes, len(found))

    def _solution(self, cond: Cond, env: Env) -> ProofNode:
        text = f"{self.prover.phrases(env).condition(cond)} holds"
        children = self.prover.condition(cond, env)
        return ProofNode("query", text, parts={"bindings": bindings(env)}, children=children)

    # Rules

    def solutions(self, rule: Rule, args: Row) -> list[Env]:
        return self.solver.solve(
            self.solver.for_head(rule.args, rule.when, args).whole, head_env(args)
        )

    def holding(self, word: str, text: str, when: Cond, env: Env, span: Span) -> ProofNode:
        node = _rule_node(word, text, span)
        node.children = self.prover.condition(when, env)
        return node

    def failing(self, word: str, text: str, attempt: NearMiss, span: Span) -> ProofNode:
        node = _rule_node(word, f"{text}: it lacks {self.why_not.summary(attempt)}", span)
        node.holds, node.children = False, self.why_not.account(attempt)
        return node

    def first_holding(
        self, word: str, text: str, rules: Iterable[Rule], args: Row
    ) -> list[ProofNode]:
        """The first of the rules that holds, with the least of its reasons, as a run takes it."""
        for rule in rules:
            found = self.solutions(rule, args)
            reasons = [
                self.solver.value(rule.because, env) if isinstance(rule, Clause) else ""
                for env in found
            ]
            if given := [(because, i) for i, because in enumerate(reasons) if because is not None]:
                because, i = min(given)
                said = f"{text}: {because}" if because else text
                node = self.holding(word, said, rule.when, found[i], rule.span)
                node.parts["because"] = because
                return [node]
        return []

    def nearest(self, word: str, text: str, rules: Iterable[Rule], args: Row) -> list[ProofNode]:
        """The one that comes nearest, of rules of which none holds."""
        attempts = [
            (attempt, rule.span)
            for rule in rules
            if (attempt := self.why_not.attempt_rule(rule.args, rule.when, args))
        ]
        if not attempts:
            return []
        return [self.failing(word, text, *min(attempts, key=lambda each: each[0].distance))]

    # Goals

    def desire(self, declared: agents.GoalSchema, args: Row) -> list[ProofNode]:
        goal = self.member.goal(declared.name, args)
        nodes = self.first_holding("desire", "it is desired", declared.desires, args)
        for plan in goal.asking[:MOST_SHOWN] if goal else ():
            asker = f"{show_term(*plan.key)} for {plan.goal}"
            nodes.append(ProofNode("rule", f"it is wanted by {asker}", parts={"rule": "achieve"}))
        if nodes := nodes or self.nearest("desire", "it is not desired", declared.desires, args):
            return nodes
        text = "no desire is about it, and no plan waits to achieve it"
        return [ProofNode("rule", text, holds=False, parts={"rule": "desire"})]

    def achieved(self, declared: agents.GoalSchema, args: Row) -> list[ProofNode]:
        return self.first_holding("achieved", "it is achieved", declared.achieved, args)

    def impossible(self, declared: agents.GoalSchema, args: Row) -> list[ProofNode]:
        return self.first_holding("impossible", "it is impossible", declared.impossible, args)

    def held(self, declared: agents.GoalSchema, args: Row) -> list[ProofNode]:
        return self.first_holding("suspend", "it is held", declared.suspends, args)

    def licence(self, goal: GoalView, plan: Key, rule: int) -> ProofNode:
        """Why the option is licensed, or why the rule that once licensed it no longer does."""
        intends, name = goal.declared.intends, show_term(*plan)
        for intend in (intends[rule], *intends):
            for env in self.solutions(intend, goal.args) if intend.plan == plan[0] else ():
                if self.solver.pattern(intend.plan_args, env) == plan[1]:
                    node = self.holding(
                        "intend", f"{name} is licensed", intend.when, env, intend.span
                    )
                    if worth := self.solver.value(intend.worth, env):
                        node.note += f", worth {show(worth)}"
                    node.model = plan == goal.proposal
                    return node
        intend = intends[rule]
        attempt = self.why_not.attempt_rule(
            intend.args + intend.plan_args, intend.when, goal.args + plan[1]
        )
        assert attempt is not None
        return self.failing("intend", f"{name} is no longer licensed", attempt, intend.span)

    def unlicensed(self, declared: agents.GoalSchema, args: Row) -> list[ProofNode]:
        """What each `intend` rule that gives no option lacks."""
        return [
            node
            for intend in declared.intends
            if not self.solutions(intend, args)
            for node in self.nearest("intend", f"{intend.plan} is not licensed", [intend], args)
        ]

    def rival(self, goal: GoalView, wanted: tuple[Key, ...]) -> ProofNode | None:
        """Who has, or is about to have, a resource that the goal needs."""
        is_kept = False
        if holder := self.member.rival_holder(goal, wanted):
            resource, other, is_kept = holder[0], holder[1].goal, holder[0] in holder[1].kept
            verb = f"is {'kept' if is_kept else 'held'} by {show_term(*holder[1].key)} for"
        elif claim := self.member.rival_claim(goal, wanted):
            (resource, other), verb = claim, "is claimed by"
        else:
            return None
        mine, theirs = (f"{each.inherited_priority:g}" for each in (goal, other))
        note = f"priority {theirs} against {mine}" if mine != theirs else "it was served first"
        note = "until that plan ends" if is_kept else note
        name = self.member.name_of(other)
        parts = {"resource": show_term(*resource), "holder": name}
        node = ProofNode("resource", f"{parts['resource']} {verb} {name}", note, parts=parts)
        if name == str(other):  # another member's goal rests on that member's beliefs
            node.children = self.desire(other.declared, other.args)
        return node


def _is_pattern(atom: Atom) -> bool:
    """Whether it has only constants, and variables that might as well be `_`."""
    others = [arg for arg in atom.args if arg is not None and not isinstance(arg, Const)]
    return all(isinstance(arg, Var) for arg in others) and len(set(others)) == len(others)


def _rule_node(word: str, text: str, span: Span) -> ProofNode:
    return ProofNode(
        "rule", text, f"{word}, {place(span)}", parts={"rule": word, **place_parts(span)}
    )
