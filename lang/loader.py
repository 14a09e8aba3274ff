"""Reads a program and the files that it imports, and checks it."""

from __future__ import annotations

import gc
import os
import posixpath
from collections.abc import Callable, Mapping
from functools import cached_property

from lang.check.calendar import check_zones
from lang.check.program import ProgramChecker
from lang.diagnostics import ProgramError, Reporter, either, quote
from lang.ir.agents import Unit
from lang.ir.logic import Span
from lang.syntax.parser import parse
from lang.syntax.tree import Node, Parsed
from lang.text import TextError, check_size, normalise, read_text
from lang.values import clean_text

MAX_FILE_BYTES = 2 * 2**20
MAX_IMPORT_DEPTH = 32
MAX_FILES = 1000


class Checked:
    """A program with no errors.

    `sources` and `files` are keyed by each file's path from the folder of `entry`, as spans are.
    """

    def __init__(self, reader: _Reader, *, is_stored: bool = False) -> None:
        self.entry, self.sources, self.files = reader.entry, reader.sources, reader.files
        self._shown, self._nodes = reader.shown, reader.nodes
        if any(parsed.tree is None for parsed in self.files.values()) or reader.is_incomplete:
            reader.report.finish(self.sources, self._shown)
        self._words = {token.text for parsed in self.files.values() for token in parsed.tokens}
        self._program = ProgramChecker(reader.nodes, self._words, self.entry, reader.report)
        self._program.check()
        if not is_stored:
            check_zones(reader.nodes, reader.report)
        self.warnings = reader.report.finish(self.sources, self._shown)
        self.runnable = self._program.runnable

    @cached_property
    def fingerprint(self) -> str:
        """The same for programs that differ only in comments, layout, spelling or location."""
        import hashlib

        digest = hashlib.sha256()
        for node in self._nodes:
            if node.kind != "import":
                digest.update(ascii(node.shape()).encode())
        return digest.hexdigest()

    def unit(self, name: str | None = None) -> Unit:
        """The system, agent or member of a system of that name, or else the file's only one."""
        if name is None and len(self.runnable) == 1:
            name = self.runnable[0]
        if name in self._program.units:
            return self._program.units[name]
        report = Reporter()
        meant = [full for full, names in self._members.items() if name in (full, *names)]
        if name is not None and self._program.can_run(name):
            program = ProgramChecker(self._nodes, self._words, self.entry, report)
            program.check_unit(name)
            try:
                report.finish(self.sources, self._shown)
                return self._program.units.setdefault(name, program.units[name])
            except ProgramError:
                if not meant:  # else it makes sense only in its system, as one that tells does
                    raise
                report = Reporter()
        if len(meant) == 1:
            return self._member(meant[0])
        if meant:
            message = f"{quote(str(name))} could be more than one member of a system"
            advice = f"pick {either([quote(full) for full in meant[:20]])} with `--agent`"
            report.error(
                self._program.blocks[meant[0].partition(".")[0]].head.span, message, advice
            )
        else:
            self._explain_choice(name, report)
        report.finish(self.sources, self._shown)
        raise AssertionError("an error was reported")

    @cached_property
    def _members(self) -> dict[str, tuple[str, str]]:
        """Each member's own name and its agent's, by `System.member`."""
        return {
            f"{system}.{member}": (member, kind)
            for system, kinds in self._program.kinds.items()
            for member, kind in kinds.items()
        }

    def _member(self, full: str) -> Unit:
        system, _, name = full.partition(".")
        agents = self.unit(system).agents
        own = tuple(agent for agent in agents if agent.name == name)
        others = tuple(agent for agent in agents if agent.name != name)
        return self._program.units.setdefault(full, Unit(full, own, False, others))

    def _explain_choice(self, name: str | None, report: Reporter) -> None:
        blocks, span = self._program.blocks, Span(self.entry, 1, 1, 1, 1)
        options = [quote(other) for other in blocks if self._program.can_run(other)]
        advice = f"pick {either(options[:20])} with `--agent`" if options else "declare an `agent`"
        needy = [b for b in blocks.values() if b.kind == "agent" and b.inside("params")]
        if name is None and self.runnable:
            message = "there is more than one agent or system to run"
            report.error(blocks[self.runnable[1]].head.span, message, advice)
        elif block := next((b for b in needy if name in (None, b.name)), None):
            message = f"{quote(block.name)} has parameters, so it runs only in a system"
            advice = f"add `system Name {{ member = {block.name}(…) }}`"
            report.error(block.head.span, message, advice)
        elif name is None:
            report.error(span, "this file has no agent or system to run", advice)
        else:
            report.unknown(span, "agent or system", name, [*blocks, *self._members], advice)

    def text(self, span: Span) -> str:
        """The source that a span covers."""
        lines = self._lines.get(span.file, [])[span.line - 1 : span.end_line]
        if not lines:
            return ""
        lines[-1] = lines[-1][: span.end_column - 1]
        lines[0] = lines[0][span.column - 1 :]
        return "\n".join(lines)

    @cached_property
    def _lines(self) -> dict[str, list[str]]:
        return {file: text.split("\n") for file, text in self.sources.items()}


