"""Driving the page as a person does."""

from pathlib import Path

from tests.cli import shell

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = '</script><!--<script><img src=x onerror="window.ran=1"><b>$data</b>'


def played(folder, program, events, *flags):
    journal = folder / "run.db"
    result = shell.bdi(
        "run", EXAMPLES / program, "--events", EXAMPLES / events, "--journal", journal, *flags
    )
    assert result.status == 0
    return journal


def text(page, selector):
    return " ".join(page.inner_text(selector).split())


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def go_to(page, place):
    press(page, "g", *place, "Enter")


def accessibility_faults(page):
    from axe_playwright_python.sync_playwright import Axe

    violations = Axe().run(page).response["violations"]
    return [(each["id"], [node["html"][:150] for node in each["nodes"][:3]]) for each in violations]
