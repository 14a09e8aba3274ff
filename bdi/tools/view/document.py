"""The page as one file. Its policy lets it run its own script and load nothing."""

from __future__ import annotations

import gzip
from base64 import b64encode
from functools import cache
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import msgspec

from bdi.protocol.inputs import InputError
from bdi.support.escapes import printable
from lang.values import to_python

PLAIN_UP_TO = 2**20  # bytes of JSON; more is compressed
MAX_BYTES = 400 * 2**20  # browsers read no longer string than 512 MiB
PICK_A_PART = "pick a part of the run with --from and --until"

_SCRIPTS = (
    "dom times tracks run values lanes series charts trace beliefs goals proof why source "
    "exchanges approvals conversation address keys screen"
)
_CONSOLE_SCRIPTS = "api dialogs runs inbox controls live chat main"


def render(recording: dict[str, Any]) -> bytes:
    encoding, data = _embedded(recording)
    element = f'<script id="recording" type="application/json" data-encoding="{encoding}">'
    title = escape(printable(recording["run"]["name"]))
    return _page(title, ["saved.js"], recording=f"{element}{data}</script>")


@cache
def render_console() -> bytes:
    """It holds nothing of any run, and may ask only the server that it came from."""
    scripts = [f"console/{name}.js" for name in _CONSOLE_SCRIPTS.split()]
    shell, style = _read("console/shell.html"), _read("console/console.css")
    return _page("Console", scripts, shell=shell, style=style, allowed="connect-src 'self'; ")


def _page(
    title: str,
    scripts: list[str],
    recording: str = "",
    shell: str = "",
    style: str = "",
    allowed: str = "",
) -> bytes:
    _, library = _read("vendor/uPlot.iife.min.js").split("\n", 1)  # the licence replaces its banner
    own = "\n".join(map(_read, [*(f"{name}.js" for name in _SCRIPTS.split()), *scripts]))
    script = f"/* uPlot\n{_read('vendor/uPlot.LICENSE')}*/\n{library}\n{own}"
    style = _read("vendor/uPlot.min.css") + _read("page.css") + style
    page = Template(_read("page.html")).substitute(
        title=title,
        policy=f"default-src 'none'; {allowed}img-src data:; script-src {_hash(script)}; "
        f"style-src {_hash(style)}; base-uri 'none'; form-action 'none'",
        style=style,
        script=script,
        shell=shell,
        templates=_read("run.html"),
        recording=recording,
    )
    return page.encode()


def _embedded(recording: dict[str, Any]) -> tuple[str, str]:
    """Neither form holds a `<`, so no text can end the element that it is in."""
    data = msgspec.json.encode(recording, enc_hook=to_python)
    if len(data) > MAX_BYTES:
        raise InputError(f"a page holds at most {MAX_BYTES >> 20} MiB of data; {PICK_A_PART}")
    if len(data) <= PLAIN_UP_TO:
        return "json", printable(data.decode()).replace("<", "\\u003c")
    return "gzip", b64encode(gzip.compress(data, compresslevel=4, mtime=0)).decode()


def _read(name: str) -> str:
    return (files("bdi.tools.view") / "page" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
