"""The one dependency of every route: who calls, about which run, and whether they may."""

from __future__ import annotations

import asyncio
import re
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Depends, Request

from bdi.commands.server import roles
from bdi.commands.server.metrics import ServerMetrics
from bdi.hosts.serving.backend import Backend, NoSuchItem
from bdi.storage.journal.shared.layout import Principal, RunEntry

NAME = r"^[^\x00-\x1f\x7f]{1,1000}$"  # what may be looked for in a database
_is_name = re.compile(NAME).fullmatch


@dataclass(frozen=True)
class RouteContext:
    """What the routes of one server share. It is the application's `state.site`."""

    backend: Backend
    metrics: ServerMetrics
    closing: asyncio.Event


@dataclass(frozen=True, slots=True)
class Visit:
    request: Request
    site: RouteContext
    caller: Principal


@dataclass(frozen=True, slots=True)
class RunVisit(Visit):
    run: RunEntry


class Needs:
    """A run that the caller cannot see is a 404, before any word about their role."""

    def __init__(self, permission: roles.Permission) -> None:
        self.permission = permission

    async def __call__(self, request: Request) -> Visit:
        site: RouteContext = request.app.state.site
        caller: Principal = request.scope["caller"]
        if (id := request.path_params.get("id")) is None:
            roles.require(caller, self.permission)
            return Visit(request, site, caller)
        run = await site.backend.find(id) if _is_name(id) else None
        if run is None or not roles.sees(caller, run):
            raise NoSuchItem("there is no such run")
        roles.require(caller, self.permission)
        return RunVisit(request, site, caller, run)


def needs(permission: roles.Permission) -> Any:
    return Depends(Needs(permission))


def document_roles(router: APIRouter) -> None:
    """Have OpenAPI say who may call each route, and name the run's id, which `Needs` reads."""
    route: Any
    for route in router.routes:
        calls = [each.call for each in route.dependant.dependencies]
        extra = route.openapi_extra = route.openapi_extra or {}
        for check in (call for call in calls if isinstance(call, Needs)):
            extra |= {"x-roles": list(roles.ROLES[check.permission]), "security": [{"token": []}]}
        if "{id}" in route.path:
            id = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
            extra["parameters"] = [id, *extra.get("parameters", ())]
