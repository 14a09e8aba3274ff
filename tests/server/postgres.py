"""A PostgreSQL server of our own, in a temporary folder and on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

_DEBIANS = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
INITDB = shutil.which("initdb") or str(_DEBIANS[-1] if _DEBIANS else "initdb")
PASSWORD = "correct-horse"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __enter__(self):
        self._folder, self._port = Path(tempfile.mkdtemp(prefix="bdi-pg-")), free_port()
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._databases = 0
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
            shutil.chown(self._folder / "password", self._user)
        self._run("initdb", "-Ubdi", "--pwfile=password", "-Ascram-sha-256", "--no-sync", "-EUTF8")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def _run(self, program, *args):
        command = [Path(INITDB).resolve().with_name(program), "-D", "data", *args]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder}"
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self):
        """As in a crash: it recovers from its log at the next start."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def address(self, database="postgres"):
        return f"postgresql://bdi:{PASSWORD}@127.0.0.1:{self._port}/{database}"

    def new_database(self):
        import psycopg

        self._databases += 1
        with psycopg.connect(self.address(), autocommit=True) as db:
            db.execute(f"CREATE DATABASE store{self._databases}")
        return self.address(f"store{self._databases}")
