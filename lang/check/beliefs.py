"""Beliefs, facts, laws, `refute` and `never`, for an agent or for a theory used as an expert."""

from __future__ import annotations

from collections import defaultdict, deque

from msgspec.structs import replace

from lang.check.clauses import clauses_of
from lang.check.conditions import Conditions
from lang.check.constants import columns_of, constant, duration, known
from lang.check.context import Columns, Context, Scope, report_twice
from lang.check.declarations import Declarations
from lang.check.typing_rules import widest
from lang.diagnostics import place, quote
from lang.ir.agents import Clause, Law, RelationSchema
from lang.ir.logic import TRUE, Atom, Cond, Const, Exists
from lang.ir.processes import Column
from lang.ir.walk import free
from lang.syntax.tree import Node
from lang.types import STRING, UNKNOWN
from lang.values import Row, show_term

Facts = tuple[tuple[str, Row], ...]


def declare_beliefs(context: Context, declarations: Declarations) -> None:
    """Blocks may declare one relation if they agree; the result has what each says of it."""
    firsts: dict[tuple[str, str], Node] = {}
    for node in declarations.of("def", "belief"):
        name, clauses = node.name, clauses_of(context, node, ["expires"])
        expires = duration(context, clauses.get("expires"))
        relation = RelationSchema(name, columns_of(context, node), True, expires, node.span)
        first = firsts.setdefault((declarations.owner(node), name), node)
        earlier = context.relations.get(name)
        if first is not node:
            report_twice(node.head.span, f"belief {quote(name)}", first, context.report)
        elif earlier is None:
            context.relations[name] = relation
        elif _agree(earlier.columns, relation.columns):
            columns = tuple(map(_merged, earlier.columns, relation.columns))
            expires = expires or earlier.expires
            context.relations[name] = replace(relation, columns=columns, expires=expires)
        else:
            message = f"{quote(name)} has other columns on {place(earlier.span, node.span)}"
            advice = f"there it is `{show_columns(name, earlier.columns)}`; make the two agree"
            context.report.error(node.span, message, advice)


def _agree(first: Columns, second: Columns) -> bool:
    return len(first) == len(second) and all(
        a.type.base == b.type.base or UNKNOWN in (a.type.base, b.type.base)
        for a, b in zip(first, second, strict=True)
    )


def _merged(first: Column, second: Column) -> Column:
    kind = second.type if second.type.narrowed else first.type
    return Column(second.name, kind, first.latest or second.latest)


def show_columns(name: str, columns: Columns) -> str:
    return f"{name}({', '.join(f'{c.name}: {c.type}' for c in columns)})"


def infer_relations(context: Context, declarations: Declarations) -> None:
    """Adds the relations that only laws derive, widening their columns until every law fits."""
    laws = []
    for law in declarations.of("law"):
        for head in law.inside("heads"):
            if head.name not in context.relations:
                columns = tuple(_unknown_column(head, i) for i in range(len(head.args)))
                context.relations[head.name] = RelationSchema(
                    head.name, columns, False, None, head.span
                )
        if any(h.args and not context.relations[h.name].declared for h in law.inside("heads")):
            laws.append(law)
    readers: defaultdict[str, set[int]] = defaultdict(set)
    for number, law in enumerate(laws):
        for node in law.inside("condition")[0].walk():
            if node.kind == "term":
                readers[node.name].add(number)
    with context.quietly():
        for term in _fact_terms(declarations):
            _widen(Conditions(context), term, Scope())
        pending, queued = deque(range(len(laws))), set(range(len(laws)))
        while pending:
            queued.remove(number := pending.popleft())
            rule, scope, _ = _body(context, laws[number])
            for head in laws[number].inside("heads"):
                if _widen(rule, head, scope):
                    pending += sorted(readers[head.name] - queued)
                    queued |= readers[head.name]


def _unknown_column(head: Node, index: int) -> Column:
    arg = head.args[index]
    is_new = arg.kind == "NAME" and all(other.value != arg.value for other in head.args[:index])
    return Column(arg.name if is_new else f"column{index + 1}", UNKNOWN)


def _widen(rule: Conditions, head: Node, scope: Scope) -> bool:
    relation = rule.context.relations.get(head.name)
    if (
        not relation
        or relation.declared
        or relation.computed
        or len(relation.columns) != len(head.args)
    ):
        return False
    columns = tuple(
        Column(column.name, widest((column.type.base, rule.value(arg, scope).base)))
        for column, arg in zip(relation.columns, head.args, strict=True)
    )
    rule.context.relations[head.name] = replace(relation, columns=columns)
    return columns != relation.columns


def _body(context: Context, law: Node) -> tuple[Conditions, Scope, Cond]:
    rule, scope = Conditions(context), Scope()
    rule.shadowed = {name.name for name in law.inside("forall")}
    return rule, scope, rule.solve(law.inside("condition")[0], scope)


def _fact_terms(declarations: Declarations) -> list[Node]:
    return [term for node in declarations.of("fact") for term in node.parts]


