"""Whatever is done to a program, the result is a program or located diagnostics."""

import re
from pathlib import Path

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

import bdi
from lang.check.clauses import CLAUSES
from lang.diagnostics import ProgramError, Reporter
from lang.ir.logic import Span
from lang.loader import loads
from lang.syntax.parser import parse

TEXT = (Path(__file__).parent / "everything.bdi").read_text(encoding="utf-8")
PARSED = parse(TEXT, "<text>", Reporter())
WORDS = [token.text for token in PARSED.tokens]
STARTS = [0, *(match.end() for match in re.finditer("\n", TEXT))]
NODES = [node for node in PARSED.tree.walk() if node.kind != "TEXT"][1:]


def extent(node):
    span = node.span
    return STARTS[span.line - 1] + span.column - 1, STARTS[span.end_line - 1] + span.end_column - 1


def replaced(node, text):
    start, end = extent(node)
    return f"{TEXT[:start]}{text}{TEXT[end:]}"


def assert_runs_or_is_refused(text):
    try:
        program = bdi.loads(text)
    except ProgramError as error:
        assert any(found.severity == "error" for found in error.diagnostics)
        for found in error.diagnostics:
            assert 1 <= found.span.line <= len(re.split("\r\n|\r|\n", text))
            assert found.span.column >= 1
            assert found.suggestion
            assert not re.search(r"\b(NAME|CAP|WILD|NUMBER|STRING|END)\b|_[A-Z]{4}", found.message)
        assert str(error)
    else:
        with program.start(limits=bdi.Limits(cycles_per_instant=500)) as running:
            running.step(at=0)


def test_the_unchanged_program_is_clean():
    assert loads(TEXT).warnings == []


def place_in(items):
    return st.integers(0, len(items) - 1)


@settings(max_examples=60)
@given(place_in(WORDS), st.sampled_from(["", *WORDS]) | st.text(max_size=3))
def test_a_changed_token(place, text):
    assert_runs_or_is_refused(replaced(PARSED.tokens[place], f" {text} "))


@settings(max_examples=60)
@given(place_in(NODES), place_in(NODES))
def test_a_part_in_the_place_of_another(place, other):
    assert_runs_or_is_refused(replaced(NODES[place], TEXT[slice(*extent(NODES[other]))]))


@settings(max_examples=100)
@given(st.lists(st.sampled_from(WORDS), max_size=25).map(" ".join) | st.text())
def test_any_text(text):
    assert_runs_or_is_refused(f"agent A {{ {text}")


def meaning(item):
    if isinstance(item, msgspec.Struct):
        fields = () if isinstance(item, Span) else msgspec.structs.astuple(item)
        return type(item), meaning(fields)
    if isinstance(item, dict):
        return meaning(tuple(item.items()))
    return [meaning(part) for part in item] if isinstance(item, tuple) else item


def test_nothing_that_parses_is_ignored():
    """With any one declaration or clause left out, the checked program is another."""
    whole, removed = meaning(loads(TEXT).unit()), 0
    declarations = [node for block in PARSED.tree.parts for node in block.parts if node.parts]
    clauses = [part for node in declarations for part in node.all(*CLAUSES, "example", "handler")]
    for node in declarations + clauses:
        if node.kind in ("accept", "belief", "def"):
            continue  # these are missed by the checker, not by the run
        try:
            rest = loads(replaced(node, "")).unit()
        except ProgramError:
            continue
        removed += 1
        assert meaning(rest) != whole, TEXT[slice(*extent(node))]
    assert removed > 40
