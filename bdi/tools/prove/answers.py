"""All that a model may say to an open ask. The agent's own experts then judge it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import combinations, product
from math import prod
from typing import Any

from bdi.core import AskView, MemberView
from bdi.protocol.inputs import Answer
from bdi.tools.prove.values.abstraction import Abstraction
from bdi.tools.prove.values.flow import Place
from experts.judging.slots import POSITION
from lang.ir.agents import Prompt, Slot
from lang.ir.processes import Column

NONSENSE = "nonsense"
MAX_FACTS = 2  # in a slot with keys of a wide type, unless the program names more keys

MAX_LISTS = 20_000

Item = dict[str, Any]


def answers(member: MemberView, ask: AskView, abstraction: Abstraction) -> Iterator[Answer]:
    space = _AnswerSpace(member, member.agent.prompts[ask.name.rpartition(".")[2]], abstraction)
    yield Answer(0, ask.id)
    yield Answer(0, ask.id, NONSENSE)
    for said in space.all():
        yield Answer(0, ask.id, json.dumps(said, ensure_ascii=False))


class _AnswerSpace:
    def __init__(self, member: MemberView, prompt: Prompt, abstraction: Abstraction) -> None:
        self._member = member
        self._agent = member.agent
        self._prompt = prompt
        self._at = abstraction.flow.at

    def all(self) -> Iterator[Item]:
        for tool in self._prompt.tools:
            for args in self._arguments("action", tool, self._agent.actions[tool].params):
                yield {"tool": tool, "args": args}
        names = [slot.atom.relation for slot in self._prompt.slots]
        parts: list[Sequence[Any]] = [self._lists(slot) for slot in self._prompt.slots]
        if self._prompt.proposes:
            names.append(next(k for n in range(9) if (k := "proposal" + "_" * n) not in names))
            parts.append(list(self._proposals()))
        for values in product(*parts):
            answer = dict(zip(names, values, strict=True))
            yield {"answer": answer} if self._prompt.tools else answer

    def _objects(self, columns: Sequence[tuple[Column, Place]]) -> list[Item]:
        values = (self._at(place).offers(column.type) for column, place in columns)
        names = [column.name for column, _ in columns]
        return [dict(zip(names, row, strict=True)) for row in product(*values)]

    def _arguments(self, kind: str, name: str, params: Sequence[Column]) -> list[Item]:
        return self._objects([(p, (self._agent.name, kind, name, i)) for i, p in enumerate(params)])

    def _lists(self, slot: Slot) -> list[list[Item]]:
        relation = self._agent.relations[slot.atom.relation]
        open_columns = [
            (column, (self._agent.name, relation.name, i))
            for i, column in enumerate(relation.columns)
            if slot.atom.args[i] is None
        ]
        asked = [each for each in open_columns if each[0].name != POSITION]
        items = self._objects(asked)
        keys = [place for column, place in open_columns if not column.latest]
        most = len(items) if keys else 1
        if any(self._at(place).wide for place in keys):
            named = prod(len(self._at(place).constants) or 1 for place in keys)
            most = max(MAX_FACTS, named, *(self._at(place).together for place in keys))
        found: list[list[Item]] = []
        for size in range(1, min(most, len(items) + MAX_FACTS) + 1):
            numbered = len(asked) < len(open_columns)
            for rows in product(items, repeat=size) if numbered else combinations(items, size):
                found.append(list(rows))
                if len(found) > MAX_LISTS:
                    return found  # which is more than the moves that a state may have
        return found + [[]] * slot.optional

    def _proposals(self) -> Iterator[Item]:
        """Only for goals that are desired: any other is refused like nonsense."""
        for goal in self._member.goals():
            declared = goal.declared
            goal_args = {p.name: v for p, v in zip(declared.params, goal.args, strict=True)}
            for plan in self._prompt.proposes:
                if any(intend.plan == plan for intend in declared.intends):
                    for args in self._arguments("plan", plan, self._agent.plans[plan].params):
                        yield {
                            "plan": plan,
                            "args": args,
                            "goal": declared.name,
                            "goal_args": goal_args,
                        }
