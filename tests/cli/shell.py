"""Running `bdi`: in this process where that will do, and as a real process where it matters."""

import contextlib
import io
import json
import os
import signal
import subprocess
import sys
import textwrap
import threading
import warnings
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from bdi.cli import main

PATIENCE = 60


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def texts(self):
        return [record["text"] for record in self.records]


def bdi(*arguments):
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8") for _ in range(2)]
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGHUP)}
    with (
        mock.patch.multiple(sys, argv=["bdi", *map(str, arguments)], path=list(sys.path)),
        contextlib.redirect_stdout(streams[0]),
        contextlib.redirect_stderr(streams[1]),
        warnings.catch_warnings(),
    ):
        try:
            main()
        except SystemExit as leaving:
            status = leaving.code
    for number, handler in handlers.items():
        signal.signal(number, handler)
    result = Result(status, *(stream.detach().getvalue().decode() for stream in streams))
    assert "Traceback" not in result.err, result.err
    return result


class Process(subprocess.Popen):
    """A real `bdi`. It is killed if a test waits on it too long, or leaves it running."""

    def __init__(self, *arguments, env=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-m", "bdi", *map(str, arguments)]
        super().__init__(command, **pipes, encoding="utf-8", env=os.environ | (env or {}))
        self._watchdog = threading.Timer(PATIENCE, self.kill)
        self._watchdog.start()

    def __exit__(self, *error):
        self._watchdog.cancel()
        self.kill()
        return super().__exit__(*error)

    def send(self, line):
        print(line, file=self.stdin, flush=True)

    def read_until(self, text):
        """The JSON records up to the first with this text."""
        records = []
        for line in self.stdout:
            records.append(json.loads(line))
            if records[-1]["text"] == text:
                return records
        raise AssertionError(f"no {text!r} in {records}: {self.stderr.read()}")

    def finish(self):
        out = "" if self.stdout.closed else self.stdout.read()
        result = Result(self.wait(), out, self.stderr.read())
        assert "Traceback" not in result.err, result.err
        return result


def write(name, text):
    Path(name).write_text(textwrap.dedent(text), encoding="utf-8")
    return name


def play(program, events, *flags):
    """Run a program on events given as text."""
    return bdi("run", program, "--events", write("given.events", events), *flags)
