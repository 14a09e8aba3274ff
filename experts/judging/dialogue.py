"""One `ask`, from its first request to its verdict, as a value that can be saved.

The dialogue writes each request and reads each reply. It sends nothing and calls no tool:
whoever holds it does that, and tells it what came of it.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from experts.judging import steps, wording
from experts.judging.columns import clip, out_of_range, refuse_other_keys
from experts.judging.corrections import Correction, DraftState, in_order, malformed, objections
from experts.judging.extraction import Malformed, find_object
from experts.judging.prompts import Beliefs, CompiledPrompt, unseen
from experts.judging.proposals import Proposal
from experts.judging.reasoning import ALL_MARKINGS, FOUR_TAGS, Markings
from experts.judging.requests import Message, Request
from lang.values import Row, Value, clean_text, show

MAX_QUOTED = 4000

Laws = Callable[[Proposal], str | None]  # the first law that a proposal fails


class ReplyRules(Struct, frozen=True):
    """How replies are read, as far as that differs between editions."""

    markings: Markings = ALL_MARKINGS
    longest_cycle: int = 4
    checklists: bool = True


FIRST_REPLY_RULES = ReplyRules(FOUR_TAGS, longest_cycle=1, checklists=False)


class DialogueState(Struct, array_like=True):
    """All of a dialogue that changes. What follows `memories` is for tool loops."""

    draft_state: DraftState
    attempt: int = 1
    memories: tuple[str, ...] = ()
    step: int = 0
    notes: steps.Notes = steps.Notes()
    turn: str = ""  # the model's last step, as it is shown again
    observation: str = ""
    results: tuple[tuple[str, Row, Value], ...] = ()  # of the calls that succeeded
    checklist: steps.Checklist = ()


class Judgement(Struct, frozen=True):
    corrections: tuple[Correction, ...]
    facts: tuple[tuple[str, Row], ...] = ()
    proposal: Proposal | None = None
    failed_law: str | None = None

    @property
    def sound(self) -> bool:
        return not objections(self.corrections)


class Dialogue:
    def __init__(
        self, compiled: CompiledPrompt, args: Row, progress: DialogueState, reply_rules: ReplyRules
    ) -> None:
        """Raises Fault if the prompt's text or patterns cannot be worked out."""
        self.compiled, self.args, self.progress = compiled, args, progress
        self._reply_rules = reply_rules
        self.task = compiled.task(args)
        self._given = compiled.given_patterns(args)
        self._fixed = {slot: compiled.fixed(slot, args) for slot in compiled.slots}

    @property
    def steps_left(self) -> int:
        return self.compiled.prompt.steps - self.progress.step

    def request(self, beliefs: Beliefs) -> Request:
        """The task, then at most one turn of the model's and one reply to it."""
        relations = self.compiled.relations
        given = [(relations[n], row) for n, rows in self._known(beliefs).items() for row in rows]
        question = wording.question(self.task, given, self.progress.memories)
        messages = (*self.compiled.opening, ("user", question), *self._last_exchange())
        return Request(self.compiled.prompt.name, self.args, messages, self.compiled.schema)

    def _last_exchange(self) -> tuple[Message, ...]:
        now, state = self.progress, self.progress.draft_state
        draft = state.garbled or state.draft
        rejection = wording.rejection(state.open, self._locked())
        if now.observation:
            reply = wording.observation(now.observation, last=self.steps_left == 1)
            if state.open:
                reply += f"\n\nYour earlier answer: {draft}\n{rejection}"
            return ("assistant", now.turn), ("user", reply)
        if not state.open:
            return ()
        if self.compiled.tools:
            draft = now.turn or self._own_turn("", f'{{"answer": {draft}}}')
        return ("assistant", draft), ("user", rejection)

    def _locked(self) -> list[str]:
        return (
            []
            if self.compiled.prompt.revise_all
            else self.progress.draft_state.locked(self.compiled.slots)
        )

    def _known(self, beliefs: Beliefs) -> dict[str, dict[Row, None]]:
        return self.compiled.known(self._given, beliefs)

    def answer(self, text: str, truncated: bool, beliefs: Beliefs, laws: Laws) -> Judgement:
        """Judge a raw reply to a prompt without tools."""
        try:
            return self.judge(self._object_in(text, truncated, self.compiled.keys), beliefs, laws)
        except Malformed as error:
            flaw = malformed(str(error))
            # Some providers refuse a turn with nothing in it.
            garbled = (
                clip(self._reply_rules.markings.after(text).strip(), MAX_QUOTED) or "(nothing)"
            )
            self.progress.draft_state = replace(
                self.progress.draft_state, garbled=garbled, flaw=flaw
            )
            return Judgement((flaw,))

    def judge(self, data: object, beliefs: Beliefs, laws: Laws) -> Judgement:
        """Judge an answer against the beliefs as they are now. Raises Malformed."""
        compiled = self.compiled
        if not isinstance(data, dict):
            raise Malformed("the answer must be a JSON object")
        refuse_other_keys(data, compiled.keys, "the answer")
        draft = dict(data)
        rows = {slot: self._read(slot, draft) for slot in compiled.slots}
        proposal = None
        if compiled.proposals and draft.get(compiled.proposal_key) is not None:
            proposal = compiled.proposals.read(draft[compiled.proposal_key])

        found = [*self._keep_locked(draft, rows), *self._check_slots(rows)]
        found += unseen(compiled.relations, self._given, beliefs)
        shown = self._shown(rows, beliefs)
        for judge in compiled.judges:
            found += judge.judge(shown)
        refusal = self._check_proposal(proposal, laws)
        corrections = in_order([*found, *filter(None, [refusal])])

        facts = tuple([(slot, row) for slot in rows for row in rows[slot]])
        judgement = Judgement(corrections, facts, proposal, refusal.law if refusal else None)
        self.progress.draft_state = (
            DraftState() if judgement.sound else DraftState(_written(draft), corrections)
        )
        return judgement

    def _read(self, slot: str, draft: dict[str, Any]) -> tuple[Row, ...]:
        return self.compiled.slots[slot].read(draft.get(slot), self._fixed[slot])

    def _keep_locked(
        self, draft: dict[str, Any], rows: dict[str, tuple[Row, ...]]
    ) -> Iterator[Correction]:
        """Put back each slot that no open correction lets change."""
        state = self.progress.draft_state
        earlier = json.loads(state.draft or "{}")
        for slot in self._locked():
            kept = self._read(slot, earlier)
            if slot in draft and set(rows[slot]) != set(kept):
                reason = "no correction concerned it, so its change was dropped"
                yield Correction("discarded", slot, reason)
            draft[slot], rows[slot] = earlier.get(slot) or [], kept

    def _check_slots(self, rows: dict[str, tuple[Row, ...]]) -> Iterator[Correction]:
        for name, slot in self.compiled.slots.items():
            if not rows[name] and not slot.optional:
                yield Correction("missing", name, f"{name} must not be empty")
            for row in rows[name]:
                for reason in out_of_range(slot.columns, row, name):
                    yield Correction("gap", name, reason, "range")

    def _shown(
        self, rows: dict[str, tuple[Row, ...]], beliefs: Beliefs
    ) -> dict[str, dict[Row, None]]:
        shown = self._known(beliefs)
        facts = [("subject", self.args), *((slot, row) for slot in rows for row in rows[slot])]
        for tool, args, value in self.progress.results:
            facts.append((tool, args if value is None else (*args, value)))
        for name, row in facts:
            shown.setdefault(name, {})[row] = None
        return shown

    def _check_proposal(self, proposal: Proposal | None, laws: Laws) -> Correction | None:
        form, key = self.compiled.proposals, self.compiled.proposal_key
        if form is None:
            return None
        if proposal is None:
            return Correction("missing", key, f"{show(key)} must name a plan and a goal")
        if reason := form.undeclared(proposal):
            return Correction("gap", key, reason, "declared")
        law = laws(proposal)
        return None if law is None else Correction("gap", key, proposal.refusal(law), law)

    def step(self, text: str, truncated: bool) -> steps.ToolStep:
        """Read a raw reply in a tool loop, and take up its notes. Raises Malformed."""
        now = self.progress
        now.step += 1
        now.observation = ""
        try:
            data = self._object_in(text, truncated, [*steps.KEYS, *self.compiled.keys])
            if data and all(key in self.compiled.keys for key in data):
                data = {"answer": data}
            step = steps.read_step(data, now.notes)
        except Malformed:
            now.turn = self._own_turn("", "null")
            raise
        now.notes = step.notes
        if step.checklist is not None and self._reply_rules.checklists:
            now.checklist = step.checklist
        now.turn = self._own_turn(step.thought, _written(step.action))
        return step

    def _own_turn(self, thought: str, action: str) -> str:
        """Only a prompt that keeps a checklist shows the model its own again."""
        checklist = self.progress.checklist if self.compiled.prompt.checklist else None
        return steps.write_step(self.progress.notes, thought, action, checklist)

    def repeated(self, tool: str, args: Row) -> str | None:
        """The observation to give if this call would complete the same round of calls twice.

        Only successful calls count, so one that failed may be tried again.
        """
        assert self.compiled.tools is not None
        if tool in self.compiled.tools.repeatable:
            return None
        longest = self._reply_rules.longest_cycle
        recent = self.progress.results[-2 * longest :]
        calls = [*(result[:2] for result in recent), (tool, args)]
        if not (n := repeated_round(calls, longest)):
            return None
        return wording.repeat(*recent[-1]) if n == 1 else wording.cycle(n, *recent[-n])

    def _object_in(self, text: str, truncated: bool, keys: list[str]) -> dict[str, Any]:
        if truncated:
            raise Malformed("the answer was cut short at the token limit; write a shorter one")
        return find_object(text, keys, self._reply_rules.markings)


def repeated_round(calls: list[tuple[str, Row]], longest: int) -> int:
    """The length of the round of calls that the last one would complete twice, or 0."""
    return next((n for n in range(1, longest + 1) if calls[-n:] == calls[-2 * n : -n]), 0)


def _written(data: dict[str, Any]) -> str:
    return clean_text(json.dumps(data, ensure_ascii=False))
