"""A way through a transition: when it is taken, and what it has written so far."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import z3

from bdi.tools.prove.induction.symbols import NO, YES, Term, Variable, all_of, any_of, negated


class Path:
    """It is never changed. Paths that are merged must exclude one another."""

    def __init__(
        self, guard: Term = YES, written: Mapping[str, tuple[Variable, Term]] | None = None
    ) -> None:
        self.guard = guard
        self.written = written or {}

    @property
    def possible(self) -> bool:
        return self.guard is not NO

    def read(self, variable: Variable) -> Term:
        found = self.written.get(variable.name)
        return variable.term if found is None else found[1]

    def write(self, variable: Variable, value: Term) -> Path:
        if isinstance(value, int):
            value = (YES if value else NO) if isinstance(value, bool) else z3.IntVal(int(value))
        return Path(self.guard, {**self.written, variable.name: (variable, value)})

    def write_if(self, condition: Term, variable: Variable, value: Term) -> Path:
        if condition is NO:
            return self
        return self.write(
            variable, value if condition is YES else z3.If(condition, value, self.read(variable))
        )

    def given(self, condition: Term) -> Path:
        return Path(all_of(self.guard, condition), self.written)

    def split(self, condition: Term) -> tuple[Path, Path]:
        return self.given(condition), self.given(negated(condition))


NOWHERE = Path(NO)


def merged(paths: Iterable[Path]) -> Path:
    taken = [path for path in paths if path.possible]
    if len(taken) < 2:
        return taken[0] if taken else NOWHERE
    variables = {name: each[0] for path in taken for name, each in path.written.items()}
    written = {}
    for name, variable in variables.items():
        by_value: dict[int, tuple[Term, list[Term]]] = {}
        for path in taken:
            value = path.read(variable)
            by_value.setdefault(value.get_id(), (value, []))[1].append(path.guard)
        (value, _), *others = sorted(by_value.values(), key=lambda each: -len(each[1]))
        for other, guards in others:
            value = z3.If(any_of(*guards), other, value)
        written[name] = variable, value
    return Path(any_of(*(path.guard for path in taken)), written)
