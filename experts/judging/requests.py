"""A request to a model, as plain data."""

from __future__ import annotations

from msgspec import Struct

from lang.values import Row

Message = tuple[str, str]  # a role ("system", "user" or "assistant") and its text

CHARACTERS_PER_TOKEN = 4


class Request(Struct, frozen=True, array_like=True):
    """`schema` is the answer's JSON Schema as text. `max_tokens` comes from the budget."""

    prompt: str
    args: Row
    messages: tuple[Message, ...]
    schema: str
    max_tokens: int | None = None

    @property
    def tokens(self) -> int:
        return sum(estimate_tokens(text) for _, text in self.messages)


def chat_messages(request: Request) -> list[dict[str, str]]:
    return [{"role": role, "content": text} for role, text in request.messages]


def estimate_tokens(text: str) -> int:
    """A rough count, for when no tokenizer has spoken. Bytes weigh other scripts fairly."""
    return -(-len(text.encode("utf-8", "replace")) // CHARACTERS_PER_TOKEN)
