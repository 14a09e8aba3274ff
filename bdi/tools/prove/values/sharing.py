"""Names a sum that a sequence works out twice, as in `believe made(n + k) ; Count(n + k)`.

Left as two, each would be guessed on its own, and the two guesses could differ.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from lang.ir import processes as p
from lang.ir.logic import Apply, Const, Expr, Var
from lang.ir.walk import descendants


def with_shared_sums(steps: Sequence[p.Process], name: Callable[[], str]) -> Iterator[p.Process]:
    uses = Counter(each for step in steps for each in _values(step) if _is_sum(each))
    names: dict[Expr | None, Var] = {}
    for place, step in enumerate(steps):
        opens = place == 0 and isinstance(step, p.PlanCall)  # it may have to be the first event
        for each in () if opens else _values(step):
            if each is not None and uses[each] > 1 and each not in names:
                names[each] = Var(name(), each.base)
                yield p.Let(names[each], each, span=step.span)
        yield _with_values(step, [names.get(each, each) for each in _values(step)])


def _is_sum(expr: Expr | None) -> bool:
    return isinstance(expr, Apply) and all(
        isinstance(part, (Var, Const)) or (isinstance(part, Apply) and part.op in ("+", "-"))
        for part in descendants(expr)
    )


def _values(step: p.Process) -> Sequence[Expr | None]:
    match step:
        case p.Believe(atom=atom):
            return atom.args
        case p.PlanCall(args=args):
            return args
    return ()


def _with_values(step: p.Process, values: list[Expr | None]) -> p.Process:
    match step:
        case p.Believe(atom=atom):
            return replace(step, atom=replace(atom, args=tuple(values)))
        case p.PlanCall():
            return replace(step, args=tuple(values))
    return step
