"""Exact traces for the rules of the language, each worked out from the rule and not from a run.

A case is `== name` and then a program, its events and its trace, with `~~` between them.
"""

import re
from pathlib import Path

import pytest

from bdi.events import parse_line
from bdi.hosts.player import Script
from tests.core.driver import Driver
from tests.core.test_properties import restore_into_a_new_run

KINDS = (
    *("believe", "forget", "start", "done", "fail", "release", "abort", "suspend", "resume"),
    *("attend", "output", "call", "pending", "decide", "ask", "correction", "verdict"),
)


def cases():
    for file in sorted(Path(__file__).parent.glob("*.cases")):
        for case in re.split(r"(?m)^== ", file.read_text(encoding="utf-8"))[1:]:
            name, _, rest = case.partition("\n")
            yield pytest.param(*re.split(r"(?m)^~~\n", rest), id=name)


@pytest.mark.parametrize("restored", [False, True], ids=["unbroken", "restored after each line"])
@pytest.mark.parametrize(("program", "events", "trace"), list(cases()))
def test_trace(program, events, trace, restored):
    driver = Driver(program)
    for number, line in enumerate(events.splitlines(), 1):
        entry = parse_line(line, driver.run.now)
        for given in Script(driver.run, pytest.fail).inputs(entry, "events", number):
            driver.feed(given)
        if restored:
            restore_into_a_new_run(driver)
    assert [f"{at:g} {text}" for at, text in driver.timed(*KINDS)] == trace.strip().splitlines()
