"""Times `bdi view` and its page on a long run: `python -m benchmarks.viewer [STEPS]`.

Times are CPU seconds: of this process, and of the browser's main thread, which includes layout.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import bdi
from bdi.commands.cli.view import view
from tests.view.programs import farm

REPEATS = 20
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def timed(name, work):
    start = time.process_time()
    work()
    print(f"{name}: {time.process_time() - start:.1f} s")


def time_the_page(path):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def spent():
            page.evaluate(PAINTED)
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

        page.goto(path.as_uri())
        page.wait_for_selector("body:not([aria-busy])")
        print(f"opening the page: {spent():.2f} s")
        for name, keys in (("a jump", ["Shift+ArrowLeft"]), ("a zoom", ["+", "0"])):
            start = spent()
            for key in keys * REPEATS:
                page.keyboard.press(key)
                page.evaluate(PAINTED)
            print(f"{name}: {(spent() - start) / len(keys) / REPEATS * 1000:.0f} ms")


def main(steps):
    with tempfile.TemporaryDirectory() as folder:
        journal = farm(Path(folder, "run.db"), steps)
        timed("bdi replay", lambda: bdi.replay(journal))
        timed("bdi view", lambda: view(journal))
        time_the_page(journal.with_suffix(".html"))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
