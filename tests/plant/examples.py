"""The examples' programs and hosts, for tests."""

import functools
import importlib.util
from pathlib import Path

import bdi

EXAMPLES = Path(__file__).parents[2] / "examples"


@functools.cache
def program(path, agent=None):
    return bdi.load(EXAMPLES / path, agent=agent)


def edited(path, folder, *replacements):
    """The example's program with parts of its text replaced."""
    source = EXAMPLES / path
    for sibling in source.parent.glob("*.bdi"):
        (folder / sibling.name).write_bytes(sibling.read_bytes())
    text = source.read_text(encoding="utf-8")
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    (folder / source.name).write_text(text, encoding="utf-8")
    return bdi.load(folder / source.name)


def host(example):
    spec = importlib.util.spec_from_file_location(f"{example}_host", EXAMPLES / example / "host.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
