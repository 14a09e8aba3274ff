"""Each workload through the public API. A function returns its measures, per operation."""

import gc
import statistics
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import bdi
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


def agent(body: str, goal: str = "") -> str:
    main = f"desire Main intend {goal} for Main when true" if goal else ""
    return f"agent Bench {{\n commit single_minded {main}\n{body}\n}}"


def count(n: int, achieved: bool = False) -> Measure:
    measure: Measure = {}
    body = f"""belief made(n: Int) fact made(0)
      plan Tick := if made(n) and n < {n} {{ forget made(n) ; believe made(n + 1) ; Tick }}"""
    if achieved:
        body += f" achieved Main when made(n) and n >= {n}"
    with bdi.loads(agent(body, "Tick")).start(journal="count.db") as run:
        with timed(measure, per=n):
            run.step()
        check(run.query("made(n)"), [{"n": n}])
    with timed(measure, "replay", per=n):
        check(bdi.replay("count.db").ok, True)
    return measure


def ring(n: int) -> Measure:
    measure: Measure = {}
    channels = "\n".join(f"channel c{i}: Int" for i in range(RING))
    relays = " || ".join(f"Relay(c{i}, c{(i + 1) % RING})" for i in range(RING))
    body = f"""{channels} belief made(n: Int)
      plan Ring := 0 -> c0 || {relays}
      plan Relay(before: chan Int, next: chan Int) := token <- before ;
        if token < {n} {{ token + 1 -> next ; Relay(before, next) }}
        else {{ believe made(token) }}"""
    with bdi.loads(agent(body, "Ring")).start(journal="ring.db") as run:
        with timed(measure, per=n):
            run.step()
        check(run.query("made(n)"), [{"n": n}])
    return measure


def goals(n: int) -> Measure:
    """Each reading raises a desire. A plan is adopted, believes and ends, which achieves it."""
    measure: Measure = {}
    body = """belief order(i: Int) belief shipped(i: Int)
      desire Shipped(i: Int) while order(i)
      intend Ship(i) for Shipped(i) when true
      achieved Shipped(i) when shipped(i)
      plan Ship(i: Int) := believe shipped(i)"""
    with bdi.loads(agent(body)).start() as run:
        run.step()
        with timed(measure, per=n):
            for i in range(n):
                step = run.step(sense=[("order", i)])
        kinds = [record.kind for record in step.records]
        check(kinds, ["believe", "start", "believe", "done", "release"])
        check(run.query("n = count(i | shipped(i))"), [{"n": n}])
    return measure


