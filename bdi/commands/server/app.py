"""The application: the routes, behind their entrance."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.types import ASGIApp

from bdi.commands.server import console, reading, steering
from bdi.commands.server.access import RouteContext, document_roles
from bdi.commands.server.bodies import ProblemBody
from bdi.commands.server.entrance import Entrance
from bdi.commands.server.problems import explain_errors
from bdi.hosts.serving.backend import HttpSettings

_ROUTERS = steering.router, reading.router, console.router
_PROBLEM = {
    "description": "A problem, as in RFC 9457.",
    "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}},
}

for router in _ROUTERS:
    document_roles(router)


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        components = document["components"]
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        components["schemas"]["Problem"] = ProblemBody.model_json_schema()
        for unused in ("HTTPValidationError", "ValidationError"):
            components["schemas"].pop(unused, None)
        for operations in document["paths"].values():
            for operation in operations.values():
                operation["responses"].pop("422", None)
                operation["responses"]["default"] = _PROBLEM
        return document


def application(site: RouteContext, settings: HttpSettings) -> ASGIApp:
    app = _Application(
        title="bdi",
        version=version("bdi-runtime"),
        routes=[route for router in _ROUTERS for route in router.routes],
        docs_url=None,  # those pages load their scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        # Its spans would hold each address, and an address may hold anything.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.site = site
    explain_errors(app)
    return Entrance(app, settings, site.metrics)
