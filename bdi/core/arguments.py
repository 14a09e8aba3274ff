"""The arguments of a tool call, in any form that models and frameworks send them."""

from __future__ import annotations

from collections.abc import Mapping

import msgspec

from lang.coercion import coerce, coerce_answer
from lang.ir.agents import Action
from lang.types import STRING, ListType, OptionalType, Type
from lang.values import MAX_BYTES, Fault, Row, Value, clean_text, show


def read_call(action: Action, args: object) -> Row:
    """From a mapping, a sequence, or the JSON text of either. A Fault says what does not fit."""
    given, names = _by_name(action, args), [param.name for param in action.params]
    for key in given:
        if key not in names:
            known = f"its parameters are {', '.join(names)}" if names else "it takes none"
            shown = show(clean_text(str(key)[:60]))
            raise Fault(f"{action.name} has no parameter {shown}; {known}")
    row = []
    for param in action.params:
        place = f"{param.name} of {action.name}"
        if param.name not in given and not isinstance(param.type, OptionalType):
            raise Fault(f"{place} is missing: it must be {param.type}")
        row.append(_read(given.get(param.name), param.type, place))
    return tuple(row)


def _read(value: object, kind: Type, place: str) -> Value:
    """A model's rules and the host's differ only for records and for a whole Float as an Int."""
    if kind.base == STRING or (isinstance(kind, ListType) and kind.item.base == STRING):
        return coerce(value, kind, place)
    return coerce(coerce_answer(value, kind, place), kind, place)


def _by_name(action: Action, args: object) -> Mapping[object, object]:
    place = f"the arguments of {action.name}"
    if isinstance(args, str):
        if len(args) > MAX_BYTES:
            raise Fault(f"{place} are longer than the limit of {MAX_BYTES:,} characters")
        try:
            args = msgspec.json.decode(args) if args.strip() else None
        except (ValueError, RecursionError, msgspec.DecodeError):
            raise Fault(f"{place} are not one whole JSON object") from None
    if args is None or isinstance(args, Mapping):
        return args or {}
    if not isinstance(args, (list, tuple)):
        raise Fault(f"{place} must be an object or a list")
    if len(args) > len(action.params):
        raise Fault(f"too many arguments for {action.name}: it takes {len(action.params)}")
    return {param.name: value for param, value in zip(action.params, args, strict=False)}
