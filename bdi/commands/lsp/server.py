"""The protocol: editors' positions and URIs on one side, points and paths on the other."""

from __future__ import annotations

import asyncio
import os
import sys
from contextlib import suppress
from importlib.metadata import version

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from bdi.commands.lsp.completion import completions
from bdi.commands.lsp.hover import hover
from bdi.commands.lsp.keywords import MEANINGS
from bdi.commands.lsp.meaning import definitions
from bdi.commands.lsp.outline import Point, imported
from bdi.commands.lsp.problems import problems
from bdi.commands.lsp.project import Project, beside
from lang.diagnostics import ProgramError
from lang.formatting import Spelling, format_text
from lang.formatting.files import with_line_ends_of
from lang.ir.logic import Span
from lang.text import normalise

PAUSE = 0.15  # seconds without typing, after which files are checked

_Kind = types.CompletionItemKind
_ICONS = {
    **dict.fromkeys(("belief", "conclusion", "field"), _Kind.Field),
    **dict.fromkeys(("plan", "action", "function", "prompt"), _Kind.Function),
    **dict.fromkeys(("parameter", "variable"), _Kind.Variable),
    **dict.fromkeys(("input", "output", "channel"), _Kind.Event),
    **dict.fromkeys(("agent", "theory"), _Kind.Module),
    **{"goal": _Kind.Interface, "type": _Kind.Class, "keyword": _Kind.Keyword},
}


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts: pygls applies partial ones by lines that it also ends at U+2028 and others.
        whole = types.TextDocumentSyncKind.Full
        super().__init__("bdi", version("bdi-runtime"), text_document_sync_kind=whole)
        self.project = Project()
        self.uris: dict[str, str] = {}  # of the open files, by path
        self.spelling: Spelling | None = None
        self.was_shut_down = self.exited = False
        self._check: asyncio.TimerHandle | None = None

    def locate(
        self, at: types.HoverParams | types.DefinitionParams | types.CompletionParams
    ) -> tuple[str, Point]:
        path = _path(at.text_document.uri)
        lines = self.project.outline(path).lines
        number = min(at.position.line, len(lines) - 1)
        column = units = 0
        for character in lines[number]:
            units += self.workspace.position_codec.client_num_units(character)
            column += units <= at.position.character
        return path, (number + 1, column + 1)

    def range(self, span: Span, lines: list[str]) -> types.Range:
        def position(line: int, column: int) -> types.Position:
            before = "".join(lines[line - 1 : line])[: column - 1]
            units = self.workspace.position_codec.client_num_units(before)
            return types.Position(max(line - 1, 0), units)

        return types.Range(
            position(span.line, span.column), position(span.end_line, span.end_column)
        )

    def location(self, span: Span) -> types.Location:
        uri = self.uris.get(span.file) or from_fs_path(span.file) or span.file
        return types.Location(uri, self.range(span, self.project.outline(span.file).lines))

    def take(self, uri: str) -> None:
        path = _path(uri)
        self.uris[path] = uri
        self.project.unsaved[path] = normalise(self.workspace.get_text_document(uri).source)
        self.check_soon()

    def check_soon(self) -> None:
        if self._check is not None:
            self._check.cancel()
        self._check = asyncio.get_running_loop().call_later(PAUSE, self._check_all)

    def _check_all(self) -> None:
        """Every open file, since any of them may import the one that changed."""
        for path, uri in self.uris.items():
            lines = self.project.outline(path).lines
            found = [
                types.Diagnostic(
                    self.range(each.span, lines),
                    f"{each.message}\n{each.suggestion}".strip(),
                    types.DiagnosticSeverity[each.severity.title()],
                    source="bdi",
                )
                for each in problems(self.project, path)
            ]
            edition = self.workspace.get_text_document(uri).version
            self.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(uri, found, edition)
            )


server = Server()


def serve() -> int:
    """The exit status, which the protocol makes 1 for an `exit` with no `shutdown` before it."""
    # pygls closes the stream that it is given, so it gets one of its own.
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as output:
        server.start_io(stdout=output)
    return int(server.exited and not server.was_shut_down)


@server.feature(types.SHUTDOWN)
def _shutdown(_: None) -> None:
    server.was_shut_down = True


@server.feature(types.EXIT)
def _exit(_: None) -> None:
    server.exited = True


def _path(uri: str) -> str:
    """A buffer that has no file yet is taken to be in the current folder."""
    return os.path.realpath(to_fs_path(uri) or uri.replace("/", "_"))


@server.feature(types.INITIALIZE)
def _initialize(params: types.InitializeParams) -> None:
    options = params.initialization_options
    if isinstance(options, dict) and options.get("spelling") in ("ascii", "unicode"):
        server.spelling = options["spelling"]


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _opened(params: types.DidOpenTextDocumentParams) -> None:
    server.take(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _changed(params: types.DidChangeTextDocumentParams) -> None:
    server.take(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _saved(_: types.DidSaveTextDocumentParams) -> None:
    server.check_soon()


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.uris.pop(_path(uri), None)
    server.project.close(_path(uri))
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
    server.check_soon()


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    text = hover(server.project, *server.locate(params))
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def _definition(params: types.DefinitionParams) -> list[types.Location]:
    path, point = server.locate(params)
    for node in server.project.outline(path).around(point)[:1]:
        if node.kind == "import" and os.path.isfile(target := beside(path, imported(node))):
            return [server.location(Span(target, 1, 1, 1, 1))]
    return [server.location(symbol.span) for symbol in definitions(server.project, path, point)]


@server.feature(types.TEXT_DOCUMENT_COMPLETION)
def _completion(params: types.CompletionParams) -> types.CompletionList:
    items = [
        types.CompletionItem(
            word,
            kind=_ICONS.get(kind, _Kind.Constant),
            detail=kind,
            documentation=types.MarkupContent(types.MarkupKind.Markdown, MEANINGS[word])
            if kind in ("keyword", "commitment") and word in MEANINGS
            else None,
            sort_text=f"{rank:06}",
        )
        for rank, (word, kind) in enumerate(
            completions(server.project, *server.locate(params)).items()
        )
    ]
    return types.CompletionList(False, items)


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def _formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    old = server.workspace.get_text_document(params.text_document.uri).source
    text = normalise(old)
    try:
        new = format_text(text, spelling=server.spelling)
    except ProgramError:
        return []  # the diagnostics say why
    lines = old.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    whole = server.range(Span("", 1, 1, len(lines), len(lines[-1]) + 1), lines)
    return [] if new == text else [types.TextEdit(whole, with_line_ends_of(old, new))]
