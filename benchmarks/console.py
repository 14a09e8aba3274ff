"""The console's Run screen under a scan: `python -m benchmarks.console [SECONDS [SPEED]]`.

`bdi serve` is given three readings every 100 ms over HTTP, and headless Chromium follows the run.
The first 20 s time each reading, from just before it is sent until a frame with it has been drawn.
Then come SECONDS of scans (3,600), SPEED of them in each request (1), with twelve looks at memory.
"""

import math
import os
import shutil
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.server.rig import Served
from tests.view.programs import TANKS

SCAN, TIMED, LOOKS = 0.1, 200, 12
# The wind's value is the scan's number, in millionths.
NOTE_WHEN_DRAWN = """() => {
  window.drawn = [];
  const list = document.getElementById("beliefs");
  window.watcher = new MutationObserver(() => {
    const [, value] = list.textContent.match(/wind\\(([\\d.]+)\\)/);
    const scan = Math.round((value % 1) * 1e6);
    const { port1, port2 } = new MessageChannel();  // its message comes after the frame's painting
    port1.onmessage = () => drawn.push([scan, Date.now() / 1000]);
    port2.postMessage(0);
  });
  watcher.observe(list, { childList: true, subtree: true });
}"""


def reading(scan):
    north, south = (round(5 + 4 * math.sin(scan / n), 3) for n in (97, 211))
    return (
        f'sense level("north", {north}), level("south", {south}), wind({scan % 20 + 1}.{scan:06})'
    )


def feed(caller, run, scans, together, sent):
    began = time.monotonic()
    for number, first in enumerate(range(0, len(scans), together)):
        time.sleep(max(began + number * SCAN - time.monotonic(), 0))
        sent[scans[first]] = time.time()
        caller.give(run, "\n".join(map(reading, scans[first : first + together])))


def while_feeding(page, *arguments):
    feeder = threading.Thread(target=feed, args=arguments)
    feeder.start()
    while feeder.is_alive():
        page.wait_for_timeout(200)
    page.wait_for_timeout(500)


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def time_changes(page, caller, run):
    page.evaluate(NOTE_WHEN_DRAWN)
    while_feeding(page, caller, run, range(1, TIMED + 1), 1, sent := {})
    drawn = page.evaluate("(watcher.disconnect(), drawn)")
    delays = sorted(
        1000 * (next(at for seen, at in drawn if seen >= scan) - sent[scan]) for scan in sent
    )
    median, late = statistics.median(delays), delays[len(delays) * 99 // 100 - 1]
    print(
        f"on screen: median {median:.0f} ms, 99% {late:.0f} ms, worst {delays[-1]:.0f} ms", end=""
    )
    print(f", of {len(delays)} readings; load {os.getloadavg()[0]:.1f}", flush=True)


def watch_memory(page, served, caller, run, scans, speed):
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable")
    processes = page.context.browser.new_browser_cdp_session()
    print("minutes  page heap MB  nodes  listeners  renderer MB  server MB")
    for look in range(LOOKS):
        first, last = (TIMED + 1 + scans * each // LOOKS for each in (look, look + 1))
        while_feeding(page, caller, run, range(first, last), speed, {})
        wind = reading(last - 1).rpartition(" ")[2].rstrip("0)")
        page.locator("#beliefs", has_text=wind).wait_for(timeout=120_000)
        tools.send("HeapProfiler.collectGarbage")
        now = {
            each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]
        }
        every = processes.send("SystemInfo.getProcessInfo")["processInfo"]
        renderer = max(resident_mb(each["id"]) for each in every if each["type"] == "renderer")
        print(
            f"{(last - TIMED) * SCAN / 60:7.0f}  {now['JSHeapUsedSize'] / 1e6:12.1f}"
            f"  {now['Nodes']:5.0f}  {now['JSEventListeners']:9.0f}"
            f"  {renderer:11.0f}  {resident_mb(served.process.pid):9.0f}",
            flush=True,
        )


def main(seconds=3600, speed=1):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        (program := Path(folder, "farm.bdi")).write_text(TANKS)
        (host := Path(folder, "host.py")).write_text("actions = {}\n")
        with Served(folder, None, "--host", host, files=[program]) as served:
            caller = served.client()
            caller.give(run := caller.start("Farm"), reading(0))
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.on("pageerror", lambda error: print(error.stack))
            page.goto(f"{served.address}/#token={served.token()}")
            page.wait_for_selector("body:not([aria-busy])")
            page.goto(f"{served.address}/#{run}")
            page.wait_for_selector("#beliefs .row")
            time_changes(page, caller, run)
            if seconds:
                watch_memory(page, served, caller, run, round(seconds / SCAN), speed)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
