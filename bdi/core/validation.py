"""Checks names, arities and types of what comes from outside. It needs no run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any, Generic, TypeVar

from msgspec.structs import replace

from bdi.core.arguments import read_call
from bdi.core.signals import sifting
from bdi.core.signals.local_time import parse_date
from bdi.protocol import inputs
from bdi.protocol.inputs import Fact, Input, InputError, Target, plain
from bdi.protocol.output_names import OutputName, output_name
from lang.coercion import coerce
from lang.emit.fitting import fit, fitter
from lang.ir.agents import Action, CheckedAgent, Unit
from lang.types import FLOAT, INT, STRING
from lang.values import MAX_TEXT, Fault, Row, Value, clean_text, show

SOURCE_KINDS = ("sensor", "human", "agent", "plan", "model")
MAX_MESSAGE = 100_000  # characters that a user says at once

T = TypeVar("T")
_Dated = TypeVar("_Dated", inputs.Calendar, inputs.Upgrade)


class Names(Generic[T]):
    """Declarations by qualified name. In a system a name that only one member has will do."""

    def __init__(self, what: str, unit: Unit, declared: Callable[[CheckedAgent], Mapping[str, T]]):
        self._what = what
        self.items: dict[str, T] = {}
        self._owners: dict[str, list[str]] = {}
        for agent in unit.agents:
            for name, item in declared(agent).items():
                full = f"{agent.name}.{name}" if unit.system else name
                self.items[full] = item
                self._owners.setdefault(name, []).append(full)

    def knows(self, name: str) -> bool:
        return name in self.items or name in self._owners

    def find(self, name: object, hint: str = "") -> tuple[str, T]:
        if not isinstance(name, str):
            raise InputError(f"the name of {self._what} must be a string, not {name!r:.60}")
        name = plain(name)
        owners = [name] if name in self.items else self._owners.get(name, [])
        if len(owners) == 1:
            return owners[0], self.items[owners[0]]
        if owners:
            raise InputError(f"several agents have {name}: say which, as in {owners[0]}")
        if not hint and (near := get_close_matches(name[:80], self.items, 1)):
            hint = f"did you mean {near[0]}?"
        raise InputError(
            f"{show(clean_text(name[:80]))} is not {self._what}" + (hint and f"; {hint}")
        )


class InputValidator:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.beliefs = Names(
            "a belief", unit, lambda a: {n: r for n, r in a.relations.items() if r.declared}
        )
        self.inputs = Names(
            "an input", unit, lambda a: {n: p for n, p in a.ports.items() if p.kind == "input"}
        )
        self.outputs = Names(
            "an output", unit, lambda a: {n: p for n, p in a.ports.items() if p.kind == "output"}
        )
        self.actions = Names("an action", unit, lambda agent: agent.actions)
        self.prompts = Names("a prompt", unit, lambda agent: agent.prompts)
        self.conversations = Names(
            "a conversation", unit, lambda a: {n: p for n, p in a.prompts.items() if p.conversation}
        )
        self.plans = Names("a plan", unit, lambda agent: agent.plans)
        # The two functions of the `Fitter` of each belief that has been met.
        self.row_fitters: dict[str, Callable[[Row], Fact]] = {}
        self.item_fitters: dict[str, Callable[[Row], Fact]] = {}

    def fact(self, name: Any, row: Row, blanks: bool = False) -> Fact:
        if not blanks and type(name) is str and name in self.row_fitters:
            return self.row_fitters[name](row)
        name, relation = self.beliefs.find(name, self._instead(name))
        if blanks and any(value is None for value in row):
            return name, fit(name, relation.columns, row, blanks)
        if name not in self.row_fitters:
            self.row_fitters[name], self.item_fitters[name] = fitter(name, relation.columns)
        return self.row_fitters[name](row)

    def message(self, name: Any, value: Value) -> tuple[str, Value]:
        if type(name) is not str or name not in self.inputs.items:
            sensed = isinstance(name, str) and name in self.beliefs.items
            name, _ = self.inputs.find(name, "it is a belief, so sense it" if sensed else "")
        return name, coerce(value, self.inputs.items[name].type, name)

    def output(self, given: object) -> OutputName:
        """An output's name, qualified and with its keys converted."""
        name, *keys = given if isinstance(given, (tuple, list)) and given else [given]
        name, port = self.outputs.find(name)
        try:
            return output_name(name, fit(name, port.keys, tuple(keys)))
        except Fault as fault:
            raise InputError(str(fault)) from None

    def _instead(self, name: object) -> str:
        if isinstance(name, str) and name in self.beliefs.items:
            return ""  # no hint is needed, and looking for one takes each member in turn
        if isinstance(name, str) and name in self.inputs.items:
            return "it is an input, so send it"
        agents = self.unit.agents
        derived = isinstance(name, str) and any(name in agent.relations for agent in agents)
        found = (agent.relations.get(str(name)) for agent in agents) if derived else ()
        if any(relation and relation.computed for relation in found):
            return "it is worked out from a window or the calendar"
        return "laws derive it" if derived else ""

    def source(self, source: object) -> str:
        text = coerce(source, STRING, "a source")
        if text.partition(":")[0] not in SOURCE_KINDS:
            kinds = ", ".join(SOURCE_KINDS)
            raise InputError(
                f"{show(text[:80])} is not a source: it is one of {kinds}, or kind:name"
            )
        return str(text).removesuffix(":")

    def conform(self, given: Input, action: Action | None = None) -> Input:
        """`action` is the one that a response by id is to, where that is known."""
        try:
            if type(given) is inputs.Observe:
                return self._observation(given)
            return self._conform(given, action)
        except Fault as fault:
            raise InputError(str(fault)) from None

    def _observation(self, given: inputs.Observe) -> inputs.Observe:
        fitters, sensed = self.row_fitters, []
        for name, row in given.sense:
            known = type(name) is str and name in fitters
            sensed.append(fitters[name](row) if known else self.fact(name, row))
        return inputs.Observe(
            given.at,
            tuple(sensed),
            tuple([self.fact(n, row, True) for n, row in given.retract]) if given.retract else (),
            tuple([self.message(n, value) for n, value in given.send]) if given.send else (),
            "sensor" if given.source == "sensor" else self.source(given.source),
            "" if given.when == "" else _text(given.when),
        )

    def _conform(self, given: Input, action: Action | None) -> Input:
        match given:
            case inputs.Scan():
                return self._scan(given)
            case inputs.Reply():
                to, action = self._call(given.to, action)
                if given.error is not None:
                    return inputs.Reply(given.at, to, None, _text(given.error))
                if action is None or action.result is None:
                    return inputs.Reply(given.at, to)
                place = f"the result of {action.name}"
                return inputs.Reply(given.at, to, coerce(given.value, action.result, place))
            case inputs.Decide():
                to, action = self._call(given.to, action)
                args = given.args if given.approve else None
                if args is not None and action is not None:
                    args = fit(action.name, action.params, tuple(args))
                given = replace(given, to=to, args=args, approve=bool(given.approve))
                return _with_texts(given, "why", "who", "when")
            case inputs.Answer():
                spent = {
                    n: max(coerce(getattr(given, n), INT, n), 0)
                    for n in ("tokens_in", "tokens_out")
                }
                spent |= {
                    n: max(coerce(getattr(given, n), FLOAT, n), 0.0) for n in ("cost", "seconds")
                }
                text = None if given.text is None else _text(given.text)
                cut = bool(given.truncated) or len(text or "") < len(given.text or "")
                given = replace(given, to=self._ask(given.to), text=text, truncated=cut, **spent)
                if isinstance(given, inputs.CallingAnswer):
                    calls = [
                        (_text(id), _text(name), _text(args)) for id, name, args in given.calls
                    ]
                    given = replace(given, calls=tuple(calls), reasoning=_text(given.reasoning))
                return _with_texts(replace(given, retry=bool(given.retry)), "error", "model")
            case inputs.CallAttempt():
                return self._attempt(given)
            case inputs.Say():
                said = replace(given, to=self._addressee(given.to), text=_message(given.text))
                return _with_texts(said, "who", "when")
            case inputs.HangUp():
                return _with_texts(replace(given, to=self._addressee(given.to)), "who", "when")
            case inputs.Recall():
                return inputs.Recall(
                    given.at, self._ask(given.to), tuple(map(_text, given.memories))
                )
            case inputs.Cancel():
                return _with_texts(replace(given, fault=bool(given.fault)), "reason", "who", "when")
            case inputs.Pause():
                return _with_texts(replace(given, signal=bool(given.signal)), "who", "when")
            case inputs.Upgrade():
                restart, drop = (tuple(map(_text, names)) for names in (given.restart, given.drop))
                file = given.file and _text(given.file)
                given = replace(_dated(given), file=file, restart=restart, drop=drop)
                return _with_texts(given, "entry", "who", "when")
            case inputs.Unpause():
                return _with_texts(given, "who", "when")
            case inputs.RefusedWrite():
                return _with_texts(given, "what", "device", "because")
            case inputs.Downtime():
                resent = tuple(coerce(id, INT, "a call's id") for id in given.resent)
                return inputs.Downtime(given.at, bool(given.over), resent)
            case inputs.BindOutputs():
                names = dict.fromkeys(map(self.output, given.outputs))
                return replace(given, outputs=tuple(n for n in names if isinstance(n, tuple)))
            case inputs.Calendar():
                return self._calendar(given)
            case inputs.Credit():
                return inputs.Credit(given.at, dict(self._credit(given.plans)))
            case inputs.Feedback():
                about = None if given.about is None else coerce(given.about, INT, "about")
                given = replace(given, rating=coerce(given.rating, FLOAT, "a rating"), about=about)
                return _with_texts(given, "comment", "who", "when")
        return given

    def _attempt(self, given: inputs.CallAttempt) -> inputs.CallAttempt:
        """What a model got wrong is no error of the host's: it is taken, and refused."""
        name = _text(given.action)[:80] if isinstance(given.action, str) else "?"
        if given.malformed:
            return inputs.CallAttempt(given.at, name, (), _text(given.malformed))
        try:
            name, action = self.actions.find(given.action)
            return inputs.CallAttempt(given.at, name, read_call(action, given.args))
        except (InputError, Fault) as error:
            return inputs.CallAttempt(given.at, name, (), _text(str(error)))

    def _scan(self, given: inputs.Scan) -> inputs.Scan:
        find = self.beliefs.find
        bad = [
            (self.inputs.find(name)[0], None, sifting.reason(because))
            if row is None and isinstance(name, str) and self.inputs.knows(name)
            else sifting.reported(name, row, because, find)
            for name, row, because in given.bad
        ]
        good, unfit = sifting.sift(given.sense, self.row_fitters, self.fact, find)
        sent = []
        for name, value in given.send:
            try:
                sent.append(self.message(name, value))
            except Fault as fault:
                unfit.append((self.inputs.find(name)[0], None, sifting.reason(str(fault))))
        retracted = tuple([self.fact(*fact, True) for fact in given.retract])
        rest = self.source(given.source), _text(given.when), (*bad, *unfit), bool(given.steady)
        return inputs.Scan(given.at, tuple(good), retracted, tuple(sent), *rest)

    def _calendar(self, given: inputs.Calendar) -> inputs.Calendar:
        if not self.unit.zones:
            raise InputError('a date needs a program with a time zone: `calendar "Europe/Berlin"`')
        return _dated(given)

    def _call(self, to: Target, action: Action | None) -> tuple[Target, Action | None]:
        if isinstance(to, int):
            return int(to), action
        name, action = self.actions.find(to[0])
        return (name, None if to[1] is None else fit(name, action.params, to[1], True)), action

    def _ask(self, to: Target) -> Target:
        if isinstance(to, int):
            return int(to)
        name, prompt = self.prompts.find(to[0])
        return name, None if to[1] is None else fit(name, prompt.params, to[1], True)

    def _addressee(self, to: inputs.Addressee) -> inputs.Addressee:
        if not self.conversations.items:
            raise InputError("this program has no `conversation` to talk to")
        if to is None:
            return None
        name, prompt = self.conversations.find(to[0])
        return name, None if to[1] is None else fit(name, prompt.params, to[1], True)

    def _credit(
        self, plans: Mapping[str, tuple[float, int]]
    ) -> Iterable[tuple[str, tuple[float, int]]]:
        """Credit for a plan that the program no longer has is left out."""
        for name, (average, count) in sorted(plans.items()):
            if name in self.plans.items:
                place = f"the credit of {name}"
                yield (
                    plain(name),
                    (coerce(average, FLOAT, place), max(coerce(count, INT, place), 0)),
                )


def _text(text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"a text must be a string, not a {type(text).__name__}")
    return clean_text(plain(text)[:MAX_TEXT])


def _message(text: object) -> str:
    if isinstance(text, str) and len(text) > MAX_MESSAGE:
        raise InputError(f"a message may have at most {MAX_MESSAGE:,} characters")
    if not (cleaned := _text(text)).strip():
        raise InputError("a message must not be empty")
    return cleaned


def _dated(given: _Dated) -> _Dated:
    for zone, offsets in given.offsets.items():
        if not offsets or sorted(offsets) != list(offsets):
            raise InputError(f"the offsets of {show(_text(zone))} must be in order of time")
    return replace(given, date=given.date and parse_date(given.date).isoformat())


def _with_texts(given: Input, *fields: str) -> Input:
    return replace(given, **{field: _text(getattr(given, field)) for field in fields})


_RECENT: dict[
    int, InputValidator
] = {}  # a unit cannot be hashed; its validator keeps it, and so its id, alive


def validator_of(unit: Unit) -> InputValidator:
    validator = _RECENT.get(id(unit))
    if validator is None:
        if len(_RECENT) >= 8:
            _RECENT.clear()
        validator = _RECENT[id(unit)] = InputValidator(unit)
    return validator
