"""Runs the examples in the README, the manual and the examples' own pages.

A page's blocks run in order, in one empty folder with a copy of `examples/`:

- a block whose first line is a comment holding only a file name is saved under that name;
- a `bdi` block that has a top-level declaration must pass the checker;
- any other `python` block is run, all of a page's in one program;
- in a `console` block each `$` line is run, and the lines after it must appear in its output, in
  order. `...` stands for anything, and `# exit 3` gives the status expected.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lang import loader

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("examples/**/*.md")),
]
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:--|#) ([\w./-]+\.\w+)\n")
TOP_LEVEL = re.compile(r"^(agent|theory|system) \w+.*\{", re.MULTILINE)
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}


def blocks(page):
    for indent, language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        yield language, re.sub(f"^{indent}", "", text, flags=re.MULTILINE)


def run_commands(text, folder):
    for command, expected in re.findall(
        r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE
    ):
        done = subprocess.run(
            command,
            shell=True,
            cwd=folder,
            env=ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
        )
        status = re.search(r"# exit (\d+)", command)
        assert done.returncode == (int(status[1]) if status else 0), f"{command}\n{done.stdout}"
        rest = " ".join(done.stdout.split())
        for piece in re.split(r"\n|\.\.\.", expected):
            if piece := " ".join(piece.split()):
                _, found, rest = rest.partition(piece)
                assert found, f"{command}\ndoes not print, in its place: {piece}\n{done.stdout}"


class Interpreter:
    """A Python process that keeps its names from one block to the next."""

    SERVER = """
import json, os, sys
replies = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)
names = {"__name__": "__main__"}
for line in sys.stdin:
    exec(json.loads(line), names)
    print("done", file=replies)
"""

    def __init__(self, folder):
        self.process = subprocess.Popen(
            [sys.executable, "-c", self.SERVER],
            cwd=folder,
            env=ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, code):
        print(json.dumps(code), file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n", code


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_on_a_page_work(page, tmp_path, monkeypatch):
    shutil.copytree(
        ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns(".*", "__*__")
    )
    monkeypatch.chdir(tmp_path)
    python = Interpreter(tmp_path)
    with python.process:
        for language, text in blocks(page):
            if name := FILE_NAME.match(text):
                (tmp_path / name[1]).parent.mkdir(exist_ok=True)
                (tmp_path / name[1]).write_text(text, encoding="utf-8")
            elif language == "python":
                python.run(text)
            elif language == "console":
                run_commands(text, tmp_path)
            if language == "bdi" and TOP_LEVEL.search(text):
                loader.load(name[1]) if name else loader.loads(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_links_on_a_page_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