def load(path: str | os.PathLike[str], unsaved: Mapping[str, str] | None = None) -> Checked:
    """The program in a file. `unsaved` has texts, by real path, to read in place of files."""
    return _load(path, None, unsaved or {})


def _load(path: str | os.PathLike[str], text: str | None, unsaved: Mapping[str, str]) -> Checked:
    folder, entry = os.path.split(os.fspath(path))
    key = clean_text(entry)

    def shown(file: str) -> str:
        return os.path.join(folder, entry if file == key else file)

    def read(file: str) -> str:
        if file == key and text is not None:
            return _cleaned(text)
        if unsaved and "\0" not in file and (real := os.path.realpath(shown(file))) in unsaved:
            return _cleaned(unsaved[real])
        if file != key and os.path.exists(shown(file)) and not os.path.isfile(shown(file)):
            raise TextError("it is not a plain file", "name a `.bdi` file")  # a pipe would block
        return read_text(shown(file), MAX_FILE_BYTES)

    collecting = gc.isenabled()
    gc.disable()  # nearly all that is made here is kept, so collecting it would be wasted
    try:
        return Checked(_Reader(key, read, shown))
    finally:
        if collecting:
            gc.enable()


def loads(text: str, name: str = "<text>") -> Checked:
    """A program given as text. Its imports are relative to the folder in `name`."""
    return _load(name, text, {})


def from_sources(entry: str, sources: Mapping[str, str]) -> Checked:
    """The program that a `Checked` had these `sources` for. No file is read."""

    def read(file: str) -> str:
        if file not in sources:
            raise TextError("it is not among the stored sources", "store every file")
        return _cleaned(sources[file])

    return Checked(_Reader(entry, read, str), is_stored=True)


def _cleaned(text: str) -> str:
    check_size(len(text), MAX_FILE_BYTES)
    return clean_text(normalise(text))


class _Reader:
    """Parses the entry and all that it imports. `nodes` has each file's after its imports'."""

    def __init__(self, entry: str, read: Callable[[str], str], shown: Callable[[str], str]) -> None:
        self.entry, self.shown, self._read = entry, shown, read
        self.report = Reporter()
        self.sources: dict[str, str] = {}
        self.files: dict[str, Parsed] = {}
        self.nodes: list[Node] = []
        self.is_incomplete = False
        self._texts: set[str] = set()
        try:
            self._add(entry, read(entry), [])
        except TextError as error:
            span = Span(entry, error.line, error.column, error.line, error.column)
            self._fail(span, error.message, error.suggestion)

    def _fail(self, span: Span, message: str, suggestion: str) -> None:
        self.is_incomplete = True
        self.report.error(span, message, suggestion)

    def _add(self, file: str, text: str, importers: list[str]) -> None:
        # One file may be reached by two paths; its text tells, also where there is no disk.
        is_new = text not in self._texts
        self._texts.add(text)
        self.sources[file] = text
        parsed = self.files[file] = parse(text, file, self.report)
        nodes = parsed.tree.parts if parsed.tree else ()
        for node in nodes:
            if node.kind == "import":
                self._import(node.parts[0], [*importers, file])
        if is_new:
            self.nodes += nodes

    def _import(self, string: Node, chain: list[str]) -> None:
        written = "".join(part.value for part in string.all("TEXT")).replace("\\", "/")
        file = posixpath.normpath(posixpath.join(posixpath.dirname(chain[-1]), written))
        if string.all("NAME", "select"):
            self._fail(string.span, "a path cannot name a value", "write `{{` for a brace")
        elif file in chain:
            circle = " -> ".join([*chain[chain.index(file) :], file])
            advice = "move what the files share to a file that imports neither"
            self.report.error(string.span, f"the imports form a cycle: {circle}", advice)
        elif file in self.sources:
            return
        elif len(chain) > MAX_IMPORT_DEPTH:
            message = f"imports are nested deeper than the limit of {MAX_IMPORT_DEPTH}"
            self._fail(string.span, message, "import the files side by side")
        elif len(self.sources) >= MAX_FILES:
            message = f"the program has more files than the limit of {MAX_FILES:,}"
            self._fail(string.span, message, "join some of them")
        else:
            try:
                self._add(file, self._read(file), chain)
            except TextError as error:
                advice = f"{error.suggestion}; an import is relative to the file that has it"
                self._fail(string.span, f"cannot import {quote(written)}: {error.message}", advice)
