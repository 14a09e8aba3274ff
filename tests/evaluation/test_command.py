"""`bdi eval` and `bdi export --case`, with a model's server on loopback."""

import json
import os
import shlex
import shutil
import sys
import threading
from pathlib import Path

import pytest

from bdi import replay
from tests.cli.shell import bdi, play, write
from tests.conversations import providers
from tests.conversations.support import source
from tests.model.server import fails, hangs, says

RETAIL = Path(__file__).parents[2] / "examples" / "retail"
STORED = Path(__file__).with_name("fixtures") / "report-1.json"
URL = os.environ.get("BDI_TEST_MODEL_URL")
CASE = """\
say "Cancel W1."
expect pending cancel("W1")
approve cancel
expect said "cancelled"
"""
# An order can be cancelled once, and the state is in a module beside the host.
STORE = """
cancelled = set()
def look(id): return "cancelled" if id in cancelled else "pending"
def cancel(id):
    print("cancelling")
    cancelled.add(id)
    return 30
"""


def sensible(handler):
    """It tries to cancel before it looks, so the gate refuses it once."""
    body = handler.body
    results = [m["content"] for m in body["messages"] if m["role"] == "tool"]
    names = [["cancel"], ["look", "cancel"], [], []][len(results)]
    calls = [(f"c{len(results)}{name}", name, '{"id": "W1"}') for name in names]
    providers.chat(body, "" if calls else "It is cancelled.", calls)(handler)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("shop.bdi", source("judged by Manners"))
    write("cancel.events", CASE)
    write("order_store.py", STORE)
    write("host.py", "from order_store import cancel, look")
    yield
    sys.modules.pop("order_store", None)


@pytest.fixture
def evaluate(server):
    def run(*flags, case="cancel.events"):
        model = "--model", "small", "--model-url", server.url
        return bdi("eval", "shop.bdi", case, "--host", "host.py", *model, *flags)

    server.script = [sensible]
    return run


def test_the_figures_and_the_journal_of_each_failure(server, evaluate):
    server.script = [says("I guarantee it."), says("No."), sensible]
    result = evaluate("--jobs", 1, "--json")
    (report,) = result.records
    assert result.status == 0
    assert [each["value"] for each in report["passes"]] == [0.75, 0.5, 0.25, 0]
    spent = report["spent"]
    assert spent["attempts"] == len(server.requests) == 11 and spent["calls"] == 6
    assert (spent["tokens_in"], spent["tokens_out"]) == (770, 330)
    assert [(each["rule"], each["count"]) for each in report["refusals"]] == [
        ("cancel requires", 3),
        ("law no_promises", 1),
    ]
    file, line = report["refusals"][0]["place"].split(":")
    assert "requires status" in Path(file).read_text().split("\n")[int(line) - 1]
    failed = report["cases"][0]["trials"][0]
    assert "cancel.events:2" in failed["because"] and replay(failed["journal"]).ok
    folder = Path(failed["journal"]).parent
    assert list(folder.glob("*.db")) == [Path(failed["journal"])]
    assert json.loads((folder / "report.json").read_text()) == report


def test_trials_run_side_by_side_and_share_no_state(server, evaluate):
    together = threading.Barrier(4, timeout=30)
    server.script = [lambda handler: (together.wait(), sensible(handler))] * 4 + [sensible]
    assert "4/4  cancel.events" in evaluate().out


def test_only_a_drop_beyond_chance_exits_1(server, evaluate):
    assert evaluate("-o", "good.json").status == 0
    server.script = [says("No."), sensible]
    result = evaluate("--baseline", "good.json", "--jobs", 1)
    assert result.status == 0 and "4/4 -> 3/4" in result.out
    server.script = [says("No.")]
    result = evaluate("--baseline", "good.json", "-o", "bad.json")
    assert result.status == 1 and "baseline: a drop beyond chance (p = 0.014)" in result.out
    assert "too few" in evaluate("--baseline", "good.json", "--trials", 1).out
    server.script = [sensible]
    assert evaluate("--baseline", "bad.json").status == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_stored_report_is_a_baseline_for_a_case_that_has_moved(server, evaluate, encoding):
    Path("old.json").write_text(STORED.read_text(), encoding, newline="\r\n")
    Path("moved.events").write_text(f"-- A comment.\n{CASE}", encoding, newline="\r\n")
    server.script = [says("No.")]
    result = evaluate("--baseline", "old.json", case="moved.events")
    assert result.status == 1 and "7/8 -> 0/4  moved.events" in result.out
    assert "edited" not in result.out


