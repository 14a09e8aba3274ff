"""A flag that takes one value is refused if it is given two: typer would keep only the last."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from typer.core import TyperCommand, TyperOption

from bdi.commands.cli.errors import UsageError


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = {
            spelling: option
            for option in self.params
            if isinstance(option, TyperOption)
            for spelling in (*option.opts, *option.secondary_opts)
        }
        words = list(args)  # parsing uses them up
        rest = super().parse_args(ctx, args)
        earlier: dict[str | None, tuple[str, str | bool]] = {}
        for spelling, value in _flags(words, options):
            option = options[spelling]
            first, first_value = earlier.setdefault(option.name, (spelling, value))
            if value != first_value and not option.multiple:
                also = "" if first == spelling else f", the second time as {spelling}"
                raise UsageError(f"{first} is given twice{also}, and takes one value; give it once")
        return rest


def _flags(args: list[str], options: Mapping[str, TyperOption]) -> Iterator[tuple[str, str | bool]]:
    """Each flag, with its value or, for a switch, whether it is turned on."""
    words = iter(args)
    for word in words:
        if word == "--":
            return
        name, equals, value = word.partition("=")
        if name in options:
            given = [(name, value if equals else None)]
        elif word.startswith("-") and not word.startswith("--"):  # short ones, as in -qoFILE
            given = [(f"-{c}", word[i + 1 :] or None) for i, c in enumerate(word) if i]
        else:
            continue
        for spelling, attached in given:
            if (option := options.get(spelling)) is None:
                continue
            if option.is_flag:
                yield spelling, spelling in option.opts
            else:
                yield spelling, next(words, "") if attached is None else attached
                break
