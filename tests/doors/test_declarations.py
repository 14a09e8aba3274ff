"""`bdi import` and `@bdi.action`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp.types import Tool

import bdi
from bdi.connectors.mcp.tools import tool_signature
from bdi.tools.declarations import declarations
from tests.cli import shell

TOOLS = '''
from __future__ import annotations
from dataclasses import dataclass
from typing import Annotated, Literal
from pydantic import BaseModel
import bdi

print("loading")

@dataclass
class Line:
    sku: str
    count: int = 1

class Address(BaseModel):
    city: str
    country: str = "NL"

class Receipt(BaseModel):
    total: float
    to: Address

@bdi.action
def order(lines: list[Line], to: Address, speed: Literal["slow", "fast"] = "slow",
          *, note: Annotated[str | None, "For the {driver}."] = None) -> Receipt:
    """Place an "order".

    Details."""
    assert speed == "slow" and note is None
    return Receipt(total=sum(line.count for line in lines), to=to)

@bdi.action(name="ping")
async def _ping() -> None: ...

def helper(): ...
'''


def test_a_files_declarations_run_with_that_file_as_the_host():
    text = shell.bdi("import", shell.write("tools.py", TOOLS)).out
    for piece in (
        "record Line",
        "count: Int?",
        'note: String? "For the {{driver}}."',
        ") : Receipt",
        'about "Place an \\"order\\"."',
        "action ping\n",
    ):
        assert piece in text
    assert "helper" not in text and "loading" not in text
    events = (
        'attempt order([{"sku": "a"}, {"sku": "b", "count": 2}], {"city": "Delft"})\nattempt ping'
    )
    out = shell.play(shell.write("tools.bdi", text), events, "--host", "tools.py").out
    assert '= {"total": 3.0, "to": {"city": "Delft", "country": "NL"}}' in out
    assert "result ping" in out and "failed" not in out


def test_unmarked_files_and_bad_ones():
    file = shell.write(
        "plain.py", "from os import getcwd\ndef add(a: int, b): ...\ndef _own(): ..."
    )
    text = shell.bdi("import", file).out
    assert list(bdi.loads(text).unit.agents[0].actions) == ["add"] and "-- b: no type" in text
    assert "bad.py:1: error" in shell.bdi("import", shell.write("bad.py", "1 / 0")).err
    assert "has no tools" in shell.bdi("import", shell.write("empty.py", "")).err


@pytest.mark.parametrize(
    ("declared", "problem"),
    [
        ("(id: String, amount: Float) : Float", None),
        ("(id: String, amount: Int in 0..5, note: String?)", None),
        ("(amount: Float, id: String)", r"it takes \(id, amount, note\)"),
        ("(order: String, amount: Float)", "it has no parameter order"),
        ("(id: Int, amount: Float)", "id is declared Int, and is String"),
        ("(id: String)", "its parameter amount is not declared"),
        ("(id: String, amount: Float?)", "amount is declared optional"),
        ("(id: String, amount: Float) : [Int]", r"the result is declared \[Int\], and is Int"),
    ],
)
def test_a_marked_function_is_checked_at_the_start(declared, problem):
    @bdi.action
    def refund(id: str, amount: float, note: str = "") -> int:
        return 1

    program = bdi.loads(f"agent A {{ action refund{declared} }}")
    if problem is None:
        agent = program.start(actions={"refund": refund})
        assert agent.attempt("refund", ["a", 2]).status == "done"
    else:
        with pytest.raises(bdi.InputError, match=problem):
            program.start(actions={"refund": refund})


names = st.text(max_size=4) | st.sampled_from(["if", "latest", "result", "Int", "a", "_", "a-b"])
texts = st.text(max_size=6) | st.just('"} action evil {x} \n\u2028--')
leaves = st.sampled_from(
    [{"type": kind} for kind in ("string", "integer", "null", "object", ["number", "null"], 3)]
    + [{"$ref": "#"}, {"$ref": "elsewhere.json"}, {}, True]
) | st.builds(lambda words: {"enum": words}, st.lists(texts | st.none(), max_size=2))


def objects(parts):
    return st.builds(
        lambda fields, title, doc, count: {
            "type": "object", "properties": fields, "title": title, "description": doc,
            "required": list(fields)[:count],
        },
        st.dictionaries(names, parts, max_size=3), names, texts, st.integers(0, 3),
    )  # fmt: skip


schemas = st.recursive(
    leaves,
    lambda parts: (
        objects(parts)
        | parts.map(lambda item: {"type": "array", "items": item})
        | st.lists(parts, max_size=2).map(lambda choices: {"anyOf": choices})
    ),
    max_leaves=5,
)


@pytest.mark.slow
@settings(max_examples=100)
@given(names, texts, objects(schemas), objects(schemas))
def test_whatever_a_server_says_gives_a_program_with_one_action(name, about, inputs, outputs):
    tool = Tool(name=name, description=about, input_schema=inputs, output_schema=outputs)
    assert len(bdi.loads(declarations([tool_signature(tool)])).unit.agents[0].actions) == 1
