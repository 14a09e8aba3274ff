"""A flag that is given twice is used or refused."""

from importlib import import_module

import pytest
import typer

from bdi.commands.cli import COMMANDS
from tests.cli.shell import bdi, write

CHOICES = {
    "on_signal": ("end", "pause"),
    ("graph", "format"): ("dot", "mermaid"),
    "format": ("csv", "jsonl"),
    "durability": ("step", "batch"),
    "role": ("user", "admin"),
}


@pytest.mark.parametrize("name", [name for group in COMMANDS.values() for name in group])
def test_every_flag_that_takes_one_value_refuses_two(name):
    app = typer.Typer(add_completion=False)
    module = "lsp.command" if name == "lsp" else f"cli.{name}"
    suffix = "_" * (name == "import")
    app.command()(getattr(import_module(f"bdi.commands.{module}{suffix}"), name + suffix))
    params = typer.main.get_command(app).params
    needed = ["x" for param in params if param.required and param.param_type_name == "argument"]
    for option in params:
        if option.param_type_name == "option" and not (option.is_flag or option.multiple):
            one, other = CHOICES.get((name, option.name)) or CHOICES.get(option.name, "56")
            done = bdi(name, *needed, option.opts[0], one, option.opts[-1], other)
            assert (done.status, f"{option.opts[0]} is given twice" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("graph kiln.bdi -oa.dot -o b.dot", "-o"),
        ("run kiln.bdi --progress --no-progress", "--progress"),
        ("cancel run.db late --why early", "--why"),
        ("feedback run.db 1 fine --comment poor", "--comment"),
        ("feedback run.db 1 fine --rating 2", "--rating"),
    ],
)
def test_so_does_a_flag_in_two_forms(line, flag):
    done = bdi(*line.split())
    assert (done.status, f"{flag} is given twice" in done.err) == (2, True)


def test_a_list_a_switch_and_the_same_value_may_be_repeated():
    write("a.bdi", "agent A { belief b  law l = b => c }")
    events = "--events", write("a.events", "sense b")
    done = bdi("run", "a.bdi", *events, *events, "--json", "--json", "--hide=end", "--hide=call")
    assert (done.status, done.texts[0]) == (0, "+b")


def test_a_test_line_uses_or_refuses_a_second_setting():
    write("two.bdi", "agent A { belief a }  agent B { belief b }")
    write("two.events", "-- test: two.bdi\n-- test: --agent B\nexpect not b")
    assert bdi("test", "two.events").status == 0
    write("two.events", "-- test: --agent A --agent B\nexpect not b")
    assert "--agent is given twice" in bdi("test", "two.events").out
