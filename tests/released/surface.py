"""Lists what the public modules offer: each name with its parameters, and the members of its
classes that the manual names.

`python -m tests.released.surface` prints the list that a release adds to `fixtures/surface.json`.
"""

import inspect
import json
import re
from importlib import import_module
from pathlib import Path

MODULES = (
    *("bdi", "bdi.adapters", "bdi.events", "bdi.explain", "bdi.journal", "bdi.live", "bdi.models"),
    *("bdi.prove", "bdi.telemetry", "bdi.temporal"),
)


def parameters(thing):
    """Each as `name`, `name=`, `*name` or `**name`; one that must be named begins with a colon."""
    try:
        found = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return []
    marks = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": ":"}
    return [
        marks.get(each.kind.name, "") + each.name + "=" * (each.default is not each.empty)
        for each in found
        if each.name != "self"
    ]


def members(cls):
    ours = [base for base in cls.__mro__ if base.__module__.split(".")[0] in ("bdi", "lang")]
    manual = " ".join(page.read_text(encoding="utf-8") for page in Path("docs").glob("*.md"))
    named = set(re.findall(r"[`.]([a-z]\w*)", manual))
    return sorted({name for base in ours for name in vars(base)} & named)


def surface():
    found = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            found[f"{module.__name__}:{name}"] = parameters(thing)
            for member in members(thing) if inspect.isclass(thing) else ():
                found[f"{module.__name__}:{name}.{member}"] = parameters(getattr(thing, member))
    return found


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(taken)}" for name, taken in surface().items())
    print("{\n" + ",\n".join(lines) + "\n}")
