"""`@bdi.action`, and what a Python function's signature says in the language's types."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, overload

import msgspec

from bdi.protocol.inputs import InputError
from bdi.support.tool_types import SchemaReader, ToolSignature, mismatches, name_for
from lang import types
from lang.ir.agents import Action

Function = Callable[..., Any]
Marked = TypeVar("Marked", bound=Function)

_MARK = "__bdi_action__"
_ORDER = "__bdi_parameters__"
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_CONTEXTS = ("RunContext", "ToolRuntime", "Context")  # a framework fills these in
_FRAMEWORKS = ("pydantic_ai", "langgraph", "mcp")


@overload
def action(function: Marked, /) -> Marked: ...
@overload
def action(*, name: str | None = None) -> Callable[[Marked], Marked]: ...
def action(function: Function | None = None, /, *, name: str | None = None) -> Function:
    """Mark a function as an action: its signature is checked against the declaration at the start.

    It gets a record as the class that its annotation names, and its default in place of `none`.
    """
    if function is None:
        return lambda given: _marked(given, name)
    return _marked(function, name)


def marked_name(function: object) -> str | None:
    name = getattr(function, _MARK, None) if inspect.isroutine(function) else None
    return name if isinstance(name, str) else None


def _marked(function: Function, name: str | None) -> Function:
    if not inspect.isfunction(function):
        raise TypeError('@bdi.action goes on a function; to rename it, write name="…"')
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"the action {function.__name__} must be a function that does not yield")
    params = _named(function)
    hints = cache(lambda: _hints(function))  # later, since they may name what is defined below

    def adapted(args: tuple[Any, ...], named: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        values = list(args[len(params) :])
        given = [(p, _argument(v, p, hints())) for p, v in zip(params, args, strict=False)]
        keywords = {p.name: value for p, value in given if p.kind not in _POSITIONAL}
        return [value for p, value in given if p.kind in _POSITIONAL] + values, keywords | named

    def call(*args: Any, **named: Any) -> Any:
        values, keywords = adapted(args, named)
        return function(*values, **keywords)

    async def call_async(*args: Any, **named: Any) -> Any:
        return await call(*args, **named)

    wrapper = wraps(function)(call_async if inspect.iscoroutinefunction(function) else call)
    setattr(wrapper, _MARK, name or name_for(function.__name__))
    return wrapper


def _argument(value: Any, param: inspect.Parameter, hints: dict[str, Any]) -> Any:
    if value is None and param.default is not param.empty:
        return param.default
    hint = hints.get(param.name, Any)
    if type(value) not in (dict, list, str) or hint in (Any, type(value)):
        return value
    try:
        return msgspec.convert(_with_defaults(value, _info(hint)), hint, dec_hook=_build)
    except TypeError:  # an annotation that msgspec cannot read
        return value


def _info(hint: Any) -> Any:
    import msgspec.inspect

    return msgspec.inspect.type_info(hint)


def _with_defaults(value: Any, info: Any) -> Any:
    """Leaves out each field that is `none` and has a default in its class."""
    for each in getattr(info, "types", ()):  # of a union
        value = _with_defaults(value, each)
    if isinstance(value, list) and hasattr(info, "item_type"):
        return [_with_defaults(item, info.item_type) for item in value]
    if isinstance(value, dict) and hasattr(info, "fields"):
        fields = {field.encode_name: field for field in info.fields}
        return {
            key: _with_defaults(part, fields[key].type)
            for key, part in value.items()
            if key in fields and (part is not None or fields[key].required)
        }
    return value


def _build(kind: Any, value: Any) -> Any:
    if not hasattr(kind, "model_validate"):
        return kind(value)
    defaulted = {name for name, field in kind.model_fields.items() if not field.is_required()}
    return kind.model_validate(
        {key: part for key, part in value.items() if part is not None or key not in defaulted}
    )


def _named(function: Function) -> list[inspect.Parameter]:
    params = inspect.signature(function).parameters.values()
    return [p for p in params if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def _hints(function: Function) -> dict[str, Any]:
    """One by one, so that an annotation that cannot be evaluated hides no other."""
    inner = inspect.unwrap(function)
    found: dict[str, Any] = {}
    for name, written in getattr(inner, "__annotations__", {}).items():
        holder = type("Holder", (), {"__annotations__": {name: written}})
        try:
            names = getattr(inner, "__globals__", {})
            found |= typing.get_type_hints(holder, names, names, include_extras=True)
        except Exception:
            continue
    return found


def _type_of(hint: Any, name: str) -> types.Type:
    definitions: dict[str, Any] = {}

    def of_model(kind: Any) -> dict[str, Any]:
        if not hasattr(kind, "model_json_schema"):
            return {"description": ""}
        schema: dict[str, Any] = kind.model_json_schema()
        definitions.update(schema.pop("$defs", {}))
        return schema

    try:
        schema = msgspec.json.schema(hint, schema_hook=of_model)
    except Exception:
        return types.UNKNOWN
    schema["$defs"] = definitions | schema.get("$defs", {})
    return SchemaReader(schema).read(schema, name)


def _description(hint: Any) -> str:
    notes = getattr(hint, "__metadata__", ())
    texts = (note if isinstance(note, str) else getattr(note, "description", "") for note in notes)
    return next(filter(None, texts), "")


def _is_context(hint: Any) -> bool:
    kind = typing.get_origin(hint) or hint
    package = getattr(kind, "__module__", "").partition(".")[0]
    return package in _FRAMEWORKS and getattr(kind, "__name__", "") in _CONTEXTS


def signature_of(name: str, function: Function) -> ToolSignature:
    hints, params = _hints(function), []
    for param in _named(function):
        hint = hints.get(param.name, Any)
        if not _is_context(hint):
            kind = _type_of(hint, param.name)
            if param.default is not param.empty:
                kind = types.OptionalType(types.required(kind))
            params.append(types.RecordField(param.name, kind, _description(hint)))
    result = _type_of(hints["return"], f"{name}_result") if "return" in hints else None
    about = (inspect.getdoc(function) or "").partition("\n\n")[0]
    kinds = [param.kind for param in inspect.signature(function).parameters.values()]
    return ToolSignature(
        name, about, tuple(params), result, inspect.Parameter.VAR_POSITIONAL in kinds
    )


def pinned(function: Marked, declared: Action) -> Marked:
    """For one that names its arguments by their position: no upgrade may then reorder them."""
    setattr(function, _ORDER, [param.name for param in declared.params])
    return function


def keeping_order(wrapper: Marked, function: Function) -> Marked:
    """The wrapper, pinned as the function is."""
    setattr(wrapper, _ORDER, getattr(function, _ORDER, None))
    return wrapper


def check_marked(declared: Action, function: Function) -> None:
    """Raises InputError if the function is marked and cannot serve that declaration."""
    ours = [param.name for param in declared.params]
    if isinstance(order := getattr(function, _ORDER, None), list) and order != ours:
        raise InputError(
            f"{declared.name} is served with the parameters ({', '.join(order)}): "
            "to change them, upgrade the run while it is stopped"
        )
    if marked_name(function) is None:
        return
    signature = signature_of(declared.name, function)
    found = mismatches(declared, signature)
    theirs = [name_for(param.name) for param in signature.params]
    if not found and ours[: len(theirs)] != theirs[: len(ours)]:
        found = [f"it takes ({', '.join(theirs)}), and is declared with ({', '.join(ours)})"]
    if found:
        raise InputError(
            f"the function for {declared.name} does not fit its declaration: {'; '.join(found)}"
        )
