"""The LALR(1) table that lark builds from grammar.lark.

Building it takes a second and importing lark a twentieth of one, so it is cached. The cache is
plain data, never a pickle, in a folder that only its owner can write.
"""

from __future__ import annotations

import os
import zlib
from contextlib import suppress
from copy import copy
from functools import cache

import msgspec

_HERE = os.path.dirname(__file__)
_FORMAT = 1
_STARTS = ("file", "condition")


class Production(msgspec.Struct, array_like=True):
    """`keep` has the places of the symbols that become parts. With no `kind` they are spliced."""

    symbol: str
    size: int
    keep: tuple[int, ...]
    kind: str | None
    transparent: bool  # a single part stands for the whole


class ParseTable(msgspec.Struct):
    """An action is a state to enter, or `~n` to reduce by rule n. Rules' symbols are in `<>`."""

    grammar: str
    actions: list[dict[str, int]]
    rules: list[Production]
    starts: dict[str, int]
    keywords: frozenset[str]


@cache
def table() -> ParseTable:
    with open(os.path.join(_HERE, "grammar.lark"), encoding="utf-8") as file:
        grammar = file.read()
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folders = [os.path.join(_HERE, "__pycache__"), os.path.join(user_cache, "bdi")]
    return cached_table(grammar, [folder for folder in folders if os.path.isabs(folder)])


def cached_table(grammar: str, folders: list[str]) -> ParseTable:
    """The table from the first folder that has it; else built, and saved in the first that can."""
    name = f"grammar-{_FORMAT}-{zlib.crc32(grammar.encode()):08x}.msgpack"
    for folder in folders:
        path = os.path.join(folder, name)
        with suppress(OSError, ValueError, msgspec.DecodeError):
            if _is_private(folder) and _is_private(path):
                with open(path, "rb") as file:
                    found = msgspec.msgpack.decode(file.read(), type=ParseTable)
                if found.grammar == grammar:
                    return found
    built = build(grammar)
    for folder in folders:
        with suppress(OSError):
            os.makedirs(folder, mode=0o755, exist_ok=True)
            if _is_private(folder):
                _save(built, os.path.join(folder, name))
                break
    return built


def _is_private(path: str) -> bool:
    if os.name != "posix":
        return True
    status = os.stat(path)
    return not status.st_mode & 0o002 and status.st_uid in (os.getuid(), os.stat(_HERE).st_uid)


def _save(built: ParseTable, path: str) -> None:
    draft = f"{path}.{os.getpid()}"
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o644)) as file:
        file.write(msgspec.msgpack.encode(built))
    os.replace(draft, path)


def build(grammar: str) -> ParseTable:
    """Feeds lark's interactive parser each symbol that it can shift, and notes its `choices`."""
    import lark

    parser = lark.Lark(grammar, parser="lalr", start=list(_STARTS))
    symbols = {terminal.name: terminal.pattern.value for terminal in parser.terminals}
    keywords = frozenset(text for text in symbols.values() if text.isidentifier())
    symbols |= {rule.origin.name: f"<{rule.origin.name}>" for rule in parser.rules}
    numbers: dict[object, int] = {rule: ~number for number, rule in enumerate(parser.rules)}
    states = [parser.parse_interactive("", start) for start in _STARTS]
    actions: list[dict[str, int]] = []
    for state in states:
        row = {}
        for symbol, (_, target) in state.choices().items():  # type: ignore[no-untyped-call]
            if len(actions) < len(_STARTS) and symbol == _STARTS[len(actions)]:
                continue  # lark does not shift the symbol that ends a parse
            if target not in numbers:
                numbers[target] = len(states)
                states.append(copy(state))
                states[-1].feed_token(lark.Token(symbol, ""))
            row[str(symbols.get(symbol, symbol))] = numbers[target]
        actions.append(row)
    for number, start in enumerate(_STARTS):
        actions[number][f"<{start}>"] = len(states)
    actions.append({"$END": len(states)})
    rules = []
    for rule in parser.rules:
        name, options = str(rule.origin.name), rule.options
        keep = tuple(
            place
            for place, symbol in enumerate(rule.expansion)
            if options.keep_all_tokens or not getattr(symbol, "filter_out", False)
        )
        kind = None if name.startswith("_") else str(rule.alias or name)
        transparent = options.expand1 and not rule.alias
        rules.append(Production(f"<{name}>", len(rule.expansion), keep, kind, transparent))
    return ParseTable(
        grammar, actions, rules, {start: n for n, start in enumerate(_STARTS)}, keywords
    )