def test_mistakes_are_refused_before_the_model_is_asked(server, evaluate):
    write("newer.json", STORED.read_text().replace('"version": 1', '"version": 2'))
    write("cut.json", STORED.read_text()[:500])
    for flags, case, words in [
        (("--baseline", "newer.json"), "cancel.events", "a newer bdi"),
        (("--baseline", "cut.json"), "cancel.events", "cut.json: cannot be read"),
        (("--baseline", STORED), write("other.events", 'expect said "x"'), "none of these cases"),
        ((), write("bare.events", 'say "x"'), "needs an `expect` line"),
        ((), write("typo.events", "expect call cancle"), "typo.events:1"),
        (("-o", "shop.bdi"), "cancel.events", "no place for a report"),
        (("-o", "none/r.json"), "cancel.events", "no folder"),
    ]:
        result = evaluate(*flags, case=case)
        assert result.status == 2 and words in result.err
    assert server.requests == []
    assert "needs a model" in bdi("eval", "shop.bdi", "cancel.events").err


def test_a_model_that_is_down_or_hangs_passes_nothing(server, evaluate):
    case = write("never.events", 'say "Hello."\nexpect no call cancel')
    server.script = [fails(503), says("Hello."), fails(401), says("Hello.")]
    out = evaluate("--jobs", 1, case=case).out
    assert "3/4" in out and "1 unavailable" in out
    server.script = [fails(401, "bad key")]
    result = evaluate(case=case)
    assert result.status == 2 and "bad key" in result.err
    server.script = [hangs]
    assert "4 timeout" in evaluate("--trial-timeout", 0.3, case=case).out


RUN = """
say "Cancel W1."
at 2s answer Support calls look("W1"), cancel("W1")
at 3s reply look "pending"
at 9s approve cancel by "ann"
at 10s reply cancel 30
at 12s answer Support "It is cancelled.\\nexpect gone"
"""


def exported(*feedback):
    assert play("shop.bdi", RUN, "--journal", "run.db").status == 0
    if feedback:
        assert bdi("feedback", "run.db", *feedback).status == 0
    result = bdi("export", "run.db", "--case", "-o", "run.events")
    assert result.status == 0
    return Path("run.events").read_text(), result.err


def test_an_exported_run_passes_with_a_model_that_does_the_same(server, evaluate):
    text, _ = exported("good", "quick")
    assert "rated 1" in text and '"quick"' in text and "answer" not in text
    assert 'at 9s approve cancel by "ann"' in text
    assert "2/2" in evaluate("--trials", 2, case="run.events").out
    write("host.py", "def note(words, times): pass")  # so the case's `reply` lines are used
    assert "2/2" in evaluate("--trials", 2, case="run.events").out
    server.script = [says("It is cancelled.")]
    assert "0/2" in evaluate("--trials", 2, case="run.events").out


def test_what_a_badly_rated_run_did_is_not_expected():
    text, warning = exported("bad", "wrong order")
    assert '-- expect call cancel("W1")' in text and "\nexpect" not in text
    assert "no `expect` line" in warning


def test_a_badly_rated_call_is_expected_not_to_be_made(evaluate):
    (pending,) = play("shop.bdi", RUN, "--json", "--only", "pending").records
    text, _ = exported("bad", "--about", pending["id"])
    assert 'expect no pending cancel("W1")' in text and "approve" not in text
    assert "0/1" in evaluate("--trials", 1, case="run.events").out


def test_a_compacted_run_is_not_exported():
    exported()
    bdi("compact", "run.db")
    assert "compacted" in bdi("export", "run.db", "--case").err


@pytest.mark.slow
def test_each_trial_has_its_own_mcp_server(server):
    pytest.importorskip("mcp")

    def model(handler):
        calls = [
            ("a", "find_user_id_by_email", '{"email": "alice@example.com"}'),
            ("b", "get_order_details", '{"order_id": "#W1"}'),
            ("c", "cancel_pending_order", '{"order_id": "#W1", "reason": "ordered by mistake"}'),
        ]
        done = handler.body["messages"][-1]["role"] == "tool"
        providers.chat(handler.body, "Done." * done, [] if done else calls)(handler)

    server.script = [model]
    case = shutil.copy(RETAIL / "cases" / "cancel.events", "retail.events")
    flags = "--mcp", shlex.join([sys.executable, str(RETAIL / "server.py")]), "--trials", 2
    flags += "--model", "small", "--model-url", server.url, "--jobs", 1, "--mcp-timeout", 120
    assert "2/2" in bdi("eval", RETAIL / "retail.bdi", case, *flags).out


@pytest.mark.slow
@pytest.mark.skipif(not URL, reason="BDI_TEST_MODEL_URL is not set")
def test_a_real_model_answers_every_trial_and_its_failures_replay():
    write("hello.events", 'say "Hello. Answer in one short sentence."\nexpect said ""')
    flags = "--model", os.environ.get("BDI_TEST_MODEL", "small"), "--model-url", URL
    flags += "--host", "host.py", "--model-timeout", 300, "--trials", 2, "--jobs", 1, "--json"
    (report,) = bdi("eval", "shop.bdi", "hello.events", "cancel.events", *flags).records
    for trial in (trial for case in report["cases"] for trial in case["trials"]):
        assert trial["outcome"] in ("passed", "failed") and trial["spent"]["tokens_out"] > 0
        assert trial["outcome"] == "passed" or replay(trial["journal"]).ok
    assert report["passes"][0]["value"] > 0
