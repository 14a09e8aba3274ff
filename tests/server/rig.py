"""`bdi serve` as a process of its own, and clients for it. The benchmarks use this too."""

import json
import re
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import httpx

from bdi.storage.journal.shared.layout import Principal
from bdi.storage.journal.shared.opening import open_database
from bdi.storage.journal.shared.tokens import TokenTable

HERE = Path(__file__).parent
PATIENCE = 60


def eventually(look, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never came to that"
        time.sleep(0.02)
    return found


class Served:
    """Its host file writes `effects.log` in `folder`."""

    unloads = True  # whether its waiting runs leave memory

    def __init__(self, folder, store=None, *flags, files=(HERE / "programs.bdi",), port=0):
        self.folder, self.store = Path(folder), str(store or Path(folder, "store"))
        self.folder.mkdir(exist_ok=True)
        self.arguments = [*files, "--store", self.store, *flags]
        if "--host" not in flags:
            self.arguments += ["--host", HERE / "host.py"]
        self.port, self.process, self.tokens = port, None, {}
        self.http = httpx.Client(timeout=PATIENCE, trust_env=False, verify=False)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self.http.close()

    def start(self):
        command = [sys.executable, "-m", "bdi", "serve", *self.arguments, "--port", self.port]
        with open(self.folder / "server.log", "a") as log:
            self.process = subprocess.Popen(
                list(map(str, command)), cwd=self.folder, stdout=subprocess.PIPE, stderr=log
            )
        greeting = self.process.stdout.readline().decode()
        assert "http://" in greeting, self.log
        self.address = re.search(r"http://\S+", greeting)[0]
        self.port = int(self.address.rpartition(":")[2])

    def begin(self, caller, agent):
        response = caller.post("/runs", agent=agent)
        assert response.status_code == 201, response.text
        return f"/runs/{response.json()['id']}"

    def url(self, path):
        return self.address + path

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    @property
    def effects(self):
        path = self.folder / "effects.log"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def token(self, role="admin", name=None, tenant="default"):
        owner = Principal(name or f"the {role}", role, tenant)
        if owner not in self.tokens:
            with closing(open_database(self.store)) as database:
                self.tokens[owner] = TokenTable(database).issue(owner)
        return self.tokens[owner]

    def client(self, role="admin", name=None, tenant="default"):
        owner = Principal(name or f"the {role}", role, tenant)
        return Caller(self, self.token(role, name, tenant), owner)


class Caller:
    def __init__(self, served, token, owner=None):
        self.owner, self.unloads = owner, served.unloads
        self._served, self.headers = served, {"Authorization": f"Bearer {token}"}

    def request(self, method, path, headers=None, **more):
        headers = self.headers | (headers or {})
        return self._served.http.request(method, self._served.url(path), headers=headers, **more)

    def get(self, path, **params):
        return self.request("GET", path, params=params)

    def post(self, path, key=None, **body):
        return self.request("POST", path, {"Idempotency-Key": key} if key else None, json=body)

    def start(self, agent="Desk"):
        return self._served.begin(self, agent)

    def give(self, run, events, key=None):
        """The texts of the records that it led to."""
        response = self.post(f"{run}/inputs", key, events=events)
        assert response.status_code == 200, response.text
        return [record["text"] for record in response.json()["records"]]

    def records(self, run):
        found, after = [], 0
        while after is not None:
            page = self.get(f"{run}/records", after=after).json()
            found, after = found + page["records"], page["next"]
        return found

    def texts(self, run):
        return [record["text"] for record in self.records(run)]

    def pending(self, run):
        """The path of its one pending call."""
        (call,) = eventually(lambda: self.get(run).json()["pending"])
        return f"{run}/calls/{call['id']}"

    def metric(self, name):
        return float(re.search(rf"^{re.escape(name)} (\S+)", self.get("/metrics").text, re.M)[1])

    def stream(self, run, after=None):
        """Each event's id and record. It is open once the first `next` has given None."""
        headers = self.headers | {"Accept": "text/event-stream"}
        if after is not None:
            headers["Last-Event-ID"] = str(after)
        url = self._served.url(f"{run}/records")
        with self._served.http.stream("GET", url, headers=headers) as response:
            assert response.status_code == 200
            yield None
            for line in response.iter_lines():
                if line.startswith("id: "):
                    id = int(line[4:])
                elif line.startswith("data: "):
                    yield id, json.loads(line[6:])
