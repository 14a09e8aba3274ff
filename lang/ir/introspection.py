"""`intending Goal(…)` and `running Plan(…)` are atoms, of relations that deliberation keeps.

Each relation is named as it is written. The space keeps it apart from the program's own.
"""

from __future__ import annotations

INTENDING, RUNNING = "intending", "running"
WORDS = (INTENDING, RUNNING)


def state_relation(word: str, name: str) -> str:
    return f"{word} {name}"


def state_read_by(relation: str) -> tuple[str, str] | None:
    """The inverse of `state_relation`."""
    word, found, name = relation.partition(" ")
    return (word, name) if found and word in WORDS else None
