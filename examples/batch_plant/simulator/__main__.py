"""The simulated batch plant. It prints `ready` once it can be reached, and runs until stopped.

Lines on standard input work the panel and cause faults:

  press r1.hold          or r1.restart, and likewise r2
  set emergency_stop 1   or any other sensor, as in: set r1.temperature 99
  break r1.level         until: mend r1.level
"""

import argparse
import asyncio
import importlib
import json
import logging
import math
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from plant import BUTTONS, SENSORS, Plant

PROTOCOLS = {
    "modbus": ("modbus_server", 5020),
    "opcua": ("opcua_server", 48400),
    "mqtt": ("mqtt_client", 18830),
}
TICK = 0.02  # real seconds
LONGEST_TICK = 0.1  # on a busy machine the plant falls behind, and does not leap


def obey(plant, line):
    match line.split():
        case ["press", button] if button in BUTTONS:
            plant.press(button)
        case ["set", tag, number] if tag in SENSORS and number.replace(".", "", 1).isdecimal():
            plant.values[tag] = type(SENSORS[tag])(min(float(number), 200))
        case ["break", tag] if isinstance(SENSORS.get(tag), float):
            plant.broken.add(tag)
        case ["mend", tag] if tag in SENSORS:
            plant.broken.discard(tag)
        case [_, *_]:
            print(
                f"not understood: {line.strip()}",
                *__doc__.splitlines()[4:],
                sep="\n",
                file=sys.stderr,
            )


def listen(plant, loop):
    # Not sys.stdin, whose lock a waiting thread would hold at exit.
    with suppress(OSError, RuntimeError), open(0, errors="replace", closefd=False) as lines:
        for line in lines:
            loop.call_soon_threadsafe(obey, plant, line)


async def run(plant, options):
    module, port = PROTOCOLS[options.protocol]
    async with importlib.import_module(module).serve(plant, options.port or port) as publish:
        loop = asyncio.get_running_loop()
        threading.Thread(target=listen, args=(plant, loop), daemon=True).start()
        print("ready", flush=True)
        last, finished = time.monotonic(), False
        while True:
            await asyncio.sleep(TICK)
            passed, last = time.monotonic() - last, time.monotonic()
            for news in plant.advance(min(passed, LONGEST_TICK) * options.speed):
                print(news, flush=True)
            if options.state:
                draft = options.state.with_suffix(".new")
                draft.write_text(json.dumps(plant.state()))
                draft.replace(options.state)
            await publish()
            if plant.finished and not finished:
                finished = True
                print("finished", flush=True)


def main():
    parser = argparse.ArgumentParser(
        "simulator", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--protocol", choices=PROTOCOLS, default="modbus")
    parser.add_argument("--port", type=int, help="on 127.0.0.1; for MQTT, the broker's")
    parser.add_argument("--speed", type=float, default=60, help="plant seconds in a real one")
    parser.add_argument("--batches", type=int, help="how many to order; by default, with no end")
    parser.add_argument("--log", type=Path, default=Path("writes.jsonl"), help="is appended to")
    parser.add_argument("--state", type=Path, help="keeps the reactors' contents over a restart")
    options = parser.parse_args()
    if not 0 < options.speed < math.inf:
        parser.error("--speed must be above 0")
    logging.disable(logging.WARNING)
    with options.log.open("a", encoding="utf-8") as log, suppress(KeyboardInterrupt):
        plant = Plant(log, options.batches)
        if options.state and options.state.exists():
            plant.restore(json.loads(options.state.read_text()))
        try:
            asyncio.run(run(plant, options))
        except ModuleNotFoundError as error:
            sys.exit(f'{error}: run pip install ".[{options.protocol}]" in the clone')
        except Exception as error:  # each library has its own for a port that is taken or shut
            sys.exit(f"the plant has stopped: {error}")


main()
