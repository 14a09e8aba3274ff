"""Learned credit as a file, to carry from one run into the next."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from bdi.protocol.inputs import InputError
from bdi.storage.journal.errors import PathArg
from lang.text import read_text

FORMAT = "bdi credit"
VERSION = 1

Credits = Mapping[str, tuple[float, int]]


class _Label(msgspec.Struct):
    format: str
    version: int


class _Plan(msgspec.Struct):
    average: float
    rewards: Annotated[int, msgspec.Meta(ge=0)]


class _File(_Label):
    plans: dict[str, _Plan]


def load_credit(path: PathArg) -> dict[str, tuple[float, int]]:
    try:
        text = read_text(path)
        label = msgspec.json.decode(text, type=_Label)
        if label.format != FORMAT:
            raise ValueError("it is of another format")
        if label.version > VERSION:
            raise ValueError(f"a newer bdi wrote it, in format version {label.version}")
        plans = msgspec.json.decode(text, type=_File).plans
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise InputError(f"{path}: cannot be read as credit: {error}") from None
    return {name: (plan.average, plan.rewards) for name, plan in plans.items()}


def save_credit(path: PathArg, credit: Credits) -> None:
    """Replace the file in one move, so that a crash leaves the old credit or the new."""
    plans = {name: _Plan(*credit[name]) for name in sorted(credit)}
    text = msgspec.json.format(msgspec.json.encode(_File(FORMAT, VERSION, plans))) + b"\n"
    real = Path(os.path.realpath(path))
    draft = real.with_name(f"{real.name}-{os.getpid()}")
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(real)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise InputError(f"{path}: cannot save the credit: {error.strerror}") from None
