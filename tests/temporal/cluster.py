"""A real Temporal server and real workers, on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

BINARY = shutil.which("temporal")
MISSING = "the `temporal` command is not on PATH (conda-forge has it, as temporalio-cli)"
PATIENCE = 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(test, what):
    deadline = time.monotonic() + PATIENCE
    while not test():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)


def _environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")}


class Server:
    """The development server, with a database file that outlives a restart."""

    def __init__(self, folder):
        self.folder, self.port = Path(folder), free_port()
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.kill()

    def _command(self, *words):
        return [BINARY, *words, "--disable-config-file", "--env-file", self.folder / "env.yaml"]

    def start(self):
        command = self._command("server", "start-dev", "--headless", "--ip", "127.0.0.1")
        command += ["--port", str(self.port), "--db-filename", self.folder / "temporal.db"]
        command += ["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL"]
        with open(self.folder / "server.log", "ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=_environment())
        try:
            wait_for(self._answers, "the server")
        except BaseException:
            self.kill()
            raise

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "server.log").read_text()
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", self.port)):
                return False
        return self.ask("operator", "namespace", "describe", "-n", "default").returncode == 0

    def ask(self, *words):
        command = self._command(*words, "--address", self.address)
        return subprocess.run(command, capture_output=True, env=_environment())

    def kill(self):
        self.process.kill()
        self.process.wait()


class WorkerProcess:
    """A real `bdi worker`, which is serving once this is made."""

    def __init__(self, address, queue, folder, *flags, env=None):
        self.log = Path(folder) / f"worker-{os.urandom(3).hex()}.log"
        command = [sys.executable, "-m", "bdi", "worker", "--temporal", address]
        command += ["--task-queue", queue, *map(str, flags)]
        with open(self.log, "wb") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=folder, env=_environment() | (env or {})
            )
        try:
            wait_for(self._serves, "the worker")
        except BaseException:
            self.kill()
            raise

    def _serves(self):
        assert self.process.poll() is None, self.log.read_text()
        return "serving" in self.log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)
