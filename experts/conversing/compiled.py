"""A conversation, compiled once. It writes each request, reads each call and judges each reply."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from experts.conversing import wording
from experts.conversing.transcript import ModelMessage, ToolUse, Transcript, Turn
from experts.judging.columns import columns_schema, read_arguments
from experts.judging.corrections import Correction, in_order, objections
from experts.judging.dialogue import MAX_QUOTED, repeated_round
from experts.judging.extraction import Malformed
from experts.judging.prompts import Beliefs, Briefing, unseen
from experts.judging.requests import Chat, ChatMessage, ToolSpec, estimate_tokens
from experts.judging.tools import describe_tool
from experts.judging.wording import question
from lang.coercion import coerce
from lang.emit.fitting import fit
from lang.ir.agents import REPLY, CheckedAgent, Prompt
from lang.ir.processes import Column
from lang.types import INT, STRING
from lang.values import Fault, Row, Value, clean_text, to_python

LONGEST_RESULT, SHORTEST_CUT = 16_000, 1_000  # characters that are shown of one result

_READER_PARAMS = (Column("reference", STRING), Column("start", INT))


class WrittenTurn(NamedTuple):
    messages: tuple[ChatMessage, ...]
    tokens: int
    is_cut: bool  # some result in it is


class CompiledConversation(Briefing):
    def __init__(self, agent: CheckedAgent, prompt: Prompt) -> None:
        super().__init__(agent, prompt, [REPLY])
        self.actions = {name: agent.actions[name] for name in prompt.tools}
        self._judged_tools = {n for e in prompt.experts for n in e.relations if n in self.actions}
        self.reader = "read_result"  # the runtime's own tool, offered once a result has been cut
        while self.reader in agent.actions:
            self.reader += "_"
        self._cut = min(max(prompt.window, SHORTEST_CUT), LONGEST_RESULT)
        self._tools = tuple(
            ToolSpec(tool.name, tool.description, as_json(tool.parameters))
            for tool in map(describe_tool, self.actions.values())
        )
        reader_schema = as_json(columns_schema(_READER_PARAMS))
        self._reader = ToolSpec(self.reader, wording.READER_ABOUT, reader_schema)

    # Requests

    def instructions(self, args: Row, beliefs: Beliefs) -> str:
        known = self.known(self.given_patterns(args), beliefs)
        facts = [(self.relations[name], row) for name, rows in known.items() for row in rows]
        return question(self.task(args), facts, ())

    def chat(self, transcript: Transcript, written: list[WrittenTurn]) -> Chat:
        """Moves the window past the oldest whole turns. The last stays, however long it is.

        A turn that is over never changes, so `written` keeps those of the window for the next call.
        """
        *over, current = transcript.turns[transcript.start :]
        written += (self._write(turn, False) for turn in over[len(written) :])
        last = self._write(current, True)
        tokens, dropped = last.tokens + sum(turn.tokens for turn in written), 0
        while dropped < len(written) and tokens > self.prompt.window:
            tokens -= written[dropped].tokens
            dropped += 1
        del written[:dropped]
        transcript.move_window(transcript.start + dropped)
        turns = (*written, last)
        tools = (*self._tools, self._reader) if any(t.is_cut for t in turns) else self._tools
        tokens += sum(estimate_tokens(tool.name + tool.about + tool.schema) for tool in tools)
        messages = tuple(chain.from_iterable(turn.messages for turn in turns))
        return Chat(tools, messages, bool(self.judges), tokens)

    def _write(self, turn: Turn, current: bool) -> WrittenTurn:
        messages = tuple(self._messages(turn, current))
        is_cut = any(len(use.result) > self._cut for use in turn.uses())
        return WrittenTurn(messages, sum(message.tokens for message in messages), is_cut)

    def _messages(self, turn: Turn, current: bool) -> Iterator[ChatMessage]:
        """Of the refused replies only the latest is shown again, and only within its turn."""
        yield ChatMessage("user", turn.text)
        refused = [answer for answer in turn.answers if answer.corrections] if current else []
        for answer in turn.answers:
            to_correct = bool(refused) and answer is refused[-1]
            if answer.uses or to_correct or not answer.corrections:
                yield from self._exchange(answer, to_correct)

    def _exchange(self, answer: ModelMessage, to_correct: bool) -> Iterator[ChatMessage]:
        text = answer.text if to_correct or not answer.corrections else ""
        calls = tuple([(use.id, use.name, use.arguments) for use in answer.uses])
        if text or calls:  # providers refuse a message with nothing in it
            yield ChatMessage("assistant", text, calls, answer.reasoning)
        for use in answer.uses:
            told = self.excerpt(use)
            yield ChatMessage("tool", told, ((use.id, use.name, ""),), failed=use.status != "done")
        if to_correct:
            yield ChatMessage("user", wording.rejection(answer.corrections))

    def excerpt(self, use: ToolUse, start: int = 0) -> str:
        """As much of a result as the model is shown at once."""
        end, length = start + self._cut, len(use.result)
        if use.name == self.reader:  # it is an excerpt already
            return use.result
        more = wording.cut(self.reader, use.id, end, length) if end < length else ""
        note = wording.edited(as_json(use.args)) if use.edited and not start else ""
        return note + use.result[start:end] + more

    # Calls

    def read_call(self, name: str, arguments: str) -> tuple[Row, str]:
        """The arguments as the action takes them, and as a JSON object. Raises Malformed."""
        if name not in self.actions and name != self.reader:
            raise Malformed(wording.no_such_tool(self.actions))
        params = _READER_PARAMS if name == self.reader else self.actions[name].params
        args = read_arguments(params, parse_arguments(arguments), f"the call of {name}")
        return args, as_json({p.name: value for p, value in zip(params, args, strict=True)})

    def repeat(self, turn: Turn, use: ToolUse, longest_cycle: int) -> str | None:
        """What to tell the model if the call is not to be run again.

        Only this turn counts, since the user may ask for the same once more. A call that failed
        may be tried again, unless it may have taken effect.
        """
        if self.actions[use.name].repeatable:
            return None
        for each in turn.uses():
            if each.in_doubt and (each.name, each.args) == (use.name, use.args):
                return wording.repeat(1, each.result)
        done = [each for each in turn.uses() if each.status == "done"]
        length = repeated_round([(each.name, each.args) for each in (*done, use)], longest_cycle)
        return wording.repeat(length, done[-length].result) if length else None

    def read_on(self, transcript: Transcript, reference: str, start: int) -> str:
        """Raises Malformed."""
        for use in transcript.uses(transcript.start):
            if use.id == reference and use.name != self.reader and not use.open:
                if not 0 <= start < len(use.result):
                    raise Malformed(f"start must be from 0 to {len(use.result) - 1}")
                return self.excerpt(use, start)
        raise Malformed("no result has that reference")

    # Replies

    def judge(
        self, text: str, args: Row, transcript: Transcript, beliefs: Beliefs
    ) -> tuple[Correction, ...]:
        """The experts' objections to showing the text, by the beliefs as they are now."""
        if not self.judges:
            return ()
        given = self.given_patterns(args)
        shown = self.known(given, beliefs)
        shown |= {"subject": {args: None}, REPLY: {(text,): None}}
        for use in transcript.uses():
            if use.status == "done" and use.name in self._judged_tools:
                with suppress(Fault, ValueError):  # an upgrade has changed the tool's types
                    shown.setdefault(use.name, {})[self._fact(use)] = None
        found = [*unseen(self.relations, given, beliefs)]
        found += (correction for judge in self.judges for correction in judge.judge(shown))
        return tuple(objections(in_order(found)))

    def _fact(self, use: ToolUse) -> Row:
        action = self.actions[use.name]
        args = fit(use.name, action.params, use.args)
        if action.result is None:
            return args
        value = json.loads(use.result) if use.is_json else use.result
        return (*args, coerce(value, action.result, use.name))


def parse_arguments(arguments: str) -> Any:
    """Models send an object, that object within a JSON string, or nothing. Raises Malformed."""
    data: Any = arguments
    try:
        for _ in range(2):
            if isinstance(data, str):
                data = json.loads(data) if data.strip() else None
    except (ValueError, RecursionError):
        raise Malformed("the arguments are not one whole JSON object") from None
    return data


def as_json(value: Value) -> str:
    return clean_text(json.dumps(value, ensure_ascii=False, default=to_python))


def as_object(arguments: str) -> str:
    """Unreadable arguments as a short JSON object, which is all that providers take back."""
    try:
        data = parse_arguments(arguments)
        json_text = as_json(data) if isinstance(data, dict) else "{}"
    except (Malformed, RecursionError):
        return "{}"
    unfit = len(json_text) > MAX_QUOTED or "NaN" in json_text or "Infinity" in json_text
    return "{}" if unfit else json_text
