"""One expert: a theory run over what it is shown, with each objection traced to its law."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping

from experts.judging.columns import out_of_range
from experts.judging.corrections import EVERY_SLOT, Correction
from experts.rules.engine import Engine, LimitPassed
from experts.rules.ruleset import Rule, RuleSet
from lang.coercion import coerce, coerce_answer
from lang.ir.agents import Expert, Law, RelationSchema
from lang.ir.logic import Atom, Var
from lang.ir.walk import atoms
from lang.types import Type
from lang.values import Fault, Row, Value

OBJECTIONS = ("gap", "missing")


class Judge:
    def __init__(self, expert: Expert, slots: Collection[str], shown: Collection[str]) -> None:
        """`shown` names every relation that it will be given facts of, the slots included."""
        self._expert = expert
        self._objectors: dict[str, tuple[Law, tuple[str, ...]]] = {}
        rules = []
        for number, law in enumerate(expert.laws):
            head = law.head
            if head.relation in OBJECTIONS:
                # A relation of the law's own shows which law it was that objected.
                head = Atom(f"{head.relation}#{number}", head.args, head.span)
                rules.append(_copying(head.relation, expert.relations[law.head.relation]))
                reads = _read_through(law, expert.laws)
                self._objectors[head.relation] = law, tuple([s for s in slots if s in reads])
            rules.append(Rule(head, law.body, law.name))
        # The engine takes facts only for relations that no rule derives.
        stated = {*shown, *(name for name, _ in expert.facts)}
        derived = {law.head.relation for law in expert.laws}
        self._stated = {name: f"{name}#stated" for name in sorted(stated & derived)}
        rules += [_copying(kept, expert.relations[name]) for name, kept in self._stated.items()]
        self._rules = RuleSet(rules)

    def judge(self, shown: Mapping[str, Iterable[Row]]) -> Iterator[Correction]:
        """Its objections. Whatever keeps it from judging is one, too."""
        engine, expert = Engine(self._rules), self._expert
        try:
            for name, row in (*expert.facts, *self._converted(shown)):
                engine.relations[self._stated.get(name, name)].add(row)
                for reason in out_of_range(expert.relations[name].columns, row, name):
                    yield Correction("gap", name, reason, "range", expert=expert.name)
                if name in OBJECTIONS:
                    yield Correction(name, row[0], row[1], expert=expert.name)
            engine.settle()
        except (Fault, LimitPassed) as error:
            yield self._error("", str(error))
            return
        for label, message in sorted(engine.faults):
            yield self._error(label, message)
        for own, (law, reads) in self._objectors.items():
            for slot, reason in engine.rows(own):
                origin = law.name, law.cite or "", expert.name
                yield Correction(law.head.relation, slot, reason, *origin, reads)

    def _converted(self, shown: Mapping[str, Iterable[Row]]) -> Iterator[tuple[str, Row]]:
        for name, rows in shown.items():
            if relation := self._expert.relations.get(name):
                bases = [column.type.base for column in relation.columns]
                for row in rows:
                    values = zip(row, bases, strict=True)
                    yield name, tuple([_widened(value, base, name) for value, base in values])

    def _error(self, law: str, message: str) -> Correction:
        reason = f"{self._expert.name} could not judge: {message}"
        return Correction("gap", EVERY_SLOT, reason, law, expert=self._expert.name)


def _widened(value: Value, base: Type, name: str) -> Value:
    """A record in a model's answer may be out of range, which is reported apart."""
    return (coerce_answer if base.structured else coerce)(value, base, name)


def _copying(source: str, target: RelationSchema) -> Rule:
    values = tuple([Var(f"v{i}", column.type.base) for i, column in enumerate(target.columns)])
    return Rule(Atom(target.name, values), Atom(source, values), target.name)


def _read_through(law: Law, laws: Collection[Law]) -> set[str]:
    """The relations that a law reads, itself or through other laws."""
    reads: set[str] = set()
    pending = [law]
    while pending:
        new = {atom.relation for atom in atoms(pending.pop().body)} - reads
        reads |= new
        pending += [other for other in laws if other.head.relation in new]
    return reads
