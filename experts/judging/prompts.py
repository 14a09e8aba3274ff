"""A prompt, compiled once: its schema, its instructions, its slots and its experts."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from experts.judging import wording
from experts.judging.corrections import Correction
from experts.judging.judge import Judge
from experts.judging.proposals import ProposalForm
from experts.judging.requests import Message
from experts.judging.schemas import object_schema
from experts.judging.slots import SlotForm
from experts.judging.steps import ToolForm
from lang.coercion import coerce
from lang.emit.expressions import function
from lang.ir.agents import CheckedAgent, Prompt, RelationSchema
from lang.ir.logic import Atom, Expr, Var
from lang.values import Row, show, show_term

Beliefs = Callable[[str], Collection[Row]]


class Briefing:
    """What a prompt and a conversation both have: a text, given beliefs and experts."""

    def __init__(self, agent: CheckedAgent, prompt: Prompt, slots: list[str]) -> None:
        self.prompt = prompt
        self.relations = agent.relations
        shown = ["subject", *slots, *prompt.tools, *(atom.relation for atom in prompt.given)]
        self.judges = [Judge(expert, slots, shown) for expert in prompt.experts]
        self._text = self._function(prompt.text)
        self._given = [(atom.relation, self._pattern(atom)) for atom in prompt.given]

    def _function(self, expr: Expr) -> Callable[..., Any]:
        return function(expr, [Var(param.name, param.type.base) for param in self.prompt.params])

    def _pattern(self, atom: Atom) -> Callable[[Row], Row]:
        parts = [None if expr is None else self._function(expr) for expr in atom.args]
        return lambda args: tuple([None if part is None else part(*args) for part in parts])

    def task(self, args: Row) -> str:
        return str(self._text(*args))

    def given_patterns(self, args: Row) -> list[tuple[str, Row]]:
        return [(name, pattern(args)) for name, pattern in self._given]

    @staticmethod
    def known(given: list[tuple[str, Row]], beliefs: Beliefs) -> dict[str, dict[Row, None]]:
        known: dict[str, dict[Row, None]] = {}
        for name, pattern in given:
            known.setdefault(name, {}).update(dict.fromkeys(matching(beliefs(name), pattern)))
        return known


class CompiledPrompt(Briefing):
    def __init__(self, agent: CheckedAgent, prompt: Prompt) -> None:
        super().__init__(agent, prompt, list(dict.fromkeys(s.atom.relation for s in prompt.slots)))
        self.slots = {
            slot.atom.relation: SlotForm(slot, agent.relations[slot.atom.relation])
            for slot in prompt.slots
        }
        self.tools = ToolForm(agent, prompt) if prompt.tools else None
        self.proposals = ProposalForm(agent, prompt) if prompt.proposes else None
        self.proposal_key = "proposal"
        while self.proposal_key in self.slots:
            self.proposal_key += "_"
        self.keys = [*self.slots, *([self.proposal_key] if self.proposals else [])]
        self.schema = self._schema()
        self.opening = self._opening()
        self._fixed = {slot.atom.relation: self._pattern(slot.atom) for slot in prompt.slots}

    def _schema(self) -> str:
        parts = {name: slot.schema for name, slot in self.slots.items()}
        if self.proposals:
            parts[self.proposal_key] = self.proposals.schema
        answer = object_schema(parts)
        return json.dumps(self.tools.schema(answer) if self.tools else answer, ensure_ascii=False)

    def _opening(self) -> tuple[Message, ...]:
        parts = [slot.sketch for slot in self.slots.values()]
        if self.proposals:
            parts.append(f"{show(self.proposal_key)}: <proposal>")
        instructions = wording.instructions(
            "{" + ", ".join(parts) + "}",
            [name for name, slot in self.slots.items() if slot.optional],
            self.proposals.sketches if self.proposals else [],
            self.tools.sketches if self.tools else [],
        )
        if self.prompt.checklist:
            instructions += f"\n{wording.CHECKLIST}"
        messages = [("system", instructions)]
        for question, answer in self.prompt.examples:
            messages += [("user", question), ("assistant", answer)]
        return tuple(messages)

    def fixed(self, slot: str, args: Row) -> Row:
        """The values that the slot's pattern fixes, with None in its other columns."""
        values = zip(self.slots[slot].columns, self._fixed[slot](args), strict=True)
        return tuple(
            [v if v is None else coerce(v, c.type, f"{c.name} of {slot}") for c, v in values]
        )


def matching(rows: Collection[Row], pattern: Row) -> list[Row]:
    wanted = [(i, value) for i, value in enumerate(pattern) if value is not None]
    return sorted(row for row in rows if all(row[i] == value for i, value in wanted))


def unseen(
    relations: Mapping[str, RelationSchema], given: list[tuple[str, Row]], beliefs: Beliefs
) -> Iterator[Correction]:
    """An objection for each given reading that has expired."""
    for name, pattern in given:
        if relations[name].expires is not None and not matching(beliefs(name), pattern):
            reason = f"there is no current reading of {show_term(name, pattern)} to judge by"
            yield Correction("missing", name, reason)
