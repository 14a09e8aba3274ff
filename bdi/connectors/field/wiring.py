"""Reading the TOML file, and every check of it that needs no program."""

from __future__ import annotations

import copy
import os
import re
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

from pydantic import ValidationError

from bdi.connectors.field import addresses
from bdi.connectors.field.codec import Codec
from bdi.connectors.field.places import KeyPath, Mistakes, WiringError
from bdi.connectors.field.settings import (
    ONLY_FOR,
    SCHEMES,
    DeviceTable,
    ReadTable,
    Table,
    TagTable,
    WholeFile,
    WriteTable,
)
from bdi.connectors.field.tags import BIT_TABLES, Device, Tag, Wiring, secret
from bdi.protocol.inputs import InputError
from bdi.storage.events.scanner import parse_facts
from bdi.storage.journal.errors import PathArg
from lang.diagnostics import Diagnostic, either, quote
from lang.ir.logic import Span
from lang.text import TextError, read_text

MAX_BYTES = 16 * 2**20
_TABLES: dict[object, type[Table]] = {"device": DeviceTable, "read": ReadTable, "write": WriteTable}
_VARIABLES = ("username_env", "password_env", "private_key_password_env")
_NEEDS = {
    "certificate": ("private_key",),
    "private_key": ("certificate",),
    "private_key_password_env": ("private_key",),
    "security": ("certificate", "server_certificate"),
    "mode": ("security",),
    "server_certificate": ("security",),
}


def read_wiring(path: PathArg) -> Wiring:
    """Raises WiringError with every mistake."""
    wiring, mistakes = read_leniently(path)
    mistakes.raise_any()
    return wiring


def read_leniently(path: PathArg) -> tuple[Wiring, Mistakes]:
    """The sound part of the file, so that the mistakes in it can be named in the same go."""
    file = os.fspath(path)
    text = _text(file)
    mistakes = Mistakes(file, text)
    tables = _parsed(text, mistakes)
    whole = _validated(tables, mistakes)
    folder = Path(file).absolute().parent
    devices = {}
    for name, table in whole.device.items():
        if table and (device := _device(name, table, folder, mistakes)):
            devices[name] = device
    if not tables.get("device"):
        mistakes.add((), "there is no device", 'begin with [device.plc] and url = "modbus://HOST"')
    entries: list[tuple[KeyPath, ReadTable | WriteTable]] = []
    entries += [(("read", n), each) for n, each in enumerate(whole.read) if each]
    entries += [(("write", n), each) for n, each in enumerate(whole.write) if each]
    for place, entry in entries:
        if entry.device in devices:
            _add_tag(devices[entry.device], entry, place, mistakes)
        elif whole.device and entry.device not in whole.device:
            near = mistakes.similar(entry.device, whole.device)
            mistakes.add((*place, "device"), f"unknown device {quote(entry.device)}", near)
    addresses.check_together(list(devices.values()), mistakes)
    return Wiring(file, text, devices), mistakes


def require_variables(wiring: Wiring) -> None:
    """Only a run needs the secrets, so `bdi check` does not ask for them."""
    mistakes = wiring.mistakes()
    for name, device in wiring.devices.items():
        for key in _VARIABLES:
            if (variable := getattr(device.settings, key)) and secret(variable) is None:
                # It is not quoted: someone may have written the secret itself there.
                message = f"the environment variable that `{key}` names is not set"
                mistakes.add(("device", name, key), message)
    mistakes.raise_any()


def _text(file: str) -> str:
    try:
        return read_text(file, MAX_BYTES)
    except TextError as error:
        span = Span(file, error.line, error.column, error.line, error.column)
        raise WiringError([Diagnostic("error", span, error.message, error.suggestion)]) from None


