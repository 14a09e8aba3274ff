"""The report of an evaluation, a stored format: a later one is compared with it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Literal, Protocol, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import astuple, replace

from bdi.protocol.inputs import InputError
from bdi.tools.evaluation.chance import LEVEL, Score, chance_of_drop, pass_power
from lang.text import read_text

FORMAT = "bdi eval"
VERSION = 1
MAX_TRIALS = 1000


class Spending(Struct):
    """`attempts` are the requests to the model; one that is sent again counts once."""

    attempts: int = 0
    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float = 0.0
    model_seconds: float = 0.0


class RuleCount(Struct):
    """How often a rule refused something, and the first reason that it gave."""

    rule: str
    place: str
    reason: str
    count: int = 1


class Trial(Struct):
    """It is `unavailable` if a request got no answer, whatever its `expect` lines found."""

    outcome: Literal["passed", "failed", "unavailable", "timeout"]
    because: str
    journal: str | None
    seconds: float
    spent: Spending
    refusals: list[RuleCount]


class CaseReport(Struct):
    """`digest` is of the case's entries, so comments, layout and encoding do not change it."""

    name: str
    digest: str
    trials: Annotated[list[Trial], Meta(min_length=1, max_length=MAX_TRIALS)]

    @property
    def score(self) -> Score:
        return Score(sum(trial.outcome == "passed" for trial in self.trials), len(self.trials))


class PassPower(Struct):
    k: int
    value: float
    low: float
    high: float


class CaseChange(Struct):
    name: str
    before: Score
    after: Score


class Comparison(Struct):
    """`p` is the chance of so few passes had nothing changed, and `least_p` that of none at all."""

    dropped: bool
    p: float
    least_p: float
    cases: list[CaseChange]
    edited: list[str]
    new: list[str]
    missing: list[str]


class _Label(Struct):
    format: str
    version: int


class EvalReport(_Label):
    program: str
    model: str
    trials: int
    seconds: float
    passes: list[PassPower]
    spent: Spending
    refusals: list[RuleCount]
    cases: list[CaseReport]
    baseline: Comparison | None = None


def summarise(program: str, model: str, cases: list[CaseReport], seconds: float) -> EvalReport:
    trials = [trial for case in cases for trial in case.trials]
    scores = [case.score for case in cases]
    each = min(score.trials for score in scores)
    passes = [PassPower(k, *pass_power(scores, k)) for k in range(1, each + 1)]
    spent = Spending(*map(sum, zip(*(astuple(trial.spent) for trial in trials), strict=True)))
    refusals = by_rule(refusal for trial in trials for refusal in trial.refusals)
    return EvalReport(
        FORMAT, VERSION, program, model, each, seconds, passes, spent, refusals, cases
    )


def by_rule(counts: Iterable[RuleCount]) -> list[RuleCount]:
    """The most frequent first."""
    merged: dict[tuple[str, str], RuleCount] = {}
    for each in counts:
        merged.setdefault((each.rule, each.place), replace(each, count=0)).count += each.count
    return sorted(merged.values(), key=lambda each: (-each.count, each.rule, each.place))


class NamedCase(Protocol):
    name: str
    digest: str


C = TypeVar("C", bound=NamedCase)


def paired(baseline: EvalReport, cases: Sequence[C]) -> list[tuple[CaseReport, C]]:
    """A case is known by its lines, or failing that by its name; so it may be moved or edited."""
    earlier, found = dict(enumerate(baseline.cases)), dict[int, CaseReport]()
    key: Callable[[NamedCase], object]
    for key in (attrgetter("name", "digest"), attrgetter("digest"), attrgetter("name")):
        free: dict[object, list[int]] = {}
        for number, old in reversed(earlier.items()):
            free.setdefault(key(old), []).append(number)
        for number, case in enumerate(cases):
            if number not in found and (alike := free.get(key(case))):
                found[number] = earlier.pop(alike.pop())
    return [(found[number], cases[number]) for number in sorted(found)]


def compare(baseline: EvalReport, cases: Sequence[CaseReport]) -> Comparison:
    pairs = paired(baseline, cases)
    changes = [CaseChange(case.name, old.score, case.score) for old, case in pairs]
    p = chance_of_drop((each.before, each.after) for each in changes)
    least = chance_of_drop((each.before, Score(0, each.after.trials)) for each in changes)
    used = {id(case) for pair in pairs for case in pair}
    return Comparison(
        dropped=is_beyond_chance(p),
        p=p,
        least_p=least,
        cases=changes,
        edited=[case.name for old, case in pairs if old.digest != case.digest],
        new=[case.name for case in cases if id(case) not in used],
        missing=[old.name for old in baseline.cases if id(old) not in used],
    )


def is_beyond_chance(p: float) -> bool:
    return round(p, 12) <= LEVEL  # three passes and then three failures give exactly 1/20


def encode_report(report: EvalReport) -> bytes:
    return msgspec.json.format(msgspec.json.encode(report)) + b"\n"


def load_report(path: Path) -> EvalReport:
    try:
        text = read_text(path)
        label = msgspec.json.decode(text, type=_Label)
        if label.format != FORMAT:
            raise ValueError("it is of another format")
        if label.version > VERSION:
            raise ValueError(f"a newer bdi wrote it, in format version {label.version}")
        return msgspec.json.decode(text, type=EvalReport)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(f"{path}: cannot be read as a report of `bdi eval`: {error}") from None
