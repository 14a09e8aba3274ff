"""The same workloads on other runtimes, each imported only by its own."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks.speed.problems import (
    LIMIT,
    RING,
    Measure,
    check,
    closure_size,
    graph,
    readings,
    timed,
)

os.environ["LANGSMITH_TRACING"] = "false"


def agentspeak_agents(programs: list[str]) -> tuple[Any, list[Any]]:
    import agentspeak
    import agentspeak.runtime
    import agentspeak.stdlib

    world = agentspeak.runtime.Environment()
    sources = [agentspeak.StringSource(f"n{i}", text) for i, text in enumerate(programs)]
    actions = agentspeak.stdlib.actions
    return world, [world.build_agent(source, actions, name=source.name) for source in sources]


def made(agents: list[Any]) -> list[int]:
    return [int(belief.args[0]) for agent in agents for belief in agent.beliefs["made", 1]]


def count(n: int) -> Measure:
    measure: Measure = {}
    # `!!` starts a new intention, since this interpreter's stack would otherwise grow.
    loop = f"made(0). !go. +!go : made(N) & N < {n} <- -made(N); +made(N + 1); !!go. +!go."
    _, agents = agentspeak_agents([loop])
    with timed(measure, per=n):
        agents[0].run()
    check(made(agents), [n])
    return measure


def ring(n: int) -> Measure:
    """Each agent is run only when it holds the token, which is faster than the stock loop."""
    measure: Measure = {}
    relay = "+!pass(N) : N < {n} <- .send(n{to}, achieve, pass(N + 1)). +!pass(N) <- +made(N)."
    programs = [relay.format(n=n, to=(i + 1) % RING) for i in range(RING)]
    _, agents = agentspeak_agents(["!pass(0). " + programs[0], *programs[1:]])
    with timed(measure, per=n):
        for hop in range(n + 1):
            agents[hop % RING].run()
    check(made(agents), [n])
    return measure


def react(sensors: int, steps: int = 100_000) -> Measure:
    """One call from Python into CLIPS for each reading."""
    import clips

    measure: Measure = {}
    engine = clips.Environment()
    for construct in (
        "(deftemplate reading (slot sensor) (slot value))",
        "(deftemplate limit (slot sensor) (slot most))",
        "(deftemplate alarm (slot sensor))",
        """(defrule over (logical (reading (sensor ?s) (value ?v))
             (limit (sensor ?s) (most ?m&:(> ?v ?m)))) => (assert (alarm (sensor ?s))))""",
        """(deffunction sense (?fact ?v) (modify ?fact (value ?v)) (run)
             (if (any-factp ((?a alarm)) TRUE) then 1 else 0))""",
    ):
        engine.build(construct)
    reading, limit = map(engine.find_template, ("reading", "limit"))
    facts = [reading.assert_fact(sensor=s, value=0) for s in range(sensors)]
    for s in range(sensors):
        limit.assert_fact(sensor=s, most=LIMIT)
    sense, changes, alarms = engine.find_function("sense"), readings(sensors, steps), 0
    with timed(measure, per=steps):
        for sensor, value in changes:
            alarms += sense(facts[sensor], value)
    check(alarms, steps // 2)
    return measure


def closure(kind: str, nodes: int) -> Measure:
    import clingo

    measure: Measure = {}
    edges, _ = graph(kind, nodes)
    text = "".join(f"edge({a},{b})." for a, b in edges)
    with timed(measure):
        control = clingo.Control(["--warn=none"])
        control.add(text + "path(A,B) :- edge(A,B). path(A,C) :- path(A,B), edge(B,C). #show.")
        control.ground([("base", [])])
    check(len(control.symbolic_atoms) - len(edges), closure_size(edges))
    return measure


def durable(n: int) -> Measure:
    from langgraph.checkpoint.sqlite import SqliteSaver

    from benchmarks.speed.langgraph_counter import counter

    measure: Measure = {}
    settings = {"recursion_limit": n + 10, "configurable": {"thread_id": "only"}}
    with SqliteSaver.from_conn_string("graph.db") as saver:
        saver.setup()
        application = counter(n).compile(checkpointer=saver)
        with timed(measure, per=n):
            result = application.invoke({"made": 0}, settings, durability="sync")
    check(result["made"], n)
    measure["bytes"] = Path("graph.db").stat().st_size / n
    return measure


def start_up() -> Measure:
    measure: Measure = {}
    command = [sys.executable, str(Path(__file__).with_name("langgraph_counter.py"))]
    with timed(measure):
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    check(printed.strip(), "1")
    return measure
