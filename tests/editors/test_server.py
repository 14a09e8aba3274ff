"""`bdi lsp` as a process, driven by pygls's client."""

import asyncio
import sys

import pytest

from tests.cli.shell import PATIENCE, bdi

types = pytest.importorskip("lsprotocol.types")
LanguageClient = pytest.importorskip("pygls.lsp.client").LanguageClient

SHARED = "theory Plant {\n  -- In metres.\n  def level(m: Float)\n}\n"
MAIN = """\
import "shared plant.bdi"\r
agent A : Plant { -- one \u2028 line\r
  law low = "🔥" != "" and levl(m) and m<2 => low\r
}"""


class Editor:
    def __init__(self, folder):
        self.folder, self.client, self.version = folder, LanguageClient("tests", "1"), 0
        self.published = asyncio.Queue()
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda params: self.published.put_nowait(params)
        )

    def uri(self, name):
        return (self.folder / name).as_uri()

    async def start(self):
        await self.client.start_io(sys.executable, "-m", "bdi", "lsp", "--stdio")
        await self.client.initialize_async(
            types.InitializeParams(
                types.ClientCapabilities(), initialization_options={"spelling": "unicode"}
            )
        )
        self.client.initialized(types.InitializedParams())

    def open(self, name, text):
        item = types.TextDocumentItem(self.uri(name), "bdi", self.version, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def change(self, name, text):
        self.version += 1
        document = types.VersionedTextDocumentIdentifier(self.version, self.uri(name))
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    async def errors(self, name):
        while (published := await self.published.get()).uri != self.uri(name):
            pass
        return [d for d in published.diagnostics if d.severity == types.DiagnosticSeverity.Error]

    def at(self, name, line, character):
        return types.TextDocumentIdentifier(self.uri(name)), types.Position(line, character)

    async def format(self, name):
        document, options = (
            types.TextDocumentIdentifier(self.uri(name)),
            types.FormattingOptions(2, True),
        )
        return await self.client.text_document_formatting_async(
            types.DocumentFormattingParams(document, options)
        )


async def edit(editor):
    client = editor.client
    editor.open("main.bdi", MAIN)
    (error,) = await editor.errors("main.bdi")
    assert str(error.range) == "2:27-2:31"  # in UTF-16 units
    assert "`levl`" in error.message and "did you mean `level`?" in error.message

    offered = await client.text_document_completion_async(
        types.CompletionParams(*editor.at("main.bdi", 2, 29))
    )
    assert ("level", "belief") in [(item.label, item.detail) for item in offered.items]

    editor.change("main.bdi", MAIN.replace("levl", "level"))
    assert await editor.errors("main.bdi") == []
    place = editor.at("main.bdi", 2, 27)
    (target,) = await client.text_document_definition_async(types.DefinitionParams(*place))
    assert (target.uri, str(target.range)) == (editor.uri("shared plant.bdi"), "2:6-2:11")
    shown = await client.text_document_hover_async(types.HoverParams(*place))
    assert "-- In metres.\ndef level(m: Float)" in shown.contents.value
    beyond = types.HoverParams(*editor.at("main.bdi", 99, 99))
    assert await client.text_document_hover_async(beyond) is None
    (target,) = await client.text_document_definition_async(
        types.DefinitionParams(*editor.at("main.bdi", 0, 10))
    )
    assert target.uri == editor.uri("shared plant.bdi")

    (change,) = await editor.format("main.bdi")
    assert str(change.range) == "0:0-3:1"
    assert change.new_text.endswith('  law low = "🔥" ≠ "" ∧ level(m) ∧ m < 2 ⇒ low\r\n}\r\n')

    editor.open("shared plant.bdi", SHARED.replace("Float", "Float,,"))
    (error,) = await editor.errors("main.bdi")
    assert (error.range.start.line, error.message.startswith("shared plant.bdi:3: ")) == (0, True)
    assert not await editor.format("shared plant.bdi")
    closed = types.TextDocumentIdentifier(editor.uri("shared plant.bdi"))
    client.text_document_did_close(types.DidCloseTextDocumentParams(closed))
    assert await editor.errors("main.bdi") == []


def test_an_editing_session(tmp_path):
    (tmp_path / "shared plant.bdi").write_text(SHARED)

    async def run():
        editor = Editor(tmp_path)
        await editor.start()
        try:
            await asyncio.wait_for(edit(editor), PATIENCE)
        finally:
            await editor.client.shutdown_async(None)
            editor.client.exit(None)
            await editor.client.stop()

    asyncio.run(run())


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygls", None)
    result = bdi("lsp")
    assert (result.status, 'pip install ".[lsp]"' in result.err) == (2, True)
