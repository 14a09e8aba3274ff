"""With `BDI_COMPILE=1`, adds to the wheel the modules that `pyproject.toml` lists, compiled.

Hatchling loads this file by its path, and it is left out of the wheel. mypyc works in a copy of
the source, so no stale extension module is left in a checkout to hide the file beside it.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Only the compiled modules must pass mypy. It would spend minutes on any extras that it found.
_MYPY = """
[mypy]
follow_imports = skip
ignore_missing_imports = true
[mypy-bdi.*,lang.*,plans.*,experts.*,msgspec.*]
follow_imports = silent
"""
_SETUP = """
import os
from mypyc.build import mypycify
from setuptools import setup

level = os.environ.get("MYPYC_OPT_LEVEL", "2")
# Each module first imports the package of their shared library, so that must import nothing.
modules = mypycify({files}, opt_level=level, debug_level="0", group_name="lang.compiled")
for module in modules:
    if os.name != "nt":  # a fused multiply-add rounds differently, and traces must not differ
        module.extra_compile_args = [*module.extra_compile_args, "-ffp-contract=off"]
setup(packages=[], ext_modules=modules)
"""


def _wanted() -> bool:
    value = os.environ.get("BDI_COMPILE", "")
    if value not in ("", "0", "1"):
        raise SystemExit(f"error: BDI_COMPILE must be 1 or 0, not {value!r}")
    return value == "1"


class CompileHook(BuildHookInterface):  # type: ignore[type-arg]
    def dependencies(self) -> list[str]:
        return list(self.config["compiler"]) if _wanted() else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not _wanted():
            return
        if version == "editable":
            raise SystemExit("error: an editable install cannot be compiled: leave out -e")
        self._folder = TemporaryDirectory(prefix="bdi-compile-")
        copy = Path(self._folder.name)
        for package in self.build_config.packages:
            built = shutil.ignore_patterns("__pycache__", "*.so", "*.pyd")
            shutil.copytree(Path(self.root, package), copy / package, ignore=built)
        (copy / "mypy.ini").write_text(_MYPY, "utf-8")
        setup = _SETUP.format(files=list(self.config["modules"]))
        command = [sys.executable, "-P", "-c", setup, "--quiet", "build_ext", "--inplace"]
        if subprocess.run(command, cwd=copy).returncode:
            raise SystemExit(
                "error: the core did not compile. That needs a C compiler and Python's headers; "
                "without BDI_COMPILE, bdi installs as pure Python"
            )
        for package in self.build_config.packages:
            for file in (copy / package).rglob(f"*{EXTENSION_SUFFIXES[0]}"):
                build_data["force_include"][str(file)] = file.relative_to(copy).as_posix()
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if _wanted():
            self._folder.cleanup()
