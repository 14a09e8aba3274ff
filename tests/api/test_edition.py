import shutil
from pathlib import Path

import pytest

import bdi
from bdi.core import EDITION, edition
from bdi.journal import write_journal
from bdi.storage.journal.format import EarlierLimits

RELEASED = Path(__file__).parents[1] / "journal/fixtures/format-1.db"


@pytest.mark.parametrize("expected", [1, EDITION])
def test_a_run_keeps_its_edition_through_a_fork_and_compaction(tmp_path, expected):
    path, child = tmp_path / "run.db", tmp_path / "child.db"
    if expected == 1:
        shutil.copy(RELEASED, path)
    else:
        with bdi.loads("agent A { belief b }").start(path) as agent:
            agent.step(sense=["b"])
    bdi.fork(path, child, 0)
    bdi.compact(path)
    assert [edition(bdi.replay(each).run.limits) for each in (path, child)] == [expected] * 2


def test_a_run_of_a_later_edition_is_refused(tmp_path):
    later = EarlierLimits(edition=EDITION + 1)
    write_journal(tmp_path / "run.db", bdi.loads("agent A { belief b }").checked, [], limits=later)
    with pytest.raises(bdi.JournalError, match="needs a newer bdi"):
        bdi.replay(tmp_path / "run.db")
