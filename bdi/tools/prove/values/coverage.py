"""When a few wide values that are matched, or that name facts, stand for all the others.

In general they do not: a third name may do what two cannot. In two cases they do.
"""

from __future__ import annotations

from bdi.tools.prove.values.abstraction import Abstraction
from bdi.tools.prove.values.conditions import ValueScope
from bdi.tools.prove.values.domains import Domain
from bdi.tools.prove.values.flow import Place
from bdi.tools.prove.values.processes import PlanScope
from lang.ir.agents import CheckedAgent, RelationSchema
from lang.types import INT


def few_stand_for_all(domain: Domain, abstraction: Abstraction, any_batch: bool) -> bool:
    agent, *others = abstraction.original.agents
    if others or domain.computed or domain.operand or domain.counted:
        return False
    places = abstraction.flow.places(domain)
    beliefs = (each for each in agent.relations.values() if each.declared)
    own = [each for each in beliefs if len(each.columns) == 1 and _place(agent, each) in places]
    if len(own) != 1:
        return False
    rest, (column,) = places - {_place(agent, own[0])}, own[0].columns
    if not column.latest:
        # No variable ever holds a name. So only whether there is one counts, and one batch can
        # take any number away.
        unread = not (domain.matched or domain.crowded or agent.prompts)
        return any_batch and unread and not rest
    # The agent has only one such number at a time, and matches it with those of narrow types.
    wide = [kind for kind in domain.sources if not domain.listed(kind)]
    alone = wide == [column.type] and column.type.base == INT
    drafts = any(len(each.slots) > 1 or each.proposes for each in agent.prompts.values())
    return alone and not drafts and all(_keeps_nothing(each, agent, domain) for each in rest)


def _place(agent: CheckedAgent, belief: RelationSchema) -> Place:
    return agent.name, belief.name, 0


def _keeps_nothing(place: Place, agent: CheckedAgent, domain: Domain) -> bool:
    """Whether no wide value stays there once the belief has another."""
    match place:
        case (ValueScope() as scope, _):
            return not isinstance(scope, PlanScope)
        case (str(), "result", str(action)):
            return (kind := agent.actions[action].result) is not None and bool(domain.listed(kind))
        case (owner, str(), int()):
            return not isinstance(owner, str)  # an expert's, which is worked out afresh
    return False
