"""What a program may use that no proof follows yet. Nothing is then claimed of it."""

from __future__ import annotations

from lang.ir.agents import Clause, GoalSchema, Intend
from lang.ir.called import is_called
from lang.ir.introspection import state_read_by
from lang.ir.logic import Aggregate, Apply, Atom, Const, Var
from lang.ir.outputs import output_read_by
from lang.ir.processes import Repeat
from lang.ir.walk import declared_types, descendants
from lang.library.table import LIBRARY
from plans.proving.cross_reference import CrossReference, logic_of

_STRUCTURED = "the prover does not follow records, lists, maps or optional values"


def unfollowed(xref: CrossReference) -> str | None:
    """The reason to answer `unknown`, if there is one."""
    agent = xref.agent
    if any(relation.computed for relation in agent.relations.values()):
        return "the prover does not follow windowed signals or `calendar`"
    if any(isinstance(step, Repeat) for steps in xref.steps.values() for step in steps):
        return "the prover does not follow `every`"
    if any(port.keys for port in agent.ports.values()):
        return "the prover does not follow outputs with keys"
    if agent.drives or any(map(output_read_by, agent.relations)):
        return "the prover does not follow `sent` or `drive`"
    if any(port.restore for port in agent.ports.values()):
        return "the prover does not follow `restore`"
    if any(r.kept for goal in agent.goals.values() for i in goal.intends for r in i.uses):
        return "the prover does not follow `keeps`"
    if any(map(is_called, agent.relations)) or any(
        action.gives or action.confirmation for action in agent.actions.values()
    ):
        return "the search does not follow `gives`, `called` or `needs confirmation`"
    if any(prompt.conversation for prompt in agent.prompts.values()):
        return "the prover does not follow conversations"
    experts = [expert for prompt in agent.prompts.values() for expert in prompt.experts]
    laws = (*agent.laws, *(law for expert in experts for law in expert.laws))
    clauses = (*agent.nevers, *(each for found in agent.refutes.values() for each in found))
    logic = [
        *xref.logic(),
        *(part for steps in xref.steps.values() for step in steps for part in logic_of(step)),
        *(Atom("", each.args) for goal in agent.goals.values() for each in _rules_of(goal)),
        *(part for prompt in agent.prompts.values() for part in (prompt.text, *prompt.given)),
        *(slot.atom for prompt in agent.prompts.values() for slot in prompt.slots),
        *(part for law in laws for part in (law.head, law.body)),
        *(part for each in clauses for part in (Atom("", each.args), each.when, each.because)),
    ]
    for node in (inner for part in logic for inner in descendants(part)):
        if isinstance(node, Apply) and node.op in LIBRARY and node.op != "text":
            return f"the prover does not follow `{node.op}`"
        if isinstance(node, Atom) and (read := state_read_by(node.relation)):
            return f"the prover does not follow `{read[0]}`"
        if isinstance(node, Apply) and node.op in ("call", "partial_call", "if"):
            return "the prover does not follow `fn`, or `if` in a value"
        if isinstance(node, (Apply, Aggregate, Const, Var)) and node.base.structured:
            return _STRUCTURED
    return _STRUCTURED if any(kind.structured for kind in declared_types(agent)) else None


def _rules_of(goal: GoalSchema) -> tuple[Intend | Clause, ...]:
    return (*goal.intends, *goal.achieved, *goal.impossible, *goal.suspends)