def react(sensors: int, steps: int = 100_000) -> Measure:
    measure: Measure = {}
    body = """belief reading(sensor: Int, latest v: Int) belief limit(sensor: Int, latest m: Int)
      law over = reading(s, v) and limit(s, m) and v > m => alarm(s)"""
    changes, alarms = readings(sensors, steps), 0
    with bdi.loads(agent(body)).start() as run:
        run.step(
            sense=[f for s in range(sensors) for f in (("limit", s, LIMIT), ("reading", s, 0))]
        )
        run.holds("alarm(_)")
        with timed(measure, per=steps):
            for sensor, value in changes:
                run.step(sense=[("reading", sensor, value)])
                alarms += run.holds("alarm(_)")
    check(alarms, steps // 2)
    return measure


def closure(kind: str, nodes: int) -> Measure:
    measure: Measure = {}
    body = """belief edge(a: Int, b: Int)
      law one = edge(a, b) => path(a, b)
      law more = path(a, b) and edge(b, c) => path(a, c)"""
    program, (edges, gone) = bdi.loads(agent(body)), graph(kind, nodes)
    rest = [edge for edge in edges if edge != gone]

    def size(run: bdi.Agent) -> object:
        return run.query("n = sum(1 | path(_, _))")[0]["n"]

    with program.start() as run:
        with timed(measure):
            run.step(sense=[("edge", *edge) for edge in edges])
        check(size(run), closure_size(edges))
        with timed(measure, "remove"):
            run.step(retract=[("edge", *gone)])
        check(size(run), closure_size(rest))
    return measure


ECHO = agent(
    "input tick: Int output tock: Int plan Echo := n <- tick ; n + 1 -> tock ; Echo", "Echo"
)


def durable(n: int) -> Measure:
    measure: Measure = {}
    with bdi.loads(ECHO).start(journal="durable.db") as run:
        run.step()
        with timed(measure, per=n):
            for i in range(n):
                outputs = run.step(at=i, send=[("tick", i)]).outputs
    check(outputs, [("tock", n)])
    measure["bytes"] = sum(file.stat().st_size for file in Path().glob("durable.db*")) / n
    return measure


CROWDS = {
    "plans": """intend Serve(i) for Served(i) when true
      plan Serve(i: Int) := await poked(i) ; forget poked(i) ; i -> served ; Serve(i)""",
    "goals": """intend Serve(i) for Served(i) when true
      achieved Served(i) when not poked(i)
      plan Serve(i: Int) := forget poked(i) ; i -> served""",
    "timers": """intend Serve(i) for Served(i) when true
      plan Serve(i: Int) := wait (i + 1) * 1s ; Again(i)
      plan Again(i: Int) := i -> served ; wait size * 1s ; Again(i)""",
}


def crowd_program(kind: str, size: int) -> bdi.Program:
    body = f"""belief member(i: Int) belief poked(i: Int) output served: Int
      desire Served(i: Int) while member(i) {CROWDS[kind]}"""
    return bdi.loads(f"const size = {size}\n{agent(body)}")


def crowd(kind: str, size: int, events: int = 20_000) -> Measure:
    """One event at a time, each of which concerns one of `size` plans, goals or timers."""
    measure: Measure = {}
    served = []
    with crowd_program(kind, size).start() as run:
        run.step(sense=[("member", i) for i in range(size)])
        with timed(measure, per=events):
            for i in range(events):
                poked = [] if kind == "timers" else [("poked", i % size)]
                served += run.step(at=i + 1, sense=poked).outputs
    check(served, [("served", i % size) for i in range(events)])
    return measure


def start_up() -> Measure:
    measure: Measure = {}
    Path("echo.bdi").write_text(ECHO)
    Path("echo.events").write_text("send tick 1\n")
    command = [
        str(Path(sys.executable).with_name("bdi")),
        "run",
        "echo.bdi",
        "--events",
        "echo.events",
    ]
    with timed(measure):
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    check("tock 2" in printed, True)
    return measure


def resident() -> int:
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def growth(steps: int) -> Measure:
    """Resident bytes gained between the first tenth of a journaled run and its end."""
    with bdi.loads(ECHO).start(journal="long.db", durability="batch") as run:
        for i in range(steps):
            if i == steps // 10:
                early = resident()
            outputs = run.step(at=i, send=[("tick", i)]).outputs
        check(outputs, [("tock", steps)])
        return {"bytes": resident() - early}


def footprint(kind: str, n: int) -> Measure:
    """Bytes for each waiting plan with its goal, or each belief sensed in a step of its own."""
    beliefs = agent("belief level(tank: Int, latest metres: Float)")
    with (crowd_program("plans", n) if kind == "plan" else bdi.loads(beliefs)).start() as run:
        run.step()
        tracemalloc.start()
        for i in range(n):
            run.step(at=i, sense=[("member", i) if kind == "plan" else ("level", i, i / 3)])
        gc.collect()
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        counted = "member(i)" if kind == "plan" else "level(i, _)"
        check(run.query(f"n = count(i | {counted})"), [{"n": n}])
    return {"bytes": size / n}


def checking(lines: int) -> Measure:
    measure: Measure = {}
    parts = [
        f"""belief level{i}(tank: String, latest metres: Float)
        belief shut{i}
        output pump{i}: Bool safe false
        law low{i} = level{i}(t, m) and m < 2 and not shut{i} => dry{i}(t)
        desire Filled{i}(t: String) while dry{i}(t)
        intend Fill{i}(t) for Filled{i}(t) when true uses pump{i}
        achieved Filled{i}(t) when level{i}(t, m) and m > 8
        impossible Filled{i}(t) when shut{i} because "it is shut"
        plan Fill{i}(t: String) := true -> pump{i} ;
          await level{i}(t, m) and m > 8 ; false -> pump{i}"""
        for i in range(lines // 10)
    ]
    bdi.loads(ECHO)  # the parser is loaded once
    text = agent("\n".join(parts))
    # Trials of equal length meet the same mix of a shared machine's fast and slow spells.
    repeats = 30_000 // lines
    with timed(measure, per=repeats):
        for _ in range(repeats):
            program = bdi.loads(text)
    check(list(program.warnings), [])
    return measure


def latency(journal: str, n: int) -> Measure:
    """From handing over a reading to getting the output of the reflex that it sets off."""
    body = """belief pressure(latest bar: Float) output vent: Bool
      law over = pressure(p) and p > 5 => high
      plan Guard := await high ; true -> vent ; await not high ; false -> vent ; Guard"""
    arrivals: list[float] = []
    delays = []
    with bdi.loads(agent(body, "Guard")).start(
        journal=None if journal == "none" else "latency.db",
        on_output=lambda name, value: arrivals.append(time.perf_counter()),
    ) as run:
        run.step()
        for i in range(n):
            start = time.perf_counter()
            run.step(at=i, sense=[("pressure", 1.0 if i % 2 else 9.0)])
            delays.append(arrivals[i] - start)
    return {"median": statistics.median(delays), "p99": statistics.quantiles(delays, n=100)[-1]}
