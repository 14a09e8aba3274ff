"""The other two backends behind the interface of `Served`, so that the same tests run on each."""

import multiprocessing
import os
import re
import sys

from tests.server.rig import HERE, PATIENCE, Served, eventually

_FORKS = multiprocessing.get_context("forkserver")  # a run for each test, without its imports
_FORKS.set_forkserver_preload(
    [
        "pytest",
        __name__,
        "bdi.cli",
        "bdi.commands.cli.run",
        "bdi.commands.cli.driving.concurrent",
        "bdi.commands.cli.driving.with_console",
        "bdi.commands.server.listening",
    ]
)
_ALIVE = 8


class Fronted(Served):
    """`bdi serve --temporal`, which is its own worker unless `--host` is taken away."""

    unloads = False

    def __init__(self, folder, address):
        queue = f"test-{os.urandom(4).hex()}"
        self.cluster = ["--temporal", address, "--task-queue", queue]
        super().__init__(folder, None, *self.cluster)


def _command(folder, log, login, arguments):
    from bdi.cli import main

    os.chdir(folder)
    os.environ["LOGNAME"], sys.argv = login, ["bdi", *map(str, arguments)]
    with open(log, "a") as file:
        os.dup2(file.fileno(), 2)
    main()


class Consoles(Served):
    """A `bdi run --console` for each run. A request that names no run goes to the newest."""

    unloads = False

    def __init__(self, folder):
        super().__init__(folder)
        self.runs = {}
        (self.folder / "no.events").touch()  # with events, an ask waits for its `answer` line

    def start(self):
        self.begin(self.client(), "Desk")

    def begin(self, caller, agent):
        words = ["run", HERE / "programs.bdi", "--agent", agent, "--tenant", caller.owner.tenant]
        return self.launch(caller, *words)

    def launch(self, caller, *words):
        log = self.folder / f"run-{os.urandom(4).hex()}.log"
        log.touch()
        flags = ["--console", 0, "--store", self.store, "--host", HERE / "host.py", "--quiet"]
        flags += ["--events", "no.events", "--real-time"]
        given = self.folder, log, caller.owner.name, [*words, *flags]
        self.process = process = _FORKS.Process(target=_command, args=given, daemon=True)
        process.start()
        eventually(lambda: "http://" in log.read_text() or not process.is_alive())
        assert process.is_alive(), log.read_text()
        self.address = re.search(r"http://[\d.:]+", log.read_text())[0]
        headers = self.client("admin", tenant=caller.owner.tenant).headers
        (run,) = self.http.get(f"{self.address}/runs", headers=headers).json()["runs"]
        self.runs[run["id"]] = process, self.address
        if len(self.runs) > _ALIVE:
            self.runs.pop(next(iter(self.runs)))[0].kill()
        return f"/runs/{run['id']}"

    def url(self, path):
        found = self.runs.get("".join(path.split("/")[2:3]))
        return (found[1] if found else self.address) + path

    def kill(self):
        for process, _ in self.runs.values():
            process.kill()
            process.join(PATIENCE)

    def stop(self):
        self.kill()
        return 0

    @property
    def log(self):
        return "".join(path.read_text() for path in self.folder.glob("run-*.log"))
