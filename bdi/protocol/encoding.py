"""Inputs, records and snapshots as MessagePack, with the structured values in them.

A list, map, record or `none` is an extension of type 1 that holds one string: the value as JSON,
with each map wrapped as `{"": …}` to tell it from a record. So it reads back without its type,
and a journal stores a large one once, as it does any large text.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

from msgspec import msgpack

from lang.values import NONE, Fault, ListValue, MapValue, RecordValue, Value, map_of

T = TypeVar("T")

_STRUCTURED = 1


def _json_form(value: Value) -> Any:
    if isinstance(value, ListValue):
        return value.parts
    if value is NONE:
        return None
    fields = dict(zip(value.keys, value.parts, strict=True))
    return {"": fields} if isinstance(value, MapValue) else fields


_as_json = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":"), default=_json_form
).encode


def extension(value: Any) -> Any:
    """What stands for a value that MessagePack does not have."""
    if value is NONE or isinstance(value, (ListValue, MapValue, RecordValue)):
        return msgpack.Ext(_STRUCTURED, msgpack.encode(_as_json(value)))
    if hasattr(type(value), "model_fields"):  # a host's pydantic model, on its way to a run
        return dict(value)
    raise TypeError(f"Encoding objects of type {type(value).__name__} is unsupported")


def _value(data: Any) -> Value:
    if isinstance(data, list):
        return ListValue(tuple([_value(part) for part in data]))
    if not isinstance(data, dict):
        return NONE if data is None else data
    if "" in data:
        return map_of((key, _value(part)) for key, part in data[""].items())
    return RecordValue(tuple(data), tuple([_value(part) for part in data.values()]))


@lru_cache(maxsize=16)
def _read(data: bytes) -> Value:
    try:
        return _value(json.loads(msgpack.decode(data, type=str)))
    except (Fault, AttributeError) as error:
        raise ValueError(f"it holds a bad value: {error}") from None


def _from_extension(code: int, data: memoryview) -> Value:
    if code != _STRUCTURED:
        raise ValueError(f"it holds a value of the unknown kind {code}")
    return _read(bytes(data))


def encoder() -> msgpack.Encoder:
    return msgpack.Encoder(enc_hook=extension)


encode = encoder().encode


def decoder(kind: type[T]) -> Callable[[Any], T]:
    return msgpack.Decoder(kind, ext_hook=_from_extension).decode


def decode(data: Any, kind: Any = Any) -> Any:
    return msgpack.decode(data, type=kind, ext_hook=_from_extension)
