"""Who may do what. Each route names its permission; the rest of the rules are here too."""

from __future__ import annotations

from typing import Any, Literal

from bdi.hosts.serving.backend import Forbidden
from bdi.protocol.inputs import Decide, Downtime, HangUp, Input, Say, Upgrade
from bdi.protocol.record import Record
from bdi.storage.journal.shared.layout import PendingCall, Principal, Role, RunEntry

Permission = Literal["follow", "read", "start", "input", "rate", "steer", "decide", "upgrade"]

# A user has its permissions only in its own runs, and there sees only the conversation.
ROLES: dict[Permission, tuple[Role, ...]] = {
    "follow": ("viewer", "user", "operator", "approver", "admin"),
    "read": ("viewer", "operator", "approver", "admin"),
    "start": ("user", "operator", "admin"),
    "input": ("user", "operator", "admin"),
    "rate": ("user", "operator", "admin"),
    "steer": ("operator", "admin"),
    "decide": ("user", "approver", "admin"),
    "upgrade": ("admin",),
}

_SAID = frozenset({"heard", "said", "hangup", "confirm"})
_STATE_FOR_A_USER = ("version", "id", "tenant", "agent", "created", "status", "at", "started_by")


def require(caller: Principal, permission: Permission) -> None:
    if caller.role not in ROLES[permission]:
        roles = ", ".join(ROLES[permission])
        raise Forbidden(f"the role {caller.role} may not do this; it is for: {roles}")


def sees(caller: Principal, run: RunEntry) -> bool:
    starter = run.starter
    return starter.tenant == caller.tenant and (
        caller.role != "user" or starter.name == caller.name
    )


def require_input(caller: Principal, given: Input) -> None:
    if isinstance(given, Decide):
        raise Forbidden("a decision is no input: POST it to /runs/ID/calls/CALL/approve or reject")
    if isinstance(given, (Upgrade, Downtime)):
        raise Forbidden("an upgrade has its own route, and downtime is the server's to tell")
    if caller.role == "user" and not isinstance(given, (Say, HangUp)):
        raise Forbidden("the role user may only `say` and `hang up`")


def why_not_decide(
    caller: Principal, run: RunEntry, call: PendingCall, approve: bool = True
) -> str | None:
    is_starter = run.starter.name == caller.name
    if caller.role not in ROLES["decide"]:
        return f"the role {caller.role} decides nothing"
    if call.needs == "confirmation":
        if is_starter or caller.role == "admin":
            return None
        return f"call {call.id} waits for the confirmation of the run's user"
    if caller.role == "user":
        return f"call {call.id} waits for an approver"
    if approve and is_starter and run.starter.role == "user":
        return "nobody approves a call in a run that they started as a user"
    return None


def shown_record(caller: Principal, record: Record) -> bool:
    if caller.role != "user" or record.kind in _SAID:
        return True
    return record.kind in ("decide", "feedback") and record.fields.get("who") == caller.name


def shown_state(caller: Principal, state: dict[str, Any]) -> dict[str, Any]:
    if caller.role != "user":
        return state
    pending = [call for call in state["pending"] if call.needs == "confirmation"]
    return {name: state[name] for name in _STATE_FOR_A_USER} | {"pending": pending}
