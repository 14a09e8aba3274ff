"""Who may do what. The routes come from the OpenAPI document, and the roles from the manual."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.server.fronts import Consoles
from tests.server.rig import Caller, eventually
from tests.server.test_routes import refused

EVERYONE = {"viewer", "user", "operator", "approver", "admin"}
READERS = EVERYONE - {"user"}
# For a run that the user has started. Its pending call needs an approval.
ALLOWED = {
    "GET /changes": EVERYONE,
    "GET /health": EVERYONE,
    "GET /me": EVERYONE,
    "GET /metrics": READERS,
    "GET /pending": EVERYONE,
    "GET /runs": EVERYONE,
    "GET /runs/{id}": EVERYONE,
    "GET /runs/{id}/journal": READERS,
    "GET /runs/{id}/recording": READERS,
    "GET /runs/{id}/recording/past": READERS,
    "GET /runs/{id}/records": EVERYONE,
    "GET /runs/{id}/why": READERS,
    "POST /runs": {"user", "operator", "admin"},
    "POST /runs/{id}/calls/{call}/approve": {"approver", "admin"},
    "POST /runs/{id}/calls/{call}/reject": {"approver", "admin"},
    "POST /runs/{id}/cancel": {"operator", "admin"},
    "POST /runs/{id}/feedback": {"user", "operator", "admin"},
    "POST /runs/{id}/inputs": {"user", "operator", "admin"},
    "POST /runs/{id}/pause": {"operator", "admin"},
    "POST /runs/{id}/unpause": {"operator", "admin"},
    "POST /runs/{id}/upgrade": {"admin"},
}
BODIES = {"runs": {"agent": "Shop"}, "inputs": {"events": 'say "hi"'}, "feedback": {"rating": 1}}


def routes(admin):
    paths = admin.get("/openapi.json").json()["paths"]
    return [f"{method.upper()} {path}" for path in paths for method in paths[path]]


def waiting_run(served):
    """The paths of a user's run, and of its call that needs an approver."""
    user, admin = served.client("user"), served.client()
    run = user.start("Shop")
    user.give(run, 'say "a credit, please"')
    admin.give(run, "answer Support calls credit(5)")
    return run, admin.pending(run)


def call(caller, route, run, pending, headers=None):
    method, path = route.split()
    path = path.replace("/runs/{id}/calls/{call}", pending).replace("/runs/{id}", run)
    body = BODIES.get(path.rpartition("/")[2], {}) if method == "POST" else None
    return caller.request(method, path, headers, json=body, params={"q": "Served"})


def test_every_route_against_every_role(served, admin):
    assert sorted(routes(admin)) == sorted(ALLOWED)
    for route in routes(admin):
        run, pending = waiting_run(served)
        before = admin.get(run).json()
        for role in EVERYONE - ALLOWED[route]:
            assert call(served.client(role), route, run, pending).status_code == 403, (route, role)
        assert admin.get(run).json() == before, route
        for role in ALLOWED[route]:
            answer = call(served.client(role), route, run, pending)
            has_one_run = route == "POST /runs" and isinstance(served, Consoles)
            assert answer.status_code in ((409,) if has_one_run else (200, 201)), (route, role)
            if route.startswith("POST /runs/"):
                run, pending = waiting_run(served)


def test_every_route_against_strangers(served, admin):
    run, pending = waiting_run(served)
    before, id = admin.get(run).json(), run.removeprefix("/runs/")
    strangers = [served.client(role, tenant="another") for role in EVERYONE]
    strangers.append(served.client("user", "another user"))
    for route in [*routes(admin), "GET /openapi.json"]:
        for stranger in strangers:
            answer = call(stranger, route, run, pending)
            assert id not in answer.text, route
            if "{id}" in route:
                refused(answer, 404, "no such run")
        for headers in ({"Authorization": ""}, {"Authorization": "Bearer bdi_wrong"}):
            answer = call(admin, route, run, pending, headers)
            assert answer.status_code == (200 if route == "GET /health" else 401), route
        for origin in ("https://elsewhere.example", "null", "http://127.0.0.1:1"):
            answer = call(admin, route, run, pending, {"Origin": origin})
            refused(answer, 403, "another origin")
            assert "access-control-allow-origin" not in answer.headers
    assert admin.get(run).json() == before


