"""What each route does, on each backend."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

import bdi
from bdi.journal import Journal, replay, status
from bdi.tools.why.history import why_in_journal
from tests.server.rig import HERE, eventually


def refused(response, status, cause):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    assert cause in response.json()["detail"]


def unloaded(admin):
    if admin.unloads:
        eventually(lambda: admin.metric("bdi_runs_loaded") == 0)


def journal_of(admin, run, tmp_path):
    path = tmp_path / "run.db"
    path.write_bytes(admin.get(f"{run}/journal").content)
    return path


def test_a_claim_is_approved_with_an_edit_and_paid_once(served, admin, tmp_path):
    run = admin.start()
    assert 'pending refund("A7", 250)' in admin.give(run, 'sense claim("A7", 250)')
    unloaded(admin)
    approver, call = served.client("approver"), admin.pending(run)
    (waiting,) = [c for c in approver.get("/pending").json()["pending"] if c["run"] in run]
    assert (waiting["args"], waiting["params"]) == (["A7", 250], ["order", "amount"])
    refused(approver.post(f"{call}/approve", args=["A7", "lots"]), 422, "amount")
    refused(approver.post(f"{call}/approve", arguments=["A7", 80]), 422, "arguments")
    decided = approver.post(f"{call}/approve", args={"amount": 80}, who="the boss").json()
    assert decided["records"][0]["text"] == 'decide refund("A7", 80) (edited)'
    assert decided["records"][0]["who"] == "the approver"
    refused(approver.post(f"{call}/approve"), 409, "has had one")
    refused(approver.post(f"{call}/reject"), 409, "has had one")
    refused(approver.post(f"{run}/calls/999/approve"), 404, "999")
    eventually(lambda: '+paid("A7")' in admin.texts(run))
    assert [e[1:] for e in served.effects if e[0] in run] == [["refund", "A7", 80]]
    proof = admin.get(f"{run}/why", q='paid("A7")').json()
    path = journal_of(admin, run, tmp_path)
    assert proof == json.loads(json.dumps(why_in_journal(path, 'paid("A7")').as_dict()))
    assert replay(path).divergence is None
    assert admin.get(run).json().keys() >= status(path).as_dict().keys()


def test_of_many_decisions_at_once_one_is_taken(served, admin):
    run = admin.start()
    admin.give(run, 'sense claim("B", 250)')
    call = admin.pending(run)
    with ThreadPoolExecutor(8) as threads:
        answers = threads.map(lambda v: admin.post(f"{call}/{v}"), ["approve", "reject"] * 4)
    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 7


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        ('sense note("a")\nsense nope(1)', "events:2: error:"),
        ('sense note("a")\nsense claim("A", "x")', "events:2: error:"),
        ('sense note("a")\nreply #77 3', "events:2: error: no call or ask has the id 77"),
        ('sense note("a")\nsense claim(', "events:2:"),
        ('at 5s sense note("a")', "leave out `at`"),
        ("expect broken", "`expect` is for files"),
        ("-- nothing", "there are no events"),
        ("\ud800", "events"),
    ],
)
def test_a_bad_line_is_named_and_none_is_taken(admin, events, cause):
    run = admin.start()
    before = admin.get(run).json()["steps"]
    response = admin.request("POST", f"{run}/inputs", content=json.dumps({"events": events}))
    refused(response, 422, cause)
    assert admin.get(run).json()["steps"] == before


def test_lines_come_as_files_are_saved_and_as_curl_sends_them(admin):
    body = json.dumps({"events": '\ufeffsense note("é")\r\n\r\nsense note("b\u2028") -- why\r\n'})
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    answer = admin.request("POST", f"{admin.start()}/inputs", form, content=body).json()
    assert [record["args"] for record in answer["records"]] == [["é"], ["b\u2028"]]


def test_what_is_not_a_request_is_a_problem(admin):
    run = admin.start()
    refused(admin.request("POST", f"{run}/inputs", content="{"), 422, "not JSON")
    refused(admin.request("POST", f"{run}/inputs", content="[]"), 422, "JSON object")
    refused(admin.request("POST", f"{run}/inputs", content=b'"\xff"'), 400, "body")
    refused(admin.request("POST", f"{run}/inputs", content="[" * 200_000), 400, "body")
    refused(admin.post(f"{run}/inputs"), 422, "events")
    refused(admin.get("/runs/a%00b"), 404, "no such run")
    refused(admin.get("/runs", agent="a\0"), 422, "agent")
    refused(admin.get("/runs", status="asleep"), 422, "waiting")
    refused(admin.get(f"{run}/why", q="nope("), 422, "")
    refused(admin.get("/nowhere"), 404, "")
    refused(admin.request("DELETE", run), 405, "")


def test_past_a_size_or_a_queue_the_answer_is_413_or_429(admin):
    run = admin.start()
    refused(admin.post(f"{run}/inputs", events="x" * 2**20), 413, "1,048,576 bytes")
    chunks = (b" " * 2**16 for _ in range(17))
    refused(admin.request("POST", f"{run}/inputs", content=chunks), 413, "bytes")
    refused(admin.post(f"{run}/inputs", events="tick\n" * 10_001), 413, "10,000 lines")
    admin.give(run, "send " + ", ".join(["parts 1"] * (bdi.Limits().queue - 1)))
    refused(admin.post(f"{run}/inputs", events="send parts 1\nsend parts 2"), 429, "is full")
    admin.give(run, "send parts 3")


def test_a_repeated_key_gives_the_first_answer(served, admin):
    run = admin.start()
    with ThreadPoolExecutor(6) as threads:
        sent = [
            threads.submit(admin.post, f"{run}/inputs", "k", events='sense note("a")')
            for _ in range(6)
        ]
    admin.give(run, 'retract note("a")')
    unloaded(admin)
    again = admin.post(f"{run}/inputs", "k", events='sense note("a")')
    assert {each.result().text for each in sent} == {again.text}
    assert again.headers["idempotent-replayed"] == "true"
    assert admin.texts(run) == ['+note("a")', '-note("a")']
    refused(admin.post(f"{run}/inputs", "k", events='sense note("b")'), 422, "another request")
    assert served.client("operator").give(run, 'sense note("b")', "k") == ['+note("b")']


@pytest.mark.not_on("console")
def test_a_run_is_started_by_its_agents_name_and_once_for_a_key(admin):
    refused(admin.post("/runs"), 422, "name the agent")
    refused(admin.post("/runs", agent="Dsk"), 422, "did you mean Desk?")
    started = {admin.post("/runs", "start", agent="Desk").json()["id"] for _ in range(2)}
    assert len(started) == 1


@pytest.mark.not_on("console")  # which goes with its run
def test_a_run_is_paused_and_cancelled(admin):
    run = admin.start()
    admin.post(f"{run}/pause")
    assert admin.get(run).json()["paused_by"] == "the admin"
    admin.post(f"{run}/unpause")
    ended = admin.post(f"{run}/cancel", "bye", reason="enough")
    assert admin.get(run).json()["reason"] == "enough"
    assert admin.post(f"{run}/cancel", "bye", reason="enough").text == ended.text
    refused(admin.post(f"{run}/inputs", events='sense note("a")'), 409, "has ended (enough)")


@pytest.mark.not_on("console", "temporal")
def test_a_run_is_rated_after_its_end(admin):
    run = admin.start()
    admin.post(f"{run}/cancel")
    for rating in (1, -1):
        assert admin.post(f"{run}/feedback", rating=rating).status_code == 200
    assert [record["rating"] for record in admin.records(run)[-2:]] == [1, -1]


def test_lines_after_the_one_that_ends_a_run_are_not_counted(admin):
    answer = admin.post(f"{admin.start()}/inputs", events='sense broken\nsense note("a")').json()
    assert answer["taken"] == 1


@pytest.mark.not_on("console")
def test_runs_are_listed_in_pages_and_filtered(served):
    caller = served.client(tenant="lists")
    runs = [caller.start(agent).removeprefix("/runs/") for agent in ["Desk"] * 4 + ["Gauge"]]
    caller.give(f"/runs/{runs[1]}", 'sense claim("A", 500)')

    def ids(**params):
        return [run["id"] for run in caller.get("/runs", **params).json()["runs"]]

    first = caller.get("/runs", limit=3).json()
    assert [run["id"] for run in first["runs"]] + ids(after=first["next"]) == runs[::-1]
    assert caller.get("/runs", limit=5).json()["next"] is None
    assert ids(status="awaiting a person") == ids(pending=True) == [runs[1]]
    assert ids(agent="Gauge") == ids(prefix=runs[4][:9]) == [runs[4]]
    assert caller.metric('bdi_runs{status="waiting"}') == 4


@pytest.mark.not_on("console")
def test_a_stream_resumes_from_any_record_of_one_instant(admin):
    run = admin.start("Gauge")
    admin.give(run, "sense " + ", ".join(f"mark({n})" for n in range(100)))
    admin.give(run, "sense mark(100)")
    admin.post(f"{run}/cancel")
    records = admin.records(run)
    assert len(records) > 101
    for after in range(len(records) + 1):
        assert list(admin.stream(run, after))[1:] == list(enumerate(records, 1))[after:]


def test_a_stream_follows_a_run_in_and_out_of_memory(admin):
    run = admin.start("Gauge")
    stream = admin.stream(run)
    next(stream)
    for n in range(3):
        admin.give(run, f"sense mark({n})")
        assert next(stream)[1]["text"] == f"+mark({n})"
        unloaded(admin)
    stream.close()
    eventually(lambda: admin.metric("bdi_streams") == 0)


def test_a_timer_loads_a_run_whose_trace_shows_no_downtime(served, admin):
    run = admin.start("Alarm")
    admin.give(run, "send seconds 1.5")
    unloaded(admin)
    assert not admin.unloads or admin.metric("bdi_run_timers") == 1
    eventually(lambda: [run.removeprefix("/runs/"), "ring"] in served.effects)
    assert not {"down", "up", "downtime"} & {record["kind"] for record in admin.records(run)}


@pytest.mark.not_on("console", "temporal")
def test_a_run_with_a_long_past_is_loaded_from_a_snapshot(admin, tmp_path):
    run, large = admin.start(), "long words " * 100
    admin.give(run, "\n".join(f'sense note("{n}")' for n in range(400)))
    for n in range(3):
        unloaded(admin)
        assert admin.give(run, f'sense note("{large}{n}")') == [f'+note("{large}{n}")']
    unloaded(admin)
    assert len(admin.get(run, beliefs=True).json()["beliefs"]) == 403
    with Journal(journal_of(admin, run, tmp_path)) as journal:
        journal.verify()
        assert journal.snapshots()
        assert [record.text for record in journal.records()] == admin.texts(run)


def test_an_action_that_blocks_holds_up_no_other_run(served, admin):
    (hold := served.folder / "hold-slow").touch()
    slow, quick = admin.start(), admin.start()
    admin.give(slow, 'sense claim("slow", 1)')
    admin.give(quick, 'sense claim("quick", 1)')
    eventually(lambda: '+paid("quick")' in admin.texts(quick))
    if admin.unloads:
        eventually(lambda: admin.metric("bdi_runs_loaded") == 1)
    hold.unlink()
    eventually(lambda: 'result refund("slow", 1)' in " ".join(admin.texts(slow)))


def test_an_upgrade_is_tried_refused_taken_and_kept(admin, tmp_path):
    run, source = admin.start(), (HERE / "programs.bdi").read_text()
    admin.give(run, 'sense note("kept")')
    newer = source.replace("belief broken", "belief broken\n  belief fresh")
    assert admin.post(f"{run}/upgrade", source=newer, dry_run=True).json()["records"]
    assert admin.get(run).json()["upgrades"] == 0
    refused(admin.post(f"{run}/upgrade", source="agent Desk {"), 422, "error")
    refused(admin.post(f"{run}/upgrade", source='import "/etc/hostname"'), 422, "error")
    refused(admin.post(f"{run}/upgrade", source="agent Desk { belief x }"), 422, "note")
    assert admin.post(f"{run}/upgrade", source=newer).status_code == 200
    unloaded(admin)
    assert admin.give(run, "sense fresh\nretract fresh") == ["+fresh", "-fresh"]
    assert admin.post(f"{run}/upgrade").status_code == 200  # back to the server's file
    admin.give(run, 'sense claim("U", 1)')
    eventually(lambda: '+paid("U")' in admin.texts(run))
    assert replay(journal_of(admin, run, tmp_path)).divergence is None


def test_a_user_talks_confirms_and_sees_only_the_conversation(served, admin):
    user = served.client("user", "talker")
    run = user.start("Shop")
    stream = user.stream(run)
    next(stream)
    assert user.give(run, 'say "cancel W1"') == ['heard "cancel W1"']
    admin.give(run, 'answer Support calls cancel("W1")')
    call = user.pending(run)
    assert [each["text"] for each in user.get("/pending").json()["pending"]] == ['cancel("W1")']
    refused(served.client("approver").post(f"{call}/approve"), 403, "confirmation")
    refused(user.post(f"{call}/approve", args=["W2"]), 403, "as it is shown")
    assert user.post(f"{call}/approve").status_code == 200
    eventually(lambda: admin.get(run).json()["asks"])
    admin.give(run, 'answer Support "Done."')
    kinds = ["heard", "confirm", "decide", "said"]
    assert [record["kind"] for _, record in islice(stream, 4)] == kinds
    assert [record["kind"] for record in user.records(run)] == kinds
    assert "goals" not in user.get(run, beliefs=True).json()
    stream.close()


@pytest.mark.not_on("console", "temporal")
def test_inputs_that_race_with_unloading_are_each_taken_once(served, admin):
    def send(run):
        for order in range(12):
            admin.give(run, f"send orders {order}")
            time.sleep(0.04 + 0.003 * order)

    runs = [admin.start("Till") for _ in range(4)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(send, runs))
    unloaded(admin)
    for run in runs:
        assert [effect[2] for effect in served.effects if effect[0] in run] == list(range(12))
        assert "in doubt" not in " ".join(admin.texts(run))


def test_odd_values_never_break_a_run(admin):
    run = admin.start()
    admin.give(run, 'sense claim("odd", 250)')
    call, odd = admin.pending(run), ["\ud800", "\0", 2**80, float("nan"), None, [[]], {"": {}}]
    bodies = [(f"{call}/approve", {"args": ["odd", value]}) for value in odd]
    bodies += [(f"{call}/approve", {"args": {"\ud800": 1}}), (f"{run}/calls/0/reject", {})]
    bodies += [(f"{run}/calls/%ff%00/reject", {}), (f"{run}/upgrade", {"drop": ["\ud800"]})]
    for value in odd:
        bodies += [(f"{run}/feedback", {"rating": 1, name: value}) for name in ("about", "comment")]
        bodies += [(f"{run}/inputs", {"events": json.dumps({"sense": [["note", value]]})})]
        bodies += [
            (f"{run}/upgrade", {"source": value, "dry_run": True}),
            ("/runs", {"agent": value}),
        ]
    for number, (path, body) in enumerate(bodies):
        key = {"Idempotency-Key": str(number)}
        answer = admin.request("POST", path, key, content=json.dumps(body))
        assert answer.status_code < 500, (path, body)
    reason = json.dumps({"reason": "\ud800\0"})
    assert admin.pending(run) == call
    assert admin.records(run)
    assert admin.request("POST", f"{run}/cancel", content=reason).status_code < 500


def test_a_step_of_many_records_is_read_in_pages(admin):
    run = admin.start("Gauge")
    given = admin.give(run, "sense " + ", ".join(f"mark({n})" for n in range(2_500)))
    assert admin.texts(run) == given and len(given) == 2_500
