"""The model and the telemetry that the flags ask for."""

from __future__ import annotations

from contextlib import ExitStack
from typing import TYPE_CHECKING

from bdi.commands.cli.driving.host_file import HostFile
from bdi.commands.cli.options import ServiceOptions

if TYPE_CHECKING:
    from bdi.tools.telemetry.sending import Telemetry


def chosen_model(given: ServiceOptions, host: HostFile) -> object:
    named = given.model or host.model
    if named is None and given.model_url is None and given.answers is None:
        return None
    from bdi.services.models.choosing import resolve
    from bdi.services.models.recorded import from_journal

    model = None
    if named is not None or given.model_url is not None:
        model = resolve(named, given.model_url, timeout=given.model_timeout)
    return model if given.answers is None else from_journal(given.answers, model)


def chosen_telemetry(given: ServiceOptions, cleanup: ExitStack) -> Telemetry | None:
    if not given.otel:
        return None
    from bdi.tools.telemetry.sending import Telemetry

    return cleanup.enter_context(Telemetry())
