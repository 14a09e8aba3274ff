"""Small programs, and other processes, for the tests of the journal and the API."""

import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing
from functools import cache
from pathlib import Path

import bdi

ROOT = Path(__file__).parents[2]

ECHO = """
agent Echo {
  input parts: Int
  output count: Int safe 0
  belief note(text: String)
  belief heat(latest celsius: Float) expires 5s
  commit single_minded
  desire Counting
  intend Count(0) for Counting when true
  plan Count(n: Int) := p <- parts ; n + p -> count ; Count(n + p)
}
"""

DESK = """
agent Desk {
  belief claim(order: String)
  belief escalated(order: String, why: String)
  output open: Bool safe false
  action refund(order: String, amount: Float) needs approval if amount > 100 within 2h
  commit single_minded
  desire Handled(o: String) while claim(o)
  intend Refund(o) for Handled(o) when true
  plan Refund(o: String) :=
    try { do refund(o, 250) ; true -> open } else why { believe escalated(o, why) }
}
"""

load = cache(bdi.loads)


def one_plan(body, declarations=""):
    return load(f"""
    agent A {{
      {declarations}
      commit single_minded
      desire G
      intend P for G when true
      plan P {body}
    }}""")


def texts(records, *kinds):
    return [r.text for r in records if not kinds or r.kind in kinds]


def trace(path):
    with bdi.Journal(path) as journal:
        return list(journal.records())


def echo_journal(path, steps=5, **options):
    agent = load(ECHO).start(path, **options)
    for n in range(steps):
        agent.step(at=n, send=[("parts", 1)])
    agent.detach()
    return path


def desk_journal(path, *orders, source=DESK, **options):
    agent = load(source).start(path, **options)
    agent.step(sense=[("claim", order) for order in orders])
    agent.detach()
    return path


def sql(path, statement, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(statement, values).fetchall()


def folder_contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def python(code, *args, **options):
    """Another process, which has these helpers imported."""
    script = f"import os, sys; sys.path.insert(0, {str(ROOT)!r})\n"
    script += "import bdi\nfrom tests.journal.support import *\n" + textwrap.dedent(code)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-u", "-c", script, *map(str, args)]
    return subprocess.Popen(command, text=True, **pipes, **options)


def finished(process, status=0):
    out, err = process.communicate(timeout=60)
    assert process.returncode == status, err
    return out
