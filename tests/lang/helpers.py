"""Small programs for the checker's tests. `«…»` marks where a diagnostic must point."""

import pytest

from lang.diagnostics import ProgramError
from lang.loader import loads

PRELUDE = """
  belief level(tank: String, latest metres: Float)
  belief stock(item: String, count: Int)
  belief valve(state: "open" | "shut")
  belief hot
  input parts: Int
  output burner: Float in 0..100
  channel belt: Int
  action beep
  action weigh(crate: String) : Float
  commit single_minded
"""


def agent(declarations, outside=""):
    return f"{outside}\nagent A {{{PRELUDE}  {declarations}\n}}\n"


def plan(process, declarations="", outside=""):
    return agent(f"{declarations}\n desire G intend P for G when true plan P := {process}", outside)


def lowered(text):
    return loads(text).unit().agents[0]


def diagnostics(text):
    try:
        return loads(text).warnings
    except ProgramError as error:
        return error.diagnostics


def errors(text):
    with pytest.raises(ProgramError) as caught:
        loads(text)
    return [found for found in caught.value.diagnostics if found.severity == "error"]


def assert_only(severity, marked, words):
    """The program has one diagnostic of that severity: at the mark, and with those words."""
    before = marked[: marked.index("«")]
    found = diagnostics(marked.replace("«", "").replace("»", ""))
    shown = "\n".join(map(str, found))
    found = [d for d in found if d.severity in (severity, "error")]
    assert [d.severity for d in found] == [severity], shown
    span = found[0].span
    assert (span.line, span.column) == (before.count("\n") + 1, len(before.split("\n")[-1]) + 1), (
        shown
    )
    assert found[0].suggestion
    assert words in f"{found[0].message} / {found[0].suggestion}", shown
