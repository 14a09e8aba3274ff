"""Prompts, and theories as the experts of one prompt."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from lang.analysis.strata import check_strata
from lang.check import beliefs
from lang.check.clauses import CONVERSATION_CLAUSES, PROMPT_CLAUSES, clauses_of
from lang.check.conditions import Conditions
from lang.check.constants import at_least, column_name, known
from lang.check.context import Columns, Context, Scope, unique
from lang.check.declarations import Declarations
from lang.check.goals import plan_named
from lang.check.settings import bare_names
from lang.check.typing_rules import fits
from lang.diagnostics import either, quote
from lang.ir.agents import REPLY, Expert, Prompt, RelationSchema, Slot
from lang.ir.logic import Atom, Const
from lang.ir.processes import Column
from lang.ir.walk import atoms
from lang.syntax.tree import Node
from lang.types import CHANNEL, INT, STRING

DEFAULT_STEPS = 8
DEFAULT_WINDOW = 100_000
_LONGEST_NAME = 64
OBJECTIONS = ("gap", "missing")
_OBJECTION = (Column("slot", STRING), Column("reason", STRING))

# Gives a theory's declarations and a context with its constants, or reports why it cannot.
Theories = Callable[[Node], tuple[Declarations, Context] | None]


def supplied_by_asking(context: Context, prompt: Node) -> dict[str, Columns]:
    """The relations that only an expert has: the prompt's subject, and the calls of its tools."""
    found = {"subject": context.prompts[prompt.name]}
    if prompt.kind == "conversation":
        found[REPLY] = (Column("text", STRING),)
    for tool in prompt.inside("tools"):
        if action := context.actions.get(tool.name):
            result = (Column("result", action.result),) if action.result else ()
            found[tool.name] = action.params + result
    return found


def lower_prompt(context: Context, node: Node, theories: Theories) -> Prompt:
    if converses := node.kind == "conversation":
        clauses = clauses_of(context, node, CONVERSATION_CLAUSES, ["text"])
        _check_conversation(context, node)
    else:
        clauses = clauses_of(context, node, PROMPT_CLAUSES, ["text", "judged"])
    rule, scope, params = Conditions(context), Scope(), context.prompts[node.name]
    for param, column in zip(node.inside("params"), params, strict=True):
        rule.bind(column_name(param), column.type, scope, "parameter")
    text = clauses["text"].parts[0] if "text" in clauses else Node("STRING", node.span)
    given = tuple(_pattern(rule, term, scope) for term in node.inside("given"))
    slots = _slots(rule, node, scope)
    tools = unique(bare_names(context, node.inside("tools")), context.report, "the tool")
    for tool in tools.values():
        if tool.name not in context.actions:
            context.unknown(tool, "action", context.actions, "a tool is an `action`: declare it")
    if "steps" in clauses and not (tools or converses):
        advice = "add `tools`; to ask again, write `attempts`"
        context.report.error(clauses["steps"].span, "`steps` limits the use of tools", advice)
    if "checklist" in clauses and not (tools or converses):
        message = "a checklist is part of the state of a tool loop"
        context.report.error(clauses["checklist"].span, message, "add `tools`, or remove it")
    if not (converses or slots or tools or "proposes" in clauses):
        message = f"the prompt {quote(node.name)} asks for nothing"
        context.report.error(node.head.span, message, "add `answer` and a belief, or `proposes`")

    supplied = {
        atom.relation: context.relations[atom.relation].columns
        for atom in (*given, *(slot.atom for slot in slots))
        if atom.relation in context.relations
    }
    supplied = supplied_by_asking(context, node) | supplied
    experts = []
    for name in unique(node.inside("judged"), context.report, "the expert").values():
        if found := theories(name):
            experts.append(lower_expert(*found, supplied, name, node.name))
            _check_slot_names(context, experts[-1], slots if "proposes" not in clauses else ())

    def number(kind: str, least: int, default: int) -> int:
        clause, word = clauses.get(kind), f"`{kind.removeprefix('context_')}`"
        value = at_least(context, clause.parts[0], INT, least, word) if clause else None
        return default if value is None else int(value)

    turns = [known(context, turn, STRING, "an example") or "" for turn in node.inside("example")]
    return Prompt(
        name=node.name,
        params=params,
        text=rule.typed(text, scope, STRING, "the text of a prompt"),
        given=given,
        slots=slots,
        experts=tuple(experts),
        attempts=number("attempts", 1, 1),
        revise_all="revise" in clauses,
        proposes=_proposes(context, node),
        tools=tuple(tools),
        steps=number("steps", 1, DEFAULT_STEPS),
        recall=number("recall", 0, 0),
        examples=tuple(zip(turns[::2], turns[1::2], strict=True)),
        span=node.span,
        checklist="checklist" in clauses,
        conversation=converses,
        window=number("context_window", 1, DEFAULT_WINDOW) if converses else 0,
    )


