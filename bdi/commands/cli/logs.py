"""What libraries log, as warnings with no secret in them."""

from __future__ import annotations

import logging

from bdi.commands.cli.terminal import warn
from bdi.support.redaction import redact


class LogWarnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        cause = record.exc_info and record.exc_info[1]
        warn(redact(f"warning: {record.getMessage()}" + (f": {cause}" if cause else "")))
