"""Each request in a journal with its responses, and their export as files."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec import Struct

from bdi.protocol.inputs import InputError
from bdi.protocol.model_records import AskRecord, PromptRecord, ResponseRecord
from bdi.protocol.record import Record
from bdi.support.escapes import printable
from experts.judging.requests import Request, chat_messages, chat_tools
from lang.values import to_python

VERSION = 1
_OUTCOMES = ("response", "correction", "proposal", "verdict", "observation")
_SELDOM = ("requested", "said", "checklist")  # a file has these only if there are any


class Exchange(Struct):
    """An `ask` record, and the records of what came of it."""

    ask: AskRecord
    outcomes: list[Record]
    rebuilt: Request | None = None  # a conversation's, which no record holds

    @property
    def request(self) -> Request:
        ask = self.ask
        return self.rebuilt or Request(
            ask.prompt, ask.args, ask.messages, ask.schema, ask.max_tokens
        )

    @property
    def responses(self) -> list[ResponseRecord]:
        return [record for record in self.outcomes if isinstance(record, ResponseRecord)]

    def all(self, kind: str) -> list[Record]:
        return [record for record in self.outcomes if record.kind == kind]


def read_exchanges(journal: str | PathLike[str]) -> list[Exchange]:
    from bdi.storage.journal.reader import Journal
    from bdi.storage.journal.recovery import Rebuild

    exchanges: dict[int, Exchange] = {}
    with Journal(journal) as reader:
        for record in (record for _, records in reader.steps() for record in records):
            if isinstance(record, AskRecord):
                exchanges[record.id] = Exchange(record, [])
            elif (
                isinstance(record, PromptRecord)
                and record.kind in (*_OUTCOMES, *_SELDOM)
                and record.id in exchanges
            ):
                exchanges[record.id].outcomes.append(record)
        if any(not exchange.ask.schema for exchange in exchanges.values()):
            rebuild = Rebuild(reader, step=0)
            for _ in rebuild.steps():
                for id in rebuild.run.asks.keys() & exchanges.keys():
                    exchanges[id].rebuilt = rebuild.run.asks[id].request
    return list(exchanges.values())


def export_exchanges(journal: str | PathLike[str], folder: str | PathLike[str]) -> int:
    """Write one JSON file for each request, and say how many. No other file is overwritten."""
    files = dict(_files(read_exchanges(journal), Path(folder)))
    try:
        for path, content in files.items():
            if path.exists() and path.read_bytes() != content:
                raise InputError(f"{path} is there already, and differs; export to a new folder")
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            path.write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write {error.filename or folder}: {error.strerror}") from None
    return len(files)


def _files(exchanges: list[Exchange], folder: Path) -> Iterator[tuple[Path, bytes]]:
    width = max(4, len(str(len(exchanges))))
    for number, exchange in enumerate(exchanges, 1):
        name = re.sub(r"\W", "_", exchange.ask.prompt)[:40]
        text = printable(
            json.dumps(_document(exchange), ensure_ascii=False, indent=2, default=to_python)
        )
        yield folder / f"{number:0{width}}-{name}.json", f"{text}\n".encode()


def _document(exchange: Exchange) -> dict[str, Any]:
    ask = exchange.ask
    document = {"version": VERSION, "at": ask.at, "agent": ask.agent} | ask.fields
    document |= {
        "messages": chat_messages(exchange.request),
        "schema": json.loads(ask.schema or "null"),
    }
    if exchange.request.chat:
        document["tools"] = chat_tools(exchange.request)
    for kind in (*_OUTCOMES, *filter(exchange.all, _SELDOM)):
        document[kind if kind in _SELDOM else f"{kind}s"] = [
            {"at": record.at} | {k: v for k, v in record.fields.items() if k not in ask.fields}
            for record in exchange.all(kind)
        ]
    return document
