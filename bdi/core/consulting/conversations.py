"""One agent's conversations, and their transcripts, which outlast any one `converse`.

A conversation is known by its name and arguments. Begun again, it goes on from where it was,
unless it was closed: then a new user is there, and it starts empty.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec

from bdi.core.consulting.conversation import Conversation, ConversationSnapshot
from bdi.core.consulting.model_wait import AskContext, frozen
from bdi.core.consulting.token_budget import TokenBudget
from bdi.core.messages import means
from bdi.protocol.inputs import Addressee
from experts.conversing.compiled import CompiledConversation
from experts.conversing.transcript import ToolUse, Transcript
from lang.values import SECOND, Fault, Row, show_term
from plans.running.tasks import STOPPED, Task

MAX_ENDED = 100  # transcripts kept of conversations that no plan holds

Item = dict[str, Any]


class Conversations:
    def __init__(
        self, compiled: dict[str, CompiledConversation], context: AskContext, budget: TokenBudget
    ) -> None:
        self.compiled, self._context, self._budget = compiled, context, budget
        self._transcripts: dict[tuple[str, Row], Transcript] = {}  # the last begun comes last
        self._holders: dict[tuple[str, Row], Conversation] = {}
        context.messages.closers.append(self._close_ended)

    def _holder(self, key: tuple[str, Row]) -> Conversation | None:
        holder = self._holders.get(key)
        return None if holder is None or holder.over else holder

    def converse(self, task: Task, name: str, args: Row) -> None:
        """Raises Fault if its text cannot be worked out, or another plan holds it."""
        key, compiled = (name, args), self.compiled[name]
        if self._holder(key) is not None:
            raise Fault(f"another plan is holding the conversation {show_term(name, args)}")
        compiled.task(args)
        compiled.given_patterns(args)
        transcript = self._transcripts.pop(key, None)
        if transcript is None or transcript.verdict == "closed":
            transcript = Transcript()
        transcript.verdict, self._transcripts[key] = "", transcript
        task.blocked = STOPPED
        conversation = self._hold(task, key, self._context.recorder.progress.next_id())
        self._forget_oldest()
        conversation.begin()
        if task.blocked is STOPPED:  # else it ended at once
            task.blocked = conversation

    def _hold(self, task: Task, key: tuple[str, Row], first: int) -> Conversation:
        about = self.compiled[key[0]], key[1], self._transcripts[key], first
        self._holders[key] = Conversation(self._context, self._budget, task, *about)
        return self._holders[key]

    def _forget_oldest(self) -> None:
        if len(self._transcripts) > MAX_ENDED + len(self._context.messages.listeners) + 1:
            oldest = next(key for key in self._transcripts if self._holder(key) is None)
            del self._transcripts[oldest]
            self._holders.pop(oldest, None)

    def _close_ended(self, to: Addressee) -> bool:
        closed = False
        for key, transcript in self._transcripts.items():
            meant = means(to, self._context.recorder.qualified(key[0]), key[1])
            if meant and transcript.verdict != "closed" and self._holder(key) is None:
                transcript.verdict, closed = "closed", True
        return closed

    def describe(self) -> Iterator[Item]:
        """See `list_conversations`."""
        for (name, args), transcript in self._transcripts.items():
            holder = self._holder((name, args))
            yield {
                "agent": self._context.recorder.label,
                "name": name,
                "args": args,
                "text": show_term(name, args),
                "state": "ended" if holder is None else holder.state,
                "verdict": transcript.verdict,
                "waiting": [] if holder is None else [message.text for message in holder.waiting],
                "messages": list(self._messages(transcript)),
            }

    def _messages(self, transcript: Transcript) -> Iterator[Item]:
        for place, turn in enumerate(transcript.turns):
            inside = {"in_window": place >= transcript.start}
            user = {"role": "user", "at": turn.at / SECOND, "text": turn.text, "who": turn.who}
            yield user | inside
            for answer in turn.answers:
                yield inside | {
                    "role": "assistant",
                    "at": answer.at / SECOND,
                    "text": answer.text,
                    "shown": bool(answer.text) and not answer.corrections,
                    "corrections": [correction.cited for correction in answer.corrections],
                    "calls": [self._call(use) for use in answer.uses],
                }

    def _call(self, use: ToolUse) -> Item:
        status: str = use.status
        if use.open and (call := self._context.calls.open.get(use.call)) is not None:
            status = "pending" if call.pending else "sent"
        return {
            "id": use.call or None,
            "name": use.name,
            "arguments": msgspec.json.decode(use.arguments),
            "status": status,
            "result": None if use.open else use.result,
        }

    def reset(self) -> None:
        self._transcripts.clear()
        self._holders.clear()

    def snapshot(self) -> tuple[Any, ...]:
        return self._budget.turns, frozen(list(self._transcripts.items()))

    def restore(self, data: tuple[Any, ...]) -> None:
        """Comes before `restore_conversation`."""
        self._budget.allow_turns(data[0])
        saved = msgspec.convert(data[1], list[tuple[tuple[str, Row], Transcript]])
        self._transcripts = {key: each for key, each in saved if key[0] in self.compiled}

    def restore_conversation(self, task: Task, data: tuple[Any, ...]) -> Conversation:
        saved = msgspec.convert(data, ConversationSnapshot)
        conversation = self._hold(task, (saved.prompt, saved.args), saved.first)
        conversation.restore(saved)
        return conversation
