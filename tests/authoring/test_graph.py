"""`bdi graph`."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.cli.shell import bdi, write
from tests.explain.programs import ADVISED

NODE = {
    "mermaid": r'^ +(n\d+)\W+?"(.*)"\S*?(:::model)?$',
    "dot": r'^ +(n\d+) \[label="(.*?)", shape=\w+(, class="model")?',
}
EDGE = {
    "mermaid": r'(n\d+) -->(?:\|"(.*)"\|)? (n\d+)',
    "dot": r'(n\d+) -> (n\d+)(?: \[label="(.*)"\])?',
}


def drawn(program, form):
    """The arrows as (tail, label, head), and the marked nodes."""
    text = bdi("graph", program, "--format", form).out
    nodes = re.findall(NODE[form], text, re.MULTILINE)
    names = {id: name for id, name, _ in nodes}
    edges = [e if form == "mermaid" else (e[0], e[2], e[1]) for e in re.findall(EDGE[form], text)]
    arrows = {(names[tail], label, names[head]) for tail, label, head in edges}
    return arrows, {name for _, name, mark in nodes if mark}


@pytest.mark.parametrize("form", NODE)
def test_it_draws_beliefs_laws_goals_and_plans(form):
    arrows, marked = drawn("plant.bdi", form)
    assert arrows >= {
        ("level", "", "law running_low"),
        ("law running_low", "", "low"),
        ("low", "desire", "goal Filled"),
        ("fire", "achieved not", "goal Doused"),
        ("goal Filled", "intend, uses power", "plan Pump"),
        ("plan Pump", "", "action prime"),
        ("plan Pump", "forget", "breached"),
        ("permit", "requires", "action prime"),
    }
    assert not marked


@pytest.mark.parametrize("form", NODE)
def test_it_marks_what_a_model_can_influence_and_no_more(form):
    guarded = ADVISED.replace(
        "commit blind", "commit blind law sure = cause(_) from sensor => known"
    )
    _, marked = drawn(write("advised.bdi", guarded), form)
    assert marked >= {"prompt Diagnose", "cause", "law suspect", "leaking", "calm", "plan Ask"}
    assert not marked & {"pressure", "inspected", "law seen", "law sure", "known", "goal Known"}


def test_the_mark_follows_a_swayed_goal_to_its_outputs():
    swayed = """commit blind  output valve: Bool  desire Shut while leaking
        intend Close for Shut when true  plan Close := false -> valve"""
    _, marked = drawn(write("advised.bdi", ADVISED.replace("commit blind", swayed)), "dot")
    assert marked >= {"goal Shut", "plan Close", "output valve"}


def test_a_tell_crosses_between_members():
    program = """agent Cell(other: String) { commit blind belief busy
        desire G  intend P for G when true  plan P := tell other busy }
        system Line { north = Cell("south")  south = Cell("north") }"""
    text = bdi("graph", write("line.bdi", program)).out
    north, south = (re.findall(r"n\d+", part) for part in re.findall(r"(?s)subgraph.*?end", text))
    tells = re.findall(r'(n\d+) -->\|"tell"\| (n\d+)', text)
    assert [(tail in north, head in south) for tail, head in tells] == [
        (True, True),
        (False, False),
    ]


@pytest.mark.tools("dot")
def test_graphviz_takes_it():
    assert bdi("graph", write("advised.bdi", ADVISED), "-o", "a.dot").status == 0
    svg = subprocess.run(["dot", "-Tsvg", "a.dot"], capture_output=True, text=True, check=True)
    assert "law suspect" in svg.stdout and not svg.stderr


@pytest.mark.parametrize(
    "flags", [("-o", "plant.bdi"), ("-o", "a.png"), ("--dot", "--mermaid"), ("--agent", "Nobody")]
)
def test_bad_usage_writes_nothing(flags):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert bdi("graph", "plant.bdi", *flags).status == 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