def _parsed(text: str, mistakes: Mistakes) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        line = re.search(r"line (\d+)", place)
        last = text.rstrip().count("\n") + 1
        mistakes.add_at(int(line[1]) if line else last, f"this is not TOML: {_lower(cause)}")
    except RecursionError:
        mistakes.add_at(1, "this is not TOML that can be read: it is nested too deeply")
    except ValueError:  # Python's limit on digits
        mistakes.add_at(1, "this is not TOML that can be read: a number is too long")
    mistakes.raise_any()
    raise AssertionError("each branch has added a mistake")


def _validated(tables: dict[str, Any], mistakes: Mistakes) -> WholeFile:
    """A table with a mistake is None, except that a device only loses the key if it can."""
    try:
        return WholeFile.model_validate(tables)
    except ValidationError as error:
        found = error.errors(include_input=False)
    sound = copy.deepcopy(tables)
    for each in found:
        path = each["loc"]
        mistakes.add(path, *_worded(each["type"], path, each["msg"], mistakes))
        section: Any = sound.get(str(path[0]))
        if len(path) == 1:
            del sound[str(path[0])]
        elif path[0] == "device" and len(path) > 2 and path[2] != "url" and section[path[1]]:
            section[path[1]].pop(path[2], None)
        else:
            section[path[1]] = None
    return WholeFile.model_validate(sound)


def _lower(text: str) -> str:
    return text[:1].lower() + text[1:]


def _worded(kind: str, path: KeyPath, text: str, mistakes: Mistakes) -> tuple[str, str]:
    key = next(part for part in reversed(path) if isinstance(part, str))
    if kind == "missing":
        return f"this {path[0]} has no `{key}`", ""
    if kind == "extra_forbidden":
        known = (_TABLES[path[0]] if len(path) > 1 else WholeFile).model_fields
        if f"{key}_env" in known:
            return f"unknown key {quote(key)}", f"name an environment variable in `{key}_env`"
        near = mistakes.similar(key, known)
        return f"unknown key {quote(key)}", near or f"the keys here are {either(known, 'and')}"
    if len(path) < 3:
        form = "[device.NAME]" if path[0] == "device" else f"[[{path[0]}]]"
        return f"{quote(key)} is not in a table of the right form", f"write {form} above it"
    text = _lower(text.removeprefix("Value error, ").removeprefix("Input ").replace("'", '"'))
    return f"{quote(key)} {text}" if text.startswith("should") else f"{quote(key)}: {text}", ""


def _device(name: str, table: DeviceTable, folder: Path, mistakes: Mistakes) -> Device | None:
    place = ("device", name)
    try:
        device = Device(name, _url(table.url), table, folder)
    except ValueError as error:
        mistakes.add((*place, "url"), str(error))
        return None
    given = _keys_that_apply(table, device, place, mistakes)
    needs = _NEEDS | (
        {"certificate": ("private_key", "security")} if device.protocol == "opcua" else {}
    )
    for key in sorted(given & needs.keys()):
        if lacking := [f"`{other}`" for other in needs[key] if other not in given]:
            mistakes.add((*place, key), f"`{key}` needs {either(lacking, 'and')} beside it")
    if "password_env" in given and not given & {"username", "username_env"}:
        mistakes.add((*place, "password_env"), "`password_env` needs `username` beside it")
    for key in sorted(given & {"ca", "certificate", "private_key", "server_certificate"}):
        if not os.path.isfile(device.file(getattr(table, key))):
            mistakes.add((*place, key), f"the file that `{key}` names is not there")
    if device.url.scheme == "modbus+rtu" and not 1 <= table.unit <= 247:
        mistakes.add((*place, "unit"), "on a serial line, a unit is from 1 to 247")
    if table.heartbeat is not None:
        codec = Codec(_usual_type(device, table.heartbeat), swap_bytes=table.byte_order == "little")
        tag = Tag("heartbeat", "heartbeat", (), name, table.heartbeat, codec, place)
        if addresses.locate(tag, device, mistakes):
            device.heartbeat = tag
    if table.status is not None and (fault := addresses.topic_fault(table.status)):
        mistakes.add((*place, "status"), fault)
    return device


