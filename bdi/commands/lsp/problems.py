"""The errors and warnings to show in one open file."""

from __future__ import annotations

import os

from msgspec import structs

from bdi.commands.lsp.outline import imported
from bdi.commands.lsp.project import Project, beside
from lang.diagnostics import Diagnostic, ProgramError
from lang.ir.logic import Span
from lang.loader import load


def problems(project: Project, path: str) -> list[Diagnostic]:
    """Its own, and each error of an imported file, shown at the import that leads to it."""
    try:
        found = list(load(path, project.unsaved).warnings)
    except ProgramError as error:
        found = error.diagnostics
    shown = []
    for each in found:
        file = os.path.realpath(each.span.file)
        if file == path:
            shown.append(each)
        elif each.severity == "error":
            message = f"{os.path.basename(file)}:{each.span.line}: {each.message}"
            shown.append(
                structs.replace(each, span=_import_of(project, path, file), message=message)
            )
    return shown


def _import_of(project: Project, path: str, file: str) -> Span:
    tree = project.outline(path).tree
    for node in tree.all("import") if tree else ():
        if file in project.reach(beside(path, imported(node))):
            return node.span
    return Span(path, 1, 1, 1, 1)
