"""The words of a syntax error: what was found, what could have come, and the likely slip."""

from __future__ import annotations

from lang.diagnostics import Reporter, either, quote
from lang.syntax.literals import UNITS
from lang.syntax.states import Stack, States
from lang.syntax.tokens import END, RESERVED
from lang.syntax.tree import Node

_OPERATORS = {"+", "-", "*", "/", "//", "%", "=", "!=", "<", "<=", ">", ">=", "and", "or"}
_POSTFIXES = {".", "[", "with", "in", "??"}
_SECOND_USES = {"_EMPTY", "_MAP", "_IF_OPERAND", "_PAIR", "RECORD_NAME"}
_VALUES = {"NAME", "NUMBER", "STRING", "WILD", "true", "false", "(", "-", "+"}
_CONDITIONS = _VALUES | {
    "not",
    "held",
    "refuted",
    "unknown",
    "attending",
    "intending",
    "running",
    "called",
    "B",
}
_DESCRIBED = {
    "NAME": "a lower_case name",
    "CAP": "a Capitalised name",
    "STRING": "a string",
    "WILD": "`_`",
    END: "the end",
}
_STEP_FORMS = {
    "if": "if condition { … } else { … }",
    "for": "for condition { … }",
    "try": "try { … } else why { … }",
    "match": "match value { when 1 => …  other => … }",
    "log": 'log "level is {m}"',
    "let": "let name = value",
    "tell": "tell receiver belief(…)",
    "untell": "untell receiver belief(…)",
    "on": "on exit := …",
}
_FORMS = {
    "import": 'import "other.bdi"',
    "const": "const limit = 5",
    "type": "type Percent = Float in 0..100",
    "record": "record Item { name: String, price: Float, note: String? }",
    "fn": "fn double(x: Int): Int = 2 * x",
    "agent": "agent Name { … }",
    "theory": "theory Name { … }",
    "system": 'system Line { north = Station("n") }',
    "plan": "plan Name(n: Int) := step ; step",
    "belief": "belief level(tank: String, latest metres: Float)",
    "def": "def level(tank: String, metres: Float)",
    "fact": 'fact level("north", 0)',
    "law": "law name = condition => conclusion",
    "trust": 'trust sensor "backup" 0.8',
    "refute": 'refute belief(…) when condition because "why"',
    "assume": 'assume condition because "why"',
    "never": 'never condition because "why"',
    "calendar": 'calendar "Europe/Berlin"',
    "accept": "accept belief from model",
    "sensed": "sensed level, door_open",
    "input": "input parts: Int",
    "drive": "drive horn = true while condition",
    "output": "output valve: Bool safe false",
    "channel": "channel handover: Int",
    "action": "action weigh(crate: String) : Float",
    "commit": "commit single_minded",
    "desire": "desire Goal while condition",
    "intend": "intend Plan for Goal when condition",
    "achieved": "achieved Goal when condition",
    "impossible": 'impossible Goal when condition because "why"',
    "suspend": 'suspend Goal while condition because "why"',
    "attention": "attention Focus initially",
    "_WHEN_ATTEND": "when condition attend Focus",
    "reconsider": "reconsider on change",
    "choose": "choose softmax 0.5",
    "reward": "reward Plan positive when condition",
    "budget": "budget asks 50, time 8h",
    "grace": "grace 10s",
    "prompt": 'prompt Name { text "…" answer belief judged by Theory }',
    "conversation": 'conversation Name { text "…" tools action }',
}


def complain(states: States, stack: Stack, index: int, report: Reporter) -> None:
    token, before = states.tokens[index], states.tokens[index - 1]
    expected = states.expected(stack)
    if before.value == "then" and token.kind in ("SKIP", "STOP", "CAP"):
        advice = f"the form is `{_STEP_FORMS['if']}`"
        return report.error(before.span, "`then` is followed by a value, not by a step", advice)
    if _is_reserved_as_name(token, states.tokens[min(index + 1, len(states.tokens) - 1)], expected):
        return _reserved(token, report)
    is_name = token.kind == "<-" or (token.kind in ("->", ",", ")") and "NAME" in expected)
    if before.text in RESERVED and is_name:
        return _reserved(before, report)
    if token.kind == END and "}" in expected:
        opening = _unclosed(states.tokens, index)
        return report.error(opening.span, "this `{` is never closed", "add the missing `}`")
    if before.kind == "NAME" and "<-" in expected:
        # A word that starts a step is read as a value to send, so the slip shows one token late.
        steps = states.expected(stack[1]) & states.table.keywords
        if guess := report.similar(before.value, steps):
            return report.error(before.span, f"unknown step {quote(before.text)}", guess)
    found = "the end of the text" if token.kind == END else quote(token.text.split("\n")[0])
    message = f"expected {_describe(expected)}, but found {found}"
    advice = _slip(states, stack, index, expected, report) or _form(states, stack, index)
    return report.error(token.span, message, advice)


