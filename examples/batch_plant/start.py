"""Starts the simulated plant, and `bdi run --io` on it. Other flags go to `bdi run`."""

import argparse
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

HERE = Path(__file__).parent
ADDRESS = re.compile(r"(?<=127\.0\.0\.1:)\d+")


def unused(port):
    """So that the agent never writes to a server that is not this plant."""
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        sys.exit(f"port {port} cannot be used ({error}); --port 0 takes a free one")


@contextmanager
def started(*command, **streams):
    """In a session of its own, so that after Ctrl-C the plant is there for the safe values."""
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **streams) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def broker(port, folder):
    if not (program := shutil.which("mosquitto") or shutil.which("/usr/sbin/mosquitto")):
        sys.exit("MQTT needs the Mosquitto broker, and `mosquitto` is not on PATH")
    settings = folder / "mosquitto.conf"
    settings.write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\nlog_type error\n"
    )
    with started(program, "-c", settings) as process:
        while process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        else:
            sys.exit("the broker did not start")
        yield


def relay(plant, agent):
    for line in plant.stdout:
        if line == "finished\n":
            break
        print(f"plant: {line}", end="", flush=True)
    agent.send_signal(signal.SIGINT)


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--protocol", choices=("modbus", "opcua", "mqtt"), default="modbus")
    parser.add_argument("--port", type=int, help="instead of the TOML file's; 0 takes a free one")
    parser.add_argument("--speed", default="60", help="plant seconds in a real one; 60 by default")
    parser.add_argument("--batches", type=int, help="stop after so many; by default, at Ctrl-C")
    parser.add_argument("--folder", type=Path, help="for the journal and the plant's log")
    options, flags = parser.parse_known_args()

    wiring = (HERE / f"{options.protocol}.toml").read_text(encoding="utf-8")
    port = unused(int(ADDRESS.search(wiring)[0]) if options.port is None else options.port)
    os.makedirs(options.folder or ".bdi", exist_ok=True)
    folder = options.folder or Path(os.path.relpath(tempfile.mkdtemp(prefix="batch-", dir=".bdi")))
    io, journal, log = folder / "io.toml", folder / "run.db", folder / "writes.jsonl"
    if journal.exists():
        sys.exit(f"{folder} has a run already; name another --folder")
    io.write_text(ADDRESS.sub(str(port), wiring), encoding="utf-8")

    simulate = [sys.executable, HERE / "simulator", "--protocol", options.protocol]
    simulate += ["--port", port, "--speed", options.speed, "--log", log]
    simulate += [] if options.batches is None else ["--batches", options.batches]
    run = [sys.executable, "-m", "bdi", "run", HERE / "batch_plant.bdi", "--io", io]
    run += ["--journal", journal, *(flags or ["--hide", "readings,output"])]
    with ExitStack() as stack:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
        if options.protocol == "mqtt":
            stack.enter_context(broker(port, folder))
        plant = stack.enter_context(started(*simulate, stdout=subprocess.PIPE, text=True))
        if plant.stdout.readline() != "ready\n":
            return plant.wait()
        print(f"The plant is on port {port}, and the journal is {journal}", flush=True)
        agent = stack.enter_context(started(*run, stdin=subprocess.DEVNULL))
        signal.signal(signal.SIGINT, lambda *_: agent.send_signal(signal.SIGINT))
        threading.Thread(target=relay, args=(plant, agent), daemon=True).start()
        status = agent.wait()
        plant.terminate()
    audit = subprocess.run([sys.executable, HERE / "simulator" / "audit.py", log])
    return audit.returncode or (0 if status == 128 + signal.SIGINT else status)


if __name__ == "__main__":
    sys.exit(main())