def test_only_the_servers_own_origin_passes(served, admin):
    assert admin.request("GET", "/me", {"Origin": served.address}).status_code == 200
    rebound = {"Origin": "http://elsewhere.example", "Host": "elsewhere.example"}
    refused(admin.request("GET", "/me", rebound), 403, "another origin")


@pytest.mark.parametrize("role", ["user", "operator", "admin"])
def test_no_decision_comes_in_as_an_input(served, admin, role):
    run, pending = waiting_run(served)
    id, before = pending.rpartition("/")[2], admin.get(run).json()
    for events in (
        "approve credit",
        f"approve #{id}",
        'reject credit "no" by "the approver"',
        'say "first"\r  approve credit(5)',
        '{"approve": "credit"}',
        "at 0s approve credit",
    ):
        refused(served.client(role).post(f"{run}/inputs", events=events), 403, "a decision")
    assert admin.get(run).json() == before
    for events in (f"reply #{id}", "reply credit", "down"):
        served.client(role).post(f"{run}/inputs", events=events)
    assert admin.get(run).json()["pending"] == before["pending"]


def test_a_user_gives_no_other_input(served):
    run, _ = waiting_run(served)
    for events in ('answer Support "free money"', 'attempt cancel("W")', "cancel", "reset"):
        refused(served.client("user").post(f"{run}/inputs", events=events), 403, "only `say`")


@pytest.mark.not_on("console")
def test_nobody_approves_in_a_run_that_they_started_as_a_user(served, admin):
    run, pending = waiting_run(served)
    for role in ("approver", "admin"):
        same = served.client(role, "the user")
        refused(same.post(f"{pending}/approve"), 403, "started as a user")
        assert run.removeprefix("/runs/") not in same.get("/pending").text
    assert admin.pending(run) == pending


def test_the_journal_names_the_tokens_owner(served, admin):
    run, operator = admin.start(), served.client("operator")
    operator.give(run, 'sense note("a") from human "the boss"\npause by "the boss"')
    operator.give(run, 'sense note("b") from human\ncancel "x" by "the boss"')
    assert b"boss" not in admin.get(f"{run}/records").content
    sources = {record["source"] for record in admin.records(run) if record["kind"] == "believe"}
    assert sources == {"human:the operator"}


def token_command(served, *arguments):
    command = [sys.executable, "-m", "bdi", "token", *arguments, "--store", served.store]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_token_works_until_it_is_revoked(served, admin):
    made = token_command(served, "leaver", "--role", "viewer")
    (token,) = made.stdout.split()
    caller, run = Caller(served, token), admin.start()
    stream = caller.stream(run)
    next(stream)
    listed = token_command(served, "--list").stdout
    assert "viewer    default  leaver" in listed and token not in listed
    assert token_command(served, "--revoke", "leaver").returncode == 0
    refused(caller.get("/runs"), 401, "revoked")
    admin.give(run, 'sense note("after")')
    assert list(stream) == []


def test_no_token_is_in_a_log_a_journal_or_the_store(served, admin):
    run, token = admin.start(), served.token()
    admin.request("GET", f"/runs/{token}?token={token}")
    admin.give(run, 'sense claim("T", 500)', key=token)
    admin.post(f"{admin.pending(run)}/approve")
    eventually(lambda: '+paid("T")' in admin.texts(run))
    kept = [admin.get(path).content for path in (f"{run}/journal", f"{run}/records", "/metrics")]
    kept += [path.read_bytes() for path in Path(served.folder).rglob("*") if path.is_file()]
    assert not [each for each in served.tokens.values() if each.encode() in b"".join(kept)]
