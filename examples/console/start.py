"""Opens the console on a batch plant and a shop. Other flags go to `bdi serve`."""

import argparse
import http.client
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import webbrowser
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "batch_plant" / "simulator"))
from plant import PHASES, REACTORS, RECIPES, Plant  # noqa: E402

SCAN, SPEED = 0.25, 20  # real seconds; plant seconds in a real one
CUSTOMERS = [
    "Hello, what can you do?",
    "I am alice@example.com. Cancel order #W5.",  # which is Bob's, so the rules refuse it
    "I am alice@example.com. Please cancel order #W1.",
]


class Refused(Exception):
    pass


class Server:
    def __init__(self, host, token):
        self._connection = http.client.HTTPConnection(host, timeout=60)
        self._headers = {"Authorization": f"Bearer {token}"}

    def request(self, path, **body):
        method, sent = ("POST", json.dumps(body)) if body else ("GET", None)
        self._connection.request(method, path, sent, self._headers)
        response = self._connection.getresponse()
        answer = json.load(response)
        if response.status >= 400:
            raise Refused(answer["detail"])
        return answer

    def start(self, agent):
        return "/runs/" + self.request("/runs", agent=agent)["id"]


def readings(plant):
    """One scan, as lines of events."""
    facts, lines = ['link("plc")'], []
    for reactor in REACTORS:
        for name in ("level", "temperature", "conversion"):
            facts.append(f'{name}("{reactor}", {plant.read(f"{reactor}.{name}")})')
        facts.append(f'order("{reactor}", "{RECIPES[plant.read(f"{reactor}.order")]}")')
        verb = "sense" if plant.read(f"{reactor}.inlet_open") else "retract"
        lines.append(f'{verb} inlet_open("{reactor}")')
    return " ; ".join([f"sense {', '.join(facts)}", *lines])


def operate(server, run, plant):
    """Gives the run the plant's readings, and the plant the run's outputs, while the run lasts."""
    seen = 0
    # The run began before its first scan, and so with an alarm.
    server.request(f"{run}/inputs", events=f'{readings(plant)}\nsend acknowledge "link lost"')
    while True:
        server.request(f"{run}/inputs", events=readings(plant))
        page = server.request(f"{run}/records?after={seen}&limit=10000")
        seen = page["last"]
        for record in page["records"]:
            if record["kind"] == "output":
                name, *keys = re.findall(r"\w+", record["text"].split()[1])
                value = PHASES.index(record["value"]) if name == "display" else record["value"]
                plant.write(".".join([*keys, name]), value)
        plant.write("heartbeat", 1 - plant.values["heartbeat"])
        plant.advance(SCAN * SPEED)
        time.sleep(SCAN)


def show(process, browser):
    greeting = process.stdout.readline() + process.stdout.readline()
    if not (found := re.search(r"http://(\S+)/#token=(\S+)", greeting)):
        return
    server = Server(*found.groups())
    for words in CUSTOMERS:
        server.request(f"{server.start('Retail')}/inputs", events=f'say "{words}"')
    run = server.start("BatchPlant")
    print(f"The console is at {found[0]}\nCtrl-C stops it.", flush=True)
    if browser:  # in a process of its own, since some browsers do not return
        opener = [sys.executable, "-m", webbrowser.__name__, found[0]]
        subprocess.Popen(opener, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with open(os.devnull, "w") as log:
        try:
            operate(server, run, Plant(log))
        except Refused as refusal:
            print(f"The plant has stopped: {refusal}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    options, flags = parser.parse_known_args()
    if not any(flag.startswith("--port") for flag in flags):
        flags += ["--port", "0"]
    files = [HERE.parent / name / f"{name}.bdi" for name in ("retail", "batch_plant")]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="bdi-console-") as store:
        command = [sys.executable, "-m", "bdi", "serve", *files, "--host", HERE / "host.py"]
        command += ["--store", store, *flags]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, process_group=0
        ) as server:
            try:
                show(server, not options.no_browser)
                return server.wait()
            except KeyboardInterrupt:
                return 0
            except (OSError, http.client.HTTPException) as error:
                return f"the server does not answer: {error}"
            finally:
                server.terminate()


if __name__ == "__main__":
    sys.exit(main())
