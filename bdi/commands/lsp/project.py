"""The files that an editor has open, those they import, and what each place in them can see."""

from __future__ import annotations

import os

from bdi.commands.lsp.outline import BLOCKS, Outline, Symbol
from lang.loader import MAX_FILE_BYTES
from lang.syntax.tree import Node
from lang.text import TextError, read_text


class Project:
    def __init__(self) -> None:
        self.unsaved: dict[str, str] = {}  # the text of each open file, by its real path
        self._outlines: dict[str, Outline] = {}

    def outline(self, path: str) -> Outline:
        text = self.text(path)
        if len(text) > MAX_FILE_BYTES:
            text = ""  # the diagnostics say that it is too large
        if path not in self._outlines or self._outlines[path].text != text:
            self._outlines[path] = Outline(path, text)
        return self._outlines[path]

    def text(self, path: str) -> str:
        if path in self.unsaved:
            return self.unsaved[path]
        try:
            return read_text(path, MAX_FILE_BYTES) if os.path.isfile(path) else ""
        except TextError:
            return ""

    def close(self, path: str) -> None:
        self.unsaved.pop(path, None)
        self._outlines.pop(path, None)

    def reach(self, path: str) -> list[str]:
        """The file and all that it imports, however indirectly."""
        found = [path]
        for each in found:
            targets = (beside(each, name) for name in self.outline(each).imports)
            found += [target for target in dict.fromkeys(targets) if target not in found]
        return found

    def visible(self, path: str, around: list[Node]) -> list[Symbol]:
        """What can be named there: its block's own, what that takes in, then the files' own."""
        symbols = [symbol for each in self.reach(path) for symbol in self.outline(each).symbols]
        blocks: list[str | None] = [*_block(around)]
        for name in blocks:
            for symbol in symbols:
                if symbol.kind in BLOCKS and symbol.name == name:
                    bases = (base.name for base in symbol.declaration.inside("bases"))
                    blocks += [base for base in bases if base not in blocks]
        blocks.append(None)
        seen = [symbol for symbol in symbols if symbol.block in blocks]
        return sorted(seen, key=lambda symbol: blocks.index(symbol.block))


def beside(path: str, name: str) -> str:
    return os.path.realpath(os.path.join(os.path.dirname(path), name.replace("\0", "")))


def _block(around: list[Node]) -> list[str]:
    if around and around[0].kind in BLOCKS:
        return [around[0].name]
    return [owner.name for node in around[:1] for owner in node.all("owner")]