def _check_conversation(context: Context, node: Node) -> None:
    report = context.report
    for example in node.all("example"):
        report.error(example.span, "`conversation` cannot have `example`", "put it in the `text`")
    for use in (*node.inside("given"), *node.inside("tools")):
        if use.name == REPLY and node.find("judged"):
            message = f"the experts of a conversation see the model's reply as `{REPLY}`"
            report.error(use.span, message, "give this another name")
    for tool in node.inside("tools"):
        action = context.actions.get(tool.name)
        for name in (action.name, *(param.name for param in action.params)) if action else ():
            if not name.isascii() or len(name) > _LONGEST_NAME:
                message = f"providers refuse {quote(name)} as the name of a tool or its parameter"
                report.error(tool.span, message, f"use at most {_LONGEST_NAME} ASCII characters")


def _pattern(rule: Conditions, term: Node, scope: Scope) -> Atom:
    """A bare name stands for all of its relation."""
    relation = rule.context.relation(term)
    if term.kind == "NAME":
        return Atom(term.name, (None,) * len(relation.columns if relation else ()), term.span)
    for arg in term.all("NAME")[1:]:
        rule.lapsed[arg.name] = "use a parameter of the prompt, or `_` for any value"
    columns = rule.context.columns_for(term, relation.columns if relation else None)
    return Atom(term.name, rule.head(term, columns, scope), term.span)


def _slots(rule: Conditions, node: Node, scope: Scope) -> tuple[Slot, ...]:
    written = [
        slot
        for clause in node.all("answer", "optional")
        for slot in (clause.parts if clause.kind == "answer" else (clause,))
    ]
    slots = []
    for slot in unique(written, rule.report, "the slot").values():
        term = slot.parts[0] if slot.kind == "optional" else slot
        relation = rule.context.asserted(term, "be a slot of an answer")
        for column in relation.columns if relation else ():
            if column.name == "position" and not fits(INT, column.type.base):
                message = f"`position` of {quote(term.name)} is filled in from the answer's order"
                rule.report.error(term.span, message, "make that column an Int, or rename it")
        slots.append(Slot(_pattern(rule, term, scope), slot.kind == "optional"))
    return tuple(slots)


def _proposes(context: Context, node: Node) -> tuple[str, ...]:
    plans = unique(node.inside("proposes"), context.report, "the proposal")
    for plan in plans.values():
        if any(c.type.base == CHANNEL for c in context.plans.get(plan_named(context, plan), ())):
            message = f"a model cannot propose {quote(plan.name)}, which takes a channel"
            context.report.error(plan.span, message, "propose a plan that calls it")
    return tuple(plans)


def _check_slot_names(context: Context, expert: Expert, slots: tuple[Slot, ...]) -> None:
    names = [slot.atom.relation for slot in slots]
    for law in expert.laws if names else ():
        slot = law.head.args[0] if law.head.relation in OBJECTIONS and law.head.args else None
        word = slot.value if isinstance(slot, Const) else None
        if isinstance(word, str) and word != "*" and word not in context.relations:
            advice = context.report.similar(word, names) or f"name {either(names)}"
            message = f"this objection names {quote(word)}, which is not a slot"
            context.report.warn(law.head.span, message, advice)


def lower_expert(
    declarations: Declarations,
    context: Context,
    supplied: Mapping[str, Columns],
    use: Node,
    prompt: str,
) -> Expert:
    """`use` is where the prompt names the theory."""
    report = context.report
    beliefs.declare_beliefs(context, declarations)
    for name, columns in {**supplied, **dict.fromkeys(OBJECTIONS, _OBJECTION)}.items():
        own = context.relations.setdefault(
            name, RelationSchema(name, columns, True, None, use.span)
        )
        bases = [column.type.base for column in own.columns]
        if len(bases) != len(columns) or not all(map(fits, (c.type.base for c in columns), bases)):
            message = (
                f"{quote(name)} has other columns in {quote(prompt)}, which this theory judges"
            )
            report.error(own.span, message, f"there it is `{beliefs.show_columns(name, columns)}`")
    context.advice = (
        f"declare it with `def`, and supply it by `given` or `fact` for {quote(prompt)}"
    )
    beliefs.infer_relations(context, declarations)
    facts, axioms = beliefs.lower_facts(context, declarations)
    laws = beliefs.lower_laws(context, declarations) + axioms
    check_strata(laws, {}, report)

    read = {
        atom.relation: atom for law in laws for part in (law.head, law.body) for atom in atoms(part)
    }
    has_rows = {*supplied, *OBJECTIONS, *(name for name, _ in facts)}
    has_rows |= {law.head.relation for law in laws}
    has_rows |= {term.name for node in declarations.of("fact") for term in node.parts}
    for name in read:
        if name not in has_rows and name in context.relations and not report.unparsed:
            report.error(
                use.span,
                f"the expert {quote(use.name)} reads {quote(name)}, which nothing supplies",
                f"add `given {name}` to {quote(prompt)}, or give the theory facts for it",
            )
    for node in declarations.of("law"):
        for inner in node.walk():
            if inner.kind in ("held", "sourced", "refuted"):
                word = "from` or `trust" if inner.kind == "sourced" else inner.kind
                advice = "derive this in the agent, and pass the result by `given`"
                report.error(
                    inner.span, f"an expert sees only facts, so it cannot use `{word}`", advice
                )
    used = read.keys() | {name for name, _ in facts}
    relations = {name: r for name, r in context.relations.items() if name in used}
    return Expert(use.name, relations, facts, laws)