def lower_laws(context: Context, declarations: Declarations) -> tuple[Law, ...]:
    laws, errors = [], context.report.errors
    for node in declarations.of("law"):
        rule, scope, body = _body(context, node)
        cite = clauses_of(context, node, ["cite"]).get("cite")
        citation = known(context, cite.parts[0], STRING, "a citation") if cite else None
        heads = node.inside("heads")
        name = (node.find("NAME") or heads[0]).name
        for head in heads:
            context.is_computed(head, "be derived by a law")
            columns = context.columns_for(head, context.relations[head.name].columns)
            atom = Atom(head.name, rule.arguments(head, columns, scope), head.span)
            laws.append(Law(name, atom, body, citation, node.span))
        for listed in node.inside("forall"):
            if listed.name not in scope.own and listed.name not in rule.lapsed:
                message = f"`forall` lists {quote(listed.name)}, which the law does not bind"
                context.report.warn(listed.span, message, "remove it from the list")
        rule.finish()
    if context.report.errors == errors == 0:
        _report_untyped(context)
    return tuple(laws)


def _report_untyped(context: Context) -> None:
    for relation in context.relations.values():
        if not relation.declared and any(c.type.base == UNKNOWN for c in relation.columns):
            context.report.error(
                relation.span,
                f"the types of {quote(relation.name)} cannot be inferred: nothing starts it off",
                "add a law or a fact that does not rest on it, or declare it with `belief`",
            )


def lower_facts(context: Context, declarations: Declarations) -> tuple[Facts, tuple[Law, ...]]:
    """The facts; and as laws, those of relations that have no declaration."""
    facts: dict[tuple[str, Row], tuple[Row, Node]] = {}
    laws = []
    for term in _fact_terms(declarations):
        relation = context.relation(term)
        columns = context.columns_for(term, relation.columns if relation else None)
        args = tuple(
            constant(context, arg, column.type, f"`{column.name}` of {quote(term.name)}")
            for arg, column in zip(term.args, columns, strict=True)
        )
        row = tuple(arg.value if isinstance(arg, Const) else None for arg in args)
        if relation and context.is_computed(term, "be a `fact`"):
            continue
        if relation and not relation.declared:
            laws.append(Law(term.name, Atom(term.name, args, term.span), TRUE, None, term.span))
        elif relation and None not in row:
            key = tuple(value for value, c in zip(row, columns, strict=True) if not c.latest)
            earlier, first = facts.get((term.name, key), (row, term))
            if earlier != row and declarations.shares_block(first, term):
                message = f"this fact and {quote(show_term(term.name, earlier))} cannot both hold"
                context.report.error(
                    term.span, message, "a `latest` column has one value: keep one"
                )
            facts[term.name, key] = row, term
    return tuple((name, row) for (name, _), (row, _) in facts.items()), tuple(laws)


def lower_clause(context: Context, node: Node, columns: Columns, *, has_reason: bool) -> Clause:
    """A rule about what matches its first part: `refute`, `achieved`, `impossible` or `suspend`."""
    wanted = ["when", "because"] if has_reason else ["when"]
    clauses = clauses_of(context, node, wanted, wanted)
    rule, scope, head = Conditions(context), Scope(), node.parts[0]
    rule.bind_head(head, columns, scope)
    when = rule.solve(clauses["when"].parts[0], scope) if "when" in clauses else TRUE
    with_head = rule.head(head, columns, scope)
    return _clause(rule, node, Clause(with_head, when, Const("", STRING), node.span), scope)


def _clause(rule: Conditions, node: Node, clause: Clause, scope: Scope) -> Clause:
    if because := node.find("because"):
        clause = replace(clause, because=rule.typed(because.parts[0], scope, STRING, "a reason"))
    rule.finish()
    return clause


def define_refutes(context: Context, declarations: Declarations) -> None:
    """Rules that say `refuted` or `unknown` come last, as they write the others out."""
    plain: list[Node] = []
    nested: list[Node] = []
    for node in declarations.of("refute"):
        is_nested = any(inner.kind in ("refuted", "unknown") for inner in node.walk())
        (nested if is_nested else plain).append(node)
    context.unsettled_refutes = {node.name for node in nested}
    found: defaultdict[str, list[Clause]] = defaultdict(list)
    for nodes in (plain, nested):
        for node in nodes:
            relation = context.relation(node.parts[0])
            columns = context.columns_for(node.parts[0], relation.columns if relation else None)
            found[node.name].append(lower_clause(context, node, columns, has_reason=True))
        context.refutes = {name: tuple(clauses) for name, clauses in found.items()}
    context.unsettled_refutes = set()


def lower_nevers(context: Context, declarations: Declarations) -> tuple[Clause, ...]:
    nevers = []
    for node in declarations.of("never"):
        clauses_of(context, node, ["because"], ["because"])
        rule, scope = Conditions(context), Scope()
        when = rule.solve(node.parts[0].parts[0], scope)
        nevers.append(_clause(rule, node, Clause((), when, Const("", STRING), node.span), scope))
    return tuple(nevers)


def lower_assumptions(context: Context, declarations: Declarations) -> tuple[Clause, ...]:
    """One is breached when it has no solution, so its reason sees none of its variables."""
    assumptions = []
    for node in declarations.of("assume"):
        clauses_of(context, node, ["because"], ["because"])
        when = Conditions(context).solve(node.parts[0].parts[0], Scope())
        closed = Clause((), Exists(tuple(free(when).values()), when), Const("", STRING), node.span)
        because = _clause(Conditions(context), node, replace(closed, when=TRUE), Scope()).because
        assumptions.append(replace(closed, because=because))
    return tuple(assumptions)