def _url(text: str) -> SplitResult:
    """No message quotes it, since it may hold a password."""
    try:
        url = urlsplit(text.strip())
        port = url.port
    except ValueError:
        raise ValueError("the url has no valid host and port") from None
    if url.scheme not in SCHEMES:
        raise ValueError(f"a url begins with {either(f'{scheme}://' for scheme in SCHEMES)}")
    if "@" in url.netloc:
        raise ValueError("a url holds no user or password: use `username` and `password_env`")
    if url.query or url.fragment:
        raise ValueError("a url has no `?` or `#`: settings are keys of the device")
    if url.scheme == "modbus+rtu":
        if bool(url.netloc) == bool(url.path):
            raise ValueError("name one serial port: modbus+rtu:///dev/ttyUSB0 or modbus+rtu://COM3")
    elif not url.hostname or port == 0:
        raise ValueError("the url has no valid host and port")
    elif url.path.strip("/") and url.scheme != "opc.tcp":
        raise ValueError(f"a url with {url.scheme}:// ends after its host and port")
    return url


def _keys_that_apply(table: Table, device: Device, place: KeyPath, mistakes: Mistakes) -> set[str]:
    scheme, given = device.url.scheme, table.model_fields_set
    idle = {key for key in given if scheme not in ONLY_FOR.get(key, SCHEMES)}
    for key in sorted(idle):
        schemes = either([f"{each}://" for each in ONLY_FOR[key]], "and")
        mistakes.add((*place, key), f"`{key}` is for {schemes}, and {device.name} is {scheme}://")
    return given - idle


def _usual_type(device: Device, address: str) -> str | None:
    if device.protocol != "modbus":
        return None
    return "bit" if address.strip().lower().startswith(BIT_TABLES) or "." in address else "uint16"


def _add_tag(
    device: Device, entry: ReadTable | WriteTable, place: KeyPath, mistakes: Mistakes
) -> None:
    given = _keys_that_apply(entry, device, place, mistakes)
    named: list[Any] = [key for key in ("belief", "input", "output") if key in given]
    if len(named) != 1:
        mistakes.add(place, "a read has either `belief` or `input`")
        return
    (kind,) = named
    for key in sorted(given & _IDLE[kind]):
        mistakes.add(
            (*place, key), f"`{key}` has no effect on {'a' if kind == 'belief' else 'an'} {kind}"
        )
    try:
        facts = parse_facts(getattr(entry, kind))
        if len(facts) > 1:
            raise InputError("it names more than one")
    except InputError as error:
        hint = "write a name, perhaps with keys: 'level(\"north\")'"
        mistakes.add((*place, kind), f"`{kind}` cannot be read: {error}", hint)
        return
    codec = _codec(device, entry, place, mistakes)
    tag = Tag(kind, *facts[0], device.name, entry.address, codec, place, retained=entry.retained)
    if not addresses.locate(tag, device, mistakes):
        return
    if isinstance(entry, ReadTable):
        device.reads[tag] = entry
    else:
        device.writes.append(tag)


_IDLE = {"belief": {"value", "edge"}, "input": {"retained", "max_age"}, "output": set()}


def _codec(device: Device, entry: TagTable, place: KeyPath, mistakes: Mistakes) -> Codec:
    codec = Codec(
        entry.type or _usual_type(device, entry.address),
        entry.scale or 1.0,
        entry.offset,
        None if entry.words is None else tuple(entry.words),
        (entry.word_order or device.settings.word_order) == "little",
        (entry.byte_order or device.settings.byte_order) == "little",
    )
    if entry.scale == 0:
        mistakes.add((*place, "scale"), "`scale` cannot be 0")
    if codec.scaled and (codec.words is not None or codec.type == "bit"):
        key = "scale" if codec.scale != 1 else "offset"
        mistakes.add((*place, key), f"`{key}` is for numbers, and not for a bit or for `words`")
    return codec