def _is_reserved_as_name(token: Node, following: Node, expected: set[str]) -> bool:
    if token.text not in RESERVED or ("CAP" if token.text.isupper() else "NAME") not in expected:
        return False
    return "NUMBER" not in expected or following.kind in (",", ")", "<-", "->")


def _reserved(token: Node, report: Reporter) -> None:
    message = f"`{token.text}` is a reserved word and cannot be a name"
    report.error(token.span, message, f"choose another name, such as `{token.text}_`")


def _unclosed(tokens: list[Node], index: int) -> Node:
    depth = 0
    for token in reversed(tokens[:index]):
        depth += (token.kind == "{") - (token.kind == "}")
        if depth > 0:
            return token
    return tokens[index]


def _describe(expected: set[str]) -> str:
    if "SKIP" in expected:
        return "a step of a plan"
    if "NUMBER" in expected and "belief" not in expected:
        return "a condition or a value" if expected >= _CONDITIONS else "a value"
    if "chan" in expected:
        return "a type"
    if "belief" in expected:
        return "`;` or a new declaration" if "||" in expected else "a declaration"
    if "judged" in expected:
        return f"a clause of the {'conversation' if 'window' in expected else 'prompt'} or `}}`"
    rest = expected - {"_TRUST_OF", "from", "B", "latest", "?"} - _SECOND_USES
    if "*" in expected:
        rest -= _OPERATORS | _POSTFIXES | {"("}
    if "||" in expected:
        rest -= {"||", "[]", "interrupt"}
    if "=" in rest:
        rest -= {":=", "=>"} if "{" not in rest else {"=", "=>"}
    return either(sorted(_DESCRIBED.get(symbol, f"`{symbol}`") for symbol in rest or expected))


def _slip(
    states: States, stack: Stack, index: int, expected: set[str], report: Reporter
) -> str | None:
    token, before = states.tokens[index], states.tokens[index - 1]
    word = token.value if token.kind in ("NAME", "CAP") else None
    if before.kind == "NUMBER" and word in UNITS:
        return f"a duration has no space: `{before.text}{word}`"
    if (before.kind == "(" and states.tokens[index - 2].value in states.records) or (
        token.kind in (":", ",", ")") and expected == {"="}
    ):
        return 'each field is given by its name, as in `Item(name = "a", price = 2.5)`'
    if token.kind == "not" and states.tokens[index + 1].value == "in":
        return "write `not x in xs`"
    if token.kind == "//":
        return "a comment starts with `--`"
    after = states.advance(stack, ";") if "||" in expected else None
    if after and (token.kind in ("<-", "->") or states.survives(after, index, 3)):
        return "put `;` between the steps of a plan"
    if word and (guess := report.similar(word, expected & states.table.keywords)):
        return guess
    if token.kind == "CAP" and "NAME" in expected:
        lower = quote(token.text[0].lower() + token.text[1:])
        return f"beliefs, channels, actions and variables start in lower case: {lower}"
    if token.kind == "NAME" and "CAP" in expected:
        upper = quote(token.text[0].upper() + token.text[1:])
        return f"agents, goals, plans, theories, prompts, foci and types are Capitalised: {upper}"
    if token.kind in (",", "||", "|") and "and" in expected and "||" not in expected:
        return "conditions are joined by `and` and `or`"
    if "<-" in expected and before.value in ("while", "loop", "repeat"):
        return "a plan loops by calling itself at its end"
    if "->" in expected and states.tokens[index - 2].kind == "=":
        return "a value is named by `let name = value`"
    if "->" in expected:
        return "a value alone is no step: send it with `->`, or put `do` or `believe` before a name"
    if token.kind in ("}", ")") and END in expected:
        return f"this `{token.kind}` closes nothing: remove it"
    if "chan" in expected:
        return (
            'the types are Int, Float, Bool and String, `Int in 0..9` and `"open" | "shut"`; '
            "also `[T]`, `{String: T}`, `T?` and records"
        )
    return None


def _form(states: States, stack: Stack, index: int) -> str:
    """How the step or declaration that is being read is written."""
    actions = states.table.actions
    while stack[1] is not None:
        below = actions[stack[1][0]]
        if "<numbered>" in below and below.get("for") == stack[0]:
            return "the form is `for n in 1..5 { worker = Worker(n) }`, with no `for` inside"
        for keyword, form in (_FORMS if "<declaration>" in below else _STEP_FORMS).items():
            if below.get(keyword) == stack[0]:
                return f"the form is `{form}`"
        stack = stack[1]
    if stack[0] == states.table.starts["condition"]:
        return 'a condition looks like `level("north", m) and m < 4`'
    return "a declaration starts with a word such as agent, belief, law, desire, intend or plan"
