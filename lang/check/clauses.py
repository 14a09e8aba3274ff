"""The clauses that may follow a declaration, in any order."""

from __future__ import annotations

from collections.abc import Collection

from lang.check.context import Context
from lang.diagnostics import either
from lang.syntax.tree import Node

PROMPT_CLAUSES = (
    "text", "given", "answer", "optional", "judged", "attempts", "proposes", "tools", "steps",
    "recall", "revise", "checklist",
)  # fmt: skip
CONVERSATION_CLAUSES = ("text", "given", "judged", "tools", "steps", "context_window")
CLAUSES = (
    "when", "because", "cite", "expires", "safe", "priority", "reachable", "worth", "uses", "retry",
    "after", "initially", "requires", "approval", "within", "idempotent", "repeatable", "timeout",
    "restore", "keeps",
    "about", "gives", "confirmation", "closes", "context_window", *PROMPT_CLAUSES,
)  # fmt: skip
_WRITTEN = {
    "when": "when` or `while",
    "reachable": "reachable by",
    "approval": "needs approval",
    "confirmation": "needs confirmation",
    "revise": "revise all",
    "checklist": "keeps checklist",
    "context_window": "window",
}
_REPEATABLE = (
    "uses", "requires", "gives", "given", "answer", "optional", "judged", "proposes", "tools",
    "keeps",
)  # fmt: skip
_IN_ACTIONS = {
    "because": "put one right after the `requires` that it explains",
    "cite": "put one right after the `requires` that it is the authority for",
    "when": "put one right after a `gives`; a condition for the call itself is a `requires`",
}
_MISSING = {
    "because": ("has no `because`", 'add `because "…"`: the reason goes in the journal'),
    "when": ("has no condition", "add `when` and a condition"),
    "text": ("has no `text`", 'add `text "…"` with what the model is to do'),
    "judged": ("has no `judged by`", "name the theories that judge the answer: `judged by Theory`"),
}


def clauses_of(
    context: Context, node: Node, allowed: Collection[str], required: Collection[str] = ()
) -> dict[str, Node]:
    """A declaration's clauses by kind; one that is misplaced, repeated or missing is reported."""
    found: dict[str, Node] = {}
    for clause in node.all(*CLAUSES):
        word = f"`{_WRITTEN.get(clause.kind, clause.kind)}`"
        if node.kind == "action" and clause.kind in _IN_ACTIONS:
            message = f"`{clause.kind}` is out of place"
            context.report.error(clause.span, message, _IN_ACTIONS[clause.kind])
        elif clause.kind not in allowed:
            options = [f"`{_WRITTEN.get(kind, kind)}`" for kind in allowed]
            advice = f"it may have {either(options)}" if options else "remove it"
            context.report.error(clause.span, f"`{node.kind}` cannot have {word}", advice)
        elif found.setdefault(clause.kind, clause) is not clause and clause.kind not in _REPEATABLE:
            advice = "join the conditions with `and`" if clause.kind == "when" else "remove one"
            context.report.error(clause.span, f"{word} is given twice", advice)
    for kind in required:
        if kind not in found:
            message, advice = _MISSING[kind]
            context.report.error(node.span, f"this `{node.kind}` {message}", advice)
    return found
